"""Report files: refused before the run if they cannot be written, and written after it."""

from importlib.util import find_spec
from pathlib import Path

from ..errors import DeclarationError
from .records import Report, report_json


def require_extra(purpose: str, *modules: str) -> None:
    if missing := [name for name in modules if find_spec(name) is None]:
        raise DeclarationError(
            f"{purpose} needs the `report` extra of pytest-modelcheck: pip install {' '.join(missing)}"
        )


def require_writable(path: Path) -> None:
    """Make the report's folder and try the file, leaving an earlier report as it is."""
    if path.suffix.lower() not in (".html", ".json"):
        raise DeclarationError(f"The report {str(path)!r} must end in .html or .json.")
    if path.suffix.lower() == ".html":
        require_extra("An HTML report", "matplotlib", "jinja2")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        existed = path.exists()
        path.open("a").close()
        if not existed:
            path.unlink()
    except OSError as error:
        raise DeclarationError(f"The report {str(path)!r} cannot be written: {error}.") from None


def write_report(report: Report, path: Path) -> None:
    if path.suffix.lower() == ".json":
        text = report_json(report)
    else:
        from .page import report_html

        text = report_html(report)
    path.write_text(text, encoding="utf-8", errors="backslashreplace")
