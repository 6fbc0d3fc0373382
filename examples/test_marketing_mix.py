"""A marketing-mix model: spend carries over from week to week (adstock), and its effect saturates."""

from math import inf

import numpy as np

import pytest_modelcheck as mc

WEEKS = 13


def adstock(spend, decay):
    carried = np.zeros(len(spend))
    for week, amount in enumerate(spend):
        carried[week] = amount + (decay * carried[week - 1] if week else 0)
    return carried


def hill(x, half, shape):
    return x**shape / (x**shape + half**shape)


def sales(spend, base, top, decay, half, shape):
    return base + top * hill(adstock(spend, decay), half, shape)


def media_model(function=sales, **changes):
    domains = {"base": (100, 1e4), "top": (10, 5e3), "decay": (0, 0.9), "half": (50, 5e3), "shape": (0.5, 3)}
    return mc.Model(function, spend=mc.array(WEEKS, (0, 1e4)), **{**domains, **changes})


@mc.increasing("spend")
@mc.between("base", lambda base, top: base + top)
@mc.known_value("base", at={"spend": 0})
@mc.limit("spend", inf, equals=lambda base, top: base + top)
@mc.reduces_to(lambda spend, base, top, half, shape: base + top * hill(spend, half, shape), when={"decay": 0})
@mc.identifiable("base", "top", "decay", "half", "shape")
@mc.units("item", spend="USD", base="item", top="item", decay="", half="USD", shape="")
def test_sales():
    return media_model()


@mc.concave("spend").where(lambda shape: shape <= 1)
@mc.concave("spend").xfail("above a shape of 1 the curve is an S, so the first dollars earn least")
def test_returns_diminish():
    return media_model()


def sales_with_a_spend_scale(spend, base, top, decay, half, shape, scale):
    return sales(scale * spend, base, top, decay, half, shape)


@mc.identifiable("half", "scale").xfail("only half / scale reaches the output")
def test_a_spend_scale():
    return media_model(sales_with_a_spend_scale, scale=(0.5, 2))
