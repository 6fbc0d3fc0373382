"""Run the user's code alike in every process, whatever it has imported so far."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np

from ...global_seeds import globals_restored, seed_torch
from ...native_threads import one_thread
from .cache.watching import watched
from .import_hook import after_imports

_BYTES_KEPT = 2**24  # glibc adapts to a freed block of up to 32 MiB


@cache
def _keep_freed_memory() -> None:
    """glibc hands freed memory back to the system, unless it has seen a larger block freed.

    Each replicate of a large data set would then fault its pages in again, which can double its time. The
    block is never touched, so it costs nothing.
    """
    np.empty(_BYTES_KEPT, np.uint8)


@contextmanager
def reproducible() -> Iterator[None]:
    """One native thread and seeded generators, also in a library that is first imported within.

    The global generators are put back afterwards.
    """
    with globals_restored(), ExitStack() as limits:

        def take_in_hand(name: str, is_outermost: bool) -> None:
            if name == "torch":
                seed_torch()
            if is_outermost:
                limits.enter_context(one_thread())

        limits.enter_context(one_thread())
        with after_imports(take_in_hand):
            yield


@contextmanager
def isolated() -> Iterator[list[warnings.WarningMessage]]:
    """As `reproducible`, with warnings collected, and what is read reported to any cache."""
    _keep_freed_memory()
    with (
        reproducible(),
        warnings.catch_warnings(record=True) as caught,
        np.errstate(all="warn", under="ignore"),
    ):
        warnings.simplefilter("always")
        with watched():
            yield caught
