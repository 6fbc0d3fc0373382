"""The check that a model has no jump."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np

from ...errors import DeclarationError, require_number
from ...result import Result, Status
from ..context import CheckContext
from ..graph.node import Graph, Node, make
from ..graph.operations import COMPARISONS, TRUTHS
from ..messages import caveats
from ..search import crossings
from ..search.claim import Claim, Finite
from ..search.crossings import Crossings
from ..search.falsify import falsify
from ..search.jumps import JumpFinder
from ..search.roughness import rough_spots
from ..search.sweep import unusual_points
from ..search.verdict import failure, forgiven
from ..search.wording import Wording, to_within
from .base import FormCheck

_SWITCHES = COMPARISONS | crossings.STEPPED | {"sign", "signbit"}
# Operations that switch on whether an argument is zero, and how many of their leading arguments they test.
_TESTS_FOR_ZERO = {"arctan2": 1, "where": 1, "logical_not": 1, "logical_and": 2, "logical_or": 2}
# Switches are bisected in groups of this size, up to this many in all.
_AT_ONCE, _MOST_SWITCHES = 32, 288


@dataclass(frozen=True)
class continuous(FormCheck):
    """The model is finite, and has no jump as its real-valued arguments vary. Kinks are allowed.

    Parameters
    ----------
    atol : float, default 0
        The largest jump to forgive, in the output's units.

    Examples
    --------
    >>> model = mc.Model(lambda pay: 0.2 * pay if pay < 500 else 0.4 * pay, pay=(0, 900))
    >>> print(mc.run(model, mc.continuous())[0].message)
    model jumps by 100 at pay = 500
    ...
    """

    _: KW_ONLY
    atol: float = 0

    def __post_init__(self) -> None:
        require_number("atol", self.atol, at_least=0)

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
        graph = context.subject.sound_graph
        switches = _switches(graph) if graph else None
        finder, examined = JumpFinder(finite, switches, self.atol), 0
        for found in _suspects(finite.claim, switches):
            examined += len(found.near)
            if finding := finder.first_jump(found):
                return failure(
                    context, finding, [] if context.subject.graph else caveats(context)[:1], wording=finite
                )
        proved = is_finite.proved and switches is not None and not switches.outputs
        if switches is None:
            evidence = "no jump on the lines tried, nor at the numbers written in its code"
        elif switches.outputs:
            evidence = f"no jump at {examined:,} places where a branch or a step of it changes"
        else:
            evidence = "it has no branch or step, and " + (
                "is proved finite" if proved else "no pole was found"
            )
        statement = f"{context.model.name} is continuous{to_within(atol=self.atol)}"
        lines = [statement, evidence, *([] if proved else caveats(context)), *forgiven(finite.claim)]
        return replace(is_finite, message="\n".join(lines), proved=proved)


def _switches(graph: Graph) -> Graph:
    """The steps of the graph that can jump."""
    nodes: list[Node] = []
    for node in graph.nodes:
        if node.op in _SWITCHES:
            nodes.append(node)
        elif node.op == "remainder":
            nodes.append(make("floor_divide", *node.args))
        elif node.op in _TESTS_FOR_ZERO:
            tested = node.args[: _TESTS_FOR_ZERO[node.op]]
            nodes += [make("sign", arg) for arg in tested if arg.op not in TRUTHS]
        elif node.op == "power" and node.args[1].op != "constant":
            base = node.args[0]
            if base.op != "constant" or base.value == 0:
                nodes.append(make("equal", make("hypot", *node.args), 0))  # 0 ** 0 is 1
    return Graph(nodes)


def _suspects(claim: Claim, switches: Graph | None) -> Iterator[Crossings]:
    context = claim.context
    if switches is None:
        yield from rough_spots(claim)
    if (graph := context.subject.graph) is None:
        return
    # A graph that may differ from the function still shows where to look.
    steps = (switches or _switches(graph)).outputs[:_MOST_SWITCHES]
    base = context.ordinary(512)
    pool = np.concatenate([base, unusual_points(context, base)])
    for start in range(0, len(steps), _AT_ONCE):
        # The side of each comparison, and not its truth, so that a test for equality is met from both sides.
        part = steps[start : start + _AT_ONCE]
        sides = crossings.sides_of(Graph([n.args[0] - n.args[1] if n.op in COMPARISONS else n for n in part]))
        for points in (base, pool):
            yield crossings.find(sides, points, context.box.smooth, context.rng, 1000 if switches else 64)
