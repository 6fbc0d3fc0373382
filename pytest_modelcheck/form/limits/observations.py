"""What is seen along each path, and whether it agrees with the claim."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..evaluator import Evaluator
from ..frontends.python.tracing import disagreements
from ..outputs import widened
from . import exact_ladder, float_ladder, float_trend
from .paths import Path
from .trend import Trend

_MOST_ASKED_OF_SYMPY = 4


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
        trends = exact_ladder.trends(self.subject, path)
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


def observations_along(claim: LimitClaim, estimator: LimitEstimator, path: Path) -> list[LimitObservation]:
    expected = claim.expected.values(path.point[None], "exact")
    if np.isnan(expected).all():
        expected = claim.expected.values(path.point[None], "real")
    if np.isnan(expected).all():
        return []  # nothing is claimed here
    trends = estimator.trends(path)
    values = widened(expected, len(trends))[0].tolist()
    return [
        LimitObservation(path, element, trend, value, _agrees(claim, estimator, path, element, trend, value))
        for element, (trend, value) in enumerate(zip(trends, values, strict=False))
    ]


def _agrees(
    claim: LimitClaim, estimator: LimitEstimator, path: Path, element: int, trend: Trend, expected: float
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
        is_slight = estimator.graph and trend.source == "exact" and math.isfinite(gap)
        if (
            is_slight
            and estimator.graph
            and gap <= allowed + exact_ladder.rounding_of_constants(estimator.graph, path, element)
        ):
            return True
    if trend.source == "floats" and not path.ordinary and trend.kind != "settles":
        return None
    is_early = estimator.graph and trend.source == "exact" and trend.kind == "settles"
    return (
        None
        if is_early and estimator.graph and exact_ladder.is_still_turning(estimator.graph, path, element)
        else False
    )


def name_of(claim: LimitClaim, observation: LimitObservation) -> str:
    return claim.subject.name if claim.subject.width == 1 else f"{claim.subject.name}[{observation.element}]"
