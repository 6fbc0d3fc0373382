"""Copies of the user's functions with other numbers written in them. The originals are never touched."""

import functools
import math
from collections.abc import Mapping
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ..frontends.python.bytecode import with_all_constants
from ..frontends.python.rebinding import Rebinder
from ..frontends.python.recording import is_library
from .hidden_units import sealed_name

_HIDDEN_FACTORS = {
    **dict.fromkeys(map(id, [math.radians, np.radians, np.deg2rad]), math.pi / 180),
    **dict.fromkeys(map(id, [math.degrees, np.degrees, np.rad2deg]), 180 / math.pi),
}
# At default tolerances a solver's error depends on the units, and can be larger than a fault in them.
_TOLERANCES = {
    "solve_ivp": {"rtol": 1e-10, "atol": 1e-14},
    "odeint": {"rtol": 1e-10, "atol": 1e-14, "mxstep": 5000},
    "minimize": {"tol": 1e-10},
    "minimize_scalar": {"tol": 1e-10},
}
_SEARCHED = (ModuleType, MethodType, functools.partial, list, tuple, dict)


class Renumbering(Rebinder):
    """Puts `numbers[x]` for each x in the code, and with `tighten` gives scipy's solvers fine tolerances.

    `met` collects every x, `solvers` says how each was run, and `sealed` names what holds other numbers.
    """

    def __init__(self, numbers: Mapping[float, float], *, tighten: bool) -> None:
        super().__init__()
        self._numbers, self._tighten = numbers, tighten
        self.solvers: set[str] = set()
        self.met: dict[float, None] = {}
        self.sealed: dict[str, None] = {}

    def __call__(self, value: Any) -> Any:
        if type(value) in (int, float, np.float64):
            return self._number(value)
        if (hidden := _HIDDEN_FACTORS.get(id(value))) is not None:
            ratio = self._number(hidden) / hidden
            return lambda angle: value(angle) * ratio
        if name := sealed_name(value):
            self.sealed[name] = None
        if _is_of_library(value):
            is_solver = isinstance(value, FunctionType) and value.__module__.startswith("scipy.")
            return self._tightened(value) if self._tighten and is_solver else value
        twin = super().__call__(value)
        if isinstance(value, FunctionType) and twin is not value and twin.__code__ is value.__code__:
            twin.__code__ = self._code(value.__code__)
        return twin

    def _tightened(self, solver: FunctionType) -> Any:
        name = solver.__name__

        def solve(*args: Any, **options: Any) -> Any:
            # solve_ivp's default method is many times slower at these tolerances.
            is_left_open = name == "solve_ivp" and len(args) < 4 and "method" not in options
            quickest = {"method": "LSODA"} if is_left_open else {}
            self.solvers.add(f"{name} ran with finer tolerances" + (", and with LSODA" if quickest else ""))
            return solver(*args, **quickest | options | _TOLERANCES[name])

        return solve if name in _TOLERANCES else solver

    def _number(self, value: float) -> Any:
        if not 1e-100 < abs(value) < 1e100:
            return value
        self.met[float(abs(value))] = None
        new = next((new for old, new in self._numbers.items() if math.isclose(old, abs(value))), abs(value))
        return value if new == abs(value) else new if value > 0 else -new

    def _code(self, code: CodeType) -> CodeType:
        code = with_all_constants(code)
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
