"""Local descent from several starts at once, on a function that may be rough, flat or undefined."""

from collections.abc import Callable

import numpy as np

from ..box import Box, Rng
from ..differences import slopes
from ..graph.floats import Floats

# Takes trials of shape (starts, tries, columns), so that each start can have an objective of its own.
Objective = Callable[[Floats], Floats]

_MOST_PROBED = 256


def descend(
    objective: Objective,
    starts: Floats,
    box: Box,
    rng: Rng,
    *,
    rounds: int,
    tries: int,
    first_reach: float = 0.1,
) -> Floats:
    """The lowest point reached from each start. It stops once most of them are below zero."""

    def lowest(trials: Floats) -> Floats:
        values = objective(trials)
        return np.where(np.isnan(values), np.inf, values)

    best, value = starts, lowest(starts[:, None])[:, 0]
    every = np.arange(len(starts))
    reach = np.full(len(starts), first_reach)
    movable = box.free & ~box.nominal
    for round_ in range(rounds):
        if (value < 0).mean() >= 0.5 or not movable.any():
            break
        lengths = reach[:, None] * 10 ** rng.uniform(-1.2, 0.6, (len(starts), tries))
        # Steps in proportion to the range, or to the value itself, in all directions or only a few.
        unit = np.where(
            rng.random((len(starts), tries, 1)) < 0.7, box.scale(best)[:, None], abs(best)[:, None]
        )
        moved = movable & (
            rng.random(unit.shape) < rng.choice([1, 1.5 / movable.sum()], (len(starts), tries, 1))
        )
        trials = box.flush_to_zero(
            best[:, None] + lengths[..., None] * unit * moved * rng.normal(size=unit.shape)
        )
        if movable.sum() > 4 and round_ % max(3, int(movable.sum()) // tries) == 0:
            downhill = _along_gradient(lowest, best, value, box, rng, reach)
            trials = np.concatenate([trials, downhill], axis=1)
            lengths = np.concatenate([lengths, np.tile(reach[:, None], downhill.shape[1])], axis=1)
        values = lowest(trials)
        winner = values.argmin(axis=1)
        gained = values[every, winner] < value
        best = np.where(gained[:, None], trials[every, winner], best)
        value = np.minimum(value, values[every, winner])
        reach = np.where(gained, np.minimum(2 * np.sqrt(reach * lengths[every, winner]), 0.5), reach / 3)
    return best


def _along_gradient(
    lowest: Objective, best: Floats, value: Floats, box: Box, rng: Rng, reach: Floats
) -> Floats:
    """Steps down the slope, and towards the corner that it points at. Random ones fail in many dimensions."""
    columns = rng.permutation(np.flatnonzero(box.free & ~box.nominal))[:_MOST_PROBED]
    scale = box.scale(best)
    nudge = np.where(box.smooth, scale * np.minimum(reach[:, None], 0.01) / 10, 1)
    nudge = np.where(best + nudge > box.high, -nudge, nudge)

    def margins(probes: Floats) -> Floats:
        return lowest(box.snap(probes).reshape(len(best), len(columns), -1)).reshape(-1, 1)

    slope = np.zeros_like(best)
    slope[:, columns] = slopes(margins, best, value[:, None], columns, nudge)[..., 0] * scale[:, columns]
    slope = np.nan_to_num(slope, posinf=0, neginf=0)
    slope /= np.maximum(np.abs(slope).max(axis=1, keepdims=True), 1e-300)
    lengths = np.array([1e9, *2.0 ** -np.arange(11)])
    return box.flush_to_zero(best[:, None] - lengths[:, None] * (slope * scale)[:, None])
