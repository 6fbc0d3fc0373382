"""Limits, units, ballpark, explore and density on sound models of up to 20 inputs, traced and on floats.

python benchmarks/limits_speed.py

Times are CPU seconds, once sympy, pint and scipy are loaded.
"""

import functools
import statistics
import struct
import time
from collections import defaultdict
from math import inf

import numpy as np
from scipy import integrate, special, stats

import pytest_modelcheck as mc

REAL = (-inf, inf)


def on_floats(function):
    """The same function, behind a step that takes neither a trace nor a batch."""

    @functools.wraps(function)
    def hidden(**arguments):
        first = next(iter(arguments))
        arguments[first] = np.float64(struct.unpack("d", struct.pack("d", arguments[first]))[0])
        return function(**arguments)

    return hidden


def richards(t, top, rate, shape, middle):
    return top / (1 + shape * np.exp(-rate * (t - middle))) ** (1 / shape)


def choice_share(price, rivals, slope):
    return np.exp(-slope * price) / (np.exp(-slope * price) + np.exp(-slope * rivals).sum())


def pools(t, amounts, rates):
    return (amounts * (1 - np.exp(-rates * t))).sum()


def hyperbolic_decline(t, start, rate, b):
    return start / (1 + b * rate * t) ** (1 / b)


def loss_share(cap, mean, sd):
    z = (np.log(cap) - mean) / sd
    return special.ndtr(z - sd) + cap * special.ndtr(-z) / np.exp(mean + sd**2 / 2)


def tank(t, inflow, drain):
    return integrate.solve_ivp(lambda _, y: inflow - drain * y, (0, t), [0.0]).y[0, -1]


def mixture(x, weights, means, sds):
    return (
        (weights * np.exp(-0.5 * ((x - means) / sds) ** 2) / sds).sum() / weights.sum() / np.sqrt(2 * np.pi)
    )


def skew_normal(x, loc, scale, skew):
    return 2 * stats.norm.pdf(x, loc, scale) * special.ndtr(skew * (x - loc) / scale)


def log_counts(k, mean, size):
    ways = special.gammaln(k + size) - special.gammaln(size) - special.gammaln(k + 1)
    return ways + size * np.log(size / (size + mean)) + k * np.log(mean / (size + mean))


def log_logistic(x, scale, shape):
    return shape / scale * (x / scale) ** (shape - 1) / (1 + (x / scale) ** shape) ** 2


TIMES = np.linspace(0, 30, 5000)
CASES = [
    (
        richards,
        {"t": (0, 99), "top": (1, 50), "rate": (0.1, 1), "shape": (0.2, 3), "middle": (5, 20)},
        mc.limit("t", inf, equals="top"),
        mc.limit("t", inf, equals="top", approach="below"),
        mc.reduces_to(
            lambda t, top, rate, middle: top * np.exp(-np.exp(rate * (middle - t))), when={"shape": 0}
        ),
        mc.units("kg", t="day", top="kg", rate="1/day", shape="", middle="day"),
        mc.ballpark({"top": 9, "rate": 1, "shape": 1, "middle": 9}, features=TIMES, response=TIMES),
    ),
    (
        choice_share,
        {"price": (1, 20), "rivals": mc.array(18, (1, 20)), "slope": (0.1, 1)},
        mc.limit("price", inf, equals=0),
        mc.reduces_to(1 / 19, when={"slope": 0}),
        mc.units("", price="USD", rivals="USD", slope="1/USD"),
    ),
    (
        pools,
        {"t": (0, 50), "amounts": mc.array(9, (1, 9)), "rates": mc.array(9, (0.01, 2))},
        mc.limit("t", inf, equals=lambda amounts: amounts.sum()),
        mc.limit("t", 0, like=lambda t, amounts, rates: t * (amounts * rates).sum()),
        mc.units("mg", t="h", amounts="mg", rates="?"),
    ),
    (
        hyperbolic_decline,
        {"t": (0, 30), "start": (10, 900), "rate": (0.05, 1), "b": (0.1, 1)},
        mc.limit("t", inf, equals=0),
        mc.reduces_to(lambda t, start, rate: start * np.exp(-rate * t), when={"b": 0}),
        mc.reduces_to(lambda t, start, rate: start / (1 + rate * t), when={"b": 1}),
    ),
    (loss_share, {"cap": mc.above(0), "mean": (0, 3), "sd": (0.3, 2)}, mc.limit("cap", inf, equals=1)),
    (
        tank,
        {"t": (0.1, 20), "inflow": (1, 5), "drain": (0.2, 1)},
        mc.limit("t", inf, equals=lambda inflow, drain: inflow / drain),
        mc.units("L", t="min", inflow="L/min", drain="1/min"),
    ),
    (
        mixture,
        {
            "x": REAL,
            "weights": mc.array(6, (0.1, 1)),
            "means": mc.array(6, (-9, 9)),
            "sds": mc.array(6, (0.1, 3)),
        },
        mc.density("x"),
    ),
    (skew_normal, {"x": REAL, "loc": (-5, 5), "scale": (0.1, 4), "skew": (-9, 9)}, mc.density("x")),
    (
        log_counts,
        {"k": mc.integers(0, inf), "mean": (0.1, 200), "size": (0.5, 30)},
        mc.density(
            "k",
            log=True,
            sampler=lambda rng, n, mean, size: rng.negative_binomial(size, size / (size + mean), n),
        ),
    ),
    (
        log_logistic,
        {"x": mc.above(0), "scale": (0.5, 9), "shape": (0.5, 6)},
        mc.density("x", cdf=lambda x, scale, shape: 1 / (1 + (x / scale) ** -shape)),
    ),
]


def timed(work, *arguments):
    started = time.process_time()
    return work(*arguments), time.process_time() - started


def main():
    mc.run(mc.Model(richards, **CASES[0][1]), *CASES[0][2:])
    times = defaultdict(list)
    for function, domains, *checks in CASES:
        for way, code in (("as written", function), ("on floats", on_floats(function))):
            model = mc.Model(code, **domains)
            times["explore", way].append((timed(mc.explore, model)[1], function.__name__))
            for check in checks:
                (result,), seconds = timed(mc.run, model, check)
                times[type(check).__name__, way].append((seconds, function.__name__))
                if not result:
                    print(f"{function.__name__}, {way}: {result.message}")
    for (check, way), rows in sorted(times.items()):
        median, (worst, name) = statistics.median(seconds for seconds, _ in rows), max(rows)
        print(f"{check:11} {way:11} median {median:5.2f} s, worst {worst:5.2f} s ({name})")
    print(f"median of all: {statistics.median(s for rows in times.values() for s, _ in rows):.2f} s")


if __name__ == "__main__":
    main()
