"""The words for what the engine finds by itself: failed fits, warnings, and a lack of time."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...check import Settings
from ...result import Result, Status
from ..data.truths import Point, point_text
from ..values import Flags
from .forecast import Forecast
from .records import Record
from .store import Arm

KEPT = "the fits so far are in the cache, and the next run goes on from there"
_MOST_WARNINGS_KEPT = 10


@dataclass(frozen=True)
class FitAddress:
    """Where to find one fit again."""

    settings: Settings
    n: int
    replicate: int
    arm: Arm
    point: Point

    @property
    def witness(self) -> dict[str, Any]:
        """The arguments of `Study.replay` and `Study.data`."""
        truth = {"truth": dict(self.point)} if self.point else {}
        return {"n": self.n, "replicate": self.replicate, "seed": self.settings.seed, **truth}

    @property
    def replay_line(self) -> str:
        settings, n, replicate, arm = self.settings, self.n, self.replicate, self.arm
        if settings.nodeid is not None:
            seed = f" --modelcheck-seed={settings.seed}" if settings.seed else ""
            option = f"--modelcheck-replay={n}:{replicate}"
            option = _quoted(f"{option}:{dict(self.point)}") if self.point else option
            return f"replay one fit: pytest --modelcheck {_quoted(settings.nodeid)} {option}{seed}"
        study = "study" if arm.rival is None else "study.with_fit(rival)"
        extras = f", seed={settings.seed}" if settings.seed else ""
        extras += f", truth={dict(self.point)}" if self.point else ""
        extras += "" if arm.contamination is None else ", contamination=contamination"
        return f"replay one fit: {study}.replay({n}, {replicate}{extras})"


def failed_fits(first: FitAddress, reason: str, ok: Flags, allowed: float) -> Result:
    """More fits failed than the study allows. `reason` is that of the first."""
    who = "the fit" if first.arm.rival is None else "the rival"
    data = "" if first.arm.contamination is None else " on contaminated data"
    truth = f" where {point_text(first.point)}" if first.point else ""
    lines = [
        f"{who} {reason}",
        f"{(~ok).sum():,} of {len(ok):,} fits failed{data} at n = {first.n:,}{truth}, "
        f"the first in replicate {first.replicate}",
        first.replay_line,
        f"that is more than max_failure_rate={allowed:g} allows"
        if allowed
        else "if some failures are acceptable, state their share with Study(..., max_failure_rate=...)",
    ]
    # A rival's crash says nothing about the study's own fit.
    status = Status.failed if first.arm.rival is None else Status.inconclusive
    return Result(status, "\n".join(lines), witness=first.witness)


def undecided_failure_rate(failed: Flags, n: int, allowed: float, shown: float) -> Result:
    message = (
        f"cannot tell whether fits fail more often than max_failure_rate={allowed:g} allows\n"
        f"{failed.sum():,} of {len(failed):,} failed at n = {n:,}; "
        f"max_failure_rate={1.05 * shown:.2g} could be shown now"
    )
    return Result(Status.inconclusive, message)


def next_look(more: int, n: int, seconds: float = 0) -> str:
    return f"the next look needs {more:,} more fits at n = {n:,}{_about(seconds)}"


def progress_line(n: int, done: int, count: int, forecast: Forecast | None) -> str:
    line = f"n = {n:,}: {done:,} of {count:,} fits"
    return f"{line}; {_typically(forecast)}" if forecast else line


def with_forecast(result: Result, forecast: Forecast, looser: str, cheaper: str) -> Result:
    advice = f"{looser} is a looser claim that would fit the time limit" if looser else cheaper
    details = {**result.details, "forecast": forecast._asdict()}
    return replace(with_lines(result, _typically(forecast), advice), details=details)


def out_of_reach(so_far: Result, pace: float, *, has_looked: bool) -> Result:
    finding = "no gross fault, but no pass is likely" if has_looked else "no verdict is possible"
    lines = [
        f"{finding} within the time limit: a fit takes {pace:.2g} s",
        so_far.message,
        "allow longer with check.timeout(seconds) or --modelcheck-timeout, add workers, "
        "or spread the fits over several runs with --modelcheck-cache",
    ]
    return replace(so_far, status=Status.inconclusive, message="\n".join(filter(None, lines)))


def with_setbacks(result: Result, serial_reason: str | None, uncached_reason: str | None) -> Result:
    serial = f"ran in one process: {serial_reason}" if serial_reason else ""
    return with_lines(result, f"not cached: {uncached_reason}" if uncached_reason else "", serial)


def with_lines(result: Result, *lines: str) -> Result:
    return replace(result, message="\n".join(filter(None, [result.message, *lines])))


def with_tally(result: Result, records: Sequence[Record], failed: int, allowed: float) -> Result:
    """The result with its count of fits, and a line each on failed fits and warnings."""
    lines, fits = [], len(records)
    if failed and allowed and result.witness is None:
        lines.append(f"{failed:,} of {fits:,} fits failed, under max_failure_rate")
    raised = [record.warnings for record in records if record.warnings]
    warned = Counter(text for texts in raised for text in texts).most_common(_MOST_WARNINGS_KEPT)
    if warned:
        lines.append(f"{len(raised):,} of {fits:,} fits warned, most often {warned[0][0]}")
    details = {**result.details, "failed_fits": failed, "warnings": dict(warned)}
    return replace(with_lines(result, *lines), fits=result.fits or fits, details=details)


def _quoted(argument: str) -> str:
    """Double quotes where they suffice, since they work in Windows shells too."""
    return shlex.quote(argument) if set(argument) & set('$"\\!`') else f'"{argument}"'


def _typically(forecast: Forecast) -> str:
    time = _about(forecast.seconds)
    shared = f" on {forecast.workers} workers" if time and forecast.workers > 1 else ""
    return f"a pass typically takes {forecast.fits:,} fits{time}{shared}"


def _about(seconds: float) -> str:
    if seconds >= 120:
        return f", about {seconds / 60:,.0f} minutes"
    return f", about {seconds:,.0f} s" if seconds >= 1 else ""
