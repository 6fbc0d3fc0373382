"""Checks on the values that a model takes."""

import math
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self

import numpy as np

from ...domains import is_number
from ...errors import DeclarationError, require_number
from ...result import Band, Result
from ..context import CheckContext, Expected, require_expected
from ..evaluator import Evaluator, Mode
from ..graph import balls
from ..graph.floats import Floats
from ..messages import apart, breakdown, describe, settings
from ..outputs import widened
from ..provers.goals import InRange
from ..search.claim import Claim, Finite
from ..search.crossings import bisect
from ..search.falsify import falsify
from ..search.wording import Breach, Finding, Wording, to_within
from .base import FormCheck

_SMALLEST = 5e-324
# A value this small may have passed through an underflow, as the square root of a tiny density does.
_UNDERFLOW = 1e-200
# A graph or a batch can give NaN where a single call does not, so several such points are put to the bound.
_MOST_UNDEFINED_CHECKED = 8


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
class _RangeCheck(FormCheck):
    _: KW_ONLY
    atol: float = 0

    def __post_init__(self) -> None:
        require_number("atol", self.atol, at_least=0)


class nonnegative(_RangeCheck):
    """The model is never below zero.

    The sign is judged strictly, with no allowance for rounding.

    Parameters
    ----------
    atol : float, default 0
        A breach to forgive, in the output's units.

    Examples
    --------
    >>> model = mc.Model(lambda price: 100 - 8 * price, price=(0, 20))
    >>> print(mc.run(model, mc.nonnegative())[0].message)
    model is negative
    ...
    """

    def judge(self, context: CheckContext) -> Result:
        context.require_free("nonnegative")
        return falsify(BoundedWording(Bounded(context, 0, math.inf, self.atol), "is never negative"))


class positive(_RangeCheck):
    """The model is always above zero.

    A positive value that only underflows to 0 is forgiven.

    Parameters
    ----------
    atol : float, default 0
        A breach to forgive, in the output's units.

    Examples
    --------
    >>> model = mc.Model(lambda price: max(100 - 8 * price, 0), price=(0, 20))
    >>> print(mc.run(model, mc.positive())[0].message)
    model is zero
    ...
    """

    def judge(self, context: CheckContext) -> Result:
        context.require_free("positive")
        return falsify(PositiveWording(Positive(context, self.atol), "is positive"))


@dataclass(frozen=True)
class between(_RangeCheck):
    """The model stays within two bounds, which it may touch.

    Noise is forgiven, but not at a bound of 0: the sign is judged strictly.

    Parameters
    ----------
    low, high : float, array, str or callable
        Each is a number, an argument's name, or a function of the arguments that it names. For no bound
        on one side, give an infinity.
    atol : float, default 0
        A breach to forgive, in the output's units.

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
        super().__post_init__()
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
            BoundedWording(
                Bounded(context, self.low, self.high, self.atol), f"stays between {low} and {high}"
            )
        )


class Bounded(Claim):
    minds_poles = True

    def __init__(self, context: CheckContext, low: Expected, high: Expected, atol: float) -> None:
        self.declared, self.atol = (low, high), atol
        self.varying = [None if is_number(b) else context.comparable(b, "between") for b in self.declared]
        super().__init__(context, *filter(None, self.varying))
        self.goal = InRange(self.varying[0] or low - atol, self.varying[1] or high + atol)

    def bounds(self, points: Floats, width: int, mode: Mode) -> list[Any]:
        return [
            declared if bound is None else widened(bound.values(points, mode), width)[:, :width]
            for declared, bound in zip(self.declared, self.varying, strict=True)
        ]

    def slack(self, stencil: list[Floats], outputs: list[Floats], mode: Mode) -> tuple[Floats, Any]:
        (points,), (values,) = stencil, outputs
        low, high = self.bounds(points, values.shape[1], mode)
        for bound, limits in zip(self.varying, (low, high), strict=True):
            if bound and mode != "exact":
                self._require_defined(bound, points[(np.isnan(limits) & np.isfinite(values)).any(axis=1)])
        above, below = values - low, high - values
        nearer = np.where(above < below, low, high)
        return np.fmin(above, below) + self.atol, np.where(nearer == 0, 0, np.abs(values))

    def _require_defined(self, bound: Evaluator, points: Floats) -> None:
        for point in points[:_MOST_UNDEFINED_CHECKED]:
            outcome = bound.call(point)
            if np.isnan(outcome.values).any() and np.isfinite(self.subject.call(point).values).all():
                at = settings(self.context.space, point, np.flatnonzero(self.box.free))
                raise DeclarationError(
                    f"A bound of between {breakdown(outcome)} at {at}, so the model cannot be judged there. "
                    "Fix the bound, or leave such points out with .where(...)."
                ) from outcome.error


class Positive(Bounded):
    def __init__(self, context: CheckContext, atol: float) -> None:
        super().__init__(context, _SMALLEST, math.inf, atol)
        self.underflows = False

    def slack(self, stencil: list[Floats], outputs: list[Floats], mode: Mode) -> tuple[Floats, Any]:
        return outputs[0] + self.atol - _SMALLEST, 0

    def is_beyond_noise(self, trial: Floats) -> bool:
        output = self.subject.call(trial).values + self.atol
        is_real = bool(self.atol or (output < 0).any()) or not self._is_underflow(
            trial, np.flatnonzero(output == 0)
        )
        self.underflows |= not is_real
        return is_real

    def _is_underflow(self, trial: Floats, zeros: Any) -> bool:
        tiny = max(self.noises[0].underflow(zeros.max() + 1)[zeros].max(), _UNDERFLOW)
        if self.subject.sound_graph is not None:
            exact = balls.at_point(self.subject.sound_graph, trial)
            if any(exact[i] <= 0 or exact[i] > tiny for i in zeros):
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
        return bool(len(start) and 0 < least(edge.near)[0] < tiny)


class BoundedWording(Wording[Bounded]):
    def __init__(self, claim: Bounded, predicate: str) -> None:
        super().__init__(claim, f"{claim.context.model.name} {predicate}{to_within(atol=claim.atol)}")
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
        evidence = [f"{self.place(breach.points[0])} gives {shown}", *self.if_slight(breach, "atol=")]
        return Finding(f"{self.name(breach)} {verb}", evidence, breach.points, breach.element)


class PositiveWording(BoundedWording):
    claim: Positive

    def finding(self, breach: Breach) -> Finding:
        headline = f"{self.name(breach)} is {'negative' if breach.values[0] < 0 else 'zero'}"
        return replace(super().finding(breach), headline=headline)

    def remarks(self) -> list[str]:
        return ["at some points it underflows to 0, which is forgiven"] if self.claim.underflows else []


def _bound_name(bound: Expected) -> str:
    return "its bound" if callable(bound) else describe(bound)
