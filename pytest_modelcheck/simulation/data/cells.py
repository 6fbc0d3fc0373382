"""The columns of any data set as numpy arrays, and a copy of it with some of them changed.

A data set is an array, a list, a series or table, or a tuple or dict of those. A column's path is the
positions and names that lead to it. Tables go through narwhals, but for those of pandas: narwhals has no
index, and refuses a label that occurs twice.
"""

import sys
from collections import Counter
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import DeclarationError, suggest
from .frames import Frame, as_frame, holds_all

Path = tuple[Hashable, ...]
Column = Any  # a one-dimensional numpy array of any dtype

# The path of a pandas object's dates, when they are its index.
INDEX = "<index>"


def columns_of(data: Any) -> dict[Path, Column]:
    """Every column by its path. Parts without rows, such as a scalar, are passed over."""
    if (parts := _parts(data)) is not None:
        return {
            (key, *path): column for key, part in parts.items() for path, column in columns_of(part).items()
        }
    if _library(data) == "pandas":
        found = {path: series.to_numpy() for path, series in _pandas_columns(data).items()}
        return found | {(INDEX,): data.index.to_numpy()} if data.index.dtype.kind == "M" else found
    if frame := as_frame(data):
        return {_path(frame, name): column for name, column in frame.arrays().items()}
    values = np.asarray(data)
    if values.ndim > 1:
        return {index: values[(slice(None), *index)] for index in np.ndindex(values.shape[1:])}
    return {(): values} if values.ndim else {}


def with_columns(data: Any, changes: Mapping[Path, Column]) -> Any:
    """A copy of the data, of the same type, with these columns in place of its own."""
    if not changes:
        return data
    if (parts := _parts(data)) is not None:
        within = {key: {path[1:]: new for path, new in changes.items() if path[0] == key} for key in parts}
        return _rebuilt(data, {key: with_columns(part, within[key]) for key, part in parts.items()})
    if _library(data) == "pandas":
        return _changed_pandas(data, changes)
    if frame := as_frame(data):
        names = {_path(frame, name): name for name in frame.names}
        return frame.changed({names[path]: new for path, new in changes.items()})
    values = np.asarray(data)
    values = values.astype(np.result_type(values, *changes.values()))
    for path, new in changes.items():
        values[(slice(None), *path)] = new  # type: ignore[index]
    return _like(data, values)


def take_rows(data: Any, rows: NDArray[np.intp], *, of: int) -> Any:
    """These rows of every part that has `of` rows."""
    if (parts := _parts(data)) is not None:
        return _rebuilt(data, {key: take_rows(part, rows, of=of) for key, part in parts.items()})
    if frame := as_frame(data):
        return frame.taken(rows) if frame.rows == of else data
    if np.shape(data)[:1] != (of,):
        return data
    return data.iloc[rows] if _library(data) == "pandas" else _like(data, np.asarray(data)[rows])


def row_count(data: Any) -> int:
    if count := max(map(len, columns_of(data).values()), default=0):
        return count
    raise DeclarationError(
        f"This {type(data).__name__} has no rows. Give an array, a table, or a tuple or dict of them."
    )


def named(columns: Mapping[Path, Column], wanted: object) -> dict[Path, Column]:
    """The columns picked by a name or a position, or by a path such as `(0, 2)`."""
    start = wanted if isinstance(wanted, tuple) else (wanted,)
    picked = {
        path: column
        for path, column in columns.items()
        if path[: len(start)] == start or (isinstance(wanted, str) and path[-1:] == start)
    }
    if not picked:
        known = dict.fromkeys(str(key) for path in columns for key in path)
        remedy = "Put several names in a list." if len(start) > 1 else suggest(wanted, known)
        raise DeclarationError(f"The data has no column {wanted!r}. {remedy}")
    return picked


def is_numeric(column: Column) -> bool:
    return column.dtype.kind in "iuf"


def is_binary(column: Column) -> bool:
    if not is_numeric(column):
        return bool(column.dtype.kind == "b")
    return bool(((column == 0) | (column == 1) | np.isnan(column)).all())


def _parts(data: Any) -> Mapping[Any, Any] | None:
    if isinstance(data, tuple):
        return dict(enumerate(data))
    return data if isinstance(data, Mapping) else None


def _rebuilt(data: Any, parts: dict[Any, Any]) -> Any:
    if isinstance(data, Mapping):
        return parts
    return type(data)(*parts.values()) if hasattr(data, "_fields") else tuple(parts.values())


def _like(data: Any, values: Column) -> Any:
    if _library(data) == "torch":
        return sys.modules["torch"].as_tensor(values)
    return values.tolist() if isinstance(data, list) else values


def _library(data: Any) -> str | None:
    kinds = {kind.__module__.partition(".")[0] for kind in type(data).__mro__}
    return next(iter(kinds & {"pandas", "torch"}), None)


def _path(frame: Frame, name: str) -> Path:
    return () if frame.is_series else (name,)


def _pandas_columns(data: Any) -> dict[Path, Any]:
    """A label that occurs twice has its position before it."""
    if data.ndim == 1:
        return {(): data}
    counts = Counter(data.columns)
    return {
        (name,) if counts[name] == 1 else (k, name): series for k, (name, series) in enumerate(data.items())
    }


def _changed_pandas(data: Any, changes: Mapping[Path, Column]) -> Any:
    changed = _pandas_series(data, changes[()]) if () in changes else data.copy()
    for place, (path, old) in enumerate(_pandas_columns(data).items()):
        if path and path in changes:
            changed.isetitem(place, _pandas_series(old, changes[path]).array)
    if (INDEX,) in changes:
        changed.index = type(data.index)(changes[INDEX,], name=data.index.name)
    return changed


def _pandas_series(old: Any, values: Column) -> Any:
    pandas = sys.modules["pandas"]
    new = pandas.Series(values, index=old.index, name=old.name)
    if isinstance(old.dtype, pandas.CategoricalDtype):
        levels = dict.fromkeys([*old.cat.categories, *new.dropna()])
        return new.astype(pandas.CategoricalDtype(list(levels), old.cat.ordered))
    if isinstance(old.dtype, np.dtype):
        return new
    if old.dtype.kind in "iu" and not holds_all(old.dtype.numpy_dtype, new.dropna().to_numpy()):
        return new
    return new.astype(old.dtype)
