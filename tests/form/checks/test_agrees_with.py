import numpy as np
from scipy import special

import pytest_modelcheck as mc

SOFTPLUS = mc.agrees_with(lambda x: np.logaddexp(0, x))


def test_a_rewrite_has_to_agree_everywhere(passes, fails, either_way):
    passes(mc.Model(either_way(lambda x: max(x, 0) + np.log1p(np.exp(-abs(x)))), x=(-50, 50)), SOFTPLUS)
    shortcut = mc.Model(either_way(lambda x: x if x > 10 else np.log1p(np.exp(x))), x=(-50, 50))
    result = fails(shortcut, SOFTPLUS, "differs from the reference")
    assert result.witness["x"] > 10
    assert [series.label for series in result.picture.series] == ["model", "the reference", "witness"]
    passes(
        shortcut, mc.agrees_with(SOFTPLUS.reference, rtol=1e-5), mc.agrees_with(SOFTPLUS.reference, atol=1e-4)
    )


def test_the_digits_of_a_tail_count_and_those_at_a_root_do_not(passes, fails, either_way):
    fails(mc.Model(either_way(lambda x: np.log(1 + np.exp(x))), x=(-50, 50)), SOFTPLUS)
    factored = mc.agrees_with(lambda x: (x - 2**0.5) * (x + 2**0.5))
    passes(mc.Model(either_way(lambda x: x * x - 2), x=(0, 3)), factored)


def test_a_float32_port_is_forgiven_its_rounding_and_no_more(passes, fails):
    check = mc.agrees_with(special.expit)
    passes(mc.Model(lambda z: special.expit(np.float32(z)), z=(-30, 30)), check)
    fails(mc.Model(lambda z: special.expit(np.float32(z + 1e-4)), z=(-30, 30)), check)


def test_where_one_has_no_value_the_other_may_have_none(passes, fails):
    fails(mc.Model(lambda x: np.sqrt(abs(x)), x=(-1, 1)), mc.agrees_with(np.sqrt), "sqrt gives nan")
    fails(mc.Model(np.sqrt, x=(-1, 1)), mc.agrees_with(lambda x: np.sqrt(abs(x))), "gives nan")
    passes(mc.Model(lambda x: np.power(x, 0.5), x=(-1, 1)), mc.agrees_with(np.sqrt))


def test_arguments_go_by_name_or_else_in_order(passes, fails, refused):
    model = mc.Model(lambda a, b: a - b, a=(0, 1), b=(2, 3))
    passes(model, mc.agrees_with(lambda b, a: a - b), mc.agrees_with(lambda x, y: x - y))
    fails(model, mc.agrees_with(lambda x, y: y - x))
    refused(lambda: (model, mc.agrees_with(lambda a, c: a - c)), "'c'")
    refused(lambda: (model, mc.agrees_with(model.function)), "could not fail")


def test_a_long_sum_in_float32_agrees_with_the_same_sum_in_float64(passes, fails):
    leaves = np.random.default_rng(0).normal(0.01, 0.1, 1000).astype(np.float32)
    single, double = np.cumsum(leaves), np.cumsum(leaves, dtype=float)
    model = mc.Model(lambda x: single[int(x)], x=(0, 999))
    passes(model, mc.agrees_with(lambda x: double[int(x)]))
    fails(model, mc.agrees_with(lambda x: double[int(x)] + 1e-3 * (int(x) == 617)))


def test_a_port_to_torch_is_compared_at_the_numbers_that_it_gets(passes, fails):
    import torch

    domains = {"price": (0, 1000), "b": (0.01, 2)}
    ported, original = (lambda price, b: torch.exp(-b * price)), (lambda price, b: np.exp(-b * price))
    passes(mc.Model(ported, **domains), mc.agrees_with(original))
    passes(mc.Model(ported, **domains), mc.reduces_to(lambda price: np.exp(-price), when={"b": 1}))
    passes(mc.Model(original, **domains), mc.agrees_with(ported))
    fails(mc.Model(ported, **domains), mc.agrees_with(lambda price, b: np.exp(-1.0001 * b * price)))


def test_a_network_agrees_with_its_port_where_its_output_crosses_zero(passes):
    import torch

    torch.manual_seed(0)
    net = torch.nn.Sequential(torch.nn.Linear(5, 64), torch.nn.Tanh(), torch.nn.Linear(64, 1))
    inner, shift, outer, offset = (p.detach().numpy().astype(float) for p in net.parameters())
    port = mc.agrees_with(lambda x: outer @ np.tanh(inner @ x + shift) + offset)
    passes(mc.Model(net, input=mc.array(5, (-2, 2))), port)


def test_outputs_are_compared_by_name(passes, fails):
    model = mc.Model(lambda x: {"low": x, "high": 2 * x}, x=(1, 2))
    passes(model, mc.agrees_with(lambda x: {"high": x + x, "low": x}))
    fails(model, mc.agrees_with(lambda x: {"high": x, "low": 2 * x}))
    model = mc.Model(lambda X: X, X=mc.table(a=(0, 1), b=(2, 3)))
    passes(model, mc.agrees_with(lambda X: X[["b", "a"]]).trials(100))
    fails(model, mc.agrees_with(lambda X: X.set_axis(["b", "a"], axis=1)))
