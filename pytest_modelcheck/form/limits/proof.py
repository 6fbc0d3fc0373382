"""Prove a limit for all values of the other arguments, from the leading terms of the formula."""

import math
from collections.abc import Sequence

import sympy

from ..graph.node import Graph, Node, in_order
from ..graph.operations import OPERATIONS, expand
from ..graph.symbolic import Expression, number
from .expansions import Expansion, Expansions, Term, Unknown
from .paths import Move, Path
from .signs import Signs
from .symbolic import attempt

_SECONDS = 1.0


def proves(graph: Graph, expected: Graph, path: Path) -> bool:
    """Whether the formula tends to `expected` on the whole domain, with the moves of this path."""
    if sum(not move.sits for move in path.moves) != 1:
        return False  # one path says nothing of the other ways for two arguments to go together
    if any(move.target.graph is None or move.target.graph.doubt for move in path.moves):
        return False

    def work() -> bool:
        signs = Signs(path.context.box)
        rules = Expansions(signs)
        inputs = [Expansion(symbol) for symbol in signs.symbols]
        claims = [rules.limit_of(claim) for claim in _expanded(rules, expected, inputs)]
        for move in path.moves:
            moved = _moved(rules, move, inputs)
            inputs = [moved if column in move.columns else x for column, x in enumerate(inputs)]
        limits = [rules.limit_of(output) for output in _expanded(rules, graph, inputs)]
        return all(_is_same(limit, claims[index % len(claims)]) for index, limit in enumerate(limits))

    return bool(attempt(_SECONDS, graph, work))


def _moved(rules: Expansions, move: Move, inputs: Sequence[Expansion]) -> Expansion:
    assert move.target.graph is not None
    target = _expanded(rules, move.target.graph, inputs)[0]
    if move.sits:
        return target
    if (end := rules.limit_of(target)).is_infinite:
        return Expansion(sympy.S.Zero, Term(sympy.sign(end), sympy.S.One))
    return rules.add(target, Expansion(sympy.S.Zero, Term(sympy.Integer(move.side), -sympy.S.One)))


def _expanded(rules: Expansions, graph: Graph, inputs: Sequence[Expansion]) -> list[Expansion]:
    """The outputs. A step that is unknown does no harm on a branch that is not taken."""
    written_out: dict[Node, Node] = {}

    def parts(node: Node) -> Sequence[Node]:
        if not node.args or rules.has_rule(node.op) or OPERATIONS[node.op].definition is None:
            return node.args
        written_out[node] = expand(node)
        return [written_out[node]]

    values: dict[Node, Expansion | None] = {}
    for node in in_order(graph.outputs, parts):
        if node in written_out:
            values[node] = values[written_out[node]]
        elif node.args:
            values[node] = _step(rules, node.op, [values[arg] for arg in node.args])
        else:
            values[node] = inputs[int(node.value)] if node.op == "input" else _constant(node.value)
    outputs = [value for output in graph.outputs if (value := values[output]) is not None]
    if len(outputs) < len(graph.outputs):
        raise Unknown
    return outputs


def _step(rules: Expansions, op: str, args: list[Expansion | None]) -> Expansion | None:
    if op == "where" and args[0] and args[0].rest is None and args[0].constant.is_Number:
        return args[1] if args[0].constant else args[2]
    known = [arg for arg in args if arg is not None]
    try:
        return rules.apply(op, known) if len(known) == len(args) else None
    except Unknown:
        return None


def _constant(value: float) -> Expansion | None:
    if math.isinf(value):
        return Expansion(sympy.S.Zero, Term(sympy.Integer(math.copysign(1, value)), sympy.oo))
    return None if math.isnan(value) else Expansion(number(value))


def _is_same(limit: Expression, claim: Expression) -> bool:
    """Not by simplify, which turns c·log(a) into a**c, and can spend hours on that one integer."""
    if limit == claim or limit.is_infinite or claim.is_infinite:
        return bool(limit == claim)
    gap = sympy.expand(sympy.expand_func(limit - claim))
    return bool(sympy.cancel(gap) == 0 or sympy.cancel(sympy.expand(gap.rewrite(sympy.exp))) == 0)
