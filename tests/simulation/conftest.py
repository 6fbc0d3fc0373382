import pytest

from pytest_modelcheck.simulation.engine.isolation import isolated
from pytest_modelcheck.simulation.engine.job import Job


@pytest.fixture
def record():
    """One replicate of a study, as the checks see it."""

    def run(study, level=0.95):
        with isolated():
            return Job(study, level=level).run(study.n, 0, catch=False)

    return run


@pytest.fixture
def recovered(record):
    """The names of a study's parameters, once each estimate is seen to lie beside its own true value."""

    def run(study, atol=1e-4):
        found = record(study)
        assert found.truth is not None, found.unmatched
        assert found.estimate == pytest.approx(found.truth, abs=atol)
        return list(found.names)

    return run
