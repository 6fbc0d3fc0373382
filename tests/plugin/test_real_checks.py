"""The plugin with real models and studies, each run in a pytest process of its own."""

import json
import re
import shlex
import shutil
import sys
from xml.etree import ElementTree

import pytest

HEADER = """
import os
from math import inf

import numpy as np
import pytest

import pytest_modelcheck as mc

def demand(price, a, b):
    return a * np.exp(-b * price)

def normal(rng, n):
    return rng.normal(size=n)

@pytest.fixture
def model():
    return mc.Model(demand, price=(0, inf), a=(1, 1e4), b=(0.01, 2))
"""
SUITE = """
@mc.limit("price", inf, equals=0)
@mc.units("item/week", price="USD", a="item/week", b="1/USD")
@mc.decreasing("price")
@mc.increasing("price").xfail("it falls")
def test_form(model):
    return model

@pytest.mark.modelcheck
def test_standard_model(model):
    return model

@pytest.mark.modelcheck
def test_standard_study():
    return mc.Study(normal, np.mean, truth=0)

def test_fixture(modelcheck, model):
    assert modelcheck(model, mc.nonnegative())[0].status == "passed"

@mc.unbiased()
@mc.variance_rate(-1)
def test_shifted():
    return mc.Study(normal, lambda data: data.mean() + 0.1, truth=0)
"""
VERDICTS = [
    ("limit-price-inf", "passed"),
    ("units", "passed"),
    ("decreasing-price", "passed"),
    ("increasing-price", "failed"),
    ("finite", "passed"),
    ("unbiased-0.5", "passed"),
    ("variance_rate", "passed"),
    ("consistent", "passed"),
    ("nonnegative", "passed"),
    ("unbiased", "failed"),
    ("variance_rate", "passed"),
]


@pytest.fixture
def run(pytester, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.delenv("CI", raising=False)  # where Hypothesis keeps no database

    def run(*args, source=None, stdin=b""):
        if source is not None:
            pytester.makepyfile(test_it=HEADER + source)
        return pytester.run(sys.executable, "-m", "pytest", "--modelcheck", *args, stdin=stdin, timeout=300)

    return run


@pytest.fixture
def results(run, pytester):
    def results(*args, source=None):
        run("--modelcheck-report=report.json", *args, source=source)
        report = json.loads((pytester.path / "report.json").read_text("utf-8"))
        return [result | {"seconds": 0} for result in report["results"]]

    return results


def test_a_mixed_suite_gives_the_same_results_however_it_is_run(results, run, pytester):
    plain = results("-W", "error", "--junitxml=junit.xml", source=SUITE)
    assert [(result["check"], result["status"]) for result in plain] == VERDICTS
    junit = ElementTree.parse(pytester.path / "junit.xml")
    assert [case.get("name") for case in junit.iterfind(".//failure/..")] == ["test_shifted[unbiased]"]
    assert [each.get("value").split(":")[0] for each in junit.iter("property")] == [s for _, s in VERDICTS]

    red = [result for result in plain if not result["green"]]
    assert results("--lf") == red
    assert results("-n2", "--cache-clear") == plain
    assert results("--lf") == red
    assert results("-W", "error", "--import-mode=importlib", "--modelcheck-workers=2") == plain


def test_xdist_fits_each_replicate_of_a_study_once(run, pytester):
    source = """
@pytest.mark.parametrize("name", ["first", "second"])
@mc.unbiased(0.3)
@mc.unbiased(0.5)
@mc.variance_rate(-1)
def test_it(name):
    def fit(data):
        with open(name, "a") as log:
            print(os.environ["PYTEST_XDIST_WORKER"], data[0], file=log)
        return data.mean()

    return mc.Study(normal, fit, truth=0)
"""
    run("-n2", source=source).assert_outcomes(passed=6)
    for name in ("first", "second"):
        workers, samples = zip(*map(str.split, (pytester.path / name).read_text().splitlines()), strict=True)
        assert len(set(workers)) == 1
        assert len(set(samples)) > 90
        # Each later check repeats one fit, to see that the study is still the same.
        assert len(samples) <= len(set(samples)) + 2


def test_the_replay_command_opens_the_debugger_in_the_fit_that_failed(run):
    source = """
def fragile(data):
    first = data[0]
    if first > 1.5:
        raise ValueError(f"starts at {first}")
    return data.mean()

@mc.unbiased()
def test_it():
    return mc.Study(normal, fragile, truth=0)
"""
    failure = run("--modelcheck-seed=7", "--modelcheck-workers=2", source=source).stdout.str()
    first = re.search(r"starts at ([\d.]+)", failure)[1]
    command = shlex.split(re.search("pytest --modelcheck (.*)", failure)[1])
    replay = run(*command, "--modelcheck-workers=2", "--pdb", stdin=b"print('seen', first)\nquit\n")
    replay.stdout.fnmatch_lines([f"*seen {first}"])
    assert replay.ret != 0


def test_a_mistake_shows_the_users_line_that_raised(run):
    source = """
def simulate(rng, n):
    return rng.normal(size=n, sd=2)

@mc.unbiased()
def test_it():
    return mc.Study(simulate, np.mean, truth=0)
"""
    lines = ["DeclarationError: simulate*", "  test_it.py:*: return rng.normal(size=n, sd=2)"]
    run(source=source).stdout.fnmatch_lines(lines, consecutive=True)


def test_an_earlier_witness_is_tried_again(results, pytester, monkeypatch):
    source = """
def needle(x):
    text = str(float(x))
    return -1.0 if 0.3 < x < 0.4 and os.environ["FAULTY"] in ("all", text) else 1.0

@mc.nonnegative()
def test_it():
    return mc.Model(needle, x=(0.2, 0.5))
"""
    monkeypatch.setenv("FAULTY", "all")
    (found,) = results(source=source)
    monkeypatch.setenv("FAULTY", str(found["witness"]["x"]))  # now too narrow for a search to find
    assert results("--modelcheck-seed=1")[0]["witness"] == found["witness"]
    shutil.rmtree(pytester.path / ".hypothesis")
    assert results("--modelcheck-seed=1")[0]["status"] == "passed"
