"""Search a model for a jump: where a branch or a step of its graph changes, or else where it is rough."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...result import Result
from ..box import Mask
from ..graph.node import Graph, Node, make
from ..graph.operations import COMPARISONS, TRUTHS
from ..graph.widening import in_float64
from ..messages import caveats
from . import crossings
from .claim import Claim
from .crossings import Crossings
from .jumps import JumpFinder
from .roughness import rough_spots
from .sweep import unusual_points
from .verdict import failure
from .wording import Wording

_SWITCHES = COMPARISONS | crossings.STEPPED | {"sign", "signbit"}
# Operations that switch on whether an argument is zero, and how many of their leading arguments they test.
_TESTS_FOR_ZERO = {"arctan2": 1, "where": 1, "logical_not": 1, "logical_and": 2, "logical_or": 2}
# Switches are bisected in groups of this size, up to this many in all.
_AT_ONCE, _MOST_SWITCHES = 32, 288


class JumpSearch(NamedTuple):
    """`switches` are the steps that can jump, if there is a graph. `examined` counts the places tried."""

    failure: Result | None
    switches: Graph | None
    examined: int


def search_for_jump(finite: Wording[Claim], moving: Mask, atol: float = 0) -> JumpSearch:
    """Along the `moving` columns of a model that has passed the claim that it is finite."""
    context = finite.context
    graph = context.subject.sound_graph
    formula = in_float64(graph) if graph else None
    switches = _switches(formula) if formula else None
    finder, examined = JumpFinder(finite, formula, switches, atol), 0
    for found in _suspects(finite.claim, switches, moving):
        examined += len(found.near)
        if finding := finder.first_jump(found):
            notes = [] if context.subject.graph else caveats(context)[:1]
            return JumpSearch(failure(context, finding, notes, wording=finite), switches, examined)
    return JumpSearch(None, switches, examined)


def _switches(graph: Graph) -> Graph:
    """The steps of the graph that can jump."""
    nodes: list[Node] = []
    for node in graph.nodes:
        if node.op in _SWITCHES:
            nodes.append(node)
        elif node.op == "remainder":
            nodes.append(make("floor_divide", *node.args))
        elif node.op in _TESTS_FOR_ZERO:
            tested = node.args[: _TESTS_FOR_ZERO[node.op]]
            nodes += [make("sign", arg) for arg in tested if arg.op not in TRUTHS]
        elif node.op == "power" and node.args[1].op != "constant":
            base = node.args[0]
            if base.op != "constant" or base.value == 0:
                nodes.append(make("equal", make("hypot", *node.args), 0))  # 0 ** 0 is 1
    return Graph(nodes)


def _suspects(claim: Claim, switches: Graph | None, moving: Mask) -> Iterator[Crossings]:
    context = claim.context
    if switches is None:
        yield from rough_spots(claim, moving)
    if (graph := context.subject.graph) is None:
        return
    # A graph that may differ from the function still shows where to look.
    steps = (switches or _switches(graph)).outputs[:_MOST_SWITCHES]
    base = context.ordinary(512)
    pool = np.concatenate([base, unusual_points(context, base)])
    for start in range(0, len(steps), _AT_ONCE):
        # The side of each comparison, and not its truth, so that a test for equality is met from both sides.
        part = steps[start : start + _AT_ONCE]
        sides = crossings.sides_of(Graph([n.args[0] - n.args[1] if n.op in COMPARISONS else n for n in part]))
        for points in (base, pool):
            yield crossings.find(sides, points, moving, context.rng, 1000 if switches else 64)
