"""The check that a transform of the arguments leaves the output the same."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from ...errors import DeclarationError, require_number
from ...result import Result
from ..context import CheckContext
from ..graph.floats import Floats
from ..messages import listed, reproduce_calls
from ..model import own_name, require_function
from ..search.falsify import falsify
from ..space import LeafValues, Prepare, as_is
from .base import FormCheck
from .equality import RTOL, Equality, EqualityWording


@dataclass(frozen=True)
class invariant(FormCheck):
    """The output is the same after a transform of the arguments.

    Parameters
    ----------
    transform : callable
        Takes the arguments that it names, and returns a dict of the ones that it changes. They may leave
        the domain.
    rtol : float, default 1e-9
        The relative difference that is allowed.

    Examples
    --------
    >>> doubled = mc.invariant(lambda price, income: {"price": 2 * price, "income": 2 * income})
    >>> model = mc.Model(lambda price, income: income / price, price=(1, 9), income=(10, 99))
    >>> print(mc.run(model, doubled)[0].message)
    model is unchanged by the transform of price and income
    ...
    """

    transform: Callable[..., Mapping[str, Any]]
    _: KW_ONLY
    rtol: float = RTOL

    def __post_init__(self) -> None:
        require_function("invariant", self.transform)
        require_number("rtol", self.rtol, at_least=0, below=1)

    def id_parts(self) -> list[object]:
        return own_name(self.transform)

    def judge(self, context: CheckContext) -> Result:
        context.require_free("invariant")
        transform, space = context.formula(self.transform, "invariant"), context.space

        def changes(values: LeafValues, prepare: Prepare) -> Mapping[str, Any]:
            changed = transform(values, prepare)
            if not isinstance(changed, Mapping) or not changed:
                raise DeclarationError(
                    f"invariant's transform returned {changed!r}. "
                    'It has to return the changed arguments by name, like {"price": 2 * price}.'
                )
            return changed

        def transformed(values: LeafValues, prepare: Prepare) -> LeafValues:
            return space.changed(values, changes(values, prepare), "invariant")

        def after(values: LeafValues, prepare: Prepare) -> Any:
            return context.model.call(transformed(values, prepare), prepare)

        other = context.evaluator(f"{context.model.name} after the transform", after)
        moved = listed(self._changed_names(context, changes))
        name = context.model.name
        words = (
            f"{name} is unchanged by the transform of {moved}",
            f"{name} changes with the transform of {moved}",
        )
        claim = Invariance(context, other, self.rtol)
        return falsify(InvarianceWording(claim, *words, transformed))

    @staticmethod
    def _changed_names(
        context: CheckContext, changes: Callable[[LeafValues, Prepare], Mapping[str, Any]]
    ) -> list[str]:
        names: dict[str, None] = {}
        for point in context.subject.probes:
            try:
                changed = changes(context.subject.values_at(point), as_is)
            except (ArithmeticError, ValueError):
                continue
            for name, value in changed.items():
                before = context.space.lookup(
                    context.space.key_of(name, "invariant"), context.space.values(point)
                )
                if not np.array_equal(before, value):
                    names[name] = None
        if not names:
            raise DeclarationError("invariant's transform changes no argument, so the check could not fail.")
        return list(names)


class Invariance(Equality):
    needs_other = True

    def is_beyond_noise(self, trial: Floats) -> bool:
        # The transform can push the largest values over the edge of what floats hold.
        after = self.other.call(trial)
        overflows = isinstance(after.error, OverflowError) or np.isinf(after.values).any()
        is_near_edge = np.abs(self.subject.call(trial).values).max() > 1e300
        return not (overflows and is_near_edge) and super().is_beyond_noise(trial)


class InvarianceWording(EqualityWording):
    def __init__(
        self,
        claim: Invariance,
        statement: str,
        denial: str,
        transformed: Callable[[LeafValues, Prepare], LeafValues],
    ) -> None:
        super().__init__(claim, statement, denial, "after the transform", label="after the transform")
        self._transformed = transformed

    def reproduce(self, points: Sequence[Floats]) -> str:
        values_at = self.context.subject.values_at
        calls = [values_at(points[-1])]
        with suppress(Exception):  # the transform itself may be what breaks down
            calls.append(self._transformed(values_at(points[-1]), as_is))
        return reproduce_calls(self.context, calls)
