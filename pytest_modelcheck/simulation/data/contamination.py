"""Faults put into simulated data: each is a function `(rng, data)` that returns a changed copy."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import MISSING, dataclass, field, fields
from datetime import datetime, timedelta
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.random import Generator

from ...errors import DeclarationError, require_count, require_number
from .cells import (
    INDEX,
    Column,
    Path,
    columns_of,
    is_binary,
    is_numeric,
    named,
    row_count,
    take_rows,
    with_columns,
)

Step = Callable[[Generator, Any], Any]


@dataclass(frozen=True, repr=False)
class Contamination(ABC):
    """A fault in data: a function `(rng, data)` that returns a changed copy, of the same type and length.

    `a + b` applies a, then b. Either may be a plain function `(rng, data)`.

    Examples
    --------
    >>> untidy = mc.outliers(0.05) + mc.missing(0.1)
    >>> isinstance(untidy, mc.Contamination), untidy
    (True, outliers(0.05) + missing(0.1))
    """

    @abstractmethod
    def __call__(self, rng: Generator, data: Any) -> Any:
        """A contaminated copy of the data, of the same type and length."""

    def __add__(self, other: Step) -> "Contamination":
        return _Both(self, other) if callable(other) else NotImplemented

    def __radd__(self, other: Step) -> "Contamination":
        return _Both(other, self) if callable(other) else NotImplemented

    def __repr__(self) -> str:
        given = [
            (part, getattr(self, part.name)) for part in sorted(fields(self), key=lambda f: bool(f.kw_only))
        ]
        shown = [
            repr(value) if part.default is MISSING else f"{part.name}={value!r}"
            for part, value in given
            if part.default is MISSING or value != part.default
        ]
        return f"{type(self).__name__}({', '.join(shown)})"


@dataclass(frozen=True, repr=False)
class _Both(Contamination):
    first: Step
    second: Step

    def __call__(self, rng: Generator, data: Any) -> Any:
        return self.second(rng, self.first(rng, data))

    def __repr__(self) -> str:
        return " + ".join(getattr(step, "__name__", repr(step)) for step in (self.first, self.second))


@dataclass(frozen=True, repr=False)
class _ByColumn(Contamination):
    """Changes each chosen column on its own: by default the `y` of a pair, else all that it suits."""

    needs: ClassVar[str]
    aims_at_response: ClassVar[bool] = False
    moves_index: ClassVar[bool] = False
    columns: object = field(default=None, kw_only=True)

    @abstractmethod
    def suits(self, column: Column) -> bool: ...

    @abstractmethod
    def change(self, rng: Generator, column: Column) -> Column: ...

    def __call__(self, rng: Generator, data: Any) -> Any:
        return with_columns(data, {path: self.change(rng, old) for path, old in self._chosen(data).items()})

    def _chosen(self, data: Any) -> dict[Path, Column]:
        columns = columns_of(data)
        if self.columns is not None:
            each = self.columns if isinstance(self.columns, list) and self.columns else [self.columns]
            picks = [self._suited(named(columns, one), f"columns={one!r}") for one in each]
            return {path: column for pick in picks for path, column in pick.items()}
        if isinstance(data, tuple) and len(data) == 2:
            response = {path: column for path, column in columns.items() if path[0] == 1}
            if self.aims_at_response or any(map(self.suits, response.values())):
                return self._suited(response, "the y of (X, y)")
        return self._suited(columns, "the data")

    def _suited(self, columns: dict[Path, Column], where: str) -> dict[Path, Column]:
        suited = {
            path: column
            for path, column in columns.items()
            if (self.moves_index or path[-1:] != (INDEX,)) and self.suits(column)
        }
        if not suited:
            raise DeclarationError(
                f"{self!r} needs {self.needs}, and finds none to change in {where}. "
                "Pick others with columns=, or use another contamination."
            )
        return suited


@dataclass(frozen=True, repr=False)
class _OnMeasurements(_ByColumn):
    """Keeps a column's kind: whole numbers stay whole, and counts stay at 0 or above."""

    needs = "numbers other than 0/1 labels (which mc.miscoded flips)"
    aims_at_response = True

    @abstractmethod
    def disturb(self, rng: Generator, values: Column) -> Column: ...

    def suits(self, column: Column) -> bool:
        return is_numeric(column) and not is_binary(column)

    def change(self, rng: Generator, column: Column) -> Column:
        new = self.disturb(rng, column.astype(float))
        known = column[np.isfinite(column)]
        if (known % 1 == 0).all():
            # Rounding at random keeps the mean of a disturbance smaller than one.
            new = np.floor(new + rng.random(len(new)))
            new = np.maximum(new, 0) if (known >= 0).all() else new
        return new.astype(column.dtype if column.dtype.kind == "f" else np.int64)


@dataclass(frozen=True, repr=False)
class outliers(_OnMeasurements):
    """Move a share of the values further from the median. On normal data, Tukey's contaminated normal.

    Without `side`, an outlier changes side just often enough to keep its expected value, so no bias is added.

    Parameters
    ----------
    rate : float
        The share of the values that move.
    scale : float
        How many times as far from the median they end up.
    side : {"above", "below"}, optional
        Put them all on this side of the median.
    columns : str, int, tuple or list, optional
        A name, a position, a path such as `(0, 2)`, or a list of those. By default, the y of `(X, y)`, or
        else every column that it suits.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = rng.normal(size=1000)
    >>> bool(mc.outliers(0.05, scale=10)(rng, x).std() > 2 * x.std())
    True
    """

    rate: float
    scale: float = 3
    side: Literal["above", "below"] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        _require_rate(self.rate)
        require_number("scale", self.scale, above=1)
        if self.side not in (None, "above", "below"):
            raise DeclarationError(f'side={self.side!r} must be "above", "below" or None.')

    def disturb(self, rng: Generator, values: Column) -> Column:
        centre = np.nanmedian(values)
        distance = self.scale * (values - centre)
        if self.side is None:
            distance *= np.where(rng.random(len(values)) < (1 + 1 / self.scale) / 2, 1, -1)
        else:
            distance = np.abs(distance) if self.side == "above" else -np.abs(distance)
        return np.where(rng.random(len(values)) < self.rate, centre + distance, values)


@dataclass(frozen=True, repr=False)
class heavy_tails(_OnMeasurements):
    """Add Student t noise to every value.

    Parameters
    ----------
    df : float
        Its degrees of freedom.
    scale : float
        What it is multiplied by, in standard deviations of the column.
    columns : str, int, tuple or list, optional
        A name, a position, a path such as `(0, 2)`, or a list of those. By default, the y of `(X, y)`, or
        else every column that it suits.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = rng.normal(size=1000)
    >>> bool(abs(x).max() < 4 < abs(mc.heavy_tails(df=2)(rng, x)).max())
    True
    """

    df: float = 3
    scale: float = 1

    def __post_init__(self) -> None:
        require_number("df", self.df, above=0)
        require_number("scale", self.scale, above=0)

    def disturb(self, rng: Generator, values: Column) -> Column:
        return values + self.scale * np.nanstd(values) * rng.standard_t(self.df, len(values))


@dataclass(frozen=True, repr=False, kw_only=True)
class drift(_OnMeasurements):
    """Let the level or the spread of the values change steadily from row to row.

    Parameters
    ----------
    mean : float
        How far the level has moved by the last row, in standard deviations.
    sd : float
        The spread at the last row, as a multiple of what it was.
    start : float
        The share of the rows before the drift begins.
    columns : str, int, tuple or list, optional
        A name, a position, a path such as `(0, 2)`, or a list of those. By default, the y of `(X, y)`, or
        else every column that it suits.

    Examples
    --------
    >>> x = np.array([0.5, -0.5, 0.5, -0.5])
    >>> (mc.drift(mean=3)(np.random.default_rng(0), x) - x).round(1).tolist()
    [0.0, 0.5, 1.0, 1.5]
    """

    mean: float = 0
    sd: float = 1
    start: float = 0

    def __post_init__(self) -> None:
        require_number("start", self.start, at_least=0, below=1)
        if (require_number("mean", self.mean), require_number("sd", self.sd, at_least=1)) == (0, 1):
            raise DeclarationError("drift() changes nothing: give mean= or sd=, as in mc.drift(mean=1).")

    def disturb(self, rng: Generator, values: Column) -> Column:
        ramp = np.clip((np.linspace(0, 1, len(values)) - self.start) / (1 - self.start), 0, 1)
        extra_sd = np.sqrt((1 + (self.sd - 1) * ramp) ** 2 - 1)
        return values + np.nanstd(values) * (self.mean * ramp + extra_sd * rng.normal(size=len(values)))


@dataclass(frozen=True, repr=False)
class _AtRate(_ByColumn):
    rate: float

    def __post_init__(self) -> None:
        _require_rate(self.rate)

    def _hits(self, rng: Generator, column: Column) -> Column:
        """The rows to change, among those that have a value."""
        return np.flatnonzero((rng.random(len(column)) < self.rate) & _present(column))


@dataclass(frozen=True, repr=False)
class missing(_AtRate):
    """Blank a share of the values, completely at random: NaN, NaT, None or null.

    Parameters
    ----------
    rate : float
        The share of the values that go missing.
    columns : str, int, tuple or list, optional
        A name, a position, a path such as `(0, 2)`, or a list of those. By default, the y of `(X, y)`, or
        else every column that it suits.

    Examples
    --------
    >>> x = mc.missing(0.2)(np.random.default_rng(0), np.ones(5000))
    >>> round(float(np.isnan(x).mean()), 1)
    0.2
    """

    needs = "values"

    def suits(self, column: Column) -> bool:
        return True

    def change(self, rng: Generator, column: Column) -> Column:
        kind = column.dtype.kind
        new = column.astype(column.dtype if kind in "fmM" else float if kind in "iu" else object)
        new[self._hits(rng, column)] = None
        return new


@dataclass(frozen=True, repr=False)
class miscoded(_AtRate):
    """Swap a share of the labels for another of the column's labels. Numeric codes need `columns=`.

    Parameters
    ----------
    rate : float
        The share of the labels that change.
    columns : str, int, tuple or list, optional
        A name, a position, a path such as `(0, 2)`, or a list of those. By default, the y of `(X, y)`, or
        else every column that it suits.

    Examples
    --------
    >>> mc.miscoded(1)(np.random.default_rng(0), [0, 0, 1])
    [1, 1, 0]
    """

    needs = "text or 0/1 labels"

    def suits(self, column: Column) -> bool:
        return self.columns is not None or _is_text(column) or is_binary(column)

    def change(self, rng: Generator, column: Column) -> Column:
        labels = np.array([0, 1], column.dtype) if is_binary(column) else np.unique(column[_present(column)])
        new, hits = column.copy(), self._hits(rng, column)
        if len(labels) > 1:
            places = np.searchsorted(labels, column[hits]) + rng.integers(1, len(labels), len(hits))
            new[hits] = labels[places % len(labels)]
        return new


@dataclass(frozen=True, repr=False)
class misspelt(_AtRate):
    """Mistype a share of the text values: a letter dropped, doubled, swapped or in the other case.

    Parameters
    ----------
    rate : float
        The share of the values that get a typo.
    columns : str, int, tuple or list, optional
        A name, a position, a path such as `(0, 2)`, or a list of those. By default, the y of `(X, y)`, or
        else every column that it suits.

    Examples
    --------
    >>> "north" in mc.misspelt(1)(np.random.default_rng(0), ["north"] * 10)
    False
    """

    needs = "text"

    def suits(self, column: Column) -> bool:
        return _is_text(column)

    def change(self, rng: Generator, column: Column) -> Column:
        new = column.astype(object)
        for row in self._hits(rng, column):
            new[row] = _typo(rng, str(column[row]))
        return new.astype(str) if column.dtype.kind == "U" else new


@dataclass(frozen=True, repr=False)
class shifted_timestamps(_AtRate):
    """Shift one run of timestamps, as a wrong clock does.

    Parameters
    ----------
    rate : float
        The share of the rows in the run.
    by : timedelta, str or float
        The shift: a timedelta, text such as `"-2h"`, or a number for numeric times named in `columns=`.
    columns : str, int, tuple or list, optional
        A name, a position, a path such as `(0, 2)`, or a list of those. By default, the y of `(X, y)`, or
        else every column that it suits.

    Examples
    --------
    >>> days = np.arange("2024-01-01", "2024-01-11", dtype="datetime64[D]")
    >>> int((mc.shifted_timestamps(0.3, "1h")(np.random.default_rng(0), days) != days).sum())
    3
    """

    needs = "dates or times (or, with a numeric `by`, numbers named in columns=)"
    moves_index = True
    by: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self._offset:
            raise DeclarationError(f'by={self.by!r} must be a timedelta, a number or text like "-2h", not 0.')

    @property
    def _offset(self) -> Any:
        if isinstance(self.by, str):
            parts = re.fullmatch(r"([+-]?\d+) ?(ms|s|min|h|d|w)", self.by.lower())
            units = {"min": "m", "d": "D", "w": "W"}
            return parts and np.timedelta64(int(parts[1]), units.get(parts[2], parts[2]))  # type: ignore[call-overload]
        if isinstance(self.by, timedelta | np.timedelta64):
            return np.timedelta64(self.by)
        return require_number("by", self.by)

    def suits(self, column: Column) -> bool:
        if isinstance(self._offset, float):
            return self.columns is not None and is_numeric(column)
        return column.dtype.kind == "M" or _holds(column, datetime)

    def change(self, rng: Generator, column: Column) -> Column:
        length = max(1, round(self.rate * len(column))) if self.rate else 0
        start = rng.integers(len(column) - length + 1)
        offset = self._offset.astype("m8[us]").item() if column.dtype.kind == "O" else self._offset
        new = column.copy() if column.dtype.kind == "O" else column + 0 * offset
        new[start : start + length] += offset
        return new


@dataclass(frozen=True, repr=False)
class repeated_rows(Contamination):
    """Overwrite a share of the blocks of rows with the block before, as a stuck logger does.

    Parameters
    ----------
    rate : float
        The share of the blocks that are overwritten.
    block : int
        The number of rows in a block.

    Examples
    --------
    >>> mc.repeated_rows(1, block=2)(np.random.default_rng(0), [1, 2, 3, 4, 5, 6])
    [1, 2, 1, 2, 1, 2]
    """

    rate: float
    block: int = 10

    def __post_init__(self) -> None:
        _require_rate(self.rate)
        object.__setattr__(self, "block", require_count("block", self.block))

    def __call__(self, rng: Generator, data: Any) -> Any:
        count = row_count(data)
        if count <= self.block:
            raise DeclarationError(f"{self!r} finds no second block in {count} rows: lower block=.")
        rows = np.arange(count)
        blocks = np.arange(-(-count // self.block))
        source = np.maximum.accumulate(np.where(rng.random(len(blocks)) < self.rate, 0, blocks))
        taken = columns_of(
            take_rows(data, source[rows // self.block] * self.block + rows % self.block, of=count)
        )
        return with_columns(data, {path: new for path, new in taken.items() if path[-1:] != (INDEX,)})


def _require_rate(rate: object) -> None:
    require_number("rate", rate, at_least=0, at_most=1, hint="It is a share: write 0.05 for 5%.")


def _present(column: Column) -> Column:
    if column.dtype.kind == "O":
        # Only a missing value is unequal to itself. pandas' NA gives NA, which is not True.
        return np.array([value is not None and (value == value) in {True} for value in column], dtype=bool)
    return column == column


def _holds(column: Column, kind: type) -> bool:
    return column.dtype.kind == "O" and any(isinstance(value, kind) for value in column)


def _is_text(column: Column) -> bool:
    return column.dtype.kind == "U" or _holds(column, str)


def _typo(rng: Generator, word: str) -> str:
    place = rng.integers(max(len(word), 1))
    head, letter, tail = word[:place], word[place : place + 1], word[place + 1 :]
    endings = [
        tail,
        2 * letter + tail,
        tail[:1] + letter + tail[1:],
        letter.swapcase() + tail,
        letter + tail + " ",
    ]
    typos = [head + ending for ending in endings if head + ending not in (word, "")]
    return typos[rng.integers(len(typos))]
