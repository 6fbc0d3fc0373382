"""An ensemble on a model's domain: a step function on a grid of cells, checked against the model itself."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ....tables.cells import Observed
from ...context import CheckContext
from ...frontends.trees.ensemble import Flags, Indices, Output, Unreadable
from ...frontends.trees.predictor import Predictor
from ...graph.floats import Floats
from ...outputs import rows_of
from ...space import as_is
from .axes import axes_of, points_in
from .edges import MOST_NUMBERS, cut_at_thresholds

# A set of an axis's cells, as the bits of an integer.
Mask = int

# The reading is compared with the model on as many rows as come to this many leaves, within bounds.
_LEAVES_COMPARED, _ROWS_COMPARED = 50_000, (48, 512)
# A sum of n rounded terms is off by about √n roundings of their total size. This many are allowed for.
_ROUNDINGS = 4
_EXACT_UNIT = 2.0**-10
_CELLS_A_BLOCK = 200_000


class Grid:
    """Raises `Unreadable` where the ensemble cannot be laid over the domain."""

    def __init__(self, context: CheckContext, predictor: Predictor) -> None:
        self._context, self._box = context, context.box
        self.rng = np.random.default_rng(context.settings.seed)
        (self._argument,) = context.model.declared
        self.axes = axes_of(context.space, context.box)
        sample = self._input(self.points(np.zeros((2, len(self.axes)), np.intp)))
        self.ensemble = predictor.read(sample, *self._kinds_of_input())
        self.axes, self.source = cut_at_thresholds(self.ensemble, self._encode, self.axes, self._box)
        self.sizes = np.array([axis.size for axis in self.axes])
        if self.sizes.max() * len(self.source) > MOST_NUMBERS:
            raise Unreadable("it has too many thresholds")
        self._masks: dict[int, Mask] = {}

    def points(self, cells: Indices, place: float | Floats = 0.5) -> Floats:
        return points_in(self.axes, self._box, cells, place)

    def random_cells(self, count: int) -> Indices:
        return self.rng.integers(self.sizes, size=(count, len(self.axes)))

    def axes_among(self, columns: Sequence[int]) -> list[int]:
        return [index for index, axis in enumerate(self.axes) if axis.column in columns]

    def axis_of(self, nodes: Indices) -> Indices:
        return np.asarray(self.source[self.ensemble.nodes.feature[nodes]])

    @cached_property
    def encoded(self) -> Floats:
        """Row k holds each feature's value in cell k of its axis."""
        return self._encode(self.points(np.arange(self.sizes.max())[:, None] % self.sizes))

    def sums(self, cells: Indices) -> Floats:
        return self.ensemble.sums(self.encoded[cells[:, self.source], np.arange(len(self.source))])

    def sides(self, nodes: Indices, axis: int) -> Flags:
        """For each of these splits on one axis, and each cell, whether the cell goes left."""
        features = self.encoded[: self.sizes[axis], self.ensemble.nodes.feature[nodes]]
        return self.ensemble.goes_left(nodes[:, None], features.T)

    def left_cells(self, node: int) -> Mask:
        if node not in self._masks:  # with its neighbours on the same axis, since numpy's calls are the cost
            axis = int(self.source[self.ensemble.nodes.feature[node]])
            alike, count = self._splits_by_axis[axis], _CELLS_A_BLOCK // self.sizes[axis] + 1
            block = alike[np.searchsorted(alike, node) // count * count :][:count]
            packed = np.packbits(self.sides(block, axis), axis=1, bitorder="little")
            self._masks.update(
                zip(block.tolist(), (int.from_bytes(row, "little") for row in packed), strict=True)
            )
        return self._masks[node]

    @cached_property
    def _splits_by_axis(self) -> list[Indices]:
        splits = np.sort(self.ensemble.splits)
        axes = self.axis_of(splits)
        return [splits[axes == axis] for axis in range(len(self.axes))]

    def rounding(self, output: Output) -> Floats:
        """How far the library's own sum may be from the true one, for each argument of the link."""
        ensemble = self.ensemble
        if self._are_sums_exact:
            return np.zeros(output.weights.shape[1])
        share = _ROUNDINGS * np.finfo(ensemble.dtype).eps * np.sqrt(len(ensemble.roots))
        return np.asarray(share * self._largest_sums @ np.abs(output.weights))

    def reach(self, output: Output) -> Floats:
        """A size that each argument of the link does not exceed."""
        return np.asarray(self._largest_sums @ np.abs(output.weights) + self.rounding(output))

    @cached_property
    def _are_sums_exact(self) -> bool:
        """Whether all leaves are multiples of one small power of two, as a forest's votes often are."""
        ensemble = self.ensemble
        sums = zip(ensemble.base, ensemble.nodes.value.T, strict=True)
        terms = (np.append(values[ensemble.nodes.feature < 0], base) for base, values in sums)
        fits = self._largest_sums.sum() / _EXACT_UNIT * np.finfo(ensemble.dtype).eps < 1
        return bool(fits) and not any((each % _EXACT_UNIT).any() for each in terms)

    @cached_property
    def _largest_sums(self) -> Floats:
        ensemble = self.ensemble
        largest = np.maximum.reduceat(np.abs(ensemble.nodes.value), ensemble.roots)
        return np.asarray(np.abs(ensemble.base) + largest.sum(axis=0))

    def output(self, output: Output, arguments: Floats) -> Floats:
        """The link in the library's own precision, where it may overflow or round to 0."""
        return np.asarray(output.link(arguments.astype(self.ensemble.dtype)), float)

    def real(self, points: Floats) -> Floats:
        values = self._context.space.batch_values(points)
        return rows_of(self._context.model.call(values, as_is), len(points))

    def verify(self, outputs: list[Output]) -> None:
        """Compare with the model at the edges of cells, where readings differ, and at every level and gap."""
        count = int(np.clip(_LEAVES_COMPARED // len(self.ensemble.roots), *_ROWS_COMPARED))
        count = max([count, *(axis.size for axis in self.axes if not axis.has_range)])
        cells, place = (
            self.random_cells(count),
            self.rng.integers(2, size=(count, len(self.axes))).astype(float),
        )
        for index, axis in enumerate(self.axes):
            ends = [0, *range(len(axis.lows) - 1, axis.size)] if axis.has_range else range(axis.size)
            rows = self.rng.permutation(count)[: len(ends)]
            cells[rows, index], place[rows, index] = ends, np.sign(ends) if axis.size > 1 else 1
        real, sums = self.real(self.points(cells, place)), self.sums(cells)
        if real.shape[1] != len(outputs):
            raise Unreadable("it gives other outputs than its trees do")
        for output, seen in zip(outputs, real.T, strict=True):
            low, high = (
                self.output(output, sums @ output.weights + k * self.rounding(output)) for k in (-1, 1)
            )
            slack = _ROUNDINGS * np.finfo(self.ensemble.dtype).eps * np.abs(real).max()
            if not ((low - slack <= seen) & (seen <= high + slack)).all():
                raise Unreadable("the reading of its trees does not reproduce it")

    def _input(self, points: Floats) -> Any:
        space = self._context.space
        return space.lookup(self._argument, space.batch_values(points))

    def _encode(self, points: Floats) -> Floats:
        return self.ensemble.encode(self._input(points))

    def _kinds_of_input(self) -> tuple[list[str], Flags, Flags]:
        """The names of a table's columns, which inputs have a range, and which a real row's."""
        space, key = self._context.space, self._argument
        ranged = {axis.column for axis in self.axes if axis.has_range}
        if key not in space.tables:
            has_range = np.array([column in ranged for column in space.columns_of(key, "trees")], bool)
            return [], has_range, np.zeros_like(has_range)
        table = space.tables[key]
        members = table.domain.members
        return (
            list(members),
            np.array([table.columns.get(name) in ranged for name in members], bool),
            np.array([isinstance(getattr(m, "value", None), Observed) for m in members.values()], bool),
        )
