"""Compare a cdf with the mass that the density has below each of many edges."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..evaluator import Evaluator
from ..graph.floats import Floats
from ..noise import NOISES_FORGIVEN, Noise
from .integrand import Density
from .totals import Total


@dataclass(frozen=True)
class Mismatch:
    """The cdf has these `values` at the total's edges, and is far off at the edge `place`."""

    total: Total
    values: Floats
    place: int


def cdf_mismatch(density: Density, cdf: Evaluator, totals: Sequence[Total]) -> Mismatch | None:
    """The first set at which the cdf is not the integral of the density."""
    noise = Noise(density.context, cdf)
    eps = max(density.eps, float(noise.epsilon[0]))
    points = [density.points(total.integral.point, total.integral.edges) for total in totals]
    allowed = density.context.allows(stacked := np.concatenate(points))
    found = np.concatenate([total.integral.cumulative for total in totals])
    found[allowed] = cdf.batched(stacked[allowed])[:, 0]
    splits = np.cumsum([len(own) for own in points])[:-1]
    for total, own, values in zip(totals, points, np.split(found, splits), strict=True):
        expected = total.integral.cumulative
        slack = total.uncertainty + NOISES_FORGIVEN * eps
        excess = (
            np.abs(values - expected) - slack - (0 if density.is_discrete else total.integral.shifts(eps))
        )
        # As for the density, a breakdown where no mass is left is for `finite` to find.
        is_far = np.minimum(expected, total.integral.mass - expected) < total.uncertainty
        excess = np.where(np.isfinite(values), excess, np.where(is_far, 0, np.inf))
        # Of the places where it is far off, the most central is the easiest to check by hand.
        is_bad = excess >= min(excess.max(), excess.max() / 4)
        place = int(np.where(is_bad, np.abs(expected - 0.5), np.inf).argmin())
        if excess[place] > 0 and not excess[place] <= NOISES_FORGIVEN * noise.at(own[place])[0]:
            return Mismatch(total, values, place)
    return None
