"""Known effects added to real data, so that `power` and `false_positive_rate` judge a method on it."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.random import Generator

from ...errors import DeclarationError, require_count, require_number
from .cells import Column, Path, columns_of, is_binary, is_numeric, named, row_count, take_rows, with_columns
from .knowledge import Cap, Knowledge, knowledge_of


@dataclass(frozen=True, eq=False, repr=False)
class _Effect:
    """A `simulate` over real data, or over a function `(rng, n)` such as `mc.resample(series, block=12)`."""

    data: Any
    size: float
    _: KW_ONLY
    relative: bool = False
    noise: float = 0
    column: object = None

    def __post_init__(self) -> None:
        require_number("size", self.size)
        require_number("noise", self.noise, at_least=0)
        if not callable(self.data):
            self._outcome(self.data)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({type(self.data).__name__}, {self.size:g})"

    def __modelcheck_knowledge__(self) -> Knowledge:
        return Knowledge(
            cap=knowledge_of(self.data).cap if callable(self.data) else Cap(row_count(self.data))
        )

    def _require_rows(self, n: int) -> int:
        count = row_count(self.data)
        if n > count:
            raise DeclarationError(
                f"n={n:,} is more than the {count:,} rows given to {type(self).__name__}. "
                "Lower n, or give it mc.resample(data) to draw with replacement."
            )
        return count

    def _outcome(self, data: Any) -> tuple[Path, Column]:
        columns = columns_of(data) if self.column is None else named(columns_of(data), self.column)
        numeric = {
            path: values for path, values in columns.items() if is_numeric(values) or is_binary(values)
        }
        if len(numeric) != 1:
            raise DeclarationError(
                f"{type(self).__name__} needs one numeric outcome, not {len(numeric)}: pick it with column=."
            )
        return next(iter(numeric.items()))

    def _added(self, rng: Generator, data: Any, affected: Column) -> Any:
        path, values = self._outcome(data)
        # A short draw from a column of counts may happen to hold only 0 and 1, so the whole column decides.
        all_values = values if callable(self.data) else self._outcome(self.data)[1]
        if is_binary(all_values):
            return with_columns(
                data, {path: self._flipped(rng, values, affected, float(np.nanmean(all_values)))}
            )
        change = affected * (self.size * values if self.relative else float(self.size))
        return with_columns(data, {path: values + change + rng.normal(0, self.noise, len(values))})

    def _flipped(self, rng: Generator, values: Column, affected: Column, rate: float) -> Column:
        """A 0/1 outcome stays 0/1: just enough of its values flip to move the rate."""
        change = self.size * rate if self.relative else self.size
        if self.noise or not 0 <= rate + change <= 1:
            raise DeclarationError(
                f"The outcome is 0/1 with rate {rate:.3g}, so it takes no noise, and size={self.size:g} "
                "must leave the rate between 0 and 1."
            )
        flippable = 1 - rate if change > 0 else rate
        flips = affected & (values == (change < 0)) & (flippable * rng.random(len(values)) < abs(change))
        return np.where(flips, change > 0, values).astype(values.dtype)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class level_shift(_Effect):
    """A `simulate` that takes n consecutive points of a real series at random, and raises the later ones.

    Parameters
    ----------
    data : Series, array, table or callable
        The real data, or a function `(rng, n)` such as `mc.resample(series, block=12)`.
    size : float
        The effect, in the outcome's own units. On a 0/1 outcome it moves the rate.
    relative : bool
        Take `size` as a share of each value.
    noise : float
        The sd of extra Gaussian noise on every row.
    column : str or int, optional
        The outcome, in a table with several numeric columns.
    at : float or int
        Where the shift begins: a share of the window, or as an int the first shifted row.

    Examples
    --------
    >>> mc.level_shift(np.full(50, 10.0), 3)(np.random.default_rng(0), 4).tolist()
    [10.0, 10.0, 13.0, 13.0]
    """

    at: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.at, Integral):
            require_count("at", self.at)
        else:
            require_number(
                "at", self.at, above=0, below=1, hint="Give a share of the window, or a row as an int."
            )

    def __call__(self, rng: Generator, n: int) -> Any:
        if callable(self.data):
            window = self.data(rng, n)
        else:
            count = self._require_rows(n)
            if n == count and not self.noise:
                raise DeclarationError(
                    f"With n={n:,}, the whole series, every replicate would be the same. "
                    "Lower n, add noise=, or give level_shift mc.resample(series, block=...)."
                )
            window = take_rows(self.data, rng.integers(count - n + 1) + np.arange(n), of=count)
        length = row_count(window)
        first = int(self.at) if isinstance(self.at, Integral) else round(self.at * length)
        if not 0 < first < length:
            raise DeclarationError(
                f"at={self.at!r} leaves one side of {length:,} rows empty: move it, or raise n."
            )
        return self._added(rng, window, np.arange(length) >= first)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class uplift(_Effect):
    """A `simulate` that splits n real rows at random into `(control, treated)`, and raises the treated.

    Parameters
    ----------
    data : Series, array, table or callable
        The real data, or a function `(rng, n)` such as `mc.resample(series, block=12)`.
    size : float
        The effect, in the outcome's own units. On a 0/1 outcome it moves the rate.
    relative : bool
        Take `size` as a share of each value.
    noise : float
        The sd of extra Gaussian noise on every row.
    column : str or int, optional
        The outcome, in a table with several numeric columns.
    share : float
        The share of the rows that are treated.

    Examples
    --------
    >>> mc.uplift(np.full(50, 10.0), 0.2, relative=True)(np.random.default_rng(0), 4)
    (array([10., 10.]), array([12., 12.]))
    """

    share: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("share", self.share, above=0, below=1)

    def __call__(self, rng: Generator, n: int) -> tuple[Any, Any]:
        if callable(self.data):
            rows = self.data(rng, n)
        else:
            count = self._require_rows(n)
            rows = take_rows(self.data, rng.choice(count, n, replace=False), of=count)
        length = row_count(rows)
        treated = rng.permutation(length) < round(self.share * length)
        if treated.all() or not treated.any():
            raise DeclarationError(f"share={self.share!r} of {length:,} rows leaves one arm empty: raise n.")
        rows = self._added(rng, rows, treated)
        control_rows, treated_rows = np.flatnonzero(~treated), np.flatnonzero(treated)
        return take_rows(rows, control_rows, of=length), take_rows(rows, treated_rows, of=length)
