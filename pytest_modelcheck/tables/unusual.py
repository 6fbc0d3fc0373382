"""The rows that code tends to treat apart: gaps that it fills, and extremes such as events and sentinels."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .cells import Rows
from .sources.base import Source


class Unusual(NamedTuple):
    """Positions in one column that are unusual in the same way."""

    is_gap: bool
    rows: Rows


def unusual_in(cells: Any) -> list[Unusual]:
    """The gaps of a column, and its least and greatest numbers or its rarest level."""
    if cells.dtype.kind == "O":
        texts = list(map(str, cells))
        rarest = Counter(texts).most_common()[-1][0]
        gaps = np.array([text in ("None", "nan", "<NA>", "NaT") for text in texts])
        extremes = [np.array([text == rarest for text in texts])]
    else:
        gaps = ~np.isfinite(cells)
        extremes = [] if gaps.all() else [cells == cells[~gaps].min(), cells == cells[~gaps].max()]
    return [Unusual(mask is gaps, np.flatnonzero(mask)) for mask in (gaps, *extremes) if 0 < mask.mean() < 1]


def unusual_in_table(source: Source, rows: Rows) -> Iterator[Unusual]:
    """Those of each column, as positions among these rows."""
    for name in source.names:
        is_level = source.kind(name) == "level"
        yield from unusual_in(source.cells(name, rows) if is_level else source.numbers(name, rows))
