"""The ways to a limit: values for the other arguments, and a side to come from."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from flint import arb, fmpq

from ...errors import DeclarationError
from ..box import Mask
from ..context import CheckContext
from ..evaluator import Evaluator
from ..graph import balls
from ..graph.ball_rules import Exact
from ..graph.floats import Floats
from ..other_arguments import unusual_points
from ..search.witness import shortened

ORDINARY_DRAWS = 8
# Each path costs much more on a large graph, or with none, so there are fewer unusual ones.
_LARGE_GRAPH, _FEW_DRAWS = 400, 2
# The other arguments stay within these sizes, since the moving one has to become far larger or smaller.
_EXACT_REACH, _FLOAT_REACH = 1e6, 100


@dataclass(frozen=True)
class Move:
    """Columns that go to a target together, or that sit at it all the way. `side` is -1 for left."""

    columns: Sequence[int]
    target: Evaluator
    sits: bool = False
    side: int | None = None


@dataclass(frozen=True)
class Path:
    """`point` holds the other arguments. An `ordinary` path must settle; another can only refute."""

    context: CheckContext
    point: Floats
    moves: Sequence[Move]
    ordinary: bool = True

    @property
    def column(self) -> int:
        return self.moves[0].columns[0]

    @property
    def end(self) -> float:
        return float(self.moves[0].target.call(self.point).values[0])

    @property
    def others(self) -> list[int]:
        moving = {column for move in self.moves for column in move.columns}
        return [int(column) for column in np.flatnonzero(self.context.box.free) if column not in moving]

    def at(self, steps: Floats) -> Floats:
        """A point for each of `steps`: that far out, or 1 / that far from a finite target."""
        box = self.context.box
        points = np.tile(self.point, (len(steps), 1))
        for move in self.moves:
            column = move.columns[0]
            target = move.target.values(points)[:, :1]
            if move.sits:
                points[:, move.columns] = target
            elif np.isinf(target).all():
                start = box.true_low[column] if target[0] > 0 else box.true_high[column]
                far = (start if math.isfinite(start) else 0) + np.sign(target) * steps[:, None]
                points[:, move.columns] = (
                    far if box.smooth[column] or not box.integer[column] else np.ceil(far)
                )
            else:
                width = box.high[column] - box.low[column] or 1
                unit = np.minimum(np.where(target == 0, 1, np.abs(target)), width)
                points[:, move.columns] = target + (move.side or 0) * unit / steps[:, None]
        return points

    def exactly(self, exponent: float, factor: Exact = 1) -> list[Exact]:
        """The inputs at the rung factor · √2 · 10^exponent, at the current precision."""
        rung = rung_at(exponent) * factor
        inputs = [balls.exact(x) for x in self.point.tolist()]
        for move in self.moves:
            assert move.target.graph is not None
            target = balls.evaluate(move.target.graph, inputs)[0]
            if not move.sits and abs(arb(target)) > 1e308:
                is_integer = self.context.box.integer[move.columns[0]] and 0 <= exponent <= 256
                target = (_integer_near(exponent, rung) if is_integer else rung) * (1 if target > 0 else -1)
            elif not move.sits:
                target = target + (move.side or 0) / rung
            for column in move.columns:
                inputs[column] = target
        return inputs


def rung_at(exponent: float) -> arb:
    """The factor √2 keeps a periodic model from meeting the same phase at each rung."""
    return arb(2).sqrt() * arb(10) ** (int(exponent) if exponent % 1 == 0 else arb(exponent))


def _integer_near(exponent: float, rung: arb) -> fmpq:
    """An integer near the rung, odd and even by turns."""
    mantissa, shift = rung.mid().man_exp()
    near = int(mantissa) << int(shift) if shift >= 0 else int(mantissa) >> int(-shift)
    return fmpq(near + (near + int(exponent).bit_length()) % 2)


def paths_to(
    context: CheckContext, moves: Sequence[Move], keeps: Callable[[Floats], Mask] | None = None
) -> list[Path]:
    """A path from each side, for ordinary values of the other arguments and then for unusual ones."""
    ordinary = context.ordinary(400 if keeps or context.conditions else ORDINARY_DRAWS)
    moving = [column for move in moves for column in move.columns]
    ordinary, unusual = shortened(context, ordinary), _unusual(context, moving)
    if keeps:
        ordinary, unusual = ordinary[keeps(ordinary)], unusual[keeps(unusual)]
    seen: set[bytes] = set()
    paths: list[Path] = []
    for index, point in enumerate([*ordinary[: 3 * ORDINARY_DRAWS], *unusual]):
        if (key := np.delete(point, moving).tobytes()) not in seen:
            seen.add(key)
            paths += _from_each_side(
                Path(context, point, moves, index < min(len(ordinary), 3 * ORDINARY_DRAWS))
            )
    if context.conditions:
        # A `where` that holds all the way to the limit chooses among the paths. If it never does, the limit
        # lies outside it.
        allowed = [path for path in paths if context.allows(path.at(np.array([1e6, 1e9])), "real").all()]
        paths = allowed if any(path.ordinary for path in allowed) else paths
    if not any(path.ordinary for path in paths):
        raise DeclarationError(
            "The point that the limit goes to has no value on the domain. Check its function."
        )
    return paths


def _from_each_side(path: Path) -> list[Path]:
    box = path.context.box
    options: list[list[Move]] = []
    for move in path.moves:
        column, target = move.columns[0], move.target.call(path.point).values[0]
        if math.isnan(target):
            return []
        has_side = {-1: box.true_low[column] < target, 1: target < box.true_high[column]}
        sides = [side for side, has in has_side.items() if has] or [-1, 1]
        is_chosen = move.sits or move.side is not None or math.isinf(target)
        options.append([move] if is_chosen else [replace(move, side=side) for side in sides])
    return [
        replace(path, moves=[o[min(i, len(o) - 1)] for o in options]) for i in range(max(map(len, options)))
    ]


def _unusual(context: CheckContext, moving: Sequence[int]) -> Floats:
    graph = context.subject.graph
    count = ORDINARY_DRAWS if graph and len(graph.nodes) < _LARGE_GRAPH else _FEW_DRAWS
    return unusual_points(context, moving, count, _EXACT_REACH if graph else _FLOAT_REACH)
