"""Is the estimate right on average?"""

import math
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial

import numpy as np

from ...errors import DeclarationError, require_number
from ...result import Band, Picture, Result, Series, Status
from ...time_limit import OutOfTime, within
from ..decision.forecast import typical_count, typical_tolerance
from ..decision.looks import Verdict
from ..decision.rule import (
    CLEARANCE,
    LEAST_FITS,
    MARGIN,
    TO_MEET_ONE,
    WILD_FITS,
    Evidence,
    count_to_reach,
    count_to_trust,
    deviations,
    error_of_mean,
    in_blocks,
    largest_size,
    normal_evidence,
    unit_of,
)
from ..engine.measurements import errors, estimates, places
from ..engine.sampler import Sample, Sampler, Stop, Workload
from ..values import Flags, Floats, Indices
from .controls import controlled, has_controls, scores_of
from .diagnosis import (
    advice_on_alignment,
    bias_shrinks,
    cause_of_lasting_bias,
    fit_to_look_at,
    mean_errors,
    solver_noise,
    wild_fit,
)
from .response import require_response, within_solver_tolerance
from .sequential import NO_WAIT, SequentialCheck
from .trend import TREND, ignores_its_truth, trend_evidence, truth_may_vary
from .wording import MOST_SHOWN, listed, looser, rounded_up

_DEFAULT_TOLERANCE = 0.1
_LARGER_LOOKS = (32, 128)  # fits at a larger size, to say whether a bias shrinks
_LOPSIDED = 0.5  # the skewness from which rare large errors may yet make up for a bias


@dataclass(frozen=True)
class unbiased(SequentialCheck):
    """At size n, the bias of each estimate is within `tolerance` of its standard deviation.

    Given `atol` or `rtol`, the bias is within `atol + rtol * abs(truth)` instead.

    Where the truth varies between replicates, opposite biases could cancel. So the error must also have no
    trend in the truth, as that of an estimate, or none in the estimate, as that of a forecast.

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

    def workload(self, parameters: int) -> Workload:
        if self.replicates:
            return Workload(self.replicates)
        if not self._in_sds:
            return Workload(WILD_FITS, cheaper=NO_WAIT)
        least = max(LEAST_FITS, math.ceil(self._to_meet_a_wild_fit))
        return Workload(
            least,
            typical=max(least, typical_count(1, self.tolerance, parameters)),
            looser=lambda fits: looser("tolerance", typical_tolerance(1, fits, parameters)),
        )

    @property
    def _to_meet_a_wild_fit(self) -> float:
        """An unseen share p of wild fits can lift the statistic t to √(t² + p)."""
        return min(WILD_FITS, TO_MEET_ONE / self.tolerance**2)

    def judge(self, sampler: Sampler, n: int) -> Result:
        if self._in_sds and has_controls(sampler.study):
            sampler.expect(self.workload(1).fits)
        elif self._in_sds:
            self.require_replicates(count_to_reach(1, self.tolerance))
        return super().judge(sampler, n)

    def evidence(self, sampler: Sampler, n: int, count: int) -> Evidence:
        sample = sampler.sample(n, count, errors)
        evidence = self._bias(sample, None)
        # The score explains no wild fit.
        helps = count >= LEAST_FITS and evidence.to_judge.min() <= WILD_FITS and not evidence.inside.all()
        if helps and (score := scores_of(sampler, sample)) is not None:
            sharp = self._bias(sample, score)
            is_sharper = sharp.high - sharp.low < evidence.high - evidence.low
            evidence = evidence.updated(sharp, is_sharper & (count >= sharp.to_judge))
        exact = self._is_exact(sampler, sample)
        evidence = _with_exact(evidence, exact)
        if truth_may_vary(sampler.study):
            varies = np.flatnonzero((np.ptp(sample.truth, axis=0) > 0) & ~exact)
            if varies.size:
                return evidence.joined(self._trend(sample, varies, evidence.ceiling[varies]))
        return evidence

    def _is_exact(self, sampler: Sampler, sample: Sample) -> Flags:
        largest = largest_size(sample.values)
        exact: Flags = largest == 0
        return exact | within_solver_tolerance(sampler, sample, largest) if self._in_sds else exact

    def _bias(self, sample: Sample, score: Floats | None) -> Evidence:
        count = len(sample.ok)
        value, error, to_judge, skew = in_blocks(partial(self._statistics, score), sample.values)
        if count >= self.last_look:
            to_judge[np.isinf(to_judge)] = 0
        # An estimator may owe its lack of bias to rare large errors, as an importance sampler does.
        may_recover = np.sign(value) * skew < -_LOPSIDED
        limit = np.full(value.shape, self.tolerance) if self._in_sds else self._limit(sample)
        to_pass = np.full(value.shape, float(WILD_FITS))
        if self._in_sds:
            to_break_far = TO_MEET_ONE / ((1.5 * limit) ** 2 - np.fmin(value**2, limit**2))
            to_pass = np.maximum(max(LEAST_FITS, self._to_meet_a_wild_fit), to_break_far)
        wait = np.where(may_recover & (np.abs(value) > limit), min(WILD_FITS, self.last_look), 0)
        return normal_evidence(
            sample.names,
            count,
            value,
            error,
            allowed=(-limit, limit),
            ideal=0,
            to_judge=np.maximum(to_judge, wait),
            to_pass=to_pass,
        )

    def _statistics(self, score: Floats | None, values: Floats) -> list[Floats]:
        """For each column: the bias, its standard error, the count to trust it, and the skewness."""
        unit = unit_of(values)
        values = values / unit
        spread = deviations(values)
        squares = spread**2
        sd = np.sqrt(squares.sum(axis=0) / (len(spread) - 1))
        skew = np.nan_to_num(np.einsum("ij,ij->j", squares, spread) / len(spread) / sd**3)
        to_judge = for_tails = count_to_trust(squares)
        bias, residuals = (values.mean(axis=0), spread) if score is None else controlled(values, score)
        if score is not None:
            # Rounding is all that is left of an exactly linear estimator, and its tails do not matter.
            to_judge = np.maximum(for_tails, count_to_trust(residuals**2 + (1e-3 * sd) ** 2))
        if not self._in_sds:
            return [unit * bias, unit * error_of_mean(residuals), to_judge, skew]
        value = np.where(bias == 0, 0.0, bias / sd)
        # Where wild fits make the sd, t is a count of them, and a short count flatters it.
        caution = np.where(for_tails > WILD_FITS, CLEARANCE / MARGIN, 1)
        error = caution * error_of_mean(residuals - value / 2 / sd * squares) / sd
        return [value, np.where(sd == 0, 0.0, error), to_judge, skew]

    def _trend(self, sample: Sample, columns: Indices, limit: Floats) -> Evidence:
        names = tuple(TREND + sample.names[column] for column in columns)
        estimate, truth = (table[:, columns] for table in _estimates_and_truths(sample))
        evidence = trend_evidence(names, len(sample.ok), estimate, truth, limit, in_sds=self._in_sds)
        return replace(evidence, to_judge=np.minimum(evidence.to_judge, self.last_look))

    def confirm(self, verdict: Verdict, sampler: Sampler) -> None:
        require_response(sampler, verdict.n, verdict.evidence.count, verdict.evidence.names)
        # What has a prior is a parameter. Any other truth may be a future value that nothing foretells.
        if sampler.study.priors:
            sample = sampler.sample(verdict.n, verdict.evidence.count, errors)
            if (ignores := ignores_its_truth(*_estimates_and_truths(sample))).any():
                message = (
                    f"the estimate of {sample.names[ignores.argmax()]} is not seen to follow its truth, "
                    "so it is right only on average over the prior\n"
                    "look for data that never reach it; if they tell so little, raise n"
                )
                raise Stop(Result(Status.inconclusive, message))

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
            way, other = ("high", "low") if verdict.evidence.value[verdict.column] > 0 else ("low", "high")
            how = "on average"
            if verdict.name.startswith(TREND):
                how = f"where its truth is high, and too {other} where it is low,"
            return f"{verdict.name.removeprefix(TREND)} is biased: too {way} {how} at n = {verdict.n:,}"
        about = listed(list(dict.fromkeys(name.removeprefix(TREND) for name in verdict.about)))
        bound = f"{self.tolerance:g} sd" if self._in_sds else "its tolerance"
        claim = f"the bias of {about} is within {bound} at n = {verdict.n:,}"
        return claim if verdict.status is Status.passed else f"cannot tell whether {claim}"

    def within_reach(self, verdict: Verdict) -> str:
        reach = float(np.abs(verdict.evidence.reach).max())
        return f"tolerance={rounded_up(reach)}" if self._in_sds else f"atol={rounded_up(reach)}"

    def explained(self, result: Result, verdict: Verdict, sampler: Sampler) -> Result:
        if verdict.name.startswith(TREND):
            if verdict.status is not Status.failed:
                return result
            advice = "look for shrinkage, a wrong sign or a wrong scale"
            return replace(result, message=f"{result.message}\n{advice}\n{sampler.replay_line(verdict.n, 0)}")
        column, first = verdict.column, sampler.sample(verdict.n, verdict.evidence.count, errors)
        samples, lines = [first], [result.message]
        if verdict.status is Status.failed:
            if wild_fit(first, column) is None:  # a few fits would show no trend in wild ones
                samples += _larger_sample(sampler, first, column)
            lines += _across_sizes(column, samples) + advice_on_alignment(sampler, first)
            lines += solver_noise(first, column) if self._in_sds else []
            lines += fit_to_look_at(sampler, first, column)
        return replace(result, message="\n".join(lines), picture=self._picture_by_size(verdict, samples))

    def _picture_by_size(self, verdict: Verdict, samples: list[Sample]) -> Picture:
        evidence, sizes, series = verdict.evidence, [sample.replicates.n for sample in samples], []
        limit = float(evidence.ceiling[verdict.column])
        alike = (k for k in verdict.order[:MOST_SHOWN] if evidence.ceiling[k] == limit)
        for column in sorted(k for k in alike if k < len(samples[0].names)):
            points = [np.array([evidence.value[column], evidence.low[column], evidence.high[column]])]
            for sample in samples[1:]:
                error = sample.values[:, column]
                ends = error.mean() + MARGIN * error_of_mean(error) * np.array([0, -1, 1])
                points.append(ends / (error.std() if self._in_sds else 1))
            value, low, high = np.array(points).T.tolist()
            series.append(Series(evidence.names[column], sizes, value, "points", low, high))
        label = "bias, in sd" if self._in_sds else "bias"
        return Picture("n", label, series, [Band("allowed", -limit, limit)], x_scale="log")


def _estimates_and_truths(sample: Sample) -> tuple[Floats, Floats]:
    every = estimates(sample.replicates)
    return every.values[sample.ok][:, places(sample.names, every.names)], sample.truth


def _with_exact(evidence: Evidence, exact: Flags) -> Evidence:
    """An exact estimate has no bias, once so many fits have been exact that none is likely to be wild."""
    zeros = np.zeros(exact.size)
    allowed = evidence.floor, evidence.ceiling
    none = normal_evidence(
        evidence.names,
        evidence.count,
        zeros,
        zeros,
        allowed=allowed,
        ideal=0,
        to_judge=zeros,
        to_pass=WILD_FITS,
    )
    return evidence.updated(none, exact)


def _larger_sample(sampler: Sampler, first: Sample, column: int) -> list[Sample]:
    """Fits at a larger size, if they can be had. The verdict stands without them."""
    n = first.replicates.n
    found: list[Sample] = []
    room = (sampler.study.max_n or math.inf) / n

    def look() -> None:
        for count in _LARGER_LOOKS:
            found[:] = [sampler.sample(n * (16 if room >= 16 and n <= 10_000 else 4), count, errors)]
            if bias_shrinks(column, first, found[0]) is not None:
                return

    if room >= 4 and sampler.context.seconds_left > 0:
        with suppress(Stop, DeclarationError, OutOfTime):
            within(min(60, sampler.context.seconds_left / 2), look)
    return found


def _across_sizes(column: int, samples: list[Sample]) -> list[str]:
    lines = [mean_errors(column, samples)]
    if len(samples) > 1:
        advice = {
            True: "the bias shrinks as n grows: judge it at your real n, or allow a larger tolerance",
            False: f"the bias does not shrink as n grows: {cause_of_lasting_bias(samples[1], column)}",
            None: "it is unclear whether the bias shrinks as n grows: mc.consistent() will tell",
        }
        lines.append(advice[bias_shrinks(column, *samples)])
    return lines
