"""A way to make data with a known truth, and a way to fit it."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..check import Settings
from .declaration import StudyDeclaration
from .engine.isolation import isolated
from .engine.job import Contamination, Job
from .engine.replay import data_of, replay_of
from .experiments.experiment import Experiment
from .experiments.grid import scenarios_of
from .experiments.runs import run_scenarios


class Study(StudyDeclaration):
    """A way to make data with a known truth, and a way to fit it: the subject of the checks by simulation.

    Parameters
    ----------
    simulate : callable
        `simulate(rng, n)` returns one data set of size n, drawn from the numpy Generator `rng`. A
        `Simulator`, `mc.resample(table)` or a frozen scipy distribution also serves. Further arguments get
        the values of their names in `truth`.
    fit : callable or estimator
        A function of the data, or a scikit-learn estimator. A tuple of data is unpacked if the function
        takes several arguments. It returns numbers, a `Fit`, or a library's own result.
    truth : number, array, dict or callable, optional
        What the fit estimates, or a function of the data that gives it. A `Simulator` brings its own. An
        entry of a dict may be a range (`mc.inside`, `mc.integers`, `mc.one_of`), at every value of which a
        claim must hold, or a frozen scipy distribution: a prior, drawn for each replicate.
    n : int, optional
        The size at which finite-sample claims are judged, and at which ladders of sizes start. By default
        100, or the rows of a fixed design.
    max_n : int, optional
        The largest size that a check may ask for.
    max_failure_rate : float, default 0
        The share of fits that may raise or give no finite estimate. At 0, one failed fit fails a check.
    up_to : {"order", "sign", "rotation"}, tuple or dict, optional
        What is arbitrary about the components of an estimate. They are aligned with the truth first, all
        parameters together. A dict says it for each parameter, and leaves the others as they are.

    Examples
    --------
    >>> study = mc.Study(lambda rng, n: rng.normal(3, 1, n), np.mean, truth=3)
    >>> bool(mc.run(study, mc.unbiased(0.5)))
    True
    >>> study.data(5, replicate=0).shape
    (5,)
    """

    def data(
        self,
        n: int,
        replicate: int,
        seed: int = 0,
        *,
        truth: Mapping[str, Any] | None = None,
        contamination: Contamination | None = None,
    ) -> Any:
        """The data set of one replicate, just as its fit got it.

        Parameters
        ----------
        n, replicate, seed : int
            Which replicate, as in the `witness` of a result: `study.data(**result.witness)`.
        truth : dict, optional
            The value of each range, as in the `witness`. Priors are drawn as they were.
        contamination : callable, optional
            The contamination that the check applied, if any.
        """
        return data_of(self.at(truth or {}), n, replicate, seed, contamination)

    def replay(
        self,
        n: int,
        replicate: int,
        seed: int = 0,
        *,
        truth: Mapping[str, Any] | None = None,
        contamination: Contamination | None = None,
    ) -> Any:
        """Fit one replicate again in this process, to return or raise what the fit does.

        Parameters
        ----------
        n, replicate, seed : int
            Which replicate, as in the `witness` of a result: `study.replay(**result.witness)`.
        truth : dict, optional
            The value of each range, as in the `witness`. Priors are drawn as they were.
        contamination : callable, optional
            The contamination that the check applied, if any.
        """
        return replay_of(self.at(truth or {}), n, replicate, seed, contamination)

    def run(
        self,
        *,
        sizes: Sequence[int] | None = None,
        replicates: int,
        seed: int = 0,
        workers: int | None = None,
    ) -> Experiment:
        """Every replicate as a table. It asserts nothing.

        Parameters
        ----------
        sizes : sequence of int, optional
            The sizes of the data sets. By default, the study's `n`.
        replicates : int
            The number of data sets at each size.
        seed : int, default 0
            The same seed gives the same data as in the checks.
        workers : int, optional
            The number of processes. By default they start once they would save time.
        """
        return run_scenarios(scenarios_of(self, {}, sizes), replicates, Settings(seed=seed, workers=workers))

    def only_predicts(self) -> bool:
        if self.truth is None:
            return self.known.teacher is not None
        with isolated():
            record = Job(self, copies_data=True).run(self.n, 0)
        return record.predicts and record.estimate is None
