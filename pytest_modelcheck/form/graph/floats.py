"""The graph read in floating point, each step in its own dtype, at many points at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .dtypes import EPSILON, LARGEST_EXACT_INTEGER, SMALLEST_NORMAL, rounded
from .node import Graph, Node
from .operations import EXACT, numeric

Floats = NDArray[np.float64]

_CELLS_AT_ONCE = 8_000_000


def evaluate(
    graph: Graph,
    points: Floats,
    nodes: Sequence[Node] | None = None,
    jitter: np.random.Generator | None = None,
) -> Floats:
    """The value of each of `nodes` (by default the outputs), a row for each point.

    With `jitter`, every inexact operation is rounded differently, which shows how much rounding matters.
    """
    nodes = graph.outputs if nodes is None else nodes
    table = np.empty((len(nodes), len(points)))
    rows = max(64, _CELLS_AT_ONCE // len(graph.nodes))
    for start in range(0, len(points), rows):
        columns = np.ascontiguousarray(points[start : start + rows].T)
        values: dict[Node, Any] = {}
        for node in graph.nodes:
            if node.args:
                value = numeric(node.op)(*[values[arg] for arg in node.args])
                if jitter is not None and node.op not in EXACT:
                    value = _shaken(value, node, jitter)
            else:
                value = columns[int(node.value)] if node.op == "input" else np.float64(node.value)
            values[node] = value if node.dtype == "float64" else rounded(value, node.dtype)
        for row, node in zip(table, nodes, strict=True):
            row[start : start + rows] = values[node]
    return table.T


def _shaken(value: Any, node: Node, rng: np.random.Generator) -> Any:
    roundings = (-2.0, -1.0, 1.0, 2.0)[rng.integers(4)]
    if node.dtype in SMALLEST_NORMAL:  # XLA flushes subnormal numbers to 0
        value = np.where(np.abs(value) < SMALLEST_NORMAL[node.dtype], 0.0, value)
    if node.dtype in EPSILON:
        return value * (1 + roundings * EPSILON[node.dtype])
    return value * (1 + roundings * EPSILON["float64"] * (np.abs(value) > LARGEST_EXACT_INTEGER))


def hazards(graph: Graph, points: Floats) -> NDArray[np.intp]:
    """Rows at which some step is not finite: a few for each step. Python floats raise there."""
    steps = [node for node in graph.nodes if node.args and node.op not in EXACT]
    rows = max(64, _CELLS_AT_ONCE // max(len(steps), 1))
    broken = ~np.isfinite(evaluate(graph, points[:rows], steps))
    picked = [np.flatnonzero(column) for column in broken.T[broken.any(axis=0)]]
    spread = [found[np.linspace(0, len(found) - 1, 4).astype(int)] for found in picked]
    return np.unique(np.concatenate([np.zeros(0, np.intp), *spread]))


def regimes(graph: Graph, points: Floats) -> NDArray[np.intp]:
    """A label for each point, shared by points at which the same steps are zero, negative or not finite."""
    values = evaluate(graph, points, graph.nodes[-200:])
    kinds = np.where(np.isfinite(values), np.sign(values), 2)
    return np.unique(kinds @ np.sqrt(np.arange(2, kinds.shape[1] + 2) + np.pi), return_inverse=True)[1]
