"""Columns that a fit centres or scales itself, and then hands to its library under their old names.

The library's predictions are then for such columns too, so they must be asked with them.
"""

from typing import Any

import numpy as np

from ..data.cells import Path, columns_of, is_numeric, with_columns
from ..values import Floats, Probe, as_floats
from .pipelines import linear_form
from .regression import optional

_ROUNDING = 1e-9
_Lines = dict[Path, tuple[float, float]]  # the slope and offset that take a column to the fit's own


def as_the_fit_takes_it(probe: Probe, output: Any, data: Any) -> Probe:
    """The probe, its features changed as the fit is seen to have changed those of its `data`."""
    X, y = data
    columns = {path: as_floats(column) for path, column in columns_of(X).items() if is_numeric(column)}
    lines = optional(lambda: _from_design(output, columns) or _from_intercept(output, columns, y), {})
    given = columns_of(probe.X)
    changes = {path: slope * given[path] + offset for path, (slope, offset) in lines.items()}
    return probe._replace(X=with_columns(probe.X, changes))


def _from_design(output: Any, columns: dict[Path, Floats]) -> _Lines:
    """statsmodels keeps the columns that it was fitted on."""
    if (design := getattr(getattr(output, "model", None), "exog", None)) is None:
        return {}
    lines: _Lines = {}
    for name, fitted in zip(output.model.exog_names, design.T, strict=False):
        given = columns.get((name,))
        if given is not None and given.shape == fitted.shape and np.ptp(given) and (given != fitted).any():
            slope, offset = np.polyfit(given, fitted, 1)
            if np.abs(slope * given + offset - fitted).max() <= _ROUNDING * np.abs(fitted).max():
                lines[name,] = slope, offset
    return lines


def _from_intercept(output: Any, columns: dict[Path, Floats], y: Any) -> _Lines:
    """The intercept of a line is the mean of y only if its columns were centred."""
    if (linear := linear_form(output)) is None or linear.intercept is None:
        return {}
    if not np.allclose(linear.intercept, as_floats(y).mean(axis=0), rtol=_ROUNDING, atol=0):
        return {}
    return {path: (1.0, -float(column.mean())) for path, column in columns.items()}
