"""A library that a fit imports is seeded and held to one thread, like one that was loaded before."""

import os
import subprocess
import sys

import lightgbm
import numpy as np
from threadpoolctl import threadpool_info

from pytest_modelcheck.simulation.engine.isolation import isolated

LATE_IMPORTS = """
import sys, pytest_modelcheck as mc
from threadpoolctl import threadpool_info

def fit(x):
    import lightgbm, torch
    threads = [pool["num_threads"] for pool in threadpool_info()] + [torch.get_num_threads()]
    return [torch.rand(1).item(), max(threads)]

study = mc.Study(lambda rng, n: rng.normal(size=n), fit)
assert not {"torch", "lightgbm"} & set(sys.modules)
first, second = (study.run(replicates=2, workers=1)["estimate"].tolist() for _ in range(2))
assert first == second and first[0] != first[2], (first, second)
assert first[1::2] == [1, 1], first
assert max(pool["num_threads"] for pool in threadpool_info()) == 2
assert type(sys.modules["torch"].__spec__.loader).__name__ == "SourceFileLoader"
"""


def test_libraries_first_imported_inside_a_fit():
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "2")
    subprocess.run([sys.executable, "-c", LATE_IMPORTS], env=os.environ | threads, check=True)


def test_lightgbm_does_not_ask_for_every_core():
    X, before = np.random.default_rng(0).normal(size=(50, 2)), threadpool_info()
    with isolated():
        model = lightgbm.LGBMRegressor(n_estimators=1, verbose=-1).fit(X, X[:, 0])
    assert model.booster_.params["num_threads"] == 1
    assert threadpool_info() == before
    assert "LOKY_MAX_CPU_COUNT" not in os.environ
