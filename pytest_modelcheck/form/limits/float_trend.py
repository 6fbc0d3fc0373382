"""Where the trusted rungs of a ladder in float64 are heading."""

import math

import numpy as np

from ..graph.floats import Floats
from ..messages import number
from .float_ladder import Ladder
from .trend import Trend

# A sequence has settled once its limit is known to this share of its size.
_SETTLED = 1e-4
_RUNGS_JUDGED = 9


def trend(ladder: Ladder, usual_size: float) -> Trend:
    values = ladder.values
    rungs = [
        (number(float(f"{x:.15g}" if abs(x) < 1e6 else f"{x:.2g}")), f"{y:.6g}")
        for x, y in zip(ladder.places[-3:], values[-3:], strict=True)
    ]
    if len(values) < 4:
        return Trend("unsettled" if len(values) else "undefined", rungs=rungs, source="floats")
    scale = max(abs(values[-1]), min(usual_size or math.inf, np.abs(values).max()))
    if _diverges(ladder):
        return Trend("settles", math.copysign(math.inf, values[-1] - values[-2]), 0, rungs, "floats")
    last = values[-_RUNGS_JUDGED:]
    error, limit = min((_distance_left(last, scale) + ladder.noise, values[-1]), _extrapolated(ladder, scale))
    if error <= _SETTLED * scale:
        return Trend("settles", float(limit), float(error), rungs, "floats")
    changes = np.diff(last)
    is_wide = np.abs(changes).max() > 1e-2 * scale and _shrinkage(changes) > 0.7
    is_swinging = is_wide and not _is_one_way(changes) and ladder.steps[-1] > 1e6
    return Trend("oscillates" if is_swinging else "unsettled", rungs=rungs, source="floats")


def _is_one_way(changes: Floats) -> bool:
    return bool((changes > 0).all() or (changes < 0).all())


def _shrinkage(changes: Floats) -> float:
    """The factor by which each change is smaller than the one before."""
    late, early = np.abs(changes[-2:]).max(), np.abs(changes[:2]).max()
    return float((late / early) ** (1 / max(len(changes) - 2, 1))) if early else math.inf


def _diverges(ladder: Ladder) -> bool:
    """A short ladder may end before the model's own scale, so only a long or a steep one can tell."""
    changes = np.diff(ladder.values[-_RUNGS_JUDGED:])
    sizes, size = np.abs(changes), abs(ladder.values[-1])
    has_gone_far = ladder.steps[-1] > 1e4 or size > 1e100
    is_unabated = _is_one_way(changes) and (sizes[1:] > 0.99 * sizes[:-1]).all()
    return bool(
        has_gone_far and is_unabated and sizes[-1] > max(1e-9 * size, 30 * ladder.noise * (size < 1e15))
    )


def _distance_left(values: Floats, scale: float) -> float:
    """How far the last of these values may be from their limit."""
    changes = np.diff(values)
    late, ratio = float(np.abs(changes[-2:]).max()), _shrinkage(changes)
    if ratio < 0.95:
        return late * max(1, ratio / (1 - ratio))
    return late if not _is_one_way(changes) or late <= 1e-13 * scale else math.inf


def _extrapolated(ladder: Ladder, scale: float) -> tuple[float, float]:
    """The error and the limit, if the changes shrink as a power of the distance: Aitken's sum of the rest."""
    values = ladder.values[-_RUNGS_JUDGED:]
    changes = np.diff(values)
    ratios = changes[1:] / changes[:-1]
    if len(ratios) < 5 or not ((ratios > 0) & (ratios < 0.99)).all():
        return math.inf, math.nan
    limits = values[2:] + changes[1:] * ratios / (1 - ratios)
    noise = 4 * (ladder.noise + 1e-15 * abs(values[-1])) / (1 - ratios[-1]) ** 2
    return _distance_left(limits, scale) + noise, float(limits[-1])
