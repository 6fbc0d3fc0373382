"""Would this method notice an effect of this size in our own data, and keep quiet without one?"""

import numpy as np
import pytest
from scipy import stats
from statsmodels.datasets import macrodata, randhie

import pytest_modelcheck as mc


def cusum(series):
    """A test for one shift in the mean of independent points."""
    gaps = np.asarray(series) - np.mean(series)
    return mc.Fit(pvalue=stats.kstwobign.sf(np.abs(gaps.cumsum()).max() / np.sqrt(gaps @ gaps)))


def prewhitened_cusum(series):
    """The same test, after taking out what each point carries over from the last."""
    gaps = np.asarray(series) - np.mean(series)
    return cusum(gaps[1:] - (gaps[1:] @ gaps[:-1]) / (gaps @ gaps) * gaps[:-1])


def welch(control, treated):
    return stats.ttest_ind(treated, control, equal_var=False)


@pytest.fixture(scope="module")
def growth():
    """US real consumption, 1959 to 2009: quarterly growth in percent a year."""
    return 400 * np.diff(np.log(macrodata.load_pandas().data.realcons))


@pytest.fixture(scope="module")
def visits():
    """Visits to a doctor in the RAND health insurance experiment: skewed counts with a mean of 2.9."""
    return randhie.load_pandas().data.mdvis.to_numpy()


@mc.power(0.8)
def test_changepoint_finds_a_shift_of_five_points(growth):
    return mc.Study(mc.level_shift(growth, 5), prewhitened_cusum, n=80)


@mc.false_positive_rate(0.05)
def test_changepoint_is_quiet_without_a_shift(growth):
    return mc.Study(mc.level_shift(growth, 0), prewhitened_cusum, n=80)


@mc.false_positive_rate(0.05).xfail("takes the series' own slow swings for shifts")
def test_changepoint_that_assumes_independence(growth):
    return mc.Study(mc.level_shift(growth, 0), cusum, n=80)


@mc.power(0.8, n=4000)
@mc.power(0.8, n=500).xfail("500 people are too few for an uplift of 20%")
def test_ab_finds_an_uplift(visits):
    return mc.Study(mc.uplift(visits, 0.2, relative=True), welch)


@mc.false_positive_rate(0.05)
def test_ab_is_quiet_without_an_uplift(visits):
    return mc.Study(mc.uplift(visits, 0), welch, n=4000)
