"""One pytest item for each check, with its id and markers."""

import os
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import pytest

from ..check import Check
from ..errors import DeclarationError
from ..runner import require_check

GROUP = "modelcheck-"  # and a number: the xdist group of one study
_PARAMETER = "_modelcheck_case"
_STAGE_MARKERS = ("modelcheck_pre", "modelcheck_post")


@dataclass(frozen=True)
class Case:
    """One of the checks that decorate a test."""

    check: Check
    id: str
    siblings: Sequence[Check]


@dataclass(frozen=True)
class Plan:
    """What an item checks. Items with the same `subject` key share their work."""

    case: Case | None
    subject: Hashable
    nodeid: str
    test: str


PLAN = pytest.StashKey[Plan]()


def parametrize_by_check(metafunc: pytest.Metafunc) -> None:
    checks = declared_checks(metafunc.definition)
    if not checks:
        return
    cases = [Case(check, name, checks) for check, name in zip(checks, unique_ids(checks), strict=True)]
    # pytest may prune this name again, so the case is read from the item's parameters and never as a fixture.
    metafunc.fixturenames.append(_PARAMETER)
    metafunc.parametrize(_PARAMETER, cases, ids=[case.id for case in cases])


def declared_checks(node: pytest.Item) -> list[Check]:
    """The checks on a test and its classes, in the order they are written."""
    marks = list(node.iter_markers("modelcheck"))
    if options := [name for mark in marks for name in mark.kwargs]:
        raise DeclarationError(
            f"The modelcheck marker takes no {options[0]}=. Use the --modelcheck options, or the check's own."
        )
    return [require_check(argument) for mark in reversed(marks) for argument in mark.args]


def unique_ids(checks: Sequence[Check]) -> list[str]:
    """A repeated id is numbered from its second use, so that adding a check below renames none."""
    uses: Counter[str] = Counter()
    taken: dict[str, None] = {}
    for check in checks:
        name = base = check.id
        while name in taken:
            uses[base] += 1
            name = f"{base}-{uses[base] + 1}"
        taken[name] = None
    return list(taken)


def adopt(item: pytest.Item) -> Plan:
    """Make this item a check: give it a plan and its markers."""
    parameters = dict(item.callspec.params) if hasattr(item, "callspec") else {}
    case = parameters.pop(_PARAMETER, None)
    function = (item.parent, getattr(item, "originalname", item.name))
    subject = (function, *((name, id(value)) for name, value in parameters.items()))
    plan = item.stash[PLAN] = Plan(case, subject, item.nodeid, _without_case(item.nodeid, case))

    present = {mark.name for mark in item.iter_markers()}
    stages = [f"modelcheck_{case.check.stage}"] if case else present.intersection(_STAGE_MARKERS)
    for name in ["modelcheck", *(stages or _STAGE_MARKERS)]:
        if name not in present:
            item.add_marker(name)
    return plan


def checks_of(item: pytest.Item) -> list[Check]:
    """The checks to run on what this item returns. None means the standard set."""
    case, declared = item.stash[PLAN].case, declared_checks(item)
    if case is None:
        return declared
    if len(declared) > len(case.siblings):
        raise DeclarationError(
            f"{item.name} has checks on its function and others on one parameter, which would not run. "
            "Put them all in one place, or split the test."
        )
    return [case.check]


def command_line_id(item: pytest.Item) -> str:
    """The item's id as it must be typed in the folder where pytest was started."""
    path, start = item.path, item.config.invocation_params.dir
    shown = os.path.relpath(path, start) if path.drive == start.drive else str(path)
    return f"{shown.replace(os.sep, '/')}::{item.stash[PLAN].nodeid.partition('::')[2]}"


def _without_case(nodeid: str, case: Case | None) -> str:
    if case is None:
        return nodeid
    if nodeid.endswith(f"-{case.id}]"):
        return nodeid.removesuffix(f"-{case.id}]") + "]"
    return nodeid.removesuffix(f"[{case.id}]")
