"""The replicates that have been fitted, which outlive the check that asked for them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from ...check import Context
from ..declaration import StudyDeclaration
from .job import Contamination, Trial
from .records import Record


@dataclass(frozen=True)
class Arm:
    """One way to treat the data of each replicate. Arms at one size see the same data, so they are paired.

    An `ideal` arm fits nothing: its estimate is the ideal error that the source of data knows.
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
class Series:
    """Replicates 0, 1, ... of one arm at one size."""

    arm: Arm  # held, so that the ids in its key are not given to other objects
    study: StudyDeclaration
    records: list[Record] = field(default_factory=list)


class Store:
    """The series of one subject under one seed."""

    def __init__(self, context: Context) -> None:
        self._series: dict[Hashable, Series] = context.shared.setdefault((Store, context.settings.seed), {})

    def series(
        self, study: StudyDeclaration, n: int, arm: Arm, still_holds: Callable[[Series], bool]
    ) -> Series:
        """Under pytest each check builds the study anew, so `still_holds` judges what another one fitted."""
        series = self._series.get((n, arm.key))
        if series is None or not (series.study is study or still_holds(series)):
            series = self._series[n, arm.key] = Series(arm, study)
        series.study = study
        return series
