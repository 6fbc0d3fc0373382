"""What a frontend tells the evaluator: how to call a function, how to batch it, and how to get its graph."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from ...errors import DeclarationError
from ..box import Box
from ..graph.floats import Floats
from ..graph.node import Graph
from ..outputs import Outcome, broken, outcome_of
from ..space import LeafValues, Prepare, Space

# Calls a function on the leaves' values. It passes each function that it is about to call through `Prepare`.
Recipe = Callable[[LeafValues, Prepare], Any]
# A row of outputs for each point.
Evaluate = Callable[[Floats], Floats]


class Frontend(ABC):
    """One way to run a recipe. The evaluator tests each shortcut that it offers against `call`."""

    # The library that the function is written in, where that is not numpy, and the epsilon of its arguments.
    library = ""
    rounding = 0.0
    # Whether it has turned out to be a network that is too large for a graph.
    is_large = False
    # The columns in which the library can differentiate it.
    differentiable: Collection[int] = ()

    def __init__(self, recipe: Recipe, space: Space, box: Box) -> None:
        self.recipe, self.space, self.box = recipe, space, box

    def values_at(self, point: Floats) -> LeafValues:
        return self.space.values(point)

    def rounded(self, points: Floats) -> Floats:
        """The points as the function gets them."""
        return points

    @abstractmethod
    def call(self, values: LeafValues) -> Any:
        """What the function returns at one point."""

    def call_at(self, point: Floats) -> Any:
        """The same numbers as `call` gives, though perhaps not in the same containers."""
        return self.call(self.values_at(point))

    @abstractmethod
    def batchers(self) -> list[Evaluate]:
        """Ways that may evaluate many points in one call, best first. The points share their choices."""

    @abstractmethod
    def graph(self, real: Evaluate, probes: Floats, specials: Floats) -> Graph:
        """A graph that agrees with `real` at the ordinary and the special points, or `CannotTrace`."""

    def kinks(self) -> Recipe | None:
        """A recipe whose outputs change sign at the function's kinks, as the inputs of its ReLUs do."""
        return None

    def gradients(self, points: Floats, weights: Floats, batcher: Evaluate | None) -> Floats:
        """By point and column, the library's gradient of the outputs' sum, with a row of weights a point.

        `batcher` is one of `batchers` that is known to work. Without one, there is a single point.
        """
        raise NotImplementedError


def attempt(call: Callable[..., Any], *args: Any) -> Outcome:
    """What the call returns, read as numbers, or what it raises."""
    try:
        return outcome_of(call(*args))
    except DeclarationError:
        raise
    except Exception as error:
        return broken(error)


@contextmanager
def watching_calls(watch: Callable[[FrameType, str, Any], None]) -> Iterator[None]:
    """Show `watch` the frame of each call of a Python function."""
    previous = sys.gettrace()
    sys.settrace(watch)
    try:
        yield
    finally:
        sys.settrace(previous)
