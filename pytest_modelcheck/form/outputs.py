"""Whatever a function returns, read as a flat row of floats."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np

from .graph.floats import Floats

_DOUBLE_EPSILON = 2.0**-52
_EPSILON_BY_SIZE = {2: 2.0**-10, 4: 2.0**-23}
# The dtypes of pandas and polars whose gaps would otherwise be read as missing numbers.
_TEXT_DTYPES = frozenset({"str", "string", "categorical", "enum", "date", "datetime", "duration"})


class NotNumbers(Exception):
    """The function returned something that is not real numbers."""


@dataclass(frozen=True)
class Outcome:
    """One call. After an `error`, `values` is a single NaN.

    `roundings` has the epsilon of each value's dtype, or one for all. `shapes` has the shape of each part.
    """

    values: Floats
    error: Exception | None = None
    roundings: Floats | float = _DOUBLE_EPSILON
    is_truth: bool = False
    shapes: tuple[tuple[int, ...], ...] = ((),)

    @property
    def rounding(self) -> float:
        return float(np.max(self.roundings))


def broken(error: Exception) -> Outcome:
    return Outcome(np.array([np.nan]), error)


def library_of(part: Any) -> str:
    """Which of torch, jax and pytensor made this value, if any. None of them is imported for it."""
    for library, kind in (("torch", "Tensor"), ("jax", "Array"), ("pytensor.graph", "Variable")):
        if library in sys.modules and isinstance(part, getattr(sys.modules[library], kind, ())):
            return library.partition(".")[0]
    return ""


def tensor_text(tensor: Any) -> str:
    """Code that makes this tensor of torch or JAX again. Their own `repr` rounds it."""
    array = read_part(tensor)
    # The shortest decimals that read back as the same numbers in their dtype.
    numbers = (array.astype(str).astype(float) if array.dtype.kind == "f" else array).tolist()
    if library_of(tensor) == "jax":
        return f"jnp.array({numbers}, dtype=jnp.{tensor.dtype})"
    return f"torch.tensor({numbers}, dtype={tensor.dtype})"


def parts_of(output: Any) -> list[Any]:
    """The numbers and arrays in an output, which may be nested in tuples, lists, dicts and dataclasses."""
    if isinstance(output, Mapping):
        output = list(output.values())
    elif is_dataclass(output) and not isinstance(output, type):
        output = [getattr(output, field.name) for field in fields(output)]
    if isinstance(output, list | tuple):
        return [part for item in output for part in parts_of(item)]
    return [output]


def read_part(part: Any) -> Any:
    """One part of an output as a numpy array. A table gives its numeric columns, and a gap is NaN."""
    if hasattr(type(part), "columns"):
        return _read_table(part)
    if library_of(part) == "torch":
        part = (part.float() if _is_bfloat16(part) else part).numpy(force=True)
    array = np.ma.filled(part.astype(float), np.nan) if np.ma.isMaskedArray(part) else np.asarray(part)
    if array.dtype.kind == "c":
        raise NotNumbers(f"a complex value, {array.flat[0]:.6g}")
    if array.dtype.kind == "V" and _is_bfloat16(array):
        return array.astype(np.float32)
    if array.dtype.kind == "O" and part is not None and not any(isinstance(x, str) for x in array.flat):
        with suppress(TypeError, ValueError):
            return (np.where(part.isna(), np.nan, array) if hasattr(part, "isna") else array).astype(float)
    if array.dtype.kind not in "fiub":
        raise NotNumbers("None" if part is None else f"a {type(part).__name__} that is not numbers")
    return array


def _read_table(table: Any) -> Any:
    if hasattr(table, "items"):  # pandas, then polars, then Arrow
        columns = [column for _, column in table.items()]
    else:
        columns = table.get_columns() if hasattr(table, "get_columns") else table.columns
    numeric = []
    for column in columns:
        if str(getattr(column, "dtype", "")).lower().partition("(")[0] not in _TEXT_DTYPES:
            with suppress(NotNumbers):
                numeric.append(read_part(column))
    if not numeric:
        raise NotNumbers("a table with no numeric column")
    return np.stack(numeric, axis=1)


def _epsilon(part: Any, array: Any) -> float:
    """A bfloat16 has been widened to a float32 by now."""
    if array.dtype.kind != "f":
        return _DOUBLE_EPSILON
    return 2.0**-7 if _is_bfloat16(part) else _EPSILON_BY_SIZE.get(array.itemsize, _DOUBLE_EPSILON)


def _is_bfloat16(part: Any) -> bool:
    dtype = getattr(part, "dtype", None)
    return getattr(dtype, "itemsize", 0) == 2 and str(dtype).endswith("bfloat16")


def outcome_of(output: Any) -> Outcome:
    if type(output) in (float, np.float64):
        return Outcome(np.array([output]))
    parts = parts_of(output)
    arrays = [read_part(part) for part in parts]
    values = np.concatenate([np.zeros(0), *(array.ravel() for array in arrays)], dtype=float)
    if not values.size:
        raise NotNumbers("no numbers")
    roundings = np.array(list(map(_epsilon, parts, arrays))).repeat([array.size for array in arrays])
    is_truth = all(array.dtype == bool for array in arrays)
    return Outcome(values, None, roundings, is_truth, tuple(array.shape for array in arrays))


def rows_of(output: Any, count: int) -> Floats:
    """The output of one call on `count` points, as a row for each."""
    arrays = [read_part(part) for part in parts_of(output)]
    blocks = [np.broadcast_to(a, (count, 1)) if a.ndim == 0 else a.reshape(count, -1) for a in arrays]
    return np.concatenate(blocks, axis=1, dtype=float)


def stacked(blocks: Sequence[Floats]) -> Floats:
    """Blocks of rows in one table. Narrow ones repeat their last value, which changes no verdict."""
    width = max(1, *(block.shape[1] for block in blocks))
    return np.concatenate([widened(block, width) for block in blocks])


def widened(block: Floats, width: int) -> Floats:
    if block.shape[1] == 0:
        return np.full((len(block), width), np.nan)
    return block if block.shape[1] >= width else np.pad(block, ((0, 0), (0, width - block.shape[1])), "edge")


def agree(a: Floats, b: Floats, rtol: float, atol: Any = 0) -> Any:
    """Element by element, whether the two are close, or both broken."""
    return (np.abs(a - b) <= rtol * np.minimum(np.abs(a), np.abs(b)) + atol) | ~(
        np.isfinite(a) | np.isfinite(b)
    )
