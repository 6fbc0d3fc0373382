from math import inf, nan

import numpy as np
import pytest

import pytest_modelcheck as mc


def demand(price, e):
    return 100 * price**-e


def test_bounds_that_are_touched_pass_and_a_slight_excess_fails(passes, fails, either_way):
    check = mc.elasticity("price", -3, -0.5)
    passes(mc.Model(either_way(demand), price=mc.above(0), e=(0.5, 3)), check)
    fails(mc.Model(either_way(demand), price=(1, 20), e=(0.5, 3.001)), check, "below -3")
    fails(mc.Model(either_way(demand), price=(1, 20), e=(0.499, 3)), check, "above -0.5")


@pytest.mark.parametrize(
    ("function", "domain", "low", "high"),
    [
        (lambda x: -np.sqrt(x), (0, 9), 0.5, 0.5),
        (lambda x: x * x, mc.integers(0, 30), 2, 2),
        (lambda x: np.exp(-x), (0, inf), -inf, 0),
        (lambda x: np.float32(x) ** np.float32(-3), (1, 20), -3, -3),
    ],
)
def test_signs_whole_numbers_underflow_and_rounding(function, domain, low, high, passes):
    passes(mc.Model(function, x=domain), mc.elasticity("x", low, high))


def test_a_jump_or_a_zero_has_no_finite_elasticity(fails):
    check = mc.elasticity("price", -50, 0)
    fails(mc.Model(lambda price: 1 / price * (0.99 if price > 7 else 1), price=(1, 20)), check, "below -50")
    fails(mc.Model(lambda price: max(100 - 5 * price, 0), price=(1, 30)), check)


def test_an_ignored_argument_fails_only_a_claim_of_a_direction(passes, fails):
    model = mc.Model(lambda price, promo: 10 + promo, price=(1, 9), promo=(0, 1))
    fails(model, mc.elasticity("price", -2, 0), "ignores price")
    passes(model, mc.elasticity("price", -0.1, 0.1))


def test_the_picture_is_the_elasticity_in_its_band(passes):
    picture = passes(mc.Model(lambda x: np.exp(-x), x=(1, 2)), mc.elasticity("x", -2, -1)).picture
    assert (picture.y_label, picture.bands[0].low, picture.bands[0].high) == ("elasticity", -2, -1)
    assert picture.series[0].y == pytest.approx(-np.array(picture.series[0].x), rel=0.01)


@pytest.mark.parametrize(
    ("domain", "low", "high", "saying"),
    [
        ((-1, 1), 0, 1, "goes below 0"),
        ((1, 2), 1, 0, "reversed"),
        ((1, 2), -inf, inf, "no finite bound"),
        ((1, 2), nan, 1, "two numbers"),
        (2, 0, 1, "nothing to vary"),
    ],
)
def test_mistakes(domain, low, high, saying, refused):
    refused(lambda: (mc.Model(lambda x: x, x=domain), mc.elasticity("x", low, high)), saying)
