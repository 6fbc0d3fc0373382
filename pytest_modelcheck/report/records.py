"""Results as strict JSON, which is also how they travel between processes."""

import dataclasses
import json
import math
import platform
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import metadata
from numbers import Integral, Real
from typing import Any

from ..result import Result
from .text import verdict

FORMAT_VERSION = 1
_PACKAGES = ("pytest-modelcheck", "pytest", "hypothesis", "numpy", "scipy", "sympy", "pint", "python-flint")
_PLURALS = {"known fault": "known faults", "unexpected pass": "unexpected passes", "error": "errors"}


@dataclass(frozen=True)
class Entry:
    """One check of one test, in JSON's types. `status` may also be `error` or `skipped`."""

    nodeid: str
    test: str
    check: str
    status: str
    message: str
    green: bool = False
    known_fault: str | None = None
    proved: bool = False
    fits: int = 0
    cached_fits: int = 0
    seconds: float = 0.0
    witness: dict[str, Any] | None = None
    details: dict[str, Any] = field(default_factory=dict)
    table: dict[str, Any] | None = None
    picture: dict[str, Any] | None = None

    @classmethod
    def of(cls, result: Result, *, nodeid: str, test: str) -> "Entry":
        return cls(nodeid=nodeid, test=test, green=bool(result), **plain(result))

    @property
    def is_undecided(self) -> bool:
        """Inconclusive, in a run that only warns of that."""
        return self.green and self.status == "inconclusive"

    @property
    def verdict(self) -> str:
        return verdict(self.status, self.known_fault)


@dataclass(frozen=True)
class Report:
    """A whole run. `problem` says why it is red although no record is."""

    records: Sequence[Entry]
    skipped: Sequence[Entry]
    seed: int
    exit_status: int
    problem: str | None = None
    on_inconclusive: str = "fail"

    @property
    def tally(self) -> str:
        counts = Counter(record.verdict for record in [*self.records, *self.skipped])
        parts = [f"{k} {_PLURALS.get(word, word) if k > 1 else word}" for word, k in counts.most_common()]
        return ", ".join(parts) or "no checks"


def plain(value: Any) -> Any:
    """`value` in JSON's types: "inf", "-inf" and "nan" for the numbers it lacks, and an object's repr."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str(value)
    if isinstance(value, float) or (isinstance(value, Real) and not isinstance(value, Integral)):
        return float(value) if math.isfinite(value) else str(float(value))
    if isinstance(value, int):
        return int(value)
    if hasattr(type(value), "tolist") and type(listed := value.tolist()) is not type(value):
        return plain(listed)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {part.name: plain(getattr(value, part.name)) for part in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(key): plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(entry) for entry in value]
    if hasattr(type(value), "columns") and hasattr(value, "to_dict"):
        return {str(name): plain(value[name].to_numpy()) for name in value.columns}
    return repr(value)


def versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: metadata.version(name) for name in _PACKAGES}}


def report_json(report: Report) -> str:
    document = {
        "version": FORMAT_VERSION,
        "seed": report.seed,
        "exit_status": report.exit_status,
        "problem": report.problem,
        "on_inconclusive": report.on_inconclusive,
        "versions": versions(),
        "results": [vars(record) for record in report.records],
        "skipped": [{"nodeid": r.nodeid, "check": r.check, "message": r.message} for r in report.skipped],
    }
    return json.dumps(document, allow_nan=False, indent=1) + "\n"
