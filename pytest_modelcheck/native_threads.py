"""Hold BLAS and OpenMP to one thread. On small arrays and a busy machine, more are ten times slower."""

import sys
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController


def one_thread() -> AbstractContextManager[Any]:
    limiter: AbstractContextManager[Any] = _pools(len(sys.modules)).limit(limits=1)
    return limiter


@lru_cache(maxsize=1)
def _pools(modules_loaded: int) -> Any:
    """Finding the pools takes 10 ms, so it is done again only after an import."""
    return ThreadpoolController()
