"""One replicate from start to end: draw the data, fit, and keep the numbers."""

import copy
import time
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from ...errors import DeclarationError
from ..adapters import predictions
from ..adapters.estimator import Estimator
from ..declaration import StudyDeclaration
from ..error_text import describe, first_line
from ..fit import Fit
from ..streams import Stream, generator, seed_globals
from ..values import Floats, Values
from .isolation import isolated
from .reading import read
from .records import Record

Contamination = Callable[[np.random.Generator, Any], Any]

# Near the top of a ladder the ideal error is mostly wanted, and a second draw for it would cost more than
# it does. With many parameters it is the costlier part, and waits until it is asked for.
_NEAR_THE_TOP = 128  # times the study's n
_FEW_PARAMETERS = 8


@dataclass(frozen=True)
class Job:
    """What each replicate of a study does.

    `rival` fits in place of the study's own estimator. `level` is that of the intervals asked of library
    results. `measure(trial)` returns a few numbers, in arrays, tuples or dicts, to keep with the replicate.
    """

    study: StudyDeclaration
    seed: int = 0
    rival: Estimator | None = None
    contamination: Contamination | None = None
    measure: Callable[["Trial"], Any] | None = None
    level: float = 0.95
    copies_data: bool = False  # `simulate` hands out the same arrays each time, and a fit may write to them
    ideal: bool = False  # nothing is fitted: the estimate is the ideal error at the replicate's truth

    def study_at(self, n: int, replicate: int) -> StudyDeclaration:
        """The study at the truth of this replicate."""
        if not self.study.has_prior:
            return self.study
        return self.study.drawn(generator(self.seed, Stream.truth, n, replicate))

    def draw(
        self,
        n: int,
        replicate: int,
        rng: np.random.Generator | None = None,
        study: StudyDeclaration | None = None,
    ) -> Any:
        """The clean data of a replicate, at its own truth unless `study` gives one.

        It leaves the global random state seeded for the fit.
        """
        study = study or self.study_at(n, replicate)
        seed_globals(self.seed, n, replicate)
        try:
            data = study.simulate(rng or generator(self.seed, Stream.data, n, replicate), n)
        except DeclarationError:
            raise
        except Exception as error:
            raise DeclarationError(
                f"simulate(rng, {n}) raised {describe(error)} in replicate {replicate}. It must take a numpy "
                "Generator and a size, and return one data set. If it cannot reach this size, set max_n."
            ) from error
        return copy.deepcopy(data) if self.copies_data else data

    def contaminate(self, data: Any, n: int, replicate: int) -> Any:
        if self.contamination is None:
            return data
        try:
            return self.contamination(generator(self.seed, Stream.contamination, n, replicate), data)
        except DeclarationError:
            raise
        except Exception as error:
            raise DeclarationError(
                f"The contamination {self.contamination!r} raised {describe(error)}. "
                "It must take (rng, data) and return data of the same form."
            ) from error

    def training_data(self, n: int, replicate: int) -> Any:
        return self.contaminate(self.draw(n, replicate), n, replicate)

    def fit(self, data: Any, n: int, replicate: int) -> Any:
        """The fit's own output."""
        if self.ideal and (ideal_error := self.study_at(n, replicate).known.ideal_error):
            return ideal_error(*data)
        estimator = self.rival or self.study.estimator
        return estimator(
            data, generator(self.seed, Stream.fit, n, replicate) if estimator.wants_rng else None
        )

    def run(self, n: int, replicate: int, *, catch: bool = True) -> Record:
        """One replicate. Without `catch`, an exception of the fit's propagates."""
        study = self.study_at(n, replicate)
        data = self.draw(n, replicate, study=study)
        truth = study.truth_of(data)
        ideal = self._ideal_in_passing(study, data, truth) if n >= _NEAR_THE_TOP * study.n else None
        data = self.contaminate(data, n, replicate)
        started = time.perf_counter()
        try:
            output = self.fit(data, n, replicate)
            seconds = time.perf_counter() - started
            redraw = partial(self.training_data, n, replicate)
            fit, record = read(study, output, truth, self.level, replicate, redraw)
            if self.measure:
                record.measured = self.measure(Trial(self, n, replicate, output, fit, study, truth))
        except (Exception, SystemExit) as error:
            if not catch:
                raise
            return Record(
                failure=str(error) if isinstance(error, DeclarationError) else f"raised {describe(error)}",
                is_usage_error=isinstance(error, DeclarationError | TypeError | NameError),
                seconds=time.perf_counter() - started,
            )
        record.seconds, record.ideal = seconds, ideal
        return record

    def _ideal_in_passing(self, study: StudyDeclaration, data: Any, truth: Values | None) -> Floats | None:
        is_plain = not (self.ideal or self.contamination or self.measure) and self.rival is None
        if is_plain and study.known.ideal_error and truth and truth.numbers.size <= _FEW_PARAMETERS:
            # If it fails, the arm that asks for it meets the failure for itself.
            with warnings.catch_warnings(action="ignore"), suppress(Exception):
                return study.known.ideal_error(*data)
        return None

    def run_many(self, n: int, replicates: Iterable[int]) -> list[Record]:
        records = []
        with isolated() as caught:
            for replicate in replicates:
                records.append(record := self.run(n, replicate))
                if caught:
                    texts = (f"{w.category.__name__}: {first_line(w.message)}" for w in caught)
                    record.warnings = tuple(dict.fromkeys(texts))[:5]
                    caught.clear()
        return records


@dataclass(frozen=True)
class Trial:
    """A finished fit, as a job's `measure` sees it. `output` is what the user's fit returned.

    `study` is at this replicate's `truth`. Any draws of `fit` are under the truth's names, and aligned.
    """

    job: Job
    n: int
    replicate: int
    output: Any
    fit: Fit
    study: StudyDeclaration
    truth: Values | None

    @cached_property
    def rng(self) -> np.random.Generator:
        """A stream for test data: independent of the training data, and the same for every rival."""
        return generator(self.job.seed, Stream.measure, self.n, self.replicate)

    @cached_property
    def data(self) -> Any:
        """The training data, drawn again in case the fit changed it."""
        return self.job.training_data(self.n, self.replicate)

    def fresh_data(self) -> Any:
        """Another clean data set of the same size and truth."""
        return self.job.draw(self.n, self.replicate + 2**31, self.rng, self.study)

    def predict(self, features: Any) -> Floats:
        """The predicted mean, or for a classifier the probability of class 1."""
        if self.fit.predict is None:
            raise DeclarationError(
                f"fit returned a {type(self.output).__name__}, which cannot predict. Return a fitted model, "
                "a function of the features, or mc.Fit(estimate, predict=...)."
            )
        return predictions(self.fit.predict, features)
