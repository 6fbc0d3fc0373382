"""A ladder of points towards a limit, evaluated in ball arithmetic far beyond the range of floats."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
from flint import arb, ctx, fmpq

from ..evaluator import Evaluator
from ..graph import balls, floats
from ..graph.dtypes import EPSILON
from ..graph.node import Graph, meaning
from .paths import Path
from .trend import Trend

# The rungs are √2 · 10^exponent. The far ones tell log(x)**5 / x**0.01, which turns down late, from growth.
NEAR = (1, 2, 4, 8, 16, 32, 64, 128, 256)
FAR = (10**4, 10**8, 10**16, 10**32, 10**64)
# A value that changes by this many powers of ten over one rung is going to 0 or to infinity.
_DECISIVE = 10
# No trend is read from a ladder that ends before this exponent.
_LEAST_EXPONENT = 16
# A step below this share of the value changes none of the digits that a claim can state.
_STILL = 1e-13
# Growth goes on if each step is at least this share of the one before.
_UNABATED = 0.9
# Swings last if they keep this share of their largest size.
_LASTING = 1e-3

Rung = tuple[int, arb]


def values_at(
    graph: Graph, path: Path, exponent: int, factor: object = 1, nudged: float | None = None
) -> list[arb]:
    precisions = (192, 256 + 4 * exponent, 512 + 16 * exponent) if exponent in NEAR else (384, 1280)
    return balls.sharpen(lambda: balls.evaluate(graph, path.exactly(exponent, factor), nudged), precisions)


def trends(subject: Evaluator, path: Path) -> list[Trend]:
    """The trend of each output along the path."""
    graph = subject.graph
    assert graph is not None
    exponents = NEAR + FAR
    ladder = [values_at(graph, path, exponent) for exponent in exponents]
    found = []
    with ctx.workprec(256):
        for element, values in enumerate(zip(*ladder, strict=True)):
            rungs = list(zip(exponents, values, strict=True))
            trend = _undefined(subject, path, element, rungs) or _trend(rungs)
            sharp = [rung for rung in rungs if balls.is_sharp(rung[1])]
            if math.isinf(trend.value) and _changes_sign(graph, path, element, sharp):
                trend = Trend("oscillates")
            found.append(
                replace(trend, rungs=trend.rungs or [_shown(path, rung) for rung in _readable(sharp)])
            )
    return found


def _trend(rungs: list[Rung]) -> Trend:
    finite = [rung for rung in rungs if rung[1].is_finite()]
    sharp = [rung for rung in finite if balls.is_sharp(rung[1])]
    if _vanishes(finite):
        return Trend("settles", 0.0)
    if len(sharp) < 4 or sharp[-1][0] < _LEAST_EXPONENT:
        return Trend("unsettled")
    values = [value for _, value in sharp[-6:]]
    steps = [b - a for a, b in pairwise(values)]
    if abs(steps[-1]) <= _STILL * abs(values[-1]) and not abs(steps[-1]) > abs(steps[-2]) / 2:
        return Trend("settles", balls.to_float(values[-1]))
    rises = [_decades(b) - _decades(a) for a, b in pairwise(values[-3:])]
    side = 1 if values[-1] > 0 else -1
    is_fast = rises[-1] > _DECISIVE and rises[-1] > _UNABATED * rises[0] > 0
    is_steady = sharp[-1][0] >= FAR[-2] and all(
        0 < _UNABATED * side * a < side * b for a, b in pairwise(steps[-3:])
    )
    if is_fast or is_steady:
        return Trend("settles", side * math.inf)
    turns = sum(a * b < 0 for a, b in pairwise(steps))
    swing = max(abs(step.mid()) for step in steps[-2:])
    is_dying = finite[-1] is not sharp[-1] and finite[-1][1].rad() < swing / 10
    if turns and swing > _LASTING * max(abs(step.mid()) for step in steps) and not is_dying:
        return Trend("oscillates")
    return Trend("unsettled")


def _decades(value: arb) -> arb:
    bound = value.abs_upper()
    return (bound.log() / arb(10).log()).mid() if bound > 0 else -(arb(2) ** 4096)


def _vanishes(rungs: list[Rung]) -> bool:
    """Judged by upper bounds, which are known even where the phase of an oscillation is lost."""
    rungs = list(rungs)
    while len(rungs) > 1 and not (
        balls.is_sharp(rungs[-1][1]) or rungs[-1][1].abs_upper() < rungs[-2][1].abs_upper()
    ):
        rungs.pop()
    if len(rungs) < 3 or rungs[-1][0] < _LEAST_EXPONENT:
        return False
    first, second, last = (value for _, value in rungs[-3:])
    if abs(last) < balls.NEGLIGIBLE and not abs(last) > abs(second):
        return True
    drop = _decades(second) - _decades(last)
    return bool(drop > _DECISIVE and drop > _UNABATED * (_decades(first) - _decades(second)) > 0)


def _changes_sign(graph: Graph, path: Path, element: int, sharp: list[Rung]) -> bool:
    """x · sin(x) can look one-signed on a few rungs, so try other phases."""
    if not any(node.op in ("sin", "cos", "tan", "remainder", "floor", "power") for node in graph.nodes):
        return False
    near = [rung for rung in sharp if rung[0] in NEAR]
    if len(near) < 3 or (sharp[-1][0] in FAR and not path.context.box.integer[path.column]):
        return False
    exponent, reference = near[-1]
    phases = [values_at(graph, path, exponent, fmpq(17 + i, 17))[element] for i in range(1, 12)]
    return any(value * reference < 0 for value in [*phases, near[-2][1]])


def _undefined(subject: Evaluator, path: Path, element: int, rungs: list[Rung]) -> Trend | None:
    """No real value near the limit. Overflow can also spoil a ball, so the function has to confirm it."""
    graph = subject.graph
    assert graph is not None
    lost = [exponent for exponent, _ in rungs if not any(v.is_finite() for k, v in rungs if k >= exponent)]
    if not lost or lost[0] not in NEAR:
        return None
    point = path.at(np.array([math.sqrt(2) * 10.0 ** lost[0]]))
    output = subject.values(point, "real")[0]
    if np.isfinite(output[min(element, len(output) - 1)]) or point[0, path.column] == path.end:
        return None
    try:
        with np.errstate(over="raise", under="raise"):
            floats.evaluate(graph, point)
    except FloatingPointError:
        return None
    return Trend("undefined", rungs=[(repr(float(point[0, path.column])), "no real value")])


def is_still_turning(graph: Graph, path: Path, element: int) -> bool:
    """Whether the last rung that counts may come before the model's own scale, as in exp(-x * exp(-1e6)).

    The sign of that is a step of the formula that is tiny but growing, or huge but shrinking.
    """
    if balls.is_sharp(values_at(graph, path, FAR[-1])[element]):
        return False
    steps = Graph([node for node in graph.nodes if node.args])
    before, after = (values_at(steps, path, exponent) for exponent in NEAR[-2:])
    return any(
        (0 < 2 * abs(a) < abs(b) < 1e-3) or (abs(a) > 2 * abs(b) > 1e3)
        for a, b in zip(before, after, strict=True)
    )


def rounding_of_constants(graph: Graph, path: Path, element: int) -> float:
    """How far the limit moves when constants such as log(2), which a float only comes near, are nudged."""
    for exponent in reversed(NEAR):
        if balls.is_sharp(base := values_at(graph, path, exponent)[element]):
            return sum(
                roundings * float(abs(change).mid())
                for number, roundings in _rounded_constants(graph).items()
                if (change := values_at(graph, path, exponent, nudged=number)[element] - base).is_finite()
            )
    return 0.0


def _rounded_constants(graph: Graph) -> dict[float, float]:
    """The constants that use all the digits of their dtype, each with its epsilon in float64 epsilons."""
    found: dict[float, float] = {}
    for node in graph.nodes:
        if node.op == "constant" and math.isfinite(node.value):
            eps = EPSILON.get(node.dtype, EPSILON["float64"])
            fewer_digits = float(f"{node.value:.{int(-math.log10(eps)) - 2}e}")
            if meaning(node.value).is_rounded or (eps > EPSILON["float64"] and fewer_digits != node.value):
                found[node.value] = max(found.get(node.value, 0.0), eps / EPSILON["float64"])
    return found


def _readable(sharp: list[Rung]) -> list[Rung]:
    """The rungs to print: the near ones, unless the value still moves after them."""
    readable = [rung for rung in sharp if rung[0] <= 64 and (1e-300 < abs(rung[1]) < 1e300 or rung[0] <= 2)]
    is_late = (
        readable
        and 1e-300 < abs(sharp[-1][1]) < 1e300
        and abs(sharp[-1][1] - readable[-1][1]) > 1e-3 * abs(readable[-1][1])
    )
    return [*readable[-2:], sharp[-1]] if is_late else readable[-3:]


def _shown(path: Path, rung: Rung) -> tuple[str, str]:
    exponent, value = rung
    power = str(exponent) if exponent in NEAR else f"(1e{len(str(exponent)) - 1})"
    if math.isinf(path.end):
        place = f"{'-' if path.end < 0 else ''}1.4e{power}"
    else:
        sign = "-" if path.moves[0].side == -1 else "+"
        place = f"{path.end:.6g} {sign} 0.7e-{power}" if path.end else f"{sign.strip('+')}0.7e-{power}"
    shown = balls.to_float(value)
    return place, "almost 0" if 0 < abs(shown) < 1e-300 else f"{shown:.6g}"
