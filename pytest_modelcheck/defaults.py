"""The checks that run when none is named. Each half of the package loads only for its own subject."""

from functools import singledispatch
from typing import Any

from .check import Check


@singledispatch
def standard_checks(subject: Any) -> list[Check]:
    return _for_a_model() if subject.stage == "pre" else _for_a_study(subject)


def _for_a_model() -> list[Check]:
    from .form.checks.ranges import finite

    return [finite().explored()]


def _for_a_study(study: Any) -> list[Check]:
    from .simulation.checks.consistent import consistent
    from .simulation.checks.improves_with_data import improves_with_data
    from .simulation.checks.unbiased import unbiased
    from .simulation.checks.variance_rate import variance_rate

    if not study.truth_is_explicit and study.only_predicts():
        return [improves_with_data()]
    return [unbiased(0.5), variance_rate(), consistent()]
