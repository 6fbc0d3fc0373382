"""Control variates: a Simulator's score explains most of an estimate's error, and none of its bias."""

import numpy as np

from ..decision.rule import deviations, unit_of
from ..declaration import StudyDeclaration
from ..engine.sampler import Sample, Sampler
from ..engine.store import Arm
from ..values import Floats, flatten

_MOST_CONTROLS = 20  # the score costs a call of the model for each parameter
_FITS_PER_CONTROL = 4  # with fewer, the regression on them is too loose to trust


def has_controls(study: StudyDeclaration) -> bool:
    return 0 < _count_controls(study) <= _MOST_CONTROLS


def _count_controls(study: StudyDeclaration) -> int:
    return 0 if study.known.ideal_error is None else flatten(study.known.truth).numbers.size


def scores_of(sampler: Sampler, sample: Sample) -> Floats | None:
    """A row for each fit of the sample, if they can serve. Without the failed fits, their mean is not 0."""
    count, study = len(sample.ok), sampler.study
    if not (has_controls(study) and sample.ok.all() and count > _FITS_PER_CONTROL * _count_controls(study)):
        return None
    scores = sampler.replicates(sample.replicates.n, count, Arm(ideal=True)).estimate
    return None if scores is None else np.nan_to_num(scores, posinf=0, neginf=0)


def controlled(values: Floats, score: Floats) -> tuple[Floats, Floats]:
    """The mean of the errors less their regression on a score whose mean is exactly 0, and the residuals."""
    count, controls = score.shape
    score = score / unit_of(score)
    adjusted = values - score @ np.linalg.lstsq(deviations(score), deviations(values))[0]
    # Estimating the slopes both shrinks the residuals and adds to the variance of the mean.
    return adjusted.mean(axis=0), deviations(adjusted) * (count - 1) / (count - controls - 1)
