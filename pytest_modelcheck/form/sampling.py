"""The box of a model's domain, and points spread over the part of it that `where` allows."""

from collections.abc import Callable, Sequence

import numpy as np

from ..domains import Choice, Drawn, Range
from ..tables.cells import Rows
from .box import Box, Mask, Rng
from .graph.floats import Floats
from .rows.runs import BEFORE, WHOLE
from .space import Space

Allows = Callable[[Floats], Mask]

# Points, and numbers in all, in one attempt to meet a `where`: about 0.1 s of a predicate in Python.
_MOST_TRIES, _MOST_NUMBERS = 20_000, 2_000_000
# Tries beyond those that the share of allowed points calls for.
_SPARE_TRIES = 500
# Each round can multiply the points of a thin region by five, so this fills any batch.
_FILLING_ROUNDS = 12
# Of this many ordinary points, all but one are real rows.
_ONE_IN_THE_BOX = 3


def box_of(space: Space, rng: Rng) -> Box:
    """The box of this space. It fills the pool of each Hypothesis strategy."""
    sides: list[Range | Choice] = []
    for index, column in enumerate(space.columns):
        if isinstance(column.domain, Drawn):
            from .drawing import examples

            space.pools[index] += examples(column.name, column.domain.strategy, rng)
            sides.append(Range(0, len(space.pools[index]) - 1, integer=True))
        elif isinstance(column.domain, Choice) and not column.domain.is_numeric:
            sides.append(Range(0, len(column.domain.values) - 1, integer=True))
        else:
            sides.append(column.domain)
    return Box(sides, [i for i, column in enumerate(space.columns) if not column.is_numeric])


def on_real_rows(space: Space, points: Floats, rows: Rows) -> Floats:
    """A point on each of these real rows, or places in the runs. Its other numbers come from `points`."""
    # Laid out by column, since it is filled and read so.
    placed = points.T.take(np.arange(len(rows)) % len(points), axis=1).T
    if space.runs is not None:
        space.runs.place(placed, rows)
        return placed
    for table in space.real_tables:
        table.place(placed, rows % len(table.source))
    return placed


def row_count(space: Space) -> int:
    """How many rows `on_real_rows` can choose from."""
    if space.runs is not None:
        return len(space.runs.points)
    return max((len(table.source) for table in space.real_tables), default=0)


def _spread(space: Space, box: Box, rng: Rng, count: int) -> Floats:
    """Points of the box, most of them on real rows if there are any: a box holds next to no typical row."""
    points = box.ordinary(rng, count)
    if total := row_count(space):
        real = np.flatnonzero(np.arange(count) % _ONE_IN_THE_BOX != _ONE_IN_THE_BOX - 1)
        points[real] = on_real_rows(
            space, points[real], rng.choice(total, len(real), replace=len(real) > total)
        )
    if space.runs is not None and not space.runs.whole:  # a run may be a million rows
        points[:, BEFORE:] = rng.integers(WHOLE, size=(count, 2))
    return points


def allowed_points(
    space: Space, box: Box, rng: Rng, count: int, allows: Allows, constants: Callable[[], Sequence[float]]
) -> Floats:
    """That many allowed points, some of which may repeat, or none if none was found."""
    points = _spread(space, box, rng, count)
    points = points[allows(points)]
    tries = min(_MOST_TRIES if space.runs is None else _SPARE_TRIES, _MOST_NUMBERS // max(len(box), 1))
    if len(points) < count:
        spare = _SPARE_TRIES if space.runs is None else count  # among runs, each try is a call on a table
        more = _spread(space, box, rng, min(tries, 2 * count * count // (len(points) + 1) + spare))
        more = rng.permutation(np.unique(more, axis=0)) if space.is_nothing_varied else more
        points = np.concatenate([points, more[allows(more)]])
    if not len(points) and space.real_tables and space.runs is None:
        points = _allowed_real_rows(space, box, rng, allows, tries)
    if not len(points):
        rare = _rare_points(box, rng, tries, constants())
        points = rng.permutation(rare[allows(rare)])
    if not len(points):
        return points
    for _ in range(_FILLING_ROUNDS if (box.free & ~box.nominal).any() else 0):
        if len(points) >= count:
            break
        more = _near_and_between(box, rng, points, 2 * count)
        points = rng.permutation(np.unique(np.concatenate([points, more[allows(more)]]), axis=0))
    return points[np.arange(count) % len(points)]


def _allowed_real_rows(space: Space, box: Box, rng: Rng, allows: Allows, at_once: int) -> Floats:
    """The first real rows that are allowed, however few of a large table are."""
    rows, points = np.arange(row_count(space)), box.ordinary(rng, at_once)
    for start in range(0, len(rows), at_once):
        placed = on_real_rows(space, points, rows[start : start + at_once])
        if (allowed := allows(placed)).any():
            return placed[allowed]
    return points[:0]


def _rare_points(box: Box, rng: Rng, count: int, constants: Sequence[float]) -> Floats:
    """Ties, special values and extreme scales, for a region that has next to no volume."""
    base = box.ordinary(rng, count)
    unusual = [box.wide(rng, count), box.special(rng, count, constants)]
    return np.concatenate([base, box.tied(rng, base), *(box.mix(rng, base, other) for other in unusual)])


def _near_and_between(box: Box, rng: Rng, points: Floats, count: int) -> Floats:
    """Candidates to fill a thin region, from the points that are already in it."""
    starts, ends = (points[rng.integers(len(points), size=count)] for _ in range(2))
    steps = rng.normal(size=starts.shape) * 10 ** rng.uniform(-6, -0.5, (count, 1))
    moved = starts + steps * box.scale(starts) * (rng.random(starts.shape) < 0.7)
    return box.snap(np.concatenate([moved, starts + (ends - starts) * rng.random((count, 1))]))
