"""Refuse a fit that trains one model across replicates. It would look better than it is."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ...errors import DeclarationError
from ..memo import Memo
from ..values import as_floats
from .inspection import mentioned_names, outer_objects
from .predictors import is_sklearn, is_torch_module
from .regression import optional

_RESETS = {"load_state_dict", "reset_parameters"}


class ReuseGuard:
    """Watches the first call of a fit function, for a model outside it that goes on learning."""

    def __init__(self, fit: Any) -> None:
        self._fit = fit
        self._found: Memo[str, str | None] = Memo()

    def call(self, run: Callable[[], Any]) -> Any:
        is_first = "model" not in self._found
        output = self._watched(run) if is_first else None
        if name := self._found["model"]:
            raise DeclarationError(
                f"fit trains the same {name} in every replicate, so each would start from what the last has "
                "learnt. Build the model inside fit, or train a copy.deepcopy of it."
            )
        return output if is_first else run()

    def _watched(self, run: Callable[[], Any]) -> Any:
        names = mentioned_names(self._fit)
        models = [each for each in _unpacked(outer_objects(self._fit)) if _keeps_learning(each, names)]
        before = [_learnt(model) for model in models]
        output = run()
        changed = [model for model, state in zip(models, before, strict=True) if _learnt(model) != state]
        if names & _RESETS:
            changed = [model for model in changed if not is_torch_module(model)]
        self._found["model"] = type(changed[0]).__name__ if changed else None
        return output


def _unpacked(objects: list[Any]) -> Iterator[Any]:
    """The models among them, also inside a dict, a list or a pipeline, which trains its steps in place."""
    for holder in objects:
        is_list = type(holder) in (list, tuple)
        for each in list(holder.values()) if type(holder) is dict else holder if is_list else [holder]:
            # By the class alone: asking an unknown object for an attribute may run any code.
            if hasattr(type(each), "named_steps"):
                yield from _unpacked([step for _, step in each.steps])
            elif hasattr(type(each), "get_params") or hasattr(type(each), "state_dict"):
                yield each


def _keeps_learning(model: Any, names: frozenset[str]) -> bool:
    if is_sklearn(model):
        return "partial_fit" in names or bool(getattr(model, "warm_start", False))
    return is_torch_module(model)


def _learnt(model: Any) -> object:
    """A digest of what it has learnt, or None if that cannot be read."""
    import joblib

    if is_torch_module(model):
        return optional(lambda: joblib.hash([as_floats(parameter) for parameter in model.parameters()]))
    return optional(
        partial(joblib.hash, {name: value for name, value in vars(model).items() if name[-1] == "_"})
    )
