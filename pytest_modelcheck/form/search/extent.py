"""Where in the domain a claim breaks, so that a known limit of the model can be told from a flaw."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...tables.cells import Rows, Times
from ...tables.segments import segment
from ..box import Mask
from ..evaluator import Mode
from ..graph.floats import Floats
from ..messages import listed, percent, setting
from .claim import Claim
from .real_rows import Tally, costs_a_call_each, real_count, tally_rows

_MOST_EXAMINED = 24
# Whole numbers that repeat this often may be codes.
_ROWS_FOR_EACH_CODE = 10
# Real rows that are judged for a share: a larger sample follows if a smaller has too few broken ones.
_SAMPLED_ROWS, _SINGLE_ROWS, _ENOUGH_BROKEN = (2000, 20_000), (40,), 30


@dataclass(frozen=True)
class Extent:
    share: float
    drivers: list[int]
    text: str


def extent(claim: Claim, trial: Floats) -> Extent:
    return _among_real_rows(claim, trial) if real_count(claim) else _in_the_box(claim, trial)


def _among_real_rows(claim: Claim, trial: Floats) -> Extent:
    total = real_count(claim)
    is_cheap = claim.context.rows_interact or claim.context.space.is_nothing_varied
    counts = _SINGLE_ROWS if costs_a_call_each(claim) else (total,) if is_cheap else _SAMPLED_ROWS
    for count in counts:
        rows = np.sort(claim.context.rng.permutation(total)[:count])
        tally = tally_rows(claim, rows, [trial])
        if tally.broken.sum() >= _ENOUGH_BROKEN or count >= total:
            break
    found = rows_extent(claim, rows, tally)
    return (
        found if found.share else replace(found, text="\n".join([found.text, *_unseen_codes(claim, trial)]))
    )


def _unseen_codes(claim: Claim, trial: Floats) -> Iterator[str]:
    """Advice for each column of a few whole numbers in which the witness has one that no real row has."""
    for table in claim.context.space.real_tables:
        for name, column in table.columns.items():
            if table.source.kind(name) != "integer" or name in table.domain.varied:
                continue
            numbers = table.source.numbers(name)
            codes = np.unique(numbers[~np.isnan(numbers)])
            if trial[column] not in codes and len(codes) * _ROWS_FOR_EACH_CODE <= len(numbers):
                shown = ", ".join(f"{code:.0f}" for code in codes[:3]) + ", ..." * (len(codes) > 3)
                yield (
                    f"no real row has {name} = {trial[column]:.0f}: if those numbers are codes, "
                    f"give mc.table {name}=mc.one_of({shown})"
                )


def rows_extent(claim: Claim, rows: Rows, tally: Tally) -> Extent:
    """The share of these real rows that break the claim, and the segment that they are in."""
    space = claim.context.space
    table, is_all = space.real_tables[0], len(rows) >= real_count(claim)
    rows, broken = rows[tally.judged], tally.broken[tally.judged]
    if len(rows) == 1 and is_all:
        return Extent(float(broken.mean()), [], "")
    those = f"the {len(rows):,} real rows" if is_all else f"{len(rows):,} real rows picked at random"
    if not broken.any():
        hint = "" if space.only_real_rows else ". To check real rows only, use mc.rows"
        return Extent(0.0, [], f"fails on none of {those}{hint}")
    if space.runs is not None:
        rows = space.runs.points[rows, table.row].astype(np.intp)
    found = segment(table.source, rows % len(table.source), broken, table.domain.varied)
    share = f"{'' if is_all else 'about '}{percent(broken.mean())} of the real rows"
    text = f"all of {those}" if broken.all() else f"{broken.sum()} of {those}" if broken.sum() < 10 else share
    text += f", {found.text}" if found else ""
    drivers = [table.columns[name] for name in found.columns if name in table.columns] if found else []
    return Extent(float(broken.mean()), drivers, f"fails on {text}")


def _in_the_box(claim: Claim, trial: Floats) -> Extent:
    context = claim.context
    trials = claim.extend(context.ordinary(1000 if claim.is_fast else 200))
    margins = claim.margins(trials)
    trials, broken = trials[~np.isnan(margins)], margins[~np.isnan(margins)] < 0
    columns = [c for c in np.flatnonzero(context.box.free) if not context.space.columns[c].is_hidden]
    if not len(columns):
        return Extent(1.0, [], "")
    if context.rows_interact and broken.sum() < 10:  # what the fault needs may be in the other rows
        text = f"a narrow fault, seen at {broken.sum()} of {len(broken):,} rows in tables of all sizes"
        return Extent(float(broken.sum() / max(len(broken), 1)), [], text)
    if broken.sum() < 10:
        drivers, condition = _needed(claim, trial, [int(c) for c in columns[:_MOST_EXAMINED]])
        share = f"{broken.sum()} of {len(broken):,} points spread over the domain"
        return Extent(
            float(broken.sum() / max(len(broken), 1)), drivers, f"a narrow fault, seen at {share}{condition}"
        )
    splits = sorted((_best_split(claim, trials, broken, int(c)) for c in columns[:200]), reverse=True)
    splits = [split for split in splits[:2] if split[0] > max(0.03, splits[0][0] / 4)]
    whole = "the domain" if context.box.bounded.all() else "the points tried"
    whole = "the rows tried, in tables of all sizes" if context.rows_interact else whole
    text = (
        "fails throughout the domain"
        if broken.all()
        else f"fails on {min(broken.mean(), 0.99):.0%} of {whole}"
    )
    mostly = f", mostly where {' and '.join(split[2] for split in splits)}" if splits else ""
    return Extent(float(broken.mean()), [split[1] for split in splits], text + mostly)


def _best_split(claim: Claim, trials: Floats, broken: Mask, column: int) -> tuple[float, int, str]:
    """The threshold on one column that explains most of the variance of failure, and that share."""
    space, x = claim.context.space, trials[:, column]
    if broken.all() or column in space.pools:
        return 0.0, column, ""
    if claim.box.nominal[column]:
        cuts = np.unique(x)
        above = x == cuts[:, None]
    else:
        cuts = np.quantile(x, np.linspace(0.02, 0.98, 25), method="lower")
        above = x > cuts[:, None]
    share = above.mean(axis=1)
    excess = above @ (broken - broken.mean()) / len(x)
    explained = np.nan_to_num(excess**2 / (share * (1 - share)), posinf=0) / broken.var()
    name = space.columns[column].name
    if claim.box.nominal[column]:
        best = np.argmax(explained * (excess > 0))
        return float(explained[best]), column, f"{name} = {space.value(column, cuts[best])!r}"
    best = explained.argmax()
    is_on_cut = claim.box.integer[column] or (x == cuts[best]).sum() > 1
    sign = ">" if excess[best] > 0 else "<=" if is_on_cut else "<"
    if isinstance(space.columns[column].domain, Times):
        cut = str(space.value(column, cuts[best])).removesuffix(" 00:00:00")
        return float(explained[best]), column, f"{name} {sign} {cut}"
    return float(explained[best]), column, f"{name} {sign} {float(f'{cuts[best]:.3g}'):g}"


def _needed(claim: Claim, trial: Floats, columns: list[int]) -> tuple[list[int], str]:
    """The columns that cannot move from the witness without the failure going away."""
    context, tries = claim.context, 12
    elsewhere = claim.box.ordinary(context.rng, tries)
    mode: Mode = "fast" if claim.margins(trial[None])[0] < 0 else "real"

    def persists(moved: list[int], values: Floats) -> bool:
        trials = np.tile(trial, (tries, 1))
        trials[:, moved] = values
        margins = claim.margins(trials[claim.box.contains(trials)[:, moved].all(axis=1)], mode)
        return bool((margins < 0).sum() > (margins >= 0).sum())

    drivers = [column for column in columns if not persists([column], elsewhere[:, [column]])]
    if len(drivers) == 2 and trial[drivers[0]] == trial[drivers[1]]:
        low, high = claim.box.low[drivers].max(), claim.box.high[drivers].min()
        if low < high and persists(drivers, np.clip(elsewhere[:, drivers[:1]], low, high)):
            return drivers, f": it is where {' = '.join(context.space.columns[c].name for c in drivers)}"
    needs = listed(
        [setting(context.space, trial, column) for column in drivers if column not in context.space.pools]
    )
    return drivers, f": it is at or near {needs}" if needs else ""
