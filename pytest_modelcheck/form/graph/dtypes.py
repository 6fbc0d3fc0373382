"""The number formats in which a step can be computed. Interpreters hold values of all of them as float64."""

import math
from typing import Any

import numpy as np

# A name of numpy's, "bfloat16", or "int" for Python's integers, which never wrap.
DType = str

EPSILON = {"float64": 2.0**-52, "float32": 2.0**-23, "float16": 2.0**-10, "bfloat16": 2.0**-7}
SMALLEST_NORMAL = {"float32": 2.0**-126, "float16": 2.0**-14, "bfloat16": 2.0**-126}
# The lowest value of a fixed-width integer, and the first one above its range. Both are exact as floats.
WRAPS_AT = {
    **{f"int{bits}": (-(2.0 ** (bits - 1)), 2.0 ** (bits - 1)) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (0.0, 2.0**bits) for bits in (8, 16, 32, 64)},
}
# Above this, float64 skips integers.
LARGEST_EXACT_INTEGER = 2.0**53

_RANGES = {**WRAPS_AT, "bool": (0.0, 2.0), "int": (-math.inf, math.inf)}


def is_integer(dtype: DType) -> bool:
    """Whether it has only integers. Booleans are 0 and 1."""
    return dtype in _RANGES


def holds_all_of(target: DType, source: DType) -> bool:
    """Whether a cast to `target` leaves every value of `source` as an interpreter holds it."""
    if target in (source, "float64") or source == "bool":
        return True
    if is_integer(target) and is_integer(source):
        return _RANGES[target][0] <= _RANGES[source][0] and _RANGES[source][1] <= _RANGES[target][1]
    return target == "float32" and source in ("float16", "bfloat16", "int8", "uint8", "int16", "uint16")


def rounded(values: Any, dtype: DType) -> Any:
    """Floats rounded to this format, or integers wrapped into it."""
    if dtype in WRAPS_AT:
        lowest, beyond = WRAPS_AT[dtype]
        return values - (beyond - lowest) * np.floor((values - lowest) / (beyond - lowest))
    if dtype == "bfloat16":  # float32's range, with 8 significant bits
        fraction, exponent = np.frexp(values)
        return rounded(np.ldexp(np.rint(fraction * 256) / 256, exponent), "float32")
    if dtype in SMALLEST_NORMAL:
        return np.asarray(values).astype(dtype).astype(float)[()]
    return values
