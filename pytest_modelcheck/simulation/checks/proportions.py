"""How often do intervals cover the truth, and tests reject?"""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from statistics import NormalDist

import numpy as np

from ...errors import DeclarationError, require_number
from ...result import Band, Picture, Result, Series, Status
from ..decision.rule import Evidence, share_evidence
from ..engine.measurements import Measurements, errors, truths
from ..engine.records import Replicates
from ..engine.sampler import Sampler
from ..engine.store import Arm
from .sequential import SequentialCheck, Verdict

_SLACK = 0.5  # of a nominal error rate
_POWER_SLACK = 0.05
_AS_SHARE = "It is a share: write 0.95 for 95%."


@dataclass(frozen=True)
class _Share(SequentialCheck):
    def text(self, value: float) -> str:
        return f"{100 * value:.3g}%"

    def within_reach(self, verdict: Verdict) -> str | None:
        return None

    def picture(self, verdict: Verdict, series: list[Series], band: Band, names: list[str]) -> Picture:
        nominal = Series("nominal", [-0.5, len(names) - 0.5], [verdict.evidence.ideal] * 2, "reference")
        return super().picture(
            verdict, [*series, nominal], band, ["the test"] if names == ["pvalue"] else names
        )


@dataclass(frozen=True)
class coverage(_Share):
    """Intervals miss the truth 0.5 to 1.5 times as often as `level` promises.

    They are the fit's own, or else normal ones from its standard errors. With `conservative`, intervals
    that are too wide pass too. A failed fit counts as a miss.
    """

    quantity = "coverage"
    level: float = 0.95
    _: KW_ONLY
    conservative: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("level", self.level, at_least=0.5, below=1, hint=_AS_SHARE)
        if not isinstance(self.conservative, bool):
            raise DeclarationError(f"conservative={self.conservative!r} must be True or False.")

    def arms(self) -> Sequence[Arm]:
        return [Arm(level=self.level)]

    def evidence(self, sampler: Sampler, n: int, count: int) -> Evidence:
        sample = sampler.sample(n, count, self._covers, *self.arms())
        misses = 1 - self.level
        allowed = 1 - (1 + _SLACK) * misses, 1 if self.conservative else 1 - (1 - _SLACK) * misses
        covered = (sample.rows == 1) & sample.ok[:, None]
        return share_evidence(sample.names, covered, allowed=allowed, ideal=self.level)

    def _covers(self, replicates: Replicates) -> Measurements:
        low, high = replicates.low, replicates.high
        if low is None or high is None:
            if replicates.se is None or replicates.estimate is None:
                raise DeclarationError(
                    "coverage needs intervals, and the fit gives none. Return mc.Fit(estimate, se=...), "
                    "mc.Fit(estimate, interval=(low, high)), or the library's whole result."
                )
            margin = NormalDist().inv_cdf((1 + self.level) / 2) * replicates.se
            low, high = replicates.estimate - margin, replicates.estimate + margin
        truth = truths(replicates)
        covers = np.where(low <= high, (low <= truth) & (truth <= high), np.nan)
        return Measurements(replicates.names, covers, "gave an interval for {} that is NaN or reversed")

    def finding(self, verdict: Verdict) -> str:
        intervals = f"{self.text(self.level)} intervals for {verdict.subject}"
        if verdict.status is Status.failed:
            seen = self.text(verdict.evidence.value[verdict.column])
            return f"{intervals} cover the truth {seen} of the time at n = {verdict.n:,}"
        claim = f"{intervals} cover the truth as promised at n = {verdict.n:,}"
        return claim if verdict.status is Status.passed else f"cannot tell whether {claim}"

    def within_reach(self, verdict: Verdict) -> str | None:
        wide_enough = (verdict.evidence.reach[0] >= verdict.evidence.floor).all()
        return "conservative=True" if wide_enough and not self.conservative else None

    def explained(self, result: Result, verdict: Verdict, sampler: Sampler) -> Result:
        if verdict.status is not Status.failed:
            return result
        sample = sampler.sample(verdict.n, verdict.evidence.count, self._covers, *self.arms())
        replicates, lines = sample.replicates, [result.message]
        if replicates.se is not None and replicates.estimate is not None:
            column = replicates.names.index(verdict.name)
            error, se = (each[sample.ok, column] for each in (errors(replicates).values, replicates.se))
            lines.append(
                f"the reported standard error is typically {np.median(se):.3g}, the real one "
                f"{error.std():.3g}, and the bias {error.mean():+.2g}"
            )
        if verdict.evidence.value[verdict.column] > self.level:
            lines.append("the intervals are too wide: if that is meant, pass conservative=True")
        else:
            lines.append(sampler.replay_line(verdict.n, int(np.argmin(sample.rows[:, verdict.column] == 1))))
        return replace(result, message="\n".join(lines))


@dataclass(frozen=True)
class false_positive_rate(_Share):
    """On data without an effect, the fit's p-value is at most `alpha` no more than 1.5 alpha of the time.

    Of a p-value for each parameter, those whose truth is 0 are judged, unless `parameters` says otherwise.
    """

    quantity = "false positive rate"
    alpha: float = 0.05

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_alpha(self.alpha)

    def evidence(self, sampler: Sampler, n: int, count: int) -> Evidence:
        sample = sampler.sample(n, count, lambda fits: _pvalues(fits, self, of_nulls=True))
        allowed = 0, (1 + _SLACK) * self.alpha
        return share_evidence(sample.names, sample.values <= self.alpha, allowed=allowed, ideal=self.alpha)

    def finding(self, verdict: Verdict) -> str:
        test, where = _test(verdict), f"at alpha = {self.alpha:g} and n = {verdict.n:,}"
        if verdict.status is Status.failed:
            seen = self.text(verdict.evidence.value[verdict.column])
            return f"{test} finds an effect that is not there {seen} of the time, {where}"
        claim = f"{test} keeps to its false positive rate {where}"
        return claim if verdict.status is Status.passed else f"cannot tell whether {claim}"


@dataclass(frozen=True)
class power(_Share):
    """On data with an effect, the fit's p-value is at most `alpha` a share `target` of the time.

    It may fall 5 points short. Of a p-value for each parameter, those whose truth is not 0 are judged,
    unless `parameters` says otherwise. A failed fit finds nothing.
    """

    quantity = "power"
    target: float = 0.8
    alpha: float = 0.05

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("target", self.target, above=_POWER_SLACK, below=1, hint=_AS_SHARE)
        _require_alpha(self.alpha)

    def evidence(self, sampler: Sampler, n: int, count: int) -> Evidence:
        sample = sampler.sample(n, count, lambda fits: _pvalues(fits, self, of_nulls=False))
        found = (sample.rows <= self.alpha) & sample.ok[:, None]
        return share_evidence(sample.names, found, allowed=(self.target - _POWER_SLACK, 1), ideal=self.target)

    def finding(self, verdict: Verdict) -> str:
        test, target = _test(verdict), self.text(self.target)
        if verdict.status is Status.failed:
            seen = self.text(verdict.evidence.value[verdict.column])
            return f"{test} finds the effect {seen} of the time at n = {verdict.n:,}, short of {target}"
        claim = f"{test} has a power of {target} or more at n = {verdict.n:,}, to within 5 points"
        return claim if verdict.status is Status.passed else f"cannot tell whether {claim}"

    def within_reach(self, verdict: Verdict) -> str | None:
        evidence = verdict.evidence
        reach = min(evidence.low.min() + _POWER_SLACK, evidence.lowest.min() + 1.5 * _POWER_SLACK, 0.99)
        target = math.floor(100 * reach) / 100
        return f"power({target:g})" if target > _POWER_SLACK else None


def _require_alpha(alpha: float) -> None:
    require_number("alpha", alpha, above=0, at_most=0.5, hint="It is a share: write 0.05 for 5%.")


def _test(verdict: Verdict) -> str:
    return "the test" if verdict.evidence.names == ("pvalue",) else f"the test of {verdict.subject}"


def _pvalues(replicates: Replicates, check: SequentialCheck, *, of_nulls: bool) -> Measurements:
    pvalues, names, kind = replicates.pvalue, replicates.pvalue_names, type(check).__name__
    if pvalues is None:
        raise DeclarationError(
            f"{kind} needs a p-value, and the fit gives none. Return mc.Fit(pvalue=...), or the whole "
            "result of a scipy.stats test or a statsmodels fit."
        )
    pvalues = np.where((pvalues >= 0) & (pvalues <= 1 + 1e-9), pvalues, np.nan)
    if check.parameters is None and names == replicates.names and replicates.first.truth is not None:
        columns = np.flatnonzero((replicates.first.truth == 0) == of_nulls)
        if not columns.size:
            raise DeclarationError(
                f"{kind} judges the parameters whose truth is {'0' if of_nulls else 'not 0'}, and there are "
                "none. Change the truth, or name the tests to judge with parameters=."
            )
        names, pvalues = tuple(names[column] for column in columns), pvalues[:, columns]
    return Measurements(names, pvalues, "gave a p-value that is NaN or outside 0 to 1 ({})")
