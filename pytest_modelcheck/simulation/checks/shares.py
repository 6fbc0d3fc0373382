"""What the checks on a share of the replicates have in common."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from ...result import Band, Picture, Series
from ..decision.forecast import typical_share_count
from ..decision.looks import Verdict
from ..decision.rule import count_to_reach_share
from ..engine.sampler import Workload
from ..values import Floats
from .sequential import SequentialCheck

SLACK = 0.5  # of a nominal error rate
_MOST_POINTS = 0.03  # so that 80% intervals that cover 73% do not pass
AS_SHARE = "It is a share: write 0.95 for 95%."


def default_tolerance(share: float) -> float:
    """How far a share of successes may be from the one that is promised."""
    return min(SLACK * (1 - share), _MOST_POINTS)


@dataclass(frozen=True)
class ShareCheck(SequentialCheck):
    """A subclass validates its own arguments first, since `allowed` is needed to validate `replicates`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.replicates:
            self.require_replicates(count_to_reach_share(self.allowed, self.nominal), "make a looser claim")

    @property
    @abstractmethod
    def nominal(self) -> float:
        """The share that is promised."""

    @property
    @abstractmethod
    def allowed(self) -> tuple[float, float]:
        """The range of the share. The end of a one-sided claim is infinite."""

    def columns(self, parameters: int) -> int:
        """How many shares are judged."""
        return parameters

    def looser(self, fits: int, parameters: int) -> str:
        """The claim that so many fits typically show, if this check has a looser one."""
        return ""

    def workload(self, parameters: int) -> Workload:
        return self.fixed_workload or Workload(
            typical=typical_share_count(self.allowed, self.nominal, self.columns(parameters)),
            looser=lambda fits: self.looser(fits, parameters),
        )

    def shown(self, values: Floats) -> Floats:
        return np.clip(values, 0, 1)

    def text(self, value: float) -> str:
        return f"{100 * value:.3g}%"

    def seen(self, verdict: Verdict) -> str:
        """The share that the finding is about: for a pass, that of every parameter."""
        values = (
            verdict.evidence.value if len(verdict.about) > 1 else verdict.evidence.value[[verdict.column]]
        )
        return " to ".join(dict.fromkeys(map(self.text, (values.min(), values.max()))))

    def within_reach(self, verdict: Verdict) -> str | None:
        return None

    def picture(self, verdict: Verdict, series: list[Series], band: Band, names: list[str]) -> Picture:
        nominal = Series("nominal", [-0.5, len(names) - 0.5], [self.nominal] * 2, "reference")
        return super().picture(
            verdict, [*series, nominal], band, ["the test"] if names == ["pvalue"] else names
        )
