"""Keep this package's frames out of the tracebacks that users read."""

import linecache
from pathlib import Path
from typing import Any

import pytest

from ..errors import DeclarationError

_PACKAGE = "pytest_modelcheck"
_MACHINERY = {_PACKAGE, "_pytest", "pluggy", "importlib", "contextlib", "unittest"}


def hide_our_frames(
    config: pytest.Config,
    error: pytest.ExceptionInfo[BaseException],
    report: pytest.TestReport | pytest.CollectReport,
) -> None:
    """Rewrite the report of a red check, a mistaken declaration, or user code that raised while we ran it.

    A crash of our own keeps its frames, as does everything under --full-trace.
    """
    frames = error.traceback
    if config.getoption("fulltrace") or not frames:
        return
    theirs = frames.filter(_is_theirs)
    if error.errisinstance(pytest.fail.Exception):
        if [_package(frame) for frame in frames if _package(frame) != "_pytest"][-1:] == [_PACKAGE]:
            report.longrepr = str(error.value)
    elif error.errisinstance(DeclarationError):
        if (cause := error.value.__cause__) is not None and cause.__traceback__ is not None:
            theirs += pytest.ExceptionInfo.from_exception(cause).traceback.filter(_is_theirs)
        places = [_place(frame, config) for frame in theirs if _is_in_project(frame, config)]
        report.longrepr = "\n".join([f"{error.typename}: {error.value}", *places])
    elif theirs and _package(frames[-1]) != _PACKAGE and any(_is_library(frame, error) for frame in frames):
        error.traceback = theirs
        report.longrepr = error.getrepr(config.getoption("showlocals"), style="short", tbfilter=False)


def _is_theirs(frame: Any) -> bool:
    return _package(frame) not in _MACHINERY


def _is_library(frame: Any, error: pytest.ExceptionInfo[BaseException]) -> bool:
    """Ours, and not one of the hidden hooks that every test passes through."""
    return _package(frame) == _PACKAGE and not frame.ishidden(error)


def _place(frame: Any, config: pytest.Config) -> str:
    line = linecache.getline(str(frame.path), frame.lineno + 1).strip()
    return f"  {Path(frame.path).relative_to(config.rootpath)}:{frame.lineno + 1}: {line}"


def _package(frame: Any) -> str:
    return str(frame.frame.f_globals.get("__name__")).partition(".")[0]


def _is_in_project(frame: Any, config: pytest.Config) -> bool:
    path = Path(frame.path)
    return path.is_relative_to(config.rootpath) and "site-packages" not in path.parts
