"""Run a study, or a grid of them, and keep every replicate."""

import os
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

from ...check import Settings
from ...errors import DeclarationError, require_count
from ...progress import progress
from ..engine.records import Record, Replicates
from ..engine.replicates import run_replicates
from ..engine.workers import WorkerDied
from ..study import Study
from .checkpoint import Checkpoint
from .experiment import Experiment
from .grid import scenarios_of
from .prediction import prediction_errors
from .scenario import Scenario

MOST_REPLICATES = 10**7


def run_study(
    study: Study, *, sizes: Sequence[int], replicates: int, seed: int, workers: int | None
) -> Experiment:
    return sweep(study, sizes=sizes, replicates=replicates, seed=seed, workers=workers)


def sweep(
    make_study: Study | Callable[..., Study],
    *,
    replicates: int,
    sizes: Sequence[int] | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    **grid: Any,
) -> Experiment:
    """Run `make_study(**scenario)` for every combination of the grid's values, and return every replicate.

    An axis is a list of values, or a dict of them by label. The axes `fit=` (rival methods) and
    `contamination=` need no argument in `make_study`, which may then be a `Study` itself. Replicate i draws
    the same random numbers in every scenario of one size, so comparisons are paired.

    Ctrl-C returns what has finished. With `checkpoint`, replicates go to that file as they finish, and the
    same call takes up where it stopped.
    """
    settings = Settings(seed=seed, workers=workers, scheduler=scheduler)
    count = require_count("replicates", replicates, at_least=2, at_most=MOST_REPLICATES)
    scenarios = scenarios_of(make_study, grid, sizes)
    file = None if checkpoint is None else Checkpoint(checkpoint, settings.seed)
    if file:
        file.load(scenarios, count)
        _refuse_stale(scenarios, settings, file)
    try:
        with progress() as show:
            for number, scenario in enumerate(scenarios, 1):
                _finish(scenario, count, settings, file, show, f"scenario {number} of {len(scenarios)}")
    except KeyboardInterrupt:
        done = sum(len(scenario.records) for scenario in scenarios)
        print(f"Interrupted: returning {done:,} of {count * len(scenarios):,} replicates.", file=sys.stderr)
        return Experiment(scenarios, settings.seed, complete=False)
    except Exception as error:
        vars(error)["experiment"] = Experiment(scenarios, settings.seed, complete=False)
        error.add_note(f"In the scenario {scenario}. What had finished is in this exception's `experiment`.")
        if isinstance(error, WorkerDied):
            error.add_note(
                f"Replay it with its study.replay({error.n}, {error.replicate}, seed={settings.seed})."
            )
        raise
    return Experiment(scenarios, settings.seed, complete=True)


def _finish(
    scenario: Scenario,
    count: int,
    settings: Settings,
    file: Checkpoint | None,
    show: Callable[[str], None],
    place: str,
) -> None:
    clock: list[tuple[float, int]] = [(time.monotonic(), len(scenario.records))]

    def keep(records: list[Record]) -> None:
        scenario.records += records
        done = len(scenario.records)
        clock.append((time.monotonic(), done))
        # The first batch pays for imports, so it sets the pace only while it is alone.
        since, done_then = clock[1 if len(clock) > 2 else 0]
        scenario.seconds_each = (clock[-1][0] - since) / (done - done_then)
        if file:
            file.save(scenario, len(records))
        left = (count - done) * scenario.seconds_each
        show(f"{place}: {done:,} of {count:,} replicates, about {left:,.0f} s to go ({scenario})")

    if len(scenario.records) < count:
        _simulate(scenario, range(len(scenario.records), count), settings, keep)


def _simulate(
    scenario: Scenario,
    indices: Sequence[int],
    settings: Settings,
    keep: Callable[[list[Record]], None] | None,
) -> Replicates:
    return run_replicates(
        scenario.study,
        scenario.n,
        indices,
        settings,
        measure=prediction_errors,
        contamination=scenario.contamination,
        on_records=keep,
    )


def _refuse_stale(scenarios: Sequence[Scenario], settings: Settings, file: Checkpoint) -> None:
    """Fit one saved replicate of each scenario again, lest old and new code be mixed in one table."""
    for scenario in scenarios:
        if scenario.records:
            index = next((k for k, record in enumerate(scenario.records) if record.failure is None), 0)
            if not _simulate(scenario, [index], settings, None).records[0].repeats(scenario.records[index]):
                raise DeclarationError(
                    f"The checkpoint {str(file.path)!r} holds other numbers for {scenario} than the study "
                    "gives now, so its code or data have changed. Name another file, or delete this one."
                )
