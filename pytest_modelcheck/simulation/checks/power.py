"""How often does a test find an effect that is there?"""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...errors import require_number
from ...result import Result, Status
from ..decision.forecast import typical_share_tolerance
from ..decision.looks import Verdict
from ..decision.rule import Evidence, share_evidence
from ..engine.sampler import Sample, Sampler
from ..values import Flags
from .pvalues import name_of_test, pvalues_to_judge, require_alpha
from .shares import AS_SHARE, ShareCheck

_POWER_SLACK = 0.05


@dataclass(frozen=True)
class power(ShareCheck):
    """On data with an effect, the fit's p-value is at most `alpha` a share `target` of the time.

    It may fall 5 points short. Of a p-value for each parameter, those whose truth is not 0 are judged,
    unless `parameters` says otherwise. A failed fit finds nothing, and nor does one whose estimate has the
    wrong sign, where the truth is stated.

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
        require_number("target", self.target, above=_POWER_SLACK, below=1, hint=AS_SHARE)
        require_alpha(self.alpha)
        super().__post_init__()

    @property
    def nominal(self) -> float:
        return self.target

    @property
    def allowed(self) -> tuple[float, float]:
        return self.target - _POWER_SLACK, math.inf

    def looser(self, fits: int, parameters: int) -> str:
        shortfall = typical_share_tolerance(self.target, fits, parameters, sides=1)
        return _claim(self.target - shortfall + _POWER_SLACK)

    def _sample(self, sampler: Sampler, n: int, count: int) -> Sample:
        return sampler.sample(n, count, lambda fits: pvalues_to_judge(fits, self, of_nulls=False))

    def evidence(self, sampler: Sampler, n: int, count: int) -> Evidence:
        sample = self._sample(sampler, n, count)
        found = (sample.rows <= self.alpha) & sample.ok[:, None] & ~_has_wrong_sign(sample)
        return share_evidence(sample.names, found, allowed=self.allowed, ideal=self.target)

    def explained(self, result: Result, verdict: Verdict, sampler: Sampler) -> Result:
        if verdict.status is not Status.failed:
            return result
        sample = self._sample(sampler, verdict.n, verdict.evidence.count)
        wrong = ((sample.rows <= self.alpha) & _has_wrong_sign(sample))[:, verdict.column]
        if not wrong.any():
            return result
        lines = [
            result.message,
            f"in {self.text(wrong.mean())} of the fits it finds an effect of the wrong sign, which does not "
            "count: look for groups that are swapped",
            sampler.replay_line(verdict.n, int(wrong.argmax())),
        ]
        return replace(result, message="\n".join(lines))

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
        return _claim(reach)


def _claim(target: float) -> str:
    return f"power({math.floor(100 * target) / 100:g})" if target >= _POWER_SLACK + 0.01 else ""


def _has_wrong_sign(sample: Sample) -> Flags:
    """For each p-value, whether the estimate that goes with it and its truth have opposite signs."""
    fits, wrong = sample.replicates, np.zeros(sample.rows.shape, bool)
    if fits.estimate is not None and fits.truth is not None:
        is_one_test = len(fits.names) == len(fits.pvalue_names) == 1
        own = {name: k for k, name in enumerate(fits.pvalue_names if is_one_test else fits.names)}
        for column, name in enumerate(sample.names):
            if name in own:
                wrong[:, column] = (
                    np.sign(fits.estimate[:, own[name]]) * np.sign(fits.truth[:, own[name]]) < 0
                )
    return wrong
