"""What every check by simulation does around its own statistic."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import MISSING, dataclass, field, fields
from typing import Any

import numpy as np

from ...check import Check, Context
from ...errors import DeclarationError, require_count
from ...progress import progress
from ...result import Result, Status
from ..declaration import StudyDeclaration
from ..engine.isolation import isolated
from ..engine.sampler import PLAIN, Sampler, Stop, Workload
from ..engine.store import Arm
from ..engine.workers import WorkerDied, Workers
from ..values import flatten
from .diagnosis import worker_died
from .over_ranges import TruthSearch, over_all_truths, truths_looked_at


@dataclass(frozen=True)
class StudyCheck(Check):
    """`n` replaces the study's size, and `parameters` picks the ones to judge, by name or by place."""

    stage = "post"
    n: int | None = field(default=None, kw_only=True)
    parameters: str | int | Sequence[str | int] | None = field(default=None, kw_only=True)
    truths: int = field(default=1, init=False, repr=False)  # at which it is tried, when the truth has ranges

    def __post_init__(self) -> None:
        if self.n is not None:
            self._set(n=require_count("n", self.n))
        if (given := self.parameters) is not None:
            chosen = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
            chosen = tuple(each.item() if isinstance(each, np.generic) else each for each in chosen)
            if not chosen or not all(type(each) in (str, int) for each in chosen):
                raise DeclarationError(
                    f'parameters={given!r} must name at least one, as in parameters=["a", "beta[0]"].'
                )
            self._set(parameters=chosen)

    @abstractmethod
    def judge(self, sampler: Sampler, n: int) -> Result:
        """The verdict, from fits at `n` and whatever other sizes it takes."""

    def arms(self) -> Sequence[Arm]:
        """The fits that a replay of one replicate runs."""
        return [PLAIN]

    def workload(self, parameters: int) -> Workload:
        """What a pass takes at one truth, with that many parameters."""
        return Workload()

    def glance(self, sampler: Sampler, n: int) -> float | None:
        """How bad a few fits make one truth look, in any unit. None if there is no cheap way to tell."""
        return None

    def evaluate(self, subject: StudyDeclaration, context: Context) -> Result:
        n = subject.n if self.n is None else subject.require_size("n", self.n)
        name = self.id
        chosen: Any = self.parameters
        workload = over_all_truths(subject, self.workload(self._count_parameters(subject)))
        # Infinities and NaN are expected of a statistic, and never pass a comparison.
        with Workers(context.settings) as workers, progress() as show, np.errstate(all="ignore"):
            sampler = Sampler(
                subject, context, workers, chosen, lambda text: show(f"{name}, {text}"), workload
            )
            if context.settings.replay is not None:
                return self._replay(sampler, *context.settings.replay)
            context.interim = lambda: _interim(sampler)
            if subject.ranges:
                check = self._with(truths=truths_looked_at(subject))
                result = TruthSearch(sampler, n, check._verdict, check.glance).run()
            else:
                result = self._verdict(sampler, n)
        return sampler.finished(result)

    def _verdict(self, sampler: Sampler, n: int) -> Result:
        try:
            result = self.judge(sampler, n)
            if result.status is Status.passed:
                sampler.require_few_failures()
        except Stop as stop:
            return stop.result
        except WorkerDied as death:
            return worker_died(sampler, death)
        return result

    def _count_parameters(self, study: StudyDeclaration) -> int:
        """As far as it is known before any fit."""
        if isinstance(self.parameters, tuple):
            return len(self.parameters)
        return 1 if study.truth is None or callable(study.truth) else flatten(study.truth).numbers.size

    def id_parts(self) -> Sequence[object]:
        """The arguments that differ from their defaults: positional ones by value, the rest by name too."""
        parts: list[object] = []
        for part in sorted(fields(self), key=lambda part: part.kw_only is True):
            value = getattr(self, part.name)
            if part.init and (part.default is MISSING or _label(value) != _label(part.default)):
                if part.kw_only is True:
                    parts.append(part.name)
                if value is not True:
                    parts.append(_label(value))
        return parts

    def require_sizes_up_to(self, study: StudyDeclaration, n: int, factor: int) -> None:
        """Refuse a ladder that the cap on n leaves no room for."""
        if study.max_n is not None and n * factor > study.max_n:
            room = study.max_n // factor
            remedy = f"Start lower, with {type(self).__name__}(n={room})" if room > 1 else "Use more data"
            raise DeclarationError(
                f"{type(self).__name__} needs sizes from n = {n:,} to {n * factor:,}, but "
                f"{study.cap_explained()}. {remedy}, or lift the cap."
            )
        study.require_size(f"{factor} × n", n * factor)

    def refuse_parameters(self) -> None:
        if self.parameters is not None:
            raise DeclarationError(
                f"{type(self).__name__} judges the whole fit here, not its parameters: leave out parameters=."
            )

    def _replay(self, sampler: Sampler, n: int, replicate: int) -> Result:
        """An exception of the fit's propagates, so that a debugger can stop at it."""
        lines = [f"replayed replicate {replicate} at n = {n:,}, which shows no claim"]
        for arm in self.arms():
            job = sampler.job(sampler.study.require_size("n", n), arm)
            with isolated() as caught:
                record = job.run(n, replicate, catch=False)
            who = "rival" if arm.rival is not None else "contaminated" if arm.contamination else "fit"
            for part in ("estimate", "truth", "se", "low", "high", "pvalue", "measured"):
                if (value := getattr(record, part)) is not None:
                    lines.append(f"{who} {part}: {np.array2string(np.asarray(value), threshold=12)}")
            lines += dict.fromkeys(f"{each.category.__name__}: {each.message}" for each in caught)
        return Result(Status.inconclusive, "\n".join(lines), fits=len(self.arms()))


def _label(value: Any) -> str:
    if isinstance(value, tuple):
        return "-".join(map(_label, value))
    if isinstance(value, float | int):
        return f"{value:g}"
    name = value if isinstance(value, str) else getattr(value, "__name__", type(value).__name__)
    return str(name).strip("<>_")


def _interim(sampler: Sampler) -> Result:
    with np.errstate(all="ignore"):
        return sampler.finished(sampler.interim())
