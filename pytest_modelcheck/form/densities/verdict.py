"""Judge a density at many sets of the other arguments, and then its cdf and its sampler."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...result import Result
from ..evaluator import Evaluator
from ..graph.floats import Floats
from ..other_arguments import unusual_points, within_reach
from ..search.witness import rounded, shortened
from .cdf import cdf_mismatch
from .draws import Comparison, Sampler, SamplerFails
from .integrand import Density
from .messages import Messages
from .totals import Total, Totals

# Ordinary sets, and unusual sets of each kind: for a cheap model, and for a costly one.
_ORDINARY, _UNUSUAL = 48, 8
_ORDINARY_IF_COSTLY, _UNUSUAL_IF_COSTLY = 6, 2
# An unbounded range of another argument is tried this far, and an excluded end to one over this.
_REACH = 100
# Past this reach, a set is left out if its total is too vague to judge, and no further from 1 than that.
_PLAIN_REACH, _MOST_GAP_BEYOND = 10, 0.1
# The first sets go alone, since most faults are everywhere. They are always scanned for peaks.
_AUDITED, _AUDITED_IF_COSTLY = 3, 1
# Mass that is missing at one set fails only if scans at this many others do not turn up hidden peaks.
_SECOND_OPINIONS, _SECOND_OPINIONS_IF_COSTLY = 4, 1
# The result is not green after one set that cannot be resolved. It is given up after this many.
_MOST_UNRESOLVED = 6


def judge_density(
    totals: Totals, cdf: Evaluator | None, sampler: Callable[..., Any] | None, trials: int | None
) -> Result:
    density, messages = totals.density, Messages(totals.density)
    draws = Sampler(density, sampler) if sampler else None
    sets = _sets(density, trials, is_costly=totals.is_costly)
    found = _search(totals, sets)
    proper = [total for total in found if total.kind == "proper"]
    has_hidden_peaks = any(total.had_hidden_peak for total in proper)
    faults = [t for t in found if t.is_faulty and not (t.kind == "deficit" and has_hidden_peaks)]
    if faults:
        return messages.fault(_with_round_numbers(totals, max(faults, key=lambda fault: fault.gap)))
    if cdf and proper and (mismatch := cdf_mismatch(density, cdf, proper)):
        return messages.wrong_cdf(mismatch)
    drawn: list[Comparison] = []
    if draws and proper:
        try:
            drawn, refuting = draws.compare(proper)
        except SamplerFails as failure:
            return messages.failing_sampler(failure)
        if refuting:
            return messages.wrong_draws(refuting)
    if len(proper) < len(found):
        return messages.unresolved(next(total for total in found if total.kind != "proper"))
    return messages.passed(proper, len(sets) - len(proper), has_cdf=cdf is not None, drawn=drawn)


def _sets(density: Density, trials: int | None, *, is_costly: bool) -> Floats:
    """Each set of the other arguments once, the ordinary ones first."""
    context = density.context
    ordinary = shortened(
        context, context.ordinary(trials or (_ORDINARY_IF_COSTLY if is_costly else _ORDINARY))
    )
    unusual = unusual_points(context, [density.column], _UNUSUAL_IF_COSTLY if is_costly else _UNUSUAL, _REACH)
    sets = context.subject.rounded(np.concatenate([ordinary, unusual]))
    first = np.unique(np.delete(sets, density.column, axis=1), axis=0, return_index=True)[1]
    return sets[np.sort(first)]


def _search(totals: Totals, sets: Floats) -> list[Total]:
    """The total at each set, as far as it takes to be sure of a fault or to give up."""
    found: list[Total] = []
    opinions = _SECOND_OPINIONS_IF_COSTLY if totals.is_costly else _SECOND_OPINIONS
    left_out = 0
    for total in _examined(totals, sets):
        if 2 * (left_out + 1) < len(sets) and _is_beyond_floats(totals.density, total):
            left_out += 1
            continue
        found.append(total)
        kinds = [earlier.kind for earlier in found]
        is_sure = total.is_faulty and (total.kind != "deficit" or kinds.count("deficit") > opinions)
        if is_sure or kinds.count("unresolved") >= _MOST_UNRESOLVED:
            break
    return found


def _is_beyond_floats(density: Density, total: Total) -> bool:
    """Whether a total that may well be 1 is only vague, near an end that another argument never reaches.

    Towards such an end, as when a shape goes to 0, the mass of most families leaves the range of floats.
    """
    if total.kind != "unresolved" or not total.gap <= min(total.uncertainty, _MOST_GAP_BEYOND):
        return False
    box, point = density.context.box, total.integral.point
    is_open = ~box.bounded | box.excludes_low | box.excludes_high
    is_near_an_end = is_open & (within_reach(density.context, point, _PLAIN_REACH) != point)
    return bool(is_near_an_end[density.others].any())


def _examined(totals: Totals, sets: Floats) -> Iterator[Total]:
    audited = _AUDITED_IF_COSTLY if totals.is_costly else _AUDITED
    for total in totals.quick(sets[:audited]):
        total = total if total.kind == "proper" else totals.thorough(total)
        is_due = total.kind == "proper" and not total.had_hidden_peak
        yield totals.confirmed(totals.thorough(total, is_audit=True) if is_due else total)
    rest = totals.quick(sets[audited:]) if len(sets) > audited else []
    yield from (total for total in rest if total.kind == "proper")
    suspects = [total for total in rest if total.kind != "proper"]
    for total in sorted(suspects, key=lambda suspect: (not suspect.is_faulty, -suspect.gap)):
        total = totals.thorough(total)
        yield totals.confirmed(total) if total.is_faulty else total


def _with_round_numbers(totals: Totals, fault: Total) -> Total:
    context, point = totals.density.context, fault.integral.point
    for digits in () if totals.is_costly else (1, 2):
        simpler = np.where(context.box.smooth, rounded(point, digits), point)
        simpler[totals.density.column] = point[totals.density.column]
        if (simpler == point).all():
            break
        if context.box.contains(simpler).all() and context.allows(simpler[None], "real").all():
            total = totals.quick(simpler[None])[0]
            if total.kind == fault.kind and total.gap >= fault.gap / 2:
                total = totals.confirmed(totals.thorough(total))
                if total.kind == fault.kind:
                    return total
    return fault
