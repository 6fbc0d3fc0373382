"""The likely cause of a failure, and the fit in which to look for it."""

import numpy as np

from ...result import Result, Status
from ..adapters.alignment import alignment_advice
from ..decision.rule import MARGIN, error_of_mean, wildest
from ..engine.measurements import truths
from ..engine.sampler import Sample, Sampler
from ..engine.workers import WorkerDied

_SOLVER_NOISE = 1e-3  # of the truth: what a solver with a loose tolerance may leave
_CLOSE = 0.05  # of the bias


def mean_errors(column: int, samples: list[Sample]) -> str:
    columns = {sample.replicates.n: sample.values[:, column] for sample in samples}
    means = [f"{each.mean():+.3g} ± {error_of_mean(each):.2g} at n = {n:,}" for n, each in columns.items()]
    return f"mean error {' and '.join(means)}"


def bias_shrinks(column: int, first: Sample, later: Sample) -> bool | None:
    """None where the evidence does not say."""
    shares = later.values[:, column] / first.values[:, column].mean()
    share, margin = shares.mean(), MARGIN * error_of_mean(shares)
    return True if abs(share) + margin < 0.7 else False if share - margin > 0.5 else None


def cause_of_lasting_bias(sample: Sample, column: int) -> str:
    replicates = sample.replicates
    bias, truth = sample.values[:, column].mean(), sample.truth[:, column].mean()
    others = truths(replicates)[sample.ok].mean(axis=0)
    # An estimate of 0 is more often shrunk than swapped.
    swapped = np.flatnonzero((np.abs(truth + bias - others) < _CLOSE * abs(bias)) & (others != 0))
    if swapped.size:
        return (
            f"it lies at the truth of {replicates.names[swapped[0]]}, so if the fit returns its estimates in "
            "another order, have it return a dict"
        )
    if abs(2 * truth + bias) < _CLOSE * abs(bias):
        return "it lies at minus its truth, so look for a sign that the fit and the data disagree on"
    return "look for a penalty that grows with n, a missing term, or a truth on another scale"


def solver_noise(sample: Sample, column: int) -> list[str]:
    if (np.abs(sample.values[:, column]) >= _SOLVER_NOISE * np.abs(sample.truth[:, column])).any():
        return []
    return [
        "if the data are exact, errors so small beside the truth may be the solver's: allow them with atol="
    ]


def wild_fit(sample: Sample, column: int) -> int | None:
    """The replicate whose error is out of all scale with the rest, if there is one."""
    sizes = np.abs(sample.values[:, [column]])
    if not (np.median(sizes) and wildest(sizes)[0]):
        return None
    return int(np.flatnonzero(sample.ok)[sizes.argmax()])


def fit_to_look_at(sampler: Sampler, sample: Sample, column: int) -> list[str]:
    """The last lines of a failure. They point at a wild fit, if there is one."""
    n, wild = sample.replicates.n, wild_fit(sample, column)
    if wild is None:
        return [sampler.replay_line(n, int(sample.ok.argmax()))]
    finding = f"some fits go wild: replicate {wild} at n = {n:,} is off by {sample.rows[wild, column]:+.3g}"
    return [finding, sampler.replay_line(n, wild)]


def advice_on_alignment(sampler: Sampler, sample: Sample) -> list[str]:
    fits = sample.replicates
    advice = alignment_advice(sampler.study, fits.names, fits.estimate, fits.truth)
    return [advice] if advice else []


def worker_died(sampler: Sampler, death: WorkerDied) -> Result:
    cause = "it killed a second worker too" if death.repeats else "it did not do so again: was memory short?"
    message = f"{death}\n{cause}\n{sampler.replay_line(death.n, death.replicate)}"
    status = Status.failed if death.repeats else Status.inconclusive
    return Result(status, message, witness=sampler.witness(death.n, death.replicate))
