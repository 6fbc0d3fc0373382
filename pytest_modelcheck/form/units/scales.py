"""Units of mixed scales, on floats: find the numbers in the code that convert between them."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..graph.floats import Floats
from .algebra import ZERO, Atom, Exponent, Unit, unknown
from .changes import Change, Trials
from .literals import is_familiar

_MOST_CANDIDATES, _MOST_FACTORS = 10, 5
_NOISE = 1e-7


def power_of_base(base: str) -> Callable[[Unit], Any]:
    return lambda unit: unit.dimension.get(base, ZERO).value


class Scales:
    """The sizes of the base dimensions that come nearest to giving every unit the scale 1.

    They give exactly that in one system, such as N, kg, m and s. Then the `spread` is 0.
    """

    def __init__(self, units: Sequence[Unit], bases: Sequence[str]) -> None:
        self._powers = [power_of_base(base) for base in bases]
        rows = [
            np.column_stack(
                np.broadcast_arrays(*(power(unit) for power in self._powers), unit.log_scale.value)
            )
            for unit in units
        ]
        table = np.concatenate(rows)
        table = table[np.isfinite(table).all(axis=1)]
        self._sizes = np.linalg.lstsq(table[:, :-1], table[:, -1])[0].tolist()
        self._tolerance = max(atom.tolerance for unit in units for atom in unit.powers)
        spread = float(np.abs(table[:, :-1] @ self._sizes - table[:, -1]).max())
        self.spread = spread if spread > 1e-4 else 0.0

    def power(self, unit: Unit) -> Any:
        """The power of a change that is a step towards those sizes."""
        fitted = sum(size * power(unit) for size, power in zip(self._sizes, self._powers, strict=True))
        return (unit.log_scale.value - fitted) / self.spread

    def find_factors(self, trials: Trials, change: Change, unknowns: Sequence[Atom]) -> bool:
        """Sound code follows that change once its conversion factors take the same step towards 1.

        Add to `change` the numbers that do best as those factors, to first order. Say whether any could.
        """
        others = [x for x in trials.numbers if x != 1 and x not in change.numbers]
        others.sort(key=lambda x: not is_familiar(x))
        readings = {x: unknown(str(x)) for x in others[:_MOST_CANDIDATES]}
        target, free = trials.slope(change), trials.unknown_slopes
        usable = np.isfinite([target, *free]).all(axis=0)
        slopes = {x: trials.slope_of(reading, {x: reading})[usable] for x, reading in readings.items()}
        candidates = [x for x, slope in slopes.items() if np.isfinite(slope).all() and slope.any()]
        fits = [
            (*fit, chosen)
            for count in range(_MOST_FACTORS + 1 if usable.any() else 0)
            for chosen in itertools.combinations(candidates, count)
            if (
                fit := self._fitted(
                    chosen, [*(slopes[x] for x in chosen), *(s[usable] for s in [*free, target])]
                )
            )
        ]
        if fits:
            _, powers, chosen = min(fits, key=lambda fit: fit[0])
            atoms = [readings[x].unit.unknowns[0] for x in chosen]
            change.numbers = change.numbers | {x: readings[x] for x in chosen}
            change.solved = dict(zip([*atoms, *unknowns], powers, strict=True))
        return bool(fits)

    def _fitted(self, factors: Sequence[float], slopes: list[Floats]) -> tuple[float, list[float]] | None:
        """What is left of the last slope once the others cancel it, and their powers.

        None if that takes a factor further from its own value than a rounded one may be.
        """
        table, target = np.column_stack(slopes)[:, :-1], slopes[-1]
        powers = np.zeros(table.shape[1])
        powers[: len(factors)] = -np.log(factors) / self.spread
        changes = np.linalg.lstsq(table, -target - table @ powers, rcond=1e-6)[0]
        if np.abs(changes[: len(factors)]).sum() * self.spread > self._tolerance:
            return None
        left = np.abs(table @ (powers + changes) + target).mean()
        return max(float(left), _NOISE), (powers + changes).tolist()


def base_units(atoms: Sequence[Atom], bases: Sequence[str]) -> list[Unit]:
    """Each base dimension as a product of the declared names, the simplest names first."""
    if not bases:
        return []
    chosen: list[Atom] = []

    def matrix(some: Sequence[Atom]) -> Floats:
        return np.array([[atom.dimension.get(base, 0.0) for base in bases] for atom in some])

    for atom in sorted(atoms, key=lambda atom: len(atom.dimension)):
        if np.linalg.matrix_rank(matrix([*chosen, atom])) > len(chosen):
            chosen.append(atom)
    powers = np.linalg.pinv(matrix(chosen)).round(12).tolist()
    return [Unit(zip(chosen, map(Exponent, row), strict=True)) for row in powers]
