"""The noise in a function's output: its rounding, and the error of a solver inside it.

Noise is read from differences over equally spaced points, as in Moré and Wild's ECnoise ("Estimating
computational noise", 2011), or from the exact value where there is one.
"""

import math
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from ..tables.cells import Observed
from .box import Mask
from .context import CheckContext
from .evaluator import Evaluator
from .frontends.base import attempt
from .graph.floats import Floats
from .outputs import stacked, widened
from .solvers import Tolerance, tolerance_in
from .space import private_copies
from .units.renumbering import Renumbering

# Noise is a standard deviation. The worst of many thousand errors is about four of those, and an estimate
# from a few points can be low by a factor of two or three.
NOISES_FORGIVEN = 10
# No more noise than this share of an output's size is ever believed. It is what the default tolerance
# of `solve_ivp` comes to.
MOST_NOISE = 2e-3

# A line is read in three stretches, so that a lone jump or kink, which spoils one, is not taken for noise.
_STRETCHES, _STRETCH = 3, 8
POINTS = _STRETCHES * _STRETCH
_HIGHEST_ORDER = 6
# Differences of three successive orders that agree within this factor are noise and no longer signal.
_PLATEAU = 4

# The spacing at close range, as a share of each argument: some ten steps of a float32. It is held to a share
# of the range at which the steps of a fitted tree are still far apart.
_CLOSE, _CLOSE_OF_RANGE = 1e-6, 2e-5
# Rounding in float32, after some cancellation, as a share of the output.
_COARSEST_ROUNDING = 1e-5
# Rounding that is this many times less than the usual is that of a longer float.
_FINER = 1e6
# A solver's error is smooth at close range. These spacings show it: shares of the argument, and of its range.
_WIDE, _WIDE_OF_RANGE = (1e-3, 2e-2), (1e-6, 1e-4, 1e-2)
# Without a known solver, roughness at wide spacing may be the model's own steps. It is believed up to the
# tolerance of a typical loop to convergence, or this many times the noise seen at close range.
_LOOP_TOLERANCE, _LIKE_ROUNDING = 2.0**-26, 30
# A solver holds each step to its tolerance. The error of all steps is commonly a few times that, and it is
# believed up to many times that where it is seen as noise.
_USUAL_TOLERANCES, _MOST_TOLERANCES = 3, 1000

# Where nothing can be moved and no exact value is known: a long sum, or a special function, in float64.
_UNMEASURED = 1e-12
# The standard deviation of one rounding, at the most, in epsilons of the value.
_ONE_ROUNDING = 0.3


def scatter(values: Floats) -> Floats:
    """The noise of each output, from its values at `POINTS` equally spaced points. 0 where none shows."""
    stretches = values.reshape(_STRETCHES, _STRETCH, -1)
    return np.asarray(np.median(_scatter_of(stretches), axis=0))


def _scatter_of(stretches: Floats) -> Floats:
    """By stretch and output. Differences shrink a smooth curve with each order, and leave noise as it is."""
    size = np.ldexp(0.5, np.frexp(np.abs(stretches).max(axis=1))[1])  # a power of two adds no rounding
    differences = stretches / size[:, None]
    levels, changes_sign = [], []
    for order in range(1, _HIGHEST_ORDER + 1):
        differences = np.diff(differences, axis=1)
        levels.append(np.sqrt((differences**2).mean(axis=1) / math.comb(2 * order, order)))
        changes_sign.append((differences.min(axis=1) < 0) & (differences.max(axis=1) > 0))
    found = np.zeros_like(size)
    for first in reversed(range(_HIGHEST_ORDER - 2)):
        three = np.array(levels[first : first + 3])
        is_level = changes_sign[first] & (three.max(axis=0) <= _PLATEAU * three.min(axis=0))
        found = np.where(is_level, levels[first] * size, found)
    return np.asarray(found)


def _on_stretches(values: Floats) -> tuple[Floats, Floats]:
    """The noise and the size of each output on each stretch. A lone step on a flat one is the model's own."""
    mostly_moves = (np.abs(np.diff(values, axis=1)) > 0).mean(axis=1) > 0.5
    return _scatter_of(values) * mostly_moves, np.abs(values).max(axis=1)


class Noise:
    """The noise of each output of one function. Nothing is measured until it is asked for."""

    def __init__(self, context: CheckContext, evaluator: Evaluator) -> None:
        self._context, self._box, self._evaluator = context, context.box, evaluator
        self.width = evaluator.width
        # What is known so far: noise as a share of any output, noise of a fixed size, and a solver's errors,
        # each with the size of the output where it was seen.
        self._share = _ONE_ROUNDING * evaluator.roundings
        self._absolute = np.zeros(self.width)
        self._solver_errors: list[tuple[Floats, Floats]] = []
        # A generator of its own, so that measuring does not change the trials of a search.
        rng = np.random.default_rng(0)
        self._direction = rng.choice([-1, 1], len(self._box)) * rng.uniform(0.5, 1, len(self._box))

    def at(self, point: Floats, moving: Mask | None = None, enough: Floats | float = np.inf) -> Floats:
        """The noise at a point, which may be outside the domain.

        It is read along the `moving` columns, by default all smooth ones, and only until it is `enough`.
        """
        values = self._values(point[None])[0]
        self._share = self.relative
        if self.tolerance:
            relative, absolute = np.array(self.tolerance) * _USUAL_TOLERANCES / NOISES_FORGIVEN
            self._share = np.maximum(self._share, np.minimum(relative, self._solver_share))
            # An output that is far below 1 over a whole domain was scaled down after the solver.
            self._absolute = absolute * np.where(self._box.free.any(), np.minimum(self.largest, 1), 1)
        noise = self.known(np.abs(values)[None])[0]
        ceiling = self._ceiling(values)
        estimates = self._estimates(point, values, self._box.smooth if moving is None else moving)
        # No estimate can be enough for more than the ceiling.
        wanted = np.where((enough <= ceiling) | np.isinf(enough), enough, 0)
        while (noise < wanted).any() and (estimate := next(estimates, None)) is not None:
            estimate = np.where(estimate <= ceiling, estimate, 0)
            if self.calls_solver and (estimate > noise).any():
                self._solver_errors.append((estimate, np.abs(values)))
            noise = np.maximum(noise, estimate)
        return np.asarray(noise)

    def known(self, sizes: Floats) -> Floats:
        """The noise of rows of outputs of these sizes, by what has been measured so far. It makes no call."""
        sizes, width = np.minimum(sizes, np.finfo(float).max), sizes.shape[1]
        noise = for_each(self._share, width) * sizes + for_each(self._absolute, width) * (sizes > 0)
        for error, size in self._solver_errors:
            noise = np.fmax(noise, for_each(error, width) * np.minimum(sizes / for_each(size, width), 1))
        return np.asarray(noise)

    def underflow(self, width: int) -> Floats:
        """The size below which each output has no relative precision left."""
        epsilon = for_each(self.epsilon, width)
        return np.select([epsilon == 2.0**-10, epsilon > 2.0**-52], [2.0**-14, 1e-30], 1e-290)

    def _ceiling(self, values: Floats) -> Floats:
        """The most that is believed. Noise that takes half of the usual digits is a fault of the code."""
        share = np.minimum(np.sqrt(self.relative), MOST_NOISE)
        if self.tolerance:  # it is set for the largest values, and holds in a tail too
            share = np.clip(_MOST_TOLERANCES * max(self.tolerance), share, MOST_NOISE)
            return np.asarray(share * np.fmax(np.abs(values), self.largest))
        return np.asarray(
            np.maximum(share * np.fmax(np.abs(values), self.typical), _LIKE_ROUNDING * self._least)
        )

    @cached_property
    def largest(self) -> Floats:
        """The largest size of each output at ordinary points."""
        return np.asarray(np.nan_to_num(np.abs(self._probed), posinf=0).max(axis=0))

    @cached_property
    def typical(self) -> Floats:
        """The usual size of each output."""
        return _median_where(np.abs(self._probed), np.isfinite(self._probed) & (self._probed != 0))

    @cached_property
    def smallest(self) -> Floats:
        """The smallest size of each output at ordinary points."""
        return np.asarray(np.nan_to_num(np.fmin.reduce(np.abs(self._probed), axis=0), posinf=0))

    @property
    def is_stepped(self) -> bool:
        """Whether the function is flat at close range, as fitted trees are, so that no rounding shows."""
        return not self._ordinary[0].any()

    @cached_property
    def epsilon(self) -> Floats:
        """That of each output's dtype, or of a float32 that was passed on as a float64."""
        values = np.where(np.isfinite(self._probed), self._probed, 0)
        mantissas = np.frexp(values)[0]
        fits_float32 = (mantissas * 2**24 % 1 == 0).all(axis=0)
        # Whole numbers, halves and the like fit too, and were not rounded.
        needs_float32 = ((mantissas * 2**20 % 1 != 0) & (values * 16 % 1 != 0)).any(axis=0)
        hidden = np.where(fits_float32 & needs_float32, 2.0**-23, 0)
        return np.asarray(np.maximum(hidden, self._evaluator.roundings))

    @cached_property
    def relative(self) -> Floats:
        """The rounding at ordinary points, as a share of the output."""
        noise, size = self._ordinary
        measured = _median_where(noise / size, noise > 0)
        return np.asarray(np.maximum(np.minimum(measured, MOST_NOISE), _ONE_ROUNDING * self.epsilon))

    @cached_property
    def tolerance(self) -> Tolerance | None:
        """That of the solvers that the function calls, if it calls any."""
        evaluator = self._evaluator
        return tolerance_in(lambda: [evaluator.call(point) for point in evaluator.probes[:3]])

    @cached_property
    def _solver_share(self) -> Floats:
        """The largest share of each output that finer tolerances change, or inf if none can be set.

        A tolerance is a share of the solver's own result, which may be a small part of the output.
        """
        evaluator, finer = self._evaluator, Renumbering({}, tighten=True)
        recipe = evaluator.frontend.recipe
        outcomes = [attempt(recipe, evaluator.values_at(point), finer) for point in evaluator.probes]
        if not finer.solvers or any(outcome.values.size != self.width for outcome in outcomes):
            return np.full(self.width, np.inf)
        changes = np.abs(self._probed - [outcome.values for outcome in outcomes])
        shares = np.where(changes == 0, 0, changes / np.abs(self._probed))
        return np.asarray(np.nan_to_num(shares, nan=np.inf, posinf=np.inf).max(axis=0))

    @property
    def calls_solver(self) -> bool:
        return self.tolerance is not None

    @cached_property
    def _probed(self) -> Floats:
        return self._evaluator.values(self._evaluator.probes, "real")

    @cached_property
    def _ordinary(self) -> tuple[Floats, Floats]:
        """The noise at close range and the size of the output, by ordinary point and output."""
        if self._moves_real_cells:
            return _on_stretches(
                np.array([self._beside_real_cells(p, _STRETCH) for p in self._evaluator.probes])
            )
        noise, size = self._on_short_lines(self._close)
        if not noise.all():
            # A float32 that changes slowly is flat at close range. A little wider, so are most fitted trees,
            # and the steps of a dense forest are too large to be rounding.
            wider = self._on_short_lines(lambda point: _CLOSE_OF_RANGE * self._span(point))[0]
            noise = np.where((noise == 0) & (wider < _COARSEST_ROUNDING * size), wider, noise)
        # Where the steps of a rounded value happen to be equal, only a later and finer rounding shows.
        return np.where(noise / size * _FINER < _median_where(noise / size, noise > 0), 0, noise), size

    def _on_short_lines(self, spacing: Callable[[Floats], Floats]) -> tuple[Floats, Floats]:
        lines = [self._line(p, self._box.smooth * spacing(p), _STRETCH) for p in self._evaluator.probes]
        return _on_stretches(self._allowed_values(np.concatenate(lines)).reshape(len(lines), _STRETCH, -1))

    @property
    def _moves_real_cells(self) -> bool:
        """Where the domain is real rows and has nothing smooth to move, noise is read beside their cells."""
        return self._context.space.only_real_rows and not self._box.smooth.any()

    def _beside_real_cells(self, point: Floats, count: int) -> Floats:
        """The outputs on a line through a point's real cells. Whole numbers stay, as they may be codes."""
        values, cells = self._evaluator.values_at(point), {}
        for table in self._context.space.real_tables:
            for name in table.source.names:
                key = f"{table.key}.{name}"
                if isinstance(values[key], Observed) and table.source.kind(name) == "real":
                    cells[key] = table.source.numbers(name, values[table.row_key])
        slopes = _CLOSE * np.random.default_rng(0).uniform(0.5, 1, len(cells))
        outputs = []
        for step in range(count):
            moved = {
                key: np.where(x % 1 == 0, x, x * (1 + step * slope)).squeeze()[()]
                for (key, x), slope in zip(cells.items(), slopes, strict=True)
            }
            outputs.append(self._evaluator.call_with(private_copies(values) | moved).values[None])
        return widened(stacked(outputs), self.width)[:, : self.width]

    @cached_property
    def _least(self) -> Floats:
        """The least noise that shows at an ordinary point."""
        noise = self._ordinary[0]
        return np.asarray(np.nan_to_num(np.where(noise > 0, noise, np.inf).min(axis=0), posinf=0))

    @cached_property
    def _everywhere(self) -> Floats:
        """Noise that does not shrink with the output, as that of `1 - sf(x)`, is there in a flat tail too."""
        noise, size = self._ordinary
        outputs = np.arange(self.width)
        small = np.where(noise > 0, size, np.inf).argmin(axis=0), outputs
        large = np.where(noise > 0, size, 0).argmax(axis=0), outputs
        usual = _median_where(noise, (noise > 0) & (noise <= _LIKE_ROUNDING * self._least))
        return np.where(noise[small] / noise[large] > np.sqrt(size[small] / size[large]), usual, 0)

    def _estimates(self, point: Floats, values: Floats, moving: Mask) -> Iterator[Floats]:
        """Cheapest first."""
        is_exact = False
        if self._evaluator.sound_graph is not None:
            error = np.abs(values - self._evaluator.values(point[None], "exact")[0])
            is_exact = bool(np.isfinite(error).all())
            yield error / 2
        if self._moves_real_cells:
            yield scatter(self._beside_real_cells(point, POINTS))
        if not moving.any():
            yield np.where(is_exact, 0, _UNMEASURED * np.abs(values))
            return
        # The error at one point may be small by chance, so close points count even beside an exact value.
        yield scatter(self._allowed_values(self._line(point, moving * self._close(point), POINTS)))
        if is_exact:
            return
        yield self._everywhere
        span = self._span(point)
        own = np.minimum(np.abs(point), span)
        for spacing in (*(share * own for share in _WIDE), *(share * span for share in _WIDE_OF_RANGE)):
            yield self._at_wide_spacing(self._line(point, moving * spacing, POINTS))

    def _at_wide_spacing(self, line: Floats) -> Floats:
        values = self._allowed_values(line)
        noise, size = scatter(values), np.fmax.reduce(np.abs(values), axis=0)
        # The rounding of much larger values along the line says nothing about this point.
        middle_size = np.median(np.abs(values).reshape(_STRETCHES, _STRETCH, -1).max(axis=1), axis=0)
        noise = np.where(noise > 2 * self.relative * middle_size, noise, 0)
        if self.calls_solver:
            return noise
        plausible = np.maximum(_LOOP_TOLERANCE, _LIKE_ROUNDING * self.relative) * size
        return np.where(noise <= np.maximum(plausible, _LIKE_ROUNDING * self._least), noise, 0)

    def _is_inside(self, point: Floats) -> Mask:
        return self._box.free & (self._box.low <= point) & (point <= self._box.high)

    def _span(self, point: Floats) -> Floats:
        return np.where(self._is_inside(point), self._box.scale(point), np.abs(point))

    def _close(self, point: Floats) -> Floats:
        return np.minimum(_CLOSE * np.abs(point), _CLOSE_OF_RANGE * self._span(point))

    def _line(self, point: Floats, spacing: Floats, count: int) -> Floats:
        """Equally spaced points around this one, shifted so that they do not leave the domain."""
        half = spacing * count / 2
        centre = np.clip(point, self._box.low + half, self._box.high - half)
        centre = np.where(self._is_inside(point), centre, point)
        return np.asarray(centre + (np.arange(count) - count // 2)[:, None] * spacing * self._direction)

    def _allowed_values(self, points: Floats) -> Floats:
        """NaN where a point of the domain is left out by `where`."""
        asked = np.array(~self._box.contains(points).all(axis=1))
        asked[~asked] = self._context.allows(points[~asked])
        values = np.full((len(points), self._evaluator.width), np.nan)
        values[asked] = self._values(points[asked])
        return values

    def _values(self, points: Floats) -> Floats:
        return self._evaluator.batched(points)[:, : self._evaluator.width]


def for_each(numbers: Floats, width: int) -> Floats:
    """A number for each output, even if a call gives more or fewer outputs than usual."""
    return numbers if len(numbers) == width else widened(numbers[None], width)[0, :width]


def _median_where(table: Floats, counted: Mask) -> Floats:
    """The median of the counted entries of each column, or 0 if it has none."""
    ordered = np.sort(np.where(counted, table, np.inf), axis=0)
    middle = np.maximum(counted.sum(axis=0) - 1, 0) // 2
    return np.asarray(np.nan_to_num(ordered[middle, np.arange(table.shape[1])], posinf=0))
