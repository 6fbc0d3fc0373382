"""Act as soon as the user's code has imported a library, before it can use it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Callback = Callable[[str, bool], None]


@contextmanager
def after_imports(callback: Callback) -> Iterator[None]:
    """Call `callback(name, is_outermost)` after each import of a package, and after each outermost import."""
    finder = _Finder(callback)
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        finder.callback = None  # a lazy module may run long after its import
        sys.meta_path.remove(finder)


class _Finder:
    """It finds nothing itself, and wraps the loader that the other finders give."""

    def __init__(self, callback: Callback) -> None:
        self.callback: Callback | None = callback
        self.depth = 0
        self._searching: set[str] = set()  # another such finder asks this one in turn

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if (self.depth and "." in name) or name in self._searching:
            return None
        self._searching.add(name)
        try:
            finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
            spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        finally:
            self._searching.discard(name)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec.loader, self)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: Any, finder: _Finder) -> None:
        self._loader, self._finder = loader, finder

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        finder, name = self._finder, module.__name__
        module.__loader__ = self._loader
        if module.__spec__:
            module.__spec__.loader = self._loader
        finder.depth += 1
        try:
            self._loader.exec_module(module)
        finally:
            finder.depth -= 1
        if finder.callback:
            finder.callback(name, not finder.depth)
