"""The results of lmfit."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ...fit import Fit
from ...values import Values, as_floats
from ..convergence import warn_unconverged
from ..predictors import as_matrix, select


def read(result: Any, truth: Values | None, level: float) -> Fit | None:
    if not isinstance(given := getattr(result, "params", result), Mapping):
        return None
    if not getattr(result, "success", True) or getattr(result, "aborted", False):
        warn_unconverged(getattr(result, "message", "no convergence"))
    asked = truth.names if truth else []
    true = dict(zip(asked, truth.numbers.tolist(), strict=False)) if truth else {}
    # A parameter that is held at its true value is not being estimated.
    kept = {
        name: each
        for name, each in given.items()
        if each.vary or (name in true and (each.expr or each.value != true[name]))
    }
    if truth and truth.terms is None:
        kept |= {name: given[name] for name in asked if name in given}
    return Fit(
        {name: each.value for name, each in kept.items()},
        se={name: np.nan if each.stderr is None else each.stderr for name, each in kept.items()},
        predict=partial(_lmfit_predictions, result) if hasattr(result, "model") else None,
    )


def _lmfit_predictions(result: Any, features: Any) -> Any:
    names = [name for name in result.model.independent_vars if np.ndim(result.userkws.get(name))]
    table = select(features, names)
    if table is None:
        return result.eval(**{names[0]: np.squeeze(as_floats(as_matrix(features)))})
    return result.eval(**{name: np.asarray(table[name]) for name in names})
