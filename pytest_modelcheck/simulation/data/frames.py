"""The tables and series of polars, Arrow and the other libraries that narwhals reads."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

_NOT_FRAMES = (np.ndarray, np.generic, list, tuple, dict, float, int, str)


class Frame:
    """A table or a series of narwhals. What it returns is of the library's own type again, lazy if it was."""

    def __init__(self, wrapped: Any) -> None:
        self._narwhals = narwhals = sys.modules["narwhals"]
        self.is_series = isinstance(wrapped, narwhals.Series)
        self._lazy_backend = wrapped.implementation if isinstance(wrapped, narwhals.LazyFrame) else None
        table = wrapped.collect() if self._lazy_backend else wrapped
        self._table = table.to_frame() if self.is_series else table
        self.names: list[str] = self._table.columns
        self.rows = len(self._table)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: self._table[name].to_numpy() for name in self.names}

    def collected(self) -> Any:
        """In memory, even if it was lazy."""
        return (self._table[self.names[0]] if self.is_series else self._table).to_native()

    def taken(self, rows: NDArray[np.intp]) -> Any:
        return self._native(self._table[rows, :])

    def changed(self, columns: Mapping[str, NDArray[Any]]) -> Any:
        return self._native(self._table.with_columns(self._like(name, new) for name, new in columns.items()))

    def _native(self, table: Any) -> Any:
        if self.is_series:
            return table[self.names[0]].to_native()
        return (table.lazy(backend=self._lazy_backend) if self._lazy_backend else table).to_native()

    def _like(self, name: str, values: NDArray[Any]) -> Any:
        """A column in the dtype of the one that it replaces, unless that cannot hold the values."""
        narwhals, dtype = self._narwhals, self._table.schema[name]
        if values.dtype.kind == "M":
            known = values[~np.isnat(values)]
            if dtype == narwhals.Date and (known != known.astype("M8[D]")).any():
                dtype = narwhals.Datetime("us")
            values = values.astype(np.result_type(values, "M8[us]"))
        cells = values.tolist() if values.dtype.kind in "OU" else values
        new = narwhals.new_series(name, cells, backend=self._table.implementation)
        if values.dtype.kind == "f":
            new = new.fill_nan(None)
        if isinstance(dtype, narwhals.Enum):
            dtype = narwhals.Enum(list(dict.fromkeys([*dtype.categories, *new.drop_nulls().to_list()])))
        if dtype.is_integer() and not holds_all(str(dtype).lower(), new.drop_nulls().to_numpy()):
            return new
        return new.cast(dtype)


def as_frame(data: Any) -> Frame | None:
    """None for anything else, and for pandas."""
    if isinstance(data, _NOT_FRAMES) or hasattr(data, "iloc"):
        return None
    import narwhals

    wrapped = narwhals.from_native(data, pass_through=True, allow_series=True)
    is_frame = isinstance(wrapped, narwhals.DataFrame | narwhals.LazyFrame | narwhals.Series)
    return Frame(wrapped) if is_frame else None


def holds_all(integer_dtype: Any, values: NDArray[Any]) -> bool:
    limits = np.iinfo(integer_dtype)
    return bool(((values % 1 == 0) & (values >= limits.min) & (values <= limits.max)).all())
