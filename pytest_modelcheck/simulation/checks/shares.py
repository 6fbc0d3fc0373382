"""What the checks on a share of the replicates have in common."""

from dataclasses import dataclass

from ...result import Band, Picture, Series
from ..decision.looks import Verdict
from .sequential import SequentialCheck

SLACK = 0.5  # of a nominal error rate
AS_SHARE = "It is a share: write 0.95 for 95%."


@dataclass(frozen=True)
class ShareCheck(SequentialCheck):
    def text(self, value: float) -> str:
        return f"{100 * value:.3g}%"

    def within_reach(self, verdict: Verdict) -> str | None:
        return None

    def picture(self, verdict: Verdict, series: list[Series], band: Band, names: list[str]) -> Picture:
        nominal = Series("nominal", [-0.5, len(names) - 0.5], [verdict.evidence.ideal] * 2, "reference")
        return super().picture(
            verdict, [*series, nominal], band, ["the test"] if names == ["pvalue"] else names
        )
