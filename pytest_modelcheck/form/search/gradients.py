"""Trials for a claim of monotonicity, at the places to which a network's own gradient leads.

The slope of a ReLU network is constant in each of very many cells, so it shows no way from one to the next.
The slope of a chord does, and its gradient is the difference of the network's gradients at the two ends.
"""

from collections.abc import Iterator

import numpy as np

from ..graph.floats import Floats
from ..provers.goals import Monotone
from .along import Along
from .claim import Claim

# A formula with no larger a graph is searched well by its landmarks, and its gradient would have to compile.
_LARGEST_FORMULA = 100
_SAMPLE, _STARTS = 8192, 96
# The chord's length at the first and last step of the descent, and the step's length, as shares of the range.
_CHORD_STEPS, _CHORDS, _STRIDES = 60, (0.5, 0.02), (0.1, 0.005)
_MOMENTUM = 0.7
# The walk from cell to cell that follows: its rounds, and the tries of each start in a round.
_ROUNDS, _TRIES = 60, 24
# A wrong slope may last for any share of the range.
_SPANS = 2.0 ** -np.arange(1, 17)


def steepest_trials(claim: Claim) -> Iterator[Floats]:
    """Nothing, unless the claim is of monotonicity and the model is a network that takes batches."""
    subject = claim.subject
    if not (isinstance(claim, Along) and isinstance(claim.goal, Monotone) and subject.frontend.library):
        return
    columns = [c for c in claim.columns if c in subject.frontend.differentiable and claim.box.smooth[c]]
    is_formula = subject.graph is not None and len(subject.graph.nodes) <= _LARGEST_FORMULA
    if columns and not is_formula and subject.takes_batches:
        yield from _Descent(claim, columns, claim.goal.sign).batches()


class _Descent:
    """Each start has a point, and an output and a column whose slope it tries to give the wrong sign."""

    def __init__(self, claim: Along, columns: list[int], sign: int) -> None:
        self._claim, self._context, self._columns, self._sign = claim, claim.context, np.array(columns), sign
        self._box, self._rng = claim.context.box, claim.context.rng

    def batches(self) -> Iterator[Floats]:
        box, rng = self._box, self._rng
        sample = self._context.ordinary(_SAMPLE)
        # A network is least constrained by its data on the faces of the box.
        sample[::2] = box.mix(
            rng,
            sample[::2],
            np.where(rng.random(sample[::2].shape) < 0.5, box.at(0 * sample[0]), box.at(0 * sample[0] + 1)),
        )
        outputs = rng.integers(self._claim.subject.width, size=len(sample))
        slopes = self._gradients(sample, outputs)[:, self._columns]
        slopes = slopes / (np.nanmean(np.abs(slopes), axis=0) + np.finfo(float).tiny)
        slopes = np.where(np.isnan(slopes) | ~self._context.allows(sample)[:, None], np.inf, slopes)
        best = np.argsort(slopes.min(axis=1), kind="stable")[:_STARTS]
        points, outputs, columns = sample[best], outputs[best], self._columns[slopes[best].argmin(axis=1)]
        yield self._trials(points, columns)
        points = self._along_chords(points, outputs, columns)
        yield self._trials(points, columns)
        yield self._trials(self._across_cells(points, outputs, columns), columns)

    def _gradients(self, points: Floats, outputs: np.ndarray) -> Floats:
        """With the sign at which the claim is that they are not negative."""
        weights = np.zeros((len(points), self._claim.subject.width))
        weights[np.arange(len(points)), outputs] = self._sign
        return self._claim.subject.gradients(points, weights)

    def _slopes(self, points: Floats, outputs: np.ndarray, columns: np.ndarray) -> Floats:
        slopes = self._gradients(points, outputs)[np.arange(len(points)), columns]
        return np.where(np.isnan(slopes) | ~self._context.allows(points), np.inf, slopes)

    def _ends(self, points: Floats, columns: np.ndarray, share: Floats | float) -> tuple[Floats, Floats]:
        half = (np.arange(points.shape[1]) == columns[:, None]) * self._box.scale(points) * share / 2
        return self._box.snap(points - half), self._box.snap(points + half)

    def _along_chords(self, points: Floats, outputs: np.ndarray, columns: np.ndarray) -> Floats:
        best, least = points, self._slopes(points, outputs, columns)
        heading = np.zeros_like(points)
        for chord, stride in np.geomspace([_CHORDS[0], _STRIDES[0]], [_CHORDS[1], _STRIDES[1]], _CHORD_STEPS):
            ends = np.concatenate(self._ends(points, columns, chord))
            lower, higher = np.split(self._gradients(ends, np.tile(outputs, 2)), 2)
            scale = self._box.smooth * self._box.scale(points)
            uphill = np.nan_to_num((higher - lower) * scale, posinf=0, neginf=0)
            size = np.sqrt((uphill**2).mean(axis=1, keepdims=True)) + np.finfo(float).tiny
            heading = _MOMENTUM * heading + (1 - _MOMENTUM) * uphill / size
            points = self._box.snap(points - stride * scale * heading)
            slopes = self._slopes(points, outputs, columns)
            best, least = np.where((slopes < least)[:, None], points, best), np.minimum(slopes, least)
        return best

    def _across_cells(self, points: Floats, outputs: np.ndarray, columns: np.ndarray) -> Floats:
        """Random steps, of which each start keeps the best."""
        box, rng, every = self._box, self._rng, np.arange(len(points))
        least = self._slopes(points, outputs, columns)
        for _ in range(_ROUNDS):
            shape = (len(points), _TRIES, points.shape[1])
            lengths = 10 ** rng.uniform(-2.5, -0.5, (*shape[:2], 1))
            moved = box.smooth & (rng.random(shape) < rng.choice([0.2, 1], (*shape[:2], 1)))
            tries = box.snap(
                points[:, None] + moved * lengths * box.scale(points)[:, None] * rng.normal(size=shape)
            )
            slopes = self._slopes(
                np.concatenate(tries), outputs.repeat(_TRIES), columns.repeat(_TRIES)
            ).reshape(shape[:2])
            winners = slopes.argmin(axis=1)
            # An equal slope is taken too, so that a start wanders about its cell.
            points = np.where((slopes[every, winners] <= least)[:, None], tries[every, winners], points)
            least = np.minimum(least, slopes[every, winners])
        return points

    def _trials(self, points: Floats, columns: np.ndarray) -> Floats:
        """Pairs of every length around the points, and to either side of them."""
        points, columns = points.repeat(len(_SPANS), axis=0), columns.repeat(len(_SPANS))
        lower, higher = self._ends(points, columns, np.resize(_SPANS, len(points))[:, None])
        return self._claim.trials_between(
            np.concatenate([lower, lower, points]), np.concatenate([higher, points, higher])
        )
