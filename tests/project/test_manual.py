"""The code in the README and the manual runs, and its links lead somewhere."""

import ast
import re
import runpy
import textwrap
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def code_of(text):
    return "\n\n".join(textwrap.dedent(code) for _, kind, code in BLOCK.findall(text) if kind == "python")


def problem_with(code, pytester):
    """Why this code is not green as one test file, or None. It need not hold a check."""
    names = Counter(getattr(statement, "name", "") for statement in ast.parse(code).body)
    if hidden := [name for name, count in names.items() if count > 1 and name.lower().startswith("test")]:
        return f"{hidden} are defined twice, so the first would not run"
    pytester.makepyfile(test_page=code)
    outcome = pytester.runpytest_subprocess("--modelcheck", "-p", "no:cacheprovider", timeout=600)
    output = outcome.stdout.str()
    complete = outcome.ret == pytest.ExitCode.OK or "ran no check: none was found" in output
    return None if complete and set(outcome.parseoutcomes()) <= {"passed", "xfailed", "warnings"} else output


def links_of(page):
    """The path and the anchor of each link within the project."""
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text("utf-8")))
    return re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [page for page in PAGES if code_of(page.read_text("utf-8"))], ids=name_of)
def test_the_code_of_a_page_is_green(page, pytester, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    assert problem_with(code_of(page.read_text("utf-8")), pytester) is None


@pytest.mark.parametrize(
    ("code", "is_green"),
    [
        ("assert 1 + 1 == 2", True),
        ("assert 1 + 1 == 3", False),
        ("def test_it(): assert False", False),
        ("def test_it(): assert False\ndef test_it(): pass", False),
    ],
)
def test_a_page_without_checks_is_judged_too(code, is_green, pytester):
    assert (problem_with(code_of(f"Text.\n\n```python\n{code}\n```\n"), pytester) is None) == is_green


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_links_of_a_page_lead_somewhere(page):
    for path, anchor in links_of(page):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def test_every_page_is_in_a_table_of_contents():
    indexes = [page for page in PAGES if page.name == "README.md"]
    listed = {index.parent / path for index in indexes for path, _ in links_of(index)}
    assert set(PAGES) - listed == {ROOT / "README.md"}


def test_the_reference_is_what_the_docstrings_say():
    pages = runpy.run_path(str(ROOT / "docs/reference/generate.py"))["pages"]()
    written = {page.name: page.read_text("utf-8") for page in ROOT.glob("docs/reference/*.md")}
    assert written == pages, "run `make reference`"
