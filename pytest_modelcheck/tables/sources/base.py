"""What a table of real rows offers, whatever its library."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ...errors import DeclarationError
from ..cells import Floats, Rows

Kind = Literal["real", "integer", "truth", "time", "level"]
# An array of cells for each column that does not come from the real rows.
Changes = Mapping[str, Any]


class Source(ABC):
    """A table of real rows, which is never changed or copied whole. `names` are its columns, as text."""

    # What a gap among dates is.
    no_time: Any = None
    # Whether rows keep labels of their own.
    has_labels = False

    def __init__(self, native: Any, labels: Sequence[Any]) -> None:
        self.native, self.labels = native, list(labels)
        self.names = [str(label) for label in labels]
        self.positions = {name: position for position, name in enumerate(self.names)}
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise DeclarationError(
                f"The table has more than one column named {repeated[0]!r}. Rename or drop the others."
            )
        if 0 in native.shape:
            missing = "columns" if len(self) else "rows"
            raise DeclarationError(f"The table has no {missing}, so there is nothing to check.")

    def __len__(self) -> int:
        return int(self.native.shape[0])

    @abstractmethod
    def kind(self, name: str) -> Kind: ...

    @abstractmethod
    def dtype_name(self, name: str) -> str:
        """As numpy spells it, for numbers."""

    @abstractmethod
    def numbers(self, name: str, rows: Rows | None = None) -> Floats:
        """A column of any kind but levels, with NaN for a gap. Times are in microseconds.

        A whole column may share its memory with the table.
        """

    @abstractmethod
    def build(self, rows: Rows, changes: Changes) -> Any:
        """A new table of these rows, in the same library and with the same columns and dtypes."""

    @abstractmethod
    def code(self, rows: str, changes: Mapping[str, str], variable: str) -> str:
        """Python for that table, given Python for the rows and for a list of each changed column's cells."""

    def column_code(self, name: str, rows: str, variable: str) -> str:
        """Python for an array of a column's numbers in these rows."""
        return f"{variable}[{self.labels[self.positions[name]]!r}].to_numpy()[{rows}]"

    @abstractmethod
    def cells(self, name: str, rows: Rows) -> Any:
        """A column as an array, for a function that names it."""

    def is_plain_pandas(self, name: str) -> bool:
        """Whether this is a pandas column of float64 or int64, under a name that is text."""
        return False

    def index(self, rows: Rows) -> Any:
        """The index of a table that is built from these rows, if its library has one."""
        return None

    def with_index(self, labels: Sequence[Any]) -> "Source":
        """A table in which these are columns, where this one has some of them as levels of its index."""
        return self

    def gaps(
        self, name: str, numbers: Floats, rows: Rows | None = None
    ) -> list[tuple[Any, NDArray[np.bool_]]]:
        """Each value that is no finite number, and which of these `numbers` stand for it."""
        if self.kind(name) == "time":
            return [(self.no_time, np.isnan(numbers))]
        return [(math.nan, np.isnan(numbers)), (math.inf, numbers == np.inf), (-math.inf, numbers == -np.inf)]

    def _keeps_dtype(self, name: str, cells: Any) -> bool:
        """False where a check has moved whole numbers off their values, as a limit or a transform may."""
        if self.kind(name) not in ("integer", "truth") or np.asarray(cells).dtype.kind not in "iuf":
            return True
        numbers = cells[~np.isnan(cells)]
        low, high = self.integer_range(name)
        return bool(((numbers == np.rint(numbers)) & (low <= numbers) & (numbers <= high)).all())

    def integer_range(self, name: str) -> tuple[int, int]:
        """The least and the greatest value of a dtype for whole numbers."""
        if self.kind(name) == "truth":
            return 0, 1
        limits = np.iinfo(self.dtype_name(name).replace("128", "64"))
        return limits.min, limits.max


def objects(values: Sequence[Any]) -> NDArray[np.object_]:
    """An array with these values as its elements, even if they are sequences themselves."""
    return np.fromiter(values, object, len(values))


def one_nan(value: Any) -> Any:
    """The value, with every NaN as the same object, which a dict can find."""
    return math.nan if isinstance(value, float) and value != value else value
