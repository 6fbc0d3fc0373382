"""Report files: their formats, and how they are written."""

import os
from pathlib import Path

from ..errors import DeclarationError
from .extra import require_extra
from .records import Report, report_json


def require_format(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".json"):
        raise DeclarationError(f"The report {str(path)!r} must end in .html or .json.")
    if path.suffix.lower() == ".html":
        require_extra("An HTML report", "matplotlib", "jinja2")


def write_report(report: Report, path: Path) -> None:
    """Write beside the file and then rename, so that no reader or crash meets half a report."""
    if path.suffix.lower() == ".json":
        text = report_json(report)
    else:
        from .page import report_html

        text = report_html(report)
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
