"""Refuse a `simulate` whose replicates would not be independent, repeatable samples of size n."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ...errors import DeclarationError
from ..data.simulator import Simulator
from ..streams import Stream, generator, seed_globals
from .job import Job, isolated
from .records import Replicates

_USE_RNG = "Draw every random number from the rng that simulate is given."


def validated(job: Job, n: int) -> Job:
    """The job, set to copy its data if it must, once `simulate` has been seen to behave."""
    with isolated():
        first = job.draw(n, 0)
        if first is None:
            raise DeclarationError("simulate returned None. Return the data set that fit takes.")
        if type(job.study.simulate) is Simulator:
            _require_signal(job.study.simulate, first[0])
        before = fingerprint(first)
        again = job.draw(n, 0)
        if before is not None:
            if fingerprint(again) != before:
                raise DeclarationError(
                    "simulate gives different data from the same rng, so no replicate could be repeated: it "
                    f"draws from a generator of its own, or keeps state. {_USE_RNG}"
                )
            _require_variation(job, n, before)
            if job.study.max_n is None or 2 * n <= job.study.max_n:
                require_growth(job, n, 2 * n)
        pairs = zip(arrays_in(first), arrays_in(again), strict=False)
        return replace(job, copies_data=any(np.may_share_memory(a, b) for a, b in pairs))


def _require_signal(simulator: Simulator, X: Any) -> None:
    """Refuse a Simulator whose y is not noise around a mean that its features settle."""
    mean = simulator.mean(X)
    if not np.allclose(mean, simulator.mean(X), rtol=1e-5, atol=1e-5 * np.abs(mean).max()):
        raise DeclarationError(
            "The Simulator's model gives different means for the same features: it is random, or keeps "
            "state. Have it return the mean alone, and put what is random in noise=."
        )
    if not callable(simulator.noise):
        return

    def ignores_mean(seed: int) -> bool:
        prints = []
        for means in (mean, mean[::-1], mean / 2):
            seed_globals(seed, 0, 0)
            with suppress(Exception):  # means that it refuses are means that it has read
                prints.append(fingerprint(simulator.add_noise(np.random.default_rng(seed), means.copy())))
        return len(prints) == 3 and len(set(prints)) == 1 and None not in prints

    if mean.any() and all(map(ignores_mean, range(100))):
        raise DeclarationError(
            "noise(rng, mean) ignores the mean, so y would not depend on the model. Return the response "
            "itself, as in mean + rng.standard_t(5, mean.shape)."
        )


def _require_variation(job: Job, n: int, first: bytes) -> None:
    rng = generator(job.seed, Stream.data, n, 1)
    unused = rng.bit_generator.state
    if fingerprint(job.draw(n, 1, rng)) != first:
        return
    tries = 30 if rng.bit_generator.state == unused else 1000  # data with rare events are often all zeros
    if all(fingerprint(job.draw(n, replicate)) == first for replicate in range(2, tries)):
        raise DeclarationError(
            f"simulate gives identical data in every replicate: it seeds itself, or draws nothing. {_USE_RNG}"
        )


def require_growth(job: Job, small: int, large: int) -> None:
    """Refuse a `simulate` that gives the same data at two sizes from the same random numbers."""

    def same(replicate: int) -> bool:
        prints = []
        for n in (small, large):
            seed_globals(job.seed, 0, replicate)
            with suppress(Exception):  # a size that it refuses is a size that it has noticed
                prints.append(
                    fingerprint(job.study.simulate(generator(job.seed, Stream.data, 0, replicate), n))
                )
        return len(prints) == 2 and prints[0] is not None and prints[0] == prints[1]

    with isolated():
        if all(same(replicate) for replicate in range(30)):
            raise DeclarationError(
                f"simulate ignores n: it gives the same data for n = {small:,} and n = {large:,}. Make the "
                "size of the data follow n, or state the largest size with Study(..., n=..., max_n=...)."
            )


def require_distinct(job: Job, replicates: Replicates) -> None:
    """Refuse continuous data that repeat, as they do when `simulate` picks among a few seeds."""
    results = replicates.estimate if replicates.estimate is not None else replicates.pvalue
    if results is None or not replicates.ok.all():
        return
    rows: dict[bytes, list[int]] = {}
    for index, row in zip(replicates.indices, results, strict=True):
        rows.setdefault(row.tobytes(), []).append(index)
    if not 1 < len(rows) <= 0.6 * len(replicates):
        return
    twins, *others = sorted(rows.values(), key=len, reverse=True)
    with isolated():
        one, twin, *rest = (job.draw(replicates.n, i) for i in [*twins[:2], *(o[0] for o in others[:8])])
    own = _fractions(one)
    # Discrete data, and windows on one real series, repeat by right. Their values recur in other replicates.
    fresh = np.setdiff1d(own, np.concatenate([_fractions(data) for data in rest]))
    if fresh.size >= max(5, 0.4 * own.size) and fingerprint(one) == fingerprint(twin):
        raise DeclarationError(
            f"simulate gives identical data in replicates {twins[0]} and {twins[1]}, and only {len(rows)} "
            f"distinct results in {len(replicates)}: it seeds itself from a few values. {_USE_RNG}"
        )


def _fractions(data: Any) -> np.ndarray[Any, Any]:
    numbers = np.concatenate([np.zeros(0), *(a.ravel() for a in arrays_in(data) if a.dtype.kind == "f")])
    return np.unique(numbers[numbers != np.round(numbers)])


def fingerprint(data: Any) -> bytes | None:
    """A digest of the contents of a data set, or None if they cannot be seen."""
    digest, seen = hashlib.sha1(usedforsecurity=False), False
    for array in arrays_in(data):
        seen = True
        if array.dtype.kind == "O":
            digest.update(repr([item for item in array.flat if isinstance(item, str | int | float)]).encode())
        else:
            digest.update(array.tobytes())
    return digest.digest() if seen and not any(part is None for part in _parts(data)) else None


def arrays_in(data: Any) -> Iterator[np.ndarray[Any, Any]]:
    return (part for part in _parts(data) if part is not None)


def _parts(data: Any, depth: int = 6) -> Iterator[np.ndarray[Any, Any] | None]:
    """The arrays inside a data set, with None for each part that is opaque."""
    if data is None:
        return
    if hasattr(data, "columns") and hasattr(data, "to_numpy"):
        yield from (data[name].to_numpy() for name in data.columns)
    elif hasattr(data, "detach"):
        yield np.asarray(data.detach().cpu().double() if data.is_floating_point() else data.cpu())
    elif (
        hasattr(data, "__array__")
        or isinstance(data, float | int | complex | str | range)
        or _is_numbers(data)
    ):
        yield np.asarray(data)
    elif depth and isinstance(data, Mapping | tuple | list):
        for item in data.values() if isinstance(data, Mapping) else data:
            yield from _parts(item, depth - 1)
    elif depth and hasattr(data, "__dict__") and not callable(data):
        yield from _parts(vars(data), depth - 1)
    else:
        yield None


def _is_numbers(data: Any) -> bool:
    return isinstance(data, list) and all(isinstance(item, float | int) for item in data)
