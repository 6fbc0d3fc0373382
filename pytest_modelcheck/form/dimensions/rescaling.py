"""Units of code that cannot be traced: change the unit of the inputs, and see that the output follows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from ...result import Result, Status
from ..graph.floats import Floats
from ..outputs import widened
from ..wording import apart, call_text, listed, output_name
from .algebra import ORIGIN, ZERO, Atom, Exponent, Reading, Unit
from .declaration import Declaration
from .notation import Notation

# Powers of two, which floats multiply by exactly.
_MILD, _STRONG = (2.0, 0.5), (256.0, 1 / 256)
# Relative gaps: agreement, what may be a solver's error, and what is not.
_AGREES, _SOLVER_ERROR, _DIFFERS = 1e-6, 5e-3, 0.03
_EXACT = 1e-13
_FEWEST_POINTS = 8
_STEP = 1e-4


@dataclass
class Change:
    """A change of unit. `power` gives the power of the ratio by which a number in some unit grows."""

    name: str
    power: Callable[[Unit], Any]
    solved: dict[Atom, float] = field(default_factory=dict)

    def apply(self, value: Any, reading: Reading, ratio: float, row: int) -> Any:
        def at_row(number: Any) -> float:
            return float(number[row] if np.ndim(number) else number)

        unit, shift, _ = reading
        power = self.solved.get(unit.unknowns[0], 0.0) if unit.unknowns else at_row(self.power(unit))
        origin, moved = (
            at_row(shift.powers.get(ORIGIN, ZERO).value),
            at_row(self.power(shift)) * math.log(ratio),
        )
        if not (power or moved):
            return value
        changed = (np.asarray(value) if isinstance(value, list | tuple) else value) + origin + moved
        changed = changed * np.power(ratio, power) - origin
        if isinstance(value, list | tuple):
            return type(value)(changed.tolist())
        if isinstance(value, int | float):
            return int(changed) if isinstance(value, int) and float(changed).is_integer() else float(changed)
        return changed


class Rescaling:
    def __init__(self, declaration: Declaration) -> None:
        self._declared, self._scope = declaration, declaration.scope
        self._subject = self._scope.subject
        # At a zero, a guard such as 1e-12 is all that there is, and it does not rescale.
        is_zero = (declaration.points == 0) & self._scope.box.smooth
        self._rows = np.flatnonzero(~is_zero.any(axis=1))[:48].tolist()
        self._base = self._subject.values(declaration.points[self._rows], "real")
        sizes = np.abs(np.where(np.isfinite(self._base), self._base, 0))
        self._floor = 0.01 * np.median(sizes, axis=0) + 1e-6 * sizes.max(axis=0)
        self._inputs = list(dict.fromkeys([*declaration.columns.values(), *declaration.data.values()]))
        self._known = [r for r in dict.fromkeys([*self._inputs, *declaration.outputs]) if not r.unit.unknowns]
        self._notation = Notation(declaration, declaration.exponent_columns)
        self._largest_gap = 0.0
        untraced = self._scope.caveats()[0] if self._subject.graph is None else ""
        self._caveat = (
            untraced or "checked on floats: the trace cannot follow a fixed argument that has a unit"
        )

    def judge(self) -> Result:
        units = [part for reading in self._known for part in (reading.unit, reading.shift.without(ORIGIN))]
        atoms = list(dict.fromkeys(atom for unit in units for atom in unit.powers))
        # If each name can be rescaled by itself, the code converts nothing and needs no conversion.
        by_name = {atom: Change(atom.name, _power_of_atom(atom)) for atom in atoms}
        if all(self._fault(change) is None for change in by_name.values()):
            return self._passed({Unit.of(atom): change for atom, change in by_name.items()})
        self._largest_gap = 0.0
        bases = list(dict.fromkeys(base for atom in atoms for base in atom.dimension))
        changes = [
            Change(listed([a.name for a in atoms if b in a.dimension]), _power_of_base(b)) for b in bases
        ]
        faults = [fault for fault in map(self._fault, changes) if fault is not None]
        if faults:
            return min(faults, key=lambda fault: fault.status is not Status.failed)
        if not _is_one_system(units, bases):
            return self._unsure(
                "its dimensions agree, but its scales are mixed and floats cannot show that it converts them",
                "Check the part that converts by itself, or declare units of one scale.",
            )
        return self._passed(dict(zip(_base_units(atoms, bases), changes, strict=True)))

    def _passed(self, changes: dict[Unit, Change]) -> Result:
        inferred = {
            name: Reading(
                math.prod(
                    (
                        unit ** Exponent(change.solved.get(reading.unit.unknowns[0], 0.0))
                        for unit, change in changes.items()
                    ),
                    start=Unit(),
                )
            )
            for name, reading in self._declared.unknowns.items()
        }
        lines = [
            f"{self._subject.name} follows a change of each unit at {len(self._rows)} points, "
            f"to within {max(self._largest_gap, _AGREES):.1g}",
            *(
                f"{name} can be read as {self._notation.phrase(reading)}"
                for name, reading in inferred.items()
            ),
        ]
        spellings = {name: self._notation.spelling(reading) for name, reading in inferred.items()}
        return Result(Status.passed, "\n".join([*lines, self._caveat]), details={"inferred": spellings})

    def _unsure(self, reason: str, *remedy: str) -> Result:
        lines = [
            f"the units of {self._subject.name} are not shown: {reason}",
            self._caveat,
            *remedy,
        ]
        return Result(Status.inconclusive, "\n".join(lines))

    def _fault(self, change: Change) -> Result | None:
        """What keeps the check from passing, or None if the output follows this change."""
        is_solvable = self._solve(change)
        gaps = np.array([self._gaps(change, ratio) for ratio in _MILD])
        telling = np.isfinite(gaps) & (self._base != 0)
        worst = np.nan_to_num(gaps).max()
        if worst > _DIFFERS:
            return self._failure(change, gaps, is_solvable)
        if telling.any(axis=(0, 2)).sum() < _FEWEST_POINTS:
            return self._unsure(
                f"it gives 0 or breaks down at nearly every point once {change.name} is rescaled"
            )
        if worst > max(_AGREES, 100 * self._subject.rounding):
            # A solver's error is at nearly every point, and stays small where a stray term would grow.
            strong = np.array([self._gaps(change, ratio) for ratio in _STRONG])
            worst = max(worst, np.nan_to_num(strong).max())
            is_scattered = (gaps[telling] > _EXACT).mean() > 0.9
            if worst > _SOLVER_ERROR or not is_scattered or not np.isfinite(strong).any(axis=(1, 2)).all():
                return self._unsure(
                    f"rescaling {change.name} puts it out by up to {worst:.2g} of its size",
                    "That may be a small term in the wrong unit, or a solver's error: tighten its tolerance.",
                )
        self._largest_gap = max(self._largest_gap, worst)
        return None

    def _values(self, change: Change, ratio: float, row: int) -> dict[str, Any]:
        values = self._subject.values_at(self._declared.points[row])
        for key, leaf in self._scope.space.leaves.items():
            readings = [self._declared.columns.get(column, Reading()) for column in leaf.columns]
            if len(set(readings)) > 1:
                cells = zip(np.ravel(values[key]), readings, strict=True)
                values[key] = np.reshape(
                    [change.apply(x, r, ratio, row) for x, r in cells], np.shape(values[key])
                )
            elif (reading := readings[0] if readings else self._declared.data.get(key)) is not None:
                values[key] = change.apply(values[key], reading, ratio, row)
        return values

    def _outputs(self, change: Change, ratio: float) -> tuple[Floats, Floats]:
        """What the function gives after the change, and what it should give."""
        width = self._subject.width
        calls = [self._subject.call_with(self._values(change, ratio, row)).values for row in self._rows]
        due = [
            [
                change.apply(y, reading, ratio, row)
                for y, reading in zip(ys, self._declared.outputs, strict=False)
            ]
            for row, ys in zip(self._rows, self._base[:, :width].tolist(), strict=True)
        ]
        return np.array([widened(call[None], width)[0, :width] for call in calls]), np.array(due)

    def _gaps(self, change: Change, ratio: float) -> Floats:
        given, due = self._outputs(change, ratio)
        growth = np.abs(np.nan_to_num(due / self._base, nan=1, posinf=1, neginf=1))
        gaps = np.where(given == due, 0, np.abs(given - due) / (np.abs(due) + self._floor * growth))
        return np.where(np.isfinite(given) & np.isfinite(due), gaps, np.nan)

    def _slope(self, change: Change) -> Floats:
        """How fast the gap opens as the ratio leaves 1."""
        up, down = (np.subtract(*self._outputs(change, math.exp(step))) for step in (_STEP, -_STEP))
        return np.ravel((up - down) / (2 * _STEP) / (np.abs(self._base) + self._floor))

    def _solve(self, change: Change) -> bool:
        """Fit the power of each "?" by least squares. Say whether some richer unit might still fit."""
        unknowns = [reading.unit.unknowns[0] for reading in self._declared.unknowns.values()]
        if not unknowns:
            return False
        slopes = [self._slope(Change("", lambda unit: 0.0, {atom: 1.0})) for atom in unknowns]
        table = np.column_stack([*slopes, -self._slope(change)])
        table = table[np.isfinite(table).all(axis=1)]
        powers = np.linalg.lstsq(table[:, :-1], table[:, -1], rcond=1e-6)[0]
        for atom, power in zip(unknowns, powers.tolist(), strict=True):
            simple = float(Fraction(power).limit_denominator(12))
            change.solved[atom] = simple if abs(simple - power) < 5e-3 else power
        # A "?" may be an intercept, or have another argument as its exponent.
        box = self._scope.box
        others = [r for c, r in self._declared.columns.items() if box.free[c] and not r.unit.dimension]
        return any(r.unit.unknowns for r in self._inputs) and len(others) > 1

    def _failure(self, change: Change, gaps: Floats, is_solvable: bool) -> Result:
        if is_solvable:
            return self._unsure(
                f'no plain unit for each "?" makes it follow a change of {change.name}',
                'On floats, "?" cannot be an intercept or have a symbolic exponent. Declare those units.',
            )
        constants = [r for readings in self._declared.constants.values() for r in readings]
        if any(np.any(change.power(part)) for reading in constants for part in reading[:2]):
            return self._unsure(
                f"its constants in {change.name} cannot be rescaled from outside",
                "Check the part that holds them by itself, or pass them as arguments.",
            )
        which, index, element = np.unravel_index(np.nanargmax(gaps), gaps.shape)
        ratio, row, model = _MILD[which], self._rows[index], self._scope.model
        given, due = (table[index, element] for table in self._outputs(change, ratio))
        before, after, expected = apart(self._base[index, element], given, due)
        name, point = output_name(model, int(element), self._subject.width), self._declared.points[row]
        defaults = dict.fromkeys(self._scope.space.columns[c].leaf.key for c in self._declared.defaults)
        lines = [
            f"{name} does not follow a change in the unit of {change.name}",
            f"{call_text(model, self._subject.values_at(point))} gives {before}",
            f"in a unit {'half' if ratio > 1 else 'twice'} the size, "
            f"{call_text(model, self._values(change, ratio, row))} gives {after}, not {expected}",
            self._caveat,
            "Either a term has the wrong unit, or a number in the code hides one.",
            *([f"No unit is declared for {listed(list(defaults))}, taken as pure."] if defaults else []),
        ]
        return Result(Status.failed, "\n".join(lines), self._scope.witness(point))


def _power_of_atom(atom: Atom) -> Callable[[Unit], Any]:
    return lambda unit: unit.powers.get(atom, ZERO).value


def _power_of_base(base: str) -> Callable[[Unit], Any]:
    return lambda unit: unit.dimension.get(base, ZERO).value


def _is_one_system(units: Sequence[Unit], bases: Sequence[str]) -> bool:
    """Whether some size for each base dimension gives every unit the scale 1, as with N, kg, m and s."""
    rows = [
        np.column_stack(np.broadcast_arrays(*(_power_of_base(b)(unit) for b in bases), unit.log_scale.value))
        for unit in units
    ]
    table = np.concatenate(rows)
    table = table[np.isfinite(table).all(axis=1)]
    fitted = table[:, :-1] @ np.linalg.lstsq(table[:, :-1], table[:, -1])[0]
    return bool(np.abs(fitted - table[:, -1]).max() < 1e-4)


def _base_units(atoms: Sequence[Atom], bases: Sequence[str]) -> list[Unit]:
    """Each base dimension as a product of the declared names, the simplest names first."""
    chosen: list[Atom] = []

    def matrix(some: Sequence[Atom]) -> Floats:
        return np.array([[atom.dimension.get(base, 0.0) for base in bases] for atom in some])

    for atom in sorted(atoms, key=lambda atom: len(atom.dimension)):
        if np.linalg.matrix_rank(matrix([*chosen, atom])) > len(chosen):
            chosen.append(atom)
    powers = np.linalg.pinv(matrix(chosen)).round(12).tolist()
    return [Unit(zip(chosen, map(Exponent, row), strict=True)) for row in powers]
