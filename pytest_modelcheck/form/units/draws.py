"""Points of the domain, at which exponents that depend on the arguments are compared."""

from functools import cached_property
from typing import Any

import numpy as np

from ..context import CheckContext
from ..graph.floats import Floats
from ..graph.intervals import enclose
from ..graph.node import Graph, Node
from ..graph.operations import is_defined, numeric, read
from .algebra import Exponent

_ORDINARY = 32
_MODERATE = 1e4
_FLIPPED = 0.2


def draw_points(context: CheckContext) -> Floats:
    """Ordinary points first, then ones with ends, round numbers and the code's own constants in them."""
    box, rng = context.box, context.rng
    ordinary = context.ordinary(_ORDINARY)
    special = box.special(rng, 2 * _ORDINARY, context.constants)
    # At extremes, rounding would pass for a difference.
    is_moderate = (special == 0) | ((np.abs(special) <= _MODERATE) & (np.abs(special) >= 1 / _MODERATE))
    base = np.concatenate([ordinary, ordinary])
    mixed = box.mix(rng, base, np.where(is_moderate, special, base))
    return np.concatenate([ordinary, mixed[context.allows(mixed)]])


def as_exponent(values: Any) -> Exponent:
    row = np.ravel(values).astype(float)
    return Exponent(float(row[0]) if (row == row[0]).all() else row)


def as_read(node: Node) -> Node:
    """The node that stands for this one when the graph is read in units."""
    while node.args and node.expansion is not None and is_defined(node, "units"):
        node = node.expansion
    return node


class NodeValues:
    """The value of each node at the draws, worked out only if a rule asks for one."""

    def __init__(self, graph: Graph, points: Floats, context: CheckContext) -> None:
        self._graph, self._points, self._context = graph, points, context
        self._rng = np.random.default_rng(context.settings.seed)

    def __getitem__(self, node: Node) -> Exponent:
        return as_exponent(self._value(node, []) if not node.args else self._all[node])

    @cached_property
    def _all(self) -> dict[Node, Any]:
        return read(self._graph, "units", self._value)

    @cached_property
    def _inequalities(self) -> set[Node]:
        """The conditions that may hold on a narrow range, as `read` meets them. Draws do hit equalities."""
        found: set[Node] = set()
        for node in self._graph.nodes:
            is_joined = node.op in ("logical_and", "logical_or") and found.issuperset(map(as_read, node.args))
            if is_joined or node.op in ("less", "less_equal"):
                found.add(as_read(node))
        return found

    def _value(self, node: Node, args: list[Any]) -> Any:
        if node in self._inequalities:
            return self._both_ways(node, numeric(node.op)(*args))
        if node.args:
            return numeric(node.op)(*args)
        return self._points[:, int(node.value)] if node.op == "input" else np.float64(node.value)

    def _both_ways(self, test: Node, truths: Any) -> Any:
        """A condition that the draws take only one way goes the other way at some, unless it never can."""
        if self._context.conditions or not np.ndim(truths) or (truths != truths[0]).any():
            return truths
        box = self._context.box
        bounds = enclose(Graph([test]), box.low[None], box.high[None], [test])
        if bounds.low.item() == bounds.high.item():
            return truths
        return np.where(self._rng.random(len(truths)) < _FLIPPED, 1 - truths, truths)
