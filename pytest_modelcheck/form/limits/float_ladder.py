"""Climb towards a limit in float64, for code that has no graph."""

import math
import time
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...time_limit import OutOfTime, within
from ..evaluator import Evaluator
from ..graph.floats import Floats
from ..outputs import stacked
from ..wording import number
from .paths import Path
from .trend import Trend

_FINE = math.sqrt(2) * 2.0 ** np.arange(-6, 60)
_COARSE = math.sqrt(2) * 2.0 ** np.arange(67, 333, 8)
# Past here, 1 + 1 / x has no digits of x left, so a sudden change is the arithmetic's and not the model's.
_LAST_DIGITS = 1e13
_SLOW_SECONDS = 0.2


@dataclass(frozen=True)
class Ladder:
    """The rungs of one output that can be trusted."""

    steps: Floats
    places: Floats
    values: Floats


def ladders(subject: Evaluator, path: Path) -> list[Ladder]:
    steps = np.concatenate([_FINE[0 if math.isinf(path.end) else 6 :], _COARSE])
    points = path.at(steps)
    places = points[:, path.column]
    keep = np.append(True, np.diff(places) != 0) & (
        np.abs(places - path.end) > 8 * np.spacing(np.abs(places))
    )
    steps, points = steps[keep], points[keep]
    values = (
        subject.values(points)
        if subject.graph is None and subject.takes_batches
        else _one_by_one(subject, points)
    )
    return [_usable(steps[: len(values)], points[: len(values), path.column], column) for column in values.T]


def _one_by_one(subject: Evaluator, points: Floats) -> Floats:
    """Stop where the work grows with the argument, as a solver's or a loop's does."""
    rows: list[Floats] = []
    patience = math.inf
    for point in points:
        started = time.thread_time()
        try:
            rows.append(within(10 * patience, partial(subject.call, point)).values[None])
        except OutOfTime:
            break
        seconds = time.thread_time() - started
        patience = min(patience, max(_SLOW_SECONDS, 20 * seconds))
        if seconds > patience:
            break
    return stacked(rows)


def _usable(steps: Floats, places: Floats, values: Floats) -> Ladder:
    finite = np.isfinite(values)
    edges = np.flatnonzero(np.diff(np.concatenate([[0], finite, [0]]))).reshape(-1, 2).tolist()
    runs = [edge for edge in edges if edge[1] - edge[0] >= 4] or edges or [[0, 0]]
    start, stop = runs[-1]
    stop = start + _before_rounding(steps[start:stop], values[start:stop])
    if 0 < (steps[start:stop] > _FINE[-1]).sum() < 8:  # too few coarse rungs to judge by
        stop = start + int((steps[start:stop] <= _FINE[-1]).sum())
    return Ladder(steps[start:stop], places[start:stop], values[start:stop])


def _before_rounding(steps: Floats, values: Floats) -> int:
    """How many rungs come before cancellation takes over.

    A sequence can settle and then move again. Cancellation does that gradually and raggedly. A late turn of
    the model is smooth, and a branch or a solver that loses its way is sudden: those are kept.
    """
    changes = np.diff(values)
    if len(changes) < 6:
        return len(values)
    size = np.maximum(np.abs(changes[:-1]), np.abs(changes[1:])) + 1e-15 * np.abs(values[1:-1])
    calmest = np.minimum.accumulate(np.where(size <= 1e-3 * np.maximum.accumulate(size), size, np.inf))
    if not (rebound := np.flatnonzero(size > 1e3 * calmest)).size:
        return _before_collapse(steps, changes)
    valley = int(np.flatnonzero(size[: rebound[0]] == calmest[rebound[0]])[-1])
    later = changes[valley + 2 :]
    rising = later[: np.abs(later).argmax() + 1]
    moving = rising[np.abs(rising) > 3 * size[valley]]
    turns = int((np.sign(moving[:-1]) != np.sign(moving[1:])).sum())
    is_ragged = len(moving) >= 6 and turns >= 2 and steps[rebound[0]] > 1e3
    is_sudden_and_late = steps[rebound[0] + 2] > _LAST_DIGITS and (turns > 0 or len(moving) < 4)
    return valley + 3 if is_ragged or is_sudden_and_late else len(values)


def _before_collapse(steps: Floats, changes: Floats) -> int:
    """Growth that stops dead at the last digits, as -log(1 - p) does when p rounds to 1, has not settled."""
    moving = np.flatnonzero(changes)
    if len(moving) and moving[-1] < len(changes) - 1 and steps[moving[-1] + 1] > _LAST_DIGITS:
        return max(int((steps < _LAST_DIGITS / 1e3).sum()), 0)
    return len(steps)


def trend(ladder: Ladder, usual_size: float) -> Trend:
    values = ladder.values
    rungs = [
        (number(float(f"{x:.15g}" if abs(x) < 1e6 else f"{x:.2g}")), f"{y:.6g}")
        for x, y in zip(ladder.places[-3:], values[-3:], strict=True)
    ]
    if len(values) < 4:
        return Trend("unsettled" if len(values) else "undefined", rungs=rungs, source="floats")
    changes = np.diff(values)[-8:]
    sizes = np.abs(changes)
    scale = max(abs(values[-1]), min(usual_size or math.inf, np.abs(values).max()))
    late, early = sizes[-2:].max(), sizes[:2].max()
    ratio = (late / early) ** (1 / max(len(sizes) - 2, 1)) if early else math.inf
    is_one_way = bool((changes > 0).all() or (changes < 0).all())
    if is_one_way and (sizes[1:] > 0.99 * sizes[:-1]).all() and late > 1e-9 * abs(values[-1]):
        return Trend("settles", math.copysign(math.inf, changes[-1]), 0, rungs, "floats")
    error = (
        late * max(1, ratio / (1 - ratio))
        if ratio < 0.95
        else late
        if not is_one_way or late <= 1e-13 * scale
        else math.inf
    )
    if error <= 1e-4 * scale:
        return Trend("settles", float(values[-1]), float(error), rungs, "floats")
    is_swinging = not is_one_way and ratio > 0.7 and ladder.steps[-1] > 1e6 and sizes.max() > 1e-2 * scale
    return Trend("oscillates" if is_swinging else "unsettled", rungs=rungs, source="floats")
