"""Hypothesis's part in the search: drawing from strategies, a targeted search, and shrinking what it drew."""

from collections.abc import Callable
from random import Random
from typing import Any

import numpy as np
from hypothesis import Phase, Verbosity, find, settings, target
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument, NoSuchExample, Unsatisfiable

from ...errors import DeclarationError
from ..box import Rng
from ..domains import Drawn
from ..graph.floats import Floats
from .claim import Claim

_POOL = 150
_EXAMPLES, _EXAMPLES_WITH_STRATEGIES = 50, 400
# Hypothesis slows down with each number that it draws. The others come from the sweep's points.
_MOST_DRAWN = 8


def _find(strategy: Any, condition: Callable[[Any], bool], rng: Rng, count: int, *phases: Phase) -> list[Any]:
    """The example found, if any. The user's own Hypothesis profile has no say."""
    options = settings(
        settings.get_profile("default"),
        max_examples=count,
        phases=[Phase.generate, *phases],
        database=None,
        deadline=None,
        derandomize=False,
        verbosity=Verbosity.quiet,
    )
    try:
        return [find(strategy, condition, settings=options, random=Random(int(rng.integers(2**62))))]
    except (NoSuchExample, Unsatisfiable):
        return []


def examples(name: str, strategy: Any, rng: Rng) -> list[Any]:
    drawn: list[Any] = []
    try:
        _find(strategy, lambda value: bool(drawn.append(value)), rng, _POOL)  # type: ignore[func-returns-value]
    except InvalidArgument as error:
        raise DeclarationError(f"The strategy for {name} is not valid: {error}") from None
    if not drawn:
        raise DeclarationError(f"The strategy for {name} gives no value. Loosen its filter.")
    return drawn


def take_turn(claim: Claim, bases: Floats) -> Floats | None:
    """A trial that breaks the claim, from Hypothesis's own search."""
    box, pools, rng = claim.box, claim.scope.space.pools, claim.scope.rng
    numbers = [int(c) for c in rng.permutation(np.flatnonzero(box.free)) if c not in pools][:_MOST_DRAWN]
    sides = [
        st.floats(low, high) if box.smooth[c] else st.integers(int(np.floor(low)), int(np.ceil(high)))
        for c, low, high in zip(numbers, box.low[numbers].tolist(), box.high[numbers].tolist(), strict=True)
    ]

    def trial_of(drawn: Any) -> Floats:
        base, chosen, values = drawn
        trial = bases[base].copy()
        trial[numbers] = chosen
        return _with_values(claim, box.without_specks(trial), dict(zip(pools, values, strict=True)))

    def fails(drawn: Any) -> bool:
        trial = trial_of(drawn)
        margin = claim.margins(trial[None], "real")[0]
        if np.isfinite(margin):
            target(-float(margin))
        return bool(margin < 0) and claim.fails(trial)

    strategy = st.tuples(st.integers(0, len(bases) - 1), st.tuples(*sides), st.tuples(*_strategies(claim)))
    found = _find(strategy, fails, rng, _EXAMPLES_WITH_STRATEGIES if pools else _EXAMPLES, Phase.target)
    return trial_of(found[0]) if found else None


def shrink(claim: Claim, trial: Floats) -> Floats:
    """The trial with the simplest values from its strategies that still break the claim."""

    def trial_of(values: Any) -> Floats:
        return _with_values(claim, trial, dict(zip(claim.scope.space.pools, values, strict=True)))

    strategy, rng = st.tuples(*_strategies(claim)), claim.scope.rng
    found = _find(strategy, lambda values: claim.fails(trial_of(values)), rng, _POOL, Phase.shrink)
    return trial_of(found[0]) if found else trial


def _strategies(claim: Claim) -> list[Any]:
    return [c.domain.strategy for c in claim.scope.space.columns if isinstance(c.domain, Drawn)]


def _with_values(claim: Claim, trial: Floats, values: dict[int, Any]) -> Floats:
    trial = trial.copy()
    for column, value in values.items():
        trial[column] = claim.scope.space.pooled(column, value)
    return trial
