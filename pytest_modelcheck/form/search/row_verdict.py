"""The part of a verdict that the real rows of a table decide."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from ...result import Result, Status
from ...tables.cells import Rows
from ..graph.floats import Floats
from ..messages import percent
from ..randomness import Draws
from ..sampling import row_count
from .claim import Claim
from .extent import Extent, rows_extent
from .real_rows import (
    Tally,
    compares_points,
    costs_a_call_each,
    first_breach,
    real_count,
    rows_at_once,
    tally_rows,
)
from .slices import slice_through
from .verdict import failed_at, forgiven, too_few_points
from .witness import simplify
from .wording import Finding, Wording

# Before a search: the cells that go to the model, which is a million rows of a hundred columns once. A claim
# with many trials on each row gets a sample of so many rows.
_MOST_CELLS = 110_000_000
# A trial that compares points costs this many times the cells of one that does not.
_COST_OF_COMPARING = 6
# The trials, where each needs calls of its own.
_MOST_SINGLE_TRIALS = 400
# A model that is slow for each row, as a kernel method is, gets fewer rows. The result says how many.
_MOST_SECONDS = 20
_FIRST_ROWS, _FIRST_SINGLE_ROWS = 1000, 20
# Rows that are visited together, since reading scattered ones from memory takes several times as long.
_NEIGHBOURS = 64
# The chance that one look at a sample of rows puts their share on the wrong side of the allowed one.
_ERROR_RATE = 1e-4


def verdict_on_rows(wording: Wording[Claim], search: Callable[[], Floats | Finding | None]) -> Result | None:
    """A failure on a real row, or a pass if those are the whole domain. None leaves it to the `search`."""
    claim, context = wording.claim, wording.context
    if not row_count(context.space):
        return None
    if context.allowed_share:
        found = None if context.space.is_nothing_varied else search()
        return _by_share(wording, [found] if isinstance(found, np.ndarray) else [], context.allowed_share)
    is_all = context.space.is_nothing_varied
    judged, trials, started, draws = 0, 0, time.process_time(), Draws(context.model)
    real, count = real_count(claim), row_count(context.space)
    # Among runs, made-up rows follow the real ones.
    batches = [
        _growing_batches(claim, _order_of_visit(claim, real)),
        _growing_batches(claim, real + _order_of_visit(claim, count - real)),
    ]
    for rows in chain(*batches):
        tally = first_breach(claim, rows)
        if tally.witnesses:
            return failed_at(wording, simplify(claim, tally.witnesses[0]))
        judged, trials = judged + int(tally.judged[rows < real].sum()), trials + tally.trials
        if not is_all and (trials >= _most_trials(claim) or time.process_time() - started > _MOST_SECONDS):
            break
    else:
        if (witness := _in_the_whole_table(claim)) is not None:
            return failed_at(wording, simplify(claim, witness))
    context.real_rows_judged = judged
    if not is_all:
        return None
    return _in_short_tables(wording) or _passed_on_all(wording, judged, is_random=draws.were_made)


def _in_the_whole_table(claim: Claim) -> Floats | None:
    """A few rows may affect each other, as two with one key do, and have come in different batches."""
    count = real_count(claim)
    if claim.context.rows_interact or compares_points(claim) or costs_a_call_each(claim):
        return None
    if not _FIRST_ROWS < count <= rows_at_once(claim):
        return None
    return next(iter(first_breach(claim, np.arange(count)).witnesses), None)


def _most_trials(claim: Claim) -> int:
    if claim.context.trials:
        return claim.context.trials
    if costs_a_call_each(claim):
        return _MOST_SINGLE_TRIALS
    cells = len(claim.context.space.leaves) * (_COST_OF_COMPARING if compares_points(claim) else 1)
    return _MOST_CELLS // cells


def _order_of_visit(claim: Claim, count: int) -> Rows:
    """Every row once, such that the first ones are a fair sample if the visit stops early."""
    context = claim.context
    if costs_a_call_each(claim) or compares_points(claim):
        return context.rng.permutation(count)
    if context.rows_interact or context.space.is_nothing_varied:
        return np.arange(count)
    starts = context.rng.permutation(np.arange(0, count, _NEIGHBOURS))
    rows = np.ravel(starts[:, None] + np.arange(_NEIGHBOURS))
    return rows[rows < count]


def _growing_batches(claim: Claim, rows: Rows) -> Iterator[Rows]:
    """Most faults are wide, so the first batches are small, unless all rows of a run share a call."""
    most = rows_at_once(claim)
    size, growth = most if claim.context.rows_interact else _FIRST_ROWS, 4
    if costs_a_call_each(claim):
        size, growth = _FIRST_SINGLE_ROWS, 2
    start = 0
    while start < len(rows):
        yield np.sort(rows[start : start + size])
        start, size = start + size, min(size * growth, most)


def _in_short_tables(wording: Wording[Claim]) -> Result | None:
    """Where rows affect each other, a part of the real table may break what the whole does not."""
    claim, runs = wording.claim, wording.context.space.runs
    if runs is None or runs.whole:
        return None
    trials = wording.context.ordinary(_MOST_SINGLE_TRIALS)
    found = next((trial for trial in trials[claim.margins(trials) < 0] if claim.fails(trial)), None)
    return None if found is None else failed_at(wording, simplify(claim, found))


def _passed_on_all(wording: Wording[Claim], judged: int, *, is_random: bool) -> Result:
    claim, context = wording.claim, wording.context
    if not judged:
        return too_few_points(wording, 0)
    total = real_count(claim)
    evidence = f"checked at all {total:,} real rows" if total > 1 else "checked at the one real row"
    if judged < total:
        evidence = f"checked at the {judged:,} of {total:,} real rows that the claim is about"
    lines = [wording.statement, evidence]
    if context.rows_interact:
        lines.append("its rows affect each other, so other tables of those rows may give other outputs")
    is_whole = not context.rows_interact and total <= rows_at_once(claim)
    return Result(
        Status.passed,
        "\n".join([*lines, *wording.remarks(), *forgiven(claim)]),
        proved=is_whole and not (is_random or claim.forgiven.amount),
        picture=slice_through(wording, context.subject.probes[0]),
        details={"trials": judged, "traced": False, "forgiven": claim.forgiven.amount},
    )


def _by_share(wording: Wording[Claim], witnesses: list[Floats], allowed: float) -> Result:
    """Judge rows until their share is shown to be on one side of what is allowed."""
    claim, context = wording.claim, wording.context
    total, is_all = real_count(claim), context.space.is_nothing_varied
    rows, tally = np.zeros(0, np.intp), Tally.empty(0, witnesses)
    for batch in [np.arange(total)] if is_all else _growing_batches(claim, context.rng.permutation(total)):
        rows, tally = np.append(rows, batch), tally.followed_by(tally_rows(claim, batch, tally.witnesses))
        low, high = _share_interval(int(tally.broken.sum()), int(tally.judged.sum()))
        if not low <= allowed < high:
            break
    if not tally.judged.any():
        return too_few_points(wording, 0)
    where = rows_extent(claim, rows, tally)
    details = {"share": where.share, "allowed_share": allowed}
    if where.share > allowed:
        witness = tally.witnesses[0]
        text = f"{where.text}\nonly {percent(allowed)} may"
        result = failed_at(wording, simplify(claim, witness), Extent(where.share, where.drivers, text))
        return replace(result, details={**result.details, **details})
    exception = f"except on {percent(where.share)} of the real rows, where {percent(allowed)} is allowed"
    lines = [f"{wording.statement}, {exception}", where.text] if where.share else [wording.statement]
    lines.append(f"judged on {tally.judged.sum():,} of {total:,} real rows, in {tally.trials:,} trials")
    return Result(
        Status.passed,
        "\n".join([*lines, *forgiven(claim)]),
        picture=slice_through(wording, context.subject.probes[0]),
        details={**details, "trials": tally.trials, "traced": False},
    )


def _share_interval(broken: int, judged: int) -> tuple[float, float]:
    """Clopper and Pearson's."""
    from scipy.special import betaincinv

    low = betaincinv(broken, judged - broken + 1, _ERROR_RATE) if broken else 0.0
    high = betaincinv(broken + 1, judged - broken, 1 - _ERROR_RATE) if broken < judged else 1.0
    return float(low), float(high)
