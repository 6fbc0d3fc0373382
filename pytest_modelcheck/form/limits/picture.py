"""The picture of a limit: the curve on its way there."""

import math

import numpy as np

from ...result import Picture, Series
from ..graph.floats import Floats
from .observations import LimitClaim, LimitObservation, name_of


def picture_of(
    claim: LimitClaim, observation: LimitObservation, witness: Floats | None = None
) -> Picture | None:
    """It reaches past the witness, since a curve can look right for a long way."""
    path, is_exact = observation.path, observation.trend.source != "floats"
    name, is_endless = path.context.space.columns[path.column].name, math.isinf(path.end)

    def placed(points: Floats) -> tuple[Floats, Floats]:
        x = (
            points[:, path.column] * np.sign(path.end)
            if is_endless
            else abs(points[:, path.column] - path.end)
        )
        y = claim.subject.values(points, "exact" if is_exact else "fast")
        y = y[:, min(observation.element, y.shape[1] - 1)]
        keep = (np.abs(y) < 1e100) & (x > 0)
        return x[keep], y[keep]

    marked = placed(witness[None]) if witness is not None else (np.zeros(0), np.zeros(0))
    last = max([1e6 if is_exact else 1e3, *(10 * (marked[0] if is_endless else 1 / marked[0]))])
    steps = np.geomspace(0.03 if is_endless else 1.5, last, 48 if is_exact else 16)
    x, y = placed(path.at(steps))
    if not len(x):
        return None
    series = [Series(name_of(claim, observation), x.tolist(), y.tolist())]
    if math.isfinite(observation.expected):
        series.append(Series("claimed limit", [x.min(), x.max()], [observation.expected] * 2, "reference"))
    if len(marked[0]):
        series.append(Series("witness", marked[0].tolist(), marked[1].tolist(), "marked"))
    is_growing = math.isinf(observation.trend.value) or observation.expected > 0
    is_steep = is_growing and y.min() > 0 and y.max() > 1e3 * np.median(y)
    label = (name if path.end > 0 else f"-{name}") if is_endless else f"distance of {name} from {path.end:g}"
    return Picture(
        label, name_of(claim, observation), series, x_scale="log", y_scale="log" if is_steep else "linear"
    )
