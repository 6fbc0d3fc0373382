"""A climb through sizes, until a mean loss is shown to be below its target or to have stalled."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...result import Series, Status
from ..values import Flags, Floats
from .rule import (
    LEAST_FITS,
    LOOKS,
    MARGIN,
    SURPRISE,
    count_to_trust,
    relative_error,
    student,
    surprise_among,
    wildest,
)

_PASS_MARGIN = 3.2  # wider than elsewhere, since every rung is another chance to pass
_MOST_FOR_TAILS, _MOST_FOR_WILD = 512, 1024
_WORTH_STAYING = 256  # replicates; beyond them, the next rung is the cheaper way to a verdict
_HALVED, _STILL_FALLING = 0.5, 0.7  # shares of the loss left after 16 times the data


@dataclass(frozen=True)
class Rung:
    """The losses at one size: their mean, the standard error of its log, and what their tails call for."""

    n: int
    count: int
    mean: Floats
    error: Floats
    to_trust: Floats
    wildest: Floats

    @classmethod
    def of(cls, n: int, losses: Floats) -> "Rung":
        to_trust = np.nan_to_num(count_to_trust(losses), posinf=0)
        return cls(n, len(losses), losses.mean(axis=0), relative_error(losses), to_trust, wildest(losses))


@dataclass
class Climb:
    """One ascent. `losses(n, count)` has a row a replicate, and a column for each entry of `target`.

    `fits` counts the fits so far. `lookout` gives further losses, fetched only before a pass, in
    which to look for wild fits.
    """

    fits: Callable[[], int]
    losses: Callable[[int, int], Floats]
    target: Floats
    replicates: int | None
    lookout: Callable[[], Rung] | None = None
    rungs: list[Rung] = field(default_factory=list)
    status: Status = Status.inconclusive

    def __post_init__(self) -> None:
        self.passed: Flags = np.zeros(self.target.shape, bool)
        self.failed: Flags = np.zeros(self.target.shape, bool)
        self.bound: Floats = np.full(self.target.shape, np.inf)  # on the mean loss, once passed

    def run(self, sizes: Sequence[int], first_count: int = LOOKS[0], *, one_size: bool = False) -> None:
        """With `one_size` the claim is about that size alone, so a loss above the target there fails."""
        for place, n in enumerate(sizes):
            count = self.replicates or (first_count if place == 0 else LOOKS[0])
            while True:
                self.rungs[place:] = [Rung.of(n, self.losses(n, count))]
                enough = self._judge(one_size)
                if self.status is not Status.inconclusive:
                    return
                if self.replicates or count == LOOKS[-1] or not self._worth_more(n == sizes[-1], one_size):
                    break
                count = math.ceil(
                    min(max(enough, 1.05 * count), next(look for look in LOOKS if look > count))
                )

    @property
    def column(self) -> int:
        """The parameter that decided the status, or is furthest from its target."""
        worst = np.where(self.passed, self.bound, self.rungs[-1].mean) / self.target
        return int(np.lexsort((-worst, self.passed, ~self.failed))[0])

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
        return np.asarray(last.mean * np.exp(self._quantile(_PASS_MARGIN) * last.error))

    def series(self, label: str, column: int, *, shift: float = 0, unit: float = 1) -> Series:
        means = np.array([rung.mean[column] for rung in self.rungs]) / unit
        margins = np.exp([MARGIN * rung.error[column] for rung in self.rungs])
        y, low, high = ((shift + each).tolist() for each in (means, means / margins, means * margins))
        return Series(label, [rung.n for rung in self.rungs], y, "points", low, high)

    def _quantile(self, z: float) -> float:
        return student(z, self.rungs[-1].count) if self.replicates else z

    def _judge(self, one_size: bool) -> float:
        """Set the status. If a pass lacks nothing but a few replicates, return how many would do."""
        last, enough = self.rungs[-1], math.inf
        below = (self.upper < self.target) & ~self.passed
        if below.any() and not self.replicates:
            needed = self._count_to_pass(below)
            if (below | self.passed).all() and needed[below].max() > last.count:
                enough = 1.05 * needed[below].max()
            below &= (last.count >= needed) & (self.fits() >= LEAST_FITS)
        self.bound = np.where(below, self.upper, self.bound)
        self.passed |= below
        above = np.log(last.mean / self.target) > self._quantile(surprise_among(below.size)) * last.error
        self.failed = above & ~self.passed & (one_size or self._stalled(self._quantile(MARGIN)))
        if self.failed.any() or self.passed.all():
            self.status = Status.failed if self.failed.any() else Status.passed
        return enough

    def _count_to_pass(self, columns: Flags) -> Floats:
        """A wild fit must be shown to be gone at the next size, which is cheaper than at the last."""
        needed = np.zeros(self.target.shape)
        if self.lookout:
            needed = self._to_meet_again(self.lookout())
            for place, rung in enumerate(self.rungs[:-1]):
                if rung.count < (most := needed[columns].max()):
                    self._deepen(place, next(look for look in LOOKS if look >= most))
                needed = self._to_meet_again(self.rungs[place])
            needed = np.maximum(needed, self._to_meet_again(self.rungs[-1]))
        for_tails = np.minimum(_MOST_FOR_TAILS, np.max([rung.to_trust for rung in self.rungs], axis=0))
        return np.asarray(np.maximum(for_tails, needed))

    def _to_meet_again(self, rung: Rung) -> Floats:
        """The replicates that would show another wild fit, were they common enough to break the bound."""
        return np.minimum(_MOST_FOR_WILD, 10 * rung.wildest / self.target)

    def _deepen(self, place: int, count: int) -> None:
        n = self.rungs[place].n
        self.rungs[place] = Rung.of(n, self.losses(n, count))

    def _stalled(self, margin: float) -> Flags:
        last, earlier = self.rungs[-1], self.earlier
        if earlier is None:
            return np.zeros(self.target.shape, bool)
        span, change = math.log(last.n / earlier.n, 16), np.log(last.mean / earlier.mean)
        not_halved = change - margin * np.hypot(last.error, earlier.error) > span * math.log(_HALVED)
        return np.asarray(not_halved & (change > span * math.log(_STILL_FALLING)) & ~self._gathers_pace())

    def _gathers_pace(self) -> Flags:
        """A fit that a fixed penalty holds back improves slowly at first, and then ever faster."""
        if len(self.rungs) < 3:
            return np.zeros(self.target.shape, bool)
        first, second, third = self.rungs[-3:]
        before, latest = np.log(first.mean / second.mean), np.log(second.mean / third.mean)
        return np.asarray(latest - np.maximum(before, 0) > MARGIN * np.hypot(second.error, third.error))

    def _worth_more(self, last: bool, one_size: bool) -> bool:
        """Whether more replicates on this rung look like giving a verdict."""
        rung, undecided = self.rungs[-1], ~self.passed
        gap = np.log(rung.mean / self.target)
        needed = rung.count * (np.where(gap < 0, _PASS_MARGIN, SURPRISE) * rung.error / gap) ** 2
        if one_size:
            return True
        affordable = needed <= (8 * _WORTH_STAYING if last else _WORTH_STAYING)
        if (affordable & (gap < 0))[undecided].all():
            return True
        stalling = (affordable & (gap > 0) & undecided & self._stalled(0)).any()
        if not stalling or rung.count >= _WORTH_STAYING // 2 or self.replicates:
            return False
        if (earlier := self.earlier) and earlier.count < 2 * rung.count:
            self._deepen([each.n for each in self.rungs].index(earlier.n), 2 * rung.count)
        return True
