"""Whether an ensemble stays within bounds. That is hard in general, so the answer may be neither."""

from collections.abc import Iterator

import numpy as np

from ...frontends.trees.ensemble import Indices, Output
from ...graph.floats import Floats
from .boxes import Boxes, Budget, cells_in
from .grid import Grid
from .leaves import Walker

_STARTS = 12
_LARGEST = float(np.finfo(float).max)


def cells_beyond(grid: Grid, output: Output, bound: float, side: int, budget: Budget) -> Iterator[Indices]:
    """Cells in which the output may be below the bound (`side` 1) or above it (-1). If none, it is not."""
    ensemble, bound = grid.ensemble, float(np.clip(bound, -_LARGEST, _LARGEST))
    # The link alone may keep the bound, as a softmax does. With many classes that spares most of the work.
    if side * (grid.output(output, -side * grid.reach(output)) - bound) >= 0:
        return
    values, base = side * ensemble.nodes.value @ output.weights, side * ensemble.base @ output.weights
    least = ensemble.extremes(values)[0][ensemble.roots]
    # Rounding cannot turn a sum of terms that are never negative.
    floor = np.where((least >= 0).all(axis=0) & (base >= 0), 0, -np.inf)
    rounding = grid.rounding(output)

    def slack(sums: Floats) -> Floats:
        return side * (grid.output(output, side * np.maximum(base + sums - rounding, floor)) - bound)

    if slack(least.sum(axis=0)) >= 0:
        return
    boxes = _leaves(grid, values, budget)
    for start in grid.random_cells(_STARTS):
        lowest, cells = boxes.descend(slack, start)
        if lowest < 0:
            yield cells
    for region in boxes.regions_below_zero(slack, budget):
        yield cells_in(region, grid.random_cells(1)[0])


def lowest_cells(grid: Grid, output: Output, side: int, budget: Budget) -> list[Indices]:
    """Cells in which the output is locally lowest (`side` 1) or highest (-1)."""
    boxes = _leaves(grid, side * grid.ensemble.nodes.value @ output.weights, budget)
    return [boxes.descend(lambda sums: sums.sum(axis=-1), start)[1] for start in grid.random_cells(_STARTS)]


def _leaves(grid: Grid, values: Floats, budget: Budget) -> Boxes:
    walker = Walker(grid, budget)
    trees = [dict(walker.leaves(root, {})) for root in grid.ensemble.roots.tolist()]
    leaves = [leaf for tree in trees for leaf in tree]
    return Boxes([list(tree.values()) for tree in trees], values[leaves], grid.sizes)
