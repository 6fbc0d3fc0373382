"""The function on floats along one path: its values, its noise, and the cause of a jump in it."""

import math
import time
from contextlib import suppress
from functools import partial
from io import StringIO
from typing import Literal

import numpy as np

from ...time_limit import OutOfTime, within
from ..evaluator import Evaluator
from ..graph.floats import Floats
from ..noise import NOISES_FORGIVEN, POINTS, scatter
from ..outputs import stacked, widened
from .paths import Path

# A change or a noise that is this many times an earlier one has a new cause.
MUCH_LARGER = 100
# From the step x at which x * epsilon is this large, 1 + 1/x is down to its last digits.
LAST_DIGITS = 1e-3

Cause = Literal["model", "arithmetic", "unknown"]

# The ladder ends where a call takes this long, and this many times as long as the quickest one.
_SLOW_SECONDS, _SLOWDOWN = 0.015, 20
# A call that hangs is stopped after this many seconds more than the whole ladder should take.
_LEAST_WAIT = 1.0
# Halvings that place a jump to a millionth of a rung, where a smooth move has shrunk to nothing.
_HALVINGS = 20
# exp(-x) is subnormal, and so short of digits, over the last 5% of x before it underflows to 0.
_SUBNORMAL_SPAN = 1.03
_MOST_ARGUMENTS = 32


class FloatProbe:
    """Steps are as in `Path.at`. Each answer is the user's own function, and never its graph."""

    def __init__(self, subject: Evaluator, path: Path) -> None:
        self._subject, self._path = subject, path
        self._noises: dict[tuple[float, float], Floats] = {}

    def affordable_values(self, steps: Floats) -> Floats:
        """The values up to where the work grows with the argument, as a solver's or a loop's does."""
        points = self._path.at(steps)
        if self._subject.takes_batches:
            return self._subject.batched(points)
        first, quickest = self._timed(points[0])
        rows = [first]

        def climb(quickest: float) -> None:
            for point in points[1:]:
                row, seconds = self._timed(point)
                rows.append(row)
                quickest = min(quickest, seconds)
                patience = max(_SLOW_SECONDS, _SLOWDOWN * quickest)
                # A slow call is timed again, since the time may have been the garbage collector's.
                if seconds > patience and self._timed(point)[1] > patience:
                    return

        with suppress(OutOfTime):
            within(_LEAST_WAIT + _SLOWDOWN * quickest * len(points), partial(climb, quickest))
        return stacked(rows)

    def _timed(self, point: Floats) -> tuple[Floats, float]:
        started = time.thread_time()
        values = self._subject.call(point).values
        return values[None], time.thread_time() - started

    def noise(self, element: int, first: float, last: float) -> float:
        """The standard deviation of the noise between these steps."""
        if (first, last) not in self._noises:
            self._noises[first, last] = scatter(self._values(np.geomspace(first, last, POINTS), element))
        return float(self._noises[first, last][element])

    def cause_of_jump(self, element: int, steps: Floats, values: Floats) -> Cause:
        """What makes the move to the last of these rungs.

        A branch is one clean step. Floats that give out raise a flag there, or are ragged beside it. But
        where 1 + 1/x rounds to 1 they too can make a clean step.
        """
        jump = abs(values[-1] - values[-2])
        on_trend = min(max(2 * abs(values[-2] - values[-3]), jump / MUCH_LARGER), jump / 2)
        before, after = float(steps[-2]), float(steps[-1])
        for _ in range(_HALVINGS):
            middle = math.sqrt(before * after)
            if abs(self._values(np.array([middle]), element)[0, element] - values[-2]) <= on_trend:
                before = middle
            else:
                after = middle
        if self._is_at_a_known_number(before, after):
            return "model"
        step = abs(np.diff(self._values(np.array([before, after]), element)[:, element]).item())
        is_step = not step <= on_trend / MUCH_LARGER
        if is_step and self._overflows(before) != self._overflows(after):
            return "arithmetic"
        earlier = self.noise(element, steps[-3], steps[-2]) + self._subject.rounding * abs(values[-2])
        if self.noise(element, before / _SUBNORMAL_SPAN, before) > MUCH_LARGER * earlier:
            return "arithmetic"
        spans = (_SUBNORMAL_SPAN, steps[-1] / steps[-2])
        least = max(jump / NOISES_FORGIVEN, MUCH_LARGER * earlier)
        if any(self.noise(element, after, after * span) > least for span in spans):
            return "arithmetic"
        is_clean = is_step and jump > MUCH_LARGER * earlier
        return "unknown" if is_clean and after * self._subject.rounding > LAST_DIGITS else "model"

    def _values(self, steps: Floats, element: int) -> Floats:
        return widened(self._subject.batched(self._path.at(steps)), element + 1)

    def _is_at_a_known_number(self, before: float, after: float) -> bool:
        """Whether the jump is at a number in the code, at an argument, or at the product of two such."""
        low, high = np.sort(np.abs(self._path.at(np.array([before, after]))[:, self._path.column]))
        numbers = np.abs([1, *self._path.context.constants, *self._path.point[:_MOST_ARGUMENTS]])
        known = np.concatenate([np.outer(numbers, numbers), np.divide.outer(numbers, numbers)])
        return bool(((low <= known) & (known <= high)).any())

    def _overflows(self, step: float) -> str:
        """numpy's log of the operations that overflow. Python's floats keep none, so numpy's are passed."""
        values = self._subject.values_at(self._path.at(np.array([step]))[0])
        log = StringIO()
        with np.errstate(over="log", call=log):
            self._subject.call_with({k: np.float64(x) if type(x) is float else x for k, x in values.items()})
        return log.getvalue()
