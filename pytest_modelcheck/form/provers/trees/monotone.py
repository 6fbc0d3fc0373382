"""Whether an ensemble is monotone along an axis: whether it never steps the wrong way between two cells.

The step at one edge is a sum over only the trees that split there. Bounding each of those settles a model
that was fitted under the constraint, and branch and bound settles the rest.
"""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from ...frontends.trees.ensemble import Indices, Output
from ...graph.floats import Floats
from .boxes import Boxes, Budget, Sides, cells_in
from .grid import Grid
from .leaves import Walker

# A step below this share of the leaves' size is what is left when equal leaves cancel.
_CANCELLATION = 1e-13
_STARTS = 4
# About what a call of the model costs, in the units of a budget.
_CALL_COST = 500_000


class Steps:
    """The steps of one output along one axis, times `sign`. Edge k lies between cells k and k + 1."""

    def __init__(self, grid: Grid, output: Output, axis: int, sign: int, budget: Budget) -> None:
        self._grid, self._output, self._axis, self._sign, self._budget = grid, output, axis, sign, budget
        self._values = sign * grid.ensemble.nodes.value @ output.weights
        self._nodes, self._edges, self._rises_to_right = _splits_at_edges(grid, axis)
        # Where a label is all but tied, the library's own rounding decides it.
        self._near_tie = grid.rounding(output) * output.has_steps
        self._tolerance = _CANCELLATION * np.abs(self._values).max()

    def wrong_ways(self) -> Iterator[Indices]:
        """Pairs of cells, either side of an edge, between which the output steps the wrong way."""
        flat = []
        for edge in self._open_edges():
            if (pair := self._fall_of_a_sum(edge)) is not None:
                if self._falls(pair):
                    yield pair
                else:
                    flat.append(edge)
        # A sum may fall while a label stays, or while another class's sum falls further.
        for edge in flat:
            yield from self._falls_of_the_output(edge)

    def _open_edges(self) -> list[int]:
        """Edges at which the least step that each tree could take adds up to a fall, the deepest first."""
        ensemble, nodes = self._grid.ensemble, self._nodes
        least, most = ensemble.extremes(self._values)
        left, right = ensemble.nodes.left[nodes], ensemble.nodes.right[nodes]
        lower, upper = np.where(self._rises_to_right, [left, right], [right, left])
        # A point may pass none of a tree's splits at the edge, so no tree is sure to add more than 0.
        falls = np.minimum(least[upper] - most[lower], 0).sum(axis=1)
        totals = np.bincount(self._edges, falls)
        return [
            edge for edge in np.argsort(totals, kind="stable").tolist() if totals[edge] < -self._tolerance
        ]

    def _fall_of_a_sum(self, edge: int) -> Indices | None:
        """Each tree's step is one leaf less another, on the box where the two overlap."""
        ensemble, splits = self._grid.ensemble, self._nodes[self._edges == edge]
        groups, pairs, above = [], [], self._above(splits)
        for root in ensemble.roots[np.unique(ensemble.tree_of(splits))].tolist():
            found = list(self._pairs_of_leaves(root, edge, above))
            groups.append([box for box, _ in found])
            pairs += [pair for _, pair in found]
        lower, upper = np.transpose(pairs)
        for steps in (self._values[upper] - self._values[lower]).T:
            boxes = Boxes(groups, steps[:, None], self._grid.sizes)
            for region in boxes.regions_below_zero(lambda step: step[0] + self._tolerance, self._budget):
                return self._pair(cells_in(region, self._grid.random_cells(1)[0]), edge)
        return None

    def _pairs_of_leaves(
        self, root: int, edge: int, above: set[int]
    ) -> Iterator[tuple[Sides, tuple[int, int]]]:
        walker, axis = self._walker, self._axis
        for node, box in walker.leaves(root, {axis: 0b11 << edge}, stop_outside=above):
            others = {other: cells for other, cells in box.items() if other != axis}
            if box[axis] == 0b11 << edge:  # no split at the edge is met, so the tree takes no step
                yield others, (node, node)
            elif box[axis] == 1 << edge:
                for lower, overlap in walker.at_cell(node, others, axis, edge):
                    for upper, both in walker.at_cell(root, overlap, axis, edge + 1):
                        yield both, (lower, upper)

    def _above(self, splits: Indices) -> set[int]:
        """These splits, and all on the way to them."""
        found: set[int] = set()
        while len(splits := splits[splits >= 0]):
            found.update(splits.tolist())
            splits = self._parents[splits]
        return found

    def _falls_of_the_output(self, edge: int) -> Iterator[Indices]:
        """Bound the whole ensemble on both sides of the edge: from below after it, and from above before."""
        grid, count = self._grid, self._values.shape[1]
        groups, rows = [], []
        for cell, factors in ((edge + 1, [1, 0]), (edge, [0, -1])):
            for root in grid.ensemble.roots.tolist():
                leaves = dict(self._walker.at_cell(root, {}, self._axis, cell))
                groups.append(list(leaves.values()))
                rows.append(np.kron(factors, self._values[list(leaves)]))
        base = grid.ensemble.base @ self._output.weights

        def step(sums: Floats, rounding: Floats) -> Floats:
            after = base + self._sign * (sums[..., :count] - rounding)
            before = base - self._sign * (sums[..., count:] - rounding)
            return self._sign * (grid.output(self._output, after) - grid.output(self._output, before))

        boxes = Boxes(groups, np.concatenate(rows), grid.sizes)
        sure_step = partial(step, rounding=-self._near_tie)
        for start in grid.random_cells(_STARTS):
            lowest, cells = boxes.descend(sure_step, start)
            if lowest < 0:
                yield self._pair(cells, edge)
        for region in boxes.regions_below_zero(sure_step, self._budget):
            yield self._pair(cells_in(region, grid.random_cells(1)[0]), edge)
        if self._near_tie.any():
            may_fall = partial(step, rounding=self._near_tie)
            for region in boxes.regions_below_zero(may_fall, self._budget, constant=True):
                pair = self._pair(cells_in(region, grid.random_cells(1)[0]), edge)
                self._budget.spend(_CALL_COST)
                if self._sign * np.diff(grid.real(grid.points(pair))[:, 0])[0] < 0:
                    yield pair

    def _falls(self, pair: Indices) -> bool:
        margins = self._sign * np.array([-self._near_tie, self._near_tie])
        before, after = self._grid.output(
            self._output, self._grid.sums(pair) @ self._output.weights + margins
        )
        return bool(self._sign * (after - before) < 0)

    def _pair(self, cells: Indices, edge: int) -> Indices:
        pair = np.array([cells, cells])
        pair[:, self._axis] = edge, edge + 1
        return pair

    @cached_property
    def _walker(self) -> Walker:
        return Walker(self._grid, self._budget)

    @cached_property
    def _parents(self) -> Indices:
        nodes, splits = self._grid.ensemble.nodes, self._grid.ensemble.splits
        parents = np.full(len(nodes.feature), -1)
        parents[nodes.left[splits]] = parents[nodes.right[splits]] = splits
        return parents


def _splits_at_edges(grid: Grid, axis: int) -> tuple[Indices, Indices, Indices]:
    """Each split with each edge at which it changes sides, and whether the cell before that goes left."""
    ensemble, ordered = grid.ensemble, len(grid.axes[axis].lows)
    splits = ensemble.splits[grid.axis_of(ensemble.splits) == axis]
    found = [np.zeros((3, 0), np.intp)]
    for feature in np.unique(ensemble.nodes.feature[splits]):
        nodes, values = splits[ensemble.nodes.feature[splits] == feature], grid.encoded[:ordered, feature]
        is_special = ensemble.is_categorical[nodes] | ensemble.nodes.zero_is_missing[nodes]
        if (values[:-1] <= values[1:]).all() and not is_special.any():  # so one edge at most
            edges = np.searchsorted(values, ensemble.nodes.threshold[nodes], side="right") - 1
            found.append(
                np.array([nodes, edges, np.ones_like(nodes)])[:, (edges >= 0) & (edges < ordered - 1)]
            )
        else:
            sides = grid.sides(nodes, axis)[:, :ordered]
            rows, edges = np.nonzero(sides[:, :-1] != sides[:, 1:])
            found.append(np.array([nodes[rows], edges, sides[rows, edges]]))
    nodes, edges, rises_to_right = np.concatenate(found, axis=1)
    return nodes, edges, rises_to_right
