"""Two workers against one on a study of about 20 s, their start included.

Run `python benchmarks/worker_speed.py` on an idle machine: these are wall-clock times. It takes under a minute.
"""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import pytest_modelcheck as mc

RESAMPLES = 3000


def bootstrapped_mean(data, rng):
    means = [data[rng.integers(len(data), size=len(data))].mean() for _ in range(RESAMPLES)]
    return mc.Fit(data.mean(), interval=tuple(np.quantile(means, [0.025, 0.975])))


def timed(workers):
    study = mc.Study(lambda rng, n: rng.normal(size=n), bootstrapped_mean, truth=0)
    started = time.perf_counter()
    results = mc.run(study, mc.unbiased(), mc.coverage(), workers=workers)
    return time.perf_counter() - started, [(r.status, r.message, r.fits) for r in results]


def timed_in_new_process(workers):
    """So that no run finds the workers of the one before."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(timed, workers).result()


if __name__ == "__main__":
    if hasattr(os, "getloadavg"):
        print(f"load before: {os.getloadavg()[0]:.2f} on {os.cpu_count()} cores")
    alone, expected = timed_in_new_process(1)
    print(f"one worker: {alone:.1f} s, {max(fits for *_, fits in expected):,} fits")
    for label, workers in [("two workers", 2), ("automatic", None)]:
        seconds, results = timed_in_new_process(workers)
        assert results == expected
        print(f"{label}: {seconds:.1f} s, {alone / seconds:.2f} times as fast, with the same results")
