"""Carry the trees' thresholds back to the user's columns, by running the model's own encoding.

So scalers, float32, `<` against `<=` and category codes need no rules here: an edge is where the encoded
value is seen to cross its threshold.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from ...box import Box
from ...frontends.trees.ensemble import Ensemble, Indices, Unreadable
from ...graph.floats import Floats
from .axes import Axis, points_in

Encode = Callable[[Floats], Floats]
Keys = NDArray[np.int64]

MOST_NUMBERS = 50_000_000
# A call of a pipeline costs about as much as this many rows, so a round of bisection may as well have them.
_ROWS_A_CALL = 2048
_SMALLEST = 5e-324


def cut_at_thresholds(
    ensemble: Ensemble, encode: Encode, axes: Sequence[Axis], box: Box
) -> tuple[list[Axis], Indices]:
    """The axes cut into cells, and for each feature the axis that it is made from."""
    source, least, most = _sources(encode, axes, box)
    feature, threshold = _distinct_thresholds(ensemble)
    has_range = np.array([axis.has_range for axis in axes])
    crossed = has_range[source[feature]] & (least[feature] <= threshold) & (threshold < most[feature])
    order = np.flatnonzero(crossed)[np.argsort(source[feature[crossed]], kind="stable")]
    which = source[feature[order]]
    edges = _Bisection(encode, axes, box, which, feature[order], threshold[order]).edges()
    each = np.split(edges, np.searchsorted(which, np.arange(1, len(axes))))
    return [a.cut_after(own) if len(own) else a for a, own in zip(axes, each, strict=True)], source


def _sources(encode: Encode, axes: Sequence[Axis], box: Box) -> tuple[Indices, Floats, Floats]:
    """Move one axis at a time, to its high end and through its levels and gaps, and see which features move.

    A feature keeps the order of a range, so one that is the same at both ends is the same between them.
    """
    sizes = np.array([axis.size for axis in axes])
    moved, starts = np.repeat(np.arange(len(axes)), sizes), np.cumsum(sizes) - sizes
    rows = np.arange(len(moved))
    first = encode(points_in(axes, box, np.zeros((1, len(axes)), np.intp), 0))[0]
    if len(rows) * max(len(first), len(box)) > MOST_NUMBERS:
        raise Unreadable("its columns have too many levels")
    cells, place = np.zeros((len(rows), len(axes)), np.intp), np.zeros((len(rows), len(axes)))
    cells[rows, moved], place[rows, moved] = rows - starts[moved], 1
    features = encode(points_in(axes, box, cells, place))
    differs = (features != first) & ~(np.isnan(features) & np.isnan(first))
    moves = np.logical_or.reduceat(differs, starts)
    if (moves.sum(axis=0) > 1).any():
        raise Unreadable("one of its features is made from several columns")
    source = moves.argmax(axis=0)  # a feature that never moves is a function of any axis
    last = features[starts[source], np.arange(len(first))]
    has_range = np.array([axis.has_range for axis in axes])[source] & moves.any(axis=0)
    if not (first <= last)[has_range].all():
        raise Unreadable("its pipeline does not keep the order of a column, or has no value at an end")
    return source, first, last


def _distinct_thresholds(ensemble: Ensemble) -> tuple[Indices, Floats]:
    nodes, splits = ensemble.nodes, ensemble.splits[~ensemble.is_categorical[ensemble.splits]]
    pairs = nodes.feature[splits] + 0j
    pairs.imag = nodes.threshold[splits]
    at_zero = np.unique(nodes.feature[splits[nodes.zero_is_missing[splits]]])
    pairs = np.unique(np.concatenate([pairs, at_zero, at_zero - 1j * _SMALLEST]))
    return pairs.real.astype(np.intp), pairs.imag


class _Bisection:
    """For each threshold, the largest input at which its feature is at most that. `which` is sorted.

    Inputs are handled as keys: whole numbers that count the values an input can take, in order.
    """

    def __init__(
        self,
        encode: Encode,
        axes: Sequence[Axis],
        box: Box,
        which: Indices,
        feature: Indices,
        threshold: Floats,
    ) -> None:
        self._encode, self._feature, self._threshold, self._which = encode, feature, threshold, which
        self._start = points_in(axes, box, np.zeros((1, len(axes)), np.intp), 0)
        self._column = np.array([axis.column for axis in axes])[which]
        self._is_integer = np.array([axis.is_integer for axis in axes])[which]
        self._below = self._keys(np.array([axis.lows[0] for axis in axes])[which])
        self._above = self._keys(np.array([axis.highs[-1] for axis in axes])[which])

    def edges(self) -> Floats:
        if len(self._which):
            # Most models compare the input itself, or the input rounded to float32.
            self._narrow(self._keys(self._threshold) + np.array([[-1], [0], [1]]))
            self._narrow(self._keys(_float32_edge(self._threshold)) + np.array([[-1], [0], [1]]))
        while (self._below + 1 < self._above).any():
            keys = np.array([self._below, self._above])
            for _ in range(int(np.clip(np.log2(_ROWS_A_CALL / np.bincount(self._which).max()), 1, 6))):
                low, high = keys[:-1], keys[1:]
                keys = np.sort([*keys, *((low >> 1) + (high >> 1) + (low & high & 1))], axis=0)
            self._narrow(keys[1:-1])
        return self._values(self._below)

    def _narrow(self, guesses: Keys) -> None:
        """One call tries all the guesses. Different axes share a row, since each feature has one axis."""
        wanted = np.flatnonzero(self._below + 1 < self._above)
        if not len(wanted):
            return
        guesses = np.clip(guesses, self._below, self._above)
        slot = np.arange(len(wanted)) - np.searchsorted(self._which[wanted], self._which[wanted])
        rows = np.arange(len(guesses))[:, None] * (slot.max() + 1) + slot
        if rows.max() * self._start.size > MOST_NUMBERS:
            raise Unreadable("it has too many thresholds")
        points = np.tile(self._start, (rows.max() + 1, 1))
        points[rows, self._column[wanted]] = self._values(guesses)[:, wanted]
        is_below = self._encode(points)[rows, self._feature[wanted]] <= self._threshold[wanted]
        self._below[wanted] = np.where(is_below, guesses[:, wanted], self._below[wanted]).max(axis=0)
        self._above[wanted] = np.where(is_below, self._above[wanted], guesses[:, wanted]).min(axis=0)

    def _keys(self, x: Floats) -> Keys:
        count = np.abs(x).view(np.int64)
        whole = np.floor(np.clip(x, -(2.0**62), 2.0**62)).astype(np.int64)
        return np.where(self._is_integer, whole, np.where(x < 0, -count, count))

    def _values(self, keys: Keys) -> Floats:
        return np.where(self._is_integer, keys, np.sign(keys) * np.abs(keys).view(float))


def _float32_edge(threshold: Floats) -> Floats:
    """Half way from the last float32 that is at most the threshold to the next."""
    below = threshold.astype(np.float32)
    below = np.where(below > threshold, np.nextafter(below, -np.inf), below)
    return np.asarray((below.astype(float) + np.nextafter(below, np.inf)) / 2)
