"""Call the user's `fit`, be it a function or an estimator object, on one data set."""

import copy
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import DeclarationError, require_count
from .adapters import as_fit, as_matrix, predictions
from .values import as_floats

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


class Estimator:
    """`fit` behind one call, `(data, rng)`. `rng` may be None unless `wants_rng`."""

    def __init__(self, fit: Any, role: str = "fit") -> None:
        if inspect.ismethod(fit) and fit.__name__ == "fit" and hasattr(fit.__self__, "get_params"):
            fit = fit.__self__
        if inspect.isclass(fit) and hasattr(fit, "get_params"):
            raise DeclarationError(f"{role}={fit.__name__} is a class: write {fit.__name__}().")
        if hasattr(fit, "rvs") and hasattr(fit, "fit"):
            fit = fit.fit
        self.is_object = callable(getattr(fit, "fit", None)) and not inspect.isclass(fit)
        if not (self.is_object or callable(fit)):
            raise DeclarationError(
                f"{role}={fit!r} must be a function of the data, or an estimator with a fit method."
            )
        self.is_sklearn = self.is_object and hasattr(fit, "get_params")
        self.fit = _unfitted(fit) if self.is_sklearn else fit
        self.unseeded = _unseeded(self.fit) if self.is_sklearn else []
        parameters = _parameters(fit.fit if self.is_object else fit)
        positional = [p for p in parameters if p.kind in _POSITIONAL]
        self.required = [p.name for p in positional if p.default is p.empty and p.name != "rng"]
        self.names_rng = any(p.name == "rng" for p in parameters)
        self.rng_place = next((i for i, p in enumerate(positional) if p.name == "rng"), None)
        self.wants_rng = self.names_rng or bool(self.unseeded)
        self.output_names = _distribution_parameters(fit)

    def __call__(self, data: Any, rng: np.random.Generator | None) -> Any:
        unpack = isinstance(data, tuple) and (self.is_object or len(self.required) > 1)
        arguments = data if unpack else (data,)
        if self.is_object:
            return self._fit_object(arguments, rng)
        output = self._call(self.fit, arguments, rng)
        return dict(zip(self.output_names, output, strict=True)) if self.output_names else output

    def _call(self, function: Callable[..., Any], arguments: tuple[Any, ...], rng: Any) -> Any:
        if not self.names_rng:
            return function(*arguments)
        if self.rng_place is not None and self.rng_place < len(arguments):
            return function(*arguments[: self.rng_place], rng, *arguments[self.rng_place :])
        return function(*arguments, rng=rng)

    def _fit_object(self, arguments: tuple[Any, ...], rng: Any) -> Any:
        estimator = copy.deepcopy(self.fit)
        if self.unseeded:
            estimator.set_params(**{name: int(rng.integers(2**31)) for name in self.unseeded})
        if self.is_sklearn:
            arguments = (as_matrix(arguments[0]), *arguments[1:])
        output = self._call(estimator.fit, arguments, rng)
        return estimator if output is None else output


def _parameters(function: Any) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return []


def _unfitted(estimator: Any) -> Any:
    try:
        from sklearn.base import clone
    except ImportError:
        return estimator
    return clone(estimator)


def _unseeded(estimator: Any) -> list[str]:
    """A seed that the user has set is part of their estimator, and stays."""
    settings = estimator.get_params().items()
    return [name for name, value in settings if name.split("__")[-1] == "random_state" and value is None]


def _distribution_parameters(fit: Any) -> list[str]:
    """The names of what the `fit` method of a scipy.stats distribution returns as a bare tuple."""
    method = getattr(fit, "func", fit)
    owner = getattr(method, "__self__", None)
    if hasattr(owner, "rvs") and hasattr(owner, "shapes") and method.__name__ == "fit":
        return [*(getattr(owner, "shapes", None) or "").replace(",", " ").split(), "loc", "scale"]
    return []


class best_of:
    """A fit that runs `fit` from `k` random starts, and keeps the one with the lowest training loss.

    The loss is `loss(output, data)` if given. Otherwise it is the objective of a `minimize` result, the
    negative log-likelihood of a statsmodels one, or a predictor's mean squared error on the training rows.
    """

    def __init__(self, k: int, fit: Any, *, loss: Callable[[Any, Any], float] | None = None) -> None:
        self.k = require_count("k", k)
        self.estimator = Estimator(fit)
        self.loss = loss or _training_loss
        if self.estimator.is_sklearn:  # under a fixed seed every start would be the same
            names = self.estimator.fit.get_params()
            self.estimator.unseeded = [name for name in names if name.split("__")[-1] == "random_state"]

    def __call__(self, data: Any, rng: np.random.Generator) -> Any:
        outputs = (self.estimator(copy.deepcopy(data), start) for start in rng.spawn(self.k))
        # A start that diverged has a NaN loss, which must lose.
        return min(outputs, key=lambda output: np.nan_to_num(self.loss(output, data), nan=np.inf))

    def __repr__(self) -> str:
        return f"best_of({self.k}, {getattr(self.estimator.fit, '__name__', self.estimator.fit)})"


def _training_loss(output: Any, data: Any) -> float:
    for name, sign in (("cost", 1), ("fun", 1), ("chisqr", 1), ("inertia_", 1), ("llf", -1), ("lower_bound_", -1)):
        if np.isscalar(value := getattr(output, name, None)):
            return sign * float(as_floats(value))
    predict = as_fit(output).predict
    if predict is None or not (isinstance(data, tuple) and len(data) >= 2):
        raise DeclarationError(
            f"best_of cannot tell the training loss of a {type(output).__name__}. Return a predictor of "
            "(X, y) data, or write best_of(k, fit, loss=lambda output, data: ...)."
        )
    response = as_floats(data[1])
    return float(np.mean((predictions(predict, data[0]).reshape(response.shape) - response) ** 2))
