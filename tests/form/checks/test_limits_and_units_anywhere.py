"""Limits, units, ballpark, explore and density on real tables, and on torch and JAX."""

import importlib
from math import inf, pi

import numpy as np
import pandas as pd
import pytest

import pytest_modelcheck as mc

RNG = np.random.default_rng(0)
SALES = pd.DataFrame(
    {
        "price": RNG.uniform(1, 5, 60),
        "cost": np.where(np.arange(60) % 9, RNG.uniform(0.2, 1, 60), np.nan),
        "sold": RNG.integers(1, 50, 60),
        "store": pd.Categorical(RNG.choice(["a", "b"], 60)),
        "day": pd.date_range("2020", periods=60),
        "id": np.arange(60),
    }
)
UNITS = {"price": "USD/item", "cost": "USD/item", "sold": "item"}


def profit(df):
    return (df.price - df.cost.fillna(0)) * df.sold * np.where(df.store.cat.codes == 0, 1, 0.9)


@pytest.mark.parametrize("domain", [mc.table, mc.rows])
def test_a_real_table(domain, passes, fails, refused):
    model = mc.Model(profit, df=domain(SALES))
    passes(model, mc.units("USD", **UNITS), mc.limit("price", inf, equals=inf))
    fails(model, mc.units("USD", **UNITS | {"cost": "EUR/item"}))
    refused(lambda: (model, mc.units("USD", price="USD", sold="")), "no unit for cost.")
    assert {row[0] for row in mc.explore(model).rows} == {"price", "cost", "sold", "id"}
    scaled = mc.Model(lambda df, a: a * profit(df), df=domain(SALES), a=(0, 9))
    passes(scaled, mc.ballpark({"a": 2}, features=SALES, response=profit(SALES)))
    fails(scaled, mc.ballpark({"a": 200}, features=SALES, response=profit(SALES)), "200 times too large")


def test_units_of_rows_that_affect_each_other(passes, fails):
    model = mc.Model(lambda df: (df.price * df.sold).cumsum(), df=mc.table(price=(1, 5), sold=(1, 9)))
    passes(model, mc.units("USD", price="USD/item", sold="item"))
    fails(model, mc.units("USD", price="USD", sold="item"))


@pytest.fixture(params=["torch", "jax.numpy"])
def library(request):
    return importlib.import_module(request.param)


def test_a_float32_limit_is_that_of_the_formula(library, passes, fails):
    model = mc.Model(lambda n, r: library.abs(1 + r / n) ** n, n=(1, inf), r=(1, 2))
    passes(model, mc.limit("n", inf, equals=lambda r: library.exp(r)))
    passes(model, mc.limit("n", inf, like=lambda r: np.exp(r)))
    fails(model, mc.limit("n", inf, equals=1))


def test_a_peak_too_narrow_for_float32_is_integrated_by_its_formula(library, passes, fails):
    def cauchy(x, centre, width):
        return 1 / (pi * width * (1 + library.square((x - centre) / width)))

    passes(mc.Model(cauchy, x=(-inf, inf), centre=(990, 1000), width=(1e-4, 1)), mc.density("x"))
    fails(mc.Model(cauchy, x=(0, inf), centre=(990, 1000), width=(0.1, 1)), mc.density("x"), "to 0.999")


def test_a_torch_distribution_with_its_own_cdf_and_sampler(passes, fails):
    from torch.distributions import Exponential, Gamma

    model = mc.Model(lambda x, a, b: Gamma(a, b).log_prob(x), x=mc.above(0), a=(0.5, 9), b=(0.5, 2))
    own = {"cdf": lambda x, a, b: Gamma(a, b).cdf(x), "sampler": lambda rng, n, a, b: Gamma(a, b).sample([n])}
    passes(model, mc.density("x", log=True, **own))
    fails(model, mc.density("x", log=True, sampler=lambda rng, n, b: Exponential(b).sample([n])))
