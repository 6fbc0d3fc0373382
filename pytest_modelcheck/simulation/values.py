"""Numbers, arrays, dicts and Series as flat vectors, and the matching of an estimate to the truth."""

import dataclasses
import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from types import SimpleNamespace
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


class Term(NamedTuple):
    """What a parameter multiplies in a linear model: a constant, or columns of X by name or place.

    `word` is what was made of the column, as a library would spell it: "log", a power, or a dummy's level.
    """

    columns: tuple[str | int, ...]
    word: str = ""
    is_constant: bool = False
    sign: float = 1.0
    output: int = 0

    @property
    def is_plain(self) -> bool:
        return len(self.columns) == 1 and not self.word


class Terms(NamedTuple):
    """A term for each number of the truth that has one, and all the columns of X."""

    each: tuple[Term | None, ...]
    columns: tuple[str | int, ...] = ()


class Probe(NamedTuple):
    """Features to try a fit on, and the column of each term that could be made of them."""

    X: Any
    columns: Mapping[Term, Floats]


class Values(NamedTuple):
    """Numbers as one vector.

    In the truth of a `Simulator`, `terms()` says what each multiplies. Where it also has a `probe`, a match
    of a library's coefficients is to be checked against the fit's predictions.
    """

    layout: Layout
    numbers: Floats
    terms: Callable[[], Terms] | None = None
    probe: Callable[[], Probe | None] | None = None

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.layout if name]


class Match(NamedTuple):
    """Where each compared parameter lies in the truth and in the estimate, and their layout in the truth."""

    labels: tuple[str, ...]
    in_truth: Indices | slice
    in_estimate: Indices | slice
    layout: Layout


def as_floats(value: Any) -> Floats:
    """A copy as a float array. Raises `TypeError` for what numpy would turn into NaN or cut short."""
    if type(value) is np.ndarray and value.dtype.kind == "f":
        return value.astype(float)
    if hasattr(value, "detach"):
        value = value.detach().cpu().double()
    if isinstance(value, np.ma.MaskedArray):
        value = np.ma.filled(value.astype(float), np.nan)
    try:
        array = np.asarray(value)
        if value is not None and array.dtype.kind in "biufO":
            return array.astype(float)
    except (TypeError, ValueError):
        pass
    except RuntimeError:  # a list of tensors that carry gradients
        return np.array([as_floats(item) for item in value])
    raise TypeError(f"{type(value).__name__} does not hold real numbers")


def column_names(table: Any) -> list[Any]:
    if isinstance(table, np.ndarray):
        return list(table.dtype.names or ())
    if isinstance(table, Mapping):
        return list(table)
    # The `columns` of an Arrow table are its arrays.
    return list(table.column_names if hasattr(type(table), "column_names") else getattr(table, "columns", ()))


def named_entries(value: Any) -> Mapping[Any, Any] | None:
    """The entries of a dict, a labelled Series, a table of one row or column, or a record."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, tuple):
        return value._asdict() if hasattr(value, "_asdict") else None
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, SimpleNamespace):
        return vars(value)
    shape = getattr(value, "shape", ())
    if hasattr(value, "iloc") and shape[1:] in ((), (1,)) and type(value.index).__name__ != "RangeIndex":
        return dict(zip(value.index, value.to_numpy().ravel(), strict=True))
    if (
        hasattr(value, "columns")
        and shape[:1] == (1,)
        and all(isinstance(name, str) for name in value.columns)
    ):
        return {name: value[name].to_numpy()[0] for name in value.columns}
    return None


def flatten(value: Any) -> Values:
    """Entries that are not numbers, such as a message, are left out. Raises `TypeError` if all are."""
    if isinstance(value, Values):
        return value
    if isinstance(value, float):
        return Values(_ONE_NUMBER, np.array((value,)))
    entries = None if isinstance(value, np.ndarray) else named_entries(value)
    if entries is None:
        array = _end_to_end(value)
        if not array.size:
            raise TypeError("it is empty")
        return Values((("", array.shape),), array.ravel())
    if not isinstance(value, Mapping):
        _require_distinct_labels(value)
    if entries and all(isinstance(entry, float) and type(key) is str for key, entry in entries.items()):
        return Values(tuple((key, ()) for key in entries), np.array(list(entries.values())))
    blocks = _blocks(entries, "")
    if not blocks:
        raise TypeError("none of its entries is a number")
    layout = tuple((name, array.shape) for name, array in blocks.items())
    return Values(layout, np.concatenate([array.ravel() for array in blocks.values()]))


def _require_distinct_labels(table: Any) -> None:
    is_column = hasattr(table, "iloc") and table.shape[1:] in ((), (1,))
    for label, count in Counter(table.index if is_column else column_names(table)).items():
        if count > 1:
            raise TypeError(f"the label {label!r} occurs {count} times")


def _end_to_end(value: Any) -> Floats:
    """Also parts of unlike shapes, as in `return intercept, slopes`."""
    try:
        return as_floats(value)
    except TypeError:
        if not isinstance(value, tuple | list):
            raise
    return np.concatenate([as_floats(part).ravel() for part in value])


def _blocks(entries: Mapping[Any, Any], prefix: str) -> dict[str, Floats]:
    blocks = {}
    for key, entry in entries.items():
        name = prefix + (":".join(map(str, key)) if isinstance(key, tuple) else str(key))
        if isinstance(entry, Mapping) or dataclasses.is_dataclass(entry):
            blocks.update(_blocks(named_entries(entry) or {}, f"{name}."))
            continue
        try:
            blocks[name] = _end_to_end(entry)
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


def layout_of(labels: Sequence[str]) -> Layout:
    """The reverse of `labels_of`."""
    shapes: dict[str, tuple[int, ...]] = {}
    for label in labels:
        parts = re.fullmatch(r"(.*)\[(\d+(?:, \d+)*)\]", label)
        name, last = (parts[1], parts[2].split(", ")) if parts else (label, [])
        shapes[name] = tuple(int(index) + 1 for index in last)
    layout = tuple(shapes.items())
    return layout if labels_of(layout) == tuple(labels) else tuple((label, ()) for label in labels)


@lru_cache(maxsize=256)
def match(
    truth: Layout, estimate: Layout, from_simulator: bool = False, inputs: tuple[str, ...] = ()
) -> Match:
    """Match by name where both sides have names, and otherwise in order.

    A fit may leave out the parameters of a `Simulator`, and those that are `inputs` of `simulate`.
    """
    if truth[0][0] and not estimate[0][0] and len(labels_of(estimate)) < len(labels_of(truth)) and inputs:
        return _without_inputs(truth, estimate, inputs)
    if not (truth[0][0] and estimate[0][0]):
        return _in_order(truth, estimate)
    wanted, given = dict(truth), dict(estimate)
    may_be_left_out = from_simulator or wanted.keys() - given.keys() <= set(inputs)
    if may_be_left_out and given.keys() <= wanted.keys():
        wanted = {name: shape for name, shape in truth if name in given}  # the rest are taken as known
    elif from_simulator and not given.keys() & wanted.keys() and len(truth) == 1 and truth[0][1]:
        return _in_order(truth, estimate)  # the elements of a vector have no names to match by
    for name, shape in wanted.items():
        if name not in given:
            whose = "The Simulator has the parameter" if from_simulator else "The truth names"
            unjudged = (
                " If only simulate needs it, return a dict of just the other names." if name in inputs else ""
            )
            raise DeclarationError(
                f"{whose} {name!r}, but the fit gives no such estimate. {suggest(name, given)} "
                "Write Study(..., truth={...}) with the fit's names, or an array to match in order."
                + unjudged
            )
        if squeezed(shape) != squeezed(given[name]):
            raise DeclarationError(
                f"The truth of {name!r} has shape {shape}, but its estimate has shape {given[name]}. "
                "Give one true value for each estimate."
            )
    in_truth, in_estimate = (
        np.concatenate([places[name] for name in wanted])
        for places in (places_of(truth), places_of(estimate))
    )
    compared = tuple(wanted.items())
    return Match(labels_of(compared), in_truth, in_estimate, compared)


def _without_inputs(truth: Layout, estimate: Layout, inputs: tuple[str, ...]) -> Match:
    """An estimate without names, and too short for the truth, may be of what `simulate` does not take."""
    rest = tuple(block for block in truth if block[0] not in inputs)
    if len(labels_of(rest)) != len(labels_of(estimate)):
        raise DeclarationError(
            f"The truth has {_described(truth)}, but the fit gives {_described(estimate)}. Say which it "
            f"estimates by returning a dict, as in {{{truth[0][0]!r}: ...}}. If only a test's p-value is "
            "judged, return mc.Fit(pvalue=...)."
        )
    places = places_of(truth)
    return _in_order(rest, estimate)._replace(in_truth=np.concatenate([places[name] for name, _ in rest]))


def _in_order(truth: Layout, estimate: Layout) -> Match:
    true_labels, labels = labels_of(truth), labels_of(estimate)
    shapes = [squeezed(layout[0][1]) for layout in (truth, estimate) if len(layout) == 1]
    transposed = len(shapes) == 2 and min(map(len, shapes)) > 1 and shapes[0] != shapes[1]
    if len(true_labels) != len(labels) or transposed:
        raise DeclarationError(
            f"The truth has {_described(truth)}, but the fit gives {_described(estimate)}. Give one true "
            "value for each estimate, or name both sides with dicts. A standard error or a p-value goes "
            "in mc.Fit(estimate, se=..., pvalue=...)."
        )
    return Match(true_labels if truth[0][0] else labels, slice(None), slice(None), truth)


def _described(layout: Layout) -> str:
    labels = labels_of(layout)
    count = "1 number" if len(labels) == 1 else f"{len(labels):,} numbers"
    if layout[0][0]:
        more = ", ..." if len(labels) > 8 else ""
        return f"{count} ({', '.join(labels[:8])}{more})"
    return f"{count} in shape {layout[0][1]}" if layout[0][1] else count


def blocks_of(layout: Layout, numbers: Floats) -> dict[str, Any]:
    """The reverse of `flatten`."""
    places = places_of(layout)
    return {name: numbers[places[name]].reshape(shape)[()] for name, shape in layout}


@lru_cache(maxsize=256)
def places_of(layout: Layout) -> dict[str, Indices]:
    places, start = {}, 0
    for name, shape in layout:
        places[name] = np.arange(start, start := start + math.prod(shape))
    return places


def squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(length for length in shape if length != 1)


def link_scales() -> list[Callable[[Floats], Floats]]:
    """The scales on which a mean may be linear: as it stands, and under the log, logit and probit links."""
    from scipy.special import logit, ndtri

    return [np.asarray, np.log, logit, ndtri]
