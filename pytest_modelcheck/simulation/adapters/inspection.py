"""What the code of a fit function refers to, where what it returns does not say enough."""

import inspect
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType
from typing import Any

# The standard library, and whatever pip installs, here or in an environment that this one builds on.
_LIBRARY_FOLDERS = (sysconfig.get_path("stdlib"), "site-packages", "dist-packages", "<frozen")


def mentioned_names(fit: Any) -> frozenset[str]:
    """The global names and attributes in the code of a fit, and of the user's own helpers that it calls."""
    return frozenset(name for function in _functions(fit) for name in _names_in(function.__code__))


def outer_objects(fit: Any) -> list[Any]:
    """What a fit and its helpers hold or name: the objects that outlive a call."""
    held = [*fit.args, *fit.keywords.values()] if isinstance(fit, partial) else []
    if inspect.ismethod(method := getattr(fit, "func", fit)):
        held += [method.__self__, *getattr(method.__self__, "__dict__", {}).values()]
    return held + [each for function in _functions(fit) for each in named_in(function)]


def named_in(function: FunctionType) -> list[Any]:
    """The objects that a function names, also through modules, as in `scipy.stats.gamma`."""
    names = list(dict.fromkeys(_names_in(function.__code__)))
    found = [function.__globals__[name] for name in names if name in function.__globals__]
    found += [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not yet assigned
            found.append(cell.cell_contents)
    for _ in range(2):
        modules = [vars(each) for each in found if inspect.ismodule(each)]
        found += [module[name] for module in modules for name in names if name in module]
    return found


def _functions(fit: Any) -> list[FunctionType]:
    fit = getattr(fit, "func", fit)
    fit = getattr(fit, "__func__", fit)
    functions = [fit] if inspect.isfunction(fit) else []
    for function in functions:  # the list grows as helpers are found
        for each in named_in(function):
            if inspect.isfunction(each) and each not in functions and _is_helper(each, fit):
                functions.append(each)
    return functions


def _is_helper(function: FunctionType, fit: FunctionType) -> bool:
    """Whether it is in the fit's own module, or in another that belongs to no library."""
    if function.__module__ == fit.__module__:
        return True
    is_ours = str(function.__module__).partition(".")[0] == __name__.partition(".")[0]
    return not is_ours and not any(folder in function.__code__.co_filename for folder in _LIBRARY_FOLDERS)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
