"""A climb through sizes, until a mean loss is shown to be below its target or to have stalled."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...result import Series, Status
from ..values import Flags, Floats
from .rule import (
    LOOKS,
    MARGIN,
    SURPRISE,
    count_to_trust,
    deviations,
    in_blocks,
    relative_error,
    student,
    surprise_among,
    unit_of,
    wildest,
)

PASS_MARGIN = 3.2  # wider than elsewhere, since every rung is another chance to pass
WORTH_STAYING = 256  # replicates; beyond them, the next rung is the cheaper way to a verdict
MOST_AT_TOP = 8 * WORTH_STAYING  # replicates on the last rung, from which there is no way up
HALVED, STILL_FALLING = 0.5, 0.7  # shares of the loss left after 16 times the data
_ROUGH = 0.2  # the relative error of a mean loss; 32 normal errors give 0.13
_MOST_FOR_TAILS, _MOST_FOR_WILD = 512, 1024  # replicates that a guard may ask for on one rung


@dataclass(frozen=True)
class Rung:
    """The errors at one size. `count` of the `asked` fits worked, and their sizes are the losses.

    `mean` is the mean loss, and `error` the standard error of its log. `to_trust` is the count that the
    tails call for. `wild` is a loss that may recur at the next size, or 0. `bias` and `sd` are the mean
    and the standard deviation of the errors with their signs. `bias_sd` is the part of that which makes
    the bias uncertain: all of it, unless control variates explain some.
    """

    n: int
    asked: int
    count: int
    mean: Floats
    error: Floats
    to_trust: Floats
    wild: Floats
    bias: Floats
    sd: Floats
    bias_sd: Floats

    @classmethod
    def of(cls, n: int, asked: int, errors: Floats, wild: Callable[[Floats], Floats] = wildest) -> "Rung":
        def statistics(block: Floats) -> list[Floats]:
            losses, unit = np.abs(block), unit_of(block)
            to_trust = np.nan_to_num(count_to_trust(losses), posinf=0)
            sd = unit * deviations(block / unit).std(axis=0, ddof=1)
            return [
                losses.mean(axis=0),
                relative_error(losses),
                to_trust,
                wild(losses),
                block.mean(axis=0),
                sd,
                sd,
            ]

        return cls(n, asked, len(errors), *in_blocks(statistics, errors))

    @property
    def bias_error(self) -> Floats:
        return self.bias_sd / math.sqrt(self.count)


@dataclass
class Climb:
    """One ascent. `measure(n, count)` is the rung of that many fits, with a column for each of `target`.

    `lookout` is a rung of many cheap fits in which to look for wild ones. It is fetched only before a pass.
    `truths` counts the truths at which the claim is tried.
    """

    measure: Callable[[int, int], Rung]
    target: Floats
    replicates: int | None
    lookout: Callable[[], Rung]
    truths: int = 1
    rungs: list[Rung] = field(default_factory=list)
    status: Status = Status.inconclusive

    def __post_init__(self) -> None:
        self.passed: Flags = np.zeros(self.target.shape, bool)
        self.failed: Flags = np.zeros(self.target.shape, bool)
        self.bound: Floats = np.full(self.target.shape, np.inf)  # on the mean loss, once passed
        self._at_top = False

    def run(self, sizes: Sequence[int], first_count: int = LOOKS[0], *, one_size: bool = False) -> None:
        """With `one_size` the claim is about that size alone, so a loss above the target there fails."""
        for place, n in enumerate(sizes):
            count = self.replicates or (first_count if place == 0 else LOOKS[0])
            self._at_top = n == sizes[-1]
            while True:
                self.rungs[place:] = [self.measure(n, count)]
                enough = self._judge(one_size)
                if self.failed.any() or self.shown.all():
                    self.status = Status.failed if self.failed.any() else Status.passed
                    return
                if self.replicates or count == LOOKS[-1] or not (one_size or self._worth_more()):
                    break
                next_look = next(look for look in LOOKS if look > count)
                count = math.ceil(min(max(enough, 1.05 * count), next_look))

    @property
    def shown(self) -> Flags:
        """The parameters for which the whole claim is shown."""
        return self.passed

    @property
    def column(self) -> int:
        """The parameter that decided the status, or is furthest from its target."""
        worst = np.where(self.passed, self.bound, self.rungs[-1].mean) / self.target
        return int(np.lexsort((-worst, self.passed, self.shown, ~self.failed))[0])

    @property
    def earlier(self) -> Rung | None:
        """The rung against which the last is seen to have stalled: 16 times smaller, where there is one."""
        n, lower = self.rungs[-1].n, self.rungs[:-1]
        far = [rung for rung in lower if 16 * rung.n <= n]
        return far[-1] if far else lower[0] if len(lower) > 1 and 4 * lower[0].n <= n else None

    @property
    def upper(self) -> Floats:
        """The bound on the mean loss that the last rung shows."""
        last = self.rungs[-1]
        return np.asarray(last.mean * np.exp(self._quantile(PASS_MARGIN) * last.error))

    def series(self, label: str, column: int, *, shift: float = 0, unit: float = 1) -> Series:
        means = np.array([rung.mean[column] for rung in self.rungs]) / unit
        margins = np.exp([MARGIN * rung.error[column] for rung in self.rungs])
        y, low, high = ((shift + each).tolist() for each in (means, means / margins, means * margins))
        return Series(label, [rung.n for rung in self.rungs], y, "points", low, high)

    def _quantile(self, z: float) -> float:
        return student(z, self.rungs[-1].count) if self.replicates else z

    def _judge(self, one_size: bool) -> float:
        """Mark what passes and fails. If a pass lacks only a few replicates, return how many would do."""
        last, enough = self.rungs[-1], math.inf
        below = (self.upper < self.target) & ~self.passed
        if below.any() and not self.replicates:
            needed = self._count_to_pass(below)
            if (below | self.passed).all() and needed[below].max() > last.count:
                enough = 1.05 * needed[below].max()
            below &= last.count >= needed
        self.bound = np.where(below, self.upper, self.bound)
        self.passed |= below
        surprise = self._quantile(surprise_among(below.size * self.truths))
        above = np.log(last.mean / self.target) > surprise * last.error
        self.failed = above & ~self.passed & (one_size or self._stalled(self._quantile(MARGIN)))
        return enough

    def _count_to_pass(self, columns: Flags) -> Floats:
        """A wild fit must be shown to be gone at the next size, which is cheaper than at the last."""
        lookout = self.lookout()
        needed = self._to_meet_again(lookout)
        for place, rung in enumerate(self.rungs[:-1]):
            if rung.n > lookout.n:
                self._deepen(place, needed[columns].max())
                needed = self._to_meet_again(self.rungs[place])
        if lookout.n == self.rungs[-1].n:
            needed = np.full(needed.shape, lookout.count)
        else:
            needed = np.maximum(needed, self._to_meet_again(self.rungs[-1]))
        for_tails = np.minimum(_MOST_FOR_TAILS, np.max([rung.to_trust for rung in self.rungs], axis=0))
        return np.asarray(np.maximum(for_tails, needed))

    def _to_meet_again(self, rung: Rung) -> Floats:
        """The replicates that would show another wild fit, were they common enough to break the bound."""
        return np.minimum(_MOST_FOR_WILD, 10 * rung.wild / self.target)

    def _deepen(self, place: int, count: float) -> None:
        """Bring a rung up to the first look that has `count` replicates."""
        if (rung := self.rungs[place]).asked < count:
            self.rungs[place] = self.measure(rung.n, next(look for look in LOOKS if look >= count))

    def _place_of(self, rung: Rung) -> int:
        return [each.n for each in self.rungs].index(rung.n)

    def _stalled(self, margin: float) -> Flags:
        last, earlier = self.rungs[-1], self.earlier
        if earlier is None:
            return np.zeros(self.target.shape, bool)
        span, change = math.log(last.n / earlier.n, 16), np.log(last.mean / earlier.mean)
        not_halved = change - margin * np.hypot(last.error, earlier.error) > span * math.log(HALVED)
        return np.asarray(not_halved & (change > span * math.log(STILL_FALLING)) & ~self._gathers_pace())

    def _gathers_pace(self) -> Flags:
        """A fit that a fixed penalty holds back improves slowly at first, and then ever faster."""
        if len(self.rungs) < 3:
            return np.zeros(self.target.shape, bool)
        first, second, third = self.rungs[-3:]
        before, latest = np.log(first.mean / second.mean), np.log(second.mean / third.mean)
        return np.asarray(latest - np.maximum(before, 0) > MARGIN * np.hypot(second.error, third.error))

    def _worth_more(self) -> bool:
        """Whether more replicates on this rung look like giving a verdict."""
        rung, undecided = self.rungs[-1], ~self.passed
        gap = np.log(rung.mean / self.target)
        needed = rung.count * (np.where(gap < 0, PASS_MARGIN, SURPRISE) * rung.error / gap) ** 2
        affordable = needed <= (MOST_AT_TOP if self._at_top else WORTH_STAYING)
        if (affordable & (gap < 0))[undecided].all():
            return True
        # On the last rung, a loss that is known only roughly may hide a stall.
        may_stall = self._stalled(0) | (self._at_top & (rung.error > _ROUGH))
        stalling = (affordable & (gap > 0) & undecided & may_stall).any()
        if not stalling or rung.count >= (WORTH_STAYING if self._at_top else WORTH_STAYING // 2):
            return False
        if earlier := self.earlier:
            self._deepen(self._place_of(earlier), 2 * rung.count - 1)
        return True
