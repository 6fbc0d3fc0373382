import tracemalloc

import numpy as np
from sklearn.linear_model import LinearRegression

import pytest_modelcheck as mc
from pytest_modelcheck.simulation.engine import job
from pytest_modelcheck.simulation.engine.records import Record, Replicates


def test_wide_records_give_the_same_columns_however_many_are_asked_for():
    table = np.random.default_rng(0).normal(size=(9, 300))
    records = [Record(tuple(map(str, range(300))), row.copy()) for row in table]
    for count in (4, 2, 9, 6):
        assert np.array_equal(Replicates(10, range(count), records[:count]).estimate, table[:count])
    assert np.array_equal([record.estimate for record in records], table)


def test_many_parameters_take_little_more_memory_than_their_estimates():
    width, count = 5000, 1500
    study = mc.Study(lambda rng, n: rng.random(width) / n, lambda x: x - 0.005, truth=np.zeros(width))
    tracemalloc.start()
    try:
        mc.run(study, mc.unbiased(0.5, replicates=count), workers=1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 3.5 * 8 * width * count


def test_the_ideal_error_taken_in_passing_is_that_of_a_second_draw(monkeypatch):
    simulator = mc.Simulator(lambda X, beta: X @ beta, {"beta": [1, 2]}, features=2, noise=1)
    study = mc.Study(simulator, lambda X, y: np.linalg.solve(X.T @ X, X.T @ y), n=20)
    draws, draw = [], job.Job.draw
    monkeypatch.setattr(job.Job, "draw", lambda *args, **kwargs: draws.append(1) or draw(*args, **kwargs))
    (in_passing,) = mc.run(study, mc.consistent(), workers=1)
    fewer = len(draws)
    monkeypatch.setattr(job, "_NEAR_THE_TOP", 10**9)
    (drawn_again,) = mc.run(study, mc.consistent(), workers=1)
    assert (in_passing.status, in_passing.details) == ("passed", drawn_again.details)
    assert fewer < len(draws) - fewer


def test_a_linear_model_still_refuses_a_nan_in_a_later_replicate():
    def simulate(rng, n):
        X, y = rng.normal(size=(n, 1)), rng.normal(size=n)
        X[0] = np.nan if y[0] > 1.5 else X[0]
        return X, y

    (result,) = mc.run(mc.Study(simulate, LinearRegression(), truth=[0]), mc.unbiased(), workers=1)
    assert result.status == "failed" and "Input X contains NaN" in result.message
    assert result.witness["replicate"] > 0
