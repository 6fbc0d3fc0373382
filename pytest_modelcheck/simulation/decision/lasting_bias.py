"""A climb that also rules out a bias that lasts, however small it is beside the error at n."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..values import Flags, Floats
from .ladder import HALVED, MOST_AT_TOP, PASS_MARGIN, STILL_FALLING, WORTH_STAYING, Climb, Rung
from .rule import CLEARANCE, MARGIN, normal_evidence, student, surprise_among

SHARE_OF_LAST_SD = 0.4  # the bias allowed where the error meets its target; about 100 fits show it
_SHARE_OF_FIRST_SD = SHARE_OF_LAST_SD / 16  # the same, for an error that falls as 1/√n and meets it at 256n
_SPAN = 16  # the ratio of sizes over which a bias is seen to shrink
_LEFT_AT_MOST = 0.64  # of a shrinking bias, after that span
# A power of n keeps its pace on log scales, and a bias that levels off loses it.
_PACE_KEPT = 2 / 3
_MORE_BELOW = 4  # times the replicates, on a rung whose fits are 16 times smaller
_STEP = 1.15  # between counts: the fits of the last rung are the costly ones, so none is taken idly


@dataclass(kw_only=True)
class BiasClimb(Climb):
    """Once the mean error is below its target, the bias must be shown to be small, or to shrink.

    `least_sd` stands in for the sd at n of an estimate that is mostly exact there. `tolerated(sizes)` says
    which errors of these sizes are only a solver's. `ruled_out` is the lasting bias that a pass excludes.
    """

    least_sd: Floats
    tolerated: Callable[[Floats], Flags]
    ruled_out: Floats = field(init=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.ruled_out = np.full(self.target.shape, np.inf)
        self._passed_on = np.zeros(self.target.shape, int)  # the place of that rung

    @property
    def shown(self) -> Flags:
        return self.passed & np.isfinite(self.ruled_out)

    @property
    def allowed(self) -> Floats:
        """The largest bias that is small. It is fixed where the error met its target, so climbing helps."""
        sd = np.array([rung.sd for rung in self.rungs])[self._passed_on, np.arange(self.target.size)]
        if not self.passed.any():
            return np.asarray(SHARE_OF_LAST_SD * sd)
        first_sd = np.maximum(self.lookout().sd, self.least_sd)
        return np.asarray(np.minimum(SHARE_OF_LAST_SD * sd, _SHARE_OF_FIRST_SD * first_sd))

    @property
    def largest_bias(self) -> Floats:
        """The bound on the size of the bias that the last rung shows."""
        last = self.rungs[-1]
        return np.asarray(np.abs(last.bias) + student(MARGIN, last.count) * last.bias_error)

    def _judge(self, one_size: bool) -> float:
        self._passed_on[~self.passed] = len(self.rungs) - 1
        enough = super()._judge(one_size)
        settled = self.passed & ~self.shown
        if settled.any():
            small = self._is_small() | (self._count_to_show_shrinking() <= self.rungs[-1].count)
            settled &= small | self.tolerated(np.where(settled & ~small, self.largest_bias, np.inf))
            self.ruled_out = np.where(settled, self.largest_bias, self.ruled_out)
        lasts = self._is_seen(surprise_among(self.target.size * self.truths)) & self._stays(CLEARANCE)
        self.failed |= lasts & ~self.tolerated(np.where(lasts, self.largest_bias, np.inf))
        return _STEP * self.rungs[-1].count if self.passed.all() else enough

    def _is_small(self) -> Flags:
        last, allowed = self.rungs[-1], self.allowed
        return normal_evidence(
            ("",) * allowed.size,
            last.count,
            last.bias,
            last.bias_error,
            allowed=(-allowed, allowed),
            ideal=0,
            to_judge=np.zeros(allowed.size),
            few=True,
        ).inside

    def _is_seen(self, margin: float) -> Flags:
        """An error far above its target is left to the rule for errors, which waits longer to fail it."""
        last = self.rungs[-1]
        least = np.maximum(student(margin, last.count) * last.bias_error, self.allowed)
        return np.asarray((np.abs(last.bias) > least) & (last.mean < 2 * self.target))

    def _stays(self, margin: float) -> Flags:
        last, earlier = self.rungs[-1], self.earlier
        if earlier is None:
            return np.zeros(self.target.shape, bool)
        span = math.log(last.n / earlier.n, _SPAN)
        size, before = np.abs(last.bias), np.sign(last.bias) * earlier.bias
        error = np.hypot(last.bias_error, HALVED**span * earlier.bias_error)
        not_halved = size - HALVED**span * before > self._quantile(margin) * error
        # A bias that has just changed its sign may be at the peak from which it shrinks.
        steady = (size > STILL_FALLING**span * before) & (self._at_top | (before > size / 2))
        return np.asarray(not_halved & steady & ~self._gathers_pace())

    def _three_rungs(self) -> list[Rung]:
        """The last rung, after two more that are each at least 16 times smaller than the next, or none."""
        chosen = [self.rungs[-1]]
        for rung in [*reversed(self.rungs), self.lookout()]:
            if len(chosen) < 3 and _SPAN * rung.n <= chosen[0].n:
                chosen.insert(0, rung)
        return chosen if len(chosen) == 3 else []

    def _count_to_show_shrinking(self, *, deepened: bool = False) -> Floats:
        """The replicates on the last rung that show it, with the middle rung as it is or `deepened`."""
        if not (rungs := self._three_rungs()):
            return np.full(self.target.shape, np.inf)
        first, middle, last = rungs
        before, since = (math.log(b.n / a.n, _SPAN) for a, b in ((first, middle), (middle, last)))
        power = _PACE_KEPT * since / before
        left = np.fmin(np.abs(middle.bias / first.bias) ** power, _LEFT_AT_MOST**since)
        ceiling = left * np.abs(middle.bias)
        # All in units of the ceiling, whose own error comes from the two lower rungs.
        room = ((1 - np.abs(last.bias) / ceiling) / self._quantile(PASS_MARGIN)) ** 2
        room -= np.where(left < _LEFT_AT_MOST**since, power * first.bias_error / first.bias, 0) ** 2
        variance, of_middle = (last.bias_sd / ceiling) ** 2, ((1 + power) * middle.bias_sd / middle.bias) ** 2
        if deepened:
            variance += of_middle / _MORE_BELOW
        else:
            room -= of_middle / middle.count
        return np.where((np.abs(last.bias) < ceiling) & (room > 0), variance / room, np.inf)

    def _worth_more(self) -> bool:
        last = self.rungs[-1]
        most = MOST_AT_TOP if self._at_top else 2 * WORTH_STAYING
        if last.count < most and self._at_top and (self._is_seen(MARGIN) & self._stays(0)).any():
            self._deepen_earlier()
            return True
        if not self.passed.all():
            return super()._worth_more()
        if last.count >= most:
            return False
        # Among many parameters, some look biased by chance.
        chance = (1.5 + math.sqrt(2 * math.log(self.target.size))) * last.bias_error
        may_be_small = np.abs(last.bias) - chance < self.allowed - MARGIN * last.bias_sd / math.sqrt(most / 2)
        if may_be_small[~self.shown].all():
            return True
        may_shrink = self._count_to_show_shrinking(deepened=True) <= most
        # A middle rung of few fits says little of the pace, and the last rung has no other way forward.
        unclear = self._at_top and last.count < WORTH_STAYING
        if not (unclear or (may_be_small | may_shrink)[~self.shown].all()):
            return False
        self._deepen_earlier()
        return True

    def _deepen_earlier(self) -> None:
        if earlier := self.earlier:
            self._deepen(self._place_of(earlier), _MORE_BELOW * self.rungs[-1].count)
