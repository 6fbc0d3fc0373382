"""Mistakes in a declaration, kept apart from findings about the user's code."""

import difflib
import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import SupportsInt


class DeclarationError(Exception):
    """A subject or a check was declared wrongly. It says nothing about the model.

    Examples
    --------
    >>> try:
    ...     mc.Model(lambda price: 10 - price, prize=(0, 10))
    ... except mc.DeclarationError as error:
    ...     print(error)
    model has no argument 'prize'. Did you mean 'price'?
    """


def suggest(name: object, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest known one, or the list of them."""
    names = list(known)
    if close := difflib.get_close_matches(str(name), names, n=1):
        return f"Did you mean {close[0]!r}?"
    more = f" and {len(names) - 12} more" if len(names) > 12 else ""
    return f"Choose from {', '.join(names[:12])}{more}." if names else "There are none to choose from."


def require_number(
    name: str,
    value: object,
    *,
    above: float | None = None,
    at_least: float | None = None,
    below: float | None = None,
    at_most: float | None = None,
    hint: str = "",
) -> float:
    """`value` as a float, if it is a finite number within the bounds."""
    if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(number := float(value)):
        low_ok = (above is None or number > above) and (at_least is None or number >= at_least)
        if low_ok and (below is None or number < below) and (at_most is None or number <= at_most):
            return number
    bounds = {"above": above, "at least": at_least, "below": below, "at most": at_most}
    wanted = " and ".join(f"{words} {bound:g}" for words, bound in bounds.items() if bound is not None)
    raise DeclarationError(
        f"{name}={value!r} must be a finite number {wanted}".rstrip() + f". {hint}".rstrip()
    )


def require_count(name: str, value: object, *, at_least: int = 1, at_most: int | None = None) -> int:
    """`value` as an int, if it is a whole number within the bounds. 1e4 counts as whole."""
    is_whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if is_whole and isinstance(value, SupportsInt) and not isinstance(value, bool):
        count = int(value)
        if count >= at_least and (at_most is None or count <= at_most):
            return count
    wanted = f"of at least {at_least:,}" if at_most is None else f"from {at_least:,} to {at_most:,}"
    raise DeclarationError(f"{name}={value!r} must be a whole number {wanted}.")
