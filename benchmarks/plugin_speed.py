"""What the plugin costs a run that does not use it, and a suite of 500 checks.

Run `python benchmarks/plugin_speed.py`. Times are CPU time, the least of several runs made in turn.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

TIMED_PYTEST = """
import sys, time, pytest
start = time.process_time()
status = pytest.main(["-q", "-p", "no:cacheprovider", "-p", "no:hypothesispytest", *sys.argv[1:]])
print(time.process_time() - start)
sys.exit(status)
"""
DISABLED = ("-p", "no:modelcheck")
ORDINARY = "import pytest\n@pytest.mark.parametrize('k', range({count}))\ndef test_it(k): pass\n"
IDLE_CHECKS = """
import pytest
import pytest_modelcheck as mc
from pytest_modelcheck.check import Check, Subject

class Nothing(Subject):
    stage = "pre"

class instant(Check):
    stage = "pre"
    def evaluate(self, subject, context): return mc.Result(mc.Status.passed, "fine")

@pytest.mark.parametrize("k", range({count} // 5))
@pytest.mark.modelcheck(*[instant()] * 5)
def test_it(k): return Nothing()
"""
REAL = """
from math import inf
import numpy as np
import pytest
import pytest_modelcheck as mc

FORM = [mc.finite(), mc.nonnegative(), mc.decreasing("price"), mc.limit("price", inf, equals=0),
        mc.units("item", price="USD", a="item", b="1/USD")]
FITS = [mc.unbiased(0.3), mc.unbiased(0.5), mc.variance_rate(-1), mc.coverage(), mc.consistent()]

def model(k):
    return mc.Model(lambda price, a, b: a * np.exp(-b * price), price=(0, inf), a=(1, 2 + k), b=(0.01, 2))

def study(k):
    fit = lambda data: mc.Fit(data.mean(), se=data.std(ddof=1) / len(data) ** 0.5)
    return mc.Study(lambda rng, n: rng.normal(1 + k, size=n), fit, truth=1 + k)
"""
DECORATED = """
@pytest.mark.parametrize("k", range(50))
@pytest.mark.modelcheck(*FORM)
def test_form(k): return model(k)

@pytest.mark.parametrize("k", range(50))
@pytest.mark.modelcheck(*FITS)
def test_fits(k): return study(k)
"""
LOOPED = """
def test_all():
    for k in range(50):
        assert mc.run(model(k), *FORM) and mc.run(study(k), *FITS, workers=1)
"""


def least_milliseconds(variants, rounds):
    """For each (source, arguments)."""
    times = [[] for _ in variants]
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
        for _ in range(rounds):
            for number, (source, arguments) in enumerate(variants):
                file = Path(folder, f"test_{number}.py")
                if not file.exists():
                    file.write_text(source)
                command = [sys.executable, "-c", TIMED_PYTEST, file.name, *arguments]
                done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)
                times[number].append(1000 * float(done.stdout.split()[-1]))
    return [min(each) for each in times]


if __name__ == "__main__":
    for count, rounds in [(1, 15), (500, 8)]:
        source = ORDINARY.format(count=count)
        without, unused = least_milliseconds([(source, DISABLED), (source, ())], rounds)
        print(f"{count} ordinary: {without:.0f} ms without the plugin, {unused - without:+.1f} ms with it")
    for count, rounds in [(500, 3), (5000, 1)]:
        empty, idle = ORDINARY.format(count=count), IDLE_CHECKS.format(count=count)
        tests, checks = least_milliseconds([(empty, DISABLED), (idle, ["--modelcheck"])], rounds)
        print(f"{count} checks that do no work: {checks:.0f} ms, {checks / tests:.1f} times empty tests")
    gate = ["--modelcheck", "--modelcheck-workers=1"]
    loop, items = least_milliseconds([(REAL + LOOPED, DISABLED), (REAL + DECORATED, gate)], 1)
    print(f"500 real checks: {items / 1000:.1f} s, {items / loop:.2f} times a loop of mc.run")
