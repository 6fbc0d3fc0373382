import io
import os
import subprocess
import sys
from contextlib import suppress
from types import SimpleNamespace

import pytest

from pytest_modelcheck import progress as module
from pytest_modelcheck.progress import progress, shown_on


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def interactive(monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(module, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(module, "_redirections", [])


def written_to(stream, text="3 of 9"):
    with shown_on(stream), progress() as show:
        show(text)
    return stream.getvalue()


def test_a_terminal_gets_the_line_and_then_has_it_erased():
    before, _, after = written_to(Terminal(), "3 of\n\x1b9").partition("3 of  9")
    assert before
    assert after.count("\x1b[K") == 2


def test_a_log_gets_nothing(monkeypatch):
    assert written_to(io.StringIO()) == ""
    monkeypatch.setenv("CI", "true")
    assert written_to(Terminal()) == ""


def test_short_work_shows_nothing(monkeypatch):
    monkeypatch.setattr(module, "_QUIET_SECONDS", 3600)
    assert written_to(Terminal()) == ""


def test_a_notebook_gets_one_output_that_is_updated(monkeypatch):
    shown = []
    handle = SimpleNamespace(update=lambda data, raw: shown.append(("update", data["text/plain"])))

    def display(data, raw, display_id):
        shown.append(("display", data["text/plain"]))
        return handle

    monkeypatch.setitem(
        sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=1))
    )
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    with progress() as show:
        show("3 of 9")
    assert shown == [("display", "3 of 9"), ("update", "")]


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_progress_reaches_the_terminal_through_pytests_capture(pytester):
    pytester.makepyfile("""
        from pytest_modelcheck import progress

        def test_it():
            progress._QUIET_SECONDS = 0
            print("captured")
            with progress.progress() as show:
                show("3 of 9")
    """)
    reader, writer = os.openpty()
    command = [sys.executable, "-m", "pytest", "--modelcheck", "-p", "no:hypothesispytest"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=writer, stderr=writer):
        os.close(writer)
        screen = b""
        with suppress(OSError), open(reader, "rb", buffering=0) as terminal:
            while chunk := terminal.read(4096):
                screen += chunk
    assert b"3 of 9" in screen
    assert b"captured" not in screen
