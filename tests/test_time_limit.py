import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_modelcheck.time_limit import OutOfTime, within


def spin():
    while True:
        pass


def test_work_that_ends_gives_its_value():
    assert within(60, lambda: 7) == 7


def test_work_is_stopped_off_the_main_thread():
    with ThreadPoolExecutor() as pool, pytest.raises(OutOfTime):
        pool.submit(within, 0.05, spin).result()


def test_an_inner_limit_does_not_catch_the_outer_one():
    def inner():
        try:
            within(600, spin)
        except OutOfTime:
            return "caught"

    with pytest.raises(OutOfTime):
        within(0.05, inner)


def test_an_interruption_that_is_lost_in_a_destructor_comes_again_and_is_not_reported(monkeypatch):
    class Slow:
        def __del__(self):
            spin()

    def work():
        Slow()
        spin()

    reported = []
    monkeypatch.setattr(sys, "unraisablehook", reported.append)
    with pytest.raises(OutOfTime):
        within(0.05, work)
    assert reported == []
