"""What the checks of a test read from the fits."""

import numpy as np

from ...errors import DeclarationError, require_number
from ..decision.looks import Verdict
from ..engine.measurements import Measurements
from ..engine.records import Replicates
from .sequential import SequentialCheck
from .wording import listed


def require_alpha(alpha: float) -> None:
    require_number("alpha", alpha, above=0, at_most=0.5, hint="It is a share: write 0.05 for 5%.")


def name_of_test(verdict: Verdict) -> str:
    return "the test" if verdict.evidence.names == ("pvalue",) else f"the test of {listed(verdict.about)}"


def pvalues_to_judge(replicates: Replicates, check: SequentialCheck, *, of_nulls: bool) -> Measurements:
    pvalues, names, kind = replicates.pvalue, replicates.pvalue_names, type(check).__name__
    if pvalues is None:
        raise DeclarationError(
            f"{kind} needs a p-value, and the fit gives none. Return mc.Fit(pvalue=...), or the whole "
            "result of a scipy.stats test or a statsmodels fit."
        )
    pvalues = np.where((pvalues >= 0) & (pvalues <= 1 + 1e-9), pvalues, np.nan)
    if check.parameters is None and names == replicates.names and replicates.first.truth is not None:
        columns = np.flatnonzero((replicates.first.truth == 0) == of_nulls)
        if not columns.size:
            raise DeclarationError(
                f"{kind} judges the parameters whose truth is {'0' if of_nulls else 'not 0'}, and there are "
                "none. Change the truth, or name the tests to judge with parameters=."
            )
        names, pvalues = tuple(names[column] for column in columns), pvalues[:, columns]
    return Measurements(names, pvalues, "gave a p-value that is NaN or outside 0 to 1 ({})")
