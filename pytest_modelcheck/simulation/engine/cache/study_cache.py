"""The cache as one study sees it: which replicates on disk still hold, and where new ones go."""

import copy
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ...declaration import StudyDeclaration
from ..agreement import are_near
from ..records import Record
from .codec import decode_records, encode_records
from .files import Writer, folder_at, mark_used
from .inputs import Input, Inputs, Roots
from .key import Key, Unkeyable, key_of
from .recorder import Recorder


class Control(NamedTuple):
    """Replicate 0 of the study's own fit. It is fitted on every run, and each file holds what it then gave.

    It catches what no key can see, such as a library's global setting, provided that it affects most fits.
    """

    n: int
    record: Record


def watched_key(subject: object, recorder: Recorder, roots: Roots = ()) -> Key:
    """The key, with the recorder ready for what the subject will read. Raises `Unkeyable`."""
    key = key_of(subject, roots)
    recorder.name_all(key.named)
    for function in set(key.memoised) - recorder.emptied:
        function.cache_clear()  # so that it reads its files again, in sight of the recorder
        recorder.emptied.add(function)
    return key


def what_fits_depend_on(study: StudyDeclaration) -> StudyDeclaration:
    """Failed fits lead a user to raise `max_failure_rate`, which changes none of them."""
    bare = copy.copy(study)
    bare.max_failure_rate = 0
    return bare


class StudyCache:
    """Make it before the study first runs, since a fit may change what it holds.

    `obstacle` says why replicates are not being kept, if they are not.
    """

    def __init__(self, path: Path, study: StudyDeclaration, recorder: Recorder) -> None:
        self.folder, self.recorder = folder_at(path), recorder
        self.obstacle: str | None = None
        self.controls: dict[int, Record] = {}
        self._is_random: dict[int, bool] = {}
        self._state_of = cache(Input.state)
        self.key = self._key_of(what_fits_depend_on(study), ())

    def has_the_key_of(self, other: "StudyCache | None") -> bool:
        return bool(other and other.key and self.key and other.key.whole == self.key.whole)

    def open(self, series: object, refit: Callable[[int], Record]) -> "tuple[list[Record], Entry] | None":
        """The replicates 0, 1, ... that are kept of a series, and the entry that takes more.

        `series` is all that tells it from others of the study. `refit(n)` fits a control in this process.
        """
        if self.key is None or (own := self._key_of(series, self.key.roots)) is None:
            return None
        found: dict[int, Record] = {}
        for file, lines in self.folder.read(self.key.whole, own.whole):
            if records := self._records_in(lines, self.key.roots, refit):
                found.update(records)
                mark_used(file)
        count = next(index for index in range(len(found) + 1) if index not in found)
        writer = self.folder.writer(self.key.whole, own.whole)
        return [found[index] for index in range(count)], Entry(self, writer, self.key.roots)

    def _key_of(self, subject: object, roots: Roots) -> Key | None:
        try:
            return watched_key(subject, self.recorder, roots)
        except Unkeyable as reason:
            self.obstacle = str(reason)
            return None

    def _records_in(
        self, lines: list[Any], roots: Roots, refit: Callable[[int], Record]
    ) -> dict[int, Record]:
        """Those of one file by index, or none if it is stale."""
        inputs, records = Inputs(), dict[int, Record]()
        with suppress(LookupError, TypeError, ValueError):  # empty, or not written by us
            header, *batches = lines
            control = Control(int(header["n"]), *decode_records(header["control"]))
            old_roots = tuple(map(Path, header["roots"]))
            for batch in batches:
                inputs.update(Inputs.from_json(batch["inputs"]))
                records.update(enumerate(decode_records(batch["records"]), batch["first"]))
        is_fresh = records and inputs.are_unchanged(old_roots, roots, self._state_of)
        return records if is_fresh and self._agrees_with(control, refit) else {}

    def _agrees_with(self, control: Control, refit: Callable[[int], Record]) -> bool:
        n = control.n
        if n not in self.controls:
            self.controls[n] = refit(n)
        if are_near(self.controls[n], control.record):
            return True
        # A fit with randomness of its own does not even agree with itself, so the key alone must do.
        if n not in self._is_random:
            self._is_random[n] = not are_near(self.controls[n], refit(n))
        return self._is_random[n] and self.controls[n].failure == control.record.failure


class Entry:
    """The file to which this run adds the replicates of one series."""

    def __init__(self, owner: StudyCache, writer: Writer, roots: Roots) -> None:
        self.owner, self._writer, self._roots = owner, writer, list(map(str, roots))
        self._saved: Inputs | None = None

    def add(self, first: int, records: Sequence[Record]) -> None:
        """The owner must have a control. A failure to write costs only the cache."""
        owner, recorder = self.owner, self.owner.recorder
        if obstacle := recorder.obstacle():
            owner.obstacle = obstacle
            return
        try:
            if self._saved is None:
                n, control = next(iter(owner.controls.items()))
                self._writer.append({"roots": self._roots, "n": n, "control": encode_records([control])})
                self._saved = Inputs()
            inputs = recorder.inputs.beyond(self._saved)
            self._writer.append(
                {"first": first, "inputs": inputs.to_json(), "records": encode_records(records)}
            )
            self._saved.update(inputs)
        except (OSError, TypeError) as error:
            recorder.obstruct(f"the cache cannot be written ({error})")
            owner.obstacle = recorder.obstacle()
