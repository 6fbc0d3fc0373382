"""Each operation of the graph, defined once for every reading.

An operation is named after the numpy or scipy.special function that is its floating-point reading. Where it
gives no exact reading of its own, that reading follows its `definition`. An interval has to enclose the
floating-point function, which a definition does not follow step by step, so only a truth borrows one.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, Literal

import numpy as np

from . import ball_rules as balls
from . import interval_rules as intervals
from .interval_rules import even, monotone
from .node import Graph, Node, in_order, make

Interpreter = Literal["ball", "symbolic", "interval", "units"]
UnitRule = Literal["pure", "keep", "match", "compare", "drop", "own"]


@dataclass(frozen=True)
class Operation:
    """`ball` names a method of python-flint's arb and `symbolic` a sympy function, or each is a function.

    `units`: `pure` takes and gives pure numbers; `keep` keeps its argument's unit; `match` needs one unit
    and keeps it; `compare` needs one unit and gives a pure number; `drop` takes any; `own` is special.
    """

    ball: str | Callable[..., Any] | None = None
    symbolic: str | Callable[..., Any] | None = None
    interval: Callable[..., intervals.Interval] | None = None
    units: UnitRule | None = "pure"
    definition: Callable[..., Node] | None = None
    numeric: Callable[..., Any] | None = None


def _defined(definition: Callable[..., Node], **readings: Any) -> Operation:
    return Operation(**{"units": None, **readings}, definition=definition)


def _exp(x: Node) -> Node:
    return make("exp", x)


def _log(x: Node | float) -> Node:
    return make("log", x)


def _unless_zero(x: Node, at_zero: Node | float, elsewhere: Node) -> Node:
    return make("where", make("equal", x, 0), at_zero, elsewhere)


def _angle(y: Node, x: Node) -> Node:
    half_turn = make("where", make("less", y, 0), -math.pi, math.pi)
    slope = make("arctan", y / x)
    sideways = make("where", make("less", x, 0), slope + half_turn, slope)
    return _unless_zero(x, make("sign", y) * (math.pi / 2), sideways)


def _log_sum(a: Node, b: Node) -> Node:
    return make("maximum", a, b) + make("log1p", _exp(-make("absolute", a - b)))


def _half_to_even(sp: Any, x: Any) -> Any:
    above, below = sp.floor((x + sp.S.Half) / 2), sp.ceiling((x - sp.S.Half) / 2)
    return above + below


def _incomplete_beta(sp: Any, a: Any, b: Any, x: Any) -> Any:
    if a.is_nonpositive or b.is_nonpositive:
        return sp.nan
    return sp.betainc_regularized(a, b, 0, x)


def _scaled(op: str, sign: int) -> Operation:
    return _defined(lambda order, x: make(op, order, x) * _exp(make("absolute", x) * sign), units="pure")


_UNIT, _SIGNED, _POSITIVE = (0, 1), (-1, 1), (0, math.inf)

OPERATIONS: dict[str, Operation] = {
    "add": Operation(lambda a, b: a + b, lambda sp, a, b: a + b, intervals.add, "own"),
    "subtract": Operation(lambda a, b: a - b, lambda sp, a, b: a - b, intervals.subtract, "own"),
    "multiply": Operation(balls.multiply, lambda sp, a, b: a * b, intervals.multiply, "own"),
    "divide": Operation(balls.divide, lambda sp, a, b: a / b, intervals.divide, "own"),
    # A change of dtype, which is the identity until the result is rounded.
    "cast": _defined(lambda x: x, interval=lambda _, x: x, numeric=np.positive),
    "negative": Operation(lambda a: -a, lambda sp, a: -a, intervals.negative, "own"),
    "power": Operation(balls.power, "Pow", intervals.power, "own"),
    "sqrt": _defined(lambda x: make("power", x, 0.5), ball="sqrt", interval=monotone(_POSITIVE)),
    "cbrt": _defined(
        lambda x: make("sign", x) * make("power", make("absolute", x), 1 / 3), interval=monotone()
    ),
    "hypot": _defined(
        lambda a, b: make("sqrt", make("power", a, 2) + make("power", b, 2)), interval=intervals.hypot
    ),
    "absolute": Operation(abs, "Abs", intervals.absolute, "keep"),
    "sign": Operation(balls.sign, "sign", monotone(values=_SIGNED), "drop"),
    "floor": Operation(balls.floor, "floor", monotone(exact=True), "keep"),
    "ceil": _defined(lambda x: -make("floor", -x), interval=monotone(exact=True)),
    "rint": Operation(balls.nearest, _half_to_even, monotone(exact=True), "keep"),
    "remainder": _defined(
        lambda a, b: a - b * make("floor", a / b), interval=intervals.remainder, units="match"
    ),
    "floor_divide": _defined(lambda a, b: make("floor", a / b), interval=intervals.floor_divide),
    "maximum": Operation(balls.maximum, "Max", intervals.extreme, "match"),
    "minimum": _defined(
        lambda a, b: -make("maximum", -a, -b), symbolic="Min", interval=intervals.extreme, units="match"
    ),
    "where": Operation(
        balls.where,
        lambda sp, test, a, b: sp.Piecewise((a, sp.Ne(test, 0)), (b, True)),
        intervals.where,
        "own",
        numeric=lambda test, a, b: np.where(test != 0, a, b),
    ),
    "less": Operation(
        balls.less, lambda sp, a, b: sp.Piecewise((1, a < b), (0, True)), intervals.less, "compare"
    ),
    "equal": Operation(
        balls.equal, lambda sp, a, b: sp.Piecewise((1, sp.Eq(a, b)), (0, True)), intervals.equal, "compare"
    ),
    # The tracer's own test of which value a count or a choice has. It says nothing about units.
    "selects": _defined(lambda x, value: make("equal", x, value), units="drop", numeric=np.equal),
    "less_equal": _defined(lambda a, b: make("logical_not", make("less", b, a)), units="compare"),
    "logical_not": _defined(lambda x: make("equal", x, 0)),
    "logical_and": _defined(lambda a, b: make("absolute", make("sign", a) * make("sign", b))),
    "logical_or": _defined(
        lambda a, b: make("maximum", make("logical_and", a, 1), make("logical_and", b, 1))
    ),
    "isfinite": Operation(balls.is_defined, lambda sp, x: sp.S.One, intervals.is_finite, "drop"),
    # Tells -0.0 from 0.0, which are one number in exact arithmetic.
    "signbit": _defined(lambda x: make("less", x, 0), interval=intervals.sign_bit, units="drop"),
    "isnan": _defined(lambda x: make("logical_not", make("isfinite", x))),
    "exp": Operation("exp", "exp", monotone(), "own"),
    "log": Operation("log", "log", monotone(_POSITIVE), "own"),
    "expm1": _defined(lambda x: _exp(x) - 1, ball=balls.expm1, interval=monotone()),
    "log1p": _defined(lambda x: _log(x + 1), ball="log1p", interval=monotone((-1, math.inf))),
    "log10": _defined(lambda x: _log(x) / _log(10), interval=monotone(_POSITIVE)),
    "log2": _defined(lambda x: _log(x) / _log(2), interval=monotone(_POSITIVE)),
    "logaddexp": _defined(
        _log_sum, symbolic=lambda sp, a, b: sp.log(sp.exp(a) + sp.exp(b)), interval=intervals.log_sum
    ),
    "sin": Operation("sin", "sin", intervals.wave(math.pi / 2)),
    "cos": Operation("cos", "cos", intervals.wave(0)),
    "tan": _defined(
        lambda x: make("sin", x) / make("cos", x), symbolic="tan", interval=intervals.tangent, units="pure"
    ),
    "arcsin": Operation("asin", "asin", monotone(_SIGNED)),
    "arccos": Operation("acos", "acos", monotone(_SIGNED)),
    "arctan": Operation("atan", "atan", monotone()),
    "arctan2": _defined(_angle, interval=intervals.angle, units="compare"),
    "sinh": Operation("sinh", "sinh", monotone()),
    "cosh": Operation("cosh", "cosh", even),
    "tanh": Operation(balls.tanh, "tanh", monotone(values=_SIGNED)),
    "arcsinh": Operation("asinh", "asinh", monotone()),
    "arccosh": Operation("acosh", "acosh", monotone((1, math.inf))),
    "arctanh": Operation("atanh", "atanh", monotone(_SIGNED)),
    "erfc": Operation(balls.erfc, "erfc", monotone(values=(0, 2))),
    "erf": Operation(balls.erf, "erf", monotone(values=_SIGNED)),
    "erfcx": _defined(lambda x: _exp(x * x) * make("erfc", x), interval=monotone(), units="pure"),
    "erfinv": Operation("erfinv", "erfinv", monotone(_SIGNED)),
    "ndtr": _defined(
        lambda x: make("erfc", -x / make("sqrt", 2)) / 2, interval=monotone(values=_UNIT), units="pure"
    ),
    "log_ndtr": _defined(lambda x: _log(make("ndtr", x)), interval=monotone(), units="pure"),
    "ndtri": Operation(
        balls.normal_quantile, lambda sp, p: sp.sqrt(2) * sp.erfinv(2 * p - 1), monotone(_UNIT)
    ),
    "expit": _defined(
        lambda x: make("divide", 1, _exp(-x) + 1),
        ball=balls.expit,
        interval=monotone(values=_UNIT),
        units="pure",
    ),
    "logit": _defined(lambda p: _log(p / (-p + 1)), interval=monotone(_UNIT), units="pure"),
    "log_expit": _defined(lambda x: -make("logaddexp", 0, -x), interval=monotone(), units="pure"),
    "exprel": _defined(lambda x: _unless_zero(x, 1, make("expm1", x) / x), interval=monotone(), units="pure"),
    "xlogy": _defined(lambda x, y: _unless_zero(x, x * 0, x * _log(y)), interval=intervals.times_log(0)),
    "xlog1py": _defined(
        lambda x, y: _unless_zero(x, x * 0, x * make("log1p", y)), interval=intervals.times_log(-1)
    ),
    "boxcox": _defined(
        lambda x, power: _log(x) * make("exprel", power * _log(x)), interval=intervals.box_cox, units="pure"
    ),
    "gamma": Operation("gamma", "gamma", intervals.gamma),
    "gammaln": Operation(balls.log_gamma, "loggamma", intervals.gamma),
    "psi": Operation("digamma", "digamma", monotone((math.ulp(0), math.inf))),
    "beta": _defined(
        lambda a, b: make("gamma", a) * make("gamma", b) / make("gamma", a + b), interval=intervals.beta
    ),
    "betaln": _defined(
        lambda a, b: make("gammaln", a) + make("gammaln", b) - make("gammaln", a + b),
        interval=intervals.log_beta,
    ),
    "binom": _defined(lambda n, k: make("gamma", n + 1) * make("rgamma", k + 1) * make("rgamma", n - k + 1)),
    "rgamma": Operation("rgamma", lambda sp, x: 1 / sp.gamma(x)),
    "gammainc": Operation(balls.lower_gamma, lambda sp, a, x: 1 - sp.uppergamma(a, x) / sp.gamma(a)),
    "gammaincc": Operation(balls.upper_gamma, lambda sp, a, x: sp.uppergamma(a, x) / sp.gamma(a)),
    "betainc": Operation(balls.incomplete_beta, _incomplete_beta),
    "hyp2f1": Operation(balls.series("hypgeom_2f1"), lambda sp, a, b, c, x: sp.hyper([a, b], [c], x)),
    "hyp1f1": Operation(balls.series("hypgeom_1f1"), lambda sp, a, b, x: sp.hyper([a], [b], x)),
    "jv": Operation(balls.series("bessel_j"), "besselj"),
    "iv": Operation(balls.series("bessel_i"), "besseli"),
    "kv": Operation(balls.series("bessel_k"), "besselk"),
    "ive": _scaled("iv", -1),
    "kve": _scaled("kv", 1),
    "expi": Operation(balls.series("ei"), "Ei"),
    "exp1": _defined(lambda x: -make("expi", -x), interval=monotone(_POSITIVE), units="pure"),
}

COMPARISONS = frozenset({"less", "less_equal", "equal"})
TRUTHS = COMPARISONS | {"selects", "logical_not", "logical_and", "logical_or", "isfinite", "isnan", "signbit"}
# These round nothing: the result is an argument, a truth or an integer.
EXACT = TRUTHS | {"where", "maximum", "minimum", "absolute", "negative", "sign", "floor", "ceil", "rint"}


@cache
def numeric(op: str) -> Callable[..., Any]:
    """The floating-point reading of an operation."""
    function: Callable[..., Any] = (
        OPERATIONS[op].numeric or getattr(np, op, None) or getattr(import_module("scipy.special"), op)
    )
    return (lambda *args: function(*args).astype(float)) if op in TRUTHS else function


def parts(node: Node, reading: Interpreter) -> Sequence[Node]:
    """What a reading of this node is made from: its arguments, or else its definition."""
    if not node.args or not is_defined(node, reading):
        return node.args
    if node.expansion is None:
        node.expansion = expand(node)
    return (node.expansion,)


def is_defined(node: Node, reading: Interpreter) -> bool:
    operation = OPERATIONS[node.op]
    if reading == "interval" and node.op not in TRUTHS:
        return False
    return operation.definition is not None and getattr(operation, reading) is None


def expand(node: Node) -> Node:
    """The node written out by its definition, at the same place in the user's code."""
    definition = OPERATIONS[node.op].definition
    assert definition is not None
    expansion = definition(*node.args)
    for part in in_order([expansion], lambda n: () if n in node.args else n.args):
        if part not in node.args:
            part.site = node.site
    return expansion


def read(
    graph: Graph, reading: Interpreter, rule: Callable[[Node, list[Any]], Any], *, everything: bool = False
) -> dict[Node, Any]:
    """Give each node the value `rule(node, values of its arguments)`. `everything` includes unused nodes."""
    key = f"{reading} {everything}"
    if key not in graph.plans:
        graph.plans[key] = in_order(graph.nodes if everything else graph.outputs, lambda n: parts(n, reading))
    values: dict[Node, Any] = {}
    for node in graph.plans[key]:
        if node.expansion is not None and is_defined(node, reading):
            values[node] = values[node.expansion]
        else:
            values[node] = rule(node, [values[arg] for arg in node.args])
    return values
