"""Where parcels run: in joblib's processes on this machine, or on a Dask cluster."""

import math
import multiprocessing
import socket
import time
import warnings
from collections.abc import Generator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing
from typing import Any, ClassVar

import numpy as np

from ...errors import DeclarationError
from .job import describe
from .serialization import ChunkResult, Payload, run_payload

Answers = Generator[ChunkResult | str, None, None]

_IDLE_SECONDS = 60
_CONNECT_SECONDS = 5
_FIRST_WORKER_SECONDS = 30  # a cluster that scales itself starts none until it is given work


class WorkerLost(Exception):
    """A worker's process ended during a task."""


class Processes:
    """joblib keeps them for a while after their last task, so one start serves many checks."""

    _idle_since: ClassVar[float] = -math.inf

    def __init__(self, count: int) -> None:
        self.count = count

    @staticmethod
    def are_running() -> bool:
        return time.monotonic() - Processes._idle_since < _IDLE_SECONDS

    def map(self, payload: Payload, n: int, chunks: Sequence[Sequence[int]]) -> Answers:
        """An answer a chunk, in order. Stopping early, for whatever reason, kills the processes."""
        from joblib import Parallel, delayed, parallel_config

        # A child of multiprocessing cannot exit before its own idle workers have.
        idle = _IDLE_SECONDS if multiprocessing.parent_process() is None else 1
        with parallel_config("loky", inner_max_num_threads=1, idle_worker_timeout=idle):
            parallel = Parallel(self.count, batch_size=1, return_as="generator")
        Processes._idle_since = -math.inf
        with warnings.catch_warnings():
            # Under -W error these would break joblib's own thread. It replaces a worker whose memory grows.
            warnings.filterwarnings("ignore", module="joblib")
            try:
                with closing(
                    parallel(delayed(run_payload)(*payload, n, chunk) for chunk in chunks)
                ) as answers:
                    yield from answers
            except BrokenExecutor:
                raise WorkerLost from None
        Processes._idle_since = time.monotonic()

    def close(self) -> None:
        pass


class Cluster:
    """It uses Dask's own futures, because joblib's Dask backend waits for ever on a worker that dies."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._client = _connect(address)
        self._stored: dict[bytes, Any] = {}
        self.count = max(1, len(self._client.nthreads()))

    def map(self, payload: Payload, n: int, chunks: Sequence[Sequence[int]]) -> Answers:
        """An answer a chunk, in order."""
        from distributed import KilledWorker

        futures = []
        try:
            content = self._store(payload)
            futures = self._client.map(
                run_payload, *zip(*((payload.digest, content, n, c) for c in chunks), strict=True), pure=False
            )
            for future in futures:
                yield future.result()
        except KilledWorker:
            raise WorkerLost from None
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
