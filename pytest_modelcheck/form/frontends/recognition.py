"""Find out how a function wants its arguments, by calling it."""

import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from types import FrameType
from typing import Any, NoReturn

import numpy as np

from ...errors import DeclarationError
from ..box import Box
from ..graph.floats import Floats
from ..outputs import NotNumbers, Outcome, library_of, parts_of
from ..space import Space
from .base import Frontend, Recipe, attempt, watching_calls
from .plain import SCALAR_STYLES, PlainFrontend

MOST_OUTPUTS = 100_000

# Each has a module of its name in `tensors`, which is imported only after the user has imported the library.
_FRONTENDS = {"torch": "TorchFrontend", "jax": "JaxFrontend", "pytensor": "PyTensorFrontend"}
_MACHINERY = ("torch.autograd.", "torch.nn.", "jax.")
# Errors that come from the type of an argument, or from a mistake in the code, and not from a value.
_USAGE_ERRORS = (TypeError, NameError, AttributeError, IndexError, KeyError, ImportError, NotNumbers)


def evaluation_mode(function: Any) -> AbstractContextManager[None]:
    """A context in which the torch modules that are called are in evaluation mode."""
    if "torch" not in sys.modules:
        return nullcontext()
    from .tensors import modules

    return modules.evaluation_mode(function)


def choose(
    name: str, recipe: Recipe, space: Space, box: Box, probes: Floats, *, insists: bool = False
) -> tuple[Frontend, list[Outcome]]:
    """The frontend for this function, and what it gives at the probes.

    One that takes numbers and returns a tensor gets tensors if its library can follow them, or if we insist.
    """
    return _Recognition(name, (recipe, space, box), probes, insists).choose()


class _Recognition:
    def __init__(self, name: str, setup: tuple[Recipe, Space, Box], probes: Floats, insists: bool) -> None:
        self._name, self._setup, self._probes, self._insists = name, setup, probes, insists
        # The library whose tensor the function last returned.
        self._returned = ""
        self._tensor_error: Exception | None = None

    def choose(self) -> tuple[Frontend, list[Outcome]]:
        first: list[Outcome] = []
        for style in SCALAR_STYLES:
            plain, outcomes, has_returned = PlainFrontend(*self._setup, style), [], False
            for point in self._probes:
                self._returned = ""
                outcomes.append(self._outcome(plain, point))
                # One tensor is enough to tell, and in JAX each call may cost a compilation.
                if self._returned and not has_returned:
                    has_returned = True
                    if found := self._following(self._returned, point):
                        return self._probed(found)
            if self._insists and (found := self._by_calls(plain, outcomes)):
                return self._probed(found)
            first = first or outcomes
            if not all(map(_is_misuse, outcomes)):
                return self._for_errors(outcomes) or (plain, outcomes)
        return self._for_errors(first) or self._refuse(first[0].error)

    def _following(self, library: str, point: Floats) -> Frontend | None:
        """For a function that takes numbers and returns a tensor: a frontend that gives it tensors too."""
        for frontend in self._frontends(library):
            if frontend.convention.batch_axes:
                break
            if (frontend.follows(point) or self._insists) and self._outcome(frontend, point).error is None:
                return self._widened(frontend, point)
        return None

    def _by_calls(self, plain: Frontend, outcomes: list[Outcome]) -> Frontend | None:
        """For a function that gives numbers for numbers, through a module or a custom gradient."""
        point = self._probes[np.argmax([outcome.error is None for outcome in outcomes])]
        library = _entered(lambda: attempt(plain.call_at, point))
        found = self._following(library, point) if library else None
        return found if found and any(map(library_of, parts_of(found.call_at(point)))) else None

    def _for_errors(self, outcomes: list[Outcome]) -> tuple[Frontend, list[Outcome]] | None:
        """A frontend whose tensors the function takes where it refused numbers."""
        refused = [row for row, outcome in enumerate(outcomes) if outcome.error is not None]
        asked = {row: _asked_for(outcomes[row].error) for row in refused}
        libraries = [library for library in asked.values() if library]
        if len(refused) == len(outcomes):
            libraries += _worth_trying(outcomes)
        else:  # it takes numbers, so an error such as a division by zero is a finding
            refused = [row for row in refused if asked[row]]
        for library in dict.fromkeys(library for library in libraries if library in sys.modules):
            for frontend in self._frontends(library):
                for row in refused:
                    outcome = self._outcome(frontend, self._probes[row])
                    if outcome.error is None and (asked[row] or np.isfinite(outcome.values).any()):
                        frontend.follows(self._probes[row])
                        return self._probed(self._widened(frontend, self._probes[row]))
                    if asked[row] == library:
                        self._tensor_error = self._tensor_error or outcome.error
                    if _is_misuse(outcome):
                        break
        if self._tensor_error and len(refused) == len(outcomes):
            self._refuse(self._tensor_error)
        return None

    def _frontends(self, library: str) -> Iterator[Any]:
        from .tensors.base import conventions

        kind = getattr(import_module(f".tensors.{library}", __package__), _FRONTENDS[library])
        for convention in conventions(*self._setup[1:], kind.float_dtypes(), kind.integer_dtype()):
            yield kind(*self._setup, convention)

    def _widened(self, frontend: Any, point: Floats) -> Frontend:
        """A function that turns float32 into float64, as such weights do, is used on float64."""
        output = frontend.call_at(point)
        if any(library_of(x) and str(x.dtype).endswith("float64") for x in parts_of(output)):
            for wider in self._frontends(frontend.library):
                if wider.convention.dtype == "float64" and self._outcome(wider, point).error is None:
                    wider.follows(point)
                    return wider  # type: ignore[no-any-return]
        return frontend  # type: ignore[no-any-return]

    def _probed(self, frontend: Frontend) -> tuple[Frontend, list[Outcome]]:
        return frontend, [self._outcome(frontend, point) for point in self._probes]

    def _outcome(self, frontend: Frontend, point: Floats) -> Outcome:
        def call() -> Any:
            output = frontend.call_at(point)
            self._returned = next(filter(None, map(library_of, parts_of(output))), "")
            return output

        outcome = attempt(call)
        if outcome.values.size > MOST_OUTPUTS:
            raise DeclarationError(
                f"{self._name} returns {outcome.values.size:,} numbers, over the limit of {MOST_OUTPUTS:,}. "
                "In place of a whole data set, declare the ranges of its columns with mc.table."
            )
        return outcome

    def _refuse(self, error: Exception | None) -> NoReturn:
        if isinstance(error, NotNumbers):
            raise DeclarationError(f"{self._name} returns {error}. It has to return a number or an array.")
        raise DeclarationError(
            f"{self._name} raises at every point tried: {type(error).__name__}: {error}. "
            "Fix the error, or declare what each argument is (mc.array, mc.table, mc.fields)."
        ) from error


def _entered(call: Callable[[], object]) -> str:
    """The library whose machinery for gradients the call enters, if any."""
    modules: set[str] = set()

    def watch(frame: FrameType, event: str, _: Any) -> None:
        if frame.f_code.co_name not in ("__instancecheck__", "__subclasscheck__"):
            modules.add(frame.f_globals.get("__name__") or "")

    with watching_calls(watch):
        call()
    return next((m.partition(".")[0] for m in sorted(modules) if m.startswith(_MACHINERY)), "")


def _is_misuse(outcome: Outcome) -> bool:
    return isinstance(outcome.error, _USAGE_ERRORS) and "complex" not in str(outcome.error)


def _worth_trying(outcomes: list[Outcome]) -> list[str]:
    """The libraries to try on a function that raises at every probe. None of them may hide a real fault.

    Tensors divide by zero in silence, and PyTensor's symbols also get past a test of their value.
    """
    if any(isinstance(outcome.error, ArithmeticError) for outcome in outcomes):
        return []
    return list(_FRONTENDS) if all(map(_is_misuse, outcomes)) else ["torch", "jax"]


def _asked_for(error: Any) -> str:
    """The library whose tensors would have spared this error, if the error shows that."""
    if (torch := sys.modules.get("torch")) is None:
        return ""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__))
    is_in_torch = any(module.partition(".")[0] == "torch" for module in modules)
    # numpy's methods do not count, so that no verdict depends on whether another test imported torch.
    name = (error.name or "") if isinstance(error, AttributeError) else ""
    is_method = hasattr(torch.Tensor, name) and not hasattr(np.ndarray, name)
    return "torch" if is_in_torch or is_method or "Tensor" in str(error) else ""
