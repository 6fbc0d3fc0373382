"""The one way to the replicates of a study, for checks and sweeps alike."""

import copy
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Self

from ...check import Context
from ..adapters.estimator import Estimator
from ..data.contents import fingerprint
from ..data.truths import Point
from ..declaration import StudyDeclaration
from ..fit import Fit
from .agreement import are_near
from .cache.study_cache import Entry, StudyCache
from .chunks import result_of
from .isolation import isolated
from .job import Job
from .reading import record_of
from .records import Record
from .store import Arm, Series, series_of
from .validation import require_growth, validated
from .workers import WarmUp, Workers


class Driver:
    """Fits replicates 0, 1, ... of a study at any size, each once.

    The data of a replicate depend only on the seed, n and its index, so the arms at one size are paired.
    A mistake in the study raises `DeclarationError`, and the death of a worker `WorkerDied`.
    """

    def __init__(
        self, study: StudyDeclaration, context: Context, workers: Workers, cache: StudyCache | None = None
    ) -> None:
        self.study, self.workers = study, workers
        self._context, self._cache = context, cache
        self._seed = context.settings.seed
        self._series = series_of(context)
        self._whole = self  # the driver of all the truths, once this one is pinned
        self._pinned: dict[Point, Self] = {}
        self._jobs: dict[Hashable, Job] = {}
        self._plain: Job | None = None
        self._largest = 0
        workers.deadline, workers.warm_up = context.deadline, context.shared.setdefault(WarmUp, WarmUp())
        if cache and cache.key:
            workers.report_to(cache.recorder)

    @property
    def uncached_reason(self) -> str | None:
        return self._cache.obstacle if self._cache else None

    @property
    def is_keeping(self) -> bool:
        """Whether new replicates go to the cache."""
        return self._cache is not None and self._cache.obstacle is None

    def at(self, point: Point) -> Self:
        """The driver of one truth of the study's ranges."""
        if not point:
            return self
        if point not in self._pinned:
            pinned = self._pinned[point] = copy.copy(self)
            pinned.study, pinned._pinned, pinned._jobs = self.study.at(point), {}, {}
        return self._pinned[point]

    def job(self, n: int, arm: Arm) -> Job:
        plain = self._whole._validated_job(n)
        if arm.key not in self._jobs:
            self._jobs[arm.key] = replace(
                plain,
                study=_ideal_study(self.study) if arm.ideal else self.study,
                rival=None if arm.rival is None else Estimator(arm.rival, "rival"),
                contamination=arm.contamination,
                measure=arm.measure,
                level=arm.level,
                ideal=arm.ideal,
            )
        return self._jobs[arm.key]

    def records(self, n: int, arm: Arm) -> list[Record]:
        """The replicates so far. The list grows as `extend` runs."""
        return self._series_of(n, arm).records

    def cached_count(self, n: int, arm: Arm) -> int:
        return self._series_of(n, arm).cached_count

    def extend(self, n: int, count: int, arm: Arm) -> Iterator[list[Record]]:
        """Fit until there are `count` replicates, and yield the new ones as they arrive, in order."""
        series = self._series_of(n, arm)
        missing = range(len(series.records), count)
        at_hand = self._ideals_at_hand(n, missing) if arm.ideal else []
        for chunk in [at_hand] if at_hand else self.workers.run(self.job(n, arm), n, missing):
            first = len(series.records)
            series.records += chunk
            # Past the time limit, a fit may have swallowed the interruption and returned something else.
            if series.entry and self._context.seconds_left > 0:
                self._take_control(series.entry, n, series)
                series.entry.add(first, chunk)
            yield chunk

    def _ideals_at_hand(self, n: int, replicates: range) -> list[Record]:
        """The records of the ideal arm, if the plain arm's fits have taken them all in passing."""
        plain = self.records(n, Arm())[replicates.start : replicates.stop]
        if len(plain) < len(replicates) or any(record.ideal is None for record in plain):
            return []
        return [record_of(Fit(record.ideal), None, explicit=True) for record in plain]

    def _validated_job(self, n: int) -> Job:
        """Over all the truths, since at one of them, such as a rate of 0, the data may rightly never vary."""
        if self._plain is None:
            self._plain, self._largest = validated(Job(self.study, self._seed), n), n
        if n > self._largest:
            require_growth(self._plain, self._largest, n)
            self._largest = n
        return self._plain

    def _series_of(self, n: int, arm: Arm) -> Series:
        key = self.study.point, n, arm.key
        series = self._series.get(key)
        if series is None or not (series.study is self.study or self._still_holds(n, series)):
            series = self._series[key] = self._from_cache(n, arm)
        series.study = self.study
        return series

    def _from_cache(self, n: int, arm: Arm) -> Series:
        if self._cache is None:
            return Series(arm, self.study)
        job = self.job(n, arm)
        opened = self._cache.open((self._seed, self.study.point, n, arm), self._whole._fit_control)
        if opened is None:
            return Series(arm, self.study)
        records, entry = opened
        del records[_first_failure_not_repeated(job, n, records) :]
        return Series(arm, self.study, records, len(records), entry)

    def _fit_control(self, n: int) -> Record:
        return result_of(Job(self.study, self._seed, copies_data=True), n, [0]).records[0]

    def _take_control(self, entry: Entry, n: int, series: Series) -> None:
        """The plain arm's first replicate is the control, so mostly it costs no fit."""
        if not entry.owner.controls:
            is_plain = self._whole is self and series.arm.key == Arm().key and not series.cached_count
            entry.owner.controls[n] = series.records[0] if is_plain else self._whole._fit_control(n)

    def _still_holds(self, n: int, series: Series) -> bool:
        """Under pytest each check builds the study anew. Whether it gives what an earlier one did."""
        if series.entry and series.entry.owner.has_the_key_of(self._cache):
            return series.entry.owner is self._cache  # or else its files lie elsewhere, and must be compared
        job, last = self.job(n, series.arm), len(series.records) - 1
        if last < 0:
            return False
        with isolated():
            before, now = (
                fingerprint(each.draw(n, last)) for each in (replace(job, study=series.study), job)
            )
        return before == now and job.run_many(n, [last])[0].repeats(series.records[last])


def _first_failure_not_repeated(job: Job, n: int, records: list[Record]) -> int:
    """One of each kind is fitted again, so that a passing lack of memory does not stay red for ever."""
    repeated = set()
    for index, record in enumerate(records):
        if record.failure and (kind := record.failure.partition(":")[0]) not in repeated:
            if not are_near(record, result_of(job, n, [index]).records[0]):
                return index
            repeated.add(kind)
    return len(records)


def _ideal_study(study: StudyDeclaration) -> StudyDeclaration:
    return StudyDeclaration(study.simulate, study.known.ideal_error, n=study.n)
