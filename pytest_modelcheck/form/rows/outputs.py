"""Which outputs of a call on a table belong to which of its rows."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ...errors import DeclarationError
from ...tables.cells import Rows
from ..evaluator import Evaluator, Mode
from ..frontends.base import Evaluate, Recipe
from ..graph.floats import Floats
from ..outputs import NotNumbers, parts_of, read_part, stacked, widened
from ..space import LeafValues, Prepare, Space
from .runs import FOCUS, PLACE, RowsInteract

# Outputs that belong to no one row count for every row. This many copies of them take 400 MB.
_MOST_COPIES = 50_000_000


def table_parts(output: Any, space: Space, values: LeafValues, count: int) -> list[Any]:
    """The parts of an output. A list with a number for each row is one part."""
    if isinstance(output, list) and len(output) == count and all(map(np.isscalar, output)):
        return [np.array(output)]
    return [part.T if _is_transposed(part, space, values, count) else part for part in parts_of(output)]


def _is_transposed(part: Any, space: Space, values: LeafValues, count: int) -> bool:
    """Whether a pandas frame has a column for each row of the table, as survival curves do."""
    if not (space.tables and hasattr(type(part), "iloc") and part.ndim == 2):
        return False
    given = _given_index(space, values, count)
    is_by_row = len(part) == count and part.index.dtype == given.dtype
    return bool(part.columns.equals(given) and not is_by_row)


def _given_index(space: Space, values: LeafValues, count: int) -> Any:
    import pandas

    table = next(iter(space.tables.values()))
    index = table.source.index(values[table.row_key]) if table.row_key in values else None
    return pandas.RangeIndex(count) if index is None else index


def row_positions(part: Any, space: Space, values: LeafValues, count: int) -> Rows | None:
    """The row of the table that each row of this part belongs to, or None if nothing tells.

    Code may sort or drop rows, so the time and group columns go first, then a pandas index, then the order.
    """
    positions = None
    if space.tables:
        table = next(iter(space.tables.values()))
        ordering = table.domain.ordering
        if ordering and ordering.time and (returned := _keys_in(part, ordering.keys)):
            given = ordering.key_cells(values[table.row_key]).values()
            positions = _by_keys(list(zip(*given, strict=True)), list(zip(*returned, strict=True)))
        if positions is None and hasattr(type(part), "iloc"):
            positions = _by_index(part.index, _given_index(space, values, count))
    if positions is None and np.shape(part)[:1] == (count,):
        return np.arange(count)
    return positions


def _keys_in(part: Any, keys: Sequence[str]) -> list[list[Any]]:
    """The cells under each key, as a column or a level of the index. Nothing, unless it has all the keys."""
    columns = list(getattr(part, "columns", ()))
    levels = part.index.names if hasattr(type(part), "iloc") else []
    if not all(columns.count(key) == 1 or key in levels for key in keys):
        return []
    return [(part[key] if key in columns else part.index.get_level_values(key)).to_list() for key in keys]


def _by_keys(given: Sequence[Any], returned: Sequence[Any]) -> Rows | None:
    places = {key: position for position, key in enumerate(given)}
    if len(places) < len(given) or len(set(returned)) < len(returned) or not places.keys() >= set(returned):
        return None
    return np.array([places[key] for key in returned], np.intp)


def _by_index(returned: Any, given: Any) -> Rows | None:
    import pandas

    if returned.nlevels > given.nlevels:  # groupby(...).rolling(...) puts the groups in front
        returned = returned.droplevel(list(range(returned.nlevels - given.nlevels)))
    # An index that counts from 0 may have been reset, and then says nothing.
    is_count = returned.equals(pandas.RangeIndex(len(returned)))
    is_alike = list(returned.names) == list(given.names) and returned.dtype == given.dtype
    if is_count or not (is_alike and given.is_unique and returned.is_unique):
        return None
    positions = given.get_indexer(returned)
    return positions if (positions >= 0).all() else None


def outputs_by_row(output: Any, space: Space, values: LeafValues, count: int) -> tuple[list[Any], bool]:
    """Each part with a row for each of the table's, and whether every part came so.

    A row that was lost has NaN. A part that belongs to no one row, such as a sum, is repeated for each.
    """
    arrays, is_by_row = [], True
    for part in table_parts(output, space, values, count):
        array, positions = read_part(part), row_positions(part, space, values, count)
        if positions is None:
            if not array.size:
                raise NotNumbers("no numbers")
            arrays.append(np.broadcast_to(array.ravel(), (count, array.size)))
            is_by_row &= count == 1
            continue
        ordered = (
            np.empty_like(array) if len(positions) == count else np.full((count, *array.shape[1:]), np.nan)
        )
        ordered[positions] = array
        arrays.append(ordered.reshape(count, -1))
    return arrays, is_by_row


def of_the_row(name: str, recipe: Recipe, space: Space, *, of_all_rows: bool = False) -> Recipe:
    """Among runs, the recipe's outputs for a point's own row. A truth may have to hold in all rows."""

    def own_outputs(values: LeafValues, prepare: Prepare) -> Any:
        focus = values[FOCUS]
        arrays, _ = outputs_by_row(recipe(values, prepare), space, values, focus.length)
        if of_all_rows and all(array.dtype == bool for array in arrays):
            arrays = [np.broadcast_to(array.all(), (focus.length, 1)) for array in arrays]
        if np.size(focus.position) * sum(array.shape[1] for array in arrays) > _MOST_COPIES:
            raise DeclarationError(
                f"{name} gives thousands of numbers that cannot be matched to the rows of its table. "
                "Give one output for each row, or keep the table's index."
            )
        return [array[focus.position] for array in arrays]

    return recipe if space.runs is None else own_outputs


def in_row_order(recipe: Recipe, space: Space) -> Recipe:
    """The recipe with its outputs in the order of the rows, so that code that sorts them can take batches."""

    def ordered(values: LeafValues, prepare: Prepare) -> Any:
        output = recipe(values, prepare)
        if not (isinstance(output, list) or hasattr(type(output), "iloc")):
            return output
        count = next(iter(space.tables.values())).row_count(values)
        arrays, is_by_row = outputs_by_row(output, space, values, count) if count > 1 else ([], False)
        return arrays if is_by_row else output

    return ordered


class TableEvaluator(Evaluator):
    """For a table whose rows have not been seen to affect each other, until they are."""

    @property
    def takes_batches(self) -> bool:
        """A search puts the same real row in a batch many times, with other cells."""
        repeats_labels = not self.space.is_nothing_varied and self.space.has_labels
        return super().takes_batches and not (repeats_labels and self._needs_distinct_labels)

    def _batch(self, batcher: Evaluate, points: Floats) -> Floats:
        if len(self.space.batch_groups(points)) > 1:
            return super()._batch(batcher, points)
        return batcher(self.rounded(points))  # without a copy of what may be a hundred columns

    @cached_property
    def _needs_distinct_labels(self) -> bool:
        """Whether the code goes wrong on a label that comes twice in the index, as a join on it does."""
        point = self.probes[np.isfinite(self.values(self.probes, "real")).all(axis=1).argmax()]
        twice = self.call_with(self.space.table_values(np.array([point, point])))
        return twice.values.size != 2 * self.call(point).values.size

    def _still_agrees(self, points: Floats, batch: Floats) -> bool:
        if not super()._still_agrees(points, batch):
            raise RowsInteract
        return True


class RowEvaluator(Evaluator):
    """Where rows affect each other. Its recipe comes from `of_the_row`."""

    @cached_property
    def graph(self) -> None:
        self.why_untraced = self.space.why_untraceable
        return None

    @property
    def takes_batches(self) -> bool:
        return False

    def values(self, points: Floats, mode: Mode = "fast") -> Floats:
        """Successive points that are rows of the very same table share one call."""
        runs = self.space.runs
        assert runs is not None
        if mode == "real" or len(points) < 2:
            return super().values(points, "real")
        others = np.delete(points[:, :PLACE], [*runs.cells, *runs.row_columns], axis=1)
        tables, in_place = np.column_stack([*runs.windows(points), others]), runs.are_in_place(points)
        is_shared = (tables[1:] == tables[:-1]).all(axis=1) & in_place[1:] & in_place[:-1]
        groups = np.split(points, np.flatnonzero(~is_shared) + 1)
        return widened(stacked([self._of_one_table(group) for group in groups]), self.width)

    def _of_one_table(self, points: Floats) -> Floats:
        values = self.values_at(points[0])
        positions = values[FOCUS].position + (points[:, PLACE] - points[0, PLACE]).astype(np.intp)
        values[FOCUS] = values[FOCUS]._replace(position=positions)
        try:
            return np.concatenate(self.frontend.call(values), axis=1, dtype=float)
        except DeclarationError:
            raise
        except Exception:
            return np.full((len(points), 1), np.nan)
