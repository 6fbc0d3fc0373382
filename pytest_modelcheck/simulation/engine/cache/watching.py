"""Tell a recorder what the user's code reads, by Python's audit events and by wrapping what has none."""

import os
import re
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from enum import Enum, auto
from functools import cache, partial, wraps
from pathlib import Path, PurePath
from types import FrameType
from typing import Any
from urllib.parse import unquote, urlsplit

from .inputs import Input, is_incidental
from .libraries import is_installed, is_local, local_modules
from .recorder import Recorder

_NO_DATA = ("/proc/", "/sys/", "/dev/")
# These read local folders and source to import it or to quote it.
_MACHINERY = (
    "importlib",
    "_frozen_importlib",
    "zipimport",
    "linecache",
    "inspect",
    "_pytest",
    "threadpoolctl",
)
# It copies the whole environment at each compilation, and in CI no two runs have the same.
_NUMBA_SETTINGS = "numba.core.config"
# Given a folder or a pattern, these list and read its files in native code.
_DATASET_READERS = ("polars.", "pyarrow.", "pandas.io.", "xgboost.")
_WILDCARD = re.compile(r"[*?\[]")

_chosen: ContextVar[Recorder | None] = ContextVar("recorder", default=None)
_active: list[tuple[Recorder, int]] = []  # with the thread that runs the fits
_inside = threading.local()  # the recorder itself reads files


class _Asker(Enum):
    local_code = auto()
    library = auto()
    machinery = auto()  # also a library that is being imported


@contextmanager
def reporting_to(recorder: Recorder) -> Iterator[None]:
    """Choose the recorder of each `watched` block within."""
    token = _chosen.set(recorder)
    try:
        yield
    finally:
        _chosen.reset(token)


@contextmanager
def watched() -> Iterator[None]:
    """Around the user's code. It does nothing unless a recorder is chosen."""
    recorder = _chosen.get()
    with ExitStack() as stack:
        if recorder and _active and _active[0][0] is not recorder:
            recorder.obstruct("another study was running in this process at the same time")
        if recorder and not _active:
            _install_audit_hook()
            stack.callback(_active.clear)
            _active.append((recorder, threading.get_ident()))
            for (holder, name), handler in _WRAPPED.items():
                stack.callback(setattr, holder, name, function := getattr(holder, name))
                setattr(holder, name, _wrapper(function, handler))
            stack.callback(setattr, os.environ, "__class__", type(os.environ))
            os.environ.__class__ = _watched_environment(type(os.environ))
        yield


def _tell(handler: Callable[..., None], *arguments: Any) -> None:
    if _active and not getattr(_inside, "handler", False):
        recorder = _active[0][0]
        _inside.handler = True
        try:
            handler(recorder, *arguments)
        except Exception as error:  # it would surface in the user's code, and be blamed on the fit
            recorder.obstruct(f"what the study reads could not be followed ({error!r})")
        finally:
            _inside.handler = False


@cache
def _install_audit_hook() -> None:
    """A hook cannot be removed, so there is one for the life of the process."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if _active and event in _AUDITED:
            _tell(_AUDITED[event], *arguments)

    sys.addaudithook(hook)


@cache
def _wrapper(function: Callable[..., Any], handler: Callable[..., None]) -> Callable[..., Any]:
    """The handler gets the result, or None if there is none, and the arguments."""

    @wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        result = None
        try:
            return (result := function(*args, **kwargs))
        finally:
            _tell(handler, result, *args)

    for supporting in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
        if function in supporting:
            supporting.add(wrapper)
    return wrapper


@cache
def _watched_environment(base: Any) -> Any:
    class Watched(base):  # type: ignore[misc]
        def __getitem__(self, name: str) -> Any:
            _tell(_on_variable, name)
            return super().__getitem__(name)

        def __setitem__(self, name: str, value: str) -> None:
            _tell(partial(Recorder.write, from_scratch=True), Input("variable", name))
            super().__setitem__(name, value)

        def __iter__(self) -> Any:
            _tell(_on_every_variable)
            return super().__iter__()

    return Watched


def _asker() -> _Asker:
    """Whose code is reading. The standard library only passes a request on."""
    frame: FrameType | None = sys._getframe()
    asker = _Asker.local_code
    while frame and not is_local(frame.f_globals):
        name = str(frame.f_globals.get("__name__"))
        if name.startswith(_MACHINERY) or name == _NUMBA_SETTINGS or frame.f_code.co_name == "<module>":
            return _Asker.machinery
        if name.startswith("pytest_modelcheck") and name != __name__:
            break
        if name != __name__ and name.partition(".")[0] not in sys.stdlib_module_names:
            asker = _Asker.library
        # A library copies the environment for a child process, and so reads every variable.
        is_copy = (name, frame.f_code.co_name) == ("os", "copy")
        if is_copy and frame.f_back and not is_local(frame.f_back.f_globals):
            return _Asker.machinery
        frame = frame.f_back
    return asker if frame and is_local(frame.f_globals) else _Asker.library


def _file(path: Any = None) -> Input | None:
    """The input at this path, unless a version covers it or it holds no data."""
    if not isinstance(path, str | bytes | os.PathLike):
        return None
    name = os.path.normpath(os.fsdecode(path))
    whole = os.path.abspath(name)
    if is_installed(whole + os.sep) or whole.startswith(_NO_DATA) or _is_a_librarys_cache(whole):
        return None
    return None if "__pycache__" in name else Input("file", name)


def _is_a_librarys_cache(path: str) -> bool:
    """Such as ~/.pytensor or ~/.cache/matplotlib, which differ between machines and change as they work."""
    hidden = os.path.join(os.path.expanduser("~"), ".")
    names = Path(path.removeprefix(hidden)).parts[:2] if path.startswith(hidden) else ()
    return any(name in sys.modules and not is_local(vars(sys.modules[name])) for name in names)


def _on_open(recorder: Recorder, path: Any, mode: str | None, flags: int) -> None:
    if (file := _file(path)) is None or (
        file.name.endswith((".py", ".pyc")) and _asker() is _Asker.machinery
    ):
        return
    is_new = bool(flags & os.O_TRUNC or (flags & os.O_CREAT and flags & os.O_EXCL))
    if flags & (os.O_WRONLY | os.O_RDWR):
        if not is_new:
            recorder.name(file)
        recorder.write(file, from_scratch=is_new)
    if not flags & os.O_WRONLY:
        recorder.read(file)


def _on_read(recorder: Recorder, path: Any) -> None:
    if (file := _file(path)) and os.path.isfile(file.name):
        recorder.read(file)


def _on_code(recorder: Recorder, path: Any) -> None:
    """Local code that arrives as the fit runs is in no key, and may use any local module."""
    if (file := _file(path)) and os.path.isfile(file.name) and file not in recorder.inputs.read:
        recorder.read(file)
        recorder.name_all(Input("file", str(module.__file__)) for module in local_modules().values())


def _on_listing(recorder: Recorder, path: Any) -> None:
    if (folder := _file("." if path is None else path)) and _asker() is not _Asker.machinery:
        recorder.read(Input("listing", folder.name))


def _on_made(recorder: Recorder, path: Any) -> None:
    if file := _file(path):
        recorder.write(file, from_scratch=not os.path.isdir(file.name))


def _on_stat(recorder: Recorder, status: Any, path: Any = None) -> None:
    if (file := _file(path)) and not file.name.endswith(".py") and _asker() is not _Asker.machinery:
        recorder.name(file)


def _on_path(recorder: Recorder, path: Any, *rest: Any) -> None:
    """Native code reads with no audit event, but its path is mostly prepared in Python."""
    if (file := _file(path)) and os.path.isfile(file.name):
        _on_stat(recorder, None, path)


def _on_user_path(recorder: Recorder, path: Any, *rest: Any) -> None:
    """Readers expand "~" in what they are given, which may be a folder, a pattern or end in options."""
    if not isinstance(path, str):
        return
    _on_path(recorder, path.partition("?")[0])
    if not _caller().startswith(_DATASET_READERS):
        return
    if "://" in path:
        recorder.obstruct(f"the study reads from a server at {path.partition('://')[0]}://")
    elif (place := _file(path)) and (os.path.isdir(place.name) or _WILDCARD.search(place.name)):
        recorder.name(Input("files", place.name))


def _caller() -> str:
    """The module that has called a wrapped function, or has had pathlib call it."""
    frame: FrameType | None = sys._getframe()
    while frame and str(frame.f_globals.get("__name__")).startswith((__name__, "pathlib")):
        frame = frame.f_back
    return str(frame.f_globals.get("__name__")) if frame else ""


def _on_database(recorder: Recorder, name: Any) -> None:
    is_uri = isinstance(name, str) and name.startswith("file:")
    _on_read(recorder, unquote(urlsplit(name).path) if is_uri else name)


def _on_getcwd(recorder: Recorder, folder: Any) -> None:
    if _asker() is not _Asker.machinery:
        recorder.name(Input("cwd", folder))


def _on_variable(recorder: Recorder, name: Any) -> None:
    variable = Input("variable", name)
    if not isinstance(name, str) or variable in recorder.inputs.read:
        return
    asker = _asker()
    if asker is _Asker.local_code:
        recorder.read(variable)
    elif asker is _Asker.library and not is_incidental(name):
        recorder.name(variable)


def _on_every_variable(recorder: Recorder) -> None:
    if _asker() is not _Asker.machinery:
        recorder.name(Input("environment", ""))


def _on_program(recorder: Recorder, program: Any, arguments: Any = (), *rest: Any) -> None:
    """A library's compiler or sampler is the library's own business, but for the files that it is given."""
    if _asker() is _Asker.local_code:
        recorder.obstruct(f"the study runs the program {os.fsdecode(program)!r}, whose reading is unseen")
    for each in [program, *(arguments if isinstance(arguments, list | tuple) else ())]:
        _on_path(recorder, each)


def _on_connect(recorder: Recorder, connection: socket.socket, address: Any) -> None:
    """Only in the thread of the fits, since a Dask worker's others talk to their scheduler."""
    is_remote = connection.family in (socket.AF_INET, socket.AF_INET6)
    if _active[0][1] == threading.get_ident() and (is_remote or _asker() is _Asker.local_code):
        recorder.obstruct("the study opens a network connection")


_WRAPPED: Mapping[tuple[object, str], Callable[..., None]] = {
    (os, "stat"): _on_stat,
    (os, "getcwd"): _on_getcwd,
    (os.path, "join"): _on_path,
    (os.path, "expanduser"): _on_user_path,
    (PurePath, "__str__"): _on_path,
}
_AUDITED: Mapping[str, Callable[..., None]] = {
    "open": _on_open,
    "os.listdir": _on_listing,
    "os.scandir": _on_listing,
    "os.mkdir": lambda recorder, path, *rest: _on_made(recorder, path),
    "os.rename": lambda recorder, old, new, *rest: _on_made(recorder, new),
    "exec": lambda recorder, code: _on_code(recorder, getattr(code, "co_filename", None)),
    "import": lambda recorder, module, extension_file, *rest: _on_read(recorder, extension_file),
    "pickle.find_class": lambda recorder, module, name: _on_code(
        recorder, getattr(sys.modules.get(module), "__file__", None)
    ),
    "ctypes.dlopen": _on_read,
    "sqlite3.connect": _on_database,
    "subprocess.Popen": _on_program,
    "os.posix_spawn": _on_program,
    "os.system": _on_program,
    "socket.connect": _on_connect,
}
