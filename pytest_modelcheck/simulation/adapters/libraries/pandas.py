"""A Series of regression coefficients."""

from typing import Any

from ...fit import Fit
from ...values import Values, as_floats
from ..coefficients import coefficients_named
from ..regression import regression_fit


def read(series: Any, truth: Values | None, level: float) -> Fit | None:
    """The `params` of a regression, which are named after a Simulator's columns and not its parameters."""
    if not (truth and truth.terms) or series.ndim != 1 or set(truth.names) & set(series.index):
        return None
    coefficients = coefficients_named(list(map(str, series.index)))
    if coefficients.intercept is None and not set(coefficients.names) & set(truth.terms().columns):
        return None
    return regression_fit({"estimate": as_floats(series)}, coefficients, truth)
