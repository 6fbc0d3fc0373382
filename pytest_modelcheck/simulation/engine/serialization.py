"""Pack a job so that a process which cannot import the user's modules can still run it."""

import hashlib
import pickle
import site
import sys
import sysconfig
import threading
import time
from collections.abc import Sequence
from importlib.machinery import PathFinder
from types import ModuleType
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..error_text import describe
from .job import Job
from .records import Record

Content = NDArray[np.uint8]


class Payload(NamedTuple):
    """An array, because joblib sends a large one to each worker once and not with every task."""

    digest: bytes
    content: Content


class ChunkResult(NamedTuple):
    """`seconds` is all the work behind the records, the simulation included."""

    records: list[Record]
    seconds: float


def pack(job: Job) -> Payload | str:
    """The payload, or the reason why the job cannot be pickled."""
    import cloudpickle

    registered = cloudpickle.list_registry_pickle_by_value()
    local = [module for module in _local_modules() if module.__name__ not in registered]
    unimportable = [module for module in local if not PathFinder.find_spec(module.__name__.partition(".")[0])]
    for by_value in (local, unimportable):
        try:
            for module in by_value:
                cloudpickle.register_pickle_by_value(module)
            content = cloudpickle.dumps(job)
            return Payload(hashlib.sha256(content).digest(), np.frombuffer(content, np.uint8))
        except Exception as error:  # a lock or a connection may only be a module's: try with fewer by value
            reason = describe(error)
        finally:
            for name in cloudpickle.list_registry_pickle_by_value() - registered:
                cloudpickle.unregister_pickle_by_value(sys.modules[name])
    return reason


def _local_modules() -> list[ModuleType]:
    """The loaded Python modules that are not installed: tests, conftest files and the project under test."""
    paths = sysconfig.get_paths()
    installed = (paths["stdlib"], paths["platstdlib"], *site.getsitepackages(), site.getusersitepackages())
    return [
        module
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType
        and module.__name__ == name
        and (file := vars(module).get("__file__") or "").endswith(".py")
        and not file.startswith(installed)
        and name.partition(".")[0] not in ("pytest_modelcheck", "__main__")
    ]


# Seeds and warning filters are global, so threads, such as a Dask worker's, must take turns.
_turn = threading.RLock()
_unpacked: dict[bytes, Job] = {}


def result_of(job: Job, n: int, replicates: Sequence[int]) -> ChunkResult:
    with _turn:
        started = time.perf_counter()
        return ChunkResult(job.run_many(n, replicates), time.perf_counter() - started)


def run_payload(digest: bytes, content: Content, n: int, replicates: Sequence[int]) -> ChunkResult | str:
    """In a worker: the result, or why there is none. The sender then meets any real mistake for itself."""
    try:
        with _turn:
            if digest not in _unpacked:
                if len(_unpacked) >= 2:  # a check alternates between two jobs at most
                    del _unpacked[next(iter(_unpacked))]
                _unpacked[digest] = pickle.loads(content.tobytes())
            return result_of(_unpacked[digest], n, replicates)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # such as pytest.skip's
        return describe(error)
