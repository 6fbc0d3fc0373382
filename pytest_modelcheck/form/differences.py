"""Slopes by finite differences, along many columns at once."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from .graph.floats import Floats


def slopes(
    function: Callable[[Floats], Floats],
    points: Floats,
    values: Floats,
    columns: Sequence[int] | NDArray[np.intp],
    steps: Floats,
) -> Floats:
    """One-sided slopes, by point, column and output. The mean of two opposite ones is a central slope.

    `function` takes rows of points and gives a row of outputs for each, which at `points` are `values`. It is
    called once, with the moves of each point together. `steps` is shaped like one point, or like `points`.
    """
    if not len(columns):
        return np.zeros((len(points), 0, values.shape[1]))
    steps = np.broadcast_to(steps, points.shape)[:, columns]
    moved = np.repeat(points[:, None], len(columns), axis=1)
    moved[:, np.arange(len(columns)), columns] += steps
    after = function(moved.reshape(-1, points.shape[1]))[:, : values.shape[1]]
    return (after.reshape(len(points), len(columns), -1) - values[:, None]) / steps[..., None]
