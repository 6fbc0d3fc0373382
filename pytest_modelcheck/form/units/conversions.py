"""The numbers in the code that are expected to convert units, and so may not be read as pure."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator

from ..graph.node import Node
from .algebra import Atom
from .literals import factors
from .problem import Problem

# Numbers that are seldom anything but a conversion: anywhere, beside a unit of time, and beside radians.
_EVIDENT = (1e3, 1e6, 1e9, 1e12, 1e-6, 1e-9, 1e-12, 3.6, 1440, 3600, 8760, 86400)
_OF_TIME = (24, 60, 365, 365.25)
_OF_ANGLES = (180, math.pi / 180, 180 / math.pi)
_LONGEST_PRODUCT = 100
_PRODUCTS = ("multiply", "divide", "negative", "absolute", "cast")


def expected_conversions(problem: Problem, *, converts: bool) -> list[float]:
    """`converts` is whether the units agree only with some number read as a conversion."""
    names = problem.declaration.names
    evident: list[float] = [*_OF_ANGLES] if names.has("radian") else []
    if converts:
        evident += [*_EVIDENT, *_repeated_conversions(problem)]
        evident += _OF_TIME if any(atom.dimension == {"[time]": 1} for atom in names.atoms) else ()
    written = {
        number
        for use in (problem.written_numbers if evident else [])
        for parts, rest in [factors(*use)]
        for number in [rest, *(part for part, _ in parts)]
    }
    return [x for x in dict.fromkeys(evident) if any(math.isclose(x, number) for number in written)]


def _repeated_conversions(problem: Problem) -> Iterator[float]:
    """Each factor between two declared units that one product applies twice, as (r / 100) / 100 does."""
    atoms = [*problem.declaration.names.atoms, Atom("1")]
    pairs = [(a, b) for a, b in itertools.combinations(atoms, 2) if a.dimension == b.dimension]

    def is_between_units(number: float) -> bool:
        size = abs(math.log(number))
        return any(
            abs(size - abs(a.log_scale - b.log_scale)) <= max(a.tolerance, b.tolerance) < size
            for a, b in pairs
        )

    for node in problem.numbers:
        if node.op in ("multiply", "divide"):
            used = [(x, power * math.log(x)) for x, power in literal_factors(problem, node, 1.0)]
            used = [(x, round(effect, 9)) for x, effect in used if is_between_units(x)]
            counts = Counter(effect for _, effect in used)
            yield from (x for x, effect in used if counts[effect] > 1)


def literal_factors(problem: Problem, root: Node, sign: float) -> Iterator[tuple[float, float]]:
    """The literals by which a node is multiplied, each with its power."""
    numbers, pending = problem.numbers, [(root, sign)]
    for _ in range(_LONGEST_PRODUCT):
        if not pending:
            return
        node, power = pending.pop()
        if node.op in _PRODUCTS:
            for position, arg in enumerate(node.args):
                own = -power if node.op == "divide" and position else power
                if (value := numbers.get(arg)) is None:
                    pending.append((arg, own))
                elif value and math.isfinite(value):
                    written, rest = factors(value, node, position)
                    parts = [*written, (float(f"{rest:.12g}"), 1.0)]
                    yield from (
                        (n, own * p) for n, p in parts if p and n != 1 and not math.isclose(n, math.pi)
                    )
        elif node.op == "sqrt" or (node.op == "power" and numbers.get(node.args[1])):
            pending.append((node.args[0], power * (numbers.get(node.args[-1]) or 0.5)))
