"""From a goal to an answer, for a model that is the method of a fitted ensemble."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import cast

import numpy as np

from ....tables.columns import FROM_THE_ROW, observed_domain
from ...context import CheckContext
from ...ensemble_evaluator import is_called_plainly
from ...evaluator import Evaluator
from ...frontends.trees.ensemble import Indices, Output, Unreadable
from ...frontends.trees.predictor import Predictor, predictor_of
from ...graph.floats import Floats
from ..goals import Answer, Counterexamples, Goal, InRange, Monotone, Proved, Unknown
from .boxes import Budget, OverBudget
from .grid import Grid
from .monotone import Steps
from .ranges import cells_beyond

# Work for branch and bound, beyond one walk of the trees. A unit is about 10 ns.
_WORK = {Monotone: 300_000_000, InRange: 40_000_000}
_WORK_A_NODE, _MOST_NODES_PAID_FOR = 200, 1_000_000
_MOST_CANDIDATES = 4
# Under a `where`, this many breaches are looked through for those that it allows.
_MOST_BREACHES = 200
_PAIRS_TRIED, _ALLOWED_PAIRS_TRIED = 8, 256


def prove(context: CheckContext, goal: Goal) -> Answer:
    predictor = predictor_of(context.model.function)
    if predictor is None or context.space.is_nothing_varied:
        return Unknown()
    if isinstance(goal, InRange) and (isinstance(goal.low, Evaluator) or isinstance(goal.high, Evaluator)):
        return _not_read("a bound depends on the arguments")
    if not is_called_plainly(context.model):
        return _not_read("it gets more than its input, or its output is chosen by other than a number")
    if context.space.only_real_rows:
        answer = _prove_around_the_rows(context, predictor, goal)
    else:
        answer = _prove_on_the_grid(context, predictor, goal)
    is_narrowed = context.conditions or context.space.only_real_rows
    if isinstance(answer, Proved) and isinstance(goal, Monotone) and is_narrowed:
        return answer if _moves_where_allowed(context, goal) else Unknown()
    return answer


def _not_read(reason: str) -> Unknown:
    return Unknown(f"its trees were searched and not read, as {reason}")


def _prove_on_the_grid(context: CheckContext, predictor: Predictor, goal: Goal) -> Answer:
    try:
        grid = Grid(context, predictor)
        outputs = _selected(context, grid)
        grid.verify(outputs)
    except Unreadable as refusal:
        return _not_read(str(refusal))
    except Exception as error:  # it refuses some input, or its library has changed: the search will tell
        return _not_read(f"reading them raised {type(error).__name__}")

    nodes = min(len(grid.ensemble.nodes.feature), _MOST_NODES_PAID_FOR)
    budget = Budget(_WORK[type(goal)] + _WORK_A_NODE * nodes)
    candidates: list[Floats] = []
    reason = ""
    try:
        for cells in islice(_breaches(grid, outputs, goal, budget), _MOST_BREACHES):
            reason = "its trees were read, and break the claim in some part that where(...) leaves out"
            if context.allows(points := grid.points(np.atleast_2d(cells)), "real").all():
                candidates.append(points)
            if len(candidates) == _MOST_CANDIDATES:
                break
        if not reason and (isinstance(goal, InRange) or _moves(grid, outputs, goal, budget)):
            count = len(grid.ensemble.roots)
            trees = "tree" if count == 1 else f"{count:,} trees"
            return Proved(f"by reading its {trees}", is_verified=True)
    except OverBudget:
        reason = reason or "its trees were read, but their bounds are too loose for a proof"
    return Counterexamples(candidates) if candidates else Unknown(reason)


def _prove_around_the_rows(context: CheckContext, predictor: Predictor, goal: Goal) -> Answer:
    """What holds for every mixture of the columns' values holds on the real rows. A breach says nothing."""
    (table,) = context.space.tables.values()
    members = {
        name: observed_domain(table.source, name) if member is FROM_THE_ROW else member
        for name, member in table.domain.members.items()
    }
    model = context.model.with_domains({table.key: replace(table.domain, members=members, only_rows=False)})
    model.predicates = ()
    around = CheckContext(model, context.settings, rows_interact=False)
    if isinstance(goal, Monotone):
        names = [column.name for column in around.space.columns]
        goal = Monotone([names.index(context.space.columns[c].name) for c in goal.columns], goal.sign)
    answer = _prove_on_the_grid(around, predictor, goal)
    is_breach = isinstance(answer, Counterexamples)
    return Unknown("its trees were read, and give no proof away from the real rows") if is_breach else answer


def _moves_where_allowed(context: CheckContext, goal: Monotone) -> bool:
    """Whether the output is seen to change between two points of the narrowed domain."""
    points, columns = context.ordinary(_ALLOWED_PAIRS_TRIED), list(goal.columns)
    others = points.copy()
    others[:, columns] = np.roll(points[:, columns], 1, axis=0)
    allowed = context.allows(others)
    return bool((context.subject.batched(points[allowed]) != context.subject.batched(others[allowed])).any())


def _selected(context: CheckContext, grid: Grid) -> list[Output]:
    outputs, selection = list(grid.ensemble.outputs), context.model.selection
    if selection is None:
        return outputs
    return [outputs[cast("int", selection.which)]]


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
