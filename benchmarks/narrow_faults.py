"""Faults on a thousandth of the domain, in cheap code that has no graph and takes no arrays.

python benchmarks/narrow_faults.py [FAULTS]

Each fault is a box of random place and proportions, in 1 to 5 of up to 20 inputs. Nothing outside the box
leads towards it, and its edges are not numbers in the code.
"""

import math
import struct
import sys
import time

import numpy as np

import pytest_modelcheck as mc

SHARE = 1e-3


def opaque(number):
    return struct.unpack("d", struct.pack("d", number))[0]


def sound(x):
    return 2 + math.tanh(opaque(x[0]))


def planted(rng, wrong_value):
    sides = int(rng.integers(1, 6))
    inputs = int(rng.integers(sides, 21))
    columns = [0, *rng.permutation(np.arange(1, inputs))[: sides - 1].tolist()]
    widths = SHARE ** rng.dirichlet(np.full(sides, 3))
    lows = rng.random(sides) * (1 - widths)
    box = list(zip(columns, lows.tolist(), (lows + widths).tolist(), strict=True))

    def faulty(x):
        return wrong_value if all(low < opaque(x[i]) < high for i, low, high in box) else sound(x)

    return mc.Model(faulty, x=mc.array(inputs, (0, 1)))


def wrong_slope(rng):
    """A line that falls, without a jump, along a thousandth of its range."""
    low = [rng.random() * (1 - SHARE)]
    return mc.Model(lambda x: opaque(x[0]) - 2 * min(max(x[0] - low[0], 0), SHARE), x=mc.array(3, (0, 1)))


CASES = {
    "nonnegative": (mc.nonnegative(), lambda rng: planted(rng, -1.0)),
    "finite": (mc.finite(), lambda rng: planted(rng, math.nan)),
    "increasing": (mc.increasing("x[0]"), lambda rng: planted(rng, 1.0)),
    "the same, slope": (mc.increasing("x[0]"), wrong_slope),
    "concave": (mc.concave("x[0]"), lambda rng: planted(rng, 1.0)),
    "continuous": (mc.continuous(), lambda rng: planted(rng, 1.0)),
    "agrees_with": (mc.agrees_with(sound), lambda rng: planted(rng, 1.0)),
}


def main(faults):
    print(f"{'check':16} {'found':>6} {'CPU s each':>11}")
    for name, (check, build) in CASES.items():
        rng, started = np.random.default_rng(0), time.process_time()
        results = [mc.run(build(rng), check, seed=seed)[0] for seed in range(faults)]
        found = sum(result.status == "failed" for result in results)
        print(f"{name:16} {found:6} {(time.process_time() - started) / faults:11.2f}", flush=True)
    print(f"of {faults} faults")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
