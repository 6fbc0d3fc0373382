"""What is kept of each replicate: its numbers, never its data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np

from ...errors import DeclarationError
from ..fit import Fit
from ..values import Flags, Floats, Indices, Values, as_floats, flatten, labels_of, match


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
    unmatched: str | None = None  # why a Simulator's truth does not fit these estimates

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


def record_of(fit: Fit, truth: Values | None, explicit: bool) -> Record:
    """Line the parts of a fit up with the truth."""
    record = Record(predicts=fit.predict is not None)
    estimate = None if fit.estimate is None else _read("estimate", fit.estimate)
    ends = None if fit.interval is None else [_read("interval", end) for end in _ends(fit.interval, estimate)]
    pvalue = None if fit.pvalue is None else _read("pvalue", fit.pvalue)
    if pvalue:
        record.pvalue_names, record.pvalue = labels_of(pvalue.layout, "pvalue"), pvalue.numbers
    lead = estimate or (ends[0] if ends else None)
    if lead is None:
        return record
    record.names = labels_of(lead.layout)
    kept: Indices | slice = slice(None)
    if truth:
        try:
            record.names, in_truth, kept = match(truth.layout, lead.layout, not explicit)
            # The same array in every record, where it can be: a fixed truth then costs no memory.
            record.truth = truth.numbers if isinstance(in_truth, slice) else truth.numbers[in_truth]
        except DeclarationError as mismatch:
            if explicit:
                raise
            record.unmatched = str(mismatch)  # a check of predictions or p-values has no use for the truth
    if estimate:
        record.estimate = estimate.numbers if isinstance(kept, slice) else estimate.numbers[kept]
    if fit.se is not None:
        record.se = _aligned("se", _read("se", fit.se), lead)[kept]
    if ends:
        record.low, record.high = (_aligned("interval", end, lead)[kept] for end in ends)
    if pvalue and pvalue.numbers.size == lead.numbers.size > 1 and pvalue.names in ([], lead.names):
        record.pvalue_names, record.pvalue = record.names, pvalue.numbers[kept]
    return record


def _read(part: str, value: Any) -> Values:
    try:
        return flatten(value)
    except TypeError as error:
        raise DeclarationError(
            f"The fit's {part} cannot be read as numbers: {error}. Return a number, an array or a dict of "
            "them, with any standard errors in mc.Fit(estimate, se=...)."
        ) from None


def _aligned(part: str, values: Values, lead: Values) -> Floats:
    if values.layout == lead.layout:
        return values.numbers
    try:
        return values.numbers[match(lead.layout, values.layout).in_estimate]
    except DeclarationError:
        raise DeclarationError(
            f"The fit's {part} is for {', '.join(labels_of(values.layout)[:8])}, but its estimate is for "
            f"{', '.join(labels_of(lead.layout)[:8])}. Give one {part} for each estimate."
        ) from None


def _ends(interval: Any, estimate: Values | None) -> Sequence[Any]:
    """The lower and the upper ends."""
    if isinstance(interval, Mapping):
        return [{name: _ends(pair, None)[end] for name, pair in interval.items()} for end in (0, 1)]
    if hasattr(interval, "iloc") and interval.shape[1:] == (2,):
        return interval.iloc[:, 0], interval.iloc[:, 1]
    if (
        isinstance(interval, tuple | list)
        and len(interval) == 2
        and not isinstance(interval[0], tuple | list)
    ):
        return interval
    array = as_floats(interval)
    if array.shape == (2, 2) and estimate and estimate.numbers.size == 2:
        # Rows or columns may be the parameters. Read rightly, each interval surrounds its estimate.
        return list(min(array.T, array, key=lambda ends: np.abs(ends.mean(axis=0) - estimate.numbers).sum()))
    if array.shape[-1:] == (2,):
        return array[..., 0], array[..., 1]
    if array.shape[:1] == (2,):
        return list(array)
    raise DeclarationError(f"The fit's interval has shape {array.shape}: write interval=(low, high).")


class Replicates:
    """The replicates `indices` of one study at one `n`, as columns with a row each.

    `estimate`, `truth`, `se`, `low` and `high` have a column for each of `names`, and `pvalue` one for each
    of `pvalue_names`. Each is None if the fit never gives it. The row of a fit that raised is NaN.
    """

    def __init__(self, n: int, indices: Sequence[int], records: Sequence[Record]) -> None:
        self.n = n
        self.indices = indices
        self.records = records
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
        return self._column("truth")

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
        return np.concatenate(rows).reshape(len(self), -1)

    @staticmethod
    def _row(record: Record, part: str, labels: str, names: tuple[str, ...], missing: Floats) -> Floats:
        row: Floats | None = getattr(record, part)
        own = getattr(record, labels)
        if row is None or own == names:
            return missing if row is None else row
        # value_counts() and the like name the same things in an order that depends on the data.
        return row[[own.index(name) for name in names]] if set(own) == set(names) else missing
