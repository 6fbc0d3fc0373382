"""Values drawn from Hypothesis strategies, by our own seed."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings
from hypothesis.errors import InvalidArgument, Unsatisfiable

from ..errors import DeclarationError
from .box import Rng

POOL_SIZE = 150


class _Found(Exception):
    """Tells Hypothesis that an example meets the condition."""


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
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )
    found: list[Any] = []

    def test(value: Any) -> None:
        if condition(value):
            found[:] = [value]
            raise _Found

    # `given` refuses to be called inside the user's own @given test, which it knows by the thread.
    with ThreadPoolExecutor(1) as pool:
        drawing = pool.submit(given, strategy).result()
    strategy.validate()
    with suppress(_Found, Unsatisfiable):
        seed(int(rng.integers(2**62)))(options(drawing(test)))()
    return found


def examples(name: str, strategy: Any, rng: Rng) -> list[Any]:
    drawn: list[Any] = []
    try:
        find_example(strategy, lambda value: bool(drawn.append(value)), rng, POOL_SIZE)  # type: ignore[func-returns-value]
    except InvalidArgument as error:
        raise DeclarationError(f"The strategy for {name} is not valid: {error}") from None
    if not drawn:
        raise DeclarationError(f"The strategy for {name} gives no value. Loosen its filter.")
    return drawn
