"""A change of unit, and what it does to the real function at a few points."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..frontends.base import attempt
from ..graph.floats import Floats
from ..outputs import agree, widened
from ..space import LeafValues, Prepare, as_is
from .algebra import ORIGIN, ZERO, Atom, Reading, Unit
from .declaration import Declaration
from .renumbering import Renumbering

FEWEST_POINTS = 8
_MOST_POINTS = 48
_STEP = 1e-4


@dataclass
class Change:
    """`power` gives the power of the ratio by which a number in some unit grows.

    `solved` has that of each "?". The `numbers` in the code change too.
    """

    name: str
    power: Callable[[Unit], Any]
    solved: dict[Atom, float] = field(default_factory=dict)
    numbers: dict[float, Reading] = field(default_factory=dict)

    def apply(self, value: Any, reading: Reading, ratio: float, row: int) -> Any:
        def at_row(number: Any) -> float:
            return float(number[row] if np.ndim(number) else number)

        unit, shift, _ = reading
        power = self.solved.get(unit.unknowns[0], 0.0) if unit.unknowns else at_row(self.power(unit))
        origin, moved = (
            at_row(shift.powers.get(ORIGIN, ZERO).value),
            at_row(self.power(shift)) * math.log(ratio),
        )
        if not (power or moved) or value is None:
            return value
        changed = (np.asarray(value) if isinstance(value, list | tuple) else value) + origin + moved
        changed = changed * np.power(ratio, power) - origin
        if isinstance(value, list | tuple):
            return type(value)(changed.tolist())
        if isinstance(value, int | float):
            return int(changed) if isinstance(value, int) and float(changed).is_integer() else float(changed)
        return changed


class Trials:
    """`base` has the function's outputs, before any change, at these `rows` of the declaration's points.

    `numbers` are those in its code and the defaults that have no unit. `sealed` names what holds numbers
    out of reach. `tightened` has a line for each solver that is not run as the code asks.
    """

    def __init__(self, declaration: Declaration) -> None:
        self._declared, self._context = declaration, declaration.context
        self._subject = self._context.subject
        # Where an argument is 0, a guard such as 1e-12 decides the output, and a guard does not rescale.
        is_zero = (declaration.points == 0) & self._context.box.smooth
        self.rows: list[int] = np.flatnonzero(~is_zero.any(axis=1))[:_MOST_POINTS].tolist()
        self.base = self._subject.values(declaration.points[self.rows], "real")
        self.tightened: list[str] = []
        renumbering = Renumbering({}, tighten=True)
        points = [self._subject.values_at(declaration.points[row]) for row in self.rows]
        fine = [self._call(values, renumbering) for values in points[:FEWEST_POINTS]]
        if renumbering.solvers:
            fine += [self._call(values, renumbering) for values in points[FEWEST_POINTS:]]
            if agree(np.array(fine), self.base[:, : self._subject.width], 0.05, 0).mean() > 0.5:
                self.base, self.tightened = np.array(fine), sorted(renumbering.solvers)
        renumbering(list(declaration.defaults.values()))
        self.numbers, self.sealed = list(renumbering.met), list(renumbering.sealed)
        sizes = np.abs(np.where(np.isfinite(self.base), self.base, 0))
        self._floor = 0.01 * np.median(sizes, axis=0) + 1e-6 * sizes.max(axis=0)

    @cached_property
    def _last_place(self) -> Floats:
        """For each output, the step to which the code rounds it, like 0.01, or else 0."""
        box, steps = self._context.box, np.zeros(self.base.shape[1])
        measured = [c for c, reading in self._declared.columns.items() if reading.unit.powers and box.free[c]]
        if not measured or not box.smooth[measured].all():
            return steps  # integer inputs can give integer outputs with no rounding
        for element, column in enumerate(self.base.T):
            sizes = np.unique(np.abs(column[np.isfinite(column)]))
            for decimals in range(7) if len(sizes) >= FEWEST_POINTS else ():
                counts = sizes * 10**decimals
                if (
                    np.abs(counts - counts.round()).max() < 1e-6
                    and np.median(counts) >= 10
                    and counts[-1] < 1e9
                ):
                    steps[element] = 10.0**-decimals
                    break
        return steps

    def values(self, change: Change, ratio: float, row: int) -> LeafValues:
        values = self._context.space.values(self._declared.points[row])
        for key, leaf in self._context.space.leaves.items():
            readings = [self._reading(column, change) for column in leaf.columns]
            if len(set(readings)) > 1:
                cells = zip(np.ravel(values[key]), readings, strict=True)
                values[key] = np.reshape(
                    [change.apply(x, r, ratio, row) for x, r in cells], np.shape(values[key])
                )
            elif (reading := readings[0] if readings else self._declared.data.get(key)) is not None:
                values[key] = change.apply(values[key], reading, ratio, row)
        return values

    def _reading(self, column: int, change: Change) -> Reading:
        default = abs(self._declared.defaults.get(column, 0.0))
        return self._declared.columns.get(column) or change.numbers.get(default, Reading())

    def _call(self, values: LeafValues, prepare: Prepare) -> Floats:
        width, function = self._subject.width, self._context.model.function
        frontend, original = copy.copy(self._subject.frontend), self._subject.frontend.recipe

        def recipe(given: LeafValues, as_needed: Prepare) -> Any:
            # The arguments have been changed already, so only the function is copied.
            return original(given, lambda part: as_needed(prepare(part) if part is function else part))

        frontend.recipe = recipe
        return widened(attempt(frontend.call, values).values[None], width)[0, :width]

    def outputs(self, change: Change, ratio: float) -> tuple[Floats, Floats]:
        """What the function gives after the change, and what it should give."""
        numbers = {x: change.apply(x, reading, ratio, 0) for x, reading in change.numbers.items()}
        is_changed = self.tightened or any(old != new for old, new in numbers.items())
        prepare = Renumbering(numbers, tighten=bool(self.tightened)) if is_changed else as_is
        given = [self._call(self.values(change, ratio, row), prepare) for row in self.rows]
        due = [
            [
                change.apply(y, reading, ratio, row)
                for y, reading in zip(ys, self._declared.outputs, strict=False)
            ]
            for row, ys in zip(self.rows, self.base[:, : self._subject.width].tolist(), strict=True)
        ]
        return np.array(given), np.array(due)

    def gaps(self, change: Change, ratios: tuple[float, ...]) -> Floats:
        """For each ratio, point and output, the relative gap, or NaN where the function breaks down."""
        given, due = np.stack([self.outputs(change, ratio) for ratio in ratios], axis=1)
        growth = np.abs(np.nan_to_num(due / self.base, nan=1, posinf=1, neginf=1))
        distance = np.abs(given - due)
        is_met = (distance == 0) | ((growth != 1) & (distance < self._last_place * np.maximum(growth, 1)))
        gaps = np.where(is_met, 0, distance / (np.abs(due) + self._floor * growth))
        return np.where(np.isfinite(given) & np.isfinite(due), gaps, np.nan)

    def slope(self, change: Change) -> Floats:
        """How fast the gap opens as the ratio leaves 1."""
        up, down = (np.subtract(*self.outputs(change, math.exp(step))) for step in (_STEP, -_STEP))
        return np.ravel((up - down) / (2 * _STEP) / (np.abs(self.base) + self._floor))

    def slope_of(self, unknown: Reading, numbers: dict[float, Reading]) -> Floats:
        """The slope when only what has this unknown unit grows."""
        return self.slope(Change("", lambda unit: 0.0, {unknown.unit.unknowns[0]: 1.0}, numbers))

    @cached_property
    def unknown_slopes(self) -> list[Floats]:
        return [self.slope_of(reading, {}) for reading in self._declared.unknowns.values()]
