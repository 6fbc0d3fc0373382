"""A run without --modelcheck: say how many checks were skipped, and keep their place in the --lf record."""

from collections.abc import Generator
from typing import Any

import pytest

REASON = "needs --modelcheck"
_LAST_FAILED = "cache/lastfailed"


class Dormant:
    def __init__(self) -> None:
        self._skipped: set[str] = set()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if isinstance(report.longrepr, tuple) and report.longrepr[2].endswith(REASON):
            self._skipped.add(report.nodeid)

    @pytest.hookimpl(wrapper=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, None, None]:
        """pytest forgets a failure once the test is skipped, although it has not been mended."""
        cache = getattr(session.config, "cache", None)
        if cache is None or not self._skipped or hasattr(session.config, "workerinput"):
            return (yield)
        unmended = self._skipped.intersection(cache.get(_LAST_FAILED, {}))
        yield
        if unmended:
            cache.set(_LAST_FAILED, cache.get(_LAST_FAILED, {}) | dict.fromkeys(sorted(unmended), True))
        return None

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if count := len(self._skipped):
            checks = "1 check" if count == 1 else f"{count} checks"
            terminalreporter.write_line(f"modelcheck: {checks} did not run; add --modelcheck", yellow=True)
