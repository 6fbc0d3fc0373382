"""The check that a model has no jump."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...errors import DeclarationError
from ...result import Result, Status
from ..context import CheckContext
from ..evaluator import Mode
from ..graph import floats
from ..graph.floats import Floats
from ..graph.node import Graph, Node, make
from ..graph.operations import COMPARISONS
from ..messages import apart, aside, caveats, number, output_name, settings
from ..search import crossings
from ..search.crossings import Crossings
from ..search.falsify import falsify
from ..search.roughness import rough_spots
from ..search.sweep import unusual_points
from ..search.verdict import failure
from ..search.witness import rounded
from ..search.wording import Finding, Wording
from .base import FormCheck
from .ranges import Finite

# Places on the line through a crossing, in its own width. The inner four span it, and the outer two show
# how much the model moves by itself over a much longer step.
_LINE = (-4096, -64, 0, 1, 65, 4097)
_SUDDEN = 1000
_SMALLEST_JUMP = {"exact": 1e-9, "real": 1e-6, "fast": 1e-9}
_SWITCHES = COMPARISONS | crossings.STEPPED | {"sign"}


@dataclass(frozen=True)
class continuous(FormCheck):
    """The model is finite, and has no jump as its real-valued arguments vary. Kinks are allowed.

    Examples
    --------
    >>> model = mc.Model(lambda pay: 0.2 * pay if pay < 500 else 0.4 * pay, pay=(0, 900))
    >>> print(mc.run(model, mc.continuous())[0].message)
    model jumps by 100 at pay = 500
    ...
    """

    def judge(self, context: CheckContext) -> Result:
        context.require_free("continuous")
        if not context.box.smooth.any():
            raise DeclarationError(
                "continuous has nothing to vary smoothly. Give an argument a range, like (0, 1)."
            )
        finite = Wording(Finite(context), f"{context.model.name} is finite")
        is_finite = falsify(finite)
        if is_finite.status is not Status.passed:
            return is_finite
        graph = context.subject.graph
        switches = _switches(graph) if graph else None
        examined = 0
        for found in _suspects(context, switches):
            examined += len(found.near)
            if finding := _first_jump(context, found, switches):
                return failure(context, finding, caveats(context)[: graph is None], wording=finite)
        proved = is_finite.proved and switches is not None and not switches.outputs
        if switches is None:
            evidence = "no jump on the lines tried, nor at the numbers written in its code"
        elif switches.outputs:
            evidence = f"no jump at {examined:,} places where a branch or a step of it changes"
        else:
            evidence = "it has no branch or step, and " + (
                "is proved finite" if proved else "no pole was found"
            )
        lines = [f"{context.model.name} is continuous", evidence, *([] if proved else caveats(context))]
        return replace(is_finite, message="\n".join(lines), proved=proved)


def _switches(graph: Graph) -> Graph:
    """The steps of the graph that can jump."""
    nodes: list[Node] = []
    for node in graph.nodes:
        if node.op in _SWITCHES:
            nodes.append(node)
        elif node.op == "remainder":
            nodes.append(make("floor_divide", *node.args))
        elif node.op in ("arctan2", "where", "logical_not") and node.args[0].op not in COMPARISONS:
            nodes.append(make("sign", node.args[0]))
        elif node.op == "power" and "constant" not in (node.args[0].op, node.args[1].op):
            nodes.append(make("equal", make("hypot", *node.args), 0))  # 0 ** 0 is 1
    return Graph(nodes)


def _suspects(context: CheckContext, switches: Graph | None) -> Iterator[Crossings]:
    if switches is None:
        yield from rough_spots(context)
        return
    base = context.ordinary(512)
    pool = np.concatenate([base, unusual_points(context, base)])
    for start in range(0, len(switches.outputs), 32):
        part = Graph(switches.outputs[start : start + 32])
        # The side of each comparison, and not its truth, so that a test for equality is met from both sides.
        marks = Graph([n.args[0] - n.args[1] if n.op in COMPARISONS else n for n in part.outputs])
        for points in (base, pool):
            yield crossings.find(crossings.sides_of(marks), points, context.box.smooth, context.rng, 1000)
        if start >= 256:
            break


def _along(context: CheckContext, line: Floats, mode: Mode) -> Floats:
    values = context.subject.values(line.reshape(-1, line.shape[2]), mode)
    return values.reshape(*line.shape[:2], -1)


def _jumps(context: CheckContext, line: Floats, mode: Mode) -> Floats:
    """For each crossing and output, the jump as a share of the output's size, or 0."""
    values = _along(context, line, mode)
    steps = np.abs(np.diff(values, axis=0))
    jump, drift = steps[1:-1].max(axis=0), np.maximum(steps[0], steps[-1])
    share = jump / (np.abs(values).max(axis=0) + context.subject.typical + 1e-290)
    least = max(_SMALLEST_JUMP[mode], 1000 * context.subject.rounding)
    return np.where((jump > _SUDDEN * drift) & (share > least), share, 0.0)


def _first_jump(context: CheckContext, found: Crossings, switches: Graph | None) -> Finding | None:
    line = np.array(found.across(context.box, _LINE))
    line = line[:, np.all([context.allows(points) for points in line], axis=0)]
    if switches is not None and line.shape[1]:
        states = np.array([floats.evaluate(switches, points) for points in line[1:-1]])
        line = line[:, (states != states[0]).any(axis=(0, 2))]
    if not line.shape[1]:
        return None
    mode: Mode = "real" if switches is None else "exact"
    seeming = _jumps(context, line, "fast").max(axis=1)
    # Plain ones first. Cancellation can hide a jump from floats, so others get an exact look too.
    order = np.lexsort([(line[2] != line[3]).sum(axis=1), seeming == 0])
    others = context.rng.permutation(order[seeming[order] == 0])[: 0 if switches is None else 24]
    for row in [*order[seeming[order] > 0][:24], *others]:
        one = line[:, [row]]
        if _is_jump(context, one, mode):
            return _finding(context, _with_round_numbers(context, one, mode), mode)
    return None


def _is_jump(context: CheckContext, line: Floats, mode: Mode) -> bool:
    jumps = _jumps(context, line, mode)[0]
    if not jumps.any() or mode == "exact":
        return bool(jumps.any())
    # Rounding makes a saw of tiny jumps, and a real one has a level on each side.
    wide = _along(context, _widened(context, line, 1e-9), mode)[:, 0, jumps.argmax()]
    steps = np.abs(np.diff(wide))
    return bool(steps[1:-1].max() > 10 * max(steps[0], steps[-1]))


def _widened(context: CheckContext, line: Floats, share: float) -> Floats:
    """The line with its outer places at that share of the range from the crossing."""
    step, wide = line[3] - line[2], line.copy()
    step *= share / np.abs(step / np.where(context.box.free, context.box.scale(line[2]), 1)).max()
    wide[0], wide[-1] = context.box.snap(line[2] - step), context.box.snap(line[3] + step)
    return wide


def _with_round_numbers(context: CheckContext, line: Floats, mode: Mode) -> Floats:
    stays = context.box.smooth & (line[2, 0] == line[3, 0])
    for digits in (1, 2, 4):
        simpler = np.where(stays, rounded(line[2, 0], digits), line)
        is_allowed = context.box.contains(simpler).all() and context.allows(simpler[:, 0], "real").all()
        if is_allowed and _is_jump(context, simpler, mode):
            return simpler
    return line


def _finding(context: CheckContext, line: Floats, mode: Mode) -> Finding:
    element = int(_jumps(context, line, mode)[0].argmax())
    true = _along(context, line, mode)[:, 0, element]
    first = 1 + int(np.abs(np.diff(true))[1:-1].argmax())
    jump = abs(true[first + 1] - true[first])
    axis = int(np.flatnonzero(line[2, 0] != line[3, 0])[0])
    points = []
    for place, outer in ((first, 0), (first + 1, -1)):
        # Step back to a short number, at which the function itself still shows this side's value.
        at = line[place, 0]
        nearby = [_widened(context, line, 10.0**-k)[outer, 0] for k in (6, 9)]
        options = [rounded(np.round(p, 15) + 0.0, digits) for digits in (1, 8, 11) for p in (at, *nearby)]
        options = [np.where(line[0, 0] != line[-1, 0], p, at) for p in options]
        usable = [
            p for p in options if context.box.contains(p).all() and context.allows(p[None], "real").all()
        ]
        shows = (
            p
            for p in usable
            if abs(context.subject.values(p[None], "real")[0, element] - true[place]) < jump / 20
        )
        points.append(next(shows, at))
    points.sort(key=lambda point: point[axis])
    argument = context.space.columns[axis].name
    texts = apart(*context.subject.values(np.array(points), "real")[:, element])
    calls = ", ".join(f"{argument} = {number(p[axis])} gives {t}" for p, t in zip(points, texts, strict=True))
    others = settings(context.space, points[1], (c for c in np.flatnonzero(context.box.free) if c != axis))
    name = output_name(context.model, element, context.subject.width)
    place_text = f"{round(line[2, 0, axis], 15) + 0.0:.8g}"
    headline = f"{name} jumps by {jump:.3g} at {argument} = {place_text}"
    return Finding(headline, [calls + aside(others)], points, element, axis)
