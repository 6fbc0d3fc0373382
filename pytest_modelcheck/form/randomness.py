"""Whether a model draws random numbers, so that trying every point of its domain proves nothing."""

import os
import pickle
import random
import sys
from typing import Any

import numpy as np

from ..domains import Fixed
from .frontends.python.reachable import found_behind
from .model import Model

_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
# What makes a generator in each call, or draws with no state to watch.
_MAKERS = (*_GENERATORS, np.random.default_rng, random.SystemRandom, os.urandom)


class Draws:
    """Watches the global generators, and those that the model holds or is given."""

    def __init__(self, model: Model) -> None:
        fixed = [leaf.domain.value for leaf in model.space.leaves.values() if isinstance(leaf.domain, Fixed)]
        found = [thing for root in (model.function, *fixed) for thing in found_behind(root, _is_random)]
        self._held = [thing for thing in found if type(thing) in _GENERATORS]
        self._has_maker = len(self._held) < len(found)
        self._before = self._state()

    @property
    def were_made(self) -> bool:
        return self._has_maker or self._state() != self._before

    def _state(self) -> bytes:
        torch = sys.modules.get("torch")
        of_torch = torch and torch.get_rng_state().numpy()
        return pickle.dumps((random.getstate(), np.random.get_state(), of_torch, self._held))


def _is_random(thing: Any) -> bool:
    return isinstance(thing, _GENERATORS) or any(thing is maker for maker in _MAKERS)
