"""The key of a study: what it holds, the local code that it can reach, and what is installed."""

import hashlib
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from ...error_text import describe
from .contents import Contents
from .inputs import Input, Roots, within_roots
from .libraries import installation_digest, is_local
from .references import source_digest
from .spelled import spelled_inputs
from .surroundings import day_of, library_settings, unseen_reading

_PROJECT_MARKERS = (".git", "pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini")
# pytest numbers them anew in each run: one for a fixture, within one for the session.
_TEMPORARY = re.compile(r"(.*[/\\]pytest-of-[^/\\]+[/\\]pytest-\d+(?:[/\\]popen-gw\d+)?)[/\\][^/\\]+")


class Unkeyable(Exception):
    """Its text says why a change to the study might go unnoticed."""


@dataclass(frozen=True)
class Key:
    """`values` covers objects, the code of their functions, the installation and its settings. `whole` adds
    the rest of the source of each local module in reach, and the date if the study asks for it.

    `named` lists the files and environment variables that the study spells out, which native code may read
    unseen. `memoised` lists its functions that keep their results.
    """

    values: str
    whole: str
    roots: Roots
    named: tuple[Input, ...]
    memoised: tuple[Any, ...]


def key_of(subject: object, roots: Roots = ()) -> Key:
    """The same in any process, and wherever the project's folder and the other `roots` lie."""
    contents = Contents()
    try:
        contents.add(subject)
        contents.add_module_attributes()
        contents.add([_version_of(library) for library in sorted(contents.libraries | {"numpy"})])
        libraries = contents.libraries | contents.lazy_libraries | {"numpy"}
        contents.add(list(_patches_in(libraries)))
        contents.add_module_attributes()
        # A script also holds the options of its runs, such as their time limit.
        modules = {name: file for name, file in contents.source_files.items() if name != "__main__"}
        sources = {name: source_digest(file) for name, file in sorted(modules.items())}
        settings = library_settings(contents.libraries)
    except (Exception, SystemExit) as error:
        raise Unkeyable(f"the study holds something whose state cannot be read ({describe(error)})") from None
    if reason := unseen_reading(contents):
        raise Unkeyable(reason)
    roots = roots or _roots_of(contents)
    paths = [within_roots(path, roots) or path for path in contents.paths]
    values = _digest(contents.digest, paths, settings, installation_digest())
    whole = _digest(values, sources, day_of(contents))
    return Key(values, whole, roots, tuple(spelled_inputs(contents, roots[0])), tuple(contents.memoised))


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def _version_of(library: str) -> str:
    """As loaded, which is not what is installed after an upgrade during the session."""
    return str(getattr(sys.modules.get(library), "__dict__", {}).get("__version__"))


def _patches_in(libraries: Iterable[str]) -> Iterator[tuple[str, str, FunctionType]]:
    """The local functions that have been put into the modules of these libraries, or into their classes."""
    wanted = set(libraries) - {"builtins", "sys", "pytest_modelcheck"}
    locality: dict[int, bool] = {}
    for name, module in sorted(item for item in sys.modules.items() if item[0].partition(".")[0] in wanted):
        if not isinstance(module, ModuleType):
            continue
        values = list(vars(module).values())
        classes = [each for each in values if issubclass(type(each), type) and each.__module__ == name]
        for holder in (module, *classes):
            for attribute, value in list(vars(holder).items()):
                if type(value) is FunctionType:
                    namespace = value.__globals__
                    if id(namespace) not in locality:
                        locality[id(namespace)] = "__file__" in namespace and is_local(namespace)
                    if locality[id(namespace)]:
                        yield holder.__name__, attribute, value


def _roots_of(contents: Contents) -> Roots:
    project = _project_root(contents.source_files.values())
    outside = (path for path in contents.paths if not Path(path).is_relative_to(project))
    temporary = [
        folder for path in outside if (found := _TEMPORARY.match(path)) for folder in found.group(0, 1)
    ]
    return project, *map(Path, dict.fromkeys(temporary))


def _project_root(source_files: Iterable[str]) -> Path:
    here = Path.cwd()
    start = next((Path(file).parent for file in source_files), here)
    for folder in (start, *start.parents):
        if any((folder / marker).exists() for marker in _PROJECT_MARKERS):
            return folder
    return here if start.is_relative_to(here) else start
