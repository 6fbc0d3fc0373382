"""What a pass will take at the pace of the first fits, and whether more fits are worth their time."""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ...check import Context
from ..decision.rule import LEAST_FITS

_LEAST_TIMINGS = 2  # the first fit may pay for imports and compilation
_OUT_OF_REACH = (
    1.5  # times the fits that the time allows: few sound estimators pass so much sooner than usual
)
_HOPELESS = 3  # the same for the look under way, which is given up only if a busy machine cannot explain it
_GROSS_FAULT_SHARE = 0.25  # of the time limit, for looks that can only find a gross fault


@dataclass(frozen=True)
class Workload:
    """What a check needs of a sound estimator.

    `fits` is the fewest on which it can pass, and `typical` the median, if that is more. `looser(count)` is
    the claim that so many fits typically show, as in "tolerance=0.08", or "" if there is none. `cheaper` is
    advice for that case.
    """

    fits: int = LEAST_FITS
    cheaper: str = ""
    typical: int = 0
    looser: Callable[[int], str] | None = None

    @property
    def to_pass(self) -> int:
        return max(self.fits, self.typical)


class Forecast(NamedTuple):
    """What a whole pass typically takes."""

    fits: int
    seconds: float
    workers: int


class Budget:
    """The time of one check, against its workload."""

    def __init__(self, workload: Workload, context: Context) -> None:
        self.workload, self._context = workload, context
        self._limit = context.seconds_left
        self._paces: list[float] = []
        self._quickest = math.inf
        self._workers = 1

    def observe(self, seconds_each: float, workers: int) -> None:
        self._paces.append(seconds_each)
        self._quickest, self._workers = min(self._quickest, seconds_each), workers

    @property
    def pace(self) -> float:
        """The seconds of a typical fit."""
        return statistics.median(self._paces[1:] or self._paces)

    def forecast(self) -> Forecast | None:
        if not self._paces:
            return None
        fits = self.workload.to_pass
        return Forecast(fits, fits * self.pace / self._workers, self._workers)

    def looser_claim(self) -> str:
        """One that the time limit allows with room to spare, since half of all passes take longer."""
        in_time = self._limit * self._workers / self.pace / _OUT_OF_REACH
        looser = self.workload.looser
        return looser(int(in_time)) if looser and in_time < self.workload.to_pass else ""

    def affordable(self, seconds: float | None = None) -> float:
        """The fits that there is time for, at the quickest pace seen, since a busy machine slows any fit."""
        if len(self._paces) < _LEAST_TIMINGS:
            return math.inf
        return (
            max(self._context.seconds_left if seconds is None else seconds, 0)
            * self._workers
            / self._quickest
        )

    def pass_is_out_of_reach(self, fits: int) -> bool:
        return self.workload.to_pass - fits > _OUT_OF_REACH * self.affordable()

    def look_is_hopeless(self, more: int) -> bool:
        return more > _HOPELESS * self.affordable()

    def may_look_for_a_gross_fault(self, fits: int, more: int, *, is_first: bool) -> bool:
        """The first look may take all the time, and a later one only little."""
        if is_first:
            return more <= self.affordable()
        spare = self._context.seconds_left - (1 - _GROSS_FAULT_SHARE) * self._limit
        return fits + more <= LEAST_FITS and more <= self.affordable(spare)
