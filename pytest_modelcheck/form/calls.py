"""A call of the model as Python, to be pasted. It uses `np`, `pd`, `pl` and `datetime` by those names."""

import enum
import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from ..domains import Fixed
from ..tables.cells import Observed, Rows
from .model import Model, function_name
from .outputs import library_of, tensor_text
from .rows.layout import TableLayout
from .space import LeafValues, Space

# A fixed value whose text is longer goes by the name of its argument, since the user has it already.
_LONGEST_FIXED = 2000
# In a column that is longer, one changed cell is written as such, and the others are left to the real table.
_LONGEST_COLUMN = 12


class _NoLiteral(Exception):
    """No Python that we can write gives this value."""


def call_text(model: Model, values: LeafValues, *, resets_index: bool = True) -> str:
    """Defaults are left out. A real table, or another object, goes by the name of its argument."""
    function = model.function
    bound, keywords = _bound_arguments(function)
    shown = [n for n in model.domains if n in model.declared or n in model.positional or n in keywords]
    texts = {name: _argument_text(model.space, name, values, resets_index) for name in shown}
    positional = [text for name, text in texts.items() if name in model.positional]
    named = {name: _literal_or(value, name) for name, value in keywords.items()} | texts
    arguments = [
        *(_literal_or(value, f"argument_{index}") for index, value in enumerate(bound)),
        *positional,
        *(f"{name}={text}" for name, text in named.items() if name not in model.positional),
    ]
    return f"{function_name(function)}({', '.join(arguments)})"


def _bound_arguments(function: Callable[..., Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """What a partial adds, since the call is of the function inside it."""
    if not isinstance(function, functools.partial) or function_name(function) == "model":
        return (), {}
    inner, keywords = _bound_arguments(function.func)
    return (*inner, *function.args), keywords | function.keywords


def _argument_text(space: Space, key: str, values: LeafValues, resets_index: bool) -> str:
    name = key.rpartition(".")[2]
    if key in values:
        is_fixed = key in space.leaves and isinstance(space.leaves[key].domain, Fixed)
        text = _literal_or(values[key], name)
        return name if is_fixed and len(text) > _LONGEST_FIXED else text
    if key in space.tables:
        return _table_text(space.tables[key], values, resets_index)
    kind = space.composites[key].kind
    members = {
        member: _argument_text(space, f"{key}.{member}", values, resets_index)
        for member in space.composites[key].members
    }
    if kind is dict:
        return _dict_text(members)
    if kind in (tuple, list, np.array):
        items = ", ".join(members.values())
        return f"({items},)" if kind is tuple else f"[{items}]" if kind is list else f"np.array([{items}])"
    return f"{getattr(kind, '__name__', 'build')}({', '.join(f'{n}={t}' for n, t in members.items())})"


def _dict_text(texts: Mapping[str, str]) -> str:
    return f"{{{', '.join(f'{name!r}: {text}' for name, text in texts.items())}}}"


def _table_text(table: TableLayout, values: LeafValues, resets_index: bool) -> str:
    cells = {name: values[f"{table.key}.{name}"] for name in table.domain.members}
    if table.row_key not in values:
        count = table.row_count(values)
        return f"pd.DataFrame({_dict_text({n: _list_text(_listed(c, count), n) for n, c in cells.items()})})"
    source, rows, variable = table.source, values[table.row_key], table.key.rpartition(".")[2]
    picked, changes = _rows_text(rows), {}
    for name, column in cells.items():
        if isinstance(column, Observed):
            if column.rows is None:
                continue
            column = source.cells(name, column.rows)
        new, old = _listed(column, len(rows)), _listed(source.cells(name, rows), len(rows))
        changed = [row for row, pair in enumerate(zip(new, old, strict=True)) if not _is_same(*pair)]
        if len(changed) == 1 and len(rows) > _LONGEST_COLUMN and source.kind(name) in ("real", "integer"):
            cell, others = _literal(new[changed[0]]), source.column_code(name, picked, variable)
            changes[name] = f"np.where(np.arange({len(rows)}) == {changed[0]}, {cell}, {others})"
        elif changed:
            changes[name] = _list_text(new, name)
    text = source.code(picked, changes, variable)
    is_renumbered = source.index(rows) is not None and not source.has_labels
    return f"{text}.reset_index(drop=True)" if resets_index and is_renumbered else text


def _listed(column: Any, count: int) -> list[Any]:
    return list(column.tolist()) if getattr(column, "ndim", 0) else [column] * count


def _list_text(cells: list[Any], name: str) -> str:
    return f"[{', '.join(_literal_or(cell, name) for cell in cells)}]"


def _is_same(a: Any, b: Any) -> bool:
    """Gaps too, which are not equal to themselves or refuse to say."""
    return repr(a) == repr(b) or (a == b) is True


def _rows_text(rows: Rows) -> str:
    """A slice or a list, or slices joined by numpy."""
    stretches = np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1)
    if len(rows) <= 2 * len(stretches):
        return str(rows.tolist())
    slices = ", ".join(f"{stretch[0]}:{stretch[-1] + 1}" for stretch in stretches)
    return slices if len(stretches) == 1 else f"np.r_[{slices}]"


def _literal_or(value: Any, name: str) -> str:
    try:
        return _literal(value)
    except _NoLiteral:
        return name


def _literal(value: Any) -> str:
    if library_of(value) in ("torch", "jax"):
        return tensor_text(value)
    if isinstance(value, float) and not math.isfinite(value):
        text = "np.nan" if math.isnan(value) else "np.inf" if value > 0 else "-np.inf"
        return text if type(value) is float else f"np.float64({text})"
    if isinstance(value, np.ndarray):
        is_implied = value.dtype in (np.float64, np.int64, np.bool_)
        return f"np.array({_literal(value.tolist())}{'' if is_implied else f', {str(value.dtype)!r}'})"
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    if type(value) in (list, tuple):
        items = ", ".join(map(_literal, value))
        return f"[{items}]" if type(value) is list else f"({items}{',' if len(value) == 1 else ''})"
    if type(value) is dict:
        return f"{{{', '.join(f'{_literal(key)}: {_literal(item)}' for key, item in value.items())}}}"
    if is_dataclass(value) and not isinstance(value, type):
        members = (f"{f.name}={_literal(getattr(value, f.name))}" for f in fields(value) if f.init)
        return f"{type(value).__name__}({', '.join(members)})"
    if isinstance(value, np.ufunc) and hasattr(np, value.__name__):
        return f"np.{value.__name__}"
    if callable(value) and function_name(value) != "model" and not isinstance(value, functools.partial):
        return function_name(value)
    return _repr_if_code(value)


def _repr_if_code(value: Any) -> str:
    # The repr of a fitted estimator is code too, but for an estimator that is not fitted.
    if hasattr(type(value), "fit") or np.ndim(value):
        raise _NoLiteral
    text = repr(value)
    if type(value).__module__.startswith("pandas"):
        text = f"pd.{text.strip('<>')}"
    try:
        compile(text, "", "eval")
    except SyntaxError:
        raise _NoLiteral from None
    return text
