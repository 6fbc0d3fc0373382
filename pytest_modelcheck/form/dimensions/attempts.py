"""The search for a way to read the literals and solve each "?" under which nothing clashes."""

from collections import deque
from collections.abc import Collection
from dataclasses import replace

from .algebra import ORIGIN
from .inference import Attempt, Clash
from .problem import Problem

_MOST_ATTEMPTS = 256
_MOST_STEPS = 100_000


def infer(problem: Problem, forced: Collection[float] = ()) -> tuple[Attempt, bool]:
    """The attempt that got furthest, and whether a clash in it is certain. Plain readings are tried first.

    The `forced` numbers are read only as conversions.
    """
    constants = problem.declaration.constants
    best = Attempt(problem, problem.plain)
    if best.clash is None and not forced:
        return best, True
    literals = replace(problem.plain, convert=True, forced=forced)
    pending: deque[list[int]] = deque([[]])
    is_exhaustive = True
    for _ in range(max(4, min(_MOST_ATTEMPTS, _MOST_STEPS // len(problem.numbers)))):
        choices = pending.popleft()
        attempt = Attempt(problem, literals, choices)
        if attempt.clash is None:
            return attempt, True
        if not choices or _progress(attempt) > _progress(best):
            best = attempt
        if _is_final(attempt.clash) and not constants:
            return attempt, True
        is_exhaustive &= attempt.is_exhaustive
        for depth, ways in list(enumerate(attempt.solver.forks))[len(choices) :]:
            pending += ([*choices, *[0] * (depth - len(choices)), way] for way in range(1, ways))
        if not pending:
            break
    return best, is_exhaustive and not pending


def _progress(attempt: Attempt) -> tuple[int, int]:
    return len(attempt.readings), attempt.clash.element if attempt.clash else 0


def _is_final(clash: Clash) -> bool:
    """Whether other conversions could not help. They can for temperatures, as in 1.8 * celsius + 32."""
    return clash.is_of_dimension and not any(ORIGIN in r.shift.powers for r in [*clash.found, *clash.wanted])
