"""Units as products of named atoms, with exponents that may depend on the model's arguments."""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

# How far a literal may be from the factor that it stands for: 2.2 pounds to the kilogram is near enough.
TOLERANCE = 0.0025
# Months and years have several lengths: 30 days, 52 weeks, 360 days.
CALENDAR_TOLERANCE = 0.02
_ROUNDING = 1e-10


class Exponent:
    """A number, or an array with one for each draw of the arguments.

    `size` is that of the terms that it was summed from, which tells a cancellation from a small value.
    """

    __slots__ = ("size", "value")

    def __init__(self, value: Any, size: Any = None) -> None:
        self.value = value
        self.size = abs(value) if size is None else size

    def plus(self, other: "Exponent") -> "Exponent":
        return Exponent(self.value + other.value, self.size + other.size)

    def times(self, other: "Exponent") -> "Exponent":
        size = self.size * abs(other.value) + abs(self.value) * (other.size - abs(other.value))
        return Exponent(self.value * other.value, size)

    def inverse(self) -> "Exponent":
        return Exponent(np.divide(1.0, self.value))

    @property
    def varies(self) -> bool:
        return isinstance(self.value, np.ndarray)

    def is_within(self, allowed: Any = 0.0) -> bool:
        """Whether it is that near to zero at every draw where it has a value."""
        is_small = abs(self.value) <= allowed + _ROUNDING * self.size
        if not self.varies:
            return bool(is_small) and math.isfinite(self.value)
        is_known = np.isfinite(self.value) & np.isfinite(self.size)
        return bool(is_known.any() and is_small[is_known].all())

    def constant(self) -> float | None:
        """Its one value, if it is the same at every draw."""
        known = np.ravel(self.value)[np.isfinite(np.ravel(self.value))]
        return float(known[0]) if known.size and self.plus(Exponent(-known[0])).is_within() else None


ZERO, MINUS_ONE = Exponent(0.0), Exponent(-1.0)


@dataclass(frozen=True, eq=False)
class Atom:
    """A named unit: `exp(log_scale)` times a product of base dimensions."""

    name: str
    dimension: Mapping[str, float] = field(default_factory=dict)
    log_scale: float = 0.0
    tolerance: float = TOLERANCE
    is_number: bool = False
    is_unknown: bool = False


# In a shift, its exponent is what has to be added to the value to measure it from absolute zero.
ORIGIN = Atom("origin", {"origin": 1})
TEMPERATURE = "[temperature]"
KELVIN = Atom("K", {TEMPERATURE: 1})


class Unit:
    """A product of powers of atoms. It is never changed once made."""

    def __init__(self, powers: Iterable[tuple[Atom, Exponent]] = ()) -> None:
        self.powers: dict[Atom, Exponent] = {}
        for atom, exponent in powers:
            total = self.powers[atom].plus(exponent) if atom in self.powers else exponent
            if total.is_within():
                self.powers.pop(atom, None)
            else:
                self.powers[atom] = total

    @staticmethod
    def of(atom: Atom, exponent: float = 1.0) -> "Unit":
        return Unit([(atom, Exponent(exponent))])

    def __mul__(self, other: "Unit") -> "Unit":
        if not (self.powers and other.powers):
            return self if self.powers else other
        return Unit([*self.powers.items(), *other.powers.items()])

    def __truediv__(self, other: "Unit") -> "Unit":
        return ONE if self is other else self * other.inverse

    def __pow__(self, exponent: Exponent) -> "Unit":
        return Unit((atom, own.times(exponent)) for atom, own in self.powers.items()) if self.powers else self

    @cached_property
    def inverse(self) -> "Unit":
        return self**MINUS_ONE

    def without(self, atom: Atom) -> "Unit":
        return Unit(item for item in self.powers.items() if item[0] is not atom)

    @cached_property
    def unknowns(self) -> list[Atom]:
        return [atom for atom in self.powers if atom.is_unknown]

    @cached_property
    def dimension(self) -> dict[str, Exponent]:
        totals: dict[str, Exponent] = {}
        for atom, exponent in self.powers.items():
            for base, power in atom.dimension.items():
                totals[base] = totals.get(base, ZERO).plus(exponent.times(Exponent(power)))
        return {base: total for base, total in totals.items() if not total.is_within()}

    @cached_property
    def log_scale(self) -> Exponent:
        total = ZERO
        for atom, exponent in self.powers.items():
            total = total.plus(exponent.times(Exponent(atom.log_scale)))
        return total

    @property
    def is_one(self) -> bool:
        if not self.powers:
            return True
        if self.unknowns or self.dimension:
            return False
        allowed = 0.0
        for atom, exponent in self.powers.items():
            allowed = np.maximum(allowed, atom.tolerance * abs(exponent.value))
        return self.log_scale.is_within(allowed)

    @property
    def varies(self) -> bool:
        return any(exponent.varies for exponent in self.powers.values())

    @cached_property
    def key(self) -> Hashable:
        """Equal for units that are written alike."""
        return frozenset(
            (atom, exponent.value.tobytes() if exponent.varies else exponent.value)
            for atom, exponent in self.powers.items()
        )


ONE = Unit()


@lru_cache(maxsize=4096)
def factor(number: float) -> Unit:
    """The unit that is this many times 1."""
    return ONE if number == 1 else Unit.of(Atom(f"{number:g}", log_scale=math.log(number), is_number=True))


class Reading(NamedTuple):
    """One way to read a value: a number of `unit`s, plus the logarithm of `shift`.

    log(price) has the shift USD. `conversions` counts the literals that were taken for conversion factors,
    an unfamiliar one `UNFAMILIAR` times.
    """

    unit: Unit = ONE
    shift: Unit = ONE
    conversions: int = 0

    def negated(self) -> "Reading":
        return self._replace(shift=self.shift.inverse)


PURE = Reading()
MOST_CONVERSIONS, UNFAMILIAR = 8, 3


def unknown(name: str) -> Reading:
    """The reading of a "?", whose unit and shift are both to be solved for."""
    unit, shift = (Unit.of(Atom(f"[{name}]", is_unknown=True)) for _ in range(2))
    return Reading(unit, shift)


def distinct(readings: Iterable[Reading]) -> list[Reading]:
    """Each reading once, the plainest first."""
    found: dict[Hashable, Reading] = {}
    for reading in sorted(readings, key=lambda reading: reading.conversions):
        found.setdefault((reading.unit.key, reading.shift.key), reading)
    return list(found.values())
