"""What a study declares: its data, its fit, its truth and its sizes. The engine reads nothing else of it."""

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from ..check import Subject
from ..domains import Choice, Range
from ..errors import DeclarationError, require_count, require_number, suggest
from .adapters.alignment import read_up_to
from .adapters.estimator import Estimator
from .data.features import as_source, require_rng_and_n
from .data.knowledge import Cap, knowledge_of, tightest
from .data.truths import (
    Point,
    as_argument,
    drawn_value,
    filled,
    is_prior,
    is_range,
    point_of,
    typical_value,
    value_at,
    varying_in,
)
from .error_text import describe
from .values import Floats, Values, flatten, labels_of

LARGEST_N = 10**8
MOST_PARAMETERS = 10_000


class StudyDeclaration(Subject):
    """A `Study` without the methods that run it, which need the engine.

    While the truth varies, `simulate`, `known` and `truth_of` are those of a typical truth. Data come from
    the study that `drawn` returns.
    """

    stage = "post"

    def __init__(
        self,
        simulate: Callable[..., Any],
        fit: Any,
        *,
        truth: Any = None,
        n: int | None = None,
        max_n: int | None = None,
        max_failure_rate: float = 0,
        up_to: str | Sequence[str] | Mapping[str, Any] | None = None,
    ) -> None:
        if is_prior(simulate):
            simulate = as_source(simulate, "simulate")
        if knowledge_of(fit).teacher:
            raise DeclarationError("The Simulator is in the place of the fit: write mc.Study(simulate, fit).")
        if not callable(simulate):
            raise DeclarationError(
                f"simulate must be a function (rng, n) or an mc.Simulator, not a {type(simulate).__name__}. "
                "To draw rows from a table, write mc.resample(table)."
            )
        self._source = simulate
        self.fit = fit
        self.estimator = Estimator(fit)
        self.up_to = read_up_to(up_to)
        self.known = knowledge_of(simulate)
        self.truth_is_explicit = truth is not None
        self._declared_truth = _under_names(truth, simulate)
        in_truth = varying_in(self._declared_truth)
        # The entries of the truth that `simulate` takes as arguments.
        self.inputs = _inputs_of(simulate, self._declared_truth, varies=bool(in_truth))
        require_rng_and_n("simulate", simulate, also=self.inputs)
        self._require_one_source(in_truth)
        self._varying = {**self.known.varying, **in_truth}
        self._values = {label: typical_value(law) for label, law in in_truth.items()}
        self.point: Point = ()
        self.constants = self._constants()
        own_cap = None if max_n is None else Cap(require_count("max_n", max_n), "max_n")
        self._cap = tightest([self.known.cap, own_cap])
        self.max_n = self._cap.n if self._cap else None
        default_n = self.known.default_n or 100
        self.n = self.require_size("n", min(default_n, self.max_n or default_n) if n is None else n)
        self.max_failure_rate = require_number(
            "max_failure_rate", max_failure_rate, at_least=0, below=1, hint="It is a share: 0.02 is 2%."
        )
        self._fix({})
        self._find_truth = Estimator(self.truth, "truth") if callable(self.truth) else None

    def _require_one_source(self, in_truth: Mapping[str, Any]) -> None:
        """The data must be made at the very truth that the fit is judged against."""
        truth = self._declared_truth
        for name, entry in truth.items() if isinstance(truth, Mapping) else ():
            if name in self.known.varying or (self.known.at and varying_in({name: entry})):
                raise DeclarationError(
                    f"truth= cannot say how {name!r} varies, since the Simulator makes the data. Put the "
                    "range or prior among its parameters, and leave that name out of truth=."
                )
            if in_truth and name not in self.inputs and varying_in({name: entry}):
                raise DeclarationError(
                    f"The truth of {name!r} varies, but simulate has no argument of that name, so the data "
                    f"would not follow it. Write simulate(rng, n, {name})."
                )

    def _constants(self) -> frozenset[str]:
        """Beside entries that vary, the fixed ones that make the data. A sampler may take them as known."""
        varying = {label.partition("[")[0] for label in self._varying}
        inputs = self.inputs if self.truth_is_explicit or not self.known.varying else self.known.truth
        return frozenset(inputs) - varying if varying else frozenset()

    def _fix(self, values: Mapping[str, Any]) -> None:
        """Give values to some of the ranges and priors, and bring the data and the truth into line."""
        self._varying = {label: law for label, law in self._varying.items() if label not in values}
        self._values = {**self._values, **values}
        if self.known.at and values:
            self._source = self.known.at(values)
            self.known = knowledge_of(self._source)
        self.truth = (
            filled(self._declared_truth, self._values) if self.truth_is_explicit else self.known.truth
        )
        self.simulate: Callable[[np.random.Generator, int], Any] = self._source
        if self.inputs:
            self.simulate = partial(
                _simulate_at, self._source, {name: self.truth[name] for name in self.inputs}
            )
        is_fixed = self.truth is not None and not callable(self.truth)
        self._fixed_truth = _read_truth(self.truth, self.inputs) if is_fixed else None
        if self._fixed_truth and self.known.terms and not self.truth_is_explicit:
            self._fixed_truth = self._fixed_truth._replace(terms=partial(self.known.terms, self.n))
        if self.known.log_likelihood and self.truth_is_explicit:
            names = self._fixed_truth.names if self._fixed_truth else []
            if not (names and set(names) <= set(self.known.truth)):  # draws would not be of its parameters
                self.known = replace(self.known, log_likelihood=None)

    @property
    def ranges(self) -> dict[str, Range | Choice]:
        """The ranges that are not yet pinned, by label."""
        return {label: law for label, law in self._varying.items() if is_range(law)}

    @property
    def priors(self) -> dict[str, Any]:
        """The priors that are not yet pinned, by label."""
        return {label: law for label, law in self._varying.items() if not is_range(law)}

    @property
    def range_count(self) -> int:
        """How many ranges are not yet pinned."""
        return len(self.ranges)

    @property
    def has_prior(self) -> bool:
        """Whether each replicate draws its own truth. A range that is not pinned is drawn uniformly."""
        return bool(self._varying)

    def at(self, truth: Mapping[str, Any] | Point) -> Self:
        """The same study, pinned at one value of some of its ranges or priors.

        Parameters
        ----------
        truth : dict
            The values, by name. An element of a list is named as in `"beta[0]"`.
        """
        if not isinstance(truth, Mapping | tuple):
            raise DeclarationError(f'truth={truth!r} must be a dict by name, as in {{"sd": 0.5}}.')
        values = dict(truth)
        for label in values:
            if label not in self._varying:
                raise DeclarationError(
                    f"The study has no range or prior for {label!r}. {suggest(label, self._varying)}"
                )
        if varying_in(values):
            raise DeclarationError("A study is pinned at values, not at a range or a prior.")
        other = copy.copy(self)
        other._fix(values)
        other.point = self.point + point_of(values.items())
        return other

    def drawn(self, rng: np.random.Generator) -> Self:
        """The study at one draw of all that varies.

        Parameters
        ----------
        rng : numpy.random.Generator
            The source of the draw.
        """
        other = copy.copy(self)
        other._fix({label: drawn_value(law, rng) for label, law in self._varying.items()})
        return other

    def point_at(self, shares: Floats | Sequence[float]) -> Point:
        """The truth at a place in the box of the ranges.

        Parameters
        ----------
        shares : sequence of float
            For each range, how far through it to go: 0 and 1 are its ends.
        """
        pairs = zip(self.ranges.items(), shares, strict=True)
        return point_of((label, value_at(domain, float(share))) for (label, domain), share in pairs)

    def spread(self, count: int) -> list[Point]:
        """Different truths: the low ends of the ranges, the high ends, the middle, and then an even spread.

        Parameters
        ----------
        count : int
            The most truths to return.
        """
        from scipy.stats import qmc

        if not (ranges := self.range_count):
            return [()]
        # Whole numbers and choices repeat, so more are tried than are wanted.
        evenly = qmc.Halton(ranges, scramble=False).random(8 * count)
        shares = [np.zeros(ranges), np.ones(ranges), np.full(ranges, 0.5), *evenly]
        return list(dict.fromkeys(map(self.point_at, shares)))[:count]

    def __repr__(self) -> str:
        simulate, fit = (getattr(part, "__name__", None) or repr(part) for part in (self._source, self.fit))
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


def _simulate_at(
    simulate: Callable[..., Any], truth: Mapping[str, Any], rng: np.random.Generator, n: int
) -> Any:
    return simulate(rng, n, **{name: as_argument(value) for name, value in truth.items()})


def _further_arguments(simulate: Callable[..., Any]) -> list[inspect.Parameter]:
    """Those after `rng` and `n`, but for any that `functools.partial` has already filled."""
    try:
        arguments = list(inspect.signature(simulate).parameters.values())
    except (TypeError, ValueError):  # a built-in
        return []
    bound = simulate.keywords if isinstance(simulate, partial) else {}
    kinds = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    return [
        each for k, each in enumerate(arguments) if (k >= 2 or each.kind in kinds) and each.name not in bound
    ]


def _under_names(truth: Any, simulate: Callable[..., Any]) -> Any:
    """A truth that varies and has no name goes by that of the next argument of `simulate`."""
    if isinstance(truth, Mapping) or not (is_range(truth) or is_prior(truth) or varying_in(truth)):
        return truth
    further = _further_arguments(simulate)
    required = [each for each in further if each.default is each.empty] or further
    if len(required) != 1 or required[0].kind in (required[0].VAR_POSITIONAL, required[0].VAR_KEYWORD):
        raise DeclarationError(
            "A truth that varies needs a name by which simulate gets it. "
            'Write simulate(rng, n, mean) and truth={"mean": ...}, or put it among a Simulator\'s parameters.'
        )
    return {required[0].name: truth}


def _inputs_of(simulate: Callable[..., Any], truth: Any, *, varies: bool) -> tuple[str, ...]:
    if not isinstance(truth, Mapping):
        return ()
    further = _further_arguments(simulate)
    kinds = {each.kind for each in further}
    # A decorator's `wrapper(*args, **kwargs)` says nothing of what the function inside takes.
    if inspect.Parameter.VAR_KEYWORD in kinds and (varies or inspect.Parameter.VAR_POSITIONAL not in kinds):
        return tuple(name for name in truth if isinstance(name, str) and name not in ("rng", "n"))
    return tuple(each.name for each in further if each.name in truth)


def _read_truth(truth: Any, inputs: tuple[str, ...] = ()) -> Values:
    """Entries that `simulate` takes as `inputs` need not be numbers: the name of a law of noise is none."""
    try:
        values = flatten(truth)
    except TypeError as error:
        raise DeclarationError(
            f"truth={truth!r} must be a number, an array, a dict of them or a function of the data: {error}."
        ) from None
    if isinstance(truth, Mapping) and len({*values.names, *inputs}) < len(truth):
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
