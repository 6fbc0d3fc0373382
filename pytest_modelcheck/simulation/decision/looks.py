"""Looks at more and more replicates, until the rule gives a verdict."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ...result import Status
from .rule import Evidence


@dataclass(frozen=True)
class Verdict:
    """`order` ranks the parameters, the one that decided the status first."""

    status: Status
    evidence: Evidence
    order: list[int]
    n: int

    @property
    def column(self) -> int:
        return self.order[0]

    @property
    def name(self) -> str:
        return self.evidence.names[self.column]

    @property
    def about(self) -> tuple[str, ...]:
        """The parameters that the finding is about: all of them for a pass."""
        return self.evidence.names if self.status is Status.passed else (self.name,)


def verdicts(looks: Iterable[Evidence], n: int) -> Iterator[Verdict]:
    """The verdict after each look, up to the first that passes or fails. A parameter stays passed."""
    evidence, passed = None, np.zeros(1, bool)
    for latest in looks:
        failed = latest.fails
        evidence = latest if evidence is None else latest.updated(evidence, passed & ~failed)
        passed = passed | latest.passes
        status = Status.failed if failed.any() else Status.passed if passed.all() else Status.inconclusive
        yield Verdict(status, evidence, np.lexsort((-evidence.overshoot, passed, ~failed)).tolist(), n)
        if status is not Status.inconclusive:
            return
