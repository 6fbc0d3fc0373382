"""Read the results of other libraries as a `Fit`. They are recognised by their shape, and never imported."""

import sys
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from ..errors import DeclarationError, suggest
from .fit import Fit
from .values import Floats, Values, as_floats, named_entries

_INTERCEPT_NAMES = {"intercept", "intercept_", "const", "constant", "bias", "b0", "beta0", "beta_0"}
_PLAIN = (float, int, np.ndarray, np.generic, list)


def as_fit(output: Any, truth: Values | None = None, level: float = 0.95, explicit: bool = True) -> Fit:
    """`truth` picks among the things that a fitted object could mean. `explicit`: the user wrote it."""
    if isinstance(output, Fit):
        return output
    if isinstance(output, _PLAIN):
        return Fit(output)
    if output is None:
        raise DeclarationError("fit returned None. Return the estimate, the fitted model or an mc.Fit.")
    wanted = truth.names if truth else []
    libraries = {kind.__module__.partition(".")[0] for kind in type(output).__mro__}
    if "scipy" in libraries and (fit := _scipy(output, level)):
        return fit
    if "statsmodels" in libraries and hasattr(output, "params"):
        return _statsmodels(output, truth, level)
    if "lifelines" in libraries and (fit := _lifelines(output, wanted)):
        return fit
    if "lmfit" in libraries:
        return _lmfit(output, wanted)
    if isinstance(output, tuple) and not hasattr(output, "_fields"):
        return _tuple(output)
    predict = _predictor(output)
    if predict is None and (named_entries(output) is not None or _is_number(output)):
        return Fit(output)
    estimate = _attributes(output, truth, explicit)
    if estimate is None and predict is None:
        if hasattr(output, "pvalue"):
            return Fit(pvalue=output.pvalue)
        raise DeclarationError(
            f"fit returned a {type(output).__name__}, which holds no estimate that is known here. Return a "
            "number, an array, a dict or an mc.Fit, or name its attributes in Study(..., truth={...})."
        )
    return Fit(estimate, predict=predict)


def _is_number(value: Any) -> bool:
    return hasattr(value, "__array__") or hasattr(value, "__float__")


def _tuple(output: tuple[Any, ...]) -> Fit:
    if len(output) > 1 and isinstance(first := output[0], np.ndarray):
        if first.ndim == 1 and getattr(output[1], "shape", None) == (first.size, first.size):
            return Fit(first, se=np.sqrt(np.diag(output[1])))  # curve_fit, polyfit(cov=True)
        if len(output) == 4 and isinstance(output[2], int | np.integer):
            return Fit(first)  # lstsq
    return Fit(output)


def _scipy(result: Any, level: float) -> Fit | None:
    if getattr(result, "success", True) is False:
        # Not a failed fit: BFGS reports a loss of precision at many a good optimum.
        warnings.warn(f"the optimiser reports: {result.message}", RuntimeWarning, stacklevel=1)
    if isinstance(result, dict) and "x" in result:
        return Fit(result["x"])
    if hasattr(result, "nllf"):
        return Fit(result.params)
    if hasattr(result, "intercept_stderr"):
        return Fit(
            {"slope": result.slope, "intercept": result.intercept},
            se={"slope": result.stderr, "intercept": result.intercept_stderr},
            pvalue=result.pvalue,
            predict=lambda x: result.intercept + result.slope * np.ravel(as_matrix(x)),
        )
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


def _statsmodels(result: Any, truth: Values | None, level: float) -> Fit:
    wanted = truth.names if truth else []
    estimate = as_floats(result.params)
    unknown = np.full(estimate.shape, np.nan)
    se = _optional(lambda: as_floats(result.bse), unknown)
    pvalue = _optional(lambda: as_floats(result.pvalues), unknown)
    low, high = _optional(lambda: as_floats(result.conf_int(1 - level)).T, (unknown, unknown))
    predict = partial(_statsmodels_predict, result)
    if estimate.ndim > 1:
        return Fit(estimate, se=se, pvalue=pvalue, predict=predict)
    columns = np.array([estimate, se, low, high, pvalue])
    if hasattr(result, "fe_params"):
        fixed = len(result.fe_params)
        columns[:4, fixed:] *= result.scale  # MixedLM keeps variances divided by the residual variance
        if truth and truth.numbers.size == fixed and not set(wanted) & set(_statsmodels_names(result)[fixed:]):
            columns = columns if "scale" in wanted else columns[:, :fixed]
    names = _statsmodels_names(result)[: columns.shape[1]]
    if "scale" in wanted and "scale" not in names:
        names, columns = [*names, "scale"], np.column_stack([columns, [result.scale, *[np.nan] * 4]])
    # Names such as x1 are made up by statsmodels, so they count only where the truth uses them.
    named = hasattr(result.params, "index") or set(names) & set(wanted) or truth is None
    parts = [dict(zip(names, row, strict=True)) for row in columns] if named and names else list(columns)
    return Fit(parts[0], se=parts[1], interval=(parts[2], parts[3]), pvalue=parts[4], predict=predict)


def _statsmodels_names(result: Any) -> list[str]:
    names = getattr(result.params, "index", None)
    if names is None:
        names = _optional(lambda: getattr(result, "param_names", None) or result.model.data.param_names, [])
    return [str(name) for name in names] if len(set(names)) == len(result.params) else []


def _statsmodels_predict(result: Any, features: Any) -> Any:
    if hasattr(result.model, "formula"):
        return result.predict(features)
    matrix, design = np.asarray(as_matrix(features)), result.model.exog
    constant = np.flatnonzero((design == 1).all(axis=0))
    if design.shape[1] == matrix.shape[1] + 1 and constant.size:  # the fit called add_constant
        matrix = np.insert(matrix, constant[0], 1, axis=1)
    return result.predict(matrix)


def _lifelines(fitter: Any, wanted: list[str]) -> Fit | None:
    if hasattr(fitter, "p_value"):
        return Fit(pvalue=fitter.p_value)
    summary = _optional(lambda: fitter.summary)
    if summary is None or (wanted and all(_is_extra(fitter, name, summary.index) for name in wanted)):
        return None
    if summary.index.nlevels > 1 and not any(":" in name for name in wanted):
        # An AFT model labels by (parameter, covariate). A covariate that occurs once needs no prefix.
        covariates = list(summary.index.get_level_values(-1))
        summary = summary.set_axis([c if covariates.count(c) == 1 else f"{p}:{c}" for p, c in summary.index])
    return Fit(summary["coef"], se=summary["se(coef)"], pvalue=summary["p"])


def _is_extra(fitter: Any, name: str, parameters: Any) -> bool:
    return name not in parameters and hasattr(fitter, name)


def _lmfit(result: Any, wanted: list[str]) -> Fit:
    parameters = {
        name: parameter
        for name, parameter in getattr(result, "params", result).items()
        if parameter.vary or name in wanted
    }
    return Fit(
        {name: parameter.value for name, parameter in parameters.items()},
        se={name: np.nan if p.stderr is None else p.stderr for name, p in parameters.items()},
    )


def _optional(compute: Callable[[], Any], otherwise: Any = None) -> Any:
    """An extra that the library may be unable to give. A check that needs it finds it missing."""
    with suppress(Exception):
        return compute()
    return otherwise


def _attributes(fitted: Any, truth: Values | None, explicit: bool) -> Any:
    """The estimates of a fitted object: the attributes that the truth names, or else `coef_`."""
    layers = _layers(fitted)
    holder = next((layer for layer in layers if hasattr(layer, "coef_")), None)
    if truth and truth.names and explicit:
        return {name: _attribute(layers, holder, name) for name in truth.names}
    if holder is None:
        return None
    if truth is None or explicit:
        return {"coef_": holder.coef_}
    slopes = as_floats(holder.coef_).ravel()
    scalars = [name for name, shape in truth.layout if not shape]
    beside_a_vector = len(scalars) == 1 and len(truth.layout) == 2
    intercepts = [name for name in scalars if beside_a_vector or name.lower() in _INTERCEPT_NAMES]
    if truth.numbers.size == slopes.size + 1 and len(intercepts) == 1:
        before = truth.layout[: truth.names.index(intercepts[0])]
        place = sum(int(np.prod(shape)) for _, shape in before)
        return np.insert(slopes, place, np.ravel(holder.intercept_))
    return holder.coef_


def _layers(fitted: Any) -> list[Any]:
    """A fitted object, and the fitted estimators that it wraps, from the outside in."""
    if hasattr(fitted, "steps"):
        return [fitted, *_layers(fitted.steps[-1][1])]
    for name in ("best_estimator_", "regressor_", "estimator_"):
        if hasattr(fitted, name):
            return [fitted, *_layers(getattr(fitted, name))]
    return [fitted]


def _attribute(layers: list[Any], holder: Any, name: str) -> Any:
    for layer in layers:
        if hasattr(layer, name):
            return getattr(layer, name)
    columns = list(getattr(holder, "feature_names_in_", ()))
    if name in columns:
        return np.asarray(holder.coef_)[..., columns.index(name)]
    known = [key for key in getattr(layers[-1], "__dict__", ()) if not key.startswith("_")]
    learnt = [key for key in known if key.endswith("_")] or known
    raise DeclarationError(
        f"The truth names {name!r}, which the fitted {type(layers[-1]).__name__} does not have. "
        f"{suggest(name, [*learnt, *columns])}"
    )


def _predictor(fitted: Any) -> Callable[[Any], Any] | None:
    if hasattr(fitted, "predict_proba"):
        return partial(_probability, fitted)
    if hasattr(fitted, "predict"):
        return lambda features: fitted.predict(as_matrix(features) if _is_sklearn(fitted) else features)
    return fitted if callable(fitted) else None


def _is_sklearn(fitted: Any) -> bool:
    return hasattr(fitted, "get_params")


def _probability(classifier: Any, features: Any) -> Floats:
    probabilities = as_floats(classifier.predict_proba(as_matrix(features)))
    if probabilities.ndim == 1:
        return probabilities
    classes = np.asarray(getattr(classifier, "classes_", range(probabilities.shape[1])))
    if not set(classes.tolist()) <= {0, 1}:
        raise DeclarationError(
            f"A classifier is judged on the probability of class 1, but its classes are {classes.tolist()}. "
            "Code the response as 0 and 1."
        )
    return np.asarray(probabilities[:, classes == 1].sum(axis=1))


def predictions(predict: Callable[[Any], Any], features: Any) -> Floats:
    """Call a predictor, which may be a torch module, and return one number or one row an observation."""
    torch = sys.modules.get("torch")
    if torch and isinstance(predict, torch.nn.Module):
        like = next(iter(predict.parameters()), torch.zeros(()))
        inputs = torch.as_tensor(as_floats(as_matrix(features)), dtype=like.dtype, device=like.device)
        with torch.no_grad():
            output = predict.eval()(inputs)
    else:
        output = predict(features)
    predicted = as_floats(output)
    return predicted[:, 0] if predicted.shape[1:] == (1,) else predicted


def as_matrix(features: Any) -> Any:
    """Features in the two dimensions that estimator libraries take."""
    if isinstance(features, Mapping):
        try:
            import pandas
        except ImportError:
            return np.column_stack(list(features.values()))
        return pandas.DataFrame(features)
    return np.asarray(features)[:, None] if getattr(features, "ndim", None) == 1 else features
