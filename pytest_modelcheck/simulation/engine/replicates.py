"""The entry to the replicate engine."""

import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from ...check import Settings
from ...errors import DeclarationError
from .job import Contamination, Job, Trial
from .records import Record, Replicates
from .validation import validated
from .workers import Workers

if TYPE_CHECKING:
    from ..study import Study

_ENOUGH_USAGE_ERRORS = 8


def run_replicates(
    study: "Study",
    n: int,
    indices: Sequence[int],
    settings: Settings,
    *,
    measure: Callable[[Trial], Any] | None = None,
    contamination: Contamination | None = None,
    level: float = 0.95,
    on_records: Callable[[list[Record]], object] | None = None,
) -> Replicates:
    """Simulate and fit the replicates `indices` of a study at size `n`.

    `settings` gives the seed, the workers and the scheduler. The data of a replicate depend only on the
    seed, n and its index, so rival fits are paired. `measure(trial)` runs after each fit, in its process,
    and what it returns is in `Replicates.measured`. `on_records` sees the records as they arrive, in order.

    A fit that raises or gives NaN is listed in `Replicates.failures`. A mistake in the study raises
    `DeclarationError`, and the death of a worker `WorkerDied`.
    """
    n = study.require_size("n", n)
    job = validated(Job(study, settings.seed, contamination=contamination, measure=measure, level=level), n)
    records: list[Record] = []
    with Workers(settings) as workers:
        for chunk in workers.run(job, n, indices):
            records += chunk
            refuse_usage_errors(records, min(len(indices), _ENOUGH_USAGE_ERRORS))
            if on_records:
                on_records(chunk)
    if workers.serial_reason:
        warnings.warn(f"The replicates ran in one process: {workers.serial_reason}", stacklevel=2)
    return Replicates(n, indices, records)


def refuse_usage_errors(
    records: Sequence[Record], enough: int = _ENOUGH_USAGE_ERRORS, role: str = "fit"
) -> None:
    """A `TypeError`, a `NameError` or an unreadable output in each of the first fits is no finding."""
    if len(records) >= enough and all(record.is_usage_error for record in records[:enough]):
        failure = records[0].failure or ""
        if not failure.startswith("raised "):
            raise DeclarationError(failure if role == "fit" else f"In the {role}: {failure}")
        raise DeclarationError(
            f"{role} {failure}, and fails so in every replicate. It gets what simulate returns: as one "
            "argument, or unpacked if that is a tuple and it requires several."
        )
