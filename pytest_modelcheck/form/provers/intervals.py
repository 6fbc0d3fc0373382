"""Turn "none found" into a proof, where interval arithmetic gets there cheaply."""

from collections.abc import Callable

import numpy as np

from ..box import Mask
from ..context import CheckContext
from ..graph.floats import Floats
from ..graph.intervals import enclose

_MOST_BOXES = 512
_MOST_STEPS = 3000
_LARGEST = np.finfo(float).max


def prove(context: CheckContext, holds: Callable[[Floats, Floats], Mask]) -> bool:
    """Whether the whole declared domain can be cut into boxes on each of which the claim `holds`."""
    box, graph = context.box, context.subject.graph
    if graph is None or graph.is_surrogate:
        return False
    low = np.where(box.excludes_low, np.nextafter(box.true_low, np.inf), np.maximum(box.true_low, -_LARGEST))[
        None
    ]
    high = np.where(
        box.excludes_high, np.nextafter(box.true_high, -np.inf), np.minimum(box.true_high, _LARGEST)
    )[None]
    columns = np.flatnonzero(box.free)
    for round_ in range(int(np.clip(_MOST_STEPS // len(graph.nodes), 1, 16))):
        open_ = ~holds(low, high)
        for condition in context.conditions:
            if condition.graph is not None and not condition.graph.is_surrogate:
                open_ &= ~(enclose(condition.graph, low, high).high == 0).any(axis=1)
        low, high = low[open_], high[open_]
        if not len(low):
            return True
        if len(low) > _MOST_BOXES or not len(columns):
            break
        column = columns[round_ % len(columns)]
        middle = low[:, column] / 2 + high[:, column] / 2
        lower_half, upper_half = high.copy(), low.copy()
        lower_half[:, column] = np.floor(middle) if box.integer[column] else middle
        upper_half[:, column] = np.ceil(middle) if box.integer[column] else middle
        low, high = np.concatenate([low, upper_half]), np.concatenate([lower_half, high])
    return False
