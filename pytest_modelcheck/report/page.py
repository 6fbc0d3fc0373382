"""The HTML report: one page that loads nothing and runs no script."""

import base64
import io
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib import resources
from itertools import groupby
from typing import Any

import jinja2

from ..progress import progress
from ..result import Band, Picture, Series, Table
from .records import Entry, Report, versions
from .text import evidence, finding, shown_rows, size_note


def report_html(report: Report) -> str:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(finding=finding, evidence=evidence, table=_table)
    template = environment.from_string(resources.files(__package__).joinpath("page.html").read_text("utf-8"))
    numbered = list(enumerate(report.records))
    sections = {
        title: _by_test(pair for pair in numbered if _section_of(pair[1]) == title)
        for title in ("Red", "Undecided", "Known faults", "Passed")
    }
    green = report.exit_status == 0 and not sections["Red"]
    images = _images(report.records)
    return template.render(report=report, sections=sections, green=green, images=images, versions=versions())


def _section_of(entry: Entry) -> str:
    if not entry.green:
        return "Red"
    if entry.is_undecided:
        return "Undecided"
    return "Known faults" if entry.known_fault else "Passed"


def _by_test(numbered: Iterable[tuple[int, Entry]]) -> list[tuple[str, list[tuple[int, Entry]]]]:
    return [(test, list(group)) for test, group in groupby(numbered, key=lambda pair: pair[1].test)]


def _table(plain: dict[str, Any]) -> dict[str, Any]:
    table = Table(**plain)
    return {"columns": table.columns, "rows": shown_rows(table), "note": size_note(table)}


def _images(records: Sequence[Entry]) -> dict[int, str | Exception]:
    """Each record's picture by its place. One that cannot be drawn must not cost the whole report."""
    images: dict[int, str | Exception] = {}
    with progress() as show:
        for place, record in enumerate(records):
            if record.picture is not None:
                show(f"drawing the report: {place:,} of {len(records):,}")
                try:
                    images[place] = _image(record.picture)
                except Exception as error:
                    images[place] = error
    return images


def _image(plain: dict[str, Any]) -> str:
    """The picture as a data address, in matplotlib's default style whatever the user's own is."""
    # Not at the top: the page of an unfinished run is written before the user's own code sets matplotlib up.
    from matplotlib import style
    from matplotlib.figure import Figure

    from .plots import SIZE_INCHES, draw

    image = io.BytesIO()
    with warnings.catch_warnings(), style.context(["default", {"svg.fonttype": "path", "svg.hashsalt": "0"}]):
        warnings.simplefilter("ignore")
        figure = Figure(figsize=SIZE_INCHES, layout="constrained")
        draw(_picture(plain), figure.add_subplot())
        figure.savefig(image, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


def _picture(plain: dict[str, Any]) -> Picture:
    def numbers(values: list[Any] | None) -> list[float] | None:
        return None if values is None else [float(value) for value in values]

    series = [
        Series(**(entry | {part: numbers(entry[part]) for part in ("x", "y", "low", "high")}))
        for entry in plain["series"]
    ]
    bands = [Band(entry["label"], float(entry["low"]), float(entry["high"])) for entry in plain["bands"]]
    return replace(Picture(**plain), series=series, bands=bands)
