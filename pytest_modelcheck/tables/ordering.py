"""Which real rows belong together, and which come later than which."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import DeclarationError
from .cells import Rows
from .sources.base import Source, one_nan

# A run has at least this many groups and rows, if the table does, so that groups can meet in it.
_LEAST_GROUPS, _LEAST_ROWS = 3, 1000


@dataclass(frozen=True, eq=False)
class Ordering:
    """Without `time`, a later row is one further down. Without `by`, all rows are one group.

    `source` has those keys as its columns, even where the user's table has them in its index.
    """

    source: Source
    time: str | None = None
    by: Sequence[str] = ()

    @property
    def keys(self) -> list[str]:
        """The columns that say which row is which."""
        return [*self.by, *([] if self.time is None else [self.time])]

    def key_cells(self, rows: Rows) -> dict[str, list[Any]]:
        return {key: self.source.cells(key, rows).tolist() for key in self.keys}

    @cached_property
    def times(self) -> Rows:
        """The rank of each row's time. Equal times have the same."""
        rows = np.arange(len(self.source))
        if self.time is None:
            return rows
        if self.source.kind(self.time) != "level":
            times = self.source.numbers(self.time)
        else:
            times = self.source.cells(self.time, rows)
        try:
            if isinstance(times[0], str):  # other text than ISO dates does not sort by time
                times = times.astype("datetime64")
            if (times != times).any():
                raise ValueError("it has gaps")
            return np.unique(times, return_inverse=True)[1]
        except (TypeError, ValueError) as error:
            raise DeclarationError(
                f"time={self.time!r} needs a date or a number in every row, to order them by: {error}."
            ) from None

    @cached_property
    def groups(self) -> Rows:
        """A number for each row's group."""
        rows = np.arange(len(self.source))
        if not self.by:
            return np.zeros_like(rows)
        columns = [map(one_nan, self.source.cells(name, rows).tolist()) for name in self.by]
        codes: dict[object, int] = {}
        return np.array([codes.setdefault(key, len(codes)) for key in zip(*columns, strict=True)])

    def runs(self, longest: int | None = None) -> list[Rows]:
        """Every row once, in ordered runs of several whole groups. A run past `longest` is cut by time."""
        by_group = np.argsort(self.groups, kind="stable")
        ends = np.cumsum(np.bincount(self.groups)).tolist()
        cuts, groups = [0], 0
        for number, end in enumerate(ends):
            groups += 1
            is_enough = groups >= _LEAST_GROUPS and end - cuts[-1] >= _LEAST_ROWS
            if is_enough and len(ends) - 1 - number >= _LEAST_GROUPS:
                cuts.append(end)
                groups = 0
        runs = np.split(by_group, cuts[1:])
        if longest is not None:
            runs = [piece for run in runs for piece in self._cut_by_time(run, -(-len(run) // longest))]
        return [self._in_order(np.sort(run)) for run in runs]

    def _cut_by_time(self, rows: Rows, pieces: int) -> list[Rows]:
        return np.array_split(rows[np.argsort(self.times[rows], kind="stable")], pieces)

    def _in_order(self, rows: Rows) -> Rows:
        """The table's own order, which its code may rely on, unless time runs backward within a group."""
        grouped = rows[np.argsort(self.groups[rows], kind="stable")]
        is_same_group = np.diff(self.groups[grouped]) == 0
        if (np.diff(self.times[grouped])[is_same_group] >= 0).all():
            return rows
        return rows[np.lexsort((self.times[rows], self.groups[rows]))]
