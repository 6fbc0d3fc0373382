"""The check of how strongly, in proportion, a model moves with one argument."""

import math
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import numpy as np

from ...domains import is_number
from ...errors import DeclarationError, require_number
from ...result import Band, Result
from ..box import Mask
from ..context import CheckContext
from ..differences import slopes
from ..evaluator import Mode
from ..graph.floats import Floats
from ..messages import apart
from ..search.along import Along
from ..search.falsify import falsify
from ..search.wording import Breach, Finding, Wording, to_within
from .base import FormCheck, require_name
from .shapes import free_columns_of, unless_ignored

# The picture's elasticity is that over a step of this share, which is long enough for float32.
_DRAWN_STEP = 1e-3


@dataclass(frozen=True)
class elasticity(FormCheck):
    """The elasticity, d log output / d log `argument`, stays between two numbers.

    An elasticity of -2 means that 1% more of the argument gives about 2% less of the output. It is judged
    over steps of every length, so a jump breaks a finite bound, and so does an output that reaches 0.

    Parameters
    ----------
    argument : str
        The argument, column or element that is varied. Its domain may start at 0, but not below.
    low, high : float
        The bounds, both included. One of them may be infinite.
    atol : float, default 0
        A breach to forgive, in the output's units.

    Examples
    --------
    >>> model = mc.Model(lambda price, e: 100 * price**-e, price=(1, 20), e=(0.5, 3))
    >>> print(mc.run(model, mc.elasticity("price", -3, -0.5))[0].message)
    the elasticity of model in price stays between -3 and -0.5
    ...
    """

    argument: str
    low: float
    high: float
    _: KW_ONLY
    atol: float = 0

    def __post_init__(self) -> None:
        require_name("elasticity", self.argument)
        require_number("atol", self.atol, at_least=0)
        declared = f"elasticity({self.argument!r}, {self.low!r}, {self.high!r})"
        if not all(is_number(bound) and not math.isnan(bound) for bound in (self.low, self.high)):
            raise DeclarationError(f"{declared} needs two numbers as its bounds. For an open end, write inf.")
        if self.low > self.high:
            raise DeclarationError(f"{declared} is reversed: put the lower bound first.")
        if math.isinf(self.low) and math.isinf(self.high):
            raise DeclarationError(f"{declared} has no finite bound. Give it at least one.")

    def id_parts(self) -> list[object]:
        return [self.argument, self.low, self.high]

    def varied(self) -> list[str]:
        return [self.argument]

    def judge(self, context: CheckContext) -> Result:
        columns = free_columns_of(context, self.argument, "elasticity")
        if (context.box.low[columns] < 0).any():
            raise DeclarationError(
                f"elasticity takes the logarithm of {self.argument}, whose domain goes below 0. "
                f"Narrow it, as in {self.argument}=(0, 10)."
            )
        claim = Elastic(context, columns, self.low, self.high, self.atol)
        statement = (
            f"the elasticity of {context.model.name} in {self.argument} stays between {self.low:g} and "
            f"{self.high:g}{to_within(atol=self.atol)}"
        )
        wording = ElasticWording(claim, statement)
        result = falsify(wording)
        # With 0 at one end the claim is of a direction, as that of `decreasing` is.
        is_one_way = (self.low == 0) != (self.high == 0)
        return unless_ignored(result, wording, self.argument) if is_one_way else result


class Elastic(Along):
    """By the mean value theorem, the claim holds exactly if it holds over every step."""

    def __init__(
        self, context: CheckContext, columns: list[int], low: float, high: float, atol: float
    ) -> None:
        super().__init__(context, columns, 2)
        self.low, self.high, self._atol = low, high, atol
        self._steepest = max(abs(bound) for bound in (low, high) if math.isfinite(bound))

    def applies(self, stencil: list[Floats]) -> Mask:
        return super().applies(stencil) & (self.places(stencil)[0] > 0)

    def stride(self, stencil: list[Floats]) -> Any:
        """The step in the argument's logarithm."""
        first, second = self.places(stencil)
        return np.log1p((second - first) / first)

    def slack(self, stencil: list[Floats], outputs: list[Floats], mode: Mode) -> tuple[Floats, Any]:
        """How far the second output is inside what the bounds allow, given the first."""
        step, start = self.stride(stencil)[:, None], np.abs(outputs[0])
        end = outputs[1] * np.where(outputs[0] == 0, np.sign(outputs[1]), np.sign(outputs[0]))
        # An output that has underflowed may be anything below the smallest that keeps its digits.
        underflow = self.noises[0].underflow(start.shape[1])
        least, most = start * np.exp(self.low * step), np.maximum(start, underflow) * np.exp(self.high * step)
        slack = np.minimum(end - least, most - end) + self._atol + underflow
        size = (np.minimum(np.abs(end), most) + least) * (1 + self._steepest * (1 + step))
        return np.where((start == 0) & (end == 0), np.nan, slack), size


class ElasticWording(Wording[Elastic]):
    drawn_as = "elasticity"

    def __init__(self, claim: Elastic, statement: str) -> None:
        super().__init__(claim, statement)
        self.axis = int(claim.columns[0])
        self.bands = [Band("allowed", claim.low, claim.high)]

    def heights(self, points: Floats, mode: Mode) -> Floats:
        assert self.axis is not None
        box, values = self.context.box, partial(self.claim.subject.values, mode=mode)
        steps = np.where(box.smooth, _DRAWN_STEP * points, 1)
        steps = box.snap(points + np.where(points + steps > box.high, -steps, steps)) - points
        here = values(points)
        return slopes(values, points, here, [self.axis], steps)[:, 0] * points[:, [self.axis]] / here

    def finding(self, breach: Breach) -> Finding:
        claim, points, (first, second) = self.claim, breach.points, np.array(breach.values)
        self.axis = axis = int(np.flatnonzero(points[0] != points[1])[0])
        subject = f"the elasticity of {self.name(breach)} in {self.context.space.columns[axis].name}"
        if first * np.sign(second) > 0:
            seen = np.log(second / first) / claim.stride(breach.stencil)[0]
            shown, bound = apart(seen, claim.low if seen < claim.low else claim.high)
            headline = f"{subject} is {shown}, {'below' if seen < claim.low else 'above'} {bound}"
        else:
            headline = f"{subject} has no bound, since the output reaches 0"
        evidence = [self.along(points, apart(first, second), axis), *self.if_slight(breach, "atol=")]
        return Finding(headline, evidence, points, breach.element, axis)
