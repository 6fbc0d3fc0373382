"""Every way we know to be green with no check run."""

import pytest

SOUND = "@claim()\ndef test_sound(): return Toy()\n"

SLIPS = {
    "returns nothing": ("@claim()\ndef test_it(): Toy()", "returns None"),
    "returns something else": ("@pytest.mark.modelcheck\ndef test_it(): return [Toy()]", "returns [[]*"),
    "stage marker alone": ("@pytest.mark.modelcheck_pre\ndef test_it(): pass", "returns None"),
    "unmarked": ("def test_it(): return Toy()", "nothing checks it"),
    "unmarked with checks": ("def test_it(): return Toy(), claim()", "nothing checks it"),
    "unmarked unittest": (
        "import unittest\nclass T(unittest.TestCase):\n def test_it(self): return Toy()",
        "nothing checks it",
    ),
    "results returned": ("def test_it(): return mc.run(Toy('failed'))", "assert them"),
    "no parentheses": ("@claim\ndef test_it(): return Toy()", "without its parentheses"),
    "no parentheses on top": ("@claim\n@claim()\ndef test_it(): return Toy()", "without its parentheses"),
    "no parentheses below": ("@claim()\n@claim\ndef test_it(): return Toy()", "without its parentheses"),
    "no parentheses in the marker": (
        "@pytest.mark.modelcheck(claim(), claim)\ndef test_it(): return Toy()",
        "without its parentheses",
    ),
    "no parentheses in the fixture": ("def test_it(modelcheck): modelcheck(Toy(), claim)", "parentheses"),
    "a list in the marker": ("@pytest.mark.modelcheck([claim()])\ndef test_it(): return Toy()", "Unpack it"),
    "options in the marker": ("@pytest.mark.modelcheck(seed=1)\ndef test_it(): return Toy()", "no seed="),
    "fixture never called": ("def test_it(modelcheck): pass", "never calls it"),
    "fixture never called, subject returned": ("def test_it(modelcheck): return Toy()", "never calls it"),
    "decorator beside the fixture": ("@claim()\ndef test_it(modelcheck): modelcheck(Toy())", "returns None"),
    "check bound to a test's name": ("test_it = claim()", "not a test"),
    "subject bound to a test's name": ("test_it = claim()(lambda: Toy())", "decorates a test function"),
    "not named as a test": ("@claim()\ndef check_it(): return Toy()", "does not collect it"),
    "method not named as a test": ("class TestIt:\n @claim()\n def it(self): pass", "does not collect it"),
    "class not named as a test": (
        "@claim()\nclass Checks:\n def test_it(self): return Toy()",
        "does not collect it",
    ),
    "methods of a class not named as a test": (
        "class Checks:\n @claim()\n def test_it(self): return Toy()",
        "does not collect it",
    ),
    "class with __init__": (
        "class TestIt:\n def __init__(self): pass\n @claim()\n def test_it(self): return Toy()",
        "does not collect it",
    ),
    "checks in two places": (
        "@pytest.mark.parametrize('x', [pytest.param(1, marks=pytest.mark.modelcheck(claim('b')))])\n"
        "@claim()\ndef test_it(x): return Toy()",
        "would not run",
    ),
    "wrong kind of subject": ("@simulated()\ndef test_it(): return Toy()", "checks an mc.Study"),
}


@pytest.mark.parametrize(("source", "words"), SLIPS.values(), ids=SLIPS)
def test_a_slip_is_an_error_without_our_frames(project, source, words):
    outcome = project.check(SOUND + source)
    assert outcome.ret in (pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.INTERRUPTED)
    outcome.stdout.fnmatch_lines([f"*{words}*"])
    outcome.stdout.no_re_match_line(r".*(pytest_modelcheck|_pytest|pluggy)[/\\]\w.*\.py")


@pytest.mark.parametrize("decorators", ["@claim()\n@pytest.fixture", "@pytest.fixture\n@claim()"])
def test_checks_on_a_fixture_are_an_error(project, decorators):
    outcome = project.check(f"{SOUND}{decorators}\ndef toy(): return Toy()")
    outcome.assert_outcomes(errors=1)
    outcome.stdout.re_match_lines([".*(not a fixture|cannot be applied to fixtures)"])


def test_checks_in_a_base_class_or_under_another_name_are_no_slip(project):
    outcome = project.check("""
        class Base:
            @claim()
            def test_it(self):
                return Toy()

        class TestDerived(Base):
            pass

        @claim()
        def build():
            return Toy()

        test_alias = build
        test_subject = Toy()
    """)
    outcome.assert_outcomes(passed=2)


def test_an_unmarked_subject_is_an_error_without_the_flag_too(project):
    project.write("def test_it(): return Toy()")
    project.run().assert_outcomes(failed=1)


def test_a_plugin_that_takes_over_the_call_cannot_pass_a_check(project):
    project.pytester.makeconftest("def pytest_pyfunc_call(): return True")
    project.check(SOUND).assert_outcomes(failed=1)


def test_a_red_result_fails_its_test_even_if_the_failure_is_caught(project):
    outcome = project.check("""
        def test_it(modelcheck):
            try:
                modelcheck(Toy("failed"))
            except BaseException:
                pass
    """)
    outcome.assert_outcomes(failed=1)
    outcome.stdout.fnmatch_lines(["checks: 2 failed (seed 0)"])


def test_an_async_test_that_nothing_runs_is_red(project):
    assert project.check("@claim()\nasync def test_it(): return Toy()").ret == 1


@pytest.mark.parametrize("source", [SOUND, "def test_it(modelcheck): modelcheck(Toy())"])
@pytest.mark.parametrize("how", ["option", "environment"])
def test_the_plugin_disabled_is_an_error(project, monkeypatch, how, source):
    project.write(source)
    if how == "environment":
        monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    outcome = project.run(*(["-p", "no:modelcheck"] if how == "option" else []))
    outcome.assert_outcomes(errors=1)
    outcome.stdout.fnmatch_lines(["*fixture '*modelcheck*' not found"])


def test_the_plugin_can_be_loaded_by_name(project, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    project.check(SOUND, "-p", "modelcheck").assert_outcomes(passed=1)


@pytest.mark.parametrize(
    ("source", "args", "why"),
    [
        ("", [], "none was found"),
        ("def test_it(): pass", [], "none was found"),
        (SOUND + "def test_it(): pass", ["-m", "not modelcheck"], "none was found"),
        (SOUND, ["-k", "misspelt"], "none was found"),
        (SOUND + "def test_it(): pass", ["-k", "not sound", "-n1"], "none was found"),
        ("@pytest.mark.skip\n" + SOUND, [], "every one was skipped"),
        ("@claim()\ndef test_it(): pytest.importorskip('absent')", [], "every one was skipped"),
        ("@claim()\ndef test_it(): pytest.xfail()", [], "every one was skipped"),
        (
            "@pytest.mark.parametrize('x', [])\n@claim()\ndef test_it(x): return x",
            [],
            "every one was skipped",
        ),
        ("@pytest.mark.xfail\n@claim()\ndef test_it(): return 1 / 0", [], "errors came first"),
    ],
)
def test_the_flag_with_no_check_run_is_red(project, source, args, why):
    outcome = project.check(source, *args)
    assert outcome.ret != 0
    outcome.stdout.fnmatch_lines([f"--modelcheck ran no check: {why}*"])


@pytest.mark.parametrize("option", ["--collect-only", "--setup-plan"])
def test_a_dry_run_says_so_and_writes_no_report(project, option):
    outcome = project.check(SOUND, option, "--modelcheck-report=report.json")
    assert outcome.ret == 0
    outcome.stdout.fnmatch_lines(["modelcheck: 1 collected, none run"])
    assert not (project.path / "report.json").exists()
    assert project.check("def test_it(): pass", option).ret != 0


def test_a_replay_is_not_a_gate(project):
    outcome = project.check(SOUND, "--modelcheck-replay=100:0")
    assert outcome.ret == 1
    outcome.stdout.fnmatch_lines(["a replay reruns one fit*"])
