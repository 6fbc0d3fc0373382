"""The leaves of a tree as boxes of cells."""

from collections.abc import Collection, Iterator

import numpy as np

from .boxes import Budget, Sides
from .grid import Grid

# About what a step down a tree costs, in the units of a budget, and what each cell of its axis adds.
_NODE_COST, _CELLS_A_UNIT = 100, 8


class Walker:
    def __init__(self, grid: Grid, budget: Budget) -> None:
        nodes = grid.ensemble.nodes
        self._grid, self._budget = grid, budget
        self._axis = np.where(nodes.feature < 0, -1, grid.source[nodes.feature]).tolist()
        self._left, self._right = nodes.left.tolist(), nodes.right.tolist()
        self._sizes = grid.sizes.tolist()

    def leaves(
        self, node: int, box: Sides, stop_outside: Collection[int] | None = None
    ) -> Iterator[tuple[int, Sides]]:
        """Each leaf below `node` that meets the box, with their overlap.

        With `stop_outside`, a node that is not one of those counts as a leaf.
        """
        pending = [(node, box)]
        while pending:
            node, box = pending.pop()
            axis = self._axis[node]
            if axis < 0 or (stop_outside is not None and node not in stop_outside):
                yield node, box
                continue
            self._budget.spend(_NODE_COST + self._sizes[axis] // _CELLS_A_UNIT)
            cells, left = box.get(axis, (1 << self._sizes[axis]) - 1), self._grid.left_cells(node)
            for child, part in ((self._left[node], cells & left), (self._right[node], cells & ~left)):
                if part:
                    pending.append((child, box if part == cells else {**box, axis: part}))

    def at_cell(self, node: int, box: Sides, axis: int, cell: int) -> Iterator[tuple[int, Sides]]:
        """The leaves that are met with one axis held at a cell, and their boxes on the other axes."""
        for leaf, overlap in self.leaves(node, {**box, axis: 1 << cell}):
            yield leaf, {other: cells for other, cells in overlap.items() if other != axis}
