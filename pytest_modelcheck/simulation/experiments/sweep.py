"""A grid of studies, with every replicate kept."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from ...check import Settings, cache_folder
from ..study import Study
from .experiment import Experiment
from .grid import scenarios_of
from .runs import run_scenarios


def sweep(
    make_study: Study | Callable[..., Study],
    *,
    replicates: int,
    sizes: Sequence[int] | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    cache: str | os.PathLike[str] | None = None,
    **grid: Any,
) -> Experiment:
    """Run a study for every combination of a grid's values, and return every replicate. It asserts nothing.

    Replicate i draws the same random numbers in every scenario of one size, so comparisons are paired.
    Ctrl-C returns what has finished.

    Parameters
    ----------
    make_study : callable or Study
        Gets one value of each axis by name, and returns a `Study`. It may be a `Study` itself if the only
        axes are `fit`, `contamination` and the sizes.
    replicates : int
        The number of data sets in each scenario.
    sizes : sequence of int, optional
        The sizes of the data sets. By default, each study's `n`.
    seed : int, default 0
        The same seed gives the same data as in the checks.
    workers : int, optional
        The number of processes. By default they start once they would save time.
    scheduler : str, optional
        The address of a Dask scheduler, to run the fits on its cluster.
    checkpoint : path, optional
        A file to which replicates go as they finish. The same call resumes from it.
    cache : path, optional
        A folder that keeps replicates, so that an unchanged scenario is not fitted again.
    **grid : list or dict
        The axes: each a list of values, or a dict of them by label. `fit` (rival methods) and
        `contamination` need no argument in `make_study`. With a `Study`, an axis may also name one of the
        ranges of its truth. Any other range is tried at its ends, its middle and a spread between.

    Examples
    --------
    >>> def make_study(df):
    ...     return mc.Study(lambda rng, n: rng.standard_t(df, n), np.mean, truth=0)
    >>> runs = mc.sweep(make_study, replicates=200, df=[2, 30], fit=[np.mean, np.median])
    >>> rmse = runs.summary().where(measure="rmse", df=2)
    >>> rmse["fit"][rmse["value"].argmin()]
    'median'
    """
    settings = Settings(seed=seed, workers=workers, scheduler=scheduler, cache=cache_folder(cache))
    return run_scenarios(scenarios_of(make_study, grid, sizes), replicates, settings, checkpoint)
