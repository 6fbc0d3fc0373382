"""A model read as a density in one argument."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..context import CheckContext
from ..frontends.base import Evaluate
from ..graph.floats import Floats

Indices = NDArray[np.intp]

# Points are built this many numbers at a time, so that a model of many inputs takes little memory.
_NUMBERS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Density:
    """`evaluate` is a way to get the model's outputs, and `eps` is the epsilon of its arithmetic."""

    context: CheckContext
    column: int
    is_log: bool
    evaluate: Evaluate
    eps: float

    @property
    def name(self) -> str:
        return self.context.space.columns[self.column].name

    @property
    def low(self) -> float:
        return float(self.context.box.true_low[self.column])

    @property
    def high(self) -> float:
        return float(self.context.box.true_high[self.column])

    @property
    def is_discrete(self) -> bool:
        return not self.context.box.smooth[self.column]

    @property
    def others(self) -> list[int]:
        return [int(column) for column in np.flatnonzero(self.context.box.free) if column != self.column]

    def points(self, others: Floats, x: Floats) -> Floats:
        """A point for each x, with the other arguments from one point or from one for each."""
        points = np.array(np.broadcast_to(others, (len(x), others.shape[-1])))
        points[:, self.column] = x
        return points

    def outputs(self, sets: Floats, owners: Indices, x: Floats) -> Floats:
        """The output at each x, for the set that owns it. There is no mass outside `where`."""
        outputs = np.full(len(x), -math.inf if self.is_log else 0.0)
        size = max(_NUMBERS_AT_ONCE // sets.shape[1], 1)
        for start in range(0, len(x), size):
            part = slice(start, start + size)
            points = self.points(sets[owners[part]], x[part])
            allowed = self.context.allows(points)
            outputs[part][allowed] = self.evaluate(points if allowed.all() else points[allowed])[:, 0]
        return outputs

    def heights(self, outputs: Floats) -> Floats:
        return np.exp(outputs) if self.is_log else outputs


@dataclass
class Integrand:
    """A density at several sets of the other arguments. It keeps the values that no density may have."""

    density: Density
    sets: Floats
    _improper: list[Floats] = field(default_factory=lambda: [np.zeros((0, 3))], init=False)

    def __call__(self, owners: Indices, x: Floats, *, is_kept: bool = True) -> Floats:
        """The density at each x, with 0 where it is not finite. `owners` is broadcast against x."""
        owners, flat = np.broadcast_to(owners, x.shape).ravel(), x.ravel()
        heights = self.density.heights(self.density.outputs(self.sets, owners, flat))
        is_finite = np.isfinite(heights)
        if is_kept and (bad := ~is_finite | (heights < 0)).any():
            self._improper.append(np.column_stack([owners[bad], flat[bad], heights[bad]]))
        return np.where(is_finite, heights, 0).reshape(x.shape)

    def improper(self) -> list[Floats]:
        """For each set, a row of x and the density wherever that was negative or not finite."""
        rows = np.concatenate(self._improper)
        return [rows[rows[:, 0] == owner, 1:] for owner in range(len(self.sets))]
