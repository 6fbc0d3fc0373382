"""The domain of an argument that is a table, with any number of rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ..domains import Composite, Domain
from ..errors import DeclarationError
from .cells import Cells
from .columns import FROM_THE_ROW, observed_domain
from .ordering import Ordering
from .sources.base import Source


@dataclass(frozen=True, eq=False)
class Table(Composite):
    """`members` has the domain of a cell of each column. A table from data has a `source` and an `ordering`.

    `varied` are the columns that the user or the check has set free of their real values. With `only_rows`,
    the others keep those values.
    """

    source: Source | None = None
    ordering: Ordering | None = None
    only_rows: bool = False
    varied: frozenset[str] = frozenset()

    @property
    def names(self) -> list[str]:
        return list(self.members)

    @property
    def number_names(self) -> list[str]:
        """The columns of a real table that hold numbers, and not only gaps."""
        source = self.source
        names = [name for name in self.members if source and source.kind(name) in ("real", "integer")]
        return [name for name in names if source and observed_domain(source, name) is not FROM_THE_ROW]

    @cached_property
    def gaps(self) -> dict[str, tuple[Any, ...]]:
        """What stands in place of a number, for each column of numbers or times that has gaps."""
        return {
            name: cells.gaps
            for name, cells in self.members.items()
            if isinstance(cells, Cells) and cells.gaps
        }

    def with_members(self, members: Mapping[str, Domain]) -> "Table":
        changed = {name for name, member in members.items() if member is not self.members[name]}
        return replace(self, members=members, varied=self.varied | changed)

    def freed(self, names: Iterable[str]) -> "Table":
        """This table with these columns varied over their observed values, unless they have a domain."""
        members, names = dict(self.members), frozenset(names)
        for name in names:
            if self.source is not None and members[name] is FROM_THE_ROW:
                domain = observed_domain(self.source, name)
                if domain is FROM_THE_ROW:
                    raise DeclarationError(f"The column {name!r} has no range to vary over. Give it one.")
                members[name] = replace(domain, gaps=()) if isinstance(domain, Cells) else domain
        return replace(self, members=members, varied=self.varied | names)
