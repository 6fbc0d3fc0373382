"""Operations on exact numbers: a rational while that lasts, and a ball around the true value after it.

A ball that is not finite means "undefined here", or "not resolved at this precision".
"""

from collections.abc import Callable
from typing import Any

from flint import arb, fmpq

Exact = Any  # fmpq or arb

ZERO, ONE = fmpq(0), fmpq(1)
UNDEFINED = arb.nan()
EITHER = arb(0.5, 0.5)

# Beyond these sizes FLINT's series run for minutes, in C, where no time limit reaches.
_LARGEST_PARAMETER = 10**5
_LARGEST_ARGUMENT = arb(10) ** 300


def multiply(a: Exact, b: Exact) -> Exact:
    product = a * b
    # Repeated squaring doubles the digits of a rational each time.
    return arb(product) if isinstance(product, fmpq) and product.height_bits() > 8192 else product


def divide(a: Exact, b: Exact) -> Exact:
    return UNDEFINED if b == 0 else multiply(a, 1 / b)


def power(base: Exact, exponent: Exact) -> Exact:
    if isinstance(exponent, fmpq) and exponent.q == 1:
        if base == 0 and exponent < 0:
            return UNDEFINED
        if isinstance(base, fmpq) and abs(exponent.p) * base.height_bits() < 8192:
            return base ** int(exponent.p)
        if isinstance(base, arb) and base.contains(0) and 0 < exponent <= 64:
            bound = base.abs_upper() ** int(exponent.p)
            return bound.union(-bound if exponent.p % 2 else 0)
        return arb(base) ** exponent.p
    if base == 0:
        return ZERO if exponent > 0 else UNDEFINED
    return ONE if base == 1 else arb(base) ** arb(exponent)


def sign(x: Exact) -> Exact:
    return ONE if x > 0 else -ONE if x < 0 else ZERO if x == 0 else arb(0, 1) + 0 * x


def floor(x: Exact) -> Exact:
    if isinstance(x, fmpq):
        return fmpq(x.floor())
    integer = x.floor().unique_fmpz() if abs(x) < _LARGEST_ARGUMENT else None
    return x - EITHER if integer is None else fmpq(integer)


def nearest(x: Exact) -> Exact:
    up = floor(x + fmpq(1, 2))
    is_odd_tie = isinstance(x, fmpq) and x.q == 2 and up.p % 2
    return up - 1 if is_odd_tie else up


def maximum(a: Exact, b: Exact) -> Exact:
    return a if a >= b else b if b >= a else arb(a).max(arb(b))


def where(test: Exact, a: Exact, b: Exact) -> Exact:
    return b if test == 0 else a if test != 0 else arb(a).union(arb(b))


def less(a: Exact, b: Exact) -> Exact:
    return ONE if a < b else ZERO if a >= b else EITHER


def equal(a: Exact, b: Exact) -> Exact:
    return ONE if a == b else ZERO if a != b else EITHER


def is_defined(x: Exact) -> Exact:
    return ONE if arb(x).is_finite() else EITHER


def expm1(x: Exact) -> Exact:
    return arb(x).expm1() if abs(x) < 1 else arb(x).exp() - 1


def expit(x: Exact) -> Exact:
    small = (-abs(arb(x))).exp()
    return 1 / (1 + small) if x >= 0 else small / (1 + small) if x < 0 else 1 / (1 + (-x).exp())


def tanh(x: Exact) -> Exact:
    return 2 * expit(2 * x) - 1 if abs(x) > 1 else arb(x).tanh()


def erfc(x: Exact) -> Exact:
    if abs(x) > _LARGEST_ARGUMENT:
        tail = (-arb(x) * x).exp().union(0)
        return tail if x > 0 else 2 - tail
    return arb(x).erfc()


def erf(x: Exact) -> Exact:
    return 1 - erfc(x) if abs(x) > 1 else arb(x).erf()


def normal_quantile(p: Exact) -> Exact:
    return -arb(2).sqrt() * arb(2 * p).erfcinv() if abs(p) * _LARGEST_ARGUMENT > 1 else UNDEFINED


def log_gamma(x: Exact) -> Exact:
    return arb(x).lgamma() if x > 0 else abs(arb(x).gamma()).log()


def series(method: str, **options: int) -> Callable[..., Exact]:
    """A special function of its last argument, with the others as parameters."""

    def evaluate(*args: Exact) -> Exact:
        *parameters, x = map(arb, args)
        in_reach = all(abs(p) < _LARGEST_PARAMETER for p in parameters) and abs(x) < _LARGEST_ARGUMENT
        return getattr(x, method)(*parameters, **options) if in_reach else UNDEFINED

    return evaluate


def incomplete_beta(a: Exact, b: Exact, x: Exact) -> Exact:
    if not (a > 0 and b > 0):
        return UNDEFINED
    lower = series("beta_lower", regularized=1)
    # The series takes seconds near 1, where its mirror image is quick.
    return 1 - lower(b, a, 1 - x) if x > (a + 1) / (a + b + 2) else lower(a, b, x)


def upper_gamma(a: Exact, x: Exact) -> Exact:
    return series("gamma_upper", regularized=1)(a, x) if a > 0 else UNDEFINED


def lower_gamma(a: Exact, x: Exact) -> Exact:
    if x > a:
        return 1 - upper_gamma(a, x)
    return series("gamma_lower", regularized=1)(a, x) if a > 0 else UNDEFINED
