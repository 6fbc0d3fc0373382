"""Under --modelcheck-inconclusive=warn only a shown failure is red, and nothing undecided looks passed."""

from xml.etree import ElementTree

import pytest

WARN = "--modelcheck-inconclusive=warn"
UNDECIDED = """
    @claim("sure")
    @claim("unsure", "inconclusive")
    def test_a(): return Toy()

    def test_fixture(modelcheck):
        modelcheck(Toy("inconclusive"), claim("b"))
        modelcheck(Toy(), claim("c"))
"""


@pytest.mark.parametrize("options", [(), ("-n", "1")], ids=["alone", "xdist"])
def test_undecided_checks_are_listed_and_counted_everywhere(project, options):
    reports = ("--modelcheck-report=report.json", "--modelcheck-report=report.html", "--junitxml=junit.xml")
    outcome = project.check(UNDECIDED, WARN, *reports, *options)
    assert outcome.ret == 0
    outcome.assert_outcomes(passed=1, skipped=2)
    outcome.stdout.fnmatch_lines(
        [
            "  inconclusive  claim-unsure  unsure is inconclusive",
            "      the evidence",
            "2 inconclusive: not shown*",
        ]
    )
    report = project.report()
    assert [r["status"] for r in report["results"]] == ["passed", "inconclusive", "inconclusive", "passed"]
    assert (report["on_inconclusive"], report["skipped"], report["exit_status"]) == ("warn", [], 0)
    page = (project.path / "report.html").read_text("utf-8")
    assert '<span class="badge amber">undecided</span>' in page and "<h2>Undecided</h2>" in page
    skips = ElementTree.parse(project.path / "junit.xml").iter("skipped")
    assert [skip.get("message") for skip in skips] == [
        f"inconclusive: {n} is inconclusive" for n in ("unsure", "b")
    ]


def test_the_default_is_to_fail(project):
    project.check(UNDECIDED).assert_outcomes(passed=1, failed=2)
    project.pytester.makeini("[pytest]\nmodelcheck_inconclusive = warn")
    assert project.run("--modelcheck").ret == 0
    assert project.run("--modelcheck", "--modelcheck-inconclusive=fail").ret == 1


@pytest.mark.parametrize(
    "red", ['claim("b", "failed")', 'claim("b", "mistake")', 'claim("b").xfail("mended")']
)
def test_what_is_shown_stays_red(project, red):
    source = f'def test_a(modelcheck): modelcheck(Toy(), claim("a", "inconclusive"), {red})'
    project.check(source, WARN).assert_outcomes(failed=1)


def test_an_undecided_known_fault_is_undecided(project):
    source = '@claim(status="inconclusive").xfail("known")\ndef test_a(): return Toy()'
    project.check(source, WARN).assert_outcomes(skipped=1)


def test_another_word_is_refused(project):
    outcome = project.check(UNDECIDED, "--modelcheck-inconclusive=ignore")
    assert outcome.ret == pytest.ExitCode.USAGE_ERROR
    outcome.stderr.fnmatch_lines(["*fail or warn, not 'ignore'*"])
