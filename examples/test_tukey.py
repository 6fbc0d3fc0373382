"""Tukey's contaminated normal: the standard deviation is the best measure of spread only on perfect data.

On normal data it beats the mean absolute deviation by 14%. Give 1 point in 100 three times the spread, and it
loses by 44%.
"""

from math import pi

import numpy as np
import pytest

import pytest_modelcheck as mc


def contaminated(share):
    return lambda rng, n: rng.normal(size=n) * np.where(rng.random(n) < share, 3, 1)


def mean_absolute_deviation(x):
    return np.abs(x - x.mean()).mean()


# The two estimate different numbers, so each variance is taken relative to its own squared mean.
as_good = mc.efficient(rival=mean_absolute_deviation, ratio=1, measure="relative_variance")


@as_good
def test_the_sd_on_clean_data():
    return mc.Study(contaminated(0), np.std, n=1000)


@as_good.xfail("1% of wider points is enough to reverse the order")
def test_the_sd_on_almost_clean_data():
    return mc.Study(contaminated(0.01), np.std, n=1000)


def tukeys_ratio(share):
    """The relative variance of the sd over that of the mean absolute deviation, in large samples."""
    of_sd = (3 * (1 + 80 * share) / (1 + 8 * share) ** 2 - 1) / 4
    return of_sd / (pi * (1 + 8 * share) / (2 * (1 + 2 * share) ** 2) - 1)


@pytest.mark.parametrize("share", [0, 0.002, 0.01, 0.05])
def test_the_ratio_is_tukeys_to_within_a_tenth(share, modelcheck):
    def at_most(ratio, fit, rival):
        check = mc.efficient(rival=rival, ratio=1.1 * ratio, measure="relative_variance")
        modelcheck(mc.Study(contaminated(share), fit, n=1000), check)

    at_most(tukeys_ratio(share), np.std, rival=mean_absolute_deviation)
    at_most(1 / tukeys_ratio(share), mean_absolute_deviation, rival=np.std)
