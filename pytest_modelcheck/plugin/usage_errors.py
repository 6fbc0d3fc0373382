"""Mistakes that would leave a run green with a check not run."""

import inspect
import reprlib
import unittest
from typing import Any

import pytest

from ..check import Check, Subject
from ..errors import DeclarationError
from ..result import Result, Results


def refuse_uncollected(collector: pytest.Module | pytest.Class, name: str, obj: object) -> None:
    """Refuse a marked function or class that pytest would pass over, and a check that has a test's name."""
    if isinstance(obj, Check):
        raise DeclarationError(
            f"{name} is the check {obj.id}, not a test, so it would never run. "
            "Write the check, with its parentheses, as a decorator on a test that returns the subject."
        )
    # What is imported, or hidden on purpose, may be collected elsewhere.
    if not (inspect.isroutine(obj) or inspect.isclass(obj)) or obj.__module__ != collector.module.__name__:
        return
    if getattr(obj, "__test__", True) and not _is_collected(collector, obj):
        raise DeclarationError(
            f"{name} has checks, but pytest does not collect it, so they would never run. "
            "Put them on a test_ function that is not a fixture, or in a Test class without __init__."
        )


def _is_collected(collector: pytest.Module | pytest.Class, obj: Any) -> bool:
    names = [name for name in dir(collector.obj) if inspect.getattr_static(collector.obj, name, None) is obj]
    if inspect.isroutine(obj):
        return not names or any(collector.istestfunction(obj, name) for name in names)
    if obj.__subclasses__() or inspect.isabstract(obj) or issubclass(obj, unittest.TestCase):
        return True
    return obj.__init__ is object.__init__ and any(collector.istestclass(obj, name) for name in names)


def refuse_unmarked(item: pytest.Item, value: object) -> None:
    """Refuse an ordinary test that returns something of ours, which pytest would discard."""
    for part in value if isinstance(value, list | tuple) else [value]:
        if isinstance(part, Result | Results):
            raise DeclarationError(f"{item.name} returns its results, which gates nothing: assert them.")
        if isinstance(part, Subject | Check):
            raise DeclarationError(
                f"{item.name} returns a {type(part).__name__}, but nothing checks it. "
                "Decorate the test with checks, or with @pytest.mark.modelcheck for the standard set."
            )


def nothing_to_check(item: pytest.Item, returned: object, *, has_fixture: bool) -> DeclarationError:
    if has_fixture and returned is None:
        return DeclarationError(
            f"{item.name} asks for the modelcheck fixture and never calls it. "
            "Call modelcheck(subject, *checks), or drop the argument."
        )
    return DeclarationError(
        f"{item.name} is marked as a check, but returns {reprlib.repr(returned)}. "
        "Return one mc.Model or mc.Study, or use the modelcheck fixture in a test without check decorators."
    )
