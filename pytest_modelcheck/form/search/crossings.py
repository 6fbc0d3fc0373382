"""The surfaces on which a condition flips or a denominator vanishes, found to the last bit by bisection."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..box import Box, Mask, Rng
from ..evaluator import Evaluator
from ..graph import floats
from ..graph.floats import Floats
from ..graph.node import Graph, Node, make
from ..graph.operations import COMPARISONS

_MOST_LANDMARKS = 48
_PAIRS_EACH = 8
# Enough to go from the largest float to neighbouring ones near zero. Most crossings take about 55.
_MOST_HALVINGS = 1100
STEPPED = frozenset({"floor", "ceil", "rint", "floor_divide"})
_SINGULAR_AT_ZERO = frozenset({"log", "log10", "log2", "sqrt", "power", "sign", "absolute", "arctan2"})


@dataclass(frozen=True)
class Crossings:
    """Pairs of points that are next to each other, with a surface between them."""

    near: Floats
    far: Floats

    def across(self, box: Box, multiples: Sequence[float]) -> list[Floats]:
        """Points on the line through each pair: 0 is the near one and 1 the far one."""
        step = self.far - self.near
        return [self.far if m == 1 else box.snap(self.near + m * step) for m in multiples]


def landmarks(evaluators: Sequence[Evaluator], rng: Rng) -> tuple[Graph, int] | None:
    """A graph whose outputs change sign, or step, where behaviour may change; and how many are critical.

    The critical ones come first: they switch a branch or make a step undefined. Any other sum follows them,
    since a narrow feature sits where some difference is zero.
    """
    critical: dict[object, Node] = {}
    sums: dict[object, Node] = {}
    for node in (node for e in evaluators if e.graph is not None for node in e.graph.nodes):
        if node.op in COMPARISONS or node.op in ("maximum", "minimum"):
            critical.setdefault(node.args, node.args[0] - node.args[1])
        elif node.op in ("add", "subtract"):
            sums[node] = node
        elif (found := _singularity(node)) is not None and found.op != "constant":
            critical[found] = found
    first, rest = (list(group.values()) for group in (critical, sums))
    first = [first[i] for i in rng.permutation(len(first))[: _MOST_LANDMARKS - min(8, len(rest))]]
    rest = [rest[i] for i in rng.permutation(len(rest)) if rest[i] not in critical][
        : _MOST_LANDMARKS - len(first)
    ]
    return (Graph([*first, *rest]), len(first)) if first or rest else None


def _singularity(node: Node) -> Node | None:
    if node.op in STEPPED:
        return node
    if node.op == "divide":
        return node.args[1]
    if node.op in _SINGULAR_AT_ZERO:
        return node.args[0]
    if node.op == "remainder":
        return make("floor_divide", *node.args)
    if node.op == "tan":
        return make("cos", node.args[0])
    if node.op in ("gamma", "gammaln", "psi"):
        return make("ceil", make("minimum", node.args[0], 1))
    if node.op == "log1p":
        return node.args[0] + 1
    if node.op in ("arcsin", "arccos", "arctanh", "arccosh", "erfinv"):
        return make("absolute", node.args[0]) - 1
    return None


def sides_of(graph: Graph) -> Callable[[Floats], Floats]:
    """A function that labels the side of each landmark that each point is on."""
    stepped = np.array([node.op in STEPPED for node in graph.outputs])

    def sides(points: Floats) -> Floats:
        values = floats.evaluate(graph, points)
        return np.where(values != values, 0.5, np.where(stepped, values, np.sign(values)))

    return sides


def find(
    sides: Callable[[Floats], Floats], points: Floats, moving: Mask, rng: Rng, most: int = 400
) -> Crossings:
    """Crossings between these points, along the `moving` columns."""
    labels = sides(points)
    starts, ends, which = [], [], []
    for landmark, label in enumerate(labels.T[:_MOST_LANDMARKS]):
        # Pair across labels, so that a side with a single point in it is still used.
        for _ in range(2):
            outside = np.flatnonzero(label != label[rng.integers(len(label))])
            if len(outside):
                first = rng.choice(outside, _PAIRS_EACH)
                inside = np.flatnonzero(label != label[first[0]])
                pair = first, rng.choice(inside, _PAIRS_EACH)
                starts += [pair[0], pair[1]]
                ends += [pair[1], pair[0]]
                which += [landmark] * 2 * _PAIRS_EACH
    if not which or not moving.any():
        return Crossings(points[:0], points[:0])
    near, other, column = points[np.concatenate(starts)], points[np.concatenate(ends)], np.array(which)
    # Along one axis the other arguments keep their round values; along all, any surface is met.
    one_axis = np.arange(len(moving)) == rng.choice(np.flatnonzero(moving), (len(near), 1))
    far = np.where(np.where(rng.random((len(near), 1)) < 0.6, one_axis, moving), other, near)
    rows = np.arange(len(near))
    start = sides(near)[rows, column]
    kept = rng.permutation(np.flatnonzero(sides(far)[rows, column] != start))[:most]
    return bisect(
        lambda middle: sides(middle)[rows[: len(kept)], column[kept]] == start[kept], near[kept], far[kept]
    )


def bisect(is_near: Callable[[Floats], Mask], near: Floats, far: Floats) -> Crossings:
    for step in range(_MOST_HALVINGS if len(near) else 0):
        # Code often treats zero apart. Bisection would never land on it, nor run out of bits on the way.
        middle = np.where(np.sign(near) * np.sign(far) < 0, 0, (near + far) / 2)
        is_done = (middle == near) | (middle == far) | (abs(far - near) < 1e-19)
        if step >= 48 and is_done.all():
            break
        stays = is_near(middle)[:, None]
        near, far = np.where(stays, middle, near), np.where(stays, far, middle)
    return Crossings(near, far)
