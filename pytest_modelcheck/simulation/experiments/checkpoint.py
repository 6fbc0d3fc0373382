"""A file that keeps a sweep's replicates as they finish: a header, then a line of JSON for each batch.

In format 2 a batch also has the key of its scenario, and the files and variables that had been read.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...errors import DeclarationError
from ..engine.cache.codec import decode_records, encode_records
from ..engine.cache.inputs import Input, Inputs
from ..engine.cache.key import Key, Unkeyable
from ..engine.cache.recorder import Recorder
from ..engine.cache.study_cache import watched_key, what_fits_depend_on
from ..engine.records import Record
from .scenario import Scenario, key_of

_FORMAT = 2
_LONGEST_HEADER = 200
Batch = dict[str, Any]


class Saved(NamedTuple):
    """Replicates 0, 1, ... of a scenario. `doubt` says why a change to its study could go unnoticed."""

    records: list[Record]
    seconds_each: float
    is_outdated: bool
    doubt: str | None


class Checkpoint:
    """Make it before the first fit, which may change what a study holds."""

    def __init__(
        self, path: str | os.PathLike[str], seed: int, scenarios: Sequence[Scenario], recorder: Recorder
    ) -> None:
        self.path, self._seed, self._recorder = Path(path).absolute(), seed, recorder
        self._state_of = cache(Input.state)
        self._batches: dict[object, list[Batch]] = defaultdict(list)
        for batch in self._read():
            self._batches[key_of(batch["scenario"])].append(batch)
        self._keys = {scenario: self._key_of(scenario) for scenario in scenarios}

    def saved(self, scenario: Scenario) -> Saved:
        """What still holds of a scenario, or else what is outdated."""
        batches, key = self._batches[key_of(scenario.labels)], self._keys[scenario]
        keyed = [batch for batch in batches if batch.get("key")]
        # Batches with no key are from the same study as the first that has one, which resumed them.
        trusts_unkeyed = not keyed or self._is_current(keyed[0], key)
        current = [
            each for each in batches if (self._is_current(each, key) if each.get("key") else trusts_unkeyed)
        ]
        if isinstance(key, Key):  # a study that could not be keyed then has changed since
            current = [each for each in current if "key" in each or "doubt" not in each]
        records = _joined(current)
        doubts = [key] if isinstance(key, str) else [each["doubt"] for each in current if "doubt" in each]
        doubt = doubts[0] if doubts else None
        if records:
            return Saved(records, current[-1]["seconds_each"], False, doubt)
        return Saved(_joined(batches), 0.0, True, doubt)

    def save(self, scenario: Scenario, count: int) -> None:
        """Append the scenario's last `count` replicates."""
        first = len(scenario.records) - count
        batch = {"scenario": scenario.labels, "first": first, "seconds_each": scenario.seconds_each}
        if isinstance(key := self._keys[scenario], Key):
            batch |= {"key": key.values, "roots": list(map(str, key.roots))}
            batch["inputs"] = self._recorder.inputs.to_json()
        if doubt := key if isinstance(key, str) else self._recorder.obstacle():
            batch["doubt"] = doubt
        with self.path.open("a", encoding="utf-8") as file:
            file.write("\n" + json.dumps(batch | encode_records(scenario.records[first:])))

    def _key_of(self, scenario: Scenario) -> Key | str:
        try:
            return watched_key((what_fits_depend_on(scenario.study), scenario.contamination), self._recorder)
        except Unkeyable as reason:
            return str(reason)

    def _is_current(self, batch: Batch, key: Key | str) -> bool:
        """By values alone, since the module that holds the study often holds the sweep's grid too."""
        if isinstance(key, str) or batch["key"] != key.values:
            return False
        old_roots = tuple(map(Path, batch["roots"]))
        return Inputs.from_json(batch["inputs"]).are_unchanged(old_roots, key.roots, self._state_of)

    def _read(self) -> list[Batch]:
        """A file of any other kind is left untouched."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a+", encoding="utf-8", errors="replace") as file:
                file.seek(0)
                start = file.readline(_LONGEST_HEADER)
                if not start:
                    file.write(json.dumps({"modelcheck_sweep": _FORMAT, "seed": self._seed}))
                    return []
                self._require_own(next(_objects([start]), {}))
                file.seek(0)
                found = list(_objects(file))
        except OSError as error:
            raise DeclarationError(f"checkpoint={str(self.path)!r} cannot be written: {error}.") from None
        for header in (each for each in found if "modelcheck_sweep" in each):  # joined files have several
            self._require_own(header)
        return [each for each in found if "scenario" in each]

    def _require_own(self, header: dict[str, Any]) -> None:
        if header.get("modelcheck_sweep") not in range(1, _FORMAT + 1) or header.get("seed") != self._seed:
            raise DeclarationError(
                f"checkpoint={str(self.path)!r} is not from a sweep with this seed. Name another."
            )


def _objects(lines: Iterable[str]) -> Iterator[dict[str, Any]]:
    """A kill can leave half a line, and `cat` puts the header of one file on the last line of another."""
    decoder = json.JSONDecoder()
    for line in lines:
        rest = line.strip()
        with suppress(json.JSONDecodeError):
            while rest.startswith("{"):
                found, end = decoder.raw_decode(rest)
                yield found
                rest = rest[end:]


def _joined(batches: Sequence[Batch]) -> list[Record]:
    records: list[Record] = []
    for batch in sorted(batches, key=lambda batch: batch["first"]):
        if batch["first"] <= len(records):
            own = decode_records(batch) if "columns" in batch else list(map(_from_format_1, batch["records"]))
            records += own[len(records) - batch["first"] :]
    return records


def _from_format_1(encoded: dict[str, Any]) -> Record:
    values: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in encoded["others"].items()
    }
    values.update((name, np.array(value)) for name, value in encoded["arrays"].items())
    values["is_usage_error"] = values.pop("is_slip")
    return Record(**values)
