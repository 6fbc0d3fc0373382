"""Read all that a function can reach, for what no stand-in would notice.

A stand-in sees only what is done to it. It does not see a draw of random numbers, a clock, `type(x)`, `is`,
or an exception that is caught. So every object that the code can name has to be plain data, more code that
passes this audit, or a function of a library that is known to be pure.
"""

import builtins
import dis
import functools
import inspect
import logging
import sys
import warnings
from collections.abc import Collection, Iterator, Sequence
from enum import Enum
from fractions import Fraction
from types import (
    CodeType,
    FunctionType,
    GetSetDescriptorType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

from .bytecode import asks_for_own_class, codes, instructions_that_matter, last_operand
from .rebinding import is_filled
from .recording import is_library, module_of
from .state import Watch, attributes_of

_CONSTANTS = (type(None), type(...), int, float, complex, str, bytes, range, slice, np.generic, Fraction)
_SLOTS = (MemberDescriptorType, GetSetDescriptorType)
_PURE_MODULES = frozenset(
    {"abc", "bisect", "_bisect", "collections", "copy", "dataclasses", "enum", "functools", "_functools"}
    | {"itertools", "math", "numbers", "numpy", "operator", "_operator", "typing"}
    | {"scipy.constants", "scipy.special"}
)
_PURE_BUILTINS = frozenset(
    {"abs", "all", "any", "bool", "callable", "complex", "dict", "divmod", "enumerate", "filter", "float"}
    | {"format", "frozenset", "hasattr", "int", "isinstance", "iter", "len", "list", "map", "max", "min"}
    | {"next", "object", "pow", "print", "range", "repr", "reversed", "round", "set", "slice", "sorted"}
    | {"str", "sum", "super", "tuple", "zip"}
)
# What is not pure in the pure modules: it draws, reads a file or the clock, or looks behind a value.
_IMPURE_NAMES = frozenset(
    {"rvs", "sample", "load", "loadtxt", "genfromtxt", "fromfile", "fromregex", "memmap", "datetime64"}
    | {"seterr", "seterrcall", "is_", "is_not", "attrgetter", "methodcaller", "singledispatch"}
    | {"__class__", "__dict__", "__globals__", "__getattribute__", "__sizeof__", "__wrapped__"}
)
# These only report.
_HARMLESS = (warnings.warn, logging.getLogger, logging.debug, logging.info, logging.warning, logging.error)
_CLASS_BUILDERS = ("collections", "dataclasses", "enum", "reprlib", "typing")
# The methods that `dataclass` compiles from text, apart from `__init__`, which may call a factory.
_FROM_TEXT = frozenset(
    {"__eq__", "__lt__", "__le__", "__gt__", "__ge__", "__hash__", "__repr__", "__setattr__", "__delattr__"}
)
KEEPS_STATE = "it keeps state between calls"
# A larger tangle of objects is not read to its end.
_MOST_OBJECTS = 20_000


class _Doubt(Exception):
    pass


class Audit:
    """`trusted` names further libraries whose functions are pure."""

    def __init__(self, trusted: Collection[str] = ()) -> None:
        self._pure, self._trusted = _PURE_MODULES | set(trusted), tuple(trusted)
        self._doubt = ""
        self._seen: dict[int, Any] = {}
        self._watch = Watch()
        # An attribute is reached once any code that is reached uses its name.
        self._names: set[str] = set()
        self._holders: list[tuple[Any, set[str]]] = []
        # The containers and instances that have been reached.
        self.data: list[Any] = []

    @property
    def doubt(self) -> str:
        """A reason to doubt a trace of what has been read, or nothing."""
        return self._doubt or (KEEPS_STATE if self._watch.has_changed() else "")

    def read(self, root: Any) -> None:
        pending = [root]
        try:
            while pending and not self._doubt:
                value = pending.pop()
                if id(value) not in self._seen:
                    self._seen[id(value)] = value
                    pending += self._parts(value)
                if not pending:
                    pending += self._named_attributes()
        except _Doubt as doubt:
            self._doubt = str(doubt)
        except Exception:  # an object's own __getattr__ or __iter__ raised
            self._doubt = "it refers to an object that cannot be read"

    def _named_attributes(self) -> Iterator[Any]:
        for holder, done in self._holders:
            for name in sorted(self._names - done):
                done.add(name)
                if isinstance(holder, ModuleType):
                    yield (
                        getattr(holder, name, None) if is_library(holder.__name__) else vars(holder).get(name)
                    )
                else:
                    yield holder.get(name)

    def _parts(self, value: Any) -> list[Any]:
        """What can be reached through this object."""
        if len(self._seen) > _MOST_OBJECTS:
            raise _Doubt("it refers to too many objects to read")
        kind = type(value)
        own_class = [] if is_library(module_of(kind)) else [kind]
        if isinstance(value, _CONSTANTS + _SLOTS) and not own_class:
            return []
        if isinstance(value, ModuleType):
            self._holders.append((value, set()))
            if not is_library(value.__name__):
                self._watch.add(value)
                return [vars(value).get("__getattr__")]
            return []
        if isinstance(value, list | tuple | set | frozenset | dict | MappingProxyType):
            return [*own_class, *self._items(value)]
        if isinstance(value, FunctionType) and not is_library(value.__globals__.get("__name__")):
            return self._function_parts(value)
        if isinstance(value, type) and not is_library(module_of(value)):
            return self._class_parts(value)
        if (parts := _wrapped_parts(value)) is not None:
            return parts
        if (own_class and not inspect.isroutine(value)) or kind is SimpleNamespace:
            self._watch.add(value)
            self.data.append(value)
            self._holders.append((attributes_of(value), set()))
            is_trusted = any(module_of(base).startswith(self._trusted) for base in kind.__mro__)
            return [*own_class, *(attributes_of(value).values() if is_trusted else ())]
        return self._library_parts(value)

    def _items(self, container: Any) -> list[Any]:
        self.data.append(container)
        if isinstance(container, list | set | dict):
            self._watch.add(container)
        items = [*container, *(container.values() if hasattr(container, "values") else ())]
        items.append(getattr(container, "default_factory", None))
        return [item for item in items if type(item) not in _CONSTANTS]

    def _function_parts(self, function: FunctionType) -> list[Any]:
        self._watch.add(function)
        self._holders.append((vars(function), set()))
        parts = [function.__defaults__, function.__kwdefaults__]
        parts += [cell.cell_contents for cell in function.__closure__ or () if is_filled(cell)]
        for code in codes(function.__code__):
            parts += self._named_in(code, function)
        return parts

    def _named_in(self, code: CodeType, function: FunctionType) -> list[Any]:
        """The objects that this code names. Of `np.linalg.norm`, that is the function and not the modules."""
        named: list[Any] = []
        is_in_library = False
        steps = instructions_that_matter(code)
        for place, instruction in enumerate(steps):
            _require_visible(steps, place, function)
            action, name = instruction.opname, instruction.argval
            if instruction.opcode not in dis.hasname or action.startswith("STORE"):
                is_in_library = False
                continue
            # pytest's rewriting of an assert only words its failure.
            if name.startswith("@py") or asks_for_own_class(steps, place):
                is_in_library = False
                continue
            if action in ("LOAD_GLOBAL", "LOAD_NAME"):
                named.append(function.__globals__.get(name, vars(builtins).get(name)))
            elif action == "IMPORT_NAME":
                if name not in sys.modules:
                    raise _Doubt(f"it imports {name or 'a module'} as it runs")
                named += [sys.modules[name], sys.modules[name.partition(".")[0]]]
            elif name in _IMPURE_NAMES:
                raise _Doubt(f"it uses {name}")
            elif is_in_library and not instruction.is_jump_target:
                named[-1] = getattr(named[-1], name, None)
            else:
                if not name.startswith("__"):  # special methods are read with their class
                    self._names.add(name)
                is_in_library = False
                continue
            is_in_library = (
                action != "IMPORT_NAME"
                and isinstance(named[-1], ModuleType)
                and is_library(named[-1].__name__)
            )
        return named

    def _class_parts(self, kind: type) -> list[Any]:
        members = vars(kind)
        if "__exit__" in members:
            raise _Doubt("it may catch exceptions")
        self._watch.add(kind)
        self._holders.append((members, set()))
        implicit = [
            member
            for name, member in members.items()
            if (name == "forward" or name.startswith("__"))
            and (callable(member) or isinstance(member, classmethod))
            and not _is_generated(name, member)
        ]
        return [*kind.__bases__, *implicit, *([] if type(kind) is type else [type(kind)])]

    def _library_parts(self, value: Any) -> list[Any]:
        kind = type(value)
        if kind is np.ndarray or (module_of(kind).startswith("pandas") and hasattr(kind, "iloc")):
            self._watch.add(value)
            return self._items(tuple(np.ravel(value))) if np.asarray(value).dtype == object else []
        home = value.__globals__.get("__name__", "") if isinstance(value, FunctionType) else module_of(kind)
        if home.startswith(self._trusted) and "random" not in home and not isinstance(value, type):
            return self._held_by_trusted(value)
        if not self._is_pure(value):
            named = value if hasattr(value, "__qualname__") else kind
            raise _Doubt(f"it uses {named.__qualname__}")
        return []

    def _held_by_trusted(self, value: Any) -> list[Any]:
        """The user's code in a transformed function or a layer. The library's own workings are not read."""
        held = list(attributes_of(value).values())
        if isinstance(value, FunctionType):
            held += [cell.cell_contents for cell in value.__closure__ or () if is_filled(cell)]
        found = []
        while held:
            item = held.pop()
            if isinstance(item, list | tuple | dict):
                held += item.values() if isinstance(item, dict) else item
            elif isinstance(item, functools.partial | MethodType):
                held += _wrapped_parts(item) or ()
            elif callable(item) and not isinstance(item, type):
                home = (
                    item.__globals__.get("__name__", "")
                    if isinstance(item, FunctionType)
                    else module_of(type(item))
                )
                if not is_library(home) or home.startswith(self._trusted):
                    found.append(item)
        return found

    def _is_pure(self, value: Any) -> bool:
        kind = type(value)
        if isinstance(value, np.ufunc):
            return "O" not in value.types[0]  # `frompyfunc` makes one of any function
        if isinstance(value, type) and issubclass(value, BaseException):
            return True
        if module_of(kind).startswith("scipy.stats"):
            return hasattr(value, "cdf")
        if (
            module_of(kind) == "logging"
            or isinstance(value, Enum)
            or kind is object
            or value is SimpleNamespace
        ):
            return True
        if any(value is each for each in _HARMLESS) or getattr(value, "__objclass__", None) is object:
            return True
        if isinstance(value, Iterator | np.ndarray | functools.singledispatchmethod):
            return False
        name = getattr(value, "__name__", "")
        module = module_of(value if hasattr(value, "__module__") else kind)
        if module == "builtins":
            return name in _PURE_BUILTINS
        if isinstance(value, type) and hasattr(value, "iloc"):
            return True
        parts = module.split(".")
        is_listed = parts[0] in self._pure or ".".join(parts[:2]) in self._pure
        is_container = parts[0] == "collections" and not isinstance(value, type | FunctionType)
        return is_listed and "random" not in parts and name not in _IMPURE_NAMES and not is_container


def doubt_about(function: Any, trusted: Collection[str] = ()) -> str:
    """A reason why a graph of this function may not be the function, or nothing."""
    audit = Audit(trusted)
    audit.read(function)
    return audit.doubt


def _wrapped_parts(value: Any) -> list[Any] | None:
    """What a method, a partial or the like calls."""
    if isinstance(value, MethodType):
        is_distribution = module_of(type(value.__self__)).startswith("scipy.stats")
        if is_distribution and value.__name__ not in _IMPURE_NAMES:
            return [value.__self__]
        return [value.__self__, value.__func__]
    if isinstance(value, functools.partial | functools.partialmethod):
        return [value.func, value.args, value.keywords]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, functools.cached_property):
        return [value.func]
    if isinstance(value, np.vectorize):
        return [value.pyfunc]
    if hasattr(type(value), "cache_clear"):
        return [value.__wrapped__]
    if type(value).__name__ == "_tuplegetter":  # a field of a named tuple
        return []
    return None


def _is_generated(name: str, member: Any) -> bool:
    """Whether Python, `dataclass`, `namedtuple` or `Enum` wrote this special method."""
    function = getattr(member, "__func__", member)
    if not isinstance(function, FunctionType):
        return name in ("__repr__", "__str__", "__format__")
    home = str(function.__globals__.get("__name__"))
    if function.__code__.co_filename == "<string>" and (name in _FROM_TEXT or home.startswith("namedtuple_")):
        return True
    return name == "__annotate_func__" or home in _CLASS_BUILDERS


def _require_visible(steps: Sequence[dis.Instruction], place: int, function: FunctionType) -> None:
    """Doubt an instruction that does what a stand-in cannot see."""
    step = steps[place]
    action, _, target = step.opname.partition("_")
    is_shared = target == "GLOBAL" or (target == "DEREF" and step.argval in function.__code__.co_freevars)
    if action in ("STORE", "DELETE") and is_shared:
        raise _Doubt(KEEPS_STATE)
    if step.opname == "PUSH_EXC_INFO" and steps[place + 1].opname != "WITH_EXCEPT_START":
        raise _Doubt("it may catch exceptions")
    if step.opname == "IS_OP" and not _is_with_a_marker(steps, place, function):
        raise _Doubt("it compares by identity")
    if step.opname == "MATCH_CLASS":
        raise _Doubt("it matches on a type")


def _is_with_a_marker(steps: Sequence[dis.Instruction], place: int, function: FunctionType) -> bool:
    """Whether `is` compares with what is never copied or stood in for: None, an Enum's member, a sentinel."""
    if (operand := last_operand(steps, place)) is None:
        return False
    load, attributes = operand
    if load.opname == "LOAD_COMMON_CONSTANT":  # Python's own test that `any` is still the builtin
        return True
    if load.opname == "LOAD_CONST":
        return load.argval is None
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    if load.opname == "LOAD_GLOBAL":
        value = function.__globals__.get(load.argval)
    elif load.opname == "LOAD_DEREF" and load.argval in cells:
        value = cells[load.argval].cell_contents
    else:
        return False
    for name in attributes:
        value = getattr(value, name, None)
    return isinstance(value, Enum) or type(value) is object or module_of(type(value)) == "dataclasses"
