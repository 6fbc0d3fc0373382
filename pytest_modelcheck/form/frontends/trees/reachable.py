"""Find the fitted ensembles that a function holds, or that the user's code behind it names."""

import functools
import inspect
from collections import deque
from collections.abc import Iterator
from types import CodeType
from typing import Any

from ..python.recording import is_library
from .predictor import Predictor, reader_of, unwrapped

_MOST_OBJECTS = 2000
_MOST_ITEMS = 50


def predictors_behind(function: Any) -> Iterator[Predictor]:
    """Nearest first. The walk is bounded, since missing one only makes a search less sharp."""
    pending = deque([function])
    seen: dict[int, Any] = {}  # held, so that their ids are not given to others
    while pending and len(seen) < _MOST_OBJECTS:
        thing = pending.popleft()
        if id(thing) in seen:
            continue
        seen[id(thing)] = thing
        predictor = unwrapped(thing, "predict")
        if predictor is None or reader_of(predictor.estimator) is None:
            pending.extend(_held_by(thing))
        elif hasattr(predictor.estimator, "classes_"):
            yield unwrapped(thing, "predict_proba") or predictor
        else:
            yield predictor


def _held_by(thing: Any) -> list[Any]:
    if inspect.ismethod(thing):
        return [thing.__self__, thing.__func__]
    if isinstance(thing, functools.partial):
        return [thing.func, *thing.args, *thing.keywords.values()]
    if inspect.isfunction(thing):
        return [] if is_library(thing.__code__.co_filename) else _named_by(thing)
    if isinstance(thing, dict | list | tuple):
        return [
            item
            for item, _ in zip(
                thing.values() if isinstance(thing, dict) else thing, range(_MOST_ITEMS), strict=False
            )
        ]
    if inspect.ismodule(thing) or inspect.isclass(thing):
        return []
    return list(getattr(thing, "__dict__", {}).values())


def _named_by(function: Any) -> list[Any]:
    names = list(_names_in(function.__code__))
    named = [function.__globals__[name] for name in names if name in function.__globals__]
    named += [
        vars(module)[name]
        for module in named
        if inspect.ismodule(module)
        for name in names
        if name in vars(module)
    ]
    return [*inspect.getclosurevars(function).nonlocals.values(), *(function.__defaults__ or ()), *named]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)
