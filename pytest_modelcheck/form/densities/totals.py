"""Decide whether a density is proper at one set of the other arguments, looking harder where it seems not."""

import math
import time
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np

from ..context import CheckContext
from ..graph import floats
from ..graph.floats import Floats
from ..graph.widening import in_float64
from ..noise import NOISES_FORGIVEN, Noise
from .integrand import Density
from .peaks import scan
from .quadrature import Effort, Integral, integrate

# A total is held to half of a float64's digits, or to this many epsilons of a narrower dtype.
_TOLERANCE, _ROUNDINGS = 1e-8, 64
# A total that is not known to within this shows nothing.
MOST_UNCERTAIN = 2e-3
# A model that takes longer than this for each point of a batch gets fewer sets and coarser scans.
_COSTLY_SECONDS, _TIMED_POINTS = 1e-5, 512
# Points in a scan for peaks. A fine scan sees one that is a ten-thousandth as wide as it is far from 0.
_COARSE_SCAN, _FINE_SCAN, _FINE_SCAN_IF_COSTLY = 2**9, 2**17, 2**12
# Mass that is missing is looked for this far out, as far as the dtype allows.
_FAR, _FAR_FLOAT32 = 1e30, 1e12
_MANY_SPLITS, _MANY_SUMMED = 2000, 2**14
_MOST_ANCHORS = 8
# For a cdf or a sampler, the mass is cut into pieces no larger than this.
_LARGEST_PIECE = 1 / 48
# The body of a density is between these quantiles, and as far again on each side.
_BODY = (0.01, 0.99)
# Within this share of the body from an anchor, an overflow is like one in a far tail.
_BESIDE_ANCHOR = 1e-6

Kind = Literal["proper", "negative", "broken", "excess", "deficit", "unresolved"]


@dataclass(frozen=True)
class Total:
    """What was found at one set. The mass is known to `uncertainty`, and `x` is where a value is wrong."""

    integral: Integral
    kind: Kind
    uncertainty: float
    x: float = math.nan
    # How many points were scanned for peaks, and whether only the finest scan found one.
    scanned: int = 0
    had_hidden_peak: bool = False

    @property
    def gap(self) -> float:
        return abs(self.integral.mass - 1)

    @property
    def is_faulty(self) -> bool:
        return self.kind not in ("proper", "unresolved")


class Totals:
    """`in_pieces` asks for the mass below many edges, and not only for the total."""

    def __init__(
        self, context: CheckContext, column: int, *, is_log: bool, atol: float, in_pieces: bool
    ) -> None:
        subject = context.subject
        self._noise, self._atol = Noise(context, subject), atol
        eps = float(self._noise.epsilon[0])
        self._real = Density(context, column, is_log, subject.batched, eps)
        self.density = self._real if subject.takes_batches else replace(self._real, evaluate=subject.values)
        self._tolerance = max(_TOLERANCE, _ROUNDINGS * eps)
        self._effort = Effort(self._tolerance, _LARGEST_PIECE if in_pieces else math.inf)

    @cached_property
    def is_costly(self) -> bool:
        subject = self.density.context.subject
        if not subject.is_fast:
            return True
        points = subject.probes[np.arange(_TIMED_POINTS) % len(subject.probes)]
        for _ in range(2):  # the first call may compile
            started = time.thread_time()
            self.density.evaluate(points)
            if time.thread_time() - started < _COSTLY_SECONDS * _TIMED_POINTS:
                return False
        return True

    def quick(self, sets: Floats) -> list[Total]:
        """With anchors only at 0, at the ends and at the other arguments' values."""
        numeric = ~self.density.context.box.nominal
        numeric[self.density.column] = False
        anchors = [point[numeric][:_MOST_ANCHORS] for point in sets]
        return [self._judged(integral) for integral in integrate(self.density, sets, anchors, self._effort)]

    def thorough(self, total: Total, *, is_audit: bool = False) -> Total:
        """After scans for peaks, of rising cost, until the density is proper. An audit has the finest."""
        if total.kind == "negative":
            return total
        fine = _FINE_SCAN_IF_COSTLY if self.is_costly else _FINE_SCAN
        if not is_audit and (total := self._scanned(total, _COARSE_SCAN)).kind == "proper":
            return total
        is_missing = total.integral.mass < 1 - total.uncertainty
        if is_audit or is_missing:
            after = self._scanned(total, fine, self._farthest if is_missing else 0)
            was_hidden = is_missing and after.integral.mass > total.integral.mass + MOST_UNCERTAIN
            total = replace(after, had_hidden_peak=was_hidden)
        return self._by_formula(total) if total.kind == "unresolved" else total

    def confirmed(self, total: Total) -> Total:
        """The same by the user's own function, if it was a graph that gave this."""
        is_as_seen = self.density is self._real or total.kind == "unresolved"
        return total if is_as_seen else self._again(self._real, total)

    @property
    def _farthest(self) -> float:
        return _FAR if self._tolerance == _TOLERANCE else _FAR_FLOAT32

    def _scanned(self, total: Total, count: int, reach: float = 0) -> Total:
        if self.density.column in self.density.context.box.choices:
            return total  # every value has been summed
        integral = total.integral
        seen = scan(self.density, integral.point, count, reach)
        anchors = np.concatenate([seen.anchors, integral.anchors])
        total = self._again(self.density, replace(total, scanned=count), anchors)
        # The scan has seen the missing mass, in more peaks than the quadrature can follow.
        is_lost = reach and total.kind == "deficit" and abs(seen.mass - 1) < total.gap / 4
        return replace(total, kind="unresolved") if is_lost else total

    def _again(self, density: Density, total: Total, anchors: Floats | None = None) -> Total:
        integral, effort = total.integral, self._effort
        if not self.is_costly:
            effort = replace(effort, splits=_MANY_SPLITS, summed=_MANY_SUMMED)
        anchors = integral.anchors if anchors is None else anchors
        judged = self._judged(integrate(density, integral.point[None], [anchors], effort)[0])
        return replace(judged, scanned=total.scanned, had_hidden_peak=total.had_hidden_peak)

    @cached_property
    def _formula(self) -> Density | None:
        """The traced formula in float64, if the function is in a narrower dtype."""
        graph, eps = self.density.context.subject.sound_graph, float(np.finfo(float).eps)
        if graph is None or self.density.eps <= eps:
            return None
        return replace(self.density, evaluate=partial(floats.evaluate, in_float64(graph)), eps=eps)

    def _by_formula(self, total: Total) -> Total:
        """float32 may have too few numbers under a peak, where its formula in float64 has plenty."""
        if (formula := self._formula) is None:
            return total
        peaks = scan(formula, total.integral.point, _COARSE_SCAN).anchors
        again = self._again(formula, total, np.concatenate([peaks, total.integral.anchors]))
        return again if again.kind == "proper" else total

    def _judged(self, integral: Integral) -> Total:
        allowed, gap = self._tolerance + self._atol, abs(integral.mass - 1)
        uncertainty = allowed + integral.error
        if uncertainty < gap < uncertainty + MOST_UNCERTAIN:
            uncertainty += min(NOISES_FORGIVEN * self._relative_noise(integral), self._rounding(integral))
        found = partial(Total, integral, uncertainty=uncertainty)
        if (x := self._negative_at(integral)) is not None:
            return found(kind="negative", x=x)
        if (x := self._broken_at(integral, is_short=gap > uncertainty)) is not None:
            return found(kind="broken", x=x)
        if integral.least > 1 + MOST_UNCERTAIN + allowed or integral.mass > 1 + uncertainty:
            return found(kind="excess")
        if integral.mass > 0 and gap > uncertainty:
            return found(kind="deficit")
        return found(kind="proper" if gap <= uncertainty <= MOST_UNCERTAIN + self._atol else "unresolved")

    def _relative_noise(self, integral: Integral) -> float:
        """Rounding in a normalising constant is the same at each x, so no error of quadrature shows it."""
        shares = [0.0]
        for point in self.density.points(integral.point, integral.quantiles(0.25, 0.5, 0.75)):
            size = 1 if self.density.is_log else abs(self.density.context.subject.call(point).values[0])
            shares.append(float(self._noise.at(point)[0] / size) if size else 0.0)
        return float(np.nanmax(shares))

    def _rounding(self, integral: Integral) -> float:
        """How far a narrow dtype has moved the total, if the formula can tell. Most noise cancels out."""
        graph = self.density.context.subject.graph
        if self._formula is None or graph is None:
            return math.inf
        exact = integrate(self._formula, integral.point[None], [integral.anchors], self._effort)[0]
        # A constant such as lgamma(1000) was rounded before it reached the graph.
        constants = [abs(x) for x in graph.constants if not x.is_integer()]
        return abs(exact.mass - integral.mass) + exact.error + self.density.eps * sum(constants)

    def _negative_at(self, integral: Integral) -> float | None:
        """A value below 0 by more than the rounding of the values in the body, and than its own noise."""
        x, heights = integral.improper[integral.improper[:, 1] < 0].T
        if not len(x):
            return None
        # With no mass at all, as for a logarithm, the lowest value is absurdly far out.
        lowest = int(heights.argmin() if integral.mass > 0 else np.abs(x - 1).argmin())
        width = float(np.ptp(integral.quantiles(*_BODY))) if integral.mass > 0 else math.inf
        forgiven = _ROUNDINGS * self.density.eps / (1 if self.density.is_discrete else width or math.inf)
        if -heights[lowest] <= forgiven:
            return None
        noise = self._noise.at(self.density.points(integral.point, x[[lowest]])[0])[0]
        return float(x[lowest]) if -heights[lowest] > NOISES_FORGIVEN * noise else None

    def _broken_at(self, integral: Integral, *, is_short: bool) -> float | None:
        """A place with no finite value in the body. One in a far tail, where no mass is, is for `finite`."""
        x = np.unique(integral.improper[~np.isfinite(integral.improper[:, 1]), 0])
        if len(x) and integral.mass > 0:
            low, middle, high = integral.quantiles(_BODY[0], 0.5, _BODY[1])
            width = high - low + self.density.is_discrete
            x = x[(low - width <= x) & (x <= high + width)]
            if not (self.density.is_discrete or is_short):
                x = x[np.abs(x[:, None] - integral.anchors).min(axis=1) > _BESIDE_ANCHOR * width]
        else:
            middle = 1.0
        # A single point has no mass, and may be a singularity.
        if len(x) < (1 if self.density.is_discrete else 2):
            return None
        inner = x[np.argsort(np.abs(x - middle))]
        return float(inner[len(inner) // 2] if integral.mass > 0 and not is_short else inner[0])
