"""One check's view of one model: evaluators for it, and for the functions of its arguments."""

import inspect
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..check import Settings
from ..domains import is_number
from ..errors import DeclarationError
from .box import Mask
from .evaluator import Evaluator, Mode
from .frontends.python.rebinding import numbers_in
from .frontends.python.tracing import Recipe
from .graph.floats import Floats
from .model import Model, function_name
from .sampling import allowed_points, box_of
from .space import LeafValues, Prepare, private_copy

# A number or array, an argument's name, or a function of the arguments that it names.
Expected = Any

_PROBES = 17


class NothingAllowed(DeclarationError):
    """No point satisfies the `where`."""


class CheckContext:
    """A model on its domain, less what `where` leaves out. All its randomness comes from the seed."""

    def __init__(
        self, model: Model, settings: Settings, assumptions: Sequence[Callable[..., Any]] = ()
    ) -> None:
        self.model = model.with_domains({})  # a space of its own, since the pools are filled by seed
        self.space, self.settings = self.model.space, settings
        self.rng = np.random.default_rng(settings.seed)
        self.assumptions = tuple(assumptions)
        self.box = box_of(self.space, self.rng)
        self.conditions: list[Evaluator] = []
        for predicate in (*model.predicates, *assumptions):
            self.conditions.append(self.truth(predicate, "where"))
            self.__dict__.pop("_samples", None)  # the next one is only asked where this one holds

    @cached_property
    def _samples(self) -> tuple[Floats, Floats]:
        probes = self.ordinary(_PROBES)
        specials = self.box.mix(self.rng, self.box.ordinary(self.rng, 48), self.box.special(self.rng, 48))
        return probes, specials[self.allows(specials)][:16]

    @cached_property
    def subject(self) -> Evaluator:
        return self.evaluator(self.model.name, self.model.call)

    def evaluator(self, name: str, recipe: Recipe) -> Evaluator:
        return Evaluator(name, recipe, self.space, self.box, *self._samples)

    def formula(self, function: Callable[..., Any], role: str) -> Recipe:
        """A recipe that calls `function` with the arguments that it names. `output` is the model's value."""
        keys = self.named_by(function, role)

        def recipe(values: LeafValues, prepare: Prepare) -> Any:
            def value(key: str | None) -> Any:
                if key is None:  # the model may change its arguments
                    return self.model.call({k: private_copy(x) for k, x in values.items()}, prepare)
                return self.space.lookup(key, values, prepare)

            return prepare(function)(**{name: value(key) for name, key in keys.items()})

        return recipe

    def named_by(self, function: Callable[..., Any], role: str) -> dict[str, str | None]:
        """The key of each argument that `function` names, or None for the model's output."""
        keys: dict[str, str | None] = {}
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                keys |= {argument: argument for argument in self.space.domains if argument not in keys}
            elif parameter.kind is parameter.VAR_POSITIONAL and keys:
                continue
            elif parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL):
                raise DeclarationError(
                    f"{role} is given {function_name(function)}, which does not name its arguments. "
                    "Wrap it in a lambda that names them as the model does."
                )
            elif name == "output" and not self.space.has(name):
                keys[name] = None
            elif parameter.default is parameter.empty or self.space.has(name):
                keys[name] = self.space.key_of(name, role)
        return keys

    def recipe_of(self, expected: Expected, role: str) -> Recipe:
        if callable(expected):
            return self.formula(expected, role)
        if isinstance(expected, str):
            key = self.space.key_of(expected, role)
            return lambda values, prepare: self.space.lookup(key, values, prepare)
        return lambda values, prepare: expected

    def expected(self, expected: Expected, role: str) -> Evaluator:
        """What the model is compared with. It may not be defined by the model's own output."""
        if callable(expected) and None in self.named_by(expected, role).values():
            raise DeclarationError(f"{role} names output, so the model would be compared with itself.")
        return self.evaluator(role, self.recipe_of(expected, role))

    def comparable(self, expected: Expected, role: str) -> Evaluator:
        evaluator = self.expected(expected, role)
        if evaluator.width not in (1, self.subject.width):
            raise DeclarationError(
                f"{role} has {evaluator.width} numbers, but {self.model.name} returns {self.subject.width}."
            )
        return evaluator

    def truth(self, predicate: Callable[..., Any], role: str) -> Evaluator:
        evaluator = self.evaluator(f"The function given to {role}", self.formula(predicate, role))
        if not evaluator.is_truth:
            raise DeclarationError(f"{evaluator.name} returns a number. It has to return True or False.")
        return evaluator

    def allows(self, points: Floats, mode: Mode = "fast") -> Mask:
        allowed = np.ones(len(points), bool)
        for condition in self.conditions:
            rows = np.flatnonzero(allowed)
            allowed[rows] = (condition.values(points[rows], mode) == 1).all(axis=1)
        return allowed

    def ordinary(self, count: int) -> Floats:
        """That many points spread over the domain. Under a very narrow `where`, some may repeat."""
        points = allowed_points(self.box, self.rng, count, self.allows, lambda: self.constants)
        if not len(points):
            raise NothingAllowed(
                "No point of the domain that was tried satisfies where(...), so nothing could be checked. "
                "Loosen it, or narrow the domains to the region that it means."
            )
        return points

    @property
    def constants(self) -> list[float]:
        """Numbers in the code of the model and its predicates, where behaviour tends to change."""
        functions = (self.model.function, *self.model.predicates, *self.assumptions)
        return list(dict.fromkeys(number for function in functions for number in numbers_in(function)))[:64]

    def require_free(self, check: str, columns: Sequence[int] | None = None, name: str = "") -> None:
        if not self.box.free[slice(None) if columns is None else list(columns)].any():
            what = f"{name} is" if name else "every argument is"
            raise DeclarationError(
                f"{check} has nothing to vary: {what} fixed. Give a range, like (0, 1), "
                "or use mc.known_value for a single point."
            )

    def witness(self, point: Floats) -> dict[str, Any]:
        values = self.subject.values_at(point)
        try:
            return self.space.arguments(values)
        except Exception:  # the breakdown is in building an argument, so give its parts
            return values


def require_expected(role: str, expected: Expected) -> Expected:
    """Refuse at declaration what cannot be an expected value."""
    if callable(expected) or isinstance(expected, str):
        return expected
    if not all(is_number(x) and x == x for x in np.ravel(np.array(expected, object))) or not np.size(
        expected
    ):
        raise DeclarationError(
            f"{role}={expected!r} must be a number, an argument's name, or a function of the arguments."
        )
    return expected if is_number(expected) else tuple(np.ravel(expected).tolist())
