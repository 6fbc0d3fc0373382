"""Which of the real rows of a table break a claim."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...tables.cells import Rows
from ..box import Mask
from ..graph.floats import Floats
from ..rows.runs import AFTER, BEFORE, PLACE, WHOLE, RowsInteract
from ..sampling import on_real_rows, row_count
from .claim import Claim
from .confirmation import confirmed

# Cells in the table of one call: 32 MB of floats, and enough that a call's fixed cost is lost in it.
_CELLS_AT_ONCE = 4_000_000
# Settings of the arguments outside the table, which take turns over the rows.
_SETTINGS = 256
# For a share, each row is judged at this many further settings of whatever is varied,
_MORE_SETTINGS = 4
# and at those of this many breaches in other rows, since a narrow fault may be one that all rows have.
_MOST_WITNESSES = 6
# Where the share decides the verdict and trials are cheap: the settings, and the parts of a shape's range.
_FINE_SETTINGS, _FINE_TILES = 32, 128


def real_count(claim: Claim) -> int:
    """The number of real rows. Among runs, they are the first places."""
    space = claim.context.space
    return row_count(space) if space.runs is None else space.runs.real_count


def rows_at_once(claim: Claim) -> int:
    space = claim.context.space
    # Among runs, the size of a call is that of a run, and a batch only holds points.
    width = max(len(space.columns), len(space.leaves) if space.runs is None else 0)
    return max(_CELLS_AT_ONCE // width, 1)


def compares_points(claim: Claim) -> bool:
    return len(claim.box) > len(claim.context.box)


def costs_a_call_each(claim: Claim) -> bool:
    """Whether each row needs calls of its own."""
    if claim.context.rows_interact:
        return compares_points(claim)
    return not claim.is_fast


def points_on(claim: Claim, rows: Rows) -> Floats:
    """A point on each of these rows, with its real cells. Among runs, its table is the whole run."""
    context, runs = claim.context, claim.context.space.runs
    settings = context.ordinary(1 if context.space.is_nothing_varied else min(len(rows), _SETTINGS))
    if runs is None:
        return on_real_rows(context.space, settings, rows)
    # The rows of one run share their other arguments, and so one call.
    run = np.searchsorted(runs.ends, rows, side="right")
    points = on_real_rows(context.space, settings[run % len(settings)], rows)
    points[:, BEFORE:] = WHOLE
    return points


@dataclass
class Tally:
    """`broken` and `judged` have an entry for each of some rows. `witnesses` are confirmed breaches."""

    broken: Mask
    judged: Mask
    witnesses: list[Floats] = field(default_factory=list)
    trials: int = 0

    @classmethod
    def empty(cls, count: int, witnesses: Sequence[Floats] = ()) -> "Tally":
        return cls(np.zeros(count, bool), np.zeros(count, bool), list(witnesses))

    def followed_by(self, other: "Tally") -> "Tally":
        """`other` is of further rows, and began with these witnesses."""
        broken, judged = np.append(self.broken, other.broken), np.append(self.judged, other.judged)
        return Tally(broken, judged, other.witnesses[:_MOST_WITNESSES], self.trials + other.trials)


def first_breach(claim: Claim, rows: Rows) -> Tally:
    """Judge these rows until one breaks the claim."""
    tally = Tally.empty(len(rows))
    for trials in claim.covering(points_on(claim, rows)):
        _judge(claim, tally, np.arange(len(rows)), trials)
        if tally.witnesses:
            break
    return tally


def tally_rows(claim: Claim, rows: Rows, witnesses: Sequence[Floats] = ()) -> Tally:
    """Judge each of these rows in full. A row is broken if any trial on it is."""
    total, size = Tally.empty(0, witnesses), rows_at_once(claim)
    for part in np.split(rows, range(size, len(rows), size)):
        tally = Tally.empty(len(part), total.witnesses)
        for trials in _trials_on(claim, points_on(claim, part), tally):
            unbroken = np.flatnonzero(~tally.broken)
            _judge(claim, tally, unbroken, trials[unbroken])
        if claim.context.allowed_share and claim.is_fast and not claim.context.rows_interact:
            _judge_finely(claim, tally, part)
        total = total.followed_by(tally)
    return total


def _judge_finely(claim: Claim, tally: Tally, rows: Rows) -> None:
    """Each row may break in a narrow place of its own. A call takes many trials on each of a few rows."""
    if not len(_varied_columns(claim)):
        return
    unbroken = np.flatnonzero(~tally.broken)
    size = max(rows_at_once(claim) // (_FINE_SETTINGS + _FINE_TILES), 1)
    for start in range(0, len(unbroken), size):
        which = unbroken[start : start + size]
        points = points_on(claim, rows[which])
        trials = [*claim.covering(points, _FINE_TILES), *_at_other_settings(claim, points, _FINE_SETTINGS)]
        _judge(claim, tally, np.tile(which, len(trials)), np.concatenate(trials))


def _trials_on(claim: Claim, points: Floats, tally: Tally) -> Iterator[Floats]:
    yield from claim.covering(points)
    if not len(_varied_columns(claim)):
        return
    if not claim.context.rows_interact:
        yield from _at_other_settings(claim, points, _MORE_SETTINGS)
    own = _own_columns(claim)
    for witness in tally.witnesses[:_MOST_WITNESSES]:
        trials = np.tile(witness, (len(points), 1))
        trials[:, own] = points[:, own]
        yield trials


def _at_other_settings(claim: Claim, points: Floats, count: int) -> Iterator[Floats]:
    context, varied = claim.context, _varied_columns(claim)
    for _ in range(count):
        settings = context.box.ordinary(context.rng, _SETTINGS)
        moved = points.copy()
        moved[:, varied] = settings[context.rng.integers(_SETTINGS, size=len(points))][:, varied]
        yield claim.extend(moved)


def _varied_columns(claim: Claim) -> Rows:
    return np.setdiff1d(np.flatnonzero(claim.context.box.free), _own_columns(claim))


def _own_columns(claim: Claim) -> list[int]:
    """The columns of a point that its real row decides."""
    space = claim.context.space
    own = [column for table in space.real_tables for column in table.unvaried_columns]
    return own if space.runs is None else [*own, *range(len(space.columns) + PLACE, len(space.columns))]


def _judge(claim: Claim, tally: Tally, which: Rows, trials: Floats) -> None:
    margins = claim.margins(trials, "batched")
    tally.judged[which[~np.isnan(margins)]] = True
    tally.trials += int((~np.isnan(margins)).sum())
    if not (margins < 0).any():
        return
    witness = confirmed(claim, trials, margins)
    if witness is None:
        _require_same_alone(claim, trials[np.nanargmin(margins)])
        return
    tally.witnesses.append(witness)
    seeming = np.flatnonzero(margins < 0)
    tally.broken[which[seeming[_beyond_noise(claim, trials[seeming], margins[seeming])]]] = True
    tally.broken[which[(trials == witness).all(axis=1)]] = True


def _require_same_alone(claim: Claim, trial: Floats) -> None:
    """A row that breaks the claim in a table, and is far from doing so alone, is affected by other rows."""
    if claim.context.rows_interact or not claim.subject.takes_batches:
        return
    stencil = claim.stencil(trial[None])
    slack, size = claim.slack(stencil, claim.outputs(stencil, "real"), "real")
    if (2 * slack - claim.excess(slack, size) > 0).all():
        raise RowsInteract


def _beyond_noise(claim: Claim, trials: Floats, margins: Floats) -> Rows:
    """The breaches that are real. Each test costs calls, so those deeper than a real one count as real."""
    order = np.argsort(margins * claim.stride(claim.stencil(trials)), kind="stable")
    real, noise = 0, len(order)
    if claim.fails(trials[order[-1]]):
        return order
    while noise - real > 1:
        middle = (real + noise) // 2
        real, noise = (middle, noise) if claim.fails(trials[order[middle]]) else (real, middle)
    return order[:noise] if real else order[:0]


def toward_real_row(claim: Claim, trial: Floats) -> Floats:
    """The same breach in as small a table as shows it, with as many real cells as it can keep."""
    space, width = claim.context.space, len(claim.context.box)
    if not row_count(space):
        return trial
    breaks_down = claim.margins(trial[None], "real")[0] == -np.inf

    def with_numbers(current: Floats, columns: Sequence[int] | Rows, numbers: Floats | int) -> Floats | None:
        candidate = current.copy()
        candidate[columns] = numbers
        margin = claim.margins(candidate[None], "real")[0]
        is_alike = margin < 0 and (margin == -np.inf) == breaks_down
        return candidate if is_alike and claim.fails(candidate) else None

    if space.runs is not None and not space.runs.whole:
        for column in (width + AFTER, width + BEFORE):
            shorter = (with_numbers(trial, [column], reach) for reach in range(int(trial[column])))
            trial = next((found for found in shorter if found is not None), trial)
    real = space.on_its_row(trial[:width])
    unvaried = [column for table in space.real_tables for column in table.unvaried_columns]
    groups = [np.array([column for column in unvaried if real[column] != trial[column]], np.intp)]
    while groups:
        if not len(columns := groups.pop()):
            continue
        if (restored := with_numbers(trial, columns, real[columns])) is not None:
            trial = restored
        elif len(columns) > 1:
            groups += np.array_split(columns, 2)
    return trial
