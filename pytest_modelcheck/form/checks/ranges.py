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
from ..messages import apart, describe
from ..outputs import widened
from ..provers.intervals import prove
from ..search.claim import Claim
from ..search.crossings import bisect
from ..search.falsify import falsify
from ..search.wording import Breach, Finding, Wording
from .base import FormCheck

_SMALLEST = 5e-324


@dataclass(frozen=True)
class finite(FormCheck):
    """The model gives real, finite numbers everywhere: no NaN, inf, complex value, exception or pole.

    Examples
    --------
    >>> model = mc.Model(lambda x: np.sin(x) / x, x=(0, 1))
    >>> print(mc.run(model, mc.finite())[0].message)
    model gives nan
    at x = 0
    ...
    """

    with_table: bool = field(default=False, init=False, repr=False)

    def explored(self) -> Self:
        """This check, with the table of `mc.explore` in its result."""
        return self._with(with_table=True)

    def judge(self, context: CheckContext) -> Result:
        from .explore import table_of_ends

        context.require_free("finite")
        result = falsify(Wording(Finite(context), f"{context.model.name} is finite"))
        return replace(result, table=table_of_ends(context)) if self.with_table else result


@dataclass(frozen=True)
class nonnegative(FormCheck):
    """The model is never below zero.

    The sign is judged strictly, with no allowance for rounding.

    Examples
    --------
    >>> model = mc.Model(lambda price: 100 - 8 * price, price=(0, 20))
    >>> print(mc.run(model, mc.nonnegative())[0].message)
    model is negative
    ...
    """

    def judge(self, context: CheckContext) -> Result:
        context.require_free("nonnegative")
        return falsify(BoundedWording(Bounded(context, 0, math.inf), "is never negative"))


@dataclass(frozen=True)
class positive(FormCheck):
    """The model is always above zero.

    A positive value that only underflows to 0 is forgiven.

    Examples
    --------
    >>> model = mc.Model(lambda price: max(100 - 8 * price, 0), price=(0, 20))
    >>> print(mc.run(model, mc.positive())[0].message)
    model is zero
    ...
    """

    def judge(self, context: CheckContext) -> Result:
        context.require_free("positive")
        return falsify(PositiveWording(Positive(context), "is positive"))


@dataclass(frozen=True)
class between(FormCheck):
    """The model stays within two bounds, which it may touch.

    Parameters
    ----------
    low, high : float, array, str or callable
        Each is a number, an argument's name, or a function of the arguments that it names. For no bound
        on one side, give an infinity.

    Examples
    --------
    >>> model = mc.Model(lambda x, top: top * np.tanh(x), x=(0, 9), top=(1, 5))
    >>> print(mc.run(model, mc.between(0, "top"))[0].message)
    model stays between 0 and top
    ...
    """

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
        low, high = _bound_name(self.low), _bound_name(self.high)
        return falsify(
            BoundedWording(Bounded(context, self.low, self.high), f"stays between {low} and {high}")
        )


class Finite(Claim):
    minds_poles = True

    def slack(self, stencil: list[Floats], outputs: list[Floats], mode: Mode) -> tuple[Floats, Any]:
        return 1 / (1 + np.abs(outputs[0])), 0  # so that a descent heads for large values

    def is_proved(self) -> bool:
        def holds(low: Floats, high: Floats) -> Mask:
            assert self.subject.graph is not None
            return np.isfinite(enclose(self.subject.graph, low, high)).all(axis=(0, 2))  # type: ignore[return-value]

        return prove(self.context, holds)


class Bounded(Claim):
    minds_poles = True

    def __init__(self, context: CheckContext, low: Expected, high: Expected) -> None:
        self.declared = low, high
        self.varying = [None if is_number(b) else context.comparable(b, "between") for b in self.declared]
        super().__init__(context, *filter(None, self.varying))

    def bounds(self, points: Floats, width: int, mode: Mode) -> list[Any]:
        return [
            declared if bound is None else widened(bound.values(points, mode), width)[:, :width]
            for declared, bound in zip(self.declared, self.varying, strict=True)
        ]

    def slack(self, stencil: list[Floats], outputs: list[Floats], mode: Mode) -> tuple[Floats, Any]:
        low, high = self.bounds(stencil[0], outputs[0].shape[1], mode)
        return np.minimum(outputs[0] - low, high - outputs[0]), np.abs(outputs[0])

    def is_beyond_rounding(self, trial: Floats) -> bool:
        output = self.subject.values(trial[None], "real")
        low, high = self.bounds(trial[None], output.shape[1], "real")
        has_wrong_sign = ((low == 0) & (output < 0)) | ((high == 0) & (output > 0))
        return bool(has_wrong_sign.any()) or super().is_beyond_rounding(trial)

    def is_proved(self) -> bool:
        graphs = [bound.graph if bound else None for bound in self.varying]
        if any(
            bound and (graph is None or graph.is_surrogate)
            for bound, graph in zip(self.varying, graphs, strict=True)
        ):
            return False

        def holds(low: Floats, high: Floats) -> Mask:
            assert self.subject.graph is not None
            output = enclose(self.subject.graph, low, high)
            floor = enclose(graphs[0], low, high).high if graphs[0] else self.declared[0]
            ceiling = enclose(graphs[1], low, high).low if graphs[1] else self.declared[1]
            inside = (output.low >= floor) & (output.high <= ceiling) & np.isfinite(output).all(axis=0)
            return inside.all(axis=1)  # type: ignore[no-any-return]

        return prove(self.context, holds)


class Positive(Bounded):
    def __init__(self, context: CheckContext) -> None:
        super().__init__(context, _SMALLEST, math.inf)
        self.underflows = False
        self._underflow = 1e-200 if self.subject.rounding < 1e-10 else 1e-30

    def is_beyond_rounding(self, trial: Floats) -> bool:
        output = self.subject.call(trial).values
        is_real = bool((output < 0).any()) or not self._is_underflow(trial, np.flatnonzero(output == 0))
        self.underflows |= not is_real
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


class BoundedWording(Wording[Bounded]):
    def __init__(self, claim: Bounded, predicate: str) -> None:
        super().__init__(claim, f"{claim.context.model.name} {predicate}")
        if not any(claim.varying):
            self.bands = [Band("allowed", *map(float, claim.declared))]

    def references(self, points: Floats) -> dict[str, Floats]:
        named = zip(("lower bound", "upper bound"), self.claim.varying, strict=True)
        return {label: bound.values(points) for label, bound in named if bound}

    def finding(self, breach: Breach) -> Finding:
        (value,), shape = breach.values, breach.outputs[0].shape
        bounds = [
            np.broadcast_to(bound, shape)[0, breach.element]
            for bound in self.claim.bounds(breach.stencil[0], shape[1], "real")
        ]
        side = int(value > bounds[1])
        shown, limit = apart(value, bounds[side])
        declared = self.claim.declared[side]
        bound = limit if is_number(declared) else f"{_bound_name(declared)} ({limit})"
        verb = "is negative" if declared == 0 and not side else f"{('falls below', 'exceeds')[side]} {bound}"
        evidence = f"{self.place(breach.points[0])} gives {shown}"
        return Finding(f"{self.name(breach)} {verb}", [evidence], breach.points, breach.element)


class PositiveWording(BoundedWording):
    claim: Positive

    def finding(self, breach: Breach) -> Finding:
        headline = f"{self.name(breach)} is {'negative' if breach.values[0] < 0 else 'zero'}"
        return replace(super().finding(breach), headline=headline)

    def remarks(self) -> list[str]:
        return ["at some points it underflows to 0, which is forgiven"] if self.claim.underflows else []


def _bound_name(bound: Expected) -> str:
    return "its bound" if callable(bound) else describe(bound)
