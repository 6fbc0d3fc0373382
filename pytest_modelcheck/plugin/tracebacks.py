"""Keep this package's frames out of the tracebacks that users read."""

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
    """Rewrite the report of a mistaken declaration, or of user code that raised while we ran it.

    A crash of our own keeps its frames, as does everything under --full-trace.
    """
    if config.getoption("fulltrace") or error.errisinstance(pytest.fail.Exception):
        return
    frames = error.traceback
    is_mistake = error.errisinstance(DeclarationError)
    in_library = [_package(frame) == _PACKAGE and not frame.ishidden(error) for frame in frames]
    if is_mistake or (any(in_library) and not in_library[-1]):
        theirs = frames.filter(lambda frame: _package(frame) not in _MACHINERY)
        error.traceback = theirs or frames
        report.longrepr = error.getrepr(
            style="short" if theirs else "value",
            showlocals=config.getoption("showlocals"),
            tbfilter=False,
            chain=not is_mistake,
        )


def _package(frame: Any) -> str:
    return str(frame.frame.f_globals.get("__name__")).partition(".")[0]
