"""Does the estimate converge to the truth?"""

from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from ...errors import require_number
from ...result import Band, Picture, Result, Status
from ..decision.ladder import Climb, Rung
from ..decision.lasting_bias import BiasClimb
from ..decision.rule import WILD_FITS, largest_size, rank_scores, unit_of
from ..engine.measurements import errors
from ..engine.sampler import Sample, Sampler
from ..values import Flags, Floats
from .controls import controlled, scores_of
from .diagnosis import (
    advice_on_alignment,
    cause_of_lasting_bias,
    fit_to_look_at,
    mean_errors,
    solver_noise,
    wild_fit,
)
from .ladder import TOP, LadderCheck
from .response import require_response, within_solver_tolerance
from .trend import TREND, truth_may_vary
from .wording import MOST_SHOWN, listed, rounded_up, rules_out

_FIRST_RUNG = 16  # times n
_FIRST_COUNT = 128  # replicates at n and on the first rung, where they are cheap
_GLANCE = 16  # replicates on the first rung, which show a gross bias
_SHARE_OF_ERROR = 1 / 8  # an error that falls as 1/√n gets below it by 256n
_SD_OVER_MEDIAN = 1.48  # of the size of a normal error


@dataclass(frozen=True)
class consistent(LadderCheck):
    """As n grows, the error of each estimate falls, and no bias lasts.

    Sizes climb by fours from 16n to 4096n at most. The mean absolute error must fall below an eighth of the
    median error at n. The bias must then be within 0.4 sd at that size, or be seen to shrink. The result
    states the lasting bias that it rules out.

    Parameters
    ----------
    atol : float, optional
        An error that is small enough, in the estimate's own unit. The mean absolute error must fall below
        it, and a bias within it may last.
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

    typical_fits = WILD_FITS + 2 * _FIRST_COUNT
    atol: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.atol is not None:
            require_number("atol", self.atol, above=0)

    def glance(self, sampler: Sampler, n: int) -> float:
        size = self.ladder(sampler, n, _FIRST_RUNG)[0]
        rung = Rung.of(size, _GLANCE, sampler.sample(size, _GLANCE, errors).values)
        return float(np.nan_to_num(np.abs(rung.bias) / rung.sd).max())

    def judge(self, sampler: Sampler, n: int) -> Result:
        sizes = self.ladder(sampler, n, _FIRST_RUNG)
        start = sampler.sample(n, self.replicates or _FIRST_COUNT, errors)
        climb = self._climb(sampler, start)
        report = _Report(sampler, climb, start.names, self.replicates)
        sampler.so_far = report.result
        climb.run(sizes, _FIRST_COUNT)
        if climb.status is Status.passed:
            require_response(sampler, n, self.replicates or WILD_FITS, start.names)
        return report.result(is_final=True, is_capped=sizes[-1] < TOP * n)

    def _climb(self, sampler: Sampler, start: Sample) -> Climb:
        n, count = start.replicates.n, self.replicates or WILD_FITS
        if self.atol is not None:
            target = np.full(len(start.names), float(self.atol))
            plain = partial(_rung, sampler, False, None)
            return Climb(plain, target, self.replicates, cache(partial(plain, n, count)), self.truths)
        has_trends = truth_may_vary(sampler.study) and bool(np.ptp(start.truth, axis=0).any())
        kinds = 2 if has_trends else 1

        def tolerated(sizes: Floats) -> Flags:
            parts = np.split(sizes, kinds)
            return np.concatenate([within_solver_tolerance(sampler, start, part) for part in parts])

        typical, borrowed = (np.tile(each, kinds) for each in _typical_errors(start))
        target = np.maximum(_SHARE_OF_ERROR * np.maximum(typical, borrowed), np.finfo(float).tiny)
        # On exact data, a solver's error is all that there is, and it does not fall.
        ample = np.tile(2 * largest_size(start.values), kinds)
        measure = partial(_rung, sampler, has_trends, target)
        return BiasClimb(
            measure,
            np.where(tolerated(ample), ample, target),
            self.replicates,
            cache(partial(measure, n, count)),
            self.truths,
            least_sd=_SD_OVER_MEDIAN * borrowed,
            tolerated=tolerated,
        )


def _rung(sampler: Sampler, has_trends: bool, target: Floats | None, n: int, count: int) -> Rung:
    """Where the truth varies, opposite biases could cancel, so each error's trend is a further column.

    Control variates are worth their cost only once the errors are below `target`, where the bias is judged.
    """
    sample = sampler.sample(n, count, errors)
    if has_trends:
        return Rung.of(n, count, np.hstack([sample.values, sample.values * rank_scores(sample.truth)]))
    rung = Rung.of(n, count, sample.values)
    if target is None or (rung.mean >= target).any() or (score := scores_of(sampler, sample)) is None:
        return rung
    unit = unit_of(sample.values)
    bias, residuals = controlled(sample.values / unit, score)
    sd = unit * residuals.std(axis=0, ddof=1)
    helps = sd < rung.sd / 2  # a slight gain may be chance
    return replace(rung, bias=np.where(helps, unit * bias, rung.bias), bias_sd=np.where(helps, sd, rung.sd))


def _typical_errors(start: Sample) -> tuple[Floats, Floats]:
    """Each parameter's own at n, and that of the others for one that can be selected out, or else 0.

    The errors of a coefficient that a lasso often sets to its truth of 0 give no scale of their own.
    """
    sizes = np.abs(start.values)
    median, is_ever_exact = np.median(sizes, axis=0), ~sizes.all(axis=0)
    # A discrete estimate may be exact in most fits, or in all.
    own = np.where(is_ever_exact, np.maximum(median, sizes.mean(axis=0)), median)
    others = median[~is_ever_exact]
    return own, np.where(is_ever_exact & ~start.truth.any(axis=0), others.min() if others.size else 0, 0)


@dataclass
class _Report:
    """The result of a climb as it stands."""

    sampler: Sampler
    climb: Climb
    names: tuple[str, ...]
    replicates: int | None

    @property
    def labels(self) -> list[str]:
        """Of the climb's columns."""
        return [*self.names, *(TREND + name for name in self.names)][: self.climb.target.size]

    def result(self, *, is_final: bool = False, is_capped: bool = False) -> Result:
        climb, names = self.climb, self.labels
        if not climb.rungs:
            return Result(Status.inconclusive, "")
        column, last = climb.column, climb.rungs[-1]
        steps = ", ".join(f"{rung.mean[column]:.3g} at n = {rung.n:,}" for rung in climb.rungs[-3:])
        evidence = (
            f"mean absolute error of {names[column]}: {steps}; the target is {climb.target[column]:.3g}"
        )
        if climb.status is Status.passed:
            finding, *rest = self._passed()
        elif climb.status is Status.failed:
            finding, *rest = self._failed()
        else:
            finding, *rest = self._undecided(is_final, is_capped)
        shown = sorted({column, *range(min(len(names), MOST_SHOWN - 1))})
        series = [climb.series(names[k], k, unit=climb.target[k]) for k in shown]
        label, band = "mean absolute error over its target", Band("allowed", 0, 1)
        by_name = {
            name: {
                "value": float(last.mean[k]),
                "target": float(climb.target[k]),
                "bias": float(last.bias[k]),
            }
            for k, name in enumerate(names)
        }
        return Result(
            climb.status,
            "\n".join([finding, evidence, *rest]),
            picture=Picture("n", label, series, [band], x_scale="log", y_scale="log"),
            details={
                "sizes": [rung.n for rung in climb.rungs],
                "parameters": by_name,
                "tolerance_used": float((last.mean / climb.target).max()),
            },
        )

    def _sample(self, rung: Rung) -> Sample:
        """Its fits are made already. Only their statistics were kept, to save memory."""
        return self.sampler.sample(rung.n, rung.asked, errors)

    def _passed(self) -> list[str]:
        climb, column = self.climb, self.climb.column
        lasting = climb.ruled_out[column] if isinstance(climb, BiasClimb) else climb.bound[column]
        converge = "converges" if len(self.names) == 1 else "converge"
        whose = "" if len(self.names) == 1 else f" of {self.names[column % len(self.names)]}"
        bound = f"any lasting bias{whose} is below {rounded_up(lasting)}" if lasting else "no error is left"
        lines = [f"{listed(self.names)} {converge}: by n = {climb.rungs[-1].n:,}, {bound}"]
        return [*lines, rules_out(self.replicates)] if self.replicates else lines

    def _failed(self) -> list[str]:
        climb, column = self.climb, self.climb.column
        if column >= len(self.names):
            return self._failed_by_trend()
        earlier, last = self._sample(climb.earlier or climb.rungs[-1]), self._sample(climb.rungs[-1])
        truths, rung = np.unique(last.truth[:, column]), climb.rungs[-1]
        truth = f"{truths[0]:.6g}" if truths.size == 1 else "the truth"
        lines = [f"{self.names[column]} does not converge to {truth}", mean_errors(column, [earlier, last])]
        if abs(rung.bias[column]) > rung.sd[column] or climb.passed[column]:
            lines.append(f"a bias stays however large n is: {cause_of_lasting_bias(last, column)}")
        elif wild_fit(last, column) is None:
            lines.append("the estimates stay scattered: look for unused rows, or a parameter not identified")
        if climb.passed[column]:
            lines.append(f"if so small a bias does not matter, allow it with {self._atol_shown()}")
        lines += advice_on_alignment(self.sampler, last) + solver_noise(last, column)
        return lines + fit_to_look_at(self.sampler, last, column)

    def _failed_by_trend(self) -> list[str]:
        column, last = self.climb.column, self.climb.rungs[-1]
        trend = f"{last.bias[column]:+.3g} ± {last.bias_error[column]:.2g}"
        return [
            f"{self.names[column % len(self.names)]} does not converge to the truth",
            f"at n = {last.n:,} its error still changes by {trend} over one sd of the truth",
            "look for shrinkage that does not fade, a wrong sign or a wrong scale",
            self.sampler.replay_line(last.n, 0),
        ]

    def _undecided(self, is_final: bool, is_capped: bool) -> list[str]:
        climb, column, last = self.climb, self.climb.column, self.climb.rungs[-1]
        own = column % len(self.names)
        lines = [f"cannot tell whether {self.names[own]} converges to its truth"]
        if climb.passed[column]:
            bias = f"{last.bias[column]:+.3g} ± {last.bias_error[column]:.2g}"
            lines.append(f"its bias of {bias} at n = {last.n:,} is shown neither to be small nor to shrink")
            if self.replicates and self.replicates < _FIRST_COUNT:
                lines.append(f"that takes about replicates={_FIRST_COUNT}")
        if is_final and wild_fit(sample := self._sample(last), own) is not None:
            lines += fit_to_look_at(self.sampler, sample, own)
        else:
            lines.append(f"{self._atol_shown()} could be shown at n = {last.n:,}")
        if is_capped and not climb.passed[column]:
            lines.append("the ladder ends early: an error that falls as 1/√n needs sizes up to 256n")
        return lines

    def _atol_shown(self) -> str:
        return f"atol={rounded_up(float(self.climb.upper.max()))}"
