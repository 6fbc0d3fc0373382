"""The ways to read a number in the code: as pure, as a conversion factor, or as a declared constant."""

import ast
import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache

from ..graph.node import Node, Site
from .algebra import MOST_CONVERSIONS, PURE, Exponent, Reading, distinct, factor

_TINY, _HUGE = 1e-6, 1e12
_MOST_FACTORS = 6
_POWERS = (1, -1, 2, -2, 0.5, -0.5, 3, 4)
_PI_POWERS = (0, 1, -1, 2, -2, 0.5, -0.5)
_SIMPLE = 12
_FAMILIAR = (1.8, 3.6, 7, 12, 24, 30, 52, 60, 180, 360, 365, 365.25, 1024, 1440, 3600, 8760, 86400)
# Numbers that are seldom anything but a conversion.
EVIDENT = (1e3, 1e6, 1e9, 1e12, 1e-6, 1e-9, 1e-12, 3600, 86400)
OF_ANGLES = (180, math.pi / 180, 180 / math.pi)

# A number and the power to which it is raised.
Factor = tuple[float, float]


def fits_any_unit(value: float, *, is_term: bool) -> bool:
    """0, infinity and NaN always do. A guard such as 1e-12 does where it is added or compared."""
    return value == 0 or not math.isfinite(value) or (is_term and _is_guard(abs(value)))


def _is_guard(size: float) -> bool:
    """Whether this is an arbitrary extreme, like 1e-9 or an epsilon, and not a measurement, like 550e-9."""
    if _TINY < size < _HUGE:
        return False
    is_round = any(math.isclose(log(size), round(log(size))) for log in (math.log10, math.log2))
    return is_round or not 1e-40 < size < 1e40 or (size < 1e-10 and 1 in (digits(size), digits(size * 2**52)))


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


@dataclass
class Literals:
    """`constants` gives the units of some numbers, and the `single` ones among them have only one use.

    With `convert`, a number may be a conversion factor. The `forced` ones have to be, in a product.
    """

    constants: Mapping[float, Sequence[Reading]]
    single: Collection[float] = ()
    convert: bool = False
    forced: Collection[float] = ()
    _known: dict[object, list[Reading]] = field(default_factory=dict, init=False)

    def readings(self, value: float, user: Node | None, position: int = 0) -> list[Reading]:
        """Each use of a number is read by itself, since the 2 of one line is not the 2 of another."""
        if not (self.convert or self.constants):
            return [PURE]
        written, rest = factors(value, user, position)
        in_product = user is not None and user.op in ("multiply", "divide")
        key = value, in_product, *written
        if key not in self._known:
            self._known[key] = distinct(self._of_value(value, written, rest, in_product))
        return self._known[key]

    def constants_in(self, value: float, user: Node | None, position: int) -> set[float]:
        """The declared constants that this use of a number may stand for."""
        written, rest = factors(value, user, position)
        parts = [(number, False) for number, _ in written] + [(rest, True)] * (not math.isclose(rest, 1))
        explained = {c for part in parts for powers in self._explanations(*part) for c, _ in powers}
        return explained | set(self._equal_to(value))

    def _equal_to(self, value: float) -> list[float]:
        return [constant for constant in self.constants if math.isclose(abs(value), abs(constant))]

    def _is_bound(self, number: float, constants: Collection[float]) -> bool:
        """Whether it must be one of these constants. 9.81 is always g, but 100 may also be a percentage."""
        is_distinctive = digits(number) >= 3 and not _is_familiar(number)
        return any(is_distinctive or constant in self.single for constant in constants)

    def _of_value(self, value: float, written: list[Factor], rest: float, in_product: bool) -> list[Reading]:
        equal = self._equal_to(value)
        exact = [r if value * c > 0 else r.negated() for c in equal for r in self.constants[c]]
        if self._is_bound(abs(value), equal):
            return exact
        product = [PURE] if math.isclose(rest, 1) else self._of_factor(rest, True, in_product)
        for number, power in written:
            pairs = list(itertools.product(product, self._of_factor(number, False, in_product)))
            most = min(a.conversions + b.conversions for a, b in pairs) + MOST_CONVERSIONS
            product = distinct(
                Reading(a.unit * b.unit ** Exponent(power), conversions=a.conversions + b.conversions)
                for a, b in pairs
                if a.conversions + b.conversions <= most
            )
        has_dimension = all(reading.unit.dimension for reading in product)
        return [*exact, *product, *([] if has_dimension else self._as_conversion(abs(value)))]

    def _as_conversion(self, number: float) -> list[Reading]:
        # Among many arbitrary coefficients, some product would be near any factor by chance.
        is_familiar = _is_familiar(number)
        return [Reading(factor(number).inverse, conversions=1 if is_familiar else 2)] if self.convert else []

    def _of_factor(self, number: float, is_computed: bool, in_product: bool) -> list[Reading]:
        declared, explained = [], set()
        for powers in self._explanations(number, is_computed):
            explained.update(constant for constant, _ in powers)
            choices = [
                [r.unit ** Exponent(power) for r in self.constants[constant] if not r.shift.powers]
                for constant, power in powers
            ]
            declared += [Reading(math.prod(units, start=PURE.unit)) for units in itertools.product(*choices)]
        if declared and self._is_bound(number, explained):
            return declared
        is_forced = in_product and any(math.isclose(number, forced) for forced in self.forced)
        return [*declared, *([] if is_forced else [PURE]), *self._as_conversion(number)]

    def _explanations(self, number: float, is_computed: bool) -> Iterator[list[Factor]]:
        """The products of declared constants of which this number is a plain multiple."""
        for constant in self.constants:
            # 4.905 can only be half of 9.81, but 50 need not be half of 100.
            is_distinctive = digits(constant) >= 3
            for power in _POWERS if is_computed or is_distinctive else (1,):
                log_ratio = math.log(number) - power * math.log(abs(constant))
                if (power == 1 or abs(constant) != 1) and _is_plain(log_ratio, is_computed, is_distinctive):
                    yield [(constant, power)]
        if is_computed:
            for pair in itertools.combinations([c for c in self.constants if abs(c) != 1], 2):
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
