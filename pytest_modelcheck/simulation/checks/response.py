"""Does a fit follow its data? It is run on disturbed data, to tell an exact fit from one that never moves."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ...errors import DeclarationError
from ...result import Result, Status
from ..data.cells import columns_of, with_columns
from ..engine.measurements import Reader, estimates, places, truths
from ..engine.sampler import PLAIN, FitFailed, Sample, Sampler, Stop
from ..engine.store import Arm
from ..values import Flags, Floats
from .wording import listed

_PROBES = (4, 32)  # disturbed fits; a discrete estimate, such as a maximum, moves in only some of them
# An error is a solver's if it is this small beside the truth, and also beside the estimate's response to
# its data. The first alone would forgive any error in a timestamp.
_OF_TRUTH, _OF_RESPONSE = 1e-5, 1e-3


def disturbed(rng: np.random.Generator, data: Any) -> Any:
    """The data with each number moved towards one end of its column, so that it stays a possible value."""
    columns = {path: column for path, column in columns_of(data).items() if column.dtype.kind in "biuf"}
    return with_columns(data, {path: _moved(rng, column) for path, column in columns.items() if column.size})


def _moved(rng: np.random.Generator, column: Any) -> Any:
    values = column.astype(float)
    low, high = np.nanmin(values), np.nanmax(values)
    end = rng.choice([low, high]) if low < high else float(low == 0) or low / 2
    moved = values + rng.uniform(rng.choice([0, 0.5]), 1, len(values)) * (end - values)
    return (moved if column.dtype.kind == "f" else moved.round()).astype(column.dtype)


def response(
    sampler: Sampler, n: int, names: Sequence[str], read: Reader = estimates, arm: Arm = PLAIN
) -> Floats:
    """The furthest that each of `names` moves when the data are disturbed. A failed fit is no move."""
    moves = np.zeros(len(names))
    for count in _PROBES:
        with suppress(DeclarationError, FitFailed, KeyError):
            arms = arm, replace(arm, contamination=disturbed, probe=True)
            both = (read(sampler.replicates(n, count, each)) for each in arms)
            before, after = (each.values[:, places(names, each.names)] for each in both)
            moves = np.nan_to_num(np.abs(after - before), posinf=0).max(axis=0)
        if moves.all():
            break
    return moves


def within_solver_tolerance(sampler: Sampler, sample: Sample, sizes: Floats) -> Flags:
    """Which errors of these sizes are only what an iterative solver leaves. `sample` is of the fits at n."""
    fits = sample.replicates
    scale = np.abs(truths(fits)[sample.ok.argmax(), places(sample.names, fits.names)])
    scale = np.where(scale > 0, scale, scale[scale > 0].min(initial=1))
    small = (sizes > 0) & (sizes <= _OF_TRUTH * scale)
    if small.any():
        names = [sample.names[column] for column in np.flatnonzero(small)]
        small[small] = sizes[small] <= _OF_RESPONSE * response(sampler, fits.n, names)
    return np.asarray(small)


def require_response(
    sampler: Sampler, n: int, count: int, names: Sequence[str], read: Reader = estimates, arm: Arm = PLAIN
) -> None:
    """Withhold a pass from a parameter that is the same in `count` fits, and on disturbed data too."""
    if not names:
        return
    seen = read(replicates := sampler.replicates(n, count, arm))
    first = seen.values[replicates.ok.argmax()]
    constant = ~(np.fmax.reduce(seen.values) > np.fmin.reduce(seen.values))
    # A constant cannot be right at every truth of a range.
    judged = set(names) - set(dict(sampler.study.point))
    suspects = [name for name, same in zip(seen.names, constant, strict=True) if same and name in judged]
    if not suspects:
        return
    stuck = response(sampler, n, suspects, read, arm) == 0
    values = first[places(suspects, seen.names)]
    if not (constant.all() and stuck.all()):
        stuck &= values != 0  # a fit that moves may still select a parameter out, as a lasso does
    if stuck.any():
        finding = f"{listed([suspects[k] for k in np.flatnonzero(stuck)])} is {values[stuck][0]:.6g}"
        raise ignores_its_data(f"{finding} in every fit")


def ignores_its_data(finding: str) -> Stop:
    lines = [
        f"{finding}, and on disturbed data too, so this check could not have failed",
        "look for a fit that returns its start: start it elsewhere, or give a range of truths with mc.inside",
        "if a parameter is held fixed, leave it out with parameters=",
    ]
    return Stop(Result(Status.inconclusive, "\n".join(lines)))
