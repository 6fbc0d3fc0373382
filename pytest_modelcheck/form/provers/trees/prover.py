"""From a goal to an answer, for a model that is the method of a fitted ensemble."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from ...context import CheckContext
from ...evaluator import Evaluator
from ...frontends.trees.ensemble import Indices, Output, Unreadable
from ...frontends.trees.predictor import predictor_of
from ..goals import Answer, Counterexamples, Goal, InRange, Monotone, Proved, Unknown
from .boxes import Budget, OverBudget
from .grid import Grid
from .monotone import Steps
from .ranges import cells_beyond

# Work for branch and bound, beyond one walk of the trees. A unit is about 10 ns.
_WORK = {Monotone: 300_000_000, InRange: 40_000_000}
_WORK_A_NODE, _MOST_NODES_PAID_FOR = 200, 1_000_000
_MOST_CANDIDATES = 4
_PAIRS_TRIED = 8


def prove(context: CheckContext, goal: Goal) -> Answer:
    predictor = predictor_of(context.model.function)
    if predictor is None or not _is_in_reach(context, goal):
        return Unknown()
    try:
        grid = Grid(context, predictor)
        outputs = _selected(context, grid)
        grid.verify(outputs)
    except Unreadable as reason:
        return Unknown(f"its trees were searched and not read, as {reason}")
    except (
        Exception
    ) as error:  # the model refuses some input, or its library has changed: the search will tell
        return Unknown(f"its trees were searched and not read, as reading them raised {type(error).__name__}")

    nodes = min(len(grid.ensemble.nodes.feature), _MOST_NODES_PAID_FOR)
    budget = Budget(_WORK[type(goal)] + _WORK_A_NODE * nodes)
    candidates = []
    try:
        for cells in islice(_breaches(grid, outputs, goal, budget), _MOST_CANDIDATES):
            candidates.append(grid.points(np.atleast_2d(cells)))
        is_proved = not candidates and (isinstance(goal, InRange) or _moves(grid, outputs, goal, budget))
    except OverBudget:
        if not candidates:
            return Unknown("its trees were read, but their bounds are too loose for a proof")
    if candidates:
        return Counterexamples(candidates)
    count = len(grid.ensemble.roots)
    method = "by reading its tree" if count == 1 else f"by reading its {count:,} trees"
    return Proved(method, is_verified=True) if is_proved else Unknown()


def _is_in_reach(context: CheckContext, goal: Goal) -> bool:
    model, space = context.model, context.space
    if isinstance(goal, InRange) and (isinstance(goal.low, Evaluator) or isinstance(goal.high, Evaluator)):
        return False
    return (
        model.declared == set(list(model.domains)[:1])  # any other argument may change what is predicted
        and (model.selection is None or isinstance(model.selection.which, int))
        and not space.pools
        and not any(table.domain.only_rows for table in space.tables.values())
    )


def _selected(context: CheckContext, grid: Grid) -> list[Output]:
    outputs, selection = list(grid.ensemble.outputs), context.model.selection
    return (
        outputs if selection is None or not isinstance(selection.which, int) else [outputs[selection.which]]
    )


def _breaches(grid: Grid, outputs: list[Output], goal: Goal, budget: Budget) -> Iterator[Indices]:
    for output in outputs:
        if isinstance(goal, InRange):
            for bound, side in ((goal.low, 1), (goal.high, -1)):
                assert not isinstance(bound, Evaluator)
                yield from cells_beyond(grid, output, bound, side, budget)
        else:
            for axis in grid.axes_among(goal.columns):
                yield from Steps(grid, output, axis, goal.sign, budget).wrong_ways()


def _moves(grid: Grid, outputs: list[Output], goal: Monotone, budget: Budget) -> bool:
    """Whether some output changes along the axes. If none does, the search words that failure."""
    for axis in grid.axes_among(goal.columns):
        cells = np.repeat(grid.random_cells(_PAIRS_TRIED), 2, axis=0)
        cells[::2, axis], cells[1::2, axis] = 0, len(grid.axes[axis].lows) - 1
        sums = grid.sums(cells)
        for output in outputs:
            values = grid.output(output, sums @ output.weights)
            if (values[::2] != values[1::2]).any():
                return True
    return next(_breaches(grid, outputs, Monotone(goal.columns, -goal.sign), budget), None) is not None
