"""Notice that code changes something which outlives the call."""

import operator
import pickle
from types import MemberDescriptorType
from typing import Any

import numpy as np


class Watch:
    """Objects, each with what it held when it was first seen."""

    def __init__(self) -> None:
        self._held: list[tuple[Any, bytes | list[Any]]] = []

    def add(self, value: Any) -> None:
        self._held.append((value, _contents(value)))

    def has_changed(self) -> bool:
        return any(not _are_same(before, _contents(value)) for value, before in self._held)


def attributes_of(value: Any) -> dict[str, Any]:
    """What an instance holds, in its dict or its slots."""
    slots = {
        name: getattr(value, name, None)
        for base in type(value).__mro__
        if "__slots__" in vars(base)
        for name, member in vars(base).items()
        if isinstance(member, MemberDescriptorType)
    }
    return {**getattr(value, "__dict__", {}), **slots}


def _contents(value: Any) -> bytes | list[Any]:
    if isinstance(value, np.ndarray) or hasattr(type(value), "iloc"):
        plain = np.asarray(value)
        return list(plain.flat) if plain.dtype == object else pickle.dumps(plain)
    if isinstance(value, list | set):
        return list(value)
    held = value if isinstance(value, dict) else attributes_of(value)
    # copyreg leaves this on a class when an instance is first copied.
    return [part for item in held.items() if not _is_copy_cache(item[0]) for part in item]


def _is_copy_cache(key: Any) -> bool:
    return isinstance(key, str) and key == "__slotnames__"


def _are_same(before: bytes | list[Any], after: bytes | list[Any]) -> bool:
    if isinstance(before, bytes):
        return before == after
    return len(before) == len(after) and all(map(operator.is_, before, after))
