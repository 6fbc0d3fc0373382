"""Hold BLAS and OpenMP to one thread. On small arrays and a busy machine, more are ten times slower."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController

# LightGBM sets its own thread count on each call, from the cores that joblib counts. This caps that count.
_JOBLIB_CORES = "LOKY_MAX_CPU_COUNT"


@contextmanager
def one_thread() -> Iterator[None]:
    """For the libraries that are loaded when it starts."""
    before = os.environ.get(_JOBLIB_CORES)
    os.environ[_JOBLIB_CORES] = "1"
    # torch has a BLAS of its own, out of threadpoolctl's sight.
    torch = sys.modules.get("torch")
    torch_threads = torch.get_num_threads() if torch else 1
    try:
        if torch and torch_threads > 1:
            torch.set_num_threads(1)
        with _pools(len(sys.modules)).limit(limits=1):
            yield
    finally:
        if torch and torch_threads > 1:
            torch.set_num_threads(torch_threads)
        if before is None:
            os.environ.pop(_JOBLIB_CORES, None)
        else:
            os.environ[_JOBLIB_CORES] = before


@lru_cache(maxsize=1)
def _pools(modules_loaded: int) -> Any:
    """Finding the pools takes 10 ms, so it is done again only after an import."""
    return ThreadpoolController()
