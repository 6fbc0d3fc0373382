"""Copies of the user's functions with other numbers written in them. The originals are never touched."""

import functools
import math
from collections.abc import Mapping
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ..graph.rebinding import Rebinder
from ..graph.recording import is_library

_HIDDEN_FACTORS = {
    **dict.fromkeys(map(id, [math.radians, np.radians, np.deg2rad]), math.pi / 180),
    **dict.fromkeys(map(id, [math.degrees, np.degrees, np.rad2deg]), 180 / math.pi),
}
_SEARCHED = (ModuleType, MethodType, functools.partial, list, tuple, dict)


class Renumbering(Rebinder):
    """Puts `numbers[x]` for each x in the code, and leaves libraries alone. `met` collects every x."""

    def __init__(self, numbers: Mapping[float, float]) -> None:
        super().__init__()
        self._numbers = numbers
        self.met: dict[float, None] = {}

    def __call__(self, value: Any) -> Any:
        if type(value) in (int, float, np.float64):
            return self._number(value)
        if (hidden := _HIDDEN_FACTORS.get(id(value))) is not None:
            ratio = self._number(hidden) / hidden
            return lambda angle: value(angle) * ratio
        if _is_of_library(value):
            return value
        twin = super().__call__(value)
        if isinstance(value, FunctionType) and twin is not value and twin.__code__ is value.__code__:
            twin.__code__ = self._code(value.__code__)
        return twin

    def _number(self, value: float) -> Any:
        if not 1e-100 < abs(value) < 1e100:
            return value
        self.met[float(abs(value))] = None
        new = next((new for old, new in self._numbers.items() if math.isclose(old, abs(value))), abs(value))
        return value if new == abs(value) else new if value > 0 else -new

    def _code(self, code: CodeType) -> CodeType:
        return code.replace(
            co_consts=tuple(self._code(c) if isinstance(c, CodeType) else self(c) for c in code.co_consts)
        )


def _is_of_library(value: Any) -> bool:
    if isinstance(value, MethodType):
        return _is_of_library(value.__self__)
    if isinstance(value, _SEARCHED):
        return False
    if isinstance(value, FunctionType):
        return is_library(value.__globals__.get("__name__"))
    return is_library((value if isinstance(value, type) else type(value)).__module__)
