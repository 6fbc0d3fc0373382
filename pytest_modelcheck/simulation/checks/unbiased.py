"""Is the estimate right on average?"""

import math
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np

from ...errors import DeclarationError, require_number
from ...result import Band, Picture, Result, Series, Status
from ...time_limit import OutOfTime, within
from ..data.knowledge import knowledge_of
from ..decision.looks import Verdict
from ..decision.rule import (
    CLEARANCE,
    LEAST_FITS,
    MARGIN,
    WILD_FITS,
    Evidence,
    count_to_trust,
    deviations,
    error_of_mean,
    normal_evidence,
    unit_of,
)
from ..engine.measurements import errors
from ..engine.sampler import Sample, Sampler, Stop, Workload
from ..engine.store import Arm
from ..values import Floats, flatten
from .diagnosis import (
    bias_shrinks,
    cause_of_lasting_bias,
    fit_to_look_at,
    mean_errors,
    solver_noise,
    wild_fit,
)
from .sequential import SequentialCheck
from .wording import MOST_SHOWN, listed, rounded_up

_DEFAULT_TOLERANCE = 0.1
_MOST_CONTROLS = 20  # the score costs a call of the model for each parameter
_TREND_LOOKS = (32, 128)
_TO_MEET_ONE = 7  # times 1/p replicates miss an event of probability p less than once in 1,000


@dataclass(frozen=True)
class unbiased(SequentialCheck):
    """At size n, the bias of each estimate is within `tolerance` of its standard deviation.

    Given `atol` or `rtol`, the bias is within `atol + rtol * abs(truth)` instead.

    Parameters
    ----------
    tolerance : float, default 0.1
        The bias allowed, in standard deviations of the estimate.
    atol, rtol : float, optional
        The bias allowed in the estimate's own unit, and as a share of the truth, in place of `tolerance`.
    n : int, optional
        The size of each data set, in place of the study's.
    parameters : str, int or a list of them, optional
        The parameters to judge: labels such as "beta[1]", names of whole arrays, or places. By default, all.
    replicates : int, optional
        Take one look at this many replicates, without the wait for rare wild fits. By default the check
        takes as many as its verdict needs.

    Examples
    --------
    >>> def normal(rng, n):
    ...     return rng.normal(size=n)
    >>> print(mc.run(mc.Study(normal, np.mean, truth=0), mc.unbiased())[0].status)
    passed
    >>> print(mc.run(mc.Study(normal, np.var, truth=1, n=5), mc.unbiased())[0].status)
    failed
    """

    quantity = "bias"
    tolerance: float = _DEFAULT_TOLERANCE
    _: KW_ONLY
    atol: float | None = None
    rtol: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("tolerance", self.tolerance, above=0, hint="It counts standard deviations.")
        for name in ("atol", "rtol"):
            if getattr(self, name) is not None:
                require_number(name, getattr(self, name), at_least=0)
        if not self._in_sds and self.tolerance != _DEFAULT_TOLERANCE:
            raise DeclarationError("unbiased takes tolerance (in sd) or atol and rtol, not both. Drop one.")

    @property
    def _in_sds(self) -> bool:
        return self.atol is None and self.rtol is None

    @property
    def workload(self) -> Workload:
        if self.replicates or self.tolerance >= 0.5:
            return super().workload
        fits = min(WILD_FITS, math.ceil((MARGIN / self.tolerance) ** 2)) if self._in_sds else WILD_FITS
        return Workload(max(LEAST_FITS, fits), f"tolerance=0.5 takes about {LEAST_FITS} fits in all")

    def evidence(self, sampler: Sampler, n: int, count: int) -> Evidence:
        sample = sampler.sample(n, count, errors)
        unit = unit_of(sample.values)
        values = sample.values / unit
        spread = deviations(values)
        plain = self._evidence(sample, unit, spread, values.mean(axis=0), spread)
        # Dropping failed fits would move the mean of the score away from 0, and it explains no wild fit.
        helps = count >= LEAST_FITS and sample.ok.all() and plain.to_judge.min() <= WILD_FITS
        if not (helps and _has_controls(sampler.study.simulate)):
            return plain
        score = sampler.replicates(n, count, Arm(ideal=True)).estimate
        if score is None:
            return plain
        sharp = self._evidence(
            sample, unit, spread, *_controlled(values, np.nan_to_num(score, posinf=0, neginf=0))
        )
        trusted = (count >= sharp.to_judge) & (sharp.high - sharp.low < plain.high - plain.low)
        return plain.updated(sharp, trusted)

    def _evidence(
        self, sample: Sample, unit: Floats, spread: Floats, bias: Floats, residuals: Floats
    ) -> Evidence:
        """In `unit`s: the errors' deviations, their mean, and what makes that mean uncertain."""
        count, squares = len(sample.ok), spread**2
        sd = np.sqrt(squares.sum(axis=0) / (len(spread) - 1))
        constant = sd == 0
        to_judge = for_tails = count_to_trust(squares)
        if residuals is not spread:
            # Rounding is all that is left of an exactly linear estimator, and its tails do not matter.
            to_judge = np.maximum(for_tails, count_to_trust(residuals**2 + (1e-3 * sd) ** 2))
        if count == self.last_look:
            to_judge = np.where(constant, 0, to_judge)
        if not self._in_sds:
            limit = self._limit(sample)
            value, error = unit * bias, unit * error_of_mean(residuals)
            to_pass = np.full(bias.shape, float(WILD_FITS))
        else:
            limit = np.full(bias.shape, self.tolerance)
            value = np.where(bias == 0, 0.0, bias / sd)
            influence = residuals - value / 2 / sd * squares
            # Where wild fits make the sd, t is a count of them, and a short count flatters it.
            caution = np.where(for_tails > WILD_FITS, CLEARANCE / MARGIN, 1)
            error = np.where(constant, 0.0, caution * error_of_mean(influence) / sd)
            # An unseen share p of wild fits can lift the statistic t to √(t² + p).
            to_break = min(WILD_FITS, _TO_MEET_ONE / self.tolerance**2)
            to_break_far = _TO_MEET_ONE / ((1.5 * limit) ** 2 - np.fmin(value**2, limit**2))
            to_pass = np.maximum(max(LEAST_FITS, to_break), to_break_far)
        return normal_evidence(
            sample.names,
            count,
            value,
            error,
            allowed=(-limit, limit),
            ideal=0,
            to_judge=to_judge,
            to_pass=to_pass,
        )

    def _limit(self, sample: Sample) -> Floats:
        size = np.abs(sample.truth).mean(axis=0)
        limit = np.asarray((self.atol or 0) + (self.rtol or 0) * size)
        if not limit.all():
            raise DeclarationError(
                f"atol={self.atol} and rtol={self.rtol} allow no bias at all in "
                f"{sample.names[limit.argmin()]}, which no simulation can show. Give an atol above 0."
            )
        return limit

    def text(self, value: float) -> str:
        return f"{value:+.3f} sd" if self._in_sds else f"{value:+.3g}"

    def finding(self, verdict: Verdict) -> str:
        if verdict.status is Status.failed:
            way = "high" if verdict.evidence.value[verdict.column] > 0 else "low"
            return f"{verdict.name} is biased: too {way} on average at n = {verdict.n:,}"
        bound = f"{self.tolerance:g} sd" if self._in_sds else "its tolerance"
        claim = f"the bias of {listed(verdict.about)} is within {bound} at n = {verdict.n:,}"
        return claim if verdict.status is Status.passed else f"cannot tell whether {claim}"

    def within_reach(self, verdict: Verdict) -> str:
        reach = float(np.abs(verdict.evidence.reach).max())
        return f"tolerance={rounded_up(reach)}" if self._in_sds else f"atol={rounded_up(reach)}"

    def explained(self, result: Result, verdict: Verdict, sampler: Sampler) -> Result:
        column, first = verdict.column, sampler.sample(verdict.n, verdict.evidence.count, errors)
        samples, lines = [first], [result.message]
        if verdict.status is Status.failed:
            if wild_fit(first, column) is None:  # a few fits would show no trend in wild ones
                samples += _larger_sample(sampler, first, column)
            lines += _trend(column, samples)
            lines += solver_noise(first, column) if self._in_sds else []
            lines += fit_to_look_at(sampler, first, column)
        return replace(result, message="\n".join(lines), picture=self._trend_picture(verdict, samples))

    def _trend_picture(self, verdict: Verdict, samples: list[Sample]) -> Picture:
        evidence, sizes, series = verdict.evidence, [sample.replicates.n for sample in samples], []
        limit = float(evidence.ceiling[verdict.column])
        for column in sorted(k for k in verdict.order[:MOST_SHOWN] if evidence.ceiling[k] == limit):
            points = [np.array([evidence.value[column], evidence.low[column], evidence.high[column]])]
            for sample in samples[1:]:
                error = sample.values[:, column]
                ends = error.mean() + MARGIN * error_of_mean(error) * np.array([0, -1, 1])
                points.append(ends / (error.std() if self._in_sds else 1))
            value, low, high = np.array(points).T.tolist()
            series.append(Series(evidence.names[column], sizes, value, "points", low, high))
        label = "bias, in sd" if self._in_sds else "bias"
        return Picture("n", label, series, [Band("allowed", -limit, limit)], x_scale="log")


def _has_controls(simulate: object) -> bool:
    known = knowledge_of(simulate)
    return known.ideal_error is not None and flatten(known.truth).numbers.size <= _MOST_CONTROLS


def _controlled(values: Floats, score: Floats) -> tuple[Floats, Floats]:
    """The mean of the errors less their regression on a score whose mean is exactly 0, and the residuals."""
    count, controls = score.shape
    score = score / unit_of(score)
    adjusted = values - score @ np.linalg.lstsq(deviations(score), deviations(values))[0]
    # Estimating the slopes both shrinks the residuals and adds to the variance of the mean.
    return adjusted.mean(axis=0), deviations(adjusted) * (count - 1) / (count - controls - 1)


def _larger_sample(sampler: Sampler, first: Sample, column: int) -> list[Sample]:
    """Fits at a larger size, if they can be had. The verdict stands without them."""
    n = first.replicates.n
    found: list[Sample] = []
    room = (sampler.study.max_n or math.inf) / n

    def look() -> None:
        for count in _TREND_LOOKS:
            found[:] = [sampler.sample(n * (16 if room >= 16 and n <= 10_000 else 4), count, errors)]
            if bias_shrinks(column, first, found[0]) is not None:
                return

    if room >= 4 and sampler.context.seconds_left > 0:
        with suppress(Stop, DeclarationError, OutOfTime):
            within(min(60, sampler.context.seconds_left / 2), look)
    return found


def _trend(column: int, samples: list[Sample]) -> list[str]:
    lines = [mean_errors(column, samples)]
    if len(samples) > 1:
        advice = {
            True: "the bias shrinks as n grows: judge it at your real n, or allow a larger tolerance",
            False: f"the bias does not shrink as n grows: {cause_of_lasting_bias(samples[1], column)}",
            None: "it is unclear whether the bias shrinks as n grows: mc.consistent() will tell",
        }
        lines.append(advice[bias_shrinks(column, *samples)])
    return lines
