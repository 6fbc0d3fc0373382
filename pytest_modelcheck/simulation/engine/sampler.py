"""The fits of one check: it asks for them, and failed ones are never dropped in silence."""

import math
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...check import Context
from ...errors import DeclarationError, suggest
from ...result import Result, Status
from ..data.contents import arrays_in
from ..decision.rule import LEAST_FITS, LOOKS, SURPRISE, clopper_pearson, share_evidence
from ..declaration import LARGEST_N, StudyDeclaration
from ..values import Flags, Floats
from . import messages
from .driver import Driver
from .job import Job, isolated
from .measurements import Measurements, Reader, places, truths
from .records import Record, Replicates
from .store import Arm
from .validation import refuse_usage_errors, require_distinct
from .workers import Workers

PLAIN = Arm()
_HOPELESS = 3  # times the seconds left: a busy machine can misjudge the pace by less than that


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
        return truths(self.replicates)[self.ok][:, places(self.names, self.replicates.names)]


@dataclass(frozen=True)
class Workload:
    """The fewest fits on which a check can pass, and how to ask less of a slow fit."""

    fits: int = LEAST_FITS
    cheaper: str = ""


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
        self.study, self.context = study, context
        self._driver = Driver(study, context, workers)
        self.store = self._driver
        self.so_far: Callable[[], Result] | None = None  # set by the check, as evidence comes in
        self._workers, self._parameters, self._show = workers, parameters, show
        self._used: dict[Hashable, list[Record]] = {}
        self._read: dict[Hashable, tuple[int, Reader, Arm, Flags]] = {}
        self._workload = workload
        self._latest: tuple[Hashable, Sample] | None = None
        self._waiting_for = ""

    @property
    def fits(self) -> int:
        return sum(map(len, self._used.values()))

    def job(self, n: int, arm: Arm = PLAIN) -> Job:
        return self._driver.job(n, arm)

    def sample(self, n: int, count: int, read: Reader, arm: Arm = PLAIN) -> Sample:
        """Raises `Stop` if more fits fail than the study allows."""
        if self._latest is None or self._latest[0] != (n, count, read, arm.key):
            self._latest = None  # so that two large samples are not held at once
            self._latest = (n, count, read, arm.key), self._sample(n, count, read, arm)
        return self._latest[1]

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
        if (n, arm.key) not in self._read and arm.rival is None:
            require_distinct(self.job(n, arm), replicates)
        self._read[n, arm.key] = n, read, arm, ok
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
        return Replicates(n, range(count), records[:count])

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
        for place, (n, read, arm, ok) in enumerate(list(self._read.values()) if allowed else ()):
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
        """What has been shown, when time runs out."""
        result = self.so_far() if self.so_far else Result(Status.inconclusive, "")
        if result.message:
            return messages.with_lines(result, self._waiting_for)
        return messages.with_lines(result, self._waiting_for, self._needs(), self._workload.cheaper)

    def finished(self, result: Result) -> Result:
        """The result with what the engine adds: its count of fits, failed fits, warnings and where it ran."""
        records = [record for used in self._used.values() for record in used]
        failed = sum(int((~ok).sum()) for *_, ok in self._read.values())
        result = messages.with_tally(result, records, failed, self.study.max_failure_rate)
        reason = self._workers.serial_reason
        return messages.with_lines(result, f"ran in one process: {reason}" if reason else "")

    def replay_line(self, n: int, replicate: int, arm: Arm = PLAIN) -> str:
        return self._address(n, replicate, arm).replay_line

    def witness(self, n: int, replicate: int) -> dict[str, Any]:
        """The arguments of `Study.replay` and `Study.data`."""
        return self._address(n, replicate, PLAIN).witness

    def _address(self, n: int, replicate: int, arm: Arm) -> messages.FitAddress:
        return messages.FitAddress(self.context.settings, n, replicate, arm)

    def _count(self, records: list[Record], n: int, arm: Arm) -> None:
        if not arm.ideal and len(records) > len(self._used.get((n, arm.key), ())):
            self._used[n, arm.key] = records

    def _fit(self, records: list[Record], n: int, count: int, arm: Arm) -> None:
        start = len(records)
        self._waiting_for = messages.next_look(count - start, n)
        started, pace = time.monotonic(), math.inf
        for chunk in self._driver.extend(n, count, arm):
            done = len(records)
            self._refuse_usage_errors(records, arm)
            self._count(records[:], n, arm)
            self._show(f"n = {n:,}: {done:,} of {count:,} fits")
            # The quickest fit, since the first may pay for imports and a busy machine slows any of them.
            pace = min([pace, *(record.seconds for record in chunk if record.failure is None)])
            ahead = (count - done) * (time.monotonic() - started) / (done - start)
            self._waiting_for = messages.next_look(count - done, n, ahead)
            if done < count:
                self._keep_to_time(
                    records, count - done, pace if done - start > 1 and pace < math.inf else 0, arm
                )
        self._waiting_for = ""

    def _keep_to_time(self, records: list[Record], more: int, pace: float, arm: Arm) -> None:
        """Stop now if waiting for the time limit would show nothing more."""
        left = max(self.context.seconds_left, 0)
        affordable = left * self._workers.count / pace if pace else math.inf
        if more > affordable and not (arm.ideal or self.study.max_failure_rate):  # noqa: SIM102
            if any(record.failure and not record.is_usage_error for record in records):
                raise FitFailed
        to_pass = self._workload.fits - self.fits
        # Fewer than the least fits would not even show a looser claim.
        if to_pass > _HOPELESS * affordable and LEAST_FITS - self.fits > affordable:
            self._waiting_for = ""
        elif more <= _HOPELESS * affordable:
            return
        raise Stop(messages.hopeless(self.interim(), pace))

    def _needs(self) -> str:
        times = [record.seconds for used in self._used.values() for record in used]
        if (more := self._workload.fits - len(times)) <= 0:
            return ""
        seconds = more * float(np.median(times or [0])) / self._workers.count
        return messages.fits_to_pass(more, seconds)

    def _refuse_usage_errors(self, records: list[Record], arm: Arm) -> None:
        # A fit that has worked on other data is declared rightly, so its TypeError here is a finding.
        worked = any(used[0].failure is None for used in self._used.values())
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
