"""The files of a cache. Each has one writer, which only appends, so runs need no lock.

A line is a checksum, a space and JSON. The checksum covers the key and the lines before, so a reader stops at
the first damage and can trust the rest.
"""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

FORMAT = 1
MOST_BYTES = 2**30  # some millions of ordinary replicates, and still quick to restore in CI
_SHARE_KEPT = 0.75  # of MOST_BYTES after a clean-up, so that the next one is far off


class Folder:
    """`replicates-1/STUDY/SERIES-WRITER.jsonl`. Nothing else in the user's folder is read or removed."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._bytes: int | None = None

    def read(self, study: str, series: str) -> Iterator[tuple[Path, list[Any]]]:
        """Each file of a series with its sound lines, the least recently used first."""
        for file, _ in _by_age(self._home(study).glob(f"{series}-*.jsonl")):
            lines, checksum = [], study + series
            with suppress(OSError, ValueError), file.open("rb") as stream:
                for line in stream:
                    stated, _, text = line.rstrip(b"\r\n").partition(b" ")
                    if (checksum := _checksum(checksum, text)).encode() != stated:
                        break
                    lines.append(json.loads(text))
            yield file, lines

    def writer(self, study: str, series: str) -> "Writer":
        return Writer(self, self._home(study) / f"{series}-{uuid.uuid4().hex[:12]}.jsonl", study + series)

    def count(self, new_bytes: int) -> None:
        """Remove the least recently used files once they take more than `MOST_BYTES`."""
        if self._bytes is not None and self._bytes + new_bytes <= MOST_BYTES:
            self._bytes += new_bytes
            return
        files = _by_age(self._path.glob("replicates-*/*/*-*.jsonl"))
        self._bytes = sum(size for _, size in files)
        target = _SHARE_KEPT * MOST_BYTES if self._bytes > MOST_BYTES else MOST_BYTES
        for file, size in files:
            if self._bytes <= target:
                break
            self._bytes -= size
            with suppress(OSError):  # another run has removed it, or its folder is not empty
                file.unlink()
                file.parent.rmdir()

    def _home(self, study: str) -> Path:
        return self._path / f"replicates-{FORMAT}" / study


@cache
def folder_at(path: Path) -> Folder:
    """One for each path, so that its size is counted once."""
    return Folder(path)


class Writer:
    def __init__(self, folder: Folder, file: Path, checksum: str) -> None:
        self._folder, self._file, self._checksum = folder, file, checksum
        self._has_started = False

    def append(self, content: Any) -> None:
        """Raises `OSError` if the line cannot be kept."""
        if not self._has_started:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            (self._file.parents[1] / ".gitignore").write_text("*\n")
        elif not self._file.exists():
            raise OSError(f"its file has been removed; the cache holds at most {MOST_BYTES / 2**30:g} GiB")
        text = json.dumps(content, separators=(",", ":")).encode()
        self._checksum, self._has_started = _checksum(self._checksum, text), True
        with self._file.open("ab") as stream:
            written = stream.write(b"%s %s\n" % (self._checksum.encode(), text))
        self._folder.count(written)


def mark_used(file: Path) -> None:
    with suppress(OSError):  # a cache that can only be read still serves
        os.utime(file)


def _by_age(files: Iterator[Path]) -> list[tuple[Path, int]]:
    found = []
    with suppress(OSError):
        for file in files:
            with suppress(OSError):
                found.append((file.stat(), file))
    return [(file, status.st_size) for status, file in sorted(found, key=lambda each: each[0].st_mtime_ns)]


def _checksum(previous: str, text: bytes) -> str:
    return hashlib.sha256(previous.encode() + text).hexdigest()[:16]
