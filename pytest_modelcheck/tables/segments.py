"""The segment of a real table that some of its rows lie in, as a few conditions on its columns."""

import math
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import NDArray

from .cells import Floats, Rows
from .sources.base import Source, one_nan

if TYPE_CHECKING:
    from .sources.frame import Frame

Mask = NDArray[np.bool_]

_MOST_CONDITIONS, _MOST_LEVELS = 3, 3
# Marked rows that are looked at, and as many others.
_MOST_ROWS = 20_000
# A segment holds at least this share of the marked rows.
_MOST = 0.7
# A condition is told only if chance would give so good a one less than once in this many tables,
_ODDS = 100
# and if it leaves out this share of the other rows.
_LEAST_LEFT_OUT = 0.2


@dataclass(frozen=True)
class Condition:
    """`holds` has an entry for each row that was looked at. `side` tells two bounds on a column apart."""

    column: str
    text: str
    holds: Mask
    side: int = 0


@dataclass(frozen=True)
class Segment:
    """`text` is like "all where store = 's17' and week = 23"."""

    columns: list[str]
    text: str


def segment(source: Source, rows: Rows, marked: Mask, ignored: Collection[str] = ()) -> Segment | None:
    """Conditions that most of the `marked` among these rows meet, and few of the others."""
    if marked.all() or not marked.any():
        return None
    strides = [-(-int(each.sum()) // _MOST_ROWS) for each in (marked, ~marked)]
    kept = np.sort([*np.flatnonzero(marked)[:: strides[0]], *np.flatnonzero(~marked)[:: strides[1]]])
    rows, marked = rows[kept], marked[kept]
    names = [name for name in source.names if name not in ignored]
    candidates = [condition for name in names for condition in _conditions(source, name, rows, marked)]
    chosen: list[Condition] = []
    inside = np.ones(len(rows), bool)
    while candidates and len(chosen) < _MOST_CONDITIONS:
        gains = [_gain(condition.holds, inside, marked) for condition in candidates]
        best = int(np.argmax(gains))
        if gains[best] < math.log(_ODDS * len(candidates)):
            break
        chosen.append(candidates[best])
        inside &= candidates[best].holds
        candidates = [c for c in candidates if (c.column, c.side) != (chosen[-1].column, chosen[-1].side)]
    if not chosen:
        return None
    how_many = "all" if strides[0] == 1 and inside[marked].all() else "mostly"
    return Segment([c.column for c in chosen], f"{how_many} where {' and '.join(c.text for c in chosen)}")


def _gain(holds: Mask, inside: Mask, marked: Mask) -> float:
    """The log likelihood ratio for "marked rows are commoner where this holds", or 0 if it is no use."""
    counts = np.bincount(2 * holds[inside] + marked[inside], minlength=4).reshape(2, 2)
    if counts[1, 1] < _MOST * marked.sum() or counts[0, 0] <= _LEAST_LEFT_OUT * counts[:, 0].sum():
        return 0.0
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    seen = counts > 0
    return float(
        (counts[seen] * np.log(counts[seen] / expected[seen])).sum() * (counts[1, 1] > expected[1, 1])
    )


def _conditions(source: Source, name: str, rows: Rows, marked: Mask) -> Iterator[Condition]:
    if source.kind(name) in ("level", "truth"):
        yield from _on_levels(name, list(map(one_nan, source.cells(name, rows).tolist())), marked)
        return
    numbers = source.numbers(name, rows)
    yield Condition(name, f"{name} is missing", np.isnan(numbers))
    own = numbers[marked & np.isfinite(numbers)]
    if not len(own):
        return

    def text(number: float) -> str:
        if source.kind(name) == "time":
            return str(cast("Frame", source).times(name, np.array([number]))[0]).removesuffix(" 00:00:00")
        return f"{number:.15g}"

    lowest, low, middle, high, highest = np.quantile(own, [0, 0.1, 0.5, 0.9, 1], method="nearest").tolist()
    if (own == middle).sum() > 1:
        yield Condition(name, f"{name} = {text(middle)}", numbers == middle)
    for sign, side, ends in ((1, ">=", (lowest, low)), (-1, "<=", (highest, high))):
        for end in ends:
            cut = sign * _short_below(sign * end, own) if source.kind(name) == "real" else end
            yield Condition(name, f"{name} {side} {text(cut)}", sign * numbers >= sign * cut, sign)


def _short_below(number: float, beside: Floats) -> float:
    """A number with few digits that is at most this one, and near it on the scale of those `beside` it."""
    unit = 10.0 ** (math.floor(math.log10(np.ptp(beside) or abs(number) or 1)) - 2)
    return float(f"{math.floor(number / unit) * unit:.12g}")


def _on_levels(name: str, cells: list[object], marked: Mask) -> Iterator[Condition]:
    texts = np.array([repr(cell) for cell in cells])
    commonest = Counter(texts[marked].tolist()).most_common(_MOST_LEVELS)
    levels = [level for level, count in commonest if count > 1]
    for count in range(1, len(levels) + 1):
        is_gap = levels[0] in ("nan", "None", "<NA>")
        one = f"{name} is missing" if is_gap else f"{name} = {levels[0]}"
        text = one if count == 1 else f"{name} is {' or '.join(levels[:count])}"
        yield Condition(name, text, np.isin(texts, levels[:count]))
