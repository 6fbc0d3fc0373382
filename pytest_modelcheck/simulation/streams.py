"""The random streams of a replicate. They depend on the seed, n and the replicate's number alone."""

import hashlib
from enum import IntEnum
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence

from ..global_seeds import seed_globals_with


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

    @property
    def state(self) -> dict[str, Any]:
        """The arguments of a `SeedSequence` of numpy's own, from which PyMC copies a generator."""
        return {"entropy": self.generate_state(4).tolist(), "n_children_spawned": self.children}

    def spawn(self, n_children: int) -> list[Any]:
        first, self.children = self.children, self.children + n_children
        return [_HashedSeed((*self.key, child)) for child in range(first, self.children)]


def generator(seed: int, stream: Stream, n: int, replicate: int) -> np.random.Generator:
    return np.random.Generator(np.random.PCG64(_HashedSeed((seed, int(stream), n, replicate))))  # type: ignore[arg-type]


def seed_globals(seed: int, n: int, replicate: int) -> None:
    """Seed the global state of numpy, `random` and torch, for code that draws from it."""
    # Consecutive, since 32-bit seeds drawn at random would collide in 3% of the longest runs.
    seed_globals_with((_first_global_seed(seed, n) + replicate) % 2**32)


@lru_cache(maxsize=64)
def _first_global_seed(seed: int, n: int) -> int:
    return int(generator(seed, Stream.globals, n, 0).integers(2**32))
