"""What the user's code has read while it ran."""

import os
import tempfile
import time
import uuid
from collections.abc import Iterable
from typing import NamedTuple

from .inputs import Input, Inputs


class Report(NamedTuple):
    """What a worker's recorder has seen."""

    inputs: Inputs
    obstacle: str | None


class _Stamp(NamedTuple):
    size: int
    changed_at: int


class Recorder:
    """It lasts for a whole subject or sweep, since code may read a file once and keep what it has read."""

    def __init__(self) -> None:
        self.id = uuid.uuid4().hex
        self.inputs = Inputs()
        self.emptied: set[object] = set()  # the memoised functions that have read nothing out of its sight
        self._started, self._scratch = time.time_ns(), tempfile.gettempdir()
        self._obstacle: str | None = None
        self._made: set[Input] = set()
        self._stamps: dict[Input, _Stamp | None] = {}

    def read(self, each: Input) -> None:
        self._note(each, self.inputs.read)

    def name(self, each: Input) -> None:
        self._note(each, self.inputs.named)

    def name_all(self, inputs: Iterable[Input]) -> None:
        for each in inputs:
            self.name(each)

    def write(self, each: Input, *, from_scratch: bool) -> None:
        """What the code has made from scratch is no input, even if it reads it later."""
        if self._is_made(each):
            return
        if each in self.inputs.named:
            self.inputs.written.add(each)
        if from_scratch:
            self._made.add(each)

    def obstruct(self, reason: str) -> None:
        self._obstacle = self._obstacle or reason

    def obstacle(self) -> str | None:
        """Why the inputs do not settle the results, if they do not."""
        for each in self.inputs.states():
            if each.kind == "file" and _stamp(each.name) != self._stamps[each]:
                self.obstruct(f"the file {each.name!r} changed while the fits ran")
        return self._obstacle

    def report(self) -> Report:
        return Report(self.inputs.beyond(Inputs()), self.obstacle())

    def merge(self, report: Report) -> None:
        """Only this process judges the cache later, so it has to see what the worker saw."""
        for each, state in report.inputs.read.items():
            self.read(each)
            if self.inputs.read.get(each) != state:
                self.obstruct(f"the {each.kind} {each.name!r} is not the same in a worker as in this process")
        self.name_all(report.inputs.named)
        self.inputs.written |= report.inputs.written
        if report.obstacle:
            self.obstruct(report.obstacle)

    def _note(self, each: Input, states: dict[Input, str]) -> None:
        if each in states or self._is_made(each) or self._is_scratch(each):
            return
        if each.kind == "file" and each not in self._stamps:
            self._stamps[each] = _stamp(each.name)
        states[each] = self.inputs.read.get(each) or self.inputs.named.get(each) or each.state()

    def _is_scratch(self, each: Input) -> bool:
        """A temporary file that is newer than the run, such as a compiler's output."""
        if each.kind != "file" or os.path.dirname(each.name) != self._scratch:
            return False
        stamp = _stamp(each.name)
        return stamp is None or stamp.changed_at > self._started

    def _is_made(self, each: Input) -> bool:
        """Whether the code has made it, or a folder that holds it."""
        if each.kind == "variable":
            return each in self._made
        name, parent = each.name, os.path.dirname(each.name)
        while Input("file", name) not in self._made and parent != name:
            name, parent = parent, os.path.dirname(parent)
        return Input("file", name) in self._made


def _stamp(path: str) -> _Stamp | None:
    if not os.path.isfile(path):
        return None
    status = os.stat(path)
    return _Stamp(status.st_size, status.st_mtime_ns)
