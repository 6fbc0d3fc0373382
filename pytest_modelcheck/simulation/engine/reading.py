"""From what a fit returned to the numbers that are kept of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...errors import DeclarationError
from ..adapters import Misread, as_fit, as_the_fit_takes_it, up_to_of
from ..adapters.alignment import Alignment, UpTo, alignment_of, relabelled
from ..adapters.posterior import Draws, read_draws, summarised
from ..declaration import StudyDeclaration
from ..fit import Fit
from ..values import (
    Floats,
    Indices,
    Layout,
    Match,
    Probe,
    Values,
    as_floats,
    flatten,
    labels_of,
    match,
    places_of,
)
from .records import VERIFIED_FITS, Record

_FEWEST_LIKE_DRAWS = 20  # an estimate with this many times the truth's numbers is probably a sample


def read(
    study: StudyDeclaration,
    output: Any,
    truth: Values | None,
    level: float,
    replicate: int,
    redraw: Callable[[], Any],
) -> tuple[Fit, Record]:
    """The fit in its library's terms, but for its draws, and its numbers in the terms of the truth.

    `redraw` gives the data as they were before the fit, which may have changed them.
    """
    explicit, is_verified, misread = study.truth_is_explicit, replicate < VERIFIED_FITS, None
    probed = truth
    if is_verified and truth and truth.terms and study.known.probe:
        probed = truth._replace(probe=partial(_probe_for, study.known.probe, study.n, output, redraw))
    try:
        fit = as_fit(output, probed, level, explicit)
    except Misread as error:
        fit = error.fit or as_fit(output, truth, level, explicit)
        misread = error if is_verified else None
    draws = None if fit.draws is None else read_draws(fit.draws, truth, study.constants)
    if draws and study.up_to and truth:
        draws = _relabelled(draws, study.up_to, truth)
    if draws:
        fit = summarised(fit, draws, level)
    record, lead, matched = _lined_up(fit, truth, explicit, study.inputs)
    if misread:
        record.unmatched, record.misread = str(misread), misread.labels
    if lead is None or matched is None:
        return (replace(fit, draws=_by_name(draws)) if draws else fit), record
    if draws:
        columns = np.arange(draws.rows.shape[1])
        if draws.layout != lead.layout:
            columns = columns[_places_in("draws", draws.layout, lead)]
        draws = Draws(matched.layout, draws.rows[:, columns[matched.in_estimate]])
    # A library's own axes are those of its arrays, whatever shape the truth was written in.
    up_to, layout = study.up_to, matched.layout
    if not up_to and explicit and (up_to := up_to_of(output, lead.layout)):
        layout = lead.layout
    if up_to and (alignment := _align(record, up_to, layout)) and draws:
        draws = draws._replace(rows=alignment.moved(draws.rows))
        if alignment.rotation is not None:
            _summarise_again(record, draws, level)
    return (replace(fit, draws=_by_name(draws)) if draws else fit), record


def _probe_for(
    probe_at: Callable[[int], Probe | None], n: int, output: Any, redraw: Callable[[], Any]
) -> Probe | None:
    probe = probe_at(n)
    return probe and as_the_fit_takes_it(probe, output, redraw())


def _relabelled(draws: Draws, up_to: UpTo, truth: Values) -> Draws:
    """Draws without names are laid out as the truth is."""
    is_as_truth = not draws.layout[0][0] and draws.rows.shape[1] == truth.numbers.size
    return draws._replace(rows=relabelled(up_to, truth.layout if is_as_truth else draws.layout, draws.rows))


def record_of(fit: Fit, truth: Values | None, explicit: bool) -> Record:
    return _lined_up(fit, truth, explicit)[0]


def _lined_up(
    fit: Fit, truth: Values | None, explicit: bool, inputs: tuple[str, ...] = ()
) -> tuple[Record, Values | None, Match | None]:
    """The parts of a fit in the order of the truth, the part that was matched with it, and that match."""
    record = Record(predicts=fit.predict is not None)
    estimate = None if fit.estimate is None else _read("estimate", fit.estimate)
    ends = None if fit.interval is None else [_read("interval", end) for end in _ends(fit.interval, estimate)]
    pvalue = None if fit.pvalue is None else _read("pvalue", fit.pvalue)
    if pvalue:
        record.pvalue_names, record.pvalue = labels_of(pvalue.layout, "pvalue"), pvalue.numbers
    lead = estimate or (ends[0] if ends else None)
    if lead is None:
        return record, None, None
    record.names = labels_of(lead.layout)
    kept: Indices | slice = slice(None)
    matched = None
    if truth:
        try:
            matched = match(truth.layout, lead.layout, not explicit, inputs)
            record.names, in_truth, kept, _ = matched
            # The same array in every record, where it can be: a fixed truth then costs no memory.
            record.truth = truth.numbers if isinstance(in_truth, slice) else truth.numbers[in_truth]
        except DeclarationError as mismatch:
            # A check of predictions or p-values has no use for the truth of a Simulator.
            record.unmatched = str(mismatch) + _draws_advice(fit, lead, truth)
            if explicit:
                raise DeclarationError(record.unmatched) from None
    if estimate:
        record.estimate = estimate.numbers if isinstance(kept, slice) else estimate.numbers[kept]
    if fit.se is not None:
        record.se = _like("se", _read("se", fit.se), lead)[kept]
    if ends:
        record.low, record.high = (_like("interval", end, lead)[kept] for end in ends)
    if pvalue and pvalue.numbers.size == lead.numbers.size > 1 and pvalue.names in ([], lead.names):
        record.pvalue_names, record.pvalue = record.names, pvalue.numbers[kept]
    return record, lead, matched


def _draws_advice(fit: Fit, estimate: Values, truth: Values) -> str:
    if fit.draws is None and estimate.numbers.size >= _FEWEST_LIKE_DRAWS * truth.numbers.size:
        return " If these are posterior draws, return mc.Fit(draws=...)."
    return ""


def _by_name(draws: Draws) -> dict[str, Floats]:
    places = places_of(draws.layout)
    return {name: draws.rows[:, places[name]].reshape(-1, *shape) for name, shape in draws.layout}


def _align(record: Record, up_to: UpTo, layout: Layout) -> Alignment | None:
    """Move the components of a record to where the truth has them."""
    has_interval = record.low is not None and record.high is not None
    ends = np.array([record.low, record.high]) if has_interval else None
    centre = record.estimate if record.estimate is not None or ends is None else ends.mean(axis=0)
    if centre is None or record.truth is None:
        return None
    if (alignment := alignment_of(up_to, layout, centre, record.truth)) is None:
        return None
    if record.estimate is not None:
        record.estimate = alignment.moved(record.estimate)
    has_pvalues = record.pvalue is not None and record.pvalue_names == record.names
    if alignment.rotation is not None:  # these depend on covariances, which the fit does not give
        record.se = record.low = record.high = None
        if has_pvalues:
            record.pvalue_names, record.pvalue = (), None
        return alignment
    if record.se is not None:
        record.se = alignment.moved(record.se, signed=False)
    if ends is not None:
        is_negated = alignment.moved(np.ones(len(centre))) < 0
        low, high = alignment.moved(ends)
        record.low, record.high = np.where(is_negated, high, low), np.where(is_negated, low, high)
    if has_pvalues and record.pvalue is not None:
        record.pvalue = alignment.moved(record.pvalue, signed=False)
    return alignment


def _summarise_again(record: Record, draws: Draws, level: float) -> None:
    fit = summarised(Fit(draws=draws.rows), draws, level)
    record.se, record.low, record.high = (part.numbers for part in (fit.se, *fit.interval))


def _read(part: str, value: Any) -> Values:
    try:
        return flatten(value)
    except TypeError as error:
        raise DeclarationError(
            f"The fit's {part} cannot be read as numbers: {error}. Return a number, an array or a dict of "
            "them, with any standard errors in mc.Fit(estimate, se=...)."
        ) from None


def _like(part: str, values: Values, lead: Values) -> Floats:
    if values.layout == lead.layout:
        return values.numbers
    return values.numbers[_places_in(part, values.layout, lead)]


def _places_in(part: str, layout: Layout, lead: Values) -> Indices | slice:
    try:
        return match(lead.layout, layout).in_estimate
    except DeclarationError:
        raise DeclarationError(
            f"The fit's {part} is for {', '.join(labels_of(layout)[:8])}, but its estimate is for "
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
        and (isinstance(interval[0], Values) or not isinstance(interval[0], tuple | list))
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
