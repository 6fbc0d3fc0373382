"""The check on a model's limit."""

import math
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np

from ...domains import is_number
from ...errors import DeclarationError, require_number
from ...result import Result
from ..context import CheckContext, Expected, require_expected
from ..limits.observations import LimitClaim
from ..limits.paths import Move
from ..limits.verdict import judge_limit
from ..messages import describe
from ..model import function_name
from .base import FormCheck, require_name
from .equality import RTOL

_SIDES = {None: None, "left": -1, "right": 1}
_APPROACHES = {None: None, "below": -1, "above": 1}


@dataclass(frozen=True)
class limit(FormCheck):
    """As `argument` goes `to` a value, the model tends to `equals`, for every value of the other arguments.

    Parameters
    ----------
    argument : str
        The argument that moves.
    to : float, str or callable
        Where it goes: a number (inf too), another argument's name, or a function of the other arguments.
        It may lie outside the domain.
    equals : float, str or callable, optional
        The limit, in the same forms. Give either this or `like`.
    like : str or callable, optional
        The leading term: the ratio of the model to it tends to 1.
    side : {"left", "right"}, optional
        Where the argument comes from. By default, each side that the domain has.
    approach : {"above", "below"}, optional
        Where the output comes from.
    order : float, optional
        The gap to the limit shrinks as ``distance**order``. At infinity the distance is 1/x.
    rtol : float, default 1e-9
        How near the limit has to be, as a share of `equals`.
    atol : float, default 0
        A further gap that is allowed, in the units of the output. With `like`, it is a gap in the ratio.

    Examples
    --------
    >>> model = mc.Model(lambda dose, top: top * dose / (2 + dose), dose=mc.above(0), top=(1, 9))
    >>> (result,) = mc.run(model, mc.limit("dose", np.inf, equals="top", approach="below"))
    >>> print(result.message.splitlines()[0])
    model tends to top as dose → inf
    """

    argument: str
    to: Expected
    _: KW_ONLY
    equals: Expected = None
    like: str | Callable[..., Any] | None = None
    side: Literal["left", "right"] | None = None
    approach: Literal["above", "below"] | None = None
    order: float | None = None
    rtol: float = RTOL
    atol: float = 0.0

    def __post_init__(self) -> None:
        require_name("limit", self.argument)
        self._set(to=require_expected("to", self.to))
        if (self.equals is None) == (self.like is None):
            raise DeclarationError(
                "limit needs exactly one of equals= (its value) and like= (its leading order)."
            )
        if self.like is None:
            self._set(equals=require_expected("equals", self.equals))
        elif not (callable(self.like) or isinstance(self.like, str)):
            raise DeclarationError(
                f"like={self.like!r} must be a function of the arguments. For a number, use equals=."
            )
        for name, value, known in (("side", self.side, _SIDES), ("approach", self.approach, _APPROACHES)):
            if value not in list(known):
                raise DeclarationError(
                    f"{name}={value!r} must be {' or '.join(map(repr, filter(None, known)))}."
                )
        if self.order is not None:
            require_number("order", self.order, above=0, hint="A gap that shrinks as 1/x has order 1.")
        require_number("rtol", self.rtol, at_least=0, below=1)
        require_number("atol", self.atol, at_least=0)
        if (self.approach or self.order) and is_number(self.equals) and math.isinf(self.equals):
            raise DeclarationError(
                "approach= and order= describe the gap to a finite limit. For growth, use like=."
            )
        if is_number(self.to) and math.isinf(self.to) and _SIDES[self.side] == math.copysign(1, self.to):
            raise DeclarationError(f"side={self.side!r} is not a side of {self.to}. Leave it out.")

    def id_parts(self) -> list[object]:
        return [self.argument, *([] if callable(self.to) else [self.to]), *([self.side] if self.side else [])]

    def varied(self) -> list[str]:
        return [self.argument]

    def judge(self, context: CheckContext) -> Result:
        columns = context.space.numeric_columns_of(self.argument, "limit")
        for role, value in (("to", self.to), ("equals", self.equals)):
            named: Iterable[str | None] = [value] if isinstance(value, str) else []
            if callable(value):
                named = context.named_by(value, role).values()
            if any(key and context.space.columns_of(key, role) == columns for key in named):
                remedy = (
                    "For leading-order behaviour, use like=."
                    if role == "equals"
                    else "Name another argument."
                )
                raise DeclarationError(
                    f"{role} depends on {self.argument}, which is going to its limit. {remedy}"
                )
        move = Move(columns, context.expected(self.to, "to"), side=_SIDES[self.side])
        target = "its target" if callable(self.to) else describe(self.to)
        terms = f"{self.argument} → {target}", self.rtol, _APPROACHES[self.approach], self.order, self.atol
        if self.like is None:
            claim = LimitClaim(
                context.subject, context.comparable(self.equals, "equals"), describe(self.equals), *terms
            )
        else:
            claim = LimitClaim(self._ratio(context), context.expected(1, "like"), "1", *terms)
        return judge_limit(context, claim, [move])

    def _ratio(self, context: CheckContext) -> Any:
        if self.like is context.model.function:
            raise DeclarationError("like= is given the model itself, so the check could not fail.")
        context.comparable(self.like, "like")
        like = context.recipe_of(self.like, "like")
        name = function_name(self.like) if callable(self.like) else self.like

        def ratio(values: Any, prepare: Any) -> Any:
            leading = like(values, prepare)
            output = context.model.call(values, prepare)
            # An operator serves tensors too. Python's floats would raise at 0, and lists have none.
            is_plain = isinstance(output, float | int | list | tuple)
            return np.divide(output, leading) if is_plain else output / leading

        return context.evaluator(
            f"{context.model.name} / {'its leading term' if name == 'model' else name}", ratio
        )
