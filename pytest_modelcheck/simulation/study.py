"""A way to make data with a known truth, and a way to fit it."""

import copy
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..check import Subject
from ..errors import DeclarationError, require_count, require_number
from .data.features import as_source, require_rng_and_n
from .data.simulator import Simulator
from .engine.job import Contamination, Job, describe, isolated
from .estimator import Estimator
from .streams import globals_restored
from .values import Values, flatten, labels_of

LARGEST_N = 10**8
MOST_PARAMETERS = 10_000


class Study(Subject):
    """The subject of the checks by simulation.

    `simulate(rng, n)` returns a data set, and `fit` is a function of it or a scikit-learn estimator. `truth`
    is a number, an array, a dict or a function of the data; a `Simulator` brings its own. `n` (100, or the
    rows of a fixed design) is where finite-sample claims are judged and where ladders start, and `max_n`
    caps them. Any failed fit fails a check, unless `max_failure_rate` allows a share of them.
    """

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
        if isinstance(fit, Simulator):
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
        # A source of data may state its own `truth`, `default_n` and `max_n`.
        self.truth_is_explicit = truth is not None
        self.truth = truth if truth is not None else getattr(simulate, "truth", None)
        self._fixed_truth = None if self.truth is None or callable(self.truth) else _read_truth(self.truth)
        self._find_truth = Estimator(self.truth, "truth") if callable(self.truth) else None
        caps = [getattr(simulate, "max_n", None), None if max_n is None else require_count("max_n", max_n)]
        self.max_n: int | None = min((cap for cap in caps if cap is not None), default=None)
        default_n = getattr(simulate, "default_n", None) or 100
        self.n = self.require_size("n", min(default_n, self.max_n or default_n) if n is None else n)
        if isinstance(simulate, Simulator) and self._fixed_truth and not self.truth_is_explicit:
            self._fixed_truth = self._fixed_truth._replace(terms=partial(simulate.terms, self.n))
        self.max_failure_rate = require_number(
            "max_failure_rate", max_failure_rate, at_least=0, below=1, hint="It is a share: 0.02 is 2%."
        )

    def __repr__(self) -> str:
        simulate, fit = (getattr(part, "__name__", None) or repr(part) for part in (self.simulate, self.fit))
        return f"Study({simulate}, {fit}, n={self.n})"

    def data(
        self, n: int, replicate: int, seed: int = 0, *, contamination: Contamination | None = None
    ) -> Any:
        """The data set of one replicate, just as its fit got it."""
        job, n, replicate = self._one(n, replicate, seed, contamination)
        with globals_restored():
            return job.contaminate(job.draw(n, replicate), n, replicate)

    def replay(
        self, n: int, replicate: int, seed: int = 0, *, contamination: Contamination | None = None
    ) -> Any:
        """Fit one replicate again in this process, to return or raise what the fit does."""
        job, n, replicate = self._one(n, replicate, seed, contamination)
        with globals_restored():
            return job.fit(job.contaminate(job.draw(n, replicate), n, replicate), n, replicate)

    def run(
        self,
        *,
        sizes: Sequence[int] | None = None,
        replicates: int,
        seed: int = 0,
        workers: int | None = None,
    ) -> Any:
        """Every replicate at each of `sizes` (by default, at `n`) as a table. It asserts nothing."""
        from .experiments.runs import run_study

        sizes = [self.n] if sizes is None else sizes
        return run_study(self, sizes=sizes, replicates=replicates, seed=seed, workers=workers)

    def with_fit(self, fit: Any) -> "Study":
        """The same data and truth under another fit."""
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
        own = getattr(self.simulate, "max_n", None) == self.max_n
        reason = getattr(self.simulate, "cap_reason", "the data allow no more") if own else "max_n"
        return f"n is capped at {self.max_n:,} ({reason})"

    def _one(
        self, n: int, replicate: int, seed: int, contamination: Contamination | None
    ) -> tuple[Job, int, int]:
        job = Job(
            self, require_count("seed", seed, at_least=0), contamination=contamination, copies_data=True
        )
        return job, self.require_size("n", n), require_count("replicate", replicate, at_least=0)

    def only_predicts(self) -> bool:
        if self.truth is None:
            return isinstance(self.simulate, Simulator)
        with isolated():
            record = Job(self, copies_data=True).run(self.n, 0)
        return record.predicts and record.estimate is None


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
