"""Find the fitted ensembles that a function holds, or that the user's code behind it names."""

from collections.abc import Iterator
from typing import Any

from ..python.reachable import found_behind
from .predictor import Predictor, reader_of, unwrapped


def predictors_behind(function: Any) -> Iterator[Predictor]:
    """Nearest first. Missing one only makes a search less sharp."""
    for thing in found_behind(function, _is_ensemble):
        predictor = unwrapped(thing, "predict")
        assert predictor is not None
        is_classifier = hasattr(predictor.estimator, "classes_")
        yield (unwrapped(thing, "predict_proba") or predictor) if is_classifier else predictor


def _is_ensemble(thing: Any) -> bool:
    predictor = unwrapped(thing, "predict")
    return predictor is not None and reader_of(predictor.estimator) is not None
