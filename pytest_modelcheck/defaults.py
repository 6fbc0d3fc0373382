"""The checks that run when none is named. Each half of the package loads only for its own subject."""

from dataclasses import dataclass, replace
from functools import singledispatch
from typing import Any

from .check import Check, Context
from .result import Result

# The checks of what happens as n grows need sizes up to this many times the study's.
_GROWTH = 16
# At one size a sound predictor may be far from its teacher, so it need only clearly beat a constant.
_LEAST_EXPLAINED, _ANY_RATIO = 0.35, 1e6


@singledispatch
def standard_checks(subject: Any) -> list[Check]:
    return _for_a_model() if subject.stage == "pre" else _for_a_study(subject)


def _for_a_model() -> list[Check]:
    from .form.checks.ranges import finite

    return [finite().explored()]


def _for_a_study(study: Any) -> list[Check]:
    from .simulation.checks.consistent import consistent
    from .simulation.checks.improves_with_data import improves_with_data
    from .simulation.checks.learns_teacher import learns_teacher
    from .simulation.checks.unbiased import unbiased
    from .simulation.checks.variance_rate import variance_rate

    only_predicts = not study.truth_is_explicit and study.only_predicts()
    if study.max_n is None or _GROWTH * study.n <= study.max_n:
        return [improves_with_data()] if only_predicts else [unbiased(0.5), variance_rate(), consistent()]
    left_out = "left out of the standard set:"
    sizes = f"sizes up to {_GROWTH * study.n:,}, but {study.cap_explained()}"
    if only_predicts:
        beats_a_constant = learns_teacher(_ANY_RATIO, explained=_LEAST_EXPLAINED, at=study.n)
        note = f"{left_out} improves_with_data, which needs {sizes}"
        return [_WithNote(beats_a_constant, note, "beats_a_constant")]
    return [_WithNote(unbiased(0.5), f"{left_out} variance_rate and consistent, which need {sizes}")]


@dataclass(frozen=True)
class _WithNote(Check):
    """A check by simulation, whose message ends in a note."""

    stage = "post"
    check: Check
    note: str
    name: str = ""  # in place of the id of the check

    @property
    def id(self) -> str:
        return self.name or self.check.id

    def evaluate(self, subject: Any, context: Context) -> Result:
        result = self.check.evaluate(subject, context)
        return replace(result, message=f"{result.message}\n{self.note}")
