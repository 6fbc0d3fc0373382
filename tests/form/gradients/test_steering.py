"""A search follows a network's gradient to faults that no sample would hit."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch

import pytest_modelcheck as mc

INPUTS = 60
CENTRE = np.linspace(0.2, 0.8, INPUTS, dtype=np.float32)
LAYER = np.hstack([np.eye(INPUTS), -np.eye(INPUTS)]).astype(np.float32)


@pytest.mark.parametrize(("array", "relu"), [(torch.tensor, torch.relu), (jnp.array, jax.nn.relu)])
@pytest.mark.parametrize(("depth", "status"), [(3.0, "failed"), (0.5, "passed")])
def test_a_dent_behind_a_relu_that_no_ordinary_point_switches(array, relu, depth, status):
    centre, layer = array(CENTRE), array(LAYER)

    def network(x):
        return x[..., 0] - depth * relu(1 - relu((x - centre) @ layer).sum(-1))

    (result,) = mc.run(mc.Model(network, x=mc.array(INPUTS, (0, 1))), mc.increasing("x[0]"))
    assert result.status == status


@pytest.mark.parametrize(("depth", "status"), [(2.0, "failed"), (0.2, "passed")])
def test_a_smooth_dent_in_many_dimensions(depth, status):
    centre = torch.tensor(CENTRE[::3])

    def network(x):
        return x[..., 0] - depth * torch.exp(-5 * ((x - centre) ** 2).sum(-1))

    (result,) = mc.run(mc.Model(network, x=mc.array(20, (0, 1))), mc.increasing("x[0]"))
    assert result.status == status


@pytest.mark.parametrize(("xp", "array"), [(torch, torch.tensor), (jnp, jnp.array)], ids=["torch", "jax"])
def test_a_table_of_a_matrix_is_steered_and_differentiated_too(xp, array):
    centre, rows = array(CENTRE[::3]), np.random.default_rng(0).random((300, 20))

    def network(X):
        return X[:, 0] - 2 * xp.exp(-5 * xp.square(X - centre).sum(-1))

    model = mc.Model(network, X=mc.table(rows))
    rises, is_smooth = mc.run(model, mc.increasing("x0"), mc.differentiable("x0").trials(300))
    assert (rises.status, is_smooth.status) == ("failed", "passed")
