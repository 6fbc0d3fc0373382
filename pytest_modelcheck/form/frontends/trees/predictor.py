"""Recognise a function as the method of a fitted ensemble, perhaps at the end of a pipeline."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...graph.floats import Floats
from . import from_lightgbm, from_sklearn, from_xgboost
from .ensemble import Ensemble, Flags, Output, Unreadable
from .pipelines import in_order_of_training, ranged_after, require_levels, rising_inverse, sklearn_name

# Takes the estimator, the name of its method, and whether its input is a sparse matrix.
Reader = Callable[[Any, str, bool], Ensemble]

_READERS: dict[str, tuple[tuple[str, ...], Reader]] = {
    "lightgbm": (("LGBM", "Booster"), from_lightgbm.read),
    "xgboost": (("XGB", "Booster"), from_xgboost.read),
    "sklearn.tree": (("DecisionTree", "ExtraTree"), from_sklearn.read_forest),
    "sklearn.ensemble._forest": (("RandomForest", "ExtraTrees"), from_sklearn.read_forest),
    "sklearn.ensemble._gb": (("GradientBoosting",), from_sklearn.read_boosting),
    "sklearn.ensemble._hist": (("HistGradientBoosting",), from_sklearn.read_histogram_boosting),
}
_METHODS = ("predict", "predict_proba", "decision_function", "inplace_predict")
_OTHER_ENSEMBLES = ("catboost", "sklearn.ensemble", "lightgbm", "xgboost", "interpret", "ngboost")


def reader_of(estimator: Any) -> Reader | None:
    kind = type(estimator)
    for module, (names, reader) in _READERS.items():
        if str(kind.__module__).startswith(module) and kind.__name__.startswith(names):
            return reader
    return None


@dataclass(frozen=True)
class Predictor:
    """The input goes through `steps`, then the estimator's method, then each of `inverses`."""

    steps: Sequence[Any]
    estimator: Any
    method: str
    inverses: Sequence[Any]

    def transform(self, table: Any) -> Any:
        for step in self.steps:
            table = table if step is None or step == "passthrough" else step.transform(table)
        return table

    def is_row_wise(self, names: Sequence[str]) -> bool:
        """Whether each row of a table with these columns is known to be predicted by itself."""
        try:
            self._after_steps(names, np.zeros(len(names), bool))
        except Exception:  # a step that is not known, or that does not fit the table
            return False
        return reader_of(self.estimator) is not None and self.method in _METHODS and all(self.inverses)

    def _after_steps(self, names: Sequence[str], flags: Flags) -> Flags:
        flags = in_order_of_training(self.steps, names, flags)
        for step in self.steps:
            flags = ranged_after(step, flags)
        return flags

    def read(self, sample: Any, names: Sequence[str], ranged: Flags, opaque: Flags) -> Ensemble:
        """The ensemble as a function of the pipeline's input, of which `sample` is some rows.

        The `ranged` columns of that input have a range. The values of the `opaque` ones cannot be listed.
        """
        reader = reader_of(self.estimator)
        if reader is None or self.method not in _METHODS:
            raise Unreadable(f"{type(self.estimator).__name__}.{self.method} is not read")
        if not all(self.inverses):
            raise Unreadable("the transform of its target may not keep the order")
        ranged, opaque = self._after_steps(names, ranged), self._after_steps(names, opaque)
        if opaque.any():
            raise Unreadable("it uses a column that has neither a range nor levels")
        inner = reader(self.estimator, self.method, hasattr(self.transform(sample), "toarray"))
        require_levels(ranged[list(inner.categorical_inputs)], type(self.estimator).__name__)
        outputs = [self._on_the_targets_scale(output) for output in inner.outputs]
        return replace(inner, outputs=outputs, encode=lambda table: inner.encode(self.transform(table)))

    def _on_the_targets_scale(self, output: Output) -> Output:
        def link(x: Floats) -> Floats:
            value = output.link(x)
            for inverse in self.inverses:
                value = inverse(value)
            return value

        return replace(output, link=link)


def predictor_of(function: Any) -> Predictor | None:
    """None unless the function is a method of an ensemble, or of scikit-learn's wrappers around one."""
    return unwrapped(function.__self__, function.__name__) if inspect.ismethod(function) else None


def unwrapped(estimator: Any, method: str) -> Predictor | None:
    steps: list[Any] = []
    inverses: list[Any] = []
    while method not in getattr(estimator, "__dict__", ()):  # a method that was replaced may do anything
        name = sklearn_name(estimator)
        if name == "Pipeline":
            steps += [step for _, step in estimator.steps[:-1]]
            estimator = estimator.steps[-1][1]
        elif name.endswith("SearchCV") and hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        elif name == "TransformedTargetRegressor" and hasattr(estimator, "regressor_"):
            inverses.insert(0, rising_inverse(estimator))
            estimator = estimator.regressor_
        elif reader_of(estimator) or str(type(estimator).__module__).startswith(_OTHER_ENSEMBLES):
            return Predictor(steps, estimator, method, inverses)
        else:
            break
    return None
