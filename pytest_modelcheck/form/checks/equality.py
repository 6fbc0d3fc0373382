"""The claim that a model equals something else at every point."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ...errors import DeclarationError
from ..box import Mask
from ..context import CheckContext
from ..differences import slopes
from ..evaluator import Evaluator, Mode
from ..graph.floats import Floats
from ..messages import apart, aside, breakdown, settings
from ..noise import for_each
from ..outputs import NotNumbers, widened
from ..search.claim import Claim
from ..search.wording import Breach, Finding, Wording

RTOL = 1e-9
_STEP, _MOST_MOVED = 2.0**-20, 256
# An input that is computed, or written to 16 digits, may be off by this share.
_INPUT_ROUNDING = 2.0**-46
# A sum of thousands of terms is off by up to this many epsilons. That is too much of a float16 to allow.
_SUM_ROUNDINGS, _MOST_FOR_A_SUM = 100, 2.0**-16


class Equality(Claim):
    """The model equals `other` at the points that `keeps` keeps. `ties` sets some columns from the rest."""

    # Whether it is a difference that the model has a value where `other` has none.
    needs_other = False

    def __init__(
        self,
        context: CheckContext,
        other: Evaluator,
        rtol: float,
        ties: Mapping[tuple[int, ...], Evaluator] | None = None,
        keeps: Callable[[Floats], Mask] | None = None,
        atol: float = 0,
    ) -> None:
        super().__init__(context, other)
        self.other, self._ties, self._keeps = other, ties or {}, keeps
        self._rtol, self._atol = rtol, atol
        self.lacks_other = False
        self.tied = [column for columns in self._ties for column in columns]

    def stencil(self, trials: Floats) -> list[Floats]:
        points = trials.copy() if self._ties else trials
        for columns, value in self._ties.items():
            points[:, columns] = value.values(points)
        return [points]

    def applies(self, stencil: list[Floats]) -> Mask:
        return super().applies(stencil) if self._keeps is None else self._keeps(stencil[0])

    def expected(self, stencil: list[Floats], outputs: list[Floats], mode: Mode) -> Floats:
        width = outputs[0].shape[1]
        return widened(self.other.values(self.subject.rounded(stencil[0]), mode), width)[:, :width]

    def outputs(self, stencil: list[Floats], mode: Mode) -> list[Floats]:
        """If either side gets its arguments in float32, both get those same numbers."""
        return super().outputs([self.other.rounded(points) for points in stencil], mode)

    def slack(self, stencil: list[Floats], outputs: list[Floats], mode: Mode) -> tuple[Floats, Any]:
        expected = self.expected(stencil, outputs, mode)
        size = np.abs(np.where(np.isfinite(expected), expected, 0))
        slack = self._rtol * size + self._atol - np.abs(outputs[0] - expected)
        is_lacking = np.isfinite(outputs[0]) & np.isnan(expected)
        if self.needs_other:
            slack[is_lacking] = -np.finfo(float).max
        elif mode != "exact" and is_lacking.any():
            self._require_no_mistake(stencil[0][is_lacking.any(axis=1)][0])
        underflow = self.noises[0].underflow(size.shape[1])
        return slack + underflow * (size < underflow), size + underflow

    def _require_no_mistake(self, point: Floats) -> None:
        """A formula may have no value at a point, as at 0 / 0. Any other error is a mistake in it."""
        self.lacks_other = True
        outcome = self.other.call(point)
        if outcome.error and not isinstance(outcome.error, ArithmeticError | ValueError | NotNumbers):
            at = settings(self.context.space, point, np.flatnonzero(self.box.free))
            raise DeclarationError(
                f"The expected value of {self.other.name} {breakdown(outcome)} at {at}, so the model cannot "
                "be judged there. Fix it, or leave such points out with .where(...)."
            ) from outcome.error

    def breaks_down(self, stencil: list[Floats], outputs: list[Floats], mode: Mode) -> Any:
        broken = super().breaks_down(stencil, outputs, mode)
        # Where neither side has a value, they do not differ.
        rows = np.flatnonzero(broken)
        broken[rows] = np.isfinite(self.other.values(stencil[0][rows], mode)).all(axis=1)
        return broken

    @property
    def noisy_columns(self) -> Mask:
        box = self.context.box
        # At a single point, the only way to see a solver's error is to move away from it.
        return np.asarray(box.smooth if box.smooth.any() else ~(box.free | box.integer | box.nominal))

    def is_beyond_noise(self, trial: Floats) -> bool:
        # No float is exactly √2 or a third of another, and no rtol forgives that where the value is 0.
        point = self.stencil(trial[None])[0][0]
        is_set = ~self.context.box.free | np.isin(np.arange(len(point)), self.tied)
        if self.is_explained_by_inputs(trial, is_set & (point != np.round(point, 3))):
            return False
        if self.is_order_of_summation(trial):
            return False
        is_formula = self.subject.sound_graph and self.other.sound_graph and not self.noises[0].calls_solver
        if is_formula and not self._differs_ordinarily:
            # In a far corner either side may lose its digits. That is for `accurate` to find.
            exact = self.margins(trial[None], "exact")[0]
            if np.isfinite(exact):
                return bool(exact < 0)
        return super().is_beyond_noise(trial)

    def is_order_of_summation(self, trial: Floats) -> bool:
        """Whether two sums of many constants, such as trees, differ only by the order or dtype of adding."""
        stencil = self.stencil(trial[None])
        slack, size = self.slack(stencil, self.outputs(stencil, "real"), "real")
        width, own = slack.shape[1], self.noises[0]
        epsilon = np.maximum(*(for_each(noise.epsilon, width) for noise in self.noises))
        share = np.minimum(_SUM_ROUNDINGS * epsilon, _MOST_FOR_A_SUM)
        is_small = not (slack + share * np.maximum(size, for_each(own.smallest, width)) < 0).any()
        if is_small and own.is_stepped:
            self.note_forgiven(slack, size)
        return is_small and own.is_stepped

    def is_explained_by_inputs(self, trial: Floats, inexact: Mask) -> bool:
        """Whether a difference is no more than the rounding of these columns makes."""
        if not len(columns := np.flatnonzero(inexact)[:_MOST_MOVED]):
            return False
        stencil = self.stencil(trial[None])
        point, outputs = stencil[0], self.outputs(stencil, "real")
        slack, size = self.slack(stencil, outputs, "real")
        sides = [
            slopes(self.subject.batched, point, outputs[0], columns, step * point)[0]
            for step in (_STEP, -_STEP)
        ]
        # The gentler side, since a jump or a breakdown beside the point is no slope.
        gentler = np.nan_to_num(np.abs(sides).min(axis=0), posinf=0)
        explained = _INPUT_ROUNDING * np.abs(point[0, columns]) @ gentler
        return not (self.excess(slack, size) + explained < 0).any()

    @cached_property
    def _differs_ordinarily(self) -> bool:
        probes = self.subject.probes
        return any(Claim.is_beyond_noise(self, probe) for probe in probes[self.margins(probes, "real") < 0])


class EqualityWording(Wording[Equality]):
    """`denial` is the first line of a failure, and `other_side` leads up to the expected value."""

    def __init__(
        self, claim: Equality, statement: str, denial: str, other_side: str, label: str = "expected"
    ) -> None:
        super().__init__(claim, statement)
        self._denial, self._other_side, self._label = denial, other_side, label
        self.tied = claim.tied

    def remarks(self) -> list[str]:
        return (
            ["points where the expected value is not a number were left out"]
            if self.claim.lacks_other
            else []
        )

    def drawn_at(self, points: Floats) -> Floats:
        return self.claim.stencil(points)[0]

    def references(self, points: Floats) -> dict[str, Floats]:
        return {self._label: self.claim.other.values(points)}

    def finding(self, breach: Breach) -> Finding:
        wanted = self.claim.expected(breach.stencil, breach.outputs, "real")[0, breach.element]
        value, expected = apart(*breach.values, wanted)
        at = aside(self.place(breach.points[0]))
        evidence = f"{self.name(breach)} gives {value}, and {self._other_side} {expected}{at}"
        return Finding(
            self._denial, [evidence, *self.if_slight(breach, "rtol=")], breach.points, breach.element
        )
