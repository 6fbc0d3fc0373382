"""Does a predictor keep coming closer to the model that made its data?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...result import Picture, Result, Series, Status
from ..decision.looks import Verdict
from ..decision.rule import LEAST_FITS, Evidence, count_to_trust, normal_evidence, relative_error
from ..engine.sampler import Sampler, Stop
from ..engine.store import Arm
from ..losses import noise_and_bend
from ..values import Floats
from .sequential import SequentialCheck
from .students import CAUSES_OF_A_STALL, MSE_RATIO, PREDICTING, student_losses, teacher_of

_STEPS = (1, 4, 16)
_LEFT_AT_MOST, _LEFT_IDEALLY = 0.8, 0.6  # of the excess, after four times the data


@dataclass(frozen=True)
class improves_with_data(SequentialCheck):
    """The student's excess test MSE over the teacher's falls by a fifth from n to 4n, and on to 16n.

    Parameters
    ----------
    n : int, optional
        The size from which larger ones are reckoned, in place of the study's.
    parameters : None
        Not accepted: the whole fit is judged.
    replicates : int, optional
        Take one look at this many replicates, without the wait for rare wild fits. By default the check
        takes as many as its verdict needs.

    Examples
    --------
    >>> data = mc.Simulator(lambda x: 2 * x, features={"x": (-1, 1)}, noise=1.0)
    >>> def line(X, y):
    ...     slope = X["x"] @ y / (X["x"] @ X["x"])
    ...     return lambda X: slope * X["x"]
    >>> print(mc.run(mc.Study(data, line), mc.improves_with_data())[0].status)
    passed
    """

    quantity = "share of the excess left"
    preposition = "from"
    least_replicates = 5

    def arms(self) -> Sequence[Arm]:
        return [PREDICTING]

    def judge(self, sampler: Sampler, n: int) -> Result:
        self.require_sizes_up_to(sampler.study, n, _STEPS[-1])
        teacher_of(self, sampler)
        return super().judge(sampler, n)

    def evidence(self, sampler: Sampler, n: int, count: int) -> Evidence:
        losses = [student_losses(sampler, step * n, count) for step in _STEPS]
        means, errors, to_trust = (
            np.concatenate([measure(each) for each in losses])
            for measure in (lambda each: each.mean(axis=0), relative_error, count_to_trust)
        )
        if not means.all():
            message = "the student predicts the teacher exactly, so it has no excess left to lose"
            raise Stop(Result(Status.inconclusive, f"{message}\nuse learns_teacher(), or a smaller n"))
        few = self.replicates is not None and self.replicates < LEAST_FITS
        return normal_evidence(
            (f"n = {n:,} to {4 * n:,}", f"n = {4 * n:,} to {16 * n:,}"),
            count,
            np.diff(np.log(means)),
            np.hypot(errors[:-1], errors[1:]),
            allowed=(-math.inf, math.log(_LEFT_AT_MOST)),
            ideal=math.log(_LEFT_IDEALLY),
            to_judge=np.zeros(2) if few else np.maximum(to_trust[:-1], to_trust[1:]),
            to_pass=LEAST_FITS / len(_STEPS),
            few=few,
        )

    def shown(self, values: Floats) -> Floats:
        return np.exp(values)

    def finding(self, verdict: Verdict) -> str:
        if verdict.status is Status.failed:
            return f"the student does not improve enough with data from {verdict.name}"
        claim = f"the student improves with data from n = {verdict.n:,} to {_STEPS[-1] * verdict.n:,}"
        return claim if verdict.status is Status.passed else f"cannot tell whether {claim}"

    def within_reach(self, verdict: Verdict) -> None:
        return None

    def explained(self, result: Result, verdict: Verdict, sampler: Sampler) -> Result:
        sizes = [step * verdict.n for step in _STEPS]
        means = [float(student_losses(sampler, n, verdict.evidence.count).mean()) for n in sizes]
        noise, _ = noise_and_bend(sampler.job(verdict.n, PREDICTING), teacher_of(self, sampler), verdict.n)
        label, y = (MSE_RATIO, [1 + mean / noise for mean in means]) if noise > 0 else ("test MSE", means)
        steps = ", ".join(f"{value:.4g} at n = {n:,}" for value, n in zip(y, sizes, strict=True))
        lines = [result.message, f"{label}: {steps}"]
        if verdict.status is Status.failed:
            lines += [CAUSES_OF_A_STALL, sampler.replay_line(sizes[-1], 0)]
        picture = Picture("n", label, [Series("student", sizes, y, "points")], x_scale="log", y_scale="log")
        return replace(result, message="\n".join(lines), picture=picture, table=None)
