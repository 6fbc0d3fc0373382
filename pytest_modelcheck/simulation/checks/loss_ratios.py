"""What the checks on a ratio of two losses have in common."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...errors import DeclarationError
from ...result import Band, Picture, Series, Status
from ..decision.looks import Verdict
from ..decision.rule import (
    LEAST_FITS,
    WILD_FITS,
    Evidence,
    count_to_trust,
    deviations,
    error_of_mean,
    in_blocks,
    normal_evidence,
    unit_of,
)
from ..engine.losses import prediction_loss, prediction_losses
from ..engine.measurements import errors, estimates, places
from ..engine.sampler import PLAIN, Sample, Sampler, Workload
from ..engine.store import Arm
from ..values import Floats
from .response import ignores_its_data, require_response
from .sequential import NO_WAIT, SequentialCheck
from .students import responds_to_data
from .wording import figure, listed, rounded_up

MEASURES = {"mse": "MSE", "relative_variance": "relative variance", "prediction": "prediction loss"}
_LEAST_TO_CAP, _CAP = 256, 0.9  # replicates, and the quantile at which heavy-tailed losses are capped


@dataclass(frozen=True)
class RatioCheck(SequentialCheck):
    """The log of one arm's loss over another's, on the same data."""

    quantity = "ratio"
    looks_halfway = False

    def workload(self, parameters: int) -> Workload:
        arms = len(self.arms())
        if self.replicates:
            return Workload(arms * self.replicates)
        return Workload(arms * LEAST_FITS, typical=arms * WILD_FITS, cheaper=NO_WAIT)

    def confirm(self, verdict: Verdict, sampler: Sampler) -> None:
        """A fit that ignores its data has no error to compare."""
        evidence = verdict.evidence
        if not is_prediction(verdict):
            require_response(sampler, verdict.n, evidence.count, evidence.names)
        elif evidence.value[0] == 0 and not responds_to_data(sampler, verdict.n):
            raise ignores_its_data("the predictions are the same on both sides of the comparison")

    def shown(self, values: Floats) -> Floats:
        return np.exp(values)

    @abstractmethod
    def terms(self, verdict: Verdict) -> tuple[str, str]:
        """The names of the loss, and of its yardstick."""

    def picture(self, verdict: Verdict, series: list[Series], band: Band, names: list[str]) -> Picture:
        label = " over ".join(self.terms(verdict))
        return Picture("", label, series, [band], y_scale="log", categories=names)

    def finding(self, verdict: Verdict) -> str:
        evidence, column, (loss, yardstick) = verdict.evidence, verdict.column, self.terms(verdict)
        loss = f"the {loss}" if is_prediction(verdict) else f"the {loss} of {listed(verdict.about)}"
        against = f"times {yardstick} at n = {verdict.n:,}"
        if verdict.status is Status.failed:
            if np.isinf(evidence.high[column]):
                return f"{loss} is over {figure(np.exp(evidence.low[column]))} {against}"
            return f"{loss} is {figure(np.exp(evidence.value[column]))} {against}"
        claim = f"{loss} is at most {np.exp(evidence.ceiling[column]):g} {against}"
        return claim if verdict.status is Status.passed else f"cannot tell whether {claim}"

    def within_reach(self, verdict: Verdict) -> str:
        return f"ratio={rounded_up(float(np.exp(verdict.evidence.reach[1].max())))}"

    def _compare(self, sampler: Sampler, n: int, count: int, measure: str, ratio: float) -> Evidence:
        """The last of the check's two arms is the yardstick."""
        arms = self.arms()
        if measure == "mse" and not all(_is_estimator(sampler, n, arm) for arm in arms):
            measure = "prediction"
        if measure == "prediction":
            self.refuse_parameters()
            arms = [replace(arm, measure=prediction_loss) for arm in arms]
        read = {"mse": errors, "relative_variance": estimates, "prediction": prediction_losses}[measure]
        # The study's own fit on clean data goes first, so that its failures are the ones reported.
        samples = {arm.key: sampler.sample(n, count, read, arm) for arm in sorted(arms, key=_is_altered)}
        own, other = (samples[arm.key] for arm in arms)
        both = own.ok & other.ok
        rows = slice(None) if both.all() else both  # a slice makes no copy
        return self._evidence(
            own.names, count, own.rows[rows], _in_order_of(own, other)[rows], measure, ratio
        )

    def _evidence(
        self, names: tuple[str, ...], count: int, own: Floats, other: Floats, measure: str, ratio: float
    ) -> Evidence:
        evidence = self._ratio(names, count, own, other, measure, ratio)
        heavy = count < evidence.to_judge
        if measure == "relative_variance" or count < _LEAST_TO_CAP or not heavy.any():
            return evidence
        # A mean loss that may not even exist is still at least that of the capped losses.
        at_least = self._ratio(names, count, _capped(own), other, measure, ratio)
        at_most = self._ratio(names, count, own, _capped(other), measure, ratio)
        endless = np.full(len(names), np.inf)
        evidence = evidence.updated(replace(at_least, high=endless), heavy & at_least.fails)
        return evidence.updated(replace(at_most, low=-endless), heavy & at_most.passes)

    def _ratio(
        self, names: tuple[str, ...], count: int, own: Floats, other: Floats, measure: str, ratio: float
    ) -> Evidence:
        value, error, to_judge = in_blocks(partial(_log_ratio, measure), own, other)
        if count >= self.last_look:
            to_judge[np.isinf(to_judge)] = 0
        return normal_evidence(
            names,
            count,
            value,
            error,
            allowed=(-math.inf, math.log(ratio)),
            ideal=min(0, math.log(ratio)),
            to_judge=to_judge,
            # Pairing can settle the ratio before a rare wild fit, which would rule it, has turned up.
            to_pass=WILD_FITS,
        )


def _is_altered(arm: Arm) -> bool:
    return arm.rival is not None or arm.contamination is not None


def _is_estimator(sampler: Sampler, n: int, arm: Arm) -> bool:
    """Whether to judge an arm by its estimates: a predictor is, only if they have a truth to go with them."""
    record = sampler.first(n, PLAIN if arm.rival is None else arm)
    return not record.predicts or (record.estimate is not None and record.truth is not None)


def _in_order_of(own: Sample, other: Sample) -> Floats:
    if own.names != other.names and set(own.names) <= set(other.names):
        return other.rows[:, places(own.names, other.names)]
    if len(own.names) != len(other.names):
        raise DeclarationError(
            f"The fit estimates {', '.join(own.names[:8])}, but the rival {', '.join(other.names[:8])}. "
            "Have both return the same parameters, or pick with parameters=."
        )
    return other.rows


def _capped(errors: Floats) -> Floats:
    sizes = np.abs(errors)
    return np.asarray(np.minimum(sizes, np.quantile(sizes, _CAP, axis=0)))


def _log_ratio(measure: str, own: Floats, other: Floats) -> list[Floats]:
    """For each column: the statistic, its standard error, and the count needed to trust it."""
    units = [unit_of(own), unit_of(other)]
    if measure != "relative_variance":
        units = [unit_of(np.concatenate([own, other]))] * 2
    (loss, influence, to_judge), (yardstick, its_influence, its_to_judge) = (
        _loss(values / unit, measure) for values, unit in zip((own, other), units, strict=True)
    )
    return [
        np.where(loss == yardstick, 0.0, np.log(loss / yardstick)),
        error_of_mean(influence - its_influence),
        np.maximum(to_judge, its_to_judge),
    ]


def _loss(values: Floats, measure: str) -> tuple[Floats, Floats, Floats]:
    """The loss of each column, each replicate's influence on its log, and the count needed to trust it."""
    relative = measure == "relative_variance"
    losses = values if measure == "prediction" else (deviations(values) if relative else values) ** 2
    loss = losses.mean(axis=0)
    influence = np.nan_to_num(losses / loss)
    if relative:
        mean = values.mean(axis=0)
        loss, influence = loss / mean**2, influence - 2 * values / mean
    return loss, influence, count_to_trust(losses)


def is_prediction(verdict: Verdict) -> bool:
    return verdict.evidence.names == ("prediction",)
