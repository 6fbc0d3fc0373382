"""Which steps of a scikit-learn pipeline keep a proof: those that treat each column by itself.

A column with levels may go through any such step, since each level can be tried. A column with a range has to
keep its order, so that a threshold after the step is a threshold before it.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .ensemble import Flags, Unreadable

_LINEAR_SCALERS = {"StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler"}
_KEEP_ORDER = _LINEAR_SCALERS | {"Binarizer", "PowerTransformer", "QuantileTransformer"}
_ENCODERS = {"OneHotEncoder", "OrdinalEncoder", "TargetEncoder", "KBinsDiscretizer"}
_RISING_FUNCTIONS = (None, np.log, np.log1p, np.log2, np.log10, np.sqrt, np.cbrt, np.arcsinh)
_RISING_INVERSES = (np.exp, np.expm1, np.sinh)


def sklearn_name(thing: Any) -> str:
    """The name of a class of scikit-learn's own. A subclass may do anything, and has none."""
    return type(thing).__name__ if type(thing).__module__.startswith("sklearn.") else ""


def in_order_of_training(steps: Sequence[Any], names: Sequence[str], flags: Flags) -> Flags:
    """A flag for each of a table's columns, as the first step has them: it may pick them by name."""
    first: Any = next((step for step in steps if step is not None and step != "passthrough"), None)
    if not (names and hasattr(first, "feature_names_in_")):
        return flags
    own = dict(zip(names, flags, strict=True))
    return np.array([own.get(name, False) for name in first.feature_names_in_], bool)


def rising_inverse(regressor: Any) -> Callable[[Any], Any] | None:
    """How a `TransformedTargetRegressor` turns predictions back, if that is known to keep their order."""
    scaler = regressor.transformer_
    if sklearn_name(scaler) in _LINEAR_SCALERS and scaler.n_features_in_ == 1:
        return lambda x: scaler.inverse_transform(np.reshape(x, (-1, 1))).reshape(np.shape(x))
    is_plain = sklearn_name(scaler) == "FunctionTransformer" and not scaler.inv_kw_args
    return scaler.inverse_func if is_plain and scaler.inverse_func in _RISING_INVERSES else None


def ranged_after(step: Any, ranged: Flags) -> Flags:
    """Given which of a step's inputs may have a range, and not levels, the same for its outputs."""
    name = sklearn_name(step)
    if step is None or step == "passthrough" or name in _KEEP_ORDER:
        return ranged
    if step == "drop":
        return ranged[:0]
    if name == "Pipeline":
        for _, inner in step.steps:
            ranged = ranged_after(inner, ranged)
        return ranged
    if name == "ColumnTransformer":
        chosen = [(inner, ranged[_places(step, columns)]) for _, inner, columns in step.transformers_]
        return np.concatenate([ranged[:0], *(ranged_after(inner, own) for inner, own in chosen if len(own))])
    if name == "FunctionTransformer" and step.func in _RISING_FUNCTIONS and not step.kw_args:
        return ranged
    if name and hasattr(step, "get_support"):
        return np.asarray(ranged[step.get_support()])
    if name == "SimpleImputer":
        return _after_imputer(step, ranged)
    if name == "KBinsDiscretizer" and step.encode == "ordinal":
        return ranged
    if name not in _ENCODERS:
        raise Unreadable(f"its step {type(step).__name__} may mix or reorder columns")
    require_levels(ranged, name)
    return np.zeros(len(step.get_feature_names_out()), bool)


def require_levels(ranged: Flags, encoder: str) -> None:
    if ranged.any():
        raise Unreadable(f"{encoder} takes as categories a column that has a range: give it mc.one_of(...)")


def _after_imputer(step: Any, ranged: Flags) -> Flags:
    if isinstance(step.missing_values, int | float | np.number) and not np.isnan(step.missing_values):
        require_levels(ranged, "SimpleImputer")
    count = len(step.get_feature_names_out())
    return ranged if count == len(ranged) and not step.add_indicator else np.full(count, ranged.any())


def _places(transformer: Any, columns: Any) -> Any:
    """The places of columns that are chosen by name, place, mask or slice."""
    places = np.arange(transformer.n_features_in_)
    names = list(getattr(transformer, "feature_names_in_", ()))
    if isinstance(columns, slice):
        start = names.index(columns.start) if isinstance(columns.start, str) else columns.start
        stop = names.index(columns.stop) + 1 if isinstance(columns.stop, str) else columns.stop
        return places[start : stop : columns.step]
    chosen = [names.index(each) if isinstance(each, str) else each for each in np.ravel(columns).tolist()]
    return places[chosen]
