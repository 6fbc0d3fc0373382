"""Claims that compare the model at two or three values of one argument."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from ...domains import Range
from ..box import Mask
from ..context import CheckContext
from ..evaluator import Mode
from ..graph.floats import Floats
from ..noise import MOST_NOISE, NOISES_FORGIVEN, for_each
from .claim import TILES, Claim

# The shortest step that is drawn, as a share of the range. Without a graph nothing leads to a narrower fault.
_SHORTEST_TRACED, _SHORTEST_UNTRACED = 1e-9, 1e-5
# A change by this share of the output is no noise.
_GROSS = NOISES_FORGIVEN * MOST_NOISE


class Along(Claim):
    """A trial is a point, then a second value for the argument, then which of its `columns` is varied.

    The stencil is those two points in order, with one halfway between them if `count` is 3.
    """

    # Only some lengths of step show a given fault.
    effort = 2

    def __init__(self, context: CheckContext, columns: list[int], count: int) -> None:
        super().__init__(context)
        self.columns, self.count = np.array(columns), count
        sides = {context.box.sides[column] for column in columns}
        hull = Range(context.box.low[columns].min(), context.box.high[columns].max())
        second = sides.pop() if len(sides) == 1 else hull
        self.box = context.box.extended([second, Range(0, len(columns) - 1, integer=True)], nominal=[1])
        # The largest change of an output so far, as a share of its size, and the stencil that gave it.
        self._movement = 0.0
        self._mover: Floats | None = None

    def extend(self, points: Floats) -> Floats:
        rng, box, rows = self.context.rng, self.context.box, np.arange(len(points))
        which = rng.integers(len(self.columns), size=len(points))
        column = self.columns[which]
        x, scale = points[rows, column], box.scale(points)[rows, column]
        scale = np.where((rng.random(len(x)) < 0.4) & (x != 0), np.minimum(np.abs(x), scale), scale)
        # Long steps find a region that is offset from the rest, and short ones a wrong slope within it.
        shortest = _SHORTEST_TRACED if self.subject.sound_graph else _SHORTEST_UNTRACED
        step = scale * shortest ** rng.beta(0.5, 0.6, len(x))
        whole = np.choose(rng.integers(3, size=len(x)), [1, np.maximum(step, 1), 1 + scale / 2])
        step = np.where(box.smooth[column], step, whole)
        # The point is the middle of the pair or one of its ends, since it may sit on a jump or a kink.
        behind, ahead = np.array([[1, 1], [0, 1], [1, 0]])[rng.integers(3, size=len(x))].T
        return self._trials(points, which, x - behind * step, x + ahead * step)

    def covering(self, points: Floats, tiles: int = TILES) -> Iterator[Floats]:
        """Neighbouring parts of the argument's range, cut anew for each point, and then a step at each."""
        rng, rows = self.context.rng, np.arange(len(points))
        which = rng.integers(len(self.columns), size=len(points))
        offsets = rng.random((len(points), 1)) - 0.5
        cuts = [0 * offsets, *((cut + offsets) / tiles for cut in range(1, tiles)), 0 * offsets + 1]
        whole = np.ones(points.shape[1])
        places = [self.context.box.at(cut * whole)[rows, self.columns[which]] for cut in cuts]
        for first, second in zip(places, places[self.count - 1 :], strict=False):
            yield self._trials(points, which, first, second)
        yield self.extend(points)

    def trials_between(self, lower: Floats, higher: Floats) -> Floats:
        """A trial for each pair of points, which differ in one of the columns."""
        which = (lower != higher)[:, self.columns].argmax(axis=1)
        return np.column_stack([lower, higher[np.arange(len(higher)), self.columns[which]], which])

    def trial_of(self, rows: Floats) -> Floats:
        return np.asarray(self.trials_between(rows[:1], rows[-1:])[0])

    def _trials(self, points: Floats, which: Any, first: Floats, second: Floats) -> Floats:
        box, rows, column = self.context.box, np.arange(len(points)), self.columns[which]
        start, end = points.copy(), points.copy()
        start[rows, column], end[rows, column] = first, second
        return np.column_stack([box.flush_to_zero(start), box.flush_to_zero(end)[rows, column], which])

    def stencil(self, trials: Floats) -> list[Floats]:
        rows, column = np.arange(len(trials)), self.columns[trials[:, -1].astype(int)]
        low, high = np.sort([trials[rows, column], trials[:, -2]], axis=0)
        stencil = []
        for x in [low, high] if self.count == 2 else [low, (low + high) / 2, high]:
            points = trials[:, :-2].copy()
            points[rows, column] = x
            if not self.context.box.smooth[self.columns].all() or len(self.columns) > 1:
                points[rows, column] = self.context.box.snap(points)[rows, column]
            stencil.append(points)
        return stencil

    def places(self, stencil: list[Floats]) -> list[Floats]:
        """The value of the argument at each point of the stencil."""
        column = self.columns[(stencil[0] != stencil[-1])[:, self.columns].argmax(axis=1)]
        return [points[np.arange(len(points)), column] for points in stencil]

    def steps(self, stencil: list[Floats]) -> list[Floats]:
        return [after - before for before, after in pairwise(self.places(stencil))]

    def applies(self, stencil: list[Floats]) -> Mask:
        return np.asarray((np.array(self.steps(stencil)) > 0).all(axis=0))

    def stride(self, stencil: list[Floats]) -> Any:
        return np.maximum(np.prod(self.steps(stencil), axis=0), 1e-300)

    def outputs(self, stencil: list[Floats], mode: Mode) -> list[Floats]:
        outputs = super().outputs(stencil, mode)
        if self._movement < _GROSS and mode != "exact":
            size = self.size(outputs) + for_each(self.noises[0].typical, outputs[0].shape[1])
            shares = np.nan_to_num(np.ptp(outputs, axis=0) / size).max(axis=1)
            if self._mover is None or shares.max() > self._movement:
                self._movement = float(shares.max())
                self._mover = np.array([points[shares.argmax()] for points in stencil])
        return outputs

    def is_vacuous(self) -> bool:
        """Whether trials were made, and in none did the argument move an output by more than its noise."""
        if self._mover is None or self._movement >= _GROSS:
            return False
        needed = (
            np.ptp(self.subject.values(self._mover, "real"), axis=0)[: self.subject.width] / NOISES_FORGIVEN
        )
        return bool(
            (needed <= np.max([self.noises[0].at(p, enough=needed) for p in self._mover], axis=0)).all()
        )

    def size(self, outputs: list[Floats]) -> Floats:
        """The size that the noise of these outputs scales with."""
        return np.asarray(np.max(np.abs(outputs), axis=0) + self.noises[0].underflow(outputs[0].shape[1]))
