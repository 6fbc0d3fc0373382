"""What the cache saves and costs on a gate whose fit takes 0.1 s, through `mc.run` and through pytest.

Run `python benchmarks/cache_speed.py`. It takes about ten minutes, nearly all of it asleep. Each run is a new
process. That of pytest is timed whole, and `mc.run` from its call.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

GATE = """
import sys, time
import numpy as np
import pytest_modelcheck as mc

def fit(x):
    time.sleep(0.1)
    return mc.Fit(x.mean(), se=x.std(ddof=1) / np.sqrt(len(x)))

def study():
    return mc.Study(lambda rng, n: rng.normal(size=n), fit, truth=0)

@mc.unbiased()
@mc.coverage()
def test_gate():
    return study()

if __name__ == "__main__":
    started = time.perf_counter()
    assert mc.run(study(), mc.unbiased(), mc.coverage(), workers=1, cache=(sys.argv[1:] or [None])[0])
    print(time.perf_counter() - started)
"""


def output_of(folder, *arguments):
    return subprocess.run([sys.executable, *arguments], cwd=folder, check=True, stdout=subprocess.PIPE).stdout


def through_run(folder, *, cached):
    return float(output_of(folder, "test_gate.py", *(["cache"] if cached else [])))


def through_pytest(folder, *, cached):
    options = ["--modelcheck", "--modelcheck-workers=1", *(["--modelcheck-cache=cache"] if cached else [])]
    started = time.perf_counter()
    output_of(folder, "-m", "pytest", *options)
    return time.perf_counter() - started


if __name__ == "__main__":
    print("| through | no cache | first run | its cost | second run | sooner |\n|---|---|---|---|---|---|")
    for name, seconds in {"`mc.run`": through_run, "pytest": through_pytest}.items():
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "test_gate.py").write_text(GATE)
            plain, first, second = (seconds(folder, cached=cached) for cached in (False, True, True))
        cells = [f"{plain:.1f} s", f"{first:.1f} s", f"{first / plain - 1:+.1%}", f"{second:.2f} s"]
        print(f"| {name} | {' | '.join(cells)} | {plain / second:.0f}× |", flush=True)
