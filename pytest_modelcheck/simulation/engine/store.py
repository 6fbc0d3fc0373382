"""The fits that the checks of one study have in common."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from ...check import Context
from ..estimator import Estimator
from .job import Contamination, Job, Trial, isolated
from .records import Record
from .validation import fingerprint, require_growth, validated

if TYPE_CHECKING:
    from ..study import Study


@dataclass(frozen=True)
class Arm:
    """One way to treat the data of each replicate. Arms at one size see the same data, so they are paired.

    An `ideal` arm fits nothing: its estimate is the `Simulator`'s ideal error.
    """

    rival: Any = None
    contamination: Contamination | None = None
    measure: Callable[[Trial], Any] | None = None
    level: float = 0.95
    ideal: bool = False

    @property
    def key(self) -> Hashable:
        return id(self.rival), id(self.contamination), self.measure, self.level, self.ideal


@dataclass
class _Shelf:
    arm: Arm  # held, so that the ids in its key are not given to other objects
    study: "Study"
    records: list[Record] = field(default_factory=list)


class Store:
    """The records of one study under one seed, which outlive the check that asked for them."""

    def __init__(self, study: "Study", context: Context) -> None:
        self._study = study
        self._seed = context.settings.seed
        self._shelves: dict[Hashable, _Shelf] = context.shared.setdefault((Store, self._seed), {})
        self._jobs: dict[Hashable, Job] = {}
        self._plain: Job | None = None
        self._largest = 0

    def job(self, n: int, arm: Arm) -> Job:
        if self._plain is None:
            self._plain, self._largest = validated(Job(self._study, self._seed), n), n
        if n > self._largest:
            require_growth(self._plain, self._largest, n)
            self._largest = n
        if arm.key not in self._jobs:
            self._jobs[arm.key] = replace(
                self._plain,
                study=_ideal_study(self._study) if arm.ideal else self._study,
                rival=None if arm.rival is None else Estimator(arm.rival, "rival"),
                contamination=arm.contamination,
                measure=arm.measure,
                level=arm.level,
            )
        return self._jobs[arm.key]

    def records(self, n: int, arm: Arm) -> list[Record]:
        """Replicates 0, 1, ... so far. The caller appends to the list."""
        shelf = self._shelves.get((n, arm.key))
        if shelf is None or not (shelf.study is self._study or self._still_holds(shelf, n)):
            shelf = self._shelves[n, arm.key] = _Shelf(arm, self._study)
        shelf.study = self._study
        return shelf.records

    def _still_holds(self, shelf: _Shelf, n: int) -> bool:
        """Under pytest each check gets the study built anew, and nothing promises that it is the same."""
        job, last = self.job(n, shelf.arm), len(shelf.records) - 1
        if last < 0:
            return False
        with isolated():
            before, now = (fingerprint(each.draw(n, last)) for each in (replace(job, study=shelf.study), job))
        return before == now and job.run_many(n, [last])[0].repeats(shelf.records[last])


def _ideal_study(study: "Study") -> "Study":
    return type(study)(study.simulate, partial(_ideal_error, study.simulate), n=study.n)


def _ideal_error(simulator: Any, X: Any, y: Any) -> Any:
    return simulator.ideal_error(X, y)
