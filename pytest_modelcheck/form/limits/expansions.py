"""The leading terms of each step of a formula, as a variable R grows without bound.

A computer algebra system gives the limit for generic values of the other arguments: it takes a coefficient
such as (r - d*m)**2 to be nonzero. Here each rule that needs a sign has to show it on the whole domain, so
an answer holds for all values. A step with no rule, or with no known sign, is `Unknown`.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import NamedTuple

import sympy

from ..graph.node import Graph, Node, make
from ..graph.symbolic import Expression, expressions
from .signs import Signs

_ZERO, _ONE, _INFINITY = sympy.S.Zero, sympy.S.One, sympy.oo

_OWN_RULES = {
    *("add", "subtract", "negative", "multiply", "divide", "power", "exp", "log"),
    *("cast", "sign", "absolute", "less", "equal", "maximum"),
}
# Functions with a derivative on all the reals, and on the positive ones.
_SMOOTH = {"sin", "cos", "sinh", "cosh", "tanh", "arctan", "arcsinh", "erf", "erfc"}
_SMOOTH_IF_POSITIVE = {"gamma", "gammaln", "psi"}
# Their values at -inf and inf, which they approach faster than any power.
_SATURATING = {"tanh": (-1, 1), "erf": (-1, 1), "erfc": (2, 0)}
# Functions that have a value everywhere but may jump. They are followed only where R does not reach them.
_STEPPED = {"floor", "rint", "sign", "less", "equal", "where", "maximum", "absolute"}


class Unknown(Exception):
    """No rule gives the leading term for all values of the other arguments."""


class Term(NamedTuple):
    """R**power · log(R)**logs · (coefficient + o(1)). The coefficient may be 0.

    A power of -oo is below every power of R. A power of oo is above them all, and then the coefficient is
    only a sign.
    """

    coefficient: Expression
    power: Expression = _ZERO
    logs: Expression = _ZERO


NEGLIGIBLE = Term(_ZERO, -_INFINITY)


@dataclass(frozen=True)
class Expansion:
    """`constant` plus `rest`, which is None for a value that does not depend on R.

    The second term survives a cancellation of the first, as in (1 - exp(-x)) / x at 0.
    """

    constant: Expression
    rest: Term | None = None


class Expansions:
    """The rules. Each of `_OWN_RULES` is the method of that name."""

    def __init__(self, signs: Signs) -> None:
        self._signs = signs

    def has_rule(self, op: str) -> bool:
        return op in _SMOOTH | _SMOOTH_IF_POSITIVE | _STEPPED | _OWN_RULES

    def apply(self, op: str, args: list[Expansion]) -> Expansion:
        if op in _OWN_RULES:
            rule: Callable[..., Expansion] = getattr(self, op)
            with suppress(Unknown):
                return rule(*args)
        if op in _STEPPED and not any(arg.rest for arg in args):
            name = {"maximum": sympy.Max, "absolute": sympy.Abs}.get(op) or sympy.Function(op, real=True)
            return Expansion(name(*(arg.constant for arg in args)))
        if op in _SMOOTH | _SMOOTH_IF_POSITIVE:
            return self._function(op, args[0])
        raise Unknown

    def limit_of(self, x: Expansion) -> Expression:
        coefficient, growth = self._leading(x).coefficient, self._growth(self._leading(x))
        return _ZERO if growth < 0 else coefficient if growth == 0 else self._sign(coefficient) * _INFINITY

    def sign_of(self, x: Expansion) -> int:
        """The sign that it has from some R on."""
        return 0 if x == Expansion(_ZERO) else self._sign(self._leading(x).coefficient)

    def add(self, a: Expansion, b: Expansion) -> Expansion:
        return self._sum(a.constant + b.constant, [a.rest, b.rest])

    def negative(self, x: Expansion) -> Expansion:
        return self.multiply(Expansion(-_ONE), x)

    def subtract(self, a: Expansion, b: Expansion) -> Expansion:
        return self.add(a, self.negative(b))

    def multiply(self, a: Expansion, b: Expansion) -> Expansion:
        first, second = (None if x.constant == 0 else Term(x.constant) for x in (a, b))
        pairs = [(first, b.rest), (a.rest, second), (a.rest, b.rest)]
        return self._sum(a.constant * b.constant, [self._product(s, t) for s, t in pairs if s and t])

    def divide(self, a: Expansion, b: Expansion) -> Expansion:
        return self.multiply(a, self.power(b, Expansion(-_ONE)))

    def power(self, base: Expansion, exponent: Expansion) -> Expansion:
        if exponent.rest:
            return self.exp(self.multiply(exponent, self.log(base)))
        e, leading = exponent.constant, self._leading(base)
        if not e.is_Integer or e < 0:
            self._require(self._sign(leading.coefficient) > 0 or bool(e.is_Integer))
        if e == 0 or base.rest is None:
            return Expansion(_applied("power", base.constant, e))
        if leading != base.rest:
            return self._taylor(base, lambda x: _applied("power", x, e))
        power = leading.power * (self._sign(e) if leading.power.is_infinite else e)
        return self._sum(_ZERO, [Term(_applied("power", leading.coefficient, e), power, leading.logs * e)])

    def exp(self, x: Expansion) -> Expansion:
        limit = self.limit_of(x)
        if not limit.is_infinite:
            return self._taylor(x, partial(_applied, "exp"))
        if self._sign_or_zero(self._leading(x).power) > 0:
            return Expansion(_ZERO, Term(_ONE, _INFINITY) if limit > 0 else NEGLIGIBLE)
        self._require(limit < 0)  # as for exp(-log(R)), which tends to 0 at a rate that is not kept
        return Expansion(_ZERO, Term(_ZERO))

    def log(self, x: Expansion) -> Expansion:
        leading = self._leading(x)
        self._require(self._sign(leading.coefficient) > 0 and not leading.power.is_infinite)
        if self._growth(leading) == 0:
            return self._taylor(x, sympy.log)
        return Expansion(_ZERO, Term(leading.power, _ZERO, _ONE))

    def cast(self, x: Expansion) -> Expansion:
        return x

    def sign(self, x: Expansion) -> Expansion:
        return Expansion(sympy.Integer(self.sign_of(x)))

    def absolute(self, x: Expansion) -> Expansion:
        return self.multiply(self.sign(x), x)

    def less(self, a: Expansion, b: Expansion) -> Expansion:
        return Expansion(_ONE if self.sign_of(self.subtract(a, b)) < 0 else _ZERO)

    def equal(self, a: Expansion, b: Expansion) -> Expansion:
        return Expansion(_ZERO if self.sign_of(self.subtract(a, b)) else _ONE)

    def maximum(self, a: Expansion, b: Expansion) -> Expansion:
        return a if self.sign_of(self.subtract(a, b)) > 0 else b

    def _function(self, op: str, x: Expansion) -> Expansion:
        limit = self.limit_of(x)
        if not limit.is_infinite:
            self._require(op in _SMOOTH or self._sign(limit) > 0)
            return self._taylor(x, partial(_applied, op))
        if op in ("sin", "cos"):  # bounded, and so small beside log(R)
            return Expansion(_ZERO, Term(_ZERO, _ZERO, _ONE))
        if op == "arctan":
            return Expansion(sympy.atan(limit), Term(_ZERO))
        self._require(op in _SATURATING)
        is_fast = self._sign_or_zero(self._leading(x).power) > 0
        return Expansion(
            sympy.Integer(_SATURATING[op][bool(limit > 0)]), NEGLIGIBLE if is_fast else Term(_ZERO)
        )

    def _taylor(self, x: Expansion, function: Callable[[Expression], Expression]) -> Expansion:
        """A function that is smooth at the finite limit of x."""
        if x.rest is None:
            return Expansion(function(x.constant))
        variable = sympy.Dummy(real=True)
        slope = function(variable).diff(variable).subs(variable, x.constant)
        return Expansion(function(x.constant), x.rest._replace(coefficient=slope * x.rest.coefficient))

    def _leading(self, x: Expansion) -> Term:
        is_constant_first = x.rest is None or (x.constant != 0 and self._growth(x.rest) <= 0)
        return x.rest if x.rest and not is_constant_first else Term(x.constant)

    def _sum(self, constant: Expression, terms: list[Term | None]) -> Expansion:
        """A rest that neither grows nor shrinks gives its coefficient to the constant."""
        present = [term for term in terms if term]
        total = Expansion(sympy.expand_mul(constant) if constant.is_Add else constant)
        if not present:
            return total
        rest = reduce(self._larger, present)
        if self._growth(rest) == 0:
            return Expansion(total.constant + rest.coefficient, Term(_ZERO))
        return replace(total, rest=rest)

    def _larger(self, s: Term, t: Term) -> Term:
        if s.power == t.power == -_INFINITY:
            return NEGLIGIBLE
        if s.power == t.power == _INFINITY:
            self._require(self._sign(s.coefficient) == self._sign(t.coefficient))
            return s
        order = self._growth(Term(_ONE, s.power - t.power, s.logs - t.logs))
        return s if order > 0 else t if order < 0 else s._replace(coefficient=s.coefficient + t.coefficient)

    def _product(self, s: Term, t: Term) -> Term:
        if _INFINITY in (s.power, t.power):
            self._require(-_INFINITY not in (s.power, t.power))
            return Term(sympy.Integer(self._sign(s.coefficient) * self._sign(t.coefficient)), _INFINITY)
        if -_INFINITY in (s.power, t.power):
            return NEGLIGIBLE
        return Term(s.coefficient * t.coefficient, s.power + t.power, s.logs + t.logs)

    def _growth(self, term: Term) -> int:
        return self._sign_or_zero(term.power) or self._sign_or_zero(term.logs)

    def _sign_or_zero(self, expression: Expression) -> int:
        if expression.is_infinite:
            return 1 if expression > 0 else -1
        sign = self._signs.of(expression)
        if sign is None:
            raise Unknown
        return sign

    def _sign(self, expression: Expression) -> int:
        sign = self._sign_or_zero(expression)
        self._require(sign != 0)
        return sign

    @staticmethod
    def _require(condition: bool) -> None:
        if not condition:
            raise Unknown


def _applied(op: str, *args: Expression) -> Expression:
    inputs = [Node("input", value=index) for index in range(len(args))]
    return expressions(Graph([make(op, *inputs)]), args)[0]
