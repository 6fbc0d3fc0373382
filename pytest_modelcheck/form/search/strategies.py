"""Hypothesis's part in the search: a targeted search, and shrinking what it drew."""

from typing import Any

import numpy as np
from hypothesis import Phase, target
from hypothesis import strategies as st

from ...domains import Drawn
from ..drawing import POOL_SIZE, find_example
from ..graph.floats import Floats
from .claim import Claim

_EXAMPLES, _EXAMPLES_WITH_STRATEGIES = 50, 400
# Hypothesis slows down with each number that it draws. The others come from the sweep's points.
_MOST_DRAWN = 8


def hypothesis_search(claim: Claim, bases: Floats) -> Floats | None:
    """A trial that breaks the claim, from Hypothesis's own search."""
    box, pools, rng = claim.box, claim.context.space.pools, claim.context.rng
    numbers = [int(c) for c in rng.permutation(np.flatnonzero(box.free)) if c not in pools][:_MOST_DRAWN]
    sides = [
        st.floats(low, high) if box.smooth[c] else st.integers(int(np.floor(low)), int(np.ceil(high)))
        for c, low, high in zip(numbers, box.low[numbers].tolist(), box.high[numbers].tolist(), strict=True)
    ]

    def trial_of(drawn: Any) -> Floats:
        base, chosen, values = drawn
        trial = bases[base].copy()
        trial[numbers] = chosen
        return _with_values(claim, box.flush_to_zero(trial), dict(zip(pools, values, strict=True)))

    def fails(drawn: Any) -> bool:
        trial = trial_of(drawn)
        margin = claim.margins(trial[None], "real")[0]
        if np.isfinite(margin):
            target(-float(margin))
        return bool(margin < 0) and claim.fails(trial)

    strategy = st.tuples(st.integers(0, len(bases) - 1), st.tuples(*sides), st.tuples(*_strategies(claim)))
    found = find_example(
        strategy, fails, rng, _EXAMPLES_WITH_STRATEGIES if pools else _EXAMPLES, Phase.target
    )
    return trial_of(found[0]) if found else None


def shrink(claim: Claim, trial: Floats) -> Floats:
    """The trial with the simplest values from its strategies that still break the claim."""

    def trial_of(values: Any) -> Floats:
        return _with_values(claim, trial, dict(zip(claim.context.space.pools, values, strict=True)))

    strategy, rng = st.tuples(*_strategies(claim)), claim.context.rng
    found = find_example(strategy, lambda values: claim.fails(trial_of(values)), rng, POOL_SIZE, Phase.shrink)
    return trial_of(found[0]) if found else trial


def _strategies(claim: Claim) -> list[Any]:
    return [c.domain.strategy for c in claim.context.space.columns if isinstance(c.domain, Drawn)]


def _with_values(claim: Claim, trial: Floats, values: dict[int, Any]) -> Floats:
    trial = trial.copy()
    for column, value in values.items():
        trial[column] = claim.context.space.pooled(column, value)
    return trial
