"""The files and environment variables that a study spells out, and that native code may so read unseen."""

import glob
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from .contents import Contents
from .inputs import Input, is_incidental
from .libraries import local_modules

_LONGEST_PATH = 1000
_QUOTED = re.compile(r"""['"]([^'"\n]+)['"]""")  # as a query names a file
_EXTENSION = re.compile(r"\.[A-Za-z]\w{0,7}$")
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%\d*[ds]")
# Their readers all pass through Python, so the recorder sees a name however it was built.
_READ_IN_SIGHT = sys.stdlib_module_names | {
    *("numpy", "scipy", "pandas", "sklearn", "statsmodels", "joblib", "torch", "jax", "polars", "pyarrow"),
    *("pytest", "_pytest", "pytest_modelcheck"),
}


def spelled_inputs(contents: Contents, root: Path) -> Iterator[Input]:
    variables = os.environ.keys() & contents.strings
    yield from (Input("variable", name) for name in variables if not is_incidental(name))
    names = _names_in(contents.strings)
    folders = {"", str(root), *map(os.path.dirname, contents.source_files.values())}
    folders |= set(filter(os.path.isdir, _joined(folders, names | set(map(os.path.dirname, names)))))
    files = _joined(folders, [name for name in names if "." in name or os.sep in name])
    if (contents.libraries | contents.lazy_libraries) - _READ_IN_SIGHT:
        for name in filter(_EXTENSION.search, names):
            if "*" in name:  # a file that joins the pattern is read too
                yield from (Input("files", each) for each in _joined(folders, [name]) if _matches(each))
            elif not any(map(os.path.isfile, _joined(folders, [name]))):
                files.update(_completions(name, folders))
    yield from (Input("file", file) for file in files if not file.endswith(".py") and os.path.isfile(file))
    if contents.reaches_any_module:
        yield from (Input("file", str(module.__file__)) for module in local_modules().values())


def _names_in(strings: Iterable[str]) -> set[str]:
    """Also without the first slash of f"{HERE}/a.csv", and the options of "a.svm?format=libsvm"."""
    texts = {piece for text in strings for piece in (text, *_QUOTED.findall(text))}
    texts = {text for text in texts if len(text) < _LONGEST_PATH and text.isprintable()}
    texts |= {text.partition("?")[0].removeprefix("file:") for text in texts}
    return (texts | {text.lstrip("/") for text in texts}) - {""}


def _matches(pattern: str) -> bool:
    """The "/**/*.csv" of an f-string does not mean the whole disk."""
    return not pattern.startswith(os.sep + "*") and any(glob.iglob(pattern, recursive=True))


def _completions(end: str, folders: Iterable[str]) -> Iterator[str]:
    """The files whose name may have been built on this, such as the ".csv" of f"fold{k}.csv"."""
    pattern = _PLACEHOLDER.sub("*", glob.escape(end))
    for each in _joined(map(glob.escape, folders), {pattern, "*" + pattern.lstrip("*")}):
        yield from glob.glob(each)


def _joined(folders: Iterable[str], names: Iterable[str]) -> set[str]:
    return {os.path.normpath(os.path.join(folder, name)) for folder in folders for name in names}
