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


def test_one_gap_among_many_rows_and_many_other_gaps_is_found(fails):
    frame = pd.DataFrame({"sku": np.repeat(np.arange(100), 900), "week": np.tile(np.arange(900), 100)})
    frame["note"] = np.where(RNG.random(len(frame)) < 0.9, np.nan, 1)
    frame["units"] = np.where(frame.index == 61_234, np.nan, RNG.random(len(frame)))
    fails(on_panel(lambda df: df.groupby("sku").units.bfill(), frame), mc.no_lookahead(), "row 61,234")


def test_the_eve_of_a_rare_event_is_found(fails):
    model = mc.Model(lambda strike: np.append(strike[1:], 0), strike=(np.arange(20_000) == 777) * 1.0)
    fails(model, mc.no_lookahead("strike"), "row 776 gives 1")


@pytest.mark.parametrize("leaky", "abcde")
def test_each_setting_of_another_argument_is_tried(leaky, fails):
    model = mc.Model(
        lambda df, how: df.units.rolling(3, center=how == leaky).mean(),
        df=mc.rows(PANEL[:16]),
        how=mc.one_of(*"abcde"),
    )
    assert fails(model, mc.no_lookahead("df")).witness["how"] == leaky


def test_the_check_s_where_picks_outputs_and_the_model_s_picks_rows(passes, fails):
    def after_the_first(week):
        return week > PANEL.week[0]

    model = on_panel(per_sku(lambda s: s.shift(1).bfill()))
    fails(model, mc.no_lookahead())
    passes(model, mc.no_lookahead().where(after_the_first))
    fails(model.where(after_the_first), mc.no_lookahead())


def test_time_and_groups_may_be_in_the_index(passes, fails):
    def lagged(lag):
        return lambda df: df.sort_index(level="week").groupby(level="sku").units.shift(lag)

    indexed = PANEL.set_index(["sku", "week"])
    passes(on_panel(lagged(1), indexed), mc.no_lookahead())
    fails(on_panel(lagged(-1), indexed), mc.no_lookahead(), "week = 2024-01-")
    passes(on_panel(lambda df: lagged(1)(df.set_index(["sku", "week"]))), mc.no_lookahead())


def test_a_short_float_hides_no_leak(passes, fails):
    fails(on_panel(lambda df: (50 + df.units / df.units.mean()).astype("float16")), mc.no_lookahead())
    passes(on_panel(lambda df: (50 + df.units).astype("float16")), mc.no_lookahead())


def test_rounding_that_depends_on_the_length_is_no_leak(passes, fails):
    passes(on_panel(lambda df: df.units * (1 + 2.0**-23 * (len(df) % 2))), mc.no_lookahead())
    fails(on_panel(lambda df: df.units * (1 + 2.0**-23 * df.units.mean())), mc.no_lookahead())


def test_a_pass_names_an_output_that_has_no_value(passes):
    result = passes(on_panel(lambda df: df.assign(yearly=df.units.rolling(365).mean())), mc.no_lookahead())
    assert "no row has a value for yearly" in result.message
