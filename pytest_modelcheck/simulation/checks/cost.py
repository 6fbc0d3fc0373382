"""Do the time and the memory of a fit grow no faster than claimed?"""

import math
from abc import abstractmethod
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar

from ...errors import require_number
from ...result import Picture, Result, Series, Status
from ..engine.probes import peak_of, resident_probe, traced_peak
from ..engine.sampler import Sampler, Stop
from ..engine.single_fits import SingleFits
from .base import StudyCheck

_LEAST_DOUBLINGS, _ENOUGH_DOUBLINGS, _MOST_DOUBLINGS = 4, 12, 16
_LONG_RUN = 8  # doublings, over which outgrowing the caches adds little to a slope
_STEEP = 0.3  # beyond the limit: more than a cache, or a buffer that doubles, adds for long
_OUTGROWS_CACHE = 100_000
_DOUBLINGS_IF_FLAT = 8  # a cost that has not grown by then is taken to be flat
_OVER_OVERHEAD = 8  # times the cost at n
_LONGEST_FIT = 1.0
_MOST_MEGABYTES = 1024
_MOST_DATA = 2**28


@dataclass
class _Curve:
    """One kind of cost at doubling sizes. Below `floor` it is noise; from `telling` on, its growth shows."""

    label: str
    exponent: float  # as claimed
    floor: float
    telling: float
    costs: list[float] = field(default_factory=list)

    @property
    def overhead(self) -> float:
        """The part that does not grow, behind which a steep part could hide."""
        if not self.exponent:
            return 0
        first, second = self.costs[:2]
        return float(max(0, min(first - (second - first) / (2 ** min(self.exponent, 9) - 1), *self.costs)))

    def slope(self, doublings: int, back: int = 0) -> float:
        floor = max(self.floor, self.overhead / 4)
        late, early = (max(self.costs[-1 - back - k] - self.overhead, floor) for k in (0, doublings))
        return math.log2(late / early) / doublings

    @property
    def has_grown(self) -> bool:
        return self.costs[-1] >= 4 * max(self.floor, min(self.costs))

    @property
    def tells(self) -> bool:
        return self.costs[-1] >= max(self.telling, _OVER_OVERHEAD * self.costs[0])

    @property
    def long_slope(self) -> float:
        measurable = sum(cost > 2 * max(self.floor, self.overhead) for cost in self.costs)
        return self.slope(min(max(2, measurable - 1), _LONG_RUN))

    @property
    def steps(self) -> list[float]:
        """The slopes of the last three doublings, in rising order."""
        return sorted(self.slope(1, back) for back in range(min(3, len(self.costs) - 1)))

    def within(self, limit: float, out_of_cache: bool) -> bool:
        # One doubling shows a steeper term that is just taking over, and the long run a lucky dip.
        if self.slope(2) <= limit and self.slope(1) <= limit + _STEEP and self.long_slope <= limit + 0.1:
            return True
        return out_of_cache and self.long_slope <= limit and self.slope(2) <= limit + _STEEP

    def beyond(self, limit: float, at_top: bool) -> bool:
        """A cache makes one step steep, or a few steps a little steep. A higher power keeps on."""
        steps = self.steps
        if at_top:
            return steps[-2] > limit + _STEEP or (steps[-2] > limit and self.long_slope > limit)
        return steps[0] > limit + _STEEP and self.costs[-1] > self.telling / 10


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
    def _measure(self, fits: SingleFits, n: int) -> list[float]:
        """The cost of a fit at n, for each curve."""

    def _is_too_costly(self, fits: SingleFits, curves: list[_Curve]) -> bool:
        """To double n once more."""
        return fits.seconds > max(_LONGEST_FIT, _OVER_OVERHEAD * fits.first_seconds)

    def _confirm(self, fits: SingleFits, sizes: list[int], curves: list[_Curve]) -> None:
        """Measure again before a red verdict, where measurements are noisy."""

    def _blind_spot(self, fits: SingleFits, sizes: list[int], curves: list[_Curve]) -> str | None:
        """Why costs that are within the claim do not show it."""
        if len(sizes) > _DOUBLINGS_IF_FLAT or curves[-1].has_grown:
            return None
        return f"up to n = {sizes[-1]:,} a fixed cost hides its growth, so it needs larger sizes"

    def judge(self, sampler: Sampler, n: int) -> Result:
        self.refuse_parameters()
        self.require_sizes_up_to(sampler.study, n, 2**_LEAST_DOUBLINGS)
        curves, fits, limit = self._curves(), SingleFits(sampler, n), self.exponent + self.tolerance
        top = min(n * 2**_MOST_DOUBLINGS, sampler.largest_size(n, _MOST_DATA))
        sizes: list[int] = []

        def result(status: Status, doubt: str | None = None) -> Result:
            return replace(self._result(status, sizes, curves, doubt), fits=fits.count)

        while True:
            size = n * 2 ** len(sizes)
            for curve, cost in zip(curves, self._measure(fits, size), strict=True):
                curve.costs.append(cost)
            sizes.append(size)
            at_top = 2 * size > top or self._is_too_costly(fits, curves)
            if len(sizes) < 3:
                if at_top:
                    raise Stop(self._too_large(n, size, fits))
                continue
            sampler.so_far = lambda: result(Status.inconclusive, "it needs larger sizes")
            if not at_top and len(sizes) < _LEAST_DOUBLINGS:
                continue
            enough = at_top or len(sizes) > _ENOUGH_DOUBLINGS or any(curve.tells for curve in curves)
            if any(
                curve.beyond(limit, at_top) or (at_top and not curve.within(limit, False)) for curve in curves
            ):
                self._confirm(fits, sizes, curves)
            if any(curve.beyond(limit, at_top) for curve in curves):
                return result(Status.failed)
            doubt: str | None = "its growth is uneven"
            if enough and all(curve.within(limit, at_top and size >= _OUTGROWS_CACHE) for curve in curves):
                doubt = self._blind_spot(fits, sizes, curves)
            if doubt is None:
                return result(Status.passed)
            if at_top:
                return result(Status.inconclusive, doubt)

    def _too_large(self, n: int, size: int, fits: SingleFits) -> Result:
        message = (
            f"cannot tell how the fit's {self.cost} grows: n = {size:,} is already too costly to double\n"
            f"start lower, with {type(self).__name__}({self.exponent:g}, n={max(1, n // 16)})"
        )
        return Result(Status.inconclusive, message, fits=fits.count)

    def _result(self, status: Status, sizes: list[int], curves: list[_Curve], doubt: str | None) -> Result:
        worst = max(curves, key=lambda curve: curve.slope(2))
        slope, costs = worst.slope(2), worst.costs[: len(sizes)]
        if status is Status.passed and slope > self.exponent + self.tolerance:
            slope = worst.long_slope
        elif status is Status.failed:
            slope = worst.steps[-2]
        power = f"n^{self.exponent:g}"
        claim = f"the fit's {self.cost} grows no faster than {power}"
        finding = {
            Status.passed: f"{claim}, up to n = {sizes[-1]:,}",
            Status.failed: f"the fit's {self.cost} grows as n^{slope:.2f}, where {power} is claimed",
            Status.inconclusive: f"cannot tell whether {claim}: {doubt}",
        }[status]
        steps = ", ".join(
            f"{cost:.3g} {self.unit} at n = {n:,}" for cost, n in zip(costs[-3:], sizes[-3:], strict=True)
        )
        evidence = f"{worst.label}: {steps}; exponent {slope:.2f}, allowed {self.exponent + self.tolerance:g}"
        series = [Series(curve.label, sizes, curve.costs[: len(sizes)], "points") for curve in curves]
        claimed = [costs[-3] * (n / sizes[-3]) ** self.exponent for n in sizes[-3:]]
        series.append(Series(power, sizes[-3:], claimed, "reference"))
        return Result(
            status,
            f"{finding}\n{evidence}",
            picture=Picture("n", f"{self.cost}, {self.unit}", series, x_scale="log", y_scale="log"),
            details={
                "sizes": list(sizes),
                "exponent": slope,
                "tolerance_used": max(0, slope - self.exponent) / self.tolerance,
            },
        )


@dataclass(frozen=True)
class runtime(_Cost):
    """The time of a fit grows no faster than n to the power `exponent + tolerance`.

    n doubles until a fit is long enough to time. CPU time counts, so other load on the machine does not,
    unless the fit mostly waits.

    Parameters
    ----------
    exponent : float
        The claimed power of n: 1 for a cost in proportion to n.
    tolerance : float, default 0.3
        How far the measured power may exceed `exponent`. The default admits n log n as linear.
    n : int, optional
        The size from which larger ones are reckoned, in place of the study's.
    parameters : None
        Not accepted: the whole fit is judged.

    Examples
    --------
    >>> def all_pairs(x):
    ...     values = x.tolist()
    ...     return sum(abs(a - b) for a in values for b in values)
    >>> study = mc.Study(lambda rng, n: rng.normal(size=n), all_pairs, n=32)
    >>> print(mc.run(study, mc.runtime(1))[0].status)
    failed
    """

    cost = "time"
    unit = "s"

    def _curves(self) -> list[_Curve]:
        return [_Curve("time of a fit", self.exponent, floor=2e-5, telling=0.05)]

    def _measure(self, fits: SingleFits, n: int) -> list[float]:
        return [fits.timed(n)[0]]

    def _confirm(self, fits: SingleFits, sizes: list[int], curves: list[_Curve]) -> None:
        costs = curves[0].costs
        for place in range(len(sizes))[-4:]:
            costs[place] = min(costs[place], *self._measure(fits, sizes[place]))


@dataclass(frozen=True)
class memory(_Cost):
    """The peak memory that a fit takes beyond its data grows no faster than n to `exponent + tolerance`.

    Python objects and numpy buffers are counted exactly, and native code by the growth of the process.

    Parameters
    ----------
    exponent : float
        The claimed power of n: 1 for a cost in proportion to n.
    tolerance : float, default 0.3
        How far the measured power may exceed `exponent`. The default admits n log n as linear.
    n : int, optional
        The size from which larger ones are reckoned, in place of the study's.
    parameters : None
        Not accepted: the whole fit is judged.

    Examples
    --------
    >>> def all_pairs(x):
    ...     return np.abs(x[:, None] - x).mean()
    >>> study = mc.Study(lambda rng, n: rng.normal(size=n), all_pairs)
    >>> print(mc.run(study, mc.memory(1))[0].status)
    failed
    """

    cost = "memory"
    unit = "MB"

    def _curves(self) -> list[_Curve]:
        return [
            _Curve("Python and numpy", self.exponent, floor=0.03, telling=48),
            _Curve("whole process", self.exponent, floor=4, telling=48),
        ]

    def _measure(self, fits: SingleFits, n: int) -> list[float]:
        if (resident := resident_probe()) is None:
            message = "the memory of native code cannot be seen on this system\npip install psutil"
            raise Stop(Result(Status.inconclusive, message))
        # Apart, since tracing takes memory. The process first, before an allocator has pages to use again.
        whole, traced = (fits.measure(n, partial(peak_of, probe)) for probe in (resident, traced_peak))
        return [traced, whole]

    def _is_too_costly(self, fits: SingleFits, curves: list[_Curve]) -> bool:
        def next_cost(curve: _Curve) -> float:
            *earlier, last = curve.costs
            return last * max(2, min(8, last / max(earlier[-1], curve.floor)) if earlier else 4)

        return max(map(next_cost, curves)) > _MOST_MEGABYTES or super()._is_too_costly(fits, curves)

    def _blind_spot(self, fits: SingleFits, sizes: list[int], curves: list[_Curve]) -> str | None:
        seconds, waits = fits.timed(sizes[-1])
        if waits and seconds > 0.005:
            doubt = "it waits for other processes, whose memory cannot be seen, so run it in one (n_jobs=1)"
            raise Stop(replace(self._result(Status.inconclusive, sizes, curves, doubt), fits=fits.count))
        return super()._blind_spot(fits, sizes, curves)
