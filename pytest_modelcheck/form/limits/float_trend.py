"""Where the trusted rungs of a ladder of floats are heading."""

import math

import numpy as np

from ..graph.floats import Floats
from ..messages import number
from ..noise import MOST_NOISE, NOISES_FORGIVEN, Noise
from .float_ladder import FEWEST_RUNGS, Ladder
from .trend import Trend

_RUNGS_JUDGED = 9
# The distance left is estimated from a few changes, so this many times as much is allowed for.
_MARGIN = 4
# A sequence has settled once its limit is known to this share of its size.
_SETTLED = 4e-4
# Where noise meets the distance left, about half of the digits are right. A narrow dtype may settle to this
# many times that.
_HALF_DIGITS = 50
# Changes that shrink by a factor above the first hardly add up, and above the second they do not shrink.
_SLOWEST, _UNABATED = 0.95, 0.99
# Swings are at least this share of the size, shrink by no less than this factor, and last to this step.
_LEAST_SWING, _LASTING, _LAST_SWING_STEP = 1e-2, 0.7, 1e6
# Growth is believed once the ladder is past this step, or the values past this size.
_FAR_STEP, _HUGE = 1e4, 1e100
# Smaller changes than this share of the size are a long computation's rounding.
_LEAST_GROWTH = 1e-9
_FEWEST_EXTRAPOLATED = 5


def trend(ladder: Ladder, noise: Noise, element: int) -> Trend:
    """`noise` is that of the function, and `element` the output that the ladder follows."""
    values = ladder.values
    rungs = [
        (number(float(f"{x:.15g}" if abs(x) < 1e6 else f"{x:.2g}")), f"{y:.6g}")
        for x, y in zip(ladder.places[-3:], values[-3:], strict=True)
    ]
    if len(values) < FEWEST_RUNGS or math.isinf(ladder.noise):
        return Trend("unsettled" if len(values) else "undefined", rungs=rungs, source="floats")
    if _diverges(ladder):
        return Trend("settles", math.copysign(math.inf, values[-1] - values[-2]), 0, rungs, "floats")
    element = min(element, len(noise.typical) - 1)
    largest, eps = float(np.abs(values).max()), float(noise.epsilon[element])
    scale = max(abs(values[-1]), min(noise.typical[element] or math.inf, largest))
    last = values[-_RUNGS_JUDGED:]
    error, limit = _estimate(ladder, eps * scale)
    earlier = [_estimate(shorter, eps * scale) for shorter in ladder.shorter if shorter.noise]
    error, limit = min([(error, limit), *(other for other in earlier if abs(other[1] - limit) <= error)])
    is_settled = error <= max(_SETTLED, _HALF_DIGITS * math.sqrt(eps)) * scale
    if noise.tolerance:
        # Within its tolerance a solver's output drifts, and does not converge.
        allowed = min(noise.tolerance.absolute + noise.tolerance.relative * scale, MOST_NOISE * largest)
        spread = float(np.ptp(values[-FEWEST_RUNGS:]))
        if not is_settled and spread <= NOISES_FORGIVEN * allowed:
            is_settled, error, limit = True, _MARGIN * spread, values[-1]
        error += allowed
    if is_settled:
        return Trend("settles", float(limit), float(error), rungs, "floats")
    changes = np.diff(last)
    is_wide = np.abs(changes).max() > _LEAST_SWING * scale and _shrinkage(changes) > _LASTING
    is_swinging = is_wide and not _is_one_way(last) and ladder.steps[-1] > _LAST_SWING_STEP
    return Trend("oscillates" if is_swinging else "unsettled", rungs=rungs, source="floats")


def _estimate(ladder: Ladder, rounding: float) -> tuple[float, float]:
    """The error and the limit: the last value, or an extrapolation if that is more exact."""
    last, forgiven = ladder.values[-_RUNGS_JUDGED:], NOISES_FORGIVEN * max(ladder.noise, rounding)
    return min((_distance_left(last, forgiven) + forgiven, last[-1]), _extrapolated(last, forgiven))


def _is_one_way(values: Floats) -> bool:
    return bool((np.diff(values) > 0).all() or (np.diff(values) < 0).all())


def _shrinkage(changes: Floats) -> float:
    """The factor by which each change is smaller than the one before."""
    late, early = np.abs(changes[-2:]).max(), np.abs(changes[:2]).max()
    return float((late / early) ** (1 / max(len(changes) - 2, 1))) if early else math.inf


def _diverges(ladder: Ladder) -> bool:
    """A short ladder may end before the model's own scale, so only a long or a steep one can tell."""
    last = ladder.values[-_RUNGS_JUDGED:]
    changes, size = np.abs(np.diff(last)), abs(last[-1])
    has_gone_far = ladder.steps[-1] > _FAR_STEP or size > _HUGE
    is_unabated = _is_one_way(last) and (changes[1:] > _UNABATED * changes[:-1]).all()
    is_above_noise = changes[-1] > max(_LEAST_GROWTH * size, NOISES_FORGIVEN * ladder.noise) or size > _HUGE
    return bool(has_gone_far and is_unabated and is_above_noise)


def _distance_left(values: Floats, forgiven: float) -> float:
    """How far the last of these values may be from their limit. Changes within `forgiven` are noise."""
    changes = np.diff(values)
    late, ratio = float(np.abs(changes[-2:]).max()), _shrinkage(changes)
    if ratio < _SLOWEST:
        return _MARGIN * late * max(1, ratio / (1 - ratio))
    return _MARGIN * late if not _is_one_way(values) or late <= forgiven else math.inf


def _extrapolated(values: Floats, forgiven: float) -> tuple[float, float]:
    """The error and the limit, if the changes shrink as a power of the distance: Aitken's sum of the rest."""
    changes = np.diff(values)
    ratios = changes[1:] / changes[:-1]
    if len(ratios) < _FEWEST_EXTRAPOLATED or not ((ratios > 0) & (ratios < _UNABATED)).all():
        return math.inf, math.nan
    limits = values[2:] + changes[1:] * ratios / (1 - ratios)
    amplified = 2 * forgiven / (1 - ratios[-1]) ** 2
    return _distance_left(limits, amplified) + amplified, float(limits[-1])
