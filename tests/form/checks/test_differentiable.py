"""Each faulty gradient is found, and its sound twin passes."""

import jax
import jax.numpy as jnp
import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import pytest_modelcheck as mc


def verdict(function, *arguments, gradient=None, **domains):
    return mc.run(mc.Model(function, **domains), mc.differentiable(*arguments, gradient=gradient))[0]


def sine(backward):
    class Sine(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return torch.from_numpy(np.asarray(np.sin(x.detach().numpy())))

        @staticmethod
        def backward(ctx, upstream):
            return backward(upstream, *ctx.saved_tensors)

    return lambda x: Sine.apply(x)


def cube(factor):
    function = jax.custom_vjp(lambda x: jnp.power(x, 3))
    function.defvjp(lambda x: (jnp.power(x, 3), x), lambda x, upstream: (factor * upstream * x * x,))
    return function


def overwrites(x):
    y = torch.exp(x)
    y += 1
    return y


SOUND_SINE = sine(lambda upstream, x: upstream * x.cos())
TWINS = {
    "detached": (lambda x: x * x.detach().tanh(), lambda x: x * x.tanh(), "is not its slope"),
    "unused_branch": (
        lambda x: torch.where(x > 1, x.sqrt(), x),
        lambda x: torch.where(x > 1, x.clamp(min=1).sqrt(), x),
        "is nan",
    ),
    "only_at_zero": (lambda x: x.relu() - (-x).relu(), lambda x: x.relu() + (x - 1).abs(), "at x = 0,"),
    "one_percent": (sine(lambda upstream, x: 1.01 * upstream * x.cos()), SOUND_SINE, "is not its slope"),
    "ignores_upstream": (sine(lambda upstream, x: x.cos()), lambda x: 1e4 * x.cos(), "backward rule"),
    "straight_through": (lambda x: x + (x.round() - x).detach(), lambda x: x - x.relu(), "the slope is 0"),
    "in_place": (overwrites, lambda x: torch.log(1 + torch.exp(9 * x)), "raises RuntimeError"),
    "custom_vjp": (cube(2), cube(3), "is not its slope"),
    "python_branch": (
        lambda x: jax.lax.stop_gradient(x) if x > 0 else jnp.sin(x),
        lambda x: x if x > 0 else torch.sin(x),
        "is not its slope",
    ),
    "pytensor": (lambda x: pt.sin(x) + pytensor.gradient.zero_grad(x), lambda x: pt.sin(x), "not its slope"),
    "pole": (lambda x: torch.tan(x), lambda x: torch.tan(x / 2), "pole"),
    "numpy_cusp": (lambda x: np.sqrt(np.abs(x - 0.3)), lambda x: np.abs(x - 0.3), "has an infinite slope"),
    "numpy_jump": (lambda x: x + (x > 0.7), lambda x: np.tanh(1e6 * x), "jumps"),
}


@pytest.mark.parametrize("name", TWINS)
def test_a_faulty_gradient_fails_and_its_twin_passes(name):
    faulty, sound, words = TWINS[name]
    result = verdict(faulty, "x", x=(-3, 3))
    assert result.status == "failed"
    assert words in result.message
    assert result.picture.series[-1].x == [pytest.approx(float(result.witness["x"]))]
    (result,) = mc.run(mc.Model(sound, x=(-3, 3)), mc.differentiable("x").trials(1000))
    assert result.status == "passed", result.message


def test_cancellation_in_float32_is_not_taken_for_a_flat_function():
    def divergence(logit, prior):
        on = torch.sigmoid(logit) * (F.logsigmoid(logit) - torch.log(prior))
        return on + torch.sigmoid(-logit) * (F.logsigmoid(-logit) - torch.log1p(-prior))

    assert verdict(divergence, logit=(-30, 30), prior=(0.01, 0.99))


def test_a_long_step_over_a_narrow_rise_shows_no_slope():
    assert verdict(lambda c, k, n: torch.pow(c, n) / (k**n + c**n), c=(0.01, 1e3), k=(0.1, 50), n=(0.5, 4))


def test_kinks_that_cancel_along_one_element_are_no_fault():
    assert verdict(lambda x: x.amax() + x.amin(), x=mc.array(3, (-2, 2)))


def test_a_slope_that_floats_cannot_show_is_not_green():
    assert verdict(lambda x: 1e9 + x.sin() + x.detach(), x=(0, 1)).status != "passed"


def test_the_kinks_of_a_relu_network_are_no_fault():
    torch.manual_seed(0)
    net = nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, 8), nn.ReLU(), nn.Linear(8, 2))
    assert verdict(net, input=mc.array(3, (-2, 2)))


def test_a_fault_in_one_of_many_outputs_is_found():
    weights = torch.ones(40)
    weights[17] = 0
    result = verdict(lambda x: weights * x.sin() + (1 - weights) * x.detach().sin(), x=mc.array(40, (0, 1)))
    assert "model[17] in x[17]" in result.message


TIMES = np.linspace(0, 4, 5)


@pytest.mark.parametrize("layout", [tuple, np.column_stack, np.array])
@pytest.mark.parametrize(("sign", "status"), [(-1, "passed"), (1, "failed")])
def test_a_written_jacobian_is_read_in_each_usual_layout(layout, sign, status):
    def jacobian(a, k):
        return layout([np.exp(-k * TIMES), sign * a * TIMES * np.exp(-k * TIMES)])

    result = verdict(lambda a, k: a * np.exp(-k * TIMES), "a", "k", gradient=jacobian, a=(1, 5), k=(0.1, 2))
    assert result.status == status


def test_an_elementwise_function_may_give_only_its_diagonal():
    assert verdict(lambda x: np.sin(x), gradient=lambda x: np.cos(x), x=mc.array(3, (0, 3)))
    assert not verdict(lambda x: np.sin(x) + x[0], gradient=lambda x: np.cos(x), x=mc.array(3, (0, 3)))


@pytest.mark.parametrize(
    ("arguments", "gradient", "words"),
    [
        (["n"], None, "range of real numbers"),
        (["y"], None, "no argument"),
        (["x", "x"], None, "twice"),
        (["x"], lambda x: (x, x, x), "one for each argument"),
        (["x"], 3, "needs a function"),
    ],
)
def test_a_mistaken_declaration_is_refused(arguments, gradient, words):
    with pytest.raises(mc.DeclarationError, match=words):
        verdict(lambda x, n: x**n, *arguments, gradient=gradient, x=(1, 2), n=mc.integers(1, 3))


def test_a_tensor_that_is_made_anew_loses_its_gradient():
    result = verdict(lambda a, b: torch.tensor([a, b]).square().sum(), a=(1, 2), b=(1, 2))
    assert "the gradient is 0" in result.message


def test_a_custom_gradient_is_checked_though_its_function_runs_on_floats():
    class Product(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, y):
            ctx.save_for_backward(x, y)
            return x * y

        @staticmethod
        def backward(ctx, upstream):
            return tuple(upstream * saved for saved in ctx.saved_tensors)

    assert not verdict(lambda x, y: Product.apply(x, y), x=(1, 2), y=(1, 2))
    assert not verdict(lambda x: x * jax.lax.stop_gradient(x), x=(1, 2))


@pytest.mark.parametrize("xp", [np, torch, jnp], ids=lambda xp: xp.__name__)
def test_a_jump_fails_along_the_arguments_that_cross_it(xp):
    model = mc.Model(lambda x, k: xp.sin(k) + xp.where(x > 1.37, x + 0.01, x), x=(-3, 3), k=(0, 1))
    in_x, in_k = mc.differentiable("x").trials(500), mc.differentiable("k").trials(500)
    results = mc.run(model, in_x, in_k, in_x.where(lambda x: abs(x - 1.37) > 0.01))
    assert [result.status for result in results] == ["failed", "passed", "passed"]
    assert "jumps" in results[0].message


def test_the_seam_of_an_approximation_is_no_jump():
    assert verdict(lambda x: F.softplus(x) - x, x=(-50, 50))


def test_a_jump_fails_where_there_is_no_graph():
    result = verdict(lambda x: torch.sort(x).values.sum() + (x[0] > 0.37 * x[1]), x=mc.array(2, (0.1, 1)))
    assert "jumps by 1" in result.message


@pytest.mark.parametrize("edge", [-2.5, 2.5])
def test_a_gradient_is_checked_though_one_branch_gives_a_plain_number(edge):
    def model(x):
        return x * jnp.tanh(jax.lax.stop_gradient(x - edge)) if (x - edge) * edge > 0 else 0.0

    assert "is not its slope" in verdict(model, x=(-3, 3)).message


@pytest.mark.parametrize("library", [torch, jnp], ids=["torch", "jax"])
def test_the_reproduce_line_gives_the_gradient(library, fails):
    def length(x, scale):
        return scale * library.sqrt((x * x).sum())

    result = fails(mc.Model(length, x=mc.array(2, (0, 1)), scale=(1, 2)), mc.differentiable("x"))
    line = result.message.partition("reproduce: ")[2]
    gradient = eval(line, {"length": length, "torch": torch, "jax": jax, "jnp": jnp})
    assert gradient.shape == (2,) and np.isnan(np.asarray(gradient)).all()
