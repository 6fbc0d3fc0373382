"""A file that keeps a sweep's replicates as they finish: a header, then a line of JSON a batch."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import DeclarationError
from ..engine.records import Record
from .scenario import Scenario, key_of


class Checkpoint:
    def __init__(self, path: str | os.PathLike[str], seed: int) -> None:
        self.path = Path(path)
        self._header = json.dumps({"modelcheck_sweep": 1, "seed": seed})

    def load(self, scenarios: Sequence[Scenario], replicates: int) -> None:
        """Give the scenarios what the file holds of them. A file of any other kind is left untouched."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a+", encoding="utf-8", errors="replace") as file:
                file.seek(0)
                header = file.readline(200).rstrip("\n")
                if file.tell() == 0:
                    file.write(self._header)
                elif header != self._header:
                    raise DeclarationError(
                        f"checkpoint={str(self.path)!r} is not from a sweep with this seed. Name another."
                    )
                lines = file.readlines()
        except OSError as error:
            raise DeclarationError(f"checkpoint={str(self.path)!r} cannot be written: {error}.") from None
        by_key = {key_of(scenario.labels): scenario for scenario in scenarios}
        for line in lines:
            with suppress(json.JSONDecodeError):  # a kill can leave half a line
                batch = json.loads(line)
                if scenario := by_key.get(key_of(batch["scenario"])):
                    known = len(scenario.records) - batch["first"]
                    wanted = (
                        batch["records"][known : max(0, replicates - batch["first"])] if known >= 0 else []
                    )
                    scenario.records += map(_decoded, wanted)
                    scenario.seconds_each = batch["seconds_each"]

    def save(self, scenario: Scenario, count: int) -> None:
        """Append the scenario's last `count` replicates."""
        batch = {
            "scenario": scenario.labels,
            "first": len(scenario.records) - count,
            "seconds_each": scenario.seconds_each,
            "records": [_encoded(record) for record in scenario.records[-count:]],
        }
        with self.path.open("a", encoding="utf-8") as file:
            file.write("\n" + json.dumps(batch))


def _encoded(record: Record) -> dict[str, Any]:
    values = {part.name: getattr(record, part.name) for part in fields(record)}
    values["is_slip"] = values.pop("is_usage_error")  # its name in format 1
    arrays = {name: value.tolist() for name, value in values.items() if isinstance(value, np.ndarray)}
    return {"arrays": arrays, "others": {name: value for name, value in values.items() if name not in arrays}}


def _decoded(encoded: dict[str, Any]) -> Record:
    values: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in encoded["others"].items()
    }
    values.update((name, np.array(value)) for name, value in encoded["arrays"].items())
    values["is_usage_error"] = values.pop("is_slip")
    return Record(**values)
