"""A clash of units, told in the user's terms: what, where, and what to do."""

import itertools
import math
import os

import numpy as np

from ...result import Result, Status
from ..graph.node import Node, in_order
from ..messages import number, output_name
from .algebra import ORIGIN, Exponent, Reading, Unit
from .conversions import literal_factors
from .declaration import Declaration
from .inference import Attempt, Clash
from .literals import digits, is_familiar
from .notation import OFFSET, Notation

_VERBS = {
    "add": "adds {found} to {wanted}",
    "subtract": "subtracts unlike units, {wanted} and {found}",
    "where": "gives {wanted} on one branch and {found} on another",
    "maximum": "takes the larger of {wanted} and {found}",
    "minimum": "takes the smaller of {wanted} and {found}",
    "remainder": "takes a remainder between {wanted} and {found}",
}
_SHIFTED_USES = {"multiply": "multiplies by", "divide": "divides by", "power": "takes a power of"}
_LONGEST_QUOTE = 100


def not_shown(declaration: Declaration, reason: str, *lines: str) -> Result:
    finding = f"the units of {declaration.context.model.name} are not shown: {reason}"
    return Result(Status.inconclusive, "\n".join([finding, *lines]))


def invented(declaration: Declaration, unit: Unit | None = None) -> list[str]:
    """A line for the names that mean nothing to us, since one may be a misspelling. `unit` narrows them."""
    names = [a.name for a in declaration.names.invented if unit is None or a in unit.powers]
    return [f"taken as a dimension of its own: {', '.join(names)}"] if names else []


def explain(attempt: Attempt, notation: Notation) -> list[str]:
    clash = attempt.clash
    assert clash is not None
    found, wanted = _nearest(clash)
    place = _place(_branch(attempt, clash.node) if clash.kind == "output" else clash.node)
    lines = [_finding(attempt, clash, notation.phrase(found), notation.phrase(wanted)), *place]
    missing = wanted.unit / found.unit
    if missing.is_one:
        return lines + _about_shift(attempt, clash, found.shift / wanted.shift)
    operand, remedy = clash.operand, _remedy(attempt, clash, wanted, missing, notation)
    if missing.dimension or missing.unknowns or (log_scale := missing.log_scale.constant()) is None:
        lacks = f"{_name(attempt, operand)} lacks a factor in {notation.unit(missing)}"
        return [*lines, lacks, *invented(attempt.problem.declaration, missing), *remedy]
    if clash.other is not None and attempt.problem.numbers[operand] is not None:  # in 1 + rate, the rate
        operand, missing, log_scale = clash.other, missing.inverse, -log_scale
    change = f"{'divided' if log_scale > 0 else 'multiplied'} by {np.exp(abs(log_scale)):.6g}"
    return [
        *lines,
        f"{_name(attempt, operand)} has to be {change}, a factor in {notation.unit(missing)}",
        *remedy,
    ]


def _nearest(clash: Clash) -> tuple[Reading, Reading]:
    """The likeliest readings: a 60 in the code is a conversion if what then lacks is familiar too."""

    def distance(pair: tuple[Reading, Reading]) -> tuple[int, bool, int]:
        missing = pair[0].unit / pair[1].unit
        log_scale = None if missing.dimension else missing.log_scale.constant()
        numbers = [atom.log_scale for atom in missing.powers if atom.is_number]
        is_likely = log_scale is not None and all(
            math.log(12) <= abs(x) < 700 and is_familiar(math.exp(x)) for x in [*numbers, log_scale]
        )
        return len(missing.dimension), not missing.is_one, -len(numbers) if is_likely else 0

    return min(itertools.product(clash.found, clash.wanted), key=distance)


def _finding(attempt: Attempt, clash: Clash, found: str, wanted: str) -> str:
    model, op = attempt.problem.declaration.context.model, clash.node.op
    if clash.kind == "output":
        name = output_name(model, clash.element, len(attempt.problem.graph.outputs))
        return f"{name} gives {found}, not {wanted}"
    if clash.kind == "unlike":
        return f"{model.name} " + _VERBS.get(op, "compares {wanted} with {found}").format(
            found=found, wanted=wanted
        )
    if clash.kind == "shifted":
        use = _SHIFTED_USES.get(op, f"applies {op} to")
        return f"{model.name} {use} {found}{'' if OFFSET in found else ', whose zero is arbitrary'}"
    use = "has an exponent in" if op == "power" else f"takes {op} of"
    return f"{model.name} {use} {found}, where it needs a pure number"


def _branch(attempt: Attempt, node: Node) -> Node:
    """The value on one branch of an `if`. The node that joins them has only the site of the condition."""
    while node.op == "where" and node.site == node.args[0].site:
        node = min(node.args[1:], key=lambda arg: (attempt.problem.numbers[arg] is not None, not arg.args))
    return node


def _place(node: Node) -> list[str]:
    if node.site is None:
        return []
    line, text = node.site.locate()
    return [f"{os.path.basename(node.site.code.co_filename)}:{line}: {_shortened(text)}".rstrip(": ")]


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else f"{text[: _LONGEST_QUOTE - 3]}..."


def _name(attempt: Attempt, node: Node) -> str:
    node = _branch(attempt, node)
    if node.op == "input":
        return attempt.problem.declaration.context.space.columns[int(node.value)].name
    if node.op == "constant":
        return number(node.value)
    return _shortened(node.site.locate()[1] if node.site else "") or "it"


def _about_shift(attempt: Attempt, clash: Clash, shift: Unit) -> list[str]:
    if ORIGIN in shift.powers:
        return [
            "degC and degF have an arbitrary zero: subtract another temperature, or convert to kelvin.",
            'Declare as "delta_degC" a difference, or a temperature that a fitted formula takes as a number.',
        ]

    def is_shifted(node: Node) -> bool:
        readings = attempt.reading_of(node)
        return bool(readings and not readings[0].shift.is_one)

    sides = [clash.operand] if clash.other is None else [clash.operand, clash.other]
    logs = [
        n for n in in_order(sides, _parts) if n.op == "log" and is_shifted(n) and n.site != clash.node.site
    ]
    return [
        *(f"the logarithm is taken at {place}" for node in logs[:1] for place in _place(node)),
        "The logarithm of a quantity moves with its unit. Divide by a reference first, as in log(p / p0), "
        'or declare as "?" the intercept that absorbs it.',
    ]


def _parts(node: Node) -> tuple[Node, ...]:
    return node.args if node.expansion is None else (*node.args, node.expansion)


def _remedy(attempt: Attempt, clash: Clash, wanted: Reading, missing: Unit, notation: Notation) -> list[str]:
    value = attempt.problem.numbers.get(clash.operand)
    is_rate = {base: e.constant() for base, e in wanted.unit.dimension.items()} == {"[time]": -1}
    if value == 1 and is_rate and clash.node.op in ("add", "subtract"):
        return [
            "In (1 + r) ** n, the rate for one period and the number of periods are pure numbers: "
            'declare r as "" or "%", and n as "".'
        ]
    if value is not None:
        unit = notation.spelling(wanted) if missing.dimension or abs(value) != 1 else ""
    else:
        suspects = list(literal_factors(attempt.problem, clash.operand, 1.0))
        suspects += literal_factors(attempt.problem, clash.other, -1.0) if clash.other else []
        if not suspects:
            return []
        value, power = max(suspects, key=lambda suspect: (digits(suspect[0]), suspect[0] not in (0.5, 2)))
        if not missing.dimension:  # to call a wrong conversion a constant would only hide it
            return ['If these are trading days, declare them "trading_day".'] if value in (250, 252) else []
        unit = notation.unit(missing ** Exponent(1 / power))
    if not unit or "[" in unit or "..." in unit or OFFSET in unit:
        return []
    text = number(value)
    declared = f'mc.units(...).constants({{{text}: "{unit}"}})'
    return [f"If {text} is in {unit}, say so and leave the code alone: {declared}"]
