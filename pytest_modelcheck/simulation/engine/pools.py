"""Where payloads run: in joblib's processes on this machine, or on a Dask cluster."""

import faulthandler
import math
import multiprocessing
import socket
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, ClassVar, TypeVar

import numpy as np

from ...errors import DeclarationError
from ..error_text import describe
from .chunks import ChunkResult, Order, run_order
from .crashes import fatal_replicate
from .serialization import Content, Payload

ChunkResults = Generator[ChunkResult | str, None, None]
Outcome = TypeVar("Outcome")
Task = Callable[[Order, Content, Sequence[int]], Outcome]

_IDLE_SECONDS = 60
_CONNECT_SECONDS = 5
_FIRST_WORKER_SECONDS = 30  # a cluster that scales itself starts none until it is given work
_GRACE_SECONDS = 20  # past the time limit, in which a sound fit may finish and spare its worker
_STANDARD_ERROR = 2
_SUSPECT_CHUNKS = 16  # for each process: how far the others may have run ahead of a slow chunk


class WorkerLost(Exception):
    """A worker's process ended during one of the replicates `suspects`."""

    def __init__(self, suspects: Sequence[int]) -> None:
        self.suspects = suspects


class Processes:
    """joblib keeps them for a while after their last task, so one start serves many checks."""

    _idle_since: ClassVar[float] = -math.inf

    def __init__(self, count: int) -> None:
        self.count = count

    @staticmethod
    def are_running() -> bool:
        return time.monotonic() - Processes._idle_since < _IDLE_SECONDS

    def map(self, payload: Payload, order: Order, chunks: Sequence[Sequence[int]]) -> ChunkResults:
        """A result for each chunk, in order. Stopping early, for whatever reason, kills the processes."""
        from joblib import Parallel, delayed, parallel_config

        # A child of multiprocessing cannot exit before its own idle workers have.
        idle = _IDLE_SECONDS if multiprocessing.parent_process() is None else 1
        with parallel_config("loky", inner_max_num_threads=1, idle_worker_timeout=idle):
            parallel = Parallel(self.count, batch_size=1, return_as="generator")
        Processes._idle_since, done = -math.inf, 0
        with warnings.catch_warnings(), _quiet_shutdown():
            # Under -W error these would break joblib's own thread. It replaces a worker whose memory grows.
            warnings.filterwarnings("ignore", module="joblib")
            try:
                with closing(
                    parallel(delayed(run_order)(order, payload.content, chunk) for chunk in chunks)
                ) as results:
                    for result in results:
                        done += 1
                        yield result
            except BrokenExecutor:
                # Chunks start in order, so the fatal one is among the first without a result.
                suspects = chunks[done : done + _SUSPECT_CHUNKS * self.count]
                raise WorkerLost([replicate for chunk in suspects for replicate in chunk]) from None
        Processes._idle_since = time.monotonic()

    def fatal_replicate(self, payload: Payload, order: Order, suspects: Sequence[int]) -> int | None:
        return fatal_replicate(payload.content, order.n, suspects)

    def close(self) -> None:
        pass


@contextmanager
def _quiet_shutdown() -> Iterator[None]:
    """Having killed its processes, loky's thread may look up a task that it has just dropped.

    That is harmless, but pytest would report the thread's exception against the user's test.
    """
    previous = threading.excepthook

    def hook(failure: threading.ExceptHookArgs) -> None:
        if failure.exc_type is not KeyError or getattr(failure.thread, "name", "") != "ExecutorManagerThread":
            previous(failure)

    threading.excepthook = hook
    try:
        yield
    finally:
        threading.excepthook = previous


class Cluster:
    """It uses Dask's own futures, because joblib's Dask backend waits for ever on a worker that dies."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._client = _connect(address)
        self._stored: dict[bytes, Any] = {}
        self.count = max(1, len(self._client.nthreads()))

    def map(self, payload: Payload, order: Order, chunks: Sequence[Sequence[int]]) -> ChunkResults:
        """A result for each chunk, in order."""
        with closing(self._run(run_order, payload, order, chunks)) as results:
            yield from results

    def fatal_replicate(self, payload: Payload, order: Order, suspects: Sequence[int]) -> int | None:
        """The search runs on the cluster, since the cause may be a worker's memory or libraries."""
        try:
            (replicate,) = self._run(_search, payload, order, [suspects])
        except WorkerLost:
            return None
        return replicate

    def _run(
        self, task: Task[Outcome], payload: Payload, order: Order, chunks: Sequence[Sequence[int]]
    ) -> Generator[Outcome, None, None]:
        from distributed import KilledWorker

        futures, done = [], 0
        try:
            content = self._store(payload)
            names = [f"modelcheck-{uuid.uuid4().hex}" for _ in chunks]
            arguments = {
                "task": partial(task, order),
                "content": content,
                "seconds": order.seconds_left + _GRACE_SECONDS,
            }
            futures = self._client.map(_run_once, names, chunks, pure=False, **arguments)
            for future in futures:
                yield future.result()
                done += 1
        except (KilledWorker, _AlreadyTried):
            raise WorkerLost(chunks[done]) from None
        except Exception as error:
            raise DeclarationError(
                f"The Dask cluster at {self._address!r} could not run the fits ({describe(error)}). It must "
                "have workers, and they and the scheduler need the same pytest-modelcheck as this process."
            ) from None
        finally:
            for future in futures:
                future.release()

    def close(self) -> None:
        self._client.close()

    def _store(self, payload: Payload) -> Any:
        """As a task and not scattered, so that the scheduler can restore it once its holder has died."""
        if payload.digest not in self._stored:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                stored = self._client.submit(np.asarray, payload.content, pure=False)
            if not self._client.nthreads():
                self._client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
            self._stored[payload.digest] = stored
        return self._stored[payload.digest]


class _AlreadyTried(Exception):
    """An earlier attempt at this task never finished."""


def _run_once(
    name: str,
    replicates: Sequence[int],
    *,
    task: Callable[[Content, Sequence[int]], Outcome],
    content: Content,
    seconds: float,
) -> Outcome:
    """In a Dask worker. Dask retries a task whose worker died, so one fit would kill four of them."""
    from distributed import Event

    under_way = Event(name)  # the scheduler holds it, so it outlives this process
    try:
        if under_way.is_set():
            raise _AlreadyTried
        under_way.set()
        with _ended_after(seconds):
            return task(content, replicates)
    finally:
        under_way.clear()


@contextmanager
def _ended_after(seconds: float) -> Iterator[None]:
    """Dask cannot cancel a task that is running. This timer needs no GIL, so it ends a hang in C code too.

    Only a worker that a nanny will start again is ended.
    """
    from distributed import get_worker

    if math.isinf(seconds) or get_worker().nanny is None:
        yield
        return
    timeout = min(max(seconds, 1), threading.TIMEOUT_MAX)
    faulthandler.dump_traceback_later(timeout, exit=True, file=_STANDARD_ERROR)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


def _search(order: Order, content: Content, suspects: Sequence[int]) -> int | None:
    return fatal_replicate(content, order.n, suspects)


def _connect(address: str) -> Any:
    try:
        from distributed import Client, comm
    except ImportError:
        raise DeclarationError(
            f"The scheduler {address!r} needs the `dask` extra of pytest-modelcheck: pip install distributed"
        ) from None
    try:
        scheme, place = comm.parse_address(address)
        if scheme in ("tcp", "tls"):  # Dask itself would retry a closed port until its time is up
            socket.create_connection(comm.parse_host_port(place), _CONNECT_SECONDS).close()
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except Exception as error:
        raise DeclarationError(
            f"The Dask scheduler at {address!r} cannot be reached ({describe(error)}). "
            "Give an address such as tcp://HOST:8786, or leave it out to run on this machine."
        ) from None
