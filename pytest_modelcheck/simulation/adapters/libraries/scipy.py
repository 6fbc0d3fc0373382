"""The results of scipy's optimisers, tests and line fits."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...fit import Fit
from ...values import Values
from ..coefficients import Coefficients
from ..convergence import warn_unconverged
from ..predictors import as_matrix
from ..regression import optional, regression_fit
from ..verification import Misread

_LEVEL_SLACK = 0.05  # as a share of the half-width: 95% and 90% intervals differ by 0.19
# Beside correlations, the tests whose statistic has the sign of the effect. U, F and chi-squared have none.
_SIGNED_TESTS = ("Ttest", "Ranksums", "BrunnerMunzel", "Dunnett", "TukeyHSD")


def read(result: Any, truth: Values | None, level: float) -> Fit | None:
    if not getattr(result, "success", True):
        warn_unconverged(result.message)
    elif not np.all(getattr(result, "converged", True)):
        warn_unconverged(getattr(result, "flag", "no convergence"))
    if isinstance(result, dict):
        return next((Fit(result[name]) for name in ("x", "root") if name in result), None)
    if hasattr(result, "nllf"):
        return Fit(result.params)
    if hasattr(result, "slope") and hasattr(result, "intercept"):
        return _line(result, truth)
    if hasattr(result, "bootstrap_distribution"):
        return _bootstrap(result, level)
    if not hasattr(result, "pvalue"):
        return None
    make_interval = getattr(result, "confidence_interval", None) or getattr(result, "proportion_ci", None)
    interval = optional(lambda: tuple(make_interval(level))) if make_interval else None
    estimate = getattr(result, "statistic", None)
    if hasattr(result, "df") and interval is not None:  # a t test estimates the mean, not its statistic
        estimate = np.mean(interval, axis=0) if np.isfinite(interval).all() else None
    elif truth and estimate is not None and np.size(estimate) == truth.numbers.size and _is_a_size(result):
        # Left positive, it would seem to find a negative effect with the wrong sign.
        estimate = np.where(truth.numbers.reshape(np.shape(estimate)) < 0, -estimate, estimate)
    return Fit(estimate, interval=interval, pvalue=result.pvalue)


def _is_a_size(test: Any) -> bool:
    """Whether its statistic says nothing of the effect's sign."""
    return not (hasattr(test, "correlation") or type(test).__name__.startswith(_SIGNED_TESTS))


def _bootstrap(result: Any, level: float) -> Fit:
    """The result does not say at what level its interval was made, but its resamples show it."""
    from scipy.special import ndtr, ndtri

    fit = Fit(interval=tuple(result.confidence_interval))
    resamples = np.reshape(result.bootstrap_distribution, (-1, result.bootstrap_distribution.shape[-1]))[0]
    low, high = (float(np.ravel(end)[0]) for end in result.confidence_interval)
    if not np.isfinite([low, high, resamples.sum()]).all():
        return fit
    # The percentile and basic intervals are exactly this wide.
    if np.isclose(high - low, np.diff(np.quantile(resamples, [(1 - level) / 2, (1 + level) / 2]))[0], atol=0):
        return fit
    # The ends of BCa are quantiles too. As normal scores they are as far apart, give or take their shift
    # squared. Ties, and the gaps between resamples, leave a least and a most.
    step = 1 / len(resamples)
    inner = ndtri(
        np.clip([np.mean(resamples <= low) + step, np.mean(resamples < high) - step], step, 1 - step)
    )
    outer = ndtri(np.clip([np.mean(resamples < low) - step, np.mean(resamples <= high) + step], 0, 1))
    wanted, least, most = ndtri((1 + level) / 2), np.diff(inner)[0] / 2, np.diff(outer)[0] / 2
    slack = _LEVEL_SLACK + (inner.mean() / wanted) ** 2
    if least <= wanted * (1 + slack) and most >= wanted * (1 - _LEVEL_SLACK):
        return fit
    own = 2 * ndtr(least if np.isinf(most) else (least + most) / 2) - 1
    raise Misread(
        f"The interval of stats.bootstrap is at a level of about {own:.0%}, but the claim is about "
        f"{100 * level:g}% intervals. Pass it confidence_level={level:g}, or claim its own level.",
        fit,
    )


def _line(result: Any, truth: Values | None) -> Fit:
    """`linregress`, `theilslopes` or `siegelslopes`. The p-value is the slope's."""
    columns = {"estimate": np.array([result.slope, result.intercept])}
    if hasattr(result, "intercept_stderr"):
        columns["se"] = np.array([result.stderr, result.intercept_stderr])
    coefficients = Coefficients(["slope", "intercept"], 1, ["slope"], unnamed=bool(truth and truth.terms))
    return replace(
        regression_fit(columns, coefficients, truth),
        pvalue=getattr(result, "pvalue", None),
        predict=lambda x: result.intercept + result.slope * np.ravel(as_matrix(x)),
    )
