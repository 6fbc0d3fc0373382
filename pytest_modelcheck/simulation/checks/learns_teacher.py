"""Does a predictor come close to the model that made its data?"""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cache

import numpy as np

from ...errors import DeclarationError, require_count, require_number
from ...result import Band, Picture, Result, Status
from ..decision.ladder import Climb, Rung
from ..decision.rule import WILD_FITS, largest_size
from ..engine.losses import Yardsticks, yardsticks
from ..engine.sampler import Sampler
from ..engine.store import Arm
from .base import StudyCheck
from .ladder import LadderCheck
from .response import ignores_its_data
from .scales import require_same_scale
from .students import (
    CAUSES_OF_A_STALL,
    MSE_RATIO,
    PREDICTING,
    require_teacher,
    responds_to_data,
    student_losses,
)
from .wording import rules_out

# The least and the most of the teacher's variance that is asked for by default. At 1.5 times what the least
# leaves unexplained, a student is no better than a constant.
_EXPLAINED = 1 / 3, 0.9
_EXACT = 1e-9  # an excess that noisy data cannot explain, though a start at the teacher can


@dataclass(frozen=True)
class learns_teacher(LadderCheck):
    """As n grows, the student's test MSE comes down below `ratio` times the teacher's.

    The teacher is the study's `Simulator`. Where noise makes up most of its MSE, even a constant would
    come that close, so the student must also explain most of the teacher's own variance.

    Parameters
    ----------
    ratio : float, default 1.05
        The largest ratio of the student's test MSE to the teacher's that is allowed.
    explained : float, optional
        The share of the teacher's variance to explain. By default it is 0.9 up to a `ratio` of 1.05, and
        then falls by twice what the ratio rises, to a third.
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

    typical_fits = WILD_FITS + 128
    ratio: float = 1.05
    _: KW_ONLY
    explained: float | None = None
    at: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("ratio", self.ratio, above=1, hint="No student beats the teacher, whose ratio is 1.")
        if self.explained is not None:
            require_number("explained", self.explained, at_least=0.1, below=1, hint="It is a share.")
        if self.at is not None:
            self._set(at=require_count("at", self.at))
            if self.sizes is not None:
                raise DeclarationError("learns_teacher takes at= or sizes=, not both. Drop one.")

    def arms(self) -> Sequence[Arm]:
        return [PREDICTING]

    def judge(self, sampler: Sampler, n: int) -> Result:
        study = sampler.study
        sizes = self.ladder(sampler, n, 1) if self.at is None else [study.require_size("at", self.at)]
        teacher = _teacher(self, sampler, sizes[0])

        def measure(size: int, count: int) -> Rung:
            # A start that goes wrong need not stand out among the large losses of a small sample.
            return Rung.of(size, count, student_losses(sampler, size, count) / teacher.noise, largest_size)

        target = np.array([self._excess_allowed(teacher)])
        climb = Climb(
            measure, target, self.replicates, cache(lambda: measure(sizes[0], WILD_FITS)), self.truths
        )
        sampler.so_far = lambda: self._result(sampler, climb, teacher)
        climb.run(sizes, one_size=self.at is not None)
        if climb.status is not Status.passed:
            require_same_scale(sampler.job(sizes[0], PREDICTING), sizes[0])
        elif climb.rungs[-1].mean[0] < _EXACT and not responds_to_data(sampler, sizes[0]):
            raise ignores_its_data("the student predicts the teacher exactly")
        return self._result(sampler, climb, teacher)

    @property
    def _share_to_explain(self) -> float:
        return self.explained or float(np.clip(1 - 2 * (self.ratio - 1), *_EXPLAINED))

    def _excess_allowed(self, teacher: Yardsticks) -> float:
        """Over the teacher's MSE, as a share of it. A constant teacher has no variance to explain."""
        by_variance = (1 - self._share_to_explain) * teacher.constant / teacher.noise
        return min(self.ratio - 1, by_variance or math.inf)

    def _result(self, sampler: Sampler, climb: Climb, teacher: Yardsticks) -> Result:
        if not climb.rungs:
            return Result(Status.inconclusive, "")
        last, target = climb.rungs[-1], 1 + climb.target[0]
        digits = max(3, 1 - math.floor(math.log10(climb.target[0])))
        steps = ", ".join(f"{1 + rung.mean[0]:.{digits}f} at n = {rung.n:,}" for rung in climb.rungs)
        evidence = f"{MSE_RATIO}: {steps}; the target is {round(target, digits):g}"
        asks_more = climb.target[0] < self.ratio - 1
        if asks_more:
            evidence += f", which explains {self._share_to_explain:.0%} of the teacher's variance"
        if climb.status is Status.passed:
            bound = f"{1 + climb.bound[0]:.{digits}f} times the teacher's at n = {last.n:,}"
            lines = [f"the student learns the teacher: its test MSE is below {bound}", evidence]
            if self.replicates:
                lines.append(rules_out(self.replicates))
            if (line_ratio := 1 + teacher.line / teacher.noise) < target:
                lines.append(
                    f"a straight line already reaches {line_ratio:.3f}, so this tests nothing about "
                    "learning a curve: for a network, use less noise or a more nonlinear teacher"
                )
        elif climb.status is Status.failed:
            how = "stalls at" if self.at is None else "is"
            finding = f"the student's test MSE {how} {1 + last.mean[0]:.3g} times the teacher's"
            if asks_more:
                explained = max(0, 1 - last.mean[0] * teacher.noise / teacher.constant)
                finding = f"the student explains only {explained:.0%} of the teacher's variance"
            lines = [
                f"{finding} at n = {last.n:,}",
                evidence,
                CAUSES_OF_A_STALL,
                sampler.replay_line(last.n, 0),
            ]
        else:
            lines = [
                "cannot tell whether the student learns the teacher",
                evidence,
                *self._within_reach(climb, teacher),
                "for a slow learner, try improves_with_data()",
            ]
        series, band = climb.series("student", 0, shift=1), Band("target", 1, target)
        return Result(
            climb.status,
            "\n".join(lines),
            picture=Picture("n", MSE_RATIO, [series], [band], x_scale="log", y_scale="log"),
            details={
                "sizes": series.x,
                "ratios": series.y,
                "tolerance_used": float(last.mean[0] / climb.target[0]),
            },
        )

    def _within_reach(self, climb: Climb, teacher: Yardsticks) -> list[str]:
        excess = float(climb.upper[0])
        claim = f"ratio={max(self.ratio, math.ceil(100 * (1 + excess)) / 100):g}"
        if teacher.constant and math.isfinite(excess):
            explained = math.floor(100 * (1 - excess * teacher.noise / teacher.constant)) / 100
            if explained < 0.1:
                return ["so far it is hardly better than a constant"]
            if explained < self._share_to_explain:
                claim += f", explained={explained:g}"
        return [f"{claim} could be shown at n = {climb.rungs[-1].n:,}"]


def _teacher(check: StudyCheck, sampler: Sampler, n: int) -> Yardsticks:
    require_teacher(check, sampler)
    teacher = yardsticks(sampler.job(n, PREDICTING), n)
    if math.isnan(teacher.noise):
        raise DeclarationError(
            "learns_teacher needs a y of one number for each mean, to know the teacher's MSE. "
            "Use improves_with_data() with this noise."
        )
    if not teacher.noise > 0:
        raise DeclarationError(
            "Without noise the teacher's MSE is 0, and no ratio to it exists. Add some noise."
        )
    return teacher
