"""A function, and the domain on which it has to behave."""

import copy
import functools
import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any, Self

from ..check import Check, Subject
from ..domains import Composite, Domain, as_domain, fixed
from ..errors import DeclarationError, suggest
from .selection import Selection
from .space import LeafValues, Prepare, Space, private_copies

Parameter = inspect.Parameter
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


class Model(Subject):
    """A function with a domain for each argument, to be checked before training.

    Parameters
    ----------
    function : callable
        The code as it is: a function, a method, or a fitted model's `predict`. It returns a number, an
        array, or a tuple, dict or dataclass of them.
    **domains : tuple or domain
        The values that each argument may take: a pair `(low, high)`, one of `mc.above`, `mc.below`,
        `mc.inside`, `mc.integers`, `mc.one_of`, `mc.array`, `mc.table`, `mc.rows` and `mc.fields`, or a
        Hypothesis strategy. Any other value, or the argument's default, is fixed.

    Examples
    --------
    >>> demand = mc.Model(lambda price, a, b: a - b * price, price=(0, 20), a=(50, 200), b=(0.1, 2))
    >>> bool(mc.run(demand, mc.decreasing("price"), mc.positive()))
    True
    """

    stage = "pre"

    def __init__(self, function: Callable[..., Any], /, **domains: Any) -> None:
        if not callable(function):
            remedy = "Pass its predict method." if hasattr(function, "predict") else "Do not call it."
            raise DeclarationError(f"mc.Model needs a function, not {function!r}. {remedy}")
        self.function = function
        self.name = function_name(function)
        self.selection: Selection | None = None
        self.predicates: tuple[Callable[..., Any], ...] = ()
        self.declared = frozenset(domains)
        parameters = _parameters(function, domains)
        self.positional = [p.name for p in parameters if p.kind is Parameter.POSITIONAL_ONLY]
        self.domains = self._domains(parameters, domains)
        self.space = Space(self.domains)

    def _domains(self, parameters: Sequence[Parameter], declared: Mapping[str, Any]) -> dict[str, Domain]:
        names = [p.name for p in parameters]
        for name in declared:
            if name not in names:
                raise DeclarationError(f"{self.name} has no argument {name!r}. {suggest(name, names)}")
        missing = [p.name for p in parameters if p.name not in declared and p.default is Parameter.empty]
        if missing:
            raise DeclarationError(
                f"{self.name} needs a domain for {', '.join(missing)}. "
                f"Give a range, like {missing[0]}=(0, 1), or a fixed value."
            )
        return {
            p.name: as_domain(p.name, declared[p.name]) if p.name in declared else fixed(p.default)
            for p in parameters
        }

    def where(self, predicate: Callable[..., Any]) -> Self:
        """This model on the part of its domain where `predicate` holds, for every check.

        Parameters
        ----------
        predicate : callable
            It is called with the model's arguments that it names, and returns True or False.

        Examples
        --------
        >>> margin = mc.Model(lambda price, cost: price - cost, price=(1, 9), cost=(1, 9))
        >>> bool(mc.run(margin.where(lambda price, cost: cost <= price), mc.nonnegative()))
        True
        """
        narrowed = copy.copy(self)
        narrowed.predicates = (*self.predicates, require_function("where", predicate))
        return narrowed

    def with_domains(self, leaves: Mapping[str, Domain]) -> Self:
        """This model with other domains for the arguments or leaves with these keys."""

        def replaced(key: str, domain: Domain) -> Domain:
            if key not in leaves and isinstance(domain, Composite):
                return domain.with_members({n: replaced(f"{key}.{n}", m) for n, m in domain.members.items()})
            return leaves.get(key, domain)

        changed = copy.copy(self)
        changed.domains = {name: replaced(name, domain) for name, domain in self.domains.items()}
        changed.space = Space(changed.domains)
        changed.declared = self.declared | {key.partition(".")[0] for key in leaves}
        return changed

    def with_freed(self, names: Sequence[str], role: str) -> Self:
        """This model with these columns of its tables varied, in real rows too."""
        keys = {self.space.key_of(name, role) for name in names}
        tables = {
            key: table.domain.freed(n for n in table.domain.names if f"{key}.{n}" in keys)
            for key, table in self.space.tables.items()
        }
        return self.with_domains(tables) if keys and tables else self

    def with_numbers_freed(self) -> Self:
        """This model with every column of numbers varied, in real rows too."""
        tables = self.space.real_tables
        return self.with_domains(
            {table.key: table.domain.freed(table.domain.number_names) for table in tables}
        )

    def selected(self, selection: Selection) -> Self:
        """This model, giving only one of its outputs."""
        changed, which = copy.copy(self), selection.which
        changed.selection = selection
        if not callable(which):
            changed.name = f"{self.name}[{which if isinstance(which, Integral) else repr(which)}]"
        else:
            changed.name = f"{next(iter(own_name(which)), 'the chosen output')} of {self.name}"
        return changed

    def whole(self) -> Self:
        """This model, giving all of its outputs."""
        changed = copy.copy(self)
        changed.selection, changed.name = None, function_name(self.function)
        return changed

    def call(self, values: LeafValues, prepare: Prepare) -> Any:
        # A function given to `.of` may name arguments, which the model is free to change.
        is_shared = self.selection is not None and callable(self.selection.which)
        arguments = self.space.arguments(private_copies(values) if is_shared else values, prepare)
        output = prepare(self.function)(*[arguments.pop(name) for name in self.positional], **arguments)
        return self.select(output, values, prepare)

    def select(self, output: Any, values: LeafValues, prepare: Prepare) -> Any:
        """The part of an output that is checked."""
        return self.selection.apply(output, self.space, values, prepare) if self.selection else output

    def __repr__(self) -> str:
        return f"Model({', '.join([self.name, *self.domains])})"


def require_function(role: str, candidate: Any) -> Callable[..., Any]:
    if not callable(candidate) or isinstance(candidate, Check):
        raise DeclarationError(
            f"{role} needs a function of the model's arguments, like lambda a, b: ..., not {candidate!r}."
        )
    return candidate  # type: ignore[no-any-return]


def function_name(function: Callable[..., Any]) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() else "model"


def own_name(function: Callable[..., Any]) -> list[object]:
    """The name of a function as a part of a check's id. A lambda has none."""
    name = function_name(function)
    return [] if name == "model" else [name]


def _as_called(function: Any) -> Any:
    """A torch module takes the arguments of its `forward`."""
    is_module = "torch" in sys.modules and isinstance(function, sys.modules["torch"].nn.Module)
    return function.forward if is_module else function


def _is_transformed(function: Any) -> bool:
    """Whether JAX or torch has wrapped the function, as `jax.grad` does."""
    if isinstance(function, functools.partial):
        return _is_transformed(function.func)
    if not hasattr(function, "__wrapped__"):
        return False
    home = getattr(function, "__globals__", {}).get("__name__") or type(function).__module__
    return home.partition(".")[0] in ("jax", "jaxlib", "torch") or _is_transformed(function.__wrapped__)


def _parameters(function: Callable[..., Any], declared: Mapping[str, Any]) -> list[Parameter]:
    """The function's named parameters, and the declared ones that its *args or **kwargs take."""
    try:
        signature = list(inspect.signature(_as_called(function)).parameters.values())
    except ValueError:  # some compiled functions have none
        signature = [Parameter("args", Parameter.VAR_POSITIONAL)]
    if hasattr(function, "nin"):  # a ufunc's own names for its arguments mean nothing
        return [Parameter(name, Parameter.POSITIONAL_ONLY) for name in declared]
    named = [p for p in signature if p.kind not in _VARIADIC]
    if _is_transformed(function):
        # grad and vmap act on positional arguments only, and jit would trace a default that is passed to it.
        given = [p for p in named if p.name in declared or p.default is p.empty]
        named = [
            p.replace(kind=p.POSITIONAL_ONLY) if p is first and p.kind is not p.KEYWORD_ONLY else p
            for p, first in zip(given, named, strict=False)
        ]
    kinds = {p.kind for p in signature}
    extra = [name for name in declared if name not in {p.name for p in named}]
    if Parameter.VAR_KEYWORD in kinds:
        return named + [Parameter(name, Parameter.KEYWORD_ONLY) for name in extra]
    if Parameter.VAR_POSITIONAL in kinds and extra:
        leading = [
            p if p.kind is Parameter.KEYWORD_ONLY else p.replace(kind=p.POSITIONAL_ONLY) for p in named
        ]
        return leading + [Parameter(name, Parameter.POSITIONAL_ONLY) for name in extra]
    return named
