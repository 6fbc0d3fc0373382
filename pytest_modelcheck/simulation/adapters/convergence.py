"""Signs that an optimiser or a sampler did not finish its work. They are counted as warnings of the fit.

They are no failures: BFGS reports a loss of precision at many a good optimum, and the check itself shows
whether the estimates suffered. Each text is the same in every fit, so that the fits are counted together.
"""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..fit import Fit
from ..values import Floats, Values, as_floats

_MOST_R_HAT = 1.05  # the usual 1.01 would warn of most of the short chains that a simulation can afford
_LEAST_DRAWS = 8  # in a chain, for its halves to have a variance


def warn_unconverged(message: object) -> None:
    warnings.warn(f"the optimiser reports: {message}", RuntimeWarning, stacklevel=1)


def from_chains(chains: Mapping[str, Any], truth: Values | None, diverging: Any = None) -> Fit:
    """Each entry is shaped (chains, draws, ...). `diverging` flags the divergent transitions."""
    wanted = truth.names if truth and truth.names and set(truth.names) <= chains.keys() else chains
    arrays = {name: as_floats(chains[name]) for name in wanted}
    if diverging is not None and np.any(np.asarray(diverging)):
        warnings.warn("the sampler had divergent transitions", RuntimeWarning, stacklevel=1)
    if any(map(_mixes_poorly, arrays.values())):
        message = f"the chains mixed poorly: split R-hat is above {_MOST_R_HAT}"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
    draws = {name: array.reshape(-1, *array.shape[2:]) for name, array in arrays.items()}
    return Fit(draws=draws.get("", draws))


def _mixes_poorly(chains: Floats) -> bool:
    """Gelman and Rubin's R-hat, over the first and second halves of the chains."""
    if chains.shape[1] < _LEAST_DRAWS:
        return False
    half = chains.shape[1] // 2
    halves = np.concatenate([chains[:, :half], chains[:, -half:]])
    within = halves.var(axis=1, ddof=1).mean(axis=0)
    overall = within * (half - 1) / half + halves.mean(axis=1).var(axis=0, ddof=1)
    return bool(np.any(overall > _MOST_R_HAT**2 * within))
