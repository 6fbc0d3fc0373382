"""The coefficients of `np.polyfit`, which come with the highest power first and with no names."""

from typing import Any

import numpy as np

from ..fit import Fit
from ..values import Floats, Term, Values, as_floats
from .predictors import as_matrix

_ROUNDING = 1e-8


class HighestFirst(np.ndarray[Any, Any]):
    """Coefficients that were seen to be in that order."""


def marked(output: Any, data: Any) -> Any:
    """The same output, whose coefficients are `HighestFirst` if they fit the data when read so.

    The fit may have reversed them, or called the `polyfit` of `numpy.polynomial`, which has the other order.
    """
    first, *rest = output if type(output) is tuple and output else [output]
    if not (type(first) is np.ndarray and first.ndim == 1 and isinstance(data, tuple) and len(data) == 2):
        return output
    try:
        x, y = as_floats(as_matrix(data[0])).ravel(), as_floats(data[1])
        predicted = np.polyval(first, x).reshape(y.shape)
    except (TypeError, ValueError):
        return output
    # Least squares with a constant leaves residuals that sum to 0.
    if abs((y - predicted).sum()) > _ROUNDING * np.abs(y).sum():
        return output
    return (first.view(HighestFirst), *rest) if type(output) is tuple else first.view(HighestFirst)


def by_power(fit: Fit, truth: Values | None) -> Fit:
    """In the order and with the signs of a `Simulator`'s parameters, if each multiplies one of the powers."""
    if not (isinstance(fit.estimate, HighestFirst) and truth and truth.terms):
        return fit
    terms = [term for term in truth.terms().each if term]
    powers, degree = list(map(_power, terms)), len(fit.estimate) - 1
    if len(terms) != truth.numbers.size or sorted(powers) != list(range(degree + 1)):
        return fit
    places, signs = degree - np.array(powers), np.array([term.sign for term in terms])
    estimate: Floats = np.asarray(fit.estimate)[places] * signs
    return Fit(estimate, se=None if fit.se is None else fit.se[places])


def _power(term: Term) -> int:
    """-1 for a term that is no power."""
    if term.is_constant or term.is_plain:
        return int(not term.is_constant)
    return int(term.word) if len(term.columns) == 1 and term.word in ("2", "3") else -1
