"""The arrays inside a data set of any form, and a digest of them."""

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .frames import as_frame


def fingerprint(data: Any) -> bytes | None:
    """A digest of the contents of a data set, or None if they cannot be seen."""
    digest, seen = hashlib.sha1(usedforsecurity=False), False
    for array in arrays_in(data):
        seen = True
        if array.dtype.kind == "O":
            digest.update(repr([item for item in array.flat if isinstance(item, str | int | float)]).encode())
        else:
            digest.update(array.tobytes())
    return digest.digest() if seen and not any(part is None for part in _parts(data)) else None


def arrays_in(data: Any) -> Iterator[np.ndarray[Any, Any]]:
    return (part for part in _parts(data) if part is not None)


def _parts(data: Any, depth: int = 6) -> Iterator[np.ndarray[Any, Any] | None]:
    """The arrays inside a data set, with None for each part that is opaque."""
    if data is None:
        return
    if hasattr(data, "iloc") and data.ndim == 2:
        yield from (column.to_numpy() for _, column in data.items())
    elif frame := as_frame(data):
        yield from frame.arrays().values()
    elif hasattr(data, "detach"):
        yield np.asarray(data.detach().cpu().double() if data.is_floating_point() else data.cpu())
    elif (
        hasattr(data, "__array__")
        or isinstance(data, float | int | complex | str | range)
        or _is_numbers(data)
    ):
        yield np.asarray(data)
    elif depth and isinstance(data, Mapping | tuple | list):
        for item in data.values() if isinstance(data, Mapping) else data:
            yield from _parts(item, depth - 1)
    elif depth and hasattr(data, "__dict__") and not callable(data):
        yield from _parts(vars(data), depth - 1)
    else:
        yield None


def _is_numbers(data: Any) -> bool:
    return isinstance(data, list) and all(isinstance(item, float | int) for item in data)
