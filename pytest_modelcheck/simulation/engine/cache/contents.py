"""Digest an object with all that it holds, and all the local code that it can reach.

A pickle would not do: it names a function and leaves out its code, and its bytes vary between processes.
"""

import copyreg
import hashlib
import inspect
import os
import pickle
import random
import re
import sys
import weakref
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from importlib import import_module
from importlib.util import find_spec, resolve_name
from pathlib import PurePath
from types import CellType, CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np

from .libraries import is_installed, is_local, local_modules
from .references import ImportStatement, references_of

_NUMBERS = frozenset({type(None), bool, int, float, complex, type(...), type(NotImplemented)})
_PLAIN = _NUMBERS | {str, bytes}
_MOST_NAMES = 1000  # a longer list of strings is data, and is not searched for the names of files
# Code that uses one of these can reach a name that it does not spell out.
_ANY_ATTRIBUTE = frozenset({"getattr", "vars", "__dict__", "attrgetter", "methodcaller", "getmembers"})
_ANY_GLOBAL = frozenset({"globals", "eval", "exec", "modules", "f_globals", "__globals__"})
_ANY_MODULE = frozenset(
    {"import_module", "__import__", "modules", "eval", "exec"}
    | {"resolve_name", "locate", "import_string", "instantiate", "get_class", "get_method"}  # as in Hydra
)
# Entries of a class or a module that say nothing of its behaviour, or that Python fills on first use.
_BOOKKEEPING = frozenset(
    {"__dict__", "__weakref__", "__doc__", "__module__", "__slotnames__", "__firstlineno__", "_abc_impl"}
    | {"__annotations__", "__annotate_func__", "__annotations_cache__", "__dataclass_fields__"}
    | {"__dataclass_params__", "__builtins__", "__cached__", "__loader__", "__spec__", "__warningregistry__"}
    | {"pytestmark"}
)


class Contents:
    """A digest, and what was met on the way.

    Absolute paths are kept apart in `paths`, so that the key can make them relative to the project.
    `memoised` lists the local functions whose cache may hide the reading of a file.
    """

    def __init__(self) -> None:
        self.paths: list[str] = []
        self.strings: set[str] = set()
        self.names: set[str] = set()
        self.libraries: set[str] = set()
        self.lazy_libraries: set[str] = set()
        self.source_files: dict[str, str] = {}
        self.memoised: list[Any] = []
        self.reaches_any_module = False
        self.holds_a_scan = False
        self._hash = hashlib.sha256()
        self._seen: dict[int, tuple[int, object]] = {}  # each is held, so that its id is given to no other
        self._namespaces: dict[int, dict[str, Any]] = {}  # the globals of the local functions
        self._formula_globals: set[tuple[int, str]] = set()
        self._modules: dict[ModuleType, set[str]] = {}  # with the attributes that are in the digest

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()

    def add(self, value: Any) -> None:
        """Raises whatever pickling would, if a part keeps its state out of sight."""
        kind = type(value)
        if kind is str:
            self._add_text(value)
        elif kind in _PLAIN:
            self._write(kind.__name__, value if kind is bytes else repr(value))
        elif kind is tuple:
            self._add_items("tuple", value)
        elif isinstance(value, PurePath):
            self._add_items("path", [str(value)])
        elif kind in (set, frozenset):
            self._add_items("set", sorted(value, key=_order_in_a_set))
        elif _is_set_by_the_engine(value):
            self._write("global", kind.__name__)
        elif id(value) in self._seen:
            self._write("again", str(self._seen[id(value)][0]))
        else:
            self._seen[id(value)] = len(self._seen), value
            self._add_object(value)

    def add_module_attributes(self) -> None:
        """Add what the code met so far can take from the modules met so far, until nothing is new."""
        while True:
            size = len(self._seen), len(self.strings)
            if self.reaches_any_module:
                self._add_modules_named_in_strings()
            self._add_globals_named_in_formulas()
            for module, done in list(self._modules.items()):
                for name in sorted(self._attributes_in_reach(module) - done):
                    done.add(name)
                    self.add((name, vars(module)[name]))
            if size == (len(self._seen), len(self.strings)):
                return

    def _write(self, tag: str, content: str | bytes | memoryview) -> None:
        data = content.encode("utf-8", "surrogatepass") if isinstance(content, str) else content
        self._hash.update(f"{tag} {len(data)} ".encode())
        self._hash.update(data)

    def _add_text(self, text: str) -> None:
        self.strings.add(text)
        if os.path.isabs(text):
            self.paths.append(text)
        self._write("str", "/" if os.path.isabs(text) else text)

    def _add_items(self, tag: str, items: Iterable[Any]) -> None:
        listed = list(items)
        if len(listed) > _MOST_NAMES and _PLAIN.issuperset(map(type, listed)):
            self._write(tag, repr(listed))
            return
        self._write(tag, str(len(listed)))
        for item in listed:
            self.add(item)

    def _add_entries(self, tag: str, entries: Mapping[str, Any]) -> None:
        self._add_items(tag, [entry for entry in entries.items() if entry[0] not in _BOOKKEEPING])

    def _add_object(self, value: Any) -> None:
        kind = type(value)
        if kind is list:
            self._add_items("list", value)
        elif kind in (dict, MappingProxyType):
            self._add_items("keys", value)
            self._add_items("values", value.values())
        elif kind in (np.ndarray, np.memmap):
            self._add_array(np.asarray(value))
        elif isinstance(value, ModuleType):
            self._add_module(value)
        elif isinstance(value, type):
            self._add_class(value)
        elif kind is FunctionType:
            self._add_function(value)
        elif kind is CodeType:
            self._add_code(value)
        elif (parts := _parts_of(value)) is not None:
            self._add_items("parts", [kind, *parts])
            if _is_memoised_local_function(value):
                self.memoised.append(value)
        else:
            self._add_reduced(value)

    def _add_array(self, array: np.ndarray[Any, Any]) -> None:
        self._write("array", f"{array.dtype} {array.shape}")
        if array.dtype.names:  # by field, since the padding between them holds anything
            self._add_items("fields", [array[name] for name in array.dtype.names])
        elif array.dtype.hasobject:
            self._add_items("objects", array.ravel().tolist())
        else:
            self._write("bytes", np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)

    def _add_reduced(self, value: Any) -> None:
        kind = type(value)
        self.holds_a_scan |= _is_a_scan(value)
        reduce = copyreg.dispatch_table.get(kind)
        reduced: Any = reduce(value) if reduce else value.__reduce_ex__(4)
        if isinstance(reduced, str):  # the name of a global
            pickle.dumps(value)  # which raises unless that name leads to it
            self._add_reference(getattr(value, "__module__", None) or kind.__module__, reduced)
        else:
            self._add_items("reduced", [*reduced[:3], *(list(items or ()) for items in reduced[3:5])])
        if _is_defined_locally(kind):  # its `__getstate__` may leave out what the fit uses
            self._add_entries("attributes", getattr(value, "__dict__", {}))
            self.add(kind)

    def _add_reference(self, module: str, name: str) -> None:
        self._write("reference", f"{module} {name}")
        if (loaded := sys.modules.get(module)) and is_local(vars(loaded)):
            self._note_source(vars(loaded))
        else:
            self.libraries.add(module.partition(".")[0])

    def _add_module(self, module: ModuleType) -> None:
        self._add_reference(module.__name__, "")
        self._modules[module] = set()

    def _attributes_in_reach(self, module: ModuleType) -> set[str]:
        entries = {name: value for name, value in vars(module).items() if name not in _BOOKKEEPING}
        if not is_local(vars(module)):
            # A setting or a patch that local code has made. The rest of a library is known by its version.
            return {name for name in self.names & entries.keys() if _may_be_set_locally(entries[name])}
        named = (self.names | self.strings) & entries.keys()
        if self.names & _ANY_ATTRIBUTE:
            return named | {name for name, value in entries.items() if not isinstance(value, ModuleType)}
        return named | ({"__getattr__"} & entries.keys())

    def _add_class(self, kind: type) -> None:
        self._add_reference(str(kind.__module__), kind.__qualname__)
        if _is_defined_locally(kind):
            self._add_items("bases", [type(kind), *kind.__bases__])
            self._add_entries("class", vars(kind))

    def _add_function(self, function: FunctionType) -> None:
        namespace, code = function.__globals__, function.__code__
        if is_local(namespace):
            self._note_source(namespace)
            self.add(code)
            self._add_globals(code, namespace)
        else:
            self._add_reference(str(namespace.get("__name__")), code.co_qualname)
            if _is_importable(function):
                self._write("name", f"{function.__module__} {function.__qualname__}")
                return
            if {"registry", "dispatch"} <= vars(function).keys():  # singledispatch, less its cache
                self.add(vars(function)["registry"])
                return
            if not (is_installed(code.co_filename) or code.co_filename.startswith("<frozen")):
                self.add(code)  # generated among a library's globals, as by sympy's lambdify
        # Also for what a library has made of the user's function, such as its gradient.
        self.add((function.__defaults__, function.__kwdefaults__, function.__closure__))
        self._add_entries("attributes", vars(function))

    def _add_code(self, code: CodeType) -> None:
        """Neither its file nor its lines, so that it may move."""
        counts = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags
        names = code.co_name, code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars
        self._write("code", repr((counts, names, code.co_code, code.co_exceptiontable)))
        self.add(code.co_consts)

    def _add_globals(self, code: CodeType, namespace: dict[str, Any]) -> None:
        references = references_of(code)
        self.names |= references.names
        self._namespaces[id(namespace)] = namespace
        self.reaches_any_module |= references.uses(_ANY_MODULE)
        names = list(namespace) if references.uses(_ANY_GLOBAL) else references.globals
        self._add_entries("globals", {name: namespace[name] for name in names if name in namespace})
        for statement in references.imports:
            self._add_lazy_import(statement, namespace.get("__package__"))

    def _add_lazy_import(self, statement: ImportStatement, package: str | None) -> None:
        """A local module is imported here, so that what it reads at import time is in the key by value."""
        name = resolve_name(statement.module, package)
        top = name.partition(".")[0]
        if not _is_local_package(top):
            self.lazy_libraries.add(top)
            return
        for each in (top, name, *(f"{name}.{member}" for member in statement.names)):
            module = None
            with suppress(ImportError):  # a member that is no module, or an optional import
                module = import_module(each)
            self.add(module)

    def _add_modules_named_in_strings(self) -> None:
        """For an import by a computed name, such as f"models.{kind}"."""
        for name, module in sorted(local_modules().items()):
            parts = name.split(".")
            if module not in self._modules and self.strings & {name, parts[-1], ".".join([*parts[:-1], ""])}:
                self.add(module)

    def _add_globals_named_in_formulas(self) -> None:
        """patsy and pandas look up the names in "y ~ f(x)" and "x > @limit" among their caller's globals."""
        formulas = [text for text in self.strings if "~" in text or "@" in text]
        words = {word for text in formulas for word in re.findall(r"[^\W\d]\w*", text)}
        self.names |= words
        for place, namespace in enumerate(list(self._namespaces.values())):
            for word in sorted(words & namespace.keys()):
                if (place, word) not in self._formula_globals:
                    self._formula_globals.add((place, word))
                    self.add((word, namespace[word]))

    def _note_source(self, namespace: Mapping[str, Any]) -> None:
        if isinstance(file := namespace.get("__file__"), str) and os.path.isfile(file):
            self.source_files[str(namespace.get("__name__"))] = os.path.abspath(file)


def _parts_of(value: Any) -> list[Any] | None:
    """What stands for an object that pickles badly or not at all."""
    if isinstance(value, CellType):
        return [] if value == CellType() else [value.cell_contents]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, weakref.ref):
        return [value()]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, cached_property):
        return [value.func]
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):  # its pickle holds an address
        numbers = value.detach().cpu().to_dense()
        return [str(value.dtype), (numbers.double() if value.is_floating_point() else numbers).numpy()]
    if str(type(value).__module__).startswith("numba.") and hasattr(
        value, "py_func"
    ):  # it holds its compiler
        return [value.py_func, value.targetoptions]
    is_wrapper = callable(value) and "__wrapped__" in getattr(value, "__dict__", ())
    if is_wrapper and not isinstance(value, partial):  # such as lru_cache and jit
        settings = {name: each for name, each in vars(value).items() if not name.startswith("_")}
        return [value.__wrapped__, vars(value) if _is_defined_locally(type(value)) else settings]
    return None


def _may_be_set_locally(entry: Any) -> bool:
    return type(entry) in _PLAIN or type(entry) is partial or _is_defined_locally(type(entry))


def _is_a_scan(value: Any) -> bool:
    """A lazy frame of polars that reads files, whose names its pickle hides."""
    polars = sys.modules.get("polars")
    return bool(polars and isinstance(value, polars.LazyFrame) and "SCAN" in value.explain(optimized=False))


def _is_memoised_local_function(value: Any) -> bool:
    if not (hasattr(type(value), "cache_clear") and hasattr(value, "__wrapped__")):
        return False
    function = inspect.unwrap(value)
    return not isinstance(function, FunctionType) or is_local(function.__globals__)


def _order_in_a_set(item: Any) -> str:
    if type(item) in _PLAIN:
        return repr(item)
    contents = Contents()
    contents.add(item)
    return contents.digest


def _is_set_by_the_engine(value: Any) -> bool:
    """The global generators are seeded for each replicate, and the environment is watched as it is read."""
    return value is os.environ or value is _NUMPY_STATE or value is _PYTHON_STATE


_NUMPY_STATE, _PYTHON_STATE = (getattr(draw, "__self__", None) for draw in (np.random.normal, random.gauss))


def _is_defined_locally(kind: type) -> bool:
    """By its module, or else by its methods, since a class made at run time may name any module."""
    namespace = getattr(sys.modules.get(kind.__module__), "__dict__", {})
    if kind.__module__ == "__main__" or ("__file__" in namespace and is_local(namespace)):
        return True
    return any(type(each) is FunctionType and is_local(each.__globals__) for each in vars(kind).values())


def _is_importable(function: FunctionType) -> bool:
    """Whether a library offers this very function under its name."""
    found: Any = sys.modules.get(function.__module__)
    if found is None or is_local(vars(found)):
        return False
    for name in function.__qualname__.split("."):
        found = getattr(found, name, None)
    return getattr(found, "__func__", found) is function


def _is_local_package(name: str) -> bool:
    if name in sys.modules:
        return is_local(getattr(sys.modules[name], "__dict__", vars(os)))
    if name in sys.stdlib_module_names or (spec := find_spec(name)) is None:
        return False
    places = (
        [spec.origin] if spec.origin else [each + os.sep for each in spec.submodule_search_locations or ()]
    )
    return not all(map(is_installed, places))
