"""Find where a sum of step functions is low, or show that it is nowhere so, by branch and bound."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ...frontends.trees.ensemble import Flags, Indices
from ...graph.floats import Floats
from .grid import Mask

# The cells that a box has on each axis that it restricts.
Sides = dict[int, Mask]
# Negative where a claim is broken. It never falls as any of the sums rises.
Objective = Callable[[Floats], Floats]

# About what the calls of one step cost, in boxes looked at.
_STEP_COST = 4000
_SWEEPS = 6


class OverBudget(Exception):
    """The question is too hard to settle."""


class Budget:
    """Counts work and not time, so that a verdict does not depend on the machine."""

    def __init__(self, work: int) -> None:
        self._left = work

    def spend(self, work: int) -> None:
        self._left -= work
        if self._left < 0:
            raise OverBudget


class Boxes:
    """Groups of boxes, each of which tiles the grid, as a tree's leaves do. A box has a row of values."""

    def __init__(self, groups: Sequence[Sequence[Sides]], values: Floats, sizes: Indices) -> None:
        self._boxes = [box for group in groups for box in group]
        self._starts = np.cumsum([0, *map(len, groups)])
        self._values, self._sizes = values, sizes
        rows: dict[int, list[int]] = {}
        for row, box in enumerate(self._boxes):
            for axis in box:
                rows.setdefault(axis, []).append(row)
        self._rows = {axis: np.array(own) for axis, own in rows.items()}
        self._masks = {a: np.array([self._boxes[row][a] for row in own], object) for a, own in rows.items()}

    def regions_below_zero(
        self, objective: Objective, budget: Budget, *, constant: bool = False
    ) -> Iterator[Sides]:
        """Regions on all of which the objective is negative. If it ends with none, there is none.

        With `constant`, each is cut until every group has one value on it.
        """
        pending: list[tuple[Sides, Flags]] = [({}, np.ones(len(self._boxes), bool))]
        while pending:
            region, alive = pending.pop()
            budget.spend(_STEP_COST + self._values.size)
            least = np.minimum.reduceat(np.where(alive[:, None], self._values, np.inf), self._starts[:-1])
            if objective(least.sum(axis=0)) >= 0:
                continue
            most = np.maximum.reduceat(np.where(alive[:, None], self._values, -np.inf), self._starts[:-1])
            if (most == least).all() if constant else not objective(most.sum(axis=0)) >= 0:
                yield region
                continue
            axis, cells = self._side_to_branch_on(int((most - least).sum(axis=1).argmax()), region, alive)
            whole = region.get(axis, (1 << int(self._sizes[axis])) - 1)
            for part in (whole & ~cells, whole & cells):  # the lower box's side is taken first
                left = alive.copy()
                left[self._rows[axis][self._masks[axis] & part == 0]] = False
                pending.append(({**region, axis: part}, left))

    def _side_to_branch_on(self, group: int, region: Sides, alive: Flags) -> tuple[int, Mask]:
        """A side of the group's lowest box that cuts the region. There is one, as other boxes are alive."""
        rows = self._starts[group] + np.flatnonzero(alive[self._starts[group] : self._starts[group + 1]])
        lowest = self._boxes[rows[self._values[rows].sum(axis=1).argmin()]]
        return next(
            (axis, cells)
            for axis, cells in lowest.items()
            if region.get(axis, (1 << int(self._sizes[axis])) - 1) & ~cells
        )

    def descend(self, objective: Objective, start: Indices) -> tuple[float, Indices]:
        """Move along one axis at a time to its lowest cell, until none is lower."""
        cells = start.copy()
        misses = np.zeros(len(self._boxes), int)  # for each box, on how many axes the point is outside it
        for axis, rows in self._rows.items():
            misses[rows] += ~self._has(axis, cells[axis])
        total = self._values[misses == 0].sum(axis=0)
        for _ in range(_SWEEPS):
            before = cells.copy()
            for axis, rows in self._rows.items():
                others = misses[rows] - ~self._has(axis, cells[axis])
                met = np.flatnonzero(others == 0)
                inside = np.unpackbits(
                    self._bits[axis][met], axis=1, count=self._sizes[axis], bitorder="little"
                )
                line = inside.T @ self._values[rows[met]]
                line += total - line[cells[axis]]
                # Where the link is flat, as a label is, the sums themselves show the way.
                cells[axis] = np.lexsort([line.sum(axis=1), objective(line)])[0]
                total, misses[rows] = line[cells[axis]], others + ~self._has(axis, cells[axis])
            if (cells == before).all():
                break
        return float(objective(total)), cells

    def _has(self, axis: int, cell: int) -> Flags:
        return np.asarray(self._bits[axis][:, cell >> 3] & (1 << int(cell & 7)) > 0)

    @cached_property
    def _bits(self) -> dict[int, Any]:
        def packed(masks: Any, size: int) -> Any:
            data = b"".join(mask.to_bytes(size, "little") for mask in masks)
            return np.frombuffer(data, np.uint8).reshape(-1, size)

        return {axis: packed(masks, int(self._sizes[axis] + 7) // 8) for axis, masks in self._masks.items()}


def cells_in(region: Sides, elsewhere: Indices) -> Indices:
    """One cell of the region on each axis. Where it leaves an axis free, that of `elsewhere`."""
    cells = elsewhere.copy()
    for axis, mask in region.items():
        if not mask >> int(cells[axis]) & 1:
            cells[axis] = (mask & -mask).bit_length() - 1
    return cells
