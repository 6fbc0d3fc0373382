import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import pytest_modelcheck as mc
from pytest_modelcheck.form.search import sweep


@pytest.mark.parametrize("place", range(5))
def test_a_fault_on_a_thousandth_of_cheap_untraced_code_is_found(place, fails, untraceable):
    centre = np.random.default_rng(place).uniform(0.1, 0.9, 3)
    model = untraceable(lambda x, y, z: -1 if abs([x, y, z] - centre).max() < 0.05 else 1)
    fails(mc.Model(model, x=(0, 1), y=(0, 1), z=(0, 1)), mc.nonnegative())


def test_costly_code_gets_fewer_trials_and_the_result_says_how_many(passes, untraceable, monkeypatch):
    model = mc.Model(untraceable(lambda x: x * x), x=(0, 1))
    cheap = passes(model, mc.nonnegative())
    ticks = iter(range(10**6))
    monkeypatch.setattr(sweep, "time", SimpleNamespace(process_time=lambda: next(ticks)))
    costly = passes(model, mc.nonnegative())
    assert cheap.details["trials"] > 15_000
    assert 1000 < costly.details["trials"] < 2000
    assert f"no breach in {costly.details['trials']:,} trials" in costly.message


@pytest.mark.parametrize("count", [150, 3000, 30_000])
def test_the_count_of_trials_can_be_set(count, passes, either_way):
    model = mc.Model(either_way(lambda x: math.tanh(x)), x=(0, 1))
    assert passes(model, mc.concave("x").trials(count)).details["trials"] == count


def test_a_proof_needs_only_a_small_sample(passes):
    result = passes(mc.Model(lambda x, y: x * y, x=(0, 1), y=(0, 1)), mc.nonnegative())
    assert result.proved
    assert result.details["trials"] < 200


def test_the_corners_go_to_the_function_itself(fails):
    def strict(a, b, c):
        with np.errstate(all="raise"):
            return np.exp(-a * b * c)

    fails(mc.Model(strict, a=(0, 9), b=(0, 9), c=(0, 9)), mc.finite(), "FloatingPointError")


def test_a_call_on_arrays_does_not_replace_calls_on_numbers(fails):
    def shipping(code, weight):
        return weight - 50 if str(code).startswith("735") else weight

    model = mc.Model(shipping, code=mc.integers(10_000, 99_999), weight=(1, 30))
    fails(model, mc.nonnegative())
    fails(model, mc.nonnegative().trials(30_000))


def test_trying_every_point_proves_nothing_of_code_that_draws(passes):
    model = mc.Model(lambda n: -n if np.random.random() < 1e-12 else n, n=mc.integers(1, 50))
    assert not passes(model, mc.nonnegative()).proved


def test_a_generator_of_the_model_s_own_stops_a_proof_too(passes):
    def is_proved(function, **fixed):
        return passes(mc.Model(function, n=mc.integers(1, 50), **fixed), mc.nonnegative()).proved

    held, counts = np.random.default_rng(), stats.poisson(3)
    assert not is_proved(lambda n: -n if held.random() < 1e-12 else n)
    assert not is_proved(lambda n: -n if np.random.default_rng().random() < 1e-12 else n)
    assert not is_proved(lambda n, rng: -n if rng.random() < 1e-12 else n, rng=held)
    assert is_proved(lambda n: counts.pmf(n))


@settings(max_examples=2, deadline=None, database=None)
@given(st.floats(1, 2))
def test_a_search_runs_inside_the_user_s_own_given(a):
    assert mc.run(mc.Model(lambda x: a * x, x=st.floats(0, 1)), mc.nonnegative())
