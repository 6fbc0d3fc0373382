"""At this n, how often is the estimate near enough to the truth?"""

from dataclasses import dataclass, replace

import numpy as np

from ...errors import require_number
from ...result import Result, Status
from ..decision.looks import Verdict
from ..decision.rule import Evidence, share_evidence
from ..engine.measurements import errors
from ..engine.sampler import Sampler
from .diagnosis import advice_on_alignment
from .response import require_response
from .shares import AS_SHARE, ShareCheck, default_tolerance
from .wording import listed, rounded_up


@dataclass(frozen=True)
class recovers(ShareCheck):
    """At size n, a share of the estimates is within `atol + rtol * abs(truth)` of the truth.

    The share may fall short by half of `1 - share`, and by 3 points at most. A failed fit is a miss. With
    neither tolerance, the estimate must be exact, as that of a changepoint can be.

    Parameters
    ----------
    rtol : float, default 0
        The error allowed, as a share of the truth.
    atol : float, default 0
        The error allowed, in the estimate's own unit.
    share : float, default 0.9
        The share of the estimates that should be so near.
    n : int, optional
        The size of each data set, in place of the study's.
    parameters : str, int or a list of them, optional
        The parameters to judge: labels such as "beta[1]", names of whole arrays, or places. By default, all.
    replicates : int, optional
        Take one look at this many replicates. By default the check takes as many as its verdict needs.

    Examples
    --------
    >>> study = mc.Study(lambda rng, n: rng.normal(10, 5, n), np.mean, truth=10)
    >>> print(mc.run(study, mc.recovers(rtol=0.1, n=156))[0].status)
    passed
    >>> print(mc.run(study, mc.recovers(rtol=0.1, n=26))[0].status)
    failed
    """

    quantity = "share near the truth"
    rtol: float = 0
    atol: float = 0
    share: float = 0.9

    def __post_init__(self) -> None:
        require_number("rtol", self.rtol, at_least=0)
        require_number("atol", self.atol, at_least=0)
        require_number("share", self.share, at_least=0.1, below=1, hint=AS_SHARE)
        super().__post_init__()

    @property
    def nominal(self) -> float:
        return self.share

    @property
    def allowed(self) -> tuple[float, float]:
        return self.share - default_tolerance(self.share), np.inf

    def evidence(self, sampler: Sampler, n: int, count: int) -> Evidence:
        sample = sampler.sample(n, count, errors)
        near = np.zeros(sample.rows.shape, bool)
        near[sample.ok] = np.abs(sample.values) <= self.atol + self.rtol * np.abs(sample.truth)
        return share_evidence(sample.names, near, allowed=self.allowed, ideal=self.share)

    def finding(self, verdict: Verdict) -> str:
        ways = [f"{self.atol:g}" if self.atol else "", self.text(self.rtol) if self.rtol else ""]
        distance = " plus ".join(filter(None, ways))
        near = f"within {distance} of the truth" if distance else "exactly the truth"
        if verdict.status is Status.inconclusive:
            return (
                f"cannot tell whether {self.text(self.share)} of the estimates of {verdict.name} are {near} "
                f"at n = {verdict.n:,}"
            )
        finding = f"{self.seen(verdict)} of the estimates of {listed(verdict.about)} are {near}"
        short = f", short of {self.text(self.share)}" if verdict.status is Status.failed else ""
        return f"{finding} at n = {verdict.n:,}{short}"

    def confirm(self, verdict: Verdict, sampler: Sampler) -> None:
        require_response(sampler, verdict.n, verdict.evidence.count, verdict.evidence.names)

    def explained(self, result: Result, verdict: Verdict, sampler: Sampler) -> Result:
        if verdict.status is not Status.failed:
            return result
        sample = sampler.sample(verdict.n, verdict.evidence.count, errors)
        error = sample.values[:, verdict.column]
        reach = rounded_up(float(np.quantile(np.abs(error), self.share)))
        cause = "a bias, which mc.consistent() will judge" if abs(error.mean()) > error.std() else "scatter"
        lines = [
            result.message,
            f"{self.text(self.share)} of them are within {reach}, and their error is mostly {cause}",
            *advice_on_alignment(sampler, sample),
            sampler.replay_line(verdict.n, int(np.flatnonzero(sample.ok)[np.abs(error).argmax()])),
        ]
        return replace(result, message="\n".join(lines))
