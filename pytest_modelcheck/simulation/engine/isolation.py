"""Run the user's code alike in every process, whatever it has imported so far."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from ...global_seeds import globals_restored, seed_torch
from ...native_threads import one_thread
from .cache.watching import watched
from .import_hook import after_imports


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
    with (
        reproducible(),
        warnings.catch_warnings(record=True) as caught,
        np.errstate(all="warn", under="ignore"),
    ):
        warnings.simplefilter("always")
        with watched():
            yield caught
