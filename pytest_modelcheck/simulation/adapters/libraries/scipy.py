"""The results of scipy's optimisers, tests and line fits."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from ...fit import Fit
from ...values import Values
from ..coefficients import Coefficients
from ..predictors import as_matrix
from ..regression import optional, regression_fit


def read(result: Any, truth: Values | None, level: float) -> Fit | None:
    if not getattr(result, "success", True):
        # Not a failed fit: BFGS reports a loss of precision at many a good optimum.
        warnings.warn(f"the optimiser reports: {result.message}", RuntimeWarning, stacklevel=1)
    if isinstance(result, dict):
        return next((Fit(result[name]) for name in ("x", "root") if name in result), None)
    if hasattr(result, "nllf"):
        return Fit(result.params)
    if hasattr(result, "slope") and hasattr(result, "intercept"):
        return _line(result, truth)
    if hasattr(result, "bootstrap_distribution"):
        return Fit(interval=tuple(result.confidence_interval))
    if not hasattr(result, "pvalue"):
        return None
    make_interval = getattr(result, "confidence_interval", None) or getattr(result, "proportion_ci", None)
    interval = optional(lambda: tuple(make_interval(level))) if make_interval else None
    estimate = getattr(result, "statistic", None)
    if hasattr(result, "df") and interval is not None:  # a t test estimates the mean, not its statistic
        estimate = np.mean(interval, axis=0) if np.isfinite(interval).all() else None
    return Fit(estimate, interval=interval, pvalue=result.pvalue)


def _line(result: Any, truth: Values | None) -> Fit:
    """`linregress`, `theilslopes` or `siegelslopes`. The p-value is the slope's."""
    columns = {"estimate": np.array([result.slope, result.intercept])}
    if hasattr(result, "intercept_stderr"):
        columns["se"] = np.array([result.stderr, result.intercept_stderr])
    coefficients = Coefficients(["slope", "intercept"], 1, ["slope"], unnamed=bool(truth and truth.terms))
    return replace(
        regression_fit(columns, coefficients, truth),
        pvalue=getattr(result, "pvalue", None),
        predict=lambda x: result.intercept + result.slope * np.ravel(as_matrix(x)),
    )
