"""The check that a model equals another function, such as the one that it replaces."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from inspect import Parameter, Signature
from typing import Any

from ...errors import DeclarationError, require_number
from ...result import Result
from ..context import CheckContext
from ..graph.floats import Floats
from ..model import own_name, require_function
from ..search.claim import Claim
from ..search.falsify import falsify
from ..search.wording import to_within
from ..selection import named, names_in
from ..space import as_is
from .base import FormCheck
from .equality import RTOL, Equality, EqualityWording

# Code whose rounding is below this share of its output computes in float64.
_FULL_PRECISION = 1e-12


@dataclass(frozen=True)
class agrees_with(FormCheck):
    """The model equals another function everywhere, such as the one that it replaces.

    Outputs with the same keys or columns are compared by name.
    Where one of them breaks down, the other has to as well. Rounding to float32 and a solver's error are
    forgiven, so that a port agrees with its original. Digits that float64 code loses by cancellation are not.

    Parameters
    ----------
    reference : callable
        A function of the model's arguments that it names. If it names none of them and takes as many
        arguments as the model declares, they are passed in order.
    rtol : float, default 1e-9
        The difference that is allowed, as a share of the reference's value.
    atol : float, default 0
        The difference that is allowed besides, in the output's units.

    Examples
    --------
    >>> model = mc.Model(lambda x: np.log1p(np.exp(x)) if x < 10 else x, x=(-50, 50))
    >>> print(mc.run(model, mc.agrees_with(lambda x: np.logaddexp(0, x)))[0].message)
    model differs from the reference
    ...
    """

    reference: Callable[..., Any]
    rtol: float = RTOL
    atol: float = 0

    def __post_init__(self) -> None:
        require_function("agrees_with", self.reference)
        require_number("rtol", self.rtol, at_least=0, below=1)
        require_number("atol", self.atol, at_least=0)

    def id_parts(self) -> list[object]:
        return own_name(self.reference)

    def judge(self, context: CheckContext) -> Result:
        context.require_free("agrees_with")
        if self.reference == context.model.function:
            raise DeclarationError("agrees_with is given the model itself, so the check could not fail.")
        name, other = context.model.name, str(next(iter(own_name(self.reference)), "the reference"))
        other = "the reference" if other == name else other
        reference = context.comparable(_in_order_of_the_model(self.reference, context), "agrees_with")
        claim = Agreement(context, reference, self.rtol, atol=self.atol)
        within = to_within(rtol=0 if self.rtol == RTOL else self.rtol, atol=self.atol)
        statement = f"{name} agrees with {other}{within}"
        return falsify(
            EqualityWording(claim, statement, f"{name} differs from {other}", f"{other} gives", other)
        )


def _in_order_of_the_model(reference: Callable[..., Any], context: CheckContext) -> Callable[..., Any]:
    """Outputs are compared by name where both have the same keys, fields or columns."""
    reference = _with_names(reference, context)
    recipes = context.model.whole().call, context.formula(reference, "agrees_with")
    point = context.subject.probes[0]
    try:
        own, other = (names_in(recipe(context.space.values(point), as_is)) for recipe in recipes)
    except Exception:  # the search reports a breakdown
        return reference
    if own == other or not all(isinstance(name, str) for name in own + other) or sorted(own) != sorted(other):
        return reference

    def reordered(**arguments: Any) -> Any:
        output = reference(**arguments)
        return output[own] if hasattr(output, "shape") else {name: named(output, name) for name in own}

    vars(reordered)["__signature__"] = inspect.signature(reference)
    return reordered


def _with_names(reference: Callable[..., Any], context: CheckContext) -> Callable[..., Any]:
    """The reference, taking the model's names for its arguments if it has other ones, as `np.exp` has."""
    model = context.model
    try:
        own = inspect.signature(reference)
    except ValueError:  # some compiled functions have no signature
        own = None
    by_name = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
    parameters = list(own.parameters.values()) if own else []
    if any(p.kind in by_name and (p.name == "output" or context.space.has(p.name)) for p in parameters):
        return reference
    names = [name for name in model.domains if name in model.declared]
    try:
        if own:
            own.bind(*names)
    except TypeError:
        return reference

    def in_order(**arguments: Any) -> Any:
        return reference(*(arguments[name] for name in names))

    vars(in_order)["__signature__"] = Signature([Parameter(name, Parameter.KEYWORD_ONLY) for name in names])
    return in_order


class Agreement(Equality):
    needs_other = True

    def is_beyond_noise(self, trial: Floats) -> bool:
        """In float64 the tolerance is taken at its word: a rewrite may not lose the digits of a tail."""
        if self.is_order_of_summation(trial):
            return False
        if any(noise.calls_solver or noise.relative.max() > _FULL_PRECISION for noise in self.noises):
            return Claim.is_beyond_noise(self, trial)
        box = self.context.box
        return not self.is_explained_by_inputs(trial, ~(box.integer | box.nominal) & (trial != 0))
