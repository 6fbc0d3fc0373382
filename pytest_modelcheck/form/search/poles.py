"""Poles that no float lands on, such as that of 1 / (x * x - 2)."""

from itertools import product
from typing import Any

import numpy as np

from ..context import CheckContext
from ..graph.dtypes import EPSILON
from ..graph.floats import Floats
from ..noise import NOISES_FORGIVEN
from .claim import Claim
from .crossings import Crossings
from .wording import Finding

# Distances from the crossing, in its own width: each is a thousand times the last.
_DISTANCES = np.array([1e2, 1e5, 1e8, 1e11])
# A float32 is this many float64 wide. It is flat over the first of those, and has room for shorter strides.
FLOAT32_WIDTH = 2.0**29
_FLOAT32_DISTANCES = FLOAT32_WIDTH * 8 * 30.0 ** np.arange(4)
_GROWTH = 5


def is_float32(claim: Claim) -> bool:
    """Whether the arguments, a step or an output are in a shorter float than float64."""
    graph = claim.subject.graph
    steps = [EPSILON.get(node.dtype, 0) for node in graph.nodes] if graph else []
    return bool(max(claim.subject.frontend.rounding, *claim.noises[0].epsilon, *steps) > EPSILON["float64"])


def find_pole(claim: Claim, found: Crossings) -> Finding | None:
    """A crossing inside the domain, towards which the output keeps growing as a power of the distance."""
    context, subject, box = claim.context, claim.subject, claim.context.box
    # At an end that is excluded, a pole is outside the domain.
    moved = found.near != found.far
    is_inner = ~(
        moved
        & ((np.minimum(found.near, found.far) <= box.low) | (np.maximum(found.near, found.far) >= box.high))
    ).any(axis=1)
    kept = is_inner & context.allows(found.near) & context.allows(found.far)
    found = Crossings(found.near[kept], found.far[kept])
    ladders = [_DISTANCES, _FLOAT32_DISTANCES] if is_float32(claim) else [_DISTANCES]
    for distances, side in product(ladders, (1, -1)):
        line = np.array(found.across(box, [side * distance for distance in distances]))
        flat = line.reshape(-1, len(box))
        sizes = np.full(len(flat), np.nan)
        allowed = context.allows(flat)
        sizes[allowed] = np.abs(subject.values(flat[allowed])).max(axis=1)
        for row in np.flatnonzero(_grows(sizes.reshape(line.shape[:2])))[:4]:
            if _is_pole(context, found.near[row], found.far[row], line[:, row]):
                values = subject.values(np.array([line[-1, row], found.near[row]]), "real")
                element = int(np.abs(values[1]).argmax())
                beside, at = values[:, element]
                if abs(at) <= NOISES_FORGIVEN * claim.noises[0].at(found.near[row])[element]:
                    continue
                evidence = f"it reaches {at:.3g} at the nearest float, from {beside:.3g} just beside it"
                axis = int(np.flatnonzero(found.near[row] != found.far[row])[0])
                return Finding(
                    f"{context.model.name} has a pole", [evidence], [found.near[row]], element, axis
                )
    return None


def _grows(sizes: Floats) -> Any:
    return (sizes[:-1] > _GROWTH * sizes[1:]).all(axis=0) & (sizes[-1] > 0)


def _is_pole(context: CheckContext, near: Floats, far: Floats, line: Floats) -> bool:
    """Growth in the function itself, and in exact arithmetic, right up to the crossing."""
    for mode in ("real", "exact"):
        sizes = np.abs(context.subject.values(np.array([near, far, *line]), mode)).max(axis=1)
        if not (_grows(sizes[2:]) and not sizes[:2].max() < 2 * sizes[2]):
            return False
    return True
