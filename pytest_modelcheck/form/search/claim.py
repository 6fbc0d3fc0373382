"""A claim, as the search sees it: a margin at each trial, which is negative where the claim is broken."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ..box import Mask
from ..context import CheckContext
from ..evaluator import Evaluator, Mode
from ..graph.floats import Floats
from ..noise import MOST_NOISE, NOISES_FORGIVEN, Noise, for_each
from ..provers.goals import Goal, InRange

_CELLS_AT_ONCE = 2_000_000
# A real row is judged over this many parts of an argument's range.
TILES = 8


class Forgiven(NamedTuple):
    """A breach that was put down to noise, first as a share of the output."""

    share: float = 0.0
    amount: float = 0.0


class Claim(ABC):
    """What has to hold at every trial. A trial is a point of the model, then any further numbers.

    A claim about single points defines only `slack`. For one that compares points along an argument, see
    `Along`. The search calls `margins` and `fails`.
    """

    # The same claim as a prover knows it.
    goal: Goal | None = None
    # Whether a pole that lies between two floats breaks the claim.
    minds_poles = False
    # How many times the usual count of ordinary trials it takes to find a narrow fault.
    effort = 1

    def __init__(self, context: CheckContext, *others: Evaluator) -> None:
        """`others` are the functions that the model is compared with. Their branches steer the search too."""
        self.context, self.subject, self.box = context, context.subject, context.box
        self.evaluators = [self.subject, *others]
        self.noises = [Noise(context, evaluator) for evaluator in self.evaluators]
        self.forgiven = Forgiven()

    @abstractmethod
    def slack(self, stencil: list[Floats], outputs: list[Floats], mode: Mode) -> tuple[Floats, Any]:
        """For each output, how far it is from breaking the claim, and the size that its noise scales with.

        Both are in the output's units. A size of 0 forgives no noise, and a slack of NaN claims nothing.
        """

    def extend(self, points: Floats) -> Floats:
        """A trial at each of these points."""
        return points

    def covering(self, points: Floats, tiles: int = TILES) -> Iterator[Floats]:
        """Batches with a trial at each point, which together judge those points in full.

        A claim along an argument cuts its range into that many `tiles`.
        """
        yield self.extend(points)

    def trial_of(self, rows: Floats) -> Floats:
        """The trial that calls the model at the points of a prover's counterexample."""
        return np.asarray(rows[0])

    def stencil(self, trials: Floats) -> list[Floats]:
        """The points at which each trial calls the model."""
        return [trials]

    def applies(self, stencil: list[Floats]) -> Mask:
        """The trials about which something is claimed."""
        return np.ones(len(stencil[0]), bool)

    def stride(self, stencil: list[Floats]) -> Any:
        """What a margin is divided by, so that a descent does not gain just by taking shorter steps."""
        return 1.0

    def breaks_down(self, stencil: list[Floats], outputs: list[Floats], mode: Mode) -> Any:
        """The trials that break the claim by having no finite output."""
        return ~np.all([np.isfinite(block).all(axis=1) for block in outputs], axis=0)

    def is_vacuous(self) -> bool:
        """Whether none of the trials so far could have failed."""
        return False

    def is_beyond_noise(self, trial: Floats) -> bool:
        """Whether a breach is larger than the noise that is measured where it is."""
        stencil = self.stencil(trial[None])
        slack, size = self.slack(stencil, self.outputs(stencil, "real"), "real")
        size = np.broadcast_to(size, slack.shape)
        width = slack.shape[1]
        needed = np.fmax(-slack[0], 0) / NOISES_FORGIVEN
        if ((needed > 0) & (size[0] == 0)).any():
            return True
        # A gross breach needs no measurement. A domain of one point shows nothing of what is gross.
        is_gross = needed > MOST_NOISE * np.maximum(size[0], for_each(self.noises[0].largest, width))
        if is_gross.any() and self.context.box.free.any():
            return True
        unexplained = np.where(needed > self._known_noise(size)[0], needed, 0)
        for noise in self.noises:
            for points in stencil:
                if unexplained.any():
                    enough = unexplained[: noise.width] if width >= noise.width > 1 else unexplained.max()
                    found = for_each(noise.at(points[0], self.noisy_columns, enough), width)
                    unexplained = np.where(unexplained > found, unexplained, 0)
        if not unexplained.any():
            self.note_forgiven(slack, size)
        return bool(unexplained.any())

    @property
    def noisy_columns(self) -> Mask:
        """The columns along which noise is measured."""
        return np.asarray(self.context.box.smooth)

    @property
    def is_fast(self) -> bool:
        return self.subject.is_fast

    @property
    def takes_table(self) -> bool:
        return any(leaf.in_table for leaf in self.context.space.leaves.values())

    def outputs(self, stencil: list[Floats], mode: Mode) -> list[Floats]:
        return np.split(self.subject.values(np.concatenate(stencil), mode), len(stencil))

    def excess(self, slack: Floats, size: Any) -> Floats:
        """The slack, and as much more as the noise that is known so far allows."""
        return slack + NOISES_FORGIVEN * self._known_noise(np.broadcast_to(size, slack.shape))

    def margins(self, trials: Floats, mode: Mode = "fast") -> Floats:
        """Negative where the claim seems broken, -inf at a breakdown, NaN where nothing is claimed."""
        if len(trials) > 1 and len(trials) * self.subject.width > _CELLS_AT_ONCE:
            return np.concatenate([self.margins(half, mode) for half in np.array_split(trials, 2)])
        stencil = self.stencil(trials)
        rows = np.flatnonzero(self.applies(stencil))
        for points in stencil if self.context.conditions else ():
            rows = rows[self.context.allows(points[rows], "real" if mode == "exact" else mode)]
        margins = np.full(len(trials), np.nan)
        if len(rows):
            stencil = stencil if len(rows) == len(trials) else [points[rows] for points in stencil]
            outputs = self.outputs(stencil, mode)
            slack, size = self.slack(stencil, outputs, mode)
            excess = self.excess(slack, size)
            if mode != "exact":
                self.note_forgiven(np.where(excess >= 0, slack, 0), size)
            least = np.fmin.reduce(excess, axis=1)
            # However long the stride, a breach stays below zero, and apart from a breakdown.
            least = np.clip(least / self.stride(stencil), -1e308, np.where(least < 0, -5e-324, np.inf))
            margins[rows] = np.where(self.breaks_down(stencil, outputs, mode), -np.inf, least)
        return margins

    def fails(self, trial: Floats) -> bool:
        """Whether the user's own function breaks the claim here, by more than its noise."""
        margin = self.margins(trial[None], "real")[0]
        return bool(margin == -np.inf or (margin < 0 and self.is_beyond_noise(trial)))

    def note_forgiven(self, slack: Floats, size: Any) -> None:
        """Keep the largest of these breaches, for a pass to report."""
        if (is_breach := slack < 0).any():
            amounts = -slack[is_breach]
            shares = amounts / np.maximum(np.broadcast_to(size, slack.shape)[is_breach], amounts)
            worst = shares.argmax()
            self.forgiven = max(self.forgiven, Forgiven(float(shares[worst]), float(amounts[worst])))

    def _known_noise(self, size: Floats) -> Floats:
        return reduce(np.maximum, (noise.known(size) for noise in self.noises))


class Finite(Claim):
    """The model does not break down."""

    goal = InRange(-np.inf, np.inf)
    minds_poles = True

    def slack(self, stencil: list[Floats], outputs: list[Floats], mode: Mode) -> tuple[Floats, Any]:
        return 1 / (1 + np.abs(outputs[0])), 0  # so that a descent heads for large values
