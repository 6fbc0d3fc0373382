"""Climb towards a limit in float64, for code that has no graph, as far as the arithmetic can be trusted."""

import math
import time
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from ...time_limit import OutOfTime, within
from ..evaluator import Evaluator
from ..graph.floats import Floats
from ..outputs import stacked, widened
from .paths import Path

# Not 2: halving a float repeats its rounding error, so that noise would look like a settled value.
RATIO = 1.9319
_FINE = math.sqrt(2) * RATIO ** np.arange(-6, 63)
_COARSE = _FINE[-1] * RATIO ** np.arange(8, 290, 8)
# Between these, 1 + a / x loses its last digits of x, so a sudden change is the arithmetic's.
_LAST_DIGITS, _NO_DIGITS = 1e13, 1e24
_SLOW_SECONDS = 0.05
# Uneven steps back from a rung, over which a smooth model is as good as a cubic.
_CLUSTER = np.array([0, -0.0113, -0.0291, -0.0417, -0.0613, -0.0709, -0.0931])
_REBOUND = 100
_MOST_REBOUNDS_EXAMINED = 8


@dataclass(frozen=True)
class Ladder:
    """The rungs of one output that can be trusted. `noise` is the rounding at the last of them."""

    steps: Floats
    places: Floats
    values: Floats
    noise: float


def ladders(subject: Evaluator, path: Path) -> list[Ladder]:
    climb = _Climb(subject, path)
    return [climb.ladder(element) for element in range(climb.values.shape[1])]


class _Climb:
    def __init__(self, subject: Evaluator, path: Path) -> None:
        self._subject, self._path = subject, path
        steps = np.concatenate([_FINE[0 if math.isinf(path.end) else 6 :], _COARSE])
        points = path.at(steps)
        places = points[:, path.column]
        is_apart = np.abs(places - path.end) > 8 * np.spacing(np.abs(places))
        keep = np.append(True, np.diff(places) != 0) & is_apart
        self._steps, self._points = steps[keep], points[keep]
        self.values = self._evaluate(self._points)
        # Each is shared by all the outputs.
        self._noise, self._overflows = cache(self._measure_noise), cache(self._count_overflows)

    def _evaluate(self, points: Floats) -> Floats:
        if self._subject.graph is None and self._subject.takes_batches:
            return self._subject.values(points)
        return _one_by_one(self._subject, points)

    def _measure_noise(self, rung: int) -> Floats:
        """For each output, how far values close to a rung stray from a smooth curve."""
        points = self._path.at(self._steps[rung] * (1 + _CLUSTER))
        values = widened(self._subject.values(points, "real"), self.values.shape[1])
        offsets = points[:, self._path.column] - points[0, self._path.column]
        cubic = np.vander(offsets / (np.abs(offsets).max() or 1), 4)
        moves = np.nan_to_num(values - values[0], posinf=0, neginf=0)
        return np.asarray(2 * np.abs(moves - cubic @ (np.linalg.pinv(cubic) @ moves)).max(axis=0))

    def _count_overflows(self, rung: int) -> int:
        """Python's floats underflow in silence, so the function gets numpy's."""
        values = self._subject.values_at(self._points[rung])
        seen: list[str] = []
        with np.errstate(over="call", under="call", call=lambda kind, _: seen.append(kind)):
            self._subject.call_with({k: np.float64(x) if type(x) is float else x for k, x in values.items()})
        return len(seen)

    def ladder(self, element: int) -> Ladder:
        start, stop = _last_run(np.isfinite(self.values[:, element]))
        stop, noise = self._before_breakup(element, start, stop)
        steps = self._steps[start:stop]
        if 0 < (steps > _FINE[-1]).sum() < 8:  # too few coarse rungs to judge by
            stop = start + int((steps <= _FINE[-1]).sum())
        values = self.values[start:stop, element]
        is_costly = stop == len(self.values) < len(self._points)
        if len(values) >= 4 and (values[-4:] != values[-1]).any() and not is_costly:
            noise = max(noise, float(self._noise(stop - 1)[element]))
        return Ladder(self._steps[start:stop], self._points[start:stop, self._path.column], values, noise)

    def _before_breakup(self, element: int, start: int, stop: int) -> tuple[int, float]:
        """The rung at which the arithmetic takes over, and the rounding there.

        A sequence can calm down and then move again. Cancellation does that raggedly, and an overflow with a
        jump. A late turn of the model is smooth, and a branch jumps with no overflow: those are kept.
        """
        values = self.values[:stop, element]
        changes = np.abs(np.diff(values, prepend=values[:1]))
        sizes = np.maximum(changes, np.roll(changes, 1)) + 1e-15 * np.abs(values)
        calmest, examined = start + 2, 0
        for rung in range(start + 3, stop):
            if rung > start + 4 and self._gives_out(values, changes, rung):
                return rung, 0.0
            if sizes[rung] <= sizes[calmest]:
                calmest = rung
            elif sizes[rung] > _REBOUND * sizes[calmest]:
                was_calm = sizes[calmest] < 1e-3 * np.abs(values[start : calmest + 1]).max()
                if was_calm and self._steps[rung] > 100 and not _is_steady(values[rung - 2 :][:6]):
                    examined += 1
                    is_ragged = examined <= _MOST_REBOUNDS_EXAMINED and self._is_ragged(element, rung, sizes)
                    if is_ragged or _is_staircase(values[rung - 1 :][:12]):
                        # Rungs that repeat one rounded value are not as exact as they look.
                        return calmest + 1, sizes[calmest if is_ragged and changes[calmest] else rung]
                calmest = rung
        return self._before_collapse(start, changes[start + 1 :]) or stop, 0.0

    def _gives_out(self, values: Floats, changes: Floats, rung: int) -> bool:
        """Whether the values jump to 0 or 1 here because floats have no digits or no range left."""
        collapses = values[-1] in (0, 1) and values[min(rung + 4, len(values) - 1)] == values[-1]
        if not (collapses and changes[rung] > 3 * changes[rung - 1]):
            return False
        if self._is_late(rung):
            return bool(changes[rung] > 10 * changes[rung - 1])
        was_converging = (np.diff(changes[rung - 4 : rung]) < 0).all()
        return bool(was_converging and self._overflows(rung) > self._overflows(rung - 2))

    def _is_late(self, rung: int) -> bool:
        return bool(_LAST_DIGITS < self._steps[rung] < _NO_DIGITS)

    def _is_ragged(self, element: int, rung: int, sizes: Floats) -> bool:
        """Two rungs are asked, since a single branch can spoil the curve around one."""
        rungs = range(rung - 1, min(rung + 2, len(sizes)))
        # Rounding that is far smaller than the move does not explain it.
        return sum(self._noise(r)[element] > max(0.01 * sizes[r], 1e-4 * sizes[rung]) for r in rungs) >= 2

    def _before_collapse(self, start: int, changes: Floats) -> int | None:
        """Growth that stops dead at the last digits, as -log(1 - p) does when p rounds to 1, has no limit."""
        moving = np.flatnonzero(changes)
        if not len(moving) or moving[-1] == len(changes) - 1 or not self._is_late(start + moving[-1] + 1):
            return None
        last = changes[moving[-4:]]  # several alike, since one alone is a branch
        is_dead_stop = len(last) == 4 and last.min() > 0.01 * last.max() > 1e-5 * changes.max()
        return max(int((self._steps < _LAST_DIGITS / 1e3).sum()), start) if is_dead_stop else None


def _is_staircase(values: Floats) -> bool:
    """Whether a tiny change is followed by more, up and down, as when a difference is left with few bits."""
    changes = np.diff(values)
    turns = np.count_nonzero(np.diff(np.sign(changes[np.abs(changes) >= abs(changes[0]) / 2])))
    return bool(0 < abs(changes[0]) < 1e-6 * abs(values[0]) and turns >= 1 and np.abs(changes).argmax() > 0)


def _is_steady(values: Floats) -> bool:
    """Whether these values change as a power law does, which rounding never manages."""
    changes = np.diff(values)
    return len(changes) >= 4 and bool((np.abs(np.diff(np.log(changes / changes[0]), 2)) < 0.005).all())


def _last_run(finite: np.ndarray) -> tuple[int, int]:
    edges = np.flatnonzero(np.diff(np.concatenate([[0], finite, [0]]))).reshape(-1, 2).tolist()
    start, stop = ([edge for edge in edges if edge[1] - edge[0] >= 4] or edges or [[0, 0]])[-1]
    return start, stop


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
