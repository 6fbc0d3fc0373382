"""The cache gives the numbers of a run without it, and whatever goes wrong costs only time."""

import functools
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pytest_modelcheck as mc
from pytest_modelcheck.check import Context, Settings
from pytest_modelcheck.runner import run_check
from pytest_modelcheck.simulation.engine.cache import files
from pytest_modelcheck.simulation.engine.cache.codec import decode_records, encode_records
from pytest_modelcheck.simulation.engine.job import Job
from pytest_modelcheck.simulation.engine.records import Record


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


def normal(rng, n):
    return rng.normal(size=n)


def with_se(x):
    return mc.Fit(x.mean(), se=len(x) ** -0.5)


def judged(fit=with_se, **options):
    (result,) = mc.run(mc.Study(normal, fit, truth=0), mc.unbiased(0.5), **{"workers": 1, **options})
    return result


def is_reused(result):
    return result.cached_fits == result.fits > 0


def files_in(cache):
    return sorted(cache.rglob("*.jsonl"))


def line(X, slope):
    return slope * X[:, 0]


def mean_study():
    return mc.Study(normal, with_se, truth=0)


def regression():
    data = mc.Simulator(line, {"slope": 2.0}, features=1, noise=1)
    return mc.Study(data, make_pipeline(StandardScaler(), Ridge(1e-6)))


def table_study():
    table = pd.DataFrame({"x": np.linspace(0, 1, 50), "kind": pd.Categorical(["a", "b"] * 25)})
    return mc.Study(mc.resample(table), lambda rows: rows["x"].mean(), truth=0.5)


def varying(law):
    return lambda: mc.Study(lambda rng, n, mean: rng.normal(mean, 1, n), with_se, truth={"mean": law})


@pytest.mark.parametrize(
    ("make_study", "checks"),
    [
        (mean_study, [mc.consistent(), mc.coverage(), mc.efficient(np.median), mc.robust(mc.outliers(0.05))]),
        (regression, [mc.unbiased(0.5)]),
        (table_study, [mc.unbiased(0.5)]),
        (varying(stats.norm()), [mc.unbiased(0.5)]),
        (varying(mc.one_of(0, 1)), [mc.unbiased(0.5)]),
    ],
    ids=["arms", "pipeline", "table", "prior", "range"],
)
def test_the_results_are_those_of_a_run_without_it(make_study, checks, cache):
    plain, first, second = (
        mc.run(make_study(), *checks, workers=1, cache=each) for each in (None, cache, cache)
    )
    assert (
        [each.message for each in second]
        == [each.message for each in first]
        == [each.message for each in plain]
    )
    assert [each.details for each in second] == [each.details for each in plain]
    assert first[0].cached_fits == 0
    assert all(map(is_reused, second))


def test_a_study_that_has_already_run_keeps_its_key(cache):
    study = regression()
    results = [mc.run(study, mc.unbiased(0.5), workers=1, cache=cache)[0] for _ in range(2)]
    assert is_reused(results[1])


def test_another_seed_shares_nothing(cache):
    judged(cache=cache)
    assert judged(cache=cache, seed=1).cached_fits == 0


def test_a_run_that_ran_out_of_time_goes_on_from_there(cache, monkeypatch):
    def until_the_second_look(job, data, n, replicate):
        if replicate == 32:
            raise KeyboardInterrupt  # as the time limit would, but at a count
        return with_se(data)

    context = Context(Settings(workers=1, cache=cache))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Job, "fit", until_the_second_look)
        mc.unbiased(0.5).evaluate(mean_study(), context)
    assert "the next run goes on from there" in context.interim().message
    resumed = judged(cache=cache)
    assert (resumed.cached_fits, resumed.message) == (32, judged().message)


def test_a_sweep_reuses_and_extends_what_it_has_kept(cache, monkeypatch):
    def table(replicates, **options):
        return mc.sweep(regression(), sizes=[10, 20], replicates=replicates, workers=1, **options).to_dict()

    expected = table(8)
    table(5, cache=cache)
    assert table(8, cache=cache) == expected
    monkeypatch.setattr("pytest_modelcheck.simulation.engine.workers.result_of", None)
    assert table(8, cache=cache) == expected


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[: len(content) // 2],
        lambda content: content.replace(b'"first":1,', b'"first":0,'),
        lambda content: content[:-200] + content[-200:].swapcase(),
        lambda content: b"\n".join(reversed(content.splitlines())),
        lambda content: b"\x00\xff" * 100,
        lambda content: b"",
    ],
    ids=["cut", "edited", "flipped", "reordered", "noise", "empty"],
)
def test_a_damaged_file_costs_only_time(cache, damage):
    expected = judged(cache=cache)
    (file,) = files_in(cache)
    file.write_bytes(damage(file.read_bytes()))
    result = judged(cache=cache)
    assert result.message == expected.message
    assert result.cached_fits < result.fits
    assert is_reused(judged(cache=cache))


def test_a_file_under_another_key_is_not_believed(cache):
    def rarely_wild(x):
        return x.mean() + 100 * (x[0] > 1.5)

    judged(np.mean, cache=cache)
    (sound,) = files_in(cache)
    judged(rarely_wild, cache=cache)
    (wild,) = set(files_in(cache)) - {sound}
    wild.write_bytes(sound.read_bytes())
    assert judged(rarely_wild, cache=cache).cached_fits == 0


def test_a_full_disk_costs_only_the_cache(cache, monkeypatch):
    def full(*arguments, **options):
        raise OSError(28, "No space left on device")

    expected = judged()
    monkeypatch.setattr(Path, "open", functools.partialmethod(_fails_to_append, full, Path.open))
    result = judged(cache=cache)
    assert result.message.startswith(expected.message)
    assert "not cached: the cache cannot be written ([Errno 28]" in result.message


def _fails_to_append(path, fail, open_, mode="r", *arguments, **options):
    return fail() if "a" in mode else open_(path, mode, *arguments, **options)


def test_two_runs_at_once_each_write_their_own_file(cache):
    settings, shared = Settings(workers=1, cache=cache), [{}, {}]
    for count, each in zip([100, 200, 300, 400], shared * 2, strict=True):
        run_check(mean_study(), mc.unbiased(0.5, replicates=count), settings, each)
    assert len(files_in(cache)) == 2
    check = mc.unbiased(0.5, replicates=400)
    cached, plain = (mc.run(mean_study(), check, workers=1, cache=each)[0] for each in (cache, None))
    assert is_reused(cached)
    assert cached.message == plain.message


def test_the_least_recently_used_files_go_once_it_is_full(cache, monkeypatch):
    judged(cache=cache)
    (oldest,) = files_in(cache)
    os.utime(oldest, (0, 0))
    (cache / "notes.jsonl").write_text("not ours")
    monkeypatch.setattr(files, "MOST_BYTES", 3.5 * oldest.stat().st_size)
    for seed in range(1, 7):
        judged(cache=cache, seed=seed)
        assert sum(file.stat().st_size for file in cache.glob("*/*/*")) <= files.MOST_BYTES
    assert not oldest.exists()
    assert (cache / "notes.jsonl").exists()
    assert is_reused(judged(cache=cache, seed=6))


def test_its_files_are_json_under_a_version(cache):
    judged(cache=cache)
    (file,) = files_in(cache)
    assert file.relative_to(cache).parts[0] == "replicates-1"
    assert all(json.loads(line.partition(" ")[2]) for line in file.read_text().splitlines())


def test_records_survive_their_encoding_exactly():
    measured = {"ranks": np.arange(6).reshape(2, 3), 1: (np.float32(0.1), [None, True, float("inf")])}
    records = [
        Record(("a", "b"), np.array([np.nan, -0.0]), measured=measured, warnings=("w",), unmatched="why"),
        Record(failure="raised \udc80", is_usage_error=True),
    ]
    assert repr(decode_records(json.loads(json.dumps(encode_records(records))))) == repr(records)


def in_a_ufunc(inner=np.frompyfunc(lambda x: x, 1, 1)):  # noqa: B008
    return lambda x: inner(x.mean())


def in_other_processes(x):
    from joblib import Parallel, delayed

    return Parallel(1)([delayed(np.mean)(x)])[0]


def holding_a_lock(lock=threading.Lock()):  # noqa: B008
    return lambda x: lock and x.mean()


def running_a_program(x):
    return x.mean() + (subprocess.call([sys.executable, "-S", "-c", ""]) if x[0] > 1.7 else 0)


def test_what_cannot_be_keyed_is_not_kept_and_the_result_says_so(cache, tmp_path):
    def counting(x):
        counter.write_text(str(int(counter.read_text()) + 1))
        return x.mean()

    def connecting(x):
        socket.create_connection(address).close()
        return x.mean()

    (counter := tmp_path / "count").write_text("0")
    with socket.create_server(("127.0.0.1", 0), backlog=512) as server:
        address = server.getsockname()
        reasons = {
            holding_a_lock(): "_thread.lock",
            in_a_ufunc(): "state cannot be read",
            in_other_processes: "other processes",
            running_a_program: "runs the program",
            counting: "count' changed while the fits ran",
            connecting: "network connection",
        }
        for fit, words in reasons.items():
            results = [judged(fit, cache=cache) for _ in range(2)]
            assert results[1]
            assert results[1].cached_fits < results[1].fits
            assert words in results[1].message.partition("not cached: ")[2]


def test_a_log_or_a_temporary_file_does_not_lose_it(cache, tmp_path):
    def fit(x):
        with (tmp_path / "fits.log").open("a") as log:
            log.write(".")
        with tempfile.TemporaryDirectory() as folder:
            np.save(os.path.join(folder, "x.npy"), x)
            return np.load(os.path.join(folder, "x.npy")).mean()

    first = judged(fit, cache=cache)
    assert is_reused(judged(fit, cache=cache))
    assert len((tmp_path / "fits.log").read_text()) == first.fits + 1


def test_a_temporary_file_that_native_code_writes_does_not_lose_it(cache, tmp_path, monkeypatch):
    def fit(x):
        scratch = os.path.join(tempfile.gettempdir(), f"{x[0]}.parquet")
        pq.write_table(pa.table({"x": x}), scratch)
        try:
            return pq.read_table(scratch)["x"].to_numpy().mean()
        finally:
            os.remove(scratch)

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    judged(fit, cache=cache)
    assert is_reused(judged(fit, cache=cache))


def test_a_fit_with_chance_of_its_own_is_kept(cache):
    def fit(x):
        return x.mean() + np.random.default_rng().normal(0, 0.01)

    assert judged(fit, cache=cache).message == judged(fit, cache=cache).message


def test_a_failure_that_does_not_repeat_is_not_kept(cache, monkeypatch):
    def fit(x):
        if x[0] > 1.5 and sys.getrecursionlimit() == 1234:
            raise MemoryError
        return x.mean()

    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(1234)
    try:
        assert [judged(fit, cache=cache).status for _ in range(2)] == ["failed", "failed"]
    finally:
        sys.setrecursionlimit(limit)
    assert judged(fit, cache=cache)


def test_a_setting_that_no_key_sees_is_caught_by_fitting_one_replicate(cache):
    def fit(x):
        return x.mean() + np.get_printoptions()["precision"] - 8

    assert judged(fit, cache=cache)
    with np.printoptions(precision=9):
        assert judged(fit, cache=cache).status == "failed"


def test_watching_leaves_the_process_as_it_was(cache):
    before = os.stat, os.path.join, type(os.environ), list(sys.meta_path)
    judged(cache=cache)
    assert (os.stat, os.path.join, type(os.environ), sys.meta_path) == before
    assert os.stat is before[0]


@pytest.mark.parametrize("options", [[], ["-n", "2"]], ids=["alone", "xdist"])
def test_pytest_reuses_it_in_a_copy_of_the_project(pytester, options):
    (first := pytester.path / "first").mkdir()
    (first / "shift.txt").write_text("0")
    (first / "test_it.py").write_text(
        """
import os, pathlib, pytest_modelcheck as mc
SHIFT = pathlib.Path(__file__).with_name("shift.txt")

def fit(x):
    with open(os.environ["FITS_LOG"], "a") as log:
        log.write(".")
    return mc.Fit(x.mean() + float(SHIFT.read_text()), se=len(x) ** -0.5) if "a" in {"a", "b", "c"} else None

@mc.unbiased(0.5)
@mc.consistent()
def test_it():
    return mc.Study(lambda rng, n: rng.normal(size=n), fit, truth=0)
"""
    )
    log = pytester.path / "fits.log"

    def fits_in(folder):
        log.write_text("")
        command = [sys.executable, "-m", "pytest", "--modelcheck", "--modelcheck-cache=../cache", *options]
        command += ["--modelcheck-workers=1", "--rootdir=."]
        subprocess.run(command, cwd=folder, env=os.environ | {"FITS_LOG": str(log)}, check=True)
        return len(log.read_text())

    assert fits_in(first) > 90
    second = first.rename(first.with_name("second"))
    with (second / "test_it.py").open("a") as file:
        file.write("\n# a comment\ndef test_other():\n    assert True\n")
    assert fits_in(second) == 1
