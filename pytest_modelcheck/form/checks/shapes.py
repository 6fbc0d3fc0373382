"""Checks on how a model moves with one argument, in the weak sense: flat stretches are allowed."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from ...errors import DeclarationError, require_number
from ...result import Result, Status
from ..context import CheckContext
from ..evaluator import Mode
from ..graph.floats import Floats
from ..messages import apart
from ..provers.goals import Monotone
from ..search.along import Along
from ..search.falsify import falsify
from ..search.verdict import failure
from ..search.witness import shortened
from ..search.wording import Breach, Finding, Wording, to_within
from .base import FormCheck, require_name


@dataclass(frozen=True)
class _ShapeCheck(FormCheck):
    argument: str
    _: KW_ONLY
    rtol: float = 0
    atol: float = 0
    # 1 for the slope and 2 for the curvature, with the sign that is claimed for it.
    derivative: ClassVar[int]
    sign: ClassVar[int]

    def __post_init__(self) -> None:
        require_name(type(self).__name__, self.argument)
        require_number("rtol", self.rtol, at_least=0, below=1)
        require_number("atol", self.atol, at_least=0)

    def id_parts(self) -> list[object]:
        return [self.argument]

    def varied(self) -> list[str]:
        return [self.argument]

    def judge(self, context: CheckContext) -> Result:
        kind = type(self).__name__
        columns = free_columns_of(context, self.argument, kind)
        box, first = context.box, columns[0]
        values = len(box.choices.get(first, ())) or box.high[first] - box.low[first] + 1
        if self.derivative == 2 and not box.smooth[first] and values < 3:
            raise DeclarationError(f"{kind} needs three values of {self.argument}, and its domain has two.")
        statement = f"{context.model.name} is {kind} in {self.argument}"
        claim = Shape(context, columns, self.derivative, self.sign, self.rtol, self.atol)
        wording = ShapeWording(claim, statement + to_within(rtol=self.rtol, atol=self.atol))
        return unless_ignored(falsify(wording), wording, self.argument)


class increasing(_ShapeCheck):
    """The model never falls as `argument` rises. It may be flat in places.

    Parameters
    ----------
    argument : str
        The argument, column or element that is varied. Of an array, each element is varied by itself.
    rtol : float, default 0
        A share of the output to forgive, beyond its noise.
    atol : float, default 0
        A breach to forgive, in the output's units.

    Examples
    --------
    >>> model = mc.Model(lambda dose: dose * np.exp(-dose), dose=(0, 5))
    >>> print(mc.run(model, mc.increasing("dose"))[0].message)
    model falls with dose
    ...
    """

    derivative, sign = 1, 1


class decreasing(_ShapeCheck):
    """The model never rises as `argument` rises. It may be flat in places.

    Parameters
    ----------
    argument : str
        The argument, column or element that is varied. Of an array, each element is varied by itself.
    rtol : float, default 0
        A share of the output to forgive, beyond its noise.
    atol : float, default 0
        A breach to forgive, in the output's units.

    Examples
    --------
    >>> model = mc.Model(lambda price, e: price**-e, price=(1, 9), e=(0.5, 3))
    >>> print(mc.run(model, mc.decreasing("price"))[0].message)
    model is decreasing in price
    ...
    """

    derivative, sign = 1, -1


class convex(_ShapeCheck):
    """Along `argument`, the model never lies above a chord. It may be straight in places.

    Parameters
    ----------
    argument : str
        The argument, column or element that is varied. Of an array, each element is varied by itself.
    rtol : float, default 0
        A share of the output to forgive, beyond its noise.
    atol : float, default 0
        A breach to forgive, in the output's units.

    Examples
    --------
    >>> model = mc.Model(lambda spot: max(spot - 100, 0), spot=(0, 200))
    >>> print(mc.run(model, mc.convex("spot"))[0].message)
    model is convex in spot
    ...
    """

    derivative, sign = 2, 1


class concave(_ShapeCheck):
    """Along `argument`, the model never lies below a chord: returns diminish.

    Parameters
    ----------
    argument : str
        The argument, column or element that is varied. Of an array, each element is varied by itself.
    rtol : float, default 0
        A share of the output to forgive, beyond its noise.
    atol : float, default 0
        A breach to forgive, in the output's units.

    Examples
    --------
    >>> model = mc.Model(lambda spend: spend**2 / (1 + spend**2), spend=(0, 9))
    >>> print(mc.run(model, mc.concave("spend"))[0].message)
    model bends upward in spend
    ...
    """

    derivative, sign = 2, -1


def free_columns_of(context: CheckContext, argument: str, check: str) -> list[int]:
    columns = context.space.numeric_columns_of(argument, check)
    context.require_free(check, columns, argument)
    return [column for column in columns if context.box.free[column]]


def unless_ignored(result: Result, wording: Wording[Along], argument: str) -> Result:
    """A pass could not have failed if the argument never moved any output, so it becomes a failure."""
    claim, context = wording.claim, wording.context
    if result.status is not Status.passed or not claim.is_vacuous():
        return result
    axis = int(claim.columns[0])
    ends = np.tile(shortened(context, context.subject.probes[:1]), (2, 1))
    ends[:, axis] = context.box.at(np.array([[0.0], [1.0]]) * np.ones(ends.shape))[:, axis]
    ends = ends if context.allows(ends, "real").all() else context.subject.probes[:1]
    values = apart(*context.subject.values(ends, "real")[:, 0])
    evidence = [
        wording.along(list(ends), values, axis),
        f"no output moved with {argument} in any trial, beyond its noise: see that the model uses it",
    ]
    finding = Finding(f"{context.model.name} ignores {argument}", evidence, list(ends), axis=axis)
    return failure(context, finding, [], wording=wording)


class Shape(Along):
    def __init__(
        self, context: CheckContext, columns: list[int], derivative: int, sign: int, rtol: float, atol: float
    ) -> None:
        super().__init__(context, columns, derivative + 1)
        self.derivative, self.sign, self._rtol, self._atol = derivative, sign, rtol, atol
        self.goal = Monotone(columns, sign) if derivative == 1 else None

    def slack(self, stencil: list[Floats], outputs: list[Floats], mode: Mode) -> tuple[Floats, Any]:
        size = self.size(outputs)
        allowed = self._rtol * size + self._atol
        if self.derivative == 1:
            return self.sign * (outputs[1] - outputs[0]) + allowed, size
        # Rounding the argument moves a point off the chord too, which shows where the output crosses zero.
        first, middle, last = self.places(stencil)
        by_argument = np.abs(outputs[2] - outputs[0]) * np.abs(middle / (last - first))[:, None]
        # The chord has roundings of its own.
        return self.sign * (self.chord(stencil, outputs) - outputs[1]) + allowed, 2 * size + by_argument

    def chord(self, stencil: list[Floats], outputs: list[Floats]) -> Floats:
        left, right = self.steps(stencil)
        return outputs[0] + (outputs[2] - outputs[0]) * (left / (left + right))[:, None]


class ShapeWording(Wording[Shape]):
    def __init__(self, claim: Shape, statement: str) -> None:
        super().__init__(claim, statement)
        self.axis = int(claim.columns[0])

    def finding(self, breach: Breach) -> Finding:
        claim, points, values = self.claim, breach.points, breach.values
        axis = int(np.flatnonzero(points[0] != points[-1])[0])
        name, argument = self.name(breach), self.context.space.columns[axis].name
        if claim.derivative == 1:
            headline = f"{name} {'falls' if claim.sign > 0 else 'rises'} with {argument}"
            texts, chord = apart(*values), []
        else:
            headline = f"{name} bends {'downward' if claim.sign > 0 else 'upward'} in {argument}"
            *texts, on_chord = apart(*values, claim.chord(breach.stencil, breach.outputs)[0, breach.element])
            chord = [f"the middle one is {'above' if claim.sign > 0 else 'below'} the chord, at {on_chord}"]
        lines = [self.along(points, texts, axis), *chord, *self.if_slight(breach, "atol= or rtol=")]
        return Finding(headline, lines, points, breach.element, axis)
