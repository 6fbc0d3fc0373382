"""Functions and modules written in torch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from ...graph.floats import Floats
from ...graph.node import Node
from ...outputs import parts_of, read_part, rows_of
from ...space import LeafValues, Prepare
from ..base import Evaluate, Recipe
from .base import TensorFrontend
from .paths import join_paths
from .terms import Builder, Terms

# Where vmap has no rule it loops over the points, and its backward pass then grows with their square.
_MOST_MAPPED = 512
_BENDS_AT_ZERO = frozenset({"relu", "relu6", "leaky_relu", "prelu", "elu", "selu", "abs"})
_BENDS_AT_LEVELS = frozenset({"clamp", "clip", "clamp_min", "clamp_max", "hardtanh", "maximum", "minimum"})


class _KinkWatcher(TorchFunctionMode):  # type: ignore[misc]
    """Keeps the input of each ReLU and the like, less the level at which it bends."""

    def __init__(self) -> None:
        super().__init__()
        self.kinks: list[Any] = []

    def __torch_function__(self, function: Any, types: Any, args: Any = (), options: Any = None) -> Any:
        name, options = getattr(function, "__name__", "").rstrip("_"), options or {}
        if args and name in _BENDS_AT_ZERO:
            self.kinks.append(args[0].clone())
        elif args and name in _BENDS_AT_LEVELS:
            levels = [*args[1:3], *(options.get(key) for key in ("min", "max", "min_val", "max_val"))]
            self.kinks += [args[0] - level for level in levels if level is not None]
        return function(*args, **options)


@dataclass(frozen=True)
class _Batcher:
    """`call` runs the function on inputs whose first axis is over the points."""

    frontend: "TorchFrontend"
    call: Callable[[Floats, dict[str, Any]], Any]

    def __call__(self, points: Floats) -> Floats:
        return self.frontend.by_setting(self._values, points)

    def _values(self, points: Floats) -> Floats:
        tensors = self.frontend.tensors(self.frontend.arrays(points))
        return rows_of(self.call(points[0], tensors), len(points))


class TorchFrontend(TensorFrontend):
    library = "torch"
    trusted = ("torch",)

    @staticmethod
    def float_dtypes() -> list[str]:
        default = str(torch.get_default_dtype()).removeprefix("torch.")
        return list(dict.fromkeys([default, "float32", "float64", "float16", "bfloat16"]))

    def tensor(self, array: Any, dtype: str) -> Any:
        return torch.from_numpy(np.array(array, order="C")).to(getattr(torch, dtype))

    def stack(self, members: list[Any]) -> Any:
        dtype = getattr(torch, self.convention.dtype)
        parts = torch.broadcast_tensors(*(torch.as_tensor(member, dtype=dtype) for member in members))
        return torch.stack(parts, dim=-1)

    def batchers(self) -> list[Evaluate]:
        if self.space.tables:
            return [self.of_table]
        return [_Batcher(self, call) for call in (self._broadcast, self._mapped, self._in_columns)]

    def _broadcast(self, point: Floats, tensors: dict[str, Any]) -> Any:
        """The points take the place of a batch axis of length 1, where an input has one."""
        least = 2 if self.convention.batch_axes else 3
        return self.run(point, {key: x.squeeze(1) if x.ndim >= least else x for key, x in tensors.items()})

    def _mapped(self, point: Floats, tensors: dict[str, Any]) -> Any:
        return torch.vmap(lambda given: parts_of(self.run(point, given)))(tensors)

    def _in_columns(self, point: Floats, tensors: dict[str, Any]) -> Any:
        """Numbers go in as columns, which broadcast against arrays. vmap refuses code that validates them."""
        return self.run(point, {key: x[:, None] if x.ndim == 1 else x for key, x in tensors.items()})

    def _alone(self, point: Floats, tensors: dict[str, Any]) -> Any:
        return self.run(point, {key: x[0] for key, x in tensors.items()})

    def kinks(self) -> Recipe:
        def recipe(values: LeafValues, prepare: Prepare) -> list[Any]:
            with _KinkWatcher() as watcher:
                self.recipe(values, prepare)
            return list(watcher.kinks)

        return recipe

    def in_inputs(self, points: Floats, weights: Floats, batcher: Evaluate | None) -> Floats:
        call = batcher.call if isinstance(batcher, _Batcher) else self._alone
        most = 1 if call == self._alone else _MOST_MAPPED if call == self._mapped else len(points)
        blocks = []
        for start in range(0, len(points), most):
            part = points[start : start + most]
            tensors = self.tensors(self.arrays(part))
            found = _pull_back(partial(call, part[0]), tensors, len(part), weights[start : start + most])
            blocks.append(self.by_column(found, len(part)))
        return np.concatenate(blocks)

    def in_matrix(self, function: Callable[[Any], Any], matrix: Any, weights: Floats) -> Floats:
        found = _pull_back(lambda given: function(given["matrix"]), {"matrix": matrix}, len(matrix), weights)
        return found.get("matrix", np.zeros(matrix.shape))

    def follows(self, point: Floats) -> bool:
        try:
            return bool(_pull_back(partial(self._alone, point), self.tensors(self.arrays(point[None])), 1))
        except Exception:
            return False

    def lowered(self, point: Floats, inputs: Mapping[str, Terms], builder: Builder) -> list[Node]:
        from .fx import lower_path  # it imports torch's tracer, which takes seconds

        examples = [
            self.tensor(point[self.space.leaves[key].columns].reshape(terms.shape), terms.dtype)
            for key, terms in inputs.items()
        ]

        def outputs(*tensors: Any) -> list[Any]:
            return parts_of(self.run(point, dict(zip(inputs, tensors, strict=True))))

        return join_paths(partial(lower_path, outputs, examples, list(inputs.values()), builder), builder)


def _pull_back(
    function: Callable[[dict[str, Any]], Any],
    tensors: dict[str, Any],
    count: int,
    weights: Floats | None = None,
) -> dict[str, Floats]:
    """The gradient in each tensor that the outputs at `count` points depend on."""
    leaves = {key: x.requires_grad_() for key, x in tensors.items() if x.is_floating_point()}
    with torch.enable_grad():
        # Copies, since the function may change its arguments in place.
        parts = parts_of(function({key: x.clone() for key, x in tensors.items()}))
        blocks = [torch.as_tensor(part).double() for part in parts]
        outputs = torch.cat([x.reshape(count, -1) if x.ndim else x.expand(count, 1) for x in blocks], dim=1)
    if not outputs.requires_grad:
        return {}
    upstream = torch.ones_like(outputs) if weights is None else torch.tensor(weights)
    # The graph is kept, since a part of it may belong to a tensor of the user's.
    found = torch.autograd.grad(outputs, [*leaves.values()], upstream, retain_graph=True, allow_unused=True)
    return {
        key: read_part(gradient) for key, gradient in zip(leaves, found, strict=True) if gradient is not None
    }
