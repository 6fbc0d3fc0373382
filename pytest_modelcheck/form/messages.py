"""Numbers, points and calls as they appear in messages."""

from collections.abc import Iterable, Sequence
from typing import Any, SupportsInt

import numpy as np

from ..tables.cells import Times
from .box import FARTHEST, NEAREST
from .calls import call_text
from .context import CheckContext
from .graph.floats import Floats
from .model import Model
from .outputs import NotNumbers, Outcome
from .space import LeafValues, Space, as_is

_MOST_SHOWN = 8


def number(value: float) -> str:
    """The shortest text that reads back as exactly this number."""
    short = f"{value:.6g}"
    return short if float(short) == value or value != value else repr(float(value))


def apart(*values: float) -> list[str]:
    """The values with four digits, or as many more as it takes to tell them apart."""
    for digits in range(4, 18):
        texts = [f"{value:.{digits}g}" for value in values]
        if len(set(texts)) >= len({repr(value) for value in values}):
            break
    return texts


def listed(names: Sequence[str]) -> str:
    if len(names) > _MOST_SHOWN:
        names = [*names[:_MOST_SHOWN], f"{len(names) - _MOST_SHOWN} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def describe(expected: Any) -> str:
    if callable(expected):
        return "the expected value"
    return expected if isinstance(expected, str) else str(expected) if np.ndim(expected) else f"{expected:g}"


def percent(share: float) -> str:
    """With two digits, and never 0% or 100% for a share between those."""
    if 0.99 < share < 1:
        return "over 99%"
    return f"{float(f'{100 * share:.2g}'):f}".rstrip("0").rstrip(".") + "%"


def setting(space: Space, point: Floats, column: int) -> str:
    name, value = space.columns[column].name, space.value(column, float(point[column]))
    for table in space.real_tables:
        for own, gap in table.gaps.items():
            if table.columns[own] == column and point[gap]:
                return f"{name} = {table.domain.gaps[own][int(point[gap]) - 1]}"
    if isinstance(space.columns[column].domain, Times):
        return f"{name} = {str(value).removesuffix(' 00:00:00')}"
    return f"{name} = {number(value) if isinstance(value, float) else repr(value)}"


def settings(space: Space, point: Floats, columns: Iterable[SupportsInt]) -> str:
    """Those columns of a point. A real row is told by its number, and the cells that differ from it."""
    asked, telling = list(map(int, columns)), set(space.changed_columns(point))
    has_rows = any(space.columns[column].is_hidden for column in asked)
    chosen = [column for column in asked if column in telling] if has_rows else asked
    shown = [
        *(_rows(space, point) if has_rows else ()),
        *(setting(space, point, c) for c in chosen[:_MOST_SHOWN]),
    ]
    return ", ".join([*shown, "..."] if len(chosen) > _MOST_SHOWN else shown)


def _rows(space: Space, point: Floats) -> list[str]:
    real = space.on_its_row(point)
    of = "" if len(space.real_tables) == 1 else " of {}"
    texts = [f"row {int(real[table.row]):,}{of.format(table.key)}" for table in space.real_tables]
    if space.runs is not None:
        focus = space.runs.table_around(point)[1]
        place = "alone" if focus.length == 1 else f"at position {focus.position:,} of {focus.length:,} rows"
        return [f"{' and '.join(texts) or 'the row'} {place}"]
    return texts


def aside(text: str) -> str:
    return f"   ({text})" if text else ""


def output_name(model: Model, element: int, width: int) -> str:
    return model.name if width == 1 else f"{model.name}[{element}]"


def breakdown(outcome: Outcome) -> str:
    """What a call that broke down did, as a verb phrase."""
    if isinstance(outcome.error, NotNumbers):
        return f"gives {outcome.error}"
    if outcome.error is not None:
        detail = str(outcome.error).strip().partition("\n")[0]
        return f"raises {type(outcome.error).__name__}" + (f" ({detail})" if detail else "")
    return f"gives {outcome.values[~np.isfinite(outcome.values)][0]}"


def reproduce(context: CheckContext, *points: Floats) -> str:
    """The calls at these points. Points that are rows of a table share one."""
    space, subject = context.space, context.subject
    outside = [index for index, column in enumerate(space.columns) if not column.leaf.in_table]
    block = np.array(points)
    is_one_table = space.tables and (block[:, outside] == block[:1, outside]).all()
    if is_one_table and len(points) > 1 and subject.takes_batches:
        calls = [space.table_values(block)]
    else:
        calls = [subject.values_at(point) for point in points]
    return reproduce_calls(context, calls)


def reproduce_calls(context: CheckContext, calls: Sequence[LeafValues]) -> str:
    texts = [call_text(context.model, values, resets_index=_minds_index(context, values)) for values in calls]
    return f"reproduce: {', '.join(texts)}"


def _minds_index(context: CheckContext, values: LeafValues) -> bool:
    """Whether the model gives something else if real rows keep their numbers, as they do under `iloc`."""
    if context.rows_interact or not context.space.real_tables:
        return True
    labelled = dict(values)
    for table in context.space.real_tables:
        if table.row_key in values and hasattr(table.source.native, "iloc"):
            index = table.source.native.index[values[table.row_key]]
            labelled[table.key] = table.build(values, as_is).set_axis(index)
    a, b = context.subject.call_with(labelled), context.subject.call_with(values)
    return type(a.error) is not type(b.error) or not np.array_equal(a.values, b.values, equal_nan=True)


def caveats(context: CheckContext) -> list[str]:
    """What a pass does not cover."""
    lines = []
    if context.subject.graph is None:
        lines.append(
            f"checked on floats: {context.model.name} cannot be traced, as {context.subject.why_untraced}"
        )
    if judged := context.real_rows_judged:
        total = max(len(table.source) for table in context.space.real_tables)
        lines.append(
            f"the search started from {'all' if judged >= total else f'{judged:,} of'} {total:,} real rows"
        )
    reach = [f"unbounded ends out to {FARTHEST:g}"] if not context.box.bounded.all() else []
    reach += (
        [f"excluded ends in to {NEAREST:g}"]
        if (context.box.excludes_low | context.box.excludes_high).any()
        else []
    )
    return [*lines, f"the search took {' and '.join(reach)}"] if reach else lines
