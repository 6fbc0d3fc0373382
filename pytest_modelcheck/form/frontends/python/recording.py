"""Record operations as the code runs, and run it again for each way that its conditions can go."""

import dis
import inspect
import math
import sys
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, NoReturn

import numpy as np

from ...graph.dtypes import DType
from ...graph.floats import Floats
from ...graph.intervals import enclose
from ...graph.node import Graph, Node, Site, cast, constant, in_order
from ..verification import CannotTrace

MOST_NODES = 20_000
MOST_PATHS = 128
_MOST_STEPS = 20 * MOST_NODES
_MOST_COUNTS = 64
# The settings of `np.errstate` under which a step always gives its value.
_GOES_ON = frozenset({"ignore", "warn"})

# Never copied or re-bound: their work is done in C, or by our stand-ins.
LIBRARIES = sys.stdlib_module_names | {
    *(
        "numpy",
        "scipy",
        "pandas",
        "polars",
        "sklearn",
        "statsmodels",
        "torch",
        "jax",
        "jaxlib",
        "numpyro",
        "pytensor",
        "numba",
        "sympy",
        "pint",
    ),
    *("xgboost", "lightgbm", "hypothesis", "pytest", "_pytest", "pytest_modelcheck"),
}


class _OutsideDomain(BaseException):
    """This path is taken only by values that the domain does not have."""


def module_of(value: object) -> str:
    """The module that defines a class or a function. Compiled ones may name none."""
    module = getattr(value, "__module__", None)
    return module if isinstance(module, str) else "builtins"


def is_library(module: str | None) -> bool:
    return module != "__main__" and (module or "").partition(".")[0] in LIBRARIES


class Recording:
    """The nodes of one trace. `low` and `high` bound its inputs."""

    def __init__(self, low: Floats, high: Floats) -> None:
        self.is_surrogate = False
        self._low, self._high = low, high
        self._nodes: dict[object, Node] = {}
        self._assumed: set[int] = set()
        self._forced: Sequence[bool] = ()
        self._trail: dict[Node, bool] = {}
        self._paths = self._steps = 0
        self._refusal: str | None = None
        self._doubt = self._doubt_if_returned = ""

    def input(self, column: int, dtype: DType) -> Node:
        return self._nodes.setdefault((column, dtype), Node("input", value=column, dtype=dtype))

    def constant(self, number: float, dtype: DType = "float64") -> Node:
        key = float(number).hex(), dtype
        if key not in self._nodes:
            self._nodes[key] = constant(number, dtype)
        return self._nodes[key]

    def cast(self, node: Node, dtype: DType) -> Node:
        return cast(node, dtype, self.apply, self.constant)

    def apply(self, op: str, *args: Node, dtype: DType) -> Node:
        self._steps += 1
        if len(self._nodes) > MOST_NODES or self._steps > _MOST_STEPS:
            self.refuse(f"it takes over {MOST_NODES:,} operations")
        if not _GOES_ON.issuperset(np.geterr().values()):
            self.doubt("it has numpy raise on floating-point errors")
        key = op, args, dtype
        if key not in self._nodes:
            self._nodes[key] = Node(op, args, site=_user_site(), dtype=dtype)
        return self._nodes[key]

    def decide(self, condition: Node) -> bool:
        """The way that a condition goes on the path being run."""
        if condition not in self._trail:
            depth = len(self._trail)
            if depth >= MOST_PATHS:
                self.refuse("it loops until a condition on its arguments is met")
            self._trail[condition] = self._forced[depth] if depth < len(self._forced) else True
        return self._trail[condition]

    def count(self, node: Node) -> int:
        """The integer that a node is on this path, as `range` or an index needs it."""
        bounds = enclose(Graph([node]), self._low[None], self._high[None], [node])
        low, high = bounds.low.item(), bounds.high.item()
        if not high - low < _MOST_COUNTS:
            self.refuse("it counts or indexes with an argument that has many values")
        self._assumed.update(int(n.value) for n in in_order([node]) if n.op == "input")
        for integer in range(math.ceil(low), math.floor(high) + 1):
            if self.decide(self.apply("selects", node, self.constant(integer), dtype="bool")):
                return integer
        raise _OutsideDomain

    def doubt(self, reason: str) -> None:
        """Go on, but the graph may not be the function."""
        self._doubt = self._doubt or reason

    def doubt_unless_it_raises(self, reason: str) -> None:
        """For what is harmless on the way to a `raise`, such as wording its message."""
        self._doubt_if_returned = reason

    def refuse(self, reason: str) -> NoReturn:
        self._refusal = self._refusal or reason
        raise CannotTrace(self._refusal)

    def graph(self, run: Callable[[], list[Node]]) -> Graph:
        """Join every path through `run` into one graph."""
        token = _ACTIVE.set(self)
        try:
            outputs = self._explore(run, [])
        finally:
            _ACTIVE.reset(token)
        if outputs is None:
            raise CannotTrace("it raises on every path")
        computed = list(self._nodes.values())
        return Graph(outputs, computed, frozenset(self._assumed), self.is_surrogate, self._doubt)

    def _explore(self, run: Callable[[], list[Node]], forced: list[bool]) -> list[Node] | None:
        outputs = self._run_path(run, forced)
        conditions, taken = list(self._trail), list(self._trail.values())
        for depth in reversed(range(len(forced), len(conditions))):
            outputs = self._join(conditions[depth], outputs, self._explore(run, [*taken[:depth], False]))
        return outputs

    def _run_path(self, run: Callable[[], list[Node]], forced: list[bool]) -> list[Node] | None:
        self._paths += 1
        if self._paths > MOST_PATHS:
            self.refuse(f"it has over {MOST_PATHS} paths through its conditions")
        self._forced, self._trail, self._doubt_if_returned = forced, {}, ""
        try:
            outputs = run()
            self.doubt(self._doubt_if_returned)
        except _OutsideDomain:
            outputs = None
        except Exception as error:
            if not _is_deliberate(error):
                self.refuse(f"it needs real numbers ({type(error).__name__})")
            outputs = None
        if self._refusal:  # a bare `except`, or C code, swallowed the signal
            raise CannotTrace(self._refusal)
        return outputs

    def _join(self, condition: Node, yes: list[Node] | None, no: list[Node] | None) -> list[Node] | None:
        if yes is None and no is None:
            return None
        raises = [self.constant(math.nan)] * len(yes or no or ())
        yes, no = yes or raises, no or raises
        if len(yes) != len(no):
            self.refuse("the size of its output varies")
        joined = [
            self.apply("where", condition, a, b, dtype=a.dtype if a.dtype == b.dtype else "float64")
            for a, b in zip(yes, no, strict=True)
        ]
        for node in joined:
            node.site = condition.site
        return joined


_ACTIVE: ContextVar[Recording] = ContextVar("recording")


def active() -> Recording:
    if (recording := _ACTIVE.get(None)) is None:
        raise CannotTrace("it computes on another thread, or keeps its arguments between calls")
    return recording


def doubt(reason: str, *, unless_it_raises: bool = False) -> None:
    """Note a doubt about the trace in progress. A debugger may look at a stand-in outside any."""
    if (recording := _ACTIVE.get(None)) is not None:
        (recording.doubt_unless_it_raises if unless_it_raises else recording.doubt)(reason)


def call_library(function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """Call a library's function for the user's code, so that what it asks a stand-in is not taken as ours."""
    return function(*args, **options)


def is_asked_by_user(*, type_test: bool = False) -> bool:
    """Whether the stand-in that calls this is being probed by the user's code, or by a library for it.

    Copied code has an `isinstance` of ours, so a `type_test` straight from it is numpy ordering operands.
    """
    frame = inspect.currentframe()
    for _ in range(2):
        frame = frame and frame.f_back
    is_copy = frame is not None and frame.f_builtins.get("isinstance") is not isinstance
    if type_test and frame is not None and (is_copy or frame.f_code is call_library.__code__):
        return False
    while frame is not None and frame.f_code is not call_library.__code__:
        module = frame.f_globals.get("__name__", "")
        if module.startswith("pytest_modelcheck."):
            return False
        if not is_library(module):
            break
        frame = frame.f_back
    return True


def _user_site() -> Site | None:
    frame = inspect.currentframe()
    while frame is not None and frame.f_code is not Recording.graph.__code__:
        if not is_library(frame.f_globals.get("__name__")):
            return Site(frame.f_code, frame.f_lasti)
        frame = frame.f_back
    return None


def _is_deliberate(error: Exception) -> bool:
    """Whether the user's own `raise` or `assert` made this error, and not a stumble over our stand-ins."""
    traceback = error.__traceback__
    while traceback is not None and traceback.tb_next is not None:
        traceback = traceback.tb_next
    if traceback is None or isinstance(error, TypeError) or error.__context__ is not None:
        return False
    frame = traceback.tb_frame
    is_raise = dis.opname[frame.f_code.co_code[traceback.tb_lasti]] == "RAISE_VARARGS"
    return is_raise and not is_library(frame.f_globals.get("__name__"))
