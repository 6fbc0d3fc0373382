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
