"""What the checks that climb through sizes have in common."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import ClassVar

from ...errors import DeclarationError, require_count
from ..decision.rule import (
    MOST_REPLICATES,
    WILD_FITS,
)
from ..engine.sampler import Sampler, Workload
from .base import StudyCheck

TOP = 4096  # times n
_USUAL_RUNGS = 3
_MOST_BYTES = 2**31  # of one data set


@dataclass(frozen=True)
class LadderCheck(StudyCheck):
    """For costly fits, `sizes` replaces the ladder and `replicates` fixes the fits on each rung."""

    typical_fits: ClassVar[int]
    sizes: Sequence[int] | None = field(default=None, kw_only=True)
    replicates: int | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.replicates is not None:
            self._set(
                replicates=require_count("replicates", self.replicates, at_least=5, at_most=MOST_REPLICATES)
            )
        if (given := self.sizes) is not None:
            sizes = tuple(require_count("a size", n) for n in given) if isinstance(given, Iterable) else ()
            if not sizes or any(small >= large for small, large in pairwise(sizes)):
                raise DeclarationError(f"sizes={given!r} must be a rising list, such as (100, 400, 1600).")
            self._set(sizes=sizes)

    def workload(self, parameters: int) -> Workload:
        if self.replicates:
            return Workload(self.replicates, typical=self.replicates * len(self.sizes or range(_USUAL_RUNGS)))
        return Workload(
            WILD_FITS, typical=self.typical_fits, cheaper="for a costly fit, set sizes= and replicates="
        )

    def ladder(self, sampler: Sampler, n: int, first: int) -> list[int]:
        """By fours from `first` times n. A cap well above the last of them is a rung too."""
        if self.sizes is not None:
            return [sampler.study.require_size("a size", size) for size in self.sizes]
        self.require_sizes_up_to(sampler.study, n, 16)
        top = min(TOP * n, max(16 * n, sampler.largest_size(n, _MOST_BYTES)))
        sizes = [size for step in range(7) if (size := first * n * 4**step) <= top]
        return [*sizes, top] if top >= 1.5 * sizes[-1] else sizes
