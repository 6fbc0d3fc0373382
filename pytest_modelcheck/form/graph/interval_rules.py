"""Operations on arrays of intervals, rounded outward to enclose the exact and the float value alike.

Each rule is given the operation's floating-point function first. NaN bounds mean "may be undefined".
"""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

Function = Callable[..., Any]

_ARITHMETIC_ERROR = 2.0**-51
# Library functions are not correctly rounded. erfc in its tail is the worst, at about 6e-14.
_LIBRARY_ERROR = 1e-12
_ALL = (-math.inf, math.inf)
_GAMMA_MINIMUM_AT = 1.4616321449683623


class Interval(NamedTuple):
    low: Any
    high: Any


def _outward(low: Any, high: Any, error: float) -> Interval:
    """Widen by a relative error, so that zeros and signs are kept."""
    return Interval(low * (1 - error * np.sign(low)), high * (1 + error * np.sign(high)))


def _hull(values: list[Any], error: float) -> Interval:
    return _outward(reduce(np.minimum, values), reduce(np.maximum, values), error)


def _undefined_unless(defined: Any, x: Interval) -> Interval:
    return Interval(np.where(defined, x.low, np.nan), np.where(defined, x.high, np.nan))


def _holds_zero(x: Interval) -> Any:
    return ~((x.low > 0) | (x.high < 0))


def add(_: Function, a: Interval, b: Interval) -> Interval:
    total = _outward(a.low + b.low, a.high + b.high, _ARITHMETIC_ERROR)
    return _undefined_unless(~np.isnan(a.low + b.high) & ~np.isnan(a.high + b.low), total)


def negative(_: Function, x: Interval) -> Interval:
    return Interval(-x.high, -x.low)


def subtract(f: Function, a: Interval, b: Interval) -> Interval:
    return add(f, a, negative(f, b))


def multiply(f: Function, a: Interval, b: Interval) -> Interval:
    if a is b:
        a = b = absolute(f, a)
    return _hull([x * y for x in a for y in b], _ARITHMETIC_ERROR)


def divide(_: Function, a: Interval, b: Interval) -> Interval:
    return _undefined_unless(~_holds_zero(b), _hull([x / y for x in a for y in b], _ARITHMETIC_ERROR))


def absolute(_: Function, x: Interval) -> Interval:
    return Interval(np.maximum(np.maximum(x.low, -x.high), 0), np.maximum(-x.low, x.high))


def power(f: Function, base: Interval, exponent: Interval) -> Interval:
    is_integer = (exponent.low == exponent.high) & (exponent.low % 1 == 0)
    is_even = is_integer & (exponent.low % 2 == 0)
    base = Interval(*(np.where(is_even, a, b) for a, b in zip(absolute(f, base), base, strict=True)))
    defined = (is_integer | (base.low >= 0)) & ((exponent.low >= 0) | ~_holds_zero(base))
    defined &= ~np.isnan(base.low) & ~np.isnan(exponent.low)
    return _undefined_unless(defined, _hull([f(x, y) for x in base for y in exponent], _LIBRARY_ERROR))


def maximum(f: Function, a: Interval, b: Interval) -> Interval:
    return Interval(f(a.low, b.low), f(a.high, b.high))


def where(_: Function, test: Interval, a: Interval, b: Interval) -> Interval:
    never, always = (test.low == 0) & (test.high == 0), ~_holds_zero(test)
    either = np.minimum(a.low, b.low), np.maximum(a.high, b.high)
    return Interval(
        *(np.select([always, never], ends[:2], ends[2]) for ends in zip(a, b, either, strict=True))
    )


def _truth(always: Any, never: Any) -> Interval:
    return Interval(np.where(always, 1.0, 0.0), np.where(never, 0.0, 1.0))


def less(_: Function, a: Interval, b: Interval) -> Interval:
    return _truth(a.high < b.low, a.low >= b.high)


def equal(_: Function, a: Interval, b: Interval) -> Interval:
    return _truth((a.low == b.high) & (a.high == b.low), (a.high < b.low) | (b.high < a.low))


def is_finite(_: Function, x: Interval) -> Interval:
    return _truth(np.isfinite(x.low) & np.isfinite(x.high), False)


def monotone(
    domain: tuple[float, float] = _ALL, values: tuple[float, float] = _ALL, *, exact: bool = False
) -> Callable[[Function, Interval], Interval]:
    """The rule of a function that is monotone on `domain`, and stays within `values`."""

    def rule(f: Function, x: Interval) -> Interval:
        ends = [f(x.low), f(x.high)]
        # exp(0) is exactly 1, which is what keeps 1 - exp(-x) from dipping below 0.
        errors = [
            0 if exact else _LIBRARY_ERROR * ((at != 0) | (end != 1)) for at, end in zip(x, ends, strict=True)
        ]
        widened = [_outward(end, end, error) for end, error in zip(ends, errors, strict=True)]
        low, high = _hull([bound for end in widened for bound in end], 0)
        inside = (x.low >= domain[0]) & (x.high <= domain[1])
        return _undefined_unless(inside, Interval(np.clip(low, *values), np.clip(high, *values)))

    return rule


def even(f: Function, x: Interval) -> Interval:
    return monotone()(f, absolute(f, x))


def wave(peak: float) -> Callable[[Function, Interval], Interval]:
    def rule(f: Function, x: Interval) -> Interval:
        def reaches(phase: float) -> Any:
            first, last = ((end - phase) / math.tau for end in x)
            slack = 1e-9 * (1 + np.abs(first) + np.abs(last))
            return np.ceil(first - slack) <= last + slack

        low, high = _hull([f(x.low), f(x.high)], _LIBRARY_ERROR)
        bounds = Interval(np.where(reaches(peak + math.pi), -1.0, low), np.where(reaches(peak), 1.0, high))
        return _undefined_unless(~np.isnan(low), bounds)

    return rule


def gamma(f: Function, x: Interval) -> Interval:
    lowest = np.clip(_GAMMA_MINIMUM_AT, x.low, x.high)
    low, high = _hull([f(x.low), f(lowest), f(x.high)], _LIBRARY_ERROR)
    return _undefined_unless(x.low > 0, Interval(low - 1e-15, high + 1e-15))
