"""Checks of the user's own properties."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from ..errors import DeclarationError, require_number
from ..result import Result
from .base import FormCheck
from .equality import RTOL, Equality
from .evaluator import Mode
from .graph import floats
from .graph.floats import Floats
from .graph.node import Graph, Node, make
from .model import function_name, require_function
from .nested import pinned, require_assignments
from .scope import Expected, Scope, require_expected
from .search.claim import Claim, Finding
from .search.hunt import hunt
from .space import Prepare, Values, as_is
from .wording import breakdown, describe, listed, settings


@dataclass(frozen=True)
class holds(FormCheck):
    """`predicate` is true everywhere. It takes `output` and any arguments that it names."""

    predicate: Callable[..., Any]

    def __post_init__(self) -> None:
        require_function("holds", self.predicate)

    def id_parts(self) -> list[object]:
        return _own_name(self.predicate)

    def judge(self, scope: Scope) -> Result:
        scope.require_free("holds")
        return hunt(Holds(scope, self.predicate))


@dataclass(frozen=True)
class invariant(FormCheck):
    """The output is the same after `transform`, which returns a dict of the arguments that it changes.

    >>> no_money_illusion = invariant(lambda price, income: {"price": 2 * price, "income": 2 * income})
    """

    transform: Callable[..., Mapping[str, Any]]
    _: KW_ONLY
    rtol: float = RTOL

    def __post_init__(self) -> None:
        require_function("invariant", self.transform)
        require_number("rtol", self.rtol, at_least=0, below=1)

    def id_parts(self) -> list[object]:
        return _own_name(self.transform)

    def judge(self, scope: Scope) -> Result:
        scope.require_free("invariant")
        transform, space = scope.formula(self.transform, "invariant"), scope.space

        def changes(values: Values, prepare: Prepare) -> Mapping[str, Any]:
            changed = transform(values, prepare)
            if not isinstance(changed, Mapping) or not changed:
                raise DeclarationError(
                    f"invariant's transform returned {changed!r}. "
                    'It has to return the changed arguments by name, like {"price": 2 * price}.'
                )
            return changed

        def after(values: Values, prepare: Prepare) -> Any:
            return scope.model.call(space.changed(values, changes(values, prepare), "invariant"), prepare)

        other = scope.evaluator(f"{scope.model.name} after the transform", after)
        moved = listed(self._changed_names(scope, changes))
        name = scope.model.name
        words = (
            f"{name} is unchanged by the transform of {moved}",
            f"{name} changes with the transform of {moved}",
        )
        return hunt(Invariance(scope, other, (*words, "after the transform"), self.rtol))

    @staticmethod
    def _changed_names(scope: Scope, changes: Callable[[Values, Prepare], Mapping[str, Any]]) -> list[str]:
        names: dict[str, None] = {}
        for point in scope.subject.probes:
            try:
                changed = changes(scope.subject.values_at(point), as_is)
            except (ArithmeticError, ValueError):
                continue
            for name, value in changed.items():
                before = scope.space.lookup(scope.space.key_of(name, "invariant"), scope.space.values(point))
                if not np.array_equal(before, value):
                    names[name] = None
        if not names:
            raise DeclarationError("invariant's transform changes no argument, so the check could not fail.")
        return list(names)


@dataclass(frozen=True)
class known_value(FormCheck):
    """The model gives `value` where the arguments are as in `at`, whatever the others are."""

    value: Expected
    _: KW_ONLY
    at: Mapping[str, Any]
    rtol: float = RTOL

    def __post_init__(self) -> None:
        self._set(value=require_expected("value", self.value), at=require_assignments("at", self.at))
        require_number("rtol", self.rtol, at_least=0, below=1)

    def id_parts(self) -> list[object]:
        return list(self.at)

    def judge(self, scope: Scope) -> Result:
        scope, ties = pinned(scope, self.at, "known_value", keep_where=False)
        name, value = scope.model.name, describe(self.value)
        at = listed([f"{key} = {describe(x) if np.ndim(x) == 0 else '...'}" for key, x in self.at.items()])
        words = f"{name} gives {value} at {at}", f"{name} does not give {value} at {at}", "should give"
        return hunt(Equality(scope, scope.comparable(self.value, "known_value"), words, self.rtol, ties))


def _own_name(function: Callable[..., Any]) -> list[object]:
    return [name for name in [function_name(function)] if name != "model"]


class Holds(Claim):
    def __init__(self, scope: Scope, predicate: Callable[..., Any]) -> None:
        if None not in scope.named_by(predicate, "holds").values():
            raise DeclarationError(
                "holds is given a function that does not name `output`, so it says nothing about the model. "
                "Write it like lambda output, price: output <= price."
            )
        self._truth = scope.truth(predicate, "holds")
        self._property = next(iter(_own_name(predicate)), "the property")
        super().__init__(scope, f"{self._property} holds for {scope.model.name}", self._truth)
        graph = self._truth.graph
        self._distance = graph and Graph([_distance_from_flipping(node) for node in graph.outputs])

    def room(self, stencil: list[Floats], outputs: list[Floats], mode: Mode) -> tuple[Floats, Any]:
        is_true = self._truth.values(stencil[0], mode) == 1
        distance: Any = 1.0
        if self._distance and mode == "fast":
            distance = np.nan_to_num(np.abs(floats.evaluate(self._distance, stencil[0])), nan=1)
        return np.where(is_true, distance, -1.0), 0

    def is_beyond_rounding(self, trial: Floats) -> bool:
        return True  # the predicate has its own tolerance, or none

    def finding(self, stencil: list[Floats], outputs: list[Floats], element: int) -> Finding:
        point, outcome = stencil[0][0], self._truth.call(stencil[0][0])
        at = settings(self.scope.space, point, np.flatnonzero(self.box.free))
        shown = np.array2string(outputs[0][0].squeeze(), precision=6, threshold=8)
        verdict = "is false" if outcome.error is None else breakdown(outcome)
        headline = f"{self._property} {verdict} for {self.scope.model.name}"
        return Finding(headline, [f"{at} gives output = {shown}"], [point])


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


class Invariance(Equality):
    _reference = "after the transform"

    def room(self, stencil: list[Floats], outputs: list[Floats], mode: Mode) -> tuple[Floats, Any]:
        room, size = super().room(stencil, outputs, mode)
        # Having a value before the transform and none after it is a change.
        return np.where(np.isfinite(outputs[0]) & ~np.isfinite(room), -1e300, room), size

    def is_beyond_rounding(self, trial: Floats) -> bool:
        # The transform can push the largest values over the edge of what floats hold.
        after = self.other.call(trial)
        overflows = isinstance(after.error, OverflowError) or np.isinf(after.values).any()
        is_near_edge = np.abs(self.subject.call(trial).values).max() > 1e300
        return not (overflows and is_near_edge) and super().is_beyond_rounding(trial)
