"""The files and environment variables on which some fits depend, and whether they are as they were."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

ABSENT = "absent"
_INCIDENTAL = re.compile(r"_|PATH|PWD|TE?MP|TMPDIR|TERM|COLUMNS|LINES|PYTEST_.*|LOKY_.*|.*_THREADS")


def is_incidental(variable: str) -> bool:
    """Libraries read these to place their files, threads and output. They vary between runs and workers."""
    return _INCIDENTAL.fullmatch(variable) is not None


class Input(NamedTuple):
    """A `listing` is the names in a folder, and `cwd` whether that folder is the working one."""

    kind: Literal["file", "listing", "cwd", "variable", "environment"]
    name: str

    def state(self) -> str:
        """A digest, so that no secret is stored."""
        try:
            if self.kind == "file":
                return _file_state(self.name)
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

    def are_unchanged(self, old_root: Path, root: Path, state_of: Callable[[Input], str]) -> bool:
        """After the project has moved, a path may lead to either place, so each that exists must agree."""
        for each, state in self.states().items():
            now = {state_of(place) for place in _places(each, old_root, root)}
            if (now - {ABSENT} or now) != {state}:
                return False
        return True


def _places(each: Input, old_root: Path, root: Path) -> Iterable[Input]:
    if old_root == root or not os.path.isabs(each.name):
        return [each]
    moved = os.path.normpath(root / os.path.relpath(each.name, old_root))
    return [each, each._replace(name=moved)]


def _rows(states: dict[Input, str]) -> list[list[str]]:
    return sorted([*each, state] for each, state in states.items())


def _file_state(path: str) -> str:
    if not os.path.isfile(path):
        return "no regular file" if os.path.exists(path) else ABSENT
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()
