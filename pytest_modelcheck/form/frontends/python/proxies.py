"""What the user's code computes with while it is traced: a scalar, and a numpy array of them."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ...graph.node import Node
from ...graph.operations import OPERATIONS, TRUTHS, numeric
from .recording import active

# Filled by `overloads`: ufuncs and array functions that are written in terms of the graph's operations.
UFUNC_OVERLOADS: dict[str, Callable[..., Any]] = {}
FUNCTION_OVERLOADS: dict[Any, Callable[..., Any]] = {}


class _Traced:
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        out, mask = options.pop("out", (None,))[0], options.pop("where", True)
        require_double(options.pop("dtype", None))
        if ufunc is np.matmul:
            return wrap(np.matmul(*map(objects, inputs)))
        if mask is not True and (method != "__call__" or out is None):
            active().refuse(f"it calls {ufunc.__name__} with a mask")
        elementwise = np.frompyfunc(_element_rule(ufunc), ufunc.nin, 1, identity=ufunc.identity)
        result = wrap(getattr(elementwise, method)(*map(objects, inputs), **options))
        if mask is not True:
            result = where(mask, result, out)
        if isinstance(out, Array):
            out[...] = result
            return out
        return result

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function in FUNCTION_OVERLOADS:
            return FUNCTION_OVERLOADS[function](*args, **options)
        # numpy can rearrange, add up and multiply arrays of objects by itself.
        return wrap(function(*map(_plain, args), **{name: _plain(x) for name, x in options.items()}))

    def astype(self, dtype: Any, *_: Any, **__: Any) -> Any:
        kind = np.dtype(dtype).kind
        if kind in "iu":
            return np.trunc(self)
        require_double(dtype)
        return np.not_equal(self, 0) if kind == "b" else np.copy(self)[()]  # type: ignore[call-overload]


class Scalar(_Traced, NDArrayOperatorsMixin):
    """A number that is not known. Asking whether it is true forks the trace."""

    dtype = np.dtype(float)

    def __init__(self, node: Node) -> None:
        self.node = node

    def __bool__(self) -> bool:
        return active().decide(self.node)

    def __index__(self) -> int:
        return active().count(self.node)

    def __float__(self) -> NoReturn:
        active().refuse("it hands its arguments to compiled code")

    __int__ = __complex__ = __hash__ = __float__

    def __round__(self, digits: int | None = None) -> Any:
        return np.round(self, digits or 0)

    def __format__(self, spec: str) -> str:
        return "?"

    def __deepcopy__(self, memo: Any) -> "Scalar":
        return self

    def __getitem__(self, key: Any) -> Any:
        return as_array(self)[key]

    def __iter__(self) -> Iterator[Any]:
        raise TypeError("a number is not iterable")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if isinstance(ufunc := getattr(np, name, None), np.ufunc):
            return lambda *others: ufunc(self, *others)  # how numpy applies a ufunc to objects
        return getattr(as_array(self), name)


class Array(_Traced, np.ndarray):
    """An array whose elements are `Scalar`s or plain numbers."""

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(_known(key))

    def __setitem__(self, key: Any, value: Any) -> None:
        if is_traced(key) and np.shape(key) == self.shape and np.ndim(value) == 0 and _is_mask(key):
            key, value = ..., where(key, value, self)
        boxed = objects(value)
        objects(self)[_known(key)] = boxed[()] if boxed.ndim == 0 else boxed

    def mean(self, *args: Any, **options: Any) -> Any:
        return np.mean(self, *args, **options)

    def clip(self, *args: Any, **options: Any) -> Any:
        return np.clip(self, *args, **options)

    def round(self, *args: Any, **options: Any) -> Any:
        return np.round(self, *args, **options)


def apply(op: str, *elements: Any) -> Any:
    """One operation on scalars, recorded unless all of them are plain numbers."""
    if not any(isinstance(element, Scalar) for element in elements):
        return numeric(op)(*map(np.float64, elements))[()]
    return Scalar(active().apply(op, *map(node_of, elements)))


def node_of(element: Any) -> Node:
    return element.node if isinstance(element, Scalar) else active().constant(element)


def where(test: Any, a: Any, b: Any) -> Any:
    def choose(test: Any, a: Any, b: Any) -> Any:
        return apply("where", test, a, b) if isinstance(test, Scalar) else a if test else b

    return wrap(np.frompyfunc(choose, 3, 1)(objects(test), objects(a), objects(b)))


def is_traced(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(is_traced, value))
    # Series and plain arrays of objects can hold scalars too.
    holds_objects = getattr(value, "dtype", None) == np.dtype(object) and not isinstance(value, type)
    return isinstance(value, _Traced) or (
        holds_objects and any(isinstance(x, Scalar) for x in np.ravel(value))
    )


def objects(value: Any) -> Any:
    """A plain array of objects, on which numpy does not call us back."""
    if isinstance(value, Scalar):
        boxed = np.empty((), object)
        boxed[()] = value
        return boxed
    if isinstance(value, list | tuple) and is_traced(value):
        return np.stack([objects(item) for item in value])
    plain = np.asarray(value)
    if plain.dtype.kind == "f":
        require_double(plain.dtype)
    return plain.astype(object, copy=False)


def as_array(value: Any) -> Any:
    return objects(value).view(Array)


def wrap(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(wrap, value))
    if not (isinstance(value, np.ndarray) and value.dtype == object):
        return value
    if value.size and all(isinstance(x, bool | np.bool_) for x in value.flat):
        return np.asarray(value).astype(bool)
    return value.view(Array)


def require_double(dtype: Any) -> None:
    if dtype is not None and np.dtype(dtype).kind in "fc" and np.dtype(dtype) != np.float64:
        active().refuse(f"it computes in {np.dtype(dtype)}")


def _element_rule(ufunc: np.ufunc) -> Callable[..., Any]:
    name = ufunc.__name__

    def rule(*elements: Any) -> Any:
        if not any(isinstance(element, Scalar) for element in elements):
            return ufunc(*elements)
        if name in OPERATIONS:
            return apply(name, *elements)
        if name in UFUNC_OVERLOADS:
            return UFUNC_OVERLOADS[name](*elements)
        return active().refuse(f"it calls {name}")

    return rule


def _plain(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    return objects(value) if isinstance(value, _Traced) else value


def _is_truth(element: Any) -> bool:
    return element.node.op in TRUTHS if isinstance(element, Scalar) else isinstance(element, bool | np.bool_)


def _is_mask(key: Any) -> bool:
    return all(map(_is_truth, objects(key).flat))


def _known(key: Any) -> Any:
    """An index with its unknown parts decided, by forking."""
    if isinstance(key, tuple):
        return tuple(map(_known, key))
    if not isinstance(key, _Traced):
        return key
    elements = objects(key)
    decide = bool if _is_mask(key) else lambda x: x.__index__() if isinstance(x, Scalar) else math.trunc(x)
    return np.array([decide(element) for element in elements.flat]).reshape(elements.shape)[()]
