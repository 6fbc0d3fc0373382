"""Judge a claimed limit along every path, and say what was seen."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...result import Result, Status
from ..graph.floats import Floats
from ..scope import Scope
from ..search.witness import rounded
from ..wording import apart, aside, listed, settings
from .next_term import NextTerm, next_term, setters
from .paths import Path
from .picture import picture_of
from .sightings import Climber, LimitClaim, Sighting, name_of, sightings_along

_SIDES = {1: "from above", -1: "from below", 0: "with no gap left", None: "from both sides by turns"}


def judge_limit(scope: Scope, claim: LimitClaim, paths: Sequence[Path]) -> Result:
    climber = Climber(claim.subject, paths)
    seen: list[Sighting] = []
    for path in paths:
        sightings = sightings_along(claim, climber, path)
        if wrong := next((sighting for sighting in sightings if sighting.agrees is False), None):
            return _wrong_limit(scope, claim, _with_round_numbers(claim, climber, wrong), seen)
        seen += sightings
    agreed = [sighting for sighting in seen if sighting.agrees]
    unsure = next((sighting for sighting in seen if sighting.agrees is None and sighting.path.ordinary), None)
    if unsure or not agreed:
        return _unsure(scope, claim, unsure)
    if (claim.side or claim.order) and (objection := _wrong_approach(scope, claim, agreed)) is not None:
        return objection
    return _shown(scope, claim, climber, agreed)


def _with_round_numbers(claim: LimitClaim, climber: Climber, wrong: Sighting) -> Sighting:
    path, scope = wrong.path, wrong.path.scope
    for digits in (1, 2, 4) if wrong.trend.source != "sympy" else ():
        point = np.where(scope.box.smooth, rounded(path.point, digits), path.point)
        simpler = replace(path, point=point, ordinary=path.ordinary)
        is_allowed = scope.box.contains(point).all() and scope.allows(point[None], "real").all()
        keeps_course = math.isinf(path.end) or simpler.end == path.end or not scope.conditions
        if is_allowed and keeps_course:
            for sighting in sightings_along(claim, climber, simpler):
                if sighting.agrees is False and sighting.trend.kind == wrong.trend.kind:
                    return sighting
    return wrong


def _course(claim: LimitClaim, path: Path) -> str:
    side = {None: "", -1: " from the left", 1: " from the right"}[
        None if math.isinf(path.end) else path.moves[0].side
    ]
    return f"as {claim.condition}{side}"


def _evidence(scope: Scope, sighting: Sighting) -> list[str]:
    path, trend = sighting.path, sighting.trend
    argument = scope.space.short_name(scope.space.columns[path.column].leaf.key)
    argument = argument if len(path.moves[0].columns) > 1 else scope.space.columns[path.column].name
    rungs = ", ".join(f"{argument} = {place} gives {value}" for place, value in trend.rungs)
    others = settings(scope.space, path.point, path.others)
    lines = [rungs + aside(others) if rungs else f"for {others}" if others else ""]
    if trend.source == "sympy":
        lines.append("symbolic only: it moves too slowly for numbers to tell, so this rests on sympy")
    elif trend.source == "floats":
        lines.append(_floats_only(scope))
    return [line for line in lines if line]


def _floats_only(scope: Scope) -> str:
    return (
        scope.caveats()[0]
        if scope.subject.graph is None
        else "checked on floats: exact arithmetic does not reach"
    )


def _telling_point(claim: LimitClaim, sighting: Sighting) -> Floats:
    """The first point of the path at which the function itself shows where it is heading."""
    path, heading, expected = sighting.path, sighting.trend.value, sighting.expected
    points = path.at(10.0 ** np.array([4, 6, 8, 12, 16, 32, 64, 2, 1][: 9 if claim.subject.graph else 3]))
    points = points[(points[:, path.column] != path.end) | (np.arange(len(points)) == 0)]
    fallback: Floats | None = None
    usual = claim.subject.typical or 1
    if math.isinf(path.end):
        points[:, path.moves[0].columns] = rounded(points[:, path.column], 3)[:, None]
    for point in map(np.asarray, points):
        values = claim.subject.call(point).values
        value = values[min(sighting.element, len(values) - 1)] if len(values) else math.nan
        if sighting.trend.kind == "undefined" and not math.isfinite(value):
            return point
        if math.isfinite(value):
            fallback = point if fallback is None else fallback
            is_far = (value - expected) * math.copysign(1, heading) > 1e3 * (usual + abs(expected))
            if is_far if math.isinf(heading) else abs(value - heading) <= abs(value - expected) / 10:
                return point
    return np.asarray(points[0]) if fallback is None else fallback


def _failed(scope: Scope, claim: LimitClaim, sighting: Sighting, lines: list[str]) -> Result:
    path = sighting.path
    point = _telling_point(claim, sighting)
    moving = {scope.space.columns[column].leaf.key for move in path.moves for column in move.columns}
    whole = {key for key in moving if len(scope.space.leaves[key].columns) <= len(path.moves[0].columns)}
    return Result(
        Status.failed,
        "\n".join([*lines, scope.reproduce(point)]),
        witness={name: value for name, value in scope.witness(point).items() if name not in whole},
        picture=picture_of(claim, sighting, point),
    )


def _wrong_limit(scope: Scope, claim: LimitClaim, wrong: Sighting, seen: list[Sighting]) -> Result:
    trend, course = wrong.trend, _course(claim, wrong.path)
    found, expected = apart(trend.value, wrong.expected)
    wanted = claim.name if claim.name == expected else f"{claim.name} ({expected})"
    headline = {
        "settles": f"tends to {found}, not {wanted}, {course}",
        "oscillates": f"keeps swinging {course}, and does not tend to {wanted}",
        "undefined": f"has no real value {course}, so it does not tend to {wanted}",
    }[trend.kind]
    lines = [f"{name_of(claim, wrong)} {headline}", *_evidence(scope, wrong)]
    same_course = [
        s for s in seen if s.agrees and s.element == wrong.element and _course(claim, s.path) == course
    ]
    if same_course and wrong.path.others:
        holds = settings(scope.space, rounded(same_course[0].path.point, 3), wrong.path.others)
        lines.append(f"the limit depends on the other arguments: the claim holds near {holds}")
    return _failed(scope, claim, wrong, lines)


def _unsure(scope: Scope, claim: LimitClaim, sighting: Sighting | None) -> Result:
    headline = f"not shown that {claim.subject.name} tends to {claim.name} as {claim.condition}"
    if sighting is None:
        return Result(Status.inconclusive, f"{headline}: {claim.name} has no value on the domain")
    lines = [f"{headline}: it had not settled by the last usable rung", *_evidence(scope, sighting)]
    lines.append("narrow the other arguments to where it settles sooner, or claim a value with known_value")
    return Result(Status.inconclusive, "\n".join(lines), picture=picture_of(claim, sighting))


def _term(claim: LimitClaim, sighting: Sighting) -> NextTerm | None:
    return next_term(claim.subject, sighting.path, sighting.element, exact=sighting.trend.source != "floats")


def _pace(term: NextTerm) -> str:
    if term.order is None or math.isinf(term.order):
        return "like no single power" if term.order is None else "faster than any power"
    return f"with order {term.order:.4g}"


def _wrong_approach(scope: Scope, claim: LimitClaim, agreed: list[Sighting]) -> Result | None:
    """At an end or a tie the term may vanish, so there only a wrong side or a slower pace counts."""
    measured = 0
    for sighting in agreed:
        if not math.isfinite(sighting.expected) or (term := _term(claim, sighting)) is None:
            continue
        measured += sighting.path.ordinary
        start = f"{name_of(claim, sighting)} tends to {claim.name} {_course(claim, sighting.path)}, but"
        if claim.side and term.side not in (claim.side, 0):
            headline = f"{start} {_SIDES[term.side]}, not {_SIDES[claim.side]}"
        elif claim.order and _has_other_order(term, claim.order, sighting.path.ordinary):
            pace = _SIDES[0] if term.side == 0 else _pace(term)
            headline = f"{start} {pace}, not with order {claim.order:g}"
        else:
            continue
        others = settings(scope.space, sighting.path.point, sighting.path.others)
        lines = [headline, *_about_next_term(claim, sighting, term)]
        lines += [f"for {others}"] if others not in lines[-1] else []
        return _failed(scope, claim, sighting, lines)
    if measured:
        return None
    finding = f"{claim.subject.name} tends to {claim.name} as {claim.condition}"
    return Result(Status.inconclusive, f"{finding}, but the gap to it could not be measured")


def _has_other_order(term: NextTerm, order: float, ordinary: bool) -> bool:
    if term.order is None:
        return ordinary
    return term.order < order - term.tolerance or (ordinary and term.order > order + term.tolerance)


def _about_next_term(claim: LimitClaim, sighting: Sighting, term: NextTerm | None) -> list[str]:
    if term is None or term.side == 0:
        return [] if term is None else ["near the limit, no gap to it is left"]
    path, exact = sighting.path, sighting.trend.source != "floats"
    line, formula = f"it comes {_SIDES[term.side]}, {_pace(term)}", None
    if math.isfinite(term.coefficient):
        if exact and claim.subject.graph and len(path.moves) == len(path.moves[0].columns) == 1:
            from .symbolic import leading_gap

            formula = leading_gap(claim.subject.graph, path, sighting.element, term)
            line += f": the next term is {formula}" if formula else ""
        names = setters(claim.subject, path, sighting.element, term, exact=exact)
        line += f", set by {listed(names)}" if names else ""
    return [line if formula else line + aside(settings(path.scope.space, path.point, path.others))]


def _shown(scope: Scope, claim: LimitClaim, climber: Climber, agreed: list[Sighting]) -> Result:
    first = agreed[0]
    sources = {sighting.trend.source for sighting in agreed}
    proved = False
    if climber.graph and claim.expected.graph and sources == {"exact"} and not (claim.side or claim.order):
        from .symbolic import proves

        by_side = {tuple(move.side for move in s.path.moves): s.path for s in agreed}
        proved = proves(climber.graph, claim.expected.graph, list(by_side.values()))
    count = len({sighting.path.point.tobytes() for sighting in agreed})
    draws = f" for {count} sets of the other arguments" if first.path.others else ""
    lines = [f"{claim.subject.name} tends to {claim.name} as {claim.condition}"]
    if math.isfinite(first.expected):
        lines += _about_next_term(claim, first, _term(claim, first))
    if "floats" in sources:
        lines += [
            f"seen{draws}, up to {first.trend.rungs[-1][0]}" if first.trend.rungs else "",
            _floats_only(scope),
        ]
    elif "sympy" in sources:
        lines.append(f"symbolic only: sympy finds it{draws}, where it moves too slowly for numbers to tell")
    else:
        lines.append(f"seen in exact arithmetic{draws}" + (", and proved by sympy" if proved else ""))
    return Result(
        Status.passed,
        "\n".join(filter(None, lines)),
        proved=proved,
        picture=picture_of(claim, first),
        details={"traced": climber.graph is not None},
    )
