"""Call the user's `fit`, be it a function or an estimator object, on one data set."""

import copy
import inspect
from collections.abc import Callable
from functools import partial
from importlib import import_module
from numbers import Real
from typing import Any

import numpy as np

from ...errors import DeclarationError, require_count
from ..memo import Memo
from ..values import as_floats
from . import as_fit, as_matrix, predictions
from .distributions import parameter_names, with_names
from .inspection import mentioned_names
from .polynomials import marked
from .predictors import is_sklearn, is_torch_module
from .regression import optional
from .reuse import ReuseGuard
from .tuples import recognised

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_SEED_NAMES = ("random_state", "seed")
_MOST_STARTS = 10_000
# The objective that each library reports, and the sign that makes it a loss.
_OBJECTIVES = {
    "cost": 1,
    "fun": 1,
    "chisqr": 1,
    "inertia_": 1,
    "llf": -1,
    "lower_bound_": -1,
    "log_likelihood_": -1,
}


class Estimator:
    """`fit` behind one call, `(data, rng)`. `rng` may be None unless `wants_rng`."""

    def __init__(self, fit: Any, role: str = "fit") -> None:
        if inspect.ismethod(fit) and fit.__name__ == "fit" and is_sklearn(fit.__self__):
            fit = fit.__self__
        if (
            inspect.isclass(fit)
            and hasattr(fit, "fit")
            and (hasattr(fit, "get_params") or not _required(fit))
        ):
            raise DeclarationError(f"{role}={fit.__name__} is a class: write {fit.__name__}().")
        if inspect.isclass(fit) and _required(fit)[:1] == ["endog"]:
            raise DeclarationError(
                f"{role}={fit.__name__} is a class: write a function, like lambda X, y: sm.OLS(y, X).fit()."
            )
        if is_torch_module(fit) and not hasattr(fit, "fit"):
            raise DeclarationError(
                f"{role} is a torch module. Give a function of the data that builds, trains and returns one."
            )
        if hasattr(fit, "rvs") and hasattr(fit, "fit"):
            fit = fit.fit
        self.is_object = callable(getattr(fit, "fit", None)) and not inspect.isclass(fit)
        if not (self.is_object or callable(fit)):
            raise DeclarationError(
                f"{role}={fit!r} must be a function of the data, or an estimator with a fit method."
            )
        self.is_sklearn = self.is_object and is_sklearn(fit)
        self.fit = _unfitted(fit) if self.is_sklearn else fit
        function = fit.fit if self.is_object else fit
        parameters = _parameters(function)
        self.positional = [p.name for p in parameters if p.kind in _POSITIONAL]
        self.unpacks = self.is_object or _takes_several(function)
        self.names_rng = any(p.name == "rng" for p in parameters)
        self.seed_arguments = [p.name for p in parameters if p.name in _SEED_NAMES and p.default is None]
        self.unseeded = _unseeded(self.fit) if self.is_sklearn else []
        self.output_names = parameter_names(fit)
        self._calls_leastsq, self._calls_polyfit = (
            name in mentioned_names(fit) for name in ("leastsq", "polyfit")
        )
        self._guard = ReuseGuard(fit)
        self._holds_only_settings = self.is_sklearn and _holds_only_settings(self.fit)
        self._validated: Memo[str, bool] = Memo()

    @property
    def wants_rng(self) -> bool:
        return bool(self.names_rng or self.seed_arguments or self.unseeded)

    def __call__(self, data: Any, rng: np.random.Generator | None) -> Any:
        arguments = data if self.unpacks and isinstance(data, tuple) else (data,)
        if self.is_object:
            return self._fit_object(arguments, rng)
        output = self._guard.call(partial(self._call, self.fit, arguments, rng))
        if self._calls_polyfit:
            output = marked(output, data)
        if type(output) is not tuple:
            return output
        if self.output_names:
            return with_names(output, self.output_names)
        return recognised(output, data, calls_leastsq=self._calls_leastsq)

    def _call(self, function: Callable[..., Any], arguments: tuple[Any, ...], rng: Any) -> Any:
        if rng is None:
            return function(*arguments)
        filled = self.positional[: len(arguments)]
        if "rng" in filled:
            place = filled.index("rng")
            return function(*arguments[:place], rng, *arguments[place:])
        if self.names_rng:
            return function(*arguments, rng=rng)
        return function(
            *arguments, **{name: _seed(rng) for name in self.seed_arguments[:1] if name not in filled}
        )

    def _fit_object(self, arguments: tuple[Any, ...], rng: Any) -> Any:
        estimator = type(self.fit)(**vars(self.fit)) if self._holds_only_settings else copy.deepcopy(self.fit)
        if self.unseeded:
            estimator.set_params(**{name: _seed(rng) for name in self.unseeded})
        if self.is_sklearn:
            arguments = (as_matrix(arguments[0]), *arguments[1:])
        if self._validated.get("settings"):
            # Checking the same settings again is a tenth of a small fit, and so is a linear model's
            # repeated search for NaN.
            is_linear = type(estimator).__module__.startswith("sklearn.linear_model.")
            is_finite = (is_linear and all(map(_is_finite_array, arguments))) or None
            sklearn = import_module("sklearn")
            with sklearn.config_context(skip_parameter_validation=True, assume_finite=is_finite):
                output = self._call(estimator.fit, arguments, rng)
        else:
            output = self._call(estimator.fit, arguments, rng)
            self._validated["settings"] = self._holds_only_settings
        return estimator if output is None else output


def _is_finite_array(part: Any) -> bool:
    return type(part) is np.ndarray and part.dtype == np.float64 and bool(np.isfinite(part).all())


def _holds_only_settings(estimator: Any) -> bool:
    """Whether it is scikit-learn's own, and holds nothing but its settings, each a plain value."""
    state = vars(estimator)
    is_own = type(estimator).__module__.startswith("sklearn.")
    is_plain = all(isinstance(value, Real | str | None) for value in state.values())
    return is_own and is_plain and state == estimator.get_params()


def _parameters(function: Any) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return []


def _required(function: Any) -> list[str]:
    positional = (p for p in _parameters(function) if p.kind in _POSITIONAL)
    return [p.name for p in positional if p.default is p.empty and p.name != "rng"]


def _takes_several(function: Any) -> bool:
    """`fit(X, y)`, `fit(X, y=None)` or `f_oneway(*samples)`, but not a decorator's `wrapper(*args)`."""
    parameters = _parameters(function)
    kinds = [p.kind for p in parameters]
    gathers = kinds[:1] == [inspect.Parameter.VAR_POSITIONAL] and parameters[0].name != "args"
    return len(_required(function)) > 1 or gathers or [p.name for p in parameters[1:2]] == ["y"]


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


def _unfitted(estimator: Any) -> Any:
    try:
        from sklearn.base import clone

        return clone(estimator)
    except (ImportError, RuntimeError, TypeError):
        # It only looks like scikit-learn's, and is copied as it is.
        return estimator


def _unseeded(estimator: Any) -> list[str]:
    """A seed that the user has set is part of their estimator, and stays."""
    settings = estimator.get_params().items()
    return [name for name, value in settings if name.split("__")[-1] == "random_state" and value is None]


class best_of:
    """A fit that runs `fit` from `k` random starts, and keeps the one with the lowest training loss.

    Parameters
    ----------
    k : int
        The number of starts.
    fit : callable or estimator
        Any fit that a `Study` takes. It draws its start from `rng`, a seed, or the global random state.
    loss : callable, optional
        `loss(output, data)`. By default, the library's own objective where the result has one, and
        otherwise a predictor's mean squared error on the training rows.

    Examples
    --------
    >>> def guess(x, rng):
    ...     return rng.uniform(0, 10)
    >>> fit = mc.best_of(200, guess, loss=lambda centre, x: np.mean((x - centre) ** 2))
    >>> round(fit(np.array([3.0, 5.0]), np.random.default_rng(0)))
    4
    """

    def __init__(self, k: int, fit: Any, *, loss: Callable[[Any, Any], float] | None = None) -> None:
        self.k = require_count("k", k, at_most=_MOST_STARTS)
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
    for name, sign in _OBJECTIVES.items():
        is_setting = is_sklearn(output) and not name.endswith("_")
        if not is_setting and isinstance(value := optional(partial(getattr, output, name)), Real):
            return sign * float(value)
    predict = as_fit(output).predict
    if predict is None or not (isinstance(data, tuple) and len(data) >= 2):
        raise DeclarationError(
            f"best_of cannot tell the training loss of a {type(output).__name__}. Return a predictor of "
            "(X, y) data, or write best_of(k, fit, loss=lambda output, data: ...)."
        )
    response = as_floats(data[1])
    return float(np.mean((predictions(predict, data[0]).reshape(response.shape) - response) ** 2))
