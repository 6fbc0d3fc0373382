"""Tell installed libraries, which a version identifies, from local code, which only its text does."""

import hashlib
import json
import os
import platform
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

_OWN_FOLDER = Path(__file__).parents[3]


def is_installed(file: str) -> bool:
    return file.startswith(_installed_folders(tuple(sys.path)))


def is_local(namespace: Mapping[str, Any]) -> bool:
    """Whether these are the globals of a test, a script, a notebook or the project under test."""
    package = str(namespace.get("__name__")).partition(".")[0]
    if package == "__main__" and "__file__" not in namespace:  # a cell, whatever program is running it
        return True
    for each in (namespace, getattr(sys.modules.get(package), "__dict__", {})):
        if isinstance(file := each.get("__file__"), str):
            return not is_installed(file)
        if folders := list(each.get("__path__") or ()):
            return not all(is_installed(folder + os.sep) for folder in folders)
    return package not in sys.stdlib_module_names


def local_modules() -> dict[str, ModuleType]:
    """The loaded modules of local Python source, by name."""
    return {
        name: module
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType
        and module.__name__ == name != "__main__"
        and (file := vars(module).get("__file__") or "").endswith(".py")
        and not is_installed(file)
    }


def installation_digest() -> str:
    """The kind of machine, Python, every installed distribution, and this package's own source."""
    distributions = sorted(filter(None, map(_distribution_digest, _distributions(tuple(sys.path)))))
    parts = [
        sys.platform,
        platform.machine(),
        sys.implementation.name,
        sys.version_info[:],
        sys.flags.optimize,
    ]
    return hashlib.sha256(repr([*parts, _own_source_digest(), *distributions]).encode()).hexdigest()


@lru_cache(maxsize=4)
def _installed_folders(search_path: tuple[str, ...]) -> tuple[str, ...]:
    paths = sysconfig.get_paths()
    folders = [paths["stdlib"], paths["platstdlib"], *site.getsitepackages(), site.getusersitepackages()]
    places = [os.path.join(folder, "") for folder in [*folders, str(_OWN_FOLDER)]]
    # `pip install --target` puts libraries in a folder that may hold local code too.
    for distribution in _distributions(search_path):
        if not str(distribution).startswith(tuple(places)):
            names = {line.partition(",")[0].partition("/")[0] for line in _listed_files(distribution)}
            places += [str(distribution.parent / name) + os.sep * ("." not in name) for name in names]
    return tuple({*places, *(os.path.realpath(place) + os.sep * place.endswith(os.sep) for place in places)})


def _distributions(search_path: tuple[str, ...]) -> Iterator[Path]:
    for folder in dict.fromkeys(map(os.path.abspath, search_path)):
        yield from Path(folder).glob("*.*-info")


def _distribution_digest(distribution: Path) -> str | None:
    return _contents_digest(distribution, distribution.stat().st_mtime_ns)


@cache
def _contents_digest(distribution: Path, installed_at: int) -> str | None:
    """The hashes of its files count, since a project is often installed again under the same version.

    An editable install has none: it is local code, and its version may change with every commit.
    """
    origin = json.loads(_text(distribution / "direct_url.json") or "{}")
    if origin.get("dir_info", {}).get("editable") or (distribution / "SOURCES.txt").exists():
        return None
    files = _listed_files(distribution) or [_text(distribution / "METADATA")]
    return hashlib.sha256("\n".join([distribution.name, *sorted(files)]).encode()).hexdigest()


def _listed_files(distribution: Path) -> list[str]:
    """The lines of its RECORD, but for scripts, bytecode and metadata, which differ between installs."""
    lines = _text(distribution / "RECORD").splitlines()
    return [
        line
        for line in lines
        if line and not line.startswith(("..", distribution.name)) and ".pyc," not in line
    ]


def _text(file: Path) -> str:
    return file.read_text("utf-8", "replace") if file.is_file() else ""


@cache
def _own_source_digest() -> str:
    files = sorted([*_OWN_FOLDER.glob("*.py"), *_OWN_FOLDER.glob("simulation/**/*.py")])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
