"""Claims about the slope at a point: that a gradient equals it, or only that it is finite."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...domains import Range
from ..context import CheckContext
from ..evaluator import Evaluator, Mode
from ..graph.floats import Floats
from ..search.claim import Claim
from .one_sided import Ladder, exact_slopes, ladder

Columns = NDArray[np.intp]

# Each output costs a backward pass, so a trial judges no more of them than this.
_MOST_OUTPUTS = 8
# The upstream gradient. A backward rule that ignores it, or its sign, is right only at 1.
UPSTREAM = -0.5
# A gradient may be off by this many roundings of its usual size, as 1 - tanh(x) ** 2 is in a tail.
_ROUNDINGS = 100
# The terms that cancel are taken to be as large as the output's spread, up to this many usual outputs.
# A spread of up to 1 always counts, since logarithms and probabilities cancel against 1.
_MOST_SPREAD = 30
# A gradient counts as judged once the slope is known to this share of their sizes.
_COARSEST = 0.02
# Slopes speak for or against a gap between them and the gradient only if they are this much more precise.
_CLEAR = 4
# The points around a kink. They are up to this many roundings from it, or this share of the range from a tie.
_NEIGHBOURS, _MOST_ROUNDINGS, _FROM_A_TIE = 64, 1000, 1e-3
# The smallest jump that counts, as a share of the output. Branches that approximate leave smaller ones.
SMALLEST_JUMP = 1e-3
# Where calls are costly, this many points of a batch get the whole ladder of steps, or one in this many.
_MOST_LADDERS = 16
_CELLS_AT_ONCE = 40_000


class Gradient(ABC):
    """A claimed gradient, which is read one column at a time."""

    evaluators: Sequence[Evaluator] = ()
    is_fast: bool

    @abstractmethod
    def along(self, points: Floats, columns: Columns, outputs: Columns, mode: Mode) -> Floats:
        """At each point, the gradient in its column of each output in its row of `outputs`."""

    @abstractmethod
    def breaks(self, points: Floats, columns: Columns) -> Any:
        """By point and column, whether the gradient of some output is not finite."""

    @abstractmethod
    def error_at(self, point: Floats) -> Exception | None:
        """What computing it raises."""


class OwnGradient(Gradient):
    """The reverse-mode gradient of the library that the function is written in."""

    def __init__(self, subject: Evaluator, upstream: float = UPSTREAM) -> None:
        self._subject, self._upstream = subject, upstream
        self.is_fast = subject.takes_batches

    def along(self, points: Floats, columns: Columns, outputs: Columns, mode: Mode) -> Floats:
        rows, found = np.arange(len(points)), []
        for chosen in outputs.T:
            weights = np.zeros((len(points), self._subject.width))
            weights[rows, chosen] = self._upstream
            found.append(self._subject.gradients(points, weights, mode)[rows, columns])
        return np.array(found).T / self._upstream + 0.0

    def breaks(self, points: Floats, columns: Columns) -> Any:
        weights = np.ones((len(points), self._subject.width))
        return ~np.isfinite(self._subject.gradients(points, weights)[:, columns])

    def error_at(self, point: Floats) -> Exception | None:
        return self._subject.gradient_at(point, np.ones(self._subject.width)).error


class GivenGradient(Gradient):
    """A function of the user's. `places` has, by column and output, the place of the entry in its values.

    A place of -1 stands for a zero that it leaves out.
    """

    def __init__(self, evaluator: Evaluator, places: Columns) -> None:
        self.evaluators, self._places = [evaluator], places
        self.is_fast = evaluator.is_fast

    def _entries(self, points: Floats, mode: Mode) -> Floats:
        return np.pad(self.evaluators[0].values(points, mode), ((0, 0), (0, 1)))

    def along(self, points: Floats, columns: Columns, outputs: Columns, mode: Mode) -> Floats:
        return np.take_along_axis(
            self._entries(points, mode), self._places[columns[:, None], outputs], axis=1
        )

    def breaks(self, points: Floats, columns: Columns) -> Any:
        is_broken = ~np.isfinite(self._entries(points, "fast"))
        return np.stack([is_broken[:, self._places[column]].any(axis=1) for column in columns], axis=1)

    def error_at(self, point: Floats) -> Exception | None:
        return self.evaluators[0].call(point).error


class AtPoint(Claim):
    """A trial is a point, and then which of `columns` the slope is along.

    The stencil is that point, and one a short way along the column.
    """

    def __init__(self, context: CheckContext, columns: Sequence[int], *others: Evaluator) -> None:
        super().__init__(context, *others)
        self.columns = np.array(columns)
        self.box = context.box.extended([Range(0, len(columns) - 1, integer=True)], nominal=[0])

    def extend(self, points: Floats) -> Floats:
        return np.column_stack([points, self.context.rng.integers(len(self.columns), size=len(points))])

    def stencil(self, trials: Floats) -> list[Floats]:
        box, rows = self.context.box, np.arange(len(trials))
        points, columns = trials[:, :-1], self.columns[trials[:, -1].astype(int)]
        place = points[rows, columns]
        step = np.sqrt(self.subject.rounding) * box.scale(points)[rows, columns] + np.spacing(np.abs(place))
        beside = points.copy()
        beside[rows, columns] = np.where(place + step <= box.high[columns], place + step, place - step)
        return [points, beside]

    def slack(self, stencil: list[Floats], outputs: list[Floats], mode: Mode) -> tuple[Floats, Any]:
        """It takes many calls, so it always reads the fastest way. `is_beyond_noise` asks the function."""
        points, columns = stencil[0], (stencil[0] != stencil[1]).argmax(axis=1)
        slack = np.full(outputs[0].shape, np.nan)
        usable = np.flatnonzero(np.isfinite(outputs[0]).all(axis=1))
        count = len(usable) * (points.shape[1] + self.subject.width) // _CELLS_AT_ONCE + 1
        for rows in np.array_split(usable, min(count, len(usable))) if len(usable) else ():
            slack[rows] = self.slack_at(points[rows], columns[rows], (outputs[1] != outputs[0])[rows])
        return slack, 0

    @abstractmethod
    def slack_at(self, points: Floats, columns: Columns, moves: Any) -> Floats:
        """By point and output. `moves` tells which outputs change along the column."""


def is_jump(power: Any) -> Any:
    """Whether changes that go as this power of the step do not vanish with it."""
    return power < 0.05


class FiniteSlope(AtPoint):
    def slack_at(self, points: Floats, columns: Columns, moves: Any) -> Floats:
        quick = ladder(self.subject, points, columns, "fast", is_full=False)
        steepness = np.abs(quick.slopes).max(axis=(0, 1))
        slack = 1 / (1 + steepness)  # so that a descent heads for steep places
        rows = np.flatnonzero(~(quick.errors.max(axis=(0, 1)) <= _COARSEST / _CLEAR * steepness).all(axis=1))
        if len(rows):
            slack[rows] = np.where(self._is_infinite(points[rows], columns[rows], "fast"), -1, slack[rows])
        return np.asarray(slack)

    def is_beyond_noise(self, trial: Floats) -> bool:
        """Noise follows no power law."""
        return bool(self._is_infinite(trial[None, :-1], self.columns[trial[-1:].astype(int)], "real").any())

    def _is_infinite(self, points: Floats, columns: Columns, mode: Mode) -> Any:
        found = ladder(self.subject, points, columns, mode, is_full=True)
        return np.isfinite(self.growth(found, points, columns)).any(axis=0)

    def growth(self, found: Ladder, points: Floats, columns: Columns) -> Floats:
        """`Ladder.growth` on the sides that are in the domain, and without jumps of the size of rounding."""
        beside = np.array([points, points])
        beside[:, np.arange(len(points)), columns] += found.steps[:, 0, :, 0]
        is_inside = np.asarray(self.context.box.contains(beside).all(axis=2))
        is_inside[is_inside] = self.context.allows(beside[is_inside])
        powers = np.where(is_inside[..., None], found.growth(), np.nan)
        is_slight = np.abs(found.changes[:, 0]) < SMALLEST_JUMP * self.subject.typical
        return np.where(is_jump(powers) & is_slight, np.nan, powers)


class Comparison(NamedTuple):
    """By point and output: the slack, and by side the slopes that it rests on."""

    slack: Floats
    slopes: Floats


class Entry(NamedTuple):
    """One entry of a gradient, and the slopes on the left and the right."""

    gradient: Any
    slopes: Floats
    is_wrong: bool


class MatchesSlope(AtPoint):
    """The gradient is finite, and lies between the slopes on the two sides."""

    def __init__(
        self, context: CheckContext, columns: Sequence[int], gradient: Gradient, rtol: float
    ) -> None:
        super().__init__(context, columns, *gradient.evaluators)
        self.gradient = gradient
        self._rounding = _ROUNDINGS * max(evaluator.rounding for evaluator in self.evaluators)
        self._rtol = max(rtol, self._rounding / _CLEAR)

    @property
    def is_fast(self) -> bool:
        return self.subject.is_fast and self.gradient.is_fast

    @cached_property
    def _usual(self) -> Floats:
        """By column and output, the usual size of the slope."""
        probes = self.subject.probes
        columns = np.repeat(self.columns, len(probes))
        found = ladder(self.subject, np.tile(probes, (len(self.columns), 1)), columns, "fast", is_full=False)
        sizes = np.nan_to_num(np.abs(found.slopes[1, 0]), posinf=0).reshape(
            len(self.columns), len(probes), -1
        )
        usual = np.zeros((len(self.context.box), sizes.shape[2]))
        usual[self.columns] = np.quantile(sizes, 0.75, axis=1)
        return usual

    @cached_property
    def _cancelling(self) -> Floats:
        """For each output, the size of the terms that may cancel in it."""
        values = self.subject.values(self.subject.probes, "real")
        most = np.maximum(_MOST_SPREAD * self.noises[0].typical, 1)
        return np.asarray(np.fmin(np.fmax.reduce(values) - np.fmin.reduce(values), most))

    @cached_property
    def _floor(self) -> Floats:
        """By column and output, an error in the gradient that cancellation in the function can explain."""
        box = self.context.box
        spans = np.where(box.free, np.median(box.scale(self.subject.probes), axis=0), np.inf)
        return np.asarray(self._rounding * np.maximum(self._usual, self._cancelling / spans[:, None]))

    def extend(self, points: Floats) -> Floats:
        trials = super().extend(points)
        if len(self.columns) > 1 and len(points):
            breaks = self.gradient.breaks(points, self.columns)
            trials[:, -1] = np.where(breaks.any(axis=1), breaks.argmax(axis=1), trials[:, -1])
        return trials

    def slack_at(self, points: Floats, columns: Columns, moves: Any) -> Floats:
        # Outputs that move come first, in an order that varies with the point but not from call to call.
        order = np.sin(np.outer(np.sin(points).sum(axis=1) + 2, 1000 * np.arange(1, moves.shape[1] + 1)))
        chosen = np.argsort(order - 2 * moves, axis=1)[:, :_MOST_OUTPUTS]
        claimed, is_judged = np.zeros(moves.shape), np.zeros(moves.shape, bool)
        np.put_along_axis(claimed, chosen, self.gradient.along(points, columns, chosen, "fast"), axis=1)
        np.put_along_axis(is_judged, chosen, True, axis=1)
        is_finite = np.isfinite(claimed)
        slack = self.compare(points, columns, np.where(is_judged & is_finite, claimed, np.nan), "fast").slack
        return np.where(is_finite, slack, -np.finfo(float).max)

    def compare(self, points: Floats, columns: Columns, claimed: Floats, mode: Mode) -> Comparison:
        """The slack is relative, and NaN where `claimed` is, or where no step shows the slope."""
        quick = ladder(self.subject, points, columns, mode, is_full=False)
        gap, error, size = self._gaps(quick, claimed, columns)
        slack, slopes = (
            np.where((gap <= 0) & (error <= self._rtol * size), -gap / size, np.nan)[0],
            quick.slopes[:, 0],
        )
        rows = np.flatnonzero((np.isnan(slack) & ~np.isnan(claimed)).any(axis=1))
        if self.subject.sound_graph is None and (self.subject.frontend.library or not self.subject.is_fast):
            # Calls are costly, so only the worst points are worth all the steps.
            excess = np.where(error <= _COARSEST * size, (_CLEAR * error - gap) / size, np.nan)[0]
            slack = np.where(np.isnan(slack), excess, slack)
            worst = np.argsort(np.fmin.reduce((error - gap)[0] / size[0], axis=1)[rows], kind="stable")
            rows = rows[worst[: max(_MOST_LADDERS, len(points) // _MOST_LADDERS)]]
            slack[rows] = np.nan
        if len(rows):
            full = ladder(self.subject, points[rows], columns[rows], mode, is_full=True)
            if self.subject.sound_graph is None:  # no exact slope will tell a flat stretch from cancellation
                hidden = np.resize(self.subject.roundings * self._cancelling, full.rounding.shape[-1])
                full = replace(full, rounding=np.maximum(full.rounding, hidden))
            found = self._by_all_steps(full, claimed[rows], columns[rows])
            slack[rows] = np.where(np.isnan(slack[rows]), found.slack, slack[rows])
            slopes[:, rows] = found.slopes
        return Comparison(slack, slopes)

    def _gaps(self, found: Ladder, claimed: Floats, columns: Columns) -> tuple[Floats, Floats, Floats]:
        """By rung: the gradient's distance from the slopes beyond the tolerance, their error, and size."""
        steepest = np.abs(found.slopes).max(axis=0)
        size = np.maximum(steepest, np.abs(claimed)) + self._usual[columns] + np.finfo(float).tiny
        # An output that stays exactly as it is agrees with a gradient of 0, however it is rounded.
        error = np.where((steepest == 0) & (claimed == 0), 0, found.errors.max(axis=0))
        return self._beyond(found.slopes, claimed, self._floor[columns]), error, size

    def _beyond(self, slopes: Floats, claimed: Floats, floor: Floats) -> Floats:
        distance = np.maximum(np.maximum(slopes.min(axis=0) - claimed, claimed - slopes.max(axis=0)), 0)
        return np.asarray(distance - self._rtol * np.abs(slopes).max(axis=0) - floor)

    def _by_all_steps(self, found: Ladder, claimed: Floats, columns: Columns) -> Comparison:
        """A gradient is wrong if two successive steps show the same gap, and no step as precise closes it."""
        gap, error, size = self._gaps(found, claimed, columns)
        is_shown = (gap > _CLEAR * error) & found.is_settled.all(axis=0)
        is_shown[:-1] &= is_shown[1:] & (
            _CLEAR * np.abs(np.diff(found.slopes, axis=1)).max(axis=0) < gap[:-1]
        )
        is_shown[-1] = False
        best = np.where(is_shown, error, np.inf).argmin(axis=0)[None]
        shown_gap, shown_size = (np.take_along_axis(table, best, axis=0)[0] for table in (gap, size))
        agrees = gap <= error
        is_wrong = is_shown.any(axis=0) & ~(agrees & (_CLEAR * error < shown_gap)).any(axis=0)
        is_right = (agrees & (error <= _COARSEST * size)).any(axis=0)
        slack = np.where(is_wrong, -shown_gap / shown_size, np.where(is_right, self._rtol, np.nan))
        return Comparison(slack, np.take_along_axis(found.slopes, best[None], axis=1)[:, 0])

    def is_beyond_noise(self, trial: Floats) -> bool:
        stencil = self.stencil(trial[None])
        slack = self.slack(stencil, self.outputs(stencil, "real"), "real")[0][0]
        column, output = int(self.columns[int(trial[-1])]), int(np.nan_to_num(slack, nan=1).argmin())
        claimed, slopes, is_wrong = self.at(trial[:-1], column, output)
        if not (is_wrong and np.isfinite(claimed)):
            return is_wrong
        point, floor = self.subject.rounded(trial[:-1]), self._floor[column, output]
        # Floats can be flat where the formula is not, as log(1 + x) is near 0.
        if graph := self.subject.sound_graph:
            true_gap = self._beyond(exact_slopes(graph, point, column)[:, output], claimed, floor)
            if true_gap < self._beyond(slopes, claimed, floor) / _CLEAR:
                return False
        return not self._is_of_the_pieces(point, column, output, claimed, slopes)

    def _is_of_the_pieces(
        self, point: Floats, column: int, output: int, claimed: Any, slopes: Floats
    ) -> bool:
        """Where several kinks meet, any gradient between those of the pieces will do."""
        floor = self._floor[column, output]
        if self._beyond(slopes[:1], slopes[1], floor) > 0:
            reach = self.subject.rounding * np.geomspace(1, _MOST_ROUNDINGS, _NEIGHBOURS)[:, None]
            around = self._around(point, column, output, reach)
            return bool(len(around) and self._beyond(around, claimed, floor) <= 0)
        # Kinks can cancel along one column, as those of max + min do at a tie. A neighbour that has the
        # same gradient may only share its fault, so it does not count.
        around = self._around(point, column, output, _FROM_A_TIE)
        others = around[self._beyond(around[None], claimed, floor) > 0]
        return len(others) > 0 and all(self._beyond(others, x, floor) <= 0 for x in (claimed, slopes[0]))

    def at(self, point: Floats, column: int, output: int) -> Entry:
        """By the user's own functions, called on single points."""
        columns, claimed = np.array([column]), np.full((1, self.subject.width), np.nan)
        gradient = self.gradient.along(point[None], columns, np.array([[output]]), "real").item()
        if not np.isfinite(gradient):
            return Entry(gradient, np.full(2, np.nan), is_wrong=True)
        claimed[0, output] = gradient
        slack, slopes = self.compare(point[None], columns, claimed, "real")
        return Entry(gradient, slopes[:, 0, output], is_wrong=bool(slack[0, output] < 0))

    def _around(self, point: Floats, column: int, output: int, reach: Floats | float) -> Floats:
        box, directions = self.context.box, np.random.default_rng(0).normal(size=(_NEIGHBOURS, len(point)))
        moves = box.smooth * directions * reach * np.maximum(box.scale(point), np.abs(point))
        points = self.subject.rounded(point + moves)
        points = points[points[:, column] != point[column]]
        columns, outputs = np.full(len(points), column), np.full((len(points), 1), output)
        gradients = self.gradient.along(points, columns, outputs, "batched")[:, 0]
        return np.asarray(gradients[np.isfinite(gradients)])
