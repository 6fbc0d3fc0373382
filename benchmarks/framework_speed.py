"""Checks of torch and JAX code: against numpy twins, on large networks, and against gradient checkers.

python benchmarks/framework_speed.py [formulas] [network] [rises] [gradients]

Times are CPU seconds, once the libraries are loaded.
"""

import sys
import time
import types
import warnings
from math import inf

import hypothesis
import jax
import jax.numpy as jnp
import numpy as np
import torch
from hypothesis import strategies as st
from jax.test_util import check_grads
from torch import nn

import pytest_modelcheck as mc


def timed(function, *args):
    started = time.process_time()
    result = function(*args)
    return result, time.process_time() - started


# Formulas


def scan_in_python(step, carry, rows, stack):
    outputs = []
    for row in rows:
        carry, output = step(carry, row)
        outputs.append(output)
    return carry, stack(outputs)


def library(module, scan):
    return types.SimpleNamespace(exp=module.exp, log1p=module.log1p, tanh=module.tanh, scan=scan)


LIBRARIES = {
    "numpy": library(np, lambda *args: scan_in_python(*args, np.stack)),
    "torch": library(torch, lambda *args: scan_in_python(*args, torch.stack)),
    "jax": library(jnp, jax.lax.scan),
}


def formulas(xp):
    def adstock(x, decay):
        return xp.scan(lambda stock, new: (decay * stock + new,) * 2, 0.0, x)[1]

    uptake = mc.Model(lambda x, a, b: a * (1 - xp.exp(-b * x)), x=(0, inf), a=(1, 1e4), b=(0.01, 2))
    response = mc.Model(lambda x, a, b: a * xp.tanh(xp.log1p(x / b)), x=(0, 1e3), a=(1, 9), b=(1, 50))
    shapes = [mc.nonnegative(), mc.increasing("x"), mc.concave("x")]
    return {
        "uptake": (uptake, [*shapes, mc.limit("x", inf, equals="a")]),
        "response": (response, [*shapes, mc.units("item", x="USD", a="item", b="USD")]),
        "scan": (mc.Model(adstock, x=mc.array(8, (0, 100)), decay=(0, 0.9)), shapes),
    }


def on_formulas():
    """JAX compiles each operation when a process first meets it, so the first and a later run are shown."""
    for xp in LIBRARIES.values():
        warm_up = mc.Model(lambda x, xp=xp: xp.exp(x) / (1 + x), x=(0, 1))
        mc.run(warm_up, mc.convex("x"), mc.limit("x", 0, equals=1), mc.units("", x=""))
    print(f"{'ms, later (first)':32}" + "".join(f"{name:>18}" for name in LIBRARIES))
    totals = dict.fromkeys(LIBRARIES, 0.0)
    for name, (_, checks) in formulas(np).items():
        for check in checks:
            cells = []
            for label, xp in LIBRARIES.items():
                runs = [timed(mc.run, formulas(xp)[name][0], check) for _ in range(3)]
                assert all(results for results, _ in runs), runs
                first, later = runs[0][1], min(seconds for _, seconds in runs[1:])
                totals[label] += later
                cells.append(f"{1000 * later:.0f} ({1000 * first:.0f})")
            print(f"{name + ' ' + type(check).__name__:32}" + "".join(f"{cell:>18}" for cell in cells))
    print(f"{'times numpy, in all':32}" + "".join(f"{x / totals['numpy']:18.1f}" for x in totals.values()))


# Networks


def relu_network(inputs, width):
    return nn.Sequential(
        nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1)
    )


def on_a_large_network():
    torch.manual_seed(0)
    net = relu_network(20, 1000)
    for layer in net[::2]:
        layer.weight.data.abs_()
    layers = [(jnp.array(x.weight.detach().numpy().T), jnp.array(x.bias.detach().numpy())) for x in net[::2]]

    def in_jax(input):
        for weight, bias in layers[:-1]:
            input = jax.nn.relu(input @ weight + bias)
        return input @ layers[-1][0] + layers[-1][1]

    mc.run(mc.Model(lambda x: torch.exp(x), x=(0, 1)), mc.finite())
    print(f"a sound network of {sum(x.numel() for x in net.parameters()):,} weights")
    for label, function in {"torch": net, "jax": in_jax}.items():
        model = mc.Model(function, input=mc.array(20, (-3, 3)))
        for check in (mc.finite(), mc.increasing("input"), mc.differentiable()):
            (result,), seconds = timed(mc.run, model, check)
            print(f"  {label:6}{type(check).__name__:16}{result.status}  {seconds:.1f} s")


def trained(inputs, seed):
    """A network fitted to a demand that falls with its first input, the more steeply for a higher seed."""
    torch.manual_seed(seed)
    net, X = relu_network(inputs, 128), torch.rand(4000, inputs)
    others = torch.sin(3 * X[:, 1:] @ torch.randn(inputs - 1, 3) / inputs**0.5).sum(dim=1)
    y = others - (0.5 + seed) * X[:, 0] + 0.1 * torch.randn(len(X))
    optimiser = torch.optim.Adam(net.parameters(), 3e-3)
    for rows in torch.randint(len(X), (500, 64)):
        optimiser.zero_grad()
        nn.functional.mse_loss(net(X[rows])[:, 0], y[rows]).backward()
        optimiser.step()
    return net


def steepest_slope(net, inputs):
    """A plain search: the slope at 50,000 points, then 150 rounds of random steps from the best 100."""

    def slopes(points):
        points = points.clone().requires_grad_()
        return torch.autograd.grad(net(points).sum(), points)[0][..., 0]

    points = torch.rand(50_000, inputs)
    best = points[slopes(points).topk(100).indices]
    for size in np.geomspace(0.3, 0.01, 150):
        tries = torch.cat([best[None], (best + size * torch.randn(10, *best.shape)).clamp(0, 1)])
        best = tries[slopes(tries).argmax(dim=0), range(len(best))]
    return slopes(best).max().item()


def tilted(net, slope):
    return lambda input: net(input) + slope * input[..., :1]


def on_trained_networks():
    """Each network as it was trained, and then tilted until its steepest known slope is barely a rise."""
    counts = np.zeros((2, 2), int)
    for inputs in (5, 10, 20, 40):
        for seed in range(5):
            net = trained(inputs, seed)
            slope = steepest_slope(net, inputs)
            statuses = []
            for row, tilt in enumerate([0, 0.02 - slope]):
                model = mc.Model(tilted(net, tilt), input=mc.array(inputs, (0, 1)))
                (result,), seconds = timed(mc.run, model, mc.decreasing("input[0]"))
                counts[row] += [slope + tilt > 0, slope + tilt > 0 and result.status == "failed"]
                statuses.append(f"{result.status} in {seconds:.1f} s")
            print(f"  {inputs:2} inputs, steepest slope {slope:+.3f}: {statuses[0]}; tilted, {statuses[1]}")
    for label, (rises, found) in zip(("as trained", "tilted"), counts, strict=True):
        print(f"{label}: the plain search found {rises} rises, and decreasing found {found} of them")


# Gradients


def in_torch(forward, backward):
    class Function(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, y):
            ctx.save_for_backward(x, y)
            return forward(x, y)

        @staticmethod
        def backward(ctx, upstream):
            return backward(upstream, *ctx.saved_tensors)

    return lambda x, y: Function.apply(x, y)


def in_jax(forward, backward):
    function = jax.custom_vjp(forward)
    function.defvjp(lambda x, y: (forward(x, y), (x, y)), lambda saved, g: backward(g, *saved))
    return function


# Functions of x in (-20, 20) and y in (0, 4).
TORCH_FAULTS = {
    "detached factor": lambda x, y: x * torch.tanh(x.detach()) + y,
    "root in the unused branch": lambda x, y: torch.where(x > 1, torch.sqrt(x), x) + y,
    "norm at the origin": lambda x, y: torch.sqrt(x * x + y * y),
    "overflow in the unused branch": lambda x, y: torch.where(x > 2, 10 * x, torch.log1p(torch.exp(10 * x))),
    "y log y, masked": lambda x, y: torch.where(y > 0, y * torch.log(y), 0) + x,
    "arccos at its end": lambda x, y: torch.acos(torch.cos(x) * torch.cos(y)),
    "identity from two ReLUs": lambda x, y: torch.relu(x - y) - torch.relu(y - x),
    "copied into a new tensor": lambda x, y: torch.tensor([x, y]).square().sum() + x,
    "wrong sign": in_torch(lambda x, y: x.cos() * y, lambda g, x, y: (g * x.sin() * y, g * x.cos())),
    "swapped parts": in_torch(lambda x, y: x * y, lambda g, x, y: (g * x, g * y)),
    "upstream ignored": in_torch(lambda x, y: x * y, lambda g, x, y: (y.clone(), x.clone())),
    "constant off by 1%": in_torch(lambda x, y: x.erf() + y, lambda g, x, y: (g * 1.14 * (-x * x).exp(), g)),
    "wrong threshold": in_torch(lambda x, y: x.clamp(max=6) + y, lambda g, x, y: (g * (x < 6.05), g)),
    "clipped gradient": in_torch(lambda x, y: x * x + y, lambda g, x, y: (g * (2 * x).clamp(-39, 39), g)),
}
JAX_FAULTS = {
    "stopped gradient": lambda x, y: x * jax.lax.stop_gradient(jnp.sin(y)),
    "log in the unused branch": lambda x, y: jnp.where(y > 1, jnp.log(y), y - 1) * x,
    "wrong only at 0": lambda x, y: jnp.minimum(x, 0.0) - jnp.log1p(jnp.exp(-jnp.abs(x))) + y,
    "std of equal numbers": lambda x, y: jnp.std(jnp.array([x, y])),
    "chain rule forgotten": in_jax(lambda x, y: jnp.sin(x * y), lambda g, x, y: (g * jnp.cos(x * y),) * 2),
    "saturated sigmoid": lambda x, y: 1 / (1 + jnp.exp(-5 * x)) + y,
}


def by_hypothesis(checker, examples=1000):
    """Whether any of that many examples fails. All of them are run, and none is shrunk."""
    failures = []

    @hypothesis.settings(max_examples=examples, deadline=None, database=None, derandomize=True)
    @hypothesis.given(st.floats(-20, 20), st.floats(0, 4))
    def run(x, y):
        try:
            checker(x, y)
        except (AssertionError, RuntimeError):
            failures.append((x, y))

    run()
    return bool(failures)


def with_gradcheck(function):
    def checker(*numbers):
        torch.autograd.gradcheck(
            function, [torch.tensor(x, dtype=float, requires_grad=True) for x in numbers]
        )

    return by_hypothesis(checker)


def with_check_grads(function):
    with jax.enable_x64():
        return by_hypothesis(lambda *numbers: check_grads(function, numbers, order=1, modes=["rev"]))


def on_gradients(baseline=True):
    for xp in (torch, jnp):
        mc.run(mc.Model(lambda x, xp=xp: xp.sqrt(x), x=(0, 1)), mc.differentiable())
    totals = np.zeros(4)
    for faults, checker in ((TORCH_FAULTS, with_gradcheck), (JAX_FAULTS, with_check_grads)):
        for name, function in faults.items():
            (result,), ours = timed(mc.run, mc.Model(function, x=(-20, 20), y=(0, 4)), mc.differentiable())
            found, theirs = timed(checker, function) if baseline else (False, 0)
            totals += [result.status == "failed", ours, found, theirs]
            verdict = "failed" if found else "passed"
            print(f"  {name:32}{result.status} in {ours:.2f} s;  Hypothesis {verdict} in {theirs:.1f} s")
    print("differentiable found {:.0f} in {:.1f} s, and Hypothesis {:.0f} in {:.1f} s".format(*totals))


PARTS = {
    "formulas": on_formulas,
    "network": on_a_large_network,
    "rises": on_trained_networks,
    "gradients": on_gradients,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
