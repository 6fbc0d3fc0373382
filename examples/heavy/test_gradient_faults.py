"""Gradients in torch and JAX that are not the slopes of their functions.

Each is confirmed by one plain call beside an independent answer. A fault is expected only while that call
still shows it, so a release that mends it keeps this file green.
"""

import math

import jax
import jax.numpy as jnp
import torch
import torch.nn.functional as F

import pytest_modelcheck as mc


def unless_mended(check, reason, *, gives, should_give):
    return check if math.isclose(gives, should_give, abs_tol=1e-2) else check.xfail(reason)


def soft_margin(score):
    return F.soft_margin_loss(score, torch.ones_like(score))


@unless_mended(
    mc.differentiable(),
    "it computes log(1 + exp(-score)) as written, which overflows",
    gives=soft_margin(torch.tensor(-90.0)).item(),
    should_give=90,
)
def test_soft_margin_loss():
    return mc.Model(soft_margin, score=(-100, 100))


@mc.differentiable()
def test_the_same_loss_as_a_cross_entropy():
    def loss(score):
        return F.binary_cross_entropy_with_logits(score, torch.ones_like(score))

    return mc.Model(loss, score=(-100, 100))


def ctc(log_probabilities):
    """Two steps, and a blank and one label."""
    return F.ctc_loss(log_probabilities, torch.tensor([1]), torch.tensor(2), torch.tensor(1))


def gradient_of_a_step():
    """Raising all the log probabilities of a step by h lowers the loss by exactly h."""
    halves = torch.full((2, 2), math.log(0.5), requires_grad=True)
    return torch.autograd.grad(ctc(halves), halves)[0][0].sum().item()


@unless_mended(
    mc.differentiable(),
    "its gradient is right only after a log_softmax",
    gives=gradient_of_a_step(),
    should_give=-1,
)
def test_ctc_loss():
    return mc.Model(ctc, log_probabilities=mc.array((2, 2), (-10, 0)))


@mc.differentiable()
def test_ctc_loss_of_logits():
    return mc.Model(lambda logits: ctc(logits.log_softmax(dim=-1)), logits=mc.array((2, 2), (-10, 10)))


@unless_mended(
    mc.differentiable(),
    "near 0, the quotient rule cancels all the digits of float32",
    gives=float(jax.grad(jnp.sinc)(4.8e-9)),
    should_give=0,
)
def test_sinc():
    return mc.Model(jnp.sinc, x=(-3, 3))
