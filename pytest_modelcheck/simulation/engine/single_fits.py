"""Fits one at a time in this process, each on fresh data and measured without its simulation."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np

from ...result import Result, Status
from ..adapters import as_fit
from ..error_text import describe
from .isolation import isolated
from .probes import mostly_waits, seconds_of
from .reading import record_of
from .sampler import Sampler, Stop
from .validation import ENOUGH_USAGE_ERRORS, refuse_usage_errors

Measured = TypeVar("Measured")

_MOST_ATTEMPTS = 32


class SingleFits:
    """`seconds` is the time on the clock of the latest fit, and `first_seconds` that of one at `n`."""

    def __init__(self, sampler: Sampler, n: int) -> None:
        self._sampler = sampler
        self.count = 0
        self.seconds = 0.0
        # The first fit pays for imports and caches, and shows up a fit that is declared wrongly.
        job = sampler.job(n)
        if (job.run_many(n, [0])[0].failure or "").startswith("raised "):
            refuse_usage_errors(job.run_many(n, range(ENOUGH_USAGE_ERRORS)))
        self.measure(n, lambda work: work())
        self.first_seconds = self.seconds

    def measure(self, n: int, probe: Callable[[Callable[[], object]], Measured]) -> Measured:
        """What the probe reads of one fit that works. A fit that gives up early would look cheap."""
        sampler = self._sampler
        for attempt in range(1, _MOST_ATTEMPTS + 1):
            replicate, self.count = self.count, self.count + 1
            outcome = self._attempt(n, replicate, probe)
            if isinstance(outcome, list):
                return outcome[0]
            if sampler.study.max_failure_rate**attempt < 1e-6:
                break
        message = f"the fit {outcome} at n = {n:,}\n{sampler.replay_line(n, replicate)}"
        raise Stop(Result(Status.failed, message, witness=sampler.witness(n, replicate), fits=self.count))

    def timed(self, n: int) -> tuple[float, bool]:
        """The time of the quickest of a few fits, and whether it mostly waits, so that the clock counts."""
        cpu, clock = map(min, zip(*(self.measure(n, seconds_of) for _ in range(3)), strict=True))
        waits = mostly_waits(cpu, clock)
        return clock if waits else cpu, waits

    def _attempt(
        self, n: int, replicate: int, probe: Callable[[Callable[[], object]], Measured]
    ) -> list[Measured] | str:
        job, outputs = self._sampler.job(n), []
        with isolated():
            data = job.draw(n, replicate)
            started = time.perf_counter()
            try:
                measured = probe(lambda: outputs.append(job.fit(data, n, replicate)))
            except (Exception, SystemExit) as error:
                return f"raised {describe(error)}"
            self.seconds = time.perf_counter() - started
            return "gave no finite estimate" if _is_void(outputs[0]) else [measured]


def _is_void(output: Any) -> bool:
    """Cost needs no estimate, so an output that cannot be read is no fault."""
    with suppress(Exception):
        estimate = record_of(as_fit(output), None, True).estimate
        return estimate is not None and not np.isfinite(estimate).any()
    return False
