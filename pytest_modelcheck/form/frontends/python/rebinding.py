"""Copies of the user's functions that see our stand-ins. The originals are never touched."""

import builtins
import copy
import functools
import inspect
from abc import ABCMeta
from collections.abc import Iterable, Iterator, Mapping
from types import CellType, FunctionType, MethodType, ModuleType, new_class
from typing import Any

import numpy as np

from ....domains import is_number
from .bytecode import codes, with_all_constants
from .recording import is_library, module_of
from .stand_ins import SPECIAL_OVERLOADS, STAND_INS, Ufunc, vectorized, when_traced, with_lists_as_arrays
from .state import Watch, attributes_of

_LARGEST_CONTAINER = 1000
_VIEWED = ("math", "numpy", "scipy")
_CONTAINERS = (list, tuple, set, frozenset)


class Rebinder:
    """Maps a value to what traced code should see in its place. `copies` watches what it has copied."""

    def __init__(self) -> None:
        self.copies = Watch()
        self._seen: dict[int, tuple[Any, Any]] = {}
        self._builtins = {name: STAND_INS.get(id(value), value) for name, value in vars(builtins).items()}
        self._builtins["__import__"] = lambda *args, **options: self(__import__(*args, **options))
        self._builtins["isinstance"] = self._is_instance
        self._builtins["super"] = self._super
        self._originals: dict[type, type] = {}

    def __call__(self, value: Any) -> Any:
        if id(value) in STAND_INS:
            return STAND_INS[id(value)]
        if id(value) not in self._seen:
            self._remember(value, value)  # a cycle back to it finds the original
            replacement = self._replacement(value)
            self._remember(value, replacement)
            if replacement is not value:
                self.copies.add(replacement)
        return self._seen[id(value)][1]

    def leaves_an_original_in(self, holders: Iterable[Any]) -> bool:
        """Whether traced code finds in one of these the original of a copy, which that does not equal."""
        copied = {key for key, (old, new) in self._seen.items() if new is not old}
        for holder in holders:
            _, seen = self._seen.get(id(holder), (holder, holder))
            if isinstance(seen, Mapping):
                held = [*seen, *seen.values()]
            else:
                held = list(seen if isinstance(seen, _CONTAINERS) else attributes_of(seen).values())
            for item in held:
                is_stood_in_for = id(item) in STAND_INS and not isinstance(item, type)
                is_copied = id(item) in copied or id(type(item)) in copied
                if is_stood_in_for or (is_copied and not isinstance(item, tuple | frozenset)):
                    return True
        return False

    def _remember(self, value: Any, replacement: Any) -> None:
        self._seen[id(value)] = value, replacement  # holding the value keeps its id in use

    def _is_instance(self, value: Any, kinds: Any) -> bool:
        if isinstance(kinds, tuple):
            return any(self._is_instance(value, kind) for kind in kinds)
        value = value.original if isinstance(value, Ufunc) else value
        return bool(STAND_INS[id(isinstance)](value, self._originals.get(kinds, kinds)))

    def _super(self, *args: Any) -> Any:
        """The copies of a base class's methods. Without arguments, `super` reads them from its caller."""
        if not args:
            here = inspect.currentframe()
            assert here is not None and here.f_back is not None
            caller = here.f_back
            args = caller.f_locals["__class__"], caller.f_locals[caller.f_code.co_varnames[0]]
        return _BaseView(super(self._originals.get(args[0], args[0]), *args[1:]), self)

    def _replacement(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            is_viewed = value.__name__.partition(".")[0] in _VIEWED or not is_library(value.__name__)
            return _ModuleView(value, self) if is_viewed else value
        if isinstance(value, MethodType):
            owner = self(value.__self__)
            if module_of(type(value.__self__)).startswith("scipy.stats"):
                return getattr(owner, value.__name__)
            return MethodType(self(value.__func__), owner)
        if isinstance(value, functools.partial):
            return functools.partial(self(value.func), *self(value.args), **self(value.keywords))
        if isinstance(value, np.vectorize):
            return vectorized(value, self(value.pyfunc))
        if isinstance(value, np.ufunc):
            return Ufunc(value)
        if hasattr(type(value), "cache_clear"):  # a cache must not keep our stand-ins
            return self(value.__wrapped__)
        if type(value) in (*_CONTAINERS, dict) and len(value) <= _LARGEST_CONTAINER:
            if isinstance(value, dict):
                return {key if is_number(key) else self(key): self(item) for key, item in value.items()}
            return type(value)(map(self, value))
        if isinstance(value, FunctionType) and not is_library(value.__globals__.get("__name__")):
            return self._function(value)
        if isinstance(value, type):
            return self._class(value)
        if inspect.isroutine(value):
            return _library_function(value)
        return self._instance(value)

    def _function(self, function: FunctionType) -> FunctionType:
        namespace = {**function.__globals__, "__builtins__": self._builtins}
        cells = tuple(CellType() for _ in function.__closure__ or ())
        twin = FunctionType(function.__code__, namespace, function.__name__, None, cells)
        self._remember(function, twin)
        twin.__dict__.update(function.__dict__)
        twin.__defaults__, twin.__kwdefaults__ = self(function.__defaults__), self(function.__kwdefaults__)
        for name in {name for code in codes(function.__code__) for name in code.co_names}:
            if name in function.__globals__:
                namespace[name] = self(function.__globals__[name])
        for name, cell, old in zip(
            function.__code__.co_freevars, cells, function.__closure__ or (), strict=True
        ):
            if is_filled(old):
                cell.cell_contents = old.cell_contents if name == "__class__" else self(old.cell_contents)
        return twin

    def _class(self, kind: type) -> type:
        """A subclass whose methods are copies. A class that watches its subclasses is left alone."""
        own = [base for base in kind.__mro__ if not is_library(module_of(base))]
        is_watched = type(kind) not in (type, ABCMeta) or any(
            "__init_subclass__" in vars(base) for base in own
        )
        if not own or is_watched or issubclass(kind, BaseException):
            return kind
        members = {name: member for base in reversed(own) for name, member in vars(base).items()}
        namespace = {"__slots__": (), "__module__": module_of(kind)}
        twin = new_class(kind.__name__, (kind,), exec_body=lambda body: body.update(namespace))
        self._remember(kind, twin)
        self._originals[twin] = kind
        for name, member in members.items():
            if name == "__annotate_func__":
                continue
            if isinstance(member, FunctionType):
                setattr(twin, name, self(member))
            elif isinstance(member, staticmethod | classmethod):
                setattr(twin, name, type(member)(self(member.__func__)))
            elif isinstance(member, property):
                setattr(twin, name, member.getter(self(member.fget)))
            elif not (name.startswith("__") or name == "_abc_impl" or hasattr(type(member), "__get__")):
                setattr(twin, name, self(member))
        return twin

    def _instance(self, value: Any) -> Any:
        if module_of(type(value)).startswith("scipy.stats"):
            from .distributions import stand_in

            return stand_in(value) or value
        kind = self(type(value))
        if kind is type(value) or type(value) not in self._originals.values() or hasattr(value, "__del__"):
            return value
        twin = copy.copy(value)
        if twin is not value:
            object.__setattr__(twin, "__class__", kind)
            self._remember(value, twin)
            for name, attribute in attributes_of(value).items():
                if name in getattr(value, "__dict__", ()):
                    vars(twin)[name] = self(attribute)
                elif hasattr(value, name):  # a slot that is filled
                    object.__setattr__(twin, name, self(attribute))
        return twin


def _library_function(function: Any) -> Any:
    module, name = module_of(function), getattr(function, "__name__", "")
    if module.startswith("scipy.special") and name in SPECIAL_OVERLOADS:
        return when_traced(function, SPECIAL_OVERLOADS[name])
    return with_lists_as_arrays(function) if module.startswith(("numpy", "scipy.special")) else function


class _ModuleView:
    def __init__(self, module: ModuleType, rebind: Rebinder) -> None:
        self.__module, self.__rebind = module, rebind

    def __getattr__(self, name: str) -> Any:
        return self.__rebind(getattr(self.__module, name))


class _BaseView:
    def __init__(self, base: super, rebind: Rebinder) -> None:
        self.parts = base, rebind

    def __getattribute__(self, name: str) -> Any:
        base, rebind = object.__getattribute__(self, "parts")
        member = getattr(base, name)
        return (
            MethodType(rebind(member.__func__), member.__self__) if isinstance(member, MethodType) else member
        )


def numbers_in(function: Any, depth: int = 2) -> Iterator[float]:
    """The numbers written in a function, or held by what it refers to."""
    if isinstance(function, float | int) and not isinstance(function, bool):
        if abs(function) < 1e300:
            yield float(function)
        return
    function = getattr(function, "func", function) if isinstance(function, functools.partial) else function
    function = function.__func__ if isinstance(function, MethodType) else function
    if isinstance(function, FunctionType) and depth and not is_library(function.__globals__.get("__name__")):
        held = [cell.cell_contents for cell in function.__closure__ or () if is_filled(cell)]
        for code in codes(function.__code__):
            held += [*with_all_constants(code).co_consts, *map(function.__globals__.get, code.co_names)]
        for value in held:
            for item in value if type(value) in (tuple, list) and len(value) < 64 else [value]:
                yield from numbers_in(item, depth - 1)


def is_filled(cell: CellType) -> bool:
    return cell != CellType()  # an empty cell equals only another, whatever the contents' own == does
