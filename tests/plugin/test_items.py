"""Checks as pytest items: ids, markers, pytest's own features, and the three verdicts."""

import pytest

MIXED = """
    @claim("b")
    @claim("a")
    @claim("b")
    @claim("b-2")
    def test_form():
        return Toy()

    @simulated()
    def test_study():
        return ToyStudy()

    @pytest.mark.modelcheck
    def test_bare():
        return Toy()

    def test_fixture(modelcheck):
        modelcheck(Toy())

    def test_ordinary():
        pass
"""
FORM = ["test_form[claim-b]", "test_form[claim-a]", "test_form[claim-b-2]", "test_form[claim-b-2-2]"]


def test_one_item_a_check_in_written_order(project):
    project.write(MIXED)
    assert project.ids() == [*FORM, "test_study[simulated-a]", "test_bare", "test_fixture", "test_ordinary"]


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        (["-m", "modelcheck_pre"], [*FORM, "test_bare", "test_fixture"]),
        (["-m", "modelcheck_post"], ["test_study[simulated-a]", "test_bare", "test_fixture"]),
        (["-m", "not modelcheck"], ["test_ordinary"]),
        (["-k", "claim-a"], ["test_form[claim-a]"]),
    ],
)
def test_selection(project, selection, expected):
    project.write(MIXED)
    assert project.ids("--strict-markers", *selection) == expected


@pytest.mark.parametrize(
    "extra", [[], ["-W", "error"], ["--import-mode=importlib"], ["-p", "no:cacheprovider"]]
)
def test_checks_run_beside_ordinary_tests_and_a_table_follows(project, extra):
    outcome = project.check(MIXED, *extra, "test_it.py")
    outcome.assert_outcomes(passed=8)
    assert outcome.ret == 0
    outcome.stdout.fnmatch_lines(
        [
            "*= modelcheck =*",
            "test_it.py::test_form",
            "  passed  claim-b      b is passed",
            "test_it.py::test_bare",
            "  passed  claim-second  second is passed",
            "checks: 9 passed (seed 0)",
        ]
    )


def test_without_the_flag_checks_are_skipped_and_counted(project):
    project.write(MIXED)
    outcome = project.run()
    outcome.assert_outcomes(passed=1, skipped=7)
    assert outcome.ret == 0
    outcome.stdout.fnmatch_lines(["modelcheck: 7 checks did not run; add --modelcheck"])


def test_the_last_failed_record_survives_a_run_without_the_flag(project):
    project.check("""
        @claim("good")
        @claim("bad", "failed")
        def test_form():
            return Toy()
    """)
    project.run()
    outcome = project.run("--modelcheck", "--lf")
    outcome.assert_outcomes(failed=1)


def test_fixtures_parameters_classes_and_skips(project):
    outcome = project.check("""
        @pytest.fixture(params=["passed", "failed"])
        def subject(request):
            return Toy(request.param)

        @pytest.fixture(autouse=True)
        def prepare(request):
            request.module.prepared = request.node.name

        @claim("class")
        class TestModels:
            @claim("method")
            def test_fixture(self, subject, request):
                assert prepared == request.node.name
                return subject

            @claim("above")
            @staticmethod
            def test_static():
                return Toy()

            @claim("above")
            @classmethod
            def test_class(cls):
                return Toy()

        @pytest.mark.parametrize("status", ["passed", pytest.param("failed", marks=pytest.mark.skip)])
        @claim()
        def test_parameters(status):
            return Toy(status)

        @pytest.mark.modelcheck(claim("x"), claim("y"))
        def test_marker_with_checks():
            return Toy()
    """)
    outcome.assert_outcomes(passed=9, failed=2, skipped=1)
    assert project.ids()[:2] == [
        "TestModels::test_fixture[passed-claim-class]",
        "TestModels::test_fixture[passed-claim-method]",
    ]


def test_a_unittest_method_runs_all_its_checks_as_one_item(project):
    outcome = project.check("""
        import unittest

        class Models(unittest.TestCase):
            @claim("good")
            @claim("bad", "failed")
            def test_faulty(self):
                return Toy()

            @claim()
            def test_sound(self):
                return Toy()
    """)
    outcome.assert_outcomes(passed=1, failed=1)
    outcome.stdout.fnmatch_lines(["checks: 2 passed, 1 failed*"])


def test_an_async_test_is_checked_when_a_plugin_runs_it(project):
    project.pytester.makeconftest("""
        import asyncio

        def pytest_pyfunc_call(pyfuncitem):
            asyncio.run(pyfuncitem.obj())
            return True
    """)
    outcome = project.check("""
        @claim("good")
        @claim("bad", "failed")
        async def test_form():
            return Toy()
    """)
    outcome.assert_outcomes(passed=1, failed=1)


@pytest.mark.parametrize(
    ("status", "known", "outcome"),
    [
        ("passed", False, "passed"),
        ("failed", False, "failed"),
        ("inconclusive", False, "failed"),
        ("failed", True, "xfailed"),
        ("passed", True, "failed"),
        ("inconclusive", True, "failed"),
        ("mistake", True, "failed"),
    ],
)
def test_only_a_failure_is_excused_by_xfail(project, status, known, outcome):
    check = f"claim('a', {status!r})" + (".xfail('known')" if known else "")
    run = project.check(f"""
        @{check}
        def test_decorated():
            return Toy()

        def test_fixture(modelcheck):
            modelcheck(Toy(), {check})
    """)
    run.assert_outcomes(**({"xfailed": 1, "passed": 1} if outcome == "xfailed" else {outcome: 2}))
    assert run.ret == (outcome == "failed")


def test_runxfail_shows_a_known_fault(project):
    source = "@claim('a', 'failed').xfail('known')\ndef test_it(): return Toy()"
    project.check(source, "--runxfail").assert_outcomes(failed=1)


def test_the_fixture_runs_every_check_and_returns_the_results(project):
    outcome = project.check("""
        def test_green(modelcheck):
            results = modelcheck(Toy(), claim("x"), claim("y"))
            assert [result.check for result in results] == ["claim-x", "claim-y"]

        def test_red(modelcheck):
            try:
                modelcheck(Toy(), claim("x", "failed"), claim("y"), claim("z", "inconclusive"))
            except Exception:
                pass

        @pytest.fixture
        def checked(request):
            return request.getfixturevalue("modelcheck")(Toy())

        def test_through_another_fixture(checked):
            assert checked
    """)
    outcome.assert_outcomes(passed=2, failed=1)
    outcome.stdout.fnmatch_lines(["claim-x failed: x is failed", "  the evidence", "claim-z inconclusive: *"])
    project.run().assert_outcomes(skipped=3)


STUDIES = """
    import gc, weakref

    calls = []

    @pytest.mark.parametrize("name", ["one", "two", "three"])
    @simulated("a")
    @simulated("b")
    @simulated("c")
    @simulated("d")
    @simulated("e")
    def test_study(name):
        calls.append(name)
        return ToyStudy(name)
"""


def simulations(project):
    return sorted(line.split() for line in (project.path / "simulations.txt").read_text().splitlines())


def test_the_checks_of_one_subject_share_their_work(project):
    outcome = project.check(STUDIES + "\n    def test_calls(): assert len(calls) == 15")
    outcome.assert_outcomes(passed=16)
    assert [name for name, _ in simulations(project)] == ["one", "three", "two"]


def test_shared_work_is_dropped_after_its_last_check(project):
    outcome = project.check("""
        import gc, weakref

        alive = weakref.WeakSet()

        def keep(context):
            alive.add(context.shared.setdefault("fits", Toy()))
            return mc.Result(mc.Status.passed, "kept")

        @claim("a", keep)
        @claim("b", keep)
        def test_study():
            return Toy()

        def test_afterwards():
            gc.collect()
            assert not alive
    """)
    outcome.assert_outcomes(passed=3)


def test_xdist_simulates_each_study_once_and_reports_all(project):
    project.write(
        STUDIES
        + """
    import numpy as np, os

    @claim("numpy", lambda context: mc.Result(mc.Status.failed, "bad", {"x": np.float64("inf")}))
    def test_witness():
        return Toy()

    @claim()
    def test_crash():
        os._exit(3)
    """
    )
    outcome = project.pytester.runpytest_subprocess("--modelcheck", "-n2", "--modelcheck-report=report.json")
    outcome.assert_outcomes(passed=15, failed=2)
    names, workers = zip(*simulations(project), strict=True)
    assert names == ("one", "three", "two")
    assert set(workers) == {"gw0", "gw1"}
    results = project.report()["results"]
    assert [result["nodeid"].partition("::")[2] for result in results] == project.ids()
    assert [(result["status"], result["witness"]) for result in results[-2:]] == [
        ("failed", {"x": "inf"}),
        ("error", None),
    ]


def test_xdist_without_the_flag_counts_the_skipped(project):
    project.write(MIXED)
    project.pytester.runpytest_subprocess("-n1").stdout.fnmatch_lines(["modelcheck: 7 checks did not run*"])


def test_junit_has_the_findings(project):
    from xml.etree import ElementTree

    project.check("@claim('x')\n@claim('y', 'failed')\ndef test_it(): return Toy()", "--junitxml=out.xml")
    tree = ElementTree.parse(project.path / "out.xml")
    assert [(each.get("name"), each.get("value")) for each in tree.iter("property")] == [
        ("modelcheck:claim-x", "passed: x is passed"),
        ("modelcheck:claim-y", "failed: y is failed"),
    ]
    assert "the evidence" in tree.find(".//failure").text


def test_ordinary_tests_are_left_as_they_are(project):
    project.write("""
        def test_sees_itself(request):
            assert request.function is test_sees_itself

        def test_returns():
            return 1
    """)
    project.run().assert_outcomes(passed=2, warnings=1)
