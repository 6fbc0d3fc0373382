import tracemalloc

import numpy as np

import pytest_modelcheck as mc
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
