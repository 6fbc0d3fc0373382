"""The hooks of every pytest run. They import the rest only on meeting a check or the flag."""

import inspect
from collections.abc import Callable, Generator, Iterable
from typing import TYPE_CHECKING, Any

import pytest

from . import dormant, options
from .returned import returned_by

if TYPE_CHECKING:
    from ..result import Results
    from .gate import Gate

__tracebackhide__ = True

MARKERS = {
    "modelcheck": "a check of a model or an estimator; runs only with --modelcheck",
    "modelcheck_pre": "a check of a model's form, before training",
    "modelcheck_post": "a check of an estimator, by simulation",
}
GATE: "pytest.StashKey[Gate]" = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    options.add_options(parser)


def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> None:
    options.adjust_xdist(early_config.known_args_namespace, args)
    if early_config.known_args_namespace.modelcheck:  # now, since a conftest file can crash too
        from .reports import begin_reports

        begin_reports(early_config)


def pytest_configure(config: pytest.Config) -> None:
    for name, meaning in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")
    if config.getoption("modelcheck"):
        from .gate import open_gate

        config.stash[GATE] = open_gate(config)
    else:
        options.refuse_idle_options(config)
        config.pluginmanager.register(dormant.Dormant(), "modelcheck-dormant")


def pytest_pycollect_makeitem(collector: pytest.Module | pytest.Class, name: str, obj: object) -> None:
    if inspect.isclass(obj) and obj.__module__ == collector.module.__name__:
        suspect = any(_is_marked(part) for part in (obj, *vars(obj).values()))
    else:
        suspect = _is_marked(obj) if inspect.isroutine(obj) else collector.funcnamefilter(name)
    if suspect:
        from .usage_errors import refuse_uncollected

        refuse_uncollected(collector, name, obj)


# Last, so that the checks vary fastest and those of one subject run together.
@pytest.hookimpl(trylast=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if metafunc.definition.get_closest_marker("modelcheck"):
        from .items import parametrize_by_check

        parametrize_by_check(metafunc)


def pytest_itemcollected(item: pytest.Item) -> None:
    if "modelcheck" in getattr(item, "fixturenames", ()) or _has_marker(item.iter_markers()):
        from .items import adopt

        adopt(item)
        if GATE not in item.config.stash:
            item.add_marker(pytest.mark.skip(reason=dormant.REASON))


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    gate = item.config.stash.get(GATE, None)
    is_check = gate is not None and gate.owns(item)
    with returned_by(item, is_check=is_check) as returned:
        yield
    if gate is not None and is_check:
        gate.conclude(item, returned[0] if returned else None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and call.excinfo is not None:
        from .tracebacks import hide_our_frames

        hide_our_frames(item.config, call.excinfo, report)
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_exception_interact(node: pytest.Collector, call: pytest.CallInfo[Any], report: object) -> None:
    if isinstance(report, pytest.CollectReport) and call.excinfo is not None:
        from .tracebacks import hide_our_frames

        hide_our_frames(node.config, call.excinfo, report)


@pytest.fixture
def modelcheck(request: pytest.FixtureRequest) -> Callable[..., "Results"]:
    """`modelcheck(subject, *checks)` runs them all, fails the test if any is red, and returns results."""
    if GATE not in request.config.stash:
        pytest.skip(dormant.REASON)
    return request.config.stash[GATE].runner_for(request.node)


@pytest.fixture
def _modelcheck_plugin_must_be_enabled() -> None:
    """Every decorated test asks for this, so that without the plugin it is an error and not a pass."""


def _is_marked(obj: object) -> bool:
    can_be = inspect.isroutine(obj) or inspect.isclass(obj)  # a fixture counts as a routine
    marks = getattr(obj, "__dict__", {}).get("pytestmark") if can_be else None
    return marks is not None and _has_marker(marks if isinstance(marks, list) else [marks])


def _has_marker(marks: Iterable[object]) -> bool:
    return any(getattr(mark, "name", None) in MARKERS for mark in marks)
