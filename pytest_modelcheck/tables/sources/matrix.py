"""A numpy matrix as a table."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...errors import DeclarationError
from ..cells import Floats, Observed, Rows
from .base import Changes, Kind, Source


class Matrix(Source):
    """Its columns are called x0, x1 and so on, as scikit-learn calls them."""

    def __init__(self, native: Any) -> None:
        if native.ndim != 2 or native.dtype.kind not in "fiub":
            raise DeclarationError(
                f"An array is a table if it has two axes and holds numbers, but this one has shape "
                f"{native.shape} and dtype {native.dtype}. For one column, write X.reshape(-1, 1)."
            )
        super().__init__(native, [f"x{position}" for position in range(native.shape[1])])

    def kind(self, name: str) -> Kind:
        kinds: dict[str, Kind] = {"f": "real", "b": "truth"}
        return kinds.get(self.native.dtype.kind, "integer")

    def dtype_name(self, name: str) -> str:
        return str(self.native.dtype)

    def numbers(self, name: str, rows: Rows | None = None) -> Floats:
        return np.array(self.native[slice(None) if rows is None else rows, self.positions[name]], float)

    def cells(self, name: str, rows: Rows) -> Any:
        return self.native[rows, self.positions[name]]

    def build(self, rows: Rows, changes: Changes) -> Any:
        columns = {
            name: self.cells(name, cells.rows)
            if isinstance(cells, Observed) and cells.rows is not None
            else cells
            for name, cells in changes.items()
        }
        matrix = self.native[rows]
        if not all(self._keeps_dtype(name, cells) for name, cells in columns.items()):
            matrix = matrix.astype(float)
        for name, cells in columns.items():
            matrix[:, self.positions[name]] = cells
        return matrix

    def column_code(self, name: str, rows: str, variable: str) -> str:
        return f"{variable}[{rows}, {self.positions[name]}]"

    def code(self, rows: str, changes: Mapping[str, str], variable: str) -> str:
        if not changes:
            return f"{variable}[{rows}]"
        runs: list[str] = []
        start = 0
        for position in sorted(self.positions[name] for name in changes):
            if start < position:
                runs.append(f"{variable}[{rows}, {start}:{position}]")
            runs.append(changes[self.names[position]])
            start = position + 1
        if start < len(self.names):
            runs.append(f"{variable}[{rows}, {start}:]")
        cast = "" if self.native.dtype == np.float64 else f".astype({variable}.dtype)"
        return f"np.column_stack([{', '.join(runs)}]){cast}"
