import numpy as np
import pytest

import pytest_modelcheck as mc


def test_continuous_allows_a_kink_and_finds_a_jump(passes, fails, either_way):
    def tax(income, band):
        return 0.2 * income if income < band else 0.2 * band + 0.4 * (income - band)

    def cliff(income, band):
        return 0.2 * income if income < band else 0.21 * income

    passes(mc.Model(either_way(tax), income=(0, 2e5), band=(3e4, 6e4)), mc.continuous())
    fails(mc.Model(either_way(cliff), income=(0, 2e5), band=(3e4, 6e4)), mc.continuous(), "jumps by")


def test_continuous_judges_the_value_that_fills_a_hole(passes, fails):
    def box_cox(at_zero):
        return lambda x, power: at_zero(x) if power == 0 else (x**power - 1) / power

    passes(mc.Model(box_cox(np.log), x=(0.1, 9), power=(-2, 2)), mc.continuous())
    fails(mc.Model(box_cox(np.log10), x=(0.1, 9), power=(-2, 2)), mc.continuous(), "at power = 0")


def test_zero_to_a_power_jumps_at_zero(fails):
    fails(mc.Model(lambda k: 0.0**k, k=(0, 2)), mc.continuous(), "jumps by 1 at k = 0")


def test_a_small_jump_is_not_hidden_by_larger_outputs_elsewhere(fails, either_way):
    fee = either_way(lambda x: 0.2 * x + (0.01 if x > 6373 else 0))
    fails(mc.Model(fee, x=(0, 1e9)), mc.continuous(), "jumps by 0.01 at x = 6373")


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_the_steps_of_a_short_float_are_no_jumps(dtype, passes, fails, either_way):
    passes(mc.Model(either_way(lambda x: np.exp(dtype(x))), x=(0, 5)), mc.continuous().trials(2000))
    fails(
        mc.Model(either_way(lambda x: dtype(x + 0.5 * (x > 3.3))), x=(0, 5)), mc.continuous(), "jumps by 0.5"
    )
