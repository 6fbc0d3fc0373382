"""Only the user's own function can break a claim. Graphs and batches say where to ask it."""

from collections.abc import Iterable
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

from ..graph import floats
from ..graph.floats import Floats
from .claim import Claim

Rows = NDArray[np.intp]

# Seeming breaches of each sort that are put to the function. Each may cost a measurement of noise.
_CANDIDATES, _CANDIDATES_UNTRACED = 12, 4
# This share of the trials that a graph passes goes to the function too, within a budget of the graph's steps.
_REAL_SHARE, _REAL_STEPS = 1 / 32, 20_000
# Calls on single points, which may raise where a call on arrays does not. One on a table costs milliseconds.
_SINGLE_CALLS, _SINGLE_CALLS_ON_TABLES = 48, 4
_MOST_HAZARDS = 200


def confirmed(claim: Claim, trials: Floats, margins: Floats) -> Floats | None:
    """A trial on which the function breaks the claim: a seeming breach, or one that seemed to be none."""
    trial = first_failing(claim, trials[_of_every_sort(claim, trials, margins)])
    if trial is not None or not claim.is_fast:
        return trial
    suspects = trials[_suspects(claim, trials, np.flatnonzero(margins >= 0))]
    real = claim.margins(suspects, "real")
    return first_failing(claim, suspects[_of_every_sort(claim, suspects, real)])


def first_failing(claim: Claim, trials: Iterable[Floats]) -> Floats | None:
    return next((trial for trial in trials if claim.fails(trial)), None)


def _of_every_sort(claim: Claim, trials: Floats, margins: Floats) -> list[int]:
    """The deepest, the plainest and some other breaches, so that many that are noise hide no real one."""
    broken = np.flatnonzero(margins < 0)
    if not len(broken):
        return []
    count = _CANDIDATES if claim.subject.sound_graph else _CANDIDATES_UNTRACED
    sizes = np.abs(trials[broken][:, claim.box.free])
    extremity = np.abs(np.log10(np.where(sizes == 0, 1, sizes))).max(axis=1, initial=0)
    plainest = broken[np.argsort(extremity, kind="stable")]
    tame = plainest[: max(count, len(plainest) // 4)]
    sorts = [
        tame[np.argsort(margins[tame], kind="stable")][:1],
        plainest[:count],
        broken[np.argsort(margins[broken], kind="stable")[:count]],
        claim.context.rng.permutation(broken)[:count],
    ]
    rows = [row for each in zip_longest(*sorts) for row in each if row is not None]
    return list(dict.fromkeys([*rows, *_one_of_each_regime(claim, trials, plainest)]))


def _one_of_each_regime(claim: Claim, trials: Floats, rows: Rows) -> Rows:
    if (graph := claim.subject.sound_graph) is None or len(rows) <= _CANDIDATES:
        return rows[:0]
    labels = floats.regimes(graph, claim.stencil(trials[rows])[-1])
    return rows[np.unique(labels, return_index=True)[1]][: 4 * _CANDIDATES]


def _suspects(claim: Claim, trials: Floats, rows: Rows) -> Rows:
    """Trials that seem to pass, and on which a call on a single point may differ."""
    graph, rng = claim.subject.sound_graph, claim.context.rng
    rows = rng.permutation(rows)
    single = _SINGLE_CALLS_ON_TABLES if claim.takes_table else _SINGLE_CALLS
    if graph is None:
        return rows[:single]
    share = min(int(len(rows) * _REAL_SHARE), _REAL_STEPS // len(graph.nodes))
    spot = rows[: single if claim.takes_table else max(share, single // 3)]
    risky = [rows[floats.hazards(graph, points)] for points in claim.stencil(trials[rows])]
    return np.concatenate([spot, rng.permutation(np.concatenate(risky))[:_MOST_HAZARDS]])
