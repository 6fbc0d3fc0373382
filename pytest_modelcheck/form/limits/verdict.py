"""Judge a claimed limit along every path, and say what was seen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...result import Picture, Result, Series, Status
from ..evaluator import Evaluator
from ..graph.floats import Floats
from ..outputs import widened
from ..scope import Scope
from ..search.witness import rounded
from ..tracing import disagreements
from ..wording import apart, aside, listed, settings
from . import exact_ladder, float_ladder, float_trend
from .next_term import NextTerm, next_term, setters
from .paths import Path
from .trend import Trend

_MOST_ASKED_OF_SYMPY = 4
_SIDES = {1: "from above", -1: "from below", 0: "with no gap left", None: "from both sides by turns"}


@dataclass(frozen=True)
class LimitClaim:
    """`subject` tends to `expected`, which is called `name`, as `condition`."""

    subject: Evaluator
    expected: Evaluator
    name: str
    condition: str
    rtol: float
    side: int | None = None
    order: float | None = None


@dataclass(frozen=True)
class Sighting:
    """What one output does along one path. `agrees` is None where that could not be told."""

    path: Path
    element: int
    trend: Trend
    expected: float
    agrees: bool | None


class Climber:
    """Finds trends by the best means that works: exact arithmetic, then sympy, then floats."""

    def __init__(self, subject: Evaluator, paths: Sequence[Path]) -> None:
        self.subject = subject
        self.graph = subject.graph if self._graph_holds(paths) else None
        self._questions_left = _MOST_ASKED_OF_SYMPY

    def _graph_holds(self, paths: Sequence[Path]) -> bool:
        """The trace was checked inside the domain, and a limit may lie outside it."""
        graph, moves = self.subject.graph, paths[0].moves
        if graph is None or any(
            move.target.graph is None or graph.assumed & {*move.columns} for move in moves
        ):
            return False
        points = np.concatenate([path.at(np.array([14.0, 1414.0])) for path in paths[:2]])
        return not disagreements(graph, points, self.subject.values(points, "real"), ordinary=False).any()

    def trends(self, path: Path) -> list[Trend]:
        if self.graph is None:
            return self._in_floats(path)
        trends = exact_ladder.climb(self.subject, path)
        return [
            self._second_opinion(path, element) if trend.kind == "unsettled" and path.ordinary else trend
            for element, trend in enumerate(trends)
        ]

    def _in_floats(self, path: Path) -> list[Trend]:
        return [
            float_trend.trend(ladder, self.subject.typical)
            for ladder in float_ladder.ladders(self.subject, path)
        ]

    def _second_opinion(self, path: Path, element: int) -> Trend:
        from .symbolic import pinned_limit

        assert self.graph is not None
        if self._questions_left:
            value = pinned_limit(self.graph, path, element, seconds=3)
            if value is not None:
                return Trend("settles", value, source="sympy")
            self._questions_left = max(self._questions_left - 2, 0)
        trend = self._in_floats(path)[element]
        # Floats stop far short of the exact ladder, so they cannot overrule it on slow growth.
        return (
            trend
            if trend.kind == "settles" and math.isfinite(trend.value)
            else replace(trend, kind="unsettled")
        )


def judge_limit(scope: Scope, claim: LimitClaim, paths: Sequence[Path]) -> Result:
    climber = Climber(claim.subject, paths)
    seen: list[Sighting] = []
    for path in paths:
        sightings = _sightings(claim, climber, path)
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


def _sightings(claim: LimitClaim, climber: Climber, path: Path) -> list[Sighting]:
    expected = claim.expected.values(path.point[None], "exact")
    if np.isnan(expected).all():
        expected = claim.expected.values(path.point[None], "real")
    if np.isnan(expected).all():
        return []  # nothing is claimed here
    trends = climber.trends(path)
    values = widened(expected, len(trends))[0].tolist()
    return [
        Sighting(path, element, trend, value, _agrees(claim, climber, path, element, trend, value))
        for element, (trend, value) in enumerate(zip(trends, values, strict=False))
    ]


def _agrees(
    claim: LimitClaim, climber: Climber, path: Path, element: int, trend: Trend, expected: float
) -> bool | None:
    if trend.kind == "unsettled" or math.isnan(expected) or (trend.kind == "undefined" and not path.ordinary):
        return None  # a model with no value at a tie or an end is for `finite` to report
    if trend.kind == "settles":
        gap = 0 if trend.value == expected else abs(trend.value - expected)
        rtol = max(claim.rtol, 1000 * claim.subject.rounding * (claim.subject.rounding > 1e-10))
        allowed = rtol * abs(expected) + 1e-300 if math.isfinite(expected) else 0
        if trend.source == "floats":
            allowed += rtol * claim.subject.typical * (expected == 0) + 4 * trend.error
        if gap <= allowed:
            return True
        if trend.source == "floats" and gap <= allowed + 100 * trend.error:
            return None
        is_slight = climber.graph and trend.source == "exact" and math.isfinite(gap)
        if (
            is_slight
            and climber.graph
            and gap <= allowed + exact_ladder.rounding_of_constants(climber.graph, path, element)
        ):
            return True
    if trend.source == "floats" and not path.ordinary and trend.kind != "settles":
        return None
    is_early = climber.graph and trend.source == "exact" and trend.kind == "settles"
    return (
        None
        if is_early and climber.graph and exact_ladder.is_still_turning(climber.graph, path, element)
        else False
    )


def _with_round_numbers(claim: LimitClaim, climber: Climber, wrong: Sighting) -> Sighting:
    path, scope = wrong.path, wrong.path.scope
    for digits in (1, 2, 4) if wrong.trend.source != "sympy" else ():
        point = np.where(scope.box.smooth, rounded(path.point, digits), path.point)
        simpler = replace(path, point=point, ordinary=path.ordinary)
        is_allowed = scope.box.contains(point).all() and scope.allows(point[None], "real").all()
        keeps_course = math.isinf(path.end) or simpler.end == path.end or not scope.conditions
        if is_allowed and keeps_course:
            for sighting in _sightings(claim, climber, simpler):
                if sighting.agrees is False and sighting.trend.kind == wrong.trend.kind:
                    return sighting
    return wrong


def _name(claim: LimitClaim, sighting: Sighting) -> str:
    return claim.subject.name if claim.subject.width == 1 else f"{claim.subject.name}[{sighting.element}]"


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
    point: Floats
    for point in points:
        values = claim.subject.call(point).values
        value = values[min(sighting.element, len(values) - 1)] if len(values) else math.nan
        if sighting.trend.kind == "undefined" and not math.isfinite(value):
            return point
        if math.isfinite(value):
            fallback = point if fallback is None else fallback
            is_far = (value - expected) * math.copysign(1, heading) > 1 + abs(expected)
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
        picture=_picture(scope, claim, sighting),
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
    lines = [f"{_name(claim, wrong)} {headline}", *_evidence(scope, wrong)]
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
    return Result(Status.inconclusive, "\n".join(lines), picture=_picture(scope, claim, sighting))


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
        start = f"{_name(claim, sighting)} tends to {claim.name} {_course(claim, sighting.path)}, but"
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
        picture=_picture(scope, claim, first),
        details={"traced": climber.graph is not None},
    )


def _picture(scope: Scope, claim: LimitClaim, sighting: Sighting) -> Picture | None:
    path = sighting.path
    is_exact = sighting.trend.source != "floats"
    steps = np.geomspace(
        0.03 if math.isinf(path.end) else 1.5, 1e6 if is_exact else 1e3, 48 if is_exact else 16
    )
    points = path.at(steps)
    y = claim.subject.values(points, "exact" if is_exact else "fast")
    y = y[:, min(sighting.element, y.shape[1] - 1)]
    name = scope.space.columns[path.column].name
    x, label = np.abs(points[:, path.column]), name if path.end > 0 else f"-{name}"
    if math.isfinite(path.end):
        x, label = np.abs(points[:, path.column] - path.end), f"distance of {name} from {path.end:g}"
    keep = (np.abs(y) < 1e100) & (x > 0) & (math.isfinite(path.end) | (points[:, path.column] * path.end > 0))
    if not keep.any():
        return None
    x, y = x[keep], y[keep]
    series = [Series(_name(claim, sighting), x.tolist(), y.tolist())]
    if math.isfinite(sighting.expected):
        series.append(Series("claimed limit", [x.min(), x.max()], [sighting.expected] * 2, "reference"))
    is_steep = y.min() > 0 and y.max() > 1e3 * np.median(y) and sighting.expected > 0
    return Picture(
        label, _name(claim, sighting), series, x_scale="log", y_scale="log" if is_steep else "linear"
    )
