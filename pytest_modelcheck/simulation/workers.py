"""Run replicates here, in worker processes or on a Dask cluster, with the same numbers from each."""

import math
import os
import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing
from itertools import pairwise
from typing import Any, ClassVar, Self

from ..check import Settings
from ..errors import DeclarationError
from .job import Job
from .records import Record
from .shipping import Parcel, pack, run_parcel

_WORTH_STARTING = 2.4  # CPU-seconds ahead that repay starting the workers
_WORTH_SENDING = 0.25  # and that repay a round trip to workers already running
_CHUNK_SECONDS = 0.25
_CONNECT_SECONDS = 5


class WorkerDied(Exception):
    """A worker process ended while fitting. If `repeats`, this replicate killed a second one too."""

    def __init__(self, n: int, replicate: int, repeats: bool) -> None:
        super().__init__(f"a worker process died in replicate {replicate} at n = {n:,}")
        self.n, self.replicate, self.repeats = n, replicate, repeats


class _CannotShip(Exception):
    pass


class Workers:
    """The processes that the settings ask for. Use it in a `with` block."""

    _last_used: ClassVar[float] = -math.inf  # joblib keeps idle workers for five minutes

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._cleanup = ExitStack()
        self._client: Any = None
        self._parcels: dict[int, tuple[Job, Parcel | None]] = {}
        self._pace: dict[tuple[int, int], float] = {}
        self._spent = 0.0
        self._verified: set[bytes] = set()
        self._automatic = settings.workers is None and settings.scheduler is None
        self.count = settings.workers or 1
        self.serial_reason: str | None = None

    def __enter__(self) -> Self:
        if self._settings.scheduler is not None:
            self._client = self._cleanup.enter_context(_connect(self._settings.scheduler))
            self.count = max(2, len(self._client.nthreads()))
        elif self._automatic and "PYTEST_XDIST_WORKER" not in os.environ:
            from joblib import cpu_count

            self.count = cpu_count()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def run(self, job: Job, n: int, replicates: Sequence[int]) -> Iterator[list[Record]]:
        """The records in order, a fraction of a second's work at a time."""
        key, last = (id(job), n), None
        done = 0
        while done < len(replicates):
            left, pace = replicates[done:], self._pace.get(key)
            if self._should_send(len(left) * (pace or 0), last) and (parcel := self._parcel(job)):
                try:
                    if self._automatic and last and not self._agrees(parcel, n, replicates[done - 1], last):
                        raise _CannotShip("a worker gives other numbers than this process")
                    for records in self._send(parcel, n, left if pace else left[: 2 * self.count], pace):
                        done += len(records)
                        self._pace[key] = sum(r.seconds for r in records) / len(records) + 5e-5
                        yield records
                except _CannotShip as reason:
                    self.serial_reason, self.count = str(reason), 1
                continue
            started = time.perf_counter()
            records = job.run_many(n, left[: _chunk_size(pace, len(left))])
            seconds = time.perf_counter() - started
            # The first fit of all may pay for imports, so it does not count towards starting workers.
            self._spent += seconds if pace else 0
            self._pace[key] = seconds / len(records)
            done, last = done + len(records), records[-1] if pace else None
            yield records

    def _should_send(self, seconds_ahead: float, last: Record | None) -> bool:
        if self.count == 1 or not self._automatic:
            return self.count > 1
        if last is None or seconds_ahead < _WORTH_SENDING:
            return False
        running = time.monotonic() - Workers._last_used < 240
        # A check that has run for some time is likely to run as long again.
        return running or seconds_ahead + self._spent >= _WORTH_STARTING

    def _parcel(self, job: Job) -> Parcel | None:
        if id(job) not in self._parcels:
            self._parcels[id(job)] = job, pack(job)
        if (parcel := self._parcels[id(job)][1]) is None:
            self.serial_reason, self.count = "the study cannot be pickled", 1
        return parcel

    def _agrees(self, parcel: Parcel, n: int, replicate: int, expected: Record) -> bool:
        """A patched library, say, does not reach the workers. Asked once a job."""
        if parcel.digest not in self._verified:
            ((record,),) = self._send(parcel, n, [replicate], None)
            if not record.repeats(expected):
                return False
            self._verified.add(parcel.digest)
        return True

    def _send(
        self, parcel: Parcel, n: int, replicates: Sequence[int], pace: float | None
    ) -> Iterator[list[Record]]:
        # A whole number of chunks a worker, so that none idles while another finishes.
        rounds = math.ceil(len(replicates) / self.count / _chunk_size(pace, len(replicates)))
        pieces = min(len(replicates), rounds * self.count)
        edges = [len(replicates) * piece // pieces for piece in range(pieces + 1)]
        chunks = [replicates[start:stop] for start, stop in pairwise(edges)]
        done = 0
        try:
            for records in self._map(parcel, n, chunks):
                done += 1
                yield records
        except self._deaths():
            raise self._culprit(parcel, n, chunks[done:]) from None
        Workers._last_used = time.monotonic()

    def _map(self, parcel: Parcel, n: int, chunks: Sequence[Sequence[int]]) -> Iterator[list[Record]]:
        from joblib import Parallel, delayed, parallel_config

        tasks = (delayed(run_parcel)(*parcel, n, chunk) for chunk in chunks)
        backend = {"backend": "dask", "client": self._client} if self._client else _LOCAL_BACKEND
        with parallel_config(**backend):
            answers = Parallel(self.count, batch_size=1, return_as="generator")(tasks)
        with warnings.catch_warnings(), closing(answers):
            # Stopping early is deliberate: a time limit, or a mistake found in the first answer.
            warnings.filterwarnings("ignore", ".*adjusting the input task iterator")
            for answer in answers:
                if isinstance(answer, DeclarationError):
                    raise answer
                if isinstance(answer, str):
                    raise _CannotShip(f"a worker cannot load the study ({answer})")
                yield answer

    def _culprit(self, parcel: Parcel, n: int, chunks: Sequence[Sequence[int]]) -> WorkerDied:
        """Run the unfinished chunks one at a time, and then the replicates of the one that kills."""

        def kills(replicates: Sequence[int]) -> bool:
            try:
                list(self._map(parcel, n, [replicates]))
            except self._deaths():
                return True
            return False

        chunk = next(filter(kills, chunks), ())
        culprit = next((replicate for replicate in chunk if len(chunk) == 1 or kills([replicate])), None)
        return WorkerDied(n, chunks[0][0] if culprit is None else culprit, repeats=culprit is not None)

    def _deaths(self) -> type[Exception]:
        if self._client is None:
            return BrokenExecutor
        from distributed import KilledWorker

        return KilledWorker  # type: ignore[no-any-return]


_LOCAL_BACKEND = {"backend": "loky", "inner_max_num_threads": 1}


def _chunk_size(pace: float | None, at_most: int) -> int:
    return 1 if pace is None else max(1, min(at_most, int(_CHUNK_SECONDS / pace)))


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise DeclarationError(
            f"The scheduler {address!r} needs Dask: pip install 'pytest-modelcheck[dask]'."
        ) from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DeclarationError(
            f"The Dask scheduler at {address!r} cannot be reached ({error}). "
            "Check the address, or leave it out to run on this machine."
        ) from None
