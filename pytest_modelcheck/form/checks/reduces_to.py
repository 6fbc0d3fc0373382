"""A model gives back the simpler model that it contains."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from inspect import Parameter, Signature, ismethod, signature
from typing import Any

import numpy as np

from ...domains import ArrayOf, Domain, Range, fixed, is_number
from ...errors import DeclarationError, require_number
from ...result import Result, Status
from ..box import Mask
from ..context import CheckContext, Expected, NothingAllowed, require_expected
from ..evaluator import Evaluator
from ..graph.floats import Floats
from ..limits.observations import LimitClaim
from ..limits.paths import Move
from ..limits.verdict import judge_limit
from ..messages import describe, listed
from ..model import function_name
from ..search.falsify import falsify
from .base import FormCheck
from .equality import RTOL, Equality, EqualityWording

Ties = dict[tuple[int, ...], Evaluator]


@dataclass(frozen=True)
class reduces_to(FormCheck):
    """The model equals `simpler` when the arguments are as in `when`, whatever the others are.

    Where the domain has that point, the code must give the value there. Outside the domain, or at infinity,
    the limit must.

    Parameters
    ----------
    simpler : callable, str or float
        The nested model: a function of the arguments that it names, an argument's name, or a number.
    when : dict
        The value of each argument that is pinned: a number (inf too), another argument's name, or a
        function of the arguments.
    rtol : float, default 1e-9
        How near the two have to be, as a share of their size.
    atol : float, default 0
        A further gap that is allowed, in the units of the output.

    Examples
    --------
    >>> box_cox = mc.Model(lambda x, power: (x**power - 1) / power, x=(0.1, 9), power=(0.1, 2))
    >>> (result,) = mc.run(box_cox, mc.reduces_to(lambda x: np.log(x), when={"power": 0}))
    >>> print(result.message.splitlines()[0])
    model tends to the simpler model as power → 0
    """

    simpler: Expected
    _: KW_ONLY
    when: Mapping[str, Any]
    rtol: float = RTOL
    atol: float = 0.0

    def __post_init__(self) -> None:
        self._set(
            simpler=require_expected("simpler", self.simpler), when=require_assignments("when", self.when)
        )
        require_number("rtol", self.rtol, at_least=0, below=1)
        require_number("atol", self.atol, at_least=0)

    def id_parts(self) -> list[object]:
        return [x for item in self.when.items() for x in item if is_number(x) or isinstance(x, str)]

    def varied(self) -> list[str]:
        return list(self.when)

    def judge(self, context: CheckContext) -> Result:
        if callable(self.simpler) and self.simpler is context.model.function:
            raise DeclarationError("reduces_to is given the model itself, so the check could not fail.")
        beyond = {name: value for name, value in self.when.items() if _is_beyond(context, name, value)}
        within = {name: value for name, value in self.when.items() if name not in beyond}
        try:
            narrowed, ties = pinned(context, within, "reduces_to")
        except NothingAllowed:  # where(...) leaves the point itself out
            beyond |= {name: value for name, value in within.items() if is_number(value)}
            narrowed, ties = pinned(
                context, {n: v for n, v in within.items() if n not in beyond}, "reduces_to"
            )
        if beyond:
            return self._as_limit(
                narrowed, beyond, [Move(list(c), value, sits=True) for c, value in ties.items()]
            )
        return self._where_tied(narrowed, ties)

    def _where_tied(self, context: CheckContext, ties: Ties) -> Result:
        """A value set by other arguments can be inside the domain for some, and outside for others."""
        columns = [column for tied in ties for column in tied]

        def is_inside(points: Floats) -> Mask:
            return np.asarray(context.box.contains(points)[:, columns].all(axis=1))

        name, simpler, when = context.model.name, self._simpler_name(), self._condition("=")
        words = (
            f"{name} reduces to {simpler} when {when}",
            f"{name} is not {simpler} when {when}",
            f"{simpler} gives",
        )
        claim = Equality(context, self._expected(context), self.rtol, ties, is_inside, self.atol)

        def is_reached(points: Floats) -> Mask:
            tied = claim.stencil(points)[0]
            return is_inside(tied) & context.allows(tied)

        reached = is_reached(context.ordinary(400)) if ties else np.ones(1, bool)
        result = falsify(EqualityWording(claim, *words)) if reached.any() else None
        if result is not None and (reached.all() or result.status is not Status.passed):
            return result
        limit = self._as_limit(
            context, {}, [Move(list(c), value) for c, value in ties.items()], lambda p: ~is_reached(p)
        )
        if result is None or limit.status is not Status.passed:
            return limit
        return replace(
            result, message=f"{result.message}\nwhere that is outside the domain, the limit agrees"
        )

    def _as_limit(
        self,
        context: CheckContext,
        beyond: Mapping[str, Any],
        tied: list[Move],
        keeps: Callable[[Floats], Mask] | None = None,
    ) -> Result:
        moves = [
            Move(context.space.numeric_columns_of(name, "reduces_to"), context.expected(value, "reduces_to"))
            for name, value in beyond.items()
        ]
        claim = LimitClaim(
            context.subject,
            self._expected(context),
            self._simpler_name(),
            self._condition("→"),
            self.rtol,
            atol=self.atol,
        )
        return judge_limit(context, claim, [*moves, *tied], keeps)

    def _expected(self, context: CheckContext) -> Evaluator:
        """A simpler model with **kwargs, as scipy's are, gets the arguments that `when` leaves."""
        simpler = self.simpler
        parameters = signature(simpler).parameters.values() if callable(simpler) else ()
        if any(p.kind is p.VAR_KEYWORD for p in parameters):
            own = {p.name: p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
            left = [name for name in context.model.domains if name not in self.when and name not in own]
            simpler = partial(simpler)
            vars(simpler)["__signature__"] = Signature(
                [*own.values(), *(Parameter(name, Parameter.KEYWORD_ONLY) for name in left)]
            )
        return context.comparable(simpler, "reduces_to")

    def _simpler_name(self) -> str:
        if not callable(self.simpler):
            return describe(self.simpler)
        name = function_name(self.simpler)
        return "the simpler model" if name == "model" or ismethod(self.simpler) else name

    def _condition(self, sign: str) -> str:
        return listed([f"{name} {sign} {describe(value)}" for name, value in self.when.items()])


def require_assignments(role: str, assignments: Any) -> dict[str, Any]:
    if not isinstance(assignments, Mapping) or not assignments:
        raise DeclarationError(
            f'{role}={assignments!r} must give values by argument name, like {role}={{"b": 0}}.'
        )
    for name, value in assignments.items():
        if is_number(value) and value != value:
            raise DeclarationError(f"{role} gives {name} the value nan. Give it a number.")
    return dict(assignments)


def _is_beyond(context: CheckContext, name: str, value: Any) -> bool:
    """Whether a number is outside an argument's domain, and can be approached."""
    columns, box = context.space.columns_of(name, "reduces_to"), context.box
    if not is_number(value) or not columns or box.nominal[columns].any():
        return False
    is_inside = box.contains(np.full(len(box), float(value)))[columns].all()
    is_stepped = (box.free & ~box.smooth)[columns].any()
    return bool(np.isinf(value) or not (is_inside or is_stepped))


def pinned(
    context: CheckContext, values: Mapping[str, Any], role: str, *, keep_where: bool = True
) -> tuple[CheckContext, Ties]:
    """A context with these arguments fixed, and the ones among them that other arguments set."""
    space = context.space
    domains: dict[str, Domain] = {}
    dependent: dict[str, Any] = {}
    for name, value in values.items():
        key, columns = space.key_of(name, role), space.columns_of(name, role)
        is_numeric = bool(columns) and not context.box.nominal[columns].any()
        if is_numeric and (callable(value) or isinstance(value, str)):
            dependent[name] = value
        elif key in space.composites:
            domains |= _members(context, key, value, role)
        elif is_numeric and isinstance((leaf := space.columns[columns[0]].leaf).domain, ArrayOf):
            domains[leaf.key] = _pinned_elements(
                context, name, value, domains.get(leaf.key, leaf.domain), columns
            )
        else:
            is_real = is_number(value) and bool(columns) and context.box.smooth[columns[0]]
            domains[key] = fixed(
                float(value)
                if is_real
                else np.array(value, float)
                if is_numeric and np.ndim(value)
                else value
            )
    model = context.model.with_domains(domains)
    try:
        narrowed = context.on(model) if domains else context
        narrowed.ordinary(1)
    except NothingAllowed:
        if keep_where:
            raise
        model = copy.copy(model)
        model.predicates = ()  # the user has named the point, wherever it is
        narrowed = context.on(model)
    ties = {
        tuple(narrowed.space.columns_of(n, role)): narrowed.expected(v, role) for n, v in dependent.items()
    }
    return narrowed, ties


def _members(context: CheckContext, key: str, value: Any, role: str) -> dict[str, Domain]:
    if isinstance(value, Mapping):
        return {context.space.key_of(f"{key}.{name}", role): fixed(member) for name, member in value.items()}
    return {key: fixed(value)}


def _pinned_elements(
    context: CheckContext, name: str, value: Any, domain: Any, columns: list[int]
) -> ArrayOf:
    numbers = np.ravel(np.asarray(value, float))
    if len(numbers) not in (1, len(columns)):
        raise DeclarationError(f"{name} has {len(columns)} elements, but is given {len(numbers)} values.")
    elements, start = list(domain.elements), context.space.columns[columns[0]].leaf.columns.start
    for column, x in zip(columns, np.broadcast_to(numbers, len(columns)).tolist(), strict=True):
        elements[column - start] = Range(x, x, integer=bool(context.box.integer[column]) and x.is_integer())
    return ArrayOf(domain.shape, elements)
