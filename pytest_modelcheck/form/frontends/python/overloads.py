"""numpy's array functions on stand-ins. Only those that are listed here leave no doubt."""

import math
from typing import Any

import numpy as np

from .arithmetic import Overload
from .proxies import (
    PROTOCOLS,
    Array,
    Scalar,
    Traced,
    as_array,
    exemplar,
    is_traced,
    node_of,
    objects,
    where,
    wrap,
)
from .recording import doubt

# These only rearrange, compare, add and multiply, which numpy does on objects as it does on numbers.
_EXACT_ON_OBJECTS = frozenset(
    {np.shape, np.ndim, np.size, np.copy, np.reshape, np.ravel, np.squeeze, np.expand_dims, np.transpose}
    | {np.swapaxes, np.moveaxis, np.atleast_1d, np.atleast_2d, np.broadcast_to, np.broadcast_arrays}
    | {np.concatenate, np.stack, np.hstack, np.vstack, np.column_stack, np.append, np.split, np.delete}
    | {np.flip, np.roll, np.tile, np.repeat, np.take, np.meshgrid, np.diag, np.diagonal, np.trace}
    | {np.sort, np.argmax, np.argmin, np.diff, np.dot, np.inner, np.outer, np.cross, np.trapezoid}
)


def _clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = a_min if min is None else min, a_max if max is None else max
    x = as_array(x) if low is None else np.maximum(as_array(x), low)
    return x if high is None else np.minimum(x, high)


def reduction(ufunc: np.ufunc) -> Overload:
    return lambda x, axis=None, **options: ufunc.reduce(as_array(x), axis=axis, **options)


def _running(ufunc: np.ufunc) -> Overload:
    def accumulate(x: Any, axis: int | None = None) -> Any:
        return ufunc.accumulate(as_array(x).ravel() if axis is None else as_array(x), axis=axis or 0)

    return accumulate


def _as_floats(x: Any) -> Any:
    array = as_array(x)
    return array if array.dtype.kind == "f" else array.astype(float)


def _mean(x: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    total = np.sum(_as_floats(x), axis, keepdims=keepdims)
    return total / (np.size(x) // np.size(total))


def _average(x: Any, axis: Any = None, weights: Any = None) -> Any:
    if weights is None:
        return _mean(x, axis)
    if np.shape(weights) != np.shape(x):
        doubt("it calls average with weights along one axis")
    return np.sum(_as_floats(x) * _as_floats(weights), axis) / np.sum(_as_floats(weights), axis)


def _variance(x: Any, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
    total = np.sum((x - _mean(x, axis, keepdims=True)) ** 2, axis, keepdims=keepdims)
    return total / max(np.size(x) // np.size(total) - ddof, 0)


def _norm(x: Any, *, axis: Any = None) -> Any:
    return np.sqrt(np.sum(np.square(_as_floats(x)), axis=axis))


def _polynomial(p: Any, x: Any) -> Any:
    x = as_array(x)
    value = np.zeros_like(x)
    for coefficient in as_array(p):
        value = value * x + coefficient
    return value


def _round(x: Any, decimals: int = 0) -> Any:
    if as_array(x).dtype.kind != "f" and decimals >= 0:
        return np.positive(x)
    return np.rint(x * 10.0**decimals) / 10.0**decimals


def _is_close(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    return (abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b)


def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for test, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = where(test, choice, default)
    return default


def _piecewise(x: Any, condlist: Any, funclist: Any) -> Any:
    if np.size(x) > 1 and any(map(callable, funclist)):
        doubt("it calls piecewise, whose functions each get only a part of the array")
    pieces = [piece(x) if callable(piece) else piece for piece in funclist]
    default = pieces.pop() if len(pieces) > len(condlist) else 0
    return _select(condlist[::-1], pieces[::-1], default)


def _interpolate(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    if is_traced(xp) or not (np.diff(xp) > 0).all():
        doubt("it interpolates between knots that may not be in order")
    # As nodes, so that each knot stays a constant of its own, which can be given a unit.
    xp, fp = ([Scalar(node_of(knot), (np.float64,)) for knot in objects(table).flat] for table in (xp, fp))
    knots = range(len(xp) - 1)
    pieces = [(fp[i + 1] - fp[i]) / (xp[i + 1] - xp[i]) * (x - xp[i]) + fp[i] for i in knots]
    tests = [x < xp[0], *(x < xp[i + 1] for i in knots), x == xp[-1]]
    return _select(
        tests, [fp[0] if left is None else left, *pieces, fp[-1]], fp[-1] if right is None else right
    )


def _nan_to_num(x: Any, copy: bool = True, nan: float = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    if not copy:
        doubt("it calls nan_to_num in place")
    largest = np.finfo(as_array(x).dtype).max if as_array(x).dtype.kind == "f" else 0
    ends = [largest if posinf is None else posinf, -largest if neginf is None else neginf]
    return _select([np.isnan(x), x == math.inf, x == -math.inf], [nan, *ends], x)


def filled(shape: Any, value: Any, dtype: Any) -> Any:
    return np.broadcast_to(objects(value), shape).view(Array).astype(dtype)


def _filled_like(x: Any, fill_value: Any, dtype: Any = None) -> Any:
    return filled(np.shape(x), fill_value, as_array(x).dtype if dtype is None else dtype)


_OVERLOADS: dict[Any, Overload] = {
    np.where: where,
    np.select: _select,
    np.piecewise: _piecewise,
    np.clip: _clip,
    np.interp: _interpolate,
    np.nan_to_num: _nan_to_num,
    np.mean: _mean,
    np.average: _average,
    np.var: _variance,
    np.std: lambda *args, **options: np.sqrt(_variance(*args, **options)),
    np.linalg.norm: _norm,
    np.polyval: _polynomial,
    np.sinc: lambda x: where(x == 0, 1, np.sin(math.pi * x) / (math.pi * x)),
    np.real: lambda x: x,
    np.isclose: _is_close,
    np.sum: reduction(np.add),
    np.prod: reduction(np.multiply),
    np.any: reduction(np.logical_or),
    np.all: reduction(np.logical_and),
    np.cumsum: _running(np.add),
    np.cumprod: _running(np.multiply),
    np.full_like: _filled_like,
    np.ones_like: lambda x, dtype=None: _filled_like(x, 1, dtype),
    np.zeros_like: lambda x, dtype=None: _filled_like(x, 0, dtype),
    np.empty_like: lambda x, dtype=None: _filled_like(x, math.nan, dtype),
    **dict.fromkeys([np.max, np.amax], reduction(np.maximum)),
    **dict.fromkeys([np.min, np.amin], reduction(np.minimum)),
    **dict.fromkeys([np.round, np.around], _round),
}


def _call(function: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    if function in _OVERLOADS:
        result = _OVERLOADS[function](*args, **options)
    else:
        result = wrap(function(*map(_plain, args), **{name: _plain(x) for name, x in options.items()}))
    if function in (np.shape, np.ndim, np.size):
        return result
    if function not in _OVERLOADS and (function not in _EXACT_ON_OBJECTS or "out" in options):
        doubt(f"it calls {function.__name__}, which is not followed exactly")
        return result
    # numpy itself says which dtype and shape the result has, on ones in place of the unknown numbers.
    try:
        expected = function(*exemplar(args), **{name: exemplar(x) for name, x in options.items()})
    except Exception:
        expected = None
    if isinstance(expected, np.ndarray) and isinstance(result, Scalar):
        result = as_array(result)
    if _layout(expected) != _layout(exemplar(result)):
        doubt(f"it calls {function.__name__} in a way that is not followed exactly")
    return result


def _layout(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_layout(item) for item in value]
    return np.shape(value), np.asarray(value).dtype


def _plain(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    return objects(as_array(value)) if isinstance(value, Traced) else value


PROTOCOLS["function"] = _call
