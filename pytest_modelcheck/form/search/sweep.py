"""The batches of trials of a search, cheapest and most ordinary first."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ..context import CheckContext
from ..graph.floats import Floats
from ..graph.node import Graph
from . import crossings
from .claim import Claim
from .crossings import Crossings
from .descent import descend
from .near_misses import near_misses
from .peaks import summits

# Points in each batch: for code that takes arrays or has a graph, and for code called once a point.
FAST_BATCH, SLOW_BATCH = 4096, 320


def batch_size(context: CheckContext) -> int:
    graph = context.subject.graph
    work = len(context.box) + context.subject.width + (len(graph.nodes) // 4 if graph else 0)
    return int(np.clip(1_000_000 // work, 256, FAST_BATCH)) if context.subject.is_fast else SLOW_BATCH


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
        self.size = batch_size(self.context)
        self.crossings: list[Crossings] = []
        self._starts: list[Floats] = []

    def note(self, trials: Floats, margins: Floats) -> None:
        unbroken = np.flatnonzero(margins >= 0)
        self._starts.append(trials[unbroken[np.argsort(margins[unbroken], kind="stable")[:3]]])

    def batches(self) -> Iterator[Floats]:
        extend = self.claim.extend
        # Most faults are wide, and a small first batch finds those at a fraction of the cost.
        yield extend(self.context.ordinary(self.size // 8))
        base = self.context.ordinary(self.size)
        yield extend(base)
        unusual = unusual_points(self.context, base)
        yield extend(unusual)
        pool = np.concatenate([base[:512], self.rng.permutation(unusual)[:1024]])
        found = crossings.landmarks([*self.claim.evaluators, *self.context.conditions], self.rng)
        for points in self._around_crossings(pool, found[0] if found else None):
            yield extend(points)
        if found and found[1]:
            critical = Graph(found[0].outputs[: found[1]])
            yield extend(near_misses(self.context, critical, base[:256], unusual))
        yield self._descent(extend(base[:4]))
        if self.claim.minds_poles and self.context.subject.graph is None:
            self.crossings.append(summits(self.context, self._highest(base[:128], pool[-128:])))
            yield self._beside(self.crossings[-1])

    def _highest(self, *batches: Floats) -> Floats:
        allowed = [points[self.context.allows(points)] for points in batches]
        heights = [np.abs(self.context.subject.values(points)).max(axis=1) for points in allowed]
        return np.concatenate(
            [points[np.argsort(h)[-1:]] for points, h in zip(allowed, heights, strict=True)]
        )

    def _around_crossings(self, pool: Floats, graph: Graph | None) -> Iterator[Floats]:
        box, subject = self.context.box, self.context.subject
        if subject.graph is None:
            allowed = pool[self.context.allows(pool)][: self.size // 4]
            most = 64 if subject.is_fast else 3
            self.crossings.append(crossings.find(self._signs, allowed, box.smooth, self.rng, most))
            yield self._beside(self.crossings[-1])
        for _ in range(2 if graph else 0):  # the second round starts on one surface, to meet another
            assert graph is not None
            found = crossings.find(crossings.sides_of(graph), pool, box.smooth, self.rng, self.size // 10)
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

    def _descent(self, spare: Floats) -> Floats:
        def objective(trials: Floats) -> Floats:
            return self.claim.margins(trials.reshape(-1, trials.shape[2])).reshape(trials.shape[:2])

        starts = np.concatenate([*self._starts, spare])
        if self.claim.is_fast:
            rounds = 40 if self.claim.subject.graph else 20
            return descend(objective, starts[-20:], self.claim.box, self.rng, rounds=rounds, tries=32)
        picked = starts[[i for i in (3, 6) if i < len(starts)] or [0]]
        return descend(objective, picked, self.claim.box, self.rng, rounds=24, tries=10)
