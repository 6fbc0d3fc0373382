"""Measure the time and the memory that one call takes."""

import ctypes
import gc
import re
import threading
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

MemoryProbe = Callable[[], AbstractContextManager[Callable[[], int]]]


def seconds_of(work: Callable[[], object]) -> tuple[float, float]:
    """CPU time, and time on the clock."""
    collecting = gc.isenabled()
    gc.disable()  # a collection costs what the whole process holds, not what this call does
    try:
        cpu, clock = time.process_time(), time.perf_counter()
        work()
        return time.process_time() - cpu, time.perf_counter() - clock
    finally:
        if collecting:
            gc.enable()


def mostly_waits(cpu: float, clock: float) -> bool:
    """Whether a call with these times was idle, and not just held up by other load on the machine."""
    return cpu < 0.3 * clock and cpu < 0.3 * clock * _cpu_share()


def _cpu_share() -> float:
    """The share of a core that a busy loop gets just now."""
    cpu, clock = time.process_time(), time.perf_counter()
    while time.process_time() - cpu < 0.03:
        pass
    return (time.process_time() - cpu) / (time.perf_counter() - clock)


def peak_of(probe: MemoryProbe, work: Callable[[], object]) -> float:
    """In megabytes."""
    with probe() as peak:
        work()
        return peak() / 2**20


@contextmanager
def traced_peak() -> Iterator[Callable[[], int]]:
    """The peak of new Python objects and numpy buffers, in bytes."""
    was_tracing = tracemalloc.is_tracing()
    if not was_tracing:
        tracemalloc.start()
    try:
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        yield lambda: tracemalloc.get_traced_memory()[1] - before
    finally:
        if not was_tracing:
            tracemalloc.stop()


def resident_probe() -> MemoryProbe | None:
    """A probe of the growth of the whole process, which sees native code too, if this system has one."""
    with suppress(OSError, TypeError), _kernel_peak() as peak:
        peak()
        return _kernel_peak
    return _polled_peak if find_spec("psutil") else None


@contextmanager
def _kernel_peak() -> Iterator[Callable[[], int]]:
    _release_free_memory()
    Path("/proc/self/clear_refs").write_text("5")  # Linux: start the high-water mark afresh
    before = _status("VmRSS")
    yield lambda: _status("VmHWM") - before


def _status(name: str) -> int:
    found = re.search(rf"{name}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    if found is None:
        raise OSError(f"the kernel does not report {name}")
    return 1024 * int(found[1])


@contextmanager
def _polled_peak() -> Iterator[Callable[[], int]]:
    process, done = import_module("psutil").Process(), threading.Event()
    _release_free_memory()
    before = peak = int(process.memory_info().rss)

    def poll() -> None:
        nonlocal peak
        while not done.wait(0.0005):
            peak = max(peak, process.memory_info().rss)

    threading.Thread(target=poll, daemon=True).start()
    try:
        yield lambda: max(peak, int(process.memory_info().rss)) - before
    finally:
        done.set()


def _release_free_memory() -> None:
    """Memory that the allocator has kept would be used again without the process growing."""
    with suppress(OSError, AttributeError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)
