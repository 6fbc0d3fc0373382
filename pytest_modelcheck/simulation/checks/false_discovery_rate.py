"""Among many tests, what share of the discoveries is false?"""

from dataclasses import dataclass, replace

import numpy as np

from ...errors import DeclarationError
from ...result import Result, Status
from ..decision.looks import Verdict
from ..decision.rule import Evidence, share_evidence
from ..engine.measurements import Measurements
from ..engine.records import Replicates
from ..engine.sampler import Sampler
from ..values import Floats
from .pvalues import FalseAlarmCheck, pvalues
from .response import require_response


@dataclass(frozen=True)
class false_discovery_rate(FalseAlarmCheck):
    """Among the p-values of at most `alpha`, the mean share whose truth is 0 is at most 1.5 alpha.

    The fit gives a p-value for each parameter, already adjusted for their number. A fit without any
    discovery counts as a share of 0.

    Parameters
    ----------
    alpha : float, default 0.05
        A p-value of at most this is a discovery.
    n : int, optional
        The size of each data set, in place of the study's.
    parameters : str, int or a list of them, optional
        The family of tests: labels such as "beta[1]", names of whole arrays, or places. By default, all.
    replicates : int, optional
        Take one look at this many replicates. By default the check takes as many as its verdict needs.

    Examples
    --------
    >>> from scipy import special
    >>> effects = np.r_[np.zeros(18), 0.4, 0.4]
    >>> def unadjusted(X):
    ...     return mc.Fit(X.mean(axis=0), pvalue=2 * special.ndtr(-10 * abs(X.mean(axis=0))))
    >>> study = mc.Study(lambda rng, n: rng.normal(effects, 1, (n, 20)), unadjusted, truth=effects)
    >>> print(mc.run(study, mc.false_discovery_rate(0.05))[0].status)
    failed
    """

    quantity = "false discovery rate"

    def columns(self, parameters: int) -> int:
        return 1

    def evidence(self, sampler: Sampler, n: int, count: int) -> Evidence:
        false, found = self._discoveries(sampler, n, count)
        shares = (false / np.maximum(found, 1))[:, None]
        return share_evidence(("all tests",), shares, allowed=self.allowed, ideal=self.alpha)

    def _discoveries(self, sampler: Sampler, n: int, count: int) -> tuple[Floats, Floats]:
        """The false ones, and all, of each fit that did not fail."""
        sample = sampler.sample(n, count, _pvalues_of_parameters)
        is_null, found = sample.truth == 0, sample.values <= self.alpha
        if not is_null.any():
            raise DeclarationError(
                "No parameter has a truth of 0, so no discovery could be false. Give some a truth of 0."
            )
        return (found & is_null).sum(axis=1), found.sum(axis=1)

    def finding(self, verdict: Verdict) -> str:
        where = f"at alpha = {self.alpha:g} and n = {verdict.n:,}"
        if verdict.status is Status.inconclusive:
            return f"cannot tell whether the tests keep to their false discovery rate {where}"
        return f"on average, {self.seen(verdict)} of the discoveries are false {where}"

    def confirm(self, verdict: Verdict, sampler: Sampler) -> None:
        n, count = verdict.n, verdict.evidence.count
        if not self._discoveries(sampler, n, count)[1].any():
            require_response(
                sampler, n, count, sampler.sample(n, count, _pvalues_of_parameters).names, pvalues
            )

    def explained(self, result: Result, verdict: Verdict, sampler: Sampler) -> Result:
        n, count = verdict.n, verdict.evidence.count
        false, found = self._discoveries(sampler, n, count)
        sample = sampler.sample(n, count, _pvalues_of_parameters)
        lines = [
            result.message,
            f"a fit makes {found.mean():.3g} discoveries, {false.mean():.3g} of them false",
        ]
        if verdict.status is Status.failed:
            lines += [
                "adjust the p-values for their number, as scipy.stats.false_discovery_control does, and "
                "judge each test with mc.false_positive_rate()",
                sampler.replay_line(n, int(np.flatnonzero(sample.ok)[false.argmax()])),
            ]
        return replace(result, message="\n".join(lines))


def _pvalues_of_parameters(replicates: Replicates) -> Measurements:
    measured = pvalues(replicates)
    if measured.names != replicates.names:
        raise DeclarationError(
            "false_discovery_rate needs a p-value for each parameter. "
            "Return mc.Fit(estimates, pvalue=pvalues), with one p-value for each estimate."
        )
    return measured
