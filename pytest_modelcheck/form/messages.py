"""Numbers, points and calls as they appear in messages."""

from collections.abc import Iterable, Sequence
from typing import Any, SupportsInt

import numpy as np

from .box import FARTHEST, NEAREST
from .context import CheckContext
from .graph.floats import Floats
from .model import Model
from .outputs import NotNumbers, Outcome
from .space import LeafValues, Space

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


def setting(space: Space, point: Floats, column: int) -> str:
    value = space.value(column, float(point[column]))
    return f"{space.columns[column].name} = {number(value) if isinstance(value, float) else repr(value)}"


def settings(space: Space, point: Floats, columns: Iterable[SupportsInt]) -> str:
    chosen = list(map(int, columns))
    shown = [setting(space, point, column) for column in chosen[:_MOST_SHOWN]]
    return ", ".join([*shown, "..."] if len(chosen) > _MOST_SHOWN else shown)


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
    calls = [call_text(context.model, context.subject.values_at(point)) for point in points]
    return f"reproduce: {', '.join(calls)}"


def caveats(context: CheckContext) -> list[str]:
    """What a pass does not cover."""
    lines = []
    if context.subject.graph is None:
        lines.append(
            f"checked on floats: {context.model.name} cannot be traced, as {context.subject.why_untraced}"
        )
    reach = [f"unbounded ends out to {FARTHEST:g}"] if not context.box.bounded.all() else []
    reach += (
        [f"excluded ends in to {NEAREST:g}"]
        if (context.box.excludes_low | context.box.excludes_high).any()
        else []
    )
    return [*lines, f"the search took {' and '.join(reach)}"] if reach else lines


def call_text(model: Model, values: LeafValues) -> str:
    """A call to paste. Arguments left at their defaults are left out."""
    shown = [name for name in model.domains if name in model.declared or name in model.positional]
    texts = {name: _argument_text(model.space, name, values) for name in shown}
    arguments = [text if name in model.positional else f"{name}={text}" for name, text in texts.items()]
    return f"{model.whole().name}({', '.join(arguments)})"


def _argument_text(space: Space, key: str, values: LeafValues) -> str:
    if key in values:
        return _literal(values[key])
    kind = space.composites[key].kind
    members = {name: _argument_text(space, f"{key}.{name}", values) for name in space.composites[key].members}
    if kind is None:
        return f"pd.DataFrame({{{', '.join(f'{name!r}: [{text}]' for name, text in members.items())}}})"
    if kind is dict:
        return f"{{{', '.join(f'{name!r}: {text}' for name, text in members.items())}}}"
    if kind in (tuple, list, np.array):
        items = ", ".join(members.values())
        return f"({items},)" if kind is tuple else f"[{items}]" if kind is list else f"np.array([{items}])"
    return f"{getattr(kind, '__name__', 'build')}({', '.join(f'{n}={t}' for n, t in members.items())})"


def _literal(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return (
            f"np.array({value.tolist()})"
            if value.size <= 200
            else f"<{value.size:,} numbers: see the witness>"
        )
    text = repr(value)
    return text if len(text) <= 2000 and "\n" not in text else f"<{type(value).__name__}>"
