"""The check that data could tell a model's parameters apart."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from flint import arb, ctx

from ...errors import DeclarationError
from ...result import Result, Status
from .. import differences
from ..context import CheckContext
from ..graph import balls
from ..graph.floats import Floats
from ..graph.node import Graph
from ..messages import aside, caveats, listed, settings
from ..noise import Noise
from ..search.sweep import unusual_points
from ..search.verdict import failure
from ..search.witness import shortened
from ..search.wording import Finding
from .base import FormCheck, require_name

_DRAWS = 8
_MOST_EXACT = 16
# A large design is costly, so it is given up once this many settings have been flat on one.
_MOST_LARGE = 2
# A solver's error may be this many times its tolerance, but is never taken to be more than this share.
_TOLERANCES, _MOST_ERROR = 100, 1e-3
# Below this share of the largest output, a solver's absolute tolerance outweighs its relative one.
_TAIL = 1e-2
# Exact arithmetic: bits of precision, and of the step. What is left of a tangled slope is the step squared.
_BITS, _STEP_BITS = 1024, 200


@dataclass(frozen=True, init=False)
class identifiable(FormCheck):
    """No small change of these parameters leaves the output the same for all values of the other arguments.

    This is local identifiability: two far-apart settings, such as swapped mixture labels, may still agree.

    Parameters
    ----------
    *parameters : str
        The arguments that would be fitted. Each needs a range of real numbers.

    Examples
    --------
    >>> model = mc.Model(lambda x, a, b: a * b * x, x=(0, 1), a=(1, 2), b=(1, 2))
    >>> print(mc.run(model, mc.identifiable("a", "b"))[0].message)
    a and b are tangled: no data could tell them apart
    ...
    """

    parameters: tuple[str, ...]

    def __init__(self, *parameters: str) -> None:
        if not parameters:
            raise DeclarationError(
                'identifiable needs the names of parameters, as in identifiable("a", "b").'
            )
        self._set(parameters=tuple(require_name("identifiable", name) for name in parameters))

    def id_parts(self) -> list[object]:
        return list(self.parameters)

    def varied(self) -> tuple[str, ...]:
        return self.parameters

    def judge(self, context: CheckContext) -> Result:
        columns = self._columns(context)
        precision = _precision(context)
        draws: list[_Draw] = []
        for point in shortened(context, context.ordinary(_DRAWS)):
            is_settled = sum(draw.verdict == "flat" for draw in draws) >= _MOST_LARGE
            only_small = is_settled and not context.subject.is_fast
            draws.append(_examine(context, point, columns, precision, only_small=only_small))
        apart = sum(draw.verdict == "apart" for draw in draws)
        flat = [draw for draw in draws if draw.verdict == "flat" and (draw.is_exact or not apart)]
        if flat:
            return _failure(context, flat[0], columns, len(flat), precision)
        statement = f"{listed(self.parameters)} can be told from the output of {context.model.name}"
        untraced = caveats(context)[: context.subject.graph is None]
        if apart < _DRAWS / 2:
            lines = [
                f"not shown that {statement}",
                f"its slopes were clear at only {apart} of {_DRAWS} settings",
            ]
            return Result(Status.inconclusive, "\n".join([*lines, *untraced]))
        evidence = f"every direction changes the output, at {apart} of {_DRAWS} settings tried"
        return Result(Status.passed, "\n".join([statement, evidence, *untraced]))

    def _columns(self, context: CheckContext) -> list[int]:
        columns: list[int] = []
        for name in self.parameters:
            own = context.space.numeric_columns_of(name, "identifiable")
            if not context.box.smooth[own].all():
                raise DeclarationError(
                    f"identifiable needs {name} to vary smoothly. Give it a range, like (0, 1)."
                )
            columns += own
        return list(dict.fromkeys(columns))


@dataclass(frozen=True)
class _Draw:
    """One setting of the parameters. `directions` has a row for each change that does nothing."""

    verdict: str
    point: Floats
    directions: Floats
    tried: int
    is_exact: bool = False


class _Precision(NamedTuple):
    """Rounding and a solver's error as shares of the output, and the size of each output's tail."""

    rounding: float
    solver: float = 0.0
    tail: Floats | float = 0.0


def _precision(context: CheckContext) -> _Precision:
    noise = Noise(context, context.subject)
    rounding = float(noise.relative.max())
    if noise.tolerance is None:
        return _Precision(rounding)
    return _Precision(rounding, min(_TOLERANCES * max(noise.tolerance), _MOST_ERROR), _TAIL * noise.largest)


def _examine(
    context: CheckContext, point: Floats, columns: list[int], precision: _Precision, *, only_small: bool
) -> _Draw:
    """A small design settles most settings. A parameter may act on a sliver of it, so a large one follows."""
    small = 2 * len(columns) // context.subject.width + 24
    large = max(small, (20_000 if context.subject.is_fast else 200) // len(columns))
    for count in [small] if only_small else [small, min(large, 2000 + small)]:
        design = context.ordinary(count)
        if count > small:
            design = np.concatenate(
                [design, context.rng.permutation(unusual_points(context, design))[: count // 2]]
            )
        design[:, columns] = point[columns]
        design = np.unique(design[context.allows(design)], axis=0)
        slopes, errors = _slopes(context, design, columns, precision)
        draw = _in_floats(point, slopes, errors, len(design), precision.solver)
        if draw.verdict == "apart":
            return draw
    graph = context.subject.sound_graph
    if graph is None or len(columns) > _MOST_EXACT or not np.isfinite(slopes).any():
        return draw
    sizes = np.nan_to_num(np.abs(slopes)).max(axis=1)
    telling = np.argsort(-sizes, axis=0)[:3].ravel()
    usable = context.rng.permutation(np.flatnonzero(np.isfinite(slopes).all(axis=(1, 2))))
    rows = np.unique([*telling, *_most_distinct(slopes), *usable[: len(columns) + 8]])
    return _exactly(graph, point, design[rows], columns, len(design)) or draw


def _slopes(
    context: CheckContext, design: Floats, columns: list[int], precision: _Precision
) -> tuple[Floats, Floats]:
    """By row, output and parameter: the relative change for a relative step, and an estimate of its error."""
    box, subject = context.box, context.subject
    if not len(design):
        return np.zeros((0, 1, len(columns))), np.zeros((0, 1, len(columns)))
    # The step at which a central difference loses as much to curvature as to rounding.
    share = float(np.clip(6 * np.cbrt(precision.rounding), 1e-4, 5e-2))
    point = design[0]
    room = np.minimum(point - box.low, box.high - point) / (2 * share)
    units = np.minimum(np.minimum(np.abs(point) + 1e-3 * box.scale(point), box.scale(point)), room)
    values = subject.values(design)[:, : subject.width]
    found = np.zeros((2, len(design), subject.width, len(columns)))
    for index, column in enumerate(columns):
        for estimate, step in zip(found, (share * units, 0.61 * share * units), strict=True):
            for side in (step, -step):
                slope = differences.slopes(subject.values, design, values, [column], side)[:, 0]
                estimate[..., index] += slope * units[column] / 2
    level = (np.abs(values) + precision.tail)[..., None]
    found /= np.abs(found[0]).max(axis=2, keepdims=True) + level + 1e-290
    found[..., np.nan_to_num(np.abs(found[1])).max(axis=(0, 1)) <= precision.solver] = 0
    rounding = 3 * precision.rounding / share * (found[0] != 0)
    return found[1] / units[columns], (np.abs(found[0] - found[1]) + rounding) / units[columns]


def _in_floats(point: Floats, slopes: Floats, errors: Floats, tried: int, solver_error: float) -> _Draw:
    count = slopes.shape[2]
    slopes, errors = slopes.reshape(-1, count), errors.reshape(-1, count)
    usable = np.isfinite(slopes + errors).all(axis=1)
    if not usable.any():
        return _Draw("unclear", point, slopes[:0], tried)
    lengths = np.linalg.norm(slopes[usable], axis=0)
    lengths[lengths == 0] = 1
    slopes, errors = slopes[usable] / lengths, errors[usable] / lengths
    worst = errors.max(axis=1)
    calm = worst <= 1000 * np.quantile(worst, 0.9) + 1e-9  # a step across a kink spoils its row
    noise = np.linalg.norm(errors[calm])
    _, strengths, directions = np.linalg.svd(np.vstack([slopes[calm], np.zeros((count, count))]), False)
    weak = strengths <= 10 * noise + solver_error + 1e-12
    if not weak.any():
        return _Draw("apart", point, slopes[:0], tried)
    directions = (
        np.where(np.abs(directions[weak]) > max(1e-3, 10 * solver_error), directions[weak], 0) / lengths
    )
    return _Draw("flat" if noise < 3e-3 else "unclear", point, directions, tried)


def _most_distinct(slopes: Floats) -> list[int]:
    """Rows of the design that together show every direction that any row does."""
    left = np.nan_to_num(slopes.reshape(-1, slopes.shape[2]), posinf=0, neginf=0)
    left = left / (np.linalg.norm(left, axis=0) + 1e-300)
    rows = []
    for _ in range(slopes.shape[2]):
        best = int(np.linalg.norm(left, axis=1).argmax())
        rows.append(best // slopes.shape[1])
        left = left - np.outer(left @ left[best], left[best]) / (left[best] @ left[best] + 1e-300)
    return rows


def _exactly(graph: Graph, point: Floats, design: Floats, columns: list[int], tried: int) -> _Draw | None:
    """Gram-Schmidt on exact slopes, which tells a weak effect from none."""
    with ctx.workprec(_BITS):
        rows = [row for at in design for row in _exact_slopes(graph, at, columns)]
        if not rows:
            return None
        basis: list[tuple[np.ndarray, np.ndarray]] = []
        directions = []
        slopes = np.array(rows, object).T
        lengths = [(slope @ slope).mid().sqrt() for slope in slopes]
        for slope, length, direction in zip(slopes, lengths, np.eye(len(columns), dtype=object), strict=True):
            for other, its_direction in basis:
                overlap = ((slope @ other) / (other @ other)).mid()
                slope, direction = slope - other * overlap, direction - its_direction * overlap
            if (slope @ slope).mid() > (length * arb(2) ** (-1.5 * _STEP_BITS)) ** 2:
                basis.append((slope, direction))
            else:
                matters = [
                    not abs(x * own) < length * 1e-30 for x, own in zip(direction, lengths, strict=True)
                ]
                directions.append([float(x) * kept for x, kept in zip(direction, matters, strict=True)])
    return _Draw("flat" if directions else "apart", point, np.array(directions), tried, is_exact=True)


def _exact_slopes(graph: Graph, point: Floats, columns: list[int]) -> list[list[arb]]:
    inputs, step = [balls.exact(x) for x in point], arb(2) ** -_STEP_BITS

    def moved(column: int, by: arb) -> np.ndarray:
        return np.array(balls.evaluate(graph, [*inputs[:column], inputs[column] + by, *inputs[column + 1 :]]))

    changes = np.array([moved(column, step) - moved(column, -step) for column in columns]).T
    rows = []
    for change, level in zip(changes, balls.evaluate(graph, inputs), strict=True):
        balls_ = [arb(x) for x in change]
        size = abs(arb(level)).mid() * step + sum(abs(x).mid() for x in balls_)
        if all(x.is_finite() and x.rad() < size * step**2 for x in balls_):
            # A change lost in the last bits is no change.
            rows.append(
                [(x / size).mid() if x.rel_accuracy_bits() > 2 * _STEP_BITS else arb(0) for x in balls_]
            )
    return rows


def _failure(
    context: CheckContext, draw: _Draw, columns: list[int], count: int, precision: _Precision
) -> Result:
    names = np.array([context.space.columns[column].name for column in columns])
    tangled = names[(draw.directions != 0).any(axis=0)].tolist()
    direction = draw.directions[0] / np.abs(draw.directions[0]).max()
    moving = np.flatnonzero(direction)
    if (np.count_nonzero(draw.directions, axis=1) == 1).all():
        headline = f"the output of {context.model.name} does not depend on {listed(tangled)}"
    else:
        headline = f"{listed(tangled)} are tangled: no data could tell them apart"
    change = listed([f"{names[i]} by {direction[i]:+.3g}·h" for i in moving])
    at = aside(settings(context.space, draw.point, columns))
    others = f" at all {draw.tried:,} settings of the other arguments" if draw.tried > 1 else ""
    solver = f", to within its solver's error of {precision.solver:.1g}," if precision.solver else ""
    lines = [
        f"for small h, moving {change} leaves the output unchanged{solver}{others}{at}",
        f"so it is at {count} of {_DRAWS} settings tried: fix a parameter, or fit their combination",
        *caveats(context)[: context.subject.graph is None],
    ]
    return failure(context, Finding(headline, lines, [draw.point]), [])
