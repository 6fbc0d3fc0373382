"""Where to try a claim that must hold over ranges of truths. A place is a point of the unit cube."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from ..values import Floats

Place = tuple[float, ...]

_ALL_CORNERS_UP_TO = 3  # ranges; more have too many corners to try
_LEAST_SPREAD = 2  # truths between the ends and the middle
_MOST_LEVELS = 32  # of one discrete range, each of which is tried


def opening_places(levels: Sequence[float]) -> list[Place]:
    """The ends, the middle and a spread. `levels` counts the values of each range, which may be infinite."""
    ranges = len(levels)
    if ranges <= _ALL_CORNERS_UP_TO:
        corners = np.array(list(product((0.0, 1.0), repeat=ranges)))
    else:
        # Any two ranges differ in some binary digit of their numbers, so they meet in all four ways.
        digits = np.arange(math.ceil(math.log2(ranges)) + 1)
        half = (np.arange(ranges) >> digits[:, None] & 1).astype(float)
        corners = np.concatenate([half, 1 - half])
    count = int(max([_LEAST_SPREAD, *(each for each in levels if each <= _MOST_LEVELS)]))
    return [*map(tuple, corners.tolist()), (0.5,) * ranges, *spread(ranges, count)]


def spread(ranges: int, count: int) -> list[Place]:
    """A Latin hypercube: each range is cut into `count` equal parts, and each part has one place."""
    rng = np.random.default_rng(0)
    parts = np.array([rng.permutation(count) for _ in range(ranges)]).T
    # Off the middle of its part, since round truths such as 0 and 1 hide faults.
    return list(map(tuple, ((parts + rng.uniform(0.3, 0.7, parts.shape)) / count).tolist()))


def nearer(worst: Place, tried: Sequence[Place]) -> Place:
    """Halfway from the worst place to the farther of its two nearest neighbours."""
    others: Floats = np.array([place for place in tried if place != worst]) - worst
    others = others[np.argsort(np.linalg.norm(others, axis=1))]
    opposite = others[others @ others[0] < 0]
    step = opposite[0] if len(opposite) else others[0]
    return tuple((worst + step / 2).tolist())
