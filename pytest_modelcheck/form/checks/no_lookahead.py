"""The check that an output does not depend on later rows."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np

from ...errors import DeclarationError, require_number
from ...result import Picture, Result, Series, Status
from ...tables.cells import Rows
from ...tables.unusual import Unusual, unusual_in
from ..box import Mask
from ..calls import call_text
from ..context import CheckContext
from ..messages import apart, breakdown, listed
from ..outputs import NotNumbers, agree, broken, read_part
from ..rows.histories import History, histories
from ..rows.outputs import row_positions, table_parts
from ..space import LeafValues, as_is, private_copies
from .base import FormCheck, require_name
from .equality import RTOL

# Each output by name, with a value for each row: floats, or objects for text and dates.
Columns = dict[str, Any]

# The times at which a history is cut: by default, and at the least if the calls take more than so long.
_CUTS, _LEAST_CUTS, _MOST_SECONDS = 400, 20, 10
# Later rows are changed at one cut in this many, and wherever the model cannot take the shorter table.
_CHANGED_EVERY = 4
# A sum or a transform over a longer column may round differently, by this many epsilons of its largest value.
_ROUNDINGS = 100
# Float32 inside the model may change an output by this share with the number of rows, whatever they hold.
_SLIGHT = 2.0**-16
_ROWS_DRAWN = 30
# Errors that come from the code or the declaration, and not from a value.
_MISTAKES = (TypeError, NameError, AttributeError, KeyError, ImportError)


@dataclass(frozen=True, init=False)
class no_lookahead(FormCheck):
    """The output for a row does not change when later rows change, or are cut.

    Later is by the `time` of an `mc.rows`, and otherwise further down a table or an array's first axis. Rows
    of equal time may see each other, and NaN in a warm-up is no fault.

    Parameters
    ----------
    *arguments : str
        A table, or arrays that run over the same times. By default, the model's one table.
    rtol : float, default 1e-9
        The share by which an output may change.

    Examples
    --------
    >>> def momentum(close):
    ...     return close - np.roll(close, 1)
    >>> result = mc.run(mc.Model(momentum, close=mc.array(20, (10, 100))), mc.no_lookahead("close"))[0]
    >>> print(result.message.splitlines()[0])
    momentum looks ahead: an output changes when later rows are cut
    """

    builds_its_own_tables = True
    arguments: tuple[str, ...]
    rtol: float

    def __init__(self, *arguments: str, rtol: float = RTOL) -> None:
        self._set(
            arguments=tuple(require_name("no_lookahead", name) for name in arguments),
            rtol=require_number("rtol", rtol, at_least=0, below=1),
        )

    def id_parts(self) -> list[object]:
        return list(self.arguments)

    def judge(self, context: CheckContext) -> Result:
        wholes = [_Whole(history, self.rtol) for history in histories(context, self.arguments)]
        if not wholes:
            raise DeclarationError("where(...) leaves no_lookahead no row of the table. Loosen it.")
        errors = [whole.error for whole in wholes if whole.error]
        if len(errors) == len(wholes) and isinstance(errors[0], _MISTAKES):
            raise DeclarationError(
                f"{context.model.name} {breakdown(broken(errors[0]))} in every call. "
                "Fix the error, or see that it takes these arguments."
            ) from errors[0]
        if errors:
            return next(whole for whole in wholes if whole.error).breakdown()
        wholes[0].require_deterministic()
        cuts = _cuts(context, wholes)[: context.trials or _CUTS]
        compared, started = 0, time.process_time()
        for count, (whole, cut) in enumerate(cuts, start=1):
            comparisons = list(whole.comparisons(cut, also_changed=count % _CHANGED_EVERY == 0))
            if leak := next((each for each in comparisons if each.differences), None):
                whole.require_known_order(leak, cut)
                return whole.failure(leak)
            compared += any(each.has_values for each in comparisons)
            is_late = time.process_time() - started > _MOST_SECONDS
            if is_late and compared >= _LEAST_CUTS and not context.trials:
                break
        statement = f"{context.model.name} does not look ahead"
        if compared < min(_LEAST_CUTS, len(cuts) / 2):
            reason = f"only {compared} of {len(cuts)} cuts left an output to compare: give it more rows"
            return Result(Status.inconclusive, f"not shown that {statement}\n{reason}")
        lines = [statement, f"no output changed when later rows were cut or changed, at {compared:,} times"]
        if context.space.tables and not context.space.is_ordered_in_time:
            lines.append("a later row is one further down: to order them by a column, use mc.rows(time=...)")
        if empty := [name for name in wholes[0].columns if all(w.is_empty(name) for w in wholes)]:
            lines.append(f"no row has a value for {listed(empty)}: a longer table may show more")
        picture = wholes[0].picture_of_a_pass()
        return Result(Status.passed, "\n".join(lines), picture=picture, details={"trials": compared})


def _cuts(context: CheckContext, wholes: list["_Whole"]) -> list[tuple["_Whole", int]]:
    """Times to cut after. Every other one is random, and the others are at unusual rows."""
    ordinary = [(whole, cut) for whole in wholes for cut in whole.cuts.tolist()]
    if not ordinary:
        raise DeclarationError("no_lookahead needs rows of at least two times, so that some come later.")
    # Each sort of unusual row has a turn before any has a second. Filling a gap is the commonest leak.
    turns = [
        (turn + (not unusual.is_gap) + context.rng.random(), (whole, cut))
        for whole in wholes
        for unusual in whole.unusual()
        for turn, cuts in enumerate(whole.cuts_at(context.rng.permutation(unusual.rows)[:_LEAST_CUTS]))
        for cut in cuts
    ]
    special = [cut for _, cut in sorted(turns, key=lambda turn: turn[0])]
    shuffled = [ordinary[index] for index in context.rng.permutation(len(ordinary))]
    return list(dict.fromkeys(cut for pair in zip_longest(shuffled, special) for cut in pair if cut))


@dataclass(frozen=True)
class _Comparison:
    """A call with later rows `how`: "cut" or "changed". `columns` run over the rows of the whole."""

    how: str
    values: LeafValues
    columns: Columns
    differences: dict[str, Mask]
    has_values: bool


class _Whole:
    """The outputs for a whole history, against which those for its earlier rows are held."""

    def __init__(self, history: History, rtol: float) -> None:
        self.history, self._context, self._rtol = history, history.context, rtol
        self._rows = np.arange(len(history.times))
        self._values = history.only(self._rows)
        self.error: Exception | None = None
        try:
            self.columns = _columns_of(self._context, self._values, len(self._rows))
        except DeclarationError:
            raise
        except Exception as error:
            self.error = error

    @cached_property
    def cuts(self) -> Rows:
        """The times that have a claimed row at or before them, and some row after."""
        times: Rows = np.unique(self.history.times)[:-1]
        first = int(self.history.times[self.history.claimed].min(initial=np.iinfo(np.intp).max))
        return times[times >= first]

    def cuts_at(self, rows: Rows) -> list[list[int]]:
        """For each row, the cuts that make it the last one and the first that is gone."""
        ends = np.searchsorted(self.cuts, self.history.times[rows], side="right")
        return [self.cuts[max(end - 2, 0) : end].tolist() for end in ends]

    def unusual(self) -> list[Unusual]:
        """Among the inputs and the outputs. The gaps of an output are only its warm-up."""
        outputs = [each for column in self.columns.values() for each in unusual_in(column) if not each.is_gap]
        return self.history.unusual() + outputs

    def is_empty(self, name: str) -> bool:
        return name not in self.columns or bool((self.columns[name] != self.columns[name]).all())

    def require_deterministic(self) -> None:
        again = self._compared("", self._values, self._rows, np.ones(len(self._rows), bool))
        if again is None or again.differences:
            raise DeclarationError(
                f"{self._context.model.name} gave two different outputs for the same arguments: it is "
                "random, or keeps state. Fix its seed."
            )

    def require_known_order(self, leak: _Comparison, cut: int) -> None:
        """Outputs that only moved to other rows are no leak, if the model orders the rows itself."""
        earlier = self.history.times <= cut
        for name in leak.differences:
            if Counter(map(str, leak.columns[name][earlier])) - Counter(map(str, self.columns[name])):
                return
        everywhere = np.ones(len(self._rows), bool)
        backward = self._compared("", self.history.only(self._rows[::-1]), self._rows, everywhere)
        if self._context.space.is_ordered_in_time and backward and not backward.differences:
            raise DeclarationError(
                f"{self._context.model.name} sorts its rows and drops their index, so no_lookahead cannot "
                "tell which output is for which row. Keep the index, or the time and group columns."
            )

    def comparisons(self, cut: int, *, also_changed: bool) -> Iterator[_Comparison]:
        earlier = self.history.times <= cut
        shorter = self._compared("cut", self.history.only(self._rows[earlier]), self._rows[earlier], earlier)
        is_slight = shorter is not None and self._is_slight(shorter)
        if shorter and not is_slight:
            yield shorter
        if also_changed or is_slight or not shorter:
            changed = self._compared("changed", self.history.changed(~earlier), self._rows, earlier)
            yield from filter(None, [changed or (shorter if is_slight else None)])

    def _is_slight(self, shorter: _Comparison) -> bool:
        """Whether outputs differ, and so little that it may be by rounding. A table as long then decides."""
        for name, differs in shorter.differences.items():
            whole, cut = self.columns[name], shorter.columns[name]
            if object in (whole.dtype, cut.dtype):
                return False
            if not agree(whole, cut, _SLIGHT, _SLIGHT * np.nanmedian(np.abs(whole)))[differs].all():
                return False
        return bool(shorter.differences)

    def _compared(self, how: str, values: LeafValues, rows: Any, earlier: Mask) -> _Comparison | None:
        """None if the model cannot take these values: too short a table is no look-ahead."""
        if not self.history.allows(values):
            return None
        try:
            found = _columns_of(self._context, values, len(rows))
        except Exception:
            return None
        earlier = earlier & self.history.claimed
        columns = {n: _spread(found[n], rows, len(self._rows)) for n in found if n in self.columns}
        differences = {
            n: earlier & ~_same(self.columns[n], column, self._rtol) for n, column in columns.items()
        }
        has_values = any((earlier & (column == column)).any() for column in columns.values())
        return _Comparison(
            how, values, columns, {n: d for n, d in differences.items() if d.any()}, has_values
        )

    def breakdown(self) -> Result:
        assert self.error is not None
        model = self._context.model
        lines = [
            f"{model.name} {breakdown(broken(self.error))}",
            f"on all {len(self._rows):,} rows, before any was cut or changed",
            f"reproduce: {call_text(model, self._values)}",
        ]
        return Result(Status.failed, "\n".join(lines), witness=model.space.arguments(self._values))

    def failure(self, leak: _Comparison) -> Result:
        model, (name, differs) = self._context.model, next(iter(leak.differences.items()))
        row = int(self._rows[differs][self.history.times[differs].argmax()])
        pair = self.columns[name][row], leak.columns[name][row]
        before, after = apart(*pair) if all(isinstance(x, np.floating) for x in pair) else map(str, pair)
        what = f" for {name}" if name else ""
        lines = [
            f"{model.name} looks ahead: an output changes when later rows are {leak.how}",
            f"{self.history.row_name(row)} gives {before}{what}, and {after} with later rows {leak.how}",
        ]
        if len(leak.differences) > 1:
            lines.append(f"{len(leak.differences)} outputs change there: {listed(list(leak.differences))}")
        lines.append(f"reproduce: {call_text(model, self._values)}, {call_text(model, leak.values)}")
        return Result(
            Status.failed,
            "\n".join(lines),
            witness=model.space.arguments(self._values),
            picture=self._picture(leak, name, row),
            details={"outputs": list(leak.differences)},
        )

    def picture_of_a_pass(self) -> Picture | None:
        row = int(np.argsort(self.history.times, kind="stable")[len(self._rows) // 2])
        comparison = next(self.comparisons(int(self.history.times[row]) - 1, also_changed=False), None)
        numeric = [name for name, x in comparison.columns.items() if x.dtype != object] if comparison else []
        return self._picture(comparison, numeric[-1], row) if comparison and numeric else None

    def _picture(self, comparison: _Comparison, name: str, row: int) -> Picture | None:
        """One series around the row, as it is with all rows and with the later ones cut or changed."""
        whole, other = self.columns[name], comparison.columns[name]
        if object in (whole.dtype, other.dtype):
            return None
        rows = self.history.series_of(row)
        steps = np.arange(len(rows)) - np.flatnonzero(rows == row)[0]
        rows, x = rows[abs(steps) <= _ROWS_DRAWN], steps[abs(steps) <= _ROWS_DRAWN].tolist()
        series = [
            Series("with all rows", x, whole[rows].tolist()),
            Series(f"with later rows {comparison.how}", x, other[rows].tolist(), "reference"),
        ]
        if comparison.differences:
            series.append(Series("witness", [0, 0], [float(whole[row]), float(other[row])], "marked"))
        return Picture(f"rows after {self.history.row_name(row)}", name or self._context.model.name, series)


def _columns_of(context: CheckContext, values: LeafValues, count: int) -> Columns:
    output = _call(context, private_copies(values))
    parts = table_parts(output, context.space, values, count)
    is_named = isinstance(output, Mapping) and len(output) == len(parts)
    names = list(map(str, output)) if is_named else [f"output {i}" for i in range(len(parts))]
    columns: Columns = {}
    for name, part in zip(names if is_named or len(parts) > 1 else [""], parts, strict=True):
        positions = row_positions(part, context.space, values, count)
        if positions is None:
            raise DeclarationError(
                f"no_lookahead needs an output for each row, but for {count:,} rows {context.model.name} "
                f"gives shape {np.shape(part)}. Pad a warm-up with NaN, keep the table's index, or pick one "
                "output with .of."
            )
        for label, column in _split(part):
            columns[f"{name} {label}".strip()] = _spread(_cells(column), positions, count)
    return columns


def _call(context: CheckContext, values: LeafValues) -> Any:
    """A model that takes tensors has to be recognised first, by calls that one for a table may not take."""
    if context.space.tables:
        return context.model.call(values, as_is)
    try:
        frontend = context.subject.frontend
    except DeclarationError:
        return context.model.call(values, as_is)
    return frontend.call(values)


def _split(part: Any) -> Iterator[tuple[str, Any]]:
    if hasattr(type(part), "columns"):
        pairs = part.items() if hasattr(part, "items") else zip(part.columns, part.get_columns(), strict=True)
        yield from ((str(name), column) for name, column in pairs)
    elif len(np.shape(part)) == 1:
        yield "", part
    else:
        matrix = read_part(part).reshape(len(part), -1)
        yield from ((f"column {i} of {matrix.shape[1]}", column) for i, column in enumerate(matrix.T))


def _cells(column: Any) -> Any:
    try:
        array = read_part(column)
        return array if array.dtype.kind == "f" else array.astype(float)
    except NotNumbers:
        cells = np.array(column, object)
        is_gap = column.isna() if hasattr(column, "isna") else [cell is None for cell in cells]
        return np.where(is_gap, np.nan, cells)


def _spread(cells: Any, positions: Any, count: int) -> Any:
    """That many rows, with NaN in those that have no cell."""
    column = np.full(count, np.nan, cells.dtype)
    column[positions] = cells
    return column


def _same(a: Any, b: Any, rtol: float) -> Mask:
    if object in (a.dtype, b.dtype):
        return np.asarray((a == b) | ((a != a) & (b != b)))
    largest = np.abs(a[np.isfinite(a)]).max(initial=0)
    epsilon = float(np.finfo(a.dtype).eps)
    share = min(_ROUNDINGS * epsilon, _SLIGHT)  # so many roundings are a tenth of a float16
    return np.asarray(agree(a.astype(float), b.astype(float), max(rtol, epsilon), share * float(largest)))
