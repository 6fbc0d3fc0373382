"""Symbols for the arguments, and the signs that expressions in them have on the whole domain."""

import math
from collections.abc import Callable
from functools import cache

import sympy

from ..box import Box
from ..graph.symbolic import Expression, number

# Putting an expression over one denominator doubles its size with each bounded symbol.
_MOST_SUBSTITUTED = 6
# An included upper end is covered by going this share of the range past it.
_PAST_THE_END = sympy.Rational(1, 2**20)


class Signs:
    """`symbols` has a symbol for each column, or its number if it is fixed. Included ends count."""

    def __init__(self, box: Box) -> None:
        self._ranges: dict[Expression, Expression] = {}
        self.symbols = [self._symbol(box, column) for column in range(len(box))]
        self.of: Callable[[Expression], int | None] = cache(self._sign)

    def _symbol(self, box: Box, column: int) -> Expression:
        low, high = float(box.true_low[column]), float(box.true_high[column])
        if low == high:
            return number(low)
        is_open_below, is_open_above = box.excludes_low[column], box.excludes_high[column]
        symbol = sympy.Dummy(
            real=True,
            positive=True if low > 0 or (low == 0 and is_open_below) else None,
            nonnegative=True if low >= 0 else None,
            negative=True if high < 0 or (high == 0 and is_open_above) else None,
        )
        self._ranges[symbol] = _whole_range(low, high, is_open_below, is_open_above)
        return symbol

    def _sign(self, expression: Expression) -> int | None:
        """1, -1 or 0 if that is its sign for all values of the arguments, and else None."""
        sign = _plain_sign(expression)
        if sign is None and expression.is_Mul:
            signs = [self.of(factor) for factor in expression.args]
            known = [sign for sign in signs if sign is not None]
            return math.prod(known) if len(known) == len(signs) else None
        if sign is None and isinstance(expression, sympy.log):
            return self.of(expression.args[0] - 1)
        if sign is None and len(expression.free_symbols) <= _MOST_SUBSTITUTED:
            over_one = sympy.together(expression.xreplace(self._ranges)).as_numer_denom()
            above, below = (_plain_sign(sympy.expand_mul(part)) for part in over_one)
            return above * below if above is not None and below else None
        return sign


def _plain_sign(expression: Expression) -> int | None:
    if expression.is_zero:
        return 0
    return 1 if expression.is_positive else -1 if expression.is_negative else None


def _whole_range(low: float, high: float, is_open_below: bool, is_open_above: bool) -> Expression:
    """An expression that takes every value of the range, written so that sympy can tell signs from it."""

    def distance(is_open: bool) -> Expression:
        return sympy.Dummy(positive=True) if is_open else sympy.Dummy(nonnegative=True)

    if math.isinf(low):
        return sympy.Dummy(real=True) if math.isinf(high) else number(high) - distance(is_open_above)
    inward = distance(is_open_below)
    if math.isinf(high):
        return number(low) + inward
    width = (number(high) - number(low)) * (1 if is_open_above else 1 + _PAST_THE_END)
    return number(low) + width * inward / (1 + inward)
