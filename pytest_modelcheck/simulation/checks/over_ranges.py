"""A claim over ranges of truths: it is judged at each of several, the most suspect first."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeVar

from ...domains import Choice, Range
from ...errors import DeclarationError
from ...result import Band, Picture, Result, Series, Status, Table
from ..data.truths import Point, point_text
from ..decision.rule import LOOKS
from ..decision.truths import Place, nearer, opening_places, spread
from ..declaration import StudyDeclaration
from ..engine.sampler import Sampler, Stop, Workload
from ..engine.workers import WorkerDied
from .diagnosis import worker_died
from .wording import figure

Found = TypeVar("Found")

_SCOUTS = 32  # truths that get a glance; the worst of them is judged in full
_CLOSER_LOOKS = 2  # truths near the worst one, each at half the distance of the one before
_MOST_LISTED = 12


def _truths_judged(study: StudyDeclaration) -> int:
    """About how many truths get a full verdict."""
    levels = _levels(study)
    return int(min(len(opening_places(levels)) + 1 + _CLOSER_LOOKS, math.prod(levels)))


def truths_looked_at(study: StudyDeclaration) -> int:
    """Those that get only a glance count too, since the choice among them favours a false alarm."""
    return int(min(_truths_judged(study) + _SCOUTS, math.prod(_levels(study))))


def over_all_truths(study: StudyDeclaration, workload: Workload) -> Workload:
    """What a pass takes in all, given what it takes at one truth."""
    if not study.ranges:
        return workload
    truths, looser = _truths_judged(study), workload.looser
    glances = (truths_looked_at(study) - truths) * LOOKS[0]
    return replace(
        workload,
        fits=truths * workload.fits,
        typical=truths * max(workload.fits, workload.typical) + glances,
        looser=None if looser is None else lambda fits: looser((fits - glances) // truths),
    )


@dataclass
class TruthSearch:
    """`judge` gives the verdict at one truth. `glance` is a cheap measure of how bad it looks, or None."""

    sampler: Sampler
    n: int
    judge: Callable[[Sampler, int], Result]
    glance: Callable[[Sampler, int], float | None]
    results: dict[Point, Result] = field(default_factory=dict)
    places: dict[Point, Place] = field(default_factory=dict)

    def run(self) -> Result:
        try:
            for place in self._worst_first():
                self._try(place)
            for _ in range(_CLOSER_LOOKS if len(self.places) > 1 else 0):
                self._try(nearer(self.places[self._worst], list(self.places.values())))
        except Stop as stop:
            return stop.result
        return self._summary()

    def _worst_first(self) -> list[Place]:
        study = self.sampler.study
        opening, scouts = opening_places(_levels(study)), spread(study.range_count, _SCOUTS)
        looks: dict[Point, float] = {}
        for place in [*opening, *scouts]:
            if (point := study.point_at(place)) not in looks:
                if (look := self._at(point, self.glance)) is None:
                    return opening
                looks[point] = look

        def badness(place: Place) -> float:
            return looks[study.point_at(place)]

        return sorted([*opening, max(scouts, key=badness)], key=badness, reverse=True)

    def _try(self, place: Place) -> None:
        if (point := self.sampler.study.point_at(place)) not in self.results:
            result = self._at(point, self.judge)
            if result.status is Status.failed:
                raise Stop(self._placed(result, point))
            self.results[point], self.places[point] = result, place

    def _at(self, point: Point, work: Callable[[Sampler, int], Found]) -> Found:
        pinned = self.sampler.at(point)
        self.sampler.so_far = lambda: self._placed(pinned.interim(), point)
        try:
            return work(pinned, self.n)
        except Stop as stop:
            raise Stop(self._placed(stop.result, point)) from None
        except WorkerDied as death:
            raise Stop(self._placed(worker_died(pinned, death), point)) from None
        except DeclarationError as error:
            raise DeclarationError(f"At {point_text(point)}: {error}") from error.__cause__

    @property
    def _worst(self) -> Point:
        return max(self.results, key=lambda point: (not self.results[point], _used(self.results[point])))

    def _placed(self, result: Result, point: Point) -> Result:
        """The result at one truth, as that of the whole check."""
        lines = [f"at {point_text(point)}, {result.message or 'nothing is shown yet'}"]
        if passed := [each for each, found in self.results.items() if found.status is Status.passed]:
            lines.append(f"it holds at {_listed(passed)}")
        witness = result.witness or self.sampler.at(point).witness(self.n, 0)
        details = {**result.details, "truth": dict(point)}
        return replace(result, message="\n".join(lines), witness=witness, details=details)

    def _summary(self) -> Result:
        worst = self._worst
        result = self.results[worst]
        if result.status is not Status.passed:
            return self._placed(result, worst)
        points = sorted(self.results, key=self.places.__getitem__)
        finding, *evidence = result.message.splitlines()
        lines = [
            f"the claim holds at each of {len(points)} truths; at the worst, {point_text(worst)}, {finding}",
            *evidence,
            f"tried {_listed(points)}",
        ]
        used = [_used(self.results[point]) for point in points]
        rows = [[point_text(point), f"{share:.0%}"] for point, share in zip(points, used, strict=True)]
        return replace(
            result,
            message="\n".join(lines),
            fits=sum(each.fits for each in self.results.values()),
            picture=_picture(points, used),
            table=Table(["truth", "tolerance used"], rows),
            details={**result.details, "truth": dict(worst), "truths": [dict(point) for point in points]},
        )


def _levels(study: StudyDeclaration) -> list[float]:
    return [_count_values(domain) for domain in study.ranges.values()]


def _count_values(domain: Range | Choice) -> float:
    if isinstance(domain, Choice):
        return len(domain.values)
    return domain.high - domain.low + 1 if domain.integer else math.inf


def _used(result: Result) -> float:
    return float(result.details.get("tolerance_used", 0))


def _listed(points: list[Point]) -> str:
    more = f" and {len(points) - _MOST_LISTED} more" if len(points) > _MOST_LISTED else ""
    if (numbers := _numbers(points)) is not None:
        return f"{points[0][0][0]} = {', '.join(map(figure, sorted(numbers)[:_MOST_LISTED]))}{more}"
    return "; ".join(map(point_text, points[:_MOST_LISTED])) + more


def _numbers(points: list[Point]) -> list[float] | None:
    """The values of the one range, if there is one and it is of numbers."""
    values = [value for point in points for _, value in point]
    return values if len(values) == len(points) and all(type(v) in (int, float) for v in values) else None


def _picture(points: list[Point], used: list[float]) -> Picture:
    label, bands = "share of the tolerance used", [Band("allowed", 0, 1)]
    if (numbers := _numbers(points)) is not None:
        return Picture(points[0][0][0], label, [Series("truths tried", numbers, used, "points")], bands)
    series = Series("truths tried", list(range(len(points))), used, "points")
    return Picture("", label, [series], bands, categories=list(map(point_text, points)))
