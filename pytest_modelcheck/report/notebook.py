"""Results and tables as HTML fragments, with no dependency."""

from collections.abc import Iterable, Sequence
from html import escape

from ..result import Results, Table
from .text import evidence, finding, shown_rows, size_note, verdict

_LEFT = 'style="text-align: left; vertical-align: top"'


def table_html(table: Table) -> str:
    rows = ([escape(cell) for cell in row] for row in shown_rows(table))
    return _table(table.columns, rows) + size_note(table)


def results_html(results: Results) -> str:
    rows = []
    for result in results:
        colour = "#2da44e" if result else "#e5484d"
        status = f'<b style="color: {colour}">{verdict(result.status, result.known_fault)}</b>'
        parts = [escape(finding(result.message))]
        if more := evidence(result.message):
            parts.append(f'<pre style="white-space: pre-wrap">{escape(more)}</pre>')
        if result.table is not None:
            parts.append(table_html(result.table))
        rows.append([escape(result.check), status, "".join(parts)])
    return _table(("check", "status", "finding"), rows)


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head = "".join(f"<th {_LEFT}>{escape(str(name))}</th>" for name in columns)
    body = "".join("<tr>" + "".join(f"<td {_LEFT}>{cell}</td>" for cell in row) + "</tr>" for row in rows)
    # Without these classes Jupyter reads the text between two dollar signs as mathematics.
    opening = '<table class="tex2jax_ignore mathjax_ignore">'
    return f"{opening}<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
