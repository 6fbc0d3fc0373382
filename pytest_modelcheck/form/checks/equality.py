"""The claim that a model equals something else at every point."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ..box import Mask
from ..context import CheckContext
from ..evaluator import Evaluator, Mode
from ..graph.floats import Floats
from ..messages import apart, aside, output_name, settings
from ..outputs import widened
from ..search.claim import Claim, Finding

RTOL = 1e-9
_STEP, _MOST_MOVED = 2.0**-20, 16


class Equality(Claim):
    """`ties` sets some columns from the others. `words` are the statement, its denial, and the other side."""

    noise = 1e-7
    _reference = "expected"

    def __init__(
        self,
        context: CheckContext,
        other: Evaluator,
        words: tuple[str, str, str],
        rtol: float,
        ties: Mapping[tuple[int, ...], Evaluator] | None = None,
        keeps: Callable[[Floats], Mask] | None = None,
    ) -> None:
        super().__init__(context, words[0], other)
        self.other, self._words, self._ties, self._keeps = other, words, ties or {}, keeps
        self.forgiven = max(rtol, self.forgiven if self.subject.rounding > 1e-10 else 0)
        self.tied = [column for columns in self._ties for column in columns]

    def with_ties(self, points: Floats) -> Floats:
        points = points.copy() if self._ties else points
        for columns, value in self._ties.items():
            points[:, columns] = value.values(points)
        return points

    def references(self, points: Floats) -> dict[str, Floats]:
        return {self._reference: self.other.values(points)}

    def applies(self, stencil: list[Floats]) -> Mask:
        return super().applies(stencil) if self._keeps is None else self._keeps(stencil[0])

    def expected(self, stencil: list[Floats], outputs: list[Floats], mode: Mode) -> Floats:
        width = outputs[0].shape[1]
        return widened(self.other.values(stencil[0], mode), width)[:, :width]

    def slack(self, stencil: list[Floats], outputs: list[Floats], mode: Mode) -> tuple[Floats, Any]:
        expected = self.expected(stencil, outputs, mode)
        size = np.abs(np.where(np.isfinite(expected), expected, 0))
        return -np.abs(outputs[0] - expected), size + 1e-280

    def breaks_down(self, stencil: list[Floats], outputs: list[Floats], mode: Mode) -> Any:
        broken = super().breaks_down(stencil, outputs, mode)
        # Where neither side has a value, they do not differ.
        rows = np.flatnonzero(broken)
        broken[rows] = np.isfinite(self.other.values(stencil[0][rows], mode)).all(axis=1)
        return broken

    def is_beyond_rounding(self, trial: Floats) -> bool:
        if self._is_input_rounding(trial):
            return False
        if self.subject.graph is None or self.other.graph is None or self._differs_ordinarily:
            return super().is_beyond_rounding(trial)
        # In a far corner either side may lose its digits. That is for `accurate` to find.
        exact = self.margins(trial[None], "exact")[0]
        return bool(exact < 0) if np.isfinite(exact) else self.is_gross(trial[None], "real").item()

    def _is_input_rounding(self, trial: Floats) -> bool:
        """No float is exactly √2 or a third of another, and no rtol forgives that where the value is 0."""
        stencil = self.stencil(trial[None])
        point, outputs = stencil[0], self.outputs(stencil, "real")
        slack, size = self.slack(stencil, outputs, "real")
        is_set = ~self.context.box.free | np.isin(np.arange(point.shape[1]), list(self.tied))
        columns = np.flatnonzero(is_set & (point[0] != np.round(point[0], 3)))[:_MOST_MOVED]
        steps = _STEP * np.eye(point.shape[1])[columns]
        beside = [
            self.subject.values(point * (1 + step), "real")[:, : slack.shape[1]] for step in (steps, -steps)
        ]
        # The gentler side, since a jump or a breakdown beside the point is no slope.
        slopes = np.nan_to_num(np.abs(beside - outputs[0]).min(axis=0), posinf=0) / _STEP
        return bool(
            len(columns) and (slack + self.forgiven * size + 2.0**-48 * slopes.sum(axis=0) >= 0).all()
        )

    @cached_property
    def _differs_ordinarily(self) -> bool:
        probes = self.subject.probes
        return bool(self.is_gross(probes[self.margins(probes, "real") < 0], "real").any())

    def finding(self, stencil: list[Floats], outputs: list[Floats], element: int) -> Finding:
        value, expected = apart(outputs[0][0, element], self.expected(stencil, outputs, "real")[0, element])
        name = output_name(self.context.model, element, outputs[0].shape[1])
        at = settings(self.context.space, stencil[0][0], np.flatnonzero(self.box.free))
        evidence = f"{name} gives {value}, and {self._words[2]} {expected}{aside(at)}"
        return Finding(self._words[1], [evidence], [stencil[0][0]], element)
