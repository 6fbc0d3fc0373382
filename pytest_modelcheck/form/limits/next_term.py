"""The next-to-leading term: from which side, and how fast, a model comes to its limit."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from flint import arb, ctx

from ..evaluator import Evaluator
from ..graph import balls
from .float_ladder import RATIO, ladders
from .paths import Path

_EXPONENTS = (64, 32, 16, 8, 4, 3, 2, 1.5, 1, 0.5, 0, -1, -2)
_BITS = 1536


@dataclass(frozen=True)
class NextTerm:
    """The gap to the limit is about `coefficient` · distance^`order`, with `order` good to `tolerance`.

    `side` is 1 from above, -1 from below, 0 for no gap and None for both. `order` is inf for a gap that
    shrinks faster than any power, and None for one that follows no power.
    """

    side: int | None
    order: float | None = math.inf
    coefficient: float = math.nan
    tolerance: float = 1e-4

    def is_like(self, other: "NextTerm") -> bool:
        same_order = self.order == other.order or abs((self.order or 0) - (other.order or 0)) < self.tolerance
        return same_order and not abs(self.coefficient - other.coefficient) > self.tolerance * abs(
            self.coefficient
        )


def next_term(subject: Evaluator, path: Path, element: int, *, exact: bool) -> NextTerm | None:
    """Measured from the change between rungs, which needs no value for the limit. None if nothing shows."""
    return _exactly(subject, path, element) if exact else _in_floats(subject, path, element)


def _exactly(subject: Evaluator, path: Path, element: int) -> NextTerm | None:
    graph = subject.graph
    assert graph is not None
    found: list[tuple[float, arb]] = []
    is_hidden = False
    with ctx.workprec(_BITS):
        for exponent in _EXPONENTS:
            near, far = (
                arb(balls.evaluate(graph, path.exactly(exponent, factor))[element]) for factor in (1, 2)
            )
            change = near - far
            if change.is_finite() and change.rel_accuracy_bits() > 30 and not change.is_zero():
                found.append((exponent, change))
            elif change.is_zero() and not found:
                return NextTerm(0)
            elif not found:
                is_hidden |= bool(abs(change) < arb(10) ** -200 * (abs(near) + 1))
            if len(found) == 3 or (found and found[0][0] < 8):
                break
        if not found:
            return NextTerm(0) if is_hidden else None
        sides = {1 if change > 0 else -1 for _, change in found}
        side = sides.pop() if len(sides) == 1 else None
        if len(found) < 3:
            return NextTerm(side) if is_hidden else None
        slopes = [(abs(b / a).log() / arb(10).log()) / (j - k) for (j, a), (k, b) in pairwise(found)]
        if slopes[0] > 1.5 * slopes[1] > 1:
            return NextTerm(side)
        if not abs(slopes[0] - slopes[1]) < 1e-4 * slopes[0] or side is None:
            return NextTerm(side, None)
        exponent, change = found[0]
        order = (
            slopes[0]
            if abs(float(slopes[0]) - round(float(slopes[0]), 3)) > 1e-9
            else arb(str(round(float(slopes[0]), 3)))
        )
        scale = (arb(2).sqrt() * arb(10) ** exponent) ** order / (1 - arb(2) ** -order)
        return NextTerm(side, float(order), float(change * scale))


def _in_floats(subject: Evaluator, path: Path, element: int) -> NextTerm | None:
    ladder = ladders(subject, path)[element]
    changes = -np.diff(ladder.values)
    is_fine = np.isclose(ladder.steps[1:], RATIO * ladder.steps[:-1])
    noise = max(1e-11 * np.abs(ladder.values[-1:]).sum(), 1e3 * ladder.noise, 1e-290)
    clear = np.flatnonzero((np.abs(changes) > noise) & is_fine)[-3:]
    if not len(clear):
        return NextTerm(0) if len(changes) and not changes.any() else None
    side = int(np.sign(changes[clear[-1]]))
    if len(clear) < 3:
        return NextTerm(side)
    distances = (
        1 / np.abs(ladder.places[clear]) if math.isinf(path.end) else np.abs(ladder.places[clear] - path.end)
    )
    slopes = np.diff(np.log(np.abs(changes[clear]))) / np.diff(np.log(distances))
    if slopes[1] > 1.5 * abs(slopes[0]):
        return NextTerm(side)
    if len(set(np.sign(changes[clear]))) > 1:
        return NextTerm(None, None)
    if abs(slopes[1] - slopes[0]) > 0.02:
        return NextTerm(side, None)
    order = round(float(slopes[1]), 2)
    return NextTerm(side, order, changes[clear[-1]] / distances[-1] ** order / (1 - RATIO**-order), 0.02)


def arguments_setting(
    subject: Evaluator, path: Path, element: int, term: NextTerm, *, exact: bool
) -> list[str]:
    """The arguments that change the term."""
    context, names = path.context, []
    moving = {column for move in path.moves for column in move.columns}
    for leaf in list(context.space.leaves.values())[:12]:
        columns = [c for c in leaf.columns if c not in moving and not context.box.nominal[c]]
        if columns and (
            context.box.free[columns].any() or leaf.key.partition(".")[0] in context.model.declared
        ):
            point = path.point.copy()
            point[columns] += np.where(
                context.box.integer[columns], 1, point[columns] * 0.1 + (point[columns] == 0) * 0.1
            )
            other = next_term(subject, replace(path, point=point), element, exact=exact)
            if other is not None and not term.is_like(other):
                names.append(context.space.short_name(leaf.key))
    return names
