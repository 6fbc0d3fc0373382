"""How well one fitted predictor does on its training rows and on fresh ones."""

import math
from typing import Any

import numpy as np

from ..data.simulator import Simulator
from ..engine.job import Trial
from ..values import Floats, as_floats

REGIONS = ("lowest fifth", "second fifth", "middle fifth", "fourth fifth", "highest fifth")
_TEST_ROWS, _MOST_TEST_SETS = 1000, 10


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
    errors: dict[str, Any] = {"train_rmse": _root_mean((_predicted(trial, X, y) - _flat(y)) ** 2)}
    # Several sets of size n and not one large one, since the features may depend on n, as a trend does.
    count = min(_MOST_TEST_SETS, math.ceil(_TEST_ROWS / len(y)))
    predicted, target, squares, noise = np.hstack([_test_set(trial) for _ in range(count)])
    errors["test_rmse"] = _root_mean(squares)
    if isinstance(trial.job.study.simulate, Simulator):
        errors["noise_rmse"] = _root_mean(noise)
    if trial.fit.estimate is None and not np.isfinite(list(errors.values())).all():
        raise FloatingPointError("the predictions are not finite")
    fifths = np.array_split(np.argsort(target, kind="stable"), len(REGIONS))
    for name, values in {"response": target, "bias": predicted - target, "mse": squares}.items():
        errors[f"region_{name}"] = [float(values[rows].mean()) for rows in fifths]
    return errors


def _test_set(trial: Trial) -> Floats:
    """For each fresh row: the prediction, its target, its squared error, and that of the true mean.

    Where a `Simulator` knows the variance, both errors are expected ones, free of the test noise's luck.
    """
    X, y = trial.fresh_data()
    source, predicted, observed = trial.job.study.simulate, _predicted(trial, X, y), _flat(y)
    mean = source.mean(X) if isinstance(source, Simulator) else observed
    variance = source.variance(mean) if isinstance(source, Simulator) else None
    target = _flat(mean)
    if variance is None:
        return np.array([predicted, target, (predicted - observed) ** 2, (target - observed) ** 2])
    return np.array([predicted, target, (predicted - target) ** 2 + _flat(variance), _flat(variance)])


def _predicted(trial: Trial, X: Any, y: Any) -> Floats:
    return trial.predict(X).reshape(np.size(y))


def _flat(values: Any) -> Floats:
    return as_floats(values).ravel()


def _root_mean(squares: Floats) -> float:
    return math.sqrt(squares.mean())
