"""Is the truth, when it is drawn from the prior, just one more draw of the posterior?"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ...errors import DeclarationError, require_number
from ...result import Band, Picture, Result, Series, Status
from ..decision.forecast import typical_count, typical_tolerance
from ..decision.looks import Verdict
from ..decision.rule import (
    LEAST_FITS,
    MARGIN,
    Evidence,
    count_to_reach,
    deviations,
    error_of_mean,
    normal_evidence,
    rank_scores,
)
from ..engine.measurements import places
from ..engine.sampler import Sample, Sampler, Stop, Workload
from ..engine.store import Arm
from ..values import Floats
from .diagnosis import advice_on_alignment
from .posterior_ranks import LIKELIHOOD, RankTruth, needs_a_prior, scores, table_of
from .response import moves_with_other_data
from .sequential import SequentialCheck
from .wording import listed, looser, rounded_up

_USE_OF_DATA = "correlation of posterior and truth"
# The least that is asked of it, for the parameter that the data tell most about. By the ideal, a posterior
# that ignores the data is 1.5 tolerances out, and so it passes as rarely as any other fault of that size.
_LEAST_CORRELATION, _IDEAL_CORRELATION = 0.15, 0.45
_STICKY = 0.9  # the correlation of one draw with the next, from which a failure mentions it
_BINS = 10


class _Finding(NamedTuple):
    fault: str
    advice: str


@dataclass(frozen=True)
class calibrated_posterior(SequentialCheck):
    """Simulation-based calibration: the truth ranks among the posterior draws as one more draw would.

    The study's truth is the model's prior. The normal scores of the truth's ranks must have a mean within
    `tolerance` of 0, and so must their log standard deviation and their trend in the posterior's centre.
    The log-likelihood is ranked as well, which shows lost correlation and unused rows. Without it, the
    posterior must be seen to move with the truth.

    Parameters
    ----------
    tolerance : float, default 0.25
        About how far the posterior may be off centre, in its own sd, and the log of how many times too
        narrow or too wide it may be.
    log_likelihood : callable, optional
        A function of a data set and, by name, of the parameters. A `Simulator` knows its own.
    n : int, optional
        The size of each data set, in place of the study's.
    parameters : str, int or a list of them, optional
        The parameters to judge. By default, all that have draws and a truth that varies.
    replicates : int, optional
        Take one look at this many replicates. By default the check takes as many as its verdict needs.

    Examples
    --------
    >>> from scipy import stats
    >>> def simulate(rng, n, mean):
    ...     return rng.normal(mean, 1, n)
    >>> def too_sure(x, rng):
    ...     precision = 1 + len(x)
    ...     return mc.Fit(draws={"mean": rng.normal(x.sum() / precision, 0.5 * precision**-0.5, 400)})
    >>> study = mc.Study(simulate, too_sure, truth={"mean": stats.norm()}, n=20)
    >>> print(mc.run(study, mc.calibrated_posterior())[0].message.splitlines()[0])
    the posterior of mean is too narrow at n = 20
    """

    quantity = "calibration"
    preposition = "by the"
    tolerance: float = 0.25
    log_likelihood: Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("tolerance", self.tolerance, above=0, at_most=1)
        if not (self.log_likelihood is None or callable(self.log_likelihood)):
            raise DeclarationError(
                f"log_likelihood={self.log_likelihood!r} must be a function (data, **parameters)."
            )
        self.require_replicates(count_to_reach(1, self.tolerance))

    def arms(self) -> Sequence[Arm]:
        return [Arm(measure=RankTruth(self.log_likelihood))]

    def workload(self, parameters: int) -> Workload:
        return self.fixed_workload or Workload(
            max(LEAST_FITS, count_to_reach(1, self.tolerance)),
            typical=typical_count(1, self.tolerance, 2 * parameters + 1),
            looser=lambda fits: looser("tolerance", typical_tolerance(1, fits, 2 * parameters + 1)),
        )

    def _scores(self, sampler: Sampler, n: int, count: int) -> tuple[Sample, tuple[str, ...], Floats]:
        """Of the parameters whose truth varies, and last of the log-likelihood if that is known."""
        sample = sampler.sample(n, count, scores, *self.arms())
        # A discrete prior may give the same truth many times in a row.
        priors = sampler.study.priors
        has_prior = [name in priors or name.partition("[")[0] in priors for name in sample.names]
        varies = np.flatnonzero((np.ptp(_measured(sample, "truth", sample.names), axis=0) > 0) | has_prior)
        if not varies.size:
            raise needs_a_prior(f"the truth of {listed(sample.names)} is the same in every replicate")
        names, values = tuple(sample.names[column] for column in varies), sample.values[:, varies]
        if "likelihood" in sample.replicates.first.measured:
            return sample, (*names, LIKELIHOOD), np.hstack([values, _measured(sample, "likelihood")])
        return sample, names, values

    def evidence(self, sampler: Sampler, n: int, count: int) -> Evidence:
        sample, names, values = self._scores(sampler, n, count)
        centres = _measured(sample, "pooled centre", [name for name in names if name != LIKELIHOOD])
        evidence = evidence_of_scores(names, count, values, centres, self.tolerance)
        # A user's log-likelihood may share the fit's fault of ignoring the data. A Simulator's cannot.
        if LIKELIHOOD in names and self.log_likelihood is None:
            return evidence
        return evidence.joined(_use_of_data(sample, count))

    def text(self, value: float) -> str:
        return f"{value:+.2f}"

    def finding(self, verdict: Verdict) -> str:
        if verdict.status is Status.failed:
            return f"{_diagnosis(verdict).fault} at n = {verdict.n:,}"
        names = [name.partition(" of ")[2] for name in verdict.evidence.names if name.startswith("mean")]
        parameters = listed([name for name in names if name != LIKELIHOOD])
        claim = (
            f"the posterior of {parameters} is calibrated to within {self.tolerance:g} at n = {verdict.n:,}"
        )
        return claim if verdict.status is Status.passed else f"cannot tell whether {claim}"

    def within_reach(self, verdict: Verdict) -> str | None:
        if verdict.name == _USE_OF_DATA:
            return None
        of_scores = np.array(verdict.evidence.names) != _USE_OF_DATA
        return f"tolerance={rounded_up(float(np.abs(verdict.evidence.reach)[:, of_scores].max()))}"

    def confirm(self, verdict: Verdict, sampler: Sampler) -> None:
        """Without a log-likelihood, nothing else shows one parameter that is left at its prior."""
        sample, names, _ = self._scores(sampler, verdict.n, verdict.evidence.count)
        if LIKELIHOOD not in names and (suspects := _near_their_priors(sample, names)):
            moves = moves_with_other_data(sampler, verdict.n, suspects)
            if not moves.all():
                message = (
                    f"the posterior of {suspects[moves.argmin()]} is not using the data: its draws are the "
                    "same on other data\n"
                    "if the data tell nothing about it, leave it out with parameters="
                )
                raise Stop(Result(Status.inconclusive, message))

    def explained(self, result: Result, verdict: Verdict, sampler: Sampler) -> Result:
        sample, names, values = self._scores(sampler, verdict.n, verdict.evidence.count)
        lines, name = [result.message], verdict.evidence.names[_culprit(verdict)].partition(" of ")[2]
        column = names.index(name) if name in names else 0
        if verdict.status is Status.failed and verdict.name == _USE_OF_DATA:
            estimated = sampler.first(verdict.n).names
            if moves_with_other_data(sampler, verdict.n, estimated).any():
                finding = (
                    f"cannot tell whether the posterior uses data that barely move it at n = {verdict.n:,}"
                )
                lines = [finding, *result.message.splitlines()[1:], _diagnosis(verdict).advice]
                return replace(result, status=Status.inconclusive, message="\n".join(lines))
        if verdict.status is Status.failed:
            lines += [_diagnosis(verdict).advice, *advice_on_alignment(sampler, sample)]
            if (lag := np.median(_measured(sample, "lag"), axis=0).max()) > _STICKY:
                lines.append(f"each draw has a correlation of {lag:.2f} with the next: run longer chains")
            extreme = np.flatnonzero(sample.ok)[np.abs(values[:, column]).argmax()]
            lines.append(sampler.replay_line(verdict.n, int(extreme)))
        elif verdict.status is Status.passed and LIKELIHOOD not in names:
            lines.append("lost correlation and unused rows can go unseen: log_likelihood= would show them")
            if unmoved := _near_their_priors(sample, names):
                lines.append(
                    f"the posterior of {listed(unmoved)} is little more than its prior: are its data used?"
                )
        return replace(result, message="\n".join(lines), picture=_histogram(names[column], values[:, column]))


def evidence_of_scores(
    names: tuple[str, ...], count: int, values: Floats, centres: Floats, tolerance: float
) -> Evidence:
    """On the mean of each column of normal scores, then on its log sd, and then on its trend in `centres`.

    A posterior of a location that forgets its prior has uniform ranks, and only the trend shows it.
    """
    spread, fits, parameters = deviations(values), len(values), centres.shape[1]
    squares = spread**2
    variance = squares.sum(axis=0) / (fits - 1)
    # No less than under exact calibration, so that a sample with few extremes does not flatter itself.
    of_mean = np.sqrt(np.maximum(variance, 1) / fits)
    of_log_sd = np.maximum(error_of_mean(squares) / variance / 2, math.sqrt(0.5 / fits))
    trends = (spread[:, :parameters] * rank_scores(centres)).mean(axis=0)
    labels = [f"{statistic} of {name}" for statistic in ("mean score", "log sd") for name in names]
    labels += [f"trend of {name}" for name in names[:parameters]]
    return normal_evidence(
        tuple(labels),
        count,
        np.concatenate([values.mean(axis=0), np.log(variance) / 2, trends]),
        np.concatenate([of_mean, of_log_sd, of_mean[:parameters]]),
        allowed=(-tolerance, tolerance),
        ideal=0,
        to_judge=np.zeros(len(labels)),
        few=True,
    )


def _measured(sample: Sample, key: str, names: Sequence[str] | None = None) -> Floats:
    table = table_of(sample.replicates, key)[sample.ok]
    return table if names is None else table[:, places(names, sample.replicates.first.measured["names"])]


def _correlations(sample: Sample) -> Floats:
    """Of each posterior's centre with its truth, and then of its width with how far out the truth is."""
    truth, centre, width = (_measured(sample, key, sample.names) for key in ("truth", "centre", "width"))
    distance = np.abs(truth - np.median(truth, axis=0))
    products = rank_scores(np.hstack([truth, distance])) * rank_scores(np.hstack([centre, width]))
    return np.asarray(products.mean(axis=0))


def _near_their_priors(sample: Sample, names: tuple[str, ...]) -> list[str]:
    is_low = _correlations(sample).reshape(2, -1).max(axis=0) < _LEAST_CORRELATION
    return [name for name, low in zip(sample.names, is_low, strict=True) if low and name in names]


def _use_of_data(sample: Sample, count: int) -> Evidence:
    """The prior itself is calibrated, so some posterior's centre or width must follow its truth."""
    correlations, error = _correlations(sample), np.full(1, sample.ok.sum() ** -0.5)
    evidence = normal_evidence(
        (_USE_OF_DATA,),
        count,
        correlations.max(keepdims=True),
        error,
        allowed=(_LEAST_CORRELATION, math.inf),
        ideal=_IDEAL_CORRELATION,
        to_judge=np.zeros(1),
    )
    # The largest of many correlations is above 0 by chance.
    chance = error * (math.sqrt(MARGIN**2 + 2 * math.log(correlations.size)) - MARGIN)
    return replace(evidence, low=evidence.low - chance, lowest=evidence.lowest - chance)


def _culprit(verdict: Verdict) -> int:
    """The column to blame. A fault in one parameter's posterior shows in the log-likelihood too."""
    evidence = verdict.evidence
    if verdict.status is Status.failed and verdict.name.endswith(LIKELIHOOD):
        suspect = (evidence.tolerance_used > 1) & (evidence.surprise > MARGIN)
        own = [k for k in verdict.order if suspect[k] and not evidence.names[k].endswith(LIKELIHOOD)]
        return own[0] if own else verdict.column
    return verdict.column


def _diagnosis(verdict: Verdict) -> _Finding:
    column = _culprit(verdict)
    label, value = verdict.evidence.names[column], verdict.evidence.value[column]
    statistic, _, name = label.partition(" of ")
    if label == _USE_OF_DATA:
        return _Finding(
            "the posterior is not using the data: it barely moves with the truth",
            "look for observations that never reach the likelihood; if the data tell so little, raise n",
        )
    if name == LIKELIHOOD and value > 0 and statistic == "mean score":
        return _Finding(
            "the posterior is not using the data in full: the truth fits them better than its draws do",
            "look for unused rows, lost correlation between parameters, or noise that is taken too large",
        )
    if name == LIKELIHOOD:
        return _Finding(
            "the joint posterior is too narrow or of the wrong shape, by the ranks of the log-likelihood",
            "look for a likelihood other than the simulation's, or rows that are counted twice",
        )
    if statistic == "trend":
        return _Finding(
            f"the posterior of {name} is off centre, too {'near' if value > 0 else 'far from'} its prior,",
            f"look for a prior {'tighter' if value > 0 else 'wider'} than the simulation's, or data that are "
            f"given too {'little' if value > 0 else 'much'} weight",
        )
    if statistic == "mean score":
        return _Finding(
            f"the posterior of {name} is off centre, too {'low' if value > 0 else 'high'},",
            "look for a prior or a likelihood other than the simulation's, or a missing Jacobian",
        )
    if value > 0:
        return _Finding(
            f"the posterior of {name} is too narrow",
            "look for a prior tighter than the simulation's, noise taken too small, or rows counted twice",
        )
    return _Finding(
        f"the posterior of {name} is too wide",
        "look for a prior wider than the simulation's, noise taken too large, or a variance used as an sd",
    )


def _histogram(name: str, values: Floats) -> Picture:
    from scipy.special import ndtr

    shares = np.histogram(ndtr(values), _BINS, (0, 1))[0] / len(values)
    middles, even = (np.arange(_BINS) + 0.5) / _BINS, 1 / _BINS
    margin = MARGIN * math.sqrt(even * (1 - even) / len(values))
    return Picture(
        f"rank of the truth among the draws of {name}",
        "share of the fits",
        [Series("ranks", middles.tolist(), shares.tolist(), "points")],
        [Band("if calibrated", max(0, even - margin), even + margin)],
    )
