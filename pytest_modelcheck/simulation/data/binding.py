"""Call the user's model on a table of features, be it written for whole columns or for one row."""

import copy
import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from ...errors import DeclarationError, suggest
from ..adapters.predictors import is_sklearn, is_torch_module, predictions
from ..error_text import describe
from ..memo import Memo
from ..values import Floats, as_floats, column_names
from .features import count_rows

_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
# numpy's words when an array is used as one number. The model is then written for one row, and the
# error to report is the one that it raises on a row.
_WRITTEN_FOR_A_ROW = ("truth value", "Python scalars")


class Binding:
    """A model, and which of its arguments take `parameters`, which columns, and which the whole of X."""

    def __init__(self, model: Callable[..., Any], parameters: Iterable[str]) -> None:
        is_fitted = is_torch_module(model) or is_sklearn(getattr(model, "__self__", None))
        self.model = partial(predictions, model) if is_fitted else model
        try:
            signature = inspect.signature(self.model)
        except (TypeError, ValueError):  # a built-in
            signature = inspect.signature(lambda *args, **kwargs: None)
        arguments = {name: p for name, p in signature.parameters.items() if p.kind not in _VARIADIC}
        takes_any = any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())
        names = list(parameters)
        for name in names:
            if not (isinstance(name, str) and (name in arguments or takes_any)):
                raise DeclarationError(
                    f"The parameter {name!r} is not an argument of the model. {suggest(name, arguments)}"
                )
        self.parameter_names = [name for name in dict.fromkeys([*arguments, *names]) if name in names]
        self._free = {name: p.default is p.empty for name, p in arguments.items() if name not in names}
        self._positional = [name for name, p in arguments.items() if p.kind is p.POSITIONAL_ONLY]
        self._table_argument = _argument_for_table(signature, names)
        self._plans: Memo[tuple[Any, ...], list[str]] = Memo()

    def __call__(self, X: Any, parameters: Mapping[str, Any]) -> Floats:
        """A number, or a row of them, for each row of X. The model gets copies, and may change them."""
        columns = tuple(column_names(X))
        if (named := self._plans.get(columns)) is None:
            named = self._plans[columns] = self._plan(columns)
        rows = count_rows(X)
        try:
            inputs = {name: np.array(X[name]) for name in named} if named else self._table_input(_copied(X))
            raw = self._call(inputs, parameters)
            output = as_floats(raw)
            if output.shape == (rows,):
                return output
            if output.shape[:1] == (rows,):
                return self._matrix(output, raw, X)
            if output.ndim == 0 and all(self._rows(X, named, parameters, {0, rows - 1}) == output):
                return np.full(rows, output)
            problem, cause = f"returned shape {output.shape} for {rows:,} rows", None
        except DeclarationError:
            raise
        except Exception as error:
            problem, cause = f"failed with {describe(error)}", error
        try:
            return self._rows(X, named, parameters, range(rows))
        except Exception as error:
            if any(words in str(cause) for words in _WRITTEN_FOR_A_ROW):
                problem, cause = f"failed with {describe(error)}", error
            hint = "" if named else self._table_explained(columns)
            raise DeclarationError(
                f"The Simulator's model {problem}. It must return a number for each row.{hint}"
            ) from cause

    def _plan(self, columns: tuple[Any, ...]) -> list[str]:
        """The arguments that take columns."""
        named = [name for name in self._free if name in columns]
        others = [
            name for name in self._free if name not in named and (named or name != self._table_argument)
        ]
        if missing := next((name for name in others if self._free[name]), None):
            unused = [str(column) for column in columns if column not in named]
            raise DeclarationError(
                f"The model's argument {missing!r} is neither a parameter nor a column of the features. "
                + (f"If it is a column: {suggest(missing, unused)} " if unused else "")
                + "If it is a parameter, give its true value."
            )
        return named

    def _table_input(self, X: Any) -> dict[str, Any]:
        return {} if self._table_argument is None else {self._table_argument: X}

    def _table_explained(self, columns: tuple[Any, ...]) -> str:
        if not (columns and (first := self._table_argument)):
            return ""
        remedy = suggest(first, map(str, columns))
        return f" Its argument {first!r} names no column, so it got all of X. {remedy}"

    def _call(self, inputs: dict[str, Any], parameters: Mapping[str, Any]) -> Any:
        for name, value in parameters.items():
            inputs[name] = value.copy() if type(value) is np.ndarray else value
        if self._positional or "" in inputs:
            return self.model(
                *[inputs.pop(name) for name in ["", *self._positional] if name in inputs], **inputs
            )
        return self.model(**inputs)

    def _rows(self, X: Any, named: list[str], parameters: Mapping[str, Any], rows: Iterable[int]) -> Floats:
        if columns := named or column_names(X):
            table = {name: np.asarray(X[name]) for name in columns}
            each: Any = ({name: column[row] for name, column in table.items()} for row in rows)
        else:
            each = map(np.array(X).__getitem__, rows)
        outputs = [self._call(row if named else self._table_input(row), parameters) for row in each]
        return np.array([out if isinstance(out, float) else as_floats(out).item() for out in outputs])

    def _matrix(self, output: Floats, raw: Any, X: Any) -> Floats:
        if output.shape[1:] == (1,):
            return output[:, 0]
        if (columns := column_names(X)) and column_names(raw) == columns:
            hint = self._table_explained(tuple(columns))
            raise DeclarationError(f"The Simulator's model returned a number for every cell of X.{hint}")
        if output.shape[1] == len(output) > 20:
            raise DeclarationError(
                f"The Simulator's model returned shape {output.shape}: a column has been broadcast against a "
                "vector. Use X[:, 0] for a single feature."
            )
        return output


def _argument_for_table(signature: inspect.Signature, parameters: list[str]) -> str | None:
    """The argument that takes X when none names a column, "" if it has no name, or None if there is none."""
    free = [
        p for p in signature.parameters.values() if p.name not in parameters and p.kind is not p.VAR_KEYWORD
    ]
    required = [p for p in free if p.default is p.empty and p.kind is not p.VAR_POSITIONAL]
    # A later argument that has a default of its own is a setting.
    optional = [p for p in free if p.name == next(iter(signature.parameters)) or p.default is None]
    argument = next(iter(required + optional), None)
    return None if argument is None else "" if argument.kind is argument.VAR_POSITIONAL else argument.name


def _copied(X: Any) -> Any:
    if type(X) is np.ndarray or hasattr(X, "iloc"):
        return X.copy()
    return copy.deepcopy(X)
