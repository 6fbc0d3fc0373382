"""What `mc.table` and `mc.rows` mean, and how they answer a mistake."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import pytest_modelcheck as mc

SALES = pd.DataFrame(
    {
        "price": [2.0, 4.0, 8.0],
        "stock": np.array([1, 5, 9], "int8"),
        "store": pd.Categorical(["a", "b", "a"], categories=["a", "b", "new"]),
        "day": pd.to_datetime(["2024-01-01", "2024-01-03", "2024-01-09"]),
    }
)


def tables_given(domain, check=None):
    seen = []

    def model(X):
        seen.append(X)
        return 1 / np.asarray(X["price"], float)

    assert mc.run(mc.Model(model, X=domain), (check or mc.finite()).trials(300))
    return pd.concat([X for X in seen if isinstance(X, pd.DataFrame)])


def test_a_column_takes_its_observed_range_or_levels():
    seen = tables_given(mc.table(SALES))
    assert (seen.price.min(), seen.price.max(), seen.price.nunique() > 50) == (2, 8, True)
    assert set(seen.stock) == set(range(1, 10))
    assert set(seen.store) == {"a", "b"}
    assert set(seen.day) == set(pd.date_range("2024-01-01", "2024-01-09"))


def test_a_named_column_takes_its_domain_as_far_as_its_dtype_holds_it():
    named = {"price": (5, 6), "stock": (124.5, 1000), "store": "new", "day": ("2025-02-27", "2025-03-01")}
    seen = tables_given(mc.table(SALES, **named))
    assert (seen.price.min(), seen.price.max()) == (5, 6)
    assert (set(seen.stock), set(seen.store), seen.day.nunique()) == ({125, 126, 127}, {"new"}, 3)
    assert seen.dtypes.equals(SALES.dtypes)


def test_rows_are_the_real_ones_but_for_what_is_varied():
    assert len(tables_given(mc.rows(SALES)).drop_duplicates()) == 3
    for seen in (
        tables_given(mc.rows(SALES, vary="price")),
        tables_given(mc.rows(SALES), mc.decreasing("price")),
    ):
        assert len(seen.drop(columns="price").drop_duplicates()) == 3
        assert (seen.price.min(), seen.price.max(), seen.price.nunique() > 50) == (2, 8, True)


def test_flags_stored_as_floats_stay_whole_and_a_few_round_numbers_do_not():
    seen = tables_given(mc.table(pd.DataFrame({"price": [1.0, 9.0] * 15, "promo": [0.0, 1.0] * 15})))
    assert set(seen.promo) == {0, 1}
    assert (seen.price % 1 != 0).any()


@pytest.mark.parametrize("kind", [datetime.date, datetime.datetime, pd.Timestamp])
def test_a_pair_of_dates_is_a_range_of_days(kind):
    seen = tables_given(mc.table(price=(1, 2), day=(kind(2024, 2, 27), kind(2024, 3, 1))))
    assert sorted(set(seen.day.dt.day)) == [1, 27, 28, 29]


def test_free_text_with_a_level_for_each_row():
    notes = pd.DataFrame({"note": [f"note {i}" for i in range(30_000)]})
    model = mc.Model(lambda X: (X.note != "note 29123") - 0.5, X=mc.table(notes))
    assert mc.run(model, mc.positive())[0].witness["X"].note.tolist() == ["note 29123"]


def test_a_model_that_changes_its_table_leaves_the_real_one_alone():
    def model(X):
        X.loc[:, "price"] *= -1
        return X.price

    frame = SALES.copy()
    assert mc.run(mc.Model(model, X=mc.rows(frame)), mc.between(-8, -2))
    assert frame.equals(SALES)


def price(X):
    return X["price"]


@pytest.mark.parametrize(
    ("declare", "saying"),
    [
        (lambda: mc.table(SALES[:0]), "no rows"),
        (lambda: mc.rows(SALES[[]]), "no columns"),
        (lambda: mc.table(), "needs a frame"),
        (lambda: mc.table(SALES[["price", "price"]]), "more than one column named 'price'"),
        (lambda: mc.table(SALES.price), "to_frame"),
        (lambda: mc.rows(pl.DataFrame({"a": [1]}).lazy()), "collect"),
        (lambda: mc.table({"price": (0, 1)}), r"\*\*the_dict"),
        (lambda: mc.rows(np.ones(3)), "two axes"),
        (lambda: mc.table(SALES, prize=(0, 1)), "Did you mean 'price'"),
        (lambda: mc.table(SALES, store=(0, 1)), "mc.one_of"),
        (lambda: mc.table(SALES, store=mc.one_of("a", "q")), "no category 'q'"),
        (lambda: mc.table(SALES, price="dear"), "cannot hold"),
        (lambda: mc.table(SALES, stock=(0.2, 0.8)), "holds no number"),
        (lambda: mc.table(SALES, day=(0, 1)), "a pair of dates"),
        (lambda: mc.table(SALES, day=("2025-01-01", "2024-01-01")), "earlier one first"),
        (lambda: mc.rows(SALES, time="date"), "no column of the table"),
        (lambda: mc.rows(SALES.set_index("day"), vary="day"), "reset_index"),
        (lambda: mc.rows(SALES, time="store"), "a date or a number in every row"),
        (lambda: mc.rows(SALES.assign(day=[1, np.nan, 2]), time="day"), "has gaps"),
        (lambda: mc.rows(SALES, by=["store", "town"]), "names 'town'"),
        (lambda: mc.rows(SALES.assign(note=np.nan), vary="note"), "no range to vary over"),
        (lambda: mc.Model(price, X=mc.rows), "missing its parentheses"),
        (lambda: mc.finite().allowing(5), "0.01 for 1%"),
        (lambda: mc.run(mc.Model(price, X=mc.table(SALES)), mc.finite().allowing(0.1)), "mc.rows"),
        (lambda: mc.run(mc.Model(price, X=mc.rows(SALES)), mc.increasing("store")), "to be a number"),
    ],
)
def test_a_mistake_is_named(declare, saying):
    with pytest.raises(mc.DeclarationError, match=saying):
        declare()
