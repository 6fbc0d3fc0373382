"""Where the truth varies between replicates: does the error rise or fall with it?"""

from dataclasses import replace

import numpy as np

from ..decision.rule import (
    CLEARANCE,
    Evidence,
    count_to_trust,
    deviations,
    error_of_mean,
    normal_evidence,
    rank_scores,
    unit_of,
)
from ..declaration import StudyDeclaration
from ..values import Flags, Floats

TREND = "the trend of "  # before the name of a parameter

# A forecast's error is mostly the part of the truth that could not be known, so it falls steeply with it.
_STEEP = -0.5
# It also rises a little with the forecast, through the noise in fitting it: by 1 / √(n + 1) sd for the mean
# of n past values. So much is no fault.
_FITTING_NOISE = 0.35


def truth_may_vary(study: StudyDeclaration) -> bool:
    return study.has_prior or callable(study.truth)


def ignores_its_truth(estimates: Floats, truths: Floats) -> Flags:
    """For each column: whether it passes only as a forecast, and is not seen to follow its truth at all."""
    scores = rank_scores(truths)
    of_error, of_estimate = (
        (rank_scores(each) * scores).mean(axis=0) for each in (estimates - truths, estimates)
    )
    return np.asarray((of_error < _STEEP) & (of_estimate < CLEARANCE / len(truths) ** 0.5))


def trend_evidence(
    names: tuple[str, ...], count: int, estimates: Floats, truths: Floats, limit: Floats, *, in_sds: bool
) -> Evidence:
    """The change of the mean error over one sd of the truth's ranks, or of the estimate's if that is less.

    A sound estimate has none of the first, and a sound forecast or posterior mean none of the second.
    """
    unit = unit_of(errors := estimates - truths)
    spread = deviations(errors / unit)
    sd = spread.std(axis=0)
    spread /= np.where(sd > 0, sd, 1)
    scale = np.ones(len(names)) if in_sds else unit * sd

    def along(values: Floats) -> Evidence:
        products = spread * rank_scores(values)
        correlation = products.mean(axis=0)
        influence = products - correlation / 2 * spread**2 if in_sds else products
        return normal_evidence(
            names,
            count,
            scale * correlation,
            scale * error_of_mean(influence),
            allowed=(-limit, limit),
            ideal=0,
            to_judge=count_to_trust(spread**2),
        )

    of_estimate, of_forecast = along(truths), along(estimates)
    widened = np.maximum(limit, _FITTING_NOISE * scale)
    of_forecast = replace(of_forecast, ceiling=np.where(of_estimate.value < _STEEP * scale, widened, limit))
    is_nearer = of_forecast.overshoot < of_estimate.overshoot
    # If both readings fail, the trend in the truth is the one to report.
    is_better = of_forecast.passes | (~of_forecast.fails & (of_estimate.fails | is_nearer))
    return of_estimate.updated(of_forecast, is_better & ~of_estimate.passes)
