"""Every check of form on sound models of 2, 20 and 200 inputs, through `mc.run` and through pytest.

python benchmarks/form_speed.py

A sound model is the slow case, since no early witness ends the search.
"""

import subprocess
import sys
import time
from math import inf

import numpy as np
import pytest

import pytest_modelcheck as mc

SIZES = (2, 20, 200)


def response(spend, half):
    return np.sum(spend / (spend + half))


def untraceable(spend, half):
    return response(np.frombuffer(spend.tobytes()), half)


def model_of(inputs, function=response):
    return mc.Model(function, spend=mc.array(inputs - 1, (0, 1e3)), half=(5, 50))


def checks_for(inputs):
    channels, rows = inputs - 1, np.random.default_rng(0).uniform(0, 100, (100, inputs - 1))
    return [
        mc.finite(),
        mc.nonnegative(),
        mc.positive().where(lambda spend: spend[0] > 1),
        mc.between(0, channels),
        mc.increasing("spend"),
        mc.decreasing("half"),
        mc.concave("spend"),
        mc.convex("half"),
        mc.continuous(),
        mc.elasticity("half", -1, 0),
        mc.agrees_with(lambda spend, half: np.sum(1 / (1 + half / spend))),
        mc.limit("spend", inf, equals=channels),
        mc.reduces_to(0, when={"half": inf}),
        mc.known_value(0, at={"spend": 0}),
        mc.holds(lambda output, spend, half: output <= np.sum(spend) / half * 1.001),
        mc.invariant(lambda spend, half: {"spend": 2 * spend, "half": 2 * half}),
        mc.accurate(),
        mc.identifiable("half"),
        mc.units("", spend="USD", half="USD"),
        mc.ballpark({"half": 20}, features=rows, response=np.full(100, channels / 2)),
    ]


@pytest.mark.parametrize("inputs", SIZES)
def test_all(inputs, modelcheck):
    modelcheck(model_of(inputs), *checks_for(inputs))


def seconds_of(inputs, function, check):
    if function is untraceable and isinstance(check, mc.accurate):  # it needs a graph
        return np.nan
    started = time.process_time()
    results = mc.run(model_of(inputs, function), check)
    assert results, results
    return time.process_time() - started


def main():
    mc.run(model_of(3), *checks_for(3))  # imports are counted under pytest, below
    models = [(inputs, response) for inputs in SIZES] + [(inputs, untraceable) for inputs in SIZES[:2]]
    table = np.array([[seconds_of(*model, check) for check in checks_for(model[0])] for model in models])
    print(f"{'CPU s, by inputs':16}", *(f"{inputs:7}" for inputs, _ in models), "(the last two untraced)")
    for check, row in zip(checks_for(2), table.T, strict=True):
        print(f"{type(check).__name__:16}", *(f"{seconds:7.2f}" for seconds in row))
    small = table[[inputs <= 20 for inputs, _ in models]]
    print(f"up to 20 inputs: median {np.nanmedian(small):.2f} s, longest {np.nanmax(small):.2f} s")
    for inputs in SIZES:
        started = time.perf_counter()
        command = [sys.executable, "-m", "pytest", "--modelcheck", f"{__file__}::test_all[{inputs}]"]
        subprocess.run(command, check=True, capture_output=True)
        print(f"all under pytest, from a cold start, {inputs} inputs: {time.perf_counter() - started:.1f} s")


if __name__ == "__main__":
    main()
