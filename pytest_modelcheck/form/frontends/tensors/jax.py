"""Functions written in JAX.

JAX compiles for each new shape, and an eager `scan` or `cond` compiles at every call. So batches have one
length, and are compiled once. Single points go to the function as it is, unless it has such control flow.
"""

import math
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from types import FrameType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import get_opaque_trace_state
from numpy.typing import NDArray

from ...box import Box
from ...graph.floats import Floats
from ...graph.node import Node
from ...outputs import parts_of, rows_of
from ...space import LeafValues, Prepare, Space
from ..base import Evaluate, Recipe, watching_calls
from ..verification import CannotTrace
from . import jaxpr
from .base import Convention, TensorFrontend
from .paths import Branches, join_paths
from .terms import Builder, Terms

# The length of every batch. A single point costs a whole one, and a longer one would save little dispatch.
_BATCH = 128
_CONTROL_FLOW = frozenset({"scan", "while", "cond", "custom_linear_solve"})
# XLA would turn log(exp(x)) into x, and so hide an overflow that the user's own call has.
_AS_WRITTEN = {"xla_disable_hlo_passes": "algsimp"}
# For all but large networks, optimising the machine code takes longer than it saves.
_UNOPTIMISED = {"xla_backend_optimization_level": 0}
_MANY_WEIGHTS = 10_000
# A traced array answers these with text or an error, which code may go on from.
_PEEKS = {"__repr__", "__str__", "__format__", "__float__", "__int__", "__index__", "__array__"}
_PEEKS |= {"item", "tolist", "tobytes"}

# Several times quicker than `jax.device_put`.
_to_device = jax.jit(lambda array: array)


class JaxFrontend(TensorFrontend):
    library = "jax"
    trusted = ("jax", "jaxlib", "numpyro")

    def __init__(self, recipe: Recipe, space: Space, box: Box, convention: Convention) -> None:
        super().__init__(recipe, space, box, convention)
        self._compiled: dict[object, Callable[..., Any]] = {}
        self._is_traceable = self._is_compiled = False
        self._options: dict[str, object] = {**_AS_WRITTEN}

    @staticmethod
    def integer_dtype() -> str:
        return str(jax.dtypes.canonicalize_dtype(int))

    @staticmethod
    def float_dtypes() -> list[str]:
        return [str(jax.dtypes.canonicalize_dtype(float))]

    def tensor(self, array: Any, dtype: str) -> Any:
        return _to_device(np.asarray(array, dtype))

    def stack(self, members: list[Any]) -> Any:
        return jnp.stack(jnp.broadcast_arrays(*members), axis=-1).astype(self.convention.dtype)

    def follows(self, point: Floats) -> bool:
        forms, branches = {key: (self.shape_of(key), x) for key, x in self.inputs.items()}, Branches([])
        try:
            closed = self._record(point, forms, branches)
        except (Exception, CannotTrace) as error:
            return bool(branches.conditions) or isinstance(error, jax.errors.TracerBoolConversionError)
        if branches.conditions:
            return True  # an eager gradient can follow a branch on an argument, and a compiled batch cannot
        names = [equation.primitive.name for equation in closed.eqns]
        self._is_traceable = not (self.doubt or self.space.tables or self.space.pools)
        self._is_compiled = self._is_traceable and not _CONTROL_FLOW.isdisjoint(names)
        if sum(map(np.size, closed.consts)) < _MANY_WEIGHTS:
            self._options |= _UNOPTIMISED
        return True

    def _record(
        self, point: Floats, inputs: Mapping[str, tuple[tuple[int, ...], str]], branches: Branches
    ) -> Any:
        """The jaxpr of one path's conditions and then its outputs, from inputs of these shapes and dtypes."""
        doubts: list[str] = []

        def outputs(*given: Any) -> list[Any]:
            try:
                with _deciding(branches):
                    parts = self._parts(point, dict(zip(inputs, given, strict=True)))
            except Exception as error:
                *_, (frame, _) = traceback.walk_tb(error.__traceback__)
                if not (branches.conditions and _is_users(frame)) or isinstance(error, TypeError):
                    raise  # a real array might not have caused it
                parts = []
                doubts.clear()  # a message that shows a value leaves no mark on the output
            return [*branches.conditions, *parts]

        with _watching(doubts):
            closed = jax.make_jaxpr(outputs)(*(jax.ShapeDtypeStruct(*form) for form in inputs.values()))
        self.doubt = self.doubt or next(iter(doubts), "")
        return closed

    def _parts(self, point: Floats, tensors: Mapping[str, Any]) -> list[Any]:
        return [jnp.asarray(part) for part in parts_of(self.run(point, tensors))]

    def call_at(self, point: Floats) -> Any:
        if not self._is_compiled:
            return super().call_at(point)
        return [part[0] for part in self._in_chunks(self._parts, self.rounded(point[None]))]

    def batchers(self) -> list[Evaluate]:
        if self.space.tables:
            return [self.of_table]
        return [partial(self.by_setting, self._batch)] if self._is_traceable else []

    def padded(self, count: int) -> NDArray[np.intp]:
        """A power of 4, so that few lengths are compiled."""
        return np.arange(4 ** math.ceil(math.log(count, 4))) % count

    def _batch(self, points: Floats) -> Floats:
        return rows_of(self._in_chunks(self._parts, points), len(points))

    def _in_chunks(self, function: Callable[..., list[Any]], points: Floats, *more: Floats) -> list[Any]:
        """`function(point, tensors, *more)` at each of some points that share their settings."""
        key = (function.__name__, self.settings(points[0]).tobytes())
        if key not in self._compiled:
            mapped = jax.vmap(partial(function, points[0].copy()))
            self._compiled[key] = jax.jit(mapped, compiler_options=self._options)
        rows = np.minimum(np.arange(len(points) + -len(points) % _BATCH), len(points) - 1)
        arrays = {k: x.astype(self.holding(x, self.inputs[k])) for k, x in self.arrays(points[rows]).items()}
        chunks = [
            self._compiled[key]({k: x[part] for k, x in arrays.items()}, *(x[rows[part]] for x in more))
            for part in (slice(start, start + _BATCH) for start in range(0, len(rows), _BATCH))
        ]
        return [np.concatenate(parts)[: len(points)] for parts in zip(*chunks, strict=True)]

    def kinks(self) -> Recipe:
        def recipe(values: LeafValues, prepare: Prepare) -> list[Any]:
            return jaxpr.kinks(jax.make_jaxpr(lambda: parts_of(self.recipe(values, prepare)))())

        return recipe

    def in_inputs(self, points: Floats, weights: Floats, batcher: Evaluate | None) -> Floats:
        if self._is_traceable:
            found = self._in_chunks(self._pull_back, points, weights)
        else:
            tensors = [self.tensors({k: x[0] for k, x in self.arrays(p[None]).items()}) for p in points]
            found = list(zip(*map(self._pull_back, points, tensors, weights), strict=True))
        return self.by_column(dict(zip(self.float_inputs, found, strict=True)), len(points))

    def _pull_back(self, point: Floats, tensors: Mapping[str, Any], weights: Any) -> list[Any]:
        def outputs(*leaves: Any) -> Any:
            parts = self._parts(point, {**tensors, **dict(zip(self.float_inputs, leaves, strict=True))})
            return jnp.concatenate([part.astype(float).ravel() for part in parts])

        values, pull_back = jax.vjp(outputs, *(tensors[key] for key in self.float_inputs))
        return list(pull_back(jnp.asarray(weights, values.dtype)))

    def in_matrix(self, function: Callable[[Any], Any], matrix: Any, weights: Floats) -> Floats:
        def outputs(given: Any) -> Any:
            return jnp.hstack(
                [part.astype(float).reshape(len(given), -1) for part in parts_of(function(given))]
            )

        values, pull_back = jax.vjp(outputs, matrix)
        return np.asarray(pull_back(jnp.asarray(weights, values.dtype))[0])

    def lowered(self, point: Floats, inputs: Mapping[str, Terms], builder: Builder) -> list[Node]:
        forms = {key: (terms.shape, terms.dtype) for key, terms in inputs.items()}

        def lower_path(branches: Branches) -> tuple[list[Node], list[Node]]:
            results = jaxpr.lower(self._record(point, forms, branches), list(inputs.values()), builder)
            nodes = [node for result in results for node in jaxpr.as_terms(result, builder).nodes.flat]
            return nodes[: len(branches.conditions)], nodes[len(branches.conditions) :]

        try:
            return join_paths(lower_path, builder)
        except jax.errors.TracerBoolConversionError as error:
            raise CannotTrace("it branches in Python under jax.grad; jnp.where can be traced") from error


def _is_users(frame: FrameType | None) -> bool:
    package = frame and frame.f_globals.get("__name__", "").partition(".")[0]
    return package not in (*JaxFrontend.trusted, "pytest_modelcheck", "numpy", None)


@contextmanager
def _deciding(branches: Branches) -> Iterator[None]:
    """Leave to `branches` each `if` of the user's on an array of the trace that is under way.

    JAX has no hook for that, so its method is replaced meanwhile. Any other trace, such as another thread's
    or that of an inner `jit`, which JAX would keep, still gets JAX's own.
    """
    ours, own_method = get_opaque_trace_state(), jax.core.Tracer.__bool__

    def truth(array: Any) -> bool:
        if array.size == 1 and get_opaque_trace_state() == ours and _is_users(sys._getframe(1)):
            return branches.decide(array.astype(bool))
        return own_method(array)  # type: ignore[no-any-return]

    jax.core.Tracer.__bool__ = truth
    try:
        yield
    finally:
        jax.core.Tracer.__bool__ = own_method


def _watching(doubts: list[str]) -> AbstractContextManager[None]:
    """Note where the user's code tells a traced array from a real one, as its jaxpr is then not all of it."""

    def watch(frame: FrameType, event: str, _: Any) -> None:
        code = frame.f_code
        if code.co_name in _PEEKS and isinstance(frame.f_locals.get("self"), jax.core.Tracer):
            if _is_users(frame.f_back):
                doubts.append("it asks for the value of a traced array")
        elif ("Tracer" in code.co_names or "is_concrete" in code.co_names) and _is_users(frame):
            doubts.append("it asks whether it is being traced")

    return watching_calls(watch)
