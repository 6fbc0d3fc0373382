"""How often does a test find an effect that is there?"""

import math
from dataclasses import dataclass

from ...errors import require_number
from ...result import Status
from ..decision.looks import Verdict
from ..decision.rule import Evidence, share_evidence
from ..engine.sampler import Sampler
from .pvalues import name_of_test, pvalues_to_judge, require_alpha
from .shares import AS_SHARE, ShareCheck

_POWER_SLACK = 0.05


@dataclass(frozen=True)
class power(ShareCheck):
    """On data with an effect, the fit's p-value is at most `alpha` a share `target` of the time.

    It may fall 5 points short. Of a p-value for each parameter, those whose truth is not 0 are judged,
    unless `parameters` says otherwise. A failed fit finds nothing.

    Parameters
    ----------
    target : float, default 0.8
        The share of replicates in which the test should find the effect.
    alpha : float, default 0.05
        A p-value of at most this is a rejection.
    n : int, optional
        The size of each data set, in place of the study's.
    parameters : str, int or a list of them, optional
        The parameters to judge: labels such as "beta[1]", names of whole arrays, or places. By default, all.
    replicates : int, optional
        Take one look at this many replicates, without the wait for rare wild fits. By default the check
        takes as many as its verdict needs.

    Examples
    --------
    >>> from scipy.special import ndtr
    >>> def z_test(x):
    ...     return mc.Fit(pvalue=2 * ndtr(-abs(x.sum()) / len(x) ** 0.5))
    >>> study = mc.Study(lambda rng, n: rng.normal(0.3, 1, n), z_test)
    >>> print(mc.run(study, mc.power(0.8, n=120))[0].status)
    passed
    >>> print(mc.run(study, mc.power(0.8, n=30))[0].status)
    failed
    """

    quantity = "power"
    target: float = 0.8
    alpha: float = 0.05

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("target", self.target, above=_POWER_SLACK, below=1, hint=AS_SHARE)
        require_alpha(self.alpha)

    def evidence(self, sampler: Sampler, n: int, count: int) -> Evidence:
        sample = sampler.sample(n, count, lambda fits: pvalues_to_judge(fits, self, of_nulls=False))
        found = (sample.rows <= self.alpha) & sample.ok[:, None]
        return share_evidence(sample.names, found, allowed=(self.target - _POWER_SLACK, 1), ideal=self.target)

    def finding(self, verdict: Verdict) -> str:
        test, target = name_of_test(verdict), self.text(self.target)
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
