"""The results of statsmodels."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from ....errors import DeclarationError
from ...fit import Fit
from ...values import Values, as_floats
from ..coefficients import coefficients_named
from ..predictors import statsmodels_predictions
from ..regression import Columns, optional, regression_fit
from ..verification import Misread

# A response in other units. One under a function, such as a log, may be on the scale of the truth.
_RESCALED = re.compile(r"I\([^()]*[-+*/][^()]*\)|(center|scale|standardize)\(\w+\)")


def read(result: Any, truth: Values | None, level: float) -> Fit | None:
    if not hasattr(result, "params"):
        if hasattr(result, "endog") and hasattr(result, "fit"):
            raise DeclarationError(
                f"fit returned an unfitted {type(result).__name__}. Call its fit method, as in "
                "sm.OLS(y, X).fit()."
            )
        return None
    if isinstance(result.params, Mapping):  # exponential smoothing
        return Fit(result.params)
    estimate = as_floats(result.params)
    parts = {
        "estimate": estimate,
        "se": optional(lambda: as_floats(result.bse)),
        "pvalue": optional(lambda: as_floats(result.pvalues)),
    }
    predict = partial(statsmodels_predictions, result) if _is_regression(result) else None
    if estimate.ndim > 1:
        return Fit(**parts, predict=predict)
    parts["low"], parts["high"] = optional(lambda: as_floats(result.conf_int(1 - level)).T, (None, None))
    columns = {part: column for part, column in parts.items() if np.shape(column) == estimate.shape}
    names = _statsmodels_names(result, len(estimate))
    if hasattr(result, "fe_params"):
        columns, names = _mixed_model(result, columns, names, truth)
    if truth and truth.probe and _RESCALED.fullmatch(response := str(result.model.endog_names)):
        # Its predictions are rescaled alike, so they cannot show it.
        raise Misread(
            f"The fit's coefficients are for {response}, and the Simulator's parameters are for y. "
            f"Give the truth in the fit's terms, as in truth={{{names[-1]!r}: ...}}."
        )
    coefficients = coefficients_named(names, by_user=hasattr(result.params, "index"))
    return regression_fit(columns, coefficients, truth, result, predict)


def _is_regression(result: Any) -> bool:
    """A time series model predicts from dates, not from features."""
    return getattr(result.model, "exog", None) is not None and not hasattr(result, "forecast")


def _statsmodels_names(result: Any, count: int) -> list[str]:
    sources: list[Callable[[], Any]] = [
        lambda: result.params.index,
        lambda: result.param_names,
        lambda: result.model.data.param_names,
    ]
    for source in sources:
        with suppress(AttributeError, TypeError):
            if len(set(names := [str(name) for name in source()])) == len(names) == count:
                return names
    return [f"x{k + 1}" for k in range(count)]


def _mixed_model(
    result: Any, columns: Columns, names: list[str], truth: Values | None
) -> tuple[Columns, list[str]]:
    """MixedLM keeps its variances divided by the residual variance, after the fixed effects."""
    fixed = len(result.fe_params)
    is_fixed = np.arange(len(names)) < fixed
    # Its errors and intervals are those of the ratios. Scaled up, they would not be those of the variances.
    factors = {"estimate": result.scale, "pvalue": 1}
    columns = {
        part: column * np.where(is_fixed, 1, factors.get(part, np.nan)) for part, column in columns.items()
    }
    if truth and truth.numbers.size <= fixed and not set(truth.names) & set(names[fixed:]):
        return {part: column[:fixed] for part, column in columns.items()}, names[:fixed]
    return columns, names
