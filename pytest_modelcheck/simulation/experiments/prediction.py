"""How well one fitted predictor does on its training rows and on fresh ones."""

import math
from typing import Any

import numpy as np

from ..data.knowledge import Teacher
from ..engine.job import Trial
from ..engine.losses import HeldOut, held_out_sets, predictions_for
from ..values import Floats, as_floats

REGIONS = ("lowest fifth", "second fifth", "middle fifth", "fourth fifth", "highest fifth")


def prediction_errors(trial: Trial) -> dict[str, Any] | None:
    """None unless the data are `(X, y)` and the fit predicts y from X."""
    if trial.fit.predict is None or not (isinstance(trial.data, tuple) and len(trial.data) == 2):
        return None
    try:
        return _errors(trial)
    except Exception:
        # A library's result may have a `predict` that takes something other than X. Its estimates stand.
        if trial.fit.estimate is None:
            raise
        return None


def _errors(trial: Trial) -> dict[str, Any]:
    X, y = trial.data
    teacher, observed = trial.study.known.teacher, _flat(y)
    errors: dict[str, Any] = {"train_rmse": _root_mean((predictions_for(trial, X, observed) - observed) ** 2)}
    rows = [_row_errors(each, teacher) for each in held_out_sets(trial, len(y))]
    predicted, target, squares, noise = np.hstack(rows)
    errors["test_rmse"] = _root_mean(squares)
    if teacher:
        errors["noise_rmse"] = _root_mean(noise)
    if trial.fit.estimate is None and not np.isfinite(list(errors.values())).all():
        raise FloatingPointError("the predictions are not finite")
    fifths = np.array_split(np.argsort(target, kind="stable"), len(REGIONS))
    for name, values in {"response": target, "bias": predicted - target, "mse": squares}.items():
        errors[f"region_{name}"] = [float(values[rows].mean()) for rows in fifths]
    return errors


def _row_errors(held_out: HeldOut, teacher: Teacher | None) -> Floats:
    """For each fresh row: the prediction, its target, its squared error, and that of the true mean.

    Where a teacher knows the variance, both errors are expected ones, free of the test noise's luck.
    """
    observed, target, predicted = map(_flat, held_out)
    variance = teacher.variance(held_out.target) if teacher else None
    if variance is None:
        return np.array([predicted, target, (predicted - observed) ** 2, (target - observed) ** 2])
    return np.array([predicted, target, (predicted - target) ** 2 + _flat(variance), _flat(variance)])


def _flat(values: Any) -> Floats:
    return as_floats(values).ravel()


def _root_mean(squares: Floats) -> float:
    return math.sqrt(squares.mean())
