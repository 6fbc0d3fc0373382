"""A polars DataFrame as a table. This module is loaded only once the user has passed one."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import polars
from numpy.typing import NDArray

from ..cells import Floats, Observed, Rows
from .base import Changes, objects
from .frame import Frame

_NUMPY_DTYPES = ("float64", "float32", "int64", "int32")


class PolarsFrame(Frame):
    def __init__(self, native: Any) -> None:
        super().__init__(native, native.columns)

    def native_column(self, name: str) -> Any:
        return self.native.get_column(name)

    @cached_property
    def _dtypes(self) -> dict[str, Any]:
        return dict(self.native.schema)

    @cached_property
    def _with_nan(self) -> set[str]:
        """The columns in which NaN is a value of its own. In the others it stands for null."""
        reals = [name for name in self.names if self.kind(name) == "real"]
        return {name for name in reals if self.native_column(name).is_nan().any()}

    @cached_property
    def _views(self) -> dict[str, Any]:
        """The columns of numbers that numpy can read in place, which is several times quicker."""
        columns = {n: self.native_column(n) for n in self.names if self.dtype_name(n) in _NUMPY_DTYPES}
        return {name: c.to_numpy() for name, c in columns.items() if c.n_chunks() == 1 and not c.null_count()}

    def numbers(self, name: str, rows: Rows | None = None) -> Floats:
        if (view := self._views.get(name)) is None:
            return super().numbers(name, rows)
        return np.asarray(view if rows is None else view[rows], float)

    def gaps(
        self, name: str, numbers: Floats, rows: Rows | None = None
    ) -> list[tuple[Any, NDArray[np.bool_]]]:
        gaps = super().gaps(name, numbers, rows)
        if name not in self._with_nan:
            return gaps
        column = self.native_column(name)
        is_null = (column if rows is None else column[rows]).is_null().to_numpy()
        return [(None, is_null), *((value, mask & ~is_null) for value, mask in gaps)]

    def cells(self, name: str, rows: Rows) -> Any:
        if name in self._with_nan and self.native_column(name).null_count():
            return objects(self.native_column(name)[rows].to_list())
        return super().cells(name, rows)

    def times(self, name: str, microseconds: Floats) -> Any:
        dtype = self._dtypes[name]
        distinct, positions = np.unique(microseconds, return_inverse=True)  # most rows share their date
        counts = polars.Series(distinct, nan_to_null=True).cast(polars.Int64)
        exact = polars.Duration("us") if dtype == polars.Duration else polars.Datetime("us")
        return objects(counts.cast(exact).cast(dtype).to_list())[positions]

    def column(self, name: str, cells: Any) -> Any:
        dtype = self._dtypes[name]
        if cells.dtype == object:
            return polars.Series(name, cells.tolist(), dtype=dtype)
        # Each of these steps costs as much as building a short column does.
        has_null = cells.dtype.kind == "f" and name not in self._with_nan and bool(np.isnan(cells).any())
        series = polars.Series(name, cells, nan_to_null=has_null)
        return series.cast(dtype) if series.dtype != dtype and self._keeps_dtype(name, cells) else series

    def build(self, rows: Rows, changes: Changes) -> Any:
        columns = []
        for name in self.names:
            cells = changes.get(name, Observed())
            if isinstance(cells, Observed):
                columns.append(self.native_column(name)[rows if cells.rows is None else cells.rows])
            else:
                columns.append(self.column(name, cells))
        return polars.DataFrame(columns)

    def code(self, rows: str, changes: Mapping[str, str], variable: str) -> str:
        columns = []
        for name, cells in changes.items():
            is_nullable = self.kind(name) != "level" and name not in self._with_nan
            cells = cells.replace("np.nan", "None") if is_nullable else cells
            columns.append(f"pl.Series({name!r}, {cells}, {variable}.schema[{name!r}], strict=False)")
        return f"{variable}[{rows}]" + (f".with_columns({', '.join(columns)})" if columns else "")
