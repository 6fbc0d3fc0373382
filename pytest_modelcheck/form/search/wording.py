"""How a claim and a breach of it are told to the user, in words and in a picture."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from ...result import Band
from ..evaluator import Mode
from ..graph.floats import Floats
from ..messages import aside, output_name, reproduce, setting, settings
from ..noise import MOST_NOISE, NOISES_FORGIVEN, for_each
from .claim import Claim

SomeClaim = TypeVar("SomeClaim", bound=Claim, covariant=True)


def to_within(**tolerances: float) -> str:
    """The end of a statement, as in `, to rtol=0.01`. Tolerances of 0 are left out."""
    given = [f"{name}={value:g}" for name, value in tolerances.items() if value]
    return f", to {' and '.join(given)}" if given else ""


@dataclass(frozen=True)
class Breach:
    """One trial that breaks a claim at this `element` of the output. Each block has a single row."""

    stencil: list[Floats]
    outputs: list[Floats]
    element: int

    @property
    def points(self) -> list[Floats]:
        return [block[0] for block in self.stencil]

    @property
    def values(self) -> list[float]:
        """That element of the output at each point."""
        return [float(block[0, self.element]) for block in self.outputs]


@dataclass(frozen=True)
class Finding:
    """A broken claim in the user's terms. The last of `points` is the witness."""

    headline: str
    evidence: Sequence[str]
    points: Sequence[Floats]
    element: int = 0
    axis: int | None = None


class Wording(Generic[SomeClaim]):
    """`statement` is the first line of a pass. The rest has plain defaults, which a check may improve on."""

    # The picture's allowed range, its preferred column, and the columns that it cannot vary.
    bands: Sequence[Band] = ()
    axis: int | None = None
    tied: Collection[int] = ()
    # The label and the scale of `heights`, where they are not the output.
    drawn_as = ""
    is_drawn_in_logs = False
    # Whether a failure says if the formula is at fault, or only its evaluation in floats.
    tells_cause = True

    def __init__(self, claim: SomeClaim, statement: str) -> None:
        self.claim, self.context, self.statement = claim, claim.context, statement

    def finding(self, breach: Breach) -> Finding:
        """A breach in words. A breakdown of the model never comes here."""
        evidence = f"{self.place(breach.points[-1])} gives {breach.values[-1]:.6g}"
        return Finding(f"it is not true that {self.statement}", [evidence], breach.points, breach.element)

    def reproduce(self, points: Sequence[Floats]) -> str:
        """The line with the calls that show a finding at these points."""
        return reproduce(self.context, *points)

    def remarks(self) -> list[str]:
        """Lines to add to a pass."""
        return []

    def drawn_at(self, points: Floats) -> Floats:
        """The points that the picture shows, for these points along its axis."""
        return points

    def heights(self, points: Floats, mode: Mode) -> Floats:
        """The picture's curve."""
        return self.claim.subject.values(points, mode)

    def references(self, points: Floats) -> dict[str, Floats]:
        """The curves that it is compared with, by label."""
        return {}

    def if_slight(self, breach: Breach, option: str) -> list[str]:
        """Advice for a breach that is small enough to be the error of a solver that the model calls."""
        noise = self.claim.noises[0]
        amount = -self.claim.slack(breach.stencil, breach.outputs, "real")[0][0, breach.element]
        usual = max(*np.abs(breach.values), for_each(noise.largest, breach.element + 1)[-1])
        if not (0 < amount < NOISES_FORGIVEN * MOST_NOISE * usual and noise.calls_solver):
            return []
        return [f"that is a breach of {amount:.2g}: if the solver's tolerance explains it, set {option}"]

    def name(self, breach: Breach) -> str:
        """What to call the output that breaks the claim."""
        return output_name(self.context.model, breach.element, breach.outputs[0].shape[1])

    def along(self, points: list[Floats], values: list[str], axis: int) -> str:
        """The model's values at points that differ in one column."""
        space = self.context.space
        calls = [f"{setting(space, p, axis)} gives {text}" for p, text in zip(points, values, strict=True)]
        return ", ".join(calls) + aside(self.place(points[0], without=axis))

    def place(self, point: Floats, without: int | None = None) -> str:
        """The free arguments at a point, as in `x = 1, y = 2`."""
        free = np.flatnonzero(self.context.box.free)
        return settings(self.context.space, point, (column for column in free if column != without))
