"""A table of coefficients, with their errors and intervals, as a `Fit`."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from ..fit import Fit
from ..values import Floats, Values, as_floats
from .coefficients import Coefficients, by_name, place
from .verification import verify

_PARTS = ("estimate", "se", "low", "high", "pvalue")
Columns = dict[str, Floats]  # some of those parts, each with a number a coefficient


def regression_fit(
    columns: Columns,
    coefficients: Coefficients,
    truth: Values | None,
    result: Any = None,
    predict: Callable[[Any], Any] | None = None,
) -> Fit:
    """Coefficients in the order of the truth where that can be worked out, and otherwise by name."""
    attributes = _attributes(result, truth, coefficients.names)
    if truth and not attributes and (placing := place(coefficients, truth)):
        verify(coefficients, placing, columns["estimate"], truth, predict)
        parts: dict[str, Any] = {part: column[placing.places] for part, column in columns.items()}
        parts["estimate"] *= placing.signs
        if "low" in parts:
            parts["low"], parts["high"] = np.sort(placing.signs * [parts["low"], parts["high"]], axis=0)
        parts = {part: Values(truth.layout, numbers) for part, numbers in parts.items()}
    else:
        parts = {part: by_name(coefficients, truth, column) for part, column in columns.items()}
        for name, value in attributes.items():
            for part, entries in parts.items():
                entries[name] = value if part == "estimate" else np.full(value.shape, np.nan)
    estimate, se, low, high, pvalue = map(parts.get, _PARTS)
    return Fit(estimate, se=se, interval=None if low is None else (low, high), pvalue=pvalue, predict=predict)


def _attributes(result: Any, truth: Values | None, known: Sequence[str]) -> dict[str, Floats]:
    """What else the user's truth names, such as `scale` or `median_survival_time_`."""
    names = [name for name in truth.names if name not in known] if truth and truth.terms is None else []
    found = {name: optional(partial(_number, result, name)) for name in names}
    return {name: value for name, value in found.items() if value is not None}


def _number(result: Any, name: str) -> Floats:
    return as_floats(getattr(result, name))


def optional(compute: Callable[[], Any], otherwise: Any = None) -> Any:
    """An extra that the library may be unable to give. A check that needs it finds it missing."""
    with suppress(Exception):
        return compute()
    return otherwise
