"""Functions that build a PyTensor expression. It is compiled once, and checked on floats."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.compile.mode import Mode, get_mode
from pytensor.graph import vectorize_graph

from ...box import Box
from ...graph.floats import Floats
from ...outputs import parts_of, rows_of
from ...space import LeafValues, Space
from ..base import Evaluate, Recipe
from .base import Convention, TensorFrontend

# The rewrites that steady a formula apply, as they do in use. numpy runs the result, since compiling to
# machine code takes longer than a whole check.
_MODE = Mode(
    "py", get_mode("FAST_RUN").provided_optimizer.excluding("fusion", "inplace", "cxx_only", "numba")
)


class PyTensorFrontend(TensorFrontend):
    """Its tensors are numpy arrays, which stand for symbolic inputs when the expression is built."""

    library = "pytensor"

    def __init__(self, recipe: Recipe, space: Space, box: Box, convention: Convention) -> None:
        super().__init__(recipe, space, box, convention)
        self._compiled: dict[object, Callable[..., Any]] = {}
        self.differentiable = self.columns_of(self.float_inputs)

    @staticmethod
    def float_dtypes() -> list[str]:
        return [pytensor.config.floatX]

    def tensor(self, array: Any, dtype: str) -> Any:
        return np.asarray(array, dtype)

    def stack(self, members: list[Any]) -> Any:
        return pt.stack(members)

    def follows(self, point: Floats) -> bool:
        return True  # an expression has no value until it is compiled

    def values_at(self, point: Floats) -> LeafValues:
        return self.space.values(self.rounded(point))

    def call(self, values: LeafValues) -> Any:
        values = self.converted(values)
        arrays = {key: values[key] for key in self.convention.dtypes}
        if self.space.tables or self.space.pools:  # their values are constants of the expression
            return _compile(*self._expression(values, arrays))(*arrays.values())
        others = repr([value for key, value in values.items() if key not in arrays])
        key = (others, *((x.shape, x.dtype) for x in arrays.values()))
        if key not in self._compiled:
            self._compiled[key] = _compile(*self._expression(values, arrays))
        return self._compiled[key](*arrays.values())

    def _expression(self, values: LeafValues, arrays: Mapping[str, Any]) -> tuple[list[Any], list[Any]]:
        symbols = {key: pt.tensor(dtype=str(x.dtype), shape=x.shape) for key, x in arrays.items()}
        parts = parts_of(self.recipe({**values, **symbols}, self.prepare))
        return list(symbols.values()), [pt.as_tensor(part) for part in parts]

    def batchers(self) -> list[Evaluate]:
        if self.space.tables:
            return [self.of_table]
        return [partial(self.by_setting, lambda points: rows_of(self._batch(points), len(points)))]

    def _batch(self, points: Floats, weights: Floats | None = None) -> list[Any]:
        """The outputs at each point, or with `weights` the gradients of their weighted sum."""
        given = list(self.tensors(self.arrays(points)).values()) + ([] if weights is None else [weights])
        key = (self.settings(points[0]).tobytes(), *(x.dtype for x in given))
        if key not in self._compiled:
            examples = {name: x[0] for name, x in zip(self.inputs, given, strict=False)}
            symbols, outputs = self._expression(self.converted(self.values_at(points[0])), examples)
            if weights is not None:
                leaves = [
                    x for name, x in zip(self.inputs, symbols, strict=True) if name in self.float_inputs
                ]
                symbols.append(pt.tensor(dtype="float64", shape=weights.shape[1:]))
                total = (pt.concatenate([x.ravel() for x in outputs]) * symbols[-1]).sum()
                outputs = pytensor.grad(total, leaves, disconnected_inputs="ignore")
            stacks = [pt.tensor(dtype=x.dtype, shape=(None, *x.type.shape)) for x in symbols]
            mapped = vectorize_graph(outputs, dict(zip(symbols, stacks, strict=True)))
            # An output that no input reaches comes back without the axis over the points.
            spread = [
                y if y.ndim > x.ndim else y[None].repeat(stacks[0].shape[0], 0)
                for x, y in zip(outputs, mapped, strict=True)
            ]
            self._compiled[key] = _compile(stacks, spread)
        return self._compiled[key](*given)  # type: ignore[no-any-return]

    def in_inputs(self, points: Floats, weights: Floats, batcher: Evaluate | None) -> Floats:
        found = self._batch(points, weights)
        return self.by_column(dict(zip(self.float_inputs, found, strict=True)), len(points))


def _compile(inputs: list[Any], outputs: list[Any]) -> Any:
    return pytensor.function(inputs, outputs, mode=_MODE, on_unused_input="ignore")
