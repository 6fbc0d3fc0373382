"""Solving for the units that were declared as "?"."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from .algebra import Atom, Reading, Unit

Candidate = TypeVar("Candidate")


class Solver:
    """Where an unknown can be solved in several ways, `choices` says which to take, and then it is the first.

    `forks` records how many ways there were each time, so that the others can be tried.
    """

    def __init__(self, choices: Sequence[int] = ()) -> None:
        self._choices = choices
        self._solved: dict[Atom, Unit] = {}
        self.forks: list[int] = []

    def resolve(self, unit: Unit) -> Unit:
        while known := [atom for atom in unit.unknowns if atom in self._solved]:
            for atom in known:
                if atom in unit.powers:
                    self._solved[atom] = self.resolve(self._solved[atom])
                    unit = unit.without(atom) * self._solved[atom] ** unit.powers[atom]
        return unit

    def resolved(self, reading: Reading) -> Reading:
        if not (reading.unit.unknowns or reading.shift.unknowns):
            return reading
        return Reading(self.resolve(reading.unit), self.resolve(reading.shift), reading.conversions)

    def keep(
        self, candidates: Sequence[Candidate], gaps: Callable[[Candidate], list[Unit]]
    ) -> list[Candidate]:
        """The candidates whose gaps are all 1, after solving for unknowns if that is what it takes."""
        open_gaps = [[gap for gap in map(self.resolve, gaps(c)) if not gap.is_one] for c in candidates]
        if all(open_gaps):
            ways = {
                tuple(gap.key for gap in each): each for each in open_gaps if all(g.unknowns for g in each)
            }
            if not ways:
                return []
            for gap in list(ways.values())[self._choose(len(ways))]:
                self._solve(self.resolve(gap))
            open_gaps = [[gap for gap in each if not self.resolve(gap).is_one] for each in open_gaps]
        return [candidate for candidate, each in zip(candidates, open_gaps, strict=True) if not each]

    def _choose(self, ways: int) -> int:
        if ways == 1:
            return 0
        self.forks.append(ways)
        return self._choices[len(self.forks) - 1] if len(self.forks) <= len(self._choices) else 0

    def _solve(self, gap: Unit) -> None:
        if gap.unknowns:
            atom = min(reversed(gap.unknowns), key=lambda unknown: gap.powers[unknown].varies)
            self._solved[atom] = gap.without(atom).inverse ** gap.powers[atom].inverse()
