"""The graph read over boxes of inputs, enclosing every value that it takes in each."""

from fractions import Fraction

import numpy as np

from .floats import Floats
from .interval_rules import Interval
from .node import Graph, Meaning, Node, meaning
from .operations import OPERATIONS, numeric, read

# With Python floats these overflow quietly. Any other step raises where it is not finite.
_QUIET = frozenset({"add", "subtract", "multiply", "negative", "absolute", "maximum", "minimum", "where"})


def enclose(graph: Graph, low: Floats, high: Floats, nodes: list[Node] | None = None) -> Interval:
    """Bounds of `nodes` (by default the outputs), a row for each box. NaN where any step may break down."""

    def rule(node: Node, args: list[Interval]) -> Interval:
        if node.op == "input":
            return Interval(low[:, int(node.value)], high[:, int(node.value)])
        if node.op == "constant":
            return _constant(node.value)
        how = OPERATIONS[node.op].interval
        return Interval(np.float64("nan"), np.float64("nan")) if how is None else how(numeric(node.op), *args)

    values = read(graph, "interval", rule, everything=nodes is None)
    safe = np.ones(len(low), bool)
    if nodes is None:
        for node in graph.nodes:
            if node.args and node.op not in _QUIET:
                safe &= np.isfinite(values[node].low) & np.isfinite(values[node].high)
    wanted = [values[node] for node in (graph.outputs if nodes is None else nodes)]
    return Interval(*(np.stack([np.where(safe, x[end], np.nan) for x in wanted], axis=1) for end in (0, 1)))


def _constant(number: float) -> Interval:
    value = np.float64(number)
    if not np.isfinite(value) or meaning(number) == Meaning(Fraction(number)):
        return Interval(value, value)
    return Interval(value - 2 * abs(np.spacing(value)), value + 2 * abs(np.spacing(value)))
