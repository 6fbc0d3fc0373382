"""What a prover is asked, and what it may answer."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..evaluator import Evaluator
from ..graph.floats import Floats


@dataclass(frozen=True)
class InRange:
    """Every output is finite, and within these bounds, both included."""

    low: float | Evaluator
    high: float | Evaluator


@dataclass(frozen=True)
class Monotone:
    """No output falls (`sign` 1) or rises (-1) as one of these columns rises, and some output moves."""

    columns: Sequence[int]
    sign: int


Goal = InRange | Monotone


@dataclass(frozen=True)
class Proved:
    """`method` completes "proved for the whole domain ...".

    A prover that has itself compared its reading with the user's function says so with `is_verified`.
    """

    method: str
    is_verified: bool = False


@dataclass(frozen=True)
class Counterexamples:
    """Candidates, best first, which the user's function has to confirm and `where` to allow.

    Each has a row for each point: one for `InRange`, and for `Monotone` the lower and then the higher.
    """

    candidates: Sequence[Floats]


@dataclass(frozen=True)
class Unknown:
    """`reason` is a line for a pass that rests on the search instead, or empty."""

    reason: str = ""


Answer = Proved | Counterexamples | Unknown
