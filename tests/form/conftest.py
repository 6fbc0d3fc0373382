import functools
import struct

import numpy as np
import pytest

import pytest_modelcheck as mc


@pytest.fixture
def seed(request):
    """0, or the value of --modelcheck-seed, so that the same tests can be run on other seeds."""
    return int(request.config.getoption("modelcheck_seed") or 0)


@pytest.fixture
def passes(seed):
    def run(model, *checks):
        results = mc.run(model, *checks, seed=seed, timeout=60)
        assert [str(result.status) for result in results] == ["passed"] * len(results), results
        return results[-1]

    return run


@pytest.fixture
def fails(seed):
    def run(model, check, saying=""):
        (result,) = mc.run(model, check, seed=seed, timeout=60)
        assert result.status == "failed", result
        assert saying in result.message
        return result

    return run


@pytest.fixture
def refused():
    """Declaring or running must raise a DeclarationError that says all of these."""

    def run(build, *saying):
        with pytest.raises(mc.DeclarationError) as caught:
            mc.run(*build())
        for words in saying:
            assert words in str(caught.value)

    return run


def _untraceable(function):
    @functools.wraps(function)
    def through_compiled_code(**arguments):
        return function(
            **{name: np.float64(struct.unpack("d", struct.pack("d", x))[0]) for name, x in arguments.items()}
        )

    return through_compiled_code


@pytest.fixture
def untraceable():
    """The same function of numbers, behind a step that takes neither a trace nor an array."""
    return _untraceable


@pytest.fixture(params=["traced", "on floats"])
def either_way(request):
    return (lambda function: function) if request.param == "traced" else _untraceable
