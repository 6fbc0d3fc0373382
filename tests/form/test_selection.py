"""`check.of`: one output of many."""

from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import pytest_modelcheck as mc


@dataclass
class Sales:
    units: float
    revenue: float


Pair = namedtuple("Pair", "units revenue")


@pytest.mark.parametrize(
    ("pack", "units", "revenue"),
    [
        (lambda a, b: {"units": a, "revenue": b}, "units", "revenue"),
        (lambda a, b: {"units": a, "revenue": b}, 0, 1),
        (Sales, "units", "revenue"),
        (Pair, "units", -1),
        (lambda a, b: np.array([a, b]), 0, np.int64(1)),
        (lambda a, b: pd.Series({"units": a, "revenue": b}), "units", 1),
        (lambda a, b: (a, b), lambda output: output[0], lambda output, price: output[0] * price),
        (lambda a, b: (a, b), min, max),
    ],
)
def test_each_way_to_name_an_output(pack, units, revenue, passes, fails):
    model = mc.Model(lambda price: pack(9 - price, (9 - price) * price), price=(1, 8))
    passes(model, mc.decreasing("price").of(units))
    fails(model, mc.decreasing("price").of(revenue), "rises with price")


@pytest.mark.parametrize("pack", [np.column_stack, lambda parts: pd.concat(parts, axis=1), tuple])
def test_an_index_is_within_the_row_of_a_table(pack, passes, fails):
    model = mc.Model(lambda X: pack([1 / X.price, X.price]), X=mc.table(price=(1, 8)))
    passes(model, mc.decreasing("price").of(0))
    fails(model, mc.decreasing("price").of(1), "model[1] rises")


def sales(price):
    return {"units": 100 / (1 + price), "loss": -price}


def test_a_selection_keeps_proofs_limits_and_references(passes):
    model = mc.Model(sales, price=(0, np.inf))
    assert passes(model, mc.nonnegative().of("units")).proved
    passes(model, mc.limit("price", np.inf, equals=0).of("units"))
    passes(model, mc.known_value(100, at={"price": 0}).of("units"))
    passes(model, mc.between(0, lambda price: {"units": 100, "loss": -9}).of("units"))
    passes(model, mc.holds(lambda output: output >= 50).of("units").where(lambda output: output["loss"] > -1))


def test_checks_of_different_outputs_have_different_ids():
    assert [mc.finite().of(x).id for x in ("net sales", 0, np.sum)] == [
        "finite-of-net_sales",
        "finite-of-0",
        "finite-of-sum",
    ]


@pytest.mark.parametrize(
    ("check", "saying"),
    [
        (lambda: mc.finite().of("unit"), "Did you mean 'units'?"),
        (lambda: mc.finite().of(2), "out of range"),
        (lambda: mc.finite().of(0.5), "a name, an index or a function"),
        (lambda: mc.finite().of(0).of(1), "given twice"),
        (lambda: mc.finite().trials(5), "at least 100"),
    ],
)
def test_mistakes(check, saying, refused):
    refused(lambda: [mc.Model(sales, price=(0, 9)), check()], saying)
