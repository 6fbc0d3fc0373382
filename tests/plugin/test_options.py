"""Options, ini settings, report files and tracebacks."""

import sys

import pytest

SHOW_SETTINGS = """
    @claim("a", lambda context: mc.Result(mc.Status.passed, "ok", details=vars(context.settings)))
    def test_it():
        return Toy()
"""
INI = """
    [pytest]
    modelcheck_seed = 4
    modelcheck_workers = 2
    modelcheck_timeout = 7.5
    modelcheck_scheduler = tcp://127.0.0.1:8786
    modelcheck_report = report.json
"""


def settings(project, *args):
    project.check(SHOW_SETTINGS, *args)
    return project.report()["results"][0]["details"]


def test_defaults(project):
    assert settings(project, "--modelcheck-report=report.json") == {
        "seed": 0,
        "workers": None,
        "timeout": 300,
        "scheduler": None,
        "replay": None,
        "nodeid": "test_it.py::test_it[claim-a]",
        "cache": None,
        "replay_truth": [],
    }


def test_the_command_line_overrides_the_ini_file(project):
    project.pytester.makeini(INI)
    chosen = settings(project, "--modelcheck-seed=0", "--modelcheck-replay=400:17")
    assert list(chosen.values())[:5] == [0, 2, 7.5, "tcp://127.0.0.1:8786", [400, 17]]
    assert settings(project, "--modelcheck-replay=9:1:{'sd': 0.5}")["replay_truth"] == [["sd", 0.5]]


@pytest.mark.parametrize("table", ["tool.pytest.ini_options", "tool.pytest"])
def test_numbers_in_pyproject(project, table):
    if table == "tool.pytest" and pytest.version_tuple[0] < 9:
        pytest.skip("native TOML came with pytest 9")
    project.pytester.makepyprojecttoml(f"[{table}]\nmodelcheck_seed = 4\nmodelcheck_timeout = 9")
    chosen = settings(project, "--modelcheck-report=report.json")
    assert (chosen["seed"], chosen["timeout"]) == (4, 9)


def test_the_id_for_a_replay_works_from_where_pytest_started(project, monkeypatch):
    project.pytester.makeini(INI)
    monkeypatch.chdir(project.pytester.mkdir("elsewhere"))
    assert settings(project, "..")["nodeid"] == "../test_it.py::test_it[claim-a]"


def test_a_replay_stays_in_the_main_process(project):
    outcome = project.check(SHOW_SETTINGS, "-n2", "--modelcheck-replay=1:0")
    outcome.assert_outcomes(passed=1)
    outcome.stdout.no_fnmatch_line("*workers*")


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("--modelcheck-seed=-1", "seed=-1"),
        ("--modelcheck-workers=0", "workers=0"),
        ("--modelcheck-timeout=nan", "timeout=nan"),
        ("--modelcheck-replay=17", "such as 400:17"),
        ("--modelcheck-report=report.pdf", "must end in .html or .json"),
        ("--modelcheck-report=test_it.py/report.json", "cannot be written"),
        ("--override-ini=modelcheck_seed=lucky", "modelcheck_seed = N"),
    ],
)
def test_a_bad_option_is_refused_before_any_check(project, option, words):
    outcome = project.check(SHOW_SETTINGS, option)
    assert outcome.ret == pytest.ExitCode.USAGE_ERROR
    assert words in outcome.stderr.str()


def test_a_missing_extra_is_refused_before_any_check(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "jinja2", None)
    outcome = project.check(SHOW_SETTINGS, "--modelcheck-report=report.html")
    assert outcome.ret == pytest.ExitCode.USAGE_ERROR
    assert "pip install jinja2" in outcome.stderr.str()


def test_a_report_needs_the_flag(project):
    assert project.run("--modelcheck-report=report.json").ret == pytest.ExitCode.USAGE_ERROR


def test_the_time_limit_makes_a_check_inconclusive(project):
    outcome = project.check(
        """
        def spin(context):
            while True:
                pass

        @claim("a", spin)
        def test_it():
            return Toy()
        """,
        "--modelcheck-timeout=0.05",
    )
    outcome.assert_outcomes(failed=1)
    outcome.stdout.fnmatch_lines(["inconclusive: no verdict within the time limit of 0.05 s"])


def test_the_report_accounts_for_every_check(project):
    project.check(
        """
        @claim("a")
        @claim("b", "failed").xfail("known")
        @claim("c", "inconclusive")
        @claim("d", "mistake")
        def test_form():
            return Toy()

        @claim()
        def test_setup(absent):
            return Toy()

        @pytest.mark.skip(reason="not today")
        @claim()
        def test_skipped():
            return Toy()
        """,
        "--modelcheck-seed=3",
        "--modelcheck-report=new/folder/report.json",
        "--modelcheck-report=report.html",
    )
    report = project.report("new/folder/report.json")
    assert (report["version"], report["seed"], report["exit_status"]) == (1, 3, 1)
    assert report["versions"]["pytest"] == pytest.__version__
    assert [(r["nodeid"], r["check"], r["status"], r["green"]) for r in report["results"]] == [
        ("test_it.py::test_form[claim-a]", "claim-a", "passed", True),
        ("test_it.py::test_form[claim-b]", "claim-b", "failed", True),
        ("test_it.py::test_form[claim-c]", "claim-c", "inconclusive", False),
        ("test_it.py::test_form[claim-d]", "claim-d", "error", False),
        ("test_it.py::test_setup[claim-a]", "claim-a", "error", False),
    ]
    assert "absent" in report["results"][-1]["message"]
    assert [skipped["message"] for skipped in report["skipped"]] == ["not today"]
    assert "c is inconclusive" in (project.path / "report.html").read_text(encoding="utf-8")


def test_a_module_that_cannot_be_imported_replaces_a_green_report(project):
    project.check(SHOW_SETTINGS, "--modelcheck-report=report.json")
    project.check("import absent", "--modelcheck-report=report.json")
    report = project.report()
    assert report["exit_status"] == 2
    assert [result["status"] for result in report["results"]] == ["error"]


def test_a_failure_shows_its_message_and_nothing_else(project):
    outcome = project.check("@claim('a', 'failed')\ndef test_it(): return Toy()")
    lines = ["*_ test_it?claim-a? _*", "a is failed", "  the evidence", "*= modelcheck =*"]
    outcome.stdout.fnmatch_lines(lines, consecutive=True)


def test_a_traceback_through_a_check_shows_only_the_users_frames(project):
    source = """
        def crash(context):
            return 1 / 0

        @claim("a", crash)
        def test_it():
            return Toy()
    """
    outcome = project.check(source)
    outcome.stdout.fnmatch_lines(["test_it.py:*: in crash", "*ZeroDivisionError*"])
    outcome.stdout.no_fnmatch_line("*runner.py*")
    project.check(source, "--full-trace").stdout.fnmatch_lines(["*runner.py*"])


def test_the_cache_is_found_from_the_root_or_from_where_pytest_starts(project, monkeypatch):
    project.pytester.makeini("[pytest]\nmodelcheck_cache = kept")
    project.write(
        """
        @claim(status=lambda context: mc.Result(mc.Status.passed, f"in {context.settings.cache}"))
        def test_a(): return Toy()
        """
    )
    monkeypatch.chdir(project.pytester.mkdir("below"))
    project.run("--modelcheck", "..").stdout.fnmatch_lines([f"* in {project.path / 'kept'}"])
    outcome = project.run("--modelcheck", "--modelcheck-cache=own", "..")
    outcome.stdout.fnmatch_lines([f"* in {project.path / 'below' / 'own'}"])
    outcome = project.run("--modelcheck", "--modelcheck-cache=../test_it.py", "..")
    outcome.stderr.fnmatch_lines(["*is a file. Name a folder*"])
