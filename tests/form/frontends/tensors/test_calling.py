"""Functions in torch, JAX and PyTensor are checked as they are written, and left as they were."""

import copy
import math
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytensor.tensor as pt
import pytest
import torch
from torch import nn

import pytest_modelcheck as mc


def verdict(function, check, **domains):
    return mc.run(mc.Model(function, **domains), check)[0]


CHECKS = {
    "nonnegative": (mc.nonnegative(), "passed"),
    "between": (mc.between(0, 50), "failed"),
    "decreasing": (mc.decreasing("price"), "passed"),
    "increasing": (mc.increasing("b"), "failed"),
    "convex": (mc.convex("price"), "passed"),
    "continuous": (mc.continuous(), "passed"),
    "limit": (mc.limit("price", math.inf, equals=0), "passed"),
    "like": (mc.limit("price", 0, like=lambda a: a), "passed"),
    "reduces_to": (mc.reduces_to(lambda a: 2 * a, when={"b": 0}), "failed"),
    "units": (mc.units("item", price="USD", a="item", b="1/USD"), "passed"),
    "wrong_units": (mc.units("item", price="USD", a="item", b=""), "failed"),
    "holds": (mc.holds(lambda output, a: output <= a), "passed"),
    "invariant": (mc.invariant(lambda price, b: {"price": 2 * price, "b": b / 2}), "passed"),
    "elementwise": (mc.elementwise("price"), "passed"),
    "identifiable": (mc.identifiable("a", "b"), "passed"),
    "agrees_with": (mc.agrees_with(lambda price, a, b: a * np.exp(-b * price)), "passed"),
    "elasticity": (mc.elasticity("a", 1, 1), "passed"),
    "differentiable": (mc.differentiable(), "passed"),
}


@pytest.mark.parametrize("xp", [np, torch, jnp], ids=lambda xp: xp.__name__)
@pytest.mark.parametrize("name", CHECKS)
def test_a_formula_gets_the_same_verdict_in_each_library(name, xp):
    check, status = CHECKS[name]
    result = verdict(lambda price, a, b: a * xp.exp(-b * price), check, price=(0, 9), a=(1, 99), b=(0.1, 2))
    assert result.status == status, result.message


@pytest.mark.parametrize("name", ["between", "limit", "units", "wrong_units", "invariant"])
def test_and_in_pytensor(name):
    test_a_formula_gets_the_same_verdict_in_each_library(name, pt)


def test_a_limit_is_judged_by_the_formula_and_not_by_float32():
    compound = mc.Model(lambda n: jnp.power(1 + 0.5 / n, n), n=(1, math.inf))
    assert mc.run(compound, mc.limit("n", math.inf, equals=math.exp(0.5)))


@pytest.mark.parametrize("xp", [torch, jnp], ids=["torch", "jax"])
def test_float32_never_rounds_a_point_out_of_its_domain(xp):
    assert verdict(lambda p: xp.log1p(-p) + xp.log(p), mc.finite(), p=mc.inside(0, 1))
    ordered = mc.finite().where(lambda a, b: a < b)
    assert verdict(lambda a, b: xp.log(b - a), ordered, a=(1, 2), b=(1, 2))
    assert not verdict(lambda x: xp.log(0.3 - x), mc.finite(), x=(0, 0.3))


@pytest.mark.parametrize(
    ("xp", "names"), [(torch, {"torch": torch}), (jnp, {"jnp": jnp})], ids=["torch", "jax"]
)
def test_an_overflow_in_float32_is_found_and_reproduces(xp, names):
    def model(x):
        return xp.log(xp.exp(x))

    result = verdict(model, mc.finite(), x=(0, 100))
    assert math.isinf(model(**result.witness))
    assert math.isinf(eval(result.message.rpartition("reproduce: ")[2], {"model": model, **names}))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_a_module_gets_the_dtype_of_its_weights(dtype):
    layer = nn.Linear(2, 1).to(dtype)
    result = verdict(layer, mc.between(100, 200), input=mc.array(2, (0, 1)))
    assert result.witness["input"].dtype == dtype


@pytest.mark.parametrize("form", ["module", "closure", "method"])
def test_a_module_is_checked_in_evaluation_mode_and_left_as_it_was(form):
    net = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(), nn.Linear(4, 1), nn.Sigmoid())
    net[3].eval()
    state = copy.deepcopy(net.state_dict())
    function = {"module": net, "closure": lambda input: net(input), "method": net.forward}[form]
    assert mc.run(
        mc.Model(function, input=mc.array(3, (-1, 1))), mc.between(0, 1), mc.differentiable().trials(200)
    )
    assert [module.training for module in net.modules()] == [True, True, True, True, False, True]
    assert all(torch.equal(state[key], value) for key, value in net.state_dict().items())
    assert all(parameter.grad is None for parameter in net.parameters())
    assert not torch.equal(net(torch.ones(9, 3)), net(torch.ones(9, 3)))


class Tracking(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("calls", torch.zeros(()))
        self.register_buffer("largest", torch.zeros(()))
        self.table = nn.Embedding(5, 3, max_norm=0.1)

    def forward(self, item):
        self.calls += 1
        self.largest = torch.maximum(self.largest, item)
        return self.predict(item)

    def predict(self, item):
        return nn.functional.dropout(torch.ones(3), 0.5, self.training) * self.table(item)


@pytest.mark.parametrize("form", ["module", "method_in_a_lambda"])
def test_what_a_module_changes_in_itself_is_put_back(form):
    net = Tracking()
    state = copy.deepcopy(net.state_dict())
    function = net if form == "module" else lambda item: net.predict(item)
    assert verdict(function, mc.finite(), item=mc.integers(0, 4))
    assert net.training
    assert all(torch.equal(state[key], value) for key, value in net.state_dict().items())


def test_global_settings_are_left_alone():
    def settings():
        return (
            torch.get_default_dtype(),
            torch.is_grad_enabled(),
            torch.get_num_threads(),
            {**jax.config.values},
        )

    before, random_state = settings(), torch.get_rng_state()
    for xp in (torch, jnp):
        assert verdict(lambda x, xp=xp: xp.exp(x), mc.differentiable().trials(200), x=(0, 1))
    assert settings() == before
    assert torch.equal(torch.get_rng_state(), random_state)
    with pytest.raises(ValueError, match="scale"):
        torch.distributions.Normal(0.0, -1.0)


def test_no_library_is_imported_for_a_function_that_does_not_use_it():
    program = """
import sys, pytest_modelcheck as mc
mc.run(mc.Model(lambda x: 1 / x, x=(0, 1)), mc.finite(), mc.differentiable())
assert not {"torch", "jax", "pytensor"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_plain_function_keeps_its_floats_though_torch_is_loaded():
    result = verdict(lambda x: 1 / (x > 0.5), mc.finite(), x=(0, 1))
    assert "ZeroDivisionError" in result.message


def test_a_function_that_makes_its_own_tensors_keeps_its_floats():
    assert verdict(lambda p: torch.tensor([math.log(1 - p)]), mc.finite(), p=(0, 1 - 1e-10))


@pytest.mark.parametrize(
    ("function", "domains"),
    [
        (lambda x, k: torch.tensor([1.0, 2.0, 3.0])[k] * x.exp(), {"k": mc.integers(0, 2)}),
        (lambda x, k: sum(torch.exp(x * i) for i in range(k)), {"k": mc.integers(1, 3)}),
        (lambda x, a: torch.exp(a) * torch.exp(x), {"a": 2}),
        (lambda x, kind: getattr(x, kind)(), {"kind": mc.one_of("exp", "cosh")}),
        (lambda x, w: torch.exp(w["a"] * x), {"w": mc.fields(dict, a=(0, 1))}),
        (lambda x, w: torch.exp(w.sum(dim=-1) * x), {"w": mc.fields(np.array, a=(0, 1), b=(1, 2))}),
        (lambda x, X: torch.exp(X @ torch.stack([x, x])), {"X": np.ones((4, 2))}),
        (lambda x: torch.exp(x).item() if x > 0.5 else 1.0, {}),
        (lambda x, k: jnp.exp(x * jnp.arange(k)).sum(), {"k": mc.integers(1, 3)}),
        (lambda x: jnp.exp(x) if x > 0.5 else x + 1, {}),
        (lambda x, v: v.at[0].set(x + 1)[0], {"v": mc.array(2, (0, 1))}),
        (jax.jit(lambda x, terms=3: sum(jnp.exp(x * i) for i in range(terms))), {}),
    ],
)
def test_arguments_come_in_the_form_that_the_function_needs(function, domains):
    assert verdict(function, mc.positive().trials(200), x=(0, 1), **domains)


def test_an_error_in_a_torch_function_is_told_as_it_is_on_tensors():
    with pytest.raises(mc.DeclarationError, match="shapes cannot be multiplied"):
        verdict(nn.Linear(4, 1), mc.finite(), input=mc.array(3, (0, 1)))


def test_a_pytensor_expression_has_the_rewrites_that_it_has_in_use():
    assert verdict(lambda x: pt.log(1 + pt.exp(x)), mc.finite(), x=(0, 1000))
    assert "gives -inf" in verdict(lambda x: pt.log(x), mc.finite(), x=(0, 1)).message


@pytest.mark.parametrize("edge", [0.7, 1.37, 1000.1])
@pytest.mark.parametrize("is_past", [torch.gt, torch.ge])
def test_a_jump_in_float32_is_found_on_whichever_side_its_edge_is_rounded(edge, is_past):
    def model(x):
        return torch.where(is_past(x, edge), x + 1, x)

    result = verdict(model, mc.continuous(), x=(0, 2 * edge))
    assert f"jumps by 1 at x = {edge}" in result.message
    below, above = eval(result.message.rpartition("reproduce: ")[2], {"model": model, "torch": torch})
    assert above - below == pytest.approx(1, abs=0.1)


def test_one_step_of_float32_beside_a_kink_is_no_jump():
    assert verdict(lambda x, c: torch.where(x * x > c, x * x - c, 0), mc.continuous(), x=(0, 3), c=(1, 2))


@pytest.mark.parametrize("xp", [torch, jnp], ids=["torch", "jax"])
def test_a_fraction_in_float32_is_read_as_that_fraction(xp):
    area = verdict(lambda volume: xp.abs(volume) ** (2 / 3), mc.units("m^2", volume="m^3"), volume=(1, 5))
    assert area.proved
    assert not verdict(lambda volume: xp.abs(volume) ** 0.667, mc.units("m^2", volume="m^3"), volume=(1, 5))
