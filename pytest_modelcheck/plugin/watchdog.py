"""End a run that is stuck in compiled code, where no time limit reaches.

The watch is kept by another process, since such code may hold the interpreter's lock. That process runs this
file by itself, so it imports only the standard library.
"""

import json
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

# Time for a check to stop its workers and give its own verdict, once its limit is reached.
GRACE_SECONDS = 20.0


class Watchdog:
    def __init__(self, stderr: IO[str]) -> None:
        self._stderr = stderr
        self._process: subprocess.Popen[bytes] | None = None

    @contextmanager
    def watching(self, name: str, limit: float | None) -> Iterator[None]:
        """End this process, naming the work, if it is still going well after `limit` seconds."""
        if limit is not None:
            message = (
                f"modelcheck: {name} is stuck in compiled code, {GRACE_SECONDS:g} s after its time limit of "
                f"{limit:g} s. Such code cannot be interrupted, so the run ends here, red."
            )
            self._send(min(limit + GRACE_SECONDS, threading.TIMEOUT_MAX), message)
        try:
            yield
        finally:
            self._send(None, "")

    def close(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.communicate()

    def _send(self, seconds: float | None, message: str) -> None:
        if self._process is None:
            command = [sys.executable, "-I", "-S", __file__, str(os.getpid())]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": self._stderr.fileno()}
            self._process = subprocess.Popen(command, bufsize=0, start_new_session=True, **pipes)  # type: ignore[call-overload]
        assert self._process is not None and self._process.stdin is not None
        with suppress(BrokenPipeError):  # a test that kills its child processes does not fail the next one
            self._process.stdin.write(json.dumps([seconds, message]).encode() + b"\n")


def _keep_watch(pid: int) -> None:
    orders: queue.SimpleQueue[str] = queue.SimpleQueue()

    def listen() -> None:
        for line in sys.stdin:
            orders.put(line)
        os._exit(0)  # the run is over

    threading.Thread(target=listen, daemon=True).start()
    seconds, message = None, ""
    with suppress(queue.Empty):
        while True:
            seconds, message = json.loads(orders.get(timeout=seconds))
    print(f"\n{message}", file=sys.stderr, flush=True)
    os.kill(pid, signal.SIGABRT)  # on which pytest prints where each thread is
    os._exit(0)


if __name__ == "__main__":
    _keep_watch(int(sys.argv[1]))
