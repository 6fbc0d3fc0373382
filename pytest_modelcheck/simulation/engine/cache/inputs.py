"""The files and environment variables on which some fits depend, and whether they are as they were."""

import glob
import hashlib
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

ABSENT = "absent"
Roots = tuple[Path, ...]  # folders that may lie elsewhere in the next run, the project's first
_DATABASE_LOGS = ("-wal", ".wal")  # where SQLite and DuckDB keep the latest changes to a file
_INCIDENTAL = re.compile(r"_|PATH|PWD|TE?MP|TMPDIR|TERM|COLUMNS|LINES|PYTEST_.*|LOKY_.*|.*_THREADS")


def is_incidental(variable: str) -> bool:
    """Libraries read these to place their files, threads and output. They vary between runs and workers."""
    return _INCIDENTAL.fullmatch(variable) is not None


class Input(NamedTuple):
    """`files` are those in a folder or of a pattern, and a `listing` is only the names in a folder.

    `cwd` is whether that folder is the working one.
    """

    kind: Literal["file", "files", "listing", "cwd", "variable", "environment"]
    name: str

    def state(self) -> str:
        """A digest, so that no secret is stored."""
        try:
            if self.kind == "file":
                return _file_state(self.name)
            if self.kind == "files":
                return _files_state(self.name)
            if self.kind == "listing":
                return _digest(sorted(set(os.listdir(self.name)) - {"__pycache__"}))
        except (OSError, ValueError):
            return ABSENT
        if self.kind == "cwd":
            return "here" if os.getcwd() == self.name else ABSENT
        if self.kind == "environment":
            return _digest(sorted(os.environ))
        return _digest(os.environ[self.name]) if self.name in os.environ else ABSENT


@dataclass
class Inputs:
    """The state of each input when it was first met.

    An input that is only `named` may have been read by native code. It is taken for an output, such as a
    log, if it is also `written`.
    """

    read: dict[Input, str] = field(default_factory=dict)
    named: dict[Input, str] = field(default_factory=dict)
    written: set[Input] = field(default_factory=set)

    def states(self) -> dict[Input, str]:
        return {each: state for each, state in self.named.items() if each not in self.written} | self.read

    def update(self, other: "Inputs") -> None:
        self.read.update(other.read)
        self.named.update(other.named)
        self.written.update(other.written)

    def beyond(self, other: "Inputs") -> "Inputs":
        return Inputs(
            dict(self.read.items() - other.read.items()),
            dict(self.named.items() - other.named.items()),
            self.written - other.written,
        )

    def to_json(self) -> dict[str, Any]:
        rows = {"read": _rows(self.read), "named": _rows(self.named), "written": sorted(self.written)}
        return {part: each for part, each in rows.items() if each}

    @classmethod
    def from_json(cls, rows: dict[str, Any]) -> Self:
        read, named = (
            {Input(kind, name): state for kind, name, state in rows.get(part, ())}
            for part in ("read", "named")
        )
        return cls(read, named, {Input(*row) for row in rows.get("written", ())})

    def are_unchanged(self, old_roots: Roots, roots: Roots, state_of: Callable[[Input], str]) -> bool:
        """After a root has moved, a path may still lead to the old place, which must agree if it exists."""
        for each, state in self.states().items():
            moved = _moved(each, old_roots, roots)
            now = {state_of(each), state_of(moved)}
            if not within_roots(each.name, old_roots):
                now = now - {ABSENT} or now  # it may lie beside the project, or at a fixed place
            elif state_of(each) == ABSENT:
                now = {state_of(moved)}
            if now != {state}:
                return False
        return True


def within_roots(path: str, roots: Roots) -> tuple[int, Path] | None:
    """The number of the innermost root that holds a path, and the rest of the path."""
    rests = [
        (k, Path(path).relative_to(root)) for k, root in enumerate(roots) if Path(path).is_relative_to(root)
    ]
    return min(rests, key=lambda each: len(each[1].parts), default=None)


def _moved(each: Input, old_roots: Roots, roots: Roots) -> Input:
    if not os.path.isabs(each.name) or old_roots == roots:
        return each
    number, rest = within_roots(each.name, old_roots) or (0, os.path.relpath(each.name, old_roots[0]))
    return each._replace(name=os.path.normpath(roots[number] / rest))


def _rows(states: dict[Input, str]) -> list[list[str]]:
    return sorted([*each, state] for each, state in states.items())


def _file_state(path: str) -> str:
    if not os.path.isfile(path):
        return "no regular file" if os.path.exists(path) else ABSENT
    logs = [
        path + end for end in _DATABASE_LOGS if os.path.isfile(path + end) and os.path.getsize(path + end)
    ]
    return "".join(map(_content_digest, [path, *logs]))


def _files_state(place: str) -> str:
    """Of every file that a folder holds or a pattern matches, but for code and hidden files."""
    is_folder = os.path.isdir(place)
    found = glob.glob(os.path.join(glob.escape(place), "**") if is_folder else place, recursive=True)
    files = sorted(file for file in found if os.path.isfile(file) and not file.endswith((".py", ".pyc")))
    start = place if is_folder else os.path.dirname(re.split(r"[*?\[]", place)[0]) or "."
    return (
        _digest([(os.path.relpath(file, start), _content_digest(file)) for file in files])
        if files
        else ABSENT
    )


def _content_digest(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()
