"""Arguments whose rows are ordered in time, with their later rows cut or changed."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import cycle
from typing import Any

import numpy as np

from ...domains import ArrayOf, Fixed
from ...errors import DeclarationError
from ...tables.cells import Observed, Rows, Times
from ...tables.unusual import Unusual, unusual_in, unusual_in_table
from ..box import Mask, Rng
from ..context import CheckContext
from ..graph.floats import Floats
from ..outputs import NotNumbers, read_part
from ..sampling import on_real_rows
from ..space import LeafValues, private_copies
from .interaction import LONG_RUN
from .layout import TableLayout

# Real rows: in one history, which is a call's cost, and in all that are picked at random.
_LONGEST, _MOST_ROWS = 5000, 20_000
# Further real histories, which are picked for their unusual rows.
_MOST_UNUSUAL = 20
# Histories that differ in what is made up: their rows, or the other arguments.
_MADE_UP = 24
# The rows of a made-up table, which are more than a year of weeks.
_MADE_UP_ROWS = 64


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

    @abstractmethod
    def unusual(self) -> list[Unusual]:
        """The rows whose cells stand out."""

    @property
    def claimed(self) -> Mask:
        """The rows whose outputs are judged."""
        return np.ones(len(self.times), bool)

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

    def unusual(self) -> list[Unusual]:
        found = []
        for key in self._keys:
            with suppress(NotNumbers):
                columns = read_part(self._values[key]).reshape(len(self.times), -1).T
                found += [each for column in columns for each in unusual_in(column)]
        return found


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

    def unusual(self) -> list[Unusual]:
        return [] if self._table.row is None else list(unusual_in_table(self._table.source, self._rows))

    @cached_property
    def claimed(self) -> Mask:
        return self.context.allows(self._points)

    def row_name(self, row: int) -> str:
        cells = self._ordering.key_cells(self._rows[[row]]) if self._ordering else {}
        texts = {key: repr(x) if isinstance(x, str) else str(x) for key, (x,) in cells.items()}
        named = ", ".join(f"{key} = {text.removesuffix(' 00:00:00')}" for key, text in texts.items())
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
    count = _MADE_UP if context.box.free.any() else 1
    points = context.ordinary(2 * count).reshape(count, 2, len(context.box))
    return [ArrayHistory(context, keys, point, fresh) for point, fresh in points]


def _is_series(context: CheckContext, key: str) -> bool:
    domain = context.space.leaves[key].domain if key in context.space.leaves else None
    if isinstance(domain, Fixed):
        return isinstance(domain.value, list | np.ndarray) or hasattr(type(domain.value), "iloc")
    return isinstance(domain, ArrayOf) and bool(domain.shape)


def _runs(context: CheckContext, table: TableLayout) -> list[Floats]:
    maker = context.run_maker
    if table.row is not None:
        return _real_runs(context, table)
    dates = [
        column for name, column in table.columns.items() if isinstance(table.domain.members[name], Times)
    ]
    runs = [maker.as_one_table(maker.alike(_MADE_UP_ROWS)) for _ in range(_MADE_UP)]
    return [run[np.argsort(run[:, dates[0]], kind="stable")] if dates else run for run in runs]


def _real_runs(context: CheckContext, table: TableLayout) -> list[Floats]:
    """They take turns over the settings of the other arguments, of which each may switch a leak on."""
    maker, space = context.run_maker, context.space
    if space.only_real_rows:  # the check's own `where` takes no row out of the table
        maker = replace(maker, allows=partial(_in_domain, context))
    runs = _picked_runs(table, context.rng)
    others = [index for index, column in enumerate(space.columns) if not column.leaf.in_table]
    settings = context.ordinary(max(len(runs), _MADE_UP if context.box.free[others].any() else 1))
    cells = context.ordinary(1 if space.is_nothing_varied else LONG_RUN)
    return [
        maker.as_one_table(on_real_rows(space, cells, run), setting)
        for setting, run in zip(settings, cycle(runs), strict=False)
    ]


def _in_domain(context: CheckContext, points: Floats) -> Mask:
    allowed = np.ones(len(points), bool)
    for condition in context.conditions[: len(context.model.predicates)]:
        allowed[allowed] = (condition.values(points[allowed]) == 1).all(axis=1)
    return allowed


def _picked_runs(table: TableLayout, rng: Rng) -> list[Rows]:
    """Of a large table, some runs at random, and those with its rarest gaps and then its extremes."""
    assert table.domain.ordering is not None
    runs, rows = table.domain.ordering.runs(_LONGEST), np.arange(len(table.source))
    shuffled = rng.permutation(len(runs))
    picked = shuffled[: np.searchsorted(np.cumsum([len(runs[i]) for i in shuffled]), _MOST_ROWS) + 1].tolist()
    if len(picked) < len(runs):
        run_of = np.empty_like(rows)
        run_of[np.concatenate(runs)] = np.repeat(np.arange(len(runs)), [len(run) for run in runs])
        ranked = sorted(
            (not is_gap, len(found), int(run_of[rng.choice(found)]))
            for is_gap, found in unusual_in_table(table.source, rows)
        )
        picked = list(dict.fromkeys([*picked, *(run for *_, run in ranked)]))[: len(picked) + _MOST_UNUSUAL]
    return [runs[index] for index in picked]
