"""The batches of trials of a search, cheapest and most ordinary first."""

import time
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

import numpy as np

from ..context import CheckContext
from ..evaluator import Mode
from ..gradients.steering import steepest_trials
from ..graph.floats import Floats
from ..graph.node import Graph
from . import crossings, thresholds
from .claim import Claim
from .crossings import Crossings
from .descent import descend
from .near_misses import near_misses
from .peaks import summits
from .poles import FLOAT32_WIDTH, is_float32

# Points in each batch: for code that takes arrays, has a graph or is cheap, and for costly code. Two full
# batches of ordinary points miss a fault on a thousandth of the domain once in 3,000 searches.
FULL_BATCH, SMALL_BATCH = 4096, 320
# The CPU time of a trial, for code that is called once a point. Formulas and root finders are cheap, and get
# the whole search. Quadratures are moderate, and get its ordinary points. Differential equations are costly.
_CHEAP_SECONDS, _MODERATE_SECONDS = 1.5e-4, 6e-4
# This many ordinary points miss a fault on a thousandth of the domain once in 1,000 searches.
_SPREAD = 7000
# Ordinary points and corners that go to the function itself before a trace is believed.
_OPENING, _MOST_CORNERS = 64, 64
# A round makes about this many trials for each point of its batch size.
_TRIALS_PER_POINT = 5
# Steering makes about this many calls besides its trials, so it is left out where fewer trials are asked for.
_LEAST_STEERED = 1000
# A `where` may leave most trials unjudged. Reaching a count is given up after this many times the count.
_MOST_TOP_UPS = 10


def batch_size(context: CheckContext) -> int:
    graph = context.subject.sound_graph
    work = len(context.box) + context.subject.width + (len(graph.nodes) // 4 if graph else 0)
    return int(np.clip(1_000_000 // work, SMALL_BATCH, FULL_BATCH))


def cost_of(claim: Claim, mode: Mode = "fast") -> Literal["cheap", "moderate", "costly"]:
    """By the least CPU time of a few small batches, which a busy machine hardly changes."""
    if mode == "fast" and claim.is_fast:
        return "cheap"
    if claim.context.rows_interact:  # each call is on a whole table
        return "costly"
    seconds = []
    for trials in np.split(claim.extend(claim.context.ordinary(32)), 4):
        started = time.process_time()
        claim.margins(trials, mode)
        seconds.append((time.process_time() - started) / len(trials))
        if seconds[-1] <= _CHEAP_SECONDS:
            return "cheap"
    return "moderate" if min(seconds) <= _MODERATE_SECONDS else "costly"


def unusual_points(context: CheckContext, base: Floats) -> Floats:
    """Corners, special values, ties and extreme scales, alone and together."""
    box, rng, count = context.box, context.rng, len(base)
    graph = context.subject.graph
    constants = list(dict.fromkeys([*context.constants, *(graph.constants[:64] if graph else ())]))
    # Between two close thresholds may lie a gap that no branch covers.
    constants += [(a + b) / 2 for a, b in pairwise(sorted(constants)) if b - a < 0.05 * abs(b)]
    special = box.mix(rng, base, box.special(rng, count, constants))
    wide = box.wide(rng, count)
    half = count // 2
    return np.concatenate(
        [
            box.corners(rng, max(count // 4, 2)),
            special,
            box.tied(rng, np.concatenate([base[: half // 2], special[: half // 2]])),
            box.mix(rng, base, wide),
            box.mix(rng, special[:half], wide[half : 2 * half]),
        ]
    )


class Sweep:
    """Yields batches of trials. It is told their margins, and descends from the lowest."""

    def __init__(self, claim: Claim) -> None:
        self.claim, self.context, self.rng = claim, claim.context, claim.context.rng
        self.crossings: list[Crossings] = []
        self.is_steered = (self.context.trials or np.inf) >= _LEAST_STEERED
        self._starts: list[Floats] = []

    def note(self, trials: Floats, margins: Floats) -> None:
        unbroken = np.flatnonzero(margins >= 0)
        self._starts.append(trials[unbroken[np.argsort(margins[unbroken], kind="stable")[:3]]])

    def opening(self) -> Iterator[Floats]:
        """Most faults are wide or reach a corner, and these find them at a fraction of the cost."""
        count = min(_OPENING, (self.context.trials or 4 * _OPENING) // 4 + 1)
        yield self.claim.extend(self.context.ordinary(count))
        yield self.claim.extend(self.context.box.corners(self.rng, max(min(count, _MOST_CORNERS), 2)))

    def batches(self) -> Iterator[Floats]:
        full = batch_size(self.context)
        if self.is_steered:
            yield from thresholds.batches(self.claim)
        if wanted := self.context.trials:
            size = int(np.clip(wanted // _TRIALS_PER_POINT, 8, full))
            yield from self._round(size, is_thorough=self.claim.is_fast)
            yield from steepest_trials(self.claim) if self.is_steered else ()
            yield from (self._ordinary(size) for _ in range(_MOST_TOP_UPS * wanted // size))
            return
        if not self.claim.is_fast:
            # This round is the same whatever the clock says, so a fault that it finds is always found.
            yield from self._round(SMALL_BATCH, is_thorough=False)
        cost = cost_of(self.claim)
        if cost == "moderate":
            yield from self._spread()
        if cost != "cheap":
            return
        yield self._ordinary(full // 8)
        yield from self._round(full, is_thorough=self.claim.is_fast)
        yield from (self._ordinary(full) for _ in range(2 * self.claim.effort - 1))
        yield from steepest_trials(self.claim)

    def single_calls(self) -> Iterator[Floats]:
        """Trials to make one call at a time, where arrays stood in for numbers and no graph vouches for that.

        Code such as `str(x)` or `type(x)` takes an array too, and may then treat only rare values wrongly.
        """
        claim = self.claim
        if not claim.is_fast or claim.subject.sound_graph or claim.takes_table:
            return
        if wanted := self.context.trials:
            yield self._ordinary(min(wanted // 4, _SPREAD))
        elif cost_of(claim, "real") == "cheap":
            yield from self._spread()

    def _spread(self) -> Iterator[Floats]:
        yield from (self._ordinary(_SPREAD // 7) for _ in range(7))  # in parts, to stop at a breach

    def _ordinary(self, count: int) -> Floats:
        return self.claim.extend(self.context.ordinary(count))

    def _round(self, size: int, *, is_thorough: bool) -> Iterator[Floats]:
        """Ordinary points, unusual ones, and then those that the code's structure and the margins lead to."""
        extend = self.claim.extend
        base = self.context.ordinary(size)
        yield extend(base)
        unusual = unusual_points(self.context, base)
        yield extend(unusual)
        if not self.is_steered:
            return
        pool = np.concatenate([base[:512], self.rng.permutation(unusual)[:1024]])
        found = crossings.landmarks([*self.claim.evaluators, *self.context.conditions], self.rng)
        for points in self._around_crossings(pool, found[0] if found else None, size):
            yield extend(points)
        if found and found[1]:
            critical = Graph(found[0].outputs[: found[1]])
            yield extend(near_misses(self.context, critical, base[:256], unusual))
        yield self._descent(extend(base[:4]), is_thorough=is_thorough)
        if self.claim.minds_poles and self.context.subject.sound_graph is None:
            width = FLOAT32_WIDTH if is_float32(self.claim) else 1
            self.crossings.append(summits(self.context, self._highest(base[:128], pool[-128:]), width))
            yield self._beside(self.crossings[-1])

    def _highest(self, *batches: Floats) -> Floats:
        allowed = [points[self.context.allows(points)] for points in batches]
        heights = [np.abs(self.context.subject.values(points)).max(axis=1) for points in allowed]
        return np.concatenate(
            [points[np.argsort(h)[-1:]] for points, h in zip(allowed, heights, strict=True)]
        )

    def _around_crossings(self, pool: Floats, graph: Graph | None, size: int) -> Iterator[Floats]:
        box, subject = self.context.box, self.context.subject
        if subject.sound_graph is None:
            allowed = pool[self.context.allows(pool)][: size // 4]
            most = size // 64 if subject.is_fast else size // 400 + 3
            self.crossings.append(crossings.find(self._signs, allowed, box.smooth, self.rng, most))
            yield self._beside(self.crossings[-1])
        for _ in range(2 if graph else 0):  # the second round starts on one surface, to meet another
            assert graph is not None
            found = crossings.find(crossings.sides_of(graph), pool, box.smooth, self.rng, size // 10)
            if not len(found.near):
                return
            self.crossings.append(found)
            yield self._beside(found)
            pool = np.concatenate([found.near, found.far])

    def _signs(self, points: Floats) -> Floats:
        signs = np.full((len(points), 1), 0.5)
        allowed = self.context.allows(points)
        signs[allowed] = np.sign(self.context.subject.values(points[allowed])[:, :1])
        return np.where(np.isnan(signs), 0.5, signs)

    def _beside(self, found: Crossings) -> Floats:
        """Both sides of each crossing, and points at every distance from it."""
        box = self.context.box
        on = np.concatenate([found.near, found.far])
        around = np.tile(on, (2, 1))
        offsets = self.rng.normal(size=around.shape) * 10 ** self.rng.uniform(-15, -2, (len(around), 1))
        moved = np.tile(found.near != found.far, (4, 1))
        return box.flush_to_zero(np.concatenate([on, around + moved * offsets * box.scale(around)]))

    def _descent(self, spare: Floats, *, is_thorough: bool) -> Floats:
        def objective(trials: Floats) -> Floats:
            return self.claim.margins(trials.reshape(-1, trials.shape[2])).reshape(trials.shape[:2])

        starts = np.concatenate([*self._starts, spare])
        if is_thorough:
            rounds = 40 if self.claim.subject.sound_graph else 20
            return descend(objective, starts[-20:], self.claim.box, self.rng, rounds=rounds, tries=32)
        picked = starts[np.argsort(self.claim.margins(starts), kind="stable")[:2]]
        return descend(objective, picked, self.claim.box, self.rng, rounds=24, tries=10)
