"""Looks at more and more replicates, until the rule gives a verdict."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ...result import Status
from ..values import Flags
from .rule import LOOKS, Evidence

# A statistic close to the end of a narrow range may need more than the usual looks. They are taken only
# while a verdict is in sight, and for few parameters, since every estimate is kept in memory.
FURTHER_LOOKS = (23_170, 32_768, 46_341, 65_536)
_FEW_PARAMETERS = 64
# Looks halfway between the usual ones. One is taken only when a verdict is near, where it saves fits.
HALFWAY_LOOKS = tuple(round(look * 2**0.25) for look in LOOKS[4:-1])
_NEAR = 1.7  # times the replicates so far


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


def verdicts(
    look: Callable[[int], Evidence], n: int, replicates: int | None, *, halfway: bool = True
) -> Iterator[Verdict]:
    """The verdict after each look, up to the first that passes or fails. A parameter stays passed.

    `look(count)` is the evidence of the first `count` replicates. With `replicates`, there is one look.
    Without `halfway`, there are none between the usual ones.
    """
    evidence: Evidence | None = None
    passed = np.zeros(1, bool)
    for count in [replicates] if replicates else sorted([*LOOKS, *HALFWAY_LOOKS, *FURTHER_LOOKS]):
        if evidence and count in HALFWAY_LOOKS and not (halfway and _is_near(evidence, passed)):
            continue
        latest = look(count)
        if evidence and evidence.names != latest.names:
            # A truth that seldom varies has just done so, which changes what is judged.
            evidence, passed = None, np.zeros(1, bool)
        failed = latest.fails
        evidence = latest if evidence is None else latest.updated(evidence, passed & ~failed)
        passed = passed | latest.passes
        status = Status.failed if failed.any() else Status.passed if passed.all() else Status.inconclusive
        order = np.lexsort((-evidence.overshoot, passed, ~failed)).tolist()
        yield Verdict(status, evidence, order, n)
        if status is not Status.inconclusive or (count >= LOOKS[-1] and not _in_sight(evidence, order[0])):
            return


def _is_near(evidence: Evidence, passed: Flags) -> bool:
    needed = (evidence.count_needed(column) for column in np.flatnonzero(~passed).tolist())
    return all(each <= _NEAR * evidence.count for each in needed)


def _in_sight(evidence: Evidence, column: int) -> bool:
    few = len(evidence.names) <= _FEW_PARAMETERS
    trusted = evidence.count >= evidence.to_judge[column]
    return few and bool(trusted) and evidence.count_needed(column) <= 2 * FURTHER_LOOKS[-1]
