"""A small tidy table, so that an experiment needs no data frame library."""

import csv
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import DeclarationError, suggest
from ...result import Table

Row = dict[str, Any]


class Frame:
    """Named columns of equal length. `frame["bias"]` is an array, and `frame[0]` a row as a dict."""

    def __init__(self, columns: Mapping[str, NDArray[Any]]) -> None:
        self._columns = dict(columns)

    @staticmethod
    def of(rows: Iterable[Row]) -> "Frame":
        listed = list(rows)
        names = dict.fromkeys(name for row in listed for name in row)
        return Frame({name: column([row.get(name) for row in listed]) for name in names})

    @property
    def columns(self) -> list[str]:
        return list(self._columns)

    def __len__(self) -> int:
        return len(next(iter(self._columns.values()), ()))

    def __iter__(self) -> Iterator[Row]:
        return (self[place] for place in range(len(self)))

    def __getitem__(self, key: str | int) -> Any:
        if not isinstance(key, str):
            return {name: values.item(key) for name, values in self._columns.items()}
        if key not in self._columns:
            raise DeclarationError(f"The table has no column {key!r}. {suggest(key, self._columns)}")
        return self._columns[key]

    def where(self, **values: object) -> "Frame":
        """The rows that have these values, as in `where(n=400, measure="bias")`.

        Parameters
        ----------
        **values : object
            A value, or its label, for each of some columns.
        """
        keep = np.ones(len(self), bool)
        for name, given in values.items():
            present, value = self[name].tolist(), label_of(given)
            if value not in present:
                known = dict.fromkeys(map(str, present))
                raise DeclarationError(f"No row has {name}={value!r}. {suggest(value, known)}")
            keep &= [each == value for each in present]
        return Frame({name: each[keep] for name, each in self._columns.items()})

    def to_dict(self) -> dict[str, list[Any]]:
        """Lists by column, which `polars.DataFrame` takes."""
        return {name: values.tolist() for name, values in self._columns.items()}

    def to_pandas(self) -> Any:
        """The table as a pandas DataFrame."""
        import pandas

        return pandas.DataFrame(self._columns)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write the table to a file. Text that a spreadsheet would run as a formula gets a leading `'`.

        Parameters
        ----------
        path : path
            The file, which is replaced if it exists.
        """
        rows = [self.columns, *zip(*self.to_dict().values(), strict=True)]
        with open(path, "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(map(_as_text, row) for row in rows)

    def __repr__(self) -> str:
        return repr(Table(self.columns, _Rows(self)))

    def _repr_html_(self) -> str:
        return Table(self.columns, _Rows(self))._repr_html_()


def _as_text(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell


def column(values: Sequence[Any]) -> NDArray[Any]:
    """Numbers as a numeric array, and anything else as it is."""
    numeric = all(isinstance(value, int | float) for value in values)
    return np.array(values) if numeric else np.array(values, dtype=object)


def label_of(value: Any) -> Any:
    """How a table shows a value of an axis."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str | int) or (isinstance(value, float) and not math.isnan(value)):
        return value
    text = getattr(value, "__name__", None) or " ".join(repr(value).split())
    return type(value).__name__ if " at 0x" in text else text  # an address would differ in the next run


class _Rows(Sequence[Any]):
    """Rows made on demand, since a long table shows few of them."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame

    def __len__(self) -> int:
        return len(self._frame)

    def __getitem__(self, index: int | slice) -> Any:
        places = range(len(self))[index]
        return list(self._frame[places].values()) if isinstance(places, int) else [self[k] for k in places]
