"""One graph for code that branches in Python on a tensor, from a recording of each way that it can go."""

from collections.abc import Callable, Sequence
from typing import Any

from ...graph.node import Node
from ..verification import CannotTrace
from .terms import Builder

# Each path is recorded by itself, which takes 10 to 100 ms.
_MOST_PATHS = 16


class Branches:
    """Decides each branch as `forced` says, then as true, and keeps the tensors that were asked about."""

    def __init__(self, forced: Sequence[bool]) -> None:
        self._forced = forced
        self.conditions: list[Any] = []

    def decide(self, condition: Any) -> bool:
        depth = len(self.conditions)
        if depth >= _MOST_PATHS:
            raise CannotTrace("it loops until a condition on its arguments is met")
        self.conditions.append(condition)
        return self._forced[depth] if depth < len(self._forced) else True


def join_paths(
    lower_path: Callable[[Branches], tuple[list[Node], list[Node]]], builder: Builder
) -> list[Node]:
    """The outputs, which are NaN on a path that raises.

    `lower_path` gives the conditions that one path meets, and its outputs, or none if it raises.
    """
    paths = 0

    def explore(forced: list[bool]) -> list[Node]:
        nonlocal paths
        if (paths := paths + 1) > _MOST_PATHS:
            raise CannotTrace(f"it has over {_MOST_PATHS} paths through its conditions")
        conditions, outputs = lower_path(Branches(forced))
        for depth in reversed(range(len(forced), len(conditions))):
            condition, other = conditions[depth], [*forced, *[True] * (depth - len(forced)), False]
            if condition.op != "constant" or not condition.value:
                otherwise = explore(other)
                outputs = (
                    otherwise if condition.op == "constant" else builder.either(condition, outputs, otherwise)
                )
        return outputs

    if not (outputs := explore([])):
        raise CannotTrace("it raises on every path")
    return outputs
