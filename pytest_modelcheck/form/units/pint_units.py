"""A pint Unit as a spelling. It means what its own registry says, whatever the name means to people."""

import math
from typing import Any

from ...errors import DeclarationError
from .syntax import Defined, Spelling, Term

# The roots of pint's own definitions. Any other is the user's, such as a currency, and is read as a word.
_ROOTS = {"meter", "second", "gram", "ampere", "kelvin", "mole", "candela", "radian", "count", "bit"}


def spelling_of(unit: Any, label: str) -> Spelling:
    label, powers = f"{label}={str(unit)!r}", dict(_quantity(1.0, unit).unit_items())
    terms: list[Term] = []
    logarithm = 0.0
    for name, exponent in powers.items():
        zero, one, two = (_quantity(x, type(unit)(name)).to_root_units() for x in (0.0, 1.0, 2.0))
        size = one.magnitude - zero.magnitude
        if not math.isclose(two.magnitude - one.magnitude, size):  # a level, as dBm is of milliwatts
            if powers != {name: 1}:
                raise DeclarationError(
                    f'{label} has the logarithmic unit {name} inside a product. Write it as text: "dB/km".'
                )
            size, logarithm = zero.magnitude, 1 / math.log(one.magnitude / zero.magnitude)
        roots = dict(one.unit_items())
        own = [(root, float(power * exponent)) for root, power in roots.items() if root not in _ROOTS]
        dimension = {
            base: float(power)
            for root, power in roots.items()
            if root in _ROOTS
            for base in type(unit)(root).dimensionality
        }
        if "bit" in roots:  # information is a dimension here, as it is in text
            dimension["bit"] = float(roots["bit"])
        origin = 0.0 if logarithm else zero.magnitude / size
        word = f"reference_of_{name}" if logarithm else name
        if dimension or size != 1 or not own:
            terms.append(
                (Defined(word, tuple(dimension.items()), math.log(abs(size)), origin), float(exponent))
            )
        terms += own
    return Spelling(label, tuple(terms), logarithm)


def _quantity(magnitude: float, unit: Any) -> Any:
    """Not by multiplying, which pint refuses for degrees Celsius and for levels."""
    return type(1 * type(unit)(""))(magnitude, unit)
