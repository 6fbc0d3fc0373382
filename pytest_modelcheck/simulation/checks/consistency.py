"""Does the estimate converge to the truth?"""

from dataclasses import dataclass

import numpy as np

from ...errors import require_number
from ...result import Band, Picture, Result, Status
from ..readings import errors
from ..rule import error_of_mean
from ..sampler import Sample, Sampler
from ..values import Floats
from .bias import LASTING_BIAS
from .ladder import Climb, LadderCheck, Rung
from .sequential import MOST_SHOWN, listed, rounded_up, rules_out

_FIRST_RUNG = 16
_FIRST_COUNT = 128
_LOOKOUT_COUNT = 512  # with the fits on the ladder, enough to meet one that goes wild 1% of the time
_SHARE_OF_ERROR = 1 / 8


@dataclass(frozen=True)
class consistent(LadderCheck):
    """As n grows, the mean absolute error of each estimate falls below `atol`.

    By default that is an eighth of its median error at n. Sizes climb by fours from 16n to 4096n at most.
    """

    atol: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.atol is not None:
            require_number("atol", self.atol, above=0)

    def judge(self, sampler: Sampler, n: int) -> Result:
        sizes = self.ladder(sampler.study, n, _FIRST_RUNG)
        start = sampler.sample(n, self.replicates or _FIRST_COUNT, errors)
        samples: dict[int, Sample] = {}

        def losses(size: int, count: int) -> Floats:
            samples[size] = sampler.sample(size, count, errors)
            return np.abs(samples[size].values)

        def lookout() -> Rung:
            return Rung.of(n, np.abs(sampler.sample(n, _LOOKOUT_COUNT, errors).values))

        climb = Climb(sampler, losses, self._target(start.values), self.replicates, lookout)
        sampler.so_far = lambda: self._result(climb, start.names, samples)
        climb.run(sizes, _FIRST_COUNT)
        return self._result(climb, start.names, samples, capped=sizes[-1] < 4096 * n)

    def _target(self, start: Floats) -> Floats:
        if self.atol is not None:
            return np.full(start.shape[1], float(self.atol))
        median = np.median(np.abs(start), axis=0)
        # A discrete estimate may be exact in most fits, or in all.
        typical = np.where(median > 0, median, np.abs(start).mean(axis=0))
        return np.asarray(np.maximum(_SHARE_OF_ERROR * typical, np.finfo(float).tiny))

    def _result(
        self, climb: Climb, names: tuple[str, ...], samples: dict[int, Sample], capped: bool = False
    ) -> Result:
        if not climb.rungs:
            return Result(Status.inconclusive, "")
        column, last = climb.column, climb.rungs[-1]
        name, target, replicates = names[column], climb.target[column], samples[last.n].replicates
        truths = np.unique(() if replicates.truth is None else replicates.truth[:, replicates.names.index(name)])
        truth = f"{truths[0]:.6g}" if np.isfinite(truths).sum() == 1 else "the truth"
        steps = ", ".join(f"{rung.mean[column]:.3g} at n = {rung.n:,}" for rung in climb.rungs[-3:])
        evidence = f"mean absolute error of {name}: {steps}; the target is {target:.3g}"
        if climb.status is Status.passed:
            lines = [
                f"{listed(names)} converge{'s' * (len(names) == 1)}: by n = {last.n:,} the mean absolute error "
                f"of {name} is below {climb.bound[column]:.3g}",
                evidence,
                *([rules_out(self.replicates)] if self.replicates else []),
            ]
        elif climb.status is Status.failed:
            lines = [f"{name} does not converge to {truth}", *_diagnosis(climb, samples), evidence]
            lines.append(climb.sampler.replay_line(last.n, 0))
        else:
            lines = [f"cannot tell whether {name} converges to {truth}", evidence]
            if last.wildest[column]:
                lines.append(f"some fits go wild: one is off by {last.wildest[column]:.3g} at n = {last.n:,}")
            else:
                reach = rounded_up(float(climb.upper[~climb.passed].max()))
                lines.append(f"atol={reach} could be shown at n = {last.n:,}")
            if capped:
                lines.append("the ladder ends early: an error that falls as 1/√n needs sizes up to 256n")
        shown = sorted({column, *range(min(len(names), MOST_SHOWN - 1))})
        series = [climb.series(names[k], k) for k in shown]
        band = Band(f"target for {name}", 0, float(target))
        by_name = {
            each: {"value": float(last.mean[k]), "target": float(climb.target[k])} for k, each in enumerate(names)
        }
        return Result(
            climb.status,
            "\n".join(lines),
            picture=Picture("n", "mean absolute error", series, [band], x_scale="log", y_scale="log"),
            details={"sizes": [rung.n for rung in climb.rungs], "parameters": by_name},
        )


def _diagnosis(climb: Climb, samples: dict[int, Sample]) -> list[str]:
    last = climb.rungs[-1]
    columns = {rung.n: samples[rung.n].values[:, climb.column] for rung in (climb.earlier or last, last)}
    means = [f"{e.mean():+.3g} ± {error_of_mean(e):.2g} at n = {n:,}" for n, e in columns.items()]
    if abs(columns[last.n].mean()) > columns[last.n].std():
        cause = f"a bias stays however large n is: {LASTING_BIAS}"
    else:
        cause = "the estimates stay scattered: look for rows that go unused, or a parameter the data cannot identify"
    return [f"mean error {' and '.join(means)}", cause]
