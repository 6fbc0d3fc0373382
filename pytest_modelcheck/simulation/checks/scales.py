"""Refuse to blame a student whose predictions are not of the same thing as its teacher's mean."""

import math
import sys
from contextlib import suppress

import numpy as np

from ...errors import DeclarationError
from ..adapters import predictions
from ..adapters.predictors import is_torch_module
from ..data.network import sigmoid
from ..engine.isolation import isolated
from ..engine.job import Job
from ..streams import Stream, generator
from ..values import Floats, as_floats

_ROWS, _MOST_SETS = 20_000, 200
_SHIFTED_BEYOND = 8  # standard errors: far beyond chance, even for skewed noise
_FAR_NEARER = 0.1  # of the squared error


def require_same_scale(job: Job, n: int) -> None:
    """For a check of predictions that has not passed, in a study with a teacher."""
    with isolated():
        _require_noise_around_the_mean(job, n)
        _require_means_of_a_module(job, n)


def _require_noise_around_the_mean(job: Job, n: int) -> None:
    rng, gaps, means = generator(job.seed, Stream.measure, 0, 1), [], []
    for replicate in range(min(_MOST_SETS, max(2, math.ceil(_ROWS / n)))):
        study = job.study_at(n, replicate)
        teacher = study.known.teacher
        assert teacher is not None
        X, y = job.draw(n, replicate, rng, study)
        if teacher.variance(mean := teacher.mean(X)) is not None:
            return  # a built-in kind of noise
        try:
            gaps.append((as_floats(y).reshape(mean.shape) - mean).ravel())
        except (TypeError, ValueError):
            return
        means.append(mean.ravel())
    centre = np.concatenate(means).mean()
    # The gap of y from the mean has no level, and no trend in that mean.
    trends = [gap * (mean - centre) for gap, mean in zip(gaps, means, strict=True)]
    if _is_off_zero(gaps) or _is_off_zero(trends):
        raise DeclarationError(
            "The Simulator's noise does not keep the mean: on average y differs from what the model returns, "
            "so a student that predicts y cannot approach it. Have the model return the mean of y, and "
            "noise(rng, mean) scatter y around that."
        )


def _is_off_zero(sets: list[Floats]) -> bool:
    """Noise may be correlated within a data set, so the spread between the sets counts too."""
    rows, means = np.concatenate(sets), np.array([each.mean() for each in sets])
    error = max(rows.std() / math.sqrt(len(rows)), means.std(ddof=1) / math.sqrt(len(means)))
    return bool(abs(rows.mean()) > _SHIFTED_BEYOND * error)


def _require_means_of_a_module(job: Job, n: int) -> None:
    """Losses such as `BCEWithLogitsLoss` train a module to return the linear predictor."""
    study, link = job.study_at(n, 0), None
    if "torch" not in sys.modules or (teacher := study.known.teacher) is None:
        return
    with suppress(Exception):  # a fit that fails is the check's own finding
        if is_torch_module(module := job.fit(job.draw(n, 0), n, 0)):
            mean = teacher.mean(X := job.draw(n, 1, study=study)[0])
            predicted = predictions(module, X).reshape(mean.shape)
            limit = _FAR_NEARER * np.mean((predicted - mean) ** 2)
            linked = {"sigmoid": sigmoid(predicted), "exp": np.exp(predicted)}
            link = next((name for name, each in linked.items() if np.mean((each - mean) ** 2) < limit), None)
    if link:
        raise DeclarationError(
            "The torch module seems to return a linear predictor: it is far nearer to the teacher after "
            f"{link}. A module must give the mean of y, so end it with that step once it is trained."
        )
