"""The instrumental-variable, panel and system regressions of linearmodels, and its tests."""

from typing import Any

from ....errors import DeclarationError
from ...fit import Fit
from ...values import Values, as_floats
from ..coefficients import coefficients_named
from ..regression import regression_fit


def read(result: Any, truth: Values | None, level: float) -> Fit | None:
    if hasattr(result, "pval"):
        return Fit(pvalue=result.pval)
    if not hasattr(result, "conf_int"):
        if hasattr(result, "fit"):
            raise DeclarationError(f"fit returned an unfitted {type(result).__name__}. Call its fit method.")
        return None
    low, high = as_floats(result.conf_int(level)).T
    parts = {"estimate": result.params, "se": result.std_errors, "pvalue": result.pvalues}
    columns = {part: as_floats(column) for part, column in parts.items()} | {"low": low, "high": high}
    return regression_fit(columns, coefficients_named(list(map(str, result.params.index))), truth, result)
