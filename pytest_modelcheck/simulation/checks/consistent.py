"""Does the estimate converge to the truth?"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ...errors import require_number
from ...result import Band, Picture, Result, Status
from ..decision.ladder import Climb, Rung
from ..decision.rule import WILD_FITS
from ..engine.measurements import errors
from ..engine.sampler import Sample, Sampler, Workload
from ..values import Floats
from .diagnosis import cause_of_lasting_bias, fit_to_look_at, mean_errors, solver_noise, wild_fit
from .ladder import LadderCheck
from .wording import MOST_SHOWN, listed, rounded_up, rules_out

_FIRST_RUNG = 16
_FIRST_COUNT = 128
_SHARE_OF_ERROR = 1 / 8


@dataclass(frozen=True)
class consistent(LadderCheck):
    """As n grows, the mean absolute error of each estimate falls below `atol`.

    By default that is an eighth of its median error at n. Sizes climb by fours from 16n to 4096n at most.

    Parameters
    ----------
    atol : float, optional
        An error that is small enough, in the estimate's own unit.
    n : int, optional
        The size from which larger ones are reckoned, in place of the study's.
    parameters : str, int or a list of them, optional
        The parameters to judge: labels such as "beta[1]", names of whole arrays, or places. By default, all.
    sizes : list of int, optional
        The sizes to climb through, in place of the default ladder.
    replicates : int, optional
        The fits at each size, for a costly fit. By default the check takes as many as its verdict needs.

    Examples
    --------
    >>> def normal(rng, n):
    ...     return rng.normal(size=n)
    >>> print(mc.run(mc.Study(normal, np.var, truth=1), mc.consistent())[0].status)
    passed
    >>> print(mc.run(mc.Study(normal, lambda x: 0.9 * x.var(), truth=1), mc.consistent())[0].status)
    failed
    """

    atol: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.atol is not None:
            require_number("atol", self.atol, above=0)

    @property
    def workload(self) -> Workload:
        least = super().workload
        return least if self.replicates else replace(least, fits=WILD_FITS + _FIRST_COUNT)

    def judge(self, sampler: Sampler, n: int) -> Result:
        sizes = self.ladder(sampler, n, _FIRST_RUNG)
        start = sampler.sample(n, self.replicates or _FIRST_COUNT, errors)
        samples: dict[int, Sample] = {}

        def losses(size: int, count: int) -> Floats:
            samples[size] = sampler.sample(size, count, errors)
            return np.abs(samples[size].values)

        @cache
        def lookout() -> Rung:
            return Rung.of(n, np.abs(sampler.sample(n, WILD_FITS, errors).values))

        climb = Climb(lambda: sampler.fits, losses, self._target(start.values), self.replicates, lookout)
        sampler.so_far = lambda: self._result(sampler, climb, start.names, samples)
        climb.run(sizes, _FIRST_COUNT)
        return self._result(sampler, climb, start.names, samples, capped=sizes[-1] < 4096 * n)

    def _target(self, start: Floats) -> Floats:
        if self.atol is not None:
            return np.full(start.shape[1], float(self.atol))
        median = np.median(np.abs(start), axis=0)
        # A discrete estimate may be exact in most fits, or in all.
        typical = np.where(median > 0, median, np.abs(start).mean(axis=0))
        return np.asarray(np.maximum(_SHARE_OF_ERROR * typical, np.finfo(float).tiny))

    def _result(
        self,
        sampler: Sampler,
        climb: Climb,
        names: tuple[str, ...],
        samples: dict[int, Sample],
        capped: bool = False,
    ) -> Result:
        if not climb.rungs:
            return Result(Status.inconclusive, "")
        column, last = climb.column, climb.rungs[-1]
        name, target = names[column], climb.target[column]
        truths = np.unique(samples[last.n].truth[:, column])
        truth = f"{truths[0]:.6g}" if truths.size == 1 else "the truth"
        steps = ", ".join(f"{rung.mean[column]:.3g} at n = {rung.n:,}" for rung in climb.rungs[-3:])
        evidence = f"mean absolute error of {name}: {steps}; the target is {target:.3g}"
        if climb.status is Status.passed:
            verb = "converges" if len(names) == 1 else "converge"
            lines = [
                f"{listed(names)} {verb}: by n = {last.n:,} the mean "
                f"absolute error of {name} is below {climb.bound[column]:.3g}",
                evidence,
                *_caveats(climb, samples),
                *([rules_out(self.replicates)] if self.replicates else []),
            ]
        elif climb.status is Status.failed:
            lines = [f"{name} does not converge to {truth}", evidence, *_diagnosis(sampler, climb, samples)]
        else:
            lines = [f"cannot tell whether {name} converges to {truth}", evidence]
            if wild_fit(samples[last.n], column) is not None:
                lines += fit_to_look_at(sampler, samples[last.n], column)
            else:
                reach = rounded_up(float(climb.upper[~climb.passed].max()))
                lines.append(f"atol={reach} could be shown at n = {last.n:,}")
            if capped:
                lines.append("the ladder ends early: an error that falls as 1/√n needs sizes up to 256n")
        shown = sorted({column, *range(min(len(names), MOST_SHOWN - 1))})
        series = [climb.series(names[k], k, unit=climb.target[k]) for k in shown]
        label, band = "mean absolute error over its target", Band("allowed", 0, 1)
        by_name = {
            each: {"value": float(last.mean[k]), "target": float(climb.target[k])}
            for k, each in enumerate(names)
        }
        return Result(
            climb.status,
            "\n".join(lines),
            picture=Picture("n", label, series, [band], x_scale="log", y_scale="log"),
            details={"sizes": [rung.n for rung in climb.rungs], "parameters": by_name},
        )


def _caveats(climb: Climb, samples: dict[int, Sample]) -> list[str]:
    """What a pass has seen that the user may not expect."""
    last, column = samples[climb.rungs[-1].n], climb.column
    if not any(rung.mean[column] for rung in climb.rungs):
        return ["every fit gave the truth exactly: make sure that it does not start there and stay"]
    if abs(last.values[:, column].mean()) > 2 * last.values[:, column].std():
        return ["what is left is mostly bias, and may stay: a lower atol= would tell"]
    return []


def _diagnosis(sampler: Sampler, climb: Climb, samples: dict[int, Sample]) -> list[str]:
    last, column = samples[climb.rungs[-1].n], climb.column
    error = last.values[:, column]
    lines = [mean_errors(column, [samples[(climb.earlier or climb.rungs[-1]).n], last])]
    if abs(error.mean()) > error.std():
        lines.append(f"a bias stays however large n is: {cause_of_lasting_bias(last, column)}")
    elif wild_fit(last, column) is None:
        lines.append("the estimates stay scattered: look for unused rows, or a parameter not identified")
    return lines + solver_noise(last, column) + fit_to_look_at(sampler, last, column)
