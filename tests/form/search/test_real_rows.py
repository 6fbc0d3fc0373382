"""Checks on domains from data: real rows come first, and a failure says how many break, and which."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import pytest_modelcheck as mc

RNG = np.random.default_rng(0)
HISTORY = pd.DataFrame(RNG.lognormal(0, 0.5, (4000, 12))).add_prefix("f")
HISTORY["price"] = RNG.uniform(1, 10, 4000)
HISTORY["store"] = pd.Categorical(np.resize([f"s{i}" for i in range(50)], 4000))
HISTORY["rain"] = np.where(np.arange(4000) % 100 == 7, np.nan, RNG.random(4000))


def surcharged(rows, low=7, high=np.inf):
    return lambda X: 60 / X.price * np.where(rows(X) & X.price.between(low, high), 1.5, 1)


@pytest.mark.parametrize("make", [mc.table, mc.rows])
def test_a_fault_in_one_real_row_is_found(make, fails):
    model = mc.Model(surcharged(lambda X: X.f3.eq(HISTORY.f3[1204])), X=make(HISTORY))
    message = fails(model, mc.decreasing("price"), "fails on 1 of the 4,000 real rows").message
    assert "(row 1,204)" in message
    assert "reproduce: model(X=X.iloc[[1204, 1204]].assign(price=[" in message


def test_a_failure_gives_the_share_and_the_segment(fails):
    result = fails(mc.Model(lambda X: X.rain * X.price, X=mc.table(HISTORY)), mc.finite())
    assert "fails on 1% of the real rows, all where rain is missing" in result.message
    model = mc.Model(lambda X: np.where(X.store.eq("s17") & (X.f0 > 1), -1, 1), X=mc.rows(HISTORY))
    result = fails(model, mc.positive(), "all where store = 's17' and f0 >= 1")
    assert result.details["share"] == (HISTORY.store.eq("s17") & (HISTORY.f0 > 1)).mean()


def test_rows_that_break_at_random_have_no_segment(fails):
    model = mc.Model(lambda X: (X.f0 * 1e6) % 1 - 0.01, X=mc.rows(HISTORY))
    assert "where" not in fails(model, mc.positive(), "of the real rows").message


@pytest.mark.parametrize("convert", [lambda X: X, pl.from_pandas, np.asarray])
def test_the_box_holds_rows_that_the_data_does_not(convert, passes, fails):
    stock = convert(pd.DataFrame({"x0": [10.0, 50, 90], "x1": [8.0, 45, 30]}))

    def unsold(X):
        return np.asarray(X)[:, 0] - np.asarray(X)[:, 1]

    assert "checked at all 3 real rows" in passes(mc.Model(unsold, X=mc.rows(stock)), mc.positive()).message
    fails(mc.Model(unsold, X=mc.table(stock)), mc.positive(), "fails on none of the 3 real rows")
    fails(mc.Model(unsold, X=mc.rows(stock, vary={"x1": (0, 20)})), mc.positive(), "fails on 1 of the 3")
    passes(mc.Model(unsold, X=mc.table(stock, x1=(0, 9))), mc.positive())


def test_where_picks_real_rows(passes):
    model = mc.Model(lambda X: X.rain, X=mc.rows(HISTORY))
    result = passes(model, mc.finite().where(lambda rain, store: ~np.isnan(rain) & (store != "s0")))
    assert "the 3,880 of 4,000 real rows" in result.message


def test_a_share_of_rows_may_break(passes, fails):
    gaps = mc.Model(lambda X: X.rain, X=mc.rows(HISTORY))
    passes(gaps, mc.finite().allowing(0.01))
    fails(gaps, mc.finite().allowing(0.0099), "only 0.99% may")
    one_store = mc.Model(surcharged(lambda X: X.store == "s17"), X=mc.rows(HISTORY))
    assert (
        "except on 2% of the real rows" in passes(one_store, mc.decreasing("price").allowing(0.025)).message
    )
    fails(one_store, mc.decreasing("price").allowing(0.015), "all where store = 's17'")


def test_a_narrow_fault_that_every_row_has_is_no_small_share(fails):
    model = mc.Model(surcharged(lambda X: True, 7.113, 7.117), X=mc.rows(HISTORY))
    assert fails(model, mc.decreasing("price").allowing(0.1)).details["share"] == 1


def test_rows_go_to_the_model_in_batches(passes):
    sizes = []

    def model(X):
        sizes.append(len(X))
        return X.price.to_numpy()

    passes(mc.Model(model, X=mc.rows(HISTORY)), mc.positive())
    assert len(sizes) < 60 < 4000 < sum(sizes)


def test_a_reproduce_line_resets_the_index_if_the_model_needs_that(fails):
    model = mc.Model(lambda X: pd.Series(X.f0.to_numpy()) - X.price / 9, X=mc.rows(HISTORY))
    fails(model, mc.positive(), ".reset_index(drop=True)")


def test_a_where_may_hold_on_one_row_of_many(fails):
    table = (np.arange(200_000) != 123_456).astype(float).reshape(-1, 1)
    model = mc.Model(lambda X: X[:, 0], X=mc.rows(table))
    fails(model, mc.positive().where(lambda x0: x0 == 0), "X[[123456]]")


def test_code_that_joins_on_the_index_gets_each_label_once(passes):
    dated = HISTORY[["price"]].set_index(pd.date_range("2010", periods=len(HISTORY)))
    model = mc.Model(lambda X: X.join(X.price.rename("again")).again / X.index.month, X=mc.rows(dated))
    passes(model, mc.increasing("price").trials(500))


@pytest.mark.parametrize("make", [mc.table, mc.rows])
def test_two_rows_far_apart_that_affect_each_other_are_found(make, fails):
    orders = pd.DataFrame({"order": [*map(str, range(9999)), "77"], "paid": np.ones(10_000)})
    model = mc.Model(lambda X: X.groupby("order").paid.transform("sum"), X=make(orders))
    fails(model, mc.between(0, 1), "exceeds 1")


def test_a_share_counts_rows_that_each_break_in_a_narrow_place_of_their_own(fails):
    def demand(X):
        return -X.price + 3 * (abs(X.price - 9 * X.rain - 1) < 0.04)

    result = fails(mc.Model(demand, X=mc.rows(HISTORY[:500])), mc.decreasing("price").allowing(0.5))
    assert result.details["share"] > 0.9


def test_a_fault_between_codes_says_how_to_declare_them(passes, fails):
    stores = pd.DataFrame({"store": [101, 205] * 20, "price": np.linspace(1, 9, 40)})

    def demand(X):
        return X.store.map({101: 5.0, 205: 7.0}) / X.price

    fails(mc.Model(demand, X=mc.table(stores)), mc.positive(), "give mc.table store=mc.one_of(101, 205)")
    passes(mc.Model(demand, X=mc.table(stores, store=mc.one_of(101, 205))), mc.positive())
