"""Numbers that may have units which no declaration gives: in tables, fitted objects and compiled code."""

import inspect
import math
import sys
from collections.abc import Collection, Iterable
from typing import Any

from ..frontends.python.recording import is_library
from ..graph.node import meaning
from ..messages import listed, number
from .literals import digits, is_familiar

# The functions of these libraries are plain mathematics: they hold no number with a unit.
_MATHEMATICS = (sys.stdlib_module_names - {"ctypes"}) | {"numpy", "scipy", "pandas", "polars", "torch", "jax"}
# One measured constant, such as 9.81, is for the user to declare. Several make an empirical formula.
_FEWEST_MEASURED = 2
# A shorter array is taken for a solver's start or a pair of bounds.
_SMALLEST_TABLE = 4
_MOST_NAMED = 3


def sealed_name(value: Any) -> str | None:
    """What to call this, if it holds numbers that cannot be read from the source or changed."""
    value = value.__self__ if inspect.ismethod(value) else value
    if isinstance(shape := getattr(value, "shape", None), tuple):
        return "a table of numbers" if math.prod(shape) >= _SMALLEST_TABLE else None
    if inspect.isroutine(value) or inspect.isclass(value):
        module = getattr(value, "__module__", None) or "builtins"
        is_read = (inspect.isfunction(value) or inspect.isclass(value)) and not is_library(module)
        return None if is_read or module.partition(".")[0] in _MATHEMATICS else f"{module}.{value.__name__}"
    kind = type(value)
    is_model = hasattr(kind, "predict") or (callable(value) and not hasattr(value, "__name__"))
    is_plain = kind.__module__.startswith(("scipy.stats", "functools", "typing", "operator"))
    return f"a {kind.__name__}" if is_model and is_library(kind.__module__) and not is_plain else None


def hidden_units(numbers: Iterable[float], sealed: Collection[str]) -> str:
    """A phrase for what in the code may have units of its own, or "" if its numbers are few and plain."""
    measured = [x for x in numbers if digits(x) >= 3 and not is_familiar(x) and not meaning(x).pi_power]
    names = list(sealed)[:_MOST_NAMED]
    if len(measured) >= _FEWEST_MEASURED:
        examples = listed([number(x) for x in measured[:_MOST_NAMED]])
        names.append(f"{len(measured):,} measured numbers, such as {examples}")
    return listed(names)
