"""The one decision rule: an interval against an allowed range, at a growing number of replicates."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from ..values import Flags, Floats

MARGIN = 2.6  # standard errors between a statistic and the end of its range, for a verdict
SURPRISE = 5.0  # and between it and its ideal value, for a failure
# For a pass, a statistic is also this many standard errors short of 1.5 times its tolerance. The margin
# alone would let a one-sided claim that is so far out pass on a lucky early look.
CLEARANCE, _FAR = 4.0, 1.5
LOOKS = tuple(round(32 * 2 ** (step / 2)) for step in range(19))
LEAST_FITS = 90  # a fit that crashes 5% of the time is missed once in 100
WILD_FITS = 724  # a fit that goes wild 1% of the time is missed less than once in 1,000

TO_MEET_ONE = 7  # times 1/p replicates miss an event of probability p less than once in 1,000

_FITS_PER_KAPPA = 20  # the variance of a mean is then known to about a fifth
_WILD_MEDIANS = 12  # 8 sd of a normal error
MOST_REPLICATES = 10**7
_CELLS_AT_ONCE = 2**20  # 8 MB for each temporary array of a statistic


@dataclass(frozen=True)
class Evidence:
    """What `count` replicates show. Each array has an entry for each of `names`.

    `low` and `high` are the interval of `value`, and `floor` and `ceiling` the range that the claim allows.
    `lowest` and `highest` are the wider interval of `CLEARANCE`. `surprise` is the distance from `ideal`,
    in standard errors of a normal statistic. No verdict is given on fewer replicates than `to_judge`, and
    no pass on fewer than `to_pass`. `truths` counts the truths at which the claim is tried.
    """

    names: tuple[str, ...]
    count: int
    ideal: Floats
    value: Floats
    low: Floats
    high: Floats
    lowest: Floats
    highest: Floats
    floor: Floats
    ceiling: Floats
    surprise: Floats
    to_judge: Floats
    to_pass: Floats
    truths: int = 1

    @property
    def reach(self) -> tuple[Floats, Floats]:
        """The ends of the narrowest range that this evidence is inside."""
        lowest, highest = (self.ideal + (end - self.ideal) / _FAR for end in (self.lowest, self.highest))
        return np.minimum(self.low, lowest), np.maximum(self.high, highest)

    @property
    def inside(self) -> Flags:
        low, high = self.reach
        return (self.floor <= low) & (high <= self.ceiling)

    @property
    def passes(self) -> Flags:
        return self.inside & (self.count >= np.maximum(self.to_judge, self.to_pass))

    @property
    def outside(self) -> Flags:
        return (self.low > self.ceiling) | (self.high < self.floor)

    @property
    def fails(self) -> Flags:
        surprising = self.surprise > surprise_among(len(self.names) * self.truths)
        return self.outside & surprising & (self.count >= self.to_judge)

    @property
    def tolerance_used(self) -> Floats:
        """How far each statistic has gone from its ideal towards the end of its range, which is 1."""
        shares = [(self.value - self.ideal) / (end - self.ideal) for end in (self.floor, self.ceiling)]
        return np.nan_to_num(np.fmax(*shares), nan=0, posinf=np.inf, neginf=0)

    @property
    def overshoot(self) -> Floats:
        """How far each interval reaches past its range. The largest marks the worst parameter."""
        reach = np.fmax(self.high - self.ceiling, self.floor - self.low)
        width = self.ceiling - self.floor
        return np.where(np.isnan(reach), np.inf, reach / np.where(np.isfinite(width), width, 1))

    def count_needed(self, column: int) -> float:
        """The replicates that a verdict would take if the statistic stayed where it is."""
        value, low, high = self.value[column], self.low[column], self.high[column]
        end = min(self.floor[column], self.ceiling[column], key=lambda end: abs(end - value))
        narrowing = (high - value if end > value else value - low) / abs(end - value)
        needed = max(self.count * narrowing**2, self.to_judge[column], self.to_pass[column])
        return math.inf if math.isnan(needed) else float(max(needed, 1.4 * self.count))

    def updated(self, other: Self, where: Flags) -> Self:
        """This evidence, with the other's for the parameters `where`."""
        mixed: Any = {name: np.where(where, getattr(other, name), getattr(self, name)) for name in _ARRAYS}
        return replace(self, **mixed)

    def joined(self, other: Self) -> Self:
        """This evidence, followed by the other's columns."""
        both: Any = {name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in _ARRAYS}
        return replace(self, names=self.names + other.names, **both)


_ARRAYS = [field.name for field in fields(Evidence) if field.type is Floats]


def normal_evidence(
    names: tuple[str, ...],
    count: int,
    value: Floats,
    error: Floats,
    *,
    allowed: tuple[Any, Any],
    ideal: Any,
    to_judge: Floats,
    to_pass: Any = LEAST_FITS,
    few: bool = False,
) -> Evidence:
    """For a statistic that is close to normal, with the standard error `error`.

    On `few` replicates, the quantiles are Student's.
    """
    floor, ceiling, ideals, least = (np.zeros(len(names)) + each for each in (*allowed, ideal, to_pass))
    near, far = (error * (student(z, count) if few else z) for z in (MARGIN, CLEARANCE))
    ends = value - near, value + near, value - far, value + far
    surprise = np.abs(value - ideal) / error
    if few:
        from scipy.special import ndtri, stdtr

        surprise = -ndtri(stdtr(max(count - 1, 1), -surprise))
    return Evidence(names, count, ideals, value, *ends, floor, ceiling, surprise, to_judge, least)


def share_evidence(
    names: tuple[str, ...], events: Flags | Floats, *, allowed: tuple[float, float], ideal: float
) -> Evidence:
    """For the share of the replicates, a row each, in which an event happened.

    An event may also be a fraction. Its mean varies no more than that of whole events, so the bounds hold.
    """
    return tally_evidence(names, events.sum(axis=0), len(events), allowed=allowed, ideal=ideal)


def tally_evidence(
    names: tuple[str, ...], hits: Any, count: int, *, allowed: tuple[float, float], ideal: float
) -> Evidence:
    """For an event that happened in `hits` of `count` replicates."""
    from scipy.special import betainc, ndtri

    near, far = (clopper_pearson(hits, count, z) for z in (MARGIN, CLEARANCE))
    floor, ceiling, ideals, to_judge, to_pass = (
        np.full(len(names), each, float) for each in (*allowed, ideal, 0, LEAST_FITS)
    )
    so_many = np.where(hits > 0, betainc(hits, count - hits + 1, ideal), 1)
    so_few = np.where(hits < count, betainc(count - hits, hits + 1, 1 - ideal), 1)
    surprise = -ndtri(np.minimum(so_many, so_few))
    return Evidence(
        names, count, ideals, hits / count, *near, *far, floor, ceiling, surprise, to_judge, to_pass
    )


def count_to_reach(spread: float, tolerance: float) -> int:
    """The fewest replicates on which an ideal statistic with the standard error `spread / √count` passes."""
    return math.ceil((max(MARGIN, CLEARANCE / _FAR) * spread / tolerance) ** 2)


def count_to_reach_share(allowed: tuple[float, float], ideal: float) -> int:
    """The fewest replicates on which some number of events passes."""

    def can_pass(count: int) -> bool:
        # With two ends, the best tally is close to their middle. With one, it is all or none.
        middle = np.clip(sum(allowed) / 2, 0, 1) * count
        hits = np.unique(np.clip(np.round(middle + math.sqrt(count) * np.linspace(-1, 1, 65)), 0, count))
        return bool(tally_evidence(("",) * hits.size, hits, count, allowed=allowed, ideal=ideal).inside.any())

    return bisect_left(range(MOST_REPLICATES), True, LEAST_FITS, key=can_pass)


def surprise_among(claims: int) -> float:
    """`SURPRISE`, widened so that all the claims together raise a false alarm as rarely as one."""
    return math.sqrt(SURPRISE**2 + 2 * math.log(claims))


def clopper_pearson(hits: Any, count: int, z: float) -> tuple[Floats, Floats]:
    """Exact bounds on a proportion, each wrong as rarely as a normal bound of z standard errors."""
    from scipy.special import betaincinv

    low = np.where(hits > 0, betaincinv(hits, count - hits + 1, _tail(z)), 0.0)
    high = np.where(hits < count, 1 - betaincinv(count - hits, hits + 1, _tail(z)), 1.0)
    return low, high


def student(z: float, count: int) -> float:
    """The quantile of Student's t that is as far out, for `count` replicates, as z is for many."""
    from scipy.special import stdtrit

    return -float(stdtrit(max(count - 1, 1), _tail(z)))


def _tail(z: float) -> float:
    return math.erfc(z / math.sqrt(2)) / 2


def in_blocks(statistics: Callable[..., Sequence[Any]], *tables: Floats) -> list[Any]:
    """Statistics of each column, from a few columns at a time, so that many parameters take little memory."""
    width = max(1, _CELLS_AT_ONCE // max(map(len, tables)))
    starts = range(0, tables[0].shape[1], width)
    blocks = [statistics(*(table[:, start : start + width] for table in tables)) for start in starts]
    return [np.concatenate(parts) for parts in zip(*blocks, strict=True)]


def count_to_trust(losses: Floats) -> Floats:
    """20κ for each column: the replicates after which a few extreme ones no longer rule its mean.

    It is infinite for a column of zeros.
    """
    shares = losses / losses.mean(axis=0)
    kappa = np.einsum("ij,ij->j", shares, shares) / len(losses)
    return np.where(np.isnan(kappa), np.inf, _FITS_PER_KAPPA * kappa)


def wildest(sizes: Floats) -> Floats:
    """The largest entry of each column if it is out of all scale with the rest, and otherwise 0."""
    largest = sizes.max(axis=0)
    return np.where(largest > _WILD_MEDIANS * np.median(sizes, axis=0), largest, 0.0)


def deviations(values: Floats) -> Floats:
    """From the mean of each column, and exactly 0 in a column that never varies."""
    shifted = values - values[0]
    shifted -= shifted.mean(axis=0)
    return np.asarray(shifted)


def unit_of(values: Floats) -> Floats:
    """A scale for each column, in which its squares neither overflow nor underflow."""
    largest = largest_size(values)
    return np.where(largest > 0, largest, 1.0)


def largest_size(values: Floats) -> Floats:
    return np.asarray(np.maximum(values.max(axis=0), -values.min(axis=0)))


def rank_scores(values: Floats) -> Floats:
    """The ranks within each column, scaled to a mean of 0 and an sd of 1. A constant column gives zeros."""
    ranks = np.empty(values.shape)
    for place, column in enumerate(values.T):
        ordered = np.sort(column)
        ranks[:, place] = np.searchsorted(ordered, column) + np.searchsorted(ordered, column, "right")
    spread = deviations(ranks)
    return np.asarray(spread / np.maximum(spread.std(axis=0), 1e-9))


def error_of_mean(values: Floats) -> Floats:
    return np.asarray(values.std(axis=0, ddof=1) / math.sqrt(len(values)))


def relative_error(losses: Floats) -> Floats:
    """The standard error of the log of each column's mean."""
    return np.nan_to_num(error_of_mean(losses / losses.mean(axis=0)))
