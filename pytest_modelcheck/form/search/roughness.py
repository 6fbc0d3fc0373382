"""Places where code with no graph may jump, found by zooming in on the roughest part of a line."""

from collections.abc import Iterator

import numpy as np

from ..box import Mask
from ..context import CheckContext
from ..graph.floats import Floats
from .claim import Claim
from .crossings import Crossings
from .sweep import cost_of

_CELLS = 24
_LINES = {"cheap": 1024, "moderate": 256, "costly": 16}
# Each column gets two lines, up to this many in all.
_LINES_FOR_COLUMNS = 64
# Differences of this order all but cancel a smooth curve, and leave a jump as it is.
_ORDER = 4
_SMOOTH = 3e-7
_CELLS_AT_ONCE = 4_000_000


def rough_spots(claim: Claim, moving: Mask) -> Iterator[Crossings]:
    context = claim.context
    box, rng = context.box, context.rng
    columns = rng.permutation(np.flatnonzero(moving))
    yield _at_constants(context, columns[:8])
    count = max(context.trials // _CELLS, 4) if context.trials else _LINES[cost_of(claim)]
    count = max(count, min(2 * len(columns), _LINES_FOR_COLUMNS))
    starts, others = context.ordinary(count), context.ordinary(count)
    # A slanted line is likelier to cross a small region. One along an axis keeps the other arguments plain.
    moves = np.tile(moving, (count, 1))
    straight = min(count, max(count // 4, min(len(columns), _LINES_FOR_COLUMNS)))
    moves[:straight] = np.arange(len(box)) == np.resize(columns, straight)[:, None]
    # Whole ranges, and parts of them, since the roughest place on a line may be a mere kink.
    whole = [box.at(np.full(starts.shape, share)) for share in (0.0, 1.0)]
    is_whole = moves & (np.arange(count) < max(straight // 2, min(len(columns), straight)))[:, None]
    ends = np.where(is_whole, whole[1], np.where(moves, others, starts))
    starts = np.where(is_whole, whole[0], starts)
    at_once = max(_CELLS_AT_ONCE // (_CELLS * (len(box) + claim.subject.width)), 1)
    for start in range(0, count, at_once):
        yield _zoom(claim, starts[start : start + at_once], ends[start : start + at_once])


def _at_constants(context: CheckContext, columns: np.ndarray) -> Crossings:
    box = context.box
    numbers = dict.fromkeys([0.0, 1.0, *context.constants])
    places = [(c, x) for c in columns for x in numbers if box.low[c] <= x <= box.high[c]][:64]
    near = context.ordinary(max(len(places), 1))[: len(places)]
    far = near.copy()
    for row, (column, x) in enumerate(places):
        step = max(np.spacing(abs(x)), 1e-20)
        near[row, column], far[row, column] = x, x + step if x < box.high[column] else x - step
    return Crossings(near, far)


def _zoom(claim: Claim, starts: Floats, ends: Floats) -> Crossings:
    context, subject = claim.context, claim.subject
    # Differences of this order multiply noise by up to 16.
    smooth = np.maximum(_SMOOTH, 2**_ORDER * claim.noises[0].relative)
    shares = np.linspace(0, 1, _CELLS + 1)[None, :, None]
    near, far = [starts[:0]], [ends[:0]]
    for round_ in range(48):
        if not len(starts):
            break
        grid = starts[:, None] + (ends - starts)[:, None] * shares
        flat = grid.reshape(-1, grid.shape[2])
        allowed = context.allows(flat)
        values = np.full((len(flat), subject.width), np.nan)
        values[allowed] = subject.values(flat[allowed])[:, : subject.width]
        values = values.reshape(*grid.shape[:2], -1)
        values /= smooth * (np.nan_to_num(np.abs(values)).max(axis=1, keepdims=True) + 1e-290)
        steps, bends = (np.nan_to_num(np.abs(np.diff(values, n, axis=1))).max(axis=2) for n in (1, _ORDER))
        rows, steepest = np.arange(len(grid)), steps.argmax(axis=1)
        stands_out = steps.max(axis=1) > 10 * np.sort(steps, axis=1)[:, -2]
        first = np.where(stands_out, steepest, bends.argmax(axis=1))
        starts, ends = grid[rows, first], grid[rows, first + np.where(stands_out, 1, _ORDER)]
        roughness = bends.max(axis=1)
        is_rough = roughness > 1
        if round_ >= 3:  # by now the smooth lines are gone, and a few rough ones are enough
            is_rough &= roughness >= np.sort(roughness)[-(32 if subject.is_fast else 6) :][0]
        is_done = (np.abs(ends - starts) <= np.maximum(_CELLS * np.spacing(np.abs(starts)), 1e-19)).all(
            axis=1
        )
        near.append(starts[is_rough & is_done])
        far.append(ends[is_rough & is_done])
        starts, ends = starts[is_rough & ~is_done], ends[is_rough & ~is_done]
    return Crossings(np.concatenate(near), np.concatenate(far))
