"""A proof of monotonicity for a large ensemble on 100 features, beside `predict` on 30,000 rows.

python benchmarks/tree_speed.py [TREES]
"""

import resource
import sys
import time

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from xgboost import XGBRegressor

import pytest_modelcheck as mc

FEATURES = [f"x{i}" for i in range(100)]
SIGNS = [-1] + [0] * 99


def fitted_models(trees):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((4000, 100)), columns=FEATURES)
    y = X @ rng.normal(size=100) - 3 * X.x0 * (1 + X.x1) + np.sin(5 * X.x2) + rng.normal(0, 0.3, len(X))
    common = {"n_estimators": trees, "learning_rate": 30 / trees, "n_jobs": 1, "colsample_bytree": 0.15}
    for model in (
        LGBMRegressor(monotone_constraints=SIGNS, verbose=-1, **common),
        XGBRegressor(monotone_constraints=tuple(SIGNS), max_bin=64, **common),
        HistGradientBoostingRegressor(
            max_iter=trees, learning_rate=30 / trees, max_bins=32, monotonic_cst=SIGNS, early_stopping=False
        ),
    ):
        yield model.fit(X, y), X


def cpu_seconds(work, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        value = work()
        times.append(time.process_time() - start)
    return min(times), value


def measure(model, X):
    rows = pd.DataFrame(np.random.default_rng(1).random((30_000, 100)), columns=FEATURES)
    sample, _ = cpu_seconds(lambda: model.predict(rows), repeats=1)
    proof, (result,) = cpu_seconds(
        lambda: mc.run(mc.Model(model.predict, X=mc.table(X)), mc.decreasing("x0"))
    )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(
        f"{type(model).__name__:30} {'proved' if result.proved else result.status} in {proof:.2f} s, "
        f"predict {sample:.2f} s, {sample / proof:.1f} times sooner; the process has peaked at {peak:.2f} GB",
        flush=True,
    )


if __name__ == "__main__":
    for model, X in fitted_models(int(sys.argv[1]) if sys.argv[1:] else 1000):
        measure(model, X)
