"""Units of code that cannot be traced: change the unit of the inputs, and see that the output follows."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from ...result import Result, Status
from ..calls import call_text
from ..graph.floats import Floats
from ..messages import apart, caveats, listed, number, output_name
from .algebra import ORIGIN, ZERO, Atom, Exponent, Reading, Unit, factor
from .changes import FEWEST_POINTS, Change, Trials
from .declaration import Declaration
from .explanation import invented, not_shown
from .hidden_units import hidden_units
from .notation import Notation
from .scales import Scales, base_units, power_of_base

# Powers of two, which floats multiply by exactly.
_MILD = (2.0, 0.5)
_STRONG, _FAR = 8, 10  # doublings
# Relative gaps: agreement, what may be a solver's error, and what is not.
_AGREES, _SOLVER_ERROR, _DIFFERS = 1e-6, 0.01, 0.03
_EXACT = 1e-13


class Rescaling:
    def __init__(self, declaration: Declaration) -> None:
        self._declared, self._context = declaration, declaration.context
        self._subject, self._trials = self._context.subject, Trials(declaration)
        self._inputs = list(dict.fromkeys([*declaration.columns.values(), *declaration.data.values()]))
        self._constants = {
            abs(x): r if x > 0 else r.negated() for x, (r, *_) in declaration.constants.items()
        }
        self._unknowns = [reading.unit.unknowns[0] for reading in declaration.unknowns.values()]
        readings = dict.fromkeys([*self._inputs, *declaration.outputs, *self._constants.values()])
        self._units = [u for r in readings if not r.unit.unknowns for u in (r.unit, r.shift.without(ORIGIN))]
        self._largest_gap = 0.0
        untraced = caveats(self._context)[0] if self._subject.graph is None else ""
        self._caveat = (
            untraced or "checked on floats: the trace cannot follow a fixed argument that has a unit"
        )
        self._caveat = "\n".join([self._caveat, *self._trials.tightened])

    def judge(self) -> Result:
        atoms = list(dict.fromkeys(atom for unit in self._units for atom in unit.powers))
        # If each name can be rescaled by itself, the code converts nothing and needs no conversion.
        by_name = {Unit.of(atom): self._change(atom.name, _power_of_atom(atom)) for atom in atoms}
        if all(self._fault_once_solved(change) is None for change in by_name.values()):
            return self._passed(self._inferred(by_name))
        self._largest_gap = 0.0
        bases = list(dict.fromkeys(base for atom in atoms for base in atom.dimension))
        changes = [
            self._change(listed([a.name for a in atoms if b in a.dimension]), power_of_base(b)) for b in bases
        ]
        faults = [fault for fault in map(self._fault_once_solved, changes) if fault is not None]
        if faults:
            return min(faults, key=lambda fault: fault.status is not Status.failed)
        inferred = self._inferred(dict(zip(base_units(atoms, bases), changes, strict=True)))
        scales = Scales(self._units, bases)
        return self._with_mixed(scales, inferred) if scales.spread else self._passed(inferred)

    def _change(self, name: str, power: Callable[[Unit], Any]) -> Change:
        return Change(name, power, numbers=self._constants)

    def _with_mixed(self, scales: Scales, inferred: list[Unit]) -> Result:
        change = self._change("each scale", scales.power)
        is_fitted = scales.find_factors(self._trials, change, self._unknowns)
        if not is_fitted or self._fault(change) is not None:
            return self._unsure(
                "its dimensions agree, but no numbers were found in its code that convert between its scales",
                "A conversion is missing or wrong, or else out of reach. In that case check the part that "
                "converts by itself, or declare units of one scale.",
            )
        scaled = [
            unit * factor(math.exp(round((change.solved[atom] - scales.power(unit)) * scales.spread, 6)))
            for atom, unit in zip(self._unknowns, inferred, strict=True)
        ]
        factors = [number(x) for x in change.numbers if x not in self._constants]
        return self._passed(scaled, *([f"it converts by {listed(factors)}"] if factors else []))

    def _inferred(self, changes: dict[Unit, Change]) -> list[Unit]:
        """The unit of each "?", from how it has to grow as each of these units is changed."""
        return [
            math.prod(
                (unit ** Exponent(change.solved[atom]) for unit, change in changes.items()), start=Unit()
            )
            for atom in self._unknowns
        ]

    def _passed(self, units: list[Unit], *notes: str) -> Result:
        notation = Notation(self._declared, self._declared.exponent_columns)
        inferred = dict(zip(self._declared.unknowns, map(Reading, units), strict=True))
        lines = [
            f"{self._subject.name} follows a change of each unit at {len(self._trials.rows)} points, "
            f"to within {max(self._largest_gap, _AGREES):.1g}",
            *notes,
            *(f"{name} can be read as {notation.phrase(reading)}" for name, reading in inferred.items()),
            *invented(self._declared),
        ]
        spellings = {name: notation.spelling(reading) for name, reading in inferred.items()}
        return Result(Status.passed, "\n".join([*lines, self._caveat]), details={"inferred": spellings})

    def _unsure(self, reason: str, *remedy: str) -> Result:
        return not_shown(self._declared, reason, self._caveat, *remedy)

    def _fault_once_solved(self, change: Change) -> Result | None:
        """Fit the power of each "?" by least squares, then judge the change."""
        if self._unknowns:
            table = np.column_stack([*self._trials.unknown_slopes, -self._trials.slope(change)])
            table = table[np.isfinite(table).all(axis=1)]
            powers = np.linalg.lstsq(table[:, :-1], table[:, -1], rcond=1e-6)[0]
            for atom, power in zip(self._unknowns, powers.tolist(), strict=True):
                simple = float(Fraction(power).limit_denominator(12))
                change.solved[atom] = simple if abs(simple - power) < 5e-3 else power
        return self._fault(change)

    def _fault(self, change: Change) -> Result | None:
        """What keeps the check from passing, or None if the output follows this change."""
        gaps = self._trials.gaps(change, _MILD)
        informative = np.isfinite(gaps) & (self._trials.base != 0)
        worst = np.nan_to_num(gaps).max()
        if worst > _DIFFERS:
            return self._failure(change, gaps)
        if informative.any(axis=(0, 2)).sum() < FEWEST_POINTS:
            return self._unsure(
                f"it gives 0 or breaks down at nearly every point once {change.name} is rescaled"
            )
        if worst > max(_AGREES, 100 * self._subject.rounding):
            # A solver's error is at nearly every point, and stays small where a stray term would grow.
            strong = self._gaps_at(change, _STRONG)
            worst = max(worst, np.nan_to_num(strong).max())
            is_scattered = (gaps[informative] > _EXACT).mean() > 0.9
            if worst > _SOLVER_ERROR or not is_scattered or not np.isfinite(strong).any(axis=(1, 2)).all():
                return self._unsure(
                    f"rescaling {change.name} puts it out by up to {worst:.2g} of its size",
                    "That may be a small term in the wrong unit, or a solver's error: tighten its tolerance.",
                )
        elif ((self._gaps_at(change, _FAR) > _SOLVER_ERROR).any(axis=(0, 2))).mean() > 0.5:
            return self._unsure(
                f"it follows a small change of {change.name}, but not a large one",
                "A term in the wrong unit may be flat on the whole domain, as tanh(price) is above 20.",
            )
        self._largest_gap = max(self._largest_gap, worst)
        return None

    def _gaps_at(self, change: Change, doublings: int) -> Floats:
        """The gaps when what grows fastest is doubled, or halved, about that many times."""
        fastest = max(np.nanmax(np.abs(change.power(unit))) for unit in self._units)
        ratio = 2.0 ** max(2, round(doublings / max(fastest, 1)))
        return self._trials.gaps(change, (ratio, 1 / ratio))

    def _failure(self, change: Change, gaps: Floats) -> Result:
        free = self._context.box.free
        pure = [r for c, r in self._declared.columns.items() if free[c] and not r.unit.dimension]
        # A "?" may be an intercept, or have another argument as its exponent.
        if any(r.unit.unknowns for r in self._inputs) and len(pure) > 1:
            return self._unsure(
                f'no plain unit for each "?" makes it follow a change of {change.name}',
                'On floats, "?" cannot be an intercept or have a symbolic exponent. Declare those units.',
            )
        constants = [r for readings in self._declared.constants.values() for r in readings]
        if any(np.any(change.power(part)) for reading in constants for part in reading[:2]):
            return self._unsure(
                f"it does not follow a change of {change.name}, with its constants changed too",
                "Either a term has the wrong unit, or a constant is folded into another number or has two "
                "uses. Pass the constants as arguments to find out.",
            )
        undeclared = [x for x in self._trials.numbers if x not in self._constants]
        if hidden := hidden_units(undeclared, self._trials.sealed):
            return self._unsure(
                f"it does not follow a change of {change.name}, but its code uses {hidden}",
                "Those may have units of their own, and then sound code does not follow a change either. "
                "So nothing was seen for or against the declared units, or a factor between their scales.",
                "Check the scale against a published value with mc.known_value, and the units of your own "
                "part with the library's result as an argument.",
            )
        which, index, element = np.unravel_index(np.nanargmax(gaps), gaps.shape)
        ratio, row, model = _MILD[which], self._trials.rows[index], self._context.model
        given, due = (table[index, element] for table in self._trials.outputs(change, ratio))
        before, after, expected = apart(self._trials.base[index, element], given, due)
        name, point = output_name(model, int(element), self._subject.width), self._declared.points[row]
        defaults = dict.fromkeys(self._context.space.columns[c].leaf.key for c in self._declared.defaults)
        lines = [
            f"{name} does not follow a change in the unit of {change.name}",
            f"{call_text(model, self._subject.values_at(point))} gives {before}",
            f"in a unit {'half' if ratio > 1 else 'twice'} the size, "
            f"{call_text(model, self._trials.values(change, ratio, row))} gives {after}, not {expected}",
            self._caveat,
            "Either a term has the wrong unit, or a number in the code hides one.",
            *([f"No unit is declared for {listed(list(defaults))}, taken as pure."] if defaults else []),
        ]
        return Result(Status.failed, "\n".join(lines), self._context.witness(point))


def _power_of_atom(atom: Atom) -> Callable[[Unit], Any]:
    return lambda unit: unit.powers.get(atom, ZERO).value
