"""What the checks by simulation cost on one core, each as a ratio to a baseline of the same run.

Run `python benchmarks/simulation_speed.py`. It takes about four minutes. Times are CPU times of this process.
"""

import statistics
import time
import tracemalloc
import warnings

import numpy as np
import statsmodels.api as sm
from scipy.optimize import curve_fit
from sklearn.linear_model import LinearRegression
from threadpoolctl import threadpool_limits

import pytest_modelcheck as mc

BETA = np.array([1.5, -2.0, 0.5])
LADDER = (100, 400, 1600, 6400, 25600)
LOOP_REPLICATES = 1000
SEEDS = range(5)
GATE = (mc.unbiased(), mc.variance_rate(-1), mc.consistent())


def linear(X, beta):
    return X @ beta


def simulate_linear(rng, n):
    X = rng.standard_normal((n, 3))
    return X, linear(X, BETA) + rng.standard_normal(n)


def demand(price, a, b):
    return a * np.exp(-b * price)


def prices(rng, n):
    return rng.uniform(0.5, 6, n)


def simulate_demand(rng, n):
    price = prices(rng, n)
    return price, demand(price, 120, 0.4) + 5 * rng.standard_normal(n)


def ols(X, y):
    return np.linalg.solve(X.T @ X, X.T @ y)


LINEAR = simulate_linear, BETA, mc.Simulator(linear, {"beta": BETA}, features=3, noise=1)
DEMAND = simulate_demand, [120, 0.4], mc.Simulator(demand, {"a": 120, "b": 0.4}, features=prices, noise=5)
ESTIMATORS = {
    "scikit-learn OLS": (LinearRegression(), LINEAR),
    "numpy OLS": (ols, LINEAR),
    "statsmodels OLS": (lambda X, y: sm.OLS(y, X).fit(), LINEAR),
    "`curve_fit`": (lambda price, sold: curve_fit(demand, price, sold, p0=[100, 0.3]), DEMAND),
}


def timed(work, *arguments, **options):
    """The least of three timings, since the work is the same each time and a shared machine only adds."""
    seconds = []
    for _ in range(3):
        started = time.process_time()
        outcome = work(*arguments, **options)
        seconds.append(time.process_time() - started)
    return min(seconds), outcome


def loop(simulate, fit, n, replicates=LOOP_REPLICATES):
    rng = np.random.default_rng(0)
    for _ in range(replicates):
        fit(*simulate(rng, n))


def checked(study, checks, status="passed", seeds=SEEDS):
    """The mean seconds and fits of a run. Every check must end with this status."""
    runs = [timed(mc.run, study, *checks, seed=seed, workers=1) for seed in seeds]
    assert all(result.status == status for _, results in runs for result in results), runs
    fits = statistics.mean(max(result.fits for result in results) for _, results in runs)
    return statistics.mean(seconds for seconds, _ in runs), fits


def gate_table():
    print("| estimator | data | gate | loop to 25,600 | loop to 6,400 |\n|---|---|---|---|---|")
    for name, (fit, (simulate, truth, simulator)) in ESTIMATORS.items():
        loops = [timed(loop, simulate, getattr(fit, "fit", fit), n)[0] for n in LADDER]
        studies = {"function": mc.Study(simulate, fit, truth=truth), "`Simulator`": mc.Study(simulator, fit)}
        for source, study in studies.items():
            seconds, _ = checked(study, GATE)
            ratios = " | ".join(f"{sum(each) / seconds:.1f}×" for each in (loops, loops[:-1]))
            print(f"| {name} | {source} | {seconds:.2f} s | {ratios} |", flush=True)


def failure_table():
    def penalised(X, y):
        return LinearRegression().fit(X, y).coef_ / 1.05

    def first_rows(X, y):
        return LinearRegression().fit(X[:100], y[:100])

    baseline = sum(timed(loop, simulate_linear, penalised, n)[0] for n in LADDER)
    print("\n| fault | check | red after | fits | loop to 25,600 |\n|---|---|---|---|---|")
    for fault, fit, check in [
        ("5% shrinkage", penalised, mc.unbiased()),
        ("5% shrinkage", penalised, mc.consistent()),
        ("reads 100 rows", first_rows, mc.variance_rate()),
    ]:
        seconds, fits = checked(mc.Study(simulate_linear, fit, truth=BETA), [check], "failed")
        print(f"| {fault} | `{check.id}` | {seconds:.2f} s | {fits:,.0f} | {baseline / seconds:.0f}× |")


def means_study(parameters):
    return mc.Study(
        lambda rng, n: (rng.standard_normal((n, parameters)), n),
        lambda table, n: table.sum(axis=0) / n,
        truth=np.zeros(parameters),
        n=10,
    )


def overhead_table():
    print("\n| parameters | replicates | our cost a replicate | peak memory | gate |\n|---|---|---|---|---|")
    for parameters, replicates in [(1, 10_000), (1, 100_000), (50, 10_000), (500, 10_000)]:
        study, check = means_study(parameters), mc.unbiased(replicates=replicates)
        bare = min(timed(loop, study.simulate, study.fit, study.n, replicates)[0] for _ in range(3))
        ours = min(checked(study, [check], seeds=[0])[0] for _ in range(3))
        own = f"{1e6 * (ours - bare) / replicates:.0f} µs"
        gate, _ = checked(study, GATE, seeds=[0])
        print(f"| {parameters} | {replicates:,} | {own} | {peak(study, check):.0f} MB | {gate:.2f} s |")


def peak(study, check):
    tracemalloc.start()
    try:
        assert mc.run(study, check, workers=1)
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def memory_table():
    study, n = mc.Study(simulate_linear, ols, truth=BETA), 100_000
    print("\n| replicates of 100,000 rows | data drawn | peak memory |\n|---|---|---|")
    for replicates in (100, 1000):
        used = peak(study, mc.unbiased(1, n=n, replicates=replicates))
        print(f"| {replicates:,} | {replicates * n * 32 / 1e6:,.0f} MB | {used:.1f} MB |")


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        assert mc.run(mc.Study(LINEAR[2], ols), workers=1)  # so that no row pays for imports
        gate_table()
        failure_table()
        overhead_table()
        memory_table()
