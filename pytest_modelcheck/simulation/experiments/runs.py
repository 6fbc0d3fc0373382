"""Run the scenarios of an experiment, and keep every replicate."""

import os
import statistics
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from ...check import Context, Settings
from ...errors import DeclarationError, require_count
from ...progress import progress
from ..engine.cache.recorder import Recorder
from ..engine.cache.study_cache import StudyCache
from ..engine.driver import Driver
from ..engine.records import Record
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
    run = _Run(scenarios, settings, checkpoint)
    for scenario in scenarios:
        run.resume(scenario, count)
    try:
        with progress() as show:
            for number, scenario in enumerate(scenarios, 1):
                run.finish(scenario, count, show, f"scenario {number} of {len(scenarios)}")
    except KeyboardInterrupt:
        done = sum(len(scenario.records) for scenario in scenarios)
        print(f"Interrupted: returning {done:,} of {count * len(scenarios):,} replicates.", file=sys.stderr)
        return Experiment(scenarios, settings.seed, complete=False)
    except Exception as error:
        vars(error)["experiment"] = Experiment(scenarios, settings.seed, complete=False)
        error.add_note(f"In the scenario {scenario}. What had finished is in this exception's `experiment`.")
        if isinstance(error, WorkerDied):
            truth = f", truth={dict(error.point)}" if error.point else ""
            arguments = f"{error.n}, {error.replicate}, seed={settings.seed}{truth}"
            error.add_note(f"Replay it with its study.replay({arguments}).")
        raise
    for setback in run.setbacks:
        warnings.warn(setback, stacklevel=3)
    return Experiment(scenarios, settings.seed, complete=True)


class _Run:
    """`setbacks` holds, once each, what a user would not expect. None of them changes a number."""

    def __init__(
        self, scenarios: Sequence[Scenario], settings: Settings, checkpoint: str | os.PathLike[str] | None
    ) -> None:
        self.setbacks: dict[str, None] = {}
        self._settings, self._recorder = settings, Recorder()
        self._file = None
        if checkpoint is not None:
            self._file = Checkpoint(checkpoint, settings.seed, scenarios, self._recorder)
        self._caches = {}
        if settings.cache is not None:
            studies = {id(scenario.study): scenario.study for scenario in scenarios}
            self._caches = {
                key: StudyCache(settings.cache, each, self._recorder) for key, each in studies.items()
            }

    def resume(self, scenario: Scenario, count: int) -> None:
        """Take what the checkpoint holds. One replicate is fitted again, for what its key cannot see."""
        if self._file is None or not (saved := self._file.saved(scenario)).records:
            return
        index = next((k for k, record in enumerate(saved.records) if record.failure is None), 0)
        with self._driver_of(scenario) as (driver, arm):
            ((again,),) = driver.workers.run(driver.job(scenario.n, arm), scenario.n, [index])
        name = f"The checkpoint {str(self._file.path)!r}"
        if not again.repeats(saved.records[index]):
            raise DeclarationError(
                f"{name} holds other numbers for {scenario} than the study gives now, so its code or data "
                "have changed. Name another file, or delete this one."
            )
        if saved.is_outdated:
            self.setbacks[
                f"{name} is from before a change of code, data or libraries, so fits were redone"
            ] = None
            return
        if saved.doubt:
            self.setbacks[
                f"{name} was resumed, but a change in rare replicates would go unseen: {saved.doubt}"
            ] = None
        scenario.records, scenario.seconds_each = saved.records[:count], saved.seconds_each

    def finish(self, scenario: Scenario, count: int, show: Callable[[str], None], place: str) -> None:
        if len(scenario.records) >= count:
            return
        with self._driver_of(scenario) as (driver, arm):
            records = driver.records(scenario.n, arm)
            if cached := records[len(scenario.records) : count]:
                scenario.seconds_each = statistics.fmean(record.seconds for record in cached)
                self._keep(scenario, cached)
            records += scenario.records[len(records) :]
            clock = [(time.monotonic(), len(records))]
            refuse_usage_errors(records, min(count, ENOUGH_USAGE_ERRORS))
            for chunk in driver.extend(scenario.n, count, arm):
                refuse_usage_errors(records, min(count, ENOUGH_USAGE_ERRORS))
                clock.append((time.monotonic(), done := len(records)))
                # The first batch pays for imports, so it sets the pace only while it is alone.
                since, done_then = clock[1 if len(clock) > 2 else 0]
                scenario.seconds_each = (clock[-1][0] - since) / (done - done_then)
                self._keep(scenario, chunk)
                left = (count - done) * scenario.seconds_each
                show(f"{place}: {done:,} of {count:,} replicates, about {left:,.0f} s to go ({scenario})")

    def _keep(self, scenario: Scenario, records: list[Record]) -> None:
        scenario.records += records
        if self._file:
            self._file.save(scenario, len(records))

    @contextmanager
    def _driver_of(self, scenario: Scenario) -> Iterator[tuple[Driver, Arm]]:
        with Workers(self._settings) as workers:
            if self._file:
                workers.report_to(self._recorder)
            cache = self._caches.get(id(scenario.study))
            driver = Driver(scenario.study, Context(self._settings), workers, cache)
            yield driver, Arm(contamination=scenario.contamination, measure=prediction_errors)
        if workers.serial_reason:
            self.setbacks[f"The replicates ran in one process: {workers.serial_reason}"] = None
        if driver.uncached_reason:
            self.setbacks[f"The replicates were not cached: {driver.uncached_reason}"] = None
