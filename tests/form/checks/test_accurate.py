import numpy as np

import pytest_modelcheck as mc


def test_accurate_finds_cancellation(passes, fails):
    passes(mc.Model(lambda x: -np.expm1(-x) / x, x=mc.inside(0, 5)), mc.accurate())
    fails(mc.Model(lambda x: (1 - np.exp(-x)) / x, x=mc.inside(0, 5)), mc.accurate(), "loses its digits")


def test_accurate_excuses_what_rounding_the_inputs_explains(passes):
    passes(mc.Model(lambda a, b: np.sin(a * b) - 0.3 * b, a=(0, 1e4), b=(-2, 2)), mc.accurate())


def test_accurate_cannot_pass_without_a_graph(untraceable):
    (result,) = mc.run(mc.Model(untraceable(lambda x: x), x=(0, 1)), mc.accurate())
    assert result.status == "inconclusive"


def test_float32_is_allowed_its_own_rounding_and_no_cancellation(passes, fails):
    passes(
        mc.Model(lambda x, b: np.exp(-np.float32(b) * np.float32(x)), x=(0, 200), b=(0.1, 2)), mc.accurate()
    )
    passes(mc.Model(lambda x: np.log1p(np.float32(x)), x=(0, 1)), mc.accurate())
    fails(mc.Model(lambda x: np.log(1 + np.float32(x)), x=(1e-4, 1)), mc.accurate(), "loses its digits")
