"""One function of a model's arguments, evaluated at many points in the fastest way that is right."""

from functools import cached_property
from typing import Literal

import numpy as np

from ..errors import DeclarationError
from .box import Box
from .frontends.base import Evaluate, Frontend, Recipe, attempt
from .frontends.recognition import choose
from .frontends.verification import CannotTrace
from .graph import balls, floats
from .graph.floats import Floats
from .graph.node import Graph
from .outputs import Outcome, agree, stacked, widened
from .space import LeafValues, Space

# `real` calls the user's function once a point, and `batched` calls it on arrays where that is seen to agree.
# `fast` may read the graph in its place, and `exact` gives the formula's true value.
Mode = Literal["fast", "batched", "real", "exact"]

# Probes that are called twice, to see that the function is deterministic.
_REPEATS = 8
# A batch that raises is split this many ways, until calls on single points cost no more.
_SPLITS, _SMALLEST_BATCH = 8, 16
# From this size, two more calls to spot-check a batch cost nothing beside it.
_SPOT_CHECKED = 1000
# The points of one trial, which confirm a breach, always get a call each.
_FEW = 5
# torch and JAX evaluate a larger graph sooner than we read it.
_MOST_NODES_READ = 200


class Evaluator:
    """`probes` are ordinary points and `specials` unusual ones, on which each shortcut is checked.

    `width` is the number of outputs, and `typical` their median size at the probes. For each output,
    `largest` has its largest size there, and `roundings` the epsilon of its dtype. `rounding` is the worst.
    """

    def __init__(
        self, name: str, recipe: Recipe, space: Space, box: Box, probes: Floats, specials: Floats
    ) -> None:
        self.name, self.space = name, space
        self.why_untraced = ""
        self.probes, self._specials = probes, specials
        self._adopt(*self._probe(recipe, box))

    def _probe(self, recipe: Recipe, box: Box) -> tuple[Frontend, list[Outcome]]:
        return choose(self.name, recipe, self.space, box, self.probes)

    def _adopt(self, frontend: Frontend, outcomes: list[Outcome]) -> None:
        self.frontend = frontend
        self._require_deterministic(outcomes)
        self._probed = stacked([outcome.values[None] for outcome in outcomes])
        self.width = self._probed.shape[1]
        epsilons = [np.atleast_2d(outcome.roundings) for outcome in outcomes]
        self.roundings: Floats = widened(stacked(epsilons), self.width).max(
            axis=0, initial=self.frontend.rounding
        )
        self.rounding = float(self.roundings.max())
        self.is_truth = all(outcome.is_truth for outcome in outcomes if outcome.error is None)
        sizes = np.abs(self._probed[np.isfinite(self._probed) & (self._probed != 0)])
        self.typical = float(np.median(sizes)) if sizes.size else 0.0
        self.largest: Floats = np.nan_to_num(np.abs(self._probed), posinf=0).max(axis=0)

    def _require_deterministic(self, outcomes: list[Outcome]) -> None:
        for point, before in zip(self.probes[:_REPEATS], outcomes, strict=False):
            if not _same(before.values, self.call(point).values, before.rounding):
                raise DeclarationError(
                    f"{self.name} gave two different outputs for the same arguments: it is random, or keeps "
                    "state. Fix its seed, or check its mean function; mc.Study is for random ones."
                )

    def insist_on_tensors(self) -> None:
        """Give tensors to a function that returns one, even if it loses their gradient."""
        old = self.frontend
        if not old.library:
            self._adopt(*choose(self.name, old.recipe, self.space, old.box, self.probes, insists=True))
            for name in ("graph", "_batcher"):
                vars(self).pop(name, None)

    def values_at(self, point: Floats) -> LeafValues:
        return self.frontend.values_at(point)

    def rounded(self, points: Floats) -> Floats:
        """The points as the function gets them, which is in float32 for most of torch and JAX."""
        return self.frontend.rounded(points)

    def call(self, point: Floats) -> Outcome:
        return attempt(self.frontend.call_at, point)

    def call_with(self, values: LeafValues) -> Outcome:
        return attempt(self.frontend.call, values)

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
        return None if self.graph is None or self.graph.doubt else self.graph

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
            # An end of the domain, such as 0.3, may round to just outside it.
            box = self.frontend.box
            inside = np.clip(
                self.rounded(points), np.fmin(box.true_low, points), np.fmax(box.true_high, points)
            )
            return np.array([[balls.to_float(ball) for ball in balls.at_point(graph, p)] for p in inside])
        if mode == "fast" and (graph := self.sound_graph) and not self._prefers_batches(graph):
            return floats.evaluate(graph, self.rounded(points))
        if mode in ("fast", "batched") and len(points) > 1 and self.takes_batches:
            return self._in_batches(points)
        if len(points) > _FEW and self._is_only_tensor_operations():
            return self._in_batches(points)
        return self._one_by_one(points)

    def _is_only_tensor_operations(self) -> bool:
        """A call on a batch then runs the same steps as a call on each point, at a tenth of the cost."""
        return bool(self.frontend.library) and self.sound_graph is not None

    def _prefers_batches(self, graph: Graph) -> bool:
        is_network = bool(self.frontend.library) and len(graph.nodes) > _MOST_NODES_READ
        return (graph.is_surrogate or is_network) and self.takes_batches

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
        usable, tolerance = np.isfinite(alone) & np.isfinite(batch), _tolerance(self.rounding)
        return bool(
            agree(alone, batch, max(1e-4, tolerance), max(1e-6, tolerance) * self.typical)[usable].all()
        )

    def _batch(self, batcher: Evaluate, points: Floats) -> Floats:
        points, groups = self.rounded(points), self.space.batch_groups(points)
        return stacked([batcher(points[rows]) for rows in groups])[np.argsort(np.concatenate(groups))]

    def gradients(self, points: Floats, weights: Floats, mode: Mode = "fast") -> Floats:
        """By point and column, the library's gradient of the outputs' weighted sum. NaN where that raises."""
        if mode == "real" or len(points) <= 1 or self._batcher is None:
            rows = [self.gradient_at(point, row).values for point, row in zip(points, weights, strict=True)]
            return np.array([np.resize(row, points.shape[1]) for row in rows]).reshape(points.shape)
        table = np.empty(points.shape)
        try:
            for group in self.space.batch_groups(points):
                table[group] = self.frontend.gradients(
                    self.rounded(points[group]), weights[group], self._batcher
                )
        except Exception:
            for part in np.array_split(np.arange(len(points)), _SPLITS):
                is_small = len(points) <= _SMALLEST_BATCH
                table[part] = self.gradients(points[part], weights[part], "real" if is_small else mode)
        return table

    def gradient_at(self, point: Floats, weights: Floats) -> Outcome:
        return attempt(self.frontend.gradients, self.rounded(point[None]), weights[None], None)


def _same(a: Floats, b: Floats, rounding: float) -> bool:
    """Whether two evaluations differ by no more than another order of summation explains."""
    if a.shape != b.shape:
        return False
    size = np.median(np.abs(a[np.isfinite(a)])) if np.isfinite(a).any() else 0
    return bool(agree(a, b, _tolerance(rounding), _tolerance(rounding) * size).all())


def _tolerance(rounding: float) -> float:
    """Another order of summation leaves well over half of the digits as they are."""
    return float(rounding**0.6)
