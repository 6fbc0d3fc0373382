import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import signal

import pytest_modelcheck as mc

RNG = np.random.default_rng(2)
PANEL = pd.DataFrame(
    {"sku": np.repeat(list("abc"), 16), "week": np.tile(pd.date_range("2024", periods=16), 3)}
)
PANEL = PANEL.assign(units=RNG.gamma(5, 4, 48), price=np.where(np.arange(48) == 21, np.nan, RNG.random(48)))


def per_sku(step, column="units"):
    return lambda df: df.groupby("sku")[column].transform(step)


def on_panel(feature, frame=PANEL):
    return mc.Model(feature, df=mc.rows(frame, time="week", by="sku"))


def with_lag(lag):
    def features(df):
        df = df.sort_values(["week", "sku"])
        return df.assign(lag=df.groupby("sku").units.shift(lag)).dropna().reset_index(drop=True)

    return features


LEAKY_AND_SOUND = {
    "window": (per_sku(lambda s: s.rolling(5, center=True).mean()), per_sku(lambda s: s.rolling(5).mean())),
    "scale": (per_sku(lambda s: s / s.mean()), per_sku(lambda s: s / s.expanding().mean())),
    "one gap": (per_sku(pd.Series.bfill, "price"), per_sku(pd.Series.ffill, "price")),
    "lag across groups": (lambda df: df.units.shift(1), per_sku(lambda s: s.shift(1))),
    "total": (per_sku("sum"), lambda df: df.groupby("week").units.transform("sum")),
    "sorted and dropped rows": (with_lag(-1), with_lag(1)),
    "labels": (
        lambda df: pd.qcut(df.units, 2, labels=["low", "high"]),
        lambda df: pd.cut(df.units, [0, 20, 99], labels=["low", "high"]),
    ),
    "dummies": (lambda df: pd.get_dummies(df.units > df.units.median()), lambda df: pd.get_dummies(df.week)),
}


@pytest.mark.parametrize("name", LEAKY_AND_SOUND)
def test_features_of_a_panel(name, passes, fails):
    leaky, sound = LEAKY_AND_SOUND[name]
    fails(on_panel(leaky), mc.no_lookahead("df"), "looks ahead")
    passes(on_panel(sound), mc.no_lookahead())


def test_polars(passes, fails):
    def lagged(lag):
        return on_panel(
            lambda df: df.with_columns(lag=pl.col("units").shift(lag).over("sku")), pl.from_pandas(PANEL)
        )

    assert fails(lagged(-1), mc.no_lookahead()).details["outputs"] == ["lag"]
    passes(lagged(1), mc.no_lookahead())


def test_a_picture_shows_both_series(passes, fails):
    picture = fails(on_panel(per_sku("mean")), mc.no_lookahead()).picture
    assert [series.label for series in picture.series] == ["with all rows", "with later rows cut", "witness"]
    assert len(set(picture.series[-1].y)) == 2
    assert len(passes(on_panel(per_sku("cumsum")), mc.no_lookahead()).picture.series) == 2


@pytest.mark.parametrize("close", [mc.array(24, (10, 100)), RNG.random(600), pd.Series(RNG.random(30))])
def test_arrays(close, passes, fails):
    def smoothed(mode):
        return mc.Model(lambda close: signal.fftconvolve(close, np.ones(5), mode)[: len(close)], close=close)

    fails(smoothed("same"), mc.no_lookahead("close"))
    passes(smoothed("full"), mc.no_lookahead("close").trials(100))


def test_code_for_one_length_has_its_later_rows_changed(passes, fails):
    def weighted(weights):
        return mc.Model(lambda x: weights @ x, x=mc.array(12, (0, 1)))

    fails(weighted(np.tri(12, k=1)), mc.no_lookahead("x"), "when later rows are changed")
    passes(weighted(np.tri(12)), mc.no_lookahead("x"))


def test_declared_columns_go_by_their_order(passes, fails):
    table = mc.table(price=(1, 9))
    fails(mc.Model(lambda df: df.price.diff(-1), df=table), mc.no_lookahead())
    passes(mc.Model(lambda df: df.price.diff(), df=table), mc.no_lookahead().trials(100))


def test_outputs_that_are_all_missing_show_nothing():
    (result,) = mc.run(on_panel(per_sku(lambda s: s.rolling(99).mean())), mc.no_lookahead())
    assert result.status == "inconclusive"


def resorted(df):
    return df.sort_values(["week", "sku"]).groupby("sku").units.cumsum().to_numpy()


@pytest.mark.parametrize(
    ("model", "saying"),
    [
        (on_panel(lambda df: df.units.sum()), "an output for each row"),
        (on_panel(resorted), "sorts its rows and drops their index"),
        (on_panel(lambda df: df.units * np.random.default_rng().random()), "it is random"),
        (on_panel(lambda df: df.units, PANEL[::16]), "at least two times"),
        (mc.Model(lambda df: df, df=(0, 1)), "first axis is time"),
    ],
)
def test_what_cannot_be_judged_is_refused(model, saying, refused):
    refused(lambda: [model, mc.no_lookahead("df")], saying)
