"""Units written out for messages, in a form that can be declared again."""

import itertools
import math
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from .algebra import ORIGIN, Exponent, Reading, Unit
from .declaration import Declaration

OFFSET = "that depends on where a temperature scale starts"
_MOST_SYMBOLS = 6
_SCALES = {(1.0, 273.15): "degC", (0.556, 459.67): "degF"}


def _fraction(value: float) -> str:
    ratio = Fraction(value).limit_denominator(12) if math.isfinite(value) else 0
    is_endless = math.isclose(ratio, value) and not math.isclose(round(value, 4), value)
    return str(ratio) if is_endless else f"{value:.10g}"


class Notation:
    """`columns` are the arguments in terms of which an exponent may be written."""

    def __init__(self, declaration: Declaration, columns: Iterable[int]) -> None:
        space = declaration.context.space
        free = [column for column in sorted(columns) if declaration.context.box.free[column]][:_MOST_SYMBOLS]
        plain = {space.columns[column].name: declaration.points[:, column] for column in free}
        self._symbols = plain | {f"1/{name}": 1 / values for name, values in plain.items()}
        self._symbols |= {f"{a}*{b}": plain[a] * plain[b] for a, b in itertools.combinations(plain, 2)}
        self._symbols |= {f"{a}/{b}": plain[a] / plain[b] for a, b in itertools.permutations(plain, 2)}
        self._plain = list(plain)

    def unit(self, unit: Unit) -> str:
        above: list[str] = []
        below: list[str] = []
        log_factor = 0.0
        for atom, exponent in unit.powers.items():
            power = exponent.constant()
            if power is None:
                above.append(f"{atom.name}**{self._formula(exponent)}")
            elif atom.is_number:
                log_factor += power * atom.log_scale
            else:
                text = _fraction(abs(power))
                raised = "" if text == "1" else f"**({text})" if "/" in text else f"**{text}"
                (above if power > 0 else below).append(atom.name + raised)
        if abs(log_factor) > 1e-9:
            (above if log_factor > 0 else below).insert(0, f"{np.exp(abs(log_factor)):.6g}")
        divisor = f"/({'*'.join(below)})" if len(below) > 1 else "".join(f"/{text}" for text in below)
        return ("*".join(above) or "1") + divisor

    def spelling(self, reading: Reading) -> str:
        unit, shift, _ = reading
        if ORIGIN in shift.powers:
            degree = round(float(np.exp(unit.log_scale.constant() or 0)), 3)
            scale = _SCALES.get((degree, round(shift.powers[ORIGIN].constant() or 0, 2)))
            is_temperature = scale and len(unit.dimension) == 1
            return str(scale) if is_temperature else f"{self.phrase(Reading(unit))} {OFFSET}"
        if shift.is_one or len(shift.unknowns) == len(shift.powers):
            return "" if unit.is_one else self.unit(unit)
        return ("" if unit.is_one else f"{self.unit(unit)} * ") + f"log({self.unit(shift)})"

    def phrase(self, reading: Reading) -> str:
        return self.spelling(reading) or "a pure number"

    def _formula(self, exponent: Exponent) -> str:
        """The simplest sum of arguments, their products and their ratios that has these values."""
        few = [names for size in (1, 2) for names in itertools.combinations(self._symbols, size)]
        for names in [*few, tuple(self._plain)] if exponent.varies else []:
            table = np.column_stack(
                [np.ones(len(exponent.value)), *(self._symbols[n] for n in names), exponent.value]
            )
            table = table[np.isfinite(table).all(axis=1)]
            if len(table) <= table.shape[1]:
                continue
            weights = np.linalg.lstsq(table[:, :-1], table[:, -1])[0]
            if np.allclose(table[:, :-1] @ weights, table[:, -1], rtol=1e-8, atol=1e-9):
                return _sum_text(zip(weights.tolist(), ["", *names], strict=True))
        return "(...)"


def _sum_text(terms: Iterable[tuple[float, str]]) -> str:
    text = ""
    for weight, name in terms:
        if abs(weight) > 1e-8:
            size = _fraction(abs(weight))
            term = name if name and size == "1" else f"{size}*{name}".rstrip("*").replace("*1/", "/")
            text += ("-" if weight < 0 else "+" if text else "") + term
    return text if text.lstrip("-").isidentifier() else f"({text})"
