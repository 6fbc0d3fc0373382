import math

import numpy as np
from numpy import inf
from scipy import optimize, stats

import pytest_modelcheck as mc


def test_loan_payment_at_zero_interest(passes, fails):
    def payment(principal, rate, months):
        return principal * rate / (1 - (1 + rate) ** -months)

    domains = {"principal": (1e3, 1e6), "months": mc.integers(1, 480)}
    free_loan = mc.reduces_to(lambda principal, months: principal / months, when={"rate": 0})
    fails(mc.Model(payment, **domains, rate=(0, 0.02)), free_loan, "ZeroDivisionError")
    model = mc.Model(payment, **domains, rate=(1e-5, 0.02))
    passes(
        model,
        free_loan,
        mc.increasing("rate"),
        mc.limit("months", inf, equals=lambda principal, rate: principal * rate),
    )


def test_compounding_becomes_continuous(passes, fails):
    def growth(rate, years, periods):
        return (1 + rate / periods) ** (periods * years)

    model = mc.Model(growth, rate=(0.001, 0.3), years=(0.1, 40), periods=mc.integers(1, 365))
    continuous = {"equals": lambda rate, years: math.exp(rate * years)}
    passes(model, mc.limit("periods", inf, **continuous, approach="below", order=1), mc.increasing("periods"))
    fails(model, mc.limit("periods", inf, **continuous, order=2))


def test_bond_price_and_its_yield(passes, fails):
    def price(y, coupon, years):
        times = np.arange(1, years + 1)
        return float(np.sum(coupon / (1 + y) ** times) + 100 / (1 + y) ** years)

    model = mc.Model(price, y=(0, 0.25), coupon=(0, 12), years=mc.integers(1, 30))
    passes(model, mc.decreasing("y"), mc.convex("y"), mc.reduces_to(100, when={"coupon": lambda y: 100 * y}))
    fails(model, mc.decreasing("years"))


def test_put_option_bounds(passes, fails):
    def put(spot, strike, t, r, vol):
        d1 = (np.log(spot / strike) + (r + vol**2 / 2) * t) / (vol * np.sqrt(t))
        return strike * np.exp(-r * t) * stats.norm.cdf(vol * np.sqrt(t) - d1) - spot * stats.norm.cdf(-d1)

    model = mc.Model(put, spot=(20, 200), strike=(50, 150), t=(0.05, 5), r=(0, 0.1), vol=(0.05, 1))
    passes(model, mc.increasing("vol"), mc.convex("spot"))
    passes(model, mc.limit("t", 0, equals=lambda spot, strike: max(strike - spot, 0)))
    passes(model, mc.limit("vol", inf, equals=lambda strike, r, t: strike * np.exp(-r * t)))
    fails(model, mc.increasing("t"))


def test_tax_with_a_cliff(passes, fails):
    def net(income, cliff):
        tax = 0.0
        for low, high, rate in [(12_570, 50_270, 0.2), (50_270, 125_140, 0.4), (125_140, math.inf, 0.45)]:
            tax += rate * max(0.0, min(income, high) - low)
        return income - tax - (2_000 if cliff and income > 100_000 else 0)

    passes(
        mc.Model(net, income=(0, inf), cliff=False),
        mc.increasing("income"),
        mc.concave("income"),
        mc.continuous(),
    )
    fails(mc.Model(net, income=(0, inf), cliff=True), mc.increasing("income"))


def test_vasicek_variance_as_reversion_vanishes(passes, fails):
    def variance(t, speed, sigma):
        return sigma**2 / (2 * speed) * (1 - math.exp(-2 * speed * t))

    model = mc.Model(variance, t=(0.01, 30), speed=mc.inside(0, 5), sigma=(0.001, 0.05))
    passes(
        model,
        mc.reduces_to(lambda t, sigma: sigma**2 * t, when={"speed": 0}),
        mc.decreasing("speed").where(lambda speed, t: speed * t > 1e-3),
    )
    fails(model, mc.decreasing("speed"), "only its floating-point evaluation")
    fails(model, mc.accurate())


def test_portfolio_risk_with_impossible_correlations(passes, fails):
    def risk(weights, rho):
        correlation = np.full((3, 3), rho)
        np.fill_diagonal(correlation, 1.0)
        return np.sqrt(weights @ correlation @ weights)

    fails(mc.Model(risk, weights=mc.array(3, (0.1, 1)), rho=(-0.52, 1)), mc.finite())
    passes(mc.Model(risk, weights=mc.array(3, (0.1, 1)), rho=(-0.45, 1)), mc.positive(), mc.convex("weights"))


def test_internal_rate_of_return_outside_its_bracket(passes, fails):
    def irr(cost, inflow):
        return optimize.brentq(lambda r: sum(inflow / (1 + r) ** k for k in range(1, 6)) - cost, 0, 1)

    model = mc.Model(irr, cost=(100, 1000), inflow=(150, 300))
    fails(model, mc.finite(), "ValueError")
    bracketed = model.where(lambda cost, inflow: inflow < cost < 4.9 * inflow)
    passes(
        bracketed,
        mc.decreasing("cost"),
        mc.invariant(lambda cost, inflow: {"cost": 3 * cost, "inflow": 3 * inflow}),
    )
