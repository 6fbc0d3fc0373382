"""What a fit can say about itself, whichever library made it."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from ..errors import DeclarationError


@dataclass(frozen=True, eq=False)
class Fit:
    """What `fit` returns when it has more to give than an estimate.

    `estimate`, `se` and `pvalue` are each a number, an array, a dict or a Series. `interval` is
    `(low, high)`, one row of two ends a parameter, or a dict of pairs; without it, intervals are the normal
    ones made from `se`. `predict` maps features to the predicted mean.
    """

    estimate: Any = None
    _: KW_ONLY
    se: Any = None
    interval: Any = None
    pvalue: Any = None
    predict: Callable[[Any], Any] | None = None

    def __post_init__(self) -> None:
        if self.predict is not None and not callable(self.predict):
            raise DeclarationError(
                f"Fit(predict=...) takes a function of the features, not a {type(self.predict).__name__}. "
                "Pass model.predict without calling it."
            )
        if self.estimate is None:
            if self.se is not None:
                raise DeclarationError("Fit(se=...) needs its estimate: write mc.Fit(estimate, se=se).")
            if self.interval is None and self.pvalue is None and self.predict is None:
                raise DeclarationError("mc.Fit() is empty: give it an estimate, interval, pvalue or predict.")
