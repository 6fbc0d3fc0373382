"""Is the estimate right on average?"""

import math
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np

from ...errors import DeclarationError, require_number
from ...result import Band, Picture, Result, Series, Status
from ...time_limit import OutOfTime, within
from ..data.simulator import Simulator
from ..readings import errors, truths
from ..rule import (
    LEAST_FITS,
    MARGIN,
    WILD_FITS,
    Evidence,
    count_to_trust,
    deviations,
    error_of_mean,
    normal_evidence,
)
from ..sampler import Sample, Sampler, Stop
from ..store import Arm
from ..values import Floats, flatten
from .sequential import MOST_SHOWN, SequentialCheck, Verdict, rounded_up

_DEFAULT_TOLERANCE = 0.1
_MOST_CONTROLS = 20  # the score costs a call of the model for each parameter
_TREND_FITS = 128


@dataclass(frozen=True)
class unbiased(SequentialCheck):
    """At size n, the bias of each estimate is within `tolerance` of its standard deviation.

    Given `atol` or `rtol`, the bias is within `atol + rtol * abs(truth)` instead.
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

    def evidence(self, sampler: Sampler, n: int, count: int) -> Evidence:
        sample = sampler.sample(n, count, errors)
        plain = self._evidence(sample, sample.values, deviations(sample.values))
        # Dropping failed fits would move the mean of the score away from 0.
        undecided = count >= LEAST_FITS and not (plain.passes.all() or plain.fails.any())
        if not (undecided and sample.ok.all() and _has_controls(sampler.study.simulate)):
            return plain
        score = sampler.replicates(n, count, Arm(ideal=True)).estimate
        if score is None:
            return plain
        sharp = self._evidence(sample, *_controlled(sample.values, np.nan_to_num(score, posinf=0, neginf=0)))
        trusted = (count >= sharp.to_judge) & (sharp.high - sharp.low < plain.high - plain.low)
        return plain.updated(sharp, trusted & ~plain.passes)

    def _evidence(self, sample: Sample, adjusted: Floats, residuals: Floats) -> Evidence:
        """`adjusted` has the mean of the errors, and `residuals` are what makes that mean uncertain."""
        count, bias, spread = len(sample.ok), adjusted.mean(axis=0), deviations(sample.values)
        sd, constant = spread.std(axis=0, ddof=1), ~spread.any(axis=0)
        # Rounding is all that is left of an exactly linear estimator, and its tails do not matter.
        to_judge = np.maximum(count_to_trust(spread**2), count_to_trust(residuals**2 + (1e-3 * sd) ** 2))
        if count == self.last_look:
            to_judge[constant] = 0
        if not self._in_sds:
            limit = self._limit(sample)
            value, error, to_pass = bias, error_of_mean(residuals), np.full(bias.shape, float(WILD_FITS))
        else:
            limit = np.full(bias.shape, self.tolerance)
            value = np.where(bias == 0, 0.0, bias / sd)
            influence = residuals / sd - value / 2 * (spread / sd) ** 2
            error = np.where(constant, 0.0, error_of_mean(influence))
            # An unseen share p of wild fits can lift the statistic t to √(t² + p), and 7 / p fits show one.
            hidden = (1.5 * limit) ** 2 - np.fmin(value**2, limit**2)
            to_pass = np.maximum(LEAST_FITS, 7 / hidden)
        return normal_evidence(
            sample.names, count, value, error, allowed=(-limit, limit), ideal=0, to_judge=to_judge, to_pass=to_pass
        )

    def _limit(self, sample: Sample) -> Floats:
        columns = [sample.replicates.names.index(name) for name in sample.names]
        size = np.abs(truths(sample.replicates)[sample.ok][:, columns]).mean(axis=0)
        limit = np.asarray((self.atol or 0) + (self.rtol or 0) * size)
        if not limit.all():
            raise DeclarationError(
                f"atol={self.atol} and rtol={self.rtol} allow no bias at all in "
                f"{sample.names[limit.argmin()]}, which no simulation can show. Give an atol above 0."
            )
        return limit

    def text(self, value: float) -> str:
        return f"{value:+.3g}{' sd' if self._in_sds else ''}"

    def finding(self, verdict: Verdict) -> str:
        if verdict.status is Status.failed:
            way = "high" if verdict.evidence.value[verdict.column] > 0 else "low"
            return f"{verdict.name} is biased: too {way} on average at n = {verdict.n:,}"
        bound = f"{self.tolerance:g} sd" if self._in_sds else "its tolerance"
        claim = f"the bias of {verdict.subject} is within {bound} at n = {verdict.n:,}"
        return claim if verdict.status is Status.passed else f"cannot tell whether {claim}"

    def within_reach(self, verdict: Verdict) -> str:
        evidence = verdict.evidence
        reach = float(np.fmax(-evidence.low, evidence.high).max())
        return f"tolerance={rounded_up(reach)}" if self._in_sds else f"atol={rounded_up(reach)}"

    def explained(self, result: Result, verdict: Verdict, sampler: Sampler) -> Result:
        n, evidence = verdict.n, verdict.evidence
        samples = [sampler.sample(n, evidence.count, errors)]
        lines = [result.message]
        if verdict.status is Status.failed:
            samples += _larger_sample(sampler, n)
            lines += _trend(verdict.column, samples)
            lines.append(sampler.replay_line(n, 0))
        series = []
        for column in sorted(verdict.order[:MOST_SHOWN]):
            points = [[evidence.value[column], evidence.low[column], evidence.high[column]]]
            for sample in samples[1:]:
                error = sample.values[:, column]
                mean, margin = error.mean(), MARGIN * error_of_mean(error)
                points.append(np.array([mean, mean - margin, mean + margin]) / (error.std() if self._in_sds else 1))
            value, low, high = np.array(points).T.tolist()
            sizes = [sample.replicates.n for sample in samples]
            series.append(Series(evidence.names[column], sizes, value, "points", low, high))
        band = Band("allowed", float(evidence.floor[verdict.column]), float(evidence.ceiling[verdict.column]))
        picture = Picture("n", "bias, in sd" if self._in_sds else "bias", series, [band], x_scale="log")
        return replace(result, message="\n".join(lines), picture=picture)


def _has_controls(simulate: object) -> bool:
    known = isinstance(simulate, Simulator) and simulate.has_score
    return known and flatten(getattr(simulate, "truth", None)).numbers.size <= _MOST_CONTROLS


def _controlled(values: Floats, score: Floats) -> tuple[Floats, Floats]:
    """The errors less their regression on a score whose mean is exactly 0, and the residuals."""
    count, controls = score.shape
    score = score / np.where(score.any(axis=0), score.std(axis=0), 1)
    adjusted = values - score @ np.linalg.lstsq(deviations(score), deviations(values))[0]
    # Estimating the slopes both shrinks the residuals and adds to the variance of the mean.
    return adjusted, deviations(adjusted) * (count - 1) / (count - controls - 1)


def _larger_sample(sampler: Sampler, n: int) -> list[Sample]:
    """Fits at a larger size, if they can be had. The verdict stands without them."""
    room = (sampler.study.max_n or math.inf) / n
    if room >= 4 and sampler.context.seconds_left > 0:
        with suppress(Stop, DeclarationError, OutOfTime):
            size = n * (16 if room >= 16 and n <= 10_000 else 4)
            seconds = min(30, sampler.context.seconds_left / 2)
            return [within(seconds, lambda: sampler.sample(size, _TREND_FITS, errors))]
    return []


def _trend(column: int, samples: list[Sample]) -> list[str]:
    means = [(s.values[:, column].mean(), float(error_of_mean(s.values[:, column]))) for s in samples]
    places = [f"{m:+.3g} ± {e:.2g} at n = {s.replicates.n:,}" for (m, e), s in zip(means, samples, strict=True)]
    lines = [f"mean error {' and '.join(places)}"]
    if len(samples) > 1:
        (first, _), (later, error) = means
        share, margin = later / first, MARGIN * error / abs(first)
        if abs(share) + margin < 0.7:
            lines.append("the bias shrinks as n grows: judge it at your real n, or allow a larger tolerance")
        elif share - margin > 0.5:
            lines.append(f"the bias does not shrink as n grows: {LASTING_BIAS}")
        else:
            lines.append("it is unclear whether the bias shrinks as n grows: mc.consistent() will tell")
    return lines


LASTING_BIAS = "look for a penalty that grows with n, a missing term, or a truth on another scale"
