"""Landmarks that keep one sign on ordinary points, but may reach zero in a sliver, or by rounding."""

import numpy as np

from ..context import CheckContext
from ..graph import floats
from ..graph.floats import Floats
from ..graph.node import Graph
from .descent import descend

_MOST_LANDMARKS = 16
# A landmark this near zero, as a share of its usual size, may cross it by rounding.
_GRAZING = 1e-13
_GRAZING_EACH, _SIBLINGS = 12, 48


def near_misses(context: CheckContext, landmarks: Graph, ordinary: Floats, unusual: Floats) -> Floats:
    """The lowest points of each such landmark, and many more like those at which it touches zero."""
    values = floats.evaluate(landmarks, ordinary)
    signs = (values > 0).all(axis=0) * 1.0 - (values < 0).all(axis=0)
    which = np.flatnonzero(signs)[:_MOST_LANDMARKS]
    if not len(which):
        return ordinary[:0]

    def heights(points: Floats) -> Floats:
        return np.asarray(floats.evaluate(landmarks, points) * signs)[:, which]

    def objective(trials: Floats) -> Floats:
        table = heights(np.concatenate(trials)).reshape(*trials.shape[:2], -1)
        return np.diagonal(table, axis1=0, axis2=2).T

    starts = ordinary[np.abs(values[:, which]).argmin(axis=0)]
    usual = np.median(np.abs(values[:, which]), axis=0)
    lowest = descend(objective, starts, context.box, context.rng, rounds=20, tries=32)
    reached = objective(lowest[:, None])[:, 0] / usual
    if ((reached > _GRAZING) & (reached < 1e-4)).any():
        lowest = descend(objective, lowest, context.box, context.rng, rounds=40, tries=32, first_reach=1e-3)
    # A contact often needs a tie and a special value together, which few of the unusual points have.
    box, rng = context.box, context.rng
    base = np.resize(ordinary, (len(unusual), len(box)))
    unusual = np.concatenate([unusual, box.mix(rng, box.tied(rng, base), box.special(rng, len(base)))])
    # Rounding tips only a few in a hundred, and none near round numbers such as 0 and 1. Points with the
    # most digits go first.
    unusual = rng.permutation(unusual)
    is_ragged = unusual != np.round(unusual, 6)
    digits = (is_ragged * np.minimum(np.abs(unusual) / box.scale(unusual), 0.1))[:, box.smooth].sum(axis=1)
    candidates = np.concatenate([lowest, unusual[np.argsort(-digits, kind="stable")]])
    grazes = np.abs(heights(candidates)) < _GRAZING * usual
    rows = np.unique(np.concatenate([np.flatnonzero(column)[:_GRAZING_EACH] for column in grazes.T]))
    return np.concatenate([lowest, _siblings(context, np.repeat(candidates[rows], _SIBLINGS, axis=0))])


def _siblings(context: CheckContext, points: Floats) -> Floats:
    """The same places with other last digits. Scaling a whole point keeps its ties and its zeros."""
    rng, count = context.rng, (len(points), 1)
    together = rng.normal(size=count) * 10 ** rng.uniform(-6, -1, count)
    apart = rng.normal(size=points.shape) * 10 ** rng.uniform(-13, -7, count)
    moves = context.box.smooth & ((points != np.round(points, 3)) | (rng.random(count) < 0.3))
    return context.box.snap(points * (1 + moves * np.where(rng.random(count) < 0.7, together, apart)))
