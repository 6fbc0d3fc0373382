"""What a check reads from the replicates: named columns with a row each, where NaN marks a failed fit."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...errors import DeclarationError
from ..values import Floats
from .records import Replicates

_ROUNDING = 64 * np.finfo(float).eps


class Measurements(NamedTuple):
    """`missing` words a NaN for a message, given the column's name."""

    names: tuple[str, ...]
    values: Floats
    missing: str = "gave no finite estimate of {}"


Reader = Callable[[Replicates], Measurements]


def estimates(replicates: Replicates) -> Measurements:
    if replicates.estimate is None:
        if replicates.unmatched:
            raise DeclarationError(replicates.unmatched)
        remedy = (
            "Check a predictor with mc.learns_teacher() or mc.improves_with_data()."
            if replicates.first.predicts
            else "Return it too, as in mc.Fit(estimate, pvalue=...)."
        )
        raise DeclarationError(f"This check needs an estimate, and the fit gives none. {remedy}")
    return Measurements(replicates.names, replicates.estimate)


def truths(replicates: Replicates) -> Floats:
    if replicates.truth is None:
        raise DeclarationError(
            replicates.unmatched
            or "This check needs the true value of what the fit estimates: write mc.Study(..., truth=...)."
        )
    return replicates.truth


def errors(replicates: Replicates) -> Measurements:
    """Estimate less truth, and 0 where they differ only by rounding."""
    error = estimates(replicates).values - (truth := truths(replicates))
    size = np.abs(truth if truth.strides[0] else truth[:1])  # a fixed truth is one row, repeated
    if not size.all() and (others := size[size > 0]).size:
        size = np.where(size > 0, size, min(1, others.min()))  # a true 0 takes on the rounding of the rest
    rounding = _ROUNDING * size
    error[(error <= rounding) & (error >= -rounding)] = 0  # np.abs would copy a table that may be huge
    return Measurements(replicates.names, error)


def places(names: Sequence[str], among: Sequence[str]) -> list[int]:
    place = {name: column for column, name in enumerate(among)}
    return [place[name] for name in names]


def errors_or_estimates(replicates: Replicates) -> Measurements:
    """For their spread, which needs the truth only where that changes with the data."""
    return estimates(replicates) if replicates.truth is None else errors(replicates)
