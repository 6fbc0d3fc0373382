"""The values that an argument may take."""

import inspect
import math
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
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

    @cached_property
    def is_numeric(self) -> bool:
        """Whether a float can stand for each value. It cannot tell 1 from 1.0, or 0.0 from -0.0."""
        if not all(is_number(x) and abs(x) <= sys.float_info.max and float(x) == x for x in self.values):
            return False
        return len(set(self.values)) == len({(type(x), str(x)) for x in self.values})

    @cached_property
    def by_number(self) -> dict[float, Any]:
        """The value that each number stands for, in a numeric choice."""
        return {float(value): value for value in self.values}

    @cached_property
    def as_array(self) -> Any:
        return np.fromiter(self.values, object, len(self.values))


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

    def with_members(self, members: Mapping[str, "Domain"]) -> "Composite":
        return Composite(self.kind, members)


Domain = Range | Choice | Drawn | Fixed | ArrayOf | Composite


def above(low: float) -> Range:
    """Every real number greater than `low`.

    Parameters
    ----------
    low : float
        The lower end, which is left out.

    Examples
    --------
    >>> bool(mc.run(mc.Model(np.log, x=mc.above(0)), mc.finite()))
    True
    """
    return _range(f"mc.above({low!r})", low, math.inf, excludes_low=True)


def below(high: float) -> Range:
    """Every real number less than `high`.

    Parameters
    ----------
    high : float
        The upper end, which is left out.

    Examples
    --------
    >>> bool(mc.run(mc.Model(lambda x: -x, x=mc.below(0)), mc.positive()))
    True
    """
    return _range(f"mc.below({high!r})", -math.inf, high, excludes_high=True)


def inside(low: float, high: float) -> Range:
    """The real numbers between `low` and `high`, without those two.

    Parameters
    ----------
    low, high : float
        The ends, which are left out. To include them, write the pair `(low, high)`.

    Examples
    --------
    >>> log_odds = mc.Model(lambda p: np.log(p) - np.log1p(-p), p=mc.inside(0, 1))
    >>> bool(mc.run(log_odds, mc.finite()))
    True
    """
    return _range(f"mc.inside({low!r}, {high!r})", low, high, excludes_low=True, excludes_high=True)


def integers(low: float, high: float) -> Range:
    """The whole numbers from `low` to `high`.

    Parameters
    ----------
    low, high : int or float
        The ends, which are included. Either may be infinite.

    Examples
    --------
    >>> mc.run(mc.Model(lambda n: 1 / (n - 3), n=mc.integers(1, 9)), mc.finite())[0].witness
    {'n': 3}
    """
    declared = f"mc.integers({low!r}, {high!r})"
    domain = _range(declared, low, high, integer=True)
    if not all(math.isinf(end) or end.is_integer() for end in (domain.low, domain.high)):
        raise DeclarationError(f"{declared} needs whole numbers as its ends.")
    return domain


def one_of(*values: Any) -> Choice:
    """Each of these values.

    Parameters
    ----------
    *values : object
        The values, which may be of any type.

    Examples
    --------
    >>> fee = mc.Model(lambda plan: {"basic": 5, "free": 0}[plan], plan=mc.one_of("basic", "free"))
    >>> mc.run(fee, mc.positive())[0].witness
    {'plan': 'free'}
    """
    if not values:
        raise DeclarationError("mc.one_of() needs at least one value.")
    return Choice(values)


def array(shape: int | Sequence[int], domain: Any) -> ArrayOf:
    """A numpy array, each of whose elements is in `domain`.

    A check names one element as `"spend[0]"`.

    Parameters
    ----------
    shape : int or sequence of int
        The shape of the array.
    domain : tuple or domain
        The numbers that each element may take, such as `(0, 1)` or `mc.integers(0, 9)`.

    Examples
    --------
    >>> sales = mc.Model(lambda spend: np.sqrt(spend).sum(), spend=mc.array(3, (0, 100)))
    >>> bool(mc.run(sales, mc.increasing("spend[0]")))
    True
    """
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


def fields(kind: Callable[..., Any] = dict, /, **members: Any) -> Composite:
    """An argument with named parts. A check names a part as if it were an argument.

    Parameters
    ----------
    kind : callable, default dict
        What builds the argument, as `kind(**members)`. `tuple`, `list` and `np.array` make a vector of the
        members, in their order.
    **members : tuple or domain
        The domain of each part.

    Examples
    --------
    >>> line = mc.Model(lambda p: p["a"] - p["b"], p=mc.fields(a=(5, 9), b=(0, 1)))
    >>> bool(mc.run(line, mc.decreasing("b")))
    True
    """
    if not callable(kind):
        raise DeclarationError(
            f"mc.fields takes a class first, not {kind!r}. To pass a dict, write **the_dict."
        )
    if not members:
        raise DeclarationError("mc.fields() needs at least one name, as in mc.fields(price=(0, 100)).")
    return Composite(kind, {name: as_domain(name, member) for name, member in members.items()})


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, Real) and not isinstance(value, bool)


def as_domain(name: str, declared: Any) -> Domain:
    """The domain that a user's declaration means."""
    if isinstance(declared, Domain):
        return declared
    if inspect.isfunction(declared) and declared.__module__ in (__name__, f"{__package__}.tables.declare"):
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
