"""The fits of one check: it asks for them, and failed ones are never dropped in silence."""

import copy
import math
import time
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from ...check import Context
from ...errors import DeclarationError, suggest
from ...result import Result, Status
from ..data.contents import arrays_in
from ..data.truths import Point
from ..decision.rule import LEAST_FITS, LOOKS, SURPRISE, clopper_pearson, share_evidence
from ..declaration import LARGEST_N, StudyDeclaration
from ..values import Flags, Floats
from . import messages
from .driver import Driver
from .forecast import Budget
from .forecast import Workload as Workload
from .isolation import isolated
from .job import Job
from .measurements import Measurements, Reader, estimates, places, truths
from .records import Record, Replicates
from .store import Arm, cache_of
from .validation import refuse_usage_errors, require_distinct
from .workers import Workers

PLAIN = Arm()


class Stop(Exception):
    """The check ends here, with this result."""

    def __init__(self, result: Result) -> None:
        self.result = result


class FitFailed(Exception):
    """A fit has failed, which settles the check, and there is no time to finish the look."""


@dataclass(frozen=True)
class Sample:
    """The chosen parameters of the first replicates at one size. `ok` marks the fits that did not fail."""

    names: tuple[str, ...]
    rows: Floats
    ok: Flags
    replicates: Replicates

    @property
    def values(self) -> Floats:
        return self.rows if self.ok.all() else self.rows[self.ok]

    @property
    def truth(self) -> Floats:
        """A row for each row of `values`."""
        truth, columns = truths(self.replicates), places(self.names, self.replicates.names)
        if truth.strides[0] == 0:  # a fixed truth stays one row, repeated
            return np.broadcast_to(truth[0, columns], (int(self.ok.sum()), len(columns)))
        return truth[:, columns][self.ok]


class _Reading(NamedTuple):
    """The latest sample of one series, but for its numbers."""

    sampler: "Sampler"
    n: int
    read: Reader
    arm: Arm
    ok: Flags


@dataclass
class _Progress:
    """What the samplers of one check, one for each truth, have in common. The dicts are by series."""

    used: dict[Hashable, list[Record]] = field(default_factory=dict)
    cached: dict[Hashable, int] = field(default_factory=dict)
    readings: dict[Hashable, _Reading] = field(default_factory=dict)
    latest: tuple[Hashable, Sample] | None = None
    waiting_for: str = ""


class Sampler:
    """Gives a check replicates 0 to count - 1 at any size, whoever fitted them first."""

    def __init__(
        self,
        study: StudyDeclaration,
        context: Context,
        workers: Workers,
        parameters: Sequence[str | int] | None,
        show: Callable[[str], None],
        workload: Workload,
    ) -> None:
        self.context = context
        driver = Driver(study, context, workers, cache_of(study, context))
        self._driver = driver.at(context.settings.replay_truth)
        self._workers, self._parameters, self._show = workers, parameters, show
        self._budget = Budget(workload, context)
        self._progress = _Progress()
        self._pinned: dict[Point, Self] = {}
        self._is_part = False
        self.so_far: Callable[[], Result] | None = None  # set by the check, as evidence comes in
        self.suspects_a_fault = False  # and this, when it points to a fault that more fits would confirm

    @property
    def study(self) -> StudyDeclaration:
        return self._driver.study

    @property
    def fits(self) -> int:
        return sum(map(len, self._progress.used.values()))

    def at(self, point: Point) -> Self:
        """The sampler of one truth of the study's ranges. Its fits and its time count for this check."""
        if point and point not in self._pinned:
            pinned = self._pinned[point] = copy.copy(self)
            pinned._driver, pinned._pinned = self._driver.at(point), {}
            pinned.so_far, pinned.suspects_a_fault, pinned._is_part = None, False, True
        return self._pinned[point] if point else self

    def expect(self, fits: int) -> None:
        """Replace the typical count of a pass, once the check knows better. One truth of many does not."""
        if not self._is_part:
            self._budget.workload = replace(self._budget.workload, typical=fits)

    def job(self, n: int, arm: Arm = PLAIN) -> Job:
        return self._driver.job(n, arm)

    def sample(self, n: int, count: int, read: Reader, arm: Arm = PLAIN) -> Sample:
        """Raises `Stop` if more fits fail than the study allows."""
        progress, request = self._progress, (self._series(n, arm), count, read)
        if progress.latest is None or progress.latest[0] != request:
            progress.latest = None  # so that two large samples are not held at once
            progress.latest = request, self._sample(n, count, read, arm)
        return progress.latest[1]

    def _sample(self, n: int, count: int, read: Reader, arm: Arm) -> Sample:
        try:
            replicates = self.replicates(n, count, arm)
        except FitFailed:
            replicates = self.replicates(n, count := len(self._driver.records(n, arm)), arm)
        if any(record.failure is None for record in replicates.records):
            measured = self._chosen(read(replicates))
        else:
            measured = Measurements(("estimate",), np.full((count, 1), np.nan))
        ok = np.asarray(np.isfinite(measured.values).all(axis=1))
        sample = Sample(measured.names, measured.values, ok, replicates)
        if self._series(n, arm) not in self._progress.readings and arm.rival is None:
            require_distinct(self.job(n, arm), replicates)
        self._progress.readings[self._series(n, arm)] = _Reading(self, n, read, arm, ok)
        if not ok.all() and self._too_many_fail(ok):
            raise Stop(self._failure(sample, measured.missing, arm))
        return sample

    def replicates(self, n: int, count: int, arm: Arm = PLAIN) -> Replicates:
        """The fits as they are, failed or not."""
        records = self._driver.records(n, arm)
        if len(records) < count:
            self._fit(records, n, count, arm)
        self._refuse_usage_errors(records, arm)
        self._count(records[:count], n, arm)
        replicates = Replicates(n, range(count), records[:count])
        if self._parameters and replicates.unmatched:
            with suppress(DeclarationError):  # they may name p-values, or be refused for that mismatch
                replicates.judged = set(self._chosen(estimates(replicates)).names)
        return replicates

    def first(self, n: int, arm: Arm = PLAIN) -> Record:
        """A fit that did not raise, if one comes early, to show what kind of thing the fits give."""
        records = (self.replicates(n, count, arm).records[-1] for count in range(1, LOOKS[0]))
        return next((record for record in records if record.failure is None), Record())

    def largest_size(self, n: int, most_bytes: float) -> int:
        """How far n can grow before it meets its cap, or one data set takes `most_bytes`."""
        cap = self.study.max_n or LARGEST_N
        if 2 * n > cap:
            return cap
        job = self.job(n, PLAIN)
        with isolated():
            small, large = (sum(part.nbytes for part in arrays_in(job.draw(size, 0))) for size in (n, 2 * n))
        if not 0 < small < large:
            return cap
        exponent = max(1, round(math.log2(large / small)))
        return min(cap, int(n * (most_bytes / small) ** (1 / exponent)))

    def require_few_failures(self) -> None:
        """Show that `max_failure_rate` holds, at the first size and at any other where a fit failed."""
        allowed = self.study.max_failure_rate
        readings = [each for each in self._progress.readings.values() if allowed and each.sampler is self]
        for place, (_, n, read, arm, ok) in enumerate(readings):
            if place > 0 and ok.all():
                continue
            for count in [len(ok), *(look for look in LOOKS if look > len(ok))]:
                failed = ~self.sample(n, count, read, arm).ok[:, None]
                evidence = share_evidence(("failed",), failed, allowed=(0, allowed), ideal=0)
                if evidence.inside.all():
                    break
            else:
                raise Stop(messages.undecided_failure_rate(failed, n, allowed, evidence.reach[1][0]))

    def interim(self) -> Result:
        """What has been shown, when time runs out. The outlook is given once, for all the truths."""
        return self._shown() if self._is_part else self._with_outlook(self._shown())

    def _shown(self) -> Result:
        return self.so_far() if self.so_far else Result(Status.inconclusive, "")

    def _with_outlook(self, result: Result) -> Result:
        result = messages.with_lines(result, self._progress.waiting_for)
        if (forecast := self._budget.forecast()) and forecast.fits > self.fits:
            looser, cheaper = self._budget.looser_claim(), self._budget.workload.cheaper
            result = messages.with_forecast(result, forecast, looser, cheaper)
        return messages.with_lines(result, messages.KEPT if self._driver.is_keeping else "")

    def finished(self, result: Result) -> Result:
        """The result with its count of fits, failed fits and warnings, and what the engine could not do."""
        progress = self._progress
        records = [record for used in progress.used.values() for record in used]
        failed = sum(int((~reading.ok).sum()) for reading in progress.readings.values())
        result = messages.with_tally(result, records, failed, self.study.max_failure_rate)
        result = messages.with_setbacks(result, self._workers.serial_reason, self._driver.uncached_reason)
        return replace(result, cached_fits=sum(progress.cached.values()))

    def replay_line(self, n: int, replicate: int, arm: Arm = PLAIN) -> str:
        return self._address(n, replicate, arm).replay_line

    def witness(self, n: int, replicate: int) -> dict[str, Any]:
        """The arguments of `Study.replay` and `Study.data`."""
        return self._address(n, replicate, PLAIN).witness

    def _address(self, n: int, replicate: int, arm: Arm) -> messages.FitAddress:
        return messages.FitAddress(self.context.settings, n, replicate, arm, self.study.point)

    def _series(self, n: int, arm: Arm) -> Hashable:
        return self.study.point, n, arm.key

    def _count(self, records: list[Record], n: int, arm: Arm) -> None:
        series = self._series(n, arm)
        if not arm.ideal and len(records) > len(self._progress.used.get(series, ())):
            self._progress.used[series] = (
                [replace(each, warnings=()) for each in records] if arm.probe else records
            )
            self._progress.cached[series] = min(len(records), self._driver.cached_count(n, arm))

    def _fit(self, records: list[Record], n: int, count: int, arm: Arm) -> None:
        start, started = len(records), time.monotonic()
        self._count(records[:], n, arm)
        self._progress.waiting_for = messages.next_look(count - start, n)
        self._keep_to_time(records, count - start, arm)
        for chunk in self._driver.extend(n, count, arm):
            done = len(records)
            self._refuse_usage_errors(records, arm)
            self._count(records[:], n, arm)
            if not arm.ideal:
                self._observe(chunk)
            self._show(messages.progress_line(n, done, count, self._budget.forecast()))
            ahead = (count - done) * (time.monotonic() - started) / (done - start)
            self._progress.waiting_for = messages.next_look(count - done, n, ahead)
            if done < count:
                self._keep_to_time(records, count - done, arm)
        self._progress.waiting_for = ""

    def _observe(self, chunk: list[Record]) -> None:
        seconds = max(min(record.seconds for record in chunk), self._workers.latest_pace)
        # A fit that fails may do so at once, so it cannot lower the pace.
        is_timed = any(record.failure is None for record in chunk)
        if is_timed or self._budget.forecast():
            self._budget.observe(seconds if is_timed else self._budget.pace, self._workers.count)

    def _keep_to_time(self, records: list[Record], more: int, arm: Arm) -> None:
        """Stop now if waiting for the time limit would show nothing more, and fill no cache."""
        if arm.ideal:  # it fits nothing
            return
        budget = self._budget
        if self.suspects_a_fault:
            goes_on = True
        elif budget.pass_is_out_of_reach(self.fits):
            is_first = self.so_far is None and self.fits < LEAST_FITS
            goes_on = budget.may_look_for_a_gross_fault(self.fits, more, is_first=is_first)
        else:
            goes_on = not budget.look_is_hopeless(more)
        is_cut_short = not goes_on or more > budget.affordable()
        if is_cut_short and not self.study.max_failure_rate and any(map(_is_a_finding, records)):
            raise FitFailed
        if not (goes_on or self._driver.is_keeping):
            if budget.pass_is_out_of_reach(self.fits):
                self._progress.waiting_for = ""
            so_far = self._with_outlook(self._shown())
            raise Stop(messages.out_of_reach(so_far, budget.pace, has_looked=self.so_far is not None))

    def _refuse_usage_errors(self, records: list[Record], arm: Arm) -> None:
        # A fit that has worked on other data is declared rightly, so its TypeError here is a finding.
        worked = any(used[0].failure is None for used in self._progress.used.values())
        if arm.rival is not None or not (worked or arm.ideal):
            refuse_usage_errors(records, role="fit" if arm.rival is None else "rival")

    def _chosen(self, measured: Measurements) -> Measurements:
        if self._parameters is None:
            return measured
        columns = list(dict.fromkeys(k for each in self._parameters for k in _columns(each, measured.names)))
        names = tuple(measured.names[column] for column in columns)
        return measured._replace(names=names, values=measured.values[:, columns])

    def _too_many_fail(self, ok: Flags) -> bool:
        allowed = self.study.max_failure_rate
        if not allowed or ok.sum() < 2:
            return True
        return bool(clopper_pearson((~ok).sum(), len(ok), SURPRISE)[0] > allowed)

    def _failure(self, sample: Sample, missing: str, arm: Arm) -> Result:
        replicate, n = int(sample.ok.argmin()), sample.replicates.n
        name = sample.names[int(np.isfinite(sample.rows[replicate]).argmin())]
        reason = sample.replicates.failures.get(replicate) or missing.format(name)
        address = self._address(n, replicate, arm)
        return messages.failed_fits(address, reason, sample.ok, self.study.max_failure_rate)


def _is_a_finding(record: Record) -> bool:
    return record.failure is not None and not record.is_usage_error


def _columns(parameter: str | int, names: tuple[str, ...]) -> list[int]:
    """Where a parameter is: by its place, its label, or the name of its whole array."""
    if isinstance(parameter, int):
        found = [parameter % len(names)] if -len(names) <= parameter < len(names) else []
    else:
        found = [k for k, name in enumerate(names) if name == parameter or name.startswith(f"{parameter}[")]
    if not found:
        raise DeclarationError(
            f"parameters= names {parameter!r}, which is not among the fit's. {suggest(parameter, names)}"
        )
    return found
