"""The search for a way to read the literals and solve each "?" under which nothing clashes."""

from collections import deque
from collections.abc import Collection
from dataclasses import replace

from .algebra import ORIGIN
from .inference import Attempt, Clash, Pins
from .literals import Literals
from .problem import Problem

# The work of a search, in nodes read. An attempt on a small graph counts as a larger one.
_MOST_STEPS, _FEWEST_STEPS = 300_000, 750


def infer(problem: Problem, forced: Collection[float] = ()) -> tuple[Attempt, bool]:
    """The attempt that got furthest, and whether a clash in it is certain. Plain readings are tried first.

    The `forced` numbers are read only as conversions.
    """
    if not forced and (plain := _Search(problem, problem.plain).settled({})).clash is None:
        return plain, True
    search = _Search(problem, replace(problem.plain, convert=True, forced=forced))
    attempt = search.settled({})
    return attempt, attempt.clash is None or search.is_exhaustive


class _Search:
    def __init__(self, problem: Problem, literals: Literals) -> None:
        self._problem, self._literals = problem, literals
        self._left = _MOST_STEPS
        self.is_exhaustive = True

    def settled(self, pins: Pins) -> Attempt:
        """An attempt in which a value has one unit wherever it is used: `days / 365` is not also in days."""
        loose = self._solved(pins, pin_rest=False)
        if loose.clash is not None or not loose.unsettled:
            return loose
        best = self._solved(pins, pin_rest=True)
        (site, value), ways = next(iter(loose.unsettled.items()))
        for way in range(ways):
            if best.clash is None or self._is_spent():
                break
            best = max(best, self.settled({**pins, (site, value): way, site: way}), key=_progress)
        return best

    def _solved(self, pins: Pins, *, pin_rest: bool) -> Attempt:
        """The best attempt over the ways to solve each "?"."""
        pending: deque[list[int]] = deque([[]])
        best = None
        while best is None or (pending and not self._is_spent()):
            choices = pending.popleft()
            attempt = Attempt(self._problem, self._literals, choices, pins, pin_rest=pin_rest)
            self._left -= max(len(attempt.readings), _FEWEST_STEPS)
            if attempt.clash is None or (_is_final(attempt.clash) and not self._literals.constants):
                return attempt
            best = max(best or attempt, attempt, key=_progress)
            self.is_exhaustive &= attempt.is_exhaustive
            for depth, ways in list(enumerate(attempt.solver.forks))[len(choices) :]:
                pending += ([*choices, *[0] * (depth - len(choices)), way] for way in range(1, ways))
        return best

    def _is_spent(self) -> bool:
        self.is_exhaustive &= self._left > 0
        return self._left <= 0


def _progress(attempt: Attempt) -> tuple[bool, int, int]:
    return attempt.clash is None, len(attempt.readings), attempt.clash.element if attempt.clash else 0


def _is_final(clash: Clash) -> bool:
    """Whether other conversions could not help. They can for temperatures, as in 1.8 * celsius + 32."""
    return clash.is_of_dimension and not any(ORIGIN in r.shift.powers for r in [*clash.found, *clash.wanted])
