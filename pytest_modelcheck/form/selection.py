"""One output of many, as `check.of` names it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from inspect import signature
from numbers import Integral
from typing import Any

import numpy as np

from ..check import Check
from ..errors import DeclarationError, suggest
from .space import LeafValues, Prepare, Space

Which = str | int | Callable[..., Any]


@dataclass(frozen=True)
class Selection:
    """A name, an index, or a function of the output. An index is into a tuple, or along the last axis."""

    which: Which

    def __post_init__(self) -> None:
        if isinstance(self.which, bool | Check) or not (
            isinstance(self.which, str | Integral) or callable(self.which)
        ):
            raise DeclarationError(
                f'.of takes a name, an index or a function, like .of("units"), .of(0) or '
                f".of(lambda output: output.sum()), not {self.which!r}."
            )

    def apply(self, output: Any, space: Space, values: LeafValues, prepare: Prepare) -> Any:
        if isinstance(self.which, str):
            return named(output, self.which)
        if not callable(self.which):
            return _indexed(output, int(self.which), has_rows=bool(space.tables))
        if not _names_output(self.which):
            return prepare(self.which)(output)
        keys = space.keys_named_by(self.which, ".of")
        arguments = {name: space.lookup(key, values, prepare) for name, key in keys.items() if key}
        return prepare(self.which)(**arguments | {"output": output})


def _names_output(function: Callable[..., Any]) -> bool:
    try:
        return "output" in signature(function).parameters
    except ValueError:  # some compiled functions have no signature
        return False


def names_in(output: Any) -> list[Any]:
    if isinstance(output, Mapping):
        return list(output)
    if is_dataclass(output):
        return [field.name for field in fields(output)]
    if isinstance(output, tuple):
        return list(getattr(output, "_fields", ()))
    if hasattr(type(output), "iloc") and output.ndim == 1:
        return list(output.index)
    return list(output.columns) if hasattr(type(output), "columns") else []


def named(output: Any, name: str) -> Any:
    names = names_in(output)
    if name not in names:
        texts = [known for known in names if isinstance(known, str)]
        remedy = suggest(name, texts) if texts else "Its parts have no names: give an index or a function."
        raise DeclarationError(f".of({name!r}) names no part of the model's output. {remedy}")
    return getattr(output, name) if is_dataclass(output) or isinstance(output, tuple) else output[name]


def _indexed(output: Any, index: int, *, has_rows: bool) -> Any:
    if isinstance(output, Mapping) and index in output:
        return output[index]
    if isinstance(output, Mapping) or is_dataclass(output):
        output = tuple(named(output, name) for name in names_in(output))
    if isinstance(output, list) and has_rows and all(np.isscalar(x) or type(x) is list for x in output):
        output = np.array(output)  # a list of rows
    if isinstance(output, tuple | list):
        return output[_within(index, len(output))]
    shape = np.shape(output)
    if len(shape) <= has_rows:
        _within(index, 1)
        return output
    index = _within(index, shape[-1])
    return getattr(output, "iloc", output)[(*[slice(None)] * (len(shape) - 1), index)]


def _within(index: int, count: int) -> int:
    if not -count <= index < count:
        raise DeclarationError(
            f".of({index}) is out of range: the model gives {count} to choose from, counted from 0."
        )
    return index
