"""Trials for a claim of monotonicity, at the places to which a network's own gradient leads.

The slope of a ReLU network is constant in each of very many cells, so it shows no way from one to the next.
Two things do: the slope of a chord, whose gradient is the difference of the gradients at its ends, and the
input of a ReLU that no ordinary point switches.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import DeclarationError
from ..evaluator import Evaluator
from ..graph.floats import Floats
from ..provers.goals import Monotone
from ..search.along import Along
from ..search.claim import Claim

Indices = NDArray[np.intp]

# A formula with no larger a graph is searched well by its landmarks, and its gradient would have to compile.
_LARGEST_FORMULA = 100
_SAMPLE, _STARTS = 8192, 64
# The most numbers that are read from the network's ReLUs, to find those that never switch.
_MOST_CELLS = 2_000_000
# A descent's first and last stride, and chord, as shares of the range.
_STEPS = 50
_STRIDES, _CHORDS = np.geomspace(0.2, 0.005, _STEPS), np.geomspace(0.5, 0.02, _STEPS)
_MOMENTUM = 0.6
# The walk from cell to cell that follows: its rounds, and the tries of each start in a round.
_ROUNDS, _TRIES = 40, 16
# The search starts again while it gets within this share of the usual slope from the wrong sign.
_CLOSE, _MOST_RETRIES = 0.2, 6
# Beyond this many ReLUs, each such start takes seconds.
_MOST_RELUS_RETRIED = 600
# A wrong slope may last for any share of the range.
_SPANS = 2.0 ** -np.arange(1, 17)


class _Starts(NamedTuple):
    """Each has a point, and an output and a column whose slope it tries to give the wrong sign."""

    points: Floats
    outputs: Indices
    columns: Indices


def steepest_trials(claim: Claim) -> Iterator[Floats]:
    """Nothing, unless the claim is of monotonicity and the model is a network that takes batches."""
    subject = claim.subject
    if not (isinstance(claim, Along) and isinstance(claim.goal, Monotone) and subject.frontend.library):
        return
    columns = [c for c in claim.columns if c in subject.frontend.differentiable and claim.box.smooth[c]]
    is_formula = subject.graph is not None and len(subject.graph.nodes) <= _LARGEST_FORMULA
    if columns and not is_formula and subject.takes_batches:
        yield from _Steering(claim, columns, claim.goal.sign).batches()


def _gradients(evaluator: Evaluator, points: Floats, outputs: Indices, signs: Floats | int) -> Floats:
    """At each point, the gradient of one output times its sign."""
    weights = np.zeros((len(points), evaluator.width))
    weights[np.arange(len(points)), outputs] = signs
    return evaluator.gradients(points, weights)


class _Steering:
    def __init__(self, claim: Along, columns: list[int], sign: int) -> None:
        self._claim, self._columns, self._sign = claim, np.array(columns), sign
        self._context, self._box, self._rng = claim.context, claim.context.box, claim.context.rng

    def batches(self) -> Iterator[Floats]:
        sample = self._sample()
        starts = self._steepest(sample)
        usual = np.median(np.abs(self._slopes(starts._replace(points=sample[: len(starts.points)]))))
        yield self._trials(starts)
        if len(switched := self._switching(sample)):
            yield self._trials(self._steepest(switched))
        starts = self._along_chords(starts)
        yield self._trials(starts)
        yield self._trials(starts := self._across_cells(starts))
        is_affordable = self._kinks is not None and self._kinks.width <= _MOST_RELUS_RETRIED
        for retry in range(_MOST_RETRIES if is_affordable else 0):
            slopes = self._slopes(starts)
            if not slopes.min() < _CLOSE * usual:
                return
            # The steepest of a large sample tend to lie together, so each sample is smaller than the last.
            fresh = self._steepest(self._sample()[: _SAMPLE >> (retry + 1)])
            best = np.resize(np.argsort(slopes, kind="stable")[: _STARTS // 8], _STARTS // 2)
            parts: Iterable[tuple[Any, Any]] = zip(starts, self._along_chords(fresh), strict=True)
            starts = _Starts(*(np.concatenate([old[best], new]) for old, new in parts))
            yield self._trials(starts := self._across_cells(starts))

    def _sample(self) -> Floats:
        sample = self._context.ordinary(_SAMPLE)
        # A network is least constrained by its data on the faces of the box.
        corners = self._box.at(self._rng.random(sample[::2].shape).round())
        sample[::2] = self._box.mix(self._rng, sample[::2], corners)
        return sample

    def _steepest(self, points: Floats) -> _Starts:
        outputs = self._rng.integers(self._claim.subject.width, size=len(points))
        slopes = _gradients(self._claim.subject, points, outputs, self._sign)[:, self._columns]
        slopes = slopes / (np.nanmean(np.abs(slopes), axis=0) + np.finfo(float).tiny)
        slopes = np.where(np.isnan(slopes) | ~self._context.allows(points)[:, None], np.inf, slopes)
        best = np.argsort(slopes.min(axis=1), kind="stable")[:_STARTS]
        return _Starts(points[best], outputs[best], self._columns[slopes[best].argmin(axis=1)])

    def _slopes(self, starts: _Starts) -> Floats:
        """Negative where the claim is broken."""
        gradients = _gradients(self._claim.subject, starts.points, starts.outputs, self._sign)
        slopes = gradients[np.arange(len(gradients)), starts.columns]
        return np.where(np.isnan(slopes) | ~self._context.allows(starts.points), np.inf, slopes)

    def _descent(self, points: Floats, gradient: Callable[[Floats, int], Floats]) -> Iterator[Floats]:
        """The points after each step down a gradient, of which only the direction counts."""
        heading = np.zeros_like(points)
        for step, stride in enumerate(_STRIDES):
            scale = self._box.smooth * self._box.scale(points)
            uphill = np.nan_to_num(gradient(points, step) * scale, posinf=0, neginf=0)
            size = np.sqrt((uphill**2).mean(axis=1, keepdims=True)) + np.finfo(float).tiny
            heading = _MOMENTUM * heading + (1 - _MOMENTUM) * uphill / size
            points = self._box.snap(points - stride * scale * heading)
            yield points

    @cached_property
    def _kinks(self) -> Evaluator | None:
        """The inputs of the network's ReLUs."""
        recipe = self._claim.subject.frontend.kinks()
        try:
            kinks = self._context.evaluator("its kinks", recipe) if recipe else None
        except DeclarationError:  # it has none, or too many
            return None
        return kinks if kinks and kinks.takes_batches and kinks.frontend.differentiable else None

    def _switching(self, sample: Floats) -> Floats:
        """Points at which a ReLU switches that keeps one state throughout the sample."""
        if (kinks := self._kinks) is None:
            return sample[:0]
        sample = sample[: _MOST_CELLS // kinks.width]
        levels = kinks.batched(sample)
        signs = np.asarray((levels > 0).all(axis=0) * 1.0 - (levels < 0).all(axis=0))
        distance = np.where(signs, np.abs(levels).min(axis=0) / levels.std(axis=0), np.inf)
        units = np.argsort(distance, kind="stable")[: min(_STARTS, np.isfinite(distance).sum())]
        if not len(units):
            return sample[:0]
        starts = sample[np.abs(levels[:, units]).argmin(axis=0)]
        path = self._descent(starts, lambda points, _: _gradients(kinks, points, units, signs[units]))
        return np.concatenate(list(path)[_STEPS // 2 :])

    def _along_chords(self, starts: _Starts) -> _Starts:
        def of_chord(points: Floats, step: int) -> Floats:
            ends = np.concatenate(self._ends(points, starts.columns, _CHORDS[step]))
            lower, higher = np.split(
                _gradients(self._claim.subject, ends, np.tile(starts.outputs, 2), self._sign), 2
            )
            return higher - lower

        path = np.array([starts.points, *self._descent(starts.points, of_chord)])
        return self._best_of(starts, path)

    def _across_cells(self, starts: _Starts) -> _Starts:
        box, rng, shape = self._box, self._rng, (_TRIES, *starts.points.shape)
        for _ in range(_ROUNDS):
            lengths = 10 ** rng.uniform(-2.5, -0.5, (*shape[:2], 1)) * box.scale(starts.points)
            moved = box.smooth & (rng.random(shape) < rng.choice([0.2, 1], (*shape[:2], 1)))
            tries = box.snap(starts.points + moved * lengths * rng.normal(size=shape))
            # The start comes last, so that it wanders about its cell while it finds nothing steeper.
            starts = self._best_of(starts, np.concatenate([tries, starts.points[None]]))
        return starts

    def _best_of(self, starts: _Starts, tries: Floats) -> _Starts:
        """Each start at the best of its points in `tries`, which is by try and start."""
        every = _Starts(
            np.concatenate(tries), np.tile(starts.outputs, len(tries)), np.tile(starts.columns, len(tries))
        )
        winners = self._slopes(every).reshape(tries.shape[:2]).argmin(axis=0)
        return starts._replace(points=tries[winners, np.arange(len(winners))])

    def _ends(self, points: Floats, columns: Indices, share: Floats | float) -> tuple[Floats, Floats]:
        half = (np.arange(points.shape[1]) == columns[:, None]) * self._box.scale(points) * share / 2
        return self._box.snap(points - half), self._box.snap(points + half)

    def _trials(self, starts: _Starts) -> Floats:
        """Pairs of every length on either side of each point."""
        points, columns = starts.points.repeat(len(_SPANS), axis=0), starts.columns.repeat(len(_SPANS))
        lower, higher = self._ends(points, columns, np.resize(_SPANS, len(points))[:, None])
        return self._claim.trials_between(np.concatenate([lower, points]), np.concatenate([points, higher]))
