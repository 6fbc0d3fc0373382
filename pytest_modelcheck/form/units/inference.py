"""The graph read in units: each node gets every reading that its literals allow."""

import itertools
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..box import Mask
from ..graph.node import Node
from ..graph.operations import OPERATIONS, read
from .algebra import MOST_CONVERSIONS, ONE, ORIGIN, PURE, UNFAMILIAR, ZERO, Exponent, Reading, Unit, distinct
from .draws import as_read
from .literals import Literals, fits_any_unit
from .plain_literals import in_another_unit, on_another_scale, right_angles, rounded
from .problem import Problem, columns_in, takes_terms
from .solver import Solver

_MOST_READINGS = 256

# None fits any unit, as 0 does.
Readings = list[Reading] | None
Pair = tuple[Reading, Reading]
Pins = Mapping[Hashable, int]


@dataclass
class Clash(Exception):
    """At `node`, the operand `found` should have been read as `wanted`, which is what `other` is."""

    kind: Literal["unlike", "impure", "shifted", "output"]
    node: Node
    operand: Node
    found: list[Reading]
    wanted: list[Reading]
    other: Node | None = None
    element: int = 0

    @property
    def is_of_dimension(self) -> bool:
        """Whether no conversion factor could mend it."""
        return not any(not (a.unit / b.unit).dimension for a in self.found for b in self.wanted)


def _gaps(pair: Pair) -> list[Unit]:
    return [pair[0].unit / pair[1].unit, pair[0].shift / pair[1].shift]


def _pairs(left: Sequence[Reading], right: Sequence[Reading]) -> list[Pair]:
    return sorted(itertools.product(left, right), key=lambda pair: pair[0].conversions + pair[1].conversions)


def _plainer(pair: Pair) -> Reading:
    return min(pair, key=lambda reading: reading.conversions)


class Attempt:
    """One reading of the whole graph. It ends with a `clash`, or with none.

    A value that is used twice and can be read in several ways takes the one in `pins`, or with `pin_rest`
    that of its site or the plainest. Otherwise it keeps them all, and `unsettled` counts them.
    """

    def __init__(
        self, problem: Problem, literals: Literals, choices: Sequence[int], pins: Pins, *, pin_rest: bool
    ) -> None:
        self._pins, self._pin_rest = pins, pin_rest
        self.unsettled: dict[tuple[Hashable, Hashable], int] = {}
        self.problem, self.literals, self._values = problem, literals, problem.values
        self.solver = Solver(choices)
        self.readings: dict[Node, Readings] = {}
        self.is_exhaustive = True
        self.clash: Clash | None = None
        try:
            results = read(problem.graph, "units", self._read)
            for element, output in enumerate(problem.graph.outputs):
                self._check_output(element, output, results[output])
        except Clash as clash:
            self.clash = clash

    @property
    def rests_on_draws(self) -> bool:
        """Whether some unit has an exponent that is not a literal, and so is known only at the draws."""
        return any(
            found[0].unit.varies
            or found[0].shift.varies
            or (node.op == "power" and found[0].unit.powers and self.problem.numbers[node.args[1]] is None)
            for node, found in self.readings.items()
            if found
        )

    def reading_of(self, node: Node) -> Readings:
        return self.readings.get(as_read(node))

    def _check_output(self, element: int, output: Node, found: Readings) -> None:
        if (value := self.problem.numbers[output]) is not None and not output.args:
            found = None if fits_any_unit(value, is_term=True) else self.literals.readings(value, None)
        wanted = [self.problem.declaration.outputs[element]]
        if found is not None and not self.solver.keep(_pairs(found, wanted), _gaps):
            raise Clash(
                "output", output, output, self._resolved(found), self._resolved(wanted), None, element
            )

    def _read(self, node: Node, args: list[Readings]) -> Readings:
        if node.args:
            operands = [self._operand(node, position, found) for position, found in enumerate(args)]
            rule = OPERATIONS[node.op].units
            result: Readings = getattr(self, f"_{node.op if rule == 'own' else rule}")(node, *operands)
        else:
            result = [self.problem.columns.get(int(node.value), PURE) if node.op == "input" else PURE]
        if result is not None and len(result) > 1:
            result = distinct(result)
            self.is_exhaustive &= len(result) <= _MOST_READINGS
            result = self._pinned(node, result[:_MOST_READINGS])
        self.readings[node] = result
        return result

    def _pinned(self, node: Node, found: list[Reading]) -> list[Reading]:
        if len(found) == 1 or node not in self.problem.shared:
            return found
        # The elements of an array and the turns of a loop are settled together.
        value = node.site, tuple((reading.unit.key, reading.shift.key) for reading in found)
        if value in self._pins or self._pin_rest:
            return [found[self._pins.get(value, self._pins.get(node.site, 0)) % len(found)]]
        self.unsettled[value] = len(found)
        return found

    def _operand(self, node: Node, position: int, found: Readings) -> Readings:
        operand = node.args[position]
        if (value := self.problem.numbers[operand]) is not None:
            if fits_any_unit(value, is_term=takes_terms(node)) or (node, position) in self.problem.stand_ins:
                return None
            if not operand.args:
                return self.literals.readings(value, node, position)
        return found and self._resolved(found)

    def _resolved(self, readings: Sequence[Reading]) -> list[Reading]:
        return [self.solver.resolved(reading) for reading in readings]

    def _require(
        self,
        kind: Literal["impure", "shifted"],
        node: Node,
        position: int,
        found: list[Reading],
        gaps: Callable[[Reading], list[Unit]],
    ) -> list[Reading]:
        if kept := self.solver.keep(found, gaps):
            return self._resolved(kept)
        wanted = [PURE] if kind == "impure" else [Reading(found[0].unit)]
        raise Clash(kind, node, node.args[position], self._resolved(found), wanted)

    def _unshifted(self, node: Node, position: int, found: list[Reading]) -> list[Reading]:
        return [
            r._replace(shift=ONE)
            for r in self._require("shifted", node, position, found, lambda r: [r.shift])
        ]

    def _unitless(self, node: Node, position: int, found: list[Reading]) -> list[Reading]:
        """A pure number, or the logarithm of a quantity."""
        found = self._require("impure", node, position, found, lambda r: [r.unit])
        return self._unshifted(node, position, found) if ORIGIN in found[0].shift.powers else found

    def _pure(self, node: Node, *operands: Readings) -> Readings:
        for position, found in enumerate(operands):
            if found is not None:
                self._unshifted(node, position, self._unitless(node, position, found))
        return [PURE]

    def _drop(self, node: Node, found: Readings, *_: Readings) -> Readings:
        if node.op == "sign" and found is not None:
            self._beside_zero(node, 0, found)
        return [PURE]

    def _keep(self, node: Node, found: Readings) -> Readings:
        return self._unshifted(node, 0, found) if found and node.op == "absolute" else found

    def _negative(self, node: Node, found: Readings) -> Readings:
        return found and [reading.negated() for reading in found]

    def _beside_zero(self, node: Node, position: int, found: list[Reading]) -> list[Reading]:
        """log(price) > 0 is price > 1, which hides a unit."""
        return self._require("shifted", node, position, found, lambda r: [r.shift.without(ORIGIN)])

    def _alike(self, node: Node, left: list[Reading], right: list[Reading], *, shifts: bool) -> list[Pair]:
        """The readings in which the last two operands have one unit."""
        first, second = node.args[-2:]
        if (value := self.problem.numbers[first]) is not None:
            left = [*left, *right_angles(value, right)]
        if (value := self.problem.numbers[second]) is not None:
            right = [*right, *right_angles(value, left)]
        if kept := self.solver.keep(_pairs(left, right), _gaps if shifts else lambda pair: _gaps(pair)[:1]):
            return kept
        left, right = self._resolved(left), self._resolved(right)
        if self.problem.numbers[first] is not None:
            raise Clash("unlike", node, first, left, right, second)
        raise Clash("unlike", node, second, right, left, first)

    def _match(self, node: Node, left: Readings, right: Readings) -> Readings:
        if left is None or right is None:
            found, position = (right, 1) if left is None else (left, 0)
            is_zero = node.op != "where" and self.problem.numbers[node.args[1 - position]] == 0
            return self._beside_zero(node, position, found) if found and is_zero else found
        for found, other in ((left, node.args[-1]), (right, node.args[-2])):
            value = self.problem.numbers[other]
            if value is not None and any(on_another_scale(found, -value)):  # freezing point, on this scale
                return found
        return [_plainer(pair) for pair in self._alike(node, left, right, shifts=True)]

    def _compare(self, node: Node, left: Readings, right: Readings) -> Readings:
        self._match(node, left, right)
        return [PURE]

    def _where(self, node: Node, _: Readings, left: Readings, right: Readings) -> Readings:
        try:
            return self._match(node, left, right)
        except Clash:
            # Under `if n == 1`, USD**n is USD: each branch has to be right only where it is taken.
            test = self._values[node.args[0]]
            is_of_exponents = columns_in(node.args[:1]) <= self.problem.exponent_columns
            if not (left and right and is_of_exponents and (left[0].unit.varies or right[0].unit.varies)):
                raise
            if not test.varies:
                return left if test.value else right
        taken = test.value != 0
        return [
            Reading(
                _either(a.unit, b.unit, taken),
                _either(a.shift, b.shift, taken),
                a.conversions + b.conversions,
            )
            for a, b in _pairs(left, right)
        ]

    def _subtract(self, node: Node, left: Readings, right: Readings) -> Readings:
        return self._add(node, left, right, sign=-1)

    def _add(self, node: Node, left: Readings, right: Readings, sign: int = 1) -> Readings:
        def signed(reading: Reading) -> Reading:
            return reading if sign > 0 else reading.negated()

        if left is None or right is None:
            return left or (right and list(map(signed, right)))
        first, second = (self.problem.numbers[arg] for arg in node.args)
        rescaled = [] if second is None else self._rescaled(left, sign * second)
        rescaled += [] if first is None else self._rescaled(list(map(signed, right)), first)
        try:
            pairs = self._alike(node, left, right, shifts=False)
        except Clash:
            if not rescaled:
                raise
            pairs = []
        return rescaled + [_plainer((a, b))._replace(shift=a.shift * signed(b).shift) for a, b in pairs]

    def _rescaled(self, found: list[Reading], added: float) -> list[Reading]:
        logarithms = in_another_unit(found, added) if self.literals.convert else ()
        return [*on_another_scale(found, added), *logarithms]

    def _divide(self, node: Node, left: Readings, right: Readings) -> Readings:
        if left is None or right is None:
            return None
        if (inner := rounded(node, self.problem.numbers.get)) is not None:
            return self._resolved(self.reading_of(inner) or left)
        inverses = [r._replace(unit=r.unit.inverse) for r in self._unshifted(node, 1, right)]
        return self._product(left, inverses, lambda: self._values[node.args[1]].inverse())

    def _multiply(self, node: Node, left: Readings, right: Readings) -> Readings:
        if left is None or right is None:
            return None
        # Only one side may carry a shift: the one whose shift is least likely to be solved away.
        if _firmness(left[0].shift) < _firmness(right[0].shift):
            return self._product(right, self._unshifted(node, 0, left), lambda: self._values[node.args[0]])
        return self._product(left, self._unshifted(node, 1, right), lambda: self._values[node.args[1]])

    def _product(self, left: list[Reading], right: list[Reading], value: Callable[[], Exponent]) -> Readings:
        pairs = _pairs(left, right)
        most = _conversions(*pairs[0]) + MOST_CONVERSIONS
        pairs = [pair for pair in pairs if _conversions(*pair) <= most]
        self.is_exhaustive &= len(pairs) <= 4 * _MOST_READINGS
        return [
            Reading(a.unit * b.unit, a.shift ** value() if a.shift.powers else ONE, _conversions(a, b))
            for a, b in pairs[: 4 * _MOST_READINGS]
        ]

    def _power(self, node: Node, base: Readings, exponent: Readings) -> Readings:
        if exponent is not None:
            exponent = self._unitless(node, 1, exponent)
        if base is None:
            return None if self.problem.numbers[node.args[1]] else [PURE]
        base = self._unshifted(node, 0, base) if self.problem.numbers[node.args[1]] != 1 else base
        if exponent is not None and exponent[0].shift.powers:  # 10 ** log10(price)
            self._require("impure", node, 0, base, lambda r: [r.unit])
            log_base = Exponent(np.log(self._values[node.args[0]].value))
            return [Reading(r.shift**log_base, conversions=r.conversions) for r in exponent]
        return [r._replace(unit=r.unit ** self._values[node.args[1]]) if r.unit.powers else r for r in base]

    def _exp(self, node: Node, found: Readings) -> Readings:
        return [Reading(r.shift, ONE, r.conversions) for r in self._unitless(node, 0, found or [PURE])]

    def _log(self, node: Node, found: Readings) -> Readings:
        return found and [Reading(ONE, r.unit, r.conversions) for r in self._unshifted(node, 0, found)]


def _conversions(a: Reading, b: Reading) -> int:
    """The count for a product. An unfamiliar factor, like 2.54, is familiar the second time."""
    repeats = min(a.conversions, b.conversions) >= UNFAMILIAR and any(
        x.is_number and x in a.unit.powers for x in b.unit.powers
    )
    return a.conversions + b.conversions - repeats * (UNFAMILIAR - 1)


def _firmness(shift: Unit) -> int:
    return (
        0 if shift.is_one else 1 if len(shift.unknowns) == len(shift.powers) else 2 if shift.unknowns else 3
    )


def _either(a: Unit, b: Unit, taken: Mask) -> Unit:
    return Unit(
        (atom, Exponent(np.where(taken, a.powers.get(atom, ZERO).value, b.powers.get(atom, ZERO).value)))
        for atom in a.powers | b.powers
    )
