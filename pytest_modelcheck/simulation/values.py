"""Numbers, arrays, dicts and Series as flat vectors, and the matching of an estimate to the truth."""

import dataclasses
import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import DeclarationError, suggest

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

# The name and shape of each block of a flat vector. A value without names is one block called "".
Layout = tuple[tuple[str, tuple[int, ...]], ...]
_ONE_NUMBER: Layout = (("", ()),)


class Values(NamedTuple):
    layout: Layout
    numbers: Floats

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.layout if name]


class Match(NamedTuple):
    """Where each compared parameter lies in the truth and in the estimate."""

    labels: tuple[str, ...]
    in_truth: Indices | slice
    in_estimate: Indices | slice


def as_floats(value: Any) -> Floats:
    """A copy as a float array. Raises `TypeError` for what numpy would turn into NaN or cut short."""
    if hasattr(value, "detach"):
        value = value.detach().cpu().double()
    if isinstance(value, np.ma.MaskedArray):
        value = value.astype(float).filled(np.nan)
    try:
        array = np.asarray(value)
        if value is not None and array.dtype.kind in "biufO":
            return array.astype(float)
    except ValueError:
        pass
    raise TypeError(f"{type(value).__name__} does not hold real numbers")


def named_entries(value: Any) -> Mapping[Any, Any] | None:
    """The entries of a dict, a labelled Series, a named tuple or a dataclass."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, tuple):
        return value._asdict() if hasattr(value, "_asdict") else None
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "iloc") and value.ndim == 1 and type(value.index).__name__ != "RangeIndex":
        return dict(zip(value.index, value.to_numpy(), strict=True))
    return None


def flatten(value: Any) -> Values:
    """Entries that are not numbers, such as a solver's message, are left out. Raises `TypeError` if all are."""
    if isinstance(value, float):
        return Values(_ONE_NUMBER, np.array((value,)))
    entries = None if isinstance(value, np.ndarray) else named_entries(value)
    if entries is None:
        array = as_floats(value)
        if not array.size:
            raise TypeError("it is empty")
        return Values((("", array.shape),), array.ravel())
    blocks = _blocks(entries, "")
    if not blocks:
        raise TypeError("none of its entries is a number")
    layout = tuple((name, array.shape) for name, array in blocks.items())
    return Values(layout, np.concatenate([array.ravel() for array in blocks.values()]))


def _blocks(entries: Mapping[Any, Any], prefix: str) -> dict[str, Floats]:
    blocks = {}
    for key, entry in entries.items():
        name = prefix + (":".join(map(str, key)) if isinstance(key, tuple) else str(key))
        if isinstance(entry, Mapping) or dataclasses.is_dataclass(entry):
            blocks.update(_blocks(named_entries(entry) or {}, f"{name}."))
            continue
        try:
            blocks[name] = as_floats(entry)
        except TypeError:
            continue
    return blocks


@lru_cache(maxsize=256)
def labels_of(layout: Layout, unnamed: str = "estimate") -> tuple[str, ...]:
    """One label a number, such as `beta[1]`."""
    return tuple(
        f"{name or unnamed}[{', '.join(map(str, index))}]" if shape else name or unnamed
        for name, shape in layout
        for index in np.ndindex(shape)
    )


@lru_cache(maxsize=256)
def match(truth: Layout, estimate: Layout, from_simulator: bool = False) -> Match:
    """Match by name where both sides have names, and otherwise in order."""
    if not (truth[0][0] and estimate[0][0]):
        return _in_order(truth, estimate)
    wanted, given = dict(truth), dict(estimate)
    if from_simulator and given.keys() <= wanted.keys():
        wanted = {name: shape for name, shape in truth if name in given}  # the rest are taken as known
    elif from_simulator and not given.keys() & wanted.keys() and any(wanted.values()):
        return _in_order(truth, estimate)  # the elements of a vector have no names to match by
    for name, shape in wanted.items():
        if name not in given:
            raise DeclarationError(
                f"The truth names {name!r}, but the fit gives no such estimate. {suggest(name, given)} "
                "Write Study(..., truth={...}) with the fit's names, or an array to match in order."
            )
        if _squeezed(shape) != _squeezed(given[name]):
            raise DeclarationError(
                f"The truth of {name!r} has shape {shape}, but its estimate has shape {given[name]}. "
                "Give one true value for each estimate."
            )
    in_truth, in_estimate = (
        np.concatenate([places[name] for name in wanted]) for places in (_places(truth), _places(estimate))
    )
    return Match(labels_of(tuple(wanted.items())), in_truth, in_estimate)


def _in_order(truth: Layout, estimate: Layout) -> Match:
    true_labels, labels = labels_of(truth), labels_of(estimate)
    shapes = [_squeezed(layout[0][1]) for layout in (truth, estimate) if len(layout) == 1]
    transposed = len(shapes) == 2 and min(map(len, shapes)) > 1 and shapes[0] != shapes[1]
    if len(true_labels) != len(labels) or transposed:
        raise DeclarationError(
            f"The truth has {_described(truth)}, but the fit gives {_described(estimate)}. Give one true "
            "value for each estimate, or name both sides with dicts. A standard error or a p-value goes "
            "in mc.Fit(estimate, se=..., pvalue=...)."
        )
    return Match(true_labels if truth[0][0] else labels, slice(None), slice(None))


def _described(layout: Layout) -> str:
    labels = labels_of(layout)
    count = f"{len(labels):,} number{'s' * (len(labels) != 1)}"
    if layout[0][0]:
        return f"{count} ({', '.join(labels[:8])}{', ...' * (len(labels) > 8)})"
    return f"{count} in shape {layout[0][1]}" if layout[0][1] else count


def _places(layout: Layout) -> dict[str, Indices]:
    places, start = {}, 0
    for name, shape in layout:
        places[name] = np.arange(start, start := start + math.prod(shape))
    return places


def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(length for length in shape if length != 1)
