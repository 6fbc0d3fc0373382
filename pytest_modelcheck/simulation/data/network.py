"""A feed-forward network with known weights, to serve as a teacher."""

import copy
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np

from ...errors import DeclarationError, require_count, require_number, suggest
from ..values import Floats, as_floats

_MOST_WEIGHTS = 10**7
_GAIN, _LEAST_BEND, _MOST_DRAWS = 1.5, 0.1, 20


def sigmoid(x: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -x))


_ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": sigmoid,
    "logistic": sigmoid,
    "identity": lambda x: x,
}
_ACTIVATIONS["linear"] = _ACTIVATIONS["identity"]


class Network:
    """A feed-forward network with known random weights, to serve as a teacher.

    Without `weights` or `biases` it is far from linear, and each output has mean 0 and variance 1 on
    standard normal input.

    Parameters
    ----------
    layers : sequence of int
        The widths, from the inputs to the outputs.
    activation : str, callable or list
        "tanh", "relu", "sigmoid", "identity" or a function, for every hidden layer. A list has one for
        each hidden layer, and optionally one more for the output.
    seed : int
        The seed of the weights.
    weights, biases : tuple or list of arrays, optional
        A `(low, high)` range to draw from, or an array for each layer. Weights are shaped (inputs, outputs).

    Examples
    --------
    >>> teacher = mc.Network((3, 10, 1))
    >>> X, y = mc.Simulator(teacher, features=3, noise=0.3)(np.random.default_rng(0), 200)
    >>> X.shape, y.shape
    ((200, 3), (200,))
    """

    def __init__(
        self,
        layers: Sequence[int],
        activation: Any = "tanh",
        seed: int = 0,
        *,
        weights: Any = None,
        biases: Any = None,
    ) -> None:
        if not isinstance(layers, Sequence) or len(layers) < 2:
            raise DeclarationError(f"layers={layers!r} must list the widths, inputs first, as in (3, 10, 1).")
        self.layers = tuple(require_count("a width in layers", width) for width in layers)
        shapes = list(pairwise(self.layers))
        if sum(inputs * outputs for inputs, outputs in shapes) > _MOST_WEIGHTS:
            raise DeclarationError(
                f"layers={layers!r} has over {_MOST_WEIGHTS:,} weights. Use narrower layers."
            )
        self.activations = _activations(activation, len(shapes))
        rng = np.random.default_rng(require_count("seed", seed, at_least=0))
        is_default = weights is None and biases is None
        can_bend = any(each is not _ACTIVATIONS["identity"] for each in self.activations[:-1])
        # Now and then a random network is all but a plane. It is drawn again, a little steeper each time.
        for attempt in range(_MOST_DRAWS if is_default and can_bend else 1):
            sds = [_GAIN * 1.1**attempt / np.sqrt(inputs) for inputs, _ in shapes]
            self.weights = _arrays("weights", weights, shapes, rng, sds)
            bias_sds = [0.5 if weights is None else 0.0] * len(shapes)
            self.biases = _arrays("biases", biases, [shape[1:] for shape in shapes], rng, bias_sds)
            if is_default and self._standardise(rng) >= _LEAST_BEND:
                break

    def __call__(self, X: Any) -> Floats:
        """The outputs for each row of X: a vector if there is one output, else a matrix."""
        values = as_floats(np.column_stack(list(X.values())) if isinstance(X, Mapping) else X)
        if values.ndim == 1 and self.layers[0] == 1:
            values = values[:, None]
        if values.shape[-1:] != self.layers[:1]:
            raise DeclarationError(
                f"The network takes {self.layers[0]} features, but got an array of shape {values.shape}. "
                "Make the first of its layers the number of features."
            )
        for weight, bias, activation in zip(self.weights, self.biases, self.activations, strict=True):
            values = activation(values @ weight + bias)
        return values[..., 0] if self.layers[-1] == 1 else values

    def __repr__(self) -> str:
        return f"Network({self.layers})"

    def layer(self, index: int) -> "Network":
        """The network cut after one of its layers. As `features`, it makes correlated columns.

        Parameters
        ----------
        index : int
            The last layer to keep, where 1 is the first hidden one.
        """
        index = require_count("index", index, at_most=len(self.weights))
        inner = copy.copy(self)
        inner.layers = self.layers[: index + 1]
        inner.weights, inner.biases = self.weights[:index], self.biases[:index]
        inner.activations = self.activations[:index]
        return inner

    def _standardise(self, rng: np.random.Generator) -> float:
        """Give each output mean 0 and variance 1, and return the share of it that no plane explains."""
        last, self.activations[-1] = self.activations[-1], _ACTIVATIONS["identity"]
        rows = min(20_000, _MOST_WEIGHTS // max(self.layers) + 100)
        inputs = rng.standard_normal((rows, self.layers[0]))
        outputs = self(inputs)
        self.activations[-1] = last
        sd = np.where(outputs.std(axis=0) > 0, outputs.std(axis=0), 1)
        self.weights[-1] = self.weights[-1] / sd
        self.biases[-1] = (self.biases[-1] - outputs.mean(axis=0)) / sd
        # The inputs are independent, so each explains the square of its correlation, less that of chance.
        correlations = inputs.T @ ((outputs - outputs.mean(axis=0)) / sd) / rows
        return 1 - float(np.mean((correlations**2).sum(axis=0))) + self.layers[0] / rows


def _activations(activation: Any, count: int) -> list[Callable[[Floats], Floats]]:
    given = list(activation) if isinstance(activation, list | tuple) else [activation] * (count - 1)
    if len(given) not in (count - 1, count):
        raise DeclarationError(f"activation={activation!r} must have one entry a hidden layer: {count - 1}.")
    for entry in given:
        if not callable(entry) and not (isinstance(entry, str) and entry in _ACTIVATIONS):
            raise DeclarationError(f"activation={entry!r} is unknown. {suggest(entry, _ACTIVATIONS)}")
    return [entry if callable(entry) else _ACTIVATIONS[entry] for entry in [*given, "identity"][:count]]


def _arrays(
    name: str, given: Any, shapes: Sequence[tuple[int, ...]], rng: np.random.Generator, sds: Sequence[float]
) -> list[Floats]:
    if given is None:
        return [rng.normal(0, sd, shape) for shape, sd in zip(shapes, sds, strict=True)]
    try:
        if len(given) == 2 and all(isinstance(end, Real) for end in given):
            low = require_number(f"the low end of {name}", given[0])
            high = require_number(f"the high end of {name}", given[1], at_least=low)
            return [rng.uniform(low, high, shape) for shape in shapes]
        arrays = [as_floats(array) for array in given]
        pairs = list(zip(arrays, shapes, strict=True))
        if all(
            np.isfinite(array).all() and (array.ndim < 2 or array.shape == shape) for array, shape in pairs
        ):
            return [array.reshape(shape) for array, shape in pairs]
    except (TypeError, ValueError):
        pass
    raise DeclarationError(f"{name} must be a (low, high) range, or finite arrays of shapes {list(shapes)}.")
