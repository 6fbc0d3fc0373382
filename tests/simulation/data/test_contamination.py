import copy
import pickle
from collections import namedtuple
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import pytest_modelcheck as mc


def rng(seed=0):
    return np.random.default_rng(seed)


def pandas_table(n=400):
    draw = rng(1)
    return pd.DataFrame(
        {
            "when": pd.date_range("2024-01-01", periods=n, freq="D"),
            "price": draw.normal(10, 1, n),
            "sold": draw.poisson(5, n),
            "promo": draw.integers(0, 2, n),
            "shop": draw.choice(["north", "south", "east"], n),
        }
    )


def polars_table():
    return pl.DataFrame({name: values.tolist() for name, values in pandas_table().items()})


def typed_pandas_table():
    table = pandas_table().astype({"sold": "Int64", "shop": "category", "promo": bool})
    return table.assign(when=table.when.dt.tz_localize("UTC")).set_axis(np.arange(400) // 2)


def as_dict():
    return {name: values.to_numpy() for name, values in pandas_table().items()}


def as_frame(data):
    return pd.DataFrame(data.to_dict(as_series=False) if isinstance(data, pl.DataFrame) else data)


def changed_columns(before, after):
    before, after = (as_frame(each).astype(str).fillna("nan") for each in (before, after))
    return {name for name in before if (before[name].to_numpy() != after[name].to_numpy()).any()}


EVERYTHING = {"when", "price", "sold", "promo", "shop"}
TOUCHES = [
    (mc.outliers(0.2), {"price", "sold"}),
    (mc.outliers(0.2, columns="price"), {"price"}),
    (mc.heavy_tails(), {"price", "sold"}),
    (mc.drift(mean=1, sd=2), {"price", "sold"}),
    (mc.missing(0.2), EVERYTHING),
    (mc.miscoded(0.2), {"promo", "shop"}),
    (mc.miscoded(0.2, columns=["sold"]), {"sold"}),
    (mc.misspelt(0.2), {"shop"}),
    (mc.repeated_rows(0.2), EVERYTHING),
    (mc.shifted_timestamps(0.2, "1h"), {"when"}),
    (mc.shifted_timestamps(0.2, 0.5, columns="price"), {"price"}),
    (
        mc.missing(0.2, columns=["shop", "sold"]) + mc.misspelt(0.2) + mc.outliers(0.2),
        {"shop", "sold", "price"},
    ),
]


@pytest.mark.parametrize("make", [pandas_table, typed_pandas_table, polars_table, as_dict])
@pytest.mark.parametrize(
    ("contaminate", "expected"), TOUCHES, ids=lambda x: repr(sorted(x) if isinstance(x, set) else x)
)
def test_changes_its_columns_in_a_seeded_copy(make, contaminate, expected):
    data = make()
    kept = copy.deepcopy(data)
    dirty = contaminate(rng(), data)
    assert type(dirty) is type(data)
    assert changed_columns(data, dirty) == expected
    assert changed_columns(data, kept) == set()
    assert changed_columns(dirty, pickle.loads(pickle.dumps(contaminate))(rng(), data)) == set()


def test_types_survive():
    for data in (typed_pandas_table(), polars_table()):
        dirty = (mc.outliers(0.2) + mc.miscoded(0.2) + mc.shifted_timestamps(0.2, "1d"))(rng(), data)
        assert list(dirty.dtypes) == list(data.dtypes)
    enum = pl.Series(["a", "bc"] * 20, dtype=pl.Enum(["a", "bc"]))
    assert mc.misspelt(0.5)(rng(), enum).n_unique() > 2
    assert isinstance(mc.outliers(0.5)(rng(), [1.5, 2.5, 4.0]), list)


def test_outliers_on_normal_data_are_tukeys_mixture():
    dirty = mc.outliers(0.1, scale=3)(rng(), rng(1).normal(size=200_000))
    assert stats.kstest(dirty, lambda x: 0.9 * stats.norm.cdf(x) + 0.1 * stats.norm.cdf(x / 3)).pvalue > 0.01


def test_outliers_raise_the_variance_of_the_mean_as_tukeys_do():
    draw, contaminate = rng(), mc.outliers(0.1, scale=10)
    means = [contaminate(draw, draw.normal(size=200)).mean() for _ in range(4000)]
    assert 200 * np.var(means) == pytest.approx(1 + 0.1 * 99, rel=0.08)


def test_outliers_add_no_bias_unless_one_sided():
    x = rng(1).normal(size=200_000)
    y = 2 * x + rng(2).exponential(size=len(x))
    same_x, dirty = mc.outliers(0.2)(rng(), (x, y))
    assert same_x is x
    assert np.polyfit(x, dirty, 1) == pytest.approx([2, 1], abs=0.03)
    assert mc.outliers(0.2, side="above")(rng(), y).mean() > 1.5
    assert mc.outliers(0.2, side="below")(rng(), y).mean() < 0.5


def test_counts_stay_counts():
    counts = rng(1).poisson(2, 1000)
    dirty = mc.outliers(0.5, scale=10)(rng(), counts)
    assert dirty.dtype.kind == "i"
    assert dirty.min() == 0
    assert dirty.max() > 2 * counts.max()


def test_columns_reach_into_tuples_and_matrices():
    pair = namedtuple("pair", "X y")(rng(1).normal(size=(50, 3)), rng(2).normal(size=50))
    dirty = mc.heavy_tails(columns=(0, 2))(rng(), pair)
    assert (dirty.X != pair.X).any(axis=0).tolist() == [False, False, True]
    assert dirty.y is pair.y
    assert (mc.heavy_tails(columns=0)(rng(), pair).X != pair.X).all()


def test_heavy_tails_adds_t_noise():
    clean = rng(1).normal(0, 2, 50_000)
    noise = (mc.heavy_tails(df=4, scale=0.5)(rng(), clean) - clean) / (0.5 * clean.std())
    assert stats.kstest(noise, stats.t(4).cdf).pvalue > 0.01


def test_drift_reaches_its_size_at_the_last_row():
    clean = rng(1).normal(0, 2, 400_000)
    dirty = mc.drift(mean=1.5, sd=2, start=0.5)(rng(), clean)
    assert (dirty[:200_000] == clean[:200_000]).all()
    assert (dirty[-4000:].mean(), dirty[-4000:].std()) == pytest.approx((3, 4), abs=0.2)


@pytest.mark.parametrize("fault", [mc.missing, mc.miscoded, mc.misspelt, mc.repeated_rows])
def test_the_rate_is_the_share_changed(fault):
    words = np.array([f"item {number}" for number in range(40_000)])
    assert (fault(0.2)(rng(), words) != words).mean() == pytest.approx(0.2, abs=0.02)
    assert (fault(0)(rng(), words) == words).all()


def test_repeated_rows_keep_x_with_its_y():
    x = np.arange(105.0)
    dirty_x, dirty_y = mc.repeated_rows(0.5, block=10)(rng(), (x[:, None], -x))
    assert (dirty_x[:, 0] == -dirty_y).all()
    assert ((x - dirty_x[:, 0]) % 10 == 0).all()
    assert len(set(dirty_y)) < 105


def test_a_wrong_clock_shifts_one_run_of_a_date_index():
    series = pandas_table().set_index("when").price
    gaps = mc.shifted_timestamps(0.25, timedelta(hours=-2))(rng(), series).index - series.index
    shifted = np.flatnonzero(gaps == timedelta(hours=-2))
    assert (len(shifted), np.ptp(shifted)) == (100, 99)
    assert mc.missing(0.5)(rng(), series).index.equals(series.index)


def test_plain_functions_compose_in_order():
    def doubled(rng, data):
        return 2 * data

    both = doubled + mc.drift(mean=1) + mc.outliers(0, scale=5)
    assert repr(both) == "doubled + drift(mean=1) + outliers(0, scale=5)"
    assert both(rng(), np.array([0.25, 1.25])) == pytest.approx([0.5, 3.5])


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: mc.outliers(5), "rate=5.*0.05 for 5%"),
        (lambda: mc.outliers(0.1, scale=1), "scale=1"),
        (lambda: mc.outliers(0.1, side="up"), "side='up'"),
        (lambda: mc.drift(), "changes nothing"),
        (lambda: mc.shifted_timestamps(0.1, "soon"), "by='soon'"),
        (lambda: mc.outliers(0.1, columns="prize")(rng(), pandas_table()), "Did you mean 'price'"),
        (lambda: mc.outliers(0.1, columns=["price", "shop"])(rng(), pandas_table()), "'shop'"),
        (lambda: mc.outliers(0.1)(rng(), (np.arange(4.0), np.array([0, 1, 1, 0]))), "mc.miscoded"),
        (lambda: mc.misspelt(0.1)(rng(), np.arange(4.0)), "needs text"),
        (lambda: mc.missing(0.1)(rng(), object()), "finds none"),
        (lambda: mc.repeated_rows(0.1)(rng(), np.arange(4.0)), "lower block="),
    ],
)
def test_mistakes_are_named(mistake, words):
    with pytest.raises(mc.DeclarationError, match=words):
        mistake()
