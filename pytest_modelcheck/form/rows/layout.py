"""Where the cells of one table sit in a point, and how points become the table again."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...domains import Choice, Range
from ...tables.building import pandas_frame
from ...tables.cells import Cells, Observed, Rows, Times
from ...tables.domain import Table
from ...tables.sources.base import Source, objects, one_nan
from ..box import Box
from ..graph.floats import Floats


@dataclass(frozen=True, eq=False)
class TableLayout:
    """`columns` has the point's column for each of the table's that has one.

    `gaps` has a second one for each with gaps: 0 for the number, or else which gap. `row` is the column for
    the number of a real row, which gives the index and every cell that the point does not.
    """

    key: str
    domain: Table
    columns: Mapping[str, int]
    gaps: Mapping[str, int]
    row: int | None

    @property
    def row_key(self) -> str:
        return f"{self.key}[row]"

    @property
    def source(self) -> Source:
        assert self.domain.source is not None
        return self.domain.source

    @cached_property
    def unvaried_columns(self) -> list[int]:
        """The point's columns that a real row decides."""
        if self.row is None:
            return []
        pairs = [*self.columns.items(), *self.gaps.items()]
        return [self.row, *(column for name, column in pairs if name not in self.domain.varied)]

    @cached_property
    def why_untraceable(self) -> str:
        """Stand-ins can take the place of float64 and int64 cells in pandas, and of nothing else."""
        domain, source = self.domain, self.domain.source
        if domain.only_rows:
            return "it is given real rows"
        for name, member in domain.members.items():
            if isinstance(member, Times):
                return f"the column {name!r} holds times"
            if name in self.gaps:
                return f"the column {name!r} has gaps"
            if source and not (isinstance(member, Range) and source.is_plain_pandas(name)):
                return f"the column {name!r} is not a pandas column of float64 or int64"
        return "its table has an index of its own" if source and source.has_labels else ""

    def unchanged_columns(self, point: Floats, real: Floats) -> set[int]:
        """Those of `unvaried_columns` in which a point gives the cell of its real row."""
        same = {column for column in self.unvaried_columns if real[column] == point[column]}
        for name, gap in self.gaps.items():
            if gap not in same:
                same.discard(self.columns[name])
            elif point[gap]:  # the number is not used
                same.add(self.columns[name])
        return same

    def complete(self, values: dict[str, Any], points: Floats) -> None:
        """Add the real rows and the gaps to the values of one point, or of many."""
        if self.row is not None:
            values[self.row_key] = np.atleast_1d(points[..., self.row]).astype(np.intp)
        for name, column in self.gaps.items():
            member, which = self.domain.members[name], points[..., column].astype(int)
            assert isinstance(member, Cells)
            if which.any():
                numbers = points[..., self.columns[name]]
                cells = _with_gaps(member, numbers, which) if which.ndim else member.gaps[which - 1]
                values[f"{self.key}.{name}"] = cells

    def cells(self, name: str, values: Mapping[str, Any]) -> Any:
        """A column that comes from the real rows: an array, or the cell of a single row."""
        observed = values[f"{self.key}.{name}"]
        rows = values[self.row_key] if observed.rows is None else observed.rows
        cells = self.source.cells(name, rows)
        return cells.tolist()[0] if len(rows) == 1 else cells

    def row_count(self, values: Mapping[str, Any]) -> int:
        """A check that brings columns of its own, as ballpark does, also decides how many rows there are."""
        columns: list[Any] = [values.get(f"{self.key}.{name}") for name in self.domain.members]
        lengths = [len(column) for column in columns if getattr(column, "ndim", 0)]
        return max(lengths, default=len(values.get(self.row_key, [0])))

    def build(self, values: Mapping[str, Any], prepare: Callable[[Any], Any]) -> Any:
        """The table that the model gets."""
        cells = {name: values[f"{self.key}.{name}"] for name in self.domain.members}
        if self.row_key not in values:
            return prepare(pandas_frame)(cells)
        rows = np.resize(values[self.row_key], self.row_count(values))
        changes = {
            name: _as_column(column, len(rows))
            for name, column in cells.items()
            if not (isinstance(column, Observed) and column.rows is None)
        }
        return self.source.build(rows, changes)

    def place(self, points: Floats, rows: Rows) -> None:
        """Move the points onto these real rows. A cell that is outside its column's domain is passed over."""
        points[:, self.row] = rows
        for name, column in self.columns.items():
            member = self.domain.members[name]
            if not isinstance(member, Range | Choice):
                continue
            numbers = self._numbers(name, member, rows)
            is_usable = np.isfinite(numbers)
            if name in self.gaps:
                points[:, self.gaps[name]] = self._gap_numbers(name, numbers, rows)
            if name in self.domain.varied and (isinstance(member, Range) or member.is_numeric):
                is_usable &= Box([member]).contains(numbers[:, None])[:, 0]
            np.copyto(points[:, column], numbers, where=is_usable)

    def _numbers(self, name: str, member: Range | Choice, rows: Rows) -> Floats:
        is_level = self.source.kind(name) in ("level", "time")
        if isinstance(member, Times):
            return np.floor((self.source.numbers(name, rows) - member.origin) / member.tick)
        if not is_level and (isinstance(member, Range) or member.is_numeric):
            return self.source.numbers(name, rows)
        if not (codes := self._codes.get(name)):
            return np.full(len(rows), np.nan)
        cells = self.source.cells(name, rows).tolist()
        numbers = np.array(list(map(codes.get, cells)), float)
        for row in np.flatnonzero(np.isnan(numbers)) if math.nan in codes else ():
            numbers[row] = codes.get(one_nan(cells[row]), math.nan)
        return numbers

    @cached_property
    def _codes(self) -> dict[str, dict[Any, float]]:
        """The number that stands for each level."""
        return {
            name: {
                one_nan(level): float(level if member.is_numeric else index)
                for index, level in enumerate(member.values)
                if level.__hash__
            }
            for name, member in self.domain.members.items()
            if isinstance(member, Choice)
        }

    def _gap_numbers(self, name: str, numbers: Floats, rows: Rows) -> Floats:
        which, known = np.zeros(len(rows)), self.domain.gaps[name]
        for gap, where in self.source.gaps(name, numbers, rows):
            if where.any():
                which[where] = known.index(gap) + 1
        return which


def _with_gaps(member: Cells, numbers: Floats, which: Any) -> Any:
    if isinstance(member, Times):
        return member.array(np.where(which > 0, np.nan, numbers))
    gaps = objects([0.0, *member.gaps]) if None in member.gaps else np.array([0.0, *member.gaps])
    return np.where(which > 0, gaps[which], numbers)


def _as_column(cells: Any, count: int) -> Any:
    if isinstance(cells, Observed):
        return cells
    if getattr(cells, "ndim", 0):
        return cells if isinstance(cells, np.ndarray) else _from_pandas(cells)
    return np.full(count, cells) if isinstance(cells, int | float | np.number) else objects([cells] * count)


def _from_pandas(cells: Any) -> Any:
    """Without its index, so that nothing is aligned by it."""
    return getattr(cells, "array", cells)
