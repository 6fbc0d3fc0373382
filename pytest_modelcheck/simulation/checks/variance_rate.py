"""Does the variance fall as fast as it should?"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ...errors import require_number
from ...result import Band, Picture, Result, Series, Status
from ..decision.forecast import typical_count
from ..decision.looks import Verdict
from ..decision.rule import (
    WILD_FITS,
    Evidence,
    count_to_trust,
    deviations,
    error_of_mean,
    in_blocks,
    normal_evidence,
    unit_of,
    wildest,
)
from ..engine.measurements import errors_or_estimates
from ..engine.sampler import Sample, Sampler, Workload
from ..values import Floats
from .sequential import NO_WAIT, SequentialCheck
from .wording import listed, rounded_up

_SPAN = 16
_EXTRA_AT_N = 4  # fits at n are the cheap ones
_LEAST_AT_TOP = 128  # so that the fits at both sizes together meet one that is wild in 1%
_NORMAL_SPREAD = 0.61  # the standard error of the exponent, times √replicates, under normal errors


@dataclass(frozen=True)
class variance_rate(SequentialCheck):
    """From n to 16n, the variance of each estimate falls as n to the power `exponent`, within `tolerance`.

    The spread is measured by the mean absolute deviation, which heavy tails disturb less. Where the shape of
    the errors changes with n and the two part ways, the variance itself decides. It needs no truth.

    Parameters
    ----------
    exponent : float, default -1
        The claimed power of n: -1 for most estimators, -2 for a sample maximum.
    tolerance : float, default 0.2
        How far the measured power may be from `exponent`, on either side.
    n : int, optional
        The size from which larger ones are reckoned, in place of the study's.
    parameters : str, int or a list of them, optional
        The parameters to judge: labels such as "beta[1]", names of whole arrays, or places. By default, all.
    replicates : int, optional
        Take one look at this many replicates, without the wait for rare wild fits. By default the check
        takes as many as its verdict needs.

    Examples
    --------
    >>> def normal(rng, n):
    ...     return rng.normal(size=n)
    >>> print(mc.run(mc.Study(normal, np.mean), mc.variance_rate())[0].status)
    passed
    >>> print(mc.run(mc.Study(normal, lambda x: x[:100].mean()), mc.variance_rate())[0].status)
    failed
    """

    quantity = "exponent"
    looks_halfway = False
    exponent: float = -1
    tolerance: float = 0.2

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("exponent", self.exponent, at_most=0, hint="A variance that falls as 1/n has -1.")
        require_number("tolerance", self.tolerance, above=0)

    def workload(self, parameters: int) -> Workload:
        each = 1 + _EXTRA_AT_N
        if self.replicates:
            return Workload(each * self.replicates)
        typical = max(_LEAST_AT_TOP, typical_count(_NORMAL_SPREAD, self.tolerance, parameters))
        return Workload(each * _LEAST_AT_TOP, typical=each * typical, cheaper=NO_WAIT)

    def glance(self, sampler: Sampler, n: int) -> float:
        self.require_sizes_up_to(sampler.study, n, _SPAN)
        return super().glance(sampler, n)

    def judge(self, sampler: Sampler, n: int) -> Result:
        self.require_sizes_up_to(sampler.study, n, _SPAN)
        return super().judge(sampler, n)

    def evidence(self, sampler: Sampler, n: int, count: int) -> Evidence:
        samples = _samples(sampler, n, count)
        by_spread, by_variance = (self._evidence(samples, count, power) for power in (1, 2))
        agrees = (by_variance.low <= self.exponent) & (self.exponent <= by_variance.high)
        return by_spread.updated(
            by_variance, ~by_spread.passes & (by_variance.passes | by_spread.fails & agrees)
        )

    def _evidence(self, samples: tuple[Sample, Sample], count: int, power: int) -> Evidence:
        tables = (sample.values for sample in samples)
        exponent, error, to_judge, wild = in_blocks(partial(_exponent, power), *tables)
        if count >= self.last_look:
            to_judge[np.isinf(to_judge)] = 0
        # Wild fits at n may be as common at 16n, where fewer replicates have had the chance to show one.
        wary = power == 2 or wild > 0
        least = min(WILD_FITS, self.last_look)
        to_judge = np.maximum(to_judge, np.where(wary & (exponent < self.exponent), least, 0))
        return normal_evidence(
            samples[0].names,
            count,
            exponent,
            error,
            allowed=(self.exponent - self.tolerance, self.exponent + self.tolerance),
            ideal=self.exponent,
            to_judge=to_judge,
            to_pass=np.where(wary, WILD_FITS, _LEAST_AT_TOP),
            few=True,  # under skew, a spread that comes out small understates its own error too
        )

    def text(self, value: float) -> str:
        return f"{value:.2f}"

    def finding(self, verdict: Verdict) -> str:
        span = f"from n = {verdict.n:,} to {_SPAN * verdict.n:,}"
        if verdict.status is Status.failed:
            seen = verdict.evidence.value[verdict.column]
            how = "does not fall" if seen > -0.1 else f"falls as n^{seen:.2f}" if seen > -99 else "falls to 0"
            return f"the variance of {verdict.name} {how} {span}, where n^{self.exponent:g} is claimed"
        claim = f"the variance of {listed(verdict.about)} falls as n^{self.exponent:g} {span}"
        return claim if verdict.status is Status.passed else f"cannot tell whether {claim}"

    def within_reach(self, verdict: Verdict) -> str:
        reach = np.abs(np.array(verdict.evidence.reach) - self.exponent).max()
        return f"tolerance={rounded_up(float(reach))}"

    def explained(self, result: Result, verdict: Verdict, sampler: Sampler) -> Result:
        lines = [result.message]
        if verdict.status is Status.failed:
            samples = _samples(sampler, verdict.n, verdict.evidence.count)
            varies = [np.ptp(sample.values[:, verdict.column]) > 0 for sample in samples]
            if not any(varies):
                lines.append("it never varies: if it is held fixed, leave it out with parameters=")
            elif not varies[1]:
                lines.append("it is exact on large samples, so it has no rate: leave it out with parameters=")
            elif verdict.evidence.value[verdict.column] > self.exponent:
                lines += [
                    "look for unused rows, a parameter that is not identified, or a solver that stops early",
                    "if a penalty holds the fit back on small samples, start from a larger n=",
                ]
            else:
                lines.append("if the fit is only erratic on small samples, start from a larger n=")
            lines.append(sampler.replay_line(_SPAN * verdict.n, 0))
        return replace(result, message="\n".join(lines))

    def picture(self, verdict: Verdict, series: list[Series], band: Band, names: list[str]) -> Picture:
        """Each variance starts from 1, so that one cone of allowed slopes serves them all."""
        sizes, (exponents,) = [verdict.n, _SPAN * verdict.n], series

        def line(label: str, style: Any, *slopes: float) -> Series:
            y, low, high = ([1.0, float(np.power(float(_SPAN), slope))] for slope in slopes)
            return Series(label, sizes, y, style, low, high)

        rows = zip(names, exponents.y, exponents.low or (), exponents.high or (), strict=True)
        lines = [line(name, "points", *slopes) for name, *slopes in rows]
        lines.append(line(f"n^{self.exponent:g}", "reference", self.exponent, band.low, band.high))
        return Picture("n", f"variance over that at n = {verdict.n:,}", lines, x_scale="log", y_scale="log")


def _exponent(power: int, small: Floats, large: Floats) -> list[Floats]:
    """From the mean of the deviations' sizes to this power: with its error, its guard and any wild fit."""
    small, large = deviations(small), deviations(large)
    spreads = small / (unit := unit_of(small)), large / unit
    sizes = [np.abs(spread) ** power for spread in spreads]
    before, after = (each.mean(axis=0) for each in sizes)
    errors = []
    for size, spread in zip(sizes, spreads, strict=True):
        # Under skew, an error in the mean moves the mean absolute deviation too.
        influence = size - np.sign(spread).mean(axis=0) * spread if power == 1 else size
        errors.append(error_of_mean(influence / size.mean(axis=0)))
    scale = 2 / power / math.log(_SPAN)
    return [
        scale * np.where(before == after, 0.0, np.log(after / before)),
        np.nan_to_num(scale * np.hypot(*errors)),
        np.maximum(count_to_trust(sizes[0]) / _EXTRA_AT_N, count_to_trust(sizes[1])),
        np.maximum(*map(wildest, sizes)),
    ]


def _samples(sampler: Sampler, n: int, count: int) -> tuple[Sample, Sample]:
    return (
        sampler.sample(n, _EXTRA_AT_N * count, errors_or_estimates),
        sampler.sample(_SPAN * n, count, errors_or_estimates),
    )
