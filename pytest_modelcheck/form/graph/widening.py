"""The formula of a graph, without the rounding of its narrow floats."""

from dataclasses import replace

from .dtypes import SMALLEST_NORMAL
from .node import Graph, Node


def in_float64(graph: Graph) -> Graph:
    """The graph itself, if it has no step in a narrower float."""
    if not any(node.dtype in SMALLEST_NORMAL for node in graph.nodes):
        return graph
    copies: dict[Node, Node] = {}
    for node in graph.nodes:
        dtype = "float64" if node.dtype in SMALLEST_NORMAL else node.dtype
        copies[node] = Node(node.op, tuple(copies[arg] for arg in node.args), node.value, dtype=dtype)
    return replace(
        graph,
        outputs=[copies[node] for node in graph.outputs],
        computed=[copies[node] for node in graph.computed],
    )
