"""Does a predictor come close to the model that made its data?"""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from ...errors import DeclarationError, require_count, require_number
from ...result import Band, Picture, Result, Status
from ..decision.ladder import Climb
from ..engine.sampler import Sampler
from ..engine.store import Arm
from ..losses import noise_and_bend
from ..values import Floats
from .base import StudyCheck
from .ladder import LadderCheck
from .students import CAUSES_OF_A_STALL, MSE_RATIO, PREDICTING, student_losses, teacher_of
from .wording import rules_out


@dataclass(frozen=True)
class learns_teacher(LadderCheck):
    """As n grows, the student's test MSE comes down below `ratio` times the teacher's.

    The teacher is the study's `Simulator`. With `at`, the claim is about that one size.

    Parameters
    ----------
    ratio : float, default 1.05
        The largest ratio of the student's test MSE to the teacher's that is allowed.
    at : int, optional
        The one size at which the claim is judged.
    n : int, optional
        The size from which larger ones are reckoned, in place of the study's.
    parameters : None
        Not accepted: the whole fit is judged.
    sizes : list of int, optional
        The sizes to climb through, in place of the default ladder.
    replicates : int, optional
        The fits at each size, for a costly fit. By default the check takes as many as its verdict needs.

    Examples
    --------
    >>> data = mc.Simulator(lambda x: 2 * x, features={"x": (-1, 1)}, noise=1.0)
    >>> def line(X, y):
    ...     slope = X["x"] @ y / (X["x"] @ X["x"])
    ...     return lambda X: slope * X["x"]
    >>> print(mc.run(mc.Study(data, line), mc.learns_teacher())[0].status)
    passed
    """

    ratio: float = 1.05
    _: KW_ONLY
    at: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("ratio", self.ratio, above=1, hint="No student beats the teacher, whose ratio is 1.")
        if self.at is not None:
            self._set(at=require_count("at", self.at))
            if self.sizes is not None:
                raise DeclarationError("learns_teacher takes at= or sizes=, not both. Drop one.")

    def arms(self) -> Sequence[Arm]:
        return [PREDICTING]

    def judge(self, sampler: Sampler, n: int) -> Result:
        study = sampler.study
        sizes = self.ladder(sampler, n, 1) if self.at is None else [study.require_size("at", self.at)]
        noise, bend = _teacher(self, sampler, sizes[0])

        def losses(size: int, count: int) -> Floats:
            return student_losses(sampler, size, count) / noise

        climb = Climb(lambda: sampler.fits, losses, np.array([self.ratio - 1.0]), self.replicates)
        sampler.so_far = lambda: self._result(sampler, climb, 1 + bend / noise)
        climb.run(sizes, one_size=self.at is not None)
        return self._result(sampler, climb, 1 + bend / noise)

    def _result(self, sampler: Sampler, climb: Climb, line_ratio: float) -> Result:
        if not climb.rungs:
            return Result(Status.inconclusive, "")
        last = climb.rungs[-1]
        steps = ", ".join(f"{1 + rung.mean[0]:.3f} at n = {rung.n:,}" for rung in climb.rungs)
        evidence = f"{MSE_RATIO}: {steps}; the target is {self.ratio:g}"
        if climb.status is Status.passed:
            bound = f"{1 + climb.bound[0]:.3f} times the teacher's at n = {last.n:,}"
            lines = [f"the student learns the teacher: its test MSE is below {bound}", evidence]
            if self.replicates:
                lines.append(rules_out(self.replicates))
            if line_ratio < self.ratio:
                lines.append(
                    f"a straight line already reaches {line_ratio:.3f}, so this tests nothing about "
                    "learning a curve: for a network, use less noise or a more nonlinear teacher"
                )
        elif climb.status is Status.failed:
            how = "stalls at" if self.at is None else "is"
            finding = (
                f"the student's test MSE {how} {1 + last.mean[0]:.3g} times the teacher's at n = {last.n:,}"
            )
            lines = [finding, evidence, CAUSES_OF_A_STALL, sampler.replay_line(last.n, 0)]
        else:
            reach = np.ceil(100 * (1 + climb.upper[0])) / 100
            lines = [
                f"cannot tell whether the student comes within {self.ratio:g} times the teacher's test MSE",
                evidence,
                f"ratio={reach:g} could be shown at n = {last.n:,}",
                "for a slow learner, try improves_with_data()",
            ]
        series, band = climb.series("student", 0, shift=1), Band("target", 1, self.ratio)
        return Result(
            climb.status,
            "\n".join(lines),
            picture=Picture("n", MSE_RATIO, [series], [band], x_scale="log", y_scale="log"),
            details={"sizes": series.x, "ratios": series.y},
        )


def _teacher(check: StudyCheck, sampler: Sampler, n: int) -> tuple[float, float]:
    source = teacher_of(check, sampler)
    noise, bend = noise_and_bend(sampler.job(n, PREDICTING), source, n)
    if math.isnan(noise):
        raise DeclarationError(
            "learns_teacher needs a y of one number for each mean, to know the teacher's MSE. "
            "Use improves_with_data() with this noise."
        )
    if not noise > 0:
        raise DeclarationError(
            "Without noise the teacher's MSE is 0, and no ratio to it exists. Add some noise."
        )
    return noise, bend
