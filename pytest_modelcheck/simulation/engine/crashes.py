"""Find the replicate whose fit ends its process, at the cost of one process and no worker."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .serialization import Content


def fatal_replicate(content: Content, n: int, suspects: Sequence[int]) -> int | None:
    """The first of the suspects that ends a new process, which runs the pickled job in `content`."""
    with tempfile.TemporaryDirectory() as folder:
        running = Path(folder, "running")
        running.touch()
        subprocess.run(
            [sys.executable, "-m", __name__, running],
            input=pickle.dumps((content, n, suspects)),
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            capture_output=True,
        )
        replicate = running.read_text()
    return int(replicate) if replicate else None


def _fit_each(running: Path) -> None:
    """`running` names the replicate under way, and is left empty unless the process ends abruptly."""
    content, n, suspects = pickle.load(sys.stdin.buffer)
    job = pickle.loads(content.tobytes())
    try:
        for replicate in suspects:
            running.write_text(str(replicate))
            job.run_many(n, [replicate])
    finally:
        running.write_text("")


if __name__ == "__main__":
    _fit_each(Path(sys.argv[1]))
