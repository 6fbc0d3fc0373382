"""One check's view of one model: evaluators for it, and for the functions of its arguments."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import takewhile
from typing import Any

import numpy as np

from ..check import Settings
from ..domains import is_number
from ..errors import DeclarationError
from .box import Mask
from .ensemble_evaluator import EnsembleEvaluator, is_ensemble_on_a_table
from .evaluator import Evaluator, Mode
from .frontends.base import Recipe
from .frontends.python.rebinding import numbers_in
from .graph.floats import Floats
from .model import Model
from .rows.interaction import RunMaker, rows_interact
from .rows.outputs import RowEvaluator, TableEvaluator, in_row_order, of_the_row
from .rows.runs import RowsInteract
from .sampling import allowed_points, box_of
from .space import LeafValues, Prepare, as_is, private_copies

# A number or array, an argument's name, or a function of the arguments that it names.
Expected = Any

_PROBES = 17
# A call on a larger count, as of math.factorial, can take hours where no time limit reaches.
_LARGEST_COUNT = 1000
_MOST_NAMED = 8
_MODEL_RAISED = "The model raised this, while its output was wanted for a function of it."


class NothingAllowed(DeclarationError):
    """No point satisfies the `where`."""


class CheckContext:
    """A model on its domain, less what `where` leaves out. All its randomness comes from the seed."""

    def __init__(
        self,
        model: Model,
        settings: Settings,
        assumptions: Sequence[Callable[..., Any]] = (),
        *,
        trials: int | None = None,
        allowed_share: float | None = None,
        rows_interact: bool | None = None,
    ) -> None:
        """Whether the rows of a table affect each other is found out, unless `rows_interact` says."""
        self.model = model.with_domains({})  # a space of its own, since the pools are filled by seed
        self.space, self.settings = self.model.space, settings
        self.rng = np.random.default_rng(settings.seed)
        self.assumptions, self.trials, self.allowed_share = tuple(assumptions), trials, allowed_share
        self.real_rows_judged = 0
        self._watches_rows = bool(self.space.tables) and rows_interact is None
        self.box = box_of(self.space, self.rng)
        predicates = [*model.predicates, *assumptions]
        if self.space.tables:
            # A row's output may depend on the others, so a predicate of it waits until that is known.
            plain = list(takewhile(lambda p: None not in self.named_by(p, "where").values(), predicates))
            self._set_conditions(plain)
            if self._rows_interact() if rows_interact is None else rows_interact:
                self._add_runs()
            elif len(plain) == len(predicates):
                return
        self._set_conditions(predicates)

    @property
    def rows_interact(self) -> bool:
        return self.space.runs is not None

    def on(self, model: Model) -> "CheckContext":
        """The same check's view of a changed model."""
        return CheckContext(
            model,
            self.settings,
            self.assumptions,
            trials=self.trials,
            allowed_share=self.allowed_share,
            rows_interact=self.rows_interact or None,
        )

    def _set_conditions(self, predicates: Sequence[Callable[..., Any]]) -> None:
        self.conditions: list[Evaluator] = []
        for cached in ("subject", "_samples"):
            vars(self).pop(cached, None)
        for index, predicate in enumerate(predicates):
            samples = np.concatenate(self._samples)
            # The rows around a point are in the domain too. Among real rows, a check's only picks some.
            is_domain = index < len(self.model.predicates) or not self.space.only_real_rows
            is_domain &= None not in self.named_by(predicate, "where").values()
            self.conditions.append(self.truth(predicate, "where", of_all_rows=is_domain))
            self.allows(samples, "real")  # a trace gives False where the predicate itself raises
            del self._samples  # the next predicate is only asked where this one holds

    @property
    def run_maker(self) -> RunMaker:
        return RunMaker(self.space, self.box, self.rng, self.ordinary, self.allows)

    def _rows_interact(self) -> bool:
        if is_ensemble_on_a_table(self.model):
            return False
        try:
            call = self.subject.frontend.call
        except DeclarationError:  # it may take no single row, and yet take a table
            call = partial(self.model.call, prepare=as_is)
        return rows_interact(self.run_maker, call)

    def _add_runs(self) -> None:
        narrowing = (
            self.conditions[: len(self.model.predicates)] if self.space.only_real_rows else self.conditions
        )
        runs = self.run_maker.runs(lambda points: self._satisfy(narrowing, points, "fast"))
        self.space.add_runs(runs)
        self.box = self.box.extended(runs.sides, nominal=range(len(runs.sides)))

    @cached_property
    def _samples(self) -> tuple[Floats, Floats]:
        probes = self.ordinary(_PROBES)
        specials = self.box.mix(self.rng, self.box.ordinary(self.rng, 48), self.box.special(self.rng, 48))
        endless = self.box.integer & ~self.box.bounded
        farthest = np.abs(probes[:, endless]).max(axis=0) + _LARGEST_COUNT
        specials[:, endless] = np.clip(specials[:, endless], -farthest, farthest)
        return probes, specials[self.allows(specials)][:16]

    @cached_property
    def subject(self) -> Evaluator:
        if is_ensemble_on_a_table(self.model) and not self.rows_interact:
            return EnsembleEvaluator(self.model.name, self.model.call, self.space, self.box, *self._samples)
        return self.evaluator(self.model.name, self.model.call)

    def evaluator(self, name: str, recipe: Recipe, *, of_all_rows: bool = False) -> Evaluator:
        kind = Evaluator
        if self.rows_interact:
            kind, recipe = RowEvaluator, of_the_row(name, recipe, self.space, of_all_rows=of_all_rows)
        elif self._watches_rows:
            kind, recipe = TableEvaluator, in_row_order(recipe, self.space)
        return kind(name, recipe, self.space, self.box, *self._samples)

    def formula(self, function: Callable[..., Any], role: str) -> Recipe:
        """A recipe that calls `function` with the arguments that it names. `output` is the model's value."""
        keys = self.named_by(function, role)
        # A `where` is about the domain, so `.of` does not change what it is given.
        model = self.model.whole() if role == "where" else self.model

        def recipe(values: LeafValues, prepare: Prepare) -> Any:
            def value(key: str | None) -> Any:
                if key is not None:
                    return self.space.lookup(key, values, prepare)
                try:  # the model may change its arguments
                    return model.call(private_copies(values), prepare)
                except Exception as error:
                    error.add_note(_MODEL_RAISED)
                    raise

            return prepare(function)(**{name: value(key) for name, key in keys.items()})

        return recipe

    def named_by(self, function: Callable[..., Any], role: str) -> dict[str, str | None]:
        """The key of each argument that `function` names, or None for the model's output."""
        return self.space.keys_named_by(function, role)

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
        evaluator = self.evaluator(role, self.recipe_of(expected, role))
        return self._row_by_row(evaluator) if callable(expected) else evaluator

    def _row_by_row(self, evaluator: Evaluator) -> Evaluator:
        """Rows may affect each other in what the model is compared with, though they do not in the model."""
        if not self._watches_rows or self.rows_interact:
            return evaluator
        if rows_interact(self.run_maker, evaluator.frontend.call):
            raise RowsInteract
        return evaluator

    def comparable(self, expected: Expected, role: str) -> Evaluator:
        """An expected value for each output. A function that gives all outputs is cut down by `.of` too."""
        evaluator = self.expected(expected, role)
        if evaluator.width not in (1, self.subject.width) and self.model.selection and callable(expected):
            whole, select = self.recipe_of(expected, role), self.model.select
            evaluator = self.evaluator(
                role, lambda values, prepare: select(whole(values, prepare), values, prepare)
            )
        if evaluator.width not in (1, self.subject.width):
            raise DeclarationError(
                f"{role} has {evaluator.width} numbers, but {self.model.name} returns {self.subject.width}."
            )
        return evaluator

    def truth(self, predicate: Callable[..., Any], role: str, *, of_all_rows: bool = False) -> Evaluator:
        recipe = self.formula(predicate, role)
        evaluator = self.evaluator(f"The function given to {role}", recipe, of_all_rows=of_all_rows)
        if not evaluator.is_truth:
            raise DeclarationError(f"{evaluator.name} returns a number. It has to return True or False.")
        return evaluator if role == "where" else self._row_by_row(evaluator)

    def allows(self, points: Floats, mode: Mode = "fast") -> Mask:
        allowed = self._satisfy(self.conditions, points, mode)
        # In float32, a < b may have become a == b.
        if (
            self.conditions
            and "subject" in vars(self)
            and (passed := self.subject.rounded(points)) is not points
        ):
            allowed[allowed] = self._satisfy(self.conditions, passed[allowed], mode)
        return allowed

    def _satisfy(self, conditions: Sequence[Evaluator], points: Floats, mode: Mode) -> Mask:
        allowed = np.ones(len(points), bool)
        for condition in conditions:
            rows = np.flatnonzero(allowed)
            answers = condition.values(points[rows], mode)
            allowed[rows] = (answers == 1).all(axis=1)
            unanswered = rows[np.isnan(answers).any(axis=1)]
            for row in unanswered[self.box.contains(points[unanswered]).all(axis=1)]:
                allowed[row] = self._allows_unanswered(condition, points[row])
        return allowed

    def _allows_unanswered(self, condition: Evaluator, point: Floats) -> bool:
        """A predicate that raises would drop its point in silence, so it is refused."""
        outcome = condition.call(point)
        if outcome.error is None:
            return bool((outcome.values == 1).all())
        if _MODEL_RAISED in getattr(outcome.error, "__notes__", ()):
            return True  # a breakdown, for the check to report
        free = np.flatnonzero(self.box.free).tolist()[:_MOST_NAMED]
        at = ", ".join(
            f"{self.space.columns[i].name} = {self.space.value(i, float(point[i]))!r}" for i in free
        )
        raise DeclarationError(
            f"The function given to where raises {type(outcome.error).__name__} ({outcome.error}) at {at}. "
            "It has to return True or False on the whole domain."
        ) from outcome.error

    def ordinary(self, count: int) -> Floats:
        """That many points spread over the domain. Under a very narrow `where`, some may repeat."""
        points = allowed_points(self.space, self.box, self.rng, count, self.allows, lambda: self.constants)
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
        if columns is None and self.space.real_tables:
            return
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
