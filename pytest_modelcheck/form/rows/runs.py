"""Tables of several rows, for a model whose rows affect each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...domains import Range
from ...tables.cells import Rows
from ..graph.floats import Floats

# How many rows a table may have before the point's own, and how many after it. The last is the whole run.
REACHES = np.array([0, 1, 2, 3, 5, 8, 15, 40, 100, 400, 2**40])
WHOLE = len(REACHES) - 1
PLACE, BEFORE, AFTER = -3, -2, -1
# Among the values of a point, the key of its `Focus`.
FOCUS = "[focus]"


class RowsInteract(Exception):
    """Rows turned out to affect each other, so the check has to start again with tables of several."""


class Focus(NamedTuple):
    """The point's own row is at `position` in a table of `length` rows."""

    position: int
    length: int


@dataclass(frozen=True, eq=False)
class Runs:
    """Runs of rows, each row a point, laid end to end. The first `real_count` are the user's real rows.

    A point is still one row. Three more columns give the table around it: a place in a run, where the point's
    own `cells` replace the run's, and how far the table reaches before and after that place. Runs that are
    `whole` are never cut.
    """

    points: Floats
    ends: Rows
    cells: Sequence[int]
    row_columns: Sequence[int]
    real_count: int
    whole: bool

    @property
    def sides(self) -> list[Range]:
        reach = Range(WHOLE if self.whole else 0, WHOLE, integer=True)
        return [Range(0, len(self.points) - 1, integer=True), reach, reach]

    def place(self, points: Floats, places: Rows) -> None:
        """Make the points these rows of the runs."""
        points[:, PLACE] = places
        columns = [*self.cells, *self.row_columns]
        points[:, columns] = self.points[places][:, columns]

    def row_at(self, point: Floats) -> Floats:
        """The point with the number of the real row that is at its place."""
        numbered = point.copy()
        numbered[self.row_columns] = self.points[int(point[PLACE]), self.row_columns]
        return numbered

    def are_in_place(self, points: Floats) -> np.ndarray:
        """Whether each point has the cells of the row that it replaces."""
        own = self.points[points[:, PLACE].astype(np.intp)][:, self.cells]
        return np.asarray((points[:, self.cells] == own).all(axis=1))

    def windows(self, points: Floats) -> tuple[Rows, Rows]:
        """Where each point's table starts and stops."""
        places = points[:, PLACE].astype(np.intp)
        run = np.searchsorted(self.ends, places, side="right")
        first = np.where(run > 0, self.ends[run - 1], 0)
        before, after = REACHES[points[:, [BEFORE, AFTER]].astype(np.intp)].T
        return np.maximum(first, places - before), np.minimum(self.ends[run], places + after + 1)

    def table_around(self, point: Floats) -> tuple[Floats, Focus]:
        """A point for each row of this point's table. All have its other arguments."""
        (start,), (stop,) = self.windows(point[None])
        table = np.tile(point, (stop - start, 1))
        self.place(table, np.arange(start, stop))
        position = int(point[PLACE]) - start
        table[position, self.cells] = point[self.cells]
        return table, Focus(int(position), len(table))
