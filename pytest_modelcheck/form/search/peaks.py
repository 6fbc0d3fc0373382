"""Climb the highest peaks of code that has no graph, since it has no denominators to look at."""

import numpy as np

from ..context import CheckContext
from ..graph.floats import Floats
from .crossings import Crossings

_CELLS = 12
_MOST_AXES = 6


def summits(context: CheckContext, starts: Floats, width: float) -> Crossings:
    """The tops that keep rising until they are `width` floats wide, climbing along one axis at a time."""
    columns = context.rng.permutation(np.flatnonzero(context.box.smooth))[:_MOST_AXES]
    near, far = [starts[:0]], [starts[:0]]
    for start in starts:
        point = start.copy()
        for column in [*columns, *columns[:-1]]:
            point, is_sharp = _climb(context, point, column, width)
            if is_sharp:
                beside = point.copy()
                beside[column] += max(np.spacing(abs(point[column])), 1e-19)
                near.append(point[None])
                far.append(beside[None])
                break
    return Crossings(np.concatenate(near), np.concatenate(far))


def _climb(context: CheckContext, point: Floats, column: int, width: float) -> tuple[Floats, bool]:
    shares = np.linspace(0, 1, _CELLS + 1)
    places = np.unique([*context.box.at(np.tile(shares[:, None], len(point)))[:, column], point[column]])
    heights = [0.0, 0.0]
    while True:
        points = np.tile(point, (len(places), 1))
        points[:, column] = places
        allowed, sizes = context.allows(points), np.zeros(len(points))
        sizes[allowed] = np.abs(context.subject.values(points[allowed])).max(axis=1)
        best = int(sizes.argmax())  # NaN counts as highest
        low, high = places[max(best - 1, 0)], places[min(best + 1, len(places) - 1)]
        point = points[best] if allowed[best] else point
        if not np.isfinite(sizes[best]) or high - low <= max(2 * width * np.spacing(abs(high)), 1e-19):
            return point, True
        # Beside a pole the neighbours rise at each zoom, even when the best point happens to stay.
        heights.append(np.sort(sizes[max(best - 1, 0) : best + 2])[-2:][0])
        is_at_end = len(heights) == 3 and best in (0, len(places) - 1)
        if is_at_end or not heights[-1] > 1.5 * heights[-3]:
            return point, False
        places = np.unique([*(low + (high - low) * shares), point[column]])
