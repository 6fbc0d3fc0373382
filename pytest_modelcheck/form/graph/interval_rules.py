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
# scipy takes the beta function from a difference of log-gammas, which loses digits as they grow.
_LARGEST_BETA_ARGUMENT = 1e6
_BETA_ERROR = 1e-7
_ALL = (-math.inf, math.inf)
_GAMMA_MINIMUM_AT = 1.4616321449683623


class Interval(NamedTuple):
    low: Any
    high: Any


def _outward(low: Any, high: Any, error: float) -> Interval:
    """Widen by a relative error, so that zeros and signs are kept."""
    return Interval(low * (1 - error * np.sign(low)), high * (1 + error * np.sign(high)))


def hull(values: list[Any], error: float) -> Interval:
    return _outward(reduce(np.minimum, values), reduce(np.maximum, values), error)


def _undefined_unless(defined: Any, x: Interval) -> Interval:
    return Interval(np.where(defined, x.low, np.nan), np.where(defined, x.high, np.nan))


def _holds_zero(x: Interval) -> Any:
    return ~((x.low > 0) | (x.high < 0))


def _is_bounded(x: Interval) -> Any:
    return np.isfinite(x.low) & np.isfinite(x.high)


def _at_corners(f: Function, a: Interval, b: Interval, error: float = _LIBRARY_ERROR) -> Interval:
    """The rule of a function that is monotone in each argument while the other is held."""
    return hull([f(x, y) for x in a for y in b], error)


def _padded(x: Interval, margin: Any) -> Interval:
    return Interval(x.low - margin, x.high + margin)


def _sum(a: Any, b: Any, side: int) -> Any:
    """An exact sum is not widened, so that log(1 + x) is never negative."""
    total = a + b
    is_rounded = (total - a != b) | (total - b != a)
    return total * (1 + side * _ARITHMETIC_ERROR * np.sign(total) * is_rounded)


def add(_: Function, a: Interval, b: Interval) -> Interval:
    total = Interval(_sum(a.low, b.low, -1), _sum(a.high, b.high, 1))
    return _undefined_unless(~np.isnan(a.low + b.high) & ~np.isnan(a.high + b.low), total)


def negative(_: Function, x: Interval) -> Interval:
    return Interval(-x.high, -x.low)


def subtract(f: Function, a: Interval, b: Interval) -> Interval:
    return add(f, a, negative(f, b))


def multiply(f: Function, a: Interval, b: Interval) -> Interval:
    if a is b:
        a = b = absolute(f, a)
    product = hull([x * y for x in a for y in b], _ARITHMETIC_ERROR)
    if np.isfinite(product).all():
        return product
    zero_meets_infinity = (_holds_zero(a) & ~_is_bounded(b)) | (_holds_zero(b) & ~_is_bounded(a))
    return _undefined_unless(~zero_meets_infinity, product)


def divide(_: Function, a: Interval, b: Interval) -> Interval:
    return _undefined_unless(~_holds_zero(b), hull([x / y for x in a for y in b], _ARITHMETIC_ERROR))


def floor_divide(f: Function, a: Interval, b: Interval) -> Interval:
    low, high = np.floor(divide(f, a, b))
    # A negative quotient that underflows to 0 still rounds down to -1.
    may_be_negative = ((a.low < 0) & (b.high > 0)) | ((a.high > 0) & (b.low < 0))
    low = np.where(may_be_negative, np.minimum(low, -1), low)
    return _undefined_unless(_is_bounded(a) & _is_bounded(b), Interval(low, high))


def remainder(f: Function, a: Interval, b: Interval) -> Interval:
    """Between 0 and the divisor. Within one period it is monotone in each argument."""
    turns = floor_divide(f, a, b)
    anywhere = Interval(np.minimum(b.low, 0), np.maximum(b.high, 0))
    margin = _ARITHMETIC_ERROR * absolute(f, a).high * (turns.low != 0)
    within = _padded(_at_corners(f, a, b, _ARITHMETIC_ERROR), margin)
    is_one_period = turns.low == turns.high
    low = np.where(is_one_period, np.maximum(within.low, anywhere.low), anywhere.low)
    high = np.where(is_one_period, np.minimum(within.high, anywhere.high), anywhere.high)
    return _undefined_unless(~np.isnan(turns.low), Interval(low, high))


def hypot(f: Function, a: Interval, b: Interval) -> Interval:
    bounds = _at_corners(f, absolute(f, a), absolute(f, b))
    return _undefined_unless(~np.isnan(a.low) & ~np.isnan(b.low), bounds)


def angle(f: Function, y: Interval, x: Interval) -> Interval:
    """On the cut along the negative axis, the sign of a zero decides, which an interval does not know."""
    corners = _at_corners(f, y, x)
    meets_cut = _holds_zero(y) & (x.low <= 0)
    half_turn = np.where(np.isnan(corners.low), np.nan, np.nextafter(math.pi, 4))
    return Interval(
        np.where(meets_cut, -half_turn, corners.low), np.where(meets_cut, half_turn, corners.high)
    )


def absolute(_: Function, x: Interval) -> Interval:
    return Interval(np.maximum(np.maximum(x.low, -x.high), 0), np.maximum(-x.low, x.high))


def power(f: Function, base: Interval, exponent: Interval) -> Interval:
    is_integer = (exponent.low == exponent.high) & (exponent.low % 1 == 0)
    is_even = is_integer & (exponent.low % 2 == 0)
    base = Interval(*(np.where(is_even, a, b) for a, b in zip(absolute(f, base), base, strict=True)))
    defined = (is_integer | (base.low >= 0)) & ((exponent.low >= 0) | ~_holds_zero(base))
    defined &= ~np.isnan(base.low) & ~np.isnan(exponent.low)
    return _undefined_unless(defined, _at_corners(f, base, exponent))


def extreme(f: Function, a: Interval, b: Interval) -> Interval:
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
    return _truth(_is_bounded(x), False)


def sign_bit(_: Function, x: Interval) -> Interval:
    return _truth(x.high < 0, x.low > 0)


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
        low, high = hull([bound for end in widened for bound in end], 0)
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

        low, high = hull([f(x.low), f(x.high)], _LIBRARY_ERROR)
        bounds = Interval(np.where(reaches(peak + math.pi), -1.0, low), np.where(reaches(peak), 1.0, high))
        return _undefined_unless(~np.isnan(low), bounds)

    return rule


def tangent(f: Function, x: Interval) -> Interval:
    has_no_pole = ~_holds_zero(wave(0)(np.cos, x))
    return _undefined_unless(has_no_pole, hull([f(x.low), f(x.high)], _LIBRARY_ERROR))


def log_sum(f: Function, a: Interval, b: Interval) -> Interval:
    """Never below the larger argument. Where that is negative, the logarithm added to it may cancel it."""
    larger = extreme(np.maximum, a, b)
    ends = _outward(f(a.low, b.low), f(a.high, b.high), _LIBRARY_ERROR)
    low, high = _padded(ends, _LIBRARY_ERROR * np.clip(-larger.low, 0, 1))
    return Interval(np.maximum(low, larger.low), high)


def times_log(edge: float) -> Callable[[Function, Interval, Interval], Interval]:
    """The rule of x·log(y), which is 0 wherever x is. The logarithm is defined from `edge` upward."""

    def rule(f: Function, x: Interval, y: Interval) -> Interval:
        defined = (y.low >= edge) & _is_bounded(x)
        return _undefined_unless(defined, _at_corners(f, x, y))

    return rule


def box_cox(f: Function, x: Interval, exponent: Interval) -> Interval:
    defined = (x.low > 0) & _is_bounded(x) & _is_bounded(exponent)
    bounds = _at_corners(f, x, exponent)
    return _undefined_unless(defined & _is_bounded(bounds), bounds)


def _is_moderate_and_positive(a: Interval, b: Interval) -> Any:
    return (np.minimum(a.low, b.low) > 1e-300) & (np.maximum(a.high, b.high) < _LARGEST_BETA_ARGUMENT)


def beta(f: Function, a: Interval, b: Interval) -> Interval:
    return _undefined_unless(_is_moderate_and_positive(a, b), _at_corners(f, a, b, _BETA_ERROR))


def log_beta(f: Function, a: Interval, b: Interval) -> Interval:
    return _undefined_unless(_is_moderate_and_positive(a, b), _padded(_at_corners(f, a, b), _BETA_ERROR))


def gamma(f: Function, x: Interval) -> Interval:
    lowest = np.clip(_GAMMA_MINIMUM_AT, x.low, x.high)
    low, high = hull([f(x.low), f(lowest), f(x.high)], _LIBRARY_ERROR)
    return _undefined_unless(x.low > 0, Interval(low - 1e-15, high + 1e-15))
