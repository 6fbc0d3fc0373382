"""A model's arguments laid out as columns of numbers, so that a point is one row."""

import copy
import inspect
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..domains import MOST_INPUTS, ArrayOf, Choice, Composite, Domain, Drawn, Fixed, Range
from ..errors import DeclarationError, suggest
from ..tables.cells import Cells, Observed
from ..tables.domain import Table
from .graph.floats import Floats
from .rows.layout import TableLayout
from .rows.runs import FOCUS, Runs

# The value of each leaf by its key. A key for a whole argument, or for one element, overrides its parts.
LeafValues = dict[str, Any]
Prepare = Callable[[Any], Any]


def as_is(value: Any) -> Any:
    return value


@dataclass(frozen=True, eq=False)
class Leaf:
    """An argument, or a part of one, that checks can name. `key` is its full path, like `params.a`."""

    key: str
    domain: Range | Choice | Drawn | Fixed | ArrayOf
    columns: range
    in_table: bool

    @cached_property
    def is_integer(self) -> bool:
        """Whether all its numbers are whole by their domains, so that an array of them has one dtype."""
        elements = self.domain.elements if isinstance(self.domain, ArrayOf) else [self.domain]
        return all(e.integer if isinstance(e, Range) else _all_integers(e) for e in elements)


@dataclass(frozen=True, eq=False)
class Column:
    """One number of a point. For a choice among things other than numbers, it is the index of the choice.

    A column that `is_hidden` belongs to no leaf that checks can name: it picks a real row, a gap or a run.
    """

    name: str
    domain: Range | Choice | Drawn
    leaf: Leaf
    is_hidden: bool = False

    @property
    def is_numeric(self) -> bool:
        if isinstance(self.domain, Range):
            return not self.is_hidden
        return isinstance(self.domain, Choice) and self.domain.is_numeric

    @property
    def is_free(self) -> bool:
        if isinstance(self.domain, Range):
            return self.domain.low < self.domain.high
        return isinstance(self.domain, Drawn) or len(self.domain.values) > 1


class Space:
    """The layout of the arguments. `pools` holds the values drawn so far from each strategy."""

    def __init__(self, domains: Mapping[str, Domain]) -> None:
        self.domains = dict(domains)
        self.leaves: dict[str, Leaf] = {}
        self.composites: dict[str, Composite] = {}
        for name, domain in domains.items():
            self._lay_out(name, domain, in_table=False)
        self._keys_by_ending = _keys_by_ending([*self.leaves, *self.composites])
        self.columns = [column for leaf in self.leaves.values() for column in self._columns_of(leaf)]
        self.pools: dict[int, list[Any]] = {
            index: [] for index, column in enumerate(self.columns) if isinstance(column.domain, Drawn)
        }
        self._column_named = {column.name: index for index, column in enumerate(self.columns)}
        self.tables = {
            key: self._table_layout(key, domain)
            for key, domain in self.composites.items()
            if isinstance(domain, Table)
        }
        self.runs: Runs | None = None

    def _table_layout(self, key: str, domain: Table) -> TableLayout:
        leaves = {name: self.leaves[f"{key}.{name}"] for name in domain.members}
        columns = {name: leaf.columns.start for name, leaf in leaves.items() if leaf.columns}
        gaps = {name: self._hidden(f"{name} is missing", 1 + len(gaps)) for name, gaps in domain.gaps.items()}
        row = None if domain.source is None else self._hidden(f"row of {key}", len(domain.source))
        return TableLayout(key, domain, columns, gaps, row)

    def _hidden(self, name: str, count: int | Range) -> int:
        """Add a column that picks one of that many things."""
        index = len(self.columns)
        side = count if isinstance(count, Range) else Range(0, count - 1, integer=True)
        self.columns.append(
            Column(name, side, Leaf(name, side, range(index, index + 1), True), is_hidden=True)
        )
        return index

    def add_runs(self, runs: Runs) -> None:
        """From here on a point stands for one row among others."""
        self.runs = runs
        for name, side in zip(("place", "rows before", "rows after"), runs.sides, strict=True):
            self._hidden(name, side)

    @property
    def real_tables(self) -> list[TableLayout]:
        return [table for table in self.tables.values() if table.row is not None]

    @property
    def only_real_rows(self) -> bool:
        return bool(self.tables) and all(table.domain.only_rows for table in self.tables.values())

    @property
    def is_nothing_varied(self) -> bool:
        """Whether the domain is the rows of one real table, and nothing else."""
        is_fixed = not any(column.is_free for column in self.columns if not column.is_hidden)
        return self.only_real_rows and len(self.tables) == 1 and is_fixed

    @property
    def has_labels(self) -> bool:
        return any(table.source.has_labels for table in self.real_tables)

    @property
    def is_ordered_in_time(self) -> bool:
        return any(t.domain.ordering and t.domain.ordering.time is not None for t in self.tables.values())

    @property
    def why_untraceable(self) -> str:
        if self.runs is not None:
            return "its rows affect each other"
        return next(filter(None, (table.why_untraceable for table in self.tables.values())), "")

    def _lay_out(self, key: str, domain: Domain, *, in_table: bool) -> None:
        if isinstance(domain, Composite):
            self.composites[key] = domain
            for name, member in domain.members.items():
                self._lay_out(f"{key}.{name}", member, in_table=domain.kind is None)
            return
        if isinstance(domain, Choice) and len(domain.values) == 1 and not domain.is_numeric:
            domain = Fixed(domain.values[0])
        start = next(reversed(self.leaves.values())).columns.stop if self.leaves else 0
        size = 0 if isinstance(domain, Fixed) else len(domain.elements) if isinstance(domain, ArrayOf) else 1
        if start + size > MOST_INPUTS:
            raise DeclarationError(f"With {key}, the model is over the limit of {MOST_INPUTS:,} inputs.")
        self.leaves[key] = Leaf(key, domain, range(start, start + size), in_table)

    def _columns_of(self, leaf: Leaf) -> Iterator[Column]:
        name = self.short_name(leaf.key)
        if isinstance(leaf.domain, ArrayOf):
            for index, element in zip(np.ndindex(leaf.domain.shape), leaf.domain.elements, strict=True):
                yield Column(f"{name}[{', '.join(map(str, index))}]", element, leaf)
        elif not isinstance(leaf.domain, Fixed):
            yield Column(name, leaf.domain, leaf)

    def _keys_named(self, name: str) -> list[str]:
        if name in self.leaves or name in self.composites:
            return [name]
        keys = self._keys_by_ending.get(name, [])
        # A column may have a dot in its name, and then "b" is not short for "a.b".
        return [key for key in keys if key.removesuffix(f".{name}") in self.composites]

    def short_name(self, key: str) -> str:
        name = key.partition(".")[2]
        return name if name and self._keys_named(name) == [key] else key

    def key_of(self, name: object, role: str) -> str:
        """The key that a user's name means: of an argument, a leaf or an element."""
        if isinstance(name, str):
            element = name.replace(", ", ",").replace(",", ", ")
            if "[" in name and element in self._column_named:
                return element
            keys = self._keys_named(name)
            if len(keys) == 1:
                return keys[0]
            if keys:
                raise DeclarationError(
                    f"{role} names {name!r}, which is ambiguous: write {' or '.join(keys)}."
                )
        known = [*self.composites, *map(self.short_name, self.leaves)]
        raise DeclarationError(
            f"{role} names {name!r}, which is no argument of the model. {suggest(name, known)}"
        )

    def has(self, name: str) -> bool:
        return bool(self._keys_named(name))

    def keys_named_by(self, function: Callable[..., Any], role: str) -> dict[str, str | None]:
        """The key of each argument that `function` names, or None for the model's output."""
        keys: dict[str, str | None] = {}
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                keys |= {argument: argument for argument in self.domains if argument not in keys}
            elif parameter.kind is parameter.VAR_POSITIONAL and keys:
                continue
            elif parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL):
                raise DeclarationError(
                    f"{role} is given a function that does not name its arguments. "
                    "Wrap it in a lambda that names them as the model does."
                )
            elif name == "output" and not self.has(name):
                keys[name] = None
            elif parameter.default is parameter.empty or self.has(name):
                keys[name] = self.key_of(name, role)
        return keys

    def leaves_under(self, key: str) -> list[Leaf]:
        if key in self.leaves:
            return [self.leaves[key]]
        return [leaf for leaf in self.leaves.values() if leaf.key.startswith(f"{key}.")]

    def columns_of(self, name: object, role: str) -> list[int]:
        key = self.key_of(name, role)
        if key in self._column_named and key not in self.leaves:
            return [self._column_named[key]]
        return [column for leaf in self.leaves_under(key) for column in leaf.columns]

    def numeric_columns_of(self, name: object, role: str) -> list[int]:
        columns = self.columns_of(name, role)
        leaf = self.leaves.get(self.key_of(name, role))
        if leaf and isinstance(leaf.domain, Fixed) and isinstance(leaf.domain.value, Observed):
            raise DeclarationError(
                f"{role} needs to vary {name!r}, which has only its real values. "
                f"Write mc.rows(frame, vary={name!r}), or give it a range."
            )
        if not columns or not all(self.columns[column].is_numeric for column in columns):
            raise DeclarationError(
                f"{role} needs {name!r} to be a number. Give it a range, like {name}=(0, 1)."
            )
        return columns

    def values(self, point: Floats) -> LeafValues:
        """Each leaf at one point, as a fresh Python value that the function is free to change.

        Among runs, a table's leaves are arrays over the rows around the point.
        """
        if self.runs is None:
            return self._row_values(point)
        table, focus = self.runs.table_around(point)
        return self.table_values(table) | {FOCUS: focus}

    def _row_values(self, point: Floats) -> LeafValues:
        numbers = point.tolist()
        values: LeafValues = {}
        for key, leaf in self.leaves.items():
            if isinstance(leaf.domain, Fixed):
                values[key] = private_copy(leaf.domain.value)
            elif isinstance(leaf.domain, ArrayOf):
                values[key] = self.array(leaf, point)
            else:
                values[key] = self.value(leaf.columns.start, numbers[leaf.columns.start])
        for table in self.tables.values():
            table.complete(values, point)
        return values

    def table_values(self, points: Floats) -> LeafValues:
        """Tables with a row for each point, and the other arguments as at the first."""
        return self.batch_values(points, {key for key, leaf in self.leaves.items() if leaf.in_table})

    def batch_values(self, points: Floats, keys: Collection[str] | None = None) -> LeafValues:
        """The leaves with these keys as arrays over the points, and the others as at the first point.

        By default those are the columns of tables, and the numbers that can vary.
        """
        values = self._row_values(points[0])
        for key, leaf in self.leaves.items():
            if not leaf.columns:
                continue
            if keys is None:
                is_numeric = self.columns[leaf.columns.start].is_numeric
                is_array = leaf.in_table or (is_numeric and self._varies(points, leaf.columns))
            else:
                is_array = key in keys
            if is_array:
                values[key] = self._over(leaf, points)
        for table in self.tables.values():
            if keys is None or any(f"{table.key}.{name}" in keys for name in table.domain.members):
                table.complete(values, points)
        return values

    def _over(self, leaf: Leaf, points: Floats) -> Any:
        """A leaf as an array over the points."""
        first = leaf.columns.start
        if isinstance(leaf.domain, Cells):
            return leaf.domain.array(points[:, first])
        if self.columns[first].is_numeric:
            is_one_row = isinstance(leaf.domain, ArrayOf) and leaf.domain.shape[:-1] == (1,)
            array = self.array(leaf, points)
            return array[:, 0] if is_one_row else array
        if isinstance(leaf.domain, Choice):
            return leaf.domain.as_array[points[:, first].astype(np.intp)]
        return np.fromiter((self.value(first, x) for x in points[:, first].tolist()), object)

    def on_its_row(self, point: Floats) -> Floats:
        """The point with the cells of its real rows, as far as the domain has them."""
        placed = (point if self.runs is None else self.runs.row_at(point))[None].copy()
        for table in self.real_tables:
            table.place(placed, placed[:, table.row].astype(np.intp))
        return np.asarray(placed[0])

    def changed_columns(self, point: Floats) -> list[int]:
        """The columns of a point that say more than the numbers of its real rows do."""
        real = self.on_its_row(point)
        same = {column for table in self.real_tables for column in table.unchanged_columns(point, real)}
        return [i for i, column in enumerate(self.columns) if i not in same and not column.is_hidden]

    def batch_groups(self, points: Floats) -> list[NDArray[np.intp]]:
        """The rows that can share one call: those alike in each choice that cannot be passed as an array."""
        columns = [i for i, c in enumerate(self.columns) if not (c.is_numeric or c.leaf.in_table)]
        if not columns:
            return [np.arange(len(points))]
        groups = np.unique(points[:, columns], axis=0, return_inverse=True)[1].ravel()
        order = np.argsort(groups, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)

    def _varies(self, points: Floats, columns: range) -> bool:
        is_free = any(self.columns[column].is_free for column in columns)
        return is_free or bool((points[:, columns] != points[:1, columns]).any())

    def value(self, column: int, number: float) -> Any:
        domain = self.columns[column].domain
        if isinstance(domain, Cells):
            return domain.value(number)
        if isinstance(domain, Range):
            return int(number) if domain.integer and number.is_integer() else number
        if isinstance(domain, Drawn):
            return copy.deepcopy(self.pools[column][int(number)])
        if domain.is_numeric:
            return domain.by_number.get(number, number)
        return private_copy(domain.values[int(number)])

    def pooled(self, column: int, value: Any) -> int:
        """The number that stands for a new value from this column's strategy."""
        self.pools[column].append(value)
        return len(self.pools[column]) - 1

    def array(self, leaf: Leaf, points: Floats) -> Any:
        """A numeric leaf at one point, or at each of many."""
        block = points[..., leaf.columns.start : leaf.columns.stop]
        fits_int64 = leaf.is_integer and (block % 1 == 0).all() and (np.abs(block) < 2**62).all()
        shape = leaf.domain.shape if isinstance(leaf.domain, ArrayOf) else ()
        return block.astype(int if fits_int64 else float).reshape((*points.shape[:-1], *shape))

    def lookup(self, key: str, values: LeafValues, prepare: Prepare = as_is) -> Any:
        """The argument, leaf or element with this key, built from the leaves' values."""
        if isinstance(values.get(key), Observed):
            table = next(table for table in self.real_tables if key.startswith(f"{table.key}."))
            return table.cells(key.removeprefix(f"{table.key}."), values)
        if key in values:
            return values[key]
        if key in self.tables:
            return self.tables[key].build(values, prepare)
        if key not in self.composites:
            leaf = self.columns[self._column_named[key]].leaf
            return values[leaf.key][(..., *self._index(key))][()]
        composite = self.composites[key]
        members = {name: self.lookup(f"{key}.{name}", values, prepare) for name in composite.members}
        if composite.kind in (tuple, list, np.array):
            return prepare(composite.kind)(list(members.values()))
        return prepare(composite.kind)(**members)

    def changed(self, values: LeafValues, changes: Mapping[str, Any], role: str) -> LeafValues:
        """`values` with some arguments, leaves or elements replaced."""
        result = dict(values)
        for name, value in changes.items():
            key = self.key_of(name, role)
            if key in self.leaves or key in self.composites:
                result[key] = value
            else:
                leaf = self.columns[self._column_named[key]].leaf
                result[leaf.key] = result[leaf.key] * 1.0
                result[leaf.key][(..., *self._index(key))] = value
        return result

    def _index(self, element: str) -> Sequence[Any]:
        column = self._column_named[element]
        leaf = self.columns[column].leaf
        assert isinstance(leaf.domain, ArrayOf)
        return np.unravel_index(column - leaf.columns.start, leaf.domain.shape)

    def arguments(self, values: LeafValues, prepare: Prepare = as_is) -> dict[str, Any]:
        return {name: self.lookup(name, values, prepare) for name in self.domains}


def _all_integers(domain: Domain) -> bool:
    return isinstance(domain, Choice) and all(isinstance(value, int) for value in domain.values)


def private_copy(value: Any) -> Any:
    is_data = isinstance(value, list | dict | set | np.ndarray) or hasattr(value, "iloc")
    return copy.deepcopy(value) if is_data else value


def private_copies(values: LeafValues) -> LeafValues:
    return {key: private_copy(value) for key, value in values.items()}


def _keys_by_ending(keys: Sequence[str]) -> dict[str, list[str]]:
    """For each name that a path ends in, after a dot, the paths that do."""
    found: dict[str, list[str]] = {}
    for key in keys:
        parts = key.split(".")
        for start in range(1, len(parts)):
            found.setdefault(".".join(parts[start:]), []).append(key)
    return found
