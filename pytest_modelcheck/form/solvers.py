"""The tolerance of the solvers that a function calls. Their error is mostly smooth, so no noise shows it."""

import sys
from collections.abc import Callable
from types import FrameType
from typing import NamedTuple

_PACKAGES = ("scipy.integrate", "scipy.optimize", "torchdiffeq")
# The names under which those take a tolerance. Some are relative in one solver and absolute in another.
_EITHER = {"tol", "xtol", "xatol", "gtol"}
_RELATIVE, _ABSOLUTE = {"rtol", "epsrel", *_EITHER}, {"atol", "epsabs", *_EITHER}
# The loosest default, that of `solve_ivp`. A larger number under such a name steers a line search.
_LOOSEST = 1e-3
# The default of `odeint`, and of the other compiled solvers that are passed None.
_UNSTATED = 1.5e-8


class Tolerance(NamedTuple):
    relative: float
    absolute: float


def tolerance_in(work: Callable[[], object]) -> Tolerance | None:
    """The loosest tolerance that `work()` passes to a solver, or None if it calls none."""
    calls: list[dict[str, float]] = []

    def note(frame: FrameType, event: str, argument: object) -> None:
        if str(frame.f_globals.get("__name__")).startswith(_PACKAGES):
            given = {name: frame.f_locals.get(name) for name in _RELATIVE | _ABSOLUTE}
            calls.append({name: x for name, x in given.items() if isinstance(x, float) and 0 < x <= _LOOSEST})

    previous = sys.gettrace()
    sys.settrace(note)
    try:
        work()
    finally:
        sys.settrace(previous)
    if not any(calls):
        return Tolerance(_UNSTATED, _UNSTATED) if calls else None
    relative, absolute = (
        max(call.get(name, 0.0) for call in calls for name in names) for names in (_RELATIVE, _ABSOLUTE)
    )
    return Tolerance(relative, absolute)
