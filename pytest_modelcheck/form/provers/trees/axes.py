"""The free columns of a model's input, each cut into cells on which the trees see no difference."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...box import Box
from ...frontends.trees.ensemble import Indices
from ...graph.floats import Floats
from ...space import Space

# A column of at most this many whole numbers gets a cell for each, so that it may be used as a category.
_MOST_ENUMERATED = 1024
# Stand-ins for infinite ends. Libraries refuse what float32 cannot hold, even after scaling.
_FARTHEST, _FARTHEST_INTEGER = 1e30, 2.0**53


@dataclass(frozen=True)
class Axis:
    """The cells from `lows` to `highs` in rising order, and after them one for each kind of gap."""

    column: int
    lows: Floats
    highs: Floats
    has_range: bool
    is_integer: bool
    gap_column: int | None = None
    gaps: int = 0

    @property
    def size(self) -> int:
        return len(self.lows) + self.gaps

    def cut_after(self, edges: Floats) -> "Axis":
        """This range, with a cell ending at each of `edges`."""
        edges = np.unique(edges)
        starts = edges + 1 if self.is_integer else np.nextafter(edges, np.inf)
        lows, highs = np.concatenate([self.lows[:1], starts]), np.concatenate([edges, self.highs[-1:]])
        return Axis(self.column, lows, highs, True, self.is_integer, self.gap_column, self.gaps)


def axes_of(space: Space, box: Box) -> list[Axis]:
    gap_columns = {t.columns[name]: gap for t in space.tables.values() for name, gap in t.gaps.items()}
    hidden = {*gap_columns.values(), *(table.row for table in space.tables.values())}
    return [
        _axis(box, column, gap_columns.get(column))
        for column in range(len(box))
        if column not in hidden and (box.free[column] or column in gap_columns)
    ]


def _axis(box: Box, column: int, gap_column: int | None) -> Axis:
    gaps = 0 if gap_column is None else int(box.high[gap_column])
    low, high, is_integer = box.true_low[column], box.true_high[column], bool(box.integer[column])
    if column in box.choices:
        levels = box.choices[column]
    elif low == high or box.nominal[column] or (is_integer and high - low < _MOST_ENUMERATED):
        levels = low + np.arange(high - low + 1)
    else:
        farthest = _FARTHEST_INTEGER if is_integer else _FARTHEST
        low = np.nextafter(low, np.inf) if box.excludes_low[column] and low > -np.inf else low
        high = np.nextafter(high, -np.inf) if box.excludes_high[column] and high < np.inf else high
        ends = np.nan_to_num([[low], [high]], posinf=max(low, farthest), neginf=min(high, -farthest))
        return Axis(column, ends[0], ends[1], True, is_integer, gap_column, gaps)
    return Axis(column, levels, levels, False, is_integer, gap_column, gaps)


def points_in(axes: Sequence[Axis], box: Box, cells: Indices, place: float | Floats = 0.5) -> Floats:
    """A point for each row of cells. `place` is 0 for a cell's low edge and 1 for its high one."""
    points = np.tile(box.low, (len(cells), 1))
    for axis, cell, share in zip(axes, cells.T, np.broadcast_to(place, cells.shape).T, strict=True):
        last = len(axis.lows) - 1
        low, high = axis.lows[np.minimum(cell, last)], axis.highs[np.minimum(cell, last)]
        x = low * (1 - share) + high * share
        x = np.where(share % 1 == 0, x, np.clip(x, box.low[axis.column], box.high[axis.column]))
        points[:, axis.column] = np.clip(np.floor(x) if axis.is_integer else x, low, high)
        if axis.gap_column is not None:
            points[:, axis.gap_column] = np.maximum(cell - last, 0)
    return points
