"""The global random state of numpy, `random` and torch, for code that draws from it."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

_latest_word = [0]


def seed_globals_with(word: int) -> None:
    """`word` has 32 bits."""
    np.random.seed(word)
    random.seed(word)
    _latest_word[0] = word
    seed_torch()


def seed_torch() -> None:
    """As the latest seeding did or would have done, so it also serves code that has just imported torch."""
    if torch := sys.modules.get("torch"):
        # torch runs the same generator as numpy: the same seed would tie a network's start to its data.
        torch.default_generator.manual_seed(_latest_word[0] ^ 0x9E3779B9)
        if torch.cuda.is_initialized():
            torch.cuda.manual_seed_all(_latest_word[0])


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
