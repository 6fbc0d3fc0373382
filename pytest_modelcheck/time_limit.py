"""Stop Python code that runs too long, on any thread and any platform."""

import ctypes
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Value = TypeVar("Value")

# Code with a bare `except` can swallow one interruption, so they keep coming.
_REPEAT_SECONDS = 0.25


class OutOfTime(Exception):
    """The work given to `within` was stopped."""


def within(seconds: float, work: Callable[[], Value]) -> Value:
    """Return `work()`, or raise `OutOfTime`. Limits nest. A computation inside C code cannot be stopped."""

    class Interruption(BaseException):
        """One class a call, so that an inner limit never catches an outer one's."""

    thread = threading.get_ident()
    finished = threading.Event()
    sending = threading.Lock()
    running = True

    def watch(wake: Callable[[], None]) -> None:
        wait = min(seconds, threading.TIMEOUT_MAX)
        while not finished.wait(wait):
            with sending:
                if running:
                    _raise_in(thread, Interruption)
                    wake()
            wait = _REPEAT_SECONDS

    with _waker() as wake, _unreported(Interruption):
        watcher = threading.Thread(target=watch, args=(wake,), daemon=True)
        try:
            try:
                watcher.start()
                return work()
            finally:
                running = False
                with sending:
                    _let_interruption_land()
        except Interruption:
            raise OutOfTime from None
        finally:
            finished.set()


def _raise_in(thread: int, exception: type[BaseException]) -> None:
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(exception))


def _let_interruption_land() -> None:
    """Entering a function delivers a pending exception, while `within` can still catch it."""


@contextmanager
def _unreported(interruption: type[BaseException]) -> Iterator[None]:
    """One that lands in a destructor or a callback is lost, and sent again. pytest would report it."""
    previous = sys.unraisablehook
    sys.unraisablehook = lambda lost: None if lost.exc_type is interruption else previous(lost)
    try:
        yield
    finally:
        sys.unraisablehook = previous


@contextmanager
def _waker() -> Iterator[Callable[[], None]]:
    """A way to break into a sleep or a blocking read, where the platform has signals."""
    thread = threading.get_ident()
    on_main = threading.current_thread() is threading.main_thread()
    if not (on_main and hasattr(signal, "SIGURG")) or signal.getsignal(signal.SIGURG) is None:
        yield lambda: None
        return
    previous = signal.signal(signal.SIGURG, lambda *_: _let_interruption_land())
    try:
        yield lambda: signal.pthread_kill(thread, signal.SIGURG)
    finally:
        signal.signal(signal.SIGURG, previous)
