import numpy as np
import pytest

import pytest_modelcheck as mc


def test_a_zero_at_a_point_that_floats_only_come_near(passes, fails, either_way):
    passes(
        mc.Model(either_way(lambda x, a: a * (x * x - 2)), x=(0, 3), a=(1, 2)),
        mc.known_value(0, at={"x": 2**0.5}),
    )
    margin = mc.Model(either_way(lambda price, cost: 0.7 * price - cost), price=(0, 99), cost=(1, 50))
    passes(margin, mc.reduces_to(0, when={"price": lambda cost: cost / 0.7}))
    fails(margin, mc.reduces_to(0, when={"price": lambda cost: cost / 0.70000001}))


@pytest.mark.parametrize("beyond", [1e12, np.inf])
def test_a_cliff_beside_a_wrong_value_does_not_excuse_it(beyond, fails, either_way):
    model = mc.Model(either_way(lambda x, a: a if x <= 1 / 3 else beyond), x=(0, 1), a=(1, 2))
    fails(model, mc.known_value(0, at={"x": 1 / 3}))
