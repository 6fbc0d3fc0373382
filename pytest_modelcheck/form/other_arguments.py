"""Unusual values of the other arguments, for checks that do much work along one argument at each."""

from collections.abc import Sequence

import numpy as np

from .context import CheckContext
from .graph.floats import Floats
from .search import crossings
from .search.witness import rounded

# Points this many floats from a surface are clearly on one side of it.
_BESIDE = 1e9
# A surface such as r = d * m passes through short decimals, and bisection finds them to this many digits.
_SHORT, _BISECTED = 2, 12
_STARTS, _MOST_CONSTANTS = 64, 32


def unusual_points(context: CheckContext, moving: Sequence[int], count: int, reach: float) -> Floats:
    """Ends, special values, ties, far scales, and the surfaces where a branch or a term changes.

    There are about `count` of each kind. They differ outside the `moving` columns, and go no further than
    `reach` along an unbounded range, nor nearer than 1 / `reach` to an excluded end.
    """
    box, rng, graph = context.box, context.rng, context.subject.graph
    base = context.ordinary(count)
    constants = graph.constants[:_MOST_CONSTANTS] if graph else context.constants
    corners = box.corners(rng, max(4 * count, 8))
    corners[:, list(moving)] = base[0, list(moving)]
    found = [np.unique(corners, axis=0), box.mix(rng, base, box.special(rng, count, constants))]
    if graph:
        found += [box.tied(rng, base), box.mix(rng, base, box.wide(rng, count))]
        found += _around_surfaces(context, moving, count)
    points = within_reach(context, np.concatenate(found), reach)
    return points[context.allows(points, "real") & context.allows(points, "exact")]


def _around_surfaces(context: CheckContext, moving: Sequence[int], count: int) -> list[Floats]:
    box, rng = context.box, context.rng
    marks = crossings.landmarks([context.subject], rng)
    if marks is None:
        return []
    staying = box.smooth & ~np.isin(np.arange(len(box)), moving)
    starts = box.snap(_rounded(context.ordinary(_STARTS), _SHORT))
    surfaces = crossings.find(crossings.sides_of(marks[0]), starts, staying, rng, _STARTS)
    on_them = _rounded(surfaces.near, _BISECTED)
    is_short = (on_them == _rounded(on_them, _BISECTED // 2)).all(axis=1)
    return [*(side[:count] for side in surfaces.across(box, [-_BESIDE, _BESIDE])), on_them[is_short][:count]]


def _rounded(points: Floats, digits: int) -> Floats:
    return rounded(points.ravel(), digits).reshape(points.shape)


def within_reach(context: CheckContext, points: Floats, reach: float) -> Floats:
    """The nearest points that keep that far from the unbounded and the excluded ends."""
    box = context.box
    inset = np.minimum(1, box.true_high - box.true_low) / reach
    low = np.where(
        np.isinf(box.true_low), np.minimum(box.high, 0) - reach, box.true_low + inset * box.excludes_low
    )
    high = np.where(
        np.isinf(box.true_high), np.maximum(box.low, 0) + reach, box.true_high - inset * box.excludes_high
    )
    return box.snap(np.clip(np.where(np.abs(points) < inset / 2, 0, points), low, high))
