"""Arguments whose rows are ordered in time, with their later rows cut or changed."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..domains import ArrayOf, Fixed
from ..errors import DeclarationError
from ..tables.cells import Observed, Rows, Times
from ..tables.sources.base import one_nan
from .box import Mask
from .context import CheckContext
from .graph.floats import Floats
from .space import LeafValues, private_copies
from .table_layout import TableLayout

# Real rows: in one history, which is a call's cost, and in all.
_LONGEST, _MOST_ROWS = 5000, 20_000
# Made-up histories: how many, and the rows of a table, which are more than a year of weeks.
_MADE_UP, _MADE_UP_ROWS = 6, 64


class History(ABC):
    """One call's arguments. `times` has the rank of each row's time."""

    def __init__(self, context: CheckContext, times: Rows) -> None:
        self.context, self.times = context, times

    @abstractmethod
    def only(self, rows: Rows) -> LeafValues:
        """The values with just these rows."""

    @abstractmethod
    def changed(self, later: Mask) -> LeafValues:
        """The values with other cells in these rows."""

    @property
    def has_gap(self) -> Mask:
        return np.zeros(len(self.times), bool)

    def allows(self, values: LeafValues) -> bool:
        """Whether `where` holds for values that were cut or changed."""
        return all((condition.call_with(values).values == 1).all() for condition in self.context.conditions)

    def row_name(self, row: int) -> str:
        return f"row {row:,}"

    def series_of(self, row: int) -> Rows:
        """The rows of this one's group, in time."""
        return np.arange(len(self.times))

    def _donors(self, later: Mask) -> Rows:
        """For each later row, one to take cells from. An earlier one could take it back in time."""
        rows = np.arange(len(later))
        return np.where(later, self.context.rng.choice(rows[later], len(rows)), rows)


class ArrayHistory(History):
    """Time runs along the first axis of each array. `fresh` has other values for those that have a domain."""

    def __init__(self, context: CheckContext, keys: Sequence[str], point: Floats, fresh: Floats) -> None:
        self._keys, self._values, self._fresh = keys, context.space.values(point), context.space.values(fresh)
        lengths = {key: len(self._values[key]) for key in keys}
        if len(set(lengths.values())) > 1:
            told = ", ".join(f"{key} has {length:,}" for key, length in lengths.items())
            raise DeclarationError(f"no_lookahead needs its arguments to have as many rows, but {told}.")
        super().__init__(context, np.arange(lengths[keys[0]]))

    def only(self, rows: Rows) -> LeafValues:
        return private_copies(self._values) | {key: _taken(self._values[key], rows) for key in self._keys}

    def changed(self, later: Mask) -> LeafValues:
        values, donors = private_copies(self._values), self._donors(later)
        start = int(later.argmax())
        for key in self._keys:
            cells = _taken(self._fresh[key], donors[start:])
            by_position: Any = getattr(values[key], "iloc", values[key])
            by_position[start:] = getattr(cells, "values", cells)
        return values


def _taken(value: Any, rows: Rows) -> Any:
    return [value[row] for row in rows] if isinstance(value, list) else getattr(value, "iloc", value)[rows]


class TableHistory(History):
    """A run of rows, each a point."""

    def __init__(self, context: CheckContext, table: TableLayout, points: Floats) -> None:
        self._table, self._points, self._ordering = table, points, table.domain.ordering
        self._rows = np.arange(len(points)) if table.row is None else points[:, table.row].astype(np.intp)
        super().__init__(context, self._ordering.times[self._rows] if self._ordering else self._rows)

    def only(self, rows: Rows) -> LeafValues:
        table, space = self._table, self.context.space
        keys = {f"{table.key}.{name}" for name in table.domain.members}
        values = space.batch_values(self._points[rows], keys)
        return space.values(self._points[0]) | {
            k: v for k, v in values.items() if k in {*keys, table.row_key}
        }

    def changed(self, later: Mask) -> LeafValues:
        table, donors = self._table, self._donors(later)
        values, others = self.only(np.arange(len(later))), self.only(donors)
        for name in table.domain.members:
            key = f"{table.key}.{name}"
            if not (self._ordering and name in self._ordering.keys):
                values[key] = (
                    Observed(self._rows[donors]) if isinstance(values[key], Observed) else others[key]
                )
        return values

    def allows(self, values: LeafValues) -> bool:
        return True  # each of its rows is allowed

    @cached_property
    def has_gap(self) -> Mask:
        gaps, source = np.zeros(len(self._rows), bool), self._table.domain.source
        for name in source.names if source else ():
            if self._table.source.kind(name) != "level":
                gaps |= np.isnan(self._table.source.numbers(name, self._rows))
            else:
                cells = self._table.source.cells(name, self._rows)
                gaps |= np.array([cell is None or one_nan(cell) is one_nan(np.nan) for cell in cells])
        return gaps

    def row_name(self, row: int) -> str:
        keys = self._ordering.keys if self._ordering else []
        cells = [self._table.source.cells(key, self._rows[[row]]).tolist()[0] for key in keys]
        texts = [repr(x) if isinstance(x, str) else str(x).removesuffix(" 00:00:00") for x in cells]
        named = ", ".join(f"{key} = {text}" for key, text in zip(keys, texts, strict=True))
        return f"row {self._rows[row]:,}" + (f" ({named})" if named else "")

    def series_of(self, row: int) -> Rows:
        if self._ordering is None:
            return super().series_of(row)
        groups = self._ordering.groups[self._rows]
        return np.flatnonzero(groups == groups[row])


def histories(context: CheckContext, arguments: Sequence[str]) -> list[History]:
    """The histories to try for these arguments, or for the model's one table if none is named."""
    space = context.space
    keys = [space.key_of(name, "no_lookahead") for name in arguments] or list(space.tables)
    tables = [t for t in space.tables.values() if any(k == t.key or k.startswith(f"{t.key}.") for k in keys)]
    if len(tables) == 1 and all(key == tables[0].key or key.startswith(f"{tables[0].key}.") for key in keys):
        return [TableHistory(context, tables[0], run) for run in _runs(context, tables[0]) if len(run)]
    if tables or not keys or not all(_is_series(context, key) for key in keys):
        raise DeclarationError(
            "no_lookahead needs the name of one table, or the names of arrays whose first axis is time, "
            'as in no_lookahead("df") with df=mc.rows(frame, time="date") or df=mc.array(40, (0, 1)).'
        )
    points = context.ordinary(2 * _MADE_UP).reshape(_MADE_UP, 2, len(context.box))
    return [ArrayHistory(context, keys, point, fresh) for point, fresh in points]


def _is_series(context: CheckContext, key: str) -> bool:
    domain = context.space.leaves[key].domain if key in context.space.leaves else None
    if isinstance(domain, Fixed):
        return isinstance(domain.value, list | np.ndarray) or hasattr(type(domain.value), "iloc")
    return isinstance(domain, ArrayOf) and bool(domain.shape)


def _runs(context: CheckContext, table: TableLayout) -> list[Floats]:
    maker = context.run_maker
    if table.row is not None:
        return [maker.as_one_table(run) for run in maker.real(_LONGEST, _MOST_ROWS)]
    dates = [
        column for name, column in table.columns.items() if isinstance(table.domain.members[name], Times)
    ]
    runs = [maker.as_one_table(maker.alike(_MADE_UP_ROWS)) for _ in range(_MADE_UP)]
    return [run[np.argsort(run[:, dates[0]], kind="stable")] if dates else run for run in runs]
