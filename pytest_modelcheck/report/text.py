"""Results and tables as plain text."""

import textwrap
from collections.abc import Sequence
from numbers import Integral, Real

from ..result import Result, Results, Table

_MOST_ROWS = 60


def verdict(status: str, known_fault: str | None) -> str:
    """The status in words that take an `xfail` into account."""
    if known_fault is None:
        return str(status)
    return {"failed": "known fault", "passed": "unexpected pass"}.get(status, str(status))


def finding(message: str) -> str:
    return message.partition("\n")[0]


def evidence(message: str) -> str:
    return textwrap.dedent(message.partition("\n")[2])


def cell_text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, Real) and not isinstance(value, Integral):
        number = float(value)
        return f"{number:.0f}" if 1e4 <= abs(number) < 1e9 else f"{number:.4g}"
    return str(value)


def shown_rows(table: Table) -> list[list[str]]:
    """The cells as text. A long table keeps its first and last rows."""
    rows = table.rows
    if len(rows) > _MOST_ROWS:
        rows = [*rows[:10], ["..."] * len(table.columns), *rows[-10:]]
    return [[cell_text(value) for value in row] for row in rows]


def size_note(table: Table) -> str:
    return f"{len(table.rows):,} rows" if len(table.rows) > _MOST_ROWS else ""


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def table_text(table: Table) -> str:
    lines = aligned([[str(name) for name in table.columns], *shown_rows(table)])
    return "\n".join([*lines, size_note(table)]).rstrip()


def explanation(result: Result) -> str:
    """The finding, with the evidence and any table indented under it."""
    below = [evidence(result.message), "" if result.table is None else table_text(result.table)]
    return "\n".join([finding(result.message), *(textwrap.indent(part, "  ") for part in below if part)])


def result_text(result: Result) -> str:
    return f"{result.check} {verdict(result.status, result.known_fault)}: {explanation(result)}".lstrip()


def overview(results: Results) -> Table:
    rows = [(r.check, verdict(r.status, r.known_fault), finding(r.message)) for r in results]
    return Table(("check", "status", "finding"), rows)


def results_text(results: Results) -> str:
    """One row a check, then in full those that are red or have a table."""
    table = overview(results)
    details = [result_text(result) for result in results if not result or result.table is not None]
    return "\n\n".join(["\n".join(aligned([table.columns, *table.rows])), *details])
