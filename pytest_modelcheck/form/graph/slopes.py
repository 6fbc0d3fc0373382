"""Bounds on the slopes of a graph over boxes of inputs, by forward differentiation in intervals.

A slope may be unbounded, as that of a square root is at 0. NaN means that the step may jump.
"""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from . import interval_rules as rules
from .interval_rules import Interval
from .node import Graph, Node

_ZERO, _ONE = Interval(0.0, 0.0), Interval(1.0, 1.0)
_RISING, _FALLING = Interval(0.0, math.inf), Interval(-math.inf, 0.0)
_ROUNDING = 1e-12
_TINY = math.ulp(0)


def enclose_slopes(graph: Graph, values: dict[Node, Interval], columns: Sequence[int]) -> list[Interval]:
    """For each output, its slopes with a row for each of `columns`. `values` has the bounds of each node."""
    slopes: dict[Node, Interval] = {}
    for node in graph.nodes:
        if node.op == "input" and node.value in columns:
            unit = np.equal(columns, node.value).astype(float)[:, None]
            slopes[node] = Interval(unit, unit)
        elif any(arg in slopes for arg in node.args):
            slopes[node] = _slope(node, values, [slopes.get(arg) for arg in node.args])
    return [slopes.get(output, _ZERO) for output in graph.outputs]


def _slope(node: Node, values: dict[Node, Interval], moves: list[Interval | None]) -> Interval:
    value, args = values[node], [values[arg] for arg in node.args]
    if node.op in ("where", "maximum", "minimum"):
        return _of_a_choice(node.op, args, moves)
    if node.op not in _PARTIALS:
        unless_constant = np.where(value.low == value.high, 0.0, np.nan)
        return Interval(unless_constant, unless_constant)
    terms = [
        _times(partial(value, *args), move)
        for partial, move in zip(_PARTIALS[node.op], moves, strict=True)
        if move is not None
    ]
    return reduce(_plus, terms)


def _of_a_choice(op: str, args: list[Interval], moves: list[Interval | None]) -> Interval:
    first, second = (move or _ZERO for move in moves[-2:])
    if op != "where":
        test = rules.less(np.less, *(args if op == "minimum" else reversed(args)))
        return rules.where(np.where, test, first, second)
    chosen = rules.where(np.where, args[0], first, second)
    may_jump = moves[0] is not None and args[0].low != args[0].high
    return Interval(*(np.where(may_jump, np.nan, end) for end in chosen))


def _plus(a: Interval, b: Interval) -> Interval:
    return rules.hull([a.low + b.low, a.high + b.high], _ROUNDING)


def _times(a: Interval, b: Interval) -> Interval:
    """Zero times an unbounded slope is zero, and a product that underflows keeps its sign."""

    def product(x: Any, y: Any) -> Any:
        sign = np.sign(x) * np.sign(y)
        return sign * np.where(sign == 0, 0.0, np.maximum(np.abs(x * y), _TINY))

    return rules.hull([product(x, y) for x in a for y in b], _ROUNDING)


def _negated(x: Interval) -> Interval:
    return rules.negative(np.negative, x)


def _inverse(x: Interval) -> Interval:
    """Of a value that keeps its sign, though it may touch 0."""
    low, high = np.where(x.high == 0, -np.inf, 1 / x.high), np.where(x.low == 0, np.inf, 1 / x.low)
    crosses = (x.low < 0) & (x.high > 0)
    return Interval(np.where(crosses, np.nan, low), np.where(crosses, np.nan, high))


def _by_base(_: Interval, base: Interval, exponent: Interval) -> Interval:
    lowered = rules.subtract(np.subtract, exponent, _ONE)
    if np.all(base.low >= 0):  # 0 to a negative power is an unbounded slope
        return _times(
            exponent, rules.hull([np.power(np.abs(x), y) for x in base for y in lowered], _ROUNDING)
        )
    return _times(exponent, rules.power(np.power, base, lowered))


def _by_exponent(value: Interval, base: Interval, _: Interval) -> Interval:
    return _times(value, rules.monotone((_TINY, math.inf))(np.log, base))


def _sign_of(_: Interval, x: Interval) -> Interval:
    return Interval(np.where(x.low >= 0, 1.0, -1.0), np.where((x.high <= 0) & (x.low < 0), -1.0, 1.0))


def _fixed(slope: Interval) -> Callable[..., Interval]:
    return lambda *_: slope


# For each argument, the slope in it as a function of the bounds of the result and of the arguments.
_PARTIALS: dict[str, Sequence[Callable[..., Interval]]] = {
    "cast": [_fixed(_ONE)],
    "negative": [_fixed(_negated(_ONE))],
    "add": [_fixed(_ONE), _fixed(_ONE)],
    "subtract": [_fixed(_ONE), _fixed(_negated(_ONE))],
    "multiply": [lambda _, a, b: b, lambda _, a, b: a],
    "divide": [lambda _, a, b: _inverse(b), lambda value, a, b: _negated(_times(value, _inverse(b)))],
    "power": [_by_base, _by_exponent],
    "absolute": [_sign_of],
    "sqrt": [lambda value, _: _times(Interval(0.5, 0.5), _inverse(value))],
    "exp": [lambda value, _: value],
    "expm1": [lambda _, x: rules.monotone()(np.exp, x)],
    "log": [lambda _, x: _inverse(x)],
    "log1p": [lambda _, x: _inverse(_plus(x, _ONE))],
    "sin": [lambda _, x: rules.wave(0)(np.cos, x)],
    "cos": [lambda _, x: _negated(rules.wave(math.pi / 2)(np.sin, x))],
    "expit": [_fixed(Interval(0.0, 0.25))],
    "logaddexp": [_fixed(Interval(0.0, 1.0))] * 2,
    **{op: [_fixed(Interval(0.0, 1.0))] for op in ("tanh", "arctan", "arcsinh", "ndtr", "log_expit")},
    **{op: [_fixed(_RISING)] for op in ("cbrt", "log2", "log10", "sinh", "arcsin", "arctanh", "erf")},
    **{op: [_fixed(_RISING)] for op in ("erfinv", "log_ndtr", "ndtri", "logit", "exprel")},
    **{op: [_fixed(_FALLING)] for op in ("arccos", "erfc", "erfcx")},
}
