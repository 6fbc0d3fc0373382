"""Replicates in worker processes and on a Dask cluster: the same numbers, and no hang whatever happens."""

import functools
import logging
import multiprocessing
import os
import signal
import socket
import statistics
import subprocess
import sys
import threading
import time
from dataclasses import replace

import dask
import numpy as np
import psutil
import pytest
from distributed import LocalCluster
from scipy import stats

import pytest_modelcheck as mc
from pytest_modelcheck.simulation.engine import pools, workers

OFFSET = 0.0


def normal(rng, n):
    return rng.normal(size=n)


def every_source_of_chance(data, rng):
    return data.mean() + 0.01 * (rng.normal() + np.random.normal()) + OFFSET


def process_ids(fit=lambda data: os.getpid(), **options):
    """A fit with chance of its own is never taken for one that differs between processes."""
    study = mc.Study(normal, lambda data: [fit(data), np.random.default_rng().random()])
    return set(mc.sweep(study, replicates=20, **options)["estimate"][::2])


def outcome(fit, **options):
    results = mc.run(mc.Study(normal, fit, truth=0), mc.unbiased(0.3), mc.variance_rate(-1), **options)
    return [replace(result, picture=None) for result in results]


def killer_at(replicate):
    fatal = mc.Study(normal, np.mean).data(100, replicate)[0]
    return lambda data: os._exit(1) if data[0] == fatal else data.mean()


def local_cluster(**options):
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    return LocalCluster(threads_per_worker=1, silence_logs=logging.CRITICAL, **loopback, **options)


@pytest.fixture(scope="module")
def scheduler():
    with local_cluster(n_workers=2) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(params=["processes", "dask"])
def elsewhere(request):
    return {"scheduler": request.getfixturevalue("scheduler")} if request.param == "dask" else {"workers": 2}


def test_fits_run_elsewhere_although_this_module_cannot_be_imported_there(elsewhere):
    assert os.getpid() not in process_ids(**elsewhere)
    assert process_ids(lambda data: __name__ in sys.modules, **elsewhere) == {False}


def test_the_results_are_the_same_anywhere(elsewhere, monkeypatch):
    alone = outcome(every_source_of_chance, workers=1)
    assert all(alone)
    assert outcome(every_source_of_chance, **elsewhere) == alone

    monkeypatch.setitem(globals(), "OFFSET", 1.0)
    shifted = outcome(every_source_of_chance, **elsewhere)
    assert shifted[0].status == "failed"
    assert shifted == outcome(every_source_of_chance, workers=1)


def test_a_patched_library_is_checked_as_patched(elsewhere, monkeypatch):
    monkeypatch.setattr(statistics, "fmean", lambda data: data.mean() + 1)
    result, _ = outcome(lambda data: statistics.fmean(data), **elsewhere)
    assert result.status == "failed"
    assert "a worker gives other results than this process" in result.message


@pytest.mark.parametrize("above", [-np.inf, 1.5], ids=["always", "rarely"])
def test_a_module_that_workers_lack_is_not_blamed_on_the_fit(elsewhere, monkeypatch, above):
    monkeypatch.setitem(sys.modules, "only_here", np)
    assert all(
        outcome(lambda data: __import__("only_here" if data[0] > above else "numpy").mean(data), **elsewhere)
    )


def test_a_study_that_cannot_be_pickled_runs_here(elsewhere):
    lock = threading.Lock()

    def locked(data):
        with lock:
            return data.mean()

    result, _ = outcome(locked, **elsewhere)
    assert result.details == outcome(np.mean, workers=1)[0].details
    assert "the study cannot be pickled" in result.message


def test_a_mistake_met_in_a_worker_is_a_declaration_error(elsewhere):
    def simulate(rng, n):
        data = rng.normal(size=n)
        return data if data[0] < 1.5 else 1 / 0

    with pytest.raises(mc.DeclarationError, match="ZeroDivisionError"):
        mc.run(mc.Study(simulate, np.mean, truth=0), mc.unbiased(), **elsewhere)


def test_a_fit_that_kills_its_worker_is_red_and_can_be_replayed(elsewhere):
    (result,) = mc.run(mc.Study(normal, killer_at(9), truth=0), mc.unbiased(), **elsewhere)
    assert (result.status, result.witness["replicate"]) == ("failed", 9)
    assert "study.replay(100, 9)" in result.message
    assert all(outcome(np.mean, **elsewhere))


def test_the_search_for_a_fatal_fit_costs_a_cluster_one_worker(scheduler, tmp_path):
    kills, fatal = killer_at(9), mc.Study(normal, np.mean).data(100, 9)[0]

    def fit(data):
        if data[0] == fatal:
            (tmp_path / str(os.getpid())).write_text(str(multiprocessing.parent_process() is not None))
        return kills(data)

    (result,) = mc.run(mc.Study(normal, fit, truth=0), mc.unbiased(), scheduler=scheduler)
    assert result.witness["replicate"] == 9
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == ["False", "True"]  # was it a worker?


def test_a_sweep_whose_worker_dies_says_how_to_replay():
    with pytest.raises(workers.WorkerDied, match=r"study.replay\(100, 2, seed=0\)"):
        mc.sweep(mc.Study(normal, killer_at(2)), replicates=10, workers=2)


def test_a_worker_killed_from_outside_is_red_but_not_the_fits_fault(tmp_path):
    kills, mark = killer_at(9), tmp_path / "has died"

    def fit(data):
        if not mark.exists() and data[0] == study.data(100, 9)[0]:
            mark.touch()
            kills(data)
        return data.mean()

    study = mc.Study(normal, fit, truth=0)
    (result,) = mc.run(study, mc.unbiased(), workers=2)
    assert result.status == "inconclusive"
    assert "a worker process died" in result.message


def test_the_time_limit_stops_a_hang_inside_c_code(tmp_path):
    def hang(data):
        (tmp_path / str(os.getpid())).touch()
        return sum(range(10**15))

    process_ids(workers=2)  # so that the limit is not spent on starting them
    (result,) = mc.run(mc.Study(normal, hang, truth=0), mc.unbiased().timeout(1.5), workers=2)
    assert result.status == "inconclusive"
    pids = [int(path.name) for path in tmp_path.iterdir()]
    assert pids
    assert not any(map(psutil.pid_exists, pids))


def test_a_hang_inside_c_code_does_not_keep_a_dask_worker(scheduler, tmp_path, monkeypatch):
    def hang(data):
        (tmp_path / str(os.getpid())).touch()
        return sum(range(10**15))

    monkeypatch.setattr(pools, "_GRACE_SECONDS", 0.5)
    process_ids(scheduler=scheduler)  # so that the limit is not spent on imports
    (result,) = mc.run(mc.Study(normal, hang, truth=0), mc.unbiased().timeout(3), scheduler=scheduler)
    assert result.status == "inconclusive"
    pids = [int(path.name) for path in tmp_path.iterdir()]
    assert pids
    assert left_running([psutil.Process(pid) for pid in pids if psutil.pid_exists(pid)]) == []
    assert all(outcome(np.mean, scheduler=scheduler))


def test_the_cache_keeps_what_was_fitted_elsewhere_and_knows_what_was_read_there(elsewhere, tmp_path):
    def fit(data):
        return float((tmp_path / f"shift{1 + 1}").read_text()) if data[0] > 1.5 else data.mean()

    def run(**options):
        return mc.run(mc.Study(normal, fit, truth=0), mc.unbiased(0.3), **options)[0]

    (tmp_path / "shift2").write_text("0")
    first, second = (run(cache=tmp_path / "cache", **elsewhere) for _ in range(2))
    assert first.message == second.message == run(workers=1).message
    assert (first.cached_fits, second.cached_fits) == (0, second.fits)
    (tmp_path / "shift2").write_text("0.1")
    assert run(cache=tmp_path / "cache", **elsewhere).message == run(workers=1).message != first.message


def test_a_sweep_over_truths_is_the_same_anywhere(elsewhere):
    truth = {"mean": stats.norm(), "sd": mc.one_of(1, 2)}
    study = mc.Study(
        lambda rng, n, mean, sd: rng.normal(mean, sd, n), lambda x: [x.mean(), x.std()], truth=truth
    )
    here, there = (mc.sweep(study, replicates=6, **options) for options in ({"workers": 1}, elsewhere))
    assert here.to_dict() == there.to_dict()


@pytest.fixture
def cold(monkeypatch):
    """Two cores, and no workers yet."""
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    monkeypatch.setattr(pools.Processes, "_idle_since", -np.inf)
    monkeypatch.setattr(workers.Workers, "_forgone", 0.0)
    monkeypatch.setattr("multiprocessing.parent_process", lambda: None)
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)


def slow(data):
    time.sleep(0.01)
    return os.getpid()


def test_workers_start_by_themselves_once_the_work_repays_it(cold, monkeypatch):
    monkeypatch.setattr(workers, "_start_seconds", lambda: 1000)
    assert process_ids(slow) == {os.getpid()}
    monkeypatch.setattr(workers, "_start_seconds", lambda: 0.05)
    assert process_ids(slow) > {os.getpid()}


def test_workers_do_not_start_for_fits_that_are_quick_once_compiled(cold, monkeypatch):
    @functools.cache
    def compile_once():
        time.sleep(1.5)

    monkeypatch.setattr(workers, "_start_seconds", lambda: 0.05)
    assert process_ids(lambda data: compile_once() or slow(data)) == {os.getpid()}


def test_workers_do_not_start_by_themselves_under_xdist(cold, monkeypatch):
    monkeypatch.setattr(workers, "_start_seconds", lambda: 0.05)
    monkeypatch.setenv("PYTEST_XDIST_WORKER", "gw0")
    assert process_ids(slow) == {os.getpid()}


ENDLESS = """
import os, pathlib, time
import pytest_modelcheck as mc

def endless(data):
    pathlib.Path(f"{os.getpid()}.pid").touch()
    time.sleep(1000)

@mc.unbiased()
def test_it():
    return mc.Study(lambda rng, n: rng.normal(size=n), endless, truth=0)
"""


@pytest.mark.skipif(os.name != "posix", reason="sends the signal of a terminal")
@pytest.mark.parametrize("whole_group", [True, False])
def test_ctrl_c_leaves_no_process(tmp_path, whole_group):
    (tmp_path / "test_it.py").write_text(ENDLESS)
    # A shell's background job, and so this test, may have been told to ignore the signal.
    program = "import pytest, signal; signal.signal(2, signal.default_int_handler); exit(pytest.main())"
    command = [sys.executable, "-c", program, "--modelcheck", "--modelcheck-workers=2"]
    run = psutil.Popen(command, cwd=tmp_path, start_new_session=True, stdout=subprocess.DEVNULL)
    while len(list(tmp_path.glob("*.pid"))) < 2:
        assert run.poll() is None
        time.sleep(0.05)
    children = run.children(recursive=True)
    (os.killpg if whole_group else os.kill)(run.pid, signal.SIGINT)
    assert run.wait(60) == pytest.ExitCode.INTERRUPTED
    assert left_running(children) == []


def left_running(processes):
    def is_running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 30
    while any(map(is_running, processes)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return list(filter(is_running, processes))


def test_an_unreachable_scheduler_is_a_clear_error():
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"tcp://127.0.0.1:{server.getsockname()[1]}"
    with pytest.raises(mc.DeclarationError, match=f"'{address}' cannot be reached .ConnectionRefusedError"):
        outcome(np.mean, scheduler=address)


def test_a_scheduler_without_the_extra_is_a_clear_error(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(mc.DeclarationError, match="`dask` extra"):
        outcome(np.mean, scheduler="not used")


def test_a_cluster_without_workers_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(pools, "_FIRST_WORKER_SECONDS", 0.2)
    with local_cluster(n_workers=0) as cluster, pytest.raises(mc.DeclarationError, match="must have workers"):
        outcome(np.mean, scheduler=cluster.scheduler_address)


def test_a_scheduler_that_goes_away_is_a_clear_error(tmp_path):
    def fit(data):
        (tmp_path / "started").touch()
        time.sleep(0.05)
        return data.mean()

    def close_once_started():
        while not (tmp_path / "started").exists():
            time.sleep(0.05)
        cluster.sync(cluster.scheduler.close)

    impatient = dask.config.set({"distributed.comm.timeouts.connect": "1s"})  # or closing takes 30 s
    with impatient, local_cluster(n_workers=1, processes=False, protocol="tcp") as cluster:
        threading.Thread(target=close_once_started, daemon=True).start()
        with pytest.raises(mc.DeclarationError, match="could not run the fits"):
            outcome(fit, scheduler=cluster.scheduler_address)


def test_pytest_sends_a_study_to_the_scheduler(pytester, scheduler):
    pytester.makepyfile("""
        import os, numpy as np, pytest_modelcheck as mc

        def fit(data):
            open(os.path.join(os.path.dirname(__file__), f"{os.getpid()}.pid"), "w").close()
            return data.mean()

        @mc.unbiased(0.3)
        def test_it():
            return mc.Study(lambda rng, n: rng.normal(size=n), fit, truth=0)
    """)
    options = ["--modelcheck", f"--modelcheck-scheduler={scheduler}", "-W", "error"]
    pytester.runpytest_subprocess(*options, timeout=120).assert_outcomes(passed=1)
    ours = {child.pid for child in psutil.Process().children(recursive=True)}
    assert ours & {int(path.stem) for path in pytester.path.glob("*.pid")}
