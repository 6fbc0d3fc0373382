"""The fitters and tests of lifelines."""

from typing import Any

from ...fit import Fit
from ...values import Values, as_floats
from ..coefficients import Coefficients
from ..regression import optional, regression_fit


def read(fitter: Any, truth: Values | None, level: float) -> Fit | None:
    if hasattr(fitter, "p_value"):
        return Fit(pvalue=fitter.p_value)
    if (summary := optional(lambda: fitter.summary)) is None:
        return None
    names = list(map(str, summary.index))
    if summary.index.nlevels > 1:
        # An AFT model labels by (parameter, covariate). A covariate that occurs once needs no prefix.
        wanted, covariates = truth.names if truth else [], list(summary.index.get_level_values(-1))
        names = [
            f"{parameter}:{name}" if covariates.count(name) > 1 or f"{parameter}:{name}" in wanted else name
            for parameter, name in summary.index
        ]
    parts = {"estimate": "coef", "se": "se(coef)", "pvalue": "p"}
    columns = {part: as_floats(summary[column]) for part, column in parts.items()}
    return regression_fit(columns, Coefficients(names, None, names, unnamed=False), truth, fitter)
