"""Two workers against one on a study of about 20 s, their start included.

Run `python benchmarks/worker_speed.py` on an idle machine: these are wall-clock times. It takes a minute.
"""

import json
import os
import subprocess
import sys
import time
from functools import partial

import numpy as np

import pytest_modelcheck as mc

SECONDS = 20


def bootstrapped_mean(data, rng, resamples):
    means = [data[rng.integers(len(data), size=len(data))].mean() for _ in range(resamples)]
    # The interval does not depend on the resamples, so that they set the cost of a fit and not the count.
    reach = 1.984 * data.std(ddof=1) / len(data) ** 0.5
    return mc.Fit(data.mean(), se=np.std(means), interval=(data.mean() - reach, data.mean() + reach))


def timed(workers, resamples):
    study = mc.Study(
        lambda rng, n: rng.normal(size=n), partial(bootstrapped_mean, resamples=resamples), truth=0
    )
    started = time.perf_counter()
    results = mc.run(study, mc.unbiased(), mc.coverage(), workers=workers)
    return time.perf_counter() - started, [(result.message, result.fits) for result in results]


def timed_afresh(*arguments):
    """In a new process, so that no run finds the workers or the imports of the one before."""
    done = subprocess.run(
        [sys.executable, __file__, json.dumps(arguments)], stdout=subprocess.PIPE, check=True
    )
    return json.loads(done.stdout)


def main():
    if hasattr(os, "getloadavg"):
        print(f"load before: {os.getloadavg()[0]:.2f} on {os.cpu_count()} cores")
    timed(1, 2)  # imports
    resamples = round(300 * SECONDS / timed(1, 300)[0])
    alone, expected = timed_afresh(1, resamples)
    print(f"one worker: {alone:.1f} s, {max(fits for _, fits in expected):,} fits")
    for label, workers in [("two workers", 2), ("automatic", None)]:
        seconds, results = timed_afresh(workers, resamples)
        assert results == expected
        print(f"{label}: {seconds:.1f} s, {alone / seconds:.2f} times as fast, with the same results")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(timed(*json.loads(sys.argv[1]))))
    else:
        main()
