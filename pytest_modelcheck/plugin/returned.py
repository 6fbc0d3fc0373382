"""See what a test returns, which pytest itself discards."""

import functools
import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pytest

__tracebackhide__ = True


@contextmanager
def returned_by(item: pytest.Item, *, is_check: bool) -> Iterator[list[object]]:
    """Yield a list that receives a check's return value. An ordinary test may not return a subject."""
    returned: list[object] = []
    # Under --trace the debugger would open in the stand-in.
    if not isinstance(item, pytest.Function) or (not is_check and item.config.getoption("trace", False)):
        yield returned
        return
    test = item.obj

    def receive(value: object) -> object:
        if is_check:
            returned.append(value)
            return None
        if value is not None:
            from .usage_errors import refuse_unmarked

            refuse_unmarked(item, value)
        return value

    # Each stand-in puts the test back first, so that the test never sees it.
    def call(*args: Any, **kwargs: Any) -> object:
        item.obj = test
        return receive(test(*args, **kwargs))

    async def call_async(*args: Any, **kwargs: Any) -> object:
        item.obj = test
        return receive(await test(*args, **kwargs))

    if not inspect.isasyncgenfunction(test):
        item.obj = functools.wraps(test)(call_async if inspect.iscoroutinefunction(test) else call)
    try:
        yield returned
    finally:
        item.obj = test
