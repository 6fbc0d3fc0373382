"""What a fit can say about itself, whichever library made it."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from ..errors import DeclarationError


@dataclass(frozen=True, eq=False)
class Fit:
    """What `fit` returns when it has more to give than an estimate. Each part is optional.

    Parameters
    ----------
    estimate : number, array, dict or Series
        Matched to the truth by name where both have names, and otherwise in order.
    se : number, array, dict or Series
        The standard error of each estimate.
    interval : tuple, array or dict
        `(low, high)`, a row of two ends for each parameter, or a dict of pairs. By default, the normal
        intervals made from `se`.
    pvalue : number, array, dict or Series
        The p-value of each test.
    predict : callable
        Maps features to the predicted mean.
    draws : dict, DataFrame or array
        Posterior draws by name, each an array with a draw in each row, or shaped (chains, draws, ...).
        Their mean, sd and equal-tailed intervals serve as `estimate`, `se` and `interval` by default.

    Examples
    --------
    >>> def mean_and_error(x):
    ...     return mc.Fit(x.mean(), se=x.std(ddof=1) / len(x) ** 0.5)
    >>> study = mc.Study(lambda rng, n: rng.normal(3, 1, n), mean_and_error, truth=3)
    >>> bool(mc.run(study, mc.coverage(0.9), workers=1))
    True
    """

    estimate: Any = None
    _: KW_ONLY
    se: Any = None
    interval: Any = None
    pvalue: Any = None
    predict: Callable[[Any], Any] | None = None
    draws: Any = None

    def __post_init__(self) -> None:
        if self.predict is not None and not callable(self.predict):
            raise DeclarationError(
                f"Fit(predict=...) takes a function of the features, not a {type(self.predict).__name__}. "
                "Pass model.predict without calling it."
            )
        if self.estimate is None and self.draws is None:
            if self.se is not None:
                raise DeclarationError("Fit(se=...) needs its estimate: write mc.Fit(estimate, se=se).")
            if self.interval is None and self.pvalue is None and self.predict is None:
                raise DeclarationError(
                    "mc.Fit() is empty: give it an estimate, interval, pvalue, predict or draws."
                )
