"""Where a sequence of values is heading."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Trend:
    """A sequence that `settles` has its limit in `value`, give or take `error`. That may be ±inf.

    `rungs` are the last ones that it was judged by: the argument and the value there, as text.
    """

    kind: Literal["settles", "oscillates", "undefined", "unsettled"]
    value: float = 0.0
    error: float = 0.0
    rungs: Sequence[tuple[str, str]] = ()
    source: Literal["exact", "floats", "sympy"] = "exact"
