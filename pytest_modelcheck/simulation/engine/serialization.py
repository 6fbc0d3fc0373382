"""Pack a job so that a process which cannot import the user's modules can still run it."""

import hashlib
import sys
from importlib.machinery import PathFinder
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..error_text import describe
from .cache.libraries import local_modules
from .job import Job

Content = NDArray[np.uint8]


class Payload(NamedTuple):
    """An array, because joblib sends a large one to each worker once and not with every task."""

    digest: bytes
    content: Content


def pack(job: Job) -> Payload | str:
    """The payload, or the reason why the job cannot be pickled."""
    import cloudpickle

    registered = cloudpickle.list_registry_pickle_by_value()
    local = [module for module in local_modules().values() if module.__name__ not in registered]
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
