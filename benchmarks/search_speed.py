"""Planted breakdowns: `mc.nonnegative` against Hypothesis alone with 10,000 examples.

python benchmarks/search_speed.py [SEEDS]
"""

import sys
import time
from random import Random

import numpy as np
from hypothesis import find, settings
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample

import pytest_modelcheck as mc

UNIT = (0, 1)
CENTRE = np.array([0.31, 0.62, 0.27, 0.73, 0.44, 0.58, 0.36, 0.69])


def dip(width):
    return lambda x, y: (1 + y) * (1 + x) * (1 - 2 * np.exp(-(((x - 0.6137) / width) ** 2)))


def ball(a, b, c, d, e, f, g, h):
    return np.sum((np.array([a, b, c, d, e, f, g, h]) - CENTRE) ** 2) - 0.11**2


FAULTS = {
    "a sixth of the domain": (lambda p, a, b: a - b * p, {"p": (0, 100), "a": (50, 200), "b": (0.1, 2)}),
    "tiny bowl": (lambda x, y: (x - 0.3712) ** 2 + (y - 0.6289) ** 2 - 3e-8, {"x": UNIT, "y": UNIT}),
    "dip of 1e-4": (dip(6e-5), {"x": UNIT, "y": UNIT}),
    "dip of 1e-7": (dip(6e-8), {"x": UNIT, "y": UNIT}),
    "gap between branches": (lambda q, a: -a if 499.99 < q < 500 else a * q, {"q": (0, 1e5), "a": (1, 2)}),
    "corner": (lambda x, y, z: 2.999 - x - y - (1 - z), dict.fromkeys("xyz", UNIT)),
    "ball in 8 dimensions": (ball, dict.fromkeys("abcdefgh", UNIT)),
    "equal rates": (
        lambda t, ka, ke: ka * (np.exp(-ke * t) - np.exp(-ka * t)) / (ka - ke),
        {"t": (0.1, 24), "ka": (0.5, 3), "ke": (0.05, 1.3)},
    ),
    "0/0 at a constant": (lambda x, a: a * np.expm1(x - 37.3) / (x - 37.3), {"x": (0, 100), "a": (1, 2)}),
    "0/0 on a surface": (
        lambda x, a, b: np.expm1(a * x - b) / (a * x - b),
        {"x": (1.1, 9.3), "a": (0.7, 1.9), "b": (2.3, 5.9)},
    ),
    "overflow": (lambda x, b: np.exp(b * x) / (1 + np.exp(b * x)), {"x": (0, 100), "b": (0, 7.2)}),
    "dip on a log scale": (
        lambda x, a: a * (1 - 2 * np.exp(-4 * np.log(x / 3e-4) ** 2)),
        {"x": (1e-9, 1e6), "a": (1, 2)},
    ),
    "rounding under a root": (
        lambda x, y: np.sqrt(x * x - 2 * x * y + y * y),
        {"x": (10, 20), "y": (12, 27)},
    ),
    "rounding in an arccos": (
        lambda a, b, c: np.arccos(np.sin(a) * np.sin(b) + np.cos(a) * np.cos(b) * np.cos(c)),
        {"a": (-1.4, 1.4), "b": (-1.3, 1.5), "c": (-3, 3)},
    ),
    "queue at capacity": (
        lambda arrivals, servers, rate: arrivals / abs(servers * rate - arrivals),
        {"arrivals": (1.7, 41), "servers": (1.1, 8.3), "rate": (0.3, 2.9)},
    ),
    "thin discriminant": (
        lambda a, b, c: np.sqrt(b * b - 4 * a * c),
        {"a": (0.1, 1.3), "b": (2.999, 9), "c": (0.2, 1.731)},
    ),
}


def by_us(function, domains, seed):
    return mc.run(mc.Model(function, **domains), mc.nonnegative(), seed=seed)[0].status == "failed"


def by_hypothesis(function, domains, seed):
    def breaks(arguments):
        try:
            return not 0 <= function(*arguments) < np.inf
        except ArithmeticError:
            return True

    points = st.tuples(*(st.floats(*ends) for ends in domains.values()))
    try:
        with np.errstate(all="ignore"):
            find(points, breaks, settings=settings(max_examples=10_000, database=None), random=Random(seed))
    except NoSuchExample:
        return False
    return True


def measure(search, function, domains, seeds):
    started = time.process_time()
    found = sum(search(function, domains, seed) for seed in range(seeds))
    return np.array([found, time.process_time() - started])


def main(seeds):
    for search in (by_us, by_hypothesis):  # imports are not the search
        search(*FAULTS["a sixth of the domain"], seed=0)
    rows = {
        name: np.concatenate([measure(search, *fault, seeds) for search in (by_us, by_hypothesis)])
        for name, fault in FAULTS.items()
    }
    rows["all"] = sum(rows.values())
    print(f"{'fault':24} {'we find':>8} {'CPU s':>7} {'Hypothesis':>11} {'CPU s':>7} {'ratio':>6}")
    for name, (ours, our_time, theirs, their_time) in rows.items():
        ratio = their_time / our_time
        print(f"{name:24} {ours:8.0f} {our_time:7.2f} {theirs:11.0f} {their_time:7.2f} {ratio:6.1f}")
    print(f"of {len(FAULTS) * seeds} searches")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 5)
