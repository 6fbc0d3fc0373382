"""The type that a stand-in stands for, and the types in which Python and numpy carry out an operation.

The two differ: `True + True` is 2 in Python and True in numpy, and only numpy's integers wrap.
"""

import itertools
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ...graph.dtypes import EPSILON, DType, is_integer
from .recording import active

# float, int, bool, or one of numpy's scalar types.
Kind = Any
# The kinds that one value may have, widest first: `max(0, x)` is an int or a float.
Kinds = tuple[Kind, ...]

PYTHON_KINDS = (bool, int, float)
COMPARING = frozenset({"less", "less_equal", "greater", "greater_equal", "equal", "not_equal"})
BITWISE = frozenset({"bitwise_and", "bitwise_or", "bitwise_xor"})


class Signature(NamedTuple):
    """The kinds that the operands are converted to, and those of the result.

    Unless `is_settled`, the operands have other possible kinds, for which the operation is another one.
    """

    inputs: tuple[Kind, ...]
    outputs: Kinds
    is_settled: bool


def kind_of(number: Any) -> Kind:
    """The kind of a plain number. A subclass, such as an IntEnum, computes as its base does."""
    if isinstance(number, np.bool_ | np.integer | np.floating):
        return type(number)
    for kind in PYTHON_KINDS:
        if isinstance(number, kind):
            return kind
    return active().refuse(f"it computes with a {type(number).__name__}")


@cache
def dtype_of(kind: Kind) -> DType:
    dtype = "int" if kind is int else np.dtype(kind).name
    if dtype not in EPSILON and not is_integer(dtype):
        active().refuse(f"it computes in {dtype}")
    return dtype


def widest_first(kinds: Iterable[Kind]) -> Kinds:
    def width(kind: Kind) -> tuple[int, int, bool]:
        return "buif".index(np.dtype(kind).kind), np.dtype(kind).itemsize, kind not in PYTHON_KINDS

    return tuple(sorted(set(kinds), key=width, reverse=True))


@cache
def promoted(options: frozenset[Kinds], *, weak: bool) -> Kinds:
    """The kinds that an array of such values may have. Where `weak`, Python's numbers adapt to numpy's."""
    return widest_first(
        np.result_type(*(kind(1) if weak else kind for kind in kinds)).type
        for kinds in itertools.product(*options)
    )


@cache
def signature(ufunc: np.ufunc, options: tuple[Kinds, ...], *, is_operator: bool) -> Signature:
    """How a ufunc is carried out on operands of these kinds. Python's operators have rules of their own."""
    loops = []
    for kinds in itertools.product(*options):
        is_python = is_operator and all(kind in PYTHON_KINDS for kind in kinds)
        loops.append(_python_loop(ufunc.__name__, kinds) if is_python else _numpy_loop(ufunc, kinds))
    # Python's integers do not wrap, so float64 stands for them too.
    formats = {tuple("float64" if kind is int else dtype_of(kind) for kind in loop) for loop in loops}
    return Signature(loops[0][:-1], widest_first(loop[-1] for loop in loops), len(formats) == 1)


def _python_loop(name: str, kinds: Kinds) -> Kinds:
    if name in BITWISE and set(kinds) == {bool}:
        return bool, bool, bool
    common = float if float in kinds or name == "divide" else int
    return *[common] * len(kinds), bool if name in COMPARING else common


def _numpy_loop(ufunc: np.ufunc, kinds: Kinds) -> Kinds:
    if ufunc.__name__ in COMPARING and not any(np.dtype(kind).kind == "f" for kind in kinds):
        return int, int, np.bool_  # numpy compares integers of any two kinds exactly
    adapting = () if all(kind in PYTHON_KINDS for kind in kinds) else (int, float)
    given = [kind if kind in adapting else np.dtype(kind) for kind in kinds]
    return tuple(dtype.type for dtype in ufunc.resolve_dtypes((*given, None)))
