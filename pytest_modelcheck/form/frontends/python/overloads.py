"""Functions of numpy, math, scipy.special and Python itself, written in the graph's operations."""

import builtins
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .proxies import (
    FUNCTION_OVERLOADS,
    UFUNC_OVERLOADS,
    Array,
    Scalar,
    apply,
    as_array,
    is_traced,
    node_of,
    objects,
    require_double,
    where,
    wrap,
)
from .recording import active

Overload = Callable[..., Any]


def _op(name: str, *first: float) -> Overload:
    return functools.partial(apply, name, *first)


def _truncate(x: Any) -> Any:
    return where(x < 0, np.ceil(x), np.floor(x))


UFUNC_OVERLOADS.update(
    greater=lambda a, b: apply("less", b, a),
    greater_equal=lambda a, b: apply("less_equal", b, a),
    not_equal=lambda a, b: apply("logical_not", apply("equal", a, b)),
    invert=_op("logical_not"),
    bitwise_and=_op("logical_and"),
    bitwise_or=_op("logical_or"),
    isinf=lambda x: abs(x) == math.inf,
    positive=lambda x: x,
    conjugate=lambda x: x,
    fabs=abs,
    fmax=lambda a, b: where(np.isnan(a), b, where(np.isnan(b), a, np.maximum(a, b))),
    fmin=lambda a, b: where(np.isnan(a), b, where(np.isnan(b), a, np.minimum(a, b))),
    clip=lambda x, low, high: np.minimum(np.maximum(x, low), high),
    trunc=_truncate,
    fmod=lambda a, b: a - b * _truncate(a / b),
    copysign=lambda a, b: where(b < 0, -abs(a), abs(a)),
    heaviside=lambda x, at_zero: where(x == 0, at_zero, x > 0),
    square=lambda x: x * x,
    reciprocal=lambda x: 1 / x,
    float_power=_op("power"),
    exp2=_op("power", 2),
    exp10=_op("power", 10),
    **dict.fromkeys(["radians", "deg2rad"], lambda x: x * (math.pi / 180)),
    **dict.fromkeys(["degrees", "rad2deg"], lambda x: x * (180 / math.pi)),
    loggamma=lambda x: where(x > 0, apply("gammaln", x), math.nan),
    entr=lambda x: where(x < 0, -math.inf, -apply("xlogy", x, x)),
    **{f"{kind}{order}": _op(f"{kind}v", order) for kind in "ijk" for order in (0, 1)},
    **{f"{kind}{order}e": _op(f"{kind}ve", order) for kind in "ik" for order in (0, 1)},
)


def _clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = a_min if min is None else min, a_max if max is None else max
    x = x if low is None else np.maximum(x, low)
    return x if high is None else np.minimum(x, high)


def _reduction(ufunc: np.ufunc) -> Overload:
    return lambda x, axis=None, **options: ufunc.reduce(as_array(x), axis=axis, **options)


def _mean(x: Any, axis: Any = None, keepdims: bool = False) -> Any:
    total = _reduction(np.add)(x, axis, keepdims=keepdims)
    return total / (np.size(x) // np.size(total))


def _variance(x: Any, axis: Any = None, ddof: int = 0, keepdims: bool = False) -> Any:
    total = _reduction(np.add)((x - _mean(x, axis, keepdims=True)) ** 2, axis, keepdims=keepdims)
    return total / (np.size(x) // np.size(total) - ddof)


def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for test, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = where(test, choice, default)
    return default


def _piecewise(x: Any, condlist: Any, funclist: Any) -> Any:
    pieces = [piece(x) if callable(piece) else piece for piece in funclist]
    default = pieces.pop() if len(pieces) > len(condlist) else 0
    return _select(condlist[::-1], pieces[::-1], default)


def _interpolate(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    # As nodes, so that each knot stays a constant of its own, which can be given a unit.
    xp, fp = ([Scalar(node_of(knot)) for knot in objects(table).flat] for table in (xp, fp))
    knots = range(len(xp) - 1)
    pieces = [(fp[i + 1] - fp[i]) / (xp[i + 1] - xp[i]) * (x - xp[i]) + fp[i] for i in knots]
    tests = [x < xp[0], *(x < xp[i + 1] for i in knots), x == xp[-1]]
    return _select(
        tests, [fp[0] if left is None else left, *pieces, fp[-1]], fp[-1] if right is None else right
    )


def _nan_to_num(x: Any, copy: bool = True, nan: float = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    largest = np.finfo(float).max
    ends = [largest if posinf is None else posinf, -largest if neginf is None else neginf]
    return _select([np.isnan(x), x == math.inf, x == -math.inf], [nan, *ends], x)


def _filled(shape: Any, value: Any) -> Any:
    return np.broadcast_to(objects(value), shape).copy().view(Array)


FUNCTION_OVERLOADS.update(
    {
        np.where: where,
        np.select: _select,
        np.piecewise: _piecewise,
        np.clip: _clip,
        np.interp: _interpolate,
        np.nan_to_num: _nan_to_num,
        np.mean: _mean,
        np.var: _variance,
        np.std: lambda *args, **options: np.sqrt(_variance(*args, **options)),
        np.linalg.norm: lambda x, axis=None: np.sqrt(np.sum(x * x, axis=axis)),
        np.sinc: lambda x: where(x == 0, 1, np.sin(math.pi * x) / (math.pi * x)),
        np.real: lambda x: x,
        np.isclose: lambda a, b, rtol=1e-5, atol=1e-8: abs(a - b) <= atol + rtol * abs(b),
        np.any: _reduction(np.logical_or),
        np.all: _reduction(np.logical_and),
        np.full_like: lambda x, fill_value, dtype=None: _filled(np.shape(x), fill_value),
        np.ones_like: lambda x, dtype=None: _filled(np.shape(x), 1.0),
        **dict.fromkeys([np.zeros_like, np.empty_like], lambda x, dtype=None: _filled(np.shape(x), 0.0)),
        **dict.fromkeys([np.max, np.amax], _reduction(np.maximum)),
        **dict.fromkeys([np.min, np.amin], _reduction(np.minimum)),
        **dict.fromkeys(
            [np.round, np.around], lambda x, decimals=0: np.rint(x * 10.0**decimals) / 10.0**decimals
        ),
    }
)


def when_traced(original: Overload, overload: Overload) -> Overload:
    """`original` for plain arguments, and `overload` for traced ones."""

    def stand_in(*args: Any, **options: Any) -> Any:
        return (overload if is_traced([*args, *options.values()]) else original)(*args, **options)

    return stand_in


def with_lists_as_arrays(function: Overload) -> Overload:
    """numpy does not look inside a list for a type to dispatch on."""
    if function in (np.concatenate, np.hstack, np.select, np.piecewise, np.column_stack):
        return function
    return lambda *args, **options: function(
        *(as_array(x) if not isinstance(x, Scalar) and is_traced(x) else x for x in args), **options
    )


def _number_type(original: type, convert: Overload) -> type:
    """A stand-in for `float` or `int` that also serves as a dtype and in `isinstance`."""

    class Like(type):
        def __instancecheck__(cls, value: object) -> bool:
            return isinstance(value, original)

    def new(cls: type, *args: Any) -> Any:
        return convert(objects(args[0]).item()) if is_traced(args) else original(*args)

    return Like(original.__name__, (), {"__new__": new, "dtype": np.dtype(original)})


def _extreme(original: Overload, op: str) -> Overload:
    def stand_in(*args: Any, **options: Any) -> Any:
        items = list(args[0] if len(args) == 1 else args)
        if options or not all(np.ndim(item) == 0 for item in items) or not is_traced(items):
            return original(items, **options)
        return functools.reduce(getattr(np, op), items)

    return stand_in


def _is_instance(value: Any, kinds: Any) -> bool:
    return isinstance(0.5 if isinstance(value, Scalar) else value, kinds)


def _to_array(value: Any, dtype: Any = None, *, copy: bool | None = None, ndmin: int = 0) -> Any:
    array = np.array(objects(value), copy=copy or None, ndmin=ndmin).view(Array)
    return array if dtype is None or np.dtype(dtype) == np.float64 else array.astype(dtype)


def _allocator(original: Overload) -> Overload:
    """An array of floats is made as objects, because traced values may be stored in it."""

    def stand_in(*args: Any, **options: Any) -> Any:
        made = original(*args, **options)
        if isinstance(made, Array) or made.dtype != np.float64 or made.size > 20_000:
            return made
        return as_array(np.zeros_like(made) if original in (np.empty, np.empty_like) else made)

    return stand_in


def _full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    require_double(dtype)
    return _filled(shape, fill_value)


def _spaced(start: Any, stop: Any, num: Any = 50, endpoint: bool = True) -> Any:
    return start + (stop - start) * np.linspace(0, 1, num, endpoint=endpoint)


def _counted(original: Overload) -> Overload:
    return lambda *args, **options: original(
        *(x.__index__() if isinstance(x, Scalar) else x for x in args), **options
    )


def _is_close(a: Any, b: Any, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> Any:
    return abs(a - b) <= np.maximum(rel_tol * np.maximum(abs(a), abs(b)), abs_tol)


def surrogate(overload: Overload) -> Overload:
    """Mark a formula that equals a library's function without following its algorithm."""

    def marked(*args: Any, **options: Any) -> Any:
        active().is_surrogate = True
        return overload(*args, **options)

    return marked


def _softmax(x: Any, axis: Any = None) -> Any:
    weights = np.exp(as_array(x) - np.max(as_array(x), axis=axis, keepdims=True))
    return weights / np.sum(weights, axis=axis, keepdims=True)


def _factorial(n: Any) -> Any:
    return wrap(np.frompyfunc(_op("gamma"), 1, 1)(objects(n + 1)))


SPECIAL_OVERLOADS: dict[str, Overload] = {
    "logsumexp": surrogate(_reduction(np.logaddexp)),
    "softmax": _softmax,
    "factorial": surrogate(_factorial),
    "comb": surrogate(lambda n, k: wrap(np.frompyfunc(_op("binom"), 2, 1)(objects(n), objects(k)))),
}

_SAME_NAME = (
    "exp expm1 exp2 log1p log2 log10 sqrt cbrt sin cos tan sinh cosh tanh floor ceil trunc fabs fmod "
    "copysign radians degrees isfinite isnan isinf"
)
_MATH: dict[str, Overload] = {
    **{name: getattr(np, name) for name in _SAME_NAME.split()},
    **{
        f"a{name}": getattr(np, f"arc{name}")
        for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")
    },
    **{name: _op(name) for name in ("erf", "erfc", "gamma")},
    "lgamma": _op("gammaln"),
    "pow": np.power,
    "log": lambda x, base=None: np.log(x) if base is None else np.log(x) / np.log(base),
    "hypot": lambda *sides: functools.reduce(np.hypot, sides),
    "isclose": _is_close,
    "factorial": SPECIAL_OVERLOADS["factorial"],
    "comb": SPECIAL_OVERLOADS["comb"],
}
_NUMPY: dict[Any, Overload] = {
    np.array: lambda *args, **options: _to_array(*args, **{"copy": True, **options}),
    np.asarray: _to_array,
    np.asanyarray: _to_array,
    np.ascontiguousarray: functools.partial(_to_array, ndmin=1),
    np.isscalar: lambda x: isinstance(x, Scalar),
    np.linspace: surrogate(_spaced),
    np.arange: _counted(np.arange),
    np.full: _full,
}
_ALLOCATORS = (np.zeros, np.ones, np.empty, np.zeros_like, np.ones_like, np.empty_like, np.full_like)

# By identity, since not everything in a module's globals can be hashed.
STAND_INS: dict[int, Any] = {
    **{
        id(getattr(math, name)): when_traced(getattr(math, name), overload)
        for name, overload in _MATH.items()
    },
    **{id(original): when_traced(original, overload) for original, overload in _NUMPY.items()},
    **{id(original): _allocator(original) for original in _ALLOCATORS},
    id(math.fsum): surrogate(sum),
    id(float): _number_type(float, lambda x: x),
    id(np.float64): _number_type(np.float64, lambda x: x),
    id(int): _number_type(int, np.trunc),
    id(builtins.max): _extreme(max, "maximum"),
    id(builtins.min): _extreme(min, "minimum"),
    id(builtins.isinstance): _is_instance,
}
