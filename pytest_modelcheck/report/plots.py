"""A result's picture, drawn with matplotlib."""

import math
import re
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import DeclarationError
from ..result import Picture, Result, Series
from .extra import require_extra
from .text import verdict

SIZE_INCHES = (4.8, 3.5)
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#7f6000", "#6f42c1", "#000000")
_REFERENCE, _MARKED, _BAND = "#555555", "#d1242f", "#2da44e"
_MOST_IN_LEGEND, _LEGEND_LETTERS, _MOST_CATEGORIES = 10, 58, 12
# Beyond these, matplotlib's own margins and ticks overflow.
_LARGEST, _SMALLEST = 1e260, 1e-260


def plot_result(result: Result, axes: Any = None) -> Any:
    if result.picture is None:
        raise DeclarationError(f"The result of {result.check} has no picture: print it instead.")
    axes = plot_picture(result.picture, axes)
    title = _wrapped(f"{result.check}: {verdict(result.status, result.known_fault)}")
    if (legend := axes.get_legend()) is None:
        axes.set_title(title, parse_math=False)
    else:
        legend.set(alignment="left")
        legend.set_title(title, {"weight": "bold"})
        legend.get_title().set_parse_math(False)
    return axes


def plot_results(results: Sequence[Result]) -> Any:
    pictured = [result for result in results if result.picture is not None]
    if not pictured:
        raise DeclarationError("None of these results has a picture: print them instead.")
    for result, axes in zip(pictured, new_axes(len(pictured)), strict=True):
        plot_result(result, axes)
    return axes.figure


def plot_picture(picture: Picture, axes: Any = None) -> Any:
    axes = new_axes(1)[0] if axes is None else axes
    draw(picture, axes)
    return axes


def new_axes(count: int) -> list[Any]:
    require_extra("A plot", "matplotlib")
    from matplotlib import pyplot

    columns = min(count, 3)
    rows = math.ceil(count / columns)
    figure = pyplot.figure(figsize=(SIZE_INCHES[0] * columns, SIZE_INCHES[1] * rows), layout="constrained")
    return [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def draw(picture: Picture, axes: Any) -> None:
    axes.set(xscale=picture.x_scale, yscale=picture.y_scale)
    legend: dict[str, Any] = {}
    colours: dict[str, str] = {}
    estimates = [series for series in picture.series if series.style == "points" and series.low is not None]
    room = 24 if len({x for series in estimates for x in series.x}) > 1 else 200  # in points
    for series in picture.series:
        colour = {"reference": _REFERENCE, "marked": _MARKED}.get(series.style)
        colour = colour or colours.setdefault(series.label, _COLOURS[len(colours) % len(_COLOURS)])
        place = next((k for k, other in enumerate(estimates) if other is series), None)
        nudge = 0 if place is None else (place - (len(estimates) - 1) / 2) * room / max(5, len(estimates))
        handle = _draw_series(axes, picture, series, colour, nudge)
        if np.isfinite(handle.get_ydata()).any():  # a log axis cannot show a limit of 0
            legend.setdefault(series.label, handle)
    _draw_bands(axes, picture, legend)
    _label_axes(axes, picture)
    _draw_legend(axes, {label: handle for label, handle in legend.items() if label})


def _drawable(values: Sequence[float], scale: str) -> NDArray[np.float64]:
    numbers = np.array(values, dtype=float)
    fits = (np.abs(numbers) < _LARGEST) & ((numbers > _SMALLEST) | (scale == "linear"))
    return np.where(fits, numbers, np.nan)


def _draw_series(axes: Any, picture: Picture, series: Series, colour: str, nudge: float) -> Any:
    """Draw one series, `nudge` points to the right so that intervals at the same x stay apart."""
    from matplotlib.patheffects import withStroke
    from matplotlib.transforms import offset_copy

    x, y = _drawable(series.x, picture.x_scale), _drawable(series.y, picture.y_scale)
    axes.update_datalim(np.column_stack([x, y]))
    styles: dict[str, dict[str, Any]] = {
        "curve": {"linewidth": 1.8, "marker": "." if len(x) == 1 else ""},
        "points": {"marker": "o", "markersize": 4.5, "linewidth": 0 if picture.categories else 1},
        "reference": {
            "dashes": (3, 3),
            "path_effects": [withStroke(linewidth=3, foreground="white")],  # shows on a curve that agrees
            "linewidth": 1.3,
            "zorder": 2.5,
            "marker": "_" if len(x) == 1 else "",
        },
        "marked": {"marker": "X", "markersize": 9, "linestyle": "", "zorder": 4},
    }
    moved = {"transform": offset_copy(axes.transData, axes.figure, x=nudge, units="points")} if nudge else {}
    (handle,) = axes.plot(x, y, color=colour, **styles[series.style], **moved)
    if series.style == "marked":
        # A witness where the model has no value can only be shown by its x.
        for place in x[np.isfinite(x) & np.isnan(y)]:
            handle = axes.axvline(place, color=colour, linestyle=":", linewidth=1.8)
    if series.low is not None and series.high is not None:
        low, high = _drawable(series.low, picture.y_scale), _drawable(series.high, picture.y_scale)
        low, high = np.where(np.isnan(low), y, low), np.where(np.isnan(high), y, high)
        axes.update_datalim(np.column_stack([[*x, *x], [*low, *high]]))
        if series.style == "points":
            bars = np.column_stack([low, high, np.full(len(x), np.nan)]).ravel()
            axes.plot(np.repeat(x, 3), bars, color=colour, linewidth=1.3, **moved)
        else:
            shade = _BAND if series.style == "reference" else colour
            axes.fill_between(x, low, high, color=shade, alpha=0.15, linewidth=0)
    return handle


def _draw_bands(axes: Any, picture: Picture, legend: dict[str, Any]) -> None:
    ends = [_drawable([band.low, band.high], picture.y_scale) for band in picture.bands]
    axes.update_datalim([(1, end) for pair in ends for end in pair] or [(1, np.nan)], updatex=False)
    axes.margins(0.06, 0.1 if picture.bands else 0.06)
    axes.autoscale_view()
    bottom, top = axes.set_ylim(axes.get_ylim())
    for band, (low, high) in zip(picture.bands, ends, strict=True):
        if low == high:
            legend[band.label] = axes.axhline(low, color=_BAND, linewidth=1.3)
        else:
            span = (bottom if np.isnan(low) else low, top if np.isnan(high) else high)
            legend[band.label] = axes.axhspan(*span, color=_BAND, alpha=0.1, linewidth=0, zorder=0)
            for end in filter(np.isfinite, (low, high)):
                axes.axhline(end, color=_BAND, linewidth=0.8, zorder=0)


def _label_axes(axes: Any, picture: Picture) -> None:
    axes.set_xlabel(_wrapped(picture.x_label), parse_math=False)
    axes.set_ylabel(_wrapped(picture.y_label, 36), parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25, linewidth=0.6)
    axes.set_axisbelow(True)
    sampled = sorted({x for series in picture.series if series.style == "points" for x in series.x})
    if picture.categories:
        count = len(picture.categories)
        places = range(0, count, math.ceil(count / _MOST_CATEGORIES))
        names = [_wrapped(picture.categories[place], 16, lines=2) for place in places]
        slant = {"rotation": 40, "ha": "right"} if sum(map(len, names)) > 36 else {}
        axes.set_xticks(places, names, parse_math=False, **slant)
        axes.set_xlim(-0.5, count - 0.5)
    elif 0 < len(sampled) <= 7 and all(1 <= x < 1e9 and x % 1 == 0 for x in sampled):
        axes.set_xticks(sampled, [f"{x:,.0f}" for x in sampled])
        axes.set_xticks([], minor=True)
    else:
        _plain_ticks(axes.xaxis)
    _plain_ticks(axes.yaxis)


def _plain_ticks(axis: Any) -> None:
    """Numbers as people write them, few enough to stay apart, and enough of them on a short log axis."""
    from matplotlib import ticker

    low, high = np.log10(axis.get_view_interval()) if axis.get_scale() == "log" else (0, 0)
    if high - low < 0.8:
        axis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
    elif high - low < 2.2:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5), numticks=9))
    else:
        powers = np.array(ticker.MaxNLocator(6, integer=True).tick_values(low, high))
        axis.set_major_locator(
            ticker.FixedLocator((10 ** powers[(low <= powers) & (powers <= high)]).tolist())
        )
    axis.set_major_formatter(lambda value, _: _tick_text(axis, value))
    axis.set_minor_locator(ticker.NullLocator())


def _tick_text(axis: Any, value: float) -> str:
    """With as many digits as tell the ticks apart."""
    ticks = axis.get_majorticklocs()
    if axis.get_scale() == "linear" and abs(value) < 1e-9 * np.ptp(axis.get_view_interval()):
        return "0"  # but for rounding
    digits = next((d for d in range(6, 17) if len({f"{tick:.{d}g}" for tick in ticks}) == len(ticks)), 17)
    return re.sub(r"e\+?(-?)0*", r"e\1", f"{value:,.{digits}g}")


def _draw_legend(axes: Any, entries: dict[str, Any]) -> None:
    """Above the plot, where it hides no data."""
    from matplotlib.lines import Line2D

    if len(entries) > _MOST_IN_LEGEND:
        listed = list(entries.items())
        left_out = f"and {len(listed) - _MOST_IN_LEGEND + 1} more"
        entries = dict(
            [*listed[: _MOST_IN_LEGEND - 3], (left_out, Line2D([], [], linestyle="")), *listed[-2:]]
        )
    if not entries:
        return
    labels = [_wrapped(label, 46) for label in entries]
    fits = (k for k in range(len(labels), 1, -1) if _legend_width(labels, k) <= _LEGEND_LETTERS)
    columns = next(fits, 1)
    # matplotlib fills the columns first, and people read by rows.
    order = sorted(range(len(labels)), key=lambda place: place % columns)
    handles, labels = list(entries.values()), [labels[place] for place in order]
    legend = axes.legend(
        [handles[place] for place in order],
        ["label"] * len(labels),  # matplotlib would drop a label that starts with an underscore
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        frameon=False,
        fontsize=9,
        borderaxespad=0.1,
        columnspacing=1.2,
        handlelength=1.6,
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)


def _legend_width(labels: Sequence[str], columns: int) -> int:
    return sum(max(map(len, labels[column::columns])) + 7 for column in range(columns))


def _wrapped(text: str, width: int = 48, lines: int = 3) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in str(text))
    wrapped = textwrap.wrap(printable, width)
    return "\n".join(wrapped[:lines]) + ("…" if len(wrapped) > lines else "")
