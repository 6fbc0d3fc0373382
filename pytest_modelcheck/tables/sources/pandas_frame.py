"""A pandas DataFrame as a table. This module is loaded only once the user has passed one."""

import keyword
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas

from ...errors import DeclarationError
from ..cells import Floats, Observed, Rows
from .base import Changes, one_nan
from .frame import Frame


class PandasFrame(Frame):
    def __init__(self, native: Any) -> None:
        super().__init__(native, native.columns)
        self.no_time = pandas.NaT
        self._dtypes = dict(zip(self.names, native.dtypes, strict=True))
        # A nameless index of integers only counts rows, and code may rely on that count starting at 0.
        self.has_labels = native.index.dtype.kind not in "iu" or native.index.name is not None

    def native_column(self, name: str) -> Any:
        return self.native.iloc[:, self.positions[name]]

    @cached_property
    def _arrays(self) -> dict[str, Any]:
        columns = {name: series.to_native() for name, series in self._series.items()}
        return {name: c.to_numpy() if self._is_plain(name) else c.array for name, c in columns.items()}

    def _is_plain(self, name: str) -> bool:
        return isinstance(self._dtypes[name], np.dtype) and self._dtypes[name].kind in "fiub"

    def numbers(self, name: str, rows: Rows | None = None) -> Floats:
        if self._is_plain(name):  # without a series around it, which costs more than a small batch does
            return np.asarray(self._arrays[name] if rows is None else self._arrays[name][rows], float)
        return super().numbers(name, rows)

    def levels(self, name: str) -> list[Any]:
        if self._dtypes[name] == np.dtype(object):  # as they are: an encoder tells None from NaN
            return list(dict.fromkeys(map(one_nan, self._series[name].to_native().unique())))
        return super().levels(name)

    def times(self, name: str, microseconds: Floats) -> Any:
        counts = np.where(np.isnan(microseconds), np.iinfo(np.int64).min, microseconds).astype(np.int64)
        dtype = self._series[name].dtype
        if not hasattr(dtype, "time_zone") and hasattr(dtype, "time_unit"):
            return pandas.TimedeltaIndex(counts.view("m8[us]"))
        dates = pandas.DatetimeIndex(counts.view("M8[us]"))
        zone = getattr(self._dtypes[name], "tz", None) or getattr(dtype, "time_zone", None)
        return dates.tz_localize("UTC").tz_convert(zone) if zone else dates

    def column(self, name: str, cells: Any) -> Any:
        dtype = self._dtypes[name]
        if not self._keeps_dtype(name, cells):
            return pandas.Series(cells)
        if isinstance(dtype, pandas.CategoricalDtype):
            codes = dtype.categories.get_indexer(cells)
            if len(unknown := cells[(codes < 0) & ~pandas.isna(cells)]):
                raise DeclarationError(f"The column {name!r} has no category {unknown.tolist()[0]!r}.")
            return pandas.Series(pandas.Categorical.from_codes(codes, dtype=dtype))
        return pandas.Series(cells, dtype=dtype)

    def is_plain_pandas(self, name: str) -> bool:
        return str(self._dtypes[name]) in ("float64", "int64") and self.labels[self.positions[name]] == name

    def index(self, rows: Rows) -> Any:
        return self.native.index[rows] if self.has_labels else pandas.RangeIndex(len(rows))

    def with_index(self, labels: Sequence[Any]) -> "PandasFrame":
        index = self.native.index
        levels = [label for label in labels if str(label) not in self.positions and label in index.names]
        if not levels:
            return self
        columns = {str(label): self.native_column(str(label)) for label in labels if str(label) in self.names}
        keys = {str(level): index.get_level_values(level) for level in levels} | columns
        return PandasFrame(pandas.DataFrame({name: cells.array for name, cells in keys.items()}))

    def build(self, rows: Rows, changes: Changes) -> Any:
        if changes:
            arrays = {name: self._array(name, changes.get(name, Observed()), rows) for name in self.names}
            frame = pandas.DataFrame(arrays, copy=False)
            frame.columns = self.native.columns
        else:
            frame = self.native.take(rows)
        frame.index = self.index(rows)
        return frame

    def _array(self, name: str, cells: Any, rows: Rows) -> Any:
        if isinstance(cells, Observed):
            taken = self._arrays[name][rows if cells.rows is None else cells.rows]
            return taken if self._is_plain(name) else pandas.Series(taken, dtype=self._dtypes[name])
        if self._is_plain(name) and self._keeps_dtype(name, cells):
            return np.array(cells, self._dtypes[name])
        return self.column(name, cells)

    def code(self, rows: str, changes: Mapping[str, str], variable: str) -> str:
        text = f"{variable}.iloc[{rows}]"
        by_label = {
            self.labels[self.positions[name]]: f"pd.to_timedelta({cells})"
            if self._dtypes[name].kind == "m"
            else cells
            for name, cells in changes.items()
        }
        pairs = ", ".join(f"{label!r}: {cells}" for label, cells in by_label.items())
        if not all(isinstance(label, str) for label in by_label):
            text = f"pd.DataFrame({{**{text}, {pairs}}})"
        elif not all(map(_is_keyword_argument, by_label)):
            text += f".assign(**{{{pairs}}})"
        elif by_label:
            text += f".assign({', '.join(f'{label}={cells}' for label, cells in by_label.items())})"
        is_typed = all(str(self._dtypes[name]) in ("float64", "int64", "bool") for name in changes)
        return text if is_typed else f"{text}.astype({variable}.dtypes)"


def _is_keyword_argument(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name) and name != "self"
