"""No point of a domain is dropped in silence."""

import math

import numpy as np
import pytest

import pytest_modelcheck as mc

CAPS = {1: 5.0, 2: 5.0}


@pytest.mark.parametrize(
    ("predicate", "saying"),
    [(lambda tier: CAPS[tier] > 0, "KeyError"), (lambda x: math.log(x) > 0, "ValueError")],
)
def test_a_where_that_raises_is_refused(predicate, saying, refused):
    model = mc.Model(lambda tier, x: tier + x * x, tier=mc.integers(1, 3), x=(-9, 9))
    refused(lambda: [model, mc.positive().where(predicate)], "given to where raises", saying)


def test_an_earlier_where_guards_a_later_one(passes):
    model = mc.Model(lambda tier: CAPS[tier], tier=mc.integers(1, 3)).where(lambda tier: tier in CAPS)
    passes(model, mc.positive().where(lambda tier: CAPS[tier] > 0))


def test_a_model_that_raises_inside_a_where_has_broken_down(fails):
    model = mc.Model(lambda tier: CAPS[tier], tier=mc.integers(1, 3))
    fails(model, mc.positive().where(lambda output: output < 9), "raises KeyError")


def test_equal_numbers_of_two_types_are_two_values(fails):
    result = fails(mc.Model(lambda k: np.power(2, -k), k=mc.one_of(1.0, 1, 2.0)), mc.finite())
    assert repr(result.witness["k"]) == "1"
    fails(mc.Model(lambda z: math.copysign(1, z), z=mc.one_of(0.0, -0.0)), mc.positive())
