"""Whether two fits of one replicate, perhaps on different machines, gave the same."""

from typing import Any

import numpy as np

from ..values import flatten
from .records import Record

_RTOL = 1e-4  # processors round differently, and a float32 fit or an optimiser magnifies that


def are_near(one: Record, other: Record) -> bool:
    parts = ("estimate", "truth", "se", "low", "high", "pvalue", "measured")
    return (one.names, one.failure) == (other.names, other.failure) and all(
        _are_near(getattr(one, part), getattr(other, part)) for part in parts
    )


def _are_near(one: Any, other: Any) -> bool:
    try:
        first, second = flatten(one).numbers, flatten(other).numbers
    except TypeError:
        return type(one) is type(other)
    return first.shape == second.shape and np.allclose(first, second, rtol=_RTOL, atol=0, equal_nan=True)
