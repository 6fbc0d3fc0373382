"""A model on the rows of a data set, with a value for each of its coefficients."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from ..domains import Fixed, Range
from ..errors import DeclarationError
from .context import CheckContext
from .frontends.base import Recipe
from .graph.floats import Floats
from .messages import listed
from .model import Model
from .outputs import outcome_of
from .space import LeafValues, as_is, private_copies, private_copy

# A model that takes one row at a time gets an even spread of this many, each standing for its neighbours.
_MOST_ROWS_ONE_BY_ONE = 2000

Call = Callable[[LeafValues], Any]


class Rows:
    """The rows that the model's `where` allows at the guesses. `response` is that of those that have one."""

    def __init__(
        self, context: CheckContext, features: Any, guess: Mapping[str, Any], response: Floats
    ) -> None:
        self._model, self._call = context.model, _way_to_call(context)
        self._data, self._count = _feature_values(self._model, features, guess), len(response)
        self.left_out = 0
        for predicate in self._model.predicates:
            self._require_lengths()
            recipe = context.formula(predicate, "where")
            allowed = self._by_row("where(...)", partial(_plainly, recipe), guess, stride=1) == 1
            self.left_out += int((~allowed).sum())
            self._data = {key: column[allowed] for key, column in self._data.items()}
            response, self._count = response[allowed], int(allowed.sum())
            if not np.nansum(np.abs(response)):
                raise DeclarationError(
                    "At the guesses, the model's where(...) leaves no row with a response other than 0, so "
                    "there is no scale to compare with. Change the guess, or loosen it."
                )
        self._is_known = ~np.isnan(response)
        self.response = response[self._is_known]

    def predict(self, coefficients: Mapping[str, Any]) -> Floats:
        """An output for each row that has a response, with NaN for a breakdown."""
        stride = -(-self._count // _MOST_ROWS_ONE_BY_ONE)
        return self._by_row(self._model.name, self._call, coefficients, stride)[self._is_known]

    def _by_row(self, name: str, call: Call, coefficients: Mapping[str, Any], stride: int) -> Floats:
        given = self._model.space.changed(_fixed_values(self._model, self._count), coefficients, "guess")
        try:
            values = outcome_of(call({**given, **private_copies(self._data)})).values
            if len(values) == self._count:
                return values
            problem = f"gives {len(values):,} numbers"
        except Exception as error:
            problem = f"raises {type(error).__name__} ({error})"
        self._require_lengths()
        try:
            outputs = [self._at_row(call, given, row) for row in range(0, self._count, stride)]
        except Exception as error:
            raise DeclarationError(
                f"On the features, {name} {problem}, and it takes no single row."
            ) from error
        return np.repeat(outputs, stride)[: self._count]

    def _at_row(self, call: Call, given: LeafValues, row: int) -> float:
        cells = {key: private_copy(column[row]) for key, column in self._data.items()}
        cells = {key: cell.item() if isinstance(cell, np.number) else cell for key, cell in cells.items()}
        cells |= {table.row_key: np.zeros(1, np.intp) for table in self._model.space.real_tables}
        try:
            return outcome_of(call({**given, **cells})).values.item()
        except ArithmeticError:
            return np.nan

    def _require_lengths(self) -> None:
        if any(len(column) != self._count for column in self._data.values()):
            lengths = ", ".join(f"{len(column):,}" for column in self._data.values())
            raise DeclarationError(
                f"features has {lengths} rows, but response has {self._count:,}. They must match."
            )


def _plainly(recipe: Recipe, values: LeafValues) -> Any:
    return recipe(values, as_is)


def _way_to_call(context: CheckContext) -> Call:
    try:
        return context.subject.frontend.call
    except DeclarationError:  # it may take only whole columns, and so no point of its domain
        return partial(_plainly, context.model.call)


def _fixed_values(model: Model, count: int) -> LeafValues:
    """Each leaf's value, with NaN for those that are not fixed."""
    space = model.space
    lows = [
        c.domain.low if isinstance(c.domain, Range) and c.domain.low == c.domain.high else np.nan
        for c in space.columns
    ]
    values: LeafValues = {
        key: leaf.domain.value for key, leaf in space.leaves.items() if isinstance(leaf.domain, Fixed)
    }
    for key, leaf in space.leaves.items():
        if leaf.columns and space.columns[leaf.columns.start].is_numeric:
            values[key] = space.array(leaf, np.array(lows))[()]
    for table in space.real_tables:  # the features give every cell, and these rows the dtypes and an index
        values[table.row_key] = np.arange(count) % len(table.source)
    return values


def _feature_values(model: Model, features: Any, guess: Mapping[str, Any]) -> LeafValues:
    space = model.space
    guessed = {column for name in guess for column in space.columns_of(name, "guess")}
    names = list(features.keys() if hasattr(features, "keys") else getattr(features, "columns", ()))
    named = {
        space.key_of(n, "features"): np.asarray(features[n])
        for n in names
        if isinstance(n, str) and space.has(n)
    }
    data = {
        key: column for key, column in named.items() if not guessed & {*space.columns_of(key, "features")}
    }
    covered = guessed | {column for key in data for column in space.columns_of(key, "features")}
    free = [c for i, c in enumerate(space.columns) if c.is_free and not c.is_hidden and i not in covered]
    left = list(dict.fromkeys(column.leaf.key for column in free))
    if not data and len(left) == 1 and not hasattr(features, "keys"):
        return {left[0]: np.asarray(features)}
    if not data and len(left) == 1 and hasattr(features, "iloc"):
        return {
            left[0]: np.asarray(features.squeeze(axis=-1 % features.ndim) if features.ndim > 1 else features)
        }
    if left or not data:
        missing = (
            f"no value for {listed([space.short_name(key) for key in left])}"
            if left
            else "no use for features"
        )
        raise DeclarationError(
            f"ballpark has {missing}. Name each argument in guess or as a column of features."
        )
    return data
