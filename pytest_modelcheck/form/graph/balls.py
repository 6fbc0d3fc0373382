"""The graph read in ball arithmetic, which gives the formula's true value with a bound on the error."""

import math
from collections.abc import Callable, Iterable, Sequence

from flint import arb, ctx, fmpq

from .ball_rules import UNDEFINED, Exact
from .node import Graph, Node, meaning
from .operations import OPERATIONS, read

# Smaller than any float, so a ball inside it is zero for every purpose.
NEGLIGIBLE = arb(10) ** -400
# An infinite constant, as in `min(x, inf)`, only has to lie beyond every point that is tried.
_INFINITY = arb((1, 10**80))


def exact(number: float) -> Exact:
    """The number that a float stands for."""
    if not math.isfinite(number):
        return UNDEFINED if math.isnan(number) else _INFINITY * math.copysign(1, number)
    ratio, pi_power, _ = meaning(float(number))
    value = fmpq(ratio.numerator, ratio.denominator)
    return value * arb.pi() ** pi_power if pi_power else value


def evaluate(graph: Graph, inputs: Sequence[Exact], nudged: float | None = None) -> list[Exact]:
    """The outputs at the current precision. The constant `nudged` is moved by a few roundings."""

    def rule(node: Node, args: list[Exact]) -> Exact:
        if node.op == "input":
            return inputs[int(node.value)]
        if node.op == "constant":
            return exact(node.value) * (1 + fmpq(1, 2**49)) if node.value == nudged else exact(node.value)
        how = OPERATIONS[node.op].ball
        assert how is not None
        return getattr(arb(args[0]), how)() if isinstance(how, str) else how(*args)

    values = read(graph, "ball", rule)
    return [values[output] for output in graph.outputs]


def is_sharp(ball: arb) -> bool:
    """Whether the ball pins its value down more finely than a float can."""
    return bool(ball.is_finite() and (ball.rel_accuracy_bits() >= 60 or abs(ball) < NEGLIGIBLE))


def sharpen(
    compute: Callable[[], Iterable[Exact]], precisions: Iterable[int] = (128, 512, 2048)
) -> list[arb]:
    """Run `compute` at rising precision, until all that it gives is sharp."""
    found: list[arb] = []
    for bits in precisions:
        with ctx.workprec(bits):
            found = [arb(value) for value in compute()]
        if all(map(is_sharp, found)):
            break
    return found


def at_point(graph: Graph, point: Iterable[float]) -> list[arb]:
    return sharpen(lambda: evaluate(graph, [exact(x) for x in point]))


def to_float(ball: arb) -> float:
    """The nearest float, or NaN where the ball says nothing. A tiny value keeps its sign."""
    if not is_sharp(ball):
        return math.nan
    if ball.contains(0):
        return 0.0
    side = 1.0 if ball > 0 else -1.0
    if abs(ball) > 1.7976931348623157e308:
        return side * math.inf
    return side * 5e-324 if abs(ball) < 5e-324 else float(ball)
