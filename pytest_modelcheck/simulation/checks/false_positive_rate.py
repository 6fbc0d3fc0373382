"""How often does a test find an effect that is not there?"""

from dataclasses import dataclass

from ...result import Status
from ..decision.looks import Verdict
from ..decision.rule import Evidence, share_evidence
from ..engine.sampler import Sampler
from .pvalues import FalseAlarmCheck, name_of_test, pvalues, pvalues_to_judge
from .response import require_response


@dataclass(frozen=True)
class false_positive_rate(FalseAlarmCheck):
    """On data without an effect, the fit's p-value is at most `alpha` no more than 1.5 alpha of the time.

    Of a p-value for each parameter, those whose truth is 0 are judged, unless `parameters` says otherwise.

    Parameters
    ----------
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
    >>> def normal(rng, n):
    ...     return rng.normal(size=n)
    >>> from scipy.special import ndtr
    >>> def z_test(x):
    ...     return mc.Fit(pvalue=2 * ndtr(-abs(x.sum()) / len(x) ** 0.5))
    >>> print(mc.run(mc.Study(normal, z_test), mc.false_positive_rate(0.05))[0].status)
    passed
    """

    quantity = "false positive rate"

    def evidence(self, sampler: Sampler, n: int, count: int) -> Evidence:
        sample = sampler.sample(n, count, lambda fits: pvalues_to_judge(fits, self, of_nulls=True))
        return share_evidence(
            sample.names, sample.values <= self.alpha, allowed=self.allowed, ideal=self.alpha
        )

    def confirm(self, verdict: Verdict, sampler: Sampler) -> None:
        require_response(sampler, verdict.n, verdict.evidence.count, verdict.evidence.names, pvalues)

    def finding(self, verdict: Verdict) -> str:
        test, where = name_of_test(verdict), f"at alpha = {self.alpha:g} and n = {verdict.n:,}"
        if verdict.status is Status.failed:
            seen = self.text(verdict.evidence.value[verdict.column])
            return f"{test} finds an effect that is not there {seen} of the time, {where}"
        claim = f"{test} keeps to its false positive rate {where}"
        return claim if verdict.status is Status.passed else f"cannot tell whether {claim}"
