"""The picture of a search: the model along one argument."""

from collections.abc import Sequence

import numpy as np

from ...result import Picture, Series
from ..context import CheckContext
from ..graph.floats import Floats
from ..messages import output_name
from .claim import Claim
from .wording import Wording


def slice_through(
    wording: Wording[Claim],
    point: Floats,
    axes: Sequence[int | None] = (),
    element: int = 0,
    marked: Sequence[Floats] = (),
) -> Picture | None:
    """The curve through `point` along the first usable one of `axes`, or else the first free argument."""
    context, box = wording.context, wording.context.box
    usable = [column for column in np.flatnonzero(box.free & ~box.nominal) if column not in wording.tied]
    axis = next((int(a) for a in (*axes, wording.axis, *usable) if a is not None and a in usable), None)
    if axis is None:
        return None
    marks = [float(mark[axis]) for mark in marked]
    low, high = _window(context, point, axis, element, marks)
    is_log = low > 0 and high > 1e3 * low
    count = 200 if context.subject.is_fast and not wording.drawn_as else 40
    points = _line(
        context, point, axis, [*(np.geomspace if is_log else np.linspace)(low, high, count), *marks]
    )
    points = wording.drawn_at(points)
    points = points[context.allows(points)]

    def shown(values: Floats) -> list[float]:
        column = values[:, min(element, values.shape[1] - 1)]
        return [float(y) if np.isfinite(y) else np.nan for y in column]

    x, name = points[:, axis].tolist(), output_name(context.model, element, context.subject.width)
    series = [Series(wording.drawn_as or name, x, shown(wording.heights(points, "fast")))]
    series += [Series(label, x, shown(y), "reference") for label, y in wording.references(points).items()]
    if marked:
        at = shown(wording.heights(np.array(marked), "real"))
        if len(marks) == 3:
            series.append(Series("chord", marks[::2], at[::2], "reference"))
        series.append(Series("witness" if np.isfinite(at).all() else "breaks down here", marks, at, "marked"))
    return Picture(
        context.space.columns[axis].name,
        wording.drawn_as or name,
        series,
        wording.bands,
        "log" if is_log else "linear",
        "log" if wording.is_drawn_in_logs else "linear",
    )


def _line(context: CheckContext, point: Floats, axis: int, places: Sequence[float] | Floats) -> Floats:
    points = np.tile(point, (len(places), 1))
    points[:, axis] = np.sort(places)
    points[:, axis] = context.box.snap(points)[:, axis]
    return points


def _window(
    context: CheckContext, point: Floats, axis: int, element: int, marks: list[float]
) -> tuple[float, float]:
    """The range to draw: close enough to tell the marks apart, and not mostly a flat tail."""
    box = context.box
    low, high = box.low[axis], box.high[axis]
    if not box.bounded[axis]:
        ends = (box.true_low[axis], box.true_high[axis])
        reach = max(10, 2 * abs(point[axis]), *(2 * abs(end) for end in ends if abs(end) < np.inf))
        low = max(low + 2e-3 * reach * box.excludes_low[axis], -reach)
        high = min(high - 2e-3 * reach * box.excludes_high[axis], reach)
        if not marks and not context.conditions:
            points = _line(
                context, point, axis, np.linspace(low, high, 200 if context.subject.is_fast else 20)
            )
            values = context.subject.values(points)[:, element]
            moving = np.flatnonzero(np.abs(values - values[-1]) > np.ptp(values) / 200)
            high = points[min(moving[-1] + 2, len(points) - 1), axis] if len(moving) else high
    low, high = min([low, *marks]), max([high, *marks])
    span = np.ptp(marks) if marks else 0
    if 0 < span < (high - low) / 10:
        return max(low, min(marks) - 3 * span), min(high, max(marks) + 3 * span)
    is_near_zero = len(marks) == 1 and low >= 0 and 0 < marks[0] < high / 1e3
    return (max(low, marks[0] / 100) if is_near_zero else low), high
