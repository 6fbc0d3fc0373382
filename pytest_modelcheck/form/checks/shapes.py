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
from ..messages import apart, aside, number, output_name, settings
from ..search.claim import Claim, Finding
from ..search.falsify import falsify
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
        claim = Shape(
            context,
            statement + (f", to rtol={self.rtol:g}" if self.rtol else ""),
            columns,
            self.derivative,
            self.sign,
        )
        claim.forgiven = max(claim.forgiven, self.rtol)
        return falsify(claim)


class increasing(_ShapeCheck):
    """The model never falls as `argument` rises. For an array, as any one element does."""

    derivative, sign = 1, 1


class decreasing(_ShapeCheck):
    """The model never rises as `argument` rises. For an array, as any one element does."""

    derivative, sign = 1, -1


class convex(_ShapeCheck):
    """Along `argument`, the model never lies above a chord."""

    derivative, sign = 2, 1


class concave(_ShapeCheck):
    """Along `argument`, the model never lies below a chord: returns diminish."""

    derivative, sign = 2, -1


class Shape(Claim):
    """A trial is a point, then a second value for the argument, then which of its elements is varied."""

    def __init__(
        self, context: CheckContext, statement: str, columns: list[int], derivative: int, sign: int
    ) -> None:
        super().__init__(context, statement)
        self._columns, self._derivative, self._sign = np.array(columns), derivative, sign
        self.axis = columns[0]
        sides = {context.box.sides[column] for column in columns}
        hull = Range(context.box.low[columns].min(), context.box.high[columns].max())
        second = sides.pop() if len(sides) == 1 else hull
        self.box = context.box.extended([second, Range(0, len(columns) - 1, integer=True)], nominal=[1])
        # Over a shorter step, a solver's own error would pass for a slope or a bend.
        self._shortest = 1e-9 if self.subject.graph else 1e-5 if derivative == 1 else 1e-3
        self._moves = False

    def extend(self, points: Floats) -> Floats:
        rng, box, rows = self.context.rng, self.context.box, np.arange(len(points))
        which = rng.integers(len(self._columns), size=len(points))
        column = self._columns[which]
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
        return self._columns[trials[:, -1].astype(int)]

    def stencil(self, trials: Floats) -> list[Floats]:
        rows, column = np.arange(len(trials)), self._column(trials)
        low, high = np.sort([trials[rows, column], trials[:, -2]], axis=0)
        stencil = []
        for x in [low, high] if self._derivative == 1 else [low, (low + high) / 2, high]:
            points = trials[:, :-2].copy()
            points[rows, column] = x
            if not self.context.box.smooth[self._columns].all() or len(self._columns) > 1:
                points[rows, column] = self.context.box.snap(points)[rows, column]
            stencil.append(points)
        return stencil

    def _steps(self, stencil: list[Floats]) -> list[Floats]:
        return [(b - a)[:, self._columns].sum(axis=1) for a, b in pairwise(stencil)]

    def applies(self, stencil: list[Floats]) -> Mask:
        moved = stencil[0] != stencil[-1]
        size = np.minimum(np.maximum(abs(stencil[0]), abs(stencil[-1])), self.context.box.scale(stencil[0]))
        least = np.where(moved, size, 0).max(axis=1) * self._shortest / 4
        return np.all([step > least for step in self._steps(stencil)], axis=0)  # type: ignore[no-any-return]

    def stride(self, stencil: list[Floats]) -> Any:
        return np.clip(np.prod(self._steps(stencil), axis=0), 1e-12, 1e12)

    def slack(self, stencil: list[Floats], outputs: list[Floats], mode: Mode) -> tuple[Floats, Any]:
        self._moves = self._moves or bool((outputs[0] != outputs[-1]).any())
        # Below the smallest normal float, values have no relative precision left.
        size = np.max(np.abs(outputs), axis=0) + 1e-290
        if self._derivative == 1:
            return self._sign * (outputs[1] - outputs[0]), size
        # Rounding the argument moves a point off the chord too, which shows where the output crosses zero.
        reach = np.abs(stencil[1][:, self._columns] * (stencil[0] != stencil[2])[:, self._columns]).sum(
            axis=1
        )
        size += (
            np.abs(outputs[2] - outputs[0])
            * (reach / sum(self._steps(stencil)))[:, None]
            * (10 * self.subject.rounding / self.forgiven)
        )
        return self._sign * (self._chord(stencil, outputs) - outputs[1]), size

    def _chord(self, stencil: list[Floats], outputs: list[Floats]) -> Floats:
        left, right = self._steps(stencil)
        return outputs[0] + (outputs[2] - outputs[0]) * (left / (left + right))[:, None]

    def finding(self, stencil: list[Floats], outputs: list[Floats], element: int) -> Finding:
        points, space = [block[0] for block in stencil], self.context.space
        axis = int(np.flatnonzero(points[0] != points[-1])[0])
        argument = space.columns[axis].name
        values = [block[0, element] for block in outputs]
        name = output_name(self.context.model, element, outputs[0].shape[1])
        if self._derivative == 1:
            headline, texts, chord = (
                f"{name} {'falls' if self._sign > 0 else 'rises'} with {argument}",
                apart(*values),
                [],
            )
        else:
            headline = f"{name} bends {'downward' if self._sign > 0 else 'upward'} in {argument}"
            *texts, on_chord = apart(*values, self._chord(stencil, outputs)[0, element])
            chord = [f"the middle one is {'above' if self._sign > 0 else 'below'} the chord, at {on_chord}"]
        calls = ", ".join(
            f"{argument} = {number(p[axis])} gives {t}" for p, t in zip(points, texts, strict=True)
        )
        others = settings(space, points[0], (c for c in np.flatnonzero(self.context.box.free) if c != axis))
        lines = [calls + aside(others), *chord]
        breach = self.slack(stencil, outputs, "real")[0][0, element]
        if self.subject.graph is None and abs(breach) < 1e-3 * abs(values[0]):
            share = abs(breach / values[0])
            lines.append(f"that is {share:.1g} of the output: if a solver's tolerance explains it, set rtol=")
        return Finding(headline, lines, points, element, axis)

    def remarks(self) -> list[str]:
        return [] if self._moves else ["note that the output never changed with that argument"]
