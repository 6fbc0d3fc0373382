"""A table as the matrix of numbers that a booster makes of it."""

from collections.abc import Callable, Sequence
from typing import Any

import narwhals as nw
import numpy as np

from ...graph.floats import Floats
from .ensemble import Unreadable

# A categorical column's levels in training, from its place among all columns, its place among the categorical
# ones, and its own levels.
LevelsOf = Callable[[int, int, list[Any]], Sequence[Any]]


def dense(matrix: Any) -> Any:
    return matrix.toarray() if hasattr(matrix, "toarray") else matrix


def as_floats(table: Any, levels_of: LevelsOf) -> Floats:
    """Categories become their codes in training. A gap or an unknown level becomes NaN."""
    if hasattr(table, "iloc") and all(isinstance(dtype, np.dtype) for dtype in table.dtypes):
        return np.asarray(table, float)  # many times sooner than column by column
    frame = nw.from_native(table, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return np.asarray(dense(table), float)
    matrix, rank = np.empty(frame.shape), 0
    for place, column in enumerate(frame.iter_columns()):
        if column.dtype in (nw.Categorical, nw.Enum):
            if not (levels := levels_of(place, rank, _own_levels(column))):
                raise Unreadable(f"the codes of the column {column.name!r} are not known")
            codes = {level: code for code, level in enumerate(levels)}
            matrix[:, place] = [codes.get(level, np.nan) for level in column.to_list()]
            rank += 1
        else:
            matrix[:, place] = (column.cast(nw.Float64) if column.dtype == nw.Boolean else column).to_numpy()
    return matrix


def _own_levels(column: Any) -> list[Any]:
    """In the order of their codes, where the column has such an order."""
    holder = column.to_native().dtype if column.implementation.is_pandas() else column.dtype
    return list(getattr(holder, "categories", ()))


def in_float32(matrix: Floats) -> Floats:
    return matrix.astype(np.float32).astype(float)
