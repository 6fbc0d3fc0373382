"""How often do intervals cover the truth?"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from statistics import NormalDist

import numpy as np

from ...errors import DeclarationError, require_number
from ...result import Result, Status
from ..decision.looks import Verdict
from ..decision.rule import Evidence, share_evidence
from ..engine.measurements import Measurements, errors, truths
from ..engine.records import Replicates
from ..engine.sampler import Sampler
from ..engine.store import Arm
from .shares import AS_SHARE, SLACK, ShareCheck
from .wording import listed


@dataclass(frozen=True)
class coverage(ShareCheck):
    """Intervals miss the truth 0.5 to 1.5 times as often as `level` promises.

    They are the fit's own, or else normal ones from its standard errors. With `conservative`, intervals
    that are too wide pass too. A failed fit counts as a miss.

    Parameters
    ----------
    level : float, default 0.95
        The share of intervals that should cover the truth.
    conservative : bool, default False
        Whether intervals that cover more often than `level` pass too.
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
    >>> study = mc.Study(normal, lambda x: mc.Fit(x.mean(), se=0.1), truth=0)
    >>> print(mc.run(study, mc.coverage(0.95, n=100))[0].status)
    passed
    >>> print(mc.run(study, mc.coverage(0.95, n=25))[0].status)
    failed
    """

    quantity = "coverage"
    level: float = 0.95
    _: KW_ONLY
    conservative: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("level", self.level, at_least=0.5, below=1, hint=AS_SHARE)
        if not isinstance(self.conservative, bool):
            raise DeclarationError(f"conservative={self.conservative!r} must be True or False.")

    def arms(self) -> Sequence[Arm]:
        return [Arm(level=self.level)]

    def evidence(self, sampler: Sampler, n: int, count: int) -> Evidence:
        sample = sampler.sample(n, count, self._covers, *self.arms())
        misses = 1 - self.level
        allowed = 1 - (1 + SLACK) * misses, 1 if self.conservative else 1 - (1 - SLACK) * misses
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
        intervals = f"{self.text(self.level)} intervals for {listed(verdict.about)}"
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
