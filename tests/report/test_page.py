"""The HTML report, read as text and in a browser."""

import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import pytest

import pytest_modelcheck as mc
from pytest_modelcheck.report.page import report_html
from pytest_modelcheck.report.records import Entry, Report
from pytest_modelcheck.result import Picture, Series, Table

HOSTILE = '"><script>document.title = 1</script>\x01{{ 7 * 7 }}' + "long" * 60
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")

# The report allows no script of its own, so this page measures it from outside.
PROBE = """<iframe src="report.html" style="width: {width}px; height: 900px; border: 0" onload="
const page = this.contentDocument;
document.body.textContent = JSON.stringify({{
  title: page.title,
  scripts: page.scripts.length,
  overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  images: [...page.images].map(image => image.naturalWidth > 0 && image.width > 280),
  verdicts: [...page.querySelectorAll('article .badge')].map(badge => badge.textContent),
}});"></iframe>"""


@pytest.fixture(scope="module")
def page():
    passed = mc.Result(
        mc.Status.passed,
        f"{HOSTILE}\n{HOSTILE}",
        check=HOSTILE,
        table=Table([HOSTILE], [[HOSTILE]]),
        picture=Picture(HOSTILE, HOSTILE, [Series(HOSTILE, [1, 2, 3], [1, float("inf"), 2], "points")]),
    )
    failed = replace(passed, status=mc.Status.failed)
    results = [passed, replace(failed, known_fault=HOSTILE), failed]
    records = [Entry.of(result, nodeid=HOSTILE, test=HOSTILE) for result in results]
    return report_html(Report(records, [Entry(HOSTILE, HOSTILE, "", "skipped", HOSTILE)], 0, 1))


def test_the_page_is_self_contained_and_keeps_text_as_text(page):
    assert {link[:5] for link in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:", "#chec"}
    assert "<script" not in page
    assert "{{ 7 * 7 }}" in page


def test_a_run_that_failed_elsewhere_is_not_shown_green():
    record = Entry.of(mc.Result(mc.Status.passed, "fine"), nodeid="test", test="test")
    assert 'class="badge green">green' in report_html(Report([record], [], 0, 0))
    assert 'class="badge red">red' in report_html(Report([record], [], 0, 1))


def test_a_picture_that_cannot_be_drawn_costs_only_itself():
    result = mc.Result(mc.Status.failed, "it rises", picture=Picture("x", "y", [Series("f", [1, 2], [1])]))
    html = report_html(Report([Entry.of(result, nodeid="test", test="test")], [], 0, 1))
    assert "it rises" in html
    assert "could not be drawn" in html


@pytest.mark.parametrize("width", [1280, 375])
def test_the_page_loads_in_a_browser_with_failures_first(page, tmp_path, width):
    (tmp_path / "report.html").write_text(page, encoding="utf-8")
    (tmp_path / "probe.html").write_text(PROBE.format(width=width))
    quiet = ["gpu", "quic", "background-networking", "component-update", "sync"]
    command = [
        CHROMIUM,
        "--headless",
        "--no-first-run",
        *(f"--disable-{feature}" for feature in quiet),
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
        f"--user-data-dir={tmp_path / 'profile'}",
        "--allow-file-access-from-files",
        "--dump-dom",
        (tmp_path / "probe.html").as_uri(),
    ]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    assert json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1])) == {
        "title": "modelcheck: 1 passed, 1 known fault, 1 failed, 1 skipped",
        "scripts": 0,
        "overflow": 0,
        "images": [True] * 3,
        "verdicts": ["failed", "known fault", "passed"],
    }
