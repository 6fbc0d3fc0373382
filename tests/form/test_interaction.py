"""A table has any number of rows, and they may affect each other."""

import numpy as np
import pandas as pd
import pytest

import pytest_modelcheck as mc

SHELF = mc.table(sku=mc.one_of("a", "b"), price=(1, 10), promo=mc.one_of(0, 1))
WEEKS = pd.DataFrame({"sku": np.repeat(list("abc"), 20), "week": np.tile(np.arange(20), 3)})
WEEKS["price"] = np.random.default_rng(0).uniform(1, 10, 60)

NEGATIVE_ONLY_TOGETHER = {
    "a running total": lambda df: 15 - df.price.cumsum(),
    "a long running total": lambda df: 2000 - df.price.cumsum(),
    "a lag in a group": lambda df: 11 - df.price - 5 * df.groupby("sku").promo.shift(1).fillna(0),
    "a lag of a year": lambda df: df.price - df.price.shift(52).fillna(0),
    "a rare lag": lambda df: df.price - 20 * (df.price.shift(1) > 9.99),
    "a sum": lambda df: 25 - df.price.sum(),
    "a sum for each group": lambda df: 25 - df.groupby("sku").price.sum(),
    "the length": lambda df: df.price * (5 - len(df)),
}


@pytest.mark.parametrize("name", NEGATIVE_ONLY_TOGETHER)
def test_a_fault_that_needs_several_rows(name, fails):
    function = NEGATIVE_ONLY_TOGETHER[name]
    table = fails(mc.Model(function, df=SHELF), mc.nonnegative()).witness["df"]
    assert len(table) > 1
    assert np.min(function(table)) < 0


def test_another_argument_may_switch_the_effect_on(fails):
    def model(df, carry):
        return df.price - (carry > 0.99) * df.price.shift(1).fillna(0)

    fails(mc.Model(model, df=SHELF, carry=(0, 1)), mc.nonnegative())


@pytest.mark.parametrize("reshaped", [pd.Series.tolist, pd.Series.sort_values])
def test_outputs_in_a_list_or_another_order_still_go_in_batches(reshaped, passes):
    calls = []
    model = mc.Model(lambda df: calls.append(1) or reshaped(df.price), df=mc.rows(pd.concat([WEEKS] * 20)))
    assert passes(model, mc.between("price", "price")).proved
    assert len(calls) < 100


def test_nothing_is_proved_from_one_row(passes):
    result = passes(mc.Model(lambda df: df.price.cumsum(), df=SHELF), mc.nonnegative().trials(100))
    assert not result.proved
    assert "its rows affect each other" in result.message
    assert passes(mc.Model(lambda df: df["price"] * 2, df=SHELF), mc.nonnegative()).proved


def test_a_shape_is_of_a_rows_own_output(passes, fails):
    def share(df):  # a row's price raises every other row's share
        return (1 / df.price / (1 / df.price).sum()).sort_values()

    def anchored(df):
        return 100 - 5 * df.price + 20 * (df.price - df.price.rolling(4, min_periods=1).mean())

    passes(mc.Model(share, df=SHELF), mc.decreasing("price").trials(100))
    fails(mc.Model(anchored, df=SHELF), mc.decreasing("price"), "rises with price")


def test_every_row_of_a_table_is_in_the_domain(passes):
    model = mc.Model(lambda df: (df.price - 5).cumsum(), df=SHELF).where(lambda price: price >= 5)
    passes(model, mc.nonnegative().trials(100))


def test_rows_may_interact_only_in_what_the_model_is_compared_with(fails):
    model = mc.Model(lambda df: df.price, df=SHELF)
    fails(model, mc.agrees_with(lambda df: df.price.cummax()))
    fails(model, mc.holds(lambda output: output.sum() <= 10))


def test_a_row_lost_in_a_merge_is_a_breakdown(fails):
    costs = pd.DataFrame({"sku": ["a"], "cost": [0.5]})
    result = fails(mc.Model(lambda df: df.merge(costs).eval("price - cost"), df=SHELF), mc.finite())
    assert result.witness["df"].sku.tolist() == ["b"]


def test_code_for_one_row_at_a_time_gets_one(passes):
    passes(mc.Model(lambda df: df.price.item(), df=SHELF), mc.increasing("price").trials(100))


def test_an_output_with_a_column_for_each_row(passes):
    def survival(df):
        return pd.DataFrame(np.exp(-np.outer([1.0, 2.0], df.price)), index=[1.0, 2.0], columns=df.index)

    result = passes(mc.Model(survival, df=SHELF), mc.decreasing("price").trials(100))
    assert "affect each other" not in result.message


def test_with_time_real_rows_go_in_as_ordered_runs(passes, fails):
    def smoothed(df):
        assert df.groupby("sku").week.diff().dropna().eq(1).all()
        return df.groupby("sku").price.rolling(3).mean()

    model = mc.Model(smoothed, df=mc.rows(WEEKS.sample(frac=1, random_state=0), time="week", by="sku"))
    fails(model, mc.finite(), "fails on 6 of the 60 real rows, all where week <= 1")
    assert not passes(model, mc.between(1, 10).where(lambda week: week > 1)).proved
    passes(model, mc.between(1, 10).where(lambda output: output.notna()), mc.finite().allowing(0.1))


def test_a_rare_effect_between_real_rows_is_not_put_down_to_noise(fails):
    prices = pd.DataFrame({"price": np.r_[np.ones(30_000), 50, 1]})
    model = mc.Model(lambda df: df.price - df.price.shift(1).where(lambda p: p > 9, 0), df=mc.rows(prices))
    assert fails(model, mc.positive()).witness["df"].price.tolist() == [50, 1]
