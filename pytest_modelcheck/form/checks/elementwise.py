"""The check that a row's prediction does not depend on the rest of its batch."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass

import numpy as np

from ...domains import ArrayOf
from ...errors import DeclarationError, require_number
from ...result import Result, Status
from ..calls import call_text
from ..context import CheckContext
from ..graph.floats import Floats
from ..messages import apart
from ..noise import NOISES_FORGIVEN, Noise
from ..outputs import agree, rows_of, stacked
from ..rows.outputs import outputs_by_row
from ..search.sweep import unusual_points
from ..search.witness import shortened
from ..space import LeafValues
from .base import FormCheck, require_name
from .equality import RTOL

_SIZES = (2, 2, 3, 3, 5, 8, 8, 8, 20, 64, 64, 1100)
_ROWS_COMPARED = 4


@dataclass(frozen=True)
class elementwise(FormCheck):
    """Given a batch of values or rows as `argument`, the model gives each what it gives in any other batch.

    It finds a mean, a range or a rank that is taken from the batch when it should come from training.

    Parameters
    ----------
    argument : str
        The argument that takes a batch: a number, an `mc.array`, or a table.
    rtol : float, default 1e-9
        The share by which a row's output may differ between batches.

    Examples
    --------
    >>> centred = mc.Model(lambda x: x - np.mean(x), x=(0, 9))
    >>> print(mc.run(centred, mc.elementwise("x"))[0].message.splitlines()[0])
    what model gives for one row of x depends on the rest of the batch
    """

    builds_its_own_tables = True
    argument: str
    _: KW_ONLY
    rtol: float = RTOL

    def __post_init__(self) -> None:
        require_name("elementwise", self.argument)
        require_number("rtol", self.rtol, at_least=0, below=1)

    def id_parts(self) -> list[object]:
        return [self.argument]

    def judge(self, context: CheckContext) -> Result:
        batcher = _Batcher(context, self.argument)
        noise, compared = Noise(context, context.subject), 0
        for batch in batcher.batches():
            together = batcher.outputs(batch)
            for row, other, place in batcher.other_batches(batch) if together is not None else ():
                if together is None or (elsewhere := batcher.outputs(other)) is None:
                    continue
                here, there = stacked([together[[row]], elsewhere[[place]]])
                compared += bool(np.isfinite(here).any())
                same = agree(here, there, self.rtol)
                if not same.all():
                    same = agree(
                        here, there, self.rtol, _forgiven(noise, batch[min(row, len(batch) - 1)], here)
                    )
                if not same.all():
                    return self._failure(batcher, batch, row, other, [here[~same][0], there[~same][0]])
        if compared < len(_SIZES):
            reason = batcher.refusal or "too few batches are in the domain and give a finite output"
            raise DeclarationError(
                f"elementwise needs {context.model.name} to take a batch as {self.argument}, and to give an "
                f"output for each row, but {reason}. Code for one row at a time does not need this check."
            )
        lines = [
            f"{context.model.name} treats each row of {self.argument} by itself",
            f"a row gave the same output in other batches, in all {compared} comparisons",
        ]
        return Result(Status.passed, "\n".join(lines))

    def _failure(
        self, batcher: "_Batcher", batch: Floats, row: int, other: Floats, values: list[float]
    ) -> Result:
        model, (here, there) = batcher.context.model, apart(*values)
        placed = "alone" if len(other) == 1 and not batcher.length else "in the second"
        lines = [
            f"what {model.name} gives for one row of {self.argument} depends on the rest of the batch",
            f"row {row} of the first call gives {here}, and the same row {placed} gives {there}",
            f"reproduce: {', '.join(call_text(model, batcher.values(points)) for points in (batch, other))}",
        ]
        return Result(Status.failed, "\n".join(lines), witness=model.space.arguments(batcher.values(batch)))


def _forgiven(noise: Noise, point: Floats, outputs: Floats) -> Floats:
    """A batch may add up its terms in another order, which rounds as much at a small output as at any."""
    found = np.maximum(noise.at(point), noise.relative * noise.typical)
    return NOISES_FORGIVEN * (found if len(found) == len(outputs) else np.full(len(outputs), found.max()))


class _Batcher:
    """A batch is a block of points that differ only in the argument.

    An array argument whose rows each get an output is a batch by itself: one point, of `length` rows.
    """

    def __init__(self, context: CheckContext, argument: str) -> None:
        self.context, space = context, context.space
        key = space.key_of(argument, "elementwise")
        table = next((t for t in space.tables.values() if key == t.key or key.startswith(f"{t.key}.")), None)
        leaves = space.leaves_under(table.key if table else key)
        self._keys = [leaf.key for leaf in leaves if leaf.columns or table]
        self._columns = [column for leaf in leaves for column in leaf.columns]
        if table and table.row is not None:
            self._columns += [table.row, *table.gaps.values()]
        if space.pools.keys() & {*self._columns} or not leaves:
            raise DeclarationError(f"elementwise needs {argument} to be a range, an mc.array or an mc.table.")
        context.require_free("elementwise", self._columns, argument)
        domain = leaves[0].domain
        rows = domain.shape[0] if isinstance(domain, ArrayOf) and len(leaves) == 1 else 1
        self.length = rows if rows > 1 and context.subject.width % rows == 0 else 0
        self.refusal = ""

    def values(self, batch: Floats) -> LeafValues:
        if self.length:
            return self.context.subject.values_at(batch[0])
        return self.context.space.batch_values(batch, self._keys)

    def outputs(self, batch: Floats) -> Floats | None:
        count = self.length or len(batch)
        try:
            values = self.values(batch)
            output = self.context.subject.frontend.call(values)
            if count > 1 and np.isscalar(output):
                raise ValueError(f"one number comes back for {count} rows")
            arrays, is_by_row = outputs_by_row(output, self.context.space, values, count)
            return np.concatenate(arrays, axis=1, dtype=float) if is_by_row else rows_of(output, count)
        except Exception as error:
            self.refusal = self.refusal or f"it raises {type(error).__name__} ({error})"
            return None

    def batches(self) -> Iterator[Floats]:
        """Ordinary rows, and then some among which are ends and special values."""
        context = self.context
        for is_unusual in (False, True):
            for size in _SIZES:
                rows = context.ordinary(size)
                rows = shortened(context, rows) if size < 10 else rows
                batch = np.tile(rows[0], (size, 1))
                if is_unusual:
                    unusual = context.rng.permutation(unusual_points(context, context.ordinary(16)))
                    rows[: min(size // 2, 32)] = unusual[: min(size // 2, 32)]
                batch[:, self._columns] = rows[:, self._columns]
                if len(batch := batch[context.allows(batch)]) > 1:
                    yield batch[:1] if self.length else batch

    def other_batches(self, batch: Floats) -> Iterator[tuple[int, Floats, int]]:
        """A row of the batch, another batch that has it, and its place there."""
        count = self.length or len(batch)
        for row in dict.fromkeys([count - 1, 0, *self.context.rng.integers(count, size=_ROWS_COMPARED - 2)]):
            if self.length:
                other, own = batch.copy(), np.reshape(self._columns, (count, -1))[row]
                rest = np.setdiff1d(self._columns, own)
                other[:, rest] = self.context.ordinary(1)[:, rest]
                if self.context.allows(other).all():
                    yield row, other, row
            else:
                yield row, batch[[row]], 0
                yield row, batch[[row, row - 1, row - 1]], 0
