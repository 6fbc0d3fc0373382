"""Checks on the values that a model takes."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ...domains import is_number
from ...errors import DeclarationError
from ...result import Band, Result
from ..box import Mask
from ..context import CheckContext, Expected, require_expected
from ..evaluator import Mode
from ..graph import balls
from ..graph.floats import Floats
from ..graph.intervals import enclose
from ..messages import apart, describe, output_name, settings
from ..outputs import widened
from ..provers.intervals import prove
from ..search.claim import Claim, Finding
from ..search.crossings import bisect
from ..search.falsify import falsify
from .base import FormCheck

_SMALLEST = 5e-324


@dataclass(frozen=True)
class finite(FormCheck):
    """The model gives real, finite numbers everywhere: no NaN, inf, complex value, exception or pole."""

    with_table: bool = field(default=False, init=False, repr=False)

    def explored(self) -> Self:
        """This check, with the table of `mc.explore` in its result."""
        return self._with(with_table=True)

    def judge(self, context: CheckContext) -> Result:
        from .explore import table_of_ends

        context.require_free("finite")
        result = falsify(Finite(context))
        return replace(result, table=table_of_ends(context)) if self.with_table else result


@dataclass(frozen=True)
class nonnegative(FormCheck):
    """The model is never below zero. The sign is judged strictly, with no allowance for rounding."""

    def judge(self, context: CheckContext) -> Result:
        context.require_free("nonnegative")
        return falsify(Bounded(context, 0, math.inf, "is never negative"))


@dataclass(frozen=True)
class positive(FormCheck):
    """The model is always above zero. A positive value that only underflows to 0 is forgiven."""

    def judge(self, context: CheckContext) -> Result:
        context.require_free("positive")
        return falsify(Positive(context))


@dataclass(frozen=True)
class between(FormCheck):
    """The model stays within these bounds, each a number, an argument's name, or a function of arguments."""

    low: Expected
    high: Expected

    def __post_init__(self) -> None:
        self._set(low=require_expected("low", self.low), high=require_expected("high", self.high))
        if is_number(self.low) and is_number(self.high) and self.low > self.high:
            raise DeclarationError(
                f"between({self.low!r}, {self.high!r}) is reversed: put the lower bound first."
            )

    def id_parts(self) -> list[object]:
        return [bound for bound in (self.low, self.high) if is_number(bound) or isinstance(bound, str)]

    def judge(self, context: CheckContext) -> Result:
        context.require_free("between")
        low, high = ("its bound" if callable(bound) else describe(bound) for bound in (self.low, self.high))
        return falsify(Bounded(context, self.low, self.high, f"stays between {low} and {high}"))


class Finite(Claim):
    minds_poles = True

    def __init__(self, context: CheckContext) -> None:
        super().__init__(context, f"{context.model.name} is finite")

    def slack(self, stencil: list[Floats], outputs: list[Floats], mode: Mode) -> tuple[Floats, Any]:
        return 1 / (1 + np.abs(outputs[0])), 0  # so that a descent heads for large values

    def finding(self, stencil: list[Floats], outputs: list[Floats], element: int) -> Finding:
        raise AssertionError("only a breakdown breaks this claim, and the search words those")

    def is_proved(self) -> bool:
        def holds(low: Floats, high: Floats) -> Mask:
            assert self.subject.graph is not None
            return np.isfinite(enclose(self.subject.graph, low, high)).all(axis=(0, 2))  # type: ignore[return-value]

        return prove(self.context, holds)


class Bounded(Claim):
    minds_poles = True

    def __init__(self, context: CheckContext, low: Expected, high: Expected, predicate: str) -> None:
        self._declared = low, high
        self._bounds = [None if is_number(b) else context.comparable(b, "between") for b in self._declared]
        super().__init__(context, f"{context.model.name} {predicate}", *filter(None, self._bounds))
        if not any(self._bounds):
            self.bands = [Band("allowed", float(low), float(high))]

    def bounds(self, points: Floats, width: int, mode: Mode) -> list[Any]:
        return [
            declared if bound is None else widened(bound.values(points, mode), width)[:, :width]
            for declared, bound in zip(self._declared, self._bounds, strict=True)
        ]

    def references(self, points: Floats) -> dict[str, Floats]:
        named = zip(("lower bound", "upper bound"), self._bounds, strict=True)
        return {label: bound.values(points) for label, bound in named if bound}

    def slack(self, stencil: list[Floats], outputs: list[Floats], mode: Mode) -> tuple[Floats, Any]:
        low, high = self.bounds(stencil[0], outputs[0].shape[1], mode)
        return np.minimum(outputs[0] - low, high - outputs[0]), np.abs(outputs[0])

    def is_beyond_rounding(self, trial: Floats) -> bool:
        output = self.subject.values(trial[None], "real")
        low, high = self.bounds(trial[None], output.shape[1], "real")
        has_wrong_sign = ((low == 0) & (output < 0)) | ((high == 0) & (output > 0))
        return bool(has_wrong_sign.any()) or super().is_beyond_rounding(trial)

    def finding(self, stencil: list[Floats], outputs: list[Floats], element: int) -> Finding:
        value, point = outputs[0][0, element], stencil[0][0]
        bounds = [
            np.broadcast_to(b, outputs[0].shape)[0, element]
            for b in self.bounds(stencil[0], outputs[0].shape[1], "real")
        ]
        side = int(value > bounds[1])
        shown, limit = apart(value, bounds[side])
        declared = self._declared[side]
        bound = (
            limit
            if is_number(declared)
            else f"{'its bound' if callable(declared) else describe(declared)} ({limit})"
        )
        verb = "is negative" if declared == 0 and not side else f"{('falls below', 'exceeds')[side]} {bound}"
        at = settings(self.context.space, point, np.flatnonzero(self.box.free))
        name = output_name(self.context.model, element, outputs[0].shape[1])
        return Finding(f"{name} {verb}", [f"{at} gives {shown}"], [point], element)

    def is_proved(self) -> bool:
        graphs = [bound.graph if bound else None for bound in self._bounds]
        if any(
            bound and (graph is None or graph.is_surrogate)
            for bound, graph in zip(self._bounds, graphs, strict=True)
        ):
            return False

        def holds(low: Floats, high: Floats) -> Mask:
            assert self.subject.graph is not None
            output = enclose(self.subject.graph, low, high)
            floor = enclose(graphs[0], low, high).high if graphs[0] else self._declared[0]
            ceiling = enclose(graphs[1], low, high).low if graphs[1] else self._declared[1]
            inside = (output.low >= floor) & (output.high <= ceiling) & np.isfinite(output).all(axis=0)
            return inside.all(axis=1)  # type: ignore[no-any-return]

        return prove(self.context, holds)


class Positive(Bounded):
    def __init__(self, context: CheckContext) -> None:
        super().__init__(context, _SMALLEST, math.inf, "is positive")
        self._underflows = False
        self._underflow = 1e-200 if self.subject.rounding < 1e-10 else 1e-30

    def is_beyond_rounding(self, trial: Floats) -> bool:
        output = self.subject.call(trial).values
        is_real = bool((output < 0).any()) or not self._is_underflow(trial, np.flatnonzero(output == 0))
        self._underflows |= not is_real
        return is_real

    def _is_underflow(self, trial: Floats, zeros: Any) -> bool:
        if self.subject.graph is not None:
            exact = balls.at_point(self.subject.graph, trial)
            if any(exact[i] <= 0 or exact[i] > self._underflow for i in zeros):
                return False
            if all(exact[i] > 0 for i in zeros):
                return True
        # Without the exact value: on the way here, an underflow passes through the smallest floats.
        probes = self.subject.probes
        alive = probes[(self.subject.values(probes)[:, zeros] > 0).all(axis=1)][:1]
        start = np.where(self.box.nominal, trial, alive)

        def least(points: Floats) -> Floats:
            return self.subject.values(points, "real")[:, zeros].min(axis=1)  # type: ignore[no-any-return]

        edge = bisect(lambda points: least(points) > 0, start, np.tile(trial, (len(start), 1)))
        return bool(len(start) and 0 < least(edge.near)[0] < self._underflow)

    def finding(self, stencil: list[Floats], outputs: list[Floats], element: int) -> Finding:
        name = output_name(self.context.model, element, outputs[0].shape[1])
        headline = f"{name} is {'negative' if outputs[0][0, element] < 0 else 'zero'}"
        return replace(super().finding(stencil, outputs, element), headline=headline)

    def remarks(self) -> list[str]:
        return ["at some points it underflows to 0, which is forgiven"] if self._underflows else []
