"""The common scipy.stats distributions, written in the graph's operations."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import special as sp

from .proxies import where
from .recording import active, call_library
from .stand_ins import when_traced

Formula = Callable[..., Any]


@dataclass(frozen=True)
class Family:
    """A distribution at location 0 and scale 1. Each formula takes the variable, then the shapes."""

    log_density: Formula
    cdf: Formula
    sf: Formula
    ppf: Formula | None = None
    shapes: tuple[str, ...] = ()
    support: tuple[float, float] = (-math.inf, math.inf)
    discrete: bool = False
    valid: Formula | None = None


def _t_tail(x: Any, df: Any) -> Any:
    half = sp.betainc(df / 2, 0.5, df / (df + x * x)) / 2
    return where(x > 0, half, 1 - half)


def _gamma_log_density(x: Any, a: Any) -> Any:
    return sp.xlogy(a - 1, x) - x - sp.gammaln(a)


def _laplace_tail(x: Any) -> Any:
    return where(x > 0, np.exp(-x) / 2, 1 - np.exp(x) / 2)


def _normal_log_density(x: Any) -> Any:
    return -x * x / 2 - np.log(x * 0 + math.tau) / 2


_HALF_LINE = (0, math.inf)

FAMILIES = {
    "norm": Family(_normal_log_density, sp.ndtr, lambda x: sp.ndtr(-x), sp.ndtri),
    "logistic": Family(
        lambda x: sp.log_expit(x) + sp.log_expit(-x), sp.expit, lambda x: sp.expit(-x), sp.logit
    ),
    "laplace": Family(lambda x: -abs(x) - math.log(2), lambda x: _laplace_tail(-x), _laplace_tail),
    "cauchy": Family(
        lambda x: -np.log(math.pi * (1 + x * x)),
        lambda x: np.arctan2(1, -x) / math.pi,
        lambda x: np.arctan2(1, x) / math.pi,
    ),
    "gumbel_r": Family(
        lambda x: -x - np.exp(-x),
        lambda x: np.exp(-np.exp(-x)),
        lambda x: -np.expm1(-np.exp(-x)),
        lambda q: -np.log(-np.log(q)),
    ),
    "uniform": Family(lambda x: x * 0, lambda x: x, lambda x: 1 - x, lambda q: q, support=(0, 1)),
    "expon": Family(
        lambda x: -x,
        lambda x: -np.expm1(-x),
        lambda x: np.exp(-x),
        lambda q: -np.log1p(-q),
        support=_HALF_LINE,
    ),
    "t": Family(
        lambda x, df: -sp.betaln(df / 2, 0.5) - np.log(df) / 2 - (df + 1) / 2 * np.log1p(x * x / df),
        lambda x, df: _t_tail(-x, df),
        _t_tail,
        shapes=("df",),
    ),
    "lognorm": Family(
        lambda x, s: where(x == 0, -math.inf, _normal_log_density(np.log(x) / s) - np.log(s * x)),
        lambda x, s: sp.ndtr(np.log(x) / s),
        lambda x, s: sp.ndtr(-np.log(x) / s),
        lambda q, s: np.exp(s * sp.ndtri(q)),
        ("s",),
        _HALF_LINE,
    ),
    "weibull_min": Family(
        lambda x, c: np.log(c) + sp.xlogy(c - 1, x) - x**c,
        lambda x, c: -np.expm1(-(x**c)),
        lambda x, c: np.exp(-(x**c)),
        lambda q, c: (-np.log1p(-q)) ** (1 / c),
        ("c",),
        _HALF_LINE,
    ),
    "pareto": Family(
        lambda x, b: np.log(b) - (b + 1) * np.log(x),
        lambda x, b: 1 - x**-b,
        lambda x, b: x**-b,
        lambda q, b: (1 - q) ** (-1 / b),
        ("b",),
        (1, math.inf),
    ),
    "gamma": Family(
        _gamma_log_density,
        lambda x, a: sp.gammainc(a, x),
        lambda x, a: sp.gammaincc(a, x),
        shapes=("a",),
        support=_HALF_LINE,
    ),
    "chi2": Family(
        lambda x, df: _gamma_log_density(x / 2, df / 2) - math.log(2),
        lambda x, df: sp.gammainc(df / 2, x / 2),
        lambda x, df: sp.gammaincc(df / 2, x / 2),
        shapes=("df",),
        support=_HALF_LINE,
    ),
    "beta": Family(
        lambda x, a, b: sp.xlogy(a - 1, x) + sp.xlog1py(b - 1, -x) - sp.betaln(a, b),
        lambda x, a, b: sp.betainc(a, b, x),
        lambda x, a, b: sp.betainc(b, a, 1 - x),
        shapes=("a", "b"),
        support=(0, 1),
    ),
    "poisson": Family(
        lambda k, mu: sp.xlogy(k, mu) - mu - sp.gammaln(k + 1),
        lambda k, mu: sp.gammaincc(k + 1, mu),
        lambda k, mu: sp.gammainc(k + 1, mu),
        shapes=("mu",),
        support=_HALF_LINE,
        discrete=True,
        valid=lambda mu: mu >= 0,
    ),
    "binom": Family(
        lambda k, n, p: where(
            k > n,
            -math.inf,
            sp.xlogy(k, p) + sp.xlog1py(n - k, -p) - sp.betaln(k + 1, n - k + 1) - np.log(n + 1),
        ),
        lambda k, n, p: where(k >= n, 1, sp.betainc(n - k, k + 1, 1 - p)),
        lambda k, n, p: where(k >= n, 0, sp.betainc(k + 1, n - k, p)),
        shapes=("n", "p"),
        support=_HALF_LINE,
        discrete=True,
        valid=lambda n, p: (n >= 0) & (np.floor(n) == n) & (p >= 0) & (p <= 1),
    ),
    "nbinom": Family(
        lambda k, n, p: n * np.log(p) + sp.xlog1py(k, -p) - sp.betaln(k + 1, n) - np.log(n + k),
        lambda k, n, p: sp.betainc(n, k + 1, p),
        lambda k, n, p: sp.betainc(k + 1, n, 1 - p),
        shapes=("n", "p"),
        support=_HALF_LINE,
        discrete=True,
        valid=lambda n, p: (n > 0) & (p > 0) & (p <= 1),
    ),
}

_METHODS = ("pdf", "logpdf", "pmf", "logpmf", "cdf", "logcdf", "sf", "logsf", "ppf")


class Distribution:
    """Stands in for one of scipy's distributions, frozen or not."""

    def __init__(self, original: Any, *frozen: Any, **frozen_by_name: Any) -> None:
        self._original = original
        self._frozen, self._frozen_by_name = frozen, frozen_by_name

    def __call__(self, *args: Any, **options: Any) -> "Distribution":
        return Distribution(self._original, *args, **options)

    def __getattr__(self, name: str) -> Any:
        if name not in _METHODS:
            if not (self._frozen or self._frozen_by_name):
                return getattr(self._original, name)
            return getattr(call_library(self._original, *self._frozen, **self._frozen_by_name), name)
        either = when_traced(
            getattr(self._original, name), partial(_compute, FAMILIES[self._original.name], name)
        )

        def call(*args: Any, **options: Any) -> Any:
            at = args or [options.pop(variable) for variable in "xkq" if variable in options]
            return either(*at, *self._frozen, **options, **self._frozen_by_name)

        return call


def stand_in(value: Any) -> Distribution | None:
    """The stand-in for a distribution that we know."""
    from scipy import stats

    original = getattr(value, "dist", value)
    name = getattr(original, "name", None)
    if not isinstance(name, str) or name not in FAMILIES or type(original) is not type(getattr(stats, name)):
        return None
    return Distribution(original) if original is value else Distribution(original, *value.args, **value.kwds)


def _compute(family: Family, method: str, *args: Any, **options: Any) -> Any:
    active().is_surrogate = True
    variable = "q" if method == "ppf" else "k" if family.discrete else "x"
    given = dict(zip([variable, *family.shapes, "loc", "scale"], args, strict=False)) | options
    shapes = [given[name] for name in family.shapes]
    x, loc, scale = given[variable], given.get("loc", 0), given.get("scale", 1)
    if method != "ppf":
        value = _standard(family, method, (x - loc) / scale, shapes)
        value = value / scale if method == "pdf" else value - np.log(scale) if method == "logpdf" else value
    elif family.ppf is None:
        active().refuse("it calls ppf, which has no closed form")
    else:
        value = loc + scale * where((x >= 0) & (x <= 1), family.ppf(x, *shapes), math.nan)
    conditions = [family.valid(*shapes)] if family.valid else [shape > 0 for shape in shapes]
    for condition in [*conditions, scale > 0]:
        value = where(condition, value, math.nan)
    return value


def _standard(family: Family, method: str, x: Any, shapes: list[Any]) -> Any:
    low, high = family.support
    if method in ("logcdf", "logsf"):
        if family is FAMILIES["norm"]:
            return sp.log_ndtr(x if method == "logcdf" else -x)
        return np.log(_standard(family, method.removeprefix("log"), x, shapes))
    if method in ("cdf", "sf"):
        before, after = (0.0, 1.0) if method == "cdf" else (1.0, 0.0)
        value = getattr(family, method)(np.floor(x) if family.discrete else x, *shapes)
    else:
        before = after = -math.inf
        value = family.log_density(x, *shapes)
        value = where(np.floor(x) == x, value, before) if family.discrete else value
    value = where(x < low, before, value) if low > -math.inf else value
    value = where(x > high, after, value) if high < math.inf else value
    return np.exp(value) if method in ("pdf", "pmf") else value
