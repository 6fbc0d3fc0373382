"""Results as text, JSON, notebook HTML and plots."""

import json
from dataclasses import replace
from fractions import Fraction
from math import inf, nan

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import pytest_modelcheck as mc
from pytest_modelcheck.report.records import plain
from pytest_modelcheck.result import Band, Picture, Series, Table

HOSTILE = r"_<b>$\frac$ & $"
PICTURE = Picture(
    "n",
    "bias",
    [Series("beta", [100, 400], [0.5, 0.2], "points", [0.4, 0.1], [0.6, 0.3])],
    [Band("allowed", -inf, -0.1)],
    x_scale="log",
)
FAILED = mc.Result(mc.Status.failed, "demand rises\np = 30 gives 12.6", check="decreasing-p", picture=PICTURE)
PASSED = mc.Result(mc.Status.passed, "no breakdown\n10,000 points", check="finite")


@pytest.fixture(autouse=True)
def offscreen():
    matplotlib.use("agg")
    yield
    pyplot.close("all")


def drawn(picture):
    axes = replace(FAILED, picture=picture).plot(Figure(layout="constrained").add_subplot())
    axes.figure.draw_without_rendering()
    return axes


def test_results_print_as_a_table_and_then_the_red_ones_in_full():
    known = replace(FAILED, known_fault="a sign", check="convex-p")
    assert repr(mc.Results([PASSED, FAILED, known])).splitlines() == [
        "check         status       finding",
        "finite        passed       no breakdown",
        "decreasing-p  failed       demand rises",
        "convex-p      known fault  demand rises",
        "",
        "decreasing-p failed: demand rises",
        "  p = 30 gives 12.6",
    ]


def test_a_long_table_shows_its_ends_and_its_length():
    lines = repr(Table(("k", "third"), [(k, k / 3) for k in range(100_000)])).splitlines()
    assert [lines[2].split(), lines[-2].split()] == [["1", "0.3333"], ["99999", "33333"]]
    assert (len(lines), lines[-1]) == (23, "100,000 rows")


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (
            [np.float32(0.5), np.int8(3), np.True_, np.longdouble(2), Fraction(1, 4)],
            [0.5, 3, True, 2.0, 0.25],
        ),
        (np.array([[inf, -inf], [nan, 1]]), [["inf", "-inf"], ["nan", 1.0]]),
        ({1: (mc.Status.failed, None, 1j)}, {"1": ["failed", None, "1j"]}),
        (pd.DataFrame({"price": [1.5]}), {"price": [1.5]}),
        (pl.DataFrame({"price": [1.5]}), {"price": [1.5]}),
        (Band("b", 0, inf), {"label": "b", "low": 0, "high": "inf"}),
        (np.ndarray, "<class 'numpy.ndarray'>"),
    ],
)
def test_any_witness_becomes_strict_json(value, expected):
    assert json.dumps(plain(value), allow_nan=False) == json.dumps(expected)


def test_notebook_html_escapes_everything():
    table = Table((HOSTILE,), [(HOSTILE,)])
    html = replace(FAILED, message=f"{HOSTILE}\n{HOSTILE}", check=HOSTILE, table=table)._repr_html_()
    assert html.count("&lt;b&gt;") == 5
    assert "_<b>" not in html


def test_a_plot_shows_the_points_their_intervals_and_the_edge_of_the_band():
    axes = drawn(PICTURE)
    assert list(axes.lines[0].get_ydata()) == [0.5, 0.2]
    bottom, top = axes.get_ylim()
    assert bottom < -0.1 < 0.6 < top
    assert [label.get_text() for label in axes.get_xticklabels()] == ["100", "400"]


@pytest.mark.parametrize("ends", [(-0.3, 0.3), (1e6, 1e6 + 1), (0, 1e-9), (1, 1 + 1e-9)])
def test_each_tick_reads_as_its_own_value(ends):
    axes = drawn(Picture("x", "y", [Series("f", [0, 1], ends)]))
    read = [float(label.get_text().replace(",", "")) for label in axes.get_yticklabels()]
    assert read == pytest.approx(axes.get_yticks(), rel=0, abs=0.01 * (ends[1] - ends[0]))


def test_a_legend_of_several_rows_keeps_each_name_with_its_line():
    axes = drawn(Picture("x", "y", [Series(f"parameter {k}", [0, 1], [k, k]) for k in range(5)]))
    legend = axes.get_legend()
    colours = {
        text.get_text(): line.get_color() for text, line in zip(legend.texts, legend.get_lines(), strict=True)
    }
    assert colours == {f"parameter {k}": line.get_color() for k, line in enumerate(axes.lines)}


def test_names_in_a_plot_stay_text():
    series = [Series(HOSTILE, [0], [1], "points")]
    axes = drawn(Picture(HOSTILE, HOSTILE, series, categories=[HOSTILE]))
    assert axes.get_legend().get_texts()[0].get_text() == HOSTILE


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", ["linear", "log"])
@pytest.mark.parametrize(
    "values", [[], [nan, inf], [0, 0], [-1, -2], [5.0], [1e-320, 1.7e308], [1e-256, 1e256], [1, 1 + 1e-15]]
)
def test_awkward_numbers_can_be_drawn(values, scale):
    styles = ("curve", "points", "reference", "marked")
    series = [Series(style, values, values, style, values, values) for style in styles]
    axes = drawn(Picture("x", "y", series, [Band("band", -inf, inf)], scale, scale))
    assert np.isfinite([*axes.get_xlim(), *axes.get_ylim()]).all()


def test_a_witness_without_a_value_is_marked_by_a_line():
    axes = drawn(Picture("x", "y", [Series("f", [0, 1], [0, 1]), Series("witness", [2], [nan], "marked")]))
    assert list(axes.lines[-1].get_xdata()) == [2, 2]
    assert axes.get_xlim()[1] > 2


def test_results_plot_those_that_have_a_picture():
    assert len(mc.Results([FAILED, PASSED, FAILED]).plot().axes) == 2
    with pytest.raises(mc.DeclarationError, match="has no picture"):
        PASSED.plot()
