"""The fitted models of DoubleML, which estimate an effect for each treatment."""

from typing import Any

from ....errors import DeclarationError
from ...fit import Fit
from ...values import Values, as_floats
from ..coefficients import Coefficients
from ..regression import regression_fit


def read(result: Any, truth: Values | None, level: float) -> Fit | None:
    if not (hasattr(result, "confint") and hasattr(type(result), "summary")):
        return None
    if (summary := result.summary).empty:
        raise DeclarationError(f"fit returned an unfitted {type(result).__name__}. Call its fit method.")
    if "std err" not in summary:
        return None
    names = list(map(str, summary.index))
    low, high = as_floats(result.confint(level=level)).T[[0, -1]]
    parts = {"estimate": "coef", "se": "std err", "pvalue": "P>|t|"}
    columns = {part: as_floats(summary[column]) for part, column in parts.items()} | {
        "low": low,
        "high": high,
    }
    return regression_fit(columns, Coefficients(names, None, names, unnamed=False), truth, result)
