"""The domain as a box of numbers, and the ways to pick points in it."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..domains import Choice, Range
from .graph.floats import Floats

FARTHEST = 1e12
NEAREST = 1e-12
# An included zero is approached closely enough for 1 + x to round to 1, and not so closely that 1 / x
# overflows at once.
NEAREST_TO_ZERO = 1e-20

Mask = NDArray[np.bool_]
Rng = np.random.Generator


class Box:
    """`low` and `high` are as far as the search goes; `true_low` and `true_high` are as declared.

    A `nominal` column holds an index, so that its order means nothing.
    """

    def __init__(self, sides: Sequence[Range | Choice], nominal: Iterable[int] = ()) -> None:
        self.sides = list(sides)
        self.choices = {
            i: np.unique(np.array(s.values, float)) for i, s in enumerate(sides) if isinstance(s, Choice)
        }
        ranges = [s if isinstance(s, Range) else Range(min(s.values), max(s.values)) for s in sides]
        self.true_low = np.array([r.low for r in ranges], float)
        self.true_high = np.array([r.high for r in ranges], float)
        self.excludes_low = np.array([r.excludes_low for r in ranges], bool)
        self.excludes_high = np.array([r.excludes_high for r in ranges], bool)
        self.integer = np.array([r.integer for r in ranges], bool)
        self.nominal = np.isin(np.arange(len(ranges)), list(nominal))
        self.bounded = np.isfinite(self.true_low) & np.isfinite(self.true_high)
        self._grain = np.minimum(1, self.true_high - self.true_low)
        self.low = self._reach(self.true_low, self.true_high, self.excludes_low)
        self.high = -self._reach(-self.true_high, -self.true_low, self.excludes_high)
        self.free = self.low < self.high
        self.smooth = self.free & ~self.integer & ~np.isin(np.arange(len(ranges)), list(self.choices))

    def _reach(self, end: Floats, other: Floats, excluded: Mask) -> Floats:
        far = -np.maximum(FARTHEST, 1e3 * np.abs(np.nan_to_num(other, posinf=0)))
        near = np.where(np.isinf(end), 0, end)
        inset = np.maximum(NEAREST * self._grain, 4 * np.spacing(np.abs(near)))
        return np.where(np.isinf(end), far, near + excluded * inset)

    def __len__(self) -> int:
        return len(self.sides)

    def extended(self, extra: Sequence[Range | Choice], nominal: Iterable[int] = ()) -> "Box":
        return Box([*self.sides, *extra], [*np.flatnonzero(self.nominal), *(len(self) + i for i in nominal)])

    def contains(self, points: Floats) -> Mask:
        """For each number of each point, whether its declared domain has it."""
        inside = np.where(self.excludes_low, points > self.true_low, points >= self.true_low)
        inside &= np.where(self.excludes_high, points < self.true_high, points <= self.true_high)
        inside &= np.isfinite(points) & (~self.integer | (points == np.rint(points)))
        for column, values in self.choices.items():
            inside[..., column] = np.isin(points[..., column], values)
        return inside

    def snap(self, points: Floats) -> Floats:
        """The nearest points that the search may try."""
        snapped = np.clip(points, self.low, self.high)
        snapped[..., self.integer] = np.rint(snapped[..., self.integer])
        for column, values in self.choices.items():
            snapped[..., column] = values[
                np.searchsorted((values[1:] + values[:-1]) / 2, snapped[..., column])
            ]
        return snapped + 0.0  # no negative zero

    def flush_to_zero(self, points: Floats) -> Floats:
        return self.snap(np.where(np.abs(points) < NEAREST_TO_ZERO * self._grain, 0, points))

    def scale(self, points: Floats) -> Floats:
        """The size of a long step from each point."""
        return np.where(self.bounded, self.high - self.low, np.maximum(np.abs(points), 1))

    def at(self, shares: Floats) -> Floats:
        """The points at these quantiles. An unbounded range is read as 0.01 to 100 from its finite end."""
        half = self.integer / 2
        even = (self.low - half) * (1 - shares) + (self.high + half) * shares
        if not self.bounded.all():
            spread = np.where(self.integer, 10 ** (2 * shares) - 1, 10 ** (4 * shares - 2))
            end = np.where(np.isfinite(self.true_low), self.low, self.high)
            inward = np.where(np.isfinite(self.true_low), 1, -1) * np.where(
                self.integer, 1, np.maximum(abs(end), 1)
            )
            line = np.sinh((2 * shares - 1) * 6) / 10
            endless = np.isinf(self.true_low) & np.isinf(self.true_high)
            even = np.where(self.bounded, even, np.where(endless, line, end + inward * spread))
        for column, values in self.choices.items():
            even[..., column] = values[
                np.minimum(shares[..., column] * len(values), len(values) - 1).astype(int)
            ]
        return self.snap(even)

    def ordinary(self, rng: Rng, count: int) -> Floats:
        """A Latin hypercube, which leaves no gap along any one axis."""
        strata = rng.permuted(np.tile(np.arange(count), (len(self), 1)), axis=1).T
        return self.at((strata + rng.random(strata.shape)) / count)

    def wide(self, rng: Rng, count: int) -> Floats:
        """Points at every order of magnitude from the ends, from 0 and from 1."""
        low, high = (np.where(np.isinf(end), 0, end) for end in (self.true_low, self.true_high))
        anchors = np.clip([low, high, 0 * low, 0 * low, 0 * low + 1], self.low, self.high)
        anchor = anchors[rng.integers(len(anchors), size=(count, len(self))), np.arange(len(self))]
        grain = np.where(self.free, self._grain, 1)
        least = np.where(anchor == 0, NEAREST_TO_ZERO * grain, np.minimum(abs(anchor), grain) * 1e-6)
        least = np.log(np.where(self.integer, 0.5, least))
        most = np.log(np.where(self.free, self.high - self.low, 1))
        distance = np.exp(most + (least - most) * rng.random(anchor.shape))
        side = np.where(
            anchor <= self.low, 1, np.where(anchor >= self.high, -1, rng.choice([-1, 1], anchor.shape))
        )
        return self.snap(anchor + side * distance)

    def corners(self, rng: Rng, count: int) -> Floats:
        free = int(self.free.sum())
        upper = np.zeros((min(count, 2**free), len(self)), bool)
        if 2**free <= count:
            upper[:, self.free] = (np.arange(2**free)[:, None] >> np.arange(free)) & 1
        else:
            upper[1] = True
            upper[2:] = rng.random(upper[2:].shape) < rng.random((count - 2, 1))
        return self.snap(np.where(upper, self.high, self.low))

    def special(self, rng: Rng, count: int, constants: Sequence[float] = ()) -> Floats:
        """Points made of ends, 0, 1, other round numbers and the code's own constants."""
        picks = rng.random((count, len(self)))
        common = np.array([0, 0, 1, 1, -1, 0.5, 2, *constants, *(-c for c in constants)], float)
        points = np.empty_like(picks)
        for side, columns in self._alike().items():
            low, high = self.low[columns[0]], self.high[columns[0]]
            usable = common[(low <= common) & (common <= high)]
            ends = [low, high] * max(2, len(usable) // 4)
            values = np.array([*ends, (low + high) / 2 if self.bounded[columns[0]] else side[0], *usable])
            points[:, columns] = values[(picks[:, columns] * len(values)).astype(int)]
        return self.snap(points)

    def _alike(self) -> dict[Any, list[int]]:
        groups: dict[Any, list[int]] = {}
        for column, side in enumerate(zip(self.low.tolist(), self.high.tolist(), self.bounded, strict=True)):
            groups.setdefault(side, []).append(column)
        return groups

    def tied(self, rng: Rng, points: Floats) -> Floats:
        """The points, each with one argument set by another: mostly equal, else in a simple relation."""
        numeric = np.flatnonzero(~self.nominal)
        if len(numeric) < 2 or not self.free[numeric].any():
            return points
        rows = np.arange(len(points))
        target = rng.choice(numeric[self.free[numeric]], len(points))
        source = rng.choice(numeric, len(points))
        # Draw the source again where the ranges overlap, since a narrow overlap is seldom hit.
        low, high = (
            np.maximum(self.low[source], self.low[target]),
            np.minimum(self.high[source], self.high[target]),
        )
        x = points[rows, source]
        x = np.where((low <= high) & ((x < low) | (x > high)), low + (high - low) * rng.random(len(x)), x)
        x = np.where(self.integer[source] | self.integer[target], np.rint(x), x)
        relations = np.array([x, x, x, x, -x, 1 - x, 2 * x, 1 / np.where(x == 0, 1, x)])
        result = points.copy()
        result[rows, source] = x
        result[rows, target] = relations[rng.integers(len(relations), size=len(x)), rows]
        all_equal = rng.random(len(x)) < 0.1
        result[np.ix_(all_equal, numeric)] = x[all_equal, None]
        return self.snap(result)

    def mix(self, rng: Rng, base: Floats, other: Floats) -> Floats:
        """Each point of `base` with one, a few, or most of its numbers taken from `other`."""
        free = max(int(self.free.sum()), 1)
        share = rng.choice([1 / free, min(2 / free, 0.7), 0.5, 0.95], (len(base), 1))
        return np.where(rng.random(base.shape) < share, other, base)

    def everything(self, most: int) -> Floats | None:
        """Every point, if there are at most that many."""
        if self.smooth.any() or not self.bounded.all():
            return None
        sizes = [
            len(self.choices.get(i, ())) or int(self.high[i] - self.low[i]) + 1 for i in range(len(self))
        ]
        if math.prod(sizes) > most:
            return None
        axes = [self.choices.get(i, self.low[i] + np.arange(size)) for i, size in enumerate(sizes)]
        return np.array(list(itertools.product(*axes)), float).reshape(math.prod(sizes), len(self))
