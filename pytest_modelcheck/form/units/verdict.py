"""From a declaration and a model to a result, on the graph where there is one."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...domains import ArrayOf, Composite, Domain, Fixed, Range, fixed
from ...errors import DeclarationError
from ...result import Result, Status
from ..context import CheckContext
from ..graph.node import Graph
from ..messages import listed, number
from .algebra import Reading, unknown
from .attempts import infer
from .conversions import expected_conversions
from .declaration import Declaration, Spelled
from .draws import draw_points
from .explanation import explain, invented, not_shown
from .inference import Attempt
from .notation import Notation
from .problem import Problem
from .rescaling import Rescaling

_MOST_UNKNOWNS = 64


def judge_units(
    context: CheckContext,
    output: Spelled,
    arguments: Mapping[str, Spelled],
    constants: Mapping[float, Spelled],
) -> Result:
    def declare(context: CheckContext, *, by_element: bool = False) -> Declaration:
        return Declaration(context, draw_points(context), output, arguments, constants, by_element=by_element)

    original = declaration = declare(context)
    if exposed := _exposed(declaration):
        model = context.model.with_domains(exposed)
        model.declared = context.model.declared
        declaration = declare(context.on(model))
    graph = declaration.context.subject.graph
    if graph is None or _hidden_keys(declaration) or len(graph.outputs) != len(declaration.outputs):
        graph, declaration = None, original

    def judge(declaration: Declaration) -> Result:
        return Rescaling(declaration).judge() if graph is None else _on_graph(graph, declaration)

    result = judge(declaration)
    if result.status is not Status.passed and declaration.unknowns:
        # An array is most often of one unit, but a vector of coefficients is not.
        finer = declare(declaration.context, by_element=True)
        if len(declaration.unknowns) < len(finer.unknowns) <= _MOST_UNKNOWNS:
            return judge(finer)
    return result


def _hidden_keys(declaration: Declaration) -> list[str]:
    """The arguments with a unit that the trace took for plain numbers."""
    context, graph = declaration.context, declaration.context.subject.graph
    if graph is None:
        return []
    folded = graph.assumed - {int(node.value) for node in graph.nodes if node.op == "input"}
    readings = {context.space.columns[c].leaf.key: r for c, r in declaration.columns.items() if c in folded}
    return [key for key, r in (readings | declaration.data).items() if r.unit.powers or r.shift.powers]


def _exposed(declaration: Declaration) -> dict[str, Domain]:
    """Domains under which the trace sees those arguments: it follows what can vary, and lists by element."""
    domains: dict[str, Domain] = {}
    for key in _hidden_keys(declaration):
        domain = declaration.context.space.leaves[key].domain
        if isinstance(domain, Range):
            domains[key] = _widened(domain)
        elif isinstance(domain, ArrayOf):
            domains[key] = ArrayOf(domain.shape, [_widened(element) for element in domain.elements])
        elif isinstance(domain, Fixed) and type(domain.value) in (list, tuple):
            domains[key] = Composite(
                type(domain.value), {str(i): fixed(x) for i, x in enumerate(domain.value)}
            )
        elif isinstance(domain, Fixed) and type(domain.value) is np.ndarray:
            domains[key] = fixed(domain.value.astype(float))
    return domains


def _widened(domain: Any) -> Any:
    if not isinstance(domain, Range):
        return domain
    return Range(
        domain.low,
        domain.high + (1 if domain.integer else 1e-9 * (abs(domain.high) or 1)),
        integer=domain.integer,
    )


def _on_graph(graph: Graph, declaration: Declaration) -> Result:
    problem = Problem(graph, declaration, declaration.columns)
    _require_constants_used(problem)
    attempt, is_certain = infer(problem)
    notation = _notation(problem)
    if attempt.clash is None:
        stray = _stray_conversion(attempt, notation)
        return _passed(attempt, notation) if stray is None else stray
    _require_units_of_defaults(problem)
    lines = explain(attempt, notation)
    if not is_certain:
        return not_shown(
            declaration,
            "its literals can be read in too many ways",
            f"on the best reading, {lines[0]}",
            *lines[1:],
            'Declare more units in place of "?", or check its parts one at a time.',
        )
    return Result(Status.failed, "\n".join(lines))


def _stray_conversion(attempt: Attempt, notation: Notation) -> Result | None:
    """A doubt, if code that converts units agrees only by taking a number such as 1000 for a pure one."""
    problem = attempt.problem
    forced = expected_conversions(problem, converts=attempt.literals.convert)
    strict, is_certain = infer(problem, forced) if forced else (attempt, True)
    if strict.clash is None or not is_certain:
        return None
    lines = explain(strict, notation)
    return not_shown(
        problem.declaration,
        f"they agree only if {' or '.join(map(number, forced))} is no conversion, but a pure number",
        f"read as a conversion, {lines[0]}",
        *lines[1:],
        f'If one is a pure number, say so, as in mc.units(...).constants({{{number(forced[0])}: ""}})',
    )


def _notation(problem: Problem) -> Notation:
    pure = {column for column, reading in problem.columns.items() if not reading.unit.dimension}
    return Notation(problem.declaration, problem.exponent_columns or pure)


def _inferred(attempt: Attempt, unknowns: Mapping[str, Reading]) -> dict[str, Reading]:
    return {name: attempt.solver.resolved(reading) for name, reading in unknowns.items()}


def _passed(attempt: Attempt, notation: Notation) -> Result:
    declaration = attempt.problem.declaration
    outputs = dict.fromkeys(notation.phrase(attempt.solver.resolved(r)) for r in declaration.outputs)
    lines = [
        f"{declaration.context.model.name} gives {listed(list(outputs))}, and its units agree throughout"
    ]
    inferred = _inferred(attempt, declaration.unknowns)
    for name, reading in inferred.items():
        is_free = reading.unit is declaration.unknowns[name].unit
        lines.append(
            f"{name} may have any unit" if is_free else f"{name} is inferred as {notation.phrase(reading)}"
        )
    at_draws = attempt.rests_on_draws
    if at_draws:
        lines.append(
            f"exponents that depend on the arguments were compared at {len(declaration.points)} points"
        )
    if doubt := attempt.problem.graph.doubt:
        lines.append(f"not proved, since {doubt}")
    lines += invented(declaration)
    proved = not (at_draws or doubt)
    spellings = {name: notation.spelling(reading) for name, reading in inferred.items()}
    return Result(Status.passed, "\n".join(lines), proved=proved, details={"inferred": spellings})


def _require_constants_used(problem: Problem) -> None:
    declaration = problem.declaration
    seen = {value for value, _, _ in problem.written_numbers} if declaration.constants else set()
    written = {abs(value) for value in declaration.context.constants}
    for constant in declaration.constants:
        if constant not in problem.uses and abs(constant) not in written:
            raise DeclarationError(
                f"constants gives a unit to {number(constant)}, "
                f"which {declaration.context.model.name} never uses. "
                + (
                    f"It computes with {listed([number(v) for v in sorted(seen)])}."
                    if seen
                    else "Leave it out."
                )
            )


def _require_units_of_defaults(problem: Problem) -> None:
    """A clash is the declaration's fault if a unit for some argument left at its default would mend it."""
    declaration = problem.declaration
    space = declaration.context.space
    names = {column: space.short_name(space.columns[column].leaf.key) for column in problem.defaults}
    if not names:
        return
    unknowns = {name: unknown(name) for name in names.values()}

    def attempt_with(free: list[str]) -> Attempt:
        columns = {column: unknowns[name] for column, name in names.items() if name in free}
        return infer(Problem(problem.graph, declaration, declaration.columns | columns))[0]

    needed = list(unknowns)
    if (attempt := attempt_with(needed)).clash is not None:
        return
    for name in list(unknowns)[:16]:
        if (without := attempt_with([other for other in needed if other != name])).clash is None:
            attempt = without
            needed.remove(name)
    inferred, notation = _inferred(attempt, unknowns), _notation(problem)
    spellings = [(name, notation.spelling(inferred[name])) for name in needed]
    remedy = ", ".join(f'{name}="{"?" if "[" in text else text}"' for name, text in spellings)
    raise DeclarationError(
        f"units gives no unit for {listed(needed)}, and as a pure number the default does not fit. "
        f"If the code is right, add {remedy}."
    )
