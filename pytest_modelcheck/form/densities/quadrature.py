"""Adaptive quadrature of a density, for many sets of the other arguments at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..box import Mask
from ..graph.floats import Floats
from .cells import SUMMED, Cells, IntegerRule, RealRule, joined
from .integrand import Density, Integrand
from .rays import rays_from, rests_of

# An estimate of the error can be this many times too low, at a singularity or in a slow tail.
SAFETY = 4
# In each round, the cells whose error is within this factor of the worst are split.
_NEAR_WORST = 32


@dataclass(frozen=True)
class Effort:
    """Cells are split until their errors add up to `error`, and none has more than the `largest` mass.

    A set gets `splits` of them at the most. Up to `summed` integers in a cell are added one by one.
    """

    error: float
    largest: float = math.inf
    splits: int = 200
    summed: int = SUMMED


@dataclass(frozen=True)
class Integral:
    """A density for the other arguments in `point`, with the mass that lies at or below each of `edges`.

    `error` bounds that of `mass`. `least` is the mass that was found for certain, whatever the tails hold.
    `improper` has a row of x and the density wherever that was negative or not finite.
    """

    point: Floats
    anchors: Floats
    edges: Floats
    cumulative: Floats
    mass: float
    error: float
    least: float
    improper: Floats

    def quantiles(self, *shares: float) -> Floats:
        """The first edges by which these shares of the mass are reached."""
        places = np.searchsorted(np.maximum.accumulate(self.cumulative), np.multiply(shares, self.mass))
        return np.asarray(self.edges[np.minimum(places, len(self.edges) - 1)])

    def shifts(self, eps: float) -> Floats:
        """How far the mass below each edge may move when that edge is rounded to this epsilon."""
        heights = np.nan_to_num(np.abs(np.diff(self.cumulative) / np.diff(self.edges)), posinf=0)
        beside = np.maximum(np.append(heights, 0), np.append(0, heights))
        # Beside a singularity, the density at an edge is far above its mean over the next cell.
        gaps = np.abs(self.edges[:, None] - self.anchors)
        distance, anchor = gaps.min(axis=1), self.anchors[gaps.argmin(axis=1)]
        between = np.abs(self.cumulative - np.interp(anchor, self.edges, self.cumulative))
        return np.asarray(SAFETY * eps * np.abs(self.edges) * np.fmax(beside, between / distance))


def integrate(density: Density, sets: Floats, anchors: Sequence[Floats], effort: Effort) -> list[Integral]:
    """An integral for each set of the other arguments, with rays from that set's anchors."""
    integrand = Integrand(density, sets)
    if (choices := density.context.box.choices.get(density.column)) is not None:
        return _over_choices(integrand, choices)
    rays = rays_from(density, anchors)
    inner, outer = rests_of(integrand, rays, effort.error / SAFETY)
    rule = IntegerRule(integrand, rays, effort.summed) if density.is_discrete else RealRule(integrand, rays)
    cells, masses, errors = _refined(rule, rays.owner, effort)
    owners, edges = rays.owner[cells.ray], rule.right_edges(cells)
    # The rests are pieces too, each placed by its right edge.
    inner_edges = rays.origin + np.where(rays.side > 0, rays.near, 0)
    outer_edges = np.where(rays.side > 0, math.inf, rays.origin - rays.far)
    found = []
    for owner, improper in enumerate(integrand.improper()):
        own, ray = owners == owner, rays.owner == owner
        near, far = ray & (rays.near > 0), ray & rays.is_endless
        places = np.concatenate([edges[own], inner_edges[near], outer_edges[far]])
        order = np.argsort(places, kind="stable")
        cumulative = np.cumsum(np.concatenate([masses[own], inner.mass[near], outer.mass[far]])[order])
        is_edge = np.isfinite(places[order]) & (
            density.is_discrete | ~np.isin(places[order], rays.origin[ray])
        )
        error = SAFETY * float(errors[own].sum())
        found.append(
            Integral(
                sets[owner],
                np.unique(rays.origin[ray]),
                places[order][is_edge],
                cumulative[is_edge],
                float(cumulative[-1]),
                error + SAFETY * float(inner.error[ray].sum() + outer.error[ray].sum()),
                float(np.maximum(masses[own] - SAFETY * errors[own], 0).sum()),
                improper,
            )
        )
    return found


def _over_choices(integrand: Integrand, choices: Floats) -> list[Integral]:
    owners = np.arange(len(integrand.sets))[:, None]
    sums = np.cumsum(integrand(owners, np.tile(choices, (len(owners), 1))), axis=1)
    return [
        Integral(point, choices[:1], choices, row, float(row[-1]), 0.0, float(row[-1]), improper)
        for point, row, improper in zip(integrand.sets, sums, integrand.improper(), strict=True)
    ]


def _refined(
    rule: RealRule | IntegerRule, owners: np.ndarray, effort: Effort
) -> tuple[Cells, Floats, Floats]:
    """The cells with their masses and errors. `owners` has the set that each ray belongs to."""
    cells = rule.first_cells()
    masses, errors = rule.masses(cells)
    splits = np.zeros(owners.max() + 1)
    while True:
        owner = owners[cells.ray]
        can_split = rule.can_split(cells) & (splits < effort.splits)[owner]
        split = _worth_splitting(owner, can_split, masses, errors, effort)
        if not split.any():
            return cells, masses, errors
        splits += np.bincount(owner[split], minlength=len(splits))
        parents = cells.only(split)
        middles = rule.middles(parents)
        halves = joined(parents._replace(stop=middles), parents._replace(start=middles))
        new_masses, new_errors = rule.masses(halves)
        cells = joined(cells.only(~split), halves)
        masses, errors = np.append(masses[~split], new_masses), np.append(errors[~split], new_errors)


def _worth_splitting(
    owner: np.ndarray, can_split: Mask, masses: Floats, errors: Floats, effort: Effort
) -> Mask:
    reducible = np.where(can_split, errors, 0)
    worst = np.zeros(owner.max() + 1)
    np.maximum.at(worst, owner, reducible)
    size = np.maximum(np.bincount(owner, np.abs(masses)), 1)
    is_rough = np.bincount(owner, reducible) > effort.error / SAFETY * size
    is_bad = is_rough[owner] & (reducible * _NEAR_WORST >= worst[owner])
    return np.asarray(can_split & (is_bad | (masses > effort.largest * size[owner])))
