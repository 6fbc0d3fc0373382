"""Trials in the cells of any fitted trees that the function uses, however thin those are."""

from collections.abc import Iterator

import numpy as np

from ..graph.floats import Floats
from ..provers.goals import InRange, Monotone
from ..provers.trees.hints import hints_for
from .along import Along
from .claim import Claim

_TRIALS = 2048
_STARTS, _CELLS_A_LINE, _SWEEPS = 2, 48, 2
# The descent calls the model once a column, and is for models that the prover's own descent cannot reach.
_MOST_COLUMNS = 40


def batches(claim: Claim) -> Iterator[Floats]:
    context, goal = claim.context, claim.goal
    hints = hints_for(context, goal) if context.subject.graph is None else None
    if hints is None or not (hints.edges or hints.candidates):
        return
    if hints.candidates:
        yield np.array([claim.trial_of(rows) for rows in hints.candidates])
    box, rng = context.box, context.rng
    middles = {c: _middles(box.low[c], edges, box.high[c]) for c, edges in hints.edges.items()}
    points = context.ordinary(_TRIALS)
    for column, values in middles.items():
        moved = rng.random(len(points)) < 0.5
        points[moved, column] = np.resize(rng.permutation(values), moved.sum())
    points = box.snap(points)
    trials = claim.extend(points)
    yield trials
    if isinstance(goal, Monotone) and isinstance(claim, Along):
        for column in middles.keys() & set(goal.columns):
            cell = np.resize(rng.permutation(len(middles[column]) - 1), len(points))
            lower, higher = points.copy(), points.copy()
            lower[:, column], higher[:, column] = middles[column][cell], middles[column][cell + 1]
            yield claim.trials_between(box.snap(lower), box.snap(higher))
    elif isinstance(goal, InRange) and context.subject.is_fast:
        yield _descend(claim, trials[np.argsort(claim.margins(trials))[:_STARTS]], middles)


def _middles(low: float, edges: Floats, high: float) -> Floats:
    ends = np.concatenate([[low], edges, [high]])
    return np.asarray(ends[:-1] / 2 + ends[1:] / 2)


def _descend(claim: Claim, best: Floats, middles: dict[int, Floats]) -> Floats:
    """Move each start along one column at a time, to the cell with the least margin."""
    rng = claim.context.rng
    for column in np.tile(rng.permutation(list(middles))[:_MOST_COLUMNS], _SWEEPS):
        values = rng.permutation(middles[column])[:_CELLS_A_LINE]
        lines = np.repeat(best[:, None], len(values) + 1, axis=1)
        lines[:, 1:, column] = values
        lines = claim.box.snap(lines)
        margins = np.nan_to_num(claim.margins(np.concatenate(lines)), nan=np.inf).reshape(len(best), -1)
        best = lines[np.arange(len(best)), margins.argmin(axis=1)]
        if margins.min() < 0:
            break
    return best
