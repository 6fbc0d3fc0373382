"""The one implementation behind the decorators, the fixture and `mc.run`."""

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .check import SUBJECT_OF_STAGE, Check, Context, Settings, Subject, cache_folder, missing_parentheses
from .defaults import standard_checks
from .errors import DeclarationError
from .result import Result, Results, Status
from .time_limit import OutOfTime, within


def run(
    subject: Subject,
    *checks: Check,
    seed: int = 0,
    workers: int | None = None,
    timeout: float = 300,
    scheduler: str | None = None,
    cache: str | os.PathLike[str] | None = None,
) -> Results:
    """Run checks on a `Model` or a `Study`, or its standard set if none is named.

    Parameters
    ----------
    subject : Model or Study
        What is checked.
    *checks : Check
        The claims about it. The checks of a study share their fits.
    seed : int
        The seed of every search and simulation.
    workers : int, optional
        Processes for a simulation. By default, as many as repay their start. The numbers do not depend on it.
    timeout : float
        The time limit of each check, in seconds.
    scheduler : str, optional
        The address of a Dask scheduler to simulate on.
    cache : path, optional
        A folder that keeps replicates, so that an unchanged study is not fitted again.

    Returns
    -------
    Results
        Truthy only when all are green, so `assert mc.run(...)` is a gate.

    Examples
    --------
    >>> demand = mc.Model(lambda price, slope: 100 - slope * price, price=(0, 20), slope=(1, 4))
    >>> bool(mc.run(demand, mc.decreasing("price"), mc.positive()))
    True
    """
    settings = Settings(
        seed=seed, workers=workers, timeout=timeout, scheduler=scheduler, cache=cache_folder(cache)
    )
    shared: dict[Any, Any] = {}
    return Results(run_check(subject, check, settings, shared) for check in checks_for(subject, checks))


def checks_for(subject: object, checks: Sequence[object]) -> list[Check]:
    """The checks to run on this subject, refused as a whole before any of them starts."""
    if not isinstance(subject, Subject):
        raise DeclarationError(
            f"The subject must be an mc.Model or an mc.Study, not {subject!r}. "
            "Write mc.Model(function, argument=(low, high)) or mc.Study(simulate, fit)."
        )
    valid = [require_check(check) for check in checks]
    for check in valid:
        if check.stage != subject.stage:
            raise DeclarationError(
                f"{check.id} checks an mc.{SUBJECT_OF_STAGE[check.stage]}, but the subject is an "
                f"mc.{SUBJECT_OF_STAGE[subject.stage]}. Move it to a test that returns the right subject."
            )
    return valid or standard_checks(subject)


def require_check(candidate: object) -> Check:
    if isinstance(candidate, Check):
        return candidate
    if isinstance(candidate, type) and issubclass(candidate, Check):
        raise missing_parentheses(candidate)
    remedy = "Unpack it with *." if isinstance(candidate, list | tuple) else "A check is like mc.finite()."
    raise DeclarationError(f"{candidate!r} is not a check. {remedy}")


def run_check(subject: Subject, check: Check, settings: Settings, shared: dict[Any, Any]) -> Result:
    """Run one check under its time limit."""
    seconds = check.time_limit or settings.timeout
    started = time.monotonic()
    context = Context(settings, started + seconds, shared)
    try:
        if settings.replay is not None:
            result = check.evaluate(subject, context)  # a debugger may sit here for as long as it likes
        else:
            result = within(seconds, lambda: check.evaluate(subject, context))
    except OutOfTime:
        result = _timed_out(context, seconds)
    if check.known_fault is not None and result.status is Status.passed:
        finding = f"passed, but is marked as a known fault ({check.known_fault}): remove its xfail"
        result = replace(result, message=f"{finding}\n{result.message}")
    return replace(result, check=check.id, known_fault=check.known_fault, seconds=time.monotonic() - started)


def _timed_out(context: Context, seconds: float) -> Result:
    so_far = context.interim() if context.interim else Result(Status.inconclusive, "")
    lines = [
        f"no verdict within the time limit of {seconds:g} s",
        so_far.message,
        "allow longer with check.timeout(seconds) or --modelcheck-timeout",
    ]
    return replace(so_far, status=Status.inconclusive, proved=False, message="\n".join(filter(None, lines)))
