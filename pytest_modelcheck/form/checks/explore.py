"""What a model does as each argument goes to each of its ends."""

import math
from collections.abc import Iterator

import numpy as np

from ...check import Settings
from ...errors import DeclarationError
from ...result import Table
from ...tables.cells import Times
from ..context import CheckContext
from ..graph.floats import Floats
from ..limits.observations import LimitEstimator
from ..limits.paths import Move, Path
from ..messages import breakdown
from ..model import Model
from ..space import Leaf
from .base import quietly

_DRAWS = 4
_MOST_ARGUMENTS = 30


def explore(model: Model, *, seed: int = 0) -> Table:
    """A table of where the output goes as each argument goes to each of its ends. It asserts nothing.

    Parameters
    ----------
    model : Model
        The model. An infinite or excluded end is approached as a limit.
    seed : int, default 0
        Chooses the values of the other arguments.

    Examples
    --------
    >>> model = mc.Model(lambda dose, top: top * dose / (2 + dose), dose=mc.above(0), top=(1, 9))
    >>> mc.explore(model).rows[:2]
    [('dose', '0', '0'), ('dose', 'inf', 'top')]
    """
    if not isinstance(model, Model):
        raise DeclarationError(f"mc.explore needs an mc.Model, not {model!r}.")
    with quietly(model.function):
        return table_of_ends(CheckContext(model.with_numbers_freed(), Settings(seed=seed)))


def table_of_ends(context: CheckContext) -> Table:
    box = context.box
    leaves = [leaf for leaf in context.space.leaves.values() if (box.free & ~box.nominal)[leaf.columns].any()]
    leaves = [leaf for leaf in leaves if not isinstance(leaf.domain, Times)]
    rows = [row for leaf in leaves[:_MOST_ARGUMENTS] for row in _rows(context, leaf)]
    if len(leaves) > _MOST_ARGUMENTS:
        rows.append((f"{len(leaves) - _MOST_ARGUMENTS} more", "", "not explored"))
    return Table(("argument", "goes to", "output"), rows)


def _rows(context: CheckContext, leaf: Leaf) -> Iterator[tuple[str, str, str]]:
    box, column = context.box, leaf.columns.start
    draws = context.subject.probes[:_DRAWS]
    ends = (
        (box.true_low[column], box.excludes_low[column], 1),
        (box.true_high[column], box.excludes_high[column], -1),
    )
    for end, is_excluded, side in ends:
        if math.isinf(end) or is_excluded:
            move = Move(leaf.columns, context.expected(float(end), "explore"), side=side)
            paths = [Path(context, point, [move], ordinary=False) for point in draws]
            estimator = LimitEstimator(context.subject, paths)
            trends = [estimator.trends(path)[0] for path in paths]
            words = {
                "oscillates": "keeps swinging",
                "undefined": "has no real value",
                "unsettled": "does not settle",
            }
            seen = [
                words.get(trend.kind, trend.value if abs(trend.value) > trend.error else 0.0)
                for trend in trends
            ]
        else:
            points = draws.copy()
            points[:, leaf.columns] = end
            outcomes = [context.subject.call(point) for point in points]
            seen = [
                o.values[0] if np.isfinite(o.values).all() and o.values.size else breakdown(o)
                for o in outcomes
                if o.values.size
            ]
        first = "its first element: " if context.subject.width > 1 else ""
        yield context.space.short_name(leaf.key), f"{end:g}", first + _summary(context, draws, seen)


def _summary(context: CheckContext, draws: Floats, seen: list[float | str]) -> str:
    """One value, one argument, or else the kinds of outcome that the other arguments lead to."""
    kinds = [x if isinstance(x, str) else f"{x:.6g}" for x in seen]
    if len(set(kinds)) == 1:
        return kinds[0]
    numbers = [x for x in seen if not isinstance(x, str) and math.isfinite(x)]
    if len(numbers) < len(draws):
        plain = [
            kind if isinstance(x, str) or x == 0 or math.isinf(x) else "a finite value"
            for x, kind in zip(seen, kinds, strict=True)
        ]
        return f"depends on the other arguments: {' or '.join(dict.fromkeys(plain))}"
    for index, column in enumerate(context.space.columns):
        if column.is_numeric and np.allclose(draws[:, index], numbers, rtol=1e-6, atol=0):
            return column.name
    return f"depends on the other arguments: {min(numbers):.3g} to {max(numbers):.3g} in {len(numbers)} tries"
