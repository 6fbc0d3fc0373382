"""Get predictions out of a fitted model, in whatever form it takes its features."""

import inspect
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ...errors import DeclarationError
from ..values import Floats, as_floats, column_names

_OWN_PREDICT = "If fit makes features of its own, return mc.Fit(predict=...) that makes them too."


def predictor_of(fitted: Any) -> Callable[[Any], Any] | None:
    if hasattr(fitted, "predict_proba"):
        return partial(_probability, fitted)
    if hasattr(fitted, "predict"):
        return partial(_no_probability, fitted) if hasattr(fitted, "classes_") else fitted.predict
    return fitted if callable(fitted) else None


def predictions(predict: Callable[[Any], Any], features: Any) -> Floats:
    """Call a predictor, which may be a torch module, and return one number or one row an observation."""
    if is_torch_module(predict):
        output = _torch_predictions(predict, features)
    elif not is_sklearn(owner := getattr(predict, "__self__", None)):
        output = predict(_for_booster(owner, features)) if _is_booster(owner) else predict(features)
    elif predict.__name__ == "predict_proba":
        output = _probability(owner, features)
    else:
        output = predict(_for_estimator(owner, features))
    predicted = as_floats(output)
    return predicted[:, 0] if predicted.shape[1:] == (1,) else predicted


def is_sklearn(candidate: Any) -> bool:
    if not hasattr(candidate, "get_params") or inspect.isclass(candidate):
        return False
    return _lists_its_settings(candidate.__class__)


@lru_cache(maxsize=64)
def _lists_its_settings(kind: type) -> bool:
    """Other libraries have a `get_params` too, which wants an argument."""
    try:
        inspect.signature(kind.get_params).bind("self")  # type: ignore[attr-defined]
    except TypeError:
        return False
    except AttributeError:  # a wrapper, which hands on the attributes of an estimator
        pass
    return True


def is_torch_module(candidate: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(candidate, torch.nn.Module)


def as_matrix(features: Any) -> Any:
    """Features in the two dimensions that estimator libraries take. Text stays one document a row."""
    if isinstance(features, Mapping):
        try:
            import pandas
        except ImportError:
            return np.column_stack(list(features.values()))
        return pandas.DataFrame(features)
    if getattr(features, "ndim", None) == 1 and (column := np.asarray(features)).dtype.kind in "biuf":
        return column[:, None]
    return features


def select(features: Any, names: Sequence[str]) -> Any:
    """Those columns in that order, as a fit may have picked them, or None if the features lack any."""
    if not names or not set(names) <= set(column_names(features)):
        return None
    if isinstance(features, Mapping):
        return {name: features[name] for name in names}
    return features.select(names) if hasattr(type(features), "column_names") else features[list(names)]


def statsmodels_predictions(result: Any, features: Any) -> Any:
    model = result.model
    for name in ("offset", "exposure"):
        if (given := getattr(model, name, None)) is not None and np.any(given):
            raise DeclarationError(
                f"The {type(model).__name__} has an {name}, which is unknown for fresh rows. Return "
                f"mc.Fit(predict=lambda X: result.predict(X, {name}=...))."
            )
    extra = {}
    if (inflation := getattr(model, "exog_infl", None)) is not None:
        names = [name.removeprefix("inflate_") for name in model.exog_names[: inflation.shape[1]]]
        is_named = set(names) & set(column_names(features))
        extra["exog_infl"] = _design(model, inflation, names if is_named else [], features)
    if getattr(model, "formula", None) is not None:
        return result.predict(_for_formula(model, features), **extra)
    # Not `exog_names`, which in some models also names parameters that have no column.
    return result.predict(_design(model, model.exog, column_names(model.data.orig_exog), features), **extra)


def _design(model: Any, fitted: Floats, names: Sequence[Any], features: Any) -> Floats:
    """The features in the form of the matrix that the model was `fitted` on."""
    is_one = (fitted == 1).all(axis=0)
    if is_one.all():
        return np.ones((len(as_matrix(features)), len(is_one)))
    varying = [name for name, one in zip(names, is_one, strict=False) if not one]
    matrix = as_floats(as_matrix(_columns_for(model, varying, features)))
    if is_one.any() and matrix.shape[1] == len(is_one) - 1:  # the fit called add_constant
        matrix = np.insert(matrix, is_one.argmax(), 1, axis=1)
    _require_width(model, len(is_one), matrix)
    return matrix


def _for_formula(model: Any, features: Any) -> dict[Any, Any]:
    words = re.findall(r"\w+", str(model.formula).partition("~")[2])
    used = [name for name in column_names(model.data.frame) if name in words]
    if names := column_names(features):
        if made := [name for name in used if name not in names]:
            raise DeclarationError(f"The formula uses {made[0]!r}, which is no column of X. {_OWN_PREDICT}")
        return {name: np.asarray(features[name]) for name in names}
    _require_width(model, len(used), matrix := np.asarray(as_matrix(features)))
    return dict(zip(used, matrix.T, strict=True))


def _require_width(model: Any, width: int | None, matrix: Any) -> None:
    shape: Any = getattr(matrix, "shape", ())
    if width is not None and len(shape) == 2 and shape[1] != width:
        raise DeclarationError(
            f"The {type(model).__name__} was fitted on {width} columns, but X has {shape[1]}. {_OWN_PREDICT}"
        )


def _for_estimator(estimator: Any, features: Any) -> Any:
    named = select(features, _as_in(features, list(getattr(estimator, "feature_names_in_", ()))))
    matrix = as_matrix(features if named is None else named)
    _require_width(estimator, getattr(estimator, "n_features_in_", None), matrix)
    return matrix


def _is_booster(owner: Any) -> bool:
    """What `train` returns in LightGBM and XGBoost."""
    return type(owner).__name__ == "Booster" and hasattr(owner, "predict")


def _for_booster(booster: Any, features: Any) -> Any:
    """LightGBM takes columns by their place, whatever their names. XGBoost takes only its own matrix."""
    is_lightgbm = hasattr(booster, "feature_name")
    names = _as_in(features, (booster.feature_name() if is_lightgbm else booster.feature_names) or [])
    is_numbered = names == [f"Column_{k}" for k in range(len(names))]
    matrix = as_matrix(features if is_numbered else _columns_for(booster, names, features))
    return matrix if is_lightgbm else sys.modules["xgboost"].DMatrix(matrix, enable_categorical=True)


def _as_in(features: Any, names: Sequence[str]) -> list[str]:
    """The names as the features spell them. LightGBM writes an underscore for each space."""
    own = column_names(features)
    spelt = {str(name).replace(" ", "_"): name for name in own}
    return [name if name in own else spelt.get(name, name) for name in names]


def _columns_for(model: Any, names: Sequence[Any], features: Any) -> Any:
    """The columns that a model was fitted on, in its order. Without names on both sides, all of them."""
    if (named := select(features, names)) is not None:
        return named
    given = column_names(features)
    if given and all(isinstance(name, str) for name in [*given, *names]):
        for name in names:
            if name not in given:
                raise DeclarationError(
                    f"The {type(model).__name__} was fitted on {name!r}, which is no column of X. "
                    + _OWN_PREDICT
                )
    return features


def _torch_predictions(module: Any, features: Any) -> Any:
    torch = sys.modules["torch"]
    like = next(iter(module.parameters()), torch.zeros(()))
    inputs = torch.as_tensor(as_floats(as_matrix(features)), dtype=like.dtype, device=like.device)
    with torch.no_grad():
        return module.eval()(inputs)


def _probability(classifier: Any, features: Any) -> Floats:
    given = _for_estimator(classifier, features) if is_sklearn(classifier) else features
    probabilities = as_floats(classifier.predict_proba(given))
    if probabilities.shape[1:] == () or (probabilities.shape[1] == 1 and not hasattr(classifier, "classes_")):
        return probabilities
    classes = np.asarray(getattr(classifier, "classes_", range(probabilities.shape[1])))
    if not set(classes.tolist()) <= {0, 1}:
        raise DeclarationError(
            f"A classifier is judged on the probability of class 1, but its classes are {classes.tolist()}. "
            "Code the response as 0 and 1."
        )
    return np.asarray(probabilities[:, classes == 1].sum(axis=1))


def _no_probability(classifier: Any, features: Any) -> Floats:
    raise DeclarationError(
        f"A classifier is judged on its probabilities, and this {type(classifier).__name__} has no "
        "predict_proba. Wrap it in CalibratedClassifierCV, or return mc.Fit(predict=...)."
    )
