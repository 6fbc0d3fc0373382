"""Streams, shared fits, failed fits, warnings, replay and time limits."""

import gc
import random
import threading
import warnings
import weakref
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import pytest_modelcheck as mc
from pytest_modelcheck.check import Context, Settings
from pytest_modelcheck.runner import run_check
from pytest_modelcheck.simulation.engine import job
from pytest_modelcheck.simulation.streams import Stream, generator

CHECKS = [mc.unbiased(), mc.variance_rate(), mc.consistent(), mc.coverage(), mc.efficient(np.median)]


def with_se(x):
    return mc.Fit(x.mean(), se=len(x) ** -0.5)


def failing(share, outcome=lambda: 1 / 0):
    return lambda x: outcome() if x[0] > stats.norm.isf(share) else with_se(x[1:])


def test_streams_are_distinct_and_uniform():
    keys = [(seed, stream, n, i) for seed in (0, 1) for stream in Stream for n in (1, 11) for i in range(111)]
    draws = np.array([generator(*key).random() for key in keys])
    assert len(set(draws)) == len(keys)
    assert stats.kstest(draws, "uniform").pvalue > 0.001
    assert abs(np.corrcoef(draws[:-1], draws[1:])[0, 1]) < 4 / len(keys) ** 0.5
    assert generator(*keys[5]).random() == draws[5]


def test_spawned_streams_differ_and_repeat():
    first, again = ([child.random() for child in generator(0, Stream.fit, 5, 2).spawn(3)] for _ in range(2))
    assert first == again
    assert len(set(first)) == 3


def test_global_generators_are_seeded_and_put_back():
    study = mc.Study(lambda rng, n: np.random.normal(size=n), lambda x: x.mean() + random.gauss(), truth=0)
    messages = set()
    for state in (1, 2):
        np.random.seed(state), random.seed(state)
        messages.add(mc.run(study, mc.unbiased(0.5), workers=1)[0].message)
        assert np.random.random() == np.random.RandomState(state).random()
        assert random.random() == random.Random(state).random()
    assert len(messages) == 1


def test_results_do_not_depend_on_order_or_selection(normal):
    study = normal(with_se)
    together = list(mc.run(study, *CHECKS, workers=1))
    assert together == list(mc.run(study, *CHECKS[::-1], workers=1))[::-1]
    assert together == [mc.run(study, check, workers=1)[0] for check in CHECKS]
    assert together[0] != mc.run(study, CHECKS[0], seed=1, workers=1)[0]


def test_results_do_not_depend_on_workers(linear):
    checks = mc.unbiased(), mc.variance_rate(), mc.consistent()
    assert list(mc.run(linear(), *checks, workers=1)) == list(mc.run(linear(), *checks, workers=2))


def test_checks_share_their_fits(normal):
    calls = []
    study = normal(lambda x: calls.append(len(x)) or with_se(x))
    results = mc.run(study, mc.unbiased(), mc.coverage(), mc.unbiased(0.5), workers=1)
    assert len(calls) == max(result.fits for result in results)


def test_fits_are_not_shared_with_a_study_that_has_changed(normal):
    shared, settings = {}, Settings(workers=1)
    sound, biased = normal(), normal(lambda x: x.mean() + 1)
    statuses = [run_check(study, mc.unbiased(), settings, shared).status for study in (sound, biased)]
    assert statuses == ["passed", "failed"]


def test_data_sets_are_not_kept(normal):
    seen, shared = [], {}
    study = normal(lambda x: seen.append(weakref.ref(x)) or x[:1])  # a view, which would hold all of x
    run_check(study, mc.unbiased(0.5), Settings(workers=1), shared)
    gc.collect()
    assert len(seen) >= 90
    assert not any(reference() is not None for reference in seen)


@pytest.mark.parametrize("check", [*CHECKS, mc.unbiased(0.5)], ids=lambda check: check.id)
def test_a_failed_fit_fails_the_check_and_can_be_replayed(check, normal, judged):
    study = normal(failing(0.1))
    result = judged(study, check, "failed", "the fit raised ZeroDivisionError", "max_failure_rate")
    with pytest.raises(ZeroDivisionError):
        study.replay(**result.witness)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_an_estimate_that_is_not_finite_is_a_failed_fit(value, normal, judged):
    judged(normal(failing(0.1, lambda: value)), mc.unbiased(), "failed", f"gave estimate = {value}")


@pytest.mark.parametrize("check", [mc.unbiased(0.5), mc.consistent()], ids=lambda check: check.id)
def test_an_allowed_failure_rate_is_itself_checked(check, normal, judged):
    result = judged(normal(failing(0.03), max_failure_rate=0.1), check, "passed", "fits failed")
    assert 0 < result.details["failed_fits"] < 0.1 * result.fits
    judged(normal(failing(0.2), max_failure_rate=0.1), check, "failed", "more than max_failure_rate=0.1")


def test_warnings_are_counted_and_never_fail(normal, judged):
    def fit(x):
        if x[0] > 0:
            warnings.warn("slow to converge", stacklevel=1)
        return x.mean()

    with warnings.catch_warnings(action="error"):
        result = judged(normal(fit), mc.unbiased(), "passed", "UserWarning: slow to converge")
    assert result.details["warnings"]["UserWarning: slow to converge"] == pytest.approx(
        result.fits / 2, rel=0.15
    )


def test_a_replay_runs_one_fit_and_lets_it_raise(normal):
    study = normal(failing(0.1))
    witness = mc.run(study, mc.unbiased(), workers=1)[0].witness
    settings = Settings(replay=(100, witness["replicate"]))
    with pytest.raises(ZeroDivisionError):
        run_check(study, mc.unbiased(), settings, {})
    result = run_check(normal(), mc.unbiased(), replace(settings, replay=(40, 3)), {})
    assert (result.status, result.fits) == ("inconclusive", 1)
    assert float(result.message.split("[")[1].split("]")[0]) == pytest.approx(
        study.data(40, 3).mean(), abs=1e-7
    )


@pytest.mark.parametrize(
    ("nodeid", "quoted"), [("t.py::t[a]", '"t.py::t[a]"'), ("t.py::t[$5]", "'t.py::t[$5]'")]
)
def test_the_replay_command_survives_a_shell(nodeid, quoted, normal):
    result = run_check(normal(failing(1)), mc.unbiased(), Settings(seed=7, workers=1, nodeid=nodeid), {})
    assert f"pytest --modelcheck {quoted} --modelcheck-replay=100:0 --modelcheck-seed=7" in result.message


def test_a_fit_that_fails_at_one_truth_is_replayed_there():
    study = mc.Study(
        lambda rng, n, mean: rng.normal(mean, 1, n),
        lambda x: x.mean() if x.mean() < 4 else 1 / 0,
        truth={"mean": mc.one_of(0, 5)},
    )
    result = run_check(study, mc.unbiased(), Settings(workers=1, nodeid="t.py::t"), {})
    assert "\"--modelcheck-replay=100:0:{'mean': 5}\"" in result.message
    with pytest.raises(ZeroDivisionError):
        study.replay(**result.witness)
    with pytest.raises(ZeroDivisionError):
        run_check(study, mc.unbiased(), Settings(replay=(100, 0), replay_truth=(("mean", 5),)), {})
    assert (
        run_check(study, mc.unbiased(), Settings(replay=(100, 0), replay_truth=(("mean", 0),)), {}).fits == 1
    )


def test_data_may_be_constant_at_one_truth():
    study = mc.Study(lambda rng, n, rate: rng.poisson(rate, n), np.mean, truth={"rate": mc.integers(0, 2)})
    assert mc.run(study, mc.unbiased(0.5), workers=1)[0].status != "failed"


def test_a_time_out_says_what_was_shown_and_what_would_do(normal):
    calls, context = [], Context(Settings(workers=1))

    def fit(x):
        calls.append(x)
        if len(calls) > 200:
            raise KeyboardInterrupt  # as the time limit would, but at a count
        return x.mean()

    with pytest.raises(KeyboardInterrupt):
        mc.unbiased().evaluate(normal(fit), context)
    result = context.interim()
    assert (result.status, result.details["replicates"]) == ("inconclusive", 181)
    assert "more replicates" in result.message
    tolerance = float(result.message.split("tolerance=")[1].split()[0])
    assert mc.run(normal(), mc.unbiased(tolerance, replicates=181), workers=1)


def test_a_fit_that_hangs_is_inconclusive(normal, judged):
    judged(
        normal(lambda x: threading.Event().wait(60)), mc.unbiased(), "inconclusive", "time limit", timeout=0.3
    )


def slowly(fit):
    """Slow enough that the engine looks at the clock between fits."""
    return lambda x: threading.Event().wait(0.1) or fit(x)


@pytest.fixture
def each_fit_seems_to_take_a_minute(monkeypatch):
    class Clock:
        now = 0

        def perf_counter(self):
            self.now += 60
            return self.now

    monkeypatch.setattr(job, "time", Clock())


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.id)
def test_hopeless_work_is_given_up_at_once(check, normal, judged, each_fit_seems_to_take_a_minute):
    result = judged(normal(slowly(with_se)), check, "inconclusive", "no verdict is possible", "takes 60 s")
    assert result.fits < 32


def test_a_crash_is_reported_even_with_no_time_for_more(normal, judged, each_fit_seems_to_take_a_minute):
    outcomes = iter([1.0])
    study = normal(slowly(lambda x: next(outcomes)))
    assert judged(study, mc.unbiased(), "failed", "StopIteration").fits < 32
