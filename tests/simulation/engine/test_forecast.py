"""A check of a slow fit says early what a pass takes, and wastes no time on one that is out of reach."""

import re
from dataclasses import replace

import numpy as np
import pytest

import pytest_modelcheck as mc
from pytest_modelcheck.check import Context, Settings
from pytest_modelcheck.simulation.engine import workers


@pytest.fixture
def slow_check(monkeypatch):
    """Runs a check on a clock on which each fit takes a second, and nothing else any time."""
    spent, result_of = [0], workers.result_of

    def timed(job, n, replicates):
        spent[0] += len(replicates)
        records = [replace(record, seconds=1.0) for record in result_of(job, n, replicates).records]
        return workers.ChunkResult(records, float(len(records)))

    def run(check, seconds, se=0.1, bias=0, **settings):
        spent[0] = 0
        monkeypatch.setattr(Context, "seconds_left", property(lambda context: seconds - spent[0]))
        study = mc.Study(lambda rng, n: rng.normal(size=n), lambda x: mc.Fit(np.mean(x), se=se), truth=-bias)
        return check.evaluate(study, Context(Settings(workers=1, **settings)))

    monkeypatch.setattr(workers, "result_of", timed)
    return run


def test_it_says_what_a_pass_takes_and_stops_after_the_first_look(slow_check):
    result = slow_check(mc.coverage(), 100)
    assert (result.status, result.fits) == ("inconclusive", 32)
    assert result.message.startswith("no gross fault, but no pass is likely within the time limit")
    forecast = result.details["forecast"]
    assert (
        f"typically takes {forecast['fits']:,} fits, about {forecast['fits'] / 60:.0f} minutes"
        in result.message
    )
    needed = np.median([slow_check(mc.coverage(), 10**6, seed=seed).fits for seed in range(7)])
    assert needed / 2 <= forecast["fits"] <= 2 * needed


def test_the_looser_claim_that_it_names_passes_in_the_time(slow_check):
    result = slow_check(mc.coverage(), 300)
    assert result.fits <= 90
    tolerance = float(re.search(r"tolerance=([\d.]+) is a looser claim", result.message)[1])
    looser = [slow_check(mc.coverage(tolerance=tolerance), 300, seed=seed) for seed in range(7)]
    assert sum(map(bool, looser)) >= 5


def test_a_gross_fault_is_still_found(slow_check):
    assert slow_check(mc.coverage(), 100, se=0.02).status == "failed"


def test_it_does_not_stop_on_a_fault_that_the_next_looks_confirm(slow_check):
    assert slow_check(mc.unbiased(), 100, bias=5).status == "failed"


def test_with_no_time_for_one_look_it_stops_at_once(slow_check):
    result = slow_check(mc.coverage(), 20)
    assert (result.status, result.fits) == ("inconclusive", 2)
    assert "a pass typically takes" in result.message


def test_with_a_cache_to_fill_it_goes_on(slow_check, tmp_path):
    assert slow_check(mc.coverage(), 100, cache=tmp_path).fits > 100
