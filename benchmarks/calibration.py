"""How often each check by simulation gives the wrong verdict.

Run `python benchmarks/calibration.py`, or add words to pick rows. It takes about two hours on one core, and
exits with 1 if an error rate is above 1 in 1,000.

The seeded rows run `mc.run`. Each estimate is the truth plus one draw of the named error, so its properties
are known exactly and no averaging softens its tails. The seeds take the three kinds of error in turn. The
rates of the checks on a share are calculated exactly, and so need no seeds.
"""

import argparse
import math
import sys
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from scipy import integrate, optimize, signal, special, stats

import pytest_modelcheck as mc
from pytest_modelcheck.simulation.checks.calibrated_posterior import evidence_of_scores
from pytest_modelcheck.simulation.decision import looks, rule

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


def lasting_bias(errors, k):
    """At k = 1.5 the bias is 0.04 sd at n, at every size."""
    return study(errors, root_n, lambda error: error + 0.04 * k / 1.5 * root_n(N)), mc.consistent()


def lasting_bias_with_controls(errors, k):
    """The score explains 96% of the variance. A small n keeps the data of the last rung small."""

    def fit(X, y, rng):
        return y.mean() + 0.2 * errors.draw(rng) * root_n(len(y)) + 0.04 * k / 1.5 * 1.04**0.5 * root_n(4)

    return mc.Study(level_data(), fit, n=4), mc.consistent()


def shrinking_bias(errors):
    """The bias is one sd at every size, so it shrinks."""

    def simulate(rng, n):
        return (1 + errors.draw(rng)) * root_n(n)

    return mc.Study(simulate, float, truth=0, n=N), mc.consistent()


def trend(errors, k):
    """The truth is uniform, and the error's correlation with it is 0.1 k."""

    def simulate(rng, n):
        truth = 12**0.5 * (rng.random() - 0.5)
        error = 0.1 * k * truth + (1 - (0.1 * k) ** 2) ** 0.5 * errors.draw(rng)
        return truth + error * root_n(n), truth

    return mc.Study(simulate, first, truth=lambda data: data[1], n=N), mc.unbiased()


def range_of_truths(errors, k):
    """The bias grows along the range, to k tolerances at its end."""

    def simulate(rng, n, level):
        return level + (0.5 * k * level + errors.draw(rng)) * root_n(n)

    return mc.Study(simulate, float, truth={"level": mc.inside(0, 1)}, n=N), mc.unbiased(0.5)


def posterior(shift, log_width):
    """Three means with standard normal priors. The first is off centre, or too narrow."""
    sd = (1 + N) ** -0.5
    shifts, widths = np.array([shift, 0, 0]), np.exp([-log_width, 0, 0])

    def simulate(rng, n):
        means = rng.standard_normal(3)
        return means + rng.standard_normal(3) * root_n(n), means

    def fit(data, rng):
        spread = shifts + widths * rng.standard_normal((400, 3))
        return mc.Fit(draws={"means": N * sd**2 * data[0] + sd * spread})

    return mc.Study(simulate, fit, truth=lambda data: {"means": data[1]}, n=N), mc.calibrated_posterior()


def posterior_off_centre(errors, k):
    return posterior(0.25 * k, 0)


def posterior_too_narrow(errors, k):
    return posterior(0, 0.25 * k)


def calibrated_probabilities(errors, k):
    """The odds are 1.25^k times too high on average, and each fit's are off by another 5%."""
    data = mc.Simulator(lambda X: X, features=lambda rng, n: rng.uniform(0.3, 0.7, n), noise="bernoulli")

    def fit(X, y, rng):
        offset = k * math.log(1.25) + 0.05 * errors.draw(rng)
        return lambda X: special.expit(special.logit(X) + offset)

    return mc.Study(data, fit, n=1000), mc.calibrated_probabilities()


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
    trend,
    range_of_truths,
    variance_rate,
    consistent,
    lasting_bias,
    lasting_bias_with_controls,
    efficient,
    robust,
    learns_teacher,
    improves_with_data,
    posterior_off_centre,
    posterior_too_narrow,
    calibrated_probabilities,
]

# A check, the end of its range that the fault lies towards, and the truths at which it is tried.
SHARES = {
    "coverage": (mc.coverage(), 0, 1),
    "coverage too wide": (mc.coverage(), 1, 1),
    "coverage(0.8)": (mc.coverage(0.8), 0, 1),
    "coverage over a range": (mc.coverage(), 0, 8),
    "false positive rate": (mc.false_positive_rate(), 1, 1),
    "false discovery rate": (mc.false_discovery_rate(), 1, 1),
    "power": (mc.power(), 0, 1),
    "recovers": (mc.recovers(atol=1), 0, 1),
}


def chance_of_a_pass(check, share, counts):
    """Exactly, by carrying the distribution of the number of events from each look to the next."""
    undecided, passed, before = np.ones(1), 0.0, 0
    for count in counts:
        more = stats.binom(count - before, share).pmf(range(count - before + 1))
        undecided = signal.fftconvolve(undecided, more)
        before, alive = count, np.flatnonzero(undecided > 1e-14)
        if not alive.size:
            break
        seen = rule.tally_evidence(
            ("",) * len(alive), alive, count, allowed=check.allowed, ideal=check.nominal
        )
        seen = replace(seen, names=("",))  # each column is one outcome of the same claim
        passed += undecided[alive[seen.passes]].sum()
        undecided[alive[seen.passes | seen.fails]] = 0
    return passed


def exact_rates(check, end, truths):
    """Upper bounds on the chances that correct work is red, and that each size of fault passes.

    The optional looks are left out of the first, and always taken in the others. Over a range, the first is
    summed over the truths, without the credit for the higher bar that a failure there has to clear.
    """
    red = truths * (1 - chance_of_a_pass(check, check.nominal, rule.LOOKS))
    every_look = sorted(rule.LOOKS + looks.HALFWAY_LOOKS + looks.FURTHER_LOOKS)
    shares = [check.nominal + k * (check.allowed[end] - check.nominal) for k in (*ZONE, 1.5)]
    return red, [chance_of_a_pass(check, share, every_look) for share in shares]


def verdicts_on_scores(seeds, mean=0, log_sd=0):
    """The rule of `calibrated_posterior` alone, for three parameters and their log-likelihood.

    The scores of an exact posterior are exactly standard normal, so they can be drawn without any fit.
    """
    statuses = Counter()
    for seed in range(seeds):
        rng, scores = np.random.default_rng(seed), np.empty((0, 7))

        def look(count, rng=rng):
            nonlocal scores
            more = rng.standard_normal((count - len(scores), 7))  # the last three are the centres
            more[:, 0] = mean + math.exp(log_sd) * more[:, 0]
            scores = np.vstack([scores, more])
            return evidence_of_scores(tuple("abcd"), count, scores[:, :4], scores[:, 4:], 0.25)

        *_, verdict = looks.verdicts(look, N, None)
        statuses[str(verdict.status)] += 1
    return Tally(statuses, 0)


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


def wild_student(errors):
    sound = student(errors, lambda n: 1 / n, level_data(), n=250)
    return sound.with_fit(lambda X, y, rng: (lambda X: 4 * X) if wild(rng) else sound.fit(X, y, rng))


WILD_ROWS = {
    "unbiased with controls": lambda errors: (wild_with_controls(errors), mc.unbiased()),
    "unbiased(atol) with controls": lambda errors: (wild_with_controls(errors), mc.unbiased(atol=0.01)),
    "variance rate": lambda errors: (wild_study(errors), mc.variance_rate()),
    "consistent": lambda errors: (wild_study(errors), mc.consistent()),
    "efficient": lambda errors: (wild_study(errors), mc.efficient(float)),
    "learns teacher": lambda errors: (wild_student(errors), mc.learns_teacher(at=250)),
}


@dataclass
class Tally:
    statuses: Counter
    fits: float  # the median

    def __str__(self):
        return " / ".join(f"{self.statuses[status]:,}" for status in ("passed", "inconclusive", "failed"))

    def share(self, *statuses):
        return sum(self.statuses[status] for status in statuses) / max(1, self.statuses.total())


def tally(label, make, seeds):
    started, statuses, fits = time.process_time(), {errors.name: Counter() for errors in ERRORS}, []
    for seed in range(seeds):
        errors = ERRORS[seed % len(ERRORS)]
        (result,) = mc.run(*make(errors), seed=seed, workers=1, timeout=3600)
        statuses[errors.name][str(result.status)] += 1
        fits.append(result.fits)
    by_kind = "; ".join(f"{name} {Tally(counts, 0)}" for name, counts in statuses.items())
    print(f"{label}: {by_kind} ({time.process_time() - started:.0f} s)", file=sys.stderr, flush=True)
    return Tally(sum(statuses.values(), Counter()), float(np.median(fits or [0])))


def seeded_row(row, options):
    name = row.__name__.replace("_", " ")
    seeds = {0: options.correct_seeds, **dict.fromkeys(ZONE, options.zone_seeds), 1.5: options.fault_seeds}
    cells = [tally(f"{name} at {k}", partial(row, k=k), count) for k, count in seeds.items()]
    print(f"| {name} | {' | '.join(map(str, cells))} | {cells[0].fits:,.0f} |", flush=True)
    return [cells[0].share("inconclusive", "failed"), cells[-1].share("passed")]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "words", nargs="*", default=[""], help="only rows whose name starts with one of these"
    )
    parser.add_argument("--correct-seeds", type=int, default=2001)
    parser.add_argument("--fault-seeds", type=int, default=2001)
    parser.add_argument("--zone-seeds", type=int, default=9)
    options = parser.parse_args()
    words, rates = tuple(options.words), []

    print("| check | correct is red | 0.5× passes | 0.75× | 1× | 1.5× |\n|---|---|---|---|---|---|")
    for name, claim in SHARES.items():
        if f"exact {name}".startswith(words):
            red, passes = exact_rates(*claim)
            rates += [red, passes[-1]]
            print(f"| {name} | {' | '.join(f'{rate:.2g}' for rate in (red, *passes))} |", flush=True)

    print("\nEach cell is passed / inconclusive / failed.\n")
    print("| check | correct | 0.5× | 0.75× | 1× | 1.5× | fits if correct |\n|---|---|---|---|---|---|---|")
    for row in ROWS:
        if row.__name__.replace("_", " ").startswith(words):
            rates += seeded_row(row, options)
    if "shrinking bias".startswith(words):
        cell = tally("shrinking bias", shrinking_bias, options.correct_seeds)
        rates.append(cell.share("inconclusive", "failed"))
        print(f"| shrinking bias | {cell} | | | | | {cell.fits:,.0f} |", flush=True)

    if "scores".startswith(words):
        correct = verdicts_on_scores(options.correct_seeds)
        for fault in ("mean", "log_sd"):
            cell = verdicts_on_scores(options.fault_seeds, **{fault: 1.5 * 0.25})
            rates += [correct.share("inconclusive", "failed"), cell.share("passed")]
            print(f"| scores, {fault} | {correct} | | | | {cell} | |", flush=True)

    print("\n| check | wild in 1% of fits |\n|---|---|")
    for name, make in WILD_ROWS.items():
        if f"wild {name}".startswith(words):
            cell = tally(f"wild {name}", make, options.fault_seeds)
            rates.append(cell.share("passed"))
            print(f"| {name} | {cell} |", flush=True)
    return max(rates, default=1) > 0.001


if __name__ == "__main__":
    sys.exit(main())
