"""Is the error no larger than a rival's, or than the least possible?"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal

import numpy as np

from ...errors import DeclarationError, require_number, suggest
from ...result import Result, Status
from ..adapters.estimator import Estimator
from ..decision.looks import Verdict
from ..decision.rule import (
    Evidence,
    unit_of,
)
from ..engine.measurements import errors, places
from ..engine.sampler import PLAIN, Sample, Sampler
from ..engine.store import Arm
from ..values import Floats
from .diagnosis import fit_to_look_at, wild_fit
from .loss_ratios import MEASURES, RatioCheck, is_prediction


@dataclass(frozen=True)
class efficient(RatioCheck):
    """The MSE of each estimate is at most `ratio` times a rival's on the same data.

    Without a rival, the yardstick is the Cramér–Rao bound of the study's `Simulator`. The `measure`
    "relative_variance" is the variance over the squared mean, and needs no truth. "prediction" is the loss
    on fresh rows, which is also what is compared when a fit only predicts.

    Parameters
    ----------
    rival : fit, optional
        Another fit, of any kind that a `Study` takes.
    ratio : float, default 1.25
        The largest ratio of the two losses that is allowed.
    measure : {"mse", "relative_variance", "prediction"}, default "mse"
        The loss to compare.
    n : int, optional
        The size of each data set, in place of the study's.
    parameters : str, int or a list of them, optional
        The parameters to judge: labels such as "beta[1]", names of whole arrays, or places. By default, all.
    replicates : int, optional
        Take one look at this many replicates, without the wait for rare wild fits. By default the check
        takes as many as its verdict needs.

    Examples
    --------
    >>> def normal(rng, n):
    ...     return rng.normal(size=n)
    >>> median = mc.Study(normal, np.median, truth=0)
    >>> print(mc.run(median, mc.efficient(np.mean))[0].status)
    failed
    >>> print(mc.run(median, mc.efficient(np.mean, ratio=2))[0].status)
    passed
    """

    rival: Any = None
    ratio: float = 1.25
    _: KW_ONLY
    measure: Literal["mse", "relative_variance", "prediction"] = "mse"

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.rival, int | float):
            raise DeclarationError(
                f"rival={self.rival!r} must be a fit. Write efficient(ratio={self.rival})."
            )
        require_number("ratio", self.ratio, above=0)
        if self.measure not in MEASURES:
            raise DeclarationError(f"measure={self.measure!r} is unknown. {suggest(self.measure, MEASURES)}")
        if self.rival is not None:
            Estimator(self.rival, "rival")
        elif self.measure != "mse":
            raise DeclarationError(f"measure={self.measure!r} needs a rival: write efficient(rival=...).")

    def arms(self) -> Sequence[Arm]:
        return [PLAIN] if self.rival is None else [PLAIN, Arm(rival=self.rival)]

    def evidence(self, sampler: Sampler, n: int, count: int) -> Evidence:
        if self.rival is not None:
            if self.rival is sampler.study.fit:
                raise DeclarationError(
                    "The rival is the study's own fit, so efficient cannot fail. Name another."
                )
            return self._compare(sampler, n, count, self.measure, self.ratio)
        if sampler.study.known.ideal_error is None:
            raise DeclarationError(
                "efficient needs a rival here: the Cramér–Rao bound is known only for an mc.Simulator with "
                "parameters and Gaussian, Poisson or Bernoulli noise. Write efficient(rival=other_fit)."
            )
        own = sampler.sample(n, count, errors)
        ideal = sampler.replicates(n, count, Arm(ideal=True))
        if ideal.estimate is None or not ideal.ok[own.ok].all():
            raise DeclarationError(
                f"There is no Cramér–Rao bound at n = {n:,}: some data sets cannot tell the Simulator's "
                "parameters apart. Raise n, fix a parameter inside the model, or name a rival."
            )
        names = own.names
        if sampler.study.truth_is_explicit and not set(names) <= set(ideal.names):
            names = _simulator_names(own, ideal.names, ideal.first.truth)
        bound = ideal.estimate[own.ok][:, places(names, ideal.names)]
        return self._evidence(own.names, count, own.values, bound, "mse", self.ratio)

    def terms(self, verdict: Verdict) -> tuple[str, str]:
        loss = MEASURES["prediction" if is_prediction(verdict) else self.measure]
        return loss, "the Cramér–Rao bound" if self.rival is None else "the rival's"

    def explained(self, result: Result, verdict: Verdict, sampler: Sampler) -> Result:
        if verdict.status is not Status.failed or self.measure != "mse" or is_prediction(verdict):
            return result
        sample = sampler.sample(verdict.n, verdict.evidence.count, errors)
        error = sample.values[:, verdict.column] / unit_of(sample.values)[verdict.column]
        share = error.mean() ** 2 / np.mean(error**2)
        cause = "mc.unbiased() will say more" if share > 0.3 else "look for rows or weights that go unused"
        lines = [result.message, f"bias makes up {share:.0%} of its MSE: {cause}"]
        lines = lines if wild_fit(sample, verdict.column) is None else lines[:1]
        return replace(result, message="\n".join(lines + fit_to_look_at(sampler, sample, verdict.column)))


def _simulator_names(own: Sample, names: tuple[str, ...], values: Floats | None) -> tuple[str, ...]:
    """The Simulator's names for the parameters of a truth that the user has named otherwise."""
    first = own.replicates.first
    known = dict(zip(names, () if values is None else values.tolist(), strict=False))
    truth = dict(zip(first.names, () if first.truth is None else first.truth.tolist(), strict=False))
    if list(truth.values()) == list(known.values()):
        return tuple(names[first.names.index(name)] for name in own.names)
    matches = [[name for name in names if known[name] == truth[wanted]] for wanted in own.names]
    if any(len(found) != 1 for found in matches):
        raise DeclarationError(
            f"The Cramér–Rao bound is for {', '.join(names[:8])}, which cannot be matched to the truth of "
            f"{', '.join(own.names[:8])}. Leave out truth=, or name a rival."
        )
    return tuple(found[0] for found in matches)
