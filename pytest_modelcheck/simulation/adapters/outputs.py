"""Tell what kind of thing a fit has returned."""

from typing import Any

import numpy as np

from ...errors import DeclarationError
from ..fit import Fit
from ..values import Values, named_entries
from .distributions import FittedDistribution
from .libraries import reader_of
from .objects import estimates_of
from .polynomials import by_power
from .predictors import predictor_of
from .tuples import from_tuple, is_bare_tuple

_PLAIN = (float, int, np.ndarray, np.generic, list)


def as_fit(output: Any, truth: Values | None = None, level: float = 0.95, explicit: bool = True) -> Fit:
    """`truth` picks among the things that a fitted object could mean. `explicit`: the user wrote it."""
    if isinstance(output, Fit):
        return output
    if isinstance(output, _PLAIN) or type(output) is dict:
        return by_power(Fit(output), truth)
    if output is None:
        raise DeclarationError("fit returned None. Return the estimate, the fitted model or an mc.Fit.")
    if is_bare_tuple(output):
        if len(output) == 2 and hasattr(output[1], "converged") and hasattr(output[1], "root"):
            return as_fit(output[1], truth, level, explicit)  # brentq and newton, with full_output=True
        return by_power(from_tuple(output, truth), truth)
    if isinstance(output, FittedDistribution):
        return Fit(output.against(truth))
    if (read := reader_of(output.__class__)) and (fit := read(output, truth, level)):
        return fit
    predict, entries = predictor_of(output), named_entries(output)
    if predict is None and (
        entries is not None or hasattr(output, "__array__") or hasattr(output, "__float__")
    ):
        return Fit(output, pvalue=(entries or {}).get("pvalue", getattr(output, "pvalue", None)))
    estimate = estimates_of(output, truth, explicit)
    pvalue = getattr(output, "pvalue", None)
    if estimate is None and predict is None and pvalue is None:
        raise DeclarationError(
            f"fit returned a {type(output).__name__}, which holds no estimate that is known here. Return a "
            "number, an array, a dict or an mc.Fit, or name its attributes in Study(..., truth={...})."
        )
    return Fit(estimate, pvalue=pvalue, predict=predict)
