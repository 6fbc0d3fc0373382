"""A domain cut into rays that start at anchors, and the mass that lies past the ends of each ray.

An anchor is a place where the density may be singular or have a peak. In the log of the distance from it, a
singularity and a heavy tail are both plain exponentials, and a peak of any width is wide.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..box import Mask
from ..graph.floats import Floats
from .integrand import Density, Indices, Integrand

# A ray from 0 starts this near to it, and an endless one goes this many times as far as the anchors.
_NEAR_ZERO, _BEYOND_ANCHORS = 2.0**-40, 2.0**10
# An endless ray of integers starts short, since a call on a large count can be costly.
_FIRST_INTEGERS = 128
# A ray is at least this many times as long as the gap between its start and its anchor.
_SHORTEST = 16
# The factors by which an end is moved while mass lies past it.
_STRIDE, _SHORT_STRIDE = 256, 4
# A ray starts no nearer to its anchor than this many floats.
_FEWEST_FLOATS = 4
# A tail whose mass is known to this share is a pure power law.
_POWER_LAW = 1e-3


class Rest(NamedTuple):
    """The mass past one end of each ray, and its error. That is infinite where the density does not decay."""

    mass: Floats
    error: Floats


@dataclass(frozen=True)
class Rays:
    """Each covers `origin + side * distance`, for distances from `near` to `far`."""

    owner: Indices
    origin: Floats
    side: Floats
    near: Floats
    far: Floats
    is_endless: Mask

    def at(self, rays: Indices, distances: Floats) -> Floats:
        """x for a row of distances along each of these rays."""
        return self.origin[rays, None] + self.side[rays, None] * distances


def rays_from(density: Density, anchors: Sequence[Floats]) -> Rays:
    """The rays for each set of the other arguments. Of two anchors that nearly meet, the first is kept."""
    build = _integer_rays if density.is_discrete else _real_rays
    rows = [(owner, *ray) for owner, places in enumerate(anchors) for ray in build(density, places)]
    owner, origin, side, near, far, is_endless = np.array(rows, float).T.copy()
    return Rays(owner.astype(np.intp), origin, side, near, far, is_endless.astype(bool))


def _real_rays(density: Density, anchors: Floats) -> list[tuple[float, ...]]:
    # Nearer than this, the rounding of x is a noticeable share of the distance.
    share = density.eps ** (2 / 3)
    kept = [end for end in (density.low, density.high) if math.isfinite(end)]
    for x in [0.0, *anchors.tolist()]:
        if density.low < x < density.high and all(abs(x - y) > _SHORTEST * share * abs(x) for y in kept):
            kept += [x] if x not in kept else []
    kept.sort()

    def ray(origin: float, side: int, far: float, is_endless: bool = False) -> tuple[float, ...]:
        near = min(share * abs(origin) or _NEAR_ZERO * min(far, 1), far / _SHORTEST)
        return origin, side, 2.0 ** math.floor(math.log2(near)), far, is_endless

    rays = [ray(x, 1, (y - x) / 2) for x, y in pairwise(kept)]
    rays += [ray(y, -1, (y - x) / 2) for x, y in pairwise(kept)]
    reach = _BEYOND_ANCHORS * max(1, -kept[0], kept[-1])
    ends = ((density.low, kept[0], -1), (density.high, kept[-1], 1))
    return rays + [ray(origin, side, reach, True) for end, origin, side in ends if math.isinf(end)]


def _integer_rays(density: Density, anchors: Floats) -> list[tuple[float, ...]]:
    """A ray to the right includes its anchor, and one to the left starts beside it."""
    kept = [end for end in (density.low, density.high + 1) if math.isfinite(end)]
    for x in [0.0, *np.rint(anchors).tolist()]:
        is_inside = density.low < x <= density.high and abs(x) * density.eps < 1
        if is_inside and all(abs(x - y) >= _FIRST_INTEGERS for y in kept):
            kept.append(x)
    kept.sort()
    rays: list[tuple[float, ...]] = [(x, 1, 0, math.ceil((y - x) / 2), False) for x, y in pairwise(kept)]
    rays += [(y - 1, -1, 0, (y - x) // 2, False) for x, y in pairwise(kept) if y - x > 1]
    ends = ((density.low, kept[0] - 1, -1), (density.high, kept[-1], 1))
    return rays + [(origin, side, 0, _FIRST_INTEGERS, True) for end, origin, side in ends if math.isinf(end)]


def rests_of(integrand: Integrand, rays: Rays, negligible: float) -> tuple[Rest, Rest]:
    """Move the open ends of the rays while mass lies past them. Give what is left, inward and outward."""
    density = integrand.density
    inner, outer = (Rest(np.zeros(len(rays.far)), np.zeros(len(rays.far))) for _ in range(2))
    endless = np.flatnonzero(rays.is_endless)
    if density.is_discrete:
        _walk(integrand, rays, endless, outer, _SHORT_STRIDE, 1 / density.eps, negligible)
        return inner, outer
    # Up to here the square of x, in any sane unit, is still finite.
    farthest = float(np.finfo(float if density.eps <= np.finfo(float).eps else np.float32).max) ** (1 / 3)
    _walk(integrand, rays, endless, outer, _STRIDE, farthest, negligible)
    _walk(integrand, rays, np.flatnonzero(rays.origin == 0), inner, 1 / _STRIDE, 1 / farthest, negligible)
    nearest = _FEWEST_FLOATS * density.eps * np.abs(rays.origin)
    _walk(integrand, rays, np.flatnonzero(rays.origin), inner, 1 / _SHORT_STRIDE, nearest, negligible)
    return inner, outer


def _walk(
    integrand: Integrand,
    rays: Rays,
    moving: Indices,
    rest: Rest,
    stride: float,
    limit: float | Floats,
    negligible: float,
) -> None:
    """A long stride goes on until the mass is negligible, and a short one until its error is."""
    is_outward, is_long = stride > 1, max(stride, 1 / stride) == _STRIDE
    ends, limits = rays.far if is_outward else rays.near, np.broadcast_to(limit, rays.far.shape)
    rest.mass[moving], rest.error[moving] = _rest_past(integrand, rays, moving, ends[moving], is_outward)
    while len(moving):
        left = rest.error[moving] + is_long * np.abs(rest.mass[moving])
        has_room = (ends[moving] * stride <= limits[moving]) == is_outward
        moving = moving[(left > negligible) & has_room]
        new = _rest_past(integrand, rays, moving, ends[moving] * stride, is_outward)
        if is_long:  # a power law that drops to exactly 0 has overflowed on the way
            was_power_law = rest.error[moving] < _POWER_LAW * rest.mass[moving]
            is_better = ~(was_power_law & (new.mass == 0) & (new.error == 0))
        else:  # near an anchor, the rounding of x sets in
            is_better = is_outward | (new.error <= rest.error[moving])
        moving = moving[is_better]
        ends[moving] *= stride
        rest.mass[moving], rest.error[moving] = new.mass[is_better], new.error[is_better]


def _rest_past(integrand: Integrand, rays: Rays, which: Indices, ends: Floats, is_outward: bool) -> Rest:
    """Fit a power law to three points just inside the end. Its error comes from how the power drifts."""
    owners = rays.owner[which, None]
    distances = ends[:, None] * (0.5 if is_outward else 2.0) ** np.arange(3)
    if integrand.density.is_discrete:  # the mean of two, in case only odd or even counts have mass
        heights = sum(integrand(owners, rays.at(which, distances - back)) for back in (0, 1)) / 2
        weights = heights * (distances - 0.5)
    else:
        weights = integrand(owners, rays.at(which, distances)) * distances
    last, before = (np.log2(weights[:, i + 1] / weights[:, i]) for i in (0, 1))
    decays = (last > 0) & np.isfinite(last) & np.isfinite(before)
    mass = np.where(decays, weights[:, 0] / last, 0)
    drift = np.abs(mass * (last - before)) / (math.log(2) * last**2)
    # A weight at the level of rounding, as a difference of two cdfs leaves, need not decay.
    is_nothing = np.abs(weights[:, 0]) <= np.finfo(float).eps ** (3 / 4)
    error = np.where(is_nothing, 0, np.where(decays, drift, math.inf))
    if not is_outward:
        error = np.maximum(error, _hidden_at_anchor(integrand, rays, which, ends, weights[:, 0]))
    return Rest(np.where(is_nothing, 0, mass), error)


def _hidden_at_anchor(integrand: Integrand, rays: Rays, which: Indices, ends: Floats, seen: Floats) -> Floats:
    """The mass that a peak on the anchor may have, if it is over before the ray starts."""
    density, origins = integrand.density, rays.origin[which]
    inside = np.flatnonzero((density.low < origins) & (origins < density.high) & (seen == 0))
    hidden = np.zeros(len(which))
    hidden[inside] = integrand(rays.owner[which[inside]], origins[inside], is_kept=False) * ends[inside]
    return hidden
