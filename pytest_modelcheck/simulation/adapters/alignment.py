"""Components that are identified only up to their order, sign or rotation, aligned with the truth.

One change is applied to all the parameters of a fit together. A mean that has come apart from its own
sd therefore stays wrong.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...errors import DeclarationError, suggest
from ..values import Floats, Indices, Layout, layout_of, places_of

_KINDS = ("order", "sign", "rotation")
_LEAST_ERROR = 1e-150  # so that a parameter that is exactly right has a finite weight
_ADVISED_ROWS = 64
# Aligning pure noise also shrinks it a little. Advice needs far more than that.
_CURED_BELOW = 0.05


class Freedom(NamedTuple):
    """What is arbitrary about one parameter. `axis` runs over its components, if that is known."""

    name: str | None  # None stands for each parameter that these kinds suit
    kinds: frozenset[str]
    axis: int | None = None


UpTo = tuple[Freedom, ...]


class _Block(NamedTuple):
    """Where the numbers of one parameter lie in the flat vector, a row for each component."""

    places: Indices
    kinds: frozenset[str]
    may_link: bool = False  # it is square, so its columns may be components too, as in a transition matrix


class Alignment(NamedTuple):
    """Component i of the truth is component `order[i]` of the fit times `signs[i]`, or a rotation of all.

    `links` are the blocks whose columns move as their rows do.
    """

    blocks: tuple[_Block, ...]
    order: Indices
    signs: Floats
    rotation: Floats | None = None
    links: frozenset[int] = frozenset()

    def moved(self, values: Floats, *, signed: bool = True) -> Floats:
        """A copy, aligned along its last axis. Standard errors and p-values are not `signed`."""
        moved = values.copy()
        for k, (places, kinds, _) in enumerate(self.blocks):
            if self.rotation is not None:
                moved[..., places] = self.rotation @ values[..., places]
                continue
            part = values[..., places[self.order] if "order" in kinds else places]
            if k in self.links:
                part = part[..., self.order]
            moved[..., places] = part * self.signs[:, None] if signed and "sign" in kinds else part
        return moved


def read_up_to(up_to: Any) -> UpTo:
    """The user's `up_to=`: a kind, several, or a dict of those by parameter."""
    if up_to is None:
        return ()
    freedoms = []
    for name, given in up_to.items() if isinstance(up_to, Mapping) else [(None, up_to)]:
        kinds = list(given) if isinstance(given, tuple | list) and given else [given]
        for kind in kinds:
            if not (isinstance(kind, str) and kind in _KINDS):
                raise DeclarationError(f"up_to={kind!r} is unknown. {suggest(kind, _KINDS)}")
        freedoms.append(Freedom(name, frozenset(kinds)))
    every = {kind for freedom in freedoms for kind in freedom.kinds}
    if "rotation" in every and len(every) > 1:
        raise DeclarationError('up_to="rotation" includes order and sign, and cannot be mixed with them.')
    return tuple(freedoms)


def alignment_of(up_to: UpTo, layout: Layout, estimate: Floats, truth: Floats) -> Alignment | None:
    """The change that brings the estimate nearest to the truth. None if the estimate is not finite."""
    blocks = blocks_under(up_to, layout)
    if not np.isfinite(estimate).all():
        return None
    count = len(blocks[0].places)
    unchanged = Alignment(blocks, np.arange(count), np.ones(count))
    if "rotation" in blocks[0].kinds:
        return unchanged._replace(rotation=_rotations(blocks, estimate[None], truth)[0])
    squares = [k for k, block in enumerate(blocks) if block.may_link]
    if len(blocks) == 1 and not squares:
        return _assigned(unchanged, estimate, truth, np.ones(1))

    def errors(alignment: Alignment) -> Floats:
        losses = (alignment.moved(estimate) - truth) ** 2
        return np.array([losses[block.places].mean() + _LEAST_ERROR for block in blocks])

    def linked(alignment: Alignment) -> Alignment:
        is_better = errors(alignment._replace(links=frozenset(squares))) < errors(alignment)
        return alignment._replace(links=frozenset(np.flatnonzero(is_better).tolist()))

    # Parameters come in unlike units, so each is weighed by its own error. That is known only once they are
    # aligned: each parameter proposes a start, and the likeliest outcome under normal errors wins.
    starts = [_assigned(unchanged, estimate, truth, weights) for weights in np.eye(len(blocks))]
    outcomes = [_assigned(unchanged, estimate, truth, 1 / errors(start)) for start in starts]
    if squares:
        by_rows = [_by_sorted_rows(unchanged, blocks[k].places, estimate, truth) for k in squares]
        outcomes = [linked(each) for each in (*outcomes, *starts, *by_rows)]
    sizes = [block.places.size for block in blocks]
    return min(outcomes, key=lambda outcome: float(np.log(errors(outcome)) @ sizes))


def _by_sorted_rows(unchanged: Alignment, places: Indices, estimate: Floats, truth: Floats) -> Alignment:
    """The order by what a row of a matrix keeps when its columns move: its diagonal, and its entries."""
    from scipy.optimize import linear_sum_assignment

    true, fitted = (np.c_[each.diagonal(), np.sort(each)] for each in (truth[places], estimate[places]))
    return unchanged._replace(order=linear_sum_assignment(true @ fitted.T, maximize=True)[1])


def relabelled(up_to: UpTo, layout: Layout, draws: Floats) -> Floats:
    """Posterior draws, a row each, aligned with one another, since chains settle on different labels.

    The truth plays no part, so that this cannot draw them towards it.
    """
    blocks = blocks_under(up_to, layout)
    if not np.isfinite(draws).all():
        return draws
    # Until they are aligned with one draw, their mean is a blur and their spread is not known.
    centre = draws[0]
    spreads = [draws[:, block.places].var() for block in blocks]
    for _ in range(2):
        moved = _each_aligned(blocks, draws, centre, 1 / (np.array(spreads) + _LEAST_ERROR))
        centre, spreads = moved.mean(axis=0), [moved[:, block.places].var(axis=0).mean() for block in blocks]
    return moved


def _each_aligned(blocks: tuple[_Block, ...], draws: Floats, centre: Floats, weights: Floats) -> Floats:
    moved = draws.copy()
    if "rotation" in blocks[0].kinds:
        rotations = _rotations(blocks, draws, centre)
        for block in blocks:
            moved[:, block.places] = rotations @ draws[:, block.places]
        return moved
    orders, signs = _assignments(blocks, draws, centre, weights)
    for places, kinds, may_link in blocks:
        part = draws[:, places]
        if "order" in kinds:
            part = np.take_along_axis(part, orders[:, :, None], axis=1)
        if may_link:
            linked = np.take_along_axis(part, orders[:, None, :], axis=2)
            part = min(part, linked, key=lambda each: float(each.var(axis=0).sum()))
        moved[:, places] = part * signs[:, :, None] if "sign" in kinds else part
    return moved


def _rotations(blocks: tuple[_Block, ...], estimates: Floats, target: Floats) -> Floats:
    """Orthogonal Procrustes, for each row of `estimates`."""
    left, _, right = np.linalg.svd(sum(_overlaps(block, estimates, target) for block in blocks))
    return np.asarray(left @ right)


def _overlaps(block: _Block, estimates: Floats, target: Floats) -> Floats:
    """For each row of `estimates`, of each component of the target with each of its own."""
    return np.asarray(target[block.places] @ estimates[:, block.places].swapaxes(1, 2))


def _assigned(unchanged: Alignment, estimate: Floats, truth: Floats, weights: Floats) -> Alignment:
    orders, signs = _assignments(unchanged.blocks, estimate[None], truth, weights)
    return unchanged._replace(order=orders[0], signs=signs[0])


def _assignments(
    blocks: tuple[_Block, ...], estimates: Floats, target: Floats, weights: Floats
) -> tuple[Indices, Floats]:
    """For each row, the order and signs with the least weighted squared error: the most weighted overlap."""
    from scipy.optimize import linear_sum_assignment

    count = len(blocks[0].places)
    plain, signed = np.zeros((2, len(estimates), count, count))
    for block, weight in zip(blocks, weights / weights.max(), strict=True):
        overlap = weight * _overlaps(block, estimates, target)
        total = signed if "sign" in block.kinds else plain
        total += overlap if "order" in block.kinds else overlap.diagonal(axis1=1, axis2=2)[:, :, None]
    orders = np.array([linear_sum_assignment(each, maximize=True)[1] for each in plain + np.abs(signed)])
    return orders, np.where(np.take_along_axis(signed, orders[:, :, None], axis=2)[:, :, 0] < 0, -1.0, 1.0)


@lru_cache(maxsize=64)
def blocks_under(up_to: UpTo, layout: Layout) -> tuple[_Block, ...]:
    """The parameters that move. Raises `DeclarationError` unless they have the same number of components."""
    shapes, places = dict(layout), places_of(layout)
    freedoms = _suited(up_to[0], layout) if up_to[0].name is None else up_to
    blocks = []
    for name, kinds, axis in freedoms:
        if name is None or name not in shapes:
            raise DeclarationError(f"up_to names {name!r}, which is not estimated. {suggest(name, shapes)}")
        is_square = len(shapes[name]) == 2 and shapes[name][0] == shapes[name][1]
        may_link = is_square and axis is None and kinds == {"order"}
        if axis is None:
            axis = _component_axis(shapes[name], kinds)
        if axis is None:
            blocks.append(_Block(places[name][None], kinds))
        else:
            shaped = np.moveaxis(places[name].reshape(shapes[name]), axis, 0)
            blocks.append(_Block(shaped.reshape(len(shaped), -1), kinds, may_link))
    if len({len(block.places) for block in blocks}) != 1:
        raise DeclarationError(
            "up_to cannot tell the components of this truth. Give each parameter as an array with a "
            'component in each row, and name those that move, as in up_to={"mean": "order", "sd": "order"}.'
        )
    return tuple(blocks)


def _component_axis(shape: tuple[int, ...], kinds: frozenset[str]) -> int | None:
    """None if the whole is one component. A vector has one sign: a sign for each number would hide faults."""
    if kinds == {"order"} or (len(shape) == 1 and "order" in kinds):
        return 0 if shape else None
    if len(shape) < 2:
        return None
    # Directions are no more than their dimensions, so a tall matrix has them in its columns.
    return 1 if len(shape) == 2 and shape[0] > shape[1] else 0


def _suited(freedom: Freedom, layout: Layout) -> list[Freedom]:
    """Directions are the parameters of most dimensions. What has a row for each component is reordered."""
    _, kinds, axis = freedom
    if kinds == {"order"}:
        lengths = Counter(shape[0] for _, shape in layout if shape and shape[0] > 1)
        commonest = {length for length, times in lengths.items() if times == max(lengths.values())}
        return [Freedom(name, kinds) for name, shape in layout if shape and shape[0] in commonest]
    rank = max(len(shape) for _, shape in layout)
    directions = [Freedom(name, kinds, axis) for name, shape in layout if len(shape) == rank]
    if "order" not in kinds or rank < 2:
        return directions
    count = min(next(shape for _, shape in layout if len(shape) == rank))
    return directions + [Freedom(name, frozenset({"order"})) for name, shape in layout if shape == (count,)]


def alignment_advice(study: Any, names: Sequence[str], estimate: Floats | None, truth: Floats | None) -> str:
    """For a failed check, with a row for each fit: what `up_to` would remove most of the error, or ""."""
    if estimate is None or truth is None:
        return ""
    rows = np.flatnonzero(np.isfinite(estimate).all(axis=1))[:_ADVISED_ROWS]
    if not len(rows) or len(names) < 2:
        return ""
    layout = layout_of(names)
    has_square = any(len(shape) == 2 and shape[0] == shape[1] for _, shape in layout)
    for given in ("order", "sign", ("order", "sign"), "rotation"):
        (freedom,) = read_up_to(given)
        if (freedom,) != study.up_to and _cures(freedom, layout, estimate[rows], truth[rows]):
            what = given if isinstance(given, str) else " and ".join(given)
            return (
                f"the estimates match the truth but for the {what} of their components: "
                f"if that is arbitrary, write Study(..., up_to={given!r})"
            )
        if has_square and _cures(freedom._replace(axis=1), layout, estimate[rows], truth[rows]):
            return (
                "the estimates would match the truth with components in their columns: transpose the "
                f"estimate and the truth, and write Study(..., up_to={given!r})"
            )
    return ""


def _cures(freedom: Freedom, layout: Layout, estimates: Floats, truths: Floats) -> bool:
    """Whether aligning each fit leaves little of the squared error."""
    try:
        alignments = [alignment_of((freedom,), layout, *pair) for pair in zip(estimates, truths, strict=True)]
    except (DeclarationError, np.exceptions.AxisError):
        return False
    moved = np.array([each.moved(row) for each, row in zip(alignments, estimates, strict=True) if each])
    before, after = (((each - truths) ** 2).mean(axis=0) for each in (estimates, moved))
    return bool(after.sum() < _CURED_BELOW * before.sum())
