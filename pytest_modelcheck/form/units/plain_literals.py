"""Places where the meaning of a literal is plain, so that nobody need declare it."""

import math
from collections.abc import Callable, Iterator, Sequence

from ..graph.node import Graph, Node
from ..graph.operations import COMPARISONS
from .algebra import KELVIN, ORIGIN, TEMPERATURE, ZERO, Reading, Unit, factor
from .literals import fits_any_unit

# Where the Kelvin, Celsius and Fahrenheit scales start, in kelvin, and how near 273 or 460 has to come.
_SCALE_STARTS = (0.0, 273.15, 459.67 / 1.8)
_NEAR_START = 0.2

Number = Callable[[Node], float | None]


def stand_ins_for_zero(graph: Graph, number: Number) -> set[tuple[Node, int]]:
    """Each operand that is a 1 put in the place of a zero, as in `where(u == 0, 1, u)` or `a / (u or 1)`."""
    tested = {u for node in graph.nodes if node.op == "where" for u in _tested_for_zero(node.args[0], number)}
    divided = {node.args[0] for node in graph.nodes if node.op == "divide" and node.args[1] in tested}
    found = set()
    for node in graph.nodes:
        if node.op == "divide" and number(node.args[1]) == 1 and node.args[0] in divided:
            found.add((node, 1))
        elif node.op == "where":
            for one, other in ((1, 2), (2, 1)):
                if number(node.args[one]) == 1 and node.args[other] in _tested_for_zero(node.args[0], number):
                    found.add((node, one))
    return found


def _tested_for_zero(test: Node, number: Number) -> Iterator[Node]:
    while test.op == "logical_not":
        test = test.args[0]
    if test.op not in COMPARISONS:
        yield test
        return
    for side, other in (test.args, test.args[::-1]):
        if (value := number(other)) is not None and abs(value) < 1 and fits_any_unit(value, is_term=True):
            yield from (side, *side.args) if side.op == "absolute" else (side,)


def rounded(node: Node, number: Number) -> Node | None:
    """The x of `round(x, 2)`, which is traced as `rint(x * 100) / 100`. Those two convert nothing."""
    integer, scale = node.args
    if integer.op == "rint" and (scaled := integer.args[0]).op == "multiply" and scaled.args[1] is scale:
        return scaled.args[0] if number(scale) is not None and number(scaled) is None else None
    return None


def in_another_unit(readings: Sequence[Reading], added: float) -> Iterator[Reading]:
    """A logarithm after adding this number, taken for that of a conversion: dBW is dBm less 30."""
    for unit, shift, conversions in readings:
        if shift.powers and not (shift.unknowns or ORIGIN in shift.powers) and abs(added) < 700:
            yield Reading(unit, shift / factor(math.exp(added)), conversions + 1)


def right_angles(value: float, readings: Sequence[Reading]) -> list[Reading]:
    """Beside an angle in degrees, 90, 180 and 360 are in degrees."""
    if value % 90 or abs(value) > 720:
        return []
    return [
        Reading(reading.unit, conversions=reading.conversions)
        for reading in readings
        if not (reading.unit.dimension or reading.unit.unknowns)
        and math.isclose(reading.unit.log_scale.constant() or 0, math.log(math.pi / 180))
    ]


def on_another_scale(readings: Sequence[Reading], added: float) -> Iterator[Reading]:
    """A temperature after adding this number, if that takes it to the start of another scale."""
    for unit, shift, conversions in readings:
        origin, log_degree = shift.powers.get(ORIGIN, ZERO).constant(), unit.log_scale.constant()
        is_temperature = not (unit / Unit.of(KELVIN)).dimension and TEMPERATURE in unit.dimension
        if not is_temperature or origin is None or log_degree is None or shift.without(ORIGIN).powers:
            continue
        degree = math.exp(log_degree)
        for start in _SCALE_STARTS:
            if abs((origin - added) * degree - start) <= _NEAR_START < abs(added * degree) / 2:
                named = (
                    Unit.of(KELVIN) if not start and math.isclose(degree, 1) and not unit.unknowns else unit
                )
                yield Reading(named, Unit.of(ORIGIN, start / degree), conversions)
