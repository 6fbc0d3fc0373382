import numpy as np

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
