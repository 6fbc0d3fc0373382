"""The objects that a function holds, or that the user's code behind it names."""

import functools
import inspect
from collections import deque
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any

from .rebinding import is_filled
from .recording import is_library

_MOST_OBJECTS = 2000
_MOST_ITEMS = 50


def found_behind(root: Any, is_wanted: Callable[[Any], bool]) -> Iterator[Any]:
    """The wanted objects, nearest first, in a bounded walk that does not look inside them."""
    pending = deque([root])
    seen: dict[int, Any] = {}  # held, so that their ids are not given to others
    while pending and len(seen) < _MOST_OBJECTS:
        thing = pending.popleft()
        if id(thing) in seen:
            continue
        seen[id(thing)] = thing
        if is_wanted(thing):
            yield thing
        else:
            pending.extend(_held_by(thing))


def _held_by(thing: Any) -> list[Any]:
    if inspect.ismethod(thing):
        return [thing.__self__, thing.__func__]
    if isinstance(thing, functools.partial):
        return [thing.func, *thing.args, *thing.keywords.values()]
    if inspect.isfunction(thing):
        held = [cell.cell_contents for cell in thing.__closure__ or () if is_filled(cell)]
        return held if is_library(thing.__globals__.get("__name__")) else [*held, *_named_by(thing)]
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
    for _ in range(2):  # as in np.random.default_rng
        modules = [vars(thing) for thing in named if inspect.ismodule(thing)]
        named += [module[name] for module in modules for name in names if name in module]
    return [*(function.__defaults__ or ()), *named]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)
