"""Data from the user's own model function, with known parameters."""

import copy
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, Self

import numpy as np

from ...errors import DeclarationError, require_number, suggest
from ...global_seeds import globals_restored
from ..memo import Memo
from ..streams import seed_globals
from ..values import Floats, Probe, Terms, as_floats, column_names, flatten, named_entries
from .binding import Binding
from .contents import fingerprint
from .features import as_source, count_rows
from .knowledge import Knowledge, knowledge_of
from .network import sigmoid
from .terms import probe_of, terms_of
from .truths import as_argument, drawn_value, filled, typical_value, varying_in

_LINKS: dict[str | None, Callable[[Floats], Floats]] = {
    None: lambda output: output,
    "identity": lambda output: output,
    "log": np.exp,
    "logit": sigmoid,
}
# The means that each kind of noise allows, and the link that keeps a model within them.
_FAMILIES = {"poisson": (0.0, 1e18, "log"), "bernoulli": (0.0, 1.0, "logit")}
_LARGEST_MEAN = 1e300
_PROBE_ROWS = 5000
_NOISE_PROBES = 100  # rare events can be all zeros under several means, so one seed shows nothing


class Simulator:
    """A `simulate` made from your own model function. It returns `(X, y)`, and gives a study its truth.

    Parameters
    ----------
    model : callable
        The mean of y. It gets `parameters` by name, and the columns of X that its other arguments name,
        or else X as its first argument. One that is written for a single row is called row by row.
    parameters : dict, optional
        The true values, by name. One that varies is a range (`mc.inside`, `mc.integers`, `mc.one_of`), at
        every value of which a claim must hold, or a frozen scipy distribution, drawn for each replicate.
    features : int, tuple, dict, distribution or callable
        A count of standard normal columns, a `(low, high)` range, a scipy distribution, a function
        `(rng, n)` such as `mc.resample(table)`, a `Network`, or a dict of these by column.
    noise : float, {"poisson", "bernoulli"} or callable
        The sd of Gaussian noise, a family, or a function `(rng, mean)` that returns y.
    link : {"log", "logit"}, optional
        Says that `model` returns the linear predictor under this link.

    Examples
    --------
    >>> line = mc.Simulator(lambda x, a, b: a + b * x, {"a": 1, "b": 2}, features=(0, 5), noise=0.1)
    >>> x, y = line(np.random.default_rng(0), 1000)
    >>> np.polyfit(x, y, 1).round(1)
    array([2., 1.])
    """

    def __init__(
        self,
        model: Callable[..., Any],
        parameters: Mapping[str, Any] | None = None,
        *,
        features: Any,
        noise: float | str | Callable[[np.random.Generator, Floats], Any],
        link: str | None = None,
    ) -> None:
        if not callable(model):
            raise DeclarationError(f"model={model!r} must be a function, such as a fitted model's predict.")
        if parameters is not None and not isinstance(parameters, Mapping):
            raise DeclarationError(
                f'parameters={parameters!r} must be a dict by name, as in {{"beta": ...}}.'
            )
        if not isinstance(link, str | None) or link not in _LINKS:
            raise DeclarationError(f"link={link!r} is unknown. {suggest(link, ['log', 'logit'])}")
        if isinstance(noise, str) and noise not in _FAMILIES:
            raise DeclarationError(
                f"noise={noise!r} is unknown. {suggest(noise, _FAMILIES)} For Gaussian noise, give its sd."
            )
        if not callable(noise) and varying_in({"noise": noise}):
            raise DeclarationError(
                "noise= cannot be a range or a distribution. For noise that is not Gaussian, give a function "
                "(rng, mean) that returns y. For an sd that varies, write simulate(rng, n, sd, ...) "
                'yourself, and Study(..., truth={"sd": ...}).'
            )
        if not (isinstance(noise, str) or callable(noise)):
            hint = (
                "It is the sd of Gaussian noise. For other noise, give a function (rng, mean) that returns y."
            )
            noise = require_number("noise", noise, at_least=0, hint=hint)
        self.model, self.noise, self.link = model, noise, link
        self._binding = Binding(model, parameters or {})
        self._declared = {name: (parameters or {})[name] for name in self._binding.parameter_names}
        self._varying = varying_in(self._declared)
        self._typical = {label: typical_value(law) for label, law in self._varying.items()}
        self._fix({})
        self.features = as_source(features)
        # Shared by the copies at each truth, so terms are found once, and at values that do not vary.
        self._typical_parameters = self.parameters
        self._terms: Memo[int, Terms] = Memo()

    def _fix(self, values: Mapping[str, Any]) -> None:
        """Parameters that still vary get a typical value."""
        self._varying = {label: law for label, law in self._varying.items() if label not in values}
        self._typical = {**self._typical, **values}
        self.parameters = {
            name: _own(name, value) for name, value in filled(self._declared, self._typical).items()
        }
        self.truth = _truth(self.parameters)

    def _at(self, values: Mapping[str, Any]) -> Self:
        other = copy.copy(self)
        other._fix(values)
        return other

    def __call__(self, rng: np.random.Generator, n: int) -> tuple[Any, Any]:
        if self._varying:
            return self._at({label: drawn_value(law, rng) for label, law in self._varying.items()})(rng, n)
        X = self.features(rng, n)
        return X, self.add_noise(rng, self.mean(X))

    def __repr__(self) -> str:
        return f"Simulator({getattr(self.model, '__name__', None) or repr(self.model)})"

    def __modelcheck_knowledge__(self) -> Knowledge:
        features = knowledge_of(self.features)
        # A subclass may make its data in another way than the likelihood says.
        is_own = type(self) is Simulator
        has_likelihood = is_own and self._is_plain and not callable(self.noise) and self.noise != 0
        return Knowledge(
            truth=self.truth,
            default_n=features.default_n,
            cap=features.cap,
            teacher=self,
            terms=self._terms_at,
            probe=self._probe_at,
            ideal_error=self._ideal_error if has_likelihood else None,
            log_likelihood=self._log_likelihood if has_likelihood else None,
            varying=self._varying,
            at=self._at,
            validate=self._require_signal if is_own else None,
        )

    def mean(self, X: Any) -> Floats:
        """The true mean of y for each row of X.

        Parameters
        ----------
        X : array, dict or table
            Features, in the form that this simulator makes them.
        """
        if self._varying:
            raise DeclarationError(
                f"The Simulator has no one mean, since {next(iter(self._varying))!r} varies. "
                "Make one with a value for each parameter."
            )
        mean = _LINKS[self.link](self._binding(X, self.parameters))
        if isinstance(self.noise, str):
            low, high, link = _FAMILIES[self.noise]
            if low <= mean.min() and mean.max() <= high:
                return mean
        else:
            low, high, link = -_LARGEST_MEAN, _LARGEST_MEAN, ""
            if np.abs(mean).max() <= high:
                return mean
        row, *_ = place = tuple(np.argwhere(~((mean >= low) & (mean <= high)))[0])
        remedy = "Narrow the features, or change the parameters."
        if np.isnan(mean[place]) and (gaps := _missing(X, row)):
            remedy = f"The features have a missing value{gaps.rstrip()}: drop or fill such rows first."
        elif link and self.link is None and np.isfinite(mean[place]):
            remedy = f'If it returns the linear predictor, add link="{link}".'
        noise = f" with noise={self.noise!r}" if link else ""
        raise DeclarationError(
            f"The model gives a mean of {mean[place]:.4g}, which is impossible{noise}. {remedy}"
        )

    def add_noise(self, rng: np.random.Generator, mean: Floats) -> Any:
        """Draw a response for each mean.

        Parameters
        ----------
        rng : numpy.random.Generator
            The source of the noise.
        mean : ndarray
            The true means, as `mean` returns them.
        """
        if callable(self.noise):
            y = self.noise(rng, mean)
            if np.isscalar(y) or y is None or count_rows(y) != len(mean):
                raise DeclarationError(
                    f"noise(rng, mean) must return a value for each of its {len(mean):,} means. "
                    "Return the response itself, as in mean + rng.standard_t(5, mean.shape)."
                )
            return y
        if self.noise == "poisson":
            return rng.poisson(mean)
        if self.noise == "bernoulli":
            return (rng.random(mean.shape) < mean).astype(int)
        y = rng.standard_normal(mean.shape)  # in place, since a new large array costs as much as its draw
        y *= float(self.noise)
        y += mean
        return y

    def variance(self, mean: Floats) -> Floats | None:
        """The variance of y given its mean, or None if `noise` is a function.

        Parameters
        ----------
        mean : ndarray
            The true means, as `mean` returns them.
        """
        if callable(self.noise):
            return None
        if isinstance(self.noise, str):
            return mean if self.noise == "poisson" else mean * (1 - mean)
        return np.full(mean.shape, self.noise**2)

    def _ideal_error(self, X: Any, y: Any) -> Floats:
        """The score divided by the Fisher information, a number for each element of the truth.

        Given X, its mean is exactly 0 and its variance is the Cramér–Rao bound. It is the error of an
        efficient estimator to first order. Raises `LinAlgError` if the data cannot tell the parameters apart.
        """
        mean = self.mean(X)
        link, residuals = _LINKS[self.link], np.ravel(y - mean)
        slopes = np.empty((flatten(self.truth).numbers.size, mean.size))  # filled in place, as it is large
        for row, (step, after) in zip(slopes, self._moved(X, 1e-7), strict=True):
            np.subtract(link(after).ravel(), mean.ravel(), out=row)
            row /= step
        if isinstance(self.noise, str):  # a constant variance cancels
            variance = np.ravel(self.variance(mean))  # type: ignore[arg-type]
            weight = np.where(variance > 0, variance, np.inf) ** -0.5
            slopes *= weight
            residuals *= weight
        information = slopes @ slopes.T
        scale = np.sqrt(information.diagonal())
        if scale.min() > 0:
            strengths, axes = np.linalg.eigh(information / scale / scale[:, None])
            if strengths[0] >= 1e-11:
                score = slopes @ residuals / scale
                return as_floats(axes @ (score @ axes / strengths) / scale)
        raise np.linalg.LinAlgError("the Fisher information is singular")

    def _log_likelihood(self, data: tuple[Any, Any], draws: Mapping[str, Floats]) -> Floats:
        from scipy.special import xlog1py, xlogy

        X, y = data[0], as_floats(data[1])
        link, found = _LINKS[self.link], []
        twice_variance = 2 * self.noise**2 if isinstance(self.noise, float) else np.nan
        for values in zip(*draws.values(), strict=True):
            mean = link(self._binding(X, self.parameters | dict(zip(draws, values, strict=True))))
            if self.noise == "poisson":
                found.append((xlogy(y, mean) - mean).sum())
            elif self.noise == "bernoulli":
                found.append((xlogy(y, mean) + xlog1py(1 - y, -mean)).sum())
            else:
                found.append(-np.square(y - mean).sum() / twice_variance)
        # A value at which the model is undefined could not have made the data.
        return np.where(np.isnan(found), -np.inf, found)

    def _require_signal(self, data: tuple[Any, Any]) -> None:
        """Refuse a y that is not noise around a mean which the features settle."""
        mean = self.mean(data[0])
        if not np.allclose(mean, self.mean(data[0]), rtol=1e-5, atol=1e-5 * np.abs(mean).max()):
            raise DeclarationError(
                "The Simulator's model gives different means for the same features: it is random, or keeps "
                "state. Have it return the mean alone, and put what is random in noise=."
            )
        if not (callable(self.noise) and mean.any()):
            return
        if all(self._noise_ignores(mean, seed) for seed in range(_NOISE_PROBES)):
            raise DeclarationError(
                "noise(rng, mean) ignores the mean, so y would not depend on the model. Return the response "
                "itself, as in mean + rng.standard_t(5, mean.shape)."
            )

    def _noise_ignores(self, mean: Floats, seed: int) -> bool:
        digests = []
        for means in (mean, mean[::-1], mean / 2):
            seed_globals(seed, 0, 0)
            with suppress(Exception):  # if it refuses these means, it has read them
                digests.append(fingerprint(self.add_noise(np.random.default_rng(seed), means.copy())))
        return len(digests) == 3 and len(set(digests)) == 1 and None not in digests

    def _terms_at(self, n: int) -> Terms:
        if n not in self._terms:
            typical = copy.copy(self)
            typical.parameters, typical.truth = self._typical_parameters, _truth(self._typical_parameters)
            self._terms[n] = typical._find_terms(n)
        return self._terms[n]

    def _find_terms(self, n: int) -> Terms:
        # A step may take a parameter to where the model is undefined. It is then no coefficient.
        with warnings.catch_warnings(action="ignore"), suppress(Exception):
            if self._is_plain:
                X = self._probe_features(n)
                return terms_of(X, self._binding(X, self.parameters), list(self._moved(X, 0.01)))
        return Terms((None,) * flatten(self.truth).numbers.size)

    def _probe_at(self, n: int) -> Probe | None:
        if not any(self._terms_at(n).each):
            return None
        with warnings.catch_warnings(action="ignore"):
            return probe_of(X := self._probe_features(n), count_rows(X))

    def _probe_features(self, n: int) -> Any:
        # Finding terms compares each parameter with each column, so many parameters get few rows.
        rows = min(n, _PROBE_ROWS, 30 + 10**8 // flatten(self.truth).numbers.size ** 2)
        with globals_restored():
            seed_globals(0, n, 0)
            return self.features(np.random.default_rng(0), rows)

    @property
    def _is_plain(self) -> bool:
        """Whether each entry of the truth is a parameter, and a number or an array."""
        kinds = (int, float, np.number, np.ndarray, tuple)
        return self.truth is not None and all(
            isinstance(self.parameters.get(name), kinds) for name in self.truth
        )

    def _moved(self, X: Any, share: float) -> Iterator[tuple[float, Floats]]:
        """A small step in each number of the truth, and the model's output after it."""
        for name, value in (self.truth or {}).items():
            start = as_floats(value)
            for index, number in enumerate(start.ravel().tolist()):
                moved = start.copy()
                moved.flat[index] = number + (step := share * (abs(number) or 1))
                yield step, self._binding(X, {**self.parameters, name: moved[()]})


def _own(name: str, value: Any) -> Any:
    if (numbers := _numbers(value)) is not None and np.isnan(numbers).any():
        raise DeclarationError(f"The parameter {name}={value!r} holds NaN. Give its true value.")
    return as_argument(value)


def _truth(parameters: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """The parameters that could be estimated: a switch, a label or an infinite cap is only a setting."""
    truth = {
        name: value
        for name, value in parameters.items()
        if (numbers := _numbers(value)) is not None and np.isfinite(numbers).all()
    }
    # A model that takes all its parameters in one dict has them known by their own names.
    if len(truth) == 1 and (entries := named_entries(*truth.values())) is not None:
        return _truth(entries)
    return truth or None


def _numbers(value: Any) -> Floats | None:
    try:
        return None if isinstance(value, bool | np.bool_) else flatten(value).numbers
    except TypeError:
        return None


def _missing(X: Any, row: int) -> str:
    """Where a row of X has no value, in words, or "" if it has no gap."""
    columns = {f" in {name!r}": X[name] for name in column_names(X)} or {" ": X}
    for words, column in columns.items():
        with suppress(TypeError, IndexError):
            if np.isnan(as_floats(column)[row]).any():
                return words
    return ""
