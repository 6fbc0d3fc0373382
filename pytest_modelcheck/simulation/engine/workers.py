"""Run replicates here, in worker processes or on a Dask cluster, with the same numbers from each."""

import math
import multiprocessing
import os
import sys
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import ClassVar, Self

from ...check import Settings
from ..data.truths import Point
from .agreement import are_near
from .cache.recorder import Recorder
from .cache.watching import reporting_to
from .chunks import ChunkResult, Order, result_of
from .job import Job
from .pools import Cluster, Processes, WorkerLost
from .records import Record
from .serialization import Payload, pack

_SECONDS_A_MODULE = 1e-3  # to import it
_WORTH_SENDING = 0.1  # seconds of fits that repay a round trip to workers already running
_CHUNK_SECONDS = 0.25
_MOST_AUTOMATIC = 16  # each holds its own copy of the libraries and the data


class WorkerDied(Exception):
    """A worker process ended while fitting. If `repeats`, this replicate ended a second process too."""

    def __init__(self, n: int, replicate: int, repeats: bool, point: Point) -> None:
        where = "in" if repeats else "at or soon after"
        super().__init__(f"a worker process died {where} replicate {replicate} at n = {n:,}")
        self.n, self.replicate, self.repeats, self.point = n, replicate, repeats, point


@dataclass
class WarmUp:
    """What the first fit of a study took beyond the second, as for compilation. Each worker pays it again."""

    seconds: float = 0.0


class _CannotSend(Exception):
    pass


class Workers:
    """The processes that the settings ask for. Use it in a `with` block.

    `serial_reason` says why workers that were asked for could not be used. `latest_pace` is the seconds
    of work in each replicate of the latest chunk.
    """

    # Work done here that running workers would have shared. Many short checks repay a start as one long one.
    _forgone: ClassVar[float] = 0.0

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._automatic = settings.workers is None and settings.scheduler is None
        self._pool: Processes | Cluster | None = None
        self._payloads: dict[int, tuple[Job, Payload]] = {}
        self._verified: set[tuple[bytes, bool]] = set()
        self._pace: dict[tuple[int, int], float] = {}
        self._first_seconds: float | None = None
        self._recorder: Recorder | None = None
        self._exits = ExitStack()
        self.deadline = math.inf
        self.warm_up = WarmUp()
        self.latest_pace = 0.0
        self.serial_reason: str | None = None

    def __enter__(self) -> Self:
        if self._settings.replay is not None:
            return self
        if self._settings.scheduler is not None:
            self._pool = Cluster(self._settings.scheduler)
        elif (count := self._settings.workers or _free_cores()) > 1:
            self._pool = Processes(count)
        return self

    def __exit__(self, *exception: object) -> None:
        self._exits.close()
        self._close()

    def report_to(self, recorder: Recorder) -> None:
        """Until the `with` block ends, tell it what the user's code reads, wherever that runs."""
        self._recorder = recorder
        self._exits.enter_context(reporting_to(recorder))

    @property
    def count(self) -> int:
        return self._pool.count if self._pool else 1

    def run(self, job: Job, n: int, replicates: Sequence[int]) -> Iterator[list[Record]]:
        """The records in order, a fraction of a second's work at a time."""
        key, done = (id(job), n), 0
        while done < len(replicates):
            with closing(self._results(job, n, replicates[done:], self._pace.get(key))) as results:
                for records, seconds, report in results:
                    if report and self._recorder:
                        self._recorder.merge(report)
                    self._time(key, max(seconds / len(records), 1e-6))
                    done += len(records)
                    yield records

    def _time(self, key: tuple[int, int], pace: float) -> None:
        """The first fit of all sets no pace, since it may pay for imports and compilation."""
        self.latest_pace = pace
        if self._first_seconds is None:
            self._first_seconds = pace
            return
        if not self._pace:
            self.warm_up.seconds = max(self.warm_up.seconds, self._first_seconds - pace)
        self._pace[key] = pace

    def _results(
        self, job: Job, n: int, left: Sequence[int], pace: float | None
    ) -> Generator[ChunkResult, None, None]:
        """The results for some of the replicates that are left, from the first on."""
        ahead = len(left) * (pace or 0)
        warm_up = 0 if id(job) in self._payloads else self.warm_up.seconds
        if self._pool and (not self._automatic or _repays(ahead, len(left), self.count, warm_up)):
            try:
                yield from self._sent(self._pool, job, n, left if pace else left[: 2 * self.count], pace)
            except _CannotSend as reason:
                self.serial_reason = None if self._automatic else str(reason)
                self._close()
            return
        result = result_of(job, n, left[: _chunk_size(pace)])
        if self._pool and ahead >= _WORTH_SENDING:
            Workers._forgone += result.seconds
        yield result

    def _sent(
        self, pool: Processes | Cluster, job: Job, n: int, replicates: Sequence[int], pace: float | None
    ) -> Iterator[ChunkResult]:
        payload = self._payload(job)
        watch = self._recorder.id if self._recorder else None
        order = Order(payload.digest, n, os.getpid(), watch, self.deadline - time.monotonic())
        Workers._forgone = 0.0
        chunks, done = list(_chunks(replicates, _chunk_size(pace), pool.count)), 0
        try:
            with closing(pool.map(payload, order, chunks)) as results:
                for result in results:
                    if isinstance(result, str):
                        raise _CannotSend(f"a worker cannot run the study ({result})")
                    for replicate, record in zip(chunks[done], result.records, strict=True):
                        # The first fit that worked and the first that failed, so that a fault of
                        # pickling is not blamed on the fit.
                        if (kind := (payload.digest, record.failure is None)) not in self._verified:
                            _verify(job, n, replicate, record, exactly=isinstance(pool, Processes))
                            self._verified.add(kind)
                    done += 1
                    yield result
        except WorkerLost as lost:
            killer = pool.fatal_replicate(payload, order, lost.suspects)
            replicate = lost.suspects[0] if killer is None else killer
            raise WorkerDied(n, replicate, killer is not None, job.study.point) from None

    def _payload(self, job: Job) -> Payload:
        if id(job) not in self._payloads:
            if isinstance(packed := pack(job), str):
                raise _CannotSend(f"the study cannot be pickled ({packed})")
            self._payloads[id(job)] = job, packed  # the job is held, so that its id is given to no other
        return self._payloads[id(job)][1]

    def _close(self) -> None:
        if self._pool:
            self._pool.close()
        self._pool = None


def _free_cores() -> int:
    if "PYTEST_XDIST_WORKER" in os.environ or multiprocessing.parent_process() is not None:
        return 1  # the work is already being spread over the cores
    from joblib import cpu_count

    return min(int(cpu_count()), _MOST_AUTOMATIC)


def _start_seconds() -> float:
    """A worker's start is its imports, which are at most those of this process."""
    return _SECONDS_A_MODULE * len(sys.modules)


def _repays(seconds_ahead: float, fits_ahead: int, workers: int, warm_up: float) -> bool:
    if fits_ahead < 2 or seconds_ahead < _WORTH_SENDING:
        return False
    saving = (seconds_ahead + Workers._forgone) * (1 - 1 / workers)
    return saving >= warm_up + (0 if Processes.are_running() else _start_seconds())


def _chunk_size(pace: float | None) -> int:
    return 1 if pace is None else max(1, int(_CHUNK_SECONDS / pace))


def _chunks(replicates: Sequence[int], most: int, workers: int) -> Iterator[Sequence[int]]:
    """They shrink towards the end, so that no worker idles for long while another finishes."""
    start = 0
    while left := len(replicates) - start:
        size = min(left, most, max(1, most // 16, left // (2 * workers)))
        yield replicates[start : start + size]
        start += size


def _verify(job: Job, n: int, replicate: int, theirs: Record, *, exactly: bool) -> None:
    """Fit one of their replicates here too: a patched library or another folder does not reach the workers.

    The machines of a cluster may round differently.
    """
    (own,) = result_of(job, n, [replicate]).records
    if own.repeats(theirs) or (not exactly and are_near(own, theirs)):
        return
    # A fit with randomness of its own does not even agree with itself, and is no worse off in a worker.
    if own.failure != theirs.failure or own.repeats(result_of(job, n, [replicate]).records[0]):
        detail = f"there the fit {theirs.failure}" if theirs.failure else f"replicate {replicate} differs"
        raise _CannotSend(f"a worker gives other results than this process ({detail})")
