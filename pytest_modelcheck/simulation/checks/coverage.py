"""How often do intervals cover the truth?"""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np

from ...errors import DeclarationError, require_number
from ...result import Result, Status
from ..decision.forecast import typical_share_tolerance
from ..decision.looks import Verdict
from ..decision.rule import Evidence, in_blocks, share_evidence
from ..engine.measurements import Measurements, errors, truths
from ..engine.records import Replicates
from ..engine.sampler import Sampler
from ..engine.store import Arm
from ..values import Floats
from .diagnosis import advice_on_alignment
from .response import require_response
from .shares import AS_SHARE, ShareCheck, default_tolerance
from .wording import listed, looser

_NO_INTERVAL = -1  # beside 1 for an interval that covers, and 0 for one that does not


@dataclass(frozen=True)
class coverage(ShareCheck):
    """Intervals cover the truth a share `level` of the time, to within `tolerance`.

    They are the fit's own, or else normal ones from its standard errors. A failed fit counts as a miss.

    Parameters
    ----------
    level : float, default 0.95
        The share of intervals that should cover the truth.
    tolerance : float, optional
        How far the coverage may be from `level`, as a share: 0.02 is two points. By default it is half of
        `1 - level`, and at most 0.03.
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
    tolerance: float | None = None
    conservative: bool = False

    def __post_init__(self) -> None:
        require_number("level", self.level, at_least=0.5, below=1, hint=AS_SHARE)
        if not isinstance(self.conservative, bool):
            raise DeclarationError(f"conservative={self.conservative!r} must be True or False.")
        if self.tolerance is not None:
            hint = "It is a share: write 0.02 for two points."
            require_number("tolerance", self.tolerance, above=0, below=self.level / 2, hint=hint)
        super().__post_init__()

    @property
    def nominal(self) -> float:
        return self.level

    @property
    def allowed(self) -> tuple[float, float]:
        tolerance = self.tolerance or default_tolerance(self.level)
        has_ceiling = not self.conservative and self.level + tolerance < 1
        return self.level - tolerance, self.level + tolerance if has_ceiling else math.inf

    def looser(self, fits: int, parameters: int) -> str:
        sides = 1 if self.conservative else 2
        return looser("tolerance", typical_share_tolerance(self.level, fits, parameters, sides))

    def arms(self) -> Sequence[Arm]:
        return [Arm(level=self.level)]

    def evidence(self, sampler: Sampler, n: int, count: int) -> Evidence:
        sample = sampler.sample(n, count, self._covers, *self.arms())
        if (absent := (sample.rows == _NO_INTERVAL).any(axis=0)).any():
            raise DeclarationError(
                f"The fit gives no interval for {sample.names[absent.argmax()]}. Leave it out with "
                "parameters=, or return mc.Fit(..., interval=...)."
            )
        covered = (sample.rows == 1) & sample.ok[:, None]
        return share_evidence(sample.names, covered, allowed=self.allowed, ideal=self.level)

    def _tables(self, replicates: Replicates) -> tuple[Floats, Floats]:
        """The fit's own ends, or else its estimates and standard errors."""
        if replicates.low is not None and replicates.high is not None:
            return replicates.low, replicates.high
        if replicates.se is None or replicates.estimate is None:
            raise DeclarationError(
                "coverage needs intervals, and the fit gives none. Return mc.Fit(estimate, se=...), "
                "mc.Fit(estimate, interval=(low, high)), or the library's whole result."
            )
        return replicates.estimate, replicates.se

    def _positions(self, replicates: Replicates) -> Measurements:
        """The estimate, or the low end of the interval, or the high end if it has no low one."""
        first, second = self._tables(replicates)
        return Measurements(replicates.names, np.where(np.isfinite(first), first, second))

    def _covers(self, replicates: Replicates) -> Measurements:
        z = NormalDist().inv_cdf((1 + self.level) / 2)

        def of_block(first: Floats, second: Floats, truth: Floats) -> list[Any]:
            is_own = replicates.low is not None
            low, high = (first, second) if is_own else (first - z * second, first + z * second)
            covers = np.where(low <= high, (low <= truth) & (truth <= high), np.nan)
            return [covers.T.astype(np.float16), (np.isnan(low) & np.isnan(high)).all(axis=0)]

        covers, absent = in_blocks(of_block, *self._tables(replicates), truths(replicates))
        # A library may give intervals for some of its parameters only.
        if not absent.all():
            covers[np.ix_(absent, replicates.ok)] = _NO_INTERVAL
        return Measurements(replicates.names, covers.T, "gave an interval for {} that is NaN or reversed")

    def finding(self, verdict: Verdict) -> str:
        intervals = f"{self.text(self.level)} intervals for {listed(verdict.about)}"
        if verdict.status is Status.inconclusive:
            return f"cannot tell whether {intervals} cover the truth as promised at n = {verdict.n:,}"
        return f"{intervals} cover the truth {self.seen(verdict)} of the time at n = {verdict.n:,}"

    def within_reach(self, verdict: Verdict) -> str | None:
        low, high = verdict.evidence.reach
        if not self.conservative and (low >= verdict.evidence.floor).all():
            return "conservative=True"
        reach = max(self.level - low.min(), 0 if self.conservative else high.max() - self.level)
        return looser("tolerance", float(reach), at_most=self.level / 2.1)

    def confirm(self, verdict: Verdict, sampler: Sampler) -> None:
        evidence = verdict.evidence
        always = [name for name, share in zip(evidence.names, evidence.value, strict=True) if share == 1]
        # An interval that is only the prior's covers just as promised.
        names = evidence.names if sampler.study.priors else always
        require_response(sampler, verdict.n, evidence.count, names, self._positions, *self.arms())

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
            lines += advice_on_alignment(sampler, sample)
            lines.append(sampler.replay_line(verdict.n, int(np.argmin(sample.rows[:, verdict.column] == 1))))
        return replace(result, message="\n".join(lines))
