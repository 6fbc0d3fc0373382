"""Tell what kind of thing a fit has returned."""

from typing import Any

import numpy as np

from ...errors import DeclarationError
from ..fit import Fit
from ..values import Values, as_floats, named_entries, squeezed
from .distributions import FittedDistribution
from .libraries import reader_of
from .objects import estimates_of
from .predictors import predictor_of

_PLAIN = (float, int, np.ndarray, np.generic, list)


def as_fit(output: Any, truth: Values | None = None, level: float = 0.95, explicit: bool = True) -> Fit:
    """`truth` picks among the things that a fitted object could mean. `explicit`: the user wrote it."""
    if isinstance(output, Fit):
        return output
    if isinstance(output, _PLAIN) or type(output) is dict:
        return Fit(output)
    if output is None:
        raise DeclarationError("fit returned None. Return the estimate, the fitted model or an mc.Fit.")
    if type(output) is tuple:
        return _from_tuple(output, truth)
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


def _from_tuple(output: tuple[Any, ...], truth: Values | None) -> Fit:
    if truth and len(truth.names) == len(output) > 1 and (blocks := _by_shape(output, truth)):
        return Fit(blocks)
    if len(output) > 1 and isinstance(first := output[0], np.ndarray):
        if first.ndim == 1 and getattr(output[1], "shape", None) == (first.size, first.size):
            return Fit(first, se=np.sqrt(output[1].diagonal()))  # curve_fit, polyfit(cov=True)
        if len(output) in (4, 5) and isinstance(output[2], int | np.integer):
            return Fit(first)  # lstsq, polyfit(full=True)
    return Fit(output)


def _by_shape(parts: tuple[Any, ...], truth: Values) -> dict[str, Any] | None:
    """The parts of `return weights, bias` under the names of the truth's entries of the same shapes."""
    shapes = [squeezed(shape) for _, shape in truth.layout]
    if not any(shapes):
        return None
    try:
        given = [squeezed(as_floats(part).shape) for part in parts]
    except TypeError:
        return None
    if sorted(given) != sorted(shapes):
        return None
    # Both sorts are stable, so parts of one shape pair up in order.
    wanted, found = (sorted(range(len(parts)), key=each.__getitem__) for each in (shapes, given))
    return {truth.names[name]: parts[part] for name, part in zip(wanted, found, strict=True)}
