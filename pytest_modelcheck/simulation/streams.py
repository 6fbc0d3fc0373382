"""The random streams of a replicate. They depend on the seed, n and the replicate's number alone."""

import hashlib
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence


class Stream(IntEnum):
    data = 0
    fit = 1
    contamination = 2
    measure = 3
    globals = 4
    truth = 5


class _HashedSeed(ISpawnableSeedSequence):
    """A seed sequence that takes 1 µs to make, where numpy's own would be half of our cost per replicate."""

    def __init__(self, key: tuple[int, ...]) -> None:
        self.key = key
        self.children = 0

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        digest = hashlib.shake_128(repr(self.key).encode()).digest(8 * n_words)
        return np.frombuffer(digest, dtype, n_words)

    def spawn(self, n_children: int) -> list[Any]:
        first, self.children = self.children, self.children + n_children
        return [_HashedSeed((*self.key, child)) for child in range(first, self.children)]


def generator(seed: int, stream: Stream, n: int, replicate: int) -> np.random.Generator:
    return np.random.Generator(np.random.PCG64(_HashedSeed((seed, int(stream), n, replicate))))  # type: ignore[arg-type]


def seed_globals(seed: int, n: int, replicate: int) -> None:
    """Seed the global state of numpy, `random` and torch, for code that draws from it."""
    # Consecutive, since 32-bit seeds drawn at random would collide in 3% of the longest runs.
    word = (_first_global_seed(seed, n) + replicate) % 2**32
    np.random.seed(word)
    random.seed(word)
    if torch := sys.modules.get("torch"):
        # torch runs the same generator as numpy: the same seed would tie a network's start to its data.
        torch.default_generator.manual_seed(word ^ 0x9E3779B9)
        if torch.cuda.is_initialized():
            torch.cuda.manual_seed_all(word)


@lru_cache(maxsize=64)
def _first_global_seed(seed: int, n: int) -> int:
    return int(generator(seed, Stream.globals, n, 0).integers(2**32))


@contextmanager
def globals_restored() -> Iterator[None]:
    """Leave the global random state as it was found."""
    torch = sys.modules.get("torch")
    numpy_state, python_state = np.random.get_state(legacy=False), random.getstate()
    torch_state = torch.get_rng_state() if torch else None
    try:
        yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)
        if torch:
            torch.set_rng_state(torch_state)
