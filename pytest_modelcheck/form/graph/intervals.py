"""The graph read over boxes of inputs, enclosing every value that it takes in each."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np

from .dtypes import EPSILON, LARGEST_EXACT_INTEGER, SMALLEST_NORMAL, WRAPS_AT, is_integer, rounded
from .floats import Floats
from .interval_rules import Interval
from .node import Graph, Meaning, Node, in_order, meaning
from .operations import EXACT, OPERATIONS, numeric, read

# With Python floats these overflow quietly. Any other step raises where it is not finite.
_QUIET = frozenset({"add", "subtract", "multiply", "negative", "absolute", "maximum", "minimum", "cast"})
_CORRECTLY_ROUNDED = frozenset({"add", "subtract", "multiply", "divide", "sqrt", "cast"})
# Errors of one step in a narrow float, in epsilons. A compiler may fuse or reorder arithmetic, and
# vectorised special functions are polynomial fits. Half floats are computed in float32, and then rounded.
_ARITHMETIC_ROUNDINGS = 2
_LIBRARY_ROUNDINGS = 64
# Their error near a zero is relative to 1, and not to their value.
_CANCELLING = frozenset({"gammaln", "psi", "betaln", "logit", "logaddexp", "ndtri"})

_UNKNOWN = Interval(np.float64("nan"), np.float64("nan"))


def enclose(graph: Graph, low: Floats, high: Floats, nodes: list[Node] | None = None) -> Interval:
    """Bounds of `nodes` (by default the outputs), a row for each box. NaN where any step may break down."""
    values = bounds_of_steps(graph, low, high, everything=nodes is None)
    safe = is_safe(graph.nodes if nodes is None else (), values) & np.ones(len(low), bool)
    wanted = [values[node] for node in (graph.outputs if nodes is None else nodes)]
    return Interval(*(np.stack([np.where(safe, x[end], np.nan) for x in wanted], axis=1) for end in (0, 1)))


def bounds_of_steps(graph: Graph, low: Floats, high: Floats, *, everything: bool) -> dict[Node, Interval]:
    def rule(node: Node, args: list[Interval]) -> Interval:
        if node.op == "input":
            return Interval(low[:, int(node.value)], high[:, int(node.value)])
        if node.op == "constant":
            return _constant(node)
        how = OPERATIONS[node.op].interval
        if how is None:
            return _UNKNOWN
        bounds = how(numeric(node.op), *args)
        if node.dtype in SMALLEST_NORMAL:
            return _in_narrow_floats(node, bounds)
        return _in_integers(node, bounds, args) if is_integer(node.dtype) else bounds

    return read(graph, "interval", rule, everything=everything)


def is_safe(nodes: Iterable[Node], values: dict[Node, Interval]) -> Any:
    """For each box, whether none of these steps can raise, wrap or lose its value."""
    safe: Any = np.True_
    for node in nodes:
        if node.args and node.op != "where":
            low, high = values[node]
            may_overflow = node.op in _QUIET and not is_integer(node.dtype)
            safe = safe & (low <= high if may_overflow else np.isfinite(low) & np.isfinite(high))
    return safe


def wrapping_step(graph: Graph, low: Floats, high: Floats) -> Node | None:
    """The first step towards an output that is in fixed-width integers, and may wrap in this one box."""
    needed = in_order(graph.outputs)
    steps = [node for node in needed if node.args and node.dtype in WRAPS_AT and node.op != "where"]
    if not steps:
        return None
    values = bounds_of_steps(Graph(steps), low[None], high[None], everything=False)
    return next((node for node in steps if not np.isfinite(values[node]).all()), None)


def _constant(node: Node) -> Interval:
    value = np.float64(rounded(node.value, node.dtype))
    if node.dtype != "float64" or not np.isfinite(value) or meaning(node.value) == Meaning(Fraction(value)):
        return Interval(value, value)
    return Interval(value - 2 * abs(np.spacing(value)), value + 2 * abs(np.spacing(value)))


def _in_integers(node: Node, bounds: Interval, args: list[Interval]) -> Interval:
    """The integers within the bounds, or NaN where they do not fit the dtype."""
    if node.dtype == "bool":
        return bounds
    low, high = np.ceil(bounds.low), np.floor(bounds.high)
    lowest, beyond = WRAPS_AT.get(node.dtype, (-np.inf, np.inf))
    fits = (lowest <= low) & (high < beyond)
    if node.op == "power":  # numpy refuses an integer to a negative power
        fits &= args[1].low >= 0
    if node.op == "remainder":
        divisor = args[1]
        high = np.where(
            divisor.high < LARGEST_EXACT_INTEGER, np.minimum(high, np.maximum(divisor.high - 1, 0)), high
        )
    return Interval(np.where(fits, low, np.nan), np.where(fits, high, np.nan))


def _in_narrow_floats(node: Node, bounds: Interval) -> Interval:
    """Widened by the error of the step, which does not carry a value past -1, 0 or 1."""
    if node.op in EXACT:
        return bounds
    roundings = _ARITHMETIC_ROUNDINGS if node.op in _CORRECTLY_ROUNDED else _LIBRARY_ROUNDINGS
    error = 0.0 if node.op == "cast" else max(roundings * EPSILON["float32"], EPSILON[node.dtype])
    floor = error if node.op in _CANCELLING else 0.0

    def upper(end: Any) -> Any:
        raised = end * (1 + error * np.sign(end)) + floor
        if not floor:
            raised = np.where(end <= 1, np.minimum(raised, np.where(end <= -1, -1, 1)), raised)
        # XLA flushes subnormal numbers to 0.
        is_subnormal = (raised != 0) & (np.abs(raised) < SMALLEST_NORMAL[node.dtype])
        return rounded(np.where(is_subnormal, SMALLEST_NORMAL[node.dtype] * (raised > 0), raised), node.dtype)

    return Interval(-upper(-bounds.low), upper(bounds.high))
