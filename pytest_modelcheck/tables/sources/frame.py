"""What pandas and polars frames share: narwhals reads their columns."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import narwhals
import numpy as np

from ..cells import Floats, Rows
from .base import Kind, Source, objects, one_nan


class Frame(Source):
    """A data frame. narwhals reads it, and its own library builds it, since only that keeps every dtype."""

    @abstractmethod
    def native_column(self, name: str) -> Any: ...

    @abstractmethod
    def column(self, name: str, cells: Any) -> Any:
        """A series of these cells, with this column's dtype."""

    @abstractmethod
    def times(self, name: str, microseconds: Floats) -> Any:
        """The cells of a column of times that these numbers stand for."""

    @cached_property
    def _series(self) -> dict[str, Any]:
        return {name: _series(self.native_column(name)) for name in self.names}

    @cached_property
    def _kinds(self) -> dict[str, Kind]:
        return {name: _kind(series.dtype) for name, series in self._series.items()}

    def kind(self, name: str) -> Kind:
        return self._kinds[name]

    @cached_property
    def _dtype_names(self) -> dict[str, str]:
        return {name: str(series.dtype).lower() for name, series in self._series.items()}

    def dtype_name(self, name: str) -> str:
        return self._dtype_names[name]

    def numbers(self, name: str, rows: Rows | None = None) -> Floats:
        return _numbers(self._series[name] if rows is None else self._series[name][rows])

    def numbers_for(self, name: str, cells: Sequence[Any]) -> Floats:
        """The numbers that stand for these values in this column."""
        return _numbers(_series(self.column(name, objects(cells))))

    def levels(self, name: str) -> list[Any]:
        """The distinct cells, gaps among them, in the order in which they come."""
        return list(dict.fromkeys(map(one_nan, self._series[name].unique(maintain_order=True).to_list())))

    def cells(self, name: str, rows: Rows) -> Any:
        if self.kind(name) == "time":
            return self.times(name, self.numbers(name, rows))
        series = self._series[name][rows]
        if self.kind(name) == "level":
            return objects(series.to_list())
        return self.numbers(name, rows) if series.null_count() else series.to_numpy().copy()


def _series(native: Any) -> Any:
    return narwhals.from_native(native, series_only=True)


def _kind(dtype: Any) -> Kind:
    if dtype.is_float():
        return "real"
    if dtype.is_integer():
        return "integer"
    if dtype in (narwhals.Datetime, narwhals.Date, narwhals.Duration):
        return "time"
    return "truth" if dtype == narwhals.Boolean else "level"


def _numbers(series: Any) -> Floats:
    if series.dtype == narwhals.Duration:
        series = series.dt.total_microseconds()
    elif series.dtype.is_temporal():
        series = series.dt.timestamp("us")
    return np.array(series.cast(narwhals.Float64).to_numpy(), float)
