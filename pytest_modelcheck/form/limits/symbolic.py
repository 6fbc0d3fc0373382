"""sympy's opinion on a limit. It can hang or be confidently wrong, so it never overrules a ladder."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import sympy

from ...time_limit import within
from ..graph.node import Graph
from ..graph.symbolic import Expression, expressions, number
from .next_term import NextTerm
from .paths import Path

Answer = TypeVar("Answer")

_RUNG = sympy.Dummy(positive=True)
_LARGEST_GRAPH = 300


def attempt(seconds: float, graph: Graph, work: Callable[[], Answer]) -> Answer | None:
    """The result of some work in sympy, or None if it fails or takes too long."""
    if len(graph.nodes) > _LARGEST_GRAPH:
        return None
    try:
        return within(seconds, work)
    except Exception:  # out of time, or sympy gave up, which it does by raising almost anything
        return None


def pinned_limit(graph: Graph, path: Path, element: int, seconds: float) -> float | None:
    """The limit for the path's own values of the other arguments, if it is a number or an infinity."""

    def work() -> float | None:
        inputs = [number(x) for x in path.point.tolist()]
        value = sympy.limit(_along(graph, path, inputs)[element], _RUNG, sympy.oo)
        is_plain = (
            value.is_number and value.is_extended_real and not value.has(sympy.AccumBounds, sympy.Limit)
        )
        return float(value) if is_plain else None

    return attempt(seconds, graph, work)


def leading_gap(graph: Graph, path: Path, element: int, term: NextTerm) -> str | None:
    """The next-to-leading term as a formula, if sympy finds one that matches the measured term."""
    space, box = path.context.space, path.context.box

    def work() -> str | None:
        symbols = [
            sympy.Symbol(column.name, positive=True if box.true_low[i] >= 0 else None, real=True)
            for i, column in enumerate(space.columns)
        ]
        distance = sympy.Dummy(positive=True)
        output = _along(graph, path, symbols)[element]
        gap = (output - sympy.limit(output, _RUNG, sympy.oo)).subs(_RUNG, 1 / distance)
        coefficient, order = gap.leadterm(distance)
        at_point = dict(zip(symbols, path.point.tolist(), strict=True))
        if not term.is_like(
            NextTerm(term.side, float(order.subs(at_point)), float(coefficient.subs(at_point)))
        ):
            return None
        x, move = symbols[path.column], path.moves[0]
        if math.isinf(path.end):
            actual = (1 if path.end > 0 else -1) / x
        else:
            assert move.target.graph is not None
            actual = (move.side or 1) * (x - expressions(move.target.graph, symbols)[0])
        return str(sympy.factor(coefficient) * actual**order)

    return attempt(0.5, graph, work)


def _along(graph: Graph, path: Path, inputs: Sequence[Expression]) -> list[Expression]:
    """The outputs in terms of a rung that goes to infinity."""
    inputs = list(inputs)
    for move in path.moves:
        assert move.target.graph is not None
        target = expressions(move.target.graph, inputs)[0]
        if not move.sits:
            target = sympy.sign(target) * _RUNG if target.is_infinite else target + (move.side or 0) / _RUNG
        for column in move.columns:
            inputs[column] = target
    return expressions(graph, inputs, _settle)


def _settle(op: str, args: list[Expression]) -> Expression | None:
    """Choose a branch by the sign that its condition has in the end."""
    choices: dict[str, Callable[[int], Any]] = {
        "less": lambda sign: sympy.Integer(sign < 0),
        "equal": lambda sign: sympy.Integer(sign == 0),
        "maximum": lambda sign: args[sign < 0],
        "minimum": lambda sign: args[sign > 0],
        "absolute": lambda sign: sign * args[0],
        "sign": sympy.Integer,
    }
    if op not in choices:
        return None
    difference = args[0] - args[1] if len(args) == 2 else args[0]
    if not difference.has(_RUNG):
        return None
    if not (difference.is_positive or difference.is_negative):
        end = sympy.limit(difference, _RUNG, sympy.oo)
        difference = sympy.limit(1 / difference, _RUNG, sympy.oo) if end == 0 else end
    if not (difference.is_extended_positive or difference.is_extended_negative):
        raise NotImplementedError("the branch depends on the other arguments")
    return choices[op](1 if difference.is_extended_positive else -1)
