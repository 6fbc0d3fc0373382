"""What traced code sees in place of the functions and types that do not ask a stand-in what to do."""

import builtins
import functools
import io
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .arithmetic import Overload, operation
from .kinds import PYTHON_KINDS, Kind, dtype_of, widest_first
from .overloads import filled, reduction
from .proxies import (
    Array,
    Scalar,
    as_array,
    as_python,
    converted,
    exemplar,
    is_traced,
    kinds_of,
    node_of,
    objects,
    relabelled,
    wrap,
)
from .recording import MOST_NODES, active, call_library, doubt
from .table import Column, RowStandIn, row_wise


def when_traced(original: Overload, overload: Overload) -> Overload:
    """`original` for plain arguments, and `overload` for traced ones."""

    def stand_in(*args: Any, **options: Any) -> Any:
        given = [*args, *options.values()]
        if any(isinstance(x, Column) for x in given):
            active().refuse("it hands a table's column to a function that may mix its rows")
        if is_traced(given):
            return overload(*args, **options)
        return call_library(original, *args, **options)

    return stand_in


def with_lists_as_arrays(function: Overload) -> Overload:
    """numpy does not look inside a list for a type to dispatch on."""
    if function in (np.concatenate, np.hstack, np.select, np.piecewise, np.column_stack):
        return functools.partial(call_library, function)

    def stand_in(*args: Any, **options: Any) -> Any:
        arrays = (as_array(x) if not isinstance(x, Scalar) and is_traced(x) else x for x in args)
        return call_library(function, *arrays, **options)

    return stand_in


class Ufunc:
    """A ufunc that takes lists of stand-ins, as do its methods."""

    def __init__(self, ufunc: np.ufunc) -> None:
        self.original, self._call = ufunc, with_lists_as_arrays(ufunc)

    def __call__(self, *args: Any, **options: Any) -> Any:
        return self._call(*args, **options)

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self.original, name)
        return with_lists_as_arrays(attribute) if callable(attribute) else attribute


def vectorized(original: np.vectorize, function: Overload) -> Overload:
    """numpy gives every result the dtype of the first, unless it is told one."""

    def stand_in(*args: Any, **options: Any) -> Any:
        if original.excluded or original.signature or any(np.ndim(x) for x in options.values()):
            doubt("it calls vectorize in a way that is not followed exactly")
        each = np.frompyfunc(lambda *xs: function(*map(as_python, xs), **options), len(args), 1)
        results = objects(each(*(objects(as_array(x)) for x in args)))
        dtype = original.otypes[0] if original.otypes else as_array(results.flat[0]).dtype
        return results.view(Array).astype(dtype)

    return stand_in


def surrogate(overload: Overload) -> Overload:
    """Mark a formula that equals a library's function without following its algorithm."""

    def marked(*args: Any, **options: Any) -> Any:
        active().is_surrogate = True
        return overload(*args, **options)

    return marked


def _number_type(original: Kind) -> type:
    """A stand-in for a type such as `float` that also serves as a dtype and in `isinstance`."""

    class Like(type):
        def __instancecheck__(cls, value: object) -> bool:
            return isinstance(value, original)

        def __eq__(cls, other: object) -> bool:
            return other is cls or other == original

        def __hash__(cls) -> int:
            return hash(original)

    def convert(value: Any) -> Any:
        if original not in PYTHON_KINDS and np.ndim(value):
            return as_array(value).astype(original, copy=False)
        if np.ndim(value):
            doubt(f"it calls {original.__name__} on an array")
        element = objects(value).item()
        return converted(element, original) if isinstance(element, Scalar) else original(element)

    new = when_traced(original, convert)
    return Like(
        original.__name__, (), {"__new__": lambda cls, *args: new(*args), "dtype": np.dtype(original)}
    )


def _extreme(original: Overload, op: str) -> Overload:
    """`max` or `min`, which returns one of its arguments as it is, of whichever kind."""

    def of_two(a: Any, b: Any) -> Any:
        if not is_traced([a, b]):
            return original(a, b)
        kinds = widest_first([*kinds_of(a), *kinds_of(b)])
        dtypes = set(map(dtype_of, kinds))
        dtype = dtypes.pop() if len(dtypes) == 1 else "float64"
        return Scalar(active().apply(op, node_of(a), node_of(b), dtype=dtype), kinds)

    def stand_in(*args: Any, **options: Any) -> Any:
        items = list(args[0] if len(args) == 1 else args)
        are_numbers = all(isinstance(item, Scalar | int | float | np.number) for item in items)
        if options or not are_numbers or not is_traced(items):
            return original(items, **options)
        return functools.reduce(of_two, items)

    return stand_in


def _about_types(question: Overload) -> Overload:
    def stand_in(value: Any, *args: Any) -> Any:
        if isinstance(value, RowStandIn):
            active().refuse("it asks for the type of a table or a column")
        return question(exemplar(value) if isinstance(value, Scalar | Array) else value, *args)

    return stand_in


def _print(*args: Any, **options: Any) -> None:
    if options.get("file") is not None:
        doubt("it prints to a file")
    options["file"] = io.StringIO()
    print(**options)  # raises on the options that print refuses


def _to_array(value: Any, dtype: Any = None, *, copy: bool | None = None, ndmin: int = 0) -> Any:
    array = as_array(value) if dtype is None else objects(value).view(Array)
    if dtype is not None and not (isinstance(value, Array) and value.dtype == dtype):
        array = array.astype(dtype)
    return np.array(objects(array), copy=copy or None, ndmin=ndmin).view(Array)


def _array_maker(original: Overload, **defaults: Any) -> Overload:
    general = when_traced(original, functools.partial(_to_array, **defaults))

    def stand_in(*args: Any, **options: Any) -> Any:
        if args and isinstance(args[0], Column):
            return row_wise(general, *args, **options)
        return general(*args, **options)

    return stand_in


def _allocator(original: Overload) -> Overload:
    """An array of floats is made as objects, because traced values may be stored in it."""

    def stand_in(*args: Any, **options: Any) -> Any:
        made = call_library(original, *args, **options)
        if isinstance(made, Array | Column):
            return made
        is_uninitialised = original in (np.empty, np.empty_like)
        if made.dtype.kind == "f" and made.size <= MOST_NODES:
            return as_array(np.full_like(made, math.nan) if is_uninitialised else made)
        if is_uninitialised:
            doubt("it makes an array without values")
        return made

    return stand_in


def _full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    return filled(shape, fill_value, as_array(fill_value).dtype if dtype is None else dtype)


def _spaced(start: Any, stop: Any, num: Any = 50, endpoint: bool = True) -> Any:
    return start + (stop - start) * np.linspace(0, 1, num, endpoint=endpoint)


def _counted(original: Overload) -> Overload:
    return lambda *args, **options: original(
        *(x.__index__() if isinstance(x, Scalar) else x for x in args), **options
    )


def _on_floats(overload: Overload, kind: Kind = float) -> Overload:
    """A function of `math`, which takes floats and returns one of Python's numbers."""

    def stand_in(*args: Any, **options: Any) -> Any:
        if any(np.ndim(x) for x in args):
            doubt("it hands an array to a function of math")
        return relabelled(
            overload(*(converted(objects(x).item(), np.float64) for x in args), **options), kind
        )

    return stand_in


def _is_close(a: Any, b: Any, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> Any:
    is_near = abs(a - b) <= np.maximum(rel_tol * np.maximum(abs(a), abs(b)), abs_tol)
    return is_near & np.isfinite(a - b)


def _softmax(x: Any, axis: Any = None) -> Any:
    weights = np.exp(as_array(x) - np.max(as_array(x), axis=axis, keepdims=True))
    return weights / np.sum(weights, axis=axis, keepdims=True)


def _on_each(op: str, *args: Any) -> Any:
    return wrap(
        np.frompyfunc(operation(op), len(args), 1)(*(objects(as_array(x).astype(float)) for x in args))
    )


def _factorial(n: Any) -> Any:
    return _on_each("gamma", n + 1)


def _combinations(n: Any, k: Any) -> Any:
    return _on_each("binom", n, k)


SPECIAL_OVERLOADS: dict[str, Overload] = {
    "logsumexp": surrogate(lambda x, axis=None: reduction(np.logaddexp)(as_array(x).astype(float), axis)),
    "softmax": _softmax,
    "factorial": surrogate(_factorial),
    "comb": surrogate(_combinations),
}

_SAME_NAME = (
    "exp expm1 exp2 log1p log2 log10 sqrt cbrt sin cos tan sinh cosh tanh fabs fmod copysign radians degrees"
)
_MATH_OF_FLOATS: dict[str, Overload] = {
    **{name: getattr(np, name) for name in _SAME_NAME.split()},
    **{
        f"a{name}": getattr(np, f"arc{name}")
        for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")
    },
    **{name: operation(name) for name in ("erf", "erfc", "gamma")},
    "lgamma": operation("gammaln"),
    "pow": np.power,
    "log": lambda x, base=None, /: np.log(x) if base is None else np.log(x) / np.log(base),
    "hypot": lambda first, *others: functools.reduce(np.hypot, others, first) if others else abs(first),
}
_MATH: dict[str, Overload] = {
    **{name: _on_floats(overload) for name, overload in _MATH_OF_FLOATS.items()},
    **{name: _on_floats(getattr(np, name), int) for name in ("floor", "ceil", "trunc")},
    **{name: _on_floats(getattr(np, name), bool) for name in ("isfinite", "isnan", "isinf")},
    "isclose": _on_floats(_is_close, bool),
    "factorial": _on_floats(SPECIAL_OVERLOADS["factorial"], int),
    "comb": _on_floats(SPECIAL_OVERLOADS["comb"], int),
}
_NUMPY: dict[Any, Overload] = {
    np.linspace: surrogate(_spaced),
    np.arange: _counted(np.arange),
    np.full: _full,
}
_ALLOCATORS = (np.zeros, np.ones, np.empty, np.zeros_like, np.ones_like, np.empty_like, np.full_like)
_NUMBER_TYPES = (
    *(float, int, np.float64, np.float32, np.float16),
    *(np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64),
)


def _exact_sum(terms: Any) -> Any:
    terms = list(terms)
    return surrogate(sum)(terms, 0.0) if is_traced(terms) else math.fsum(terms)


_REPLACEMENTS: dict[Callable[..., Any], Any] = {
    **{getattr(math, name): when_traced(getattr(math, name), overload) for name, overload in _MATH.items()},
    **{original: when_traced(original, overload) for original, overload in _NUMPY.items()},
    **{original: _allocator(original) for original in _ALLOCATORS},
    **{original: _number_type(original) for original in _NUMBER_TYPES},
    **{question: _about_types(question) for question in (isinstance, hasattr, np.isscalar)},
    np.array: _array_maker(np.array, copy=True),
    np.asarray: _array_maker(np.asarray),
    np.asanyarray: _array_maker(np.asanyarray),
    np.ascontiguousarray: _array_maker(np.ascontiguousarray, ndmin=1),
    math.fsum: _exact_sum,
    builtins.max: _extreme(max, "maximum"),
    builtins.min: _extreme(min, "minimum"),
    builtins.print: _print,
}
# By identity, since not everything in a module's globals can be hashed.
STAND_INS = {id(original): replacement for original, replacement in _REPLACEMENTS.items()}
