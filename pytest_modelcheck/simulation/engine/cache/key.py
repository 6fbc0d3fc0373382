"""The key of a study: what it holds, the local code that it can reach, and what is installed."""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from ...error_text import describe
from .contents import ANY_MODULE, Contents
from .inputs import Input, is_incidental
from .libraries import installation_digest, is_local, local_modules
from .references import source_digest

_PROJECT_MARKERS = (".git", "pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini")
_LONGEST_PATH = 1000
# What a fit reads in another process cannot be watched.
_PROCESS_POOLS = {
    "multiprocessing": {"Pool", "Process"},
    "concurrent": {"ProcessPoolExecutor"},
    "joblib": {"Parallel"},
}


class Unkeyable(Exception):
    """Its text says why a change to the study might go unnoticed."""


@dataclass(frozen=True)
class Key:
    """`values` covers objects, the code of their functions and the installation. `whole` adds the rest of the
    source of each local module in reach.

    `named` lists the files and environment variables that the study spells out, which native code may read
    unseen. `memoised` lists its functions that keep their results.
    """

    values: str
    whole: str
    root: Path
    named: tuple[Input, ...]
    memoised: tuple[Any, ...]


def key_of(subject: object, root: Path | None = None) -> Key:
    """The same in any process, and wherever the project's folder `root` lies."""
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
    except (Exception, SystemExit) as error:
        raise Unkeyable(f"the study holds something whose state cannot be read ({describe(error)})") from None
    for library, pools in _PROCESS_POOLS.items():
        if library in libraries and pools & contents.names:
            raise Unkeyable(
                f"the study runs code in other processes ({library}), where its reading is unseen"
            )
    root = root or _project_root(contents.source_files.values())
    paths = [
        Path(path).relative_to(root) if Path(path).is_relative_to(root) else path for path in contents.paths
    ]
    values = _digest(contents.digest, paths, installation_digest())
    return Key(
        values, _digest(values, sources), root, tuple(_named(contents, root)), tuple(contents.memoised)
    )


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


def _project_root(source_files: Iterable[str]) -> Path:
    here = Path.cwd()
    start = next((Path(file).parent for file in source_files), here)
    for folder in (start, *start.parents):
        if any((folder / marker).exists() for marker in _PROJECT_MARKERS):
            return folder
    return here if start.is_relative_to(here) else start


def _named(contents: Contents, root: Path) -> Iterator[Input]:
    texts = [text for text in contents.strings if 0 < len(text) < _LONGEST_PATH and text.isprintable()]
    yield from (Input("variable", text) for text in os.environ.keys() & texts if not is_incidental(text))
    folders = {"", str(root), *map(os.path.dirname, contents.source_files.values())}
    folders |= set(filter(os.path.isdir, _joined(folders, texts)))
    files = _joined(folders, [text for text in texts if "." in text or os.sep in text])
    yield from (Input("file", file) for file in files if not file.endswith(".py") and os.path.isfile(file))
    if contents.names & ANY_MODULE:
        yield from (Input("file", str(module.__file__)) for module in local_modules().values())


def _joined(folders: Iterable[str], names: list[str]) -> set[str]:
    return {os.path.normpath(os.path.join(folder, name)) for folder in folders for name in names}
