"""Under pytest-xdist, the checks of one study go to one worker, where they share its fits."""

from collections.abc import Hashable, Iterable
from typing import Any

import pytest
from xdist.scheduler import LoadGroupScheduling

from .items import GROUP, PLAN


def group_by_study(items: Iterable[pytest.Item]) -> None:
    studies: dict[Hashable, list[pytest.Item]] = {}
    for item in items:
        if item.get_closest_marker("modelcheck_post") and not item.get_closest_marker("xdist_group"):
            studies.setdefault(item.stash[PLAN].subject, []).append(item)
    for number, members in enumerate(group for group in studies.values() if len(group) > 1):
        for item in members:
            item.add_marker(pytest.mark.xdist_group(f"{GROUP}{number}"))


class StudyScheduling(LoadGroupScheduling):  # type: ignore[misc]
    def remove_node(self, node: Any) -> str | None:
        """Report a test that kills its worker once. The base class retries it until xdist ends the run."""
        units = self.assigned_work[node].values()
        pending = [(unit, nodeid) for unit in units for nodeid, done in unit.items() if not done]
        for unit, nodeid in pending[:1]:
            unit[nodeid] = True
        super().remove_node(node)
        return pending[0][1] if pending else None
