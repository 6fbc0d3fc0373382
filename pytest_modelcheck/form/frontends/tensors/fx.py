"""Record one path through a torch function with make_fx.

make_fx sees only operations on tensors. Whatever else reads a tensor, such as `.item()`, `str` or
`torch.tensor([x, y])`, would leave one point's value in the graph as a constant, so it is watched for.
"""

import sys
import traceback
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch.fx.experimental.proxy_tensor import get_proxy_mode, make_fx
from torch.overrides import TorchFunctionMode

from ...graph.node import Node, Site
from ...outputs import parts_of, read_part
from ..verification import CannotTrace
from . import aten
from .base import site_among
from .paths import Branches
from .terms import Builder, Terms

# These give no tensor, and tell nothing of a tensor's values. `__get__` reads an attribute such as `shape`.
_BLIND = {"__get__", "__len__", "__setitem__", "size", "dim", "ndimension", "numel", "nelement", "stride"}
_BLIND |= {"is_floating_point", "is_complex", "is_contiguous", "result_type", "type"}
# These copy the values out of tensors that they find in a list.
_COPY_FROM_LISTS = {"tensor", "as_tensor", "asarray", "new_tensor", "new", "__getitem__", "__setitem__"}


class _Watcher(TorchFunctionMode):  # type: ignore[misc]
    """Leaves each branch on a tensor to `branches`, and notes which tensors were read."""

    def __init__(self, branches: Branches) -> None:
        super().__init__()
        self._branches = branches
        self.read: list[Any] = []
        self.sites: list[Site | None] = []
        self.refusal = ""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), options: Any = None) -> Any:
        name, options = getattr(function, "__name__", ""), options or {}
        if name == "__bool__" and args[0].numel() == 1:
            return self._branches.decide(args[0].reshape(()).to(torch.bool, copy=True))
        if name in ("__format__", "__repr__"):  # most often for the message of an error
            self._note([args[0]])
            return "?"
        nodes = get_proxy_mode().tracer.graph.nodes
        self.sites += [None] * (len(nodes) - len(self.sites))
        try:
            result = function(*args, **options)
        except Exception as error:  # noted, since the user's code may catch it
            self.refusal = f"torch cannot record its call of {name} ({type(error).__name__})"
            raise
        callers = ((frame.f_code, frame.f_lasti) for frame, _ in traceback.walk_stack(sys._getframe(1)))
        self.sites += [site_among(callers, torch)] * (len(nodes) - len(self.sites))
        given = [*args, *options.values()]
        if name in ("__getitem__", "__setitem__") and isinstance(args[1], tuple):
            given = [*args[1], *args[2:]]
        if name in _COPY_FROM_LISTS:
            self._note([x for x in given if isinstance(x, list | tuple)])
        elif name not in _BLIND and not any(map(torch.is_tensor, parts_of(result))):
            self._note(given)
        return result

    def _note(self, values: list[Any]) -> None:
        self.read += [x.clone() for x in parts_of(values) if torch.is_tensor(x)]


@cache
def _core_aten() -> Any:
    return torch.export.default_decompositions().materialize()


def lower_path(
    function: Callable[..., list[Any]],
    examples: Sequence[Any],
    inputs: Sequence[Terms],
    builder: Builder,
    branches: Branches,
) -> tuple[list[Node], list[Node]]:
    """The conditions that one path meets, and its outputs."""
    watcher = _Watcher(branches)

    def recorded(*tensors: Any) -> list[Any]:
        try:
            with watcher:
                parts = function(*tensors)
        except Exception:
            parts, watcher.read = [], []  # a message that shows a value leaves no mark on the output
        if watcher.refusal:
            raise CannotTrace(watcher.refusal)
        outputs = [x if torch.is_tensor(x) else torch.from_numpy(np.array(read_part(x))) for x in parts]
        return [*branches.conditions, *watcher.read, *outputs]

    module = make_fx(recorded, _core_aten())(*(example.clone() for example in examples))
    sites = watcher.sites
    if any(
        str(node.target).rpartition(".")[0].endswith("_") or "out" in node.kwargs
        for node in module.graph.nodes
    ):
        # The recording is rewritten and not the function, since a custom gradient cannot be.
        module, sites = (
            make_fx(torch.func.functionalize(module), _core_aten())(*(x.clone() for x in examples)),
            [],
        )
    results = aten.lower(module, inputs, builder, sites)
    first, last = len(branches.conditions), len(branches.conditions) + len(watcher.read)
    if any(isinstance(result, Terms) for result in results[first:last]):
        raise CannotTrace("it takes the value out of a tensor")
    conditions = [aten.as_terms(result, builder).nodes.item() for result in results[:first]]
    return conditions, [
        node for result in results[last:] for node in aten.as_terms(result, builder).nodes.flat
    ]
