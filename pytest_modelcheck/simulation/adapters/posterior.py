"""Posterior draws as one matrix, and the estimate, standard errors and intervals that they give."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...errors import DeclarationError
from ..fit import Fit
from ..values import Floats, Layout, Values, as_floats, column_names, squeezed


class Draws(NamedTuple):
    """A row for each draw, and a column for each number of `layout`."""

    layout: Layout
    rows: Floats


def read_draws(draws: Any, truth: Values | None, constants: frozenset[str] = frozenset()) -> Draws:
    """A sampler keeps many names. If it has all the truth's, `constants` aside, the rest are left out."""
    names = column_names(draws)
    given = {str(name): draws[name] for name in names} if names else {"": draws}
    shapes = dict(truth.layout) if truth else {}
    shapes = {name: shape for name, shape in shapes.items() if name in given or name not in constants}
    if shapes and shapes.keys() <= given.keys():
        given = {name: given[name] for name in shapes}
    blocks = {name: _pooled(name, values, shapes.get(name)) for name, values in given.items()}
    counts = {len(block) for block in blocks.values()}
    if len(counts) > 1 or min(counts) < 2:
        raise DeclarationError(
            f"The fit gives {' and '.join(f'{count:,}' for count in sorted(counts))} draws. Give the same "
            "number for each parameter, and at least 2, along the first axis."
        )
    layout = tuple((name, block.shape[1:]) for name, block in blocks.items())
    return Draws(layout, np.hstack([block.reshape(len(block), -1) for block in blocks.values()]))


def _pooled(name: str, values: Any, shape: tuple[int, ...] | None) -> Floats:
    """Draws along the first axis. An axis more than the truth has is that of the chains."""
    try:
        array = np.atleast_1d(as_floats(values))
    except TypeError as error:
        raise DeclarationError(
            f"The draws of {name or 'the fit'} cannot be read: {error}. "
            "Write mc.Fit(draws={name: array}), with a draw in each row."
        ) from None
    if shape is None or array.ndim < 2 or squeezed(array.shape[1:]) == squeezed(shape):
        return array
    # Chains are few. Without that, the draws of a vector would pass for the chains of one number.
    has_chains = array.shape[2:] == shape and array.shape[0] < array.shape[1]
    return array.reshape(-1, *shape) if has_chains else array


def summarised(fit: Fit, draws: Draws, level: float) -> Fit:
    """The fit with the posterior mean, sd and equal-tailed interval, where it gives none of its own."""
    named = partial(Values, draws.layout)
    # Between the ranks k and N + 1 - k of N draws lies a share of exactly 1 - 2k / (N + 1).
    ends = np.quantile(draws.rows, [(1 - level) / 2, (1 + level) / 2], axis=0, method="weibull")
    parts: Mapping[str, Any] = {
        "estimate": named(draws.rows.mean(axis=0)),
        "se": named(draws.rows.std(axis=0, ddof=1)),
        "interval": tuple(map(named, ends)),
    }
    return replace(fit, **{part: value for part, value in parts.items() if getattr(fit, part) is None})
