"""The check of the value at a point."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from ...errors import require_number
from ...result import Result
from ..context import CheckContext, Expected, require_expected
from ..messages import describe, listed
from ..search.falsify import falsify
from .base import FormCheck
from .equality import RTOL, Equality, EqualityWording
from .reduces_to import pinned, require_assignments


@dataclass(frozen=True)
class known_value(FormCheck):
    """The model gives `value` where the arguments are as in `at`, whatever the others are.

    Parameters
    ----------
    value : float, array, str or callable
        A number or array, an argument's name, or a function of the arguments that it names.
    at : dict
        Values by argument name. A value may also be another argument's name, or a function of arguments.
    rtol : float, default 1e-9
        The relative difference that is allowed.

    Examples
    --------
    >>> model = mc.Model(lambda t, start: start * 1.05**t, t=(0, 30), start=(1, 9))
    >>> print(mc.run(model, mc.known_value("start", at={"t": 0}))[0].message)
    model gives start at t = 0
    ...
    """

    value: Expected
    _: KW_ONLY
    at: Mapping[str, Any]
    rtol: float = RTOL

    def __post_init__(self) -> None:
        self._set(value=require_expected("value", self.value), at=require_assignments("at", self.at))
        require_number("rtol", self.rtol, at_least=0, below=1)

    def id_parts(self) -> list[object]:
        return list(self.at)

    def judge(self, context: CheckContext) -> Result:
        context, ties = pinned(context, self.at, "known_value", keep_where=False)
        name, value = context.model.name, describe(self.value)
        at = listed([f"{key} = {describe(x) if np.ndim(x) == 0 else '...'}" for key, x in self.at.items()])
        words = f"{name} gives {value} at {at}", f"{name} does not give {value} at {at}", "should give"
        claim = Equality(context, context.comparable(self.value, "known_value"), self.rtol, ties)
        return falsify(EqualityWording(claim, *words))
