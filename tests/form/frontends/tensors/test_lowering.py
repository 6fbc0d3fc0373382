"""The graphs of torch and JAX functions are those functions, or there is no graph."""

import math
import random
import types

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions
import pytest
import torch
import torch.nn.functional as F
from scipy import special
from torch import nn

import pytest_modelcheck as mc
from pytest_modelcheck.check import Settings
from pytest_modelcheck.form.checks.base import quietly
from pytest_modelcheck.form.context import CheckContext
from pytest_modelcheck.form.graph import floats

SHARED = ("exp", "log", "log1p", "expm1", "sqrt", "sin", "cos", "tanh", "abs", "arctan", "maximum", "where")


def library(module, **others):
    return types.SimpleNamespace(**{name: getattr(module, name) for name in (*SHARED, "sum")}, **others)


LIBRARIES = {
    "numpy": library(np, erf=special.erf, expit=special.expit, cumsum=np.cumsum),
    "torch": library(torch, erf=torch.erf, expit=torch.sigmoid, cumsum=torch.cumsum),
    "jax": library(jnp, erf=jax.lax.erf, expit=jax.nn.sigmoid, cumsum=jnp.cumsum),
}
FORMS = [
    *("({} + {})", "({} - {})", "({} * {})", "({} / (1 + {} ** 2))", "(0.3 - {})", "(2 / (2 + xp.sin({})))"),
    *("xp.exp(xp.cos({}))", "xp.log(0.5 + xp.abs({}))", "xp.log1p({} ** 2)", "xp.expm1(xp.tanh({}))"),
    *("xp.sqrt(1 + {} ** 2)", "xp.arctan({})", "xp.erf({})", "xp.expit({})", "(xp.expit({}) ** 1.7)"),
    *("xp.maximum({}, {})", "xp.where(x > y, {}, {})", "xp.where((x <= 1) & (y > 0.5), {}, -{})"),
    *("xp.sum(v * {})", "xp.cumsum(v + {}, 0)[1]", "(v[1:] @ v[:2] * {})"),
]


def expression(rng, depth):
    if not depth:
        return rng.choice(["x", "y", "v[0]", "v[2]"])
    form = rng.choice(FORMS)
    return form.format(*(expression(rng, depth - 1) for _ in range(form.count("{}"))))


def read(function, **domains):
    """The function's values at fresh points, and its graph's."""
    with quietly(function):
        context = CheckContext(mc.Model(function, **domains), Settings(seed=0))
        graph, points = context.subject.graph, context.subject.rounded(context.ordinary(30))
        assert graph is not None, context.subject.why_untraced
        return context.subject.values(points, "real"), floats.evaluate(graph, points), graph


@pytest.mark.parametrize("seed", range(12))
def test_a_random_expression_has_the_same_graph_in_each_library(seed):
    source = f"lambda x, y, v: xp.tanh({expression(random.Random(seed), 3)})"
    domains = {"x": (-2, 2), "y": (0.1, 1), "v": mc.array(3, (-1, 1))}
    found = [read(eval(source, {"xp": xp}), **domains) for xp in LIBRARIES.values()]
    for real, traced, graph in found:
        assert not graph.doubt
        np.testing.assert_allclose(traced, real, atol=2e-5, err_msg=source)
        np.testing.assert_allclose(traced, found[0][0], atol=2e-5, err_msg=source)


def in_place(x, v):
    out = torch.empty(4)
    out[0] = x
    out[1:] = v
    out[2:].mul_(x)
    out[out < 0] = 0.5
    return out


def branches(x, v):
    if x > 1:
        return v * x
    return v - x if v[0] > 0 else v


class Square(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.clone().mul_(x)


def layers(*modules):
    torch.manual_seed(0)
    net = nn.Sequential(nn.Linear(3, 4), *modules, nn.Linear(4, 2))
    return lambda x, v: net(v) * x


def scanned(x, v):
    return jax.lax.scan(lambda total, new: (x * total + new, total), 0.0, v, reverse=True)


FUNCTIONS = {
    "in_place": in_place,
    "branches": branches,
    "custom_function": lambda x, v: Square.apply(v * x),
    "activations": lambda x, v: [f(v * x) for f in (F.softplus, F.gelu, F.elu, F.silu, F.selu, F.leaky_relu)],
    "more_activations": lambda x, v: [
        F.logsigmoid(x),
        F.hardtanh(x),
        F.mish(x),
        F.gelu(x, approximate="tanh"),
    ],
    "reductions": lambda x, v: [v.var(), v.std(correction=0), v.mean(), v.prod(), v.norm(), v.max(0).values],
    "logs": lambda x, v: [v.softmax(0), v.log_softmax(0), v.logsumexp(0), torch.logaddexp(x, v)],
    "moves": lambda x, v: [v.flip(0), F.pad(v, (1, 1), value=2.0), v[[2, 0]], v.repeat(2), v.chunk(2)],
    "products": lambda x, v: [
        torch.outer(v, v).T @ v,
        torch.einsum("i,j->ji", v, v[:2]),
        torch.stack([x, v[0]]),
    ],
    "steps": lambda x, v: [
        torch.fmod(x, 0.7),
        x % 0.7,
        x // 0.3,
        x.round(),
        x.long(),
        torch.add(x, v, alpha=2),
    ],
    "normalised": layers(nn.LayerNorm(4), nn.Dropout(), nn.BatchNorm1d(4), nn.ReLU(inplace=True)),
    "torch_grad": lambda x, v: torch.func.grad(lambda x: torch.sin(x * v).sum())(x),
    "torch_distribution": lambda x, v: torch.distributions.Gamma(x.exp(), 2.0).log_prob(v.exp()),
    "scan": scanned,
    "jax_branches": lambda x, v: jnp.sin(v) if x > 0 and v[0] else min(x, v[1]) * jnp.cos(v),
    "loops": lambda x, v: jax.lax.fori_loop(0, 3, lambda i, total: total * x + v[i], 1.0),
    "cond": lambda x, v: jax.lax.switch((x > 0) + 1 * (x > 1), [jnp.sin, jnp.cos, jnp.exp], v),
    "jit_grad": jax.jit(jax.grad(lambda x, v: jnp.sum(jax.nn.softplus(x * v[1:])), argnums=(0, 1))),
    "jax_activations": lambda x, v: [jax.nn.gelu(x), jax.nn.elu(x), jax.nn.softmax(v), jax.nn.logsumexp(v)],
    "jax_moves": lambda x, v: [jnp.pad(v, 1), jnp.flip(v).at[0].set(x), v[jnp.array([2, 0])], jnp.tile(v, 2)],
    "jax_products": lambda x, v: jnp.einsum("bij,bkj->bki", *[jnp.outer(v, v + x).reshape(1, 3, 3)] * 2),
    "jax_steps": lambda x, v: [
        jnp.mod(x, 0.7),
        jnp.round(x),
        jnp.clip(v, 0, 0.5),
        jnp.cumprod(v),
        jnp.var(v),
    ],
    "numpyro": lambda x, v: numpyro.distributions.StudentT(3.0, x, 2.0).log_prob(v),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_graph_agrees_with_its_function(name):
    real, traced, graph = read(FUNCTIONS[name], x=(-2, 2), v=mc.array(3, (-1, 1)))
    assert not graph.doubt
    np.testing.assert_allclose(traced, real, rtol=1e-4, atol=2e-5)


def is_hidden(x):
    return abs(x - 0.61803) < 2e-7


def swallows(x):
    try:
        if is_hidden(x):
            return -jnp.exp(x)
    except TypeError:
        pass
    return jnp.exp(x)


def refuses_one_place(x):
    if is_hidden(x):
        raise ValueError(f"not at {x}")
    return jnp.exp(x)


def writes_through_numpy(x):
    y = torch.exp(x)
    y.numpy()[...] -= 9 * is_hidden(x.numpy())
    return y


SIGNS = torch.tensor([1.0, -1.0])
# Each is positive wherever a search is likely to look, and negative somewhere.
HIDDEN_FAULTS = {
    "branch": lambda x: -torch.exp(x) if is_hidden(x) else torch.exp(x),
    "jax_branch": lambda x: -jnp.exp(x) if is_hidden(x) else jnp.exp(x),
    "jax_raises": refuses_one_place,
    "item": lambda x: torch.exp(x) - 9 * is_hidden(x.item()),
    "tolist": lambda x: torch.exp(x) - 9 * is_hidden(x.tolist()),
    "text": lambda x: torch.exp(x) - 9 * ("0.61803" in f"{x:.7f}"),
    "copied_from_a_list": lambda x: torch.exp(x) - 9 * torch.tensor([is_hidden(x)]),
    "indexed_by_a_list": lambda x: torch.exp(x) * SIGNS[[is_hidden(x).long()]],
    "size_of_a_selection": lambda x: torch.exp(x) - 9 * len(x[None][is_hidden(x)[None]]),
    "numpy_view": writes_through_numpy,
    "torch_draw": lambda x: torch.exp(x) - 9 * (torch.rand(()) < 1e-9),
    "python_draw": lambda x: torch.exp(x) - 9 * (random.random() < 1e-9),
    "swallowed": swallows,
    "jax_text": lambda x: jnp.exp(x) - 9 * ("0.61803" in str(x)),
    "knows_the_tracer": lambda x: jnp.exp(x) - (0 if isinstance(x, jax.core.Tracer) else 9 * is_hidden(x)),
    "callback": lambda x: (
        jnp.exp(x) - 9 * jax.pure_callback(is_hidden, jnp.array(True), x, vmap_method="expand_dims")
    ),
}


@pytest.mark.parametrize("name", HIDDEN_FAULTS)
def test_what_a_graph_cannot_show_is_never_proved(name):
    (result,) = mc.run(mc.Model(HIDDEN_FAULTS[name], x=(0, 1)), mc.nonnegative().trials(200))
    assert not result.proved


@pytest.mark.parametrize(
    "function",
    [
        lambda x: torch.exp(x) if x > 0.5 else torch.sigmoid(x),
        lambda x: torch.exp(x) * math.log(torch.tensor(3.0)),
        jax.jit(lambda x: jnp.exp(x)),
        lambda x: jnp.exp(x) if x > 0.5 else max(jnp.sin(x), 0.0),
    ],
)
def test_their_sound_twins_are_proved(function):
    assert mc.run(mc.Model(function, x=(0, 1)), mc.nonnegative())[0].proved


def test_a_branch_on_a_jax_array_is_read_and_jax_is_left_as_it_was():
    def decay(t, rate):
        if rate <= 0:
            raise ValueError(f"rate is {rate}")
        return jnp.exp(-rate * t) if t > 0 else 1.0

    own_method = jax.core.Tracer.__bool__
    model = mc.Model(decay, t=(-3, 3), rate=(0.1, 2))
    right, wrong = (mc.run(model, mc.units("", t="s", rate=unit))[0] for unit in ("1/s", "1/h"))
    assert right.proved
    assert wrong.status == "failed"
    assert jax.core.Tracer.__bool__ is own_method


def test_a_branch_that_jit_refuses_is_not_decided_for_it():
    compiled = jax.jit(lambda x: x if x > 0 else -x)
    (result,) = mc.run(mc.Model(lambda x: compiled(x) if x > 0.9 else jnp.exp(x), x=(0, 1)), mc.finite())
    assert result.status == "failed"
    with pytest.raises(jax.errors.TracerBoolConversionError):
        compiled(jnp.array(1.0, dtype=jnp.float32))
