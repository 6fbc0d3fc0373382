"""Performance measures of a simulation, each with its Monte Carlo standard error."""

import math
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from ...errors import DeclarationError, require_number
from ...result import Table

NORMAL_95 = NormalDist().inv_cdf(0.975)
PROPORTIONS = ("coverage", "bias_eliminated_coverage", "power", "failure_rate")


class Measure(NamedTuple):
    """Floats, or arrays with an element for each column of the estimates."""

    value: Any
    mcse: Any


class Summary(dict[str, Measure]):
    """Measures by name."""

    def _table(self) -> Table:
        return Table(("measure", "value", "mcse"), [(name, *measure) for name, measure in self.items()])

    def __repr__(self) -> str:
        return repr(self._table())

    def _repr_html_(self) -> str:
        return self._table()._repr_html_()


def summarize(
    estimates: Any, *, truth: Any, se: Any = None, reference: Any = None, level: float = 0.95
) -> Summary:
    """How well estimates from independent replicates recover `truth`.

    It returns a dict of measures by name, each with a `value` and its Monte Carlo standard error, `mcse`.

    Parameters
    ----------
    estimates : array or table
        A row for each replicate, and optionally a column for each parameter. Missing values are refused.
    truth : number, array, dict or None
        One number, one for each column, or one for each estimate. None leaves out the measures that need it.
    se : number or array, optional
        The standard errors that the method reported. They give normal intervals and tests.
    reference : array, optional
        A rival's estimates on the same data.
    level : float, default 0.95
        The level of those intervals and tests.

    Examples
    --------
    >>> mc.summarize([1.0, 2.0, 3.0, 6.0], truth=2)["bias"].value
    1.0
    """
    require_number("level", level, above=0, below=1, hint="It is a share: write 0.95 for 95%.")
    values = _numbers("estimates", estimates)
    if values.ndim not in (1, 2) or len(values) < 2:
        raise DeclarationError(
            f"estimates has shape {values.shape}. Give a row for each of at least 2 replicates."
        )
    if isinstance(truth, dict) or (
        hasattr(truth, "keys") and hasattr(estimates, "columns") and truth.ndim == 1
    ):
        truth = _by_name(truth, estimates)
    known = None if truth is None else _shaped("truth", truth, values)
    errors = None if se is None else _shaped("se", se, values)
    if errors is not None and (errors < 0).any():
        raise DeclarationError(f"se holds {errors.min():g}. A standard error is not negative.")
    rival = None if reference is None else _shaped("reference", reference, values)
    return measures_of(values, known, errors, rival, level)


def measures_of(values: Any, truth: Any, se: Any, rival: Any, level: float = 0.95) -> Summary:
    """`summarize` for arrays of one shape that need no checking."""
    count = len(values)
    origin = 0 if truth is None else truth
    errors = values - origin
    sd = errors.std(axis=0, ddof=1)
    spread = np.quantile(values, [0.5 - 0.5 / count**0.5, 0.5 + 0.5 / count**0.5], axis=0)
    found = {
        "mean": mean_of(values),
        "median": Measure(np.median(values, axis=0), np.ptp(spread, axis=0) / 2),
    }
    with np.errstate(divide="ignore", invalid="ignore"):
        if truth is not None:
            found["bias"] = mean_of(errors)
            if (truth != 0).all():
                found["relative_bias"] = mean_of(errors / truth)
        found["empirical_se"] = Measure(sd, sd / math.sqrt(2 * (count - 1)))
        if truth is not None:
            found["mse"] = mean_of(errors**2)
            found["rmse"] = root_of(found["mse"])
        if se is not None:
            model = found["model_se"] = root_of(mean_of(se**2))
            relative_mcse = np.sqrt((model.mcse / model.value) ** 2 + 1 / (2 * (count - 1)))
            ratio = model.value / sd
            found["model_se_error"] = Measure(100 * (ratio - 1), 100 * ratio * relative_mcse)
            reach = NormalDist().inv_cdf((1 + level) / 2) * se
            if truth is not None:
                found["coverage"] = share_of(np.abs(errors) <= reach)
            found["bias_eliminated_coverage"] = share_of(np.abs(errors - errors.mean(axis=0)) <= reach)
            found["power"] = share_of(np.abs(values) > reach)
        if rival is not None:
            found["precision_gain"] = _precision_gain(errors, rival - origin)
            if truth is not None:
                found["mse_ratio"] = ratio_of(errors**2, (rival - truth) ** 2)
    return Summary({name: Measure(*map(_plain, measure)) for name, measure in found.items()})


def mean_of(values: Any) -> Measure:
    return Measure(values.mean(axis=0), values.std(axis=0, ddof=1) / math.sqrt(len(values)))


def share_of(hits: Any) -> Measure:
    share = hits.mean(axis=0)
    return Measure(share, np.sqrt(share * (1 - share) / len(hits)))


def root_of(square: Measure) -> Measure:
    root = np.sqrt(square.value)
    return Measure(root, square.mcse / (2 * np.where(root > 0, root, 1)))


def ratio_of(above: Any, below: Any) -> Measure:
    """A ratio of paired means, by the delta method."""
    ratio = above.mean(axis=0) / below.mean(axis=0)
    return Measure(ratio, mean_of(above - ratio * below).mcse / below.mean(axis=0))


def replicates_needed(*, sd: float, se: float) -> int:
    """The number of replicates that brings the Monte Carlo standard error of a mean down to `se`.

    Parameters
    ----------
    sd : float
        The standard deviation of one replicate. For a proportion p, such as coverage, it is √(p(1 − p)).
    se : float
        The Monte Carlo standard error wanted.

    Examples
    --------
    >>> mc.replicates_needed(sd=0.5, se=0.1)
    25
    """
    ratio = require_number("sd", sd, at_least=0) / require_number("se", se, above=0)
    if ratio > 1e100:
        raise DeclarationError(f"se={se!r} is out of reach with sd={sd!r}. Ask for a larger one.")
    return max(1, math.ceil(round(ratio**2, 6)))  # rounded, or 25.000000000000004 would need 26


def _precision_gain(errors: Any, rival: Any) -> Measure:
    own, other = errors - errors.mean(axis=0), rival - rival.mean(axis=0)
    ratio = (other**2).sum(axis=0) / (own**2).sum(axis=0)
    squared_correlation = (own * other).sum(axis=0) ** 2 / (own**2).sum(axis=0) / (other**2).sum(axis=0)
    mcse = 200 * ratio * np.sqrt(np.maximum(1 - squared_correlation, 0) / (len(errors) - 1))
    return Measure(100 * (ratio - 1), mcse)


def _plain(number: Any) -> Any:
    return number if np.ndim(number) else float(number)


def _numbers(name: str, given: Any) -> Any:
    try:
        values = np.asarray(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise DeclarationError(f"{name} must be numbers, a row a replicate: {error}.") from None
    if bad := int((~np.isfinite(values)).sum()):
        raise DeclarationError(
            f"{name} holds {bad:,} missing or infinite values. Leaving failed fits out can hide a bias, "
            "so remove those replicates yourself, and report how many there were."
        )
    return values


def _shaped(name: str, given: Any, estimates: Any) -> Any:
    values = _numbers(name, given)
    if values.shape not in ((), (1,), estimates.shape[1:], estimates.shape):
        raise DeclarationError(
            f"{name} has shape {values.shape}, but estimates has shape {estimates.shape}. Make them match."
        )
    return np.broadcast_to(values, estimates.shape)


def _by_name(truth: Any, estimates: Any) -> list[Any]:
    names = list(getattr(estimates, "columns", ()))
    if not names or any(name not in truth for name in names):
        raise DeclarationError(
            f"truth names {list(truth.keys())}, but the estimates' columns are {names}. Make them match."
        )
    return [truth[name] for name in names]
