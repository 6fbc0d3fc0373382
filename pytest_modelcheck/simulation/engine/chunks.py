"""Fit one chunk of replicates, in this process or in a worker."""

import os
import pickle
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from ..error_text import describe
from .cache.libraries import local_modules
from .cache.recorder import Recorder, Report
from .cache.watching import reporting_to, watched
from .job import Job
from .records import Record
from .serialization import Content

_MOST_JOBS_HELD = 2  # a check alternates between two at most


class ChunkResult(NamedTuple):
    """`seconds` is all the work behind the records, the simulation included."""

    records: list[Record]
    seconds: float
    report: Report | None = None


class Order(NamedTuple):
    """What a worker is to do with a payload's content. `sender` is a process id.

    `watch` is set if the sender keeps the records, and names its recorder.
    """

    digest: bytes
    n: int
    sender: int
    watch: str | None
    seconds_left: float


# Seeds and warning filters are global, so threads, such as a Dask worker's, must take turns.
_turn = threading.RLock()
_jobs: dict[tuple[bytes, str | None], Job] = {}
_recorders: dict[str, Recorder] = {}
_imported_by_jobs: set[str] = set()


def result_of(job: Job, n: int, replicates: Sequence[int]) -> ChunkResult:
    with _turn:
        started = time.perf_counter()
        return ChunkResult(job.run_many(n, replicates), time.perf_counter() - started)


def run_order(order: Order, content: Content, replicates: Sequence[int]) -> ChunkResult | str:
    """In a worker: the result, or why there is none. The sender then meets any real mistake for itself."""
    try:
        with _turn:
            if order.watch is None:
                return _run(order, content, replicates)
            recorder = _recorder_named(order.watch)
            with reporting_to(recorder):
                return _run(order, content, replicates)._replace(report=recorder.report())
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # such as pytest.skip's
        return describe(error)


def _run(order: Order, content: Content, replicates: Sequence[int]) -> ChunkResult:
    key = order.digest, order.watch
    with _noting_imports(order.sender):
        if key not in _jobs:
            if len(_jobs) >= _MOST_JOBS_HELD:
                del _jobs[next(iter(_jobs))]
            with watched():
                _jobs[key] = pickle.loads(content.tobytes())
        return result_of(_jobs[key], order.n, replicates)


def _recorder_named(name: str) -> Recorder:
    """A new one starts with no local module, since one from an earlier job holds old code and old reading."""
    if name not in _recorders:
        _recorders.clear()
        _jobs.clear()
        for module in _imported_by_jobs:
            sys.modules.pop(module, None)
        _imported_by_jobs.clear()
        _recorders[name] = Recorder()
    return _recorders[name]


@contextmanager
def _noting_imports(sender: int) -> Iterator[None]:
    before = set(sys.modules)
    try:
        yield
    finally:
        # A Dask worker may be a thread of the sender, whose modules must stay.
        if sender != os.getpid() and len(sys.modules) != len(before):
            _imported_by_jobs.update(local_modules().keys() - before)
