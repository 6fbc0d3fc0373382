"""The end of a --modelcheck run: its exit status, its table and its report files."""

import json
import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import pytest

from ..check import Settings
from ..report.files import write_report
from ..report.records import Entry, Report
from ..report.text import aligned, evidence, finding
from .items import GROUP, PLAN
from .options import runs_tests

ATTACHMENT = "modelcheck_records"


class Summary:
    """Reads only pytest's reports, so it is the same with and without xdist."""

    def __init__(self, settings: Settings, paths: Sequence[Path], on_inconclusive: str) -> None:
        self._on_inconclusive = on_inconclusive
        self._settings = settings
        self._paths = paths
        self._by_item: dict[str, tuple[int, list[Entry]]] = {}
        self._reached_tests = False
        self._report: Report | None = None
        self._notes: list[str] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        self._reached_tests = True

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._by_item[report.nodeid] = (-1, [_error(report, "could not be collected")])

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # Older xdist adds the group to an id, and --lf would then not find the check again.
        report.nodeid = re.sub(rf"@{GROUP}\d+$", "", report.nodeid)
        if hasattr(report, ATTACHMENT):
            attached = json.loads(getattr(report, ATTACHMENT))
            if report.when == "setup" or report.nodeid not in self._by_item:
                self._by_item[report.nodeid] = (attached["order"], [])
            self._by_item[report.nodeid][1].extend(Entry(**record) for record in attached["records"])
        elif report.failed and report.nodeid in self._by_item:
            self._by_item[report.nodeid][1].append(_error(report, "the process that ran it crashed"))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self._reached_tests:
            return
        if not runs_tests(session.config):
            count = sum(PLAN in item.stash for item in session.items)
            self._notes.append(f"modelcheck: {count} collected, none run")
            if count == 0 and session.items:
                session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
            return

        records = [r for _, group in sorted(self._by_item.values(), key=lambda pair: pair[0]) for r in group]
        skipped = [record for record in records if record.status == "skipped"]
        ran = [record for record in records if record.status != "skipped"]
        if problem := self._problem(session, ran, skipped):
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
        self._report = Report(
            ran, skipped, self._settings.seed, int(session.exitstatus), problem, self._on_inconclusive
        )
        for path in self._paths:
            try:
                write_report(self._report, path)
                self._notes.append(f"report: {path}")
            except OSError as error:
                self._notes.append(f"the report {path} could not be written: {error}")
                session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if (report := self._report) is not None:
            terminalreporter.section("modelcheck")
            _write_table(terminalreporter, report.records)
            if report.records or report.skipped:
                terminalreporter.write_line(f"checks: {report.tally} (seed {report.seed})", bold=True)
            if cached := sum(record.cached_fits for record in report.records):
                fits = sum(record.fits for record in report.records)
                terminalreporter.write_line(f"fits: {cached:,} of {fits:,} came from the cache")
            if undecided := sum(record.is_undecided for record in report.records):
                warning = (
                    f"{undecided} inconclusive: not shown, and red without --modelcheck-inconclusive=warn"
                )
                terminalreporter.write_line(warning, yellow=True, bold=True)
            if report.problem:
                terminalreporter.write_line(report.problem, red=True, bold=True)
        for note in self._notes:
            terminalreporter.write_line(note)

    def _problem(self, session: pytest.Session, ran: list[Entry], skipped: list[Entry]) -> str | None:
        if session.exitstatus == pytest.ExitCode.INTERRUPTED or session.shouldfail or session.shouldstop:
            return "the run stopped early, so some checks may not have run"
        if all(record.status == "error" for record in ran):
            why = "none was found among the selected tests; see the paths, -k and -m"
            if ran or skipped:
                why = "errors came first" if ran else "every one was skipped"
            return f"--modelcheck ran no check: {why}"
        if self._settings.replay is not None:
            return "a replay reruns one fit and shows no claim, so the run is not green"
        return None


def _error(report: pytest.TestReport | pytest.CollectReport, what: str) -> Entry:
    return Entry(report.nodeid, report.nodeid, "", "error", f"{what}\n{report.longreprtext}")


def _write_table(terminal: Any, records: Sequence[Entry]) -> None:
    for test, group in groupby(records, key=lambda record: record.test):
        members = list(group)
        terminal.write_line(test)
        rows = [(record.verdict.ljust(6), record.check, finding(record.message)) for record in members]
        for record, line in zip(members, aligned(rows), strict=True):
            colour = "red" if not record.green else "green" if record.status == "passed" else "yellow"
            terminal.write(f"  {record.verdict}", **{colour: True})
            terminal.write(line.removeprefix(record.verdict) + "\n")
            if record.is_undecided:  # pytest prints no failure for it, so say here what a verdict would take
                for reason in evidence(record.message).splitlines():
                    terminal.write_line(f"      {reason}")
