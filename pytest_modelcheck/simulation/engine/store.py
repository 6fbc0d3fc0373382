"""The replicates that have been fitted, which outlive the check that asked for them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from ...check import Context
from ..declaration import StudyDeclaration
from .cache.recorder import Recorder
from .cache.study_cache import Entry, StudyCache
from .job import Contamination, Trial
from .records import Record


@dataclass(frozen=True)
class Arm:
    """One way to treat the data of each replicate. Arms at one size see the same data, so they are paired.

    An `ideal` arm fits nothing: its estimate is the ideal error that the source of data knows.
    A `probe` fits data that no user would, so its warnings are not reported.
    """

    rival: Any = None
    contamination: Contamination | None = None
    measure: Callable[[Trial], Any] | None = None
    level: float = 0.95
    ideal: bool = False
    probe: bool = False

    @property
    def key(self) -> Hashable:
        return id(self.rival), id(self.contamination), self.measure, self.level, self.ideal, self.probe


@dataclass
class Series:
    """Replicates 0, 1, ... of one arm at one size and truth. The first `cached_count` came from disk."""

    arm: Arm  # held, so that the ids in its key are not given to other objects
    study: StudyDeclaration
    records: list[Record] = field(default_factory=list)
    cached_count: int = 0
    entry: Entry | None = None


def series_of(context: Context) -> dict[Hashable, Series]:
    """Those of this subject and seed, by truth, size and arm."""
    series: dict[Hashable, Series] = context.shared.setdefault((Series, context.settings.seed), {})
    return series


def cache_of(study: StudyDeclaration, context: Context) -> StudyCache | None:
    """The checks of a subject share it for as long as the study's key stays the same."""
    path, shared = context.settings.cache, context.shared
    if path is None or context.settings.replay is not None:
        return None
    earlier_study, earlier = shared.get(StudyCache, (None, None))
    if earlier_study is not study:
        cache = StudyCache(path, study, shared.setdefault(Recorder, Recorder()))
        # The key may be the same in other folders, since pytest gives each check its own `tmp_path`.
        is_same = cache.key and cache.has_the_key_of(earlier) and earlier.key.roots == cache.key.roots
        shared[StudyCache] = study, earlier if is_same else cache
    found: StudyCache = shared[StudyCache][1]
    return found
