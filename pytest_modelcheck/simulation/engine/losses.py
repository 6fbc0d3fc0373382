"""How far a fitted predictor is from the truth on rows that it has not seen."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...errors import DeclarationError
from ..adapters import as_matrix
from ..streams import Stream, generator
from ..values import Floats, as_floats
from .isolation import isolated
from .job import Job, Trial
from .measurements import Measurements
from .records import Replicates

_TEST_ROWS, _MOST_TEST_SETS = 1000, 10
_NOISE_ROWS, _MOST_NOISE_SETS = 20_000, 200


class HeldOut(NamedTuple):
    """One fresh data set. `target` is the teacher's true mean, or without a teacher the response."""

    response: Any
    target: Floats
    predicted: Floats


def held_out_sets(trial: Trial, rows_each: int) -> Iterator[HeldOut]:
    """Several sets of size n and not one large one, since the features may depend on n, as a trend does."""
    teacher = trial.study.known.teacher
    for _ in range(min(_MOST_TEST_SETS, math.ceil(_TEST_ROWS / rows_each))):
        data = trial.fresh_data()
        if not (isinstance(data, tuple) and len(data) >= 2):
            raise DeclarationError("To judge a predictor, simulate must return (X, y).")
        target = teacher.mean(data[0]) if teacher else as_floats(data[1])
        yield HeldOut(data[1], target, predictions_for(trial, data[0], target))


def predictions_for(trial: Trial, X: Any, target: Floats) -> Floats:
    """The fit's predictions, in the shape of the target."""
    predicted = trial.predict(X)
    if predicted.size != target.size:
        raise DeclarationError(
            f"The fit predicts shape {predicted.shape} for a response of shape {target.shape}. "
            "Predict one value for each."
        )
    return predicted.reshape(target.shape)


def prediction_loss(trial: Trial) -> float:
    """The mean squared distance from a teacher's true mean, or from other data's response."""
    sets = held_out_sets(trial, trial.n)
    return float(np.mean([np.mean((each.predicted - each.target) ** 2) for each in sets]))


def prediction_losses(replicates: Replicates) -> Measurements:
    losses = np.array([np.nan if loss is None else loss for loss in replicates.measured])
    return Measurements(("prediction",), losses[:, None], "gave a {} that is not finite")


class Yardsticks(NamedTuple):
    """Mean squares: of y about the teacher's mean, and of that mean about a constant and a straight line."""

    noise: float
    constant: float
    line: float


def yardsticks(job: Job, n: int) -> Yardsticks:
    """For a study with a teacher. Under a prior they are averaged over it."""
    rng = generator(job.seed, Stream.measure, 0, 0)
    noises, features, means = [], [], []
    with isolated():
        for replicate in range(min(_MOST_NOISE_SETS, math.ceil(_NOISE_ROWS / n))):
            study = job.study_at(n, replicate)
            assert study.known.teacher is not None
            X, y = job.draw(n, replicate, rng, study)
            means.append(mean := study.known.teacher.mean(X))
            variance = study.known.teacher.variance(mean)
            noises.append(np.mean(_squared_noise(y, mean) if variance is None else variance))
            features.append(X)
    noise = float(np.mean(noises))
    if job.study.has_prior:
        return Yardsticks(noise, float(np.mean([_variance(mean) for mean in means])), math.inf)
    return Yardsticks(noise, _variance(all_means := np.concatenate(means)), _bend(features, all_means))


def _variance(mean: Floats) -> float:
    """Exactly 0 for a teacher that is constant."""
    return float(np.var(mean - mean[0], axis=0).mean())


def _squared_noise(y: Any, mean: Any) -> Any:
    """NaN if y is more than the mean plus noise, as censored times with their flags are."""
    try:
        return (as_floats(y).reshape(mean.shape) - mean) ** 2
    except (TypeError, ValueError):
        return math.nan


def _bend(features: list[Any], mean: Any) -> float:
    try:
        rows = np.concatenate([as_floats(as_matrix(X)) for X in features]).reshape(len(mean), -1)
    except (TypeError, ValueError):
        return math.inf  # categories have no straight line
    if rows.shape[1] > 200 or not np.isfinite(rows).all():
        return math.inf
    design = np.column_stack([np.ones(len(rows)), rows])
    return float(np.mean((design @ np.linalg.lstsq(design, mean)[0] - mean) ** 2))
