import numpy as np
import pandas as pd
from numpy import inf
from scipy import special, stats
from sklearn.ensemble import HistGradientBoostingRegressor

import pytest_modelcheck as mc


def test_geometric_adstock_in_a_loop(passes, fails):
    def adstock(spend, decay):
        carried = np.zeros_like(spend)
        for week in range(len(spend)):
            carried[week] = spend[week] + (decay * carried[week - 1] if week else 0)
        return carried

    model = mc.Model(adstock, spend=mc.array(12, (0, 1e4)), decay=(0, 0.95))
    passes(model, mc.increasing("spend"), mc.reduces_to("spend", when={"decay": 0}))
    fails(model, mc.elementwise("spend"))


def test_normalised_delayed_adstock(passes, fails):
    def adstock(spend, alpha, peak):
        weights = alpha ** ((np.arange(6) - peak) ** 2)
        return np.convolve(spend, weights / weights.sum())[: len(spend)]

    spend = mc.array(10, (0, 100))
    passes(mc.Model(adstock, spend=spend, alpha=(0.05, 1), peak=(0, 5)), mc.between(0, 100))
    fails(mc.Model(adstock, spend=spend, alpha=(0, 1), peak=(0, 5)), mc.finite(), "nan")


def test_weibull_saturation_is_concave_only_without_a_threshold(passes, fails):
    def reach(spend, scale, shape):
        return stats.weibull_min.cdf(spend, shape, scale=scale)

    domains = {"spend": (0, inf), "scale": (100, 1e4)}
    passes(mc.Model(reach, **domains, shape=(0.3, 1)), mc.concave("spend"), mc.limit("spend", inf, equals=1))
    fails(mc.Model(reach, **domains, shape=(0.3, 1.2)), mc.concave("spend"))


def test_logit_shares(passes, fails):
    def shares(prices, quality, sensitivity):
        utility = np.exp(quality - sensitivity * prices)
        return utility / utility.sum()

    def stable_shares(prices, quality, sensitivity):
        return special.softmax(quality - sensitivity * prices)

    domains = {"prices": mc.array(3, (1, 500)), "quality": mc.array(3, (-2, 2)), "sensitivity": (0.01, 3)}
    fails(mc.Model(shares, **domains), mc.finite(), "only its floating-point evaluation")
    model = mc.Model(stable_shares, **domains)
    passes(model, mc.holds(lambda output: abs(output.sum() - 1) < 1e-9))
    passes(model, mc.invariant(lambda quality: {"quality": quality + 1}))
    fails(model, mc.identifiable("quality"), "tangled")


def test_lifetime_value_at_full_retention(passes, fails):
    def value(margin, retention, discount):
        return margin * retention / (1 + discount - retention)

    fails(mc.Model(value, margin=(1, 500), retention=(0, 1), discount=(0, 0.2)), mc.finite())
    model = mc.Model(value, margin=(1, 500), retention=(0, 1), discount=(0.01, 0.2))
    passes(
        model,
        mc.convex("retention"),
        mc.reduces_to(lambda margin, discount: margin / discount, when={"retention": 1}),
    )


def test_volume_discount_makes_a_larger_order_cheaper(passes, fails):
    def all_units(quantity, price):
        return quantity * price * np.select([quantity >= 1000, quantity >= 100], [0.8, 0.9], 1.0)

    def incremental(quantity, price):
        return price * np.interp(quantity, [0, 100, 1000, 1e5], [0, 100, 910, 80110])

    domains = {"quantity": mc.integers(0, 100_000), "price": (1, 20)}
    fails(mc.Model(all_units, **domains), mc.increasing("quantity"))
    passes(mc.Model(incremental, **domains), mc.increasing("quantity"), mc.concave("quantity"))


def test_channel_table_scaled_by_its_own_batch(passes, fails):
    def leaky(X):
        return np.tanh(X["spend"] / X["spend"].max()) * X["channel"].map({"tv": 2.0, "search": 3.0})

    def sound(X):
        return np.tanh(X["spend"] / 5000) * X["channel"].map({"tv": 2.0, "search": 3.0})

    table = mc.table(spend=(1, 5000), channel=mc.one_of("tv", "search"))
    fails(mc.Model(leaky, X=table), mc.elementwise("X"))
    passes(mc.Model(sound, X=table), mc.elementwise("X"), mc.concave("spend"), mc.between(0, 3))


def test_boosted_demand_needs_its_monotone_constraint(passes, fails):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"price": rng.uniform(1, 10, 500), "promo": rng.integers(0, 2, 500)})
    y = 100 - 5 * X["price"] + 10 * X["promo"] + rng.normal(0, 10, 500)
    table = mc.table(price=(1, 10), promo=mc.one_of(0, 1))
    free = HistGradientBoostingRegressor(max_iter=20).fit(X, y)
    constrained = HistGradientBoostingRegressor(max_iter=20, monotonic_cst={"price": -1}).fit(X, y)
    fails(mc.Model(free.predict, X=table), mc.decreasing("price"))
    passes(mc.Model(constrained.predict, X=table), mc.decreasing("price"))
    fails(mc.Model(constrained.predict, X=table), mc.continuous())
