"""The ways to read a number in the code: as pure, as a conversion factor, or as a declared constant."""

import ast
import itertools
import math
from bisect import bisect
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from ..graph.node import Node, Site
from .algebra import MOST_CONVERSIONS, PURE, UNFAMILIAR, Exponent, Reading, distinct, factor

_TINY, _HUGE = 1e-6, 1e12
_MOST_FACTORS = 6
_POWERS = (1, -1, 2, -2, 0.5, -0.5, 3, 4)
_LOG_PIS = [power * math.log(math.pi) for power in (-2, -1, -0.5, 0, 0.5, 1, 2)]
_LOG_FRACTIONS = sorted(math.log(a / b) + c for a in range(1, 13) for b in range(1, 13) for c in _LOG_PIS)
_FAMILIAR = (1.8, 3.6, 7, 12, 24, 30, 52, 60, 180, 360, 365, 365.25, 1024, 1440, 3600, 8760, 86400)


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
        explained = {
            c for part in parts for powers in _explanations(tuple(self.constants), *part) for c, _ in powers
        }
        return explained | set(self._equal_to(value))

    def _equal_to(self, value: float) -> list[float]:
        return [constant for constant in self.constants if math.isclose(abs(value), abs(constant))]

    def _is_bound(self, number: float, constants: Collection[float]) -> bool:
        """Whether it must be one of these constants. 9.81 is always g, but 100 may also be a percentage."""
        is_distinctive = digits(number) >= 3 and not is_familiar(number)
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
        conversions = 1 if is_familiar(number) else UNFAMILIAR
        return [Reading(factor(number).inverse, conversions=conversions)] if self.convert else []

    def _of_factor(self, number: float, is_computed: bool, in_product: bool) -> list[Reading]:
        declared: list[Reading] = []
        explained: set[float] = set()
        for powers in _explanations(tuple(self.constants), number, is_computed):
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


@lru_cache(maxsize=1024)
def _explanations(constants: tuple[float, ...], number: float, is_computed: bool) -> list[list[Factor]]:
    """The products of declared constants of which this number is a plain multiple."""

    def is_plain(powers: list[Factor], ratios: Sequence[float]) -> bool:
        log_ratio = math.log(number) - sum(power * math.log(abs(c)) for c, power in powers)
        return bisect(ratios, log_ratio - 1e-9) < bisect(ratios, log_ratio + 1e-9)

    found: list[list[Factor]] = []
    for constant in constants:
        # 4.905 can only be half of 9.81, but 50 need not be half of 100.
        is_distinctive = digits(constant) >= 3
        ratios = _LOG_FRACTIONS if is_distinctive else _LOG_PIS if is_computed else [0.0]
        powers = _POWERS if (is_computed or is_distinctive) and abs(constant) != 1 else (1,)
        found += ([(constant, power)] for power in powers if is_plain([(constant, power)], ratios))
    for a, b in itertools.combinations([c for c in constants if abs(c) != 1], 2) if is_computed else ():
        pairs: list[list[Factor]] = [[(a, p), (b, q)] for p in (1, -1) for q in (1, -1)]
        found += (pair for pair in pairs if is_plain(pair, _LOG_PIS))
    return found


def is_familiar(number: float) -> bool:
    size = math.log10(number)
    return abs(size - round(size)) < 1e-9 or any(abs(abs(size) - math.log10(n)) < 1e-9 for n in _FAMILIAR)
