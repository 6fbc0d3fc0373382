"""Do a classifier's probabilities mean what they say?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...errors import DeclarationError, require_number
from ...result import Picture, Result, Series, Status
from ..decision.looks import Verdict
from ..decision.rule import (
    LEAST_FITS,
    LOOKS,
    TO_MEET_ONE,
    WILD_FITS,
    Evidence,
    count_to_trust,
    error_of_mean,
    normal_evidence,
)
from ..engine.job import Trial
from ..engine.losses import held_out_sets
from ..engine.measurements import Measurements
from ..engine.records import Replicates
from ..engine.sampler import Sampler, Stop, Workload
from ..engine.store import Arm
from ..values import Floats
from .scales import require_same_scale
from .sequential import NO_WAIT, SequentialCheck
from .wording import rounded_up

_TENTHS = (
    "the lowest tenth",
    "the 2nd tenth",
    "the 3rd tenth",
    *(f"the {k}th tenth" for k in range(4, 10)),
    "the highest tenth",
)
_COLUMNS = tuple(f"{kind} probability in {tenth}" for kind in ("predicted", "true") for tenth in _TENTHS)
_LEAST_SPREAD = 0.02  # of the log odds over the tenths; less is one probability for every row
_NEAREST_TO_CERTAIN = 1e-12  # so that a probability of 0 or 1 has odds


@dataclass(frozen=True)
class calibrated_probabilities(SequentialCheck):
    """In each tenth of a classifier's predictions on fresh rows, the odds are within `factor` of the truth.

    `simulate` returns `(X, y)`, with y of 0 and 1. The rows are ranked by their predicted probability, and
    each tenth is averaged over the fits. The truth is a `Simulator`'s own probability, or else the share of
    y that is 1.

    Parameters
    ----------
    factor : float, default 1.25
        How many times too high or too low the odds may be.
    n : int, optional
        The size of each data set, in place of the study's.
    parameters : None
        Not accepted: the whole fit is judged.
    replicates : int, optional
        Take one look at this many replicates, without the wait for rare wild fits. By default the check
        takes as many as its verdict needs.

    Examples
    --------
    >>> data = mc.Simulator(lambda x: x, features={"x": (0.1, 0.9)}, noise="bernoulli")
    >>> def overconfident(X, y):
    ...     return lambda X: np.clip(2 * X["x"] - 0.5, 0, 1)
    >>> print(mc.run(mc.Study(data, overconfident), mc.calibrated_probabilities())[0].status)
    failed
    """

    quantity = "predicted over true odds"
    preposition = "in"
    factor: float = 1.25

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("factor", self.factor, above=1, hint="1.25 allows odds a quarter too high.")

    def arms(self) -> Sequence[Arm]:
        return [Arm(measure=_probabilities_by_tenth)]

    def workload(self, parameters: int) -> Workload:
        return self.fixed_workload or Workload(cheaper=NO_WAIT)  # the first look says how many more

    def _tenths(self, sampler: Sampler, n: int, count: int) -> list[Floats]:
        """The mean predicted and true probabilities, with a row for each fit and a column for each tenth."""
        self.refuse_parameters()
        return np.hsplit(sampler.sample(n, count, _read, *self.arms()).values, 2)

    def evidence(self, sampler: Sampler, n: int, count: int) -> Evidence:
        predicted, true = self._tenths(sampler, n, count)
        (said, its_influence), (real, influence) = _log_odds(predicted), _log_odds(true)
        share = true.mean(axis=0)
        rarer = np.where(share < 0.5, true, 1 - true)
        # Where the rarer class has not turned up, the count of it says nothing of the odds.
        to_judge = np.where(
            rarer.any(axis=0) | (sampler.study.known.teacher is None), count_to_trust(rarer), 0
        )
        # A share p of wild fits moves a mean probability by up to p.
        to_pass = np.clip(TO_MEET_ONE / ((self.factor - 1) * rarer.mean(axis=0)), LEAST_FITS, WILD_FITS)
        sampler.expect(self.replicates or next(look for look in LOOKS if look >= to_pass.max()))
        limit = math.log(self.factor)
        return normal_evidence(
            _TENTHS,
            count,
            said - real,
            error_of_mean(its_influence - influence),
            allowed=(-limit, limit),
            ideal=0,
            to_judge=to_judge,
            to_pass=to_pass,
            few=True,
        )

    def shown(self, values: Floats) -> Floats:
        return np.exp(values)

    def finding(self, verdict: Verdict) -> str:
        if verdict.status is Status.failed:
            value = verdict.evidence.value[verdict.column]
            how = f"{self.text(math.exp(abs(value)))} times too {'high' if value > 0 else 'low'}"
            return (
                f"in {verdict.name} of its predictions, the classifier's odds are {how} at n = {verdict.n:,}"
            )
        claim = (
            f"in each tenth of its predictions, the classifier's odds are on average within a factor of "
            f"{self.factor:g} of the truth at n = {verdict.n:,}"
        )
        return claim if verdict.status is Status.passed else f"cannot tell whether, {claim}"

    def never_varied(self, name: str) -> str:
        return f"all the rows of {name} had the same class: an mc.Simulator would know their true odds"

    def within_reach(self, verdict: Verdict) -> str:
        return f"factor={rounded_up(float(np.exp(np.abs(verdict.evidence.reach).max())))}"

    def judge(self, sampler: Sampler, n: int) -> Result:
        # Up front, since logits in place of probabilities would otherwise be reported as failed fits.
        if sampler.study.known.teacher:
            require_same_scale(sampler.job(n, *self.arms()), n)
        return super().judge(sampler, n)

    def confirm(self, verdict: Verdict, sampler: Sampler) -> None:
        predicted, _ = self._tenths(sampler, verdict.n, verdict.evidence.count)
        if np.ptp(_log_odds(predicted)[0]) < _LEAST_SPREAD:
            message = (
                "the classifier gives every row about the same probability, so it has no tenths to compare\n"
                "look for features that go unused, or too strong a penalty"
            )
            raise Stop(Result(Status.inconclusive, message))

    def explained(self, result: Result, verdict: Verdict, sampler: Sampler) -> Result:
        said, real = (each.mean(axis=0) for each in self._tenths(sampler, verdict.n, verdict.evidence.count))
        column = verdict.column
        lines = [
            result.message,
            f"there it predicts {said[column]:.3g} where the truth is {real[column]:.3g}",
        ]
        if verdict.status is Status.failed:
            lines += [_cause(verdict.evidence.value), sampler.replay_line(verdict.n, 0)]
        series = [
            Series("tenths", said.tolist(), real.tolist(), "points"),
            Series("calibrated", said.tolist(), said.tolist(), "reference", *self._allowed_around(said)),
        ]
        picture = Picture("predicted probability", "true probability", series)
        return replace(result, message="\n".join(lines), picture=picture)

    def _allowed_around(self, shares: Floats) -> list[list[float]]:
        return [(k * shares / (1 - shares + k * shares)).tolist() for k in (1 / self.factor, self.factor)]


def _probabilities_by_tenth(trial: Trial) -> Floats:
    sets = list(held_out_sets(trial, trial.n))
    predicted = np.concatenate([each.predicted.ravel() for each in sets])
    true = np.concatenate([each.target.ravel() for each in sets])
    if true.min() < 0 or true.max() > 1 or true.size < len(_TENTHS):
        raise DeclarationError(
            'calibrated_probabilities needs a y of 0 and 1, as mc.Simulator(..., noise="bernoulli") gives.'
        )
    if predicted.min() < 0 or predicted.max() > 1:
        raise ValueError(f"it predicts from {predicted.min():.3g} to {predicted.max():.3g}, beyond 0 to 1")
    # Ties are broken at random, since the order of the rows may tell their class.
    tenths = np.array_split(np.lexsort((trial.rng.random(true.size), predicted)), len(_TENTHS))
    return np.array([values[rows].mean() for values in (predicted, true) for rows in tenths])


def _read(replicates: Replicates) -> Measurements:
    failed = np.full(len(_COLUMNS), np.nan)
    rows = np.array([failed if row is None else row for row in replicates.measured])
    return Measurements(_COLUMNS, rows, "gave no finite {}")


def _log_odds(shares: Floats) -> tuple[Floats, Floats]:
    """Of the mean of each column, and each row's influence on them."""
    mean = np.clip(shares.mean(axis=0), _NEAREST_TO_CERTAIN, 1 - _NEAREST_TO_CERTAIN)
    return np.log(mean / (1 - mean)), shares / (mean * (1 - mean))


def _cause(log_ratios: Floats) -> str:
    lowest, highest = log_ratios[0], log_ratios[-1]
    if lowest < 0 < highest:
        return (
            "it is overconfident: look for overfitting, evidence counted twice, or labels for probabilities"
        )
    if highest < 0 < lowest:
        return "it is underconfident: look for too strong a penalty, or too few iterations"
    return "look for class weights, resampled classes, or a missing intercept"
