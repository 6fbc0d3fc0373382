"""One cell of an experiment's grid: its replicates as columns, and their measures."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..declaration import StudyDeclaration
from ..engine.job import Contamination
from ..engine.records import Record, Replicates
from .frame import Row, column
from .measures import NORMAL_95, Measure, mean_of, measures_of, share_of

PARTS = ("estimate", "truth", "se", "low", "high", "pvalue")
PREDICTION_PARTS = ("train_rmse", "test_rmse", "noise_rmse")
PREDICTION = "prediction"
_ALPHA = 0.05


@dataclass(eq=False)
class Scenario:
    """`labels` are the grid's values here, ending in n. `records` grows until the experiment is built."""

    labels: Row
    study: StudyDeclaration
    contamination: Contamination | None = None
    records: list[Record] = field(default_factory=list)
    seconds_each: float = 0.0

    @property
    def n(self) -> int:
        return int(self.labels["n"])

    def __str__(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self.labels.items())

    @cached_property
    def replicates(self) -> Replicates:
        return Replicates(self.n, range(len(self.records)), self.records)

    @cached_property
    def parameters(self) -> dict[str, dict[str, NDArray[Any]]]:
        """For each parameter, the parts that the fit gives, with an element a replicate."""
        found: dict[str, dict[str, NDArray[Any]]] = {}
        names, tested = self.replicates.names, self.replicates.pvalue_names
        tested = names if len(names) == len(tested) == 1 else tested
        for part in PARTS:
            if (values := getattr(self.replicates, part)) is not None:
                for name, own in zip(tested if part == "pvalue" else names, values.T, strict=True):
                    found.setdefault(name, {})[part] = own
        return found

    def predicted(self, part: str) -> NDArray[Any] | None:
        """One of `prediction_errors` for every replicate, NaN where there is none."""
        values = [(measured or {}).get(part) for measured in self.replicates.measured]
        if (example := next((value for value in values if value is not None), None)) is None:
            return None
        return np.array([np.full(np.shape(example), np.nan) if value is None else value for value in values])

    def columns(self) -> dict[str, NDArray[Any]]:
        """A row for each replicate and parameter. A failed fit has its rows too."""
        count, width = len(self.records), max(1, len(self.parameters))
        table = {name: np.repeat(column([value]), count * width) for name, value in self.labels.items()}
        table["replicate"] = np.repeat(np.arange(count), width)
        if self.parameters:
            table["parameter"] = np.tile(column(list(self.parameters)), count)
        for part in PARTS:
            if any(part in parts for parts in self.parameters.values()):
                own = [parts.get(part, np.full(count, np.nan)) for parts in self.parameters.values()]
                table[part] = np.column_stack(own).ravel()
        by_replicate = {part: self.predicted(part) for part in PREDICTION_PARTS} | {
            "failure": column([self.replicates.failures.get(index, "") for index in range(count)]),
            "warnings": column(["; ".join(texts) for texts in self.replicates.warnings]),
        }
        return table | {
            name: np.repeat(each, width) for name, each in by_replicate.items() if each is not None
        }

    def measures(self, rival: "Scenario | None") -> Iterator[tuple[str, str, Measure, int]]:
        """(parameter, name, measure, the replicates it rests on), with comparisons if a rival is given."""
        ok = self.replicates.ok
        if not ok.all():
            yield "", "failure_rate", share_of(~ok), len(ok)
        for name in self.parameters:
            yield from ((name, *found) for found in self._parameter_measures(name, rival))
        yield from ((PREDICTION, *found) for found in self._prediction_measures(rival))

    def _parameter_measures(self, name: str, rival: "Scenario | None") -> Iterator[tuple[str, Measure, int]]:
        parts, ok = self.parameters[name], self.replicates.ok
        estimate, truth, se, low, high, pvalue = (parts.get(part) for part in PARTS)
        # The fit's own intervals and tests come before normal ones, and a failed fit counts against both.
        hits = {}
        if low is None and estimate is not None and se is not None:
            low, high = estimate - NORMAL_95 * se, estimate + NORMAL_95 * se
        if low is not None and high is not None:
            hits["power"] = (low > 0) | (high < 0)
            if truth is not None:
                hits["coverage"] = (low <= truth) & (truth <= high)
        if pvalue is not None:
            hits["power"] = pvalue <= _ALPHA
        if estimate is not None and ok.sum() > 1:
            known, reported = (None if each is None else each[ok] for each in (truth, se))
            for measure, value in measures_of(estimate[ok], known, reported, None).items():
                if measure not in hits:
                    yield measure, value, int(ok.sum())
        for measure in sorted(hits):
            yield measure, share_of(hits[measure] & ok), len(ok)

        other = rival.parameters.get(name, {}).get("estimate") if rival else None
        if estimate is not None and other is not None and len(rows := _both_finite(estimate, other)) > 1:
            compared = measures_of(estimate[rows], None if truth is None else truth[rows], None, other[rows])
            yield from (
                (key, compared[key], len(rows)) for key in ("precision_gain", "mse_ratio") if key in compared
            )

    def _prediction_measures(self, rival: "Scenario | None") -> Iterator[tuple[str, Measure, int]]:
        train, test, noise = map(self.predicted, PREDICTION_PARTS)
        if train is None or test is None:
            return
        values = {"train_rmse": train, "test_rmse": test}
        if noise is not None:
            if np.nanmin(noise) > 0:
                values["test_rmse_over_noise"] = test / noise
            values["test_rmse_minus_noise"] = test - noise
        if rival and (other := rival.predicted("test_rmse")) is not None:
            rows = _both_finite(test, other)
            values["test_rmse_minus_rival"] = test[rows] - other[rows]
        for name, each in values.items():
            if len(finite := each[np.isfinite(each)]) > 1:
                yield name, mean_of(finite), len(finite)


def key_of(labels: Row) -> frozenset[tuple[str, Any]]:
    return frozenset(labels.items())


def _both_finite(one: NDArray[Any], other: NDArray[Any]) -> NDArray[np.intp]:
    count = min(len(one), len(other))
    return np.flatnonzero(np.isfinite(one[:count]) & np.isfinite(other[:count]))
