"""Do the time and the memory of a fit grow no faster than claimed?"""

import math
import time
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar, TypeVar

from ...errors import require_number
from ...result import Picture, Result, Series, Status
from ..gauges import cpu_share, resident_gauge, seconds_of, traced_peak
from ..job import describe, isolated
from ..replicates import refuse_slips
from ..sampler import PLAIN, Sampler, Stop
from ..study import LARGEST_N
from .base import StudyCheck

Measured = TypeVar("Measured")

_LEAST_DOUBLINGS, _MOST_DOUBLINGS = 4, 12
_OVER_OVERHEAD = 8  # times the cost at n: below this a fixed cost can hide any growth
_LONGEST_FIT = 2.0
_MEGABYTE = 2**20


@dataclass
class _Curve:
    """One kind of cost at doubling sizes. Below `floor` it is noise; from `telling` on, its growth shows."""

    label: str
    floor: float
    telling: float
    costs: list[float] = field(default_factory=list)

    def slope(self, doublings: int, back: int = 0) -> float:
        late, early = (max(self.costs[-1 - back - k], self.floor) for k in (0, doublings))
        return math.log2(late / early) / doublings

    @property
    def tells(self) -> bool:
        return self.costs[-1] >= max(self.telling, _OVER_OVERHEAD * self.costs[0])

    def within(self, limit: float) -> bool:
        # One doubling is noisy, and is looked at only for a steeper term that is just taking over.
        return self.slope(2) <= limit and self.slope(1) <= limit + 0.3

    def beyond(self, limit: float, at_top: bool) -> bool:
        """Outgrowing a cache is one step up, so the growth must be steep on both sides of any step."""
        steps = sorted(self.slope(1, back) for back in range(3))
        return (steps[1] > limit and self.slope(3) > limit) if at_top else steps[0] > limit


@dataclass(frozen=True)
class _Cost(StudyCheck):
    cost: ClassVar[str]
    unit: ClassVar[str]
    exponent: float
    tolerance: float = 0.3

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("exponent", self.exponent, at_least=0, hint="A cost in proportion to n has 1.")
        require_number("tolerance", self.tolerance, above=0)

    @abstractmethod
    def _curves(self) -> list[_Curve]: ...

    @abstractmethod
    def _measure(self, fits: "_Fits", n: int) -> list[float]:
        """The cost of a fit at n, for each curve."""

    def _is_too_costly(self, curves: list[_Curve]) -> bool:
        return False

    def _confirm(self, fits: "_Fits", sizes: list[int], curves: list[_Curve]) -> None:
        """Measure again before a red verdict, where measurements are noisy."""

    def judge(self, sampler: Sampler, n: int) -> Result:
        self.refuse_parameters()
        self.require_room(sampler.study, n, 2**_LEAST_DOUBLINGS)
        curves, fits, limit = self._curves(), _Fits(sampler, n), self.exponent + self.tolerance
        top = min(n * 2**_MOST_DOUBLINGS, sampler.study.max_n or LARGEST_N)
        sizes: list[int] = []
        sampler.so_far = lambda: self._result(Status.inconclusive, sizes, curves, fits.count)
        while True:
            size = n * 2 ** len(sizes)
            for curve, cost in zip(curves, self._measure(fits, size), strict=True):
                curve.costs.append(cost)
            sizes.append(size)
            if len(sizes) < _LEAST_DOUBLINGS:
                continue
            telling = any(curve.tells for curve in curves)
            slow = fits.seconds > _LONGEST_FIT and fits.seconds > _OVER_OVERHEAD * fits.first_seconds
            at_top = 2 * size > top or slow or self._is_too_costly(curves)
            if not (telling or at_top):
                continue
            if not all(curve.within(limit) for curve in curves):
                self._confirm(fits, sizes, curves)
            if all(curve.within(limit) for curve in curves):
                return self._result(Status.passed, sizes, curves, fits.count)
            if any(curve.beyond(limit, at_top) for curve in curves):
                return self._result(Status.failed, sizes, curves, fits.count)
            if at_top:
                return self._result(Status.inconclusive, sizes, curves, fits.count)

    def _result(self, status: Status, sizes: list[int], curves: list[_Curve], fits: int) -> Result:
        if len(sizes) < 3:
            return Result(status, "", fits=fits)
        worst = max(curves, key=lambda curve: curve.slope(2))
        slope, costs = worst.slope(2), worst.costs[: len(sizes)]
        claim = f"the fit's {self.cost} grows no faster than n^{self.exponent:g}"
        finding = {
            Status.passed: f"{claim}, up to n = {sizes[-1]:,}",
            Status.failed: f"the fit's {self.cost} grows as n^{slope:.2f}, where n^{self.exponent:g} is claimed",
            Status.inconclusive: f"cannot tell whether {claim}: its growth is uneven",
        }[status]
        steps = ", ".join(
            f"{cost:.3g} {self.unit} at n = {n:,}" for cost, n in zip(costs[-3:], sizes[-3:], strict=True)
        )
        evidence = f"{worst.label}: {steps}; exponent {slope:.2f}, allowed {self.exponent + self.tolerance:g}"
        series = [Series(curve.label, sizes, curve.costs[: len(sizes)], "points") for curve in curves]
        claimed = [costs[-3] * (n / sizes[-3]) ** self.exponent for n in sizes[-3:]]
        series.append(Series(f"n^{self.exponent:g}", sizes[-3:], claimed, "reference"))
        return Result(
            status,
            f"{finding}\n{evidence}",
            fits=fits,
            picture=Picture("n", f"{self.cost}, {self.unit}", series, x_scale="log", y_scale="log"),
            details={"sizes": list(sizes), "exponent": slope},
        )


@dataclass(frozen=True)
class runtime(_Cost):
    """The time of a fit grows no faster than n to the power `exponent + tolerance`.

    n doubles until a fit is long enough to time. CPU time counts, so other load on the machine does not,
    unless the fit mostly waits.
    """

    cost = "time"
    unit = "s"

    def _curves(self) -> list[_Curve]:
        return [_Curve("time of a fit", floor=2e-5, telling=0.1)]

    def _measure(self, fits: "_Fits", n: int) -> list[float]:
        times = [fits.measure(n, seconds_of) for _ in range(3)]
        cpu, clock = (min(each) for each in zip(*times, strict=True))
        waits = cpu < 0.3 * clock and cpu < 0.3 * clock * cpu_share()
        return [clock if waits else cpu]

    def _confirm(self, fits: "_Fits", sizes: list[int], curves: list[_Curve]) -> None:
        costs = curves[0].costs
        for place in range(-4, 0):
            costs[place] = min(costs[place], *self._measure(fits, sizes[place]))


@dataclass(frozen=True)
class memory(_Cost):
    """The peak memory that a fit takes beyond its data grows no faster than n to `exponent + tolerance`.

    Python objects and numpy buffers are counted exactly, and native code by the growth of the process.
    """

    cost = "memory"
    unit = "MB"

    def _curves(self) -> list[_Curve]:
        return [
            _Curve("Python and numpy", floor=0.03, telling=48),
            _Curve("whole process", floor=4, telling=48),
        ]

    def _measure(self, fits: "_Fits", n: int) -> list[float]:
        if (resident := resident_gauge()) is None:
            message = "the memory of native code cannot be seen on this system\npip install psutil"
            raise Stop(Result(Status.inconclusive, message))

        def peak_of(work: Callable[[], object], traced: bool) -> float:
            with traced_peak() if traced else resident() as peak:
                work()
                return peak() / _MEGABYTE

        # Apart, since tracing takes memory of its own.
        return [fits.measure(n, partial(peak_of, traced=traced)) for traced in (True, False)]

    def _is_too_costly(self, curves: list[_Curve]) -> bool:
        return any(curve.costs[-1] > 200 for curve in curves)


class _Fits:
    """Single fits in this process, each on fresh data and measured without its simulation."""

    def __init__(self, sampler: Sampler, n: int) -> None:
        self._sampler = sampler
        self.count = 0
        self.seconds = 0.0
        # The first fit pays for imports and caches, and shows up a fit that is declared wrongly.
        job = sampler.store.job(n, PLAIN)
        record = job.run_many(n, [0])[0]
        if (record.failure or "").startswith("raised "):
            refuse_slips(job.run_many(n, range(8)))
        self.measure(n, lambda work: work())
        self.first_seconds = self.seconds

    def measure(self, n: int, gauge: Callable[[Callable[[], object]], Measured]) -> Measured:
        sampler = self._sampler
        job, allowed = sampler.store.job(n, PLAIN), sampler.study.max_failure_rate
        for attempt in range(1, 33):
            replicate, self.count = self.count, self.count + 1
            with isolated():
                work = partial(job.fit, job.draw(n, replicate), n, replicate)
                started = time.perf_counter()
                try:
                    measured = gauge(work)
                except Exception as error:
                    failure = describe(error)
                    if allowed**attempt < 1e-6:
                        break
                    continue
            self.seconds = time.perf_counter() - started
            return measured
        message = f"the fit raised {failure}\nat n = {n:,}\n{sampler.replay_line(n, replicate)}"
        raise Stop(Result(Status.failed, message, witness=sampler.witness(n, replicate), fits=self.count))
