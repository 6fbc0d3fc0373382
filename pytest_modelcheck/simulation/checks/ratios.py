"""Is the error no larger than a rival's, the least possible, or that on clean data?"""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal

import numpy as np

from ...errors import DeclarationError, require_number, suggest
from ...result import Band, Picture, Result, Series, Status
from ..data.simulator import Simulator
from ..decision.rule import (
    LEAST_FITS,
    WILD_FITS,
    Evidence,
    count_to_trust,
    deviations,
    error_of_mean,
    normal_evidence,
    unit_of,
)
from ..engine.job import Contamination, isolated
from ..engine.measurements import errors, estimates, places
from ..engine.sampler import PLAIN, Sample, Sampler, Workload
from ..engine.store import Arm
from ..engine.validation import fingerprint
from ..estimator import Estimator
from ..losses import prediction_loss, prediction_losses
from ..values import Floats
from .diagnosis import fit_to_look_at, wild_fit
from .sequential import SequentialCheck, Verdict, figure, rounded_up

_MEASURES = {"mse": "MSE", "relative_variance": "relative variance", "prediction": "prediction loss"}
_LEAST_TO_CAP, _CAP = 256, 0.9  # replicates, and the quantile at which heavy-tailed losses are capped


@dataclass(frozen=True)
class _Ratio(SequentialCheck):
    """The log of one arm's loss over another's, on the same data."""

    quantity = "ratio"

    @property
    def workload(self) -> Workload:
        cheaper = (
            "" if self.replicates else f"replicates={LEAST_FITS} does without the wait for rare wild fits"
        )
        return Workload(len(self.arms()) * (self.replicates or LEAST_FITS), cheaper)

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
        loss = f"the {loss}" if _is_prediction(verdict) else f"the {loss} of {verdict.subject}"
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
        return self._evidence(
            own.names, count, own.rows[both], _in_order_of(own, other)[both], measure, ratio
        )

    def _evidence(
        self, names: tuple[str, ...], count: int, own: Floats, other: Floats, measure: str, ratio: float
    ) -> Evidence:
        if measure == "relative_variance":
            own, other = own / unit_of(own), other / unit_of(other)
            return self._ratio(names, count, own, other, measure, ratio)
        unit = unit_of(np.concatenate([own, other]))
        own, other = np.abs(own) / unit, np.abs(other) / unit
        evidence = self._ratio(names, count, own, other, measure, ratio)
        heavy = count < evidence.to_judge
        if count < _LEAST_TO_CAP or not heavy.any():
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
        (loss, influence, to_judge), (yardstick, its_influence, its_to_judge) = (
            _loss(values, measure) for values in (own, other)
        )
        to_judge = np.maximum(to_judge, its_to_judge)
        if count == self.last_look:
            to_judge[np.isinf(to_judge)] = 0
        return normal_evidence(
            names,
            count,
            np.where(loss == yardstick, 0.0, np.log(loss / yardstick)),
            error_of_mean(influence - its_influence),
            allowed=(-math.inf, math.log(ratio)),
            ideal=min(0, math.log(ratio)),
            to_judge=to_judge,
            # Pairing can settle the ratio before a rare wild fit, which would rule it, has turned up.
            to_pass=LEAST_FITS if measure == "prediction" else WILD_FITS,
        )


@dataclass(frozen=True)
class efficient(_Ratio):
    """The MSE of each estimate is at most `ratio` times a rival's on the same data.

    Without a rival, the yardstick is the Cramér–Rao bound of the study's `Simulator`. The `measure`
    "relative_variance" is the variance over the squared mean, and needs no truth. "prediction" is the loss
    on fresh rows, which is also what is compared when a fit only predicts.
    """

    rival: Any = None
    ratio: float = 1.25
    _: KW_ONLY
    measure: Literal["mse", "relative_variance", "prediction"] = "mse"

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.rival, int | float):
            raise DeclarationError(
                f"rival={self.rival!r} must be a fit. Write efficient(ratio={self.rival})."
            )
        require_number("ratio", self.ratio, above=0)
        if self.measure not in _MEASURES:
            raise DeclarationError(f"measure={self.measure!r} is unknown. {suggest(self.measure, _MEASURES)}")
        if self.rival is not None:
            Estimator(self.rival, "rival")
        elif self.measure != "mse":
            raise DeclarationError(f"measure={self.measure!r} needs a rival: write efficient(rival=...).")

    def arms(self) -> Sequence[Arm]:
        return [PLAIN] if self.rival is None else [PLAIN, Arm(rival=self.rival)]

    def evidence(self, sampler: Sampler, n: int, count: int) -> Evidence:
        if self.rival is not None:
            if self.rival is sampler.study.fit:
                raise DeclarationError(
                    "The rival is the study's own fit, so efficient cannot fail. Name another."
                )
            return self._compare(sampler, n, count, self.measure, self.ratio)
        source = sampler.study.simulate
        if not (isinstance(source, Simulator) and source.has_score):
            raise DeclarationError(
                "efficient needs a rival here: the Cramér–Rao bound is known only for an mc.Simulator with "
                "parameters and Gaussian, Poisson or Bernoulli noise. Write efficient(rival=other_fit)."
            )
        own = sampler.sample(n, count, errors)
        ideal = sampler.replicates(n, count, Arm(ideal=True))
        if ideal.estimate is None or not ideal.ok[own.ok].all():
            raise DeclarationError(
                f"There is no Cramér–Rao bound at n = {n:,}: some data sets cannot tell the Simulator's "
                "parameters apart. Raise n, fix a parameter inside the model, or name a rival."
            )
        names = own.names
        if sampler.study.truth_is_explicit and not set(names) <= set(ideal.names):
            names = _simulator_names(own, ideal.names, ideal.first.truth)
        bound = ideal.estimate[own.ok][:, places(names, ideal.names)]
        return self._evidence(own.names, count, own.values, bound, "mse", self.ratio)

    def terms(self, verdict: Verdict) -> tuple[str, str]:
        loss = _MEASURES["prediction" if _is_prediction(verdict) else self.measure]
        return loss, "the Cramér–Rao bound" if self.rival is None else "the rival's"

    def explained(self, result: Result, verdict: Verdict, sampler: Sampler) -> Result:
        if verdict.status is not Status.failed or self.measure != "mse" or _is_prediction(verdict):
            return result
        sample = sampler.sample(verdict.n, verdict.evidence.count, errors)
        error = sample.values[:, verdict.column] / unit_of(sample.values)[verdict.column]
        share = error.mean() ** 2 / np.mean(error**2)
        cause = "mc.unbiased() will say more" if share > 0.3 else "look for rows or weights that go unused"
        lines = [result.message, f"bias makes up {share:.0%} of its MSE: {cause}"]
        lines = lines if wild_fit(sample, verdict.column) is None else lines[:1]
        return replace(result, message="\n".join(lines + fit_to_look_at(sampler, sample, verdict.column)))


@dataclass(frozen=True)
class robust(_Ratio):
    """Contamination multiplies the MSE of each estimate, or the prediction loss, by at most `ratio`.

    `contamination` is a function `(rng, data)`, such as `mc.outliers(0.05)`.
    """

    contamination: Contamination
    ratio: float = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.contamination) or isinstance(self.contamination, type):
            raise DeclarationError(
                f"contamination={self.contamination!r} must be a function (rng, data) like mc.outliers(0.05)."
            )
        require_number("ratio", self.ratio, above=1)

    def arms(self) -> Sequence[Arm]:
        return [Arm(contamination=self.contamination), PLAIN]

    def judge(self, sampler: Sampler, n: int) -> Result:
        job = sampler.store.job(n, self.arms()[0])

        def untouched(replicate: int) -> bool:
            clean = fingerprint(data := job.draw(n, replicate))
            if (changed := job.contaminate(data, n, replicate)) is None:
                raise DeclarationError("The contamination returned None. Return the contaminated data.")
            return clean is not None and clean == fingerprint(changed)

        with isolated():
            if all(map(untouched, range(LEAST_FITS))):
                raise DeclarationError(
                    f"The contamination {self.contamination!r} leaves the data as they are at n = {n:,}, so "
                    "robust cannot fail. Raise its rate or its size."
                )
        return super().judge(sampler, n)

    def evidence(self, sampler: Sampler, n: int, count: int) -> Evidence:
        return self._compare(sampler, n, count, "mse", self.ratio)

    def terms(self, verdict: Verdict) -> tuple[str, str]:
        return _MEASURES["prediction" if _is_prediction(verdict) else "mse"], "that on clean data"

    def finding(self, verdict: Verdict) -> str:
        name = getattr(self.contamination, "__name__", None) or repr(self.contamination)
        return f"under {'contamination' if name == '<lambda>' else name}, {super().finding(verdict)}"

    def explained(self, result: Result, verdict: Verdict, sampler: Sampler) -> Result:
        if verdict.status is not Status.failed:
            return result
        return replace(
            result, message=f"{result.message}\n{sampler.replay_line(verdict.n, 0, self.arms()[0])}"
        )


def _is_altered(arm: Arm) -> bool:
    return arm.rival is not None or arm.contamination is not None


def _is_estimator(sampler: Sampler, n: int, arm: Arm) -> bool:
    """Whether to judge an arm by its estimates: a predictor is, only if they have a truth to go with them."""
    record = sampler.first(n, PLAIN if arm.rival is None else arm)
    return not record.predicts or (record.estimate is not None and record.truth is not None)


def _in_order_of(own: Sample, other: Sample) -> Floats:
    if set(own.names) <= set(other.names):
        return other.rows[:, places(own.names, other.names)]
    if len(own.names) != len(other.names):
        raise DeclarationError(
            f"The fit estimates {', '.join(own.names[:8])}, but the rival {', '.join(other.names[:8])}. "
            "Have both return the same parameters, or pick with parameters=."
        )
    return other.rows


def _simulator_names(own: Sample, names: tuple[str, ...], values: Floats | None) -> tuple[str, ...]:
    """The Simulator's names for the parameters of a truth that the user has named otherwise."""
    first = own.replicates.first
    known = dict(zip(names, () if values is None else values.tolist(), strict=False))
    truth = dict(zip(first.names, () if first.truth is None else first.truth.tolist(), strict=False))
    if list(truth.values()) == list(known.values()):
        return tuple(names[first.names.index(name)] for name in own.names)
    matches = [[name for name in names if known[name] == truth[wanted]] for wanted in own.names]
    if any(len(found) != 1 for found in matches):
        raise DeclarationError(
            f"The Cramér–Rao bound is for {', '.join(names[:8])}, which cannot be matched to the truth of "
            f"{', '.join(own.names[:8])}. Leave out truth=, or name a rival."
        )
    return tuple(found[0] for found in matches)


def _capped(sizes: Floats) -> Floats:
    return np.minimum(sizes, np.quantile(sizes, _CAP, axis=0))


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


def _is_prediction(verdict: Verdict) -> bool:
    return verdict.evidence.names == ("prediction",)
