"""runtime on a scripted clock, so that nothing here is timed, and memory on real allocations."""

import mmap
import time

import numpy as np
import pytest

import pytest_modelcheck as mc
from pytest_modelcheck.simulation.checks import cost
from pytest_modelcheck.simulation.engine import probes


@pytest.fixture
def taking(monkeypatch):
    """A study whose fit moves the gauges' clocks on by `seconds(n)` of work, on a core it has a share of."""

    class Clocks:
        cpu = clock = 0.0
        share = 1.0

        def process_time(self):
            self.work(1e-6)
            return self.cpu

        def perf_counter(self):
            return self.clock

        def work(self, seconds):
            self.cpu, self.clock = self.cpu + seconds, self.clock + seconds / self.share

    monkeypatch.setattr(probes, "time", clocks := Clocks())

    def make(seconds, *, share=1.0, waiting=lambda n: 0, **options):
        def fit(draw, n):
            clocks.work(seconds(n))
            clocks.clock += waiting(n)
            return draw

        clocks.share = share
        return mc.Study(lambda rng, n: (rng.random(), n), fit, **options)

    return make


def through_caches(n):
    """Linear, but each row costs four times as much once the data have left the caches."""
    return 1e-8 * n * np.interp(np.log2(n), [16, 20], [1, 4])


@pytest.mark.parametrize(
    ("seconds", "exponent", "status"),
    [
        (lambda n: 1e-3, 0, "passed"),
        (lambda n: 1e-6 * n, 0, "failed"),
        (lambda n: 1e-3 + 1e-6 * n, 1, "passed"),
        (lambda n: 1e-7 * n * np.log(n), 1, "passed"),
        (through_caches, 1, "passed"),
        (lambda n: 1e-8 * n**1.5, 1, "failed"),
        (lambda n: 1e-8 * n**2, 1, "failed"),
        (lambda n: 1e-8 * n**2, 2, "passed"),
        (lambda n: 0.2 + 1e-8 * n**2, 1, "failed"),
        (lambda n: 1e-5 * n + 1e-8 * n**2, 1, "failed"),
    ],
)
def test_growth_of_time(seconds, exponent, status, taking, judged):
    assert judged(taking(seconds), mc.runtime(exponent), status).picture.series


def test_other_load_on_the_machine_does_not_count(taking, judged):
    judged(taking(lambda n: 1e-6 * n, share=0.1, waiting=lambda n: 1e-10 * n**2), mc.runtime(1), "passed")


def test_a_fit_that_waits_is_judged_by_the_clock(taking, judged):
    judged(taking(lambda n: 1e-5, waiting=lambda n: 1e-8 * n**2), mc.runtime(1), "failed")


def test_growth_hidden_by_a_fixed_cost_does_not_pass(taking, judged):
    judged(taking(lambda n: 0.2 + 1e-8 * n**2, max_n=1600), mc.runtime(1), "inconclusive", "fixed cost")


def test_a_fit_that_gives_up_on_large_data_is_not_fast(normal, judged):
    judged(normal(lambda x: x.mean() if len(x) < 500 else np.nan), mc.runtime(1), "failed", "at n = 800")


def pairwise(x):
    return np.abs(x[:, None] - x).mean()


def native(power):
    """It takes memory that Python's allocator never sees."""

    def fit(x):
        with mmap.mmap(-1, 8 * len(x) ** power) as block:
            block[::4096] = b"1" * len(range(0, len(block), 4096))
        return x.mean()

    return fit


@pytest.mark.parametrize(
    ("fit", "exponent", "status"),
    [
        (np.mean, 0, "passed"),
        (np.median, 0, "failed"),
        (np.median, 1, "passed"),
        (pairwise, 1, "failed"),
        (pairwise, 2, "passed"),
        (native(1), 1, "passed"),
        (native(2), 1, "failed"),
    ],
)
def test_growth_of_memory(fit, exponent, status, normal, judged):
    judged(normal(fit), mc.memory(exponent), status)


def test_memory_does_not_pass_while_blind(normal, judged, monkeypatch):
    judged(normal(native(2), n=4, max_n=64), mc.memory(1), "inconclusive")
    judged(
        normal(lambda x: time.sleep(0.02) or 1.0, max_n=25_600),
        mc.memory(1),
        "inconclusive",
        "other processes",
    )
    monkeypatch.setattr(cost, "resident_probe", lambda: None)
    judged(normal(), mc.memory(1), "inconclusive", "psutil")


def test_memory_is_polled_where_the_kernel_keeps_no_peak(normal, judged, monkeypatch):
    monkeypatch.setattr(cost, "resident_probe", lambda: probes._polled_peak)

    def fit(x):
        block = mmap.mmap(-1, 8 * len(x) ** 2)
        block[::4096] = b"1" * len(range(0, len(block), 4096))
        return block  # still held when the gauge is read, so that no poll has to catch it

    judged(normal(fit), mc.memory(1), "failed", "whole process")


def test_memory_stops_before_it_would_fill_the_machine(normal, judged, monkeypatch):
    monkeypatch.setattr(cost, "_MOST_MEGABYTES", 20)
    judged(normal(pairwise, n=1000), mc.memory(1), "inconclusive", "start lower")
