"""The one way to the replicates of a study, for checks and sweeps alike."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import partial

from ...check import Context
from ..data.contents import fingerprint
from ..declaration import StudyDeclaration
from ..estimator import Estimator
from .job import Job, isolated
from .records import Record
from .store import Arm, Series, Store
from .validation import require_growth, validated
from .workers import Workers


class Driver:
    """Fits replicates 0, 1, ... of a study at any size, each once.

    The data of a replicate depend only on the seed, n and its index, so the arms at one size are paired.
    A mistake in the study raises `DeclarationError`, and the death of a worker `WorkerDied`.
    """

    def __init__(self, study: StudyDeclaration, context: Context, workers: Workers) -> None:
        self.study, self.workers = study, workers
        self._seed = context.settings.seed
        self._store = Store(context)
        self._jobs: dict[Hashable, Job] = {}
        self._plain: Job | None = None
        self._largest = 0

    def job(self, n: int, arm: Arm) -> Job:
        if self._plain is None:
            self._plain, self._largest = validated(Job(self.study, self._seed), n), n
        if n > self._largest:
            require_growth(self._plain, self._largest, n)
            self._largest = n
        if arm.key not in self._jobs:
            self._jobs[arm.key] = replace(
                self._plain,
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
        return self._store.series(self.study, n, arm, partial(self._still_holds, n)).records

    def extend(self, n: int, count: int, arm: Arm) -> Iterator[list[Record]]:
        """Fit until there are `count` replicates, and yield the new ones as they arrive, in order."""
        records = self.records(n, arm)
        for chunk in self.workers.run(self.job(n, arm), n, range(len(records), count)):
            records += chunk
            yield chunk

    def _still_holds(self, n: int, series: Series) -> bool:
        """Whether this study gives the last of the replicates that an earlier one did."""
        job, last = self.job(n, series.arm), len(series.records) - 1
        if last < 0:
            return False
        with isolated():
            before, now = (
                fingerprint(each.draw(n, last)) for each in (replace(job, study=series.study), job)
            )
        return before == now and job.run_many(n, [last])[0].repeats(series.records[last])


def _ideal_study(study: StudyDeclaration) -> StudyDeclaration:
    return StudyDeclaration(study.simulate, study.known.ideal_error, n=study.n)
