"""What a frontend tells the evaluator: how to call a function, how to batch it, and how to get its graph."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from ..box import Box
from ..graph.floats import Floats
from ..graph.node import Graph
from ..space import LeafValues, Prepare, Space

# Calls a function on the leaves' values. It passes each function that it is about to call through `Prepare`.
Recipe = Callable[[LeafValues, Prepare], Any]
# A row of outputs for each point.
Evaluate = Callable[[Floats], Floats]


class Frontend(ABC):
    """One way to run a recipe. The evaluator tests each shortcut that it offers against `call`."""

    def __init__(self, recipe: Recipe, space: Space, box: Box) -> None:
        self.recipe, self.space, self.box = recipe, space, box

    def values_at(self, point: Floats) -> LeafValues:
        return self.space.values(point)

    @abstractmethod
    def call(self, values: LeafValues) -> Any:
        """What the function returns at one point."""

    @abstractmethod
    def batchers(self) -> list[Evaluate]:
        """Ways that may evaluate many points in one call, best first. The points share their choices."""

    @abstractmethod
    def graph(self, real: Evaluate, probes: Floats, specials: Floats) -> Graph:
        """A graph that agrees with `real` at the ordinary and the special points, or `CannotTrace`."""
