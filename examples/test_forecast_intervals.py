"""A forecast's truth is the value that comes next, so it differs in every replicate."""

import numpy as np

import pytest_modelcheck as mc

HORIZON = 4  # weeks ahead


def weekly_sales(rng, n):
    """A random walk that drifts upwards."""
    sales = 100 + np.cumsum(rng.normal(0.5, 2, n + HORIZON))
    return {"past": sales[:n], "future": sales[-1]}


def forecast(data):
    steps = np.diff(data["past"])
    variance = steps.var(ddof=1) * (HORIZON + HORIZON**2 / len(steps))  # the steps to come, and the drift
    return mc.Fit(data["past"][-1] + HORIZON * steps.mean(), se=np.sqrt(variance))


def with_the_error_of_one_week(data):
    return mc.Fit(forecast(data).estimate, se=np.diff(data["past"]).std(ddof=1))


def study(fit):
    return mc.Study(weekly_sales, fit, truth=lambda data: data["future"], n=156)


@mc.unbiased()
@mc.coverage(0.8)
def test_the_forecast():
    return study(forecast)


@mc.unbiased()
@mc.coverage(0.8).xfail("the interval does not widen with the horizon")
def test_an_interval_for_one_week_ahead():
    return study(with_the_error_of_one_week)
