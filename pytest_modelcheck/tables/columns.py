"""The domain of a column: as observed in real rows, or as named by the user and fitted to its dtype."""

import datetime
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from ..domains import ArrayOf, Choice, Composite, Domain, Fixed, Range, as_domain
from ..errors import DeclarationError
from .cells import Cells, Floats, Observed, Times, Truths
from .sources import source_of
from .sources.base import Source, objects

if TYPE_CHECKING:
    from .sources.frame import Frame

FROM_THE_ROW = Fixed(Observed())

# In microseconds: a day, an hour, a minute, a second, a millisecond and a microsecond.
_TICKS = (86_400e6, 3_600e6, 60e6, 1e6, 1e3, 1.0)
# Past this, floats skip whole numbers.
_LARGEST_EXACT = 2**53
# Floats count as whole numbers if there are this many rows for each whole number in their range, and none
# between. Flags and codes are often stored so, while a few round prices are still prices.
_ROWS_FOR_EACH_WHOLE_NUMBER = 10
_TIME_TYPES = (datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)


def observed_domain(source: Source, name: str) -> Domain:
    """The range or the levels of a column. One that has neither keeps the cells of the real rows."""
    kind = source.kind(name)
    if kind == "level":
        try:
            return Choice(tuple(cast("Frame", source).levels(name)))
        except Exception:  # cells such as lists, which each library refuses to hash in its own way
            return FROM_THE_ROW
    numbers = source.numbers(name)
    is_finite = np.isfinite(numbers)
    if not is_finite.any():
        return FROM_THE_ROW
    gaps: tuple[Any, ...] = ()
    if not is_finite.all():
        gaps = tuple(value for value, where in source.gaps(name, numbers) if where.any())
        numbers = numbers[is_finite]
    low, high = float(numbers.min()), float(numbers.max())
    if kind == "time":
        return replace(_times(source, name, low, high, numbers), gaps=gaps)
    if kind == "integer" and max(-low, high) > _LARGEST_EXACT:
        return FROM_THE_ROW
    is_whole = kind != "real" or (
        low < high <= _LARGEST_EXACT
        and len(numbers) >= _ROWS_FOR_EACH_WHOLE_NUMBER * (high - low + 1)
        and low.is_integer()
        and bool((numbers == np.rint(numbers)).all())
    )
    return (Truths if kind == "truth" else Cells)(
        low, high, integer=is_whole, gaps=gaps, as_floats=kind == "real"
    )


def declared_domain(name: str, declared: Any) -> Domain:
    """The domain of a column that has no real rows."""
    if _is_pair_of(declared, _TIME_TYPES):
        import pandas

        is_duration = isinstance(declared[0], datetime.timedelta | np.timedelta64)
        try:
            ends = (pandas.to_timedelta if is_duration else pandas.to_datetime)(list(declared))
        except (TypeError, ValueError) as error:
            raise DeclarationError(f"{name}={declared!r} is not a range of times: {error}") from None
        return _named_times(source_of("mc.table", pandas.DataFrame({name: ends})), name, list(ends))
    domain = as_domain(name, declared)
    if isinstance(domain, ArrayOf | Composite):
        raise DeclarationError(f"The column {name!r} of a table needs the domain of one cell, like (0, 1).")
    return domain


def named_domain(source: Source, name: str, declared: Any) -> Domain:
    """The values of `declared` that this column's dtype can hold."""
    kind = source.kind(name)
    if kind == "time" and _is_pair_of(declared, (str, *_TIME_TYPES)):
        return _named_times(source, name, declared)
    domain = declared_domain(name, declared)
    if isinstance(domain, Range) and kind == "level" and domain.low == domain.high:
        domain = Choice((declared,))
    if isinstance(domain, Range):
        return _named_range(source, name, domain)
    if isinstance(domain, Choice | Fixed):
        _require_held(source, name, domain.values if isinstance(domain, Choice) else [domain.value])
    return domain


def _is_pair_of(declared: Any, types: tuple[type, ...]) -> bool:
    return type(declared) is tuple and len(declared) == 2 and all(isinstance(end, types) for end in declared)


def _named_range(source: Source, name: str, domain: Range) -> Range:
    kind = source.kind(name)
    if kind in ("level", "time") or isinstance(domain, Times):
        remedy = {"level": "mc.one_of(...)", "time": "a pair of dates"}.get(kind, "a pair of numbers")
        raise DeclarationError(
            f"The column {name!r} has dtype {source.dtype_name(name)}, so give it {remedy}."
        )
    if kind == "real":
        return domain
    least, most = source.integer_range(name)
    low = math.floor(domain.low) + 1 if domain.excludes_low else np.ceil(domain.low)
    high = math.ceil(domain.high) - 1 if domain.excludes_high else np.floor(domain.high)
    low, high = max(low, least, -_LARGEST_EXACT), min(high, most, _LARGEST_EXACT)
    if low > high:
        raise DeclarationError(
            f"The column {name!r} has dtype {source.dtype_name(name)}, which holds no number in {domain}."
        )
    return (Truths if kind == "truth" else Cells)(float(low), float(high), integer=True)


def _require_held(source: Source, name: str, values: Sequence[Any]) -> None:
    cells = np.array(values) if Choice(tuple(values)).is_numeric else objects(values)
    try:
        source.build(np.zeros(len(values), np.intp), {name: cells})
    except DeclarationError:
        raise
    except Exception as error:
        raise DeclarationError(
            f"The column {name!r} has dtype {source.dtype_name(name)}, which cannot hold the values named "
            f"for it: {error}"
        ) from None


def _named_times(source: Source, name: str, ends: Sequence[Any]) -> Times:
    try:
        times = [datetime.datetime.fromisoformat(end) if isinstance(end, str) else end for end in ends]
        low, high = cast("Frame", source).numbers_for(name, times).tolist()
    except (TypeError, ValueError) as error:
        raise DeclarationError(f"{name}={tuple(ends)!r} is not a range of times: {error}") from None
    if not low <= high:
        raise DeclarationError(f"{name}={tuple(ends)!r} needs two times, with the earlier one first.")
    observed = source.numbers(name)
    return _times(source, name, low, high, np.append(observed[~np.isnan(observed)], high))


def _times(source: Source, name: str, low: float, high: float, observed: Floats) -> Times:
    """A range with the longest tick that steps on each observed time."""
    tick = next((tick for tick in _TICKS if not ((observed - low) % tick).any()), _TICKS[-1])
    decode = partial(cast("Frame", source).times, name)
    return Times(0.0, (high - low) // tick, integer=True, origin=low, tick=tick, decode=decode)
