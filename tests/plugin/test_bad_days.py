"""A crash or a hang ends the run red, and leaves no earlier verdict behind."""

import pytest

GREEN = "@claim()\ndef test_a(): return Toy()"
REPORTS = ("--modelcheck-report=report.json", "--modelcheck-report=report.html")


@pytest.mark.parametrize("place", ["test", "conftest"])
def test_a_crash_leaves_a_red_unfinished_report(project, place):
    project.check(GREEN, *REPORTS)
    assert project.report()["exit_status"] == 0
    if place == "test":
        project.write("@claim(status=lambda context: os._exit(139))\ndef test_a(): return Toy()")
    else:
        project.pytester.makeconftest("import os\nos._exit(139)")
    assert project.pytester.runpytest_subprocess("--modelcheck", *REPORTS).ret == 139
    report = project.report()
    assert report["exit_status"] != 0 and report["results"] == []
    assert "has not finished" in report["problem"]
    assert '<span class="badge red">red</span>' in (project.path / "report.html").read_text("utf-8")
    assert not list(project.path.glob(".report*"))


def test_a_crash_leaves_no_junit_report_of_an_earlier_run(project):
    project.check(GREEN, "--junitxml=junit.xml")
    project.run("--modelcheck", "--collect-only", "--help", "--junitxml=junit.xml")
    assert (project.path / "junit.xml").exists()
    project.write("@claim(status=lambda context: os._exit(139))\ndef test_a(): return Toy()")
    assert project.pytester.runpytest_subprocess("--modelcheck", "--junitxml=junit.xml").ret == 139
    assert not (project.path / "junit.xml").exists()


def test_a_run_that_only_lists_keeps_the_last_report(project):
    project.check(GREEN, *REPORTS)
    for option in ("--collect-only", "--help", "--fixtures"):
        project.run("--modelcheck", option, *REPORTS)
        assert project.report()["exit_status"] == 0


@pytest.mark.parametrize("options", [(), ("-n", "1")], ids=["alone", "xdist"])
def test_a_hang_in_compiled_code_ends_the_run_and_names_the_test(project, options):
    project.pytester.makeconftest(
        "from pytest_modelcheck.plugin import watchdog\nwatchdog.GRACE_SECONDS = 0.5"
    )
    project.write(
        """
        @claim(status=lambda context: sum(range(10**15))).timeout(1)
        def test_stuck(): return Toy()
        """
    )
    outcome = project.pytester.runpytest_subprocess("--modelcheck", REPORTS[0], *options, timeout=120)
    assert outcome.ret != 0
    outcome.stderr.fnmatch_lines(["*test_it.py::test_stuck* is stuck in compiled code*limit of 1 s*"])
    assert project.report()["exit_status"] != 0


def test_the_watch_ends_with_its_check(project):
    project.pytester.makeconftest(
        "from pytest_modelcheck.plugin import watchdog\nwatchdog.GRACE_SECONDS = 0.5"
    )
    project.write(
        """
        import time
        @claim().timeout(1)
        def test_quick(): return Toy()
        def test_slow(): time.sleep(2.5)
        """
    )
    project.pytester.runpytest_subprocess("--modelcheck").assert_outcomes(passed=2)
