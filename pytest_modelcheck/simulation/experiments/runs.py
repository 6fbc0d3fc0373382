"""Run the scenarios of an experiment, and keep every replicate."""

import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from ...check import Context, Settings
from ...errors import DeclarationError, require_count
from ...progress import progress
from ..engine.driver import Driver
from ..engine.store import Arm
from ..engine.validation import ENOUGH_USAGE_ERRORS, refuse_usage_errors
from ..engine.workers import WorkerDied, Workers
from .checkpoint import Checkpoint
from .experiment import Experiment
from .prediction import prediction_errors
from .scenario import Scenario

MOST_REPLICATES = 10**7


def run_scenarios(
    scenarios: Sequence[Scenario],
    replicates: int,
    settings: Settings,
    checkpoint: str | os.PathLike[str] | None = None,
) -> Experiment:
    count = require_count("replicates", replicates, at_least=2, at_most=MOST_REPLICATES)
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
    if len(scenario.records) >= count:
        return
    clock = [(time.monotonic(), len(scenario.records))]
    with _driver_of(scenario, settings) as (driver, arm):
        records = driver.records(scenario.n, arm)
        records += scenario.records
        for chunk in driver.extend(scenario.n, count, arm):
            refuse_usage_errors(records, min(count, ENOUGH_USAGE_ERRORS))
            scenario.records += chunk
            done = len(scenario.records)
            clock.append((time.monotonic(), done))
            # The first batch pays for imports, so it sets the pace only while it is alone.
            since, done_then = clock[1 if len(clock) > 2 else 0]
            scenario.seconds_each = (clock[-1][0] - since) / (done - done_then)
            if file:
                file.save(scenario, len(chunk))
            left = (count - done) * scenario.seconds_each
            show(f"{place}: {done:,} of {count:,} replicates, about {left:,.0f} s to go ({scenario})")


@contextmanager
def _driver_of(scenario: Scenario, settings: Settings) -> Iterator[tuple[Driver, Arm]]:
    with Workers(settings) as workers:
        arm = Arm(contamination=scenario.contamination, measure=prediction_errors)
        yield Driver(scenario.study, Context(settings), workers), arm
    if workers.serial_reason:
        warnings.warn(f"The replicates ran in one process: {workers.serial_reason}", stacklevel=2)


def _refuse_stale(scenarios: Sequence[Scenario], settings: Settings, file: Checkpoint) -> None:
    """Fit one saved replicate of each scenario again, so that old and new code do not mix in one table."""
    for scenario in scenarios:
        if scenario.records:
            index = next((k for k, record in enumerate(scenario.records) if record.failure is None), 0)
            with _driver_of(scenario, settings) as (driver, arm):
                ((again,),) = driver.workers.run(driver.job(scenario.n, arm), scenario.n, [index])
            if not again.repeats(scenario.records[index]):
                raise DeclarationError(
                    f"The checkpoint {str(file.path)!r} holds other numbers for {scenario} than the study "
                    "gives now, so its code or data have changed. Name another file, or delete this one."
                )
