"""One line of progress for long work, on a terminal or in a notebook, and never in a log."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TextIO

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.2

# Write after the cursor without wrapping, then put the cursor back: pytest's own line is left as it was.
_IN_PLACE = "\x1b7\x1b[?7l{}\x1b[K\x1b[?7h\x1b8"

_redirections: list[TextIO | None] = []


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Yield a function that shows a line of text in place of the last one. Short work shows nothing."""
    draw = _display()
    due = time.monotonic() + _QUIET_SECONDS
    drawn = False

    def show(text: str) -> None:
        nonlocal due, drawn
        if draw is not None and time.monotonic() >= due:
            due, drawn = time.monotonic() + _REDRAW_SECONDS, True
            draw("".join(letter if letter.isprintable() else " " for letter in text))

    try:
        yield show
    finally:
        if draw is not None and drawn:
            draw("")


@contextmanager
def shown_on(stream: TextIO | None) -> Iterator[None]:
    """Send progress to this stream, or nowhere, while standard error is captured."""
    _redirections.append(stream)
    try:
        yield
    finally:
        _redirections.pop()


def _display() -> Callable[[str], None] | None:
    if os.environ.get("CI", "").lower() not in ("", "0", "false"):
        return None
    if not _redirections and _in_notebook():
        return _NotebookLine()
    stream = _redirections[-1] if _redirections else sys.stderr
    if stream is None or not stream.isatty() or os.environ.get("TERM") == "dumb":
        return None
    return partial(_draw_on_terminal, stream)


def _draw_on_terminal(stream: TextIO, text: str) -> None:
    print(_IN_PLACE.format(text and f" {text}"), end="", file=stream, flush=True)


def _in_notebook() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


class _NotebookLine:
    def __init__(self) -> None:
        self._handle: Any = None

    def __call__(self, text: str) -> None:
        from IPython.display import display

        if self._handle is None:
            self._handle = display({"text/plain": text}, raw=True, display_id=True)
        else:
            self._handle.update({"text/plain": text}, raw=True)
