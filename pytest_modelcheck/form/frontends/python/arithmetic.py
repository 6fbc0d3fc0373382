"""Python's operators and numpy's ufuncs on stand-ins, written in the graph's operations."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...graph.dtypes import is_integer
from ...graph.operations import OPERATIONS, TRUTHS, numeric
from .kinds import COMPARING, PYTHON_KINDS, Kind, dtype_of, signature
from .proxies import PROTOCOLS, Array, Scalar, as_array, converted, kinds_of, node_of, objects, where, wrap
from .recording import active, doubt

Overload = Callable[..., Any]


def apply(op: str, *elements: Any) -> Any:
    """One operation on numbers of one kind, recorded unless all of them are plain."""
    kinds = next((element.kinds for element in elements if isinstance(element, Scalar)), None)
    if kinds is None:
        return numeric(op)(*map(np.float64, elements))[()]
    kind = np.bool_ if op in TRUTHS else kinds[0]
    return Scalar(active().apply(op, *map(node_of, elements), dtype=dtype_of(kind)), (kind,))


def operation(op: str, *first: float) -> Overload:
    return functools.partial(apply, op, *first)


def _with_sign_of(size: Any, sign: Any) -> Any:
    return where((sign < 0) | np.signbit(sign), -abs(size), abs(size))


def _differ(a: Any, b: Any) -> Any:
    return apply("logical_not", apply("equal", a, b))


def _unchanged(x: Any) -> Any:
    return x


_FOR_ANY_KIND: dict[str, Overload] = {
    **{op: operation(op) for op in ("less", "less_equal", "equal", "maximum", "minimum")},
    **{op: operation(op) for op in ("logical_not", "logical_and", "logical_or", "isfinite", "isnan")},
    "greater": lambda a, b: apply("less", b, a),
    "greater_equal": lambda a, b: apply("less_equal", b, a),
    "not_equal": _differ,
    "logical_xor": lambda a, b: _differ(np.logical_not(a), np.logical_not(b)),
    "isinf": lambda x: abs(x) == math.inf,
    "positive": _unchanged,
    "conjugate": _unchanged,
    "clip": lambda x, low, high: np.minimum(np.maximum(x, low), high),
}
_FOR_TRUTHS: dict[str, Overload] = {
    **_FOR_ANY_KIND,
    **dict.fromkeys(["add", "bitwise_or"], operation("logical_or")),
    **dict.fromkeys(["multiply", "bitwise_and"], operation("logical_and")),
    "bitwise_xor": _differ,
    "invert": operation("logical_not"),
    "absolute": _unchanged,
}
_FOR_INTEGERS: dict[str, Overload] = {
    **_FOR_ANY_KIND,
    **{op: operation(op) for op in ("add", "subtract", "multiply", "negative", "absolute", "sign")},
    **{op: operation(op) for op in ("floor_divide", "remainder", "power")},
    **dict.fromkeys(["floor", "ceil", "trunc"], _unchanged),
    "fmax": operation("maximum"),
    "fmin": operation("minimum"),
    "square": lambda x: x * x,
    "invert": lambda x: -1 - x,
}
_FOR_FLOATS: dict[str, Overload] = {
    **{op: operation(op) for op in OPERATIONS},
    **_FOR_ANY_KIND,
    "fabs": abs,
    "fmax": lambda a, b: where(np.isnan(a), b, where(np.isnan(b), a, np.maximum(a, b))),
    "fmin": lambda a, b: where(np.isnan(a), b, where(np.isnan(b), a, np.minimum(a, b))),
    "trunc": lambda x: where(x < 0, np.ceil(x), np.floor(x)),
    "fmod": lambda a, b: where(a < 0, -(-a % abs(b)), a % abs(b)),
    "copysign": _with_sign_of,
    "heaviside": lambda x, at_zero: where(x == 0, at_zero, x > 0),
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "float_power": operation("power"),
    "exp2": operation("power", 2),
    "exp10": operation("power", 10),
    **dict.fromkeys(["radians", "deg2rad"], lambda x: x * (math.pi / 180)),
    **dict.fromkeys(["degrees", "rad2deg"], lambda x: x * (180 / math.pi)),
    "loggamma": lambda x: where(x > 0, apply("gammaln", x), math.nan),
    "entr": lambda x: where(x < 0, -math.inf, -apply("xlogy", x, x)),
    **{f"{kind}{order}": operation(f"{kind}v", order) for kind in "ijk" for order in (0, 1)},
    **{f"{kind}{order}e": operation(f"{kind}ve", order) for kind in "ik" for order in (0, 1)},
}


def _on_elements(ufunc: np.ufunc, *elements: Any, is_operator: bool = False) -> Any:
    if not any(isinstance(element, Scalar) for element in elements):
        return ufunc(*elements)
    name, options = ufunc.__name__, tuple(map(kinds_of, elements))
    inputs, outputs, is_settled = signature(ufunc, options, is_operator=is_operator)
    if not is_settled:
        doubt("it depends on the type of a number, which varies")
    if name == "power" and inputs[0] is int and (isinstance(elements[1], Scalar) or elements[1] < 0):
        inputs, outputs = (float, float), (float, int)  # Python gives a float for a negative exponent
    if not is_operator and name not in COMPARING:
        _note_limit_of_integers(elements)
    dtype = dtype_of(inputs[0])
    overloads = _FOR_TRUTHS if dtype == "bool" else _FOR_INTEGERS if is_integer(dtype) else _FOR_FLOATS
    if name not in overloads:
        active().refuse(f"it calls {name}" + (" on integers" if is_integer(dtype) else ""))
    return Scalar(node_of(overloads[name](*map(_operand, elements, inputs))), outputs)


def _operand(element: Any, kind: Kind) -> Scalar:
    if isinstance(element, Scalar):
        return converted(element, kind)  # type: ignore[no-any-return]
    return Scalar(active().cast(node_of(element), dtype_of(kind)), (kind,))


def _note_limit_of_integers(elements: tuple[Any, ...]) -> None:
    """Among Python's numbers alone, numpy takes an integer beyond 64 bits for an object, and raises."""
    if all(kinds_of(element)[0] in PYTHON_KINDS for element in elements):
        for element in elements:
            if isinstance(element, Scalar) and element.kinds == (int,):
                converted(element, np.int64)


def _on_arrays(ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    if any(_has_own_ufuncs(x) for x in inputs):
        return NotImplemented
    out, mask = options.pop("out", (None,))[0], options.pop("where", True)
    if ufunc.nout > 1 or method == "at" or (mask is not True and (method != "__call__" or out is None)):
        active().refuse(f"it calls {ufunc.__name__} in a way that is not followed")
    if (dtype := options.pop("dtype", None)) is not None:
        inputs = tuple(as_array(x).astype(dtype) for x in inputs)
    elif method in ("reduce", "accumulate", "reduceat"):
        running = as_array(inputs[0])
        inputs = running.astype(ufunc.reduce(np.ones(2, running.dtype)).dtype), *inputs[1:]
    if ufunc is np.matmul:
        result = wrap(np.matmul(*(objects(as_array(x)) for x in inputs), **options))
    else:
        rule = np.frompyfunc(functools.partial(_on_elements, ufunc), ufunc.nin, 1, identity=ufunc.identity)
        result = wrap(getattr(rule, method)(*map(objects, inputs), **options))
    if any(type(x) is np.ndarray and x.dtype == object for x in inputs):  # as inside pandas
        doubt("it computes on an array of objects")
        result = objects(result) if isinstance(result, Array) else result
    if out is None:
        return result
    if mask is not True:
        result = where(mask, result, out)
    if not isinstance(out, Array) or not np.can_cast(as_array(result).dtype, out.dtype, "same_kind"):
        doubt("it changes an array in place that cannot hold the result")
        return result
    out[...] = result
    return out


def _has_own_ufuncs(value: Any) -> bool:
    """Whether it is another stand-in, such as a table's column, that takes the call itself."""
    return getattr(type(value), "takes_stand_ins", False)


PROTOCOLS.update(ufunc=_on_arrays, operator=functools.partial(_on_elements, is_operator=True))
