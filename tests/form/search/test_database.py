"""Under pytest, earlier witnesses are tried first."""

PAGE = """
import struct
import pytest_modelcheck as mc

def model(x):
    (x,) = struct.unpack("d", struct.pack("d", x))  # not traceable
    return -1 if {condition} else 1

@mc.nonnegative()
def test_model():
    return mc.Model(model, x=({low}, 1000))
"""


def test_a_witness_is_replayed_while_it_is_in_the_domain(pytester, monkeypatch):
    monkeypatch.setenv("CI", "true")  # where Hypothesis by itself keeps no database

    def run(condition, low=0):
        pytester.makepyfile(test_model=PAGE.format(condition=condition, low=low))
        return pytester.runpytest_subprocess("--modelcheck")

    first = run("317.2 < x < 317.9")
    witness = first.stdout.str().partition("reproduce: model(x=")[2].partition(")")[0]
    only_there = f"repr(x) == {witness!r}"
    run(only_there).assert_outcomes(failed=1)
    run(only_there, low=400).assert_outcomes(passed=1)
