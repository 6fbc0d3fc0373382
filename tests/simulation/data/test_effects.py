import numpy as np
import pandas as pd
import polars as pl
import pytest

import pytest_modelcheck as mc

RAMP = np.arange(100.0)


def rng(seed=0):
    return np.random.default_rng(seed)


@pytest.mark.parametrize(("at", "first"), [(0.25, 5), (7, 7)])
@pytest.mark.parametrize("kind", [np.array, pd.Series, pl.Series, list])
def test_a_level_shift_is_added_to_a_window_from_its_point_on(kind, at, first):
    series = kind(RAMP.tolist())
    window = mc.level_shift(series, 0.5, at=at)(rng(), 20)
    assert type(window) is type(series)
    steps = np.diff(np.asarray(window))
    assert steps.tolist() == [1.5 if row == first else 1 for row in range(1, 20)]
    assert list(series) == list(RAMP)


def test_every_window_is_drawn():
    shifted, draw = mc.level_shift(RAMP, 0), rng()
    assert {shifted(draw, 96)[0] for _ in range(200)} == {0, 1, 2, 3, 4}


def test_a_table_keeps_its_other_columns_and_its_dates():
    table = pd.DataFrame({"sales": np.full(100, 10), "week": RAMP}, pd.date_range("2020", periods=100))
    window = mc.level_shift(table, 0.05, relative=True, column="sales")(rng(), 10)
    assert window.sales.tolist() == [10] * 5 + [10.5] * 5
    assert window.week.equals(table.week[window.index])


def test_noise_has_its_sd_and_a_function_can_supply_the_series():
    window = mc.level_shift(lambda rng, n: np.full(n, 2.0), 0, noise=3)(rng(), 20_000)
    assert window.std() == pytest.approx(3, rel=0.02)


def test_an_uplift_splits_distinct_rows_at_random():
    control, treated = mc.uplift(RAMP, 0.5, share=0.25)(rng(), 100)
    assert len(treated) == 25
    assert sorted([*control, *(treated - 0.5)]) == list(RAMP)
    assert set(treated) != set(mc.uplift(RAMP, 0.5, share=0.25)(rng(1), 100)[1])


@pytest.mark.parametrize(
    ("size", "relative", "rate"), [(0.1, False, 0.3), (-0.5, True, 0.1), (0, False, 0.2)]
)
def test_an_uplift_moves_the_rate_of_a_binary_outcome(size, relative, rate):
    converted = np.arange(100_000) % 5 == 0
    control, treated = mc.uplift(converted, size, relative=relative)(rng(), 100_000)
    assert treated.dtype == bool
    assert (control.mean(), treated.mean()) == pytest.approx((0.2, rate), abs=0.007)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: mc.level_shift(RAMP, 1, at=1.5), "at=1.5"),
        (lambda: mc.level_shift(RAMP, 1, at=30)(rng(), 20), "one side"),
        (lambda: mc.level_shift(RAMP, 1)(rng(), 101), "more than the 100 rows"),
        (lambda: mc.level_shift(RAMP, 1)(rng(), 100), "every replicate would be the same"),
        (lambda: mc.level_shift(RAMP, float("nan")), "size=nan"),
        (lambda: mc.uplift({"a": RAMP, "b": RAMP}, 1), "column="),
        (lambda: mc.uplift(RAMP, 1, share=0.01)(rng(), 10), "one arm empty"),
        (lambda: mc.uplift(RAMP > 9, 0.5)(rng(), 10), "between 0 and 1"),
    ],
)
def test_mistakes_are_named(mistake, words):
    with pytest.raises(mc.DeclarationError, match=words):
        mistake()
