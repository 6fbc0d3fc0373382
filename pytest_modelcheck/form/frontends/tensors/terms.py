"""Arrays of graph nodes, in terms of which the operations of torch and of JAX are both written out."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...graph.dtypes import EPSILON, DType, is_integer
from ...graph.node import Node, Site, cast, constant
from ...graph.operations import TRUTHS
from ..verification import CannotTrace

# Beyond this, the library's own batches are far quicker than a graph, and intervals are too wide to prove.
MOST_NODES = 5_000
# The operations whose meaning on integers is their meaning on real numbers, until they wrap.
_ON_INTEGERS = {"add", "subtract", "multiply", "negative", "absolute", "sign", "power", "remainder"}
_ON_TRUTHS = {"add": "logical_or", "multiply": "logical_and"}
_ON_ANY_DTYPE = TRUTHS | {"maximum", "minimum", "where"}


class TooLarge(CannotTrace):
    pass


class Builder:
    """Makes each distinct node once. New ones are attributed to `site`."""

    def __init__(self) -> None:
        self.site: Site | None = None
        self._nodes: dict[object, Node] = {}
        self._work = 0

    def spend(self, steps: int) -> None:
        """Count work before it is done, so that a large network is given up at once."""
        self._work += steps
        # Every path through the code is lowered anew, so there are more steps than nodes.
        if len(self._nodes) + steps > MOST_NODES or self._work > 10 * MOST_NODES:
            raise TooLarge(f"it takes over {MOST_NODES:,} operations")

    def step(self, op: str, *args: Node, dtype: DType) -> Node:
        if op == "where" and args[0].op == "constant":
            return args[1] if args[0].value else args[2]
        if op == "maximum" and args[0].op == "constant" and args[0].value == -math.inf:
            return args[1]
        if op == "equal" and args[0] is args[1]:  # how both libraries test for NaN
            return self.step("logical_not", self.step("isnan", args[0], dtype=dtype), dtype=dtype)
        if (op, args, dtype) not in self._nodes:
            self._nodes[op, args, dtype] = Node(op, args, site=self.site, dtype=dtype)
        return self._nodes[op, args, dtype]

    def number(self, value: float, dtype: DType) -> Node:
        key = (float(value).hex(), dtype)
        if key not in self._nodes:
            self._nodes[key] = constant(value, dtype)
        return self._nodes[key]

    def either(self, test: Node, yes: Sequence[Node], no: Sequence[Node]) -> list[Node]:
        """The outputs of two paths through the code, joined. A path that raises has none."""
        raises = [self.number(math.nan, "float64")] * max(len(yes), len(no))
        if len(yes or raises) != len(no or raises):
            raise CannotTrace("the size of its output varies")
        pairs = zip(yes or raises, no or raises, strict=True)
        return [
            self.step("where", test, a, b, dtype=a.dtype if a.dtype == b.dtype else "float64")
            for a, b in pairs
        ]

    def constants(self, values: Any, dtype: DType) -> "Terms":
        if not (dtype in EPSILON or is_integer(dtype)):
            raise CannotTrace(f"it computes in {dtype}")
        return self.each(lambda value: self.number(value, dtype), dtype, np.asarray(values, float))

    def inputs(self, columns: NDArray[np.intp], dtype: DType) -> "Terms":
        given = "int" if is_integer(dtype) else "float64"

        def input_of(column: int) -> Node:
            return self._nodes.setdefault(column, Node("input", value=column, dtype=given))

        return self.each(input_of, given, columns).astype(dtype)

    def each(self, make: Callable[..., Node], dtype: DType, *arrays: NDArray[Any]) -> "Terms":
        nodes = np.empty(np.broadcast_shapes(*(array.shape for array in arrays)), object)
        self.spend(nodes.size)
        np.frompyfunc(make, len(arrays), 1)(*arrays, out=nodes)
        return Terms(self, nodes, dtype)


class Terms:
    """An array of nodes of one dtype. A number in an operation takes that dtype."""

    def __init__(self, builder: Builder, nodes: Any, dtype: DType) -> None:
        self.builder, self.nodes, self.dtype = builder, np.asarray(nodes, object), dtype
        self.shape, self.ndim = self.nodes.shape, self.nodes.ndim

    def like(self, nodes: Any) -> "Terms":
        return Terms(self.builder, nodes, self.dtype)

    def astype(self, dtype: DType) -> "Terms":
        if dtype == self.dtype:
            return self
        if not (dtype in EPSILON or is_integer(dtype)):
            raise CannotTrace(f"it computes in {dtype}")
        builder = self.builder
        return builder.each(lambda node: cast(node, dtype, builder.step, builder.number), dtype, self.nodes)

    def __add__(self, other: "Operand") -> "Terms":
        return apply("add", self, other)

    def __sub__(self, other: "Operand") -> "Terms":
        return apply("subtract", self, other)

    def __mul__(self, other: "Operand") -> "Terms":
        return apply("multiply", self, other)

    def __truediv__(self, other: "Operand") -> "Terms":
        return apply("divide", self, other)

    def __neg__(self) -> "Terms":
        return apply("negative", self)


Operand = Terms | float
Rule = Callable[..., Terms]


def apply(op: str, *operands: Operand) -> Terms:
    """One operation of the graph, element by element."""
    last = next(x for x in reversed(operands) if isinstance(x, Terms))
    builder, dtype = last.builder, last.dtype
    op = _ON_TRUTHS.get(op, op) if dtype == "bool" else op
    is_exact = op in _ON_ANY_DTYPE or dtype in EPSILON or (dtype != "bool" and op in _ON_INTEGERS)
    if not is_exact:
        raise CannotTrace(f"it computes {op} in {dtype}")
    arrays = [(x if isinstance(x, Terms) else builder.constants(x, dtype)).nodes for x in operands]
    result = "bool" if op in TRUTHS else dtype
    return builder.each(lambda *args: builder.step(op, *args, dtype=result), result, *arrays)


def rule(op: str) -> Rule:
    return lambda *operands: apply(op, *operands)


def where(test: Terms, yes: Operand, no: Operand) -> Terms:
    return apply("where", test, yes, no)


def less(a: Operand, b: Operand) -> Terms:
    return apply("less", a, b)


def differs(a: Terms, b: Operand) -> Terms:
    return apply("logical_not", apply("equal", a, b))


def truncated(x: Terms) -> Terms:
    return where(less(x, 0), apply("ceil", x), apply("floor", x))


def power(base: Terms, exponent: Terms) -> Terms:
    is_count = all(node.op == "constant" and node.value >= 0 for node in exponent.nodes.flat)
    if base.dtype not in EPSILON and not is_count:
        raise CannotTrace("it raises an integer to a power that may be negative")
    return apply("power", base, exponent.astype(base.dtype))


def truths(x: Terms) -> Terms:
    if x.dtype != "bool":
        raise CannotTrace("it works on the bits of a number")
    return x


def _on_truths(function: Rule) -> Rule:
    return lambda *operands: function(*map(truths, operands))


_SAME_NAME = "exp log log1p expm1 sqrt sin cos tan sinh cosh tanh erf erfc sign floor ceil"
# By the name that an operation has in both libraries.
ELEMENTWISE: dict[str, Rule] = {
    **{name: rule(name) for name in _SAME_NAME.split()},
    **{f"a{name}": rule(f"arc{name}") for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")},
    "add": rule("add"),
    "sub": rule("subtract"),
    "mul": rule("multiply"),
    "div": rule("divide"),
    "neg": rule("negative"),
    "abs": rule("absolute"),
    "pow": power,
    "rsqrt": lambda x: apply("divide", 1, apply("sqrt", x)),
    "exp2": lambda x: apply("power", 2, x),
    "lgamma": rule("gammaln"),
    "digamma": rule("psi"),
    "igamma": rule("gammainc"),
    "igammac": rule("gammaincc"),
}
COMPARISONS: dict[str, Rule] = {
    "eq": rule("equal"),
    "ne": differs,
    "lt": less,
    "le": rule("less_equal"),
    "gt": lambda a, b: less(b, a),
    "ge": lambda a, b: apply("less_equal", b, a),
}
BITWISE: dict[str, Rule] = {
    **{name: _on_truths(rule(f"logical_{name}")) for name in ("and", "or", "not")},
    "xor": _on_truths(differs),
}


def fmod(a: Terms, b: Terms) -> Terms:
    """The remainder with the sign of `a`."""
    size = apply("remainder", apply("absolute", a), apply("absolute", b))
    return where(less(a, 0), -size, size)


def reduced(op: str, x: Terms, axes: Sequence[int], *, keeps: bool = False) -> Terms:
    """`x` folded by a binary operation along these axes."""
    axes = sorted(axis % x.ndim for axis in axes) if x.ndim else []
    rest = [size for axis, size in enumerate(x.shape) if axis not in axes]
    rows = np.moveaxis(x.nodes, axes, range(len(axes))).reshape(-1, *rest)
    total = reduce(rule(op), (x.like(row) for row in rows))
    return total.like(np.expand_dims(total.nodes, axes)) if keeps else total


def accumulated(op: str, x: Terms, axis: int) -> Terms:
    """The running total by a binary operation along an axis."""
    totals: list[Terms] = []
    for row in np.moveaxis(x.nodes, axis, 0):
        totals.append(apply(op, totals[-1], x.like(row)) if totals else x.like(row))
    return x.like(np.stack([total.nodes for total in totals], axis))


def matmul(a: Terms, b: Terms) -> Terms:
    """The product of two matrices, or of two stacks of them."""
    return reduced("add", a.like(a.nodes[..., None]) * b.like(b.nodes[..., None, :, :]), [-2])


def rearranged(move: Callable[[list[Any]], list[Any]], operands: Sequence[Terms]) -> list[Terms]:
    """The results of an operation that only moves elements, found by running it on their numbers.

    `move` runs twice, on two numberings. A place that has the same value both times holds a constant.
    """
    pool = np.concatenate([operand.nodes.ravel() for operand in operands])
    starts = np.cumsum([0, *(operand.nodes.size for operand in operands)])
    labels = [
        np.arange(start, start + operand.nodes.size).reshape(operand.shape)
        for start, operand in zip(starts, operands, strict=False)
    ]
    builder, dtype = operands[0].builder, operands[0].dtype

    def found(first: float, second: float) -> Node:
        if second == first + 1:
            node: Node = pool[int(first)]
            return cast(node, dtype, builder.step, builder.number)
        return builder.number(first, dtype)

    pairs = zip(move(labels), move([label + 1 for label in labels]), strict=True)
    return [operands[0].like(np.frompyfunc(found, 2, 1)(first, second)) for first, second in pairs]
