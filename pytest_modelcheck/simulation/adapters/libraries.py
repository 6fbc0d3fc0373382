"""The results of scipy, statsmodels, lifelines and lmfit. A reader gives None for what it does not know."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...errors import DeclarationError
from ..fit import Fit
from ..values import Floats, Values, as_floats, blocks_of
from .coefficients import Coefficients, by_name, coefficients_named, place
from .predictors import as_matrix, select, statsmodels_predictions

_PARTS = ("estimate", "se", "low", "high", "pvalue")
Columns = dict[str, Floats]  # some of those parts, each with a number a coefficient


def from_scipy(result: Any, truth: Values | None, level: float) -> Fit | None:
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
    interval = _optional(lambda: tuple(make_interval(level))) if make_interval else None
    estimate = getattr(result, "statistic", None)
    if hasattr(result, "df") and interval is not None:  # a t test estimates the mean, not its statistic
        estimate = np.mean(interval, axis=0) if np.isfinite(interval).all() else None
    return Fit(estimate, interval=interval, pvalue=result.pvalue)


def _line(result: Any, truth: Values | None) -> Fit:
    """`linregress`, `theilslopes` or `siegelslopes`. The p-value is the slope's."""
    columns = {"estimate": np.array([result.slope, result.intercept])}
    if hasattr(result, "intercept_stderr"):
        columns["se"] = np.array([result.stderr, result.intercept_stderr])
    coefficients = Coefficients(["slope", "intercept"], 1, ["slope"], made_up=bool(truth and truth.terms))
    return replace(
        _regression(columns, coefficients, truth),
        pvalue=getattr(result, "pvalue", None),
        predict=lambda x: result.intercept + result.slope * np.ravel(as_matrix(x)),
    )


def from_statsmodels(result: Any, truth: Values | None, level: float) -> Fit | None:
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
        "se": _optional(lambda: as_floats(result.bse)),
        "pvalue": _optional(lambda: as_floats(result.pvalues)),
    }
    predict = partial(statsmodels_predictions, result) if _is_regression(result) else None
    if estimate.ndim > 1:
        return Fit(**parts, predict=predict)
    parts["low"], parts["high"] = _optional(lambda: as_floats(result.conf_int(1 - level)).T, (None, None))
    columns = {part: column for part, column in parts.items() if np.shape(column) == estimate.shape}
    names = _statsmodels_names(result, len(estimate))
    if hasattr(result, "fe_params"):
        columns, names = _mixed_model(result, columns, names, truth)
    coefficients = coefficients_named(names, by_user=hasattr(result.params, "index"))
    return replace(_regression(columns, coefficients, truth, result), predict=predict)


def from_series(series: Any, truth: Values | None, level: float) -> Fit | None:
    """The `params` of a regression, which are named after a Simulator's columns and not its parameters."""
    if not (truth and truth.terms) or series.ndim != 1 or set(truth.names) & set(series.index):
        return None
    coefficients = coefficients_named(list(map(str, series.index)))
    if coefficients.intercept is None and not set(coefficients.names) & set(truth.terms().columns):
        return None
    return _regression({"estimate": as_floats(series)}, coefficients, truth)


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
    factors = np.where(np.arange(len(names)) < fixed, 1, result.scale)
    columns = {part: column if part == "pvalue" else column * factors for part, column in columns.items()}
    if truth and truth.numbers.size <= fixed and not set(truth.names) & set(names[fixed:]):
        return {part: column[:fixed] for part, column in columns.items()}, names[:fixed]
    return columns, names


def from_lifelines(fitter: Any, truth: Values | None, level: float) -> Fit | None:
    if hasattr(fitter, "p_value"):
        return Fit(pvalue=fitter.p_value)
    if (summary := _optional(lambda: fitter.summary)) is None:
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
    return _regression(columns, Coefficients(names, None, names, made_up=False), truth, fitter)


def from_lmfit(result: Any, truth: Values | None, level: float) -> Fit | None:
    if not isinstance(given := getattr(result, "params", result), Mapping):
        return None
    asked = truth.names if truth else []
    true = dict(zip(asked, truth.numbers.tolist(), strict=False)) if truth else {}
    # A parameter that is held at its true value is not being estimated.
    kept = {
        name: each
        for name, each in given.items()
        if each.vary or (name in true and (each.expr or each.value != true[name]))
    }
    if truth and truth.terms is None:
        kept |= {name: given[name] for name in asked if name in given}
    return Fit(
        {name: each.value for name, each in kept.items()},
        se={name: np.nan if each.stderr is None else each.stderr for name, each in kept.items()},
        predict=partial(_lmfit_predictions, result) if hasattr(result, "model") else None,
    )


def _lmfit_predictions(result: Any, features: Any) -> Any:
    names = [name for name in result.model.independent_vars if np.ndim(result.userkws.get(name))]
    table = select(features, names)
    if table is None:
        return result.eval(**{names[0]: np.squeeze(as_floats(as_matrix(features)))})
    return result.eval(**{name: np.asarray(table[name]) for name in names})


def _regression(
    columns: Columns, coefficients: Coefficients, truth: Values | None, result: Any = None
) -> Fit:
    """Coefficients in the order of the truth where that can be worked out, and otherwise by name."""
    attributes = _attributes(result, truth, coefficients.names)
    if truth and not attributes and (placing := place(coefficients, truth)):
        parts: dict[str, Any] = {part: column[placing.places] for part, column in columns.items()}
        parts["estimate"] *= placing.signs
        if "low" in parts:
            parts["low"], parts["high"] = np.sort(placing.signs * [parts["low"], parts["high"]], axis=0)
        parts = {part: blocks_of(truth.layout, numbers) for part, numbers in parts.items()}
    else:
        parts = {part: by_name(coefficients, truth, column) for part, column in columns.items()}
        for name, value in attributes.items():
            for part, entries in parts.items():
                entries[name] = value if part == "estimate" else np.full(value.shape, np.nan)
    estimate, se, low, high, pvalue = map(parts.get, _PARTS)
    return Fit(estimate, se=se, interval=None if low is None else (low, high), pvalue=pvalue)


def _attributes(result: Any, truth: Values | None, known: Sequence[str]) -> dict[str, Floats]:
    """What else the user's truth names, such as `scale` or `median_survival_time_`."""
    names = [name for name in truth.names if name not in known] if truth and truth.terms is None else []
    found = {name: _optional(partial(_number, result, name)) for name in names}
    return {name: value for name, value in found.items() if value is not None}


def _number(result: Any, name: str) -> Floats:
    return as_floats(getattr(result, name))


def _optional(compute: Callable[[], Any], otherwise: Any = None) -> Any:
    """An extra that the library may be unable to give. A check that needs it finds it missing."""
    with suppress(Exception):
        return compute()
    return otherwise
