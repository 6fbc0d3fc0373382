"""Checks over ranges of truths."""

import numpy as np
import pytest

import pytest_modelcheck as mc
from pytest_modelcheck.simulation.decision import truths


def study(fit, **ranges):
    """The data are already the sample mean."""
    return mc.Study(lambda rng, n, mean, sd=1: rng.normal(mean, sd / n**0.5, 1), fit, truth=ranges)


def seen(x):
    return {"mean": x[0]}


def test_a_pass_lists_the_truths_that_were_tried(judged):
    result = judged(study(seen, mean=mc.inside(-1, 3)), mc.unbiased(0.5), "passed", "tried mean = -0.996, ")
    tried = [truth["mean"] for truth in result.details["truths"]]
    assert [tried[0], tried[-1]] == pytest.approx([-1, 3], abs=0.01)
    assert 1 in tried
    assert result.fits >= 90 * len(tried)
    assert list(result.picture.series[0].x) == tried


@pytest.mark.parametrize("check", [mc.unbiased(), mc.consistent(), mc.recovers(atol=0.25)])
def test_a_fault_on_a_narrow_part_of_the_range_is_found_and_replays(check, judged):
    faulty = study(lambda x: x + 5 * (20 < x[0] < 27), mean=mc.inside(0, 100))
    result = judged(faulty, check, "failed", "at mean = 2")
    truth = result.witness["truth"]["mean"]
    assert faulty.replay(**result.witness) == pytest.approx(truth + 5, abs=0.5)
    line = next(line for line in result.message.splitlines() if line.startswith("replay"))
    assert eval(line.partition(": ")[2], {"study": faulty}) == pytest.approx(truth + 5, abs=0.5)


def test_every_choice_is_tried(judged):
    result = judged(study(seen, mean=mc.integers(1, 12)), mc.unbiased(0.5), "passed")
    assert [truth["mean"] for truth in result.details["truths"]] == list(range(1, 13))


def test_a_fault_in_one_corner(judged):
    ranges = {"mean": mc.inside(0, 1), "sd": mc.one_of(0.1, 10)}
    result = judged(study(lambda x: {"mean": 0.98 * x[0]}, **ranges), mc.unbiased(0.5), "failed")
    assert result.witness["truth"]["sd"] == 0.1


def test_a_crash_names_its_truth(judged):
    def fit(x):
        if x[0] > 9:
            raise ValueError("out of bounds")
        return x

    judged(study(fit, mean=mc.inside(0, 10)), mc.variance_rate(), "failed", "at mean = 9.99, the fit raised")


def test_an_undecided_truth_withholds_the_pass(judged):
    shrunk = study(lambda x: 0.95 * x, mean=mc.inside(0, 1))
    judged(shrunk, mc.unbiased(0.5, replicates=200), "inconclusive", "it holds at mean = 0")


@pytest.mark.parametrize("ranges", [1, 3, 4, 9])
def test_any_two_ranges_meet_at_all_their_ends(ranges):
    places = np.array(truths.opening_places([np.inf] * ranges))
    for one in range(ranges):
        assert {0, 0.5, 1} < set(places[:, one])
        for other in range(one):
            assert {(0, 0), (0, 1), (1, 0), (1, 1)} < set(map(tuple, places[:, [one, other]]))


def test_a_closer_look_is_beside_the_worst_place():
    assert truths.nearer((0.5,), [(0.0,), (0.4,), (0.5,), (1.0,)]) == (0.75,)
    assert truths.nearer((1.0,), [(0.0,), (0.5,), (1.0,)]) == (0.75,)
