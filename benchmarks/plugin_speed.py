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
ORDINARY = "import pytest\n" + "@pytest.mark.parametrize('k', range({count}))\ndef test_it(k): pass\n"
CHECKS = """
import pytest
import pytest_modelcheck as mc
from pytest_modelcheck.check import Check, Subject

class Nothing(Subject):
    stage = "pre"
    def standard_checks(self): return []

class instant(Check):
    stage = "pre"
    def evaluate(self, subject, context): return mc.Result(mc.Status.passed, "fine")

@pytest.mark.parametrize("k", range(100))
@pytest.mark.modelcheck(*[instant()] * 5)
def test_it(k): return Nothing()
"""


def least_milliseconds(variants, rounds):
    """For each (source, arguments)."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    times = [[] for _ in variants]
    with tempfile.TemporaryDirectory() as folder:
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
    for count, rounds in [(1, 20), (500, 8)]:
        source = ORDINARY.format(count=count)
        without, unused = least_milliseconds([(source, DISABLED), (source, ())], rounds)
        print(
            f"{count} ordinary tests: {without:.0f} ms without the plugin, {unused - without:+.1f} ms with it"
        )
    tests, checks = least_milliseconds([(source, DISABLED), (CHECKS, ["--modelcheck"])], 5)
    print(f"500 checks that do no work: {checks:.0f} ms, {checks / tests:.1f} times 500 empty tests")
