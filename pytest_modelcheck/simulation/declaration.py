"""What a study declares: its data, its fit, its truth and its sizes. The engine reads nothing else of it."""

import copy
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Self

import numpy as np

from ..check import Subject
from ..errors import DeclarationError, require_count, require_number
from .data.features import as_source, require_rng_and_n
from .data.knowledge import Cap, knowledge_of, tightest
from .error_text import describe
from .estimator import Estimator
from .values import Values, flatten, labels_of

LARGEST_N = 10**8
MOST_PARAMETERS = 10_000


class StudyDeclaration(Subject):
    """A `Study` without the methods that run it, which need the engine."""

    stage = "post"

    def __init__(
        self,
        simulate: Callable[[np.random.Generator, int], Any],
        fit: Any,
        *,
        truth: Any = None,
        n: int | None = None,
        max_n: int | None = None,
        max_failure_rate: float = 0,
    ) -> None:
        if hasattr(simulate, "rvs") or hasattr(simulate, "icdf"):
            simulate = as_source(simulate, "simulate")
        if knowledge_of(fit).teacher:
            raise DeclarationError("The Simulator is in the place of the fit: write mc.Study(simulate, fit).")
        if not callable(simulate):
            raise DeclarationError(
                f"simulate must be a function (rng, n) or an mc.Simulator, not a {type(simulate).__name__}. "
                "To draw rows from a table, write mc.resample(table)."
            )
        require_rng_and_n("simulate", simulate)
        self.simulate = simulate
        self.fit = fit
        self.estimator = Estimator(fit)
        self.known = knowledge_of(simulate)
        self.truth_is_explicit = truth is not None
        self.truth = truth if truth is not None else self.known.truth
        self._fixed_truth = None if self.truth is None or callable(self.truth) else _read_truth(self.truth)
        self._find_truth = Estimator(self.truth, "truth") if callable(self.truth) else None
        own_cap = None if max_n is None else Cap(require_count("max_n", max_n), "max_n")
        self._cap = tightest([self.known.cap, own_cap])
        self.max_n = self._cap.n if self._cap else None
        default_n = self.known.default_n or 100
        self.n = self.require_size("n", min(default_n, self.max_n or default_n) if n is None else n)
        if self.known.terms and self._fixed_truth and not self.truth_is_explicit:
            self._fixed_truth = self._fixed_truth._replace(terms=partial(self.known.terms, self.n))
        self.max_failure_rate = require_number(
            "max_failure_rate", max_failure_rate, at_least=0, below=1, hint="It is a share: 0.02 is 2%."
        )

    def __repr__(self) -> str:
        simulate, fit = (getattr(part, "__name__", None) or repr(part) for part in (self.simulate, self.fit))
        return f"Study({simulate}, {fit}, n={self.n})"

    def with_fit(self, fit: Any) -> Self:
        """The same data and truth under another fit.

        Parameters
        ----------
        fit : callable or estimator
            As for `Study`.
        """
        other = copy.copy(self)
        other.fit, other.estimator = fit, Estimator(fit)
        return other

    def truth_of(self, data: Any) -> Values | None:
        if self._find_truth is None:
            return self._fixed_truth
        try:
            truth = self._find_truth(data, None)
        except Exception as error:
            raise DeclarationError(
                f"truth(data) raised {describe(error)}. It gets what simulate returns."
            ) from error
        return _read_truth(truth)

    def require_size(self, name: str, n: object) -> int:
        size = require_count(name, n, at_most=LARGEST_N)
        if self.max_n is not None and size > self.max_n:
            raise DeclarationError(
                f"{name}={size:,} is too large: {self.cap_explained()}. Use a smaller one."
            )
        return size

    def cap_explained(self) -> str:
        return f"n is capped at {self._cap.n:,} ({self._cap.reason})" if self._cap else "n has no cap"


def _read_truth(truth: Any) -> Values:
    try:
        values = flatten(truth)
    except TypeError as error:
        raise DeclarationError(
            f"truth={truth!r} must be a number, an array, a dict of them or a function of the data: {error}."
        ) from None
    if isinstance(truth, Mapping) and len(values.layout) < len(truth):
        raise DeclarationError(
            f"truth={truth!r} has an entry that is not a number. Give its value or drop it."
        )
    if values.numbers.size > MOST_PARAMETERS:
        raise DeclarationError(
            f"The truth has {values.numbers.size:,} numbers, and a study takes at most {MOST_PARAMETERS:,}. "
            "Estimate a summary. To check only predictions, bind the parameters with functools.partial."
        )
    if not (finite := np.isfinite(values.numbers)).all():
        place = int(finite.argmin())
        raise DeclarationError(
            f"{labels_of(values.layout, 'truth')[place]} is {values.numbers[place]} in the truth. "
            "Give a finite value."
        )
    return values
