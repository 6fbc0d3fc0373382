"""Seconds for a verdict on a large real table, beyond the model's own time.

Run `python benchmarks/table_speed.py [rows] [library]`. The table has 100 columns: 90 of floats, 10 of those
with gaps, 5 of integers, 3 of categories, one of text and one of dates. A matrix has floats only.
"""

import resource
import sys
import time

import numpy as np
import pandas as pd

import pytest_modelcheck as mc


def wide_table(rows, library):
    rng = np.random.default_rng(0)
    if library == "numpy":
        return rng.random((rows, 100))
    columns = {f"x{i}": rng.random(rows) for i in range(90)}
    for i in range(80, 90):
        columns[f"x{i}"][rng.integers(rows, size=rows // 100)] = np.nan
    columns |= {f"count{i}": rng.integers(100, size=rows) for i in range(5)}
    levels = [f"level {i}" for i in range(1000)]
    columns |= {
        f"kind{i}": pd.Categorical.from_codes(rng.integers(1000, size=rows), levels) for i in range(3)
    }
    columns["text"] = np.array(levels, object)[rng.integers(1000, size=rows)]
    columns["day"] = np.datetime64("2020-01-01", "us") + rng.integers(1500, size=rows) * np.timedelta64(
        1, "D"
    )
    frame = pd.DataFrame(columns, copy=False)
    if library == "polars":
        import polars as pl

        return pl.from_pandas(frame)
    return frame


def main(rows=1_000_000, library="pandas"):
    table, own_seconds = wide_table(int(rows), library), [0.0]

    def model(X):
        started = time.perf_counter()
        x0, x1 = (X[:, i] if library == "numpy" else X[f"x{i}"].to_numpy() for i in (0, 1))
        output = np.where(x1 < 0.99, 1, 2) * np.exp(-x0)
        own_seconds[0] += time.perf_counter() - started
        return output

    print(f"{library}, {int(rows):,} rows: {peak_gigabytes():.1f} GB with the table alone")
    for domain in (mc.table, mc.rows):
        for check in (mc.positive(), mc.decreasing("x0"), mc.between(0, 1)):
            own_seconds[0], started = 0.0, time.perf_counter()
            (result,) = mc.run(mc.Model(model, X=domain(table)), check)
            seconds = time.perf_counter() - started - own_seconds[0]
            evidence = [line for line in result.message.splitlines() if "real rows" in line][-1]
            print(f"mc.{domain.__name__:6}{check.id:15}{result.status:8}{seconds:5.1f} s   {evidence}")
    print(f"peak memory {peak_gigabytes():.1f} GB")


def peak_gigabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


if __name__ == "__main__":
    main(*sys.argv[1:])
