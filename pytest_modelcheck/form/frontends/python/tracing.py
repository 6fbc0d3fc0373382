"""Trace a function of a model's arguments, and check the trace against the function itself."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ....domains import ArrayOf, Choice, Drawn, Fixed
from ...box import Box
from ...graph.floats import Floats
from ...graph.node import Graph, Node
from ...outputs import parts_of
from ...space import Leaf, LeafValues, Prepare, Space
from ..base import Evaluate
from ..verification import CannotTrace, verify
from ..verification import disagreements as disagreements
from .proxies import Scalar, apply, as_array, node_of, objects
from .rebinding import Rebinder
from .recording import Recording

Recipe = Callable[[LeafValues, Prepare], Any]


def verified_trace(
    recipe: Recipe,
    space: Space,
    box: Box,
    real: Evaluate,
    probes: Floats,
    specials: Floats,
    example: LeafValues | None = None,
) -> Graph:
    """The graph of `recipe`, compared with `real`, or `CannotTrace`."""
    return verify(trace(recipe, space, box), box, real, probes, specials)


def trace(recipe: Recipe, space: Space, box: Box) -> Graph:
    """The graph of `recipe`, or `CannotTrace`."""
    if space.pools:
        raise CannotTrace("an argument comes from a Hypothesis strategy")
    try:
        return _record(recipe, space, box, frozenset())
    except CannotTrace:
        # Fixed numbers are often settings, such as a count of terms, that the code needs as they are.
        pinned = frozenset(np.flatnonzero(~box.free).tolist())
        if not pinned:
            raise
    graph = _record(recipe, space, box, pinned)
    return replace(graph, assumed=graph.assumed | pinned)


def _record(recipe: Recipe, space: Space, box: Box, pinned: frozenset[int]) -> Graph:
    recording = Recording(box.true_low, box.true_high)

    def traced(leaf: Leaf, plain: LeafValues, rebind: Rebinder) -> Any:
        if isinstance(leaf.domain, Fixed) or pinned.issuperset(leaf.columns):
            return rebind(plain[leaf.key])
        inputs = [Scalar(recording.input(column)) for column in leaf.columns]
        if isinstance(leaf.domain, ArrayOf):
            return as_array(inputs).reshape(leaf.domain.shape)
        if isinstance(leaf.domain, Choice) and not leaf.domain.is_numeric:
            *first, last = leaf.domain.values
            return rebind(next((v for i, v in enumerate(first) if apply("selects", inputs[0], i)), last))
        assert not isinstance(leaf.domain, Drawn)
        return inputs[0]

    def run() -> list[Node]:
        rebind = Rebinder()  # afresh, so that no path sees what another one stored
        plain = space.values(box.low)
        output = recipe({key: traced(leaf, plain, rebind) for key, leaf in space.leaves.items()}, rebind)
        return [node_of(element) for part in parts_of(output) for element in objects(part).flat]

    graph = recording.graph(run)
    if not graph.outputs:
        raise CannotTrace("it returns nothing")
    return graph
