"""What the user's code computes with while it is traced: a scalar, and a numpy array of them.

Each does exactly what the real value would, or notes a doubt, or refuses.
"""

import operator
from collections.abc import Callable, Iterator
from numbers import Number
from typing import Any, NoReturn

import numpy as np

from ...graph.dtypes import is_integer
from ...graph.node import Node
from .kinds import PYTHON_KINDS, Kind, Kinds, dtype_of, kind_of, promoted
from .recording import active, doubt, is_asked_by_user

# Filled by `arithmetic` and `overloads`, which are written in terms of these classes.
PROTOCOLS: dict[str, Callable[..., Any]] = {}

OPERATORS: dict[str, np.ufunc] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.divide,
    "floordiv": np.floor_divide,
    "mod": np.remainder,
    "pow": np.power,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
COMPARISONS: dict[str, np.ufunc] = {
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": np.not_equal,
}
UNARY_OPERATORS: dict[str, np.ufunc] = {
    "neg": np.negative,
    "pos": np.positive,
    "abs": np.absolute,
    "invert": np.invert,
}

# What numpy does by itself on an array of objects as it would on numbers, or hands to our ufuncs.
_EXACT_ATTRIBUTES = frozenset(
    {"T", "copy", "flatten", "ndim", "ravel", "repeat", "reshape", "shape", "size", "squeeze", "swapaxes"}
    | {"transpose", "all", "any", "argmax", "argmin", "cumprod", "cumsum", "max", "min", "prod", "sum"}
)
_AS_FUNCTIONS = ("clip", "dot", "mean", "round", "std", "var")


class Traced:
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return PROTOCOLS["ufunc"](ufunc, method, *inputs, **options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if not all(issubclass(kind, Traced | np.ndarray) for kind in types):
            return NotImplemented
        return PROTOCOLS["function"](function, args, options)


class Scalar(Traced):
    """A number that is not known. Asking whether it is true forks the trace."""

    def __init__(self, node: Node, kinds: Kinds) -> None:
        self.node, self.kinds = node, kinds

    def __bool__(self) -> bool:
        return active().decide(self.node)

    def __index__(self) -> int:
        if not all(kind is bool or np.dtype(kind).kind in "iu" for kind in self.kinds):
            active().refuse("it counts or indexes with a number that is not an integer")
        return active().count(self.node)

    def __float__(self) -> NoReturn:
        active().refuse("it hands its arguments to compiled code")

    __int__ = __complex__ = __float__

    def __hash__(self) -> NoReturn:
        active().refuse("it looks an argument up in a dict or a set")

    def __round__(self, digits: int | None = None) -> Any:
        if digits is None:
            return relabelled(np.rint(converted(self, float)), int)
        nearest: Any = np.round(self, digits)
        return Scalar(nearest.node, self.kinds)

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> Any:
        return other // self, other % self

    def __format__(self, spec: str) -> str:
        return repr(self)

    def __repr__(self) -> str:
        doubt("it turns an argument into text", unless_it_raises=True)
        return "?"

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` asks for this whenever the stand-in's own class is not the one in question."""
        if is_asked_by_user(type_test=True):
            doubt("it asks for the type of an argument", unless_it_raises=True)
        return Scalar

    def __copy__(self) -> "Scalar":
        return self

    def __deepcopy__(self, memo: Any) -> "Scalar":
        return self

    def __getitem__(self, key: Any) -> Any:
        if self.kinds[0] in PYTHON_KINDS:
            raise TypeError("a number is not subscriptable")
        return as_array(self)[key]

    def __iter__(self) -> Iterator[Any]:
        raise TypeError("a number is not iterable")

    def __getattr__(self, name: str) -> Any:
        if name == "__array_struct__" and is_asked_by_user():  # numpy is making an array of objects
            doubt("it passes an argument to a function that is not followed exactly")
        if name.startswith("_"):
            raise AttributeError(name)
        if hasattr(exemplar(self), name):
            return self if name == "real" else getattr(as_array(self), name)
        if isinstance(ufunc := getattr(np, name, None), np.ufunc):  # how numpy applies a ufunc to objects
            doubt("it computes on an array of objects")
            return lambda *others: ufunc(self, *others)
        raise AttributeError(name)


def _operator(ufunc: np.ufunc, *, reflected: bool = False) -> Callable[..., Any]:
    def method(self: Scalar, other: Any) -> Any:
        operands = (other, self) if reflected else (self, other)
        if isinstance(other, Scalar | Number | np.bool_):
            return PROTOCOLS["operator"](ufunc, *operands)
        if isinstance(other, np.ndarray):
            return ufunc(*operands)
        if isinstance(other, list | tuple) and self.kinds[0] not in PYTHON_KINDS:
            doubt("it combines a numpy number with a list")
        return NotImplemented

    return method


def _unary_operator(ufunc: np.ufunc) -> Callable[..., Any]:
    return lambda self: PROTOCOLS["operator"](ufunc, self)


for _name, _ufunc in OPERATORS.items():
    setattr(Scalar, f"__{_name}__", _operator(_ufunc))
    setattr(Scalar, f"__r{_name}__", _operator(_ufunc, reflected=True))
for _name, _ufunc in COMPARISONS.items():
    setattr(Scalar, f"__{_name}__", _operator(_ufunc))
for _name, _ufunc in UNARY_OPERATORS.items():
    setattr(Scalar, f"__{_name}__", _unary_operator(_ufunc))


class Array(Traced, np.ndarray):
    """An array whose elements are `Scalar`s or plain numbers, all of one of numpy's kinds."""

    def __getattribute__(self, name: str) -> Any:
        if name in _AS_FUNCTIONS:
            return lambda *args, **options: getattr(np, name)(self, *args, **options)
        if not (name.startswith("_") or name in _EXACT_ATTRIBUTES or name in vars(Array)):
            doubt(f"it uses an array's {name}")
        return super().__getattribute__(name)

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(_known(key))

    def __setitem__(self, key: Any, value: Any) -> None:
        boxed = _mapped(lambda x: converted(x, self.dtype.type), objects(value))
        if is_traced(key) and np.shape(key) == self.shape and boxed.ndim == 0 and _is_mask(key):
            key, boxed = ..., objects(where(key, boxed, self))
        objects(self)[_known(key)] = boxed[()] if boxed.ndim == 0 else boxed

    @property
    def dtype(self) -> Any:
        return np.dtype(kinds_of(objects(self).flat[0])[0] if self.size else float)

    def astype(self, dtype: Any, *, copy: bool = True) -> Any:  # type: ignore[override]
        kind = np.dtype(dtype).type
        if not copy and kind is self.dtype.type:
            return self
        return _mapped(lambda x: converted(x, kind), objects(self)).view(Array)

    def fill(self, value: Any) -> None:
        self[...] = value

    def item(self, *index: Any) -> Any:
        return as_python(objects(self).item(*index))

    def tolist(self) -> Any:
        return _mapped(as_python, objects(self)).tolist()


def kinds_of(element: Any) -> Kinds:
    return element.kinds if isinstance(element, Scalar) else (kind_of(element),)


def node_of(element: Any) -> Node:
    if isinstance(element, Scalar):
        return element.node
    kind = kind_of(element)
    if is_integer(dtype_of(kind)) and int(float(element)) != int(element):
        doubt("it computes with an integer that no float holds")
    return active().constant(element, dtype_of(kind))


def converted(element: Any, kind: Kind) -> Any:
    """One number as `kind(number)` gives it."""
    if not isinstance(element, Scalar):
        return element if type(element) is kind else np.asarray(element).astype(kind)[()]
    if element.kinds == (kind,):
        return element
    return Scalar(active().cast(element.node, dtype_of(kind)), (kind,))


def relabelled(element: Any, kind: Kind) -> Any:
    """A number that `kind` is known to hold exactly, as that kind."""
    return Scalar(element.node, (kind,)) if isinstance(element, Scalar) else kind(element)


def as_python(element: Any) -> Any:
    """One of numpy's numbers as its `item` gives it."""
    return relabelled(element, type(kinds_of(element)[0](1).item()))


def exemplar(value: Any) -> Any:
    """The value with each unknown number replaced by a 1 of its kind, to put questions about types to."""
    if isinstance(value, Scalar):
        if len(value.kinds) > 1:
            doubt("it depends on the type of a number, which varies")
        return value.kinds[0](1)
    if isinstance(value, Array):
        return _mapped(exemplar, objects(value)).astype(value.dtype)
    return type(value)(map(exemplar, value)) if type(value) in (list, tuple) else value


def where(test: Any, a: Any, b: Any) -> Any:
    def choose(test: Any, a: Any, b: Any) -> Any:
        kinds = promoted(frozenset([kinds_of(a), kinds_of(b)]), weak=True)
        if len(kinds) > 1:
            doubt("it depends on the type of a number, which varies")
        if not isinstance(test, Scalar):
            return converted(a if test else b, kinds[0])
        dtype, recording = dtype_of(kinds[0]), active()
        branches = (recording.cast(node_of(branch), dtype) for branch in (a, b))
        return Scalar(recording.apply("where", test.node, *branches, dtype=dtype), kinds[:1])

    return wrap(np.frompyfunc(choose, 3, 1)(objects(test), objects(a), objects(b)))


def is_traced(value: Any) -> bool:
    if isinstance(value, Traced):
        return True
    if isinstance(value, list | tuple):
        return any(map(is_traced, value))
    # Series and plain arrays of objects can hold scalars too.
    holds_objects = hasattr(type(value), "dtype") and value.dtype == np.dtype(object)
    return holds_objects and any(isinstance(x, Scalar) for x in np.ravel(value))


def objects(value: Any) -> Any:
    """A plain array of objects, on which numpy does not call us back. Each keeps its kind."""
    if isinstance(value, Scalar | Number):
        boxed = np.empty((), object)
        boxed[()] = value
        return boxed
    if isinstance(value, list | tuple) and is_traced(value):
        return _of_one_kind(np.stack([objects(item) for item in value]))
    if isinstance(value, np.ndarray) and type(value) not in (np.ndarray, Array):
        doubt(f"it computes with a {type(value).__name__}")
    plain = np.asarray(value)
    if plain.dtype == object:
        return plain
    return np.fromiter(plain.flat, object, plain.size).reshape(plain.shape)


def as_array(value: Any) -> Any:
    return value if isinstance(value, Array) else _of_one_kind(objects(value)).view(Array)


def wrap(value: Any) -> Any:
    """What numpy made of arrays of objects, as the user's code should see it."""
    if type(value) in (list, tuple):
        return type(value)(map(wrap, value))
    if not (type(value) is np.ndarray and value.dtype == object):
        return value
    if value.size and all(isinstance(x, bool | np.bool_) for x in value.flat):
        return value.astype(bool)
    return as_array(value)


def _of_one_kind(elements: Any) -> Any:
    options = frozenset(map(kinds_of, elements.flat))
    kinds = promoted(options, weak=False) if options else ()
    if len(kinds) > 1:
        doubt("it depends on the type of a number, which varies")
    if options <= {kinds[:1]}:
        return elements
    return _mapped(lambda x: converted(x, kinds[0]), elements)


def _mapped(function: Callable[[Any], Any], elements: Any) -> Any:
    return np.fromiter(map(function, elements.flat), object, elements.size).reshape(elements.shape)


def _is_mask(key: Any) -> bool:
    return all(kinds_of(element)[0] in (bool, np.bool_) for element in objects(key).flat)


def _known(key: Any) -> Any:
    """An index with its unknown parts decided, by forking."""
    if isinstance(key, tuple):
        return tuple(map(_known, key))
    if not is_traced(key):
        return key
    elements = objects(key)
    decide = bool if _is_mask(key) else operator.index
    return np.array([decide(element) for element in elements.flat]).reshape(elements.shape)[()]
