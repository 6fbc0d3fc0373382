"""One function of a model's arguments, evaluated at many points in the fastest way that is right."""

from functools import cached_property
from typing import Literal

import numpy as np

from ..errors import DeclarationError
from .box import Box
from .frontends.base import Evaluate, Frontend, Recipe
from .frontends.plain import SCALAR_STYLES, PlainFrontend
from .frontends.python.recording import CannotTrace
from .graph import balls, floats
from .graph.floats import Floats
from .graph.node import Graph
from .outputs import NotNumbers, Outcome, agree, broken, outcome_of, stacked, widened
from .space import LeafValues, Space

# `real` calls the user's function once a point, and `batched` calls it on arrays where that is seen to agree.
# `fast` may read the graph in its place, and `exact` gives the formula's true value.
Mode = Literal["fast", "batched", "real", "exact"]

MOST_OUTPUTS = 100_000

# Errors that come from the type of an argument, or from a mistake in the code, and not from a value.
_USAGE_ERRORS = (TypeError, NameError, AttributeError, IndexError, KeyError, ImportError, NotNumbers)
# Probes that are called twice, to see that the function is deterministic.
_REPEATS = 8
# A batch that raises is split this many ways, until calls on single points cost no more.
_SPLITS, _SMALLEST_BATCH = 8, 16
# From this size, two more calls to spot-check a batch cost nothing beside it.
_SPOT_CHECKED = 1000


class Evaluator:
    """`probes` are ordinary points and `specials` unusual ones, on which each shortcut is checked.

    `width` is the number of outputs, and `typical` their median size. `roundings` has the epsilon of each
    one's dtype, and `rounding` is the largest.
    """

    def __init__(
        self, name: str, recipe: Recipe, space: Space, box: Box, probes: Floats, specials: Floats
    ) -> None:
        self.name, self.space = name, space
        self.why_untraced = ""
        self.probes, self._specials = probes, specials
        self.frontend: Frontend
        outcomes = self._choose([PlainFrontend(recipe, space, box, style) for style in SCALAR_STYLES])
        self._require_deterministic(outcomes)
        self._probed = stacked([outcome.values[None] for outcome in outcomes])
        self.width = self._probed.shape[1]
        epsilons = [np.atleast_2d(outcome.roundings) for outcome in outcomes]
        self.roundings: Floats = widened(stacked(epsilons), self.width).max(axis=0)
        self.rounding = float(self.roundings.max())
        self.is_truth = all(outcome.is_truth for outcome in outcomes if outcome.error is None)
        sizes = np.abs(self._probed[np.isfinite(self._probed) & (self._probed != 0)])
        self.typical = float(np.median(sizes)) if sizes.size else 0.0

    def _choose(self, frontends: list[Frontend]) -> list[Outcome]:
        """Keep the first frontend whose arguments the function takes, and give its outcomes at the probes."""
        first: Exception | None = None
        for self.frontend in frontends:
            outcomes = [self._probe_at(point) for point in self.probes]
            if not all(
                isinstance(o.error, _USAGE_ERRORS) and "complex" not in str(o.error) for o in outcomes
            ):
                return outcomes
            first = first or outcomes[0].error
        if isinstance(first, NotNumbers):
            raise DeclarationError(f"{self.name} returns {first}. It has to return a number or an array.")
        raise DeclarationError(
            f"{self.name} raises at every point tried: {type(first).__name__}: {first}. "
            "Fix the error, or declare what each argument is (mc.array, mc.table, mc.fields)."
        ) from first

    def _probe_at(self, point: Floats) -> Outcome:
        outcome = self.call(point)
        if outcome.values.size > MOST_OUTPUTS:
            raise DeclarationError(
                f"{self.name} returns {outcome.values.size:,} numbers, over the limit of {MOST_OUTPUTS:,}. "
                "In place of a whole data set, declare the ranges of its columns with mc.table."
            )
        return outcome

    def _require_deterministic(self, outcomes: list[Outcome]) -> None:
        for point, before in zip(self.probes[:_REPEATS], outcomes, strict=False):
            if not _same(before.values, self.call(point).values, before.rounding):
                raise DeclarationError(
                    f"{self.name} gave two different outputs for the same arguments: it is random, or keeps "
                    "state. Fix its seed, or check its mean function; mc.Study is for random ones."
                )

    def values_at(self, point: Floats) -> LeafValues:
        return self.frontend.values_at(point)

    def call(self, point: Floats) -> Outcome:
        return self.call_with(self.values_at(point))

    def call_with(self, values: LeafValues) -> Outcome:
        try:
            return outcome_of(self.frontend.call(values))
        except DeclarationError:
            raise
        except Exception as error:
            return broken(error)

    @cached_property
    def graph(self) -> Graph | None:
        """The verified graph. Without one, `why_untraced` says why."""
        try:
            return self.frontend.graph(self._one_by_one, self.probes, self._specials)
        except CannotTrace as refusal:
            self.why_untraced = str(refusal)
            return None

    @property
    def sound_graph(self) -> Graph | None:
        """The graph, unless there is a doubt that it is the function."""
        return None if getattr(self.graph, "doubt", "") else self.graph

    @cached_property
    def _batcher(self) -> Evaluate | None:
        """A way to evaluate many points at once that gives what a call for each point gives."""
        usable = np.flatnonzero(np.isfinite(self._probed).all(axis=1))
        if self.space.pools or len(usable) < 4:
            return None

        def reproduces(batcher: Evaluate, rows: np.ndarray) -> bool:
            try:
                return _same(self._probed[rows], self._batch(batcher, self.probes[rows]), self.rounding)
            except Exception:
                return False

        # Two sizes, since a batch as long as an array argument can pass by accident.
        sound = (b for b in self.frontend.batchers() if reproduces(b, usable) and reproduces(b, usable[1:]))
        return next(sound, None)

    @property
    def takes_batches(self) -> bool:
        return self._batcher is not None

    @property
    def is_fast(self) -> bool:
        return self.sound_graph is not None or self.takes_batches

    def values(self, points: Floats, mode: Mode = "fast") -> Floats:
        """A row of outputs for each point, with NaN where the function raises or gives no real number."""
        if not len(points):
            return np.zeros((0, self.width))
        if mode == "exact" and (graph := self.sound_graph):
            return np.array([[balls.to_float(ball) for ball in balls.at_point(graph, p)] for p in points])
        if mode == "fast" and (graph := self.sound_graph) and not (graph.is_surrogate and self.takes_batches):
            return floats.evaluate(graph, points)
        if mode in ("fast", "batched") and len(points) > 1 and self.takes_batches:
            return self._in_batches(points)
        return self._one_by_one(points)

    def batched(self, points: Floats) -> Floats:
        return self.values(points, "batched")

    def _one_by_one(self, points: Floats) -> Floats:
        if points is self.probes:
            return self._probed.copy()
        if not len(points):
            return np.zeros((0, self.width))
        return widened(stacked([self.call(point).values[None] for point in points]), self.width)

    def _in_batches(self, points: Floats) -> Floats:
        if self._batcher is None:
            return self._one_by_one(points)
        try:
            batch = self._batch(self._batcher, points)
        except Exception:
            if len(points) <= _SMALLEST_BATCH:
                return self._one_by_one(points)
            return stacked([self._in_batches(part) for part in np.array_split(points, _SPLITS)])
        if len(points) >= _SPOT_CHECKED and not self._still_agrees(points[[0, -1]], batch[[0, -1]]):
            self._batcher = None  # one unusual row changed the others, as under `if np.any(...)`
            return self._one_by_one(points)
        return batch

    def _still_agrees(self, points: Floats, batch: Floats) -> bool:
        alone = self._one_by_one(points)
        usable = np.isfinite(alone) & np.isfinite(batch)
        return bool(agree(alone, batch, 1e-4, 1e-6 * self.typical)[usable].all())

    def _batch(self, batcher: Evaluate, points: Floats) -> Floats:
        groups = self.space.batch_groups(points)
        return stacked([batcher(points[rows]) for rows in groups])[np.argsort(np.concatenate(groups))]


def _same(a: Floats, b: Floats, rounding: float) -> bool:
    """Whether two evaluations differ by no more than another order of summation explains."""
    if a.shape != b.shape:
        return False
    size = np.median(np.abs(a[np.isfinite(a)])) if np.isfinite(a).any() else 0
    return bool(agree(a, b, max(1e-10, 100 * rounding), 100 * rounding * size).all())
