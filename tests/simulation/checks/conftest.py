import numpy as np
import pytest

import pytest_modelcheck as mc


@pytest.fixture
def judged(request):
    """The result of one check, once it is seen to have one of these statuses and to say all of `saying`."""
    seed = int(request.config.getoption("modelcheck_seed") or 0)

    def run(study, check, statuses, *saying, **options):
        (result,) = mc.run(study, check, seed=seed, workers=1, **options)
        assert result.status in statuses.split(" or "), result
        for words in saying:
            assert words in result.message
        return result

    return run


@pytest.fixture
def normal():
    """A study of this fit on standard normal data."""

    def make(fit=np.mean, **options):
        return mc.Study(lambda rng, n: rng.standard_normal(n), fit, **{"truth": 0, **options})

    return make


@pytest.fixture
def linear():
    """A study of least squares on three features, with its estimates passed through `change`."""

    def make(change=lambda beta, rng: beta, *, rows=slice(None), penalty=0, beta=(1.5, -2, 0.5), noise=1):
        def fit(X, y, rng):
            X, y = X[rows], y[rows]
            return change(np.linalg.solve(X.T @ X + penalty * np.eye(3), X.T @ y), rng)

        data = mc.Simulator(lambda X, beta: X @ beta, {"beta": np.array(beta)}, features=3, noise=noise)
        return mc.Study(data, fit)

    return make


@pytest.fixture
def scaled():
    """A quick study at any size: its estimate is `error(rng, n)`, and its truth is 0."""

    def make(error, **options):
        return mc.Study(lambda rng, n: (error(rng, n), n), lambda error, n: error, truth=0, **options)

    return make
