"""Do faulty data raise the error by no more than claimed?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...errors import DeclarationError, require_number
from ...result import Result, Status
from ..data.contents import fingerprint
from ..decision.looks import Verdict
from ..decision.rule import (
    LEAST_FITS,
    Evidence,
)
from ..engine.isolation import isolated
from ..engine.job import Contamination
from ..engine.sampler import PLAIN, Sampler
from ..engine.store import Arm
from .loss_ratios import MEASURES, RatioCheck, is_prediction


@dataclass(frozen=True)
class robust(RatioCheck):
    """Contamination multiplies the MSE of each estimate, or the prediction loss, by at most `ratio`.

    Parameters
    ----------
    contamination : callable
        A function `(rng, data)` that returns faulty data, such as `mc.outliers(0.05)`.
    ratio : float, default 2
        The largest ratio of the loss on faulty data to that on clean data that is allowed.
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
    >>> check = mc.robust(mc.outliers(0.05, scale=10))
    >>> print(mc.run(mc.Study(normal, np.median, truth=0), check)[0].status)
    passed
    >>> print(mc.run(mc.Study(normal, np.mean, truth=0), check)[0].status)
    failed
    """

    contamination: Contamination
    ratio: float = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.contamination) or isinstance(self.contamination, type):
            raise DeclarationError(
                f"contamination={self.contamination!r} must be a function (rng, data) like mc.outliers(0.05)."
            )
        require_number("ratio", self.ratio, above=1)

    def arms(self) -> Sequence[Arm]:
        return [Arm(contamination=self.contamination), PLAIN]

    def judge(self, sampler: Sampler, n: int) -> Result:
        job = sampler.job(n, self.arms()[0])

        def untouched(replicate: int) -> bool:
            clean = fingerprint(data := job.draw(n, replicate))
            if (changed := job.contaminate(data, n, replicate)) is None:
                raise DeclarationError("The contamination returned None. Return the contaminated data.")
            return clean is not None and clean == fingerprint(changed)

        with isolated():
            if all(map(untouched, range(LEAST_FITS))):
                raise DeclarationError(
                    f"The contamination {self.contamination!r} leaves the data as they are at n = {n:,}, so "
                    "robust cannot fail. Raise its rate or its size."
                )
        return super().judge(sampler, n)

    def evidence(self, sampler: Sampler, n: int, count: int) -> Evidence:
        return self._compare(sampler, n, count, "mse", self.ratio)

    def terms(self, verdict: Verdict) -> tuple[str, str]:
        return MEASURES["prediction" if is_prediction(verdict) else "mse"], "that on clean data"

    def finding(self, verdict: Verdict) -> str:
        name = getattr(self.contamination, "__name__", None) or repr(self.contamination)
        return f"under {'contamination' if name == '<lambda>' else name}, {super().finding(verdict)}"

    def explained(self, result: Result, verdict: Verdict, sampler: Sampler) -> Result:
        if verdict.status is not Status.failed:
            return result
        return replace(
            result, message=f"{result.message}\n{sampler.replay_line(verdict.n, 0, self.arms()[0])}"
        )
