"""A library that some other test has imported changes no verdict on plain code."""

import jax  # noqa: F401
import pytensor.tensor  # noqa: F401
import pytest
import torch  # noqa: F401

import pytest_modelcheck as mc


def divides(rate, months):
    return months / (1 + 1 / rate)


def validates(rate, months):
    if rate == 0:
        raise ValueError("no rate")
    return rate * months


@pytest.mark.parametrize(("function", "error"), [(divides, "ZeroDivisionError"), (validates, "ValueError")])
def test_an_error_at_every_point_is_not_cured_by_tensors(function, error, fails):
    model = mc.Model(function, rate=(0, 1), months=(1, 9))
    fails(model, mc.known_value(0, at={"rate": 0}), error)
