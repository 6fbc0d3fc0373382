"""The picture of a search: the model along one argument."""

from collections.abc import Sequence

import numpy as np

from ...result import Band, Picture, Series
from ..graph.floats import Floats
from ..scope import Scope
from ..wording import output_name


def slice_through(
    scope: Scope,
    point: Floats,
    axes: Sequence[int | None] = (),
    *,
    element: int = 0,
    marked: Sequence[Floats] = (),
    bands: Sequence[Band] = (),
) -> Picture | None:
    """The curve through `point` along the first usable one of `axes`, or else the first free argument."""
    box = scope.box
    usable = box.free & ~box.nominal
    axis = next((int(a) for a in (*axes, *range(len(box))) if a is not None and usable[a]), None)
    if axis is None:
        return None
    count = 200 if scope.subject.is_fast else 40
    marks = [float(mark[axis]) for mark in marked]
    ends = (
        box.at(np.tile([[0.0], [1.0]], len(box)))[:, axis]
        if box.bounded[axis]
        else _window(scope, point, axis)
    )
    low, high = min([*ends, *marks]), max([*ends, *marks])
    is_log = low > 0 and high > 1e3 * low
    grid = (np.geomspace if is_log else np.linspace)(low, high, count)
    points = np.tile(point, (count + len(marks), 1))
    points[:, axis] = np.sort([*grid, *marks])
    points[:, axis] = box.snap(points)[:, axis]
    points = points[scope.allows(points)]

    def heights(at: Floats, fast: bool) -> Floats:
        values = scope.subject.values(at, "fast" if fast else "real")
        return values[:, min(element, values.shape[1] - 1)]

    x, y = points[:, axis], heights(points, True)
    y = np.where(np.isfinite(y), y, np.nan)
    name = output_name(scope.model, element, scope.subject.width)
    series = [Series(name, x.tolist(), y.tolist())]
    if marked:
        at, known = heights(np.array(marked), False), np.isfinite(y)
        label = "witness" if np.isfinite(at).all() else "breaks down here"
        at = np.where(np.isfinite(at), at, np.interp(marks, x[known], y[known]) if known.any() else 0)
        series.append(Series(label, marks, at.tolist(), "marked"))
    return Picture(scope.space.columns[axis].name, name, series, bands, "log" if is_log else "linear")


def _window(scope: Scope, point: Floats, axis: int) -> Floats:
    """The part of an unbounded range to draw: from its finite end to a little past the point."""
    box = scope.box
    reach = max(
        10,
        2 * abs(point[axis]),
        *(2 * abs(e) for e in (box.true_low[axis], box.true_high[axis]) if abs(e) < np.inf),
    )
    inset = 1e-3 * reach
    low = box.low[axis] + 2 * inset * box.excludes_low[axis]
    return np.array([max(low, -reach), min(box.high[axis] - 2 * inset * box.excludes_high[axis], reach)])
