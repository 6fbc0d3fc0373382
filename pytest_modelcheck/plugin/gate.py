"""A run with --modelcheck: run each item's checks, and put what they showed on its reports."""

import json
import os
import sys
from collections import Counter
from collections.abc import Callable, Generator, Hashable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from typing import Any

import pytest

from ..check import Check, Settings, Subject
from ..errors import DeclarationError
from ..progress import shown_on
from ..report.records import Entry
from ..report.text import explanation, finding, result_text
from ..result import Result, Results, Status
from ..runner import checks_for, run_check
from .items import PLAN, adopt, checks_of, command_line_id
from .options import on_inconclusive, report_paths, settings_of
from .reports import begin_reports
from .summary import ATTACHMENT, Summary
from .usage_errors import nothing_to_check
from .watchdog import Watchdog

__tracebackhide__ = True


@dataclass
class _Attempt:
    """What has happened in one run of an item."""

    has_fixture: bool = False
    called: bool = False
    results: list[Result] = field(default_factory=list)
    reported: int = 0


_ATTEMPT = pytest.StashKey[_Attempt]()
_ORDER = pytest.StashKey[int]()


def open_gate(config: pytest.Config) -> "Gate":
    """Register the plugins of a --modelcheck run, refusing bad options before anything is collected."""
    is_worker = hasattr(config, "workerinput")
    try:
        settings = settings_of(config)
    except DeclarationError as error:
        raise pytest.UsageError(f"modelcheck: {error}") from None
    if not is_worker:
        begin_reports(config)

    cleanup = ExitStack()
    config.add_cleanup(cleanup.close)
    # A copy made now still reaches the terminal or the log once pytest captures the original.
    stderr = cleanup.enter_context(os.fdopen(os.dup(2), "w", errors="replace"))
    cleanup.enter_context(shown_on(stderr if sys.stderr.isatty() and not is_worker else None))
    watchdog = cleanup.enter_context(closing(Watchdog(stderr)))

    policy = on_inconclusive(config)
    gate = Gate(settings, watchdog, only_warns=policy == "warn")
    config.pluginmanager.register(gate, "modelcheck-gate")
    if not is_worker:
        config.pluginmanager.register(Summary(settings, report_paths(config), policy), "modelcheck-summary")
    return gate


class Gate:
    def __init__(self, settings: Settings, watchdog: Watchdog, *, only_warns: bool) -> None:
        self._settings, self._watchdog, self._only_warns = settings, watchdog, only_warns
        self._shared: dict[Hashable, dict[Any, Any]] = {}
        self._items_left: Counter[Hashable] = Counter()

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        for place, item in enumerate(items):
            item.stash[_ORDER] = place
        if hasattr(config, "workerinput"):
            from .distribution import group_by_study

            group_by_study(filter(self.owns, items))

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: object) -> object:
        from .distribution import StudyScheduling

        return StudyScheduling(config, log) if config.getoption("dist") == "loadgroup" else None

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._items_left = Counter(item.stash[PLAN].subject for item in session.items if self.owns(item))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        item.stash[_ATTEMPT] = _Attempt()
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if self.owns(item):
            # As JSON text: xdist cannot send a numpy number, and may exit 0 when it fails to.
            records = [vars(record) for record in _new_records(item, call, report, self._lets_pass)]
            setattr(report, ATTACHMENT, json.dumps({"order": item.stash.get(_ORDER, 0), "records": records}))
            if call.when == "teardown":
                self._release(item.stash[PLAN].subject)
        return report

    def owns(self, item: pytest.Item) -> bool:
        return PLAN in item.stash

    def runner_for(self, item: pytest.Item) -> Callable[..., Results]:
        """The value of the `modelcheck` fixture."""
        if not self.owns(item):
            adopt(item)
        attempt = item.stash[_ATTEMPT]
        attempt.has_fixture = True

        def modelcheck(subject: Subject, *checks: Check) -> Results:
            attempt.called = True
            results = self._run(item, subject, checks, shared={})
            self._fail_if_red(results)
            return results

        return modelcheck

    def conclude(self, item: pytest.Item, returned: object) -> None:
        """Run the item's checks on what its test returned."""
        attempt, plan, checks = item.stash[_ATTEMPT], item.stash[PLAN], checks_of(item)
        self._fail_if_red(attempt.results)  # the failure was caught, or raised in another thread
        if attempt.called and not checks and (returned is None or isinstance(returned, Results)):
            _skip_if_undecided(attempt.results)
            return
        if not isinstance(returned, Subject):
            raise nothing_to_check(item, returned, has_fixture=attempt.has_fixture and not checks)
        if attempt.has_fixture and not attempt.called:
            raise nothing_to_check(item, None, has_fixture=True)
        shared = self._shared.setdefault(plan.subject, {}) if plan.case else {}
        results = self._run(item, returned, checks, shared, name=plan.case.id if plan.case else None)
        self._fail_if_red(results)
        _skip_if_undecided(attempt.results)
        if faults := [result for result in results if result.known_fault is not None]:
            pytest.xfail("; ".join(str(result.known_fault) for result in faults))
            _fail(faults)  # reached under --runxfail

    def _run(
        self,
        item: pytest.Item,
        subject: Subject,
        checks: Sequence[Check],
        shared: dict[Any, Any],
        name: str | None = None,
    ) -> Results:
        settings = replace(self._settings, nodeid=command_line_id(item))
        so_far = item.stash[_ATTEMPT].results
        start = len(so_far)
        for check in checks_for(subject, checks):
            limit = None if settings.replay else check.time_limit or settings.timeout
            with self._watchdog.watching(f"{check.id} of {settings.nodeid}", limit):
                result = replace(run_check(subject, check, settings, shared), check=name or check.id)
            so_far.append(result)
            item.user_properties.append(
                (f"modelcheck:{result.check}", f"{result.status}: {finding(result.message)}")
            )
        return Results(so_far[start:])

    def _release(self, subject: Hashable) -> None:
        self._items_left[subject] -= 1
        if self._items_left[subject] <= 0:
            self._shared.pop(subject, None)

    def _lets_pass(self, result: Result) -> bool:
        return bool(result) or (self._only_warns and result.status is Status.inconclusive)

    def _fail_if_red(self, results: Sequence[Result]) -> None:
        if red := [result for result in results if not self._lets_pass(result)]:
            _fail(red, name_checks=len(results) > 1)


def _skip_if_undecided(results: Sequence[Result]) -> None:
    """A skip, so that pytest's counts and JUnit never show an undecided check as passed."""
    if undecided := [finding(result.message) for result in results if result.status is Status.inconclusive]:
        pytest.skip(f"inconclusive: {'; '.join(undecided)}")


def _fail(results: Sequence[Result], *, name_checks: bool = False) -> None:
    def text(result: Result) -> str:
        if name_checks:
            return result_text(result)
        return ("inconclusive: " if result.status == "inconclusive" else "") + explanation(result)

    pytest.fail("\n\n".join(map(text, results)), pytrace=False)


def _new_records(
    item: pytest.Item,
    call: pytest.CallInfo[None],
    report: pytest.TestReport,
    lets_pass: Callable[[Result], bool],
) -> list[Entry]:
    """The results since the last report, and whatever kept this phase from giving one."""
    plan, attempt = item.stash[PLAN], item.stash.get(_ATTEMPT, _Attempt())
    results, attempt.reported = attempt.results[attempt.reported :], len(attempt.results)
    records = [
        replace(Entry.of(result, nodeid=plan.nodeid, test=plan.test), green=lets_pass(result))
        for result in results
    ]

    error = call.excinfo
    ours = error is not None and error.errisinstance((pytest.fail.Exception, pytest.skip.Exception))
    if report.passed or (ours and any(not r or r.known_fault for r in results)):
        return records
    if isinstance(report.longrepr, tuple):
        status, message = "skipped", report.longrepr[2].removeprefix("Skipped: ")
    elif error is None:
        status, message = "error", report.longreprtext
    else:
        status = "skipped" if error.errisinstance(pytest.xfail.Exception) else "error"
        message = f"{error.typename}: {error.value}"
    return [*records, Entry(plan.nodeid, plan.test, plan.case.id if plan.case else "", status, message)]
