"""The graph read as sympy expressions."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import sympy

from .node import Graph, Node, meaning
from .operations import OPERATIONS, read

Expression = Any

# Longer exponents keep sympy inside one big-integer operation, where no time limit reaches.
_LONGEST = 100_000


def number(value: float) -> Expression:
    if not math.isfinite(value):
        return sympy.Float(value)
    ratio, pi_power, _ = meaning(float(value))
    return sympy.Rational(ratio.numerator, ratio.denominator) * sympy.pi**pi_power


def expressions(
    graph: Graph,
    inputs: Sequence[Expression],
    settle: Callable[[str, list[Expression]], Expression | None] = lambda op, args: None,
) -> list[Expression]:
    """The outputs in terms of `inputs`. `settle` may give an operation's value itself, to choose a branch."""

    def rule(node: Node, args: list[Expression]) -> Expression:
        if not node.args:
            return inputs[int(node.value)] if node.op == "input" else number(node.value)
        if node.op == "where" and args[0].is_Number:
            return args[1] if args[0] else args[2]
        if (settled := settle(node.op, args)) is not None:
            return settled
        is_power = node.op == "power" or (node.op == "exp" and args[0].has(sympy.log))
        if is_power and any(max(abs(r.p), r.q) > _LONGEST for r in args[-1].atoms(sympy.Rational)):
            raise NotImplementedError("sympy would raise an integer to this exponent's numerator")
        how = OPERATIONS[node.op].symbolic
        assert how is not None
        return getattr(sympy, how)(*args) if isinstance(how, str) else how(sympy, *args)

    values = read(graph, "symbolic", rule)
    return [values[output] for output in graph.outputs]
