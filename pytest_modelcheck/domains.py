"""The values that an argument may take."""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from numbers import Real
from typing import Any, TypeGuard

import numpy as np

from .errors import DeclarationError, require_count

MOST_INPUTS = 5_000
# A fixed array up to this size is traced element by element, which lets it carry a unit.
_LARGEST_TRACED_ARRAY = 512


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    excludes_low: bool = False
    excludes_high: bool = False
    integer: bool = False

    def __str__(self) -> str:
        left = "(" if self.excludes_low or math.isinf(self.low) else "["
        right = ")" if self.excludes_high or math.isinf(self.high) else "]"
        return f"{left}{self.low:g}, {self.high:g}{right}"


@dataclass(frozen=True, eq=False)
class Choice:
    values: tuple[Any, ...]

    @property
    def is_numeric(self) -> bool:
        return all(is_number(value) and math.isfinite(value) for value in self.values)


@dataclass(frozen=True, eq=False)
class Drawn:
    strategy: Any


@dataclass(frozen=True, eq=False)
class Fixed:
    value: Any


@dataclass(frozen=True, eq=False)
class ArrayOf:
    shape: tuple[int, ...]
    elements: Sequence[Range | Choice]


@dataclass(frozen=True, eq=False)
class Composite:
    """An argument with named parts. `kind` is None for a table."""

    kind: Callable[..., Any] | None
    members: Mapping[str, "Domain"]


Domain = Range | Choice | Drawn | Fixed | ArrayOf | Composite


def above(low: float) -> Range:
    """Every real number greater than `low`."""
    return _range(f"mc.above({low!r})", low, math.inf, excludes_low=True)


def below(high: float) -> Range:
    """Every real number less than `high`."""
    return _range(f"mc.below({high!r})", -math.inf, high, excludes_high=True)


def inside(low: float, high: float) -> Range:
    """The real numbers between `low` and `high`, without those two."""
    return _range(f"mc.inside({low!r}, {high!r})", low, high, excludes_low=True, excludes_high=True)


def integers(low: float, high: float) -> Range:
    """The whole numbers from `low` to `high`, both included. An end may be infinite."""
    declared = f"mc.integers({low!r}, {high!r})"
    domain = _range(declared, low, high, integer=True)
    if not all(math.isinf(end) or end.is_integer() for end in (domain.low, domain.high)):
        raise DeclarationError(f"{declared} needs whole numbers as its ends.")
    return domain


def one_of(*values: Any) -> Choice:
    """Each of these values, which may be of any type."""
    if not values:
        raise DeclarationError("mc.one_of() needs at least one value.")
    return Choice(values)


def array(shape: int | Sequence[int], domain: Any) -> ArrayOf:
    """A numpy array of this shape, each of whose elements is in `domain`."""
    sizes = shape if isinstance(shape, Sequence) else [shape]
    checked = tuple(require_count("shape", size) for size in sizes)
    if math.prod(checked) > MOST_INPUTS:
        raise DeclarationError(
            f"mc.array({shape!r}, ...) is over the limit of {MOST_INPUTS:,} inputs to a model."
        )
    element = as_domain("mc.array's domain", domain)
    if not (isinstance(element, Range) or (isinstance(element, Choice) and element.is_numeric)):
        raise DeclarationError(
            f"mc.array needs a domain of numbers such as (0, 1), not {domain!r}. "
            "For a range of its own for each element, use mc.fields(np.array, a=..., b=...)."
        )
    return ArrayOf(checked, [element] * math.prod(checked))


def table(**columns: Any) -> Composite:
    """A pandas DataFrame with these columns. Checks name a column as if it were an argument."""
    if find_spec("pandas") is None:
        raise DeclarationError("mc.table builds a DataFrame: install pandas, or use mc.fields for a dict.")
    record = _composite("mc.table", None, columns)
    for name, member in record.members.items():
        if isinstance(member, ArrayOf | Composite):
            raise DeclarationError(
                f"The column {name!r} of mc.table needs the domain of one cell, like (0, 1)."
            )
    return record


def fields(kind: Callable[..., Any] = dict, /, **members: Any) -> Composite:
    """A dict of parameters, or `kind(**members)`. `tuple`, `list` and `np.array` make a vector in order."""
    if not callable(kind):
        raise DeclarationError(
            f"mc.fields takes a class first, not {kind!r}. To pass a dict, write **the_dict."
        )
    return _composite("mc.fields", kind, members)


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, Real) and not isinstance(value, bool)


def as_domain(name: str, declared: Any) -> Domain:
    """The domain that a user's declaration means."""
    if isinstance(declared, Domain):
        return declared
    if any(declared is maker for maker in (above, below, inside, integers, one_of, array, table, fields)):
        raise DeclarationError(f"{name}=mc.{declared.__name__} is missing its parentheses and arguments.")
    strategies = sys.modules.get("hypothesis.strategies")
    if strategies and isinstance(declared, strategies.SearchStrategy):
        return Drawn(declared)
    if type(declared) in (tuple, list) and len(declared) == 2 and any(map(is_number, declared)):
        if type(declared) is tuple:
            return _range(f"{name}={declared!r}", *declared)
        if all(map(is_number, declared)):
            raise DeclarationError(
                f"{name}={declared!r} is ambiguous. Write {tuple(declared)!r} for a range, "
                f"mc.one_of{tuple(declared)!r} for either value, or mc.one_of({declared!r}) for this list."
            )
    if isinstance(declared, float) and math.isnan(declared):
        raise DeclarationError(f"{name}=nan is not a domain. To pass NaN itself, write mc.one_of(nan).")
    return fixed(declared)


def fixed(value: Any) -> Domain:
    """The domain of exactly this value. Numbers become ranges of no width, so that checks can name them."""
    if isinstance(value, float | int | np.integer) and is_number(value) and abs(value) < math.inf:
        if isinstance(value, float) or abs(value) < 2**53:
            return Range(float(value), float(value), integer=not isinstance(value, float))
    elif type(value) is np.ndarray and value.dtype == np.float64:
        if 0 < value.size <= _LARGEST_TRACED_ARRAY and np.isfinite(value).all():
            return ArrayOf(value.shape, [Range(x, x) for x in value.ravel().tolist()])
    elif type(value) is dict and value and all(type(k) is str and is_number(v) for k, v in value.items()):
        return Composite(dict, {name: fixed(member) for name, member in value.items()})
    return Fixed(value)


def _composite(maker: str, kind: Callable[..., Any] | None, members: Mapping[str, Any]) -> Composite:
    if not members:
        raise DeclarationError(f"{maker}() needs at least one name, as in {maker}(price=(0, 100)).")
    return Composite(kind, {name: as_domain(name, member) for name, member in members.items()})


def _range(declared: str, low: Any, high: Any, **kind: bool) -> Range:
    if not (is_number(low) and is_number(high)) or math.isnan(low) or math.isnan(high):
        raise DeclarationError(
            f"{declared} needs two numbers as its ends. For an open end, write inf or -inf."
        )
    if low > high:
        raise DeclarationError(f"{declared} is reversed: write the lower end first, as ({high!r}, {low!r}).")
    if low == high and (math.isinf(low) or kind.get("excludes_low")):
        raise DeclarationError(f"{declared} holds no number. Widen it.")
    return Range(float(low), float(high), **kind)
