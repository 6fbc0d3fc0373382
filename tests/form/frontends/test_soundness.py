"""A slice of benchmarks/soundness.py: no generated program with a planted fault is proved."""

import runpy
from itertools import islice
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def benchmark():
    return runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "soundness.py"))


def test_no_faulty_program_is_proved(benchmark):
    programs = list(islice(benchmark["faulty_programs"](0), 400))
    outcomes = [benchmark["outcome"](program) for program in programs]
    assert [each.source for each, found in zip(programs, outcomes, strict=True) if found == "proved"] == []
    assert outcomes.count("exact graph") > 100


def test_most_of_the_same_formulas_are_proved_without_their_faults(benchmark):
    outcomes = [benchmark["outcome"](program) for program in islice(benchmark["sound_programs"](0), 50)]
    assert outcomes.count("proved") >= 45
