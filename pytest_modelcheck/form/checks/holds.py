"""The check of a property that the user writes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...errors import DeclarationError
from ...result import Result
from ..context import CheckContext
from ..evaluator import Mode
from ..graph import floats
from ..graph.floats import Floats
from ..graph.node import Graph, Node, make
from ..messages import breakdown
from ..model import own_name, require_function
from ..search.claim import Claim
from ..search.falsify import falsify
from ..search.wording import Breach, Finding, Wording
from .base import FormCheck


@dataclass(frozen=True)
class holds(FormCheck):
    """A property of your own is true everywhere.

    Parameters
    ----------
    predicate : callable
        Takes `output` and any arguments that it names, and returns True or False. It gets no allowance
        for rounding.

    Examples
    --------
    >>> model = mc.Model(lambda price: 0.9 * price, price=(1, 50))
    >>> print(mc.run(model, mc.holds(lambda output, price: output < price))[0].message)
    the property holds for model
    ...
    """

    predicate: Callable[..., Any]

    def __post_init__(self) -> None:
        require_function("holds", self.predicate)

    def id_parts(self) -> list[object]:
        return own_name(self.predicate)

    def judge(self, context: CheckContext) -> Result:
        context.require_free("holds")
        return falsify(HoldsWording(Holds(context, self.predicate), own_name(self.predicate)))


class Holds(Claim):
    def __init__(self, context: CheckContext, predicate: Callable[..., Any]) -> None:
        if None not in context.named_by(predicate, "holds").values():
            raise DeclarationError(
                "holds is given a function that does not name `output`, so it says nothing about the model. "
                "Write it like lambda output, price: output <= price."
            )
        self.truth = context.truth(predicate, "holds")
        super().__init__(context, self.truth)
        graph = self.truth.sound_graph
        self._distance = graph and Graph([_distance_from_flipping(node) for node in graph.outputs])

    def slack(self, stencil: list[Floats], outputs: list[Floats], mode: Mode) -> tuple[Floats, Any]:
        is_true = self.truth.values(stencil[0], mode) == 1
        distance: Any = 1.0
        if self._distance and mode == "fast":
            distance = np.nan_to_num(np.abs(floats.evaluate(self._distance, stencil[0])), nan=1)
        return np.where(is_true, distance, -1.0), 0

    def is_beyond_noise(self, trial: Floats) -> bool:
        return True  # the predicate has its own tolerance, or none


class HoldsWording(Wording[Holds]):
    def __init__(self, claim: Holds, names: list[object]) -> None:
        self._property = next(iter(names), "the property")
        super().__init__(claim, f"{self._property} holds for {claim.context.model.name}")

    def finding(self, breach: Breach) -> Finding:
        (point,) = breach.points
        outcome = self.claim.truth.call(point)
        shown = np.array2string(breach.outputs[0][0].squeeze(), precision=6, threshold=8)
        verdict = "is false" if outcome.error is None else breakdown(outcome)
        headline = f"{self._property} {verdict} for {self.context.model.name}"
        return Finding(headline, [f"{self.place(point)} gives output = {shown}"], [point])


def _distance_from_flipping(node: Node, depth: int = 6) -> Node:
    """Positive where a condition is true, and the smaller the nearer it is to false."""
    if node.op in ("less", "less_equal"):
        return node.args[1] - node.args[0]
    inner = [_distance_from_flipping(arg, depth - 1) for arg in node.args] if depth else []
    if inner and node.op in ("logical_and", "logical_or", "logical_not"):
        return make(
            {"logical_and": "minimum", "logical_or": "maximum", "logical_not": "negative"}[node.op], *inner
        )
    if inner and node.op == "where" and node.args[2] is node.args[0]:  # `a and b`, or `a < x < b`
        return make("minimum", *inner[:2])
    return node - 0.5
