"""Values drawn from Hypothesis strategies, by our own seed."""

from collections.abc import Callable
from random import Random
from typing import Any

from hypothesis import Phase, Verbosity, find, settings
from hypothesis.errors import InvalidArgument, NoSuchExample, Unsatisfiable

from ..errors import DeclarationError
from .box import Rng

POOL_SIZE = 150


def find_example(
    strategy: Any, condition: Callable[[Any], bool], rng: Rng, count: int, *phases: Phase
) -> list[Any]:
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
        find_example(strategy, lambda value: bool(drawn.append(value)), rng, POOL_SIZE)  # type: ignore[func-returns-value]
    except InvalidArgument as error:
        raise DeclarationError(f"The strategy for {name} is not valid: {error}") from None
    if not drawn:
        raise DeclarationError(f"The strategy for {name} gives no value. Loosen its filter.")
    return drawn
