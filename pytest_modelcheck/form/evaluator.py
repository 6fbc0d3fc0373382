"""One function of a model's arguments, evaluated at many points in the fastest way that is right."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ..domains import ArrayOf, is_number
from ..errors import DeclarationError
from .box import Box
from .frontends.python.recording import CannotTrace
from .frontends.python.tracing import Recipe, disagreements, trace
from .graph import balls, floats
from .graph.floats import Floats
from .graph.node import Graph
from .outputs import NotNumbers, Outcome, agree, outcome_of, rows_of, stacked, widened
from .space import LeafValues, Space, as_is

# `real` calls the user's function once a point, `exact` gives the formula's true value, and `fast` is the
# graph or an array call where those are seen to agree with `real`.
Mode = Literal["fast", "real", "exact"]

MOST_OUTPUTS = 100_000

_USAGE_ERRORS = (TypeError, NameError, AttributeError, IndexError, KeyError, ImportError, NotNumbers)
# Code written for arrays may not take a Python float. These are tried in turn.
_STYLES: tuple[Callable[[Any], Any], ...] = (as_is, lambda x: np.array(x)[()], lambda x: np.array([x]))


class Evaluator:
    """`probes` are ordinary points and `specials` unusual ones, on which each shortcut is checked."""

    def __init__(
        self, name: str, recipe: Recipe, space: Space, box: Box, probes: Floats, specials: Floats
    ) -> None:
        self.name, self.space = name, space
        self.why_untraced = ""
        self._recipe, self._box = recipe, box
        self.probes, self._specials = probes, specials
        self._style = _STYLES[0]
        outcomes = self._probe()
        self._probed = stacked([outcome.values[None] for outcome in outcomes])
        self.width = self._probed.shape[1]
        self.rounding = max(2.0**-52, *(outcome.rounding for outcome in outcomes))
        self.is_truth = all(outcome.is_truth for outcome in outcomes if outcome.error is None)
        sizes = np.abs(self._probed[np.isfinite(self._probed) & (self._probed != 0)])
        self.typical = float(np.median(sizes)) if sizes.size else 0.0

    def _probe(self) -> list[Outcome]:
        first: Exception | None = None
        for self._style in _STYLES:
            outcomes = [self._probe_at(point) for point in self.probes]
            if not all(
                isinstance(o.error, _USAGE_ERRORS) and "complex" not in str(o.error) for o in outcomes
            ):
                break
            first = first or outcomes[0].error
        else:
            if isinstance(first, NotNumbers):
                raise DeclarationError(f"{self.name} returns {first}. It has to return a number or an array.")
            raise DeclarationError(
                f"{self.name} raises at every point tried: {type(first).__name__}: {first}. "
                "Mend the slip, or declare what each argument is (mc.array, mc.table, mc.fields)."
            ) from first
        if not any(outcome.values.size for outcome in outcomes):
            raise DeclarationError(f"{self.name} returns no numbers, so there is nothing to check.")
        for point, before in zip(self.probes[:8], outcomes, strict=False):
            after = self.call(point)
            if before.values.shape != after.values.shape or not self._same(
                before.values, after.values, before
            ):
                raise DeclarationError(
                    f"{self.name} gave two different outputs for the same arguments: it is random, or keeps "
                    "state. Fix its seed, or check its mean function; mc.Study is for random ones."
                )
        return outcomes

    def _probe_at(self, point: Floats) -> Outcome:
        outcome = self.call(point)
        if outcome.values.size > MOST_OUTPUTS:
            raise DeclarationError(
                f"{self.name} returns {outcome.values.size:,} numbers, over the limit of {MOST_OUTPUTS:,}. "
                "In place of a whole data set, declare the ranges of its columns with mc.table."
            )
        return outcome

    @staticmethod
    def _same(a: Floats, b: Floats, like: "Outcome | Evaluator") -> bool:
        size = np.median(np.abs(a[np.isfinite(a)])) if np.isfinite(a).any() else 0
        return bool(agree(a, b, max(1e-10, 100 * like.rounding), 100 * like.rounding * size).all())

    def values_at(self, point: Floats) -> LeafValues:
        values = self.space.values(point)
        if self._style is not as_is:
            for key, leaf in self.space.leaves.items():
                if (
                    leaf.columns
                    and is_number(values[key])
                    and not leaf.in_table
                    and self._box.free[leaf.columns[0]]
                ):
                    values[key] = self._style(values[key])
        return values

    def call(self, point: Floats) -> Outcome:
        return self.call_with(self.values_at(point))

    def call_with(self, values: LeafValues) -> Outcome:
        try:
            return outcome_of(self._recipe(values, as_is))
        except DeclarationError:
            raise
        except Exception as error:
            return Outcome(np.array([np.nan]), error)

    @cached_property
    def graph(self) -> Graph | None:
        """The verified trace. Without one, `why_untraced` says why."""
        try:
            graph = trace(self._recipe, self.space, self._box)
        except CannotTrace as refusal:
            self.why_untraced = str(refusal)
            return None
        specials = self.values(self._specials, "real")
        if (
            not np.isfinite(self._probed).any()
            or disagreements(graph, self.probes, self._probed, ordinary=True).any()
            or disagreements(graph, self._specials, specials, ordinary=False).any()
        ):
            broken = not np.isfinite(floats.evaluate(graph, self.probes)).any()
            if np.isfinite(self._probed).any() or not broken:
                self.why_untraced = "its trace does not reproduce it"
                return None
        return graph

    @cached_property
    def takes_batches(self) -> bool:
        """Whether one call on arrays gives what a call for each point gives."""
        usable = np.isfinite(self._probed).all(axis=1)
        if self.space.pools or usable.sum() < 4:
            return False
        try:
            # Two sizes, since a batch as long as an array argument can pass by accident.
            for rows in (np.flatnonzero(usable), np.flatnonzero(usable)[1:]):
                batch = self._batch(self.probes[rows])
                if batch.shape != self._probed[rows].shape or not self._same(self._probed[rows], batch, self):
                    return False
        except Exception:
            return False
        return True

    @property
    def is_fast(self) -> bool:
        return self.graph is not None or self.takes_batches

    def values(self, points: Floats, mode: Mode = "fast") -> Floats:
        """A row of outputs for each point, with NaN where the function raises or gives no real number."""
        if not len(points):
            return np.zeros((0, self.width))
        if mode == "exact" and self.graph is not None:
            return np.array(
                [[balls.to_float(ball) for ball in balls.at_point(self.graph, p)] for p in points]
            )
        if mode == "fast":
            if self.graph is not None and not (self.graph.is_surrogate and self.takes_batches):
                return floats.evaluate(self.graph, points)
            if self.takes_batches and len(points) > 1:
                return self._in_batches(points)
        return widened(stacked([self.call(point).values[None] for point in points]), self.width)

    def _in_batches(self, points: Floats) -> Floats:
        try:
            batch = self._batch(points)
        except Exception:
            if len(points) <= 16:
                return self.values(points, "real")
            return stacked([self._in_batches(part) for part in np.array_split(points, 8)])
        if len(points) >= 1000 and not self._still_agrees(points[[0, -1]], batch[[0, -1]]):
            self.takes_batches = False  # one unusual row changed the others, as under `if np.any(...)`
            return self.values(points, "real")
        return batch

    def _still_agrees(self, points: Floats, batch: Floats) -> bool:
        alone = self.values(points, "real")
        usable = np.isfinite(alone) & np.isfinite(batch)
        return bool(agree(alone, batch, 1e-4, 1e-6 * self.typical)[usable].all())

    def _batch(self, points: Floats) -> Floats:
        """One call for each combination of the choices that cannot be passed as arrays."""
        columns = [i for i in np.flatnonzero(self._box.nominal) if not self.space.columns[i].leaf.in_table]
        groups = (
            np.unique(points[:, columns], axis=0, return_inverse=True)[1]
            if columns
            else np.zeros(len(points))
        )
        order = np.argsort(groups.ravel(), kind="stable")
        parts = np.split(points[order], np.flatnonzero(np.diff(groups.ravel()[order])) + 1)
        outputs = [rows_of(self._recipe(self.batch_values(part), as_is), len(part)) for part in parts]
        return stacked(outputs)[np.argsort(order)]

    def batch_values(self, points: Floats, keys: list[str] | None = None) -> LeafValues:
        """The leaves with these keys as arrays over the points, and the others as at the first point."""
        values = self.space.values(points[0])
        for key, leaf in self.space.leaves.items():
            first = leaf.columns.start
            varies = leaf.columns and (leaf.in_table or self._varies(points, leaf.columns))
            if not (varies if keys is None else key in keys):
                continue
            if self.space.columns[first].is_numeric:
                is_one_row = isinstance(leaf.domain, ArrayOf) and leaf.domain.shape[:-1] == (1,)
                array = self.space.array(leaf, points)
                values[key] = array[:, 0] if is_one_row else array
            elif leaf.in_table or keys:
                values[key] = np.array(
                    [self.space.value(first, x) for x in points[:, first].tolist()], object
                )
        return values

    def _varies(self, points: Floats, columns: range) -> bool:
        return bool(self._box.free[columns].any() or (points[:, columns] != points[:1, columns]).any())
