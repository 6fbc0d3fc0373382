"""How many replicates a pass typically takes when nothing is wrong, and what fewer of them can show."""

import math
from statistics import NormalDist

from .looks import HALFWAY_LOOKS
from .rule import LEAST_FITS, LOOKS, MARGIN

_LOOKS = sorted(LOOKS + HALFWAY_LOOKS)


def typical_count(spread: float, tolerance: float, parameters: int, sides: int = 2) -> int:
    """The median count, for a statistic whose standard error is `spread / √count`."""
    needed = max(LEAST_FITS, (_errors_needed(parameters, sides) * spread / tolerance) ** 2)
    return next((look for look in _LOOKS if look >= needed), math.ceil(needed))


def typical_tolerance(spread: float, count: int, parameters: int, sides: int = 2) -> float:
    """The tolerance whose `typical_count` is at most `count`. It is infinite if no pass takes so few."""
    looks = [look for look in _LOOKS if LEAST_FITS <= look <= count]
    return _errors_needed(parameters, sides) * spread / math.sqrt(looks[-1]) if looks else math.inf


def typical_share_count(allowed: tuple[float, float], ideal: float, parameters: int) -> int:
    """The median count for a share, at the end of its range that is harder to clear."""
    ends = [end for end in allowed if 0 < end < 1]
    end = min(ends, key=lambda end: abs(end - 0.5), default=ideal / 2)
    # The bound that must clear the end has the variance of the end, and the share itself that of the ideal.
    spread = (end * (1 - end) * ideal * (1 - ideal)) ** 0.25
    return typical_count(spread, abs(end - ideal), parameters, max(1, len(ends)))


def typical_share_tolerance(ideal: float, count: int, parameters: int, sides: int) -> float:
    """The least tolerance below the ideal, in half points, whose typical count is at most `count`."""
    for tolerance in (step / 200 for step in range(1, int(100 * ideal))):
        allowed = ideal - tolerance, ideal + tolerance if sides == 2 else math.inf
        if typical_share_count(allowed, ideal, parameters) <= count:
            return tolerance
    return math.inf


def _errors_needed(parameters: int, sides: int) -> float:
    """The margin, and the median distance from its ideal of the worst of the parameters."""
    beyond = (1 - 0.5 ** (1 / parameters)) / sides
    return MARGIN + NormalDist().inv_cdf(1 - beyond)
