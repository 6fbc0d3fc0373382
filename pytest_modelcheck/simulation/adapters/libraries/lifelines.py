"""The fitters and tests of lifelines."""

from typing import Any

from ...fit import Fit
from ...values import Values, as_floats
from ..coefficients import Coefficients
from ..regression import optional, regression_fit

# The columns of a summary. Aalen's additive model gives the slope of each cumulative coefficient.
_SUMMARIES = [
    {"estimate": "coef", "se": "se(coef)", "pvalue": "p"},
    {"estimate": "slope(coef)", "se": "se(slope(coef))"},
]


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
    if (parts := next((each for each in _SUMMARIES if each["estimate"] in summary), None)) is None:
        return None
    columns = {part: as_floats(summary[column]) for part, column in parts.items()}
    return regression_fit(columns, Coefficients(names, None, names, unnamed=False), truth, fitter)
