"""The columns of any data set as numpy arrays, and a copy of it with some of them changed.

A data set is an array, a list, a pandas or polars series or table, or a tuple or dict of those.
A column's path is the positions and names that lead to it.
"""

import sys
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import DeclarationError, suggest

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
    found: dict[Path, Column] = {}
    if _library(data) == "pandas" and data.index.dtype.kind == "M":
        found[(INDEX,)] = data.index.to_numpy()
    if _is_table(data):
        return {(name,): data[name].to_numpy() for name in data.columns} | found
    values = np.asarray(data)
    if values.ndim > 1:
        return {index: values[(slice(None), *index)] for index in np.ndindex(values.shape[1:])}
    return {(): values} | found if values.ndim else {}


def with_columns(data: Any, changes: Mapping[Path, Column]) -> Any:
    """A copy of the data, of the same type, with these columns in place of its own."""
    if not changes:
        return data
    if (parts := _parts(data)) is not None:
        within = {key: {path[1:]: new for path, new in changes.items() if path[0] == key} for key in parts}
        return _rebuilt(data, {key: with_columns(part, within[key]) for key, part in parts.items()})
    if _library(data) == "pandas":
        return _changed_pandas(data, changes)
    if _library(data) == "polars":
        if not _is_table(data):
            return _polars_series(data, changes[()])
        return data.with_columns(_polars_series(data[name], new) for (name,), new in changes.items())
    values = np.asarray(data)
    values = values.astype(np.result_type(values, *changes.values()))
    for path, new in changes.items():
        values[(slice(None), *path)] = new  # type: ignore[index]
    return _like(data, values)


def take_rows(data: Any, rows: NDArray[np.intp], *, of: int) -> Any:
    """These rows of every part that has `of` rows."""
    if (parts := _parts(data)) is not None:
        return _rebuilt(data, {key: take_rows(part, rows, of=of) for key, part in parts.items()})
    if np.shape(data)[:1] != (of,):
        return data
    if _library(data) == "pandas":
        return data.iloc[rows]
    return data[rows] if _library(data) == "polars" else _like(data, np.asarray(data)[rows])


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
    return next(iter(kinds & {"pandas", "polars", "torch"}), None)


def _is_table(data: Any) -> bool:
    return _library(data) in ("pandas", "polars") and len(data.shape) == 2


def _changed_pandas(data: Any, changes: Mapping[Path, Column]) -> Any:
    changed = _pandas_series(data, changes[()]) if () in changes else data.copy()
    for path, new in changes.items():
        if path == (INDEX,):
            changed.index = type(data.index)(new, name=data.index.name)
        elif path:
            changed[path[0]] = _pandas_series(data[path[0]], new).array
    return changed


def _pandas_series(old: Any, values: Column) -> Any:
    pandas = sys.modules["pandas"]
    new = pandas.Series(values, index=old.index, name=old.name)
    if isinstance(old.dtype, pandas.CategoricalDtype):
        levels = dict.fromkeys([*old.cat.categories, *new.dropna()])
        return new.astype(pandas.CategoricalDtype(list(levels), old.cat.ordered))
    fits = old.dtype.kind not in "iub" or (new.dropna() % 1 == 0).all()
    return new.astype(old.dtype) if fits and not isinstance(old.dtype, np.dtype) else new


def _polars_series(old: Any, values: Column) -> Any:
    polars = sys.modules["polars"]
    new = polars.Series(old.name, values.tolist() if values.dtype.kind in "OU" else values, nan_to_null=True)
    if isinstance(old.dtype, polars.Enum):
        return new.cast(polars.Enum(list(dict.fromkeys([*old.dtype.categories, *new.drop_nulls()]))))
    fits = not old.dtype.is_integer() or (new.drop_nulls() % 1 == 0).all()
    return new.cast(old.dtype) if fits else new
