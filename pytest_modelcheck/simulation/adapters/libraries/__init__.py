"""A reader for each library's results. To add a library, write its module and give it a row here."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from ...fit import Fit
from ...values import Values
from . import arviz, doubleml, emcee, lifelines, linearmodels, lmfit, numpyro, pandas, scipy, statsmodels

# From a result, the truth and the level of intervals. None for a result that the reader does not know.
Reader = Callable[[Any, Values | None, float], Fit | None]

# By the package that defines a result's class or one of its bases. The first row that applies wins.
_READERS: dict[str, Reader] = {
    "arviz": arviz.read,
    "xarray": arviz.read,
    "numpyro": numpyro.read,
    "emcee": emcee.read,
    "doubleml": doubleml.read,
    "linearmodels": linearmodels.read,
    "lmfit": lmfit.read,
    "lifelines": lifelines.read,
    "statsmodels": statsmodels.read,
    "scipy": scipy.read,
    "pandas": pandas.read,
}


@lru_cache(maxsize=64)
def reader_of(kind: type) -> Reader | None:
    packages = {base.__module__.partition(".")[0] for base in kind.__mro__}
    return next((read for package, read in _READERS.items() if package in packages), None)
