"""The domain of one column of a table, where a plain range or choice does not say enough."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..domains import Range

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Cells(Range):
    """The range of a column. `gaps` are the values that it has besides, such as NaN or inf.

    A column of floats may hold whole numbers only: it is `integer`, and `as_floats`.
    """

    gaps: tuple[Any, ...] = field(default=(), compare=False)
    as_floats: bool = False

    def value(self, number: float) -> Any:
        """The cell that a point's number stands for."""
        return int(number) if self.integer and not self.as_floats and number.is_integer() else number

    def array(self, numbers: Floats) -> Any:
        """The cells that these numbers stand for, with a gap for NaN."""
        is_whole = self.integer and not self.as_floats and (numbers == np.rint(numbers)).all()
        return numbers.astype(int if is_whole else float)


@dataclass(frozen=True)
class Truths(Cells):
    """False and True, as 0 and 1, so that a shape check can name the column."""

    def value(self, number: float) -> Any:
        return bool(number)

    def array(self, numbers: Floats) -> Any:
        return numbers.astype(float if np.isnan(numbers).any() else bool)


@dataclass(frozen=True, kw_only=True)
class Times(Cells):
    """Dates or durations, as whole ticks after `origin`. Both are in microseconds, as `decode` takes."""

    origin: float
    tick: float
    decode: Callable[[Floats], Any] = field(compare=False)

    def value(self, number: float) -> Any:
        return self.array(np.array([number]))[0]

    def array(self, numbers: Floats) -> Any:
        return self.decode(self.origin + np.rint(numbers) * self.tick)


@dataclass(frozen=True, eq=False)
class Observed:
    """In place of cells: those of the real table, by default in the rows that are being built."""

    rows: Rows | None = None
