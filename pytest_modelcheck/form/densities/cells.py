"""The mass of each stretch of a ray, by Clenshaw-Curtis quadrature or by a sum.

The nodes include both ends of a cell, so no jump falls between two cells. The error is the size of the last
Chebyshev coefficients, which is far above that of the integral wherever the density is smooth.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from ..box import Mask
from ..graph.floats import Floats
from .integrand import Indices, Integrand
from .rays import Rays

_DEGREE, _LAST_TERMS = 16, 4
_NODES = chebyshev.chebpts2(_DEGREE + 1)
_TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_NODES, _DEGREE)).T
# Over [-1, 1]: the integral of each Chebyshev polynomial, and the change in its slope.
_INTEGRALS = np.array([0 if k % 2 else 2 / (1 - k * k) for k in range(_DEGREE + 1)])
_SLOPE_CHANGES = np.array([0 if k % 2 else 2.0 * k * k for k in range(_DEGREE + 1)])
# In the log of the distance, a cell this wide still integrates a constant density to 9 digits.
_FIRST_WIDTH = 5.0
# A cell narrower than this many floats is not split.
_FEWEST_FLOATS = 16
# Up to this many integers are summed. In any wider cell, the nodes are distinct once rounded.
SUMMED = 128


class Cells(NamedTuple):
    """Each covers the distances from `start` up to `stop` along a ray."""

    ray: Indices
    start: Floats
    stop: Floats

    def only(self, chosen: Mask) -> "Cells":
        return Cells(self.ray[chosen], self.start[chosen], self.stop[chosen])


def joined(first: Cells, second: Cells) -> Cells:
    return Cells(*(np.concatenate(pair) for pair in zip(first, second, strict=True)))


def _counted(counts: Floats) -> tuple[Indices, Indices]:
    """Each index repeated by its count, and which repeat of it each entry is."""
    lengths = counts.astype(np.intp)
    indices = np.repeat(np.arange(len(lengths)), lengths)
    return indices, np.arange(len(indices)) - (np.cumsum(lengths) - lengths)[indices]


class RealRule:
    """Integrates in the log of the distance."""

    def __init__(self, integrand: Integrand, rays: Rays) -> None:
        self._integrand, self._rays = integrand, rays

    def first_cells(self) -> Cells:
        near, far = self._rays.near, self._rays.far
        counts = np.ceil(np.log(far / near) / _FIRST_WIDTH)
        ray, place = _counted(counts)
        start, stop = (near[ray] * (far / near)[ray] ** (edge / counts[ray]) for edge in (place, place + 1))
        return Cells(ray, start, np.where(place + 1 == counts[ray], far[ray], stop))

    def masses(self, cells: Cells) -> tuple[Floats, Floats]:
        """The mass of each cell, and its error."""
        half_width = np.log1p((cells.stop - cells.start) / cells.start) / 2
        distances = cells.start[:, None] * np.exp(half_width[:, None] * (_NODES + 1))
        heights = self._integrand(self._rays.owner[cells.ray, None], self._rays.at(cells.ray, distances))
        coefficients = (heights * distances) @ _TO_COEFFICIENTS
        errors = np.abs(coefficients[:, -_LAST_TERMS:]).sum(axis=1)
        return half_width * (coefficients @ _INTEGRALS), half_width * errors

    def can_split(self, cells: Cells) -> Mask:
        size = np.abs(self._rays.origin[cells.ray]) + cells.stop
        return np.asarray(cells.stop - cells.start > _FEWEST_FLOATS * self._integrand.density.eps * size)

    def middles(self, cells: Cells) -> Floats:
        return np.sqrt(cells.start) * np.sqrt(cells.stop)

    def right_edges(self, cells: Cells) -> Floats:
        distances = np.where(self._rays.side[cells.ray] > 0, cells.stop, cells.start)
        return self._rays.at(cells.ray, distances[:, None])[:, 0]


class IntegerRule:
    """Sums a cell of up to `summed` integers. A wider one is summed through its interpolating polynomial."""

    def __init__(self, integrand: Integrand, rays: Rays, summed: int) -> None:
        self._integrand, self._rays, self._summed = integrand, rays, summed

    def first_cells(self) -> Cells:
        far = self._rays.far
        ray, place = _counted(1 + np.maximum(np.ceil(np.log2(far / SUMMED)), 0))
        stop = SUMMED * 2.0**place
        return Cells(ray, np.where(place > 0, stop / 2, 0), np.minimum(stop, far[ray]))

    def masses(self, cells: Cells) -> tuple[Floats, Floats]:
        is_wide = cells.stop - cells.start > self._summed
        masses, errors = np.zeros((2, len(is_wide)))
        masses[~is_wide] = self._sums(cells.only(~is_wide))
        masses[is_wide], errors[is_wide] = self._interpolated(cells.only(is_wide))
        return masses, errors

    def _heights(self, rays: Indices, distances: Floats) -> Floats:
        return self._integrand(self._rays.owner[rays, None], self._rays.at(rays, distances))

    def _sums(self, cells: Cells) -> Floats:
        cell, place = _counted(cells.stop - cells.start)
        heights = self._heights(cells.ray[cell], (cells.start[cell] + place)[:, None])
        return np.asarray(np.bincount(cell, heights[:, 0], len(cells.ray)), float)

    def _interpolated(self, cells: Cells) -> tuple[Floats, Floats]:
        """By the Euler-Maclaurin formula."""
        half_width = (cells.stop - 1 - cells.start) / 2
        offsets = np.rint(half_width[:, None] * (_NODES + 1))
        heights = self._heights(cells.ray, cells.start[:, None] + offsets)
        system = chebyshev.chebvander(offsets / half_width[:, None] - 1, _DEGREE)
        coefficients = np.linalg.solve(system, heights[..., None])[..., 0]
        ends = (heights[:, 0] + heights[:, -1]) / 2 + coefficients @ _SLOPE_CHANGES / (12 * half_width)
        errors = np.abs(coefficients[:, -_LAST_TERMS:]).sum(axis=1)
        return half_width * (coefficients @ _INTEGRALS) + ends, half_width * errors

    def can_split(self, cells: Cells) -> Mask:
        return np.asarray(cells.stop - cells.start > 1)

    def middles(self, cells: Cells) -> Floats:
        return np.floor((cells.start + cells.stop) / 2)

    def right_edges(self, cells: Cells) -> Floats:
        distances = np.where(self._rays.side[cells.ray] > 0, cells.stop - 1, cells.start)
        return self._rays.at(cells.ray, distances[:, None])[:, 0]
