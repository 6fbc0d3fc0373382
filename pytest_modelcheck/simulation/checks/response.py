"""Does a fit follow its data? It is run on disturbed data, to tell an exact fit from one that never moves."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...errors import DeclarationError
from ...result import Result, Status
from ..data.cells import columns_of, with_columns
from ..declaration import StudyDeclaration
from ..engine.measurements import Reader, estimates, places, truths
from ..engine.sampler import PLAIN, FitFailed, Sample, Sampler, Stop
from ..engine.store import Arm
from ..values import Flags, Floats

_PROBES = (4, 32)  # disturbed fits; a discrete estimate, such as a maximum, moves in only some of them
_SHARE_MIXED = 0.4  # of the disturbed data sets
_REDRAWS = (2,)  # fits on other data of the study; an estimate that stays put is then tried on disturbed data
# An error is a solver's if it is this small beside the truth, and also beside the estimate's response to
# its data. The first alone would forgive any error in a timestamp.
_OF_TRUTH, _OF_RESPONSE = 1e-5, 1e-4


def disturbed(rng: np.random.Generator, data: Any) -> Any:
    """The data with each number moved towards one end of a column, and labels made more alike."""
    columns = {path: column for path, column in columns_of(data).items() if column.size}
    numeric = [column for column in columns.values() if column.dtype.kind in "biuf"]
    # A column's own ends keep its values possible. Another's also move a choice between columns.
    mixes = rng.random() < _SHARE_MIXED
    changes = {}
    for path, column in columns.items():
        if column.dtype.kind in "biuf":
            changes[path] = _moved(rng, column, numeric[rng.integers(len(numeric))] if mixes else column)
        elif column.dtype.kind in "OU":
            changes[path] = column.copy()
            changes[path][rng.random(len(column)) < rng.choice([0.5, 1])] = rng.choice(column)
    return with_columns(data, changes)


def _moved(rng: np.random.Generator, column: Any, towards: Any) -> Any:
    values = column.astype(float)
    low, high = float(np.nanmin(towards)), float(np.nanmax(towards))
    end = rng.choice([low, high]) if low < high else float(low == 0) or low / 2
    moved = values + rng.uniform(rng.choice([0, 0.5]), 1, len(values)) * (end - values)
    return (moved if column.dtype.kind == "f" else moved.round()).astype(column.dtype)


@dataclass(frozen=True)
class _Redrawn:
    """A contamination that swaps the data for another data set of the study."""

    study: StudyDeclaration
    n: int

    def __call__(self, rng: np.random.Generator, data: Any) -> Any:
        return self.study.drawn(rng).simulate(rng, self.n)


def response(
    sampler: Sampler, n: int, names: Sequence[str], read: Reader = estimates, arm: Arm = PLAIN
) -> Floats:
    """The furthest that each of `names` moves when the data are disturbed. A failed fit is no move."""
    return _moves(sampler, n, names, read, (arm, replace(arm, contamination=disturbed, probe=True)), _PROBES)


def moves_with_other_data(
    sampler: Sampler, n: int, names: Sequence[str], read: Reader = estimates, arm: Arm = PLAIN
) -> Flags:
    """The fit gets the same random numbers of its own each time, so only the data can move it."""
    redrawn = replace(arm, contamination=_Redrawn(sampler.study, n), probe=True)
    return _moves(sampler, n, names, read, (arm, redrawn), _REDRAWS) > 0


def _moves(
    sampler: Sampler, n: int, names: Sequence[str], read: Reader, arms: Sequence[Arm], counts: Sequence[int]
) -> Floats:
    moves = np.zeros(len(names))
    for count in counts:
        with suppress(DeclarationError, FitFailed, KeyError):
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
    """Withhold a pass from a parameter that the data do not move, in `count` fits or when disturbed."""
    if not names:
        return
    seen = read(fits := sampler.replicates(n, count, arm))
    first = dict(zip(seen.names, seen.values[fits.ok.argmax()].tolist(), strict=True))
    constant = still = ~(np.fmax.reduce(seen.values) > np.fmin.reduce(seen.values))
    may_be_a_sampler = sampler.study.estimator.wants_rng or fits.first.low is not None
    if may_be_a_sampler and not constant.all():
        # A sampler that never reads its data varies all the same.
        still = constant | ~moves_with_other_data(sampler, n, seen.names, read, arm)
    # No constant is exactly the truth at every truth of a range.
    judged = set(names) - {name for name, truth in sampler.study.point if first.get(name) == truth}
    suspects = [name for name, is_still in zip(seen.names, still, strict=True) if is_still and name in judged]
    if not suspects:
        return
    moves = response(sampler, n, suspects, read, arm)
    stuck = [name for name, move in zip(suspects, moves, strict=True) if not move]
    if not still.all() or moves.any():
        # A fit that moves may still select a parameter out, as a lasso does.
        stuck = [name for name in stuck if first[name] != 0]
    if stuck and constant[seen.names.index(stuck[0])]:
        raise ignores_its_data(f"{stuck[0]} is {first[stuck[0]]:.6g} in every fit")
    if stuck:
        raise ignores_its_data(f"{stuck[0]} varies only with the fit's own random numbers")


def ignores_its_data(finding: str) -> Stop:
    lines = [
        f"{finding}, and on disturbed data too, so this check could not have failed",
        "look for a fit that returns its start: start it elsewhere, or give a range of truths with mc.inside",
        "if a parameter is held fixed, leave it out with parameters=",
    ]
    return Stop(Result(Status.inconclusive, "\n".join(lines)))
