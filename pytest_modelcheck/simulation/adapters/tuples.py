"""A bare tuple: several estimates, or one of the results that numpy and scipy return in that form."""

from typing import Any

import numpy as np

from ..fit import Fit
from ..values import Floats, Values, as_floats, squeezed
from .convergence import warn_unconverged

_SOLVED = (1, 2, 3, 4)  # MINPACK's flags for a solution
_MOMENTS = ("mean", "cov")


class _Leastsq(tuple[Any, ...]):
    """What `scipy.optimize.leastsq` returns."""


class _Moments(tuple[Any, ...]):
    """The mean and covariance of the data themselves, as from `multivariate_normal.fit`."""


def recognised(output: tuple[Any, ...], data: Any, *, calls_leastsq: bool) -> tuple[Any, ...]:
    """The same tuple, marked if its second part looks like the covariance of an estimate but is not."""
    if not (len(output) in (2, 5) and isinstance(output[0], np.ndarray)):
        return output
    if calls_leastsq and isinstance(output[-1], int | np.integer):
        return _Leastsq(output)
    return _Moments(output) if len(output) == 2 and _are_moments(*output, data) else output


def _are_moments(first: Floats, second: Any, data: Any) -> bool:
    """A mean varies n times less than the data do, so a factor of the root of n tells them apart."""
    if not _is_covariance_of(first, second) or getattr(data, "shape", ())[1:] != first.shape:
        return False
    try:
        rows = as_floats(data)
    except TypeError:
        return False
    variances = np.nanvar(rows, axis=0)
    is_central = (first - np.nanmean(rows, axis=0)) ** 2 <= variances
    return bool(np.all(is_central & (second.diagonal() * len(rows) ** 0.5 > variances)))


def _is_covariance_of(first: Floats, second: Any) -> bool:
    return first.ndim == 1 and getattr(second, "shape", None) == (first.size, first.size)


def is_bare_tuple(output: Any) -> bool:
    return type(output) in (tuple, _Leastsq, _Moments)


def from_tuple(output: tuple[Any, ...], truth: Values | None) -> Fit:
    if isinstance(output, _Leastsq):
        return _from_leastsq(output)
    if truth and len(truth.names) == len(output) > 1 and (blocks := _by_shape(output, truth)):
        return Fit(blocks)
    if isinstance(output, _Moments):
        if truth and truth.names and set(truth.names) <= set(_MOMENTS):
            return Fit(dict(zip(_MOMENTS, output, strict=True)))
        return Fit(output if truth and truth.numbers.size > output[0].size else output[0])
    if len(output) > 1 and isinstance(first := output[0], np.ndarray):
        if _is_covariance_of(first, output[1]):
            return Fit(first, se=np.sqrt(output[1].diagonal()))  # curve_fit, polyfit(cov=True)
        if len(output) in (4, 5) and isinstance(output[2], int | np.integer):
            return Fit(first)  # lstsq, polyfit(full=True)
    return Fit(output)


def _from_leastsq(output: tuple[Any, ...]) -> Fit:
    estimate, flag = output[0], output[-1]
    if flag not in _SOLVED:
        warn_unconverged(f"no solution was found (ier={flag})")
    if len(output) == 2:
        return Fit(estimate)
    covariance, residuals = output[1], output[2]["fvec"]
    if covariance is None or residuals.size <= estimate.size:
        return Fit(estimate, se=np.full(estimate.shape, np.inf))  # as curve_fit has it
    # `cov_x` is for residuals of variance 1.
    variance = np.sum(residuals**2) / (residuals.size - estimate.size)
    return Fit(estimate, se=np.sqrt(variance * covariance.diagonal()))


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
