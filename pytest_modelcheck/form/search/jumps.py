"""Whether a model jumps at a crossing, and two short points that show it."""

import numpy as np

from ..evaluator import Mode
from ..graph import balls, floats
from ..graph.floats import Floats
from ..graph.node import Graph
from ..messages import apart
from ..noise import NOISES_FORGIVEN
from .claim import Claim, Forgiven
from .crossings import Crossings
from .witness import rounded
from .wording import Breach, Finding, Wording

# Places on the line through a crossing, in its own width. The inner four span it, and the outer two show
# how much the model moves by itself over a much longer step.
_LINE = (-4096, -64, 0, 1, 65, 4097)
_WIDE_LINE = (-1e7, *_LINE[1:-1], 1e7)
_SUDDEN = 1000
# Shares of the output that are no jump. Branches meet only as nearly as their constants are written. Without
# a graph, a loop that ends one iteration sooner makes a lone jump that no measure of noise shows.
_SMALLEST_TRACED, _SMALLEST_UNTRACED = 1e-9, 1e-6
# Crossings of each sort that are looked at closely: the plainest, the largest, and ones that floats hide.
_EXAMINED = 12
# To this many digits of the range, float32 and exact arithmetic agree on the side of an edge.
_CLEAR_OF_EDGE = 4


class JumpFinder:
    """A line has a point at each place of `_LINE` for each crossing, as (places, crossings, columns).

    `formula` is the model's graph in float64, and `switches` are its steps that can jump. Both are None if it
    has no graph. In float32 a branch would switch at another place than it does in exact arithmetic.
    """

    def __init__(
        self, wording: Wording[Claim], formula: Graph | None, switches: Graph | None, atol: float
    ) -> None:
        self._wording, self._claim, self._context = wording, wording.claim, wording.context
        self._formula, self._switches, self._atol = formula, switches, atol
        self._is_narrow = formula is not None and formula is not self._context.subject.graph
        self._noise = self._claim.noises[0]
        self._mode: Mode = "real" if switches is None else "exact"
        self._smallest = _SMALLEST_UNTRACED if switches is None else _SMALLEST_TRACED

    def first_jump(self, found: Crossings) -> Finding | None:
        context = self._context
        line = np.array(found.across(context.box, _LINE))
        line = line[:, np.all([context.allows(points) for points in line], axis=0)]
        if self._switches is not None and line.shape[1]:
            states = np.array([floats.evaluate(self._switches, points) for points in line[1:-1]])
            line = line[:, (states != states[0]).any(axis=(0, 2))]
        if not line.shape[1]:
            return None
        seeming = self._jumps(self._along(line, "fast")).max(axis=1)
        plainest = np.argsort((line[2] != line[3]).sum(axis=1), kind="stable")
        largest = np.argsort(-seeming, kind="stable")
        rows = [row for order in (plainest, largest) for row in order[seeming[order] > 0][:_EXAMINED]]
        if graph := self._formula:
            # Cancellation can hide a jump from floats, where rounding each step differently changes much.
            points = np.concatenate(line[2:4])
            plain = floats.evaluate(graph, points)
            rounding = np.abs(floats.evaluate(graph, points, jitter=context.rng) - plain)
            is_clear = (
                (rounding <= _SMALLEST_TRACED * np.abs(plain)).reshape(2, line.shape[1], -1).all(axis=(0, 2))
            )
            rows += list(context.rng.permutation(np.flatnonzero((seeming == 0) & ~is_clear))[:_EXAMINED])
        for row in dict.fromkeys(rows):
            if (element := self._jumping_output(line[:, [row]])) is not None:
                return self._finding(self._simplified(line[:, [row]], element), element)
        return None

    def _along(self, line: Floats, mode: Mode) -> Floats:
        formula, points = self._formula, line.reshape(-1, line.shape[2])
        if formula is None or not self._is_narrow:
            values = self._context.subject.values(points, mode)
        elif mode == "exact":
            values = np.array([list(map(balls.to_float, balls.at_point(formula, point))) for point in points])
        else:
            values = floats.evaluate(formula, points)
        return values.reshape(*line.shape[:2], -1)

    def _jumps(self, values: Floats) -> Floats:
        """For each crossing and output, the size of a sudden step beyond the noise known so far, or 0."""
        steps, size = np.abs(np.diff(values, axis=0)), np.abs(values).max(axis=0)
        jump, drift = steps[1:-1].max(axis=0), np.maximum(steps[0], steps[-1])
        least = np.maximum(self._claim.excess(0 * size, size), _SMALLEST_TRACED * size)
        least += self._atol + self._noise.underflow(size.shape[1])
        return np.where((jump > _SUDDEN * drift) & (jump > least), jump, 0.0)

    def _jumping_output(self, line: Floats) -> int | None:
        """The output that jumps on a line through one crossing, if any does."""
        if self._mode == "exact":
            # An exact value may take seconds, so the outer points wait until the inner ones differ.
            inner = self._along(line[1:-1], "exact")
            if not (np.ptp(inner, axis=0) > self._smallest * np.abs(inner).max(axis=0)).any():
                return None
        values = self._along(line, self._mode)
        jumps, size = self._jumps(values)[0], np.abs(values).max(axis=0)[0]
        if not jumps.any():
            return None
        if self._mode == "real":
            # Rounding makes a saw of tiny jumps, and a real one has a level on each side.
            wide = np.array(Crossings(line[2], line[3]).across(self._context.box, _WIDE_LINE))
            steps = np.abs(np.diff(self._along(wide, "real")[:, 0], axis=0))
            jumps = jumps * (steps[1:-1].max(axis=0) > 10 * np.maximum(steps[0], steps[-1]))[: len(jumps)]
        is_real = jumps > self._smallest * size
        if is_real.any():
            needed = (jumps * is_real - self._atol)[: self._noise.width] / NOISES_FORGIVEN
            # On the edge, float32 may take the other branch, and the jump would pass for its error.
            point = self._widened(line, 10.0**-_CLEAR_OF_EDGE)[0, 0] if self._is_narrow else line[2, 0]
            is_real[: len(needed)] &= needed > self._noise.at(point, enough=needed)
        if is_real.any():
            return int((jumps * is_real).argmax())
        worst = int(jumps.argmax())
        share = jumps[worst] / max(size[worst], jumps[worst], 5e-324)
        self._claim.forgiven = max(self._claim.forgiven, Forgiven(float(share), float(jumps[worst])))
        return None

    def _widened(self, line: Floats, share: float) -> Floats:
        """The line with its outer places at that share of the range from the crossing."""
        box, step, wide = self._context.box, line[3] - line[2], line.copy()
        step *= share / np.abs(step / np.where(box.free, box.scale(line[2]), 1)).max()
        wide[0], wide[-1] = box.snap(line[2] - step), box.snap(line[3] + step)
        return wide

    def _is_allowed(self, points: Floats) -> bool:
        return bool(self._context.box.contains(points).all() and self._context.allows(points, "real").all())

    def _simplified(self, line: Floats, element: int) -> Floats:
        """The line along just the column that the jump depends on, if one will do."""
        moved = np.flatnonzero(line[2, 0] != line[3, 0])
        for column in moved[:_EXAMINED] if len(moved) > 1 else ():
            simpler = np.where(np.arange(line.shape[2]) == column, line, line[2])
            if self._is_allowed(simpler[:, 0]) and self._jumping_output(simpler) == element:
                return self._with_round_numbers(simpler, element)
        return self._with_round_numbers(line, element)

    def _with_round_numbers(self, line: Floats, element: int) -> Floats:
        stays = self._context.box.smooth & (line[2, 0] == line[3, 0])
        for digits in (1, 2, 4):
            simpler = np.where(stays, rounded(line[2, 0], digits), line)
            if self._is_allowed(simpler[:, 0]) and self._jumping_output(simpler) == element:
                return simpler
        return line

    def _finding(self, line: Floats, element: int) -> Finding:
        subject = self._context.subject
        true = self._along(line, self._mode)[:, 0, element]
        first = 1 + int(np.abs(np.diff(true))[1:-1].argmax())
        jump = abs(true[first + 1] - true[first])
        axis = int(np.flatnonzero(line[2, 0] != line[3, 0])[0])
        points = []
        for place, outer in ((first, 0), (first + 1, -1)):
            # Step back to a short number, at which the function itself still shows this side's value.
            at = line[place, 0]
            nearby = [self._widened(line, 10.0**-k)[outer, 0] for k in (6, 9, _CLEAR_OF_EDGE)]
            options = [rounded(np.round(p, 15) + 0.0, digits) for digits in (1, 8, 11) for p in (at, *nearby)]
            options = [np.where(line[0, 0] != line[-1, 0], p, at) for p in options]
            usable = (p for p in options if self._is_allowed(p[None]))
            shows = (
                p
                for p in usable
                if abs(subject.values(p[None], "real")[0, element] - true[place]) < jump / 20
            )
            points.append(next(shows, at))
        points.sort(key=lambda point: point[axis])
        stencil = [point[None] for point in points]
        breach = Breach(stencil, [subject.values(block, "real") for block in stencil], element)
        place_text = f"{self._context.space.columns[axis].name} = {round(line[2, 0, axis], 15) + 0.0:.8g}"
        headline = f"{self._wording.name(breach)} jumps by {jump:.3g} at {place_text}"
        return Finding(
            headline, [self._wording.along(points, apart(*breach.values), axis)], points, element, axis
        )
