"""Refuse a study whose data are not independent, repeatable samples of size n, or whose fit is misused."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ...errors import DeclarationError
from ..data.contents import arrays_in, fingerprint
from ..streams import Stream, generator, seed_globals
from .isolation import isolated
from .job import Job
from .records import Record, Replicates

ENOUGH_USAGE_ERRORS = 8  # in a row, from the first fit on: chance in the data would not explain so many
_USE_RNG = "Draw every random number from the rng that simulate is given."


def validated(job: Job, n: int) -> Job:
    """The job, set to copy its data if it must, once `simulate` has been seen to behave."""
    with isolated():
        first = job.draw(n, 0)
        if first is None:
            raise DeclarationError("simulate returned None. Return the data set that fit takes.")
        if validate := job.study_at(n, 0).known.validate:
            validate(first)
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
        prints, study = [], job.study_at(small, replicate)
        for n in (small, large):
            seed_globals(job.seed, 0, replicate)
            with suppress(Exception):  # a size that it refuses is a size that it has noticed
                prints.append(fingerprint(study.simulate(generator(job.seed, Stream.data, 0, replicate), n)))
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


def refuse_usage_errors(
    records: Sequence[Record], enough: int = ENOUGH_USAGE_ERRORS, role: str = "fit"
) -> None:
    """A `TypeError`, a `NameError` or an unreadable output in each of the first fits is no finding."""
    if len(records) >= enough and all(record.is_usage_error for record in records[:enough]):
        failure = records[0].failure or ""
        if not failure.startswith("raised "):
            raise DeclarationError(failure if role == "fit" else f"In the {role}: {failure}")
        raise DeclarationError(
            f"{role} {failure}, and fails so in every replicate. It gets what simulate returns: as one "
            "argument, or unpacked if that is a tuple and it requires several."
        )
