"""The start of a run's report files, so that a run which dies leaves no earlier verdict behind."""

import os
from contextlib import suppress

import pytest

from ..errors import DeclarationError
from ..report.files import require_format, write_report
from ..report.records import Report
from .options import on_inconclusive, report_paths, runs_tests, settings_of

_UNFINISHED = "the run has not finished: it is still going, or it crashed or was killed"


def begin_reports(config: pytest.Config) -> None:
    """Replace each report with a red, unfinished one, or refuse a path that cannot be written."""
    if runs_tests(config):
        _remove_junit_report(config)
    try:
        for path in report_paths(config):
            require_format(path)
            if runs_tests(config):
                seed, status = settings_of(config).seed, int(pytest.ExitCode.INTERRUPTED)
                write_report(Report([], [], seed, status, _UNFINISHED, on_inconclusive(config)), path)
    except DeclarationError as error:
        raise pytest.UsageError(f"modelcheck: {error}") from None
    except OSError as error:
        raise pytest.UsageError(f"modelcheck: The report {str(path)!r} cannot be written: {error}.") from None


def _remove_junit_report(config: pytest.Config) -> None:
    """pytest replaces it only as the session ends."""
    if name := getattr(config.known_args_namespace, "xmlpath", None):
        path = os.path.expanduser(os.path.expandvars(name))
        with suppress(OSError):
            if os.path.isfile(path) and not os.path.islink(path):
                os.remove(path)
