"""Where the truth ranks among the draws of one posterior. Only this is kept of the draws."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...errors import DeclarationError
from ..engine.job import Trial
from ..engine.measurements import Measurements
from ..engine.records import Replicates
from ..error_text import describe
from ..values import Floats, as_floats, blocks_of, labels_of

LIKELIHOOD = "the log-likelihood"

_LEAST_DRAWS = 20  # fewer ranks cannot tell a posterior of half the width from one that is merely narrow
_LIKELIHOOD_DRAWS = 100  # each costs a call of the model, and more would sharpen a rank very little


@dataclass(frozen=True)
class RankTruth:
    """A job's `measure`. Its result has a vector for each key, with an entry for each of "names".

    "score" is the normal score of the truth's rank, and "centre" and "width" are the median and the
    interquartile range of the draws. "pooled centre" counts the truth as a draw, which makes it independent
    of the rank. "lag" is the correlation of each draw with the next. "likelihood" is the one
    score of the log-likelihood, where that is known.
    """

    log_likelihood: Callable[..., Any] | None

    def __call__(self, trial: Trial) -> dict[str, Any]:
        draws, truth = _draws_and_truth(trial)
        table = np.hstack([values.reshape(len(values), -1) for values in draws.values()])
        true = np.concatenate([truth[name].ravel() for name in draws])
        low, centre, high = np.quantile(table, [0.25, 0.5, 0.75], axis=0)
        spread = table - table.mean(axis=0)
        measured = {
            "names": labels_of(tuple((name, truth[name].shape) for name in draws)),
            "score": _score(table, true, trial.rng),
            "truth": true,
            "centre": centre,
            "pooled centre": np.median(np.vstack([table, true]), axis=0),
            "width": high - low,
            "lag": (spread[1:] * spread[:-1]).sum(axis=0) / np.maximum((spread**2).sum(axis=0), 1e-300),
        }
        rows = np.linspace(0, len(table) - 1, min(len(table), _LIKELIHOOD_DRAWS)).round().astype(int)
        cases = {name: np.concatenate([truth[name][None], values[rows]]) for name, values in draws.items()}
        if (likelihoods := self._likelihoods(trial, cases, truth)) is not None:
            # A draw that is impossible may give NaN where it means minus infinity.
            others = np.where(np.isnan(likelihoods[1:]), -np.inf, likelihoods[1:]).clip(-1e300)
            measured["likelihood"] = _score(others[:, None], likelihoods[:1], trial.rng)
        return measured

    def _likelihoods(
        self, trial: Trial, cases: Mapping[str, Floats], truth: Mapping[str, Floats]
    ) -> Floats | None:
        """The ranks are uniform only if the draws are of just those parameters that have a prior."""
        drawn = {label.partition("[")[0] for label in trial.job.study.priors}
        if (given := self.log_likelihood) is None:
            known = trial.study.known.log_likelihood
            return known(trial.data, cases) if known and drawn == set(cases) else None
        if missing := drawn - set(cases):
            raise DeclarationError(
                f"log_likelihood= needs draws of {', '.join(sorted(missing))} too. "
                "Return them, or leave it out."
            )
        takes = inspect.signature(given).parameters
        takes_all = any(each.kind is each.VAR_KEYWORD for each in takes.values())
        names = [name for name in truth if takes_all or name in takes]
        values = []
        for case in range(len(next(iter(cases.values())))):
            arguments = {name: cases[name][case] if name in cases else truth[name][()] for name in names}
            try:
                values.append(as_floats(given(trial.data, **arguments)).sum())
            except Exception as error:
                raise DeclarationError(
                    f"log_likelihood raised {describe(error)}. It gets a data set, and then by name any of "
                    f"{', '.join(truth)}."
                ) from error
        if not np.isfinite(values[0]):
            raise DeclarationError(f"log_likelihood gave {values[0]} at the truth, where it must be finite.")
        return np.array(values)


def _draws_and_truth(trial: Trial) -> tuple[dict[str, Floats], dict[str, Floats]]:
    if trial.fit.draws is None:
        raise DeclarationError(
            "calibrated_posterior needs posterior draws, and the fit gives none. "
            'Return mc.Fit(draws={"name": array}), or the whole result of the sampler.'
        )
    truth = blocks_of(trial.truth.layout, trial.truth.numbers) if trial.truth else {}
    truth = {name: as_floats(value) for name, value in truth.items()}
    draws = {name: as_floats(trial.fit.draws[name]) for name in truth if name in trial.fit.draws}
    if not draws:
        raise needs_a_prior(f"the draws of {', '.join(map(str, trial.fit.draws))} have no truth")
    if (count := min(map(len, draws.values()))) < _LEAST_DRAWS:
        raise DeclarationError(
            f"calibrated_posterior needs {_LEAST_DRAWS} draws or more from each fit, not {count}. Draw more."
        )
    return {name: values.reshape(len(values), *truth[name].shape) for name, values in draws.items()}, truth


def needs_a_prior(finding: str) -> DeclarationError:
    return DeclarationError(
        f"calibrated_posterior needs truths that are drawn from the model's prior, but {finding}. "
        'Write truth={"name": stats.norm()}, with the names of the draws.'
    )


def _score(draws: Floats, truth: Floats, rng: np.random.Generator) -> Floats:
    """Standard normal for any number of exact draws, since the place within a rank or a tie is random."""
    from scipy.special import ndtri

    below, tied = (draws < truth).sum(axis=0), (draws == truth).sum(axis=0)
    share = (below + rng.random(truth.shape) * (tied + 1)) / (len(draws) + 1)
    return np.where(np.isfinite(draws).all(axis=0), ndtri(share), np.nan)


def table_of(replicates: Replicates, key: str) -> Floats:
    """One entry of what was measured, with a row for each replicate. That of a failed fit is NaN."""
    failed = np.full(len(replicates.first.measured[key]), np.nan)
    rows = [failed if each is None else each.get(key, failed) for each in replicates.measured]
    return np.array([row if len(row) == len(failed) else failed for row in rows])


def scores(replicates: Replicates) -> Measurements:
    names = tuple(replicates.first.measured["names"])
    return Measurements(names, table_of(replicates, "score"), "gave no finite draws of {}")
