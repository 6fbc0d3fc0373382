"""The ways to read a number in the code: as pure, as a conversion factor, or as a declared constant."""

import ast
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache

from ..graph.node import Node, Site
from .algebra import MOST_CONVERSIONS, PURE, Exponent, Reading, distinct, factor

TINY, HUGE = 1e-6, 1e12
_MOST_FACTORS = 6
_POWERS = (1, -1, 2, -2, 0.5, -0.5, 3, 4)
_PI_POWERS = (0, 1, -1, 2, -2, 0.5, -0.5)
_SIMPLE = 12
_FAMILIAR = (1.8, 3.6, 7, 12, 24, 30, 52, 60, 180, 360, 365, 365.25, 1024, 1440, 3600, 8760, 86400)

# A number and the power to which it is raised.
Factor = tuple[float, float]


def fits_any_unit(value: float, *, is_term: bool) -> bool:
    """0, infinity and NaN always do. A guard such as 1e-12 does where it is added or compared."""
    return value == 0 or not math.isfinite(value) or (is_term and not TINY < abs(value) < HUGE)


def digits(value: float) -> int:
    return len(f"{abs(value):.12e}".partition("e")[0].replace(".", "").rstrip("0"))


def factors(value: float, user: Node | None, position: int) -> tuple[list[Factor], float]:
    """The literals that Python folded into this operand, as in 0.5 * 9.81, and the factor left over."""
    is_binary = user is not None and user.op in ("add", "subtract", "multiply", "divide")
    written = _written(user.site, user.op, position) if user and is_binary and user.site else None
    if written is None or len(written) > _MOST_FACTORS:
        return [(abs(value), 1)], 1.0
    log_rest = math.log(abs(value)) - sum(power * math.log(number) for number, power in written)
    return (written, math.exp(log_rest)) if abs(log_rest) < 700 else ([(abs(value), 1)], 1.0)


@lru_cache(maxsize=1024)
def _written(site: Site, op: str, position: int) -> list[Factor] | None:
    try:
        (statement,) = ast.parse(site.locate()[1]).body
    except (SyntaxError, ValueError):
        return None
    kind = {"add": ast.Add, "subtract": ast.Sub, "multiply": ast.Mult, "divide": ast.Div}[op]
    match statement:
        case ast.Expr(ast.BinOp(left, sign, right)) if isinstance(sign, kind):
            return list(_flattened((left, right)[position], 1))
        case ast.AugAssign(_, sign, right) if isinstance(sign, kind) and position == 1:
            return list(_flattened(right, 1))
    return None


def _flattened(tree: ast.expr, power: float) -> Iterator[Factor]:
    match tree:
        case ast.Constant(int(number) | float(number)) if 0 < number < 1e300 and number != 1:
            yield float(number), power
        case ast.UnaryOp(ast.USub(), inner):
            yield from _flattened(inner, power)
        case ast.BinOp(left, ast.Mult() | ast.Div() as sign, right):
            yield from _flattened(left, power)
            yield from _flattened(right, power if isinstance(sign, ast.Mult) else -power)
        case ast.BinOp(left, ast.Pow(), ast.Constant(int(exponent) | float(exponent))):
            yield from _flattened(left, power * exponent)
        case ast.Call(ast.Name("sqrt") | ast.Attribute(_, "sqrt"), [inner]):
            yield from _flattened(inner, power / 2)


class Literals:
    """`constants` gives the units of some numbers. `used` collects the ones that are met."""

    def __init__(self, constants: Mapping[float, Sequence[Reading]], *, convert: bool) -> None:
        self._constants, self._convert = constants, convert
        self._known: dict[object, list[Reading]] = {}
        self.used: set[float] = set()

    def readings(self, value: float, user: Node | None, position: int = 0) -> list[Reading]:
        """Each use of a number is read by itself, since the 2 of one line is not the 2 of another."""
        if not (self._convert or self._constants):
            return [PURE]
        written, rest = factors(value, user, position)
        key = value, *written
        if key not in self._known:
            product = self._of_factor(rest, is_computed=True) if not math.isclose(rest, 1) else [PURE]
            for number, power in written:
                product = distinct(
                    Reading(a.unit * b.unit ** Exponent(power), conversions=a.conversions + b.conversions)
                    for a, b in itertools.product(product, self._of_factor(number, is_computed=False))
                    if a.conversions + b.conversions <= MOST_CONVERSIONS
                )
            self._known[key] = distinct([*self._exactly(value), *product, *self._as_conversion(abs(value))])
        return self._known[key]

    def _exactly(self, value: float) -> Iterator[Reading]:
        for constant, readings in self._constants.items():
            if math.isclose(abs(value), abs(constant)):
                self.used.add(constant)
                yield from (r if value * constant > 0 else r.negated() for r in readings)

    def _as_conversion(self, number: float) -> list[Reading]:
        # Among many arbitrary coefficients, some product would be near any factor by chance.
        is_familiar = _is_familiar(number)
        return [Reading(factor(number).inverse, conversions=1 if is_familiar else 2)] if self._convert else []

    def _of_factor(self, number: float, *, is_computed: bool) -> list[Reading]:
        declared = []
        for powers in self._explanations(number, is_computed):
            self.used.update(constant for constant, _ in powers)
            choices = [
                [
                    reading.unit ** Exponent(power)
                    for reading in self._constants[constant]
                    if not reading.shift.powers
                ]
                for constant, power in powers
            ]
            declared += [Reading(math.prod(units, start=PURE.unit)) for units in itertools.product(*choices)]
        return [*declared, PURE, *self._as_conversion(number)]

    def _explanations(self, number: float, is_computed: bool) -> Iterator[list[Factor]]:
        """The products of declared constants of which this number is a plain multiple."""
        for constant in self._constants:
            # 4.905 can only be half of 9.81, but 50 need not be half of 100.
            is_distinctive = digits(constant) >= 3
            for power in _POWERS if is_computed or is_distinctive else (1,):
                log_ratio = math.log(number) - power * math.log(abs(constant))
                if (power == 1 or abs(constant) != 1) and _is_plain(log_ratio, is_computed, is_distinctive):
                    yield [(constant, power)]
        if is_computed:
            for pair in itertools.combinations([c for c in self._constants if abs(c) != 1], 2):
                for signs in itertools.product((1, -1), repeat=2):
                    powers: list[Factor] = list(zip(pair, signs, strict=True))
                    if _is_plain(
                        math.log(number) - sum(s * math.log(abs(c)) for c, s in powers), True, False
                    ):
                        yield powers


def _is_familiar(number: float) -> bool:
    size = math.log10(number)
    return abs(size - round(size)) < 1e-9 or any(abs(abs(size) - math.log10(n)) < 1e-9 for n in _FAMILIAR)


def _is_plain(log_ratio: float, is_computed: bool, allows_fractions: bool) -> bool:
    if abs(log_ratio) > 10:
        return False
    for pi_power in _PI_POWERS if is_computed or allows_fractions else (0,):
        ratio = math.exp(log_ratio) / math.pi**pi_power
        simple = Fraction(ratio).limit_denominator(_SIMPLE) if allows_fractions else Fraction(1)
        if simple.numerator <= _SIMPLE and math.isclose(ratio, simple):
            return True
    return False
