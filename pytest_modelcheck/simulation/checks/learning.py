"""Does a predictor come close to the model that made its data?"""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np

from ...errors import DeclarationError, require_count, require_number
from ...result import Band, Picture, Result, Series, Status
from ..data.simulator import Simulator
from ..decision.rule import LEAST_FITS, Evidence, count_to_trust, normal_evidence, relative_error
from ..engine.sampler import Sampler, Stop
from ..engine.store import Arm
from ..losses import noise_and_bend, prediction_loss, prediction_losses
from ..values import Floats
from .base import StudyCheck
from .ladder import Climb, LadderCheck
from .sequential import SequentialCheck, Verdict, rules_out

_PREDICTING = Arm(measure=prediction_loss)
_RATIO = "test MSE over the teacher's"
_STEPS = (1, 4, 16)
_LEFT_AT_MOST, _LEFT_IDEALLY = 0.8, 0.6  # of the excess, after four times the data
_STALL = "look for too few iterations, too small a model, too strong a penalty, or a missing feature"


@dataclass(frozen=True)
class learns_teacher(LadderCheck):
    """As n grows, the student's test MSE comes down below `ratio` times the teacher's.

    The teacher is the study's `Simulator`. With `at`, the claim is about that one size.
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
        return [_PREDICTING]

    def judge(self, sampler: Sampler, n: int) -> Result:
        study = sampler.study
        sizes = self.ladder(sampler, n, 1) if self.at is None else [study.require_size("at", self.at)]
        noise, bend = _teacher(self, sampler, sizes[0])

        def losses(size: int, count: int) -> Floats:
            return _losses(sampler, size, count) / noise

        climb = Climb(sampler, losses, np.array([self.ratio - 1.0]), self.replicates)
        sampler.so_far = lambda: self._result(climb, 1 + bend / noise)
        climb.run(sizes, one_size=self.at is not None)
        return self._result(climb, 1 + bend / noise)

    def _result(self, climb: Climb, line_ratio: float) -> Result:
        if not climb.rungs:
            return Result(Status.inconclusive, "")
        last = climb.rungs[-1]
        steps = ", ".join(f"{1 + rung.mean[0]:.3f} at n = {rung.n:,}" for rung in climb.rungs)
        evidence = f"{_RATIO}: {steps}; the target is {self.ratio:g}"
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
            lines = [finding, evidence, _STALL, climb.sampler.replay_line(last.n, 0)]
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
            picture=Picture("n", _RATIO, [series], [band], x_scale="log", y_scale="log"),
            details={"sizes": series.x, "ratios": series.y},
        )


@dataclass(frozen=True)
class improves_with_data(SequentialCheck):
    """The student's excess test MSE over the teacher's falls by a fifth from n to 4n, and on to 16n."""

    quantity = "share of the excess left"
    preposition = "from"
    least_replicates = 5

    def arms(self) -> Sequence[Arm]:
        return [_PREDICTING]

    def judge(self, sampler: Sampler, n: int) -> Result:
        self.require_room(sampler.study, n, _STEPS[-1])
        _simulator(self, sampler)
        return super().judge(sampler, n)

    def evidence(self, sampler: Sampler, n: int, count: int) -> Evidence:
        losses = [_losses(sampler, step * n, count) for step in _STEPS]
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
        means = [float(_losses(sampler, n, verdict.evidence.count).mean()) for n in sizes]
        noise, _ = noise_and_bend(
            sampler.store.job(verdict.n, _PREDICTING), _simulator(self, sampler), verdict.n
        )
        label, y = (_RATIO, [1 + mean / noise for mean in means]) if noise > 0 else ("test MSE", means)
        steps = ", ".join(f"{value:.4g} at n = {n:,}" for value, n in zip(y, sizes, strict=True))
        lines = [result.message, f"{label}: {steps}"]
        if verdict.status is Status.failed:
            lines += [_STALL, sampler.replay_line(sizes[-1], 0)]
        picture = Picture("n", label, [Series("student", sizes, y, "points")], x_scale="log", y_scale="log")
        return replace(result, message="\n".join(lines), picture=picture, table=None)


def _losses(sampler: Sampler, n: int, count: int) -> Floats:
    return sampler.sample(n, count, prediction_losses, _PREDICTING).values


def _simulator(check: StudyCheck, sampler: Sampler) -> Simulator:
    check.refuse_parameters()
    if not isinstance(source := sampler.study.simulate, Simulator):
        raise DeclarationError(
            f"{type(check).__name__} needs a teacher whose true mean is known. Make the data with "
            "mc.Simulator(teacher, features=..., noise=...), or compare with mc.efficient(rival=...)."
        )
    return source


def _teacher(check: StudyCheck, sampler: Sampler, n: int) -> tuple[float, float]:
    source = _simulator(check, sampler)
    noise, bend = noise_and_bend(sampler.store.job(n, _PREDICTING), source, n)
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
