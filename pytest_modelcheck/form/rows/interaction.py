"""Whether the rows of a table affect each other, and the runs of rows to search if they do."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...errors import DeclarationError
from ..box import Box, Mask, Rng
from ..graph.floats import Floats
from ..outputs import agree, outcome_of, widened
from ..sampling import on_real_rows
from ..space import LeafValues, Space
from .outputs import outputs_by_row
from .runs import Runs

# Longer than a year of days, and than the thousand rows at which code tends to start a new chunk.
LONG_RUN = 1100
# Each trial calls the model on a whole run, so a search keeps runs short. Real rows are all that many.
_LONGEST_SEARCHED, _MOST_REAL_ROWS = 2000, 20_000
# Ordinary settings of the other arguments, and as many corners, each on a run of so many rows.
_SETTINGS, _SHORT_RUN = 6, 64
# Rows that are also called alone: as a rule, and where the whole run cannot be called.
_SINGLE_ROWS, _SAMPLE = 4, 24
# Two calls differ if by more than this many roundings, which another order of summation does not reach.
_ROUNDINGS = 1000


@dataclass(frozen=True)
class RunMaker:
    """Makes runs of rows from the domain. `ordinary` and `allows` are those of the model's single rows."""

    space: Space
    box: Box
    rng: Rng
    ordinary: Callable[[int], Floats]
    allows: Callable[[Floats], Mask]

    def to_compare(self) -> Iterator[Floats]:
        """Runs in which any effect between rows should show, even if another argument switches it on."""
        if self.space.only_real_rows:
            run = self.real(LONG_RUN, LONG_RUN)[0]
        else:
            third = LONG_RUN // 3 + 1
            real = self.real(third, third)[:1] or [self.ordinary(third)]
            run = np.concatenate([*real, self.alike(third), self._unusual(third)])
        run = self._with_own_labels(run)
        yield self.as_one_table(run)
        if self.box.free[self._other_columns].any():
            settings = [*self.ordinary(_SETTINGS), *self.box.corners(self.rng, _SETTINGS)]
            yield from (self.as_one_table(run[:_SHORT_RUN], setting) for setting in settings)

    def runs(self, in_domain: Callable[[Floats], Mask]) -> Runs:
        """The real rows that are `in_domain`, and made-up rows unless the domain has only real ones."""
        space = self.space
        real = (
            self.real(None, None)
            if space.is_nothing_varied
            else self.real(_LONGEST_SEARCHED, _MOST_REAL_ROWS)
        )
        real = [run[in_domain(run)] for run in real]
        made_up = [] if space.only_real_rows else self._made_up()
        runs = [run for run in (*real, *made_up) if len(run)]
        cells = [c for t in space.tables.values() for c in (*t.columns.values(), *t.gaps.values())]
        return Runs(
            np.concatenate(runs),
            np.cumsum([len(run) for run in runs]),
            cells,
            [table.row for table in space.real_tables if table.row is not None],
            sum(map(len, real)),
            whole=space.is_ordered_in_time,
        )

    def real(self, longest: int | None, most: int | None) -> list[Floats]:
        """Real rows in their order: runs picked at random, until they have `most` rows."""
        if not self.space.real_tables:
            return []
        ordering = max(self.space.real_tables, key=lambda table: len(table.source)).domain.ordering
        assert ordering is not None
        runs = ordering.runs(longest)
        if most is not None:
            runs = [runs[index] for index in self.rng.permutation(len(runs))]
            runs = runs[: np.searchsorted(np.cumsum([len(run) for run in runs]), most) + 1]
        settings = self.ordinary(1 if self.space.is_nothing_varied else min(max(map(len, runs)), LONG_RUN))
        return [on_real_rows(self.space, settings, run) for run in runs]

    def _made_up(self) -> list[Floats]:
        quarter = LONG_RUN // 4
        ends = self.box.snap(np.array([self.box.low, self.box.high]))
        runs = [self.ordinary(LONG_RUN), self.alike(LONG_RUN), self._unusual(quarter)]
        runs += [np.sort(self.ordinary(quarter), axis=0), *(np.tile(end, (quarter // 4, 1)) for end in ends)]
        runs = runs if self.space.real_tables else [self._rounded(run) for run in runs]
        return [self._with_own_labels(run[self.allows(run)]) for run in runs]

    def alike(self, count: int) -> Floats:
        """Rows that share their levels and whole numbers with many others, as the rows of a group do."""
        run = self.ordinary(count)
        is_key = ~self.box.smooth & (self.rng.random(run.shape) < 0.9)
        return np.where(is_key, run[self.rng.integers(2, size=count)], run)

    def _unusual(self, count: int) -> Floats:
        return self.box.mix(self.rng, self.ordinary(count), self.box.special(self.rng, count))

    def _rounded(self, run: Floats) -> Floats:
        """Numbers that are short enough to read in a table that is printed."""
        unit = 10 ** (2 - np.floor(np.log10(np.minimum(np.abs(run), self.box.scale(run)))))
        short = np.where(self.box.smooth, np.rint(run * unit) / unit, run)
        return np.where(self.box.contains(short), short, run)

    def _with_own_labels(self, run: Floats) -> Floats:
        """Code may rely on an index whose labels differ, as those of the real table do."""
        for table in self.space.real_tables:
            if table.source.has_labels and not table.domain.only_rows:
                run = run[: len(table.source)]
                run[:, table.row] = np.arange(len(run))
        return run

    @property
    def _other_columns(self) -> list[int]:
        return [index for index, column in enumerate(self.space.columns) if not column.leaf.in_table]

    def as_one_table(self, run: Floats, setting: Floats | None = None) -> Floats:
        """The rows that are allowed where the other arguments are those of one point."""
        table, others = run.copy(), self._other_columns
        table[:, others] = (self.ordinary(1)[0] if setting is None else setting)[others]
        return table[self.allows(table)]


def rows_interact(maker: RunMaker, call: Callable[[LeafValues], Any]) -> bool:
    """Whether some row gives another output alone, or among other rows in another order."""
    comparison = _Comparison(maker.space, call, maker.rng)
    return any(comparison.differs(run) for run in maker.to_compare() if len(run) > 1)


@dataclass
class _Comparison:
    space: Space
    call: Callable[[LeafValues], Any]
    rng: Rng
    rounding: float = 0.0
    # Whether the last call gave outputs that belong to no one row.
    is_aggregate: bool = False

    def differs(self, run: Floats) -> bool:
        together = self._outputs(run)
        if together is None:
            if self._fails_only_together(run):
                return True
            # One row may break the call, or be lost by it, whatever the others are. A search finds that row.
            sample = run[self.rng.permutation(len(run))[:_SAMPLE]]
            sound = sample[[self._outputs(row[None]) is not None for row in sample]]
            return 1 < len(sound) < len(run) and self.differs(sound)
        half = self.rng.permutation(len(run))[: len(run) // 2 + 1]
        singles = [len(run) - 1, *self.rng.integers(len(run), size=_SINGLE_ROWS - 1)]
        sizes = np.abs(together[np.isfinite(together)])
        tolerance = _ROUNDINGS * self.rounding
        for rows in (half, *np.reshape(singles, (-1, 1))):
            apart = self._outputs(run[rows])
            if apart is None:
                if np.isfinite(together[rows]).all():
                    return True
                continue
            width = max(apart.shape[1], together.shape[1])
            usual = np.median(sizes) if sizes.size else 0
            if not agree(
                widened(together[rows], width), widened(apart, width), tolerance, tolerance * usual
            ).all():
                return True
        return False

    def _fails_only_together(self, run: Floats) -> bool:
        """Whether a run that gives no output for each row is made of parts that do."""
        is_aggregate = self.is_aggregate
        for half in np.array_split(run, 2):
            if self._outputs(half) is None:
                return len(half) > 1 and self._fails_only_together(half)
        # Code that raises on any two rows was written for one row at a time.
        return is_aggregate or len(run) > 2

    def _outputs(self, run: Floats) -> Floats | None:
        values = self.space.table_values(run)
        self.is_aggregate = False
        try:
            output = self.call(values)
            arrays, is_by_row = outputs_by_row(output, self.space, values, len(run))
            self.rounding = max(self.rounding, outcome_of(output).rounding)
        except DeclarationError:
            raise
        except Exception:
            return None
        self.is_aggregate = not is_by_row
        return np.concatenate(arrays, axis=1, dtype=float) if is_by_row else None
