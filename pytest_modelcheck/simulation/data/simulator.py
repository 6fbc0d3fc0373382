"""Data from the user's own model function, with known parameters."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ...errors import DeclarationError, require_number, suggest
from ..job import describe
from ..values import Floats, as_floats, flatten
from .features import as_source, column_names, count_rows
from .network import sigmoid

_LINKS: dict[str | None, Callable[[Floats], Floats]] = {
    None: lambda output: output,
    "identity": lambda output: output,
    "log": np.exp,
    "logit": sigmoid,
}
# The means that each kind of noise allows, and the link that keeps a model within them.
_FAMILIES = {"poisson": (0.0, 1e18, "log"), "bernoulli": (0.0, 1.0, "logit")}
_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


class Simulator:
    """A `simulate` that returns `(X, y)` and knows its truth.

    `model` gets `parameters` by name, and the columns of X that its other arguments name, or else X as its
    first argument. `features` is a count of standard normal columns, a dict of distributions, a function
    `(rng, n)`, or `mc.resample`, `mc.fixed`, `mc.correlated` or a `Network`. `noise` is a Gaussian sd,
    "poisson", "bernoulli", or a function `(rng, mean)` that returns y. `link`, "log" or "logit", maps the
    model's output to the mean.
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
            raise DeclarationError(f'parameters={parameters!r} must be a dict by name, as in {{"beta": ...}}.')
        if link not in _LINKS:
            raise DeclarationError(f"link={link!r} is unknown. {suggest(link, ['log', 'logit'])}")
        if isinstance(noise, str) and noise not in _FAMILIES:
            raise DeclarationError(
                f"noise={noise!r} is unknown. {suggest(noise, _FAMILIES)} For Gaussian noise, give its sd."
            )
        if not (isinstance(noise, str) or callable(noise)):
            noise = require_number("noise", noise, at_least=0, hint="It is the sd of Gaussian noise.")
        self.model, self.noise, self.link = model, noise, link
        self._arguments = _arguments(model)
        self.parameters = _in_signature_order(parameters or {}, model, self._arguments)
        self.truth = {name: value for name, value in self.parameters.items() if _is_numeric(value)} or None
        self.features = as_source(features)
        self.default_n = getattr(features, "default_n", None)
        self.max_n = getattr(features, "max_n", None)
        self.cap_reason = getattr(features, "cap_reason", "the features allow no more")

    def __call__(self, rng: np.random.Generator, n: int) -> tuple[Any, Any]:
        X = self.features(rng, n)
        return X, self.add_noise(rng, self.mean(X))

    def __repr__(self) -> str:
        return f"Simulator({getattr(self.model, '__name__', None) or repr(self.model)})"

    def mean(self, X: Any) -> Floats:
        """The true mean of y for each row of X."""
        mean = self._mean(X, self.parameters)
        low, high, link = _FAMILIES[self.noise] if isinstance(self.noise, str) else (-1e300, 1e300, "")
        if not low <= mean.min() <= mean.max() <= high:
            worst = mean[~((mean >= low) & (mean <= high))].flat[0]
            remedy = "Narrow the features, or change the parameters."
            if link and self.link is None and np.isfinite(worst):
                remedy = f'If it returns the linear predictor, add link="{link}".'
            raise DeclarationError(
                f"The model gives a mean of {worst:.4g}, which is impossible with noise={self.noise!r}. {remedy}"
            )
        return mean

    def add_noise(self, rng: np.random.Generator, mean: Floats) -> Any:
        if callable(self.noise):
            y = self.noise(rng, mean)
            if np.shape(y)[:1] != mean.shape[:1]:
                raise DeclarationError(
                    f"noise(rng, mean) returned shape {np.shape(y)} for means of shape {mean.shape}. "
                    "Return the response itself, as in mean + rng.standard_t(5, mean.shape)."
                )
            return y
        if self.noise == "poisson":
            return rng.poisson(mean)
        if self.noise == "bernoulli":
            return (rng.random(mean.shape) < mean).astype(int)
        return mean + float(self.noise) * rng.standard_normal(mean.shape)

    def variance(self, mean: Floats) -> Floats | None:
        """The variance of y given its mean, or None under the user's own noise."""
        if callable(self.noise):
            return None
        if isinstance(self.noise, str):
            return mean if self.noise == "poisson" else mean * (1 - mean)
        return np.full(mean.shape, self.noise**2)

    @property
    def has_score(self) -> bool:
        """Whether the likelihood is known, and `ideal_error` with it."""
        plain = self.truth is not None and all(_is_array(value) for value in self.truth.values())
        return plain and not callable(self.noise) and self.noise != 0 and type(self) is Simulator

    def ideal_error(self, X: Any, y: Any) -> Floats:
        """The score divided by the Fisher information, a number for each element of the truth.

        Given X, its mean is exactly 0 and its variance is the Cramér–Rao bound. It is the error of an
        efficient estimator to first order. Raises `LinAlgError` if the data cannot tell the parameters apart.
        """
        mean = self.mean(X)
        variance = np.ravel(self.variance(mean))  # type: ignore[arg-type]
        weight = np.where(variance > 0, variance, np.inf) ** -0.5
        slopes = np.array([slope.ravel() * weight for slope in self._slopes(X, mean)])
        information = slopes @ slopes.T
        scale = np.sqrt(information.diagonal())
        if not scale.min() > 0 or np.linalg.eigvalsh(information / scale / scale[:, None])[0] < 1e-11:
            raise np.linalg.LinAlgError("the Fisher information is singular")
        return as_floats(np.linalg.solve(information, slopes @ (np.ravel(y - mean) * weight)))

    def _slopes(self, X: Any, mean: Floats) -> Iterator[Floats]:
        """The derivative of the mean by each parameter, in forward differences."""
        for name, value in (self.truth or {}).items():
            for index in np.ndindex(np.shape(value)):
                moved = as_floats(value)
                moved[index] += (step := 1e-7 * (abs(moved[index]) or 1))
                yield (self._mean(X, {**self.parameters, name: moved[()]}) - mean) / step

    def _mean(self, X: Any, parameters: Mapping[str, Any]) -> Floats:
        columns = column_names(X)
        free = {name: p for name, p in self._arguments.items() if name not in parameters}
        named = {name: np.array(X[name]) for name in free if name in columns}
        unfilled = [name for name, p in free.items() if name not in named and p.default is p.empty]
        if (named and unfilled) or len(unfilled) > 1:
            missing = unfilled[0 if named else 1]
            raise DeclarationError(
                f"The model's argument {missing!r} is neither a parameter nor a column of the features. "
                f"Add it to the parameters, or name it as a column. {suggest(missing, map(str, columns))}"
            )
        first = next(iter(free), None)
        by_keyword = first is not None and first != next(iter(self._arguments))
        try:
            if named or (self._arguments and first is None):
                output = self.model(**named, **parameters)
            else:
                output = self.model(**{str(first): X}, **parameters) if by_keyword else self.model(X, **parameters)
            mean = _LINKS[self.link](as_floats(output))
        except DeclarationError:
            raise
        except Exception as error:
            raise DeclarationError(
                f"The Simulator's model failed with {describe(error)}. It must take whole columns, and return "
                "a number for each row. Wrap a function of single numbers in np.vectorize."
            ) from error
        return _one_a_row(mean, count_rows(X))


def _one_a_row(mean: Floats, rows: int) -> Floats:
    if mean.ndim == 0:
        return np.full(rows, mean)
    if len(mean) != rows:
        raise DeclarationError(
            f"The Simulator's model returned shape {mean.shape} for {rows:,} rows. Return a number a row."
        )
    return mean[:, 0] if mean.shape[1:] == (1,) else mean


def _arguments(model: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    try:
        return {name: p for name, p in inspect.signature(model).parameters.items() if p.kind not in _VARIADIC}
    except (TypeError, ValueError):
        return {}


def _in_signature_order(
    parameters: Mapping[str, Any], model: Callable[..., Any], arguments: Mapping[str, inspect.Parameter]
) -> dict[str, Any]:
    for name in parameters:
        try:
            inspect.signature(model).bind_partial(**{name: None})
        except TypeError:
            raise DeclarationError(
                f"The parameter {name!r} is not an argument of the model. {suggest(name, arguments)}"
            ) from None
        except ValueError:  # a built-in without a signature
            break
    return {name: parameters[name] for name in [*arguments, *parameters] if name in parameters}


def _is_numeric(value: Any) -> bool:
    try:
        return not isinstance(value, bool) and flatten(value).numbers.size > 0
    except TypeError:
        return False


def _is_array(value: Any) -> bool:
    return isinstance(value, int | float | np.number | np.ndarray | list | tuple)
