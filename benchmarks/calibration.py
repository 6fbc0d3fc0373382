"""How often each check by simulation gives the wrong verdict, over many seeds of `mc.run`.

Run `python benchmarks/calibration.py`, or add words to pick rows. It takes about 90 minutes on one core, and
exits with 1 if an error rate is above 1 in 1,000.

Each estimate is the truth plus one draw of the named error, so its properties are known exactly and no
averaging softens its tails. The seeds take the three kinds of error in turn.
"""

import argparse
import math
import sys
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy import integrate, optimize, stats

import pytest_modelcheck as mc

N = 100
ZONE = (0.5, 0.75, 1)
WILD_SHARE, WILD_SIZE = 0.01, 100


@dataclass(frozen=True)
class Errors:
    """A distribution with mean 0 and variance 1. `draw` is quicker than scipy's."""

    name: str
    law: object
    draw: Callable


ERRORS = [
    Errors("normal", stats.norm(), lambda rng: rng.standard_normal()),
    Errors("skewed", stats.expon(-1), lambda rng: rng.standard_exponential() - 1),
    Errors("t5", stats.t(5, scale=0.6**0.5), lambda rng: 0.6**0.5 * rng.standard_t(5)),
]


@cache
def quantile(errors, share):
    return float(errors.law.ppf(share))


@cache
def median_over_mean_size(errors):
    law = errors.law
    median = optimize.brentq(lambda size: law.cdf(size) - law.cdf(-size) - 0.5, 0, 5)
    return median / (2 * integrate.quad(law.sf, 0, np.inf)[0])


def study(errors, spread, fit=float):
    return mc.Study(lambda rng, n: errors.draw(rng) * spread(n), fit, truth=0, n=N)


def root_n(n):
    return n**-0.5


# Each row makes a study and a check from the errors and k, the size of the fault in tolerances.


def unbiased(errors, k):
    return study(errors, root_n, lambda error: error + 0.1 * k * root_n(N)), mc.unbiased()


def level_data(noise=1):
    return mc.Simulator(
        lambda X, level: level * X, {"level": 0.0}, features=lambda _, n: np.ones(n), noise=noise
    )


def unbiased_with_controls(errors, k):
    """The score explains 96% of the variance."""

    def fit(X, y, rng):
        return y.sum() / N + root_n(N) * (0.2 * errors.draw(rng) + 0.1 * k * 1.04**0.5)

    return mc.Study(level_data(), fit, n=N), mc.unbiased()


def variance_rate(errors, k):
    return study(errors, lambda n: n ** ((0.2 * k - 1) / 2)), mc.variance_rate(-1)


def consistent(errors, k):
    """The mean absolute error stops falling at k times the target."""
    floor = k / 8 * median_over_mean_size(errors) * root_n(N)

    def fit(error, n):
        return error * max(root_n(n), floor)

    return mc.Study(lambda rng, n: (errors.draw(rng), n), fit, truth=0, n=N), mc.consistent()


def pairs(errors, fit):
    return mc.Study(lambda rng, n: (errors.draw(rng) / n, errors.draw(rng) / n), fit, truth=0)


def first(pair):
    return pair[0]


def blend(pair, variance):
    """Its correlation with the first of the pair is 0.8."""
    return math.sqrt(variance) * (0.8 * pair[0] + 0.6 * pair[1])


def efficient(errors, k):
    return pairs(errors, lambda pair: blend(pair, 1 + 0.25 * k)), mc.efficient(first)


def robust(errors, k):
    return pairs(errors, first), mc.robust(lambda rng, pair: (blend(pair, 1 + k), pair[1]))


def coverage(errors, k, sign=1):
    misses = 0.05 + sign * 0.025 * k
    low, high = (root_n(N) * quantile(errors, share) for share in (misses / 2, 1 - misses / 2))
    return study(errors, root_n, lambda error: mc.Fit(interval=(error - high, error - low))), mc.coverage()


def coverage_too_wide(errors, k):
    return coverage(errors, k, sign=-1)


def rejecting(errors, share):
    cut = root_n(N) * quantile(errors, 1 - share)
    return study(errors, root_n, lambda error: mc.Fit(pvalue=0.01 if error > cut else 0.5))


def false_positive_rate(errors, k):
    return rejecting(errors, 0.05 + 0.025 * k), mc.false_positive_rate()


def power(errors, k):
    return rejecting(errors, 0.8 - 0.05 * k), mc.power(0.8)


def student(errors, excess, data, n, coefficients=1):
    """Its predictions are all off by the same amount, whose mean square is `excess(n)`."""

    def fit(X, y, rng):
        offset = math.hypot(*(errors.draw(rng) for _ in range(coefficients)))
        return lambda X: offset * math.sqrt(excess(len(y)) / coefficients) * X

    return mc.Study(data, fit, n=n)


def learns_teacher(errors, k):
    return student(errors, lambda n: max(0.8 / n, 0.05 * k), level_data(), n=4), mc.learns_teacher(1.05)


def improves_with_data(errors, k):
    """The first step is sound. The second leaves a half of the excess if k is 0, and 0.8 of it if k is 1."""
    excess = {500: 4, 2000: 1, 8000: 0.5 + 0.3 * k}
    # One draw for all the rows: this student never looks at y.
    data = level_data(lambda rng, mean: mean + rng.standard_normal())
    return student(errors, excess.get, data, n=500, coefficients=8), mc.improves_with_data()


ROWS = [
    unbiased,
    unbiased_with_controls,
    variance_rate,
    consistent,
    efficient,
    robust,
    coverage,
    coverage_too_wide,
    false_positive_rate,
    power,
    learns_teacher,
    improves_with_data,
]


def wild(rng):
    """In 1% of fits, an error that does not shrink with n."""
    return WILD_SIZE * root_n(N) if rng.random() < WILD_SHARE else 0


def wild_study(errors):
    return mc.Study(
        lambda rng, n: errors.draw(rng) * root_n(n), lambda error, rng: error + wild(rng), truth=0
    )


def wild_with_controls(errors):
    sound, _ = unbiased_with_controls(errors, 0)
    return sound.with_fit(lambda X, y, rng: sound.fit(X, y, rng) + wild(rng))


WILD_ROWS = {
    "unbiased with controls": lambda errors: (wild_with_controls(errors), mc.unbiased()),
    "unbiased(atol) with controls": lambda errors: (wild_with_controls(errors), mc.unbiased(atol=0.01)),
    "variance rate": lambda errors: (wild_study(errors), mc.variance_rate()),
    "consistent": lambda errors: (wild_study(errors), mc.consistent()),
    "efficient": lambda errors: (wild_study(errors), mc.efficient(float)),
}


@dataclass
class Tally:
    statuses: Counter
    fits: float  # the median

    def __str__(self):
        return " / ".join(f"{self.statuses[status]:,}" for status in ("passed", "inconclusive", "failed"))

    def share(self, *statuses):
        return sum(self.statuses[status] for status in statuses) / self.statuses.total()


def tally(label, make, seeds):
    started, statuses, fits = time.process_time(), {errors.name: Counter() for errors in ERRORS}, []
    for seed in range(seeds):
        errors = ERRORS[seed % len(ERRORS)]
        (result,) = mc.run(*make(errors), seed=seed, workers=1, timeout=3600)
        statuses[errors.name][str(result.status)] += 1
        fits.append(result.fits)
    by_kind = "; ".join(f"{name} {Tally(counts, 0)}" for name, counts in statuses.items())
    print(f"{label}: {by_kind} ({time.process_time() - started:.0f} s)", file=sys.stderr, flush=True)
    return Tally(sum(statuses.values(), Counter()), float(np.median(fits)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*", default=[""], help="only the rows whose name holds one of these")
    parser.add_argument("--seeds", type=int, default=2001)
    parser.add_argument("--wild-seeds", type=int, default=2001)
    parser.add_argument("--zone-seeds", type=int, default=45)
    options = parser.parse_args()
    rates = []

    print("Each cell is passed / inconclusive / failed.\n")
    print("| check | correct | 0.5× | 0.75× | 1× | 1.5× | fits if correct |\n|---|---|---|---|---|---|---|")
    for row in ROWS:
        name = row.__name__.replace("_", " ")
        if any(word in name for word in options.words):
            seeds = {0: options.seeds, **dict.fromkeys(ZONE, options.zone_seeds), 1.5: options.seeds}
            cells = [tally(f"{name} at {k}", partial(row, k=k), count) for k, count in seeds.items()]
            rates += [cells[0].share("inconclusive", "failed"), cells[-1].share("passed")]
            print(f"| {name} | {' | '.join(map(str, cells))} | {cells[0].fits:,.0f} |", flush=True)

    print("\n| check | wild in 1% of fits |\n|---|---|")
    for name, make in WILD_ROWS.items():
        if any(word in f"wild {name}" for word in options.words):
            cell = tally(f"wild {name}", make, options.wild_seeds)
            rates.append(cell.share("passed"))
            print(f"| {name} | {cell} |", flush=True)
    return max(rates, default=1) > 0.001


if __name__ == "__main__":
    sys.exit(main())
