"""A ladder of points towards a limit, for code that has no graph, cut where its arithmetic takes over."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..evaluator import Evaluator
from ..graph.floats import Floats
from .float_probe import LAST_DIGITS, MUCH_LARGER, Cause, FloatProbe
from .paths import Path

# Not 2: halving a float repeats its rounding error, so that noise would look like a settled value.
RATIO = 1.9319
# Fine rungs go from 0.03 to 1e18, where 1 + 1/x has long been 1. Coarse ones go on to 1e76, where x**4 is
# still finite: a product of Python floats overflows with no sign of it.
_NEAR_RUNGS = 6
_FINE = math.sqrt(2) * RATIO ** np.arange(-_NEAR_RUNGS, 63)
_COARSE = _FINE[-1] * RATIO ** np.arange(8, 208, 8)
# A trend takes this many rungs, and twice as many coarse ones so that it does not mix the two strides.
FEWEST_RUNGS = 4
# A rung is apart from a finite target by at least this many floats.
_FEWEST_FLOATS = 8

# Values have calmed down once they change by less than this share of their size. Noise beyond that share
# has taken the digits that could show a later move.
_CALM = 1e-2
# Before this step, roughness is the model's own: a kink, a wave or the steps of an integer.
_FIRST_NOISY_STEP = 100
# Changes that had shrunk and then grow by this factor have a new cause.
_REBOUND = 10
# A jump is this many times the changes before it, and at least this share of the size.
_SUDDEN, _LEAST_JUMP = 3, 1e-4
# The log of a power law's changes has second differences below this. Rounding never has.
_STEADY = 0.005
# A difference that is left with few bits changes at about every second rung. It does so within this many.
_STAIRCASE_RUNGS = 12
# Noise that doubles with each rung is 7 and 50 times smaller this many rungs back.
_SHORTER = (3, 6)


@dataclass(frozen=True)
class Ladder:
    """The rungs of one output that can be trusted. `noise` is the standard deviation at the last of them."""

    steps: Floats
    places: Floats
    values: Floats
    noise: float
    # If noise has cut it: the same less some more rungs, which are far less noisy and may extrapolate better.
    shorter: Sequence["Ladder"] = ()

    def cut(self, count: int, noise: float) -> "Ladder":
        return Ladder(self.steps[:count], self.places[:count], self.values[:count], noise)


def ladders(subject: Evaluator, path: Path) -> list[Ladder]:
    """A ladder for each output."""
    steps = np.concatenate([_FINE[0 if math.isinf(path.end) else _NEAR_RUNGS :], _COARSE])
    places = path.at(steps)[:, path.column]
    number = np.float64 if subject.rounding <= np.finfo(float).eps else np.float32
    is_apart = np.abs(places - path.end) > _FEWEST_FLOATS * np.spacing(np.abs(places).astype(number))
    keep = np.append(True, np.diff(places) != 0) & is_apart & (steps**4 < np.finfo(number).max)
    steps, places = steps[keep], places[keep]
    probe = FloatProbe(subject, path)
    values = probe.affordable_values(steps)
    found = []
    for element in range(values.shape[1]):
        run = _last_finite_run(values[:, element])
        rungs = _Rungs(probe, element, steps[run], values[run, element], subject.rounding)
        # A ladder that its cost has ended is a solver's. Its noise does not grow, and its last rungs show it.
        count, noise = (len(values), 0.0) if run.stop == len(values) < len(steps) else rungs.usable()
        ladder = Ladder(steps[run], places[run], values[run, element], 0.0).cut(count, noise)
        if 0 < noise < math.inf and count < run.stop - run.start:
            counts = [count - fewer for fewer in _SHORTER if count - fewer > FEWEST_RUNGS]
            ladder = replace(ladder, shorter=[ladder.cut(n, rungs.noise(n - 1)) for n in counts])
        found.append(ladder)
    return found


class _Rungs:
    """A sequence can calm down and then move again. This tells whether the model or the floats moved it."""

    def __init__(self, probe: FloatProbe, element: int, steps: Floats, values: Floats, eps: float) -> None:
        self._probe, self._element = probe, element
        self._steps, self._values, self._eps = steps, values, eps
        self._changes = np.abs(np.diff(values, prepend=values[:1]))
        # Two changes, since one alone can be small by chance.
        self._moves = np.maximum(self._changes, np.roll(self._changes, 1)) + 4 * eps * np.abs(values)
        self._sizes = np.maximum.accumulate(np.abs(values))

    def usable(self) -> tuple[int, float]:
        """How many rungs can be trusted, and the noise at the last of them."""
        count, noise = self._before_noise()
        if noise is not None:
            return count, noise
        count = self._before_saturation(count)
        if 0 < (coarse := int((self._steps[:count] > _FINE[-1]).sum())) < 2 * FEWEST_RUNGS:
            count -= coarse
        last = self._values[:count][-FEWEST_RUNGS:]
        is_moving = len(last) == FEWEST_RUNGS and (last != last[-1]).any()
        return count, self.noise(count - 1) if is_moving else 0.0

    def _before_noise(self) -> tuple[int, float | None]:
        """The count of rungs before the arithmetic takes over, and the noise if it did so gradually.

        After a jump of unknown cause nothing can be told, which is infinite noise.
        """
        calmest, noise, band = FEWEST_RUNGS - 1, None, 0.0
        for rung in range(FEWEST_RUNGS, len(self._values)):
            if noise is not None:
                if band > _CALM * abs(self._values[calmest]):
                    break
                if not self._stands_out(rung, band):
                    band = max(band, self._changes[rung])
                    continue
            if self._is_jump(rung) and (cause := self._cause_of_jump(rung)) != "model":
                if cause == "unknown" and noise is None:
                    return rung + 1, math.inf
                return (rung, None) if noise is None else (calmest + 1, noise)
            if noise is not None or self._moves[rung] <= self._moves[calmest]:
                calmest, noise = rung, None
            elif self._moves[rung] > _REBOUND * self._moves[calmest]:
                noise, band = self._noise_behind(rung, calmest), self._moves[rung]
                calmest = rung if noise is None else calmest
        return (len(self._values), None) if noise is None else (calmest + 1, noise)

    def _cause_of_jump(self, rung: int) -> Cause:
        return self._probe.cause_of_jump(self._element, self._steps[: rung + 1], self._values[: rung + 1])

    def noise(self, rung: int) -> float:
        return self._probe.noise(self._element, self._steps[rung] / RATIO, self._steps[rung])

    def _is_ragged(self, rung: int) -> bool:
        """The next rung is asked too, since one measurement can show no noise by chance."""
        rungs = range(rung, min(rung + 2, len(self._steps)))
        return any(MUCH_LARGER * self.noise(r) > self._changes[r] > 0 for r in rungs)

    def _noise_behind(self, rung: int, calmest: int) -> float | None:
        """The noise at the calmest rung, if noise explains the rebound at a later one."""
        was_calm = self._moves[calmest] < _CALM * self._sizes[calmest]
        if not was_calm or self._steps[rung] < _FIRST_NOISY_STEP:
            return None
        if self._is_ragged(rung) and (noise := self.noise(calmest)):
            return noise
        # Rungs that repeat one rounded value are only as exact as the next change shows.
        return float(self._moves[rung]) if self._is_ragged(rung) or self._is_staircase(rung) else None

    def _stands_out(self, rung: int, band: float) -> bool:
        """Whether the model moves again, among rungs whose noise is within `band`."""
        if self._changes[rung] > MUCH_LARGER * band:
            return not (self._is_staircase(rung) or self._is_ragged(rung))
        return self._is_steady(rung) and not self._is_ragged(rung)

    def _is_jump(self, rung: int) -> bool:
        """A sudden move after the changes had stopped growing, or a collapse while the values grew."""
        values, changes = self._values, self._changes
        if changes[rung] <= _LEAST_JUMP * abs(values[rung - 1]):
            return False
        if abs(values[rung - 1]) > max(abs(values[rung - 2]), MUCH_LARGER * abs(values[rung])):
            return True
        was_growing = changes[rung - 1] > max(changes[rung - 2], _LEAST_JUMP * changes[rung])
        return bool(changes[rung] > _SUDDEN * self._moves[rung - 1] and not was_growing)

    def _is_steady(self, first: int) -> bool:
        """Whether the changes from this rung on follow a power law."""
        changes = np.diff(self._values[first:][: FEWEST_RUNGS + 2])
        if len(changes) < FEWEST_RUNGS:
            return False
        return bool((np.abs(np.diff(np.log(changes / changes[0]), 2)) < _STEADY).all())

    def _is_staircase(self, rung: int) -> bool:
        """Whether a slight change is followed by larger ones, up and down, as bit after bit is lost."""
        changes = np.diff(self._values[rung - 1 :][: _STAIRCASE_RUNGS + 1])
        large = changes[np.abs(changes) >= abs(changes[0]) / 2]
        is_slight = 0 < abs(changes[0]) < _CALM * self._sizes[rung]
        return bool(is_slight and large.min() < 0 < large.max() and np.abs(changes).argmax() > 0)

    def _before_saturation(self, count: int) -> int:
        """A plateau that is reached through noise, as by -log(1 - p) when p rounds to 1, is no limit."""
        moving = np.flatnonzero(self._changes[:count])
        if not len(moving) or moving[-1] == count - 1 or self._steps[moving[-1]] * self._eps < LAST_DIGITS:
            return count
        last = moving[-2 * FEWEST_RUNGS :]
        if all(self.noise(rung) < _LEAST_JUMP * self._sizes[rung] for rung in last):
            return count
        # Half of the digits are left at this step.
        return int((self._steps**2 * self._eps < 1).sum())


def _last_finite_run(values: Floats) -> slice:
    """The last run that is long enough to judge by, or else the last of any length."""
    edges = np.flatnonzero(np.diff(np.concatenate([[0], np.isfinite(values), [0]]))).reshape(-1, 2).tolist()
    return slice(*([edge for edge in edges if edge[1] - edge[0] >= FEWEST_RUNGS] or edges or [[0, 0]])[-1])
