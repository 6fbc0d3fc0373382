"""What the checks of a test have in common."""

import math
from dataclasses import dataclass

import numpy as np

from ...errors import DeclarationError, require_number
from ..decision.looks import Verdict
from ..engine.measurements import Measurements
from ..engine.records import Replicates
from .sequential import SequentialCheck
from .shares import SLACK, ShareCheck
from .wording import listed


def require_alpha(alpha: float) -> None:
    require_number("alpha", alpha, above=0, at_most=0.5, hint="It is a share: write 0.05 for 5%.")


@dataclass(frozen=True)
class FalseAlarmCheck(ShareCheck):
    """A share of false findings is at most 1.5 times `alpha`."""

    alpha: float = 0.05

    def __post_init__(self) -> None:
        require_alpha(self.alpha)
        super().__post_init__()

    @property
    def nominal(self) -> float:
        return self.alpha

    @property
    def allowed(self) -> tuple[float, float]:
        return -math.inf, (1 + SLACK) * self.alpha


def name_of_test(verdict: Verdict) -> str:
    return "the test" if verdict.evidence.names == ("pvalue",) else f"the test of {listed(verdict.about)}"


def pvalues(replicates: Replicates) -> Measurements:
    if (values := replicates.pvalue) is None:
        raise DeclarationError(
            "This check needs a p-value, and the fit gives none. Return mc.Fit(pvalue=...), or the whole "
            "result of a scipy.stats test or a statsmodels fit."
        )
    values = np.where((values >= 0) & (values <= 1 + 1e-9), values, np.nan)
    return Measurements(replicates.pvalue_names, values, "gave a p-value that is NaN or outside 0 to 1 ({})")


def pvalues_to_judge(replicates: Replicates, check: SequentialCheck, *, of_nulls: bool) -> Measurements:
    """Of a p-value for each parameter, those whose truth is always 0, or else the others."""
    measured = pvalues(replicates)
    if check.parameters is not None or measured.names != replicates.names or replicates.truth is None:
        return measured
    is_null = (replicates.truth[replicates.ok] == 0).all(axis=0)
    if not (columns := np.flatnonzero(is_null == of_nulls)).size:
        raise DeclarationError(
            f"{type(check).__name__} judges the parameters whose truth is {'0' if of_nulls else 'not 0'}, "
            "and there are none. Change the truth, or name the tests to judge with parameters=."
        )
    names = tuple(measured.names[column] for column in columns)
    return measured._replace(names=names, values=measured.values[:, columns])
