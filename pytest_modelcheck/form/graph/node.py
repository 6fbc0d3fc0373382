"""The graph: every operation that the code performs, with nothing simplified away."""

import linecache
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import islice
from types import CodeType
from typing import NamedTuple

from .dtypes import SMALLEST_NORMAL, WRAPS_AT, DType, holds_all_of, is_integer, rounded

# float32 keeps any decimal of this many digits. Few floats are by chance a ratio of integers this small.
_SHORT_DECIMAL, _SMALL_INTEGER = 6, 100


class Site(NamedTuple):
    """The instruction of the user's code that made a node."""

    code: CodeType
    offset: int

    def locate(self) -> tuple[int, str]:
        """The line number and the text of the sub-expression, which is empty without a source file."""
        first, last, start, end = next(islice(self.code.co_positions(), self.offset // 2, None))
        if first is None or last is None:
            return self.code.co_firstlineno, ""
        lines = [linecache.getline(self.code.co_filename, n).encode() for n in range(first, last + 1)]
        lines[-1] = lines[-1][:end]
        lines[0] = lines[0][start:]
        return first, " ".join(b" ".join(lines).decode(errors="replace").split())


@dataclass(eq=False, slots=True, repr=False)
class Node:
    """An operation on other nodes. An `input` holds its column in `value`, a `constant` its number.

    Truth is 1 and falsehood 0. A path on which the code raises has the value NaN. `dtype` is the format of
    the result: exact readings ignore it, and the others round or wrap to it.
    """

    op: str
    args: tuple["Node", ...] = ()
    value: float = 0.0
    site: Site | None = None
    expansion: "Node | None" = None
    dtype: DType = "float64"

    def __add__(self, other: "Node | float") -> "Node":
        return make("add", self, other)

    def __sub__(self, other: "Node | float") -> "Node":
        return make("subtract", self, other)

    def __mul__(self, other: "Node | float") -> "Node":
        return make("multiply", self, other)

    def __truediv__(self, other: "Node | float") -> "Node":
        return make("divide", self, other)

    def __neg__(self) -> "Node":
        return make("negative", self)


def make(op: str, *args: Node | float, dtype: DType = "float64") -> Node:
    return Node(op, tuple(a if isinstance(a, Node) else constant(a) for a in args), dtype=dtype)


def constant(number: float, dtype: DType = "float64") -> Node:
    """A narrow float is held as the plainest number that rounds to it, which is the one that was meant."""
    value = float(number)
    if dtype in SMALLEST_NORMAL and math.isfinite(stored := rounded(value, dtype)) and stored:
        value = next(plain for plain in _plain_numbers_near(value) if rounded(plain, dtype) == stored)
    return Node("constant", value=value, dtype=dtype)


def _plain_numbers_near(value: float) -> Iterator[float]:
    """Short decimals, then such numbers as 2/3 and 2π, then long decimals."""
    decimals = (float(f"{value:.{digits}e}") for digits in range(17))
    yield from islice(decimals, _SHORT_DECIMAL)
    for unit in (1, math.pi):
        ratio = Fraction(value / unit).limit_denominator(_SMALL_INTEGER)
        if abs(ratio.numerator) <= _SMALL_INTEGER:
            yield unit * ratio.numerator / ratio.denominator
    yield from decimals


def cast(
    node: Node,
    dtype: DType,
    step: Callable[..., Node] = make,
    number: Callable[[float, DType], Node] = constant,
) -> Node:
    """The node converted as numpy converts. `step` and `number` make the nodes that this takes."""
    if holds_all_of(dtype, node.dtype):
        return node
    if dtype == "bool":
        return step("logical_not", step("equal", node, number(0, "float64"), dtype=dtype), dtype=dtype)
    if node.op == "constant":
        lowest, beyond = WRAPS_AT.get(dtype, (-math.inf, math.inf))
        value = float(rounded(node.value, node.dtype))
        if not is_integer(dtype) or (value.is_integer() and lowest <= value < beyond):
            return number(value, dtype)
    if is_integer(dtype) and not is_integer(node.dtype):
        up, down = (step(op, node, dtype="int") for op in ("ceil", "floor"))
        is_negative = step("less", node, number(0, "float64"), dtype="bool")
        return cast(step("where", is_negative, up, down, dtype="int"), dtype, step, number)
    return step("cast", node, dtype=dtype)


def in_order(roots: Iterable[Node], parts: Callable[[Node], Sequence[Node]] = lambda n: n.args) -> list[Node]:
    """Every node that the roots need, each after its parts. Iterative, since loops make deep graphs."""
    ordered: dict[Node, None] = {}
    pending = [(root, False) for root in reversed(list(roots))]
    while pending:
        node, ready = pending.pop()
        if ready:
            ordered[node] = None
        elif node not in ordered:
            pending.append((node, True))
            pending.extend((part, False) for part in reversed(parts(node)))
    return list(ordered)


@dataclass(eq=False)
class Graph:
    """The outputs of a traced function.

    `computed` also has the nodes that no output uses, which can still raise. The graph holds only for the
    declared values of the `assumed` columns. Where `is_surrogate`, our formula stands for a library's
    algorithm: the two agree in exact arithmetic, but round differently.

    `doubt` is a reason why the graph may not be the function. Such a graph may steer a search, but it
    proves nothing and overrules no value that the function gives.
    """

    outputs: Sequence[Node]
    computed: Sequence[Node] = ()
    assumed: frozenset[int] = frozenset()
    is_surrogate: bool = False
    doubt: str = ""
    plans: dict[str, list[Node]] = field(default_factory=dict, init=False)

    @cached_property
    def nodes(self) -> list[Node]:
        return in_order([*self.computed, *self.outputs])

    @cached_property
    def constants(self) -> list[float]:
        return [n.value for n in self.nodes if n.op == "constant" and math.isfinite(n.value)]


class Meaning(NamedTuple):
    """The number that a float stands for: `ratio` times π to the `pi_power`."""

    ratio: Fraction
    pi_power: int = 0
    is_rounded: bool = False


@lru_cache(maxsize=4096)
def meaning(number: float) -> Meaning:
    """Read a finite float as it was meant: 0.1 is a tenth, 0.333... a third and 6.283... is 2π."""
    decimal = Fraction(repr(number))
    if number.is_integer() or float(f"{number:.11e}") == number:
        return Meaning(decimal)
    for pi_power in (0, 1, -1):
        ratio = Fraction(number / math.pi**pi_power).limit_denominator(1000)
        is_near = abs(float(ratio) * math.pi**pi_power - number) <= 2 * math.ulp(number)
        if is_near and 0 < abs(ratio.numerator) <= 100_000:
            return Meaning(ratio, pi_power)
    return Meaning(decimal, is_rounded=True)
