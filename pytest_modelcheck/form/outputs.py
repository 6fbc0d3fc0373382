"""Whatever a function returns, read as a flat row of floats."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, is_dataclass
from typing import Any

import numpy as np

from .graph.floats import Floats


class NotNumbers(Exception):
    """The function returned something that is not real numbers."""


@dataclass(frozen=True)
class Outcome:
    """One call. After an `error`, `values` is a single NaN. `rounding` is its dtype's epsilon."""

    values: Floats
    error: Exception | None = None
    rounding: float = 0.0
    is_truth: bool = False


def parts_of(output: Any) -> list[Any]:
    """The numbers and arrays in an output, which may be nested in tuples, lists, dicts and dataclasses."""
    if isinstance(output, Mapping):
        output = list(output.values())
    elif is_dataclass(output) and not isinstance(output, type):
        output = astuple(output)
    if isinstance(output, list | tuple):
        return [part for item in output for part in parts_of(item)]
    return [output]


def read_part(part: Any) -> Any:
    if hasattr(part, "detach"):  # a torch tensor
        part = part.detach()
    array = np.ma.filled(part.astype(float), np.nan) if np.ma.isMaskedArray(part) else np.asarray(part)
    if array.dtype.kind == "c":
        raise NotNumbers(f"a complex value, {array.flat[0]:.6g}")
    if array.dtype.kind == "O" and not any(x is None or isinstance(x, str) for x in array.flat):
        try:
            return array.astype(float)
        except TypeError:
            pass
    if array.dtype.kind not in "fiub":
        raise NotNumbers("None" if part is None else f"a {type(part).__name__} that is not numbers")
    return array


def outcome_of(output: Any) -> Outcome:
    if type(output) in (float, np.float64):
        return Outcome(np.array([output]), rounding=2.0**-52)
    arrays = [read_part(part) for part in parts_of(output)]
    values = np.concatenate([np.zeros(0), *(array.ravel() for array in arrays)], dtype=float)
    rounding = max([2.0**-52, *(float(np.finfo(a.dtype).eps) for a in arrays if a.dtype.kind == "f")])
    return Outcome(values, None, rounding, all(array.dtype == bool for array in arrays))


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
