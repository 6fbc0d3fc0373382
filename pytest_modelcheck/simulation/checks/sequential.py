"""What the checks that look at more and more replicates at one size have in common."""

import math
from abc import abstractmethod
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar

import numpy as np

from ...errors import DeclarationError, require_count
from ...result import Band, Picture, Result, Series, Status, Table
from ..decision.looks import Verdict, verdicts
from ..decision.rule import LEAST_FITS, LOOKS, MOST_REPLICATES, WILD_FITS, Evidence
from ..engine.sampler import Sampler, Workload
from ..values import Floats
from .base import StudyCheck
from .wording import MOST_SHOWN, figure, listed, rules_out

NO_WAIT = f"replicates={LEAST_FITS} does without the wait for rare wild fits"


@dataclass(frozen=True)
class SequentialCheck(StudyCheck):
    """`replicates` takes one look at that many, for a costly fit, and waives the wait for rare wild fits."""

    quantity: ClassVar[str]
    preposition: ClassVar[str] = "of"
    # The log of a mean loss is far from normal under heavy tails, where further looks add false passes.
    looks_halfway: ClassVar[bool] = True
    least_replicates: ClassVar[int] = LEAST_FITS
    replicates: int | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.replicates is not None:
            count = require_count(
                "replicates", self.replicates, at_least=self.least_replicates, at_most=MOST_REPLICATES
            )
            self._set(replicates=count)

    @abstractmethod
    def evidence(self, sampler: Sampler, n: int, count: int) -> Evidence:
        """What the first `count` replicates show."""

    @abstractmethod
    def finding(self, verdict: Verdict) -> str:
        """The first line of the message."""

    @abstractmethod
    def within_reach(self, verdict: Verdict) -> str | None:
        """A looser claim that the evidence already shows."""

    def shown(self, values: Floats) -> Floats:
        """The statistic on the scale that the user thinks in."""
        return values

    def text(self, value: float) -> str:
        return figure(value)

    def picture(self, verdict: Verdict, series: list[Series], band: Band, names: list[str]) -> Picture:
        """The plot of the estimates in `series`, which has a place for each of `names`."""
        return Picture("", self.quantity, series, [band], categories=names)

    def never_varied(self, name: str) -> str:
        return f"{name} has not varied so far: if it is held fixed, leave it out with parameters="

    def confirm(self, verdict: Verdict, sampler: Sampler) -> None:
        """Called on a pass. It raises `Stop` if the check could not have failed."""

    def explained(self, result: Result, verdict: Verdict, sampler: Sampler) -> Result:
        """The result with whatever more this check can say. It may fit more only after a failure."""
        return result

    @property
    def last_look(self) -> int:
        return self.replicates or LOOKS[-1]

    def workload(self, parameters: int) -> Workload:
        return self.fixed_workload or Workload()

    @property
    def fixed_workload(self) -> Workload | None:
        return Workload(self.replicates) if self.replicates else None

    def require_replicates(self, least: int, otherwise: str = "allow a wider tolerance") -> None:
        """Refuse a `replicates` on which even an ideal fit cannot pass."""
        if self.replicates and self.replicates < least:
            typical = max(least, self._with(replicates=None).workload(1).typical)
            raise DeclarationError(
                f"{type(self).__name__} can never pass on replicates={self.replicates}: it needs at least "
                f"{least:,}, and typically {typical:,}. Leave out replicates=, or {otherwise}."
            )

    def glance(self, sampler: Sampler, n: int) -> float:
        return float(self.evidence(sampler, n, LOOKS[0]).tolerance_used.max())

    def judge(self, sampler: Sampler, n: int) -> Result:
        for verdict in verdicts(
            partial(self._look, sampler, n), n, self.replicates, halfway=self.looks_halfway
        ):
            sampler.so_far = partial(self._result, verdict)
            sampler.suspects_a_fault = bool(verdict.evidence.outside.any())
        if verdict.status is Status.passed:
            self.confirm(verdict, sampler)
        return self.explained(self._result(verdict), verdict, sampler)

    def _look(self, sampler: Sampler, n: int, count: int) -> Evidence:
        evidence = replace(self.evidence(sampler, n, count), truths=self.truths)
        return replace(evidence, to_pass=np.zeros_like(evidence.to_pass)) if self.replicates else evidence

    def _result(self, verdict: Verdict) -> Result:
        evidence, column = verdict.evidence, verdict.column
        columns = (evidence.value, evidence.low, evidence.high, evidence.floor, evidence.ceiling)
        numbers = np.array([self.shown(each) for each in columns]).T
        value, low, high, floor, ceiling = map(self.text, numbers[column])
        allowed = f"{floor} to {ceiling}" if np.isfinite(evidence.floor[column]) else f"up to {ceiling}"
        if np.isinf(evidence.ceiling[column]):
            allowed = f"{floor} or more"
        seen = value if low == high else f"{value} (from {low} to {high})"
        if np.isfinite(evidence.low[column]) != np.isfinite(evidence.high[column]):
            seen = f"at least {low}" if np.isfinite(evidence.low[column]) else f"at most {high}"
        several = len(evidence.names) > 1
        whose = f" {self.preposition} {verdict.name}" if several else ""
        lines = [
            self.finding(verdict),
            f"{self.quantity}{whose}: {seen}, allowed {allowed}; {evidence.count:,} replicates",
        ]
        if verdict.status is Status.failed and (others := int(evidence.fails.sum()) - 1):
            lines.append(
                f"also failing: {listed([evidence.names[k] for k in verdict.order[1 : others + 1]])}"
            )
        if verdict.status is Status.inconclusive:
            lines += self._way_forward(verdict)
        elif self.replicates and verdict.status is Status.passed:
            lines.append(rules_out(self.replicates))
        top = verdict.order[:MOST_SHOWN]
        rows = [[evidence.names[k], *map(self.text, numbers[k, :3])] for k in top]
        by_name = {
            name: dict(zip(("value", "low", "high"), row[:3], strict=True))
            for name, row in zip(evidence.names, numbers.tolist(), strict=True)
        }
        return Result(
            verdict.status,
            "\n".join(lines),
            picture=self._picture(verdict, sorted(top), numbers),
            table=Table(["", self.quantity, "from", "to"], rows) if several else None,
            details={
                "n": verdict.n,
                "replicates": evidence.count,
                "parameters": by_name,
                "tolerance_used": float(evidence.tolerance_used.max()),
            },
        )

    def _way_forward(self, verdict: Verdict) -> list[str]:
        evidence, column = verdict.evidence, verdict.column
        if math.isinf(evidence.to_judge[column]):
            return [self.never_varied(verdict.name)]
        needed = evidence.count_needed(column)
        if evidence.count < evidence.to_judge[column] > WILD_FITS:
            return [
                f"a few extreme fits rule the result, so a verdict needs at least "
                f"{needed - evidence.count:,.0f} more replicates, and the moments it rests on may not exist",
                "look for wild fits, or try a larger n",
            ]
        if evidence.count < LEAST_FITS and not self.replicates:
            return []  # so few say less of what a pass takes than the sampler's forecast does
        more = f"about {needed - evidence.count:,.0f}" if needed < 1e7 else "millions"
        lines = [f"if it stays there, a verdict needs {more} more replicates"]
        if evidence.count >= self.last_look and needed < 1e6:
            lines[0] += f": ask for them with replicates={2 * math.ceil(needed / 100) * 100}"
        if not self.replicates and evidence.inside[column]:
            lines.append(f"they only guard against rare wild fits: replicates={evidence.count} does without")
        elif looser := self.within_reach(verdict):
            how = f", with replicates={evidence.count}" if evidence.count < evidence.to_pass.max() else ""
            lines.append(f"{looser} could be shown now{how}")
        return lines

    def _picture(self, verdict: Verdict, columns: list[int], numbers: Floats) -> Picture:
        value, low, high, floor, ceiling = numbers[columns].T.tolist()
        names = [verdict.evidence.names[column] for column in columns]
        points = Series(f"at n = {verdict.n:,}", list(range(len(names))), value, "points", low, high)
        return self.picture(verdict, [points], Band("allowed", floor[0], ceiling[0]), names)
