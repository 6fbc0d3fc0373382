"""What is seen along each path, and whether it agrees with the claim."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..evaluator import Evaluator
from ..frontends.verification import disagreements
from ..graph import balls
from ..graph.floats import Floats
from ..noise import NOISES_FORGIVEN, Noise
from ..outputs import widened
from . import exact_ladder, float_ladder, float_trend
from .paths import Path
from .trend import Trend

_SYMPY_SECONDS, _MOST_SYMPY_FAILURES = 1.0, 2
# Steps at which a graph is compared with the function: a few, or all the way if the graph is in doubt.
_NEAR_STEPS = np.array([14.0, 1414.0])
_ALL_STEPS = 1.414 * 10.0 ** np.array([1, 3, 5, 7, 9, 12, 15, 18, 24, 36, 72])
# On floats a claim is refuted when it is off by this many times the error, and undecided when it is nearer.
_CLEARLY_OFF = 25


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
    atol: float = 0.0


@dataclass(frozen=True)
class LimitObservation:
    """What one output does along one path. `agrees` is None where that could not be told."""

    path: Path
    element: int
    trend: Trend
    expected: float
    agrees: bool | None


class LimitEstimator:
    """Finds trends by the best means that works: exact arithmetic, then sympy, then floats."""

    def __init__(self, subject: Evaluator, paths: Sequence[Path]) -> None:
        self.subject = subject
        self.graph = subject.graph if self._graph_holds(paths) else None
        self._noise = Noise(paths[0].context, subject)
        self._sympy_failures = 0

    def _graph_holds(self, paths: Sequence[Path]) -> bool:
        """The trace was checked inside the domain, and a limit may lie outside it."""
        graph, moves = self.subject.graph, paths[0].moves
        if graph is None or any(
            move.target.graph is None or graph.assumed & {*move.columns} for move in moves
        ):
            return False
        tried, steps = (paths, _ALL_STEPS) if graph.doubt else (paths[:2], _NEAR_STEPS)
        points = np.concatenate([path.at(steps) for path in tried])
        return not disagreements(graph, points, self.subject.values(points, "real"), ordinary=False).any()

    def trends(self, path: Path) -> list[Trend]:
        if self.graph is None:
            return self._in_floats(path)
        trends = exact_ladder.trends(self.subject, path)
        return [
            self._second_opinion(path, element) if trend.kind == "unsettled" and path.ordinary else trend
            for element, trend in enumerate(trends)
        ]

    def _in_floats(self, path: Path) -> list[Trend]:
        ladders = float_ladder.ladders(self.subject, path)
        return [float_trend.trend(ladder, self._noise, element) for element, ladder in enumerate(ladders)]

    def _second_opinion(self, path: Path, element: int) -> Trend:
        from .symbolic import pinned_limit

        assert self.graph is not None
        if self._sympy_failures < _MOST_SYMPY_FAILURES:
            value = pinned_limit(self.graph, path, element, _SYMPY_SECONDS)
            if value is not None:
                return Trend("settles", value, source="sympy")
            self._sympy_failures += 1
        trend = self._in_floats(path)[element]
        # Floats stop far short of the exact ladder, so they cannot overrule it on slow growth.
        return (
            trend
            if trend.kind == "settles" and math.isfinite(trend.value)
            else replace(trend, kind="unsettled")
        )


def observations_along(claim: LimitClaim, estimator: LimitEstimator, path: Path) -> list[LimitObservation]:
    expected = _expected_at(claim, estimator, path.point)
    if np.isnan(expected).all():
        return []  # nothing is claimed here
    trends = estimator.trends(path)
    values = widened(expected, len(trends))[0].tolist()
    return [
        LimitObservation(path, element, trend, value, _agrees(claim, estimator, path, element, trend, value))
        for element, (trend, value) in enumerate(zip(trends, values, strict=False))
    ]


def _expected_at(claim: LimitClaim, estimator: LimitEstimator, point: Floats) -> Floats:
    """At the numbers that the ladder is given: decimals in exact arithmetic, and else floats of its dtype."""
    point = point if estimator.graph else claim.subject.rounded(point)
    if graph := claim.expected.sound_graph:
        values = np.array([[balls.to_float(ball) for ball in balls.at_point(graph, point)]])
        if not np.isnan(values).all():
            return values
    return claim.expected.values(point[None], "real")


def _agrees(
    claim: LimitClaim, estimator: LimitEstimator, path: Path, element: int, trend: Trend, expected: float
) -> bool | None:
    if trend.kind == "unsettled" or math.isnan(expected) or (trend.kind == "undefined" and not path.ordinary):
        return None  # a model with no value at a tie or an end is for `finite` to report
    graph = estimator.graph if trend.source == "exact" else None
    if trend.kind != "settles":
        return None if trend.source == "floats" and not path.ordinary else False
    gap = 0 if trend.value == expected else abs(trend.value - expected)
    allowed = _tolerance(claim, expected) + trend.error
    if gap <= allowed:
        return True
    if graph is None:
        return None if gap <= allowed + _CLEARLY_OFF * trend.error else False
    if math.isfinite(gap) and gap <= allowed + exact_ladder.rounding_of_constants(graph, path, element):
        return True
    return None if exact_ladder.is_still_turning(graph, path, element) else False


def _tolerance(claim: LimitClaim, expected: float) -> float:
    """What the claim allows, and the rounding of the expected value if that is known only on floats."""
    if not math.isfinite(expected):
        return 0.0
    rounding = NOISES_FORGIVEN * claim.expected.rounding if claim.expected.sound_graph is None else 0
    return max(claim.rtol, rounding) * abs(expected) + claim.atol + sys.float_info.min


def name_of(claim: LimitClaim, observation: LimitObservation) -> str:
    return claim.subject.name if claim.subject.width == 1 else f"{claim.subject.name}[{observation.element}]"
