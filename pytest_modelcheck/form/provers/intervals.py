"""Prove a claim by cutting the domain into boxes, on each of which interval arithmetic shows it."""

from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any

import numpy as np

from ..box import Box, Mask
from ..context import CheckContext
from ..evaluator import Evaluator
from ..graph.dtypes import LARGEST_EXACT_INTEGER
from ..graph.floats import Floats
from ..graph.intervals import bounds_of_steps, enclose, is_safe
from ..graph.node import Graph
from ..graph.slopes import enclose_slopes
from .goals import Answer, Goal, InRange, Monotone, Proved, Unknown

# For each box, given by its lowest and highest corner, whether the claim is shown on it.
Test = Callable[[Floats, Floats], Mask]

# An enclosure of this many boxes costs about twice that of one, so boxes are cut in bulk.
_BOXES_AT_ONCE = 512
# A claim that is still open after this many halvings has a bound that the model touches.
_MOST_HALVINGS = 32
# Steps of the graph, times rounds: a large graph gets few rounds, so that giving up is quick too.
_MOST_STEPS = 3000
_LARGEST = np.finfo(float).max


def prove(context: CheckContext, goal: Goal) -> Answer:
    """`Proved`, or `Unknown`. Finding a counterexample is left to the search."""
    graphs = []
    for part in (context.subject, *((goal.low, goal.high) if isinstance(goal, InRange) else ())):
        if isinstance(part, Evaluator):
            if part.graph is None or not _is_exact(part.graph):
                doubt = part.graph and part.graph.doubt
                return Unknown(f"not proved, since {doubt}" if doubt else "")
            graphs.append(part.graph)
    if isinstance(goal, Monotone):
        return (
            Proved("by the sign of its slope in interval arithmetic")
            if _is_monotone(context, graphs[0], goal)
            else Unknown()
        )
    conditions = [c.graph for c in context.conditions if c.graph is not None and _is_exact(c.graph)]
    if _covers(context.box, _in_range(graphs[0], goal), graphs, conditions):
        return Proved("by interval arithmetic")
    return Unknown()


def _is_exact(graph: Graph) -> bool:
    """Whether the graph is the function, rounding and all."""
    return not graph.doubt and not graph.is_surrogate


def _in_range(graph: Graph, goal: InRange) -> Test:
    def ends(bound: float | Evaluator, low: Floats, high: Floats) -> tuple[Any, Any]:
        if not isinstance(bound, Evaluator):
            return bound, bound
        assert bound.graph is not None
        return enclose(bound.graph, low, high)

    def holds(low: Floats, high: Floats) -> Mask:
        output = enclose(graph, low, high)
        floor, ceiling = ends(goal.low, low, high)[1], ends(goal.high, low, high)[0]
        inside: Any = (output.low >= floor) & (output.high <= ceiling) & np.isfinite(output).all(axis=0)
        return np.asarray(inside.all(axis=1))

    return holds


def _is_monotone(context: CheckContext, graph: Graph, goal: Monotone) -> bool:
    """The slope has to keep its sign in what a `where` leaves out too: two points may lie astride that."""
    columns = list(goal.columns)
    if not context.box.smooth[columns].all() or len(columns) * len(graph.nodes) > _MOST_STEPS:
        return False

    def holds(low: Floats, high: Floats) -> Mask:
        values = bounds_of_steps(graph, low, high, everything=True)
        shown = is_safe(graph.nodes, values) & np.ones((len(columns), len(low)), bool)
        for output, slope in zip(graph.outputs, enclose_slopes(graph, values, columns), strict=True):
            shown &= np.isfinite(values[output].low) & np.isfinite(values[output].high)
            shown &= (goal.sign * slope.low >= 0) & (goal.sign * slope.high >= 0)
        return np.asarray(shown.all(axis=0))

    return _each_moves(context, graph, goal) and _covers(context.box, holds, [graph], [])


def _each_moves(context: CheckContext, graph: Graph, goal: Monotone) -> bool:
    """Whether each column moves an output the claimed way, by more than rounding, between allowed points."""
    probes = context.subject.probes
    before = enclose(graph, probes, probes)
    for column in goal.columns:
        raised = probes.copy()
        raised[:, column] = probes[:, column].max()
        after = enclose(graph, raised, raised)
        moves = after.low > before.high if goal.sign > 0 else after.high < before.low
        if not moves[context.allows(raised)].any():
            return False
    return True


def _covers(box: Box, holds: Test, graphs: Sequence[Graph], conditions: Sequence[Graph]) -> bool:
    """Whether the whole declared domain can be cut into boxes on which `holds`, or a condition never does."""
    nodes = [node for graph in (*graphs, *conditions) for node in graph.nodes]
    columns = sorted({int(node.value) for node in nodes if node.op == "input" and box.free[int(node.value)]})

    def is_open(low: Floats, high: Floats) -> Mask:
        unsettled = ~holds(low, high)
        for condition in conditions if unsettled.any() else ():
            unsettled &= ~(enclose(condition, low, high).high == 0).any(axis=1)
        return unsettled

    low, high = _declared_corners(box)
    turns, halvings = cycle(columns), 0
    for _ in range(max(1, _MOST_STEPS // len(nodes))):
        # If the claim is not shown at a single point of an open box, no cutting will show it.
        points = np.stack([low[0], high[-1]])
        unsettled = is_open(np.concatenate([points, low]), np.concatenate([points, high]))
        low, high = low[unsettled[2:]], high[unsettled[2:]]
        if not len(low):
            return True
        if unsettled[:2].any() or not columns or len(low) > _BOXES_AT_ONCE or halvings >= _MOST_HALVINGS:
            break
        for _ in range(max(1, int(np.log2(_BOXES_AT_ONCE / len(low))))):
            low, high = _halved(box, low, high, next(turns))
            halvings += 1
    return False


def _declared_corners(box: Box) -> tuple[Floats, Floats]:
    low = np.where(box.excludes_low, np.nextafter(box.true_low, np.inf), box.true_low)
    high = np.where(box.excludes_high, np.nextafter(box.true_high, -np.inf), box.true_high)
    return np.maximum(low, -_LARGEST)[None], np.minimum(high, _LARGEST)[None]


def _halved(box: Box, low: Floats, high: Floats, column: int) -> tuple[Floats, Floats]:
    """Each box cut in two across this column, unless it has only one value there."""
    rows = low[:, column] < high[:, column]
    start, stop = low[rows, column], high[rows, column]
    if box.bounded[column]:
        middle = start / 2 + stop / 2
    else:  # by order of magnitude
        middle = np.clip(np.sinh((np.arcsinh(start) + np.arcsinh(stop)) / 2), start, stop)
    if (choices := box.choices.get(column)) is not None:
        after = np.clip(np.searchsorted(choices, middle, side="right"), 1, len(choices) - 1)
        below, above = choices[after - 1], choices[after]
    elif box.integer[column]:
        below = np.floor(middle)
        above = np.where(np.abs(below) < LARGEST_EXACT_INTEGER, np.minimum(below + 1, stop), below)
    else:
        below = above = middle
    lower_halves, upper_halves = high.copy(), low[rows]
    lower_halves[rows, column], upper_halves[:, column] = below, above
    return np.concatenate([low, upper_halves]), np.concatenate([lower_halves, high[rows]])
