"""What is kept of each replicate: its numbers, never its data."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np

from ..values import Flags, Floats, flatten

# The fits whose match to the truth is checked against their predictions. One can agree by chance, as when
# a lasso sets the misread coefficient to 0.
VERIFIED_FITS = 4
_WIDE = 100  # parameters, from which memory matters more than the time to share it


@dataclass(slots=True)
class Record:
    """One replicate. The vectors follow `names`, but for `pvalue`, which follows `pvalue_names`."""

    names: tuple[str, ...] = ()
    estimate: Floats | None = None
    truth: Floats | None = None
    se: Floats | None = None
    low: Floats | None = None
    high: Floats | None = None
    pvalue_names: tuple[str, ...] = ()
    pvalue: Floats | None = None
    predicts: bool = False
    measured: Any = None
    seconds: float = 0.0
    warnings: tuple[str, ...] = ()
    failure: str | None = None
    is_usage_error: bool = False  # the failure is of a kind that a wrong declaration causes
    ideal: Floats | None = None  # the ideal error, if it was taken while the data were at hand
    unmatched: str | None = None  # why a Simulator's truth does not fit these estimates
    misread: tuple[str, ...] = ()  # the parameters to which that applies, if not to all

    def repeats(self, other: "Record") -> bool:
        """Whether both hold the same numbers."""
        parts = ("estimate", "truth", "se", "low", "high", "pvalue", "measured")
        return (self.names, self.failure) == (other.names, other.failure) and all(
            _same(getattr(self, part), getattr(other, part)) for part in parts
        )


def _same(one: Any, other: Any) -> bool:
    try:
        return np.array_equal(flatten(one).numbers, flatten(other).numbers, equal_nan=True)
    except TypeError:
        return type(one) is type(other)


def _read_only(table: Floats) -> Floats:
    table.flags.writeable = False
    return table


class Replicates:
    """The replicates `indices` of one study at one `n`, as columns with a row each.

    `estimate`, `truth`, `se`, `low` and `high` have a column for each of `names`, and `pvalue` one for each
    of `pvalue_names`. Each is None if the fit never gives it. The row of a fit that raised is NaN.
    """

    def __init__(self, n: int, indices: Sequence[int], records: Sequence[Record]) -> None:
        self.n = n
        self.indices = indices
        self.records = records
        self.judged = set[str]()  # the parameters that a check has picked, if it has picked any
        self.first = next((record for record in records if record.failure is None), Record())
        self.names = self.first.names
        self.pvalue_names = self.first.pvalue_names

    def __len__(self) -> int:
        return len(self.records)

    @cached_property
    def estimate(self) -> Floats | None:
        return self._column("estimate")

    @cached_property
    def truth(self) -> Floats | None:
        return None if self.unmatched else self._column("truth")

    @property
    def unmatched(self) -> str | None:
        """Why the truth of a `Simulator` does not fit the estimates, as the first fits show."""
        for record in [*self.records[:VERIFIED_FITS], self.first]:
            is_spared = record.misread and self.judged and self.judged.isdisjoint(record.misread)
            if record.unmatched and not is_spared:
                return record.unmatched
        return None

    @cached_property
    def se(self) -> Floats | None:
        return self._column("se")

    @cached_property
    def low(self) -> Floats | None:
        return self._column("low")

    @cached_property
    def high(self) -> Floats | None:
        return self._column("high")

    @cached_property
    def pvalue(self) -> Floats | None:
        return self._column("pvalue", "pvalue_names")

    @property
    def measured(self) -> list[Any]:
        """What the job's `measure` returned, or None for a failed fit."""
        return [record.measured for record in self.records]

    @property
    def seconds(self) -> Floats:
        """The time of each fit alone."""
        return np.array([record.seconds for record in self.records])

    @property
    def warnings(self) -> list[tuple[str, ...]]:
        """The distinct warnings of each replicate, as `Category: text`."""
        return [record.warnings for record in self.records]

    @cached_property
    def failures(self) -> dict[int, str]:
        """Why each failed replicate failed, by its index: it raised, or an estimate is not finite."""
        reasons = {row: record.failure for row, record in enumerate(self.records) if record.failure}
        if self.estimate is not None:
            for row, column in np.argwhere(~np.isfinite(self.estimate)).tolist():
                if row not in reasons:
                    record = self.records[row]
                    reasons[row] = (
                        f"gave {self.names[column]} = {self.estimate[row, column]}"
                        if record.names == self.names
                        else f"gave estimates of {list(record.names)}, where others gave {list(self.names)}"
                    )
        return {self.indices[row]: reasons[row] for row in sorted(reasons)}

    @cached_property
    def ok(self) -> Flags:
        """Which rows are not failures."""
        return ~np.isin(self.indices, list(self.failures)) if self.failures else np.ones(len(self), bool)

    def _column(self, part: str, labels: str = "names") -> Floats | None:
        if getattr(self.first, part) is None:
            return None
        names = getattr(self.first, labels)
        rows = list(map(attrgetter(part), self.records))
        alike = list(map(attrgetter(labels), self.records)).count(names) == len(rows)
        distinct = set(map(id, rows))
        if alike and len(distinct) == 1:
            return np.broadcast_to(rows[0], (len(rows), len(names)))
        if not alike or id(None) in distinct:
            missing = np.full(len(names), np.nan)
            rows = [self._row(record, part, labels, names, missing) for record in self.records]
        elif len(names) >= _WIDE:
            return self._shared_with_records(part, rows)
        return _read_only(np.concatenate(rows).reshape(len(self), -1))

    def _shared_with_records(self, part: str, rows: list[Floats]) -> Floats:
        """Each record gives up its own vector for a row of the table, so the numbers are held once."""
        table = rows[0].base
        if not (isinstance(table, np.ndarray) and table.ndim == 2 and rows[-1].base is table):
            table = _read_only(np.stack(rows))
            for record, row in zip(self.records, table, strict=True):
                setattr(record, part, row)
        return table[: len(rows)]

    @staticmethod
    def _row(record: Record, part: str, labels: str, names: tuple[str, ...], missing: Floats) -> Floats:
        row: Floats | None = getattr(record, part)
        own = getattr(record, labels)
        if row is None or own == names:
            return missing if row is None else row
        # value_counts() and the like name the same things in an order that depends on the data.
        return row[[own.index(name) for name in names]] if set(own) == set(names) else missing
