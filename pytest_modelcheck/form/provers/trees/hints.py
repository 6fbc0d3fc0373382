"""Where to look in a function that only uses an ensemble. Hints steer a search, and show nothing."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from ...context import CheckContext
from ...ensemble_evaluator import is_called_plainly
from ...frontends.trees.predictor import Predictor, predictor_of, reader_of
from ...frontends.trees.reachable import predictors_behind
from ...graph.floats import Floats
from ..goals import Goal, InRange, Monotone
from .boxes import Budget
from .grid import Grid
from .monotone import Steps
from .ranges import lowest_cells

_MOST_ENSEMBLES = 4
_WORK = 100_000_000
_PAIRS_EACH = 8


@dataclass
class Hints:
    """`edges` has each column's values at which a tree splits. `candidates` are as in `Counterexamples`."""

    edges: dict[int, Floats] = field(default_factory=dict)
    candidates: list[Floats] = field(default_factory=list)

    def add_edges(self, column: int, edges: Floats) -> None:
        if len(edges):
            self.edges[column] = np.union1d(self.edges.get(column, edges), edges)


def hints_for(context: CheckContext, goal: Goal | None) -> Hints:
    hints, function = Hints(), context.model.function
    is_asked_of_prover = predictor_of(function) is not None and is_called_plainly(context.model)
    for predictor in islice(predictors_behind(function), _MOST_ENSEMBLES):
        try:
            grid = Grid(context, predictor)  # as if the function handed its input on unchanged
        except Exception:
            with suppress(Exception):
                _add_raw_thresholds(hints, context, predictor)
            continue
        for axis in grid.axes:
            hints.add_edges(axis.column, axis.highs[:-1] if axis.has_range else axis.highs[:0])
        if not is_asked_of_prover:
            with suppress(Exception):
                for cells in _extremes(grid, goal):
                    hints.candidates.append(grid.points(np.atleast_2d(cells)))
    return hints


def _extremes(grid: Grid, goal: Goal | None) -> Iterator[np.ndarray]:
    """Both ways, since the code around the ensemble may turn it over."""
    budget = Budget(_WORK)
    for output in grid.ensemble.outputs[-1:]:
        for sign in (1, -1):
            if isinstance(goal, InRange):
                yield from lowest_cells(grid, output, sign, budget)
            elif isinstance(goal, Monotone):
                for axis in grid.axes_among(goal.columns):
                    yield from islice(
                        Steps(grid, output, axis, sign * goal.sign, budget).wrong_ways(), _PAIRS_EACH
                    )


def _add_raw_thresholds(hints: Hints, context: CheckContext, predictor: Predictor) -> None:
    """A column gets the thresholds of the feature with its name, or else of all that are no column."""
    estimator, box = predictor.estimator, context.box
    reader = reader_of(estimator)
    assert reader is not None
    ensemble = reader(estimator, predictor.method, False)
    splits = ensemble.splits[~ensemble.is_categorical[ensemble.splits]]
    features, thresholds = ensemble.nodes.feature[splits], ensemble.nodes.threshold[splits]
    names = estimator.feature_name() if hasattr(estimator, "feature_name") else []
    names = list(getattr(estimator, "feature_names_in_", getattr(estimator, "feature_names", None) or names))
    own = {index: names.index(c.name) for index, c in enumerate(context.space.columns) if c.name in names}
    for column in np.flatnonzero(box.free & ~box.nominal).tolist():
        edges = thresholds[
            features == own[column] if column in own else ~np.isin(features, list(own.values()))
        ]
        hints.add_edges(column, edges[(box.low[column] <= edges) & (edges < box.high[column])])
