"""The units of a model's arguments agree with each other, and give the unit of its output."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from ...domains import is_number
from ...errors import DeclarationError
from ...result import Result
from ..context import CheckContext
from ..model import Model
from ..units.declaration import Spelled, spell, spellings_in
from ..units.verdict import judge_units
from .base import FormCheck

MOST_CONSTANTS = 100


@dataclass(frozen=True, init=False)
class units(FormCheck):
    """With its arguments in these units, the model is consistent and gives `output`.

    Scale counts as well as dimension: kilometres cannot be added to metres unless the code converts them.

    Parameters
    ----------
    output : str, pint.Unit, list or dict
        The unit of the output, such as ``"USD/week"``. A list or a dict gives one for each of its parts.
    **units : str, pint.Unit, list or dict
        The unit of each numeric argument. ``""`` is a pure number, and ``"?"`` has the unit inferred.

    Examples
    --------
    >>> model = mc.Model(lambda speed, t: speed * t, speed=(0, 120), t=(0, 90))
    >>> (result,) = mc.run(model, mc.units("km", speed="km/h", t="min"))
    >>> print(result.message.splitlines()[0])
    model gives km*min/h, not km
    """

    output: Spelled
    arguments: Mapping[str, Spelled]
    literals: Mapping[float, Spelled]

    def __init__(self, output: Any = None, /, **units: Any) -> None:
        if output is None:
            raise DeclarationError(
                'units needs the unit of the output first, as in units("USD", price="USD").'
            )
        arguments = {name: spell(unit, name) for name, unit in units.items()}
        self._set(output=spell(output, "output"), arguments=arguments, literals={})
        is_open = all(spelling.is_unknown for spelling in spellings_in(self.output))
        if is_open and not any(spelling.terms for spelling in spellings_in(list(arguments.values()))):
            raise DeclarationError(
                'units is given no unit but "?" and "", so the check could not fail. '
                "Declare the units that you know."
            )

    def constants(self, units: Mapping[float, Any]) -> Self:
        """Give units to numbers in the code. A round number with several uses may stay pure in some.

        Parameters
        ----------
        units : dict
            The unit of each number as it is written, as in ``{9.81: "m/s**2"}``. A list of units is for a
            number with several meanings.
        """
        if not isinstance(units, Mapping) or not 0 < len(units) <= MOST_CONSTANTS - len(self.literals):
            raise DeclarationError(
                f"constants takes a dict of 1 to {MOST_CONSTANTS} numbers with their units, "
                f'like {{100: "USD"}}, not {units!r:.200}.'
            )
        literals = dict(self.literals)
        for value, unit in units.items():
            if not is_number(value) or not 0 < abs(value) < math.inf:
                raise DeclarationError(
                    f"constants is given {value!r}, where it needs a number as it is in the code. "
                    "0 and infinity fit any unit already."
                )
            literals[float(value)] = spell(unit, f"constants[{value!r}]")
            if any(spelling.is_unknown for spelling in spellings_in(literals[float(value)])):
                raise DeclarationError(
                    f'constants cannot infer the unit of {value!r}: give one in place of "?".'
                )
        return self._with(literals=literals)

    def prepared(self, model: Model) -> Model:
        """A change of unit moves every number, in real rows too."""
        return super().prepared(model).with_numbers_freed()

    def judge(self, context: CheckContext) -> Result:
        return judge_units(context, self.output, self.arguments, self.literals)
