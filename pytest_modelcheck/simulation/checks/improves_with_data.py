"""Does a predictor keep coming closer to the model that made its data?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...result import Picture, Result, Series, Status
from ..decision.ladder import Rung
from ..decision.looks import Verdict
from ..decision.rule import (
    LEAST_FITS,
    LOOKS,
    TO_MEET_ONE,
    WILD_FITS,
    Evidence,
    normal_evidence,
)
from ..engine.losses import Yardsticks, yardsticks
from ..engine.sampler import Sampler, Stop, Workload
from ..engine.store import Arm
from ..values import Floats
from .scales import require_same_scale
from .sequential import SequentialCheck
from .students import CAUSES_OF_A_STALL, MSE_RATIO, PREDICTING, require_teacher, student_losses

_STEPS = (1, 4, 16)
_LEFT_AT_MOST, _LEFT_IDEALLY = 0.8, 0.6  # of the excess, after four times the data
_A_CONSTANT = "a constant"


@dataclass(frozen=True)
class improves_with_data(SequentialCheck):
    """The student's excess test MSE over the teacher's falls by a fifth from n to 4n, and on to 16n.

    By 16n it must also be a fifth below that of the best constant. The teacher is the study's `Simulator`.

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
    looks_halfway = False
    least_replicates = 5

    def arms(self) -> Sequence[Arm]:
        return [PREDICTING]

    def workload(self, parameters: int) -> Workload:
        if self.replicates:
            return Workload(len(_STEPS) * self.replicates)
        return Workload(WILD_FITS, typical=WILD_FITS + 128, cheaper="for a costly student, set replicates=")

    def glance(self, sampler: Sampler, n: int) -> float:
        """Without the fits that guard a pass against wild starts."""
        return SequentialCheck.glance(self._with(replicates=LOOKS[0]), sampler, n)

    def evidence(self, sampler: Sampler, n: int, count: int) -> Evidence:
        self.require_sizes_up_to(sampler.study, n, _STEPS[-1])
        require_teacher(self, sampler)
        rungs = [Rung.of(step * n, count, student_losses(sampler, step * n, count)) for step in _STEPS]
        means, errors, to_trust = (
            np.concatenate([getattr(rung, part) for rung in rungs]) for part in ("mean", "error", "to_trust")
        )
        if not means.all():
            message = "the student predicts the teacher exactly, so it has no excess left to lose"
            raise Stop(Result(Status.inconclusive, f"{message}\nuse learns_teacher(), or a smaller n"))
        few = self.replicates is not None and self.replicates < LEAST_FITS

        def shares_left(names: tuple[str, ...], logs: Floats, error: Floats, to_judge: Floats) -> Evidence:
            return normal_evidence(
                names,
                count,
                logs,
                error,
                allowed=(-math.inf, math.log(_LEFT_AT_MOST)),
                ideal=math.log(_LEFT_IDEALLY),
                to_judge=np.zeros(len(names)) if few else to_judge,
                to_pass=0,
                few=few,
            )

        evidence = shares_left(
            (f"n = {n:,} to {4 * n:,}", f"n = {4 * n:,} to {16 * n:,}"),
            np.diff(np.log(means)),
            np.hypot(errors[:-1], errors[1:]),
            np.maximum(to_trust[:-1], to_trust[1:]),
        )
        if constant := _teacher(sampler, n).constant:
            name = f"{_A_CONSTANT} to n = {16 * n:,}"
            evidence = evidence.joined(
                shares_left((name,), np.log(means[2:] / constant), errors[2:], to_trust[2:])
            )
        if self.replicates:
            return evidence
        to_pass = _count_to_meet_a_wild_start(sampler, n, means) if evidence.inside.all() else WILD_FITS
        return replace(evidence, to_pass=np.full(len(evidence.names), float(to_pass)))

    def shown(self, values: Floats) -> Floats:
        return np.exp(values)

    def finding(self, verdict: Verdict) -> str:
        if verdict.status is Status.failed:
            if verdict.name.startswith(_A_CONSTANT):
                return f"at n = {_STEPS[-1] * verdict.n:,} the student is little or no better than a constant"
            return f"the student does not improve enough with data from {verdict.name}"
        claim = f"the student improves with data from n = {verdict.n:,} to {_STEPS[-1] * verdict.n:,}"
        return claim if verdict.status is Status.passed else f"cannot tell whether {claim}"

    def within_reach(self, verdict: Verdict) -> None:
        return None

    def explained(self, result: Result, verdict: Verdict, sampler: Sampler) -> Result:
        if verdict.status is not Status.passed:
            require_same_scale(sampler.job(verdict.n, PREDICTING), verdict.n)
        sizes = [step * verdict.n for step in _STEPS]
        means = [float(student_losses(sampler, n, verdict.evidence.count).mean()) for n in sizes]
        noise = _teacher(sampler, verdict.n).noise
        label, y = (MSE_RATIO, [1 + mean / noise for mean in means]) if noise > 0 else ("test MSE", means)
        steps = ", ".join(f"{value:.4g} at n = {n:,}" for value, n in zip(y, sizes, strict=True))
        lines = [result.message, f"{label}: {steps}"]
        if verdict.status is Status.failed:
            lines += [CAUSES_OF_A_STALL, sampler.replay_line(sizes[-1], 0)]
        picture = Picture("n", label, [Series("student", sizes, y, "points")], x_scale="log", y_scale="log")
        return replace(result, message="\n".join(lines), picture=picture, table=None)


def _teacher(sampler: Sampler, n: int) -> Yardsticks:
    return yardsticks(sampler.job(n, PREDICTING), n)


def _count_to_meet_a_wild_start(sampler: Sampler, n: int, means: Floats) -> float:
    """The worst loss of many fits at n may recur at every size. How soon would it, if it broke the claim?"""
    worst = student_losses(sampler, n, WILD_FITS).max()
    # What would have to be added to the mean loss at each size for a step to leave too much.
    harm = (_LEFT_AT_MOST * means[:-1] - means[1:]).min() / (1 - _LEFT_AT_MOST)
    return float(min(WILD_FITS, TO_MEET_ONE * worst / harm)) if harm > 0 else WILD_FITS
