"""From what a fit returned to the numbers that are kept of it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...errors import DeclarationError
from ..adapters import as_fit
from ..declaration import StudyDeclaration
from ..fit import Fit
from ..values import Floats, Indices, Values, as_floats, flatten, labels_of, match
from .records import Record


def read(study: StudyDeclaration, output: Any, truth: Values | None, level: float) -> tuple[Fit, Record]:
    fit = as_fit(output, truth, level, study.truth_is_explicit)
    return fit, record_of(fit, truth, study.truth_is_explicit)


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
