"""Judge a claimed limit along every path, and say what was seen."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...result import Result, Status
from ..box import Mask
from ..context import CheckContext
from ..graph.floats import Floats
from ..messages import apart, aside, caveats, listed, reproduce, settings
from ..search.witness import rounded
from .next_term import NextTerm, arguments_setting, next_term
from .observations import LimitClaim, LimitEstimator, LimitObservation, name_of, observations_along
from .paths import Move, Path, paths_to
from .picture import picture_of

_SIDES = {1: "from above", -1: "from below", 0: "with no gap left", None: "from both sides by turns"}


def judge_limit(
    context: CheckContext,
    claim: LimitClaim,
    moves: Sequence[Move],
    keeps: Callable[[Floats], Mask] | None = None,
) -> Result:
    """The claim as the arguments make these moves, from each point that `keeps` accepts."""
    paths = paths_to(context, moves, keeps)
    estimator = LimitEstimator(claim.subject, paths)
    seen: list[LimitObservation] = []
    for path in paths:
        observations = observations_along(claim, estimator, path)
        if wrong := next((observation for observation in observations if observation.agrees is False), None):
            return _wrong_limit(context, claim, _with_round_numbers(claim, estimator, wrong), seen)
        seen += observations
    agreed = [observation for observation in seen if observation.agrees]
    unsure = next(
        (observation for observation in seen if observation.agrees is None and observation.path.ordinary),
        None,
    )
    if unsure or not agreed:
        return _unsure(context, claim, unsure)
    if (claim.side or claim.order) and (objection := _wrong_approach(context, claim, agreed)) is not None:
        return objection
    return _shown(context, claim, estimator, agreed, _is_proved(claim, estimator, moves, agreed))


def _with_round_numbers(
    claim: LimitClaim, estimator: LimitEstimator, wrong: LimitObservation
) -> LimitObservation:
    path, context = wrong.path, wrong.path.context
    for digits in (1, 2, 4) if wrong.trend.source != "sympy" else ():
        point = np.where(context.box.smooth, rounded(path.point, digits), path.point)
        simpler = replace(path, point=point, ordinary=path.ordinary)
        is_allowed = context.box.contains(point).all() and context.allows(point[None], "real").all()
        keeps_course = math.isinf(path.end) or simpler.end == path.end or not context.conditions
        if is_allowed and keeps_course:
            for observation in observations_along(claim, estimator, simpler):
                if observation.agrees is False and observation.trend.kind == wrong.trend.kind:
                    return observation
    return wrong


def _course(claim: LimitClaim, path: Path) -> str:
    side = {None: "", -1: " from the left", 1: " from the right"}[
        None if math.isinf(path.end) else path.moves[0].side
    ]
    return f"as {claim.condition}{side}"


def _evidence(context: CheckContext, observation: LimitObservation) -> list[str]:
    path, trend = observation.path, observation.trend
    argument = context.space.short_name(context.space.columns[path.column].leaf.key)
    argument = argument if len(path.moves[0].columns) > 1 else context.space.columns[path.column].name
    rungs = ", ".join(f"{argument} = {place} gives {value}" for place, value in trend.rungs)
    others = settings(context.space, path.point, path.others)
    lines = [rungs + aside(others) if rungs else f"for {others}" if others else ""]
    if trend.source == "sympy":
        lines.append("symbolic only: it moves too slowly for numbers to tell, so this rests on sympy")
    elif trend.source == "floats":
        lines.append(_floats_only(context))
    return [line for line in lines if line]


def _floats_only(context: CheckContext) -> str:
    return (
        caveats(context)[0]
        if context.subject.graph is None
        else "checked on floats: exact arithmetic does not reach"
    )


def _witness_point(claim: LimitClaim, observation: LimitObservation) -> Floats:
    """The first point of the path at which the function itself shows where it is heading."""
    path, heading, expected = observation.path, observation.trend.value, observation.expected
    points = path.at(10.0 ** np.array([4, 6, 8, 12, 16, 32, 64, 2, 1][: 9 if claim.subject.graph else 3]))
    points = points[(points[:, path.column] != path.end) | (np.arange(len(points)) == 0)]
    fallback: Floats | None = None
    usual = claim.subject.typical or 1
    if math.isinf(path.end):
        points[:, path.moves[0].columns] = rounded(points[:, path.column], 3)[:, None]
    for point in map(np.asarray, points):
        values = claim.subject.call(point).values
        value = values[min(observation.element, len(values) - 1)] if len(values) else math.nan
        if observation.trend.kind == "undefined" and not math.isfinite(value):
            return point
        if math.isfinite(value):
            fallback = point if fallback is None else fallback
            is_far = (value - expected) * math.copysign(1, heading) > 1e3 * (usual + abs(expected))
            if is_far if math.isinf(heading) else abs(value - heading) <= abs(value - expected) / 10:
                return point
    return np.asarray(points[0]) if fallback is None else fallback


def _failed(
    context: CheckContext, claim: LimitClaim, observation: LimitObservation, lines: list[str]
) -> Result:
    path = observation.path
    point = _witness_point(claim, observation)
    moving = {context.space.columns[column].leaf.key for move in path.moves for column in move.columns}
    moved = {key for key in moving if len(context.space.leaves[key].columns) <= len(path.moves[0].columns)}
    return Result(
        Status.failed,
        "\n".join([*lines, reproduce(context, point)]),
        witness={name: value for name, value in context.witness(point).items() if name not in moved},
        picture=picture_of(claim, observation, point),
    )


def _wrong_limit(
    context: CheckContext, claim: LimitClaim, wrong: LimitObservation, seen: list[LimitObservation]
) -> Result:
    trend, course = wrong.trend, _course(claim, wrong.path)
    found, expected = apart(trend.value, wrong.expected)
    wanted = claim.name if claim.name == expected else f"{claim.name} ({expected})"
    headline = {
        "settles": f"tends to {found}, not {wanted}, {course}",
        "oscillates": f"keeps swinging {course}, and does not tend to {wanted}",
        "undefined": f"has no real value {course}, so it does not tend to {wanted}",
    }[trend.kind]
    lines = [f"{name_of(claim, wrong)} {headline}", *_evidence(context, wrong)]
    same_course = [
        s for s in seen if s.agrees and s.element == wrong.element and _course(claim, s.path) == course
    ]
    if same_course and wrong.path.others:
        holds = settings(context.space, rounded(same_course[0].path.point, 3), wrong.path.others)
        lines.append(f"the limit depends on the other arguments: the claim holds near {holds}")
    return _failed(context, claim, wrong, lines)


def _unsure(context: CheckContext, claim: LimitClaim, observation: LimitObservation | None) -> Result:
    headline = f"not shown that {claim.subject.name} tends to {claim.name} as {claim.condition}"
    if observation is None:
        return Result(Status.inconclusive, f"{headline}: {claim.name} has no value on the domain")
    lines = [f"{headline}: it had not settled by the last usable rung", *_evidence(context, observation)]
    lines.append("narrow the other arguments to where it settles sooner, or claim a value with known_value")
    return Result(Status.inconclusive, "\n".join(lines), picture=picture_of(claim, observation))


def _term(claim: LimitClaim, observation: LimitObservation) -> NextTerm | None:
    return next_term(
        claim.subject, observation.path, observation.element, exact=observation.trend.source != "floats"
    )


def _pace(term: NextTerm) -> str:
    if term.order is None or math.isinf(term.order):
        return "like no single power" if term.order is None else "faster than any power"
    return f"with order {term.order:.4g}"


def _wrong_approach(
    context: CheckContext, claim: LimitClaim, agreed: list[LimitObservation]
) -> Result | None:
    """At an end or a tie the term may vanish, so there only a wrong side or a slower pace counts."""
    measured = 0
    for observation in agreed:
        if not math.isfinite(observation.expected) or (term := _term(claim, observation)) is None:
            continue
        measured += observation.path.ordinary
        start = f"{name_of(claim, observation)} tends to {claim.name} {_course(claim, observation.path)}, but"
        if claim.side and term.side not in (claim.side, 0):
            headline = f"{start} {_SIDES[term.side]}, not {_SIDES[claim.side]}"
        elif claim.order and _has_other_order(term, claim.order, observation.path.ordinary):
            pace = _SIDES[0] if term.side == 0 else _pace(term)
            headline = f"{start} {pace}, not with order {claim.order:g}"
        else:
            continue
        others = settings(context.space, observation.path.point, observation.path.others)
        lines = [headline, *_about_next_term(claim, observation, term)]
        lines += [f"for {others}"] if others not in lines[-1] else []
        return _failed(context, claim, observation, lines)
    if measured:
        return None
    finding = f"{claim.subject.name} tends to {claim.name} as {claim.condition}"
    return Result(Status.inconclusive, f"{finding}, but the gap to it could not be measured")


def _has_other_order(term: NextTerm, order: float, ordinary: bool) -> bool:
    if term.order is None:
        return ordinary
    return term.order < order - term.tolerance or (ordinary and term.order > order + term.tolerance)


def _about_next_term(claim: LimitClaim, observation: LimitObservation, term: NextTerm | None) -> list[str]:
    if term is None or term.side == 0:
        return [] if term is None else ["near the limit, no gap to it is left"]
    path, exact = observation.path, observation.trend.source != "floats"
    line, formula = f"it comes {_SIDES[term.side]}, {_pace(term)}", None
    if math.isfinite(term.coefficient):
        if exact and claim.subject.graph and len(path.moves) == len(path.moves[0].columns) == 1:
            from .symbolic import leading_gap

            formula = leading_gap(claim.subject.graph, path, observation.element, term)
            line += f": the next term is {formula}" if formula else ""
        names = arguments_setting(claim.subject, path, observation.element, term, exact=exact)
        line += f", set by {listed(names)}" if names else ""
    return [line if formula else line + aside(settings(path.context.space, path.point, path.others))]


def _is_proved(
    claim: LimitClaim, estimator: LimitEstimator, moves: Sequence[Move], agreed: list[LimitObservation]
) -> bool:
    graph, expected = estimator.graph, claim.expected.graph
    if graph is None or expected is None or graph.doubt or expected.doubt or claim.side or claim.order:
        return False
    by_side = {tuple(move.side for move in seen.path.moves): seen.path for seen in agreed}
    is_side_open = any(move.side is None and not move.sits for move in moves)
    if len(by_side) == 1 and is_side_open and len({seen.path.end for seen in agreed}) > 1:
        return False  # a target that moves may have its other side in the domain for values not tried
    from .proof import proves

    return all(proves(graph, expected, path) for path in by_side.values())


def _shown(
    context: CheckContext,
    claim: LimitClaim,
    estimator: LimitEstimator,
    agreed: list[LimitObservation],
    proved: bool,
) -> Result:
    first = agreed[0]
    sources = {observation.trend.source for observation in agreed}
    count = len({observation.path.point.tobytes() for observation in agreed})
    draws = f" for {count} sets of the other arguments" if first.path.others else ""
    lines = [f"{claim.subject.name} tends to {claim.name} as {claim.condition}"]
    if math.isfinite(first.expected):
        lines += _about_next_term(claim, first, _term(claim, first))
    if proved:
        lines.append(f"proved from its leading terms, and seen in exact arithmetic{draws}")
    elif "floats" in sources:
        reach = f", up to {first.trend.rungs[-1][0]}" if first.trend.rungs else ""
        error = max(observation.trend.error for observation in agreed)
        lines += [
            f"seen{draws}{reach}" + (f", to within {error:.1g}" if error else ""),
            _floats_only(context),
        ]
    elif "sympy" in sources:
        lines.append(f"symbolic only: sympy finds it{draws}, where it moves too slowly for numbers to tell")
    else:
        lines.append(f"seen in exact arithmetic{draws}")
        if estimator.graph and estimator.graph.doubt:
            lines.append(f"not proved, since {estimator.graph.doubt}")
    return Result(
        Status.passed,
        "\n".join(lines),
        proved=proved,
        picture=picture_of(claim, first),
        details={"traced": estimator.graph is not None},
    )
