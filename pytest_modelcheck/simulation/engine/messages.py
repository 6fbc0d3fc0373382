"""The words for what the engine finds by itself: failed fits, warnings, and a lack of time."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...check import Settings
from ...result import Result, Status
from ..values import Flags
from .records import Record
from .store import Arm

_MOST_WARNINGS_KEPT = 10


@dataclass(frozen=True)
class FitAddress:
    """Where to find one fit again."""

    settings: Settings
    n: int
    replicate: int
    arm: Arm

    @property
    def witness(self) -> dict[str, Any]:
        """The arguments of `Study.replay` and `Study.data`."""
        return {"n": self.n, "replicate": self.replicate, "seed": self.settings.seed}

    @property
    def replay_line(self) -> str:
        settings, n, replicate, arm = self.settings, self.n, self.replicate, self.arm
        if settings.nodeid is not None:
            seed = f" --modelcheck-seed={settings.seed}" if settings.seed else ""
            is_plain = not set(settings.nodeid) & set('$"\\!`')  # double quotes work in Windows shells too
            test = f'"{settings.nodeid}"' if is_plain else shlex.quote(settings.nodeid)
            return f"replay one fit: pytest --modelcheck {test} --modelcheck-replay={n}:{replicate}{seed}"
        study = "study" if arm.rival is None else "study.with_fit(rival)"
        extras = f", seed={settings.seed}" if settings.seed else ""
        extras += "" if arm.contamination is None else ", contamination=contamination"
        return f"replay one fit: {study}.replay({n}, {replicate}{extras})"


def failed_fits(first: FitAddress, reason: str, ok: Flags, allowed: float) -> Result:
    """More fits failed than the study allows. `reason` is that of the first."""
    who = "the fit" if first.arm.rival is None else "the rival"
    data = "" if first.arm.contamination is None else " on contaminated data"
    lines = [
        f"{who} {reason}",
        f"{(~ok).sum():,} of {len(ok):,} fits failed{data} at n = {first.n:,}, "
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


def fits_to_pass(more: int, seconds: float) -> str:
    return f"a pass needs at least {more:,} more fits{_about(seconds)}"


def hopeless(so_far: Result, pace: float) -> Result:
    lines = [
        f"no verdict is possible within the time limit: a fit takes {pace:.2g} s",
        so_far.message,
        "allow longer with check.timeout(seconds) or --modelcheck-timeout, or add workers",
    ]
    return replace(so_far, message="\n".join(lines))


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


def _about(seconds: float) -> str:
    return f", about {seconds:,.0f} s" if seconds >= 1 else ""
