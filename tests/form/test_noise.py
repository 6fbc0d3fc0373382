import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import brentq
from scipy.special import ndtr

import pytest_modelcheck as mc
from pytest_modelcheck.check import Settings
from pytest_modelcheck.form.checks.base import quietly
from pytest_modelcheck.form.context import CheckContext
from pytest_modelcheck.form.noise import POINTS, Noise, scatter
from pytest_modelcheck.form.solvers import tolerance_in

LINE = np.linspace(1, 1.01, POINTS)


def noise_at(function, x, domain):
    with quietly():
        context = CheckContext(mc.Model(function, x=domain), Settings())
        return Noise(context, context.subject).at(np.array([float(x)]))


@pytest.mark.parametrize("sd", [1e-12, 1e-8, 1e-4])
def test_scatter_finds_noise_of_a_known_size_on_a_curve(sd):
    noisy = np.exp(LINE)[:, None] + np.random.default_rng(0).normal(0, sd, (POINTS, 200))
    low, middle, high = np.quantile(scatter(noisy), [0.05, 0.5, 0.95]) / sd
    assert low > 0.4
    assert 0.7 < middle < 1.2
    assert high < 2


@pytest.mark.parametrize("feature", [LINE > 1.005, abs(LINE - 1.005)])
def test_a_lone_jump_or_kink_is_no_noise(feature):
    assert scatter((np.exp(LINE) + feature)[:, None]) < 1e-14


def test_each_output_has_its_own_noise(untraceable):
    outputs = untraceable(lambda x: (np.sqrt(x), 1.1 * float(np.sqrt(np.float32(x))), np.sqrt(np.float16(x))))
    double, hidden, half = noise_at(outputs, 2, (1, 9))
    assert double < 1e-15
    assert 1e-8 < hidden < 3e-7
    assert 1e-4 < half < 2e-3


def test_the_many_steps_of_a_model_are_no_noise(untraceable):
    heights = 1e4 + np.random.default_rng(0).normal(size=1000)
    assert noise_at(untraceable(lambda x: heights[int(x)] + x), 500, (0, 999)) < 1e-11


def test_the_loosest_tolerance_passed_to_a_solver_is_seen():
    def decay(**tolerances):
        return tolerance_in(lambda: solve_ivp(lambda t, y: -y, (0, 1), [1.0], **tolerances))

    assert decay() == (1e-3, 1e-6)
    assert decay(rtol=1e-9, atol=1e-12) == (1e-9, 1e-12)
    assert tolerance_in(lambda: brentq(math.cos, 1, 2)).absolute == 2e-12
    assert tolerance_in(lambda: math.cos(1)) is None


def test_what_cancellation_leaves_in_a_flat_tail_is_noise(passes, untraceable):
    def put_by_parity(spot, spread):
        upper = np.log(spot / 100) / spread + spread / 2
        return spot * ndtr(upper) - 100 * ndtr(upper - spread) - spot + 100

    passes(mc.Model(untraceable(put_by_parity), spot=(20, 300), spread=(0.05, 1)), mc.decreasing("spot"))


def test_float32_inside_a_model_of_real_rows_is_measured(passes, fails):
    rng = np.random.default_rng(1)
    rows, weights = rng.normal(size=(300, 20)), rng.normal(size=(20, 8)).astype("float32")

    def network(X, dtype="float32"):
        return 100 + 3.3 * np.tanh(X.astype(dtype) @ weights / 4).sum(axis=1).astype(float)

    model = mc.Model(network, X=mc.rows(rows))
    passes(model, mc.elementwise("X"), mc.agrees_with(lambda X: network(X, float)))
    fails(model, mc.agrees_with(lambda X: network(X, float) + 1e-3))


def test_an_offset_after_a_solver_widens_nothing(passes, fails):
    def temperature(dip):
        def kelvin(t, k):
            warming = solve_ivp(lambda _, y: k * (1 - y), (0, t), [0.0]).y[0, -1]
            return 293 + warming - dip * (t > 3)

        return mc.Model(kelvin, t=(0.1, 10), k=(0.5, 2))

    passes(temperature(0), mc.increasing("t").trials(400), mc.between(293, 294).trials(400))
    passes(temperature(0), mc.increasing("k").trials(400))
    fails(temperature(0.5), mc.increasing("t"), "falls with t")
    fails(temperature(0), mc.between(293, 293.5), "exceeds")
