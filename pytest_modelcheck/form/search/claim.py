"""A claim, as the search sees it: a margin at each trial, which is negative where the claim is broken."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ..box import Mask
from ..context import CheckContext
from ..evaluator import Evaluator, Mode
from ..graph.floats import Floats

ROUNDINGS_FORGIVEN = 1000
_CELLS_AT_ONCE = 2_000_000


class Claim(ABC):
    """What has to hold at every trial. A trial is a point of the model, then any further numbers.

    A claim about single points defines only `slack`. One that compares several points also defines `extend`
    and `stencil`, and widens `box` to hold its trials. The search calls `margins` and `fails`.
    """

    # A breach below this share of the output's usual size may be noise, and has to be confirmed.
    noise = 1e-9
    # Whether a pole that lies between two floats breaks the claim.
    minds_poles = False

    def __init__(self, context: CheckContext, *others: Evaluator) -> None:
        """`others` are the functions that the model is compared with. Their branches steer the search too."""
        self.context, self.subject, self.box = context, context.subject, context.box
        self.evaluators = [self.subject, *others]
        self.forgiven = ROUNDINGS_FORGIVEN * self.subject.rounding

    @abstractmethod
    def slack(self, stencil: list[Floats], outputs: list[Floats], mode: Mode) -> tuple[Floats, Any]:
        """For each output, how far it is from breaking the claim, and the size that rounding scales with."""

    def extend(self, points: Floats) -> Floats:
        """A trial at each of these points."""
        return points

    def stencil(self, trials: Floats) -> list[Floats]:
        """The points at which each trial calls the model."""
        return [trials]

    def applies(self, stencil: list[Floats]) -> Mask:
        """The trials about which something is claimed."""
        return np.ones(len(stencil[0]), bool)

    def stride(self, stencil: list[Floats]) -> Any:
        """What a margin is divided by, so that a descent does not gain just by taking shorter steps."""
        return 1.0

    def is_proved(self) -> bool:
        return False

    @property
    def is_fast(self) -> bool:
        return self.subject.is_fast

    def outputs(self, stencil: list[Floats], mode: Mode) -> list[Floats]:
        return np.split(self.subject.values(np.concatenate(stencil), mode), len(stencil))

    def margins(self, trials: Floats, mode: Mode = "fast") -> Floats:
        """Negative where the claim is broken, -inf at a breakdown, NaN where nothing is claimed."""
        if len(trials) > 1 and len(trials) * self.subject.width > _CELLS_AT_ONCE:
            return np.concatenate([self.margins(half, mode) for half in np.array_split(trials, 2)])
        stencil = self.stencil(trials)
        rows = np.flatnonzero(self.applies(stencil))
        for points in stencil if self.context.conditions else ():
            rows = rows[self.context.allows(points[rows], "fast" if mode == "fast" else "real")]
        margins = np.full(len(trials), np.nan)
        if len(rows):
            stencil = stencil if len(rows) == len(trials) else [points[rows] for points in stencil]
            outputs = self.outputs(stencil, mode)
            slack, size = self.slack(stencil, outputs, mode)
            least = np.fmin.reduce(slack + self.forgiven * size, axis=1) / self.stride(stencil)
            margins[rows] = np.where(
                self.breaks_down(stencil, outputs, mode), -np.inf, np.maximum(least, -1e308)
            )
        return margins

    def breaks_down(self, stencil: list[Floats], outputs: list[Floats], mode: Mode) -> Any:
        return ~np.all([np.isfinite(block).all(axis=1) for block in outputs], axis=0)

    def fails(self, trial: Floats) -> bool:
        """Whether the user's own function breaks the claim here, by more than rounding."""
        margin = self.margins(trial[None], "real")[0]
        if margin == -np.inf:
            return all(self.subject.call(points[0]).values.size for points in self.stencil(trial[None]))
        return bool(margin < 0) and self.is_beyond_rounding(trial)

    def is_beyond_rounding(self, trial: Floats) -> bool:
        return self.is_gross(trial[None], "real").item() or self.is_confirmed(trial)

    def is_gross(self, trials: Floats, mode: Mode) -> Any:
        stencil = self.stencil(trials)
        slack, size = self.slack(stencil, self.outputs(stencil, mode), mode)
        usual = np.maximum(size, self.subject.typical)
        noise = max(self.noise, ROUNDINGS_FORGIVEN * self.subject.rounding)
        return ((slack + self.forgiven * size < 0) & (slack + noise * usual < 0)).any(axis=1)

    def is_confirmed(self, trial: Floats) -> bool:
        """Whether a slight breach is in the formula. Noise does not survive exact arithmetic, or a nudge."""
        if self.subject.graph is not None:
            return bool(-np.inf < self.margins(trial[None], "exact")[0] < 0)
        # What cancellation leaves, as of 1 - sf(x), is tiny and has only a few bits.
        outputs = np.concatenate(self.outputs(self.stencil(trial[None]), "real"))
        is_tiny = (np.abs(outputs) < self.forgiven * self.subject.typical).all()
        if is_tiny and outputs.any() and not (np.frexp(outputs)[0] * 2**12 % 1).any():
            return False
        shake = 1 + 1e-3 * self.box.smooth * np.random.default_rng(0).normal(size=(12, len(trial)))
        if not (shake * trial != trial).any():
            return False
        margins = self.margins(np.where(self.box.smooth, self.box.snap(trial * shake), trial), "real")
        margins = margins[~np.isnan(margins)]
        return len(margins) >= 6 and bool((margins < 0).all() and margins.min() > 30 * margins.max())
