"""The slopes of a function on each side of a point, from its own values at steps of many lengths.

No one step suits every point: a long one passes over a kink, and a short one is lost in rounding.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..box import NEAREST_TO_ZERO
from ..evaluator import Evaluator, Mode
from ..graph import balls
from ..graph.ball_rules import Exact
from ..graph.floats import Floats
from ..graph.node import Graph

_RUNGS = 24
# The longest step as a share of the range, and the shortest in roundings of the argument.
_LONGEST, _SHORTEST = 1 / 16, 4
# An estimate weighs three values, each rounded a few times.
_ROUNDINGS = 8
# An estimate has settled once the next step moves it by no more than this share.
_SETTLED = 0.1
# A law of growth is believed when this many successive steps follow it, each to within this share.
_LAW_RUNGS, _LAW_FIT = 5, 0.05
# A change counts towards such a law from this many roundings of the output.
_CLEAR_CHANGE = 1000
# Quotients that grow by less than this from rung to rung are settling. Those of x log x grow by 4%.
_LEAST_GROWTH = 1.02


@dataclass(frozen=True)
class Ladder:
    """`changes` of the output over `steps`, by side (left first), rung (shortest first), point and output.

    `rounding` is how far rounding alone may move each change.
    """

    steps: Floats
    changes: Floats
    rounding: Floats

    @cached_property
    def _extrapolated(self) -> Floats:
        quotients, steps = self.changes / self.steps, self.steps
        lever = steps[:, :-1] / (steps[:, 1:] - steps[:, :-1])
        return np.asarray(quotients[:, :-1] - lever * (quotients[:, 1:] - quotients[:, :-1]))

    @cached_property
    def slopes(self) -> Floats:
        """By Richardson's extrapolation. Where the function has no value on a side, the other's stands in."""
        return _mirrored(self._extrapolated[:, :-1])

    @cached_property
    def errors(self) -> Floats:
        """A bound on the error of each of `slopes`."""
        truncation = np.abs(np.diff(self._extrapolated, axis=1))
        return _mirrored(truncation + self.rounding[:, :-2] / np.abs(self.steps[:, :-2]))

    @property
    def is_settled(self) -> Any:
        """Whether each of `slopes` is near a limit, as it is not across a jump or a narrow rise."""
        drift = _mirrored(np.abs(np.diff(self._extrapolated, axis=1)))
        rounding = _mirrored(self.rounding[:, :-2] / np.abs(self.steps[:, :-2]))
        is_settled = drift <= _SETTLED * np.abs(self.slopes) + rounding
        is_settled[:, :-1] |= drift[:, :-1] < drift[:, 1:] / 2  # a slope of 0, as that of x ** 3
        return is_settled

    def growth(self) -> Floats:
        """By side, point and output, p where the change shrinks like step ** p with p < 1, and else NaN.

        The slope is infinite there: p is 1/2 at a square root, and 0 at a jump.
        """
        is_clear = np.abs(self.changes) > _CLEAR_CHANGE / _ROUNDINGS * self.rounding
        first = np.minimum(is_clear.argmax(axis=1, keepdims=True), is_clear.shape[1] - _LAW_RUNGS)
        rungs = first + np.arange(_LAW_RUNGS)[:, None, None]
        changes, steps, clear = (
            np.asarray(np.take_along_axis(np.broadcast_to(table, is_clear.shape), rungs, axis=1), float)
            for table in (self.changes, self.steps, is_clear)
        )
        spans = np.log(steps[:, 1:] / steps[:, :-1])
        powers = np.log(changes[:, 1:] / changes[:, :-1]) / spans
        grows = ((1 - powers) * spans > np.log(_LEAST_GROWTH)).all(axis=1)
        # A jump some way off leaves the shortest steps unchanged.
        is_here = (powers[:, 0] > _LAW_FIT) | (first[:, 0] == 0)
        is_law = clear.all(axis=1) & (np.ptp(powers, axis=1) < _LAW_FIT)
        return np.where(is_law & grows & is_here, powers[:, 0], np.nan)


def _mirrored(table: Floats) -> Floats:
    return np.where(np.isfinite(table), table, table[::-1])


def ladder(
    subject: Evaluator, points: Floats, columns: NDArray[np.intp], mode: Mode, *, is_full: bool
) -> Ladder:
    """Along one column for each point. Unless `is_full`, it has only the steps that suit most functions."""
    rows, points = np.arange(len(points)), subject.rounded(points)
    place = points[rows, columns]
    scale, epsilon = subject.frontend.box.scale(points)[rows, columns], subject.rounding
    shortest = _SHORTEST * epsilon * np.maximum(np.abs(place), NEAREST_TO_ZERO * np.minimum(scale, 1))
    if is_full:
        lengths = np.geomspace(shortest, np.maximum(_LONGEST * scale, 2.0**10 * shortest), _RUNGS)
    else:
        lengths = np.maximum(np.cbrt(epsilon) * scale / 16, shortest) * np.array([[1], [2], [4]])
    moved = np.tile(points, (2, len(lengths), 1, 1))
    moved[:, :, rows, columns] += np.array([-lengths, lengths])
    moved = subject.rounded(moved)
    values = subject.values(np.concatenate([points, moved.reshape(-1, points.shape[1])]), mode)
    here, there = values[: len(points)], values[len(points) :].reshape(*moved.shape[:3], -1)
    sizes = np.maximum(np.abs(here), np.abs(there)) + _underflow(epsilon)
    # An output that does not move at all may be what is left when larger terms cancel.
    sizes = np.where(there == here, np.maximum(sizes, np.resize(subject.largest, values.shape[1])), sizes)
    rounding = _ROUNDINGS * np.resize(subject.roundings, values.shape[1]) * sizes
    return Ladder((moved[:, :, rows, columns] - place)[..., None], there - here, rounding)


def _underflow(epsilon: float) -> float:
    """The size below which a float has lost its relative precision, or has been flushed to 0."""
    return {2.0**-52: 1e-290, 2.0**-10: 2.0**-14}.get(epsilon, 1e-30)


def exact_slopes(graph: Graph, point: Floats, column: int) -> Floats:
    """The formula's true slopes, by side and output. NaN where it has none."""

    def quotients(side: int) -> list[Exact]:
        inputs = [balls.exact(x) for x in point]
        step = side * balls.exact(1e-40 * (abs(point[column]) or NEAREST_TO_ZERO))
        before = balls.evaluate(graph, inputs)
        inputs[column] += step
        return [
            (after - value) / step for after, value in zip(balls.evaluate(graph, inputs), before, strict=True)
        ]

    sides = [balls.sharpen(partial(quotients, side), (512, 2048)) for side in (-1, 1)]
    return _mirrored(np.array([list(map(balls.to_float, side)) for side in sides]))
