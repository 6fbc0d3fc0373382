"""Functions of Python numbers, numpy arrays and tables."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...domains import is_number
from ..box import Box
from ..graph.floats import Floats
from ..graph.node import Graph
from ..outputs import rows_of
from ..space import LeafValues, Space, as_is
from .base import Evaluate, Frontend, Recipe
from .python.tracing import trace
from .verification import verify

# Code written for arrays may not take a Python float, so a numpy scalar and an array of one are tried next.
SCALAR_STYLES: tuple[Callable[[Any], Any], ...] = (as_is, lambda x: np.array(x)[()], lambda x: np.array([x]))


class PlainFrontend(Frontend):
    """`style` turns each number that varies into what the function takes."""

    def __init__(self, recipe: Recipe, space: Space, box: Box, style: Callable[[Any], Any]) -> None:
        super().__init__(recipe, space, box)
        self._style = style

    def values_at(self, point: Floats) -> LeafValues:
        values = self.space.values(point)
        if self._style is as_is:
            return values
        for key, leaf in self.space.leaves.items():
            varies = leaf.columns and self.box.free[leaf.columns[0]]
            if varies and is_number(values[key]) and not leaf.in_table:
                values[key] = self._style(values[key])
        return values

    def call(self, values: LeafValues) -> Any:
        return self.recipe(values, as_is)

    def batchers(self) -> list[Evaluate]:
        return [lambda points: rows_of(self.call(self.space.batch_values(points)), len(points))]

    def graph(self, real: Evaluate, probes: Floats, specials: Floats) -> Graph:
        graph = trace(self.recipe, self.space, self.box, self.values_at(probes[0]))
        return verify(graph, self.box, real, probes, specials)
