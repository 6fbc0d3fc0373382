"""Look for the peaks and singularities of a density that a quadrature can step over."""

import math
import sys
from collections.abc import Callable
from types import FrameType
from typing import NamedTuple

import numpy as np
from scipy.integrate import trapezoid

from ..graph import floats
from ..graph.floats import Floats
from ..graph.node import Graph, Node
from ..graph.operations import COMPARISONS
from .integrand import Density, Indices

# Each peak costs about as many evaluations as this many points of a scan, so a scan keeps only the highest.
_POINTS_A_PEAK, _FEWEST_PEAKS, _MOST_PEAKS = 512, 8, 128
# Where mass is missing, it keeps this many times as many, since a histogram has one at each bin.
_MORE_IF_MISSING = 4
_MOST_STEPS = 64
# The scan reaches this many times beyond the numbers that the code works with, and as much nearer than them.
_BEYOND = 1e6
# Code for one count at a time may loop up to it, or take its factorial, so it is not scanned far beyond this.
_LARGEST_COUNT = 2000
_ZOOM_POINTS = 9
# Each zoom narrows a bracket four times, so this many reach the last bit.
_ZOOMS = 27
# A peak stands this many epsilons above one of its neighbours, which rounding on a plateau does not.
_PROMINENCE = 1000
# A zoom ends when its bracket is flat to this share. At a singularity it never is.
_FLAT = 1e-3
_MOST_NUMBERS, _MOST_COMBINED, _MOST_CALLS = 4096, 16, 2000
# The steps of a graph are smooth, so a coarse scan of them shows where they turn.
_STEP_POINTS = 2048

# The height of one curve at a row of x for each of these indices.
Curves = Callable[[Indices, Floats], Floats]


class Scan(NamedTuple):
    """Places for anchors, and a rough total by the trapezoid rule, which counts the peaks left out too."""

    anchors: Floats
    mass: float


def scan(density: Density, point: Floats, count: int, reach: float = 0.0) -> Scan:
    """Of about `count` points, which go at least as far out as `reach`.

    A `reach` is given where mass is missing. Then the numbers in the code are anchors too, since a tail may
    end at one.
    """
    constants = np.array(density.context.constants)
    known = np.concatenate([point, constants])[:_MOST_COMBINED]
    grid = _grid(density, known, count, reach)
    pairs = [op.outer(known, known).ravel() for op in (np.add, np.subtract, np.multiply, np.divide)]
    hints = [*pairs, constants, np.exp(known), _numbers_in_a_call(density, point)]
    hints.append(_turns_of_steps(density, point, _grid(density, known, _STEP_POINTS, reach)))
    grid = _inside(density, np.concatenate([grid, *hints]))
    if density.is_discrete and not density.context.subject.takes_batches:
        largest = _LARGEST_COUNT + 4 * np.abs(point).max()
        grid, constants = (x[np.abs(x) <= largest] for x in (grid, constants))

    def outputs(_: Indices, x: Floats) -> Floats:
        x = np.rint(x) if density.is_discrete else x
        return density.outputs(point[None], np.zeros(x.size, np.intp), x.ravel()).reshape(x.shape)

    heights = outputs(np.zeros(1, np.intp), grid[None])
    curve, place = _local_maxima(heights, density.eps)
    most = np.clip(count // _POINTS_A_PEAK, _FEWEST_PEAKS, _MOST_PEAKS) * (_MORE_IF_MISSING if reach else 1)
    highest = np.argsort(-heights[0, place])[:most]
    peaks = _zoomed(density, outputs, curve[highest], grid, place[highest], is_log=density.is_log)
    mass = trapezoid(np.nan_to_num(density.heights(heights[0]), posinf=0), grid)
    return Scan(np.concatenate([peaks, constants[:_MOST_COMBINED] if reach else []]), float(mass))


def _inside(density: Density, x: Floats) -> Floats:
    x = np.unique(np.rint(x) if density.is_discrete else x)
    if density.is_discrete:
        return np.asarray(x[(density.low <= x) & (x <= density.high) & (np.abs(x) * density.eps < 1)])
    return np.asarray(x[(density.low < x) & (x < density.high)])


def _grid(density: Density, known: Floats, count: int, reach: float) -> Floats:
    """Half is even, over the range of the known numbers. Half has every order of magnitude from each end."""
    sizes = np.abs([1, *(x for x in (*known, density.low, density.high) if 0 < abs(x) < math.inf)])
    even = np.linspace(max(density.low, -4 * sizes.max()), min(density.high, 4 * sizes.max()), count // 2)
    starts = [(x, 1) for x in {density.low, 0.0} if density.low <= x < density.high and math.isfinite(x)]
    starts += [(x, -1) for x in {density.high, 0.0} if density.low < x <= density.high and math.isfinite(x)]
    farthest = min(max(reach, _BEYOND * sizes.max()), density.high - density.low)
    nearest = 1 if density.is_discrete else min(sizes.min() / _BEYOND, 1 / max(reach, 1))
    distances = np.geomspace(nearest, farthest, count // (2 * len(starts)))
    return _inside(density, np.concatenate([even, *(start + side * distances for start, side in starts)]))


def _local_maxima(heights: Floats, eps: float) -> tuple[Indices, Indices]:
    """The curve and the place of each. A plateau has one at each of its ends."""
    heights = np.where(np.isnan(heights), -math.inf, heights)
    left, middle, right = heights[:, :-2], heights[:, 1:-1], heights[:, 2:]
    rise = middle - np.minimum(left, right)
    stands_out = (rise > 0) & (rise >= _PROMINENCE * eps * np.abs(middle))
    curve, place = np.nonzero((middle >= left) & (middle >= right) & stands_out)
    return curve, place + 1


def _zoomed(
    density: Density, curves: Curves, curve: Indices, grid: Floats, place: Indices, *, is_log: bool
) -> Floats:
    """The top of each maximum. The best point so far is always tried again."""
    left, best, right = grid[place - 1], grid[place], grid[place + 1]
    open_, middle = np.arange(len(place)), _ZOOM_POINTS // 2
    shares = np.linspace(0, 1, middle + 1)[1:]
    for _ in range(_ZOOMS):
        if density.is_discrete:
            open_ = open_[(right - left)[open_] > 2]
        if not len(open_):
            break
        centre, rows = best[open_, None], np.arange(len(open_))
        before, after = (centre + (end[open_, None] - centre) * shares for end in (left, right))
        x = np.column_stack([before[:, ::-1], centre, after])
        heights = np.nan_to_num(curves(curve[open_], x), nan=-math.inf, posinf=math.inf, neginf=-math.inf)
        top = 1 + heights[:, 1:-1].argmax(axis=1)
        top = np.where(heights[rows, top] > heights[:, middle], top, middle)
        left[open_], best[open_], right[open_] = (x[rows, top + offset] for offset in (-1, 0, 1))
        open_ = open_[~(np.ptp(heights, axis=1) <= _FLAT * (1 if is_log else np.abs(heights[:, middle])))]
    return np.asarray(best)


def _turns_of_steps(density: Density, point: Floats, grid: Floats) -> Floats:
    """Where a sum inside the formula is nearest to 0, as x - centre is. Narrow peaks are made of these."""
    graph = density.context.subject.graph
    if graph is None:
        return np.zeros(0)
    moving: set[Node] = set()
    for node in graph.nodes:
        if (node.op == "input" and node.value == density.column) or moving.intersection(node.args):
            moving.add(node)
    sums = [node for node in graph.nodes if node in moving and node.op in ("add", "subtract")]
    sums += [n.args[0] - n.args[1] for n in graph.nodes if n in moving and n.op in COMPARISONS]
    if not sums:
        return np.zeros(0)
    steps = Graph(sums[:_MOST_STEPS])

    def nearness(curve: Indices, x: Floats) -> Floats:
        values = floats.evaluate(steps, density.points(point, x.ravel())).reshape(*x.shape, -1)
        return -np.abs(values[np.arange(len(curve)), :, curve])

    curve, place = _local_maxima(-np.abs(floats.evaluate(steps, density.points(point, grid)).T), density.eps)
    return _zoomed(density, nearness, curve[:_MOST_PEAKS], grid, place[:_MOST_PEAKS], is_log=False)


def _numbers_in_a_call(density: Density, point: Floats) -> Floats:
    """The numbers in the local variables of all the code that one call runs. A peak's centre is often one."""
    found: list[Floats] = [np.zeros(0)]
    calls = 0

    def note(frame: FrameType, event: str, _: object) -> None:
        nonlocal calls
        calls += event == "return"
        if event == "return" and calls <= _MOST_CALLS:
            for value in list(frame.f_locals.values()):
                if isinstance(value, float) or (type(value) is np.ndarray and value.dtype.kind == "f"):
                    found.append(np.array(np.asarray(value).flat[:_MOST_NUMBERS], float))

    values, previous = density.context.subject.values_at(point), sys.getprofile()
    sys.setprofile(note)
    try:
        density.context.subject.call_with(values)
    finally:
        sys.setprofile(previous)
    return np.unique(np.concatenate(found))[:_MOST_NUMBERS]
