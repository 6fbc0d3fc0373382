"""Round a witness to the simplest numbers that still break the claim."""

import numpy as np

from ..context import CheckContext
from ..evaluator import Mode
from ..graph.floats import Floats
from .claim import Claim
from .real_rows import toward_real_row

_DIGITS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 14)
_MOST_ROUNDED_ALONE = 24


def rounded(values: Floats, digits: int) -> Floats:
    return np.array([float(f"{x:.{digits}g}") for x in values.tolist()])


def _short_numbers_near(x: float) -> list[float]:
    """Shortest first. Each rounding comes with its neighbours, since a witness may sit on a fault's edge."""
    units = [(digits, 10.0 ** (np.floor(np.log10(abs(x) or 1)) + 1 - digits)) for digits in _DIGITS]
    return [float(f"{x + step * unit:.{digits}g}") for digits, unit in units for step in (0, 1, -1)]


def shortened(context: CheckContext, points: Floats) -> Floats:
    """The points with three digits, which sympy and readers can work with, unless that makes one special."""
    short = np.where(context.box.smooth, [rounded(point, 3) for point in points], points)
    usable = context.box.contains(short).all(axis=1) & context.allows(short, "real")
    usable &= [len(set(a)) == len(set(b)) for a, b in zip(short.tolist(), points.tolist(), strict=True)]
    usable[usable] = np.isfinite(context.subject.values(short[usable])).all(axis=1)
    return np.where(usable[:, None], short, points)


def simplify(claim: Claim, trial: Floats) -> Floats:
    if claim.context.space.pools:
        from .strategies import shrink

        trial = shrink(claim, trial)
    box = claim.box
    trial = toward_real_row(claim, trial)
    movable = box.free & ~box.nominal
    width = len(claim.context.box)
    movable[:width] &= np.isin(np.arange(width), claim.context.space.changed_columns(trial[:width]))
    # A graph goes on where the function itself raises.
    mode: Mode = "fast" if claim.margins(trial[None])[0] < 0 else "real"

    def depths(trials: Floats) -> Floats:
        return np.asarray(claim.margins(trials, mode) * claim.stride(claim.stencil(trials)))

    margin = depths(trial[None])[0]

    def first_failing(candidates: Floats, current: Floats) -> Floats:
        candidates = np.where(movable, candidates, current)
        candidates = candidates[(box.contains(candidates) | ~movable).all(axis=1)]
        margins = depths(candidates)
        # The same kind of failure, and not one that rounding has all but removed.
        alike = margins == -np.inf if margin == -np.inf else np.isfinite(margins) & (margins <= margin / 100)
        for candidate in candidates[alike & (margins < 0)][:3]:
            if (candidate == current).all() or claim.fails(candidate):
                return candidate  # type: ignore[no-any-return]
        return current

    # All together first, which keeps a tie between two arguments.
    trial = first_failing(np.array([rounded(trial, digits) for digits in _DIGITS]), trial)
    middle = rounded(box.at(np.full(len(box), 0.5)), 1)
    for column in np.flatnonzero(movable)[:_MOST_ROUNDED_ALONE]:
        x = trial[column : column + 1]
        is_extreme = x != 0 and not 1e-3 <= abs(x[0]) <= 1e4
        tame = [1.0, middle[column], *(np.sign(x[0]) * 10.0**k for k in (1, -1, 2, -2, 3, -3, 4, 6, -6))]
        values = [*(tame if is_extreme else ()), *_short_numbers_near(x[0])]
        values = values[: values.index(x[0])] if x[0] in values else values
        if values:
            candidates = np.tile(trial, (len(values), 1))
            candidates[:, column] = values
            trial = first_failing(candidates, trial)
    return trial
