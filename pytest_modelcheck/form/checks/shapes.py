"""Checks on how a model moves with one argument, in the weak sense: flat stretches are allowed."""

from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from ...domains import Range
from ...errors import DeclarationError, require_number
from ...result import Result
from ..box import Mask
from ..context import CheckContext
from ..evaluator import Mode
from ..graph.floats import Floats
from ..messages import apart, aside, number
from ..search.claim import Claim
from ..search.falsify import falsify
from ..search.wording import Breach, Finding, Wording
from .base import FormCheck, require_name


@dataclass(frozen=True)
class _ShapeCheck(FormCheck):
    argument: str
    _: KW_ONLY
    # A share of the output to forgive beyond rounding, such as a solver's tolerance.
    rtol: float = 0
    # 1 for the slope and 2 for the curvature, with the sign that is claimed for it.
    derivative: ClassVar[int]
    sign: ClassVar[int]

    def __post_init__(self) -> None:
        require_name(type(self).__name__, self.argument)
        require_number("rtol", self.rtol, at_least=0, below=1)

    def id_parts(self) -> list[object]:
        return [self.argument]

    def judge(self, context: CheckContext) -> Result:
        kind = type(self).__name__
        columns = context.space.numeric_columns_of(self.argument, kind)
        context.require_free(kind, columns, self.argument)
        columns = [column for column in columns if context.box.free[column]]
        box, first = context.box, columns[0]
        values = len(box.choices.get(first, ())) or box.high[first] - box.low[first] + 1
        if self.derivative == 2 and not box.smooth[first] and values < 3:
            raise DeclarationError(f"{kind} needs three values of {self.argument}, and its domain has two.")
        statement = f"{context.model.name} is {kind} in {self.argument}"
        claim = Shape(context, columns, self.derivative, self.sign)
        claim.forgiven = max(claim.forgiven, self.rtol)
        return falsify(ShapeWording(claim, statement + (f", to rtol={self.rtol:g}" if self.rtol else "")))


class increasing(_ShapeCheck):
    """The model never falls as `argument` rises. It may be flat in places.

    Parameters
    ----------
    argument : str
        The argument, column or element that is varied. Of an array, each element is varied by itself.
    rtol : float, default 0
        A share of the output to forgive, beyond rounding.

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
        A share of the output to forgive, beyond rounding.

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
        A share of the output to forgive, beyond rounding.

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
        A share of the output to forgive, beyond rounding.

    Examples
    --------
    >>> model = mc.Model(lambda spend: spend**2 / (1 + spend**2), spend=(0, 9))
    >>> print(mc.run(model, mc.concave("spend"))[0].message)
    model bends upward in spend
    ...
    """

    derivative, sign = 2, -1


class Shape(Claim):
    """A trial is a point, then a second value for the argument, then which of its elements is varied."""

    def __init__(self, context: CheckContext, columns: list[int], derivative: int, sign: int) -> None:
        super().__init__(context)
        self.columns, self.derivative, self.sign = np.array(columns), derivative, sign
        sides = {context.box.sides[column] for column in columns}
        hull = Range(context.box.low[columns].min(), context.box.high[columns].max())
        second = sides.pop() if len(sides) == 1 else hull
        self.box = context.box.extended([second, Range(0, len(columns) - 1, integer=True)], nominal=[1])
        # Over a shorter step, a solver's own error would pass for a slope or a bend.
        self._shortest = 1e-9 if self.subject.graph else 1e-5 if derivative == 1 else 1e-3
        self.moves = False

    def extend(self, points: Floats) -> Floats:
        rng, box, rows = self.context.rng, self.context.box, np.arange(len(points))
        which = rng.integers(len(self.columns), size=len(points))
        column = self.columns[which]
        x, scale = points[rows, column], box.scale(points)[rows, column]
        scale = np.where((rng.random(len(x)) < 0.4) & (x != 0), np.minimum(np.abs(x), scale), scale)
        step = scale * self._shortest ** (rng.random(len(x)) ** 2)
        step = np.where(
            box.smooth[column], step, np.maximum(step, 1 + (rng.random(len(x)) < 0.5) * scale / 2)
        )
        # The point is the middle of the pair or one of its ends, since it may sit on a jump or a kink.
        behind, ahead = np.array([[1, 1], [0, 1], [1, 0]])[rng.integers(3, size=len(x))].T
        first, second = points.copy(), points.copy()
        first[rows, column], second[rows, column] = x - behind * step, x + ahead * step
        return np.column_stack([box.flush_to_zero(first), box.flush_to_zero(second)[rows, column], which])

    def _column(self, trials: Floats) -> Any:
        return self.columns[trials[:, -1].astype(int)]

    def stencil(self, trials: Floats) -> list[Floats]:
        rows, column = np.arange(len(trials)), self._column(trials)
        low, high = np.sort([trials[rows, column], trials[:, -2]], axis=0)
        stencil = []
        for x in [low, high] if self.derivative == 1 else [low, (low + high) / 2, high]:
            points = trials[:, :-2].copy()
            points[rows, column] = x
            if not self.context.box.smooth[self.columns].all() or len(self.columns) > 1:
                points[rows, column] = self.context.box.snap(points)[rows, column]
            stencil.append(points)
        return stencil

    def _steps(self, stencil: list[Floats]) -> list[Floats]:
        return [(b - a)[:, self.columns].sum(axis=1) for a, b in pairwise(stencil)]

    def applies(self, stencil: list[Floats]) -> Mask:
        moved = stencil[0] != stencil[-1]
        size = np.minimum(np.maximum(abs(stencil[0]), abs(stencil[-1])), self.context.box.scale(stencil[0]))
        least = np.where(moved, size, 0).max(axis=1) * self._shortest / 4
        return np.all([step > least for step in self._steps(stencil)], axis=0)  # type: ignore[no-any-return]

    def stride(self, stencil: list[Floats]) -> Any:
        return np.clip(np.prod(self._steps(stencil), axis=0), 1e-12, 1e12)

    def slack(self, stencil: list[Floats], outputs: list[Floats], mode: Mode) -> tuple[Floats, Any]:
        self.moves = self.moves or bool((outputs[0] != outputs[-1]).any())
        # Below the smallest normal float, values have no relative precision left.
        size = np.max(np.abs(outputs), axis=0) + 1e-290
        if self.derivative == 1:
            return self.sign * (outputs[1] - outputs[0]), size
        # Rounding the argument moves a point off the chord too, which shows where the output crosses zero.
        reach = np.abs(stencil[1][:, self.columns] * (stencil[0] != stencil[2])[:, self.columns]).sum(axis=1)
        size += (
            np.abs(outputs[2] - outputs[0])
            * (reach / sum(self._steps(stencil)))[:, None]
            * (10 * self.subject.rounding / self.forgiven)
        )
        return self.sign * (self.chord(stencil, outputs) - outputs[1]), size

    def chord(self, stencil: list[Floats], outputs: list[Floats]) -> Floats:
        left, right = self._steps(stencil)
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
        calls = ", ".join(
            f"{argument} = {number(p[axis])} gives {t}" for p, t in zip(points, texts, strict=True)
        )
        lines = [calls + aside(self.place(points[0], without=axis)), *chord]
        size = claim.slack(breach.stencil, breach.outputs, "real")[0][0, breach.element]
        if claim.subject.graph is None and abs(size) < 1e-3 * abs(values[0]):
            share = abs(size / values[0])
            lines.append(f"that is {share:.1g} of the output: if a solver's tolerance explains it, set rtol=")
        return Finding(headline, lines, points, breach.element, axis)

    def remarks(self) -> list[str]:
        return [] if self.claim.moves else ["note that the output never changed with that argument"]
