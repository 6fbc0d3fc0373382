"""Subjects, checks, and what a check is given to work with."""

import copy
import inspect
import math
import os
import re
import time
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, TypeVar

from .errors import DeclarationError, require_count, require_number
from .result import Result

Stage = Literal["pre", "post"]
Test = TypeVar("Test", bound=Callable[..., Any])

SUBJECT_OF_STAGE = {"pre": "Model", "post": "Study"}


@dataclass(frozen=True)
class Settings:
    """How checks are run.

    `nodeid` is set under pytest only. `replay` is (n, replicate), and `replay_truth` its place in a range of
    truths, as pairs of a name and a value.
    """

    seed: int = 0
    workers: int | None = None
    timeout: float = 300
    scheduler: str | None = None
    replay: tuple[int, int] | None = None
    nodeid: str | None = None
    cache: Path | None = None
    replay_truth: tuple[tuple[str, Any], ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "seed", require_count("seed", self.seed, at_least=0))
        require_number("timeout", self.timeout, above=0)
        if self.workers is not None:
            object.__setattr__(self, "workers", require_count("workers", self.workers))


def cache_folder(given: str | os.PathLike[str] | None) -> Path | None:
    """The folder that a user names for the cache, made absolute since a fit may change directory."""
    if given is None:
        return None
    if not isinstance(given, str | os.PathLike) or given == "":
        raise DeclarationError(f'cache={given!r} must be a folder, such as ".modelcheck-cache".')
    folder = Path(given).expanduser().absolute()
    if folder.is_file():
        raise DeclarationError(f"The cache {str(given)!r} is a file. Name a folder.")
    return folder


@dataclass
class Context:
    """One run of one check.

    `shared` lasts across the checks of one subject. Under pytest each of them gets the subject built anew.
    A check sets `interim` to say what it has shown so far, should the time limit stop it.
    """

    settings: Settings
    deadline: float = math.inf
    shared: dict[Any, Any] = field(default_factory=dict)
    interim: Callable[[], Result] | None = None

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()


class Subject:
    """What is checked: a `Model` before training, or a `Study` by simulation."""

    stage: ClassVar[Stage]


@dataclass(frozen=True)
class Check(ABC):
    """A claim about a subject: an immutable value, and a decorator for a test that returns the subject.

    Every check is one of these. Its methods return a changed copy, so they can be chained.

    Examples
    --------
    >>> check = mc.increasing("price").timeout(10).xfail("demand falls with price")
    >>> isinstance(check, mc.Check), check.id
    (True, 'increasing-price')
    """

    stage: ClassVar[Stage]
    known_fault: str | None = field(default=None, init=False, repr=False)
    time_limit: float | None = field(default=None, init=False, repr=False)

    def __new__(cls, /, *args: Any, **kwargs: Any) -> Self:
        if len(args) == 1 and not kwargs and _is_test(args[0]):
            raise missing_parentheses(cls)
        return super().__new__(cls)

    @abstractmethod
    def evaluate(self, subject: Any, context: Context) -> Result:
        """Judge the claim. The runner calls this, with a subject of this check's stage."""

    def id_parts(self) -> Sequence[object]:
        """What tells this check from others of its kind on the same subject."""
        return ()

    @property
    def id(self) -> str:
        """A stable ASCII name that `-k` can select, such as `limit-price-inf`."""
        parts = [f"{part:g}" if isinstance(part, float) else str(part) for part in self.id_parts()]
        text = unicodedata.normalize("NFKD", "-".join([type(self).__name__, *parts]))
        return re.sub(r"[^\w.+-]+", "_", text.encode("ascii", "backslashreplace").decode()).rstrip("_")

    def xfail(self, reason: str) -> Self:
        """Expect this check to fail. A pass, an inconclusive result or a declaration error is still red.

        Parameters
        ----------
        reason : str
            What is known to be wrong. Reports show it.
        """
        if not isinstance(reason, str) or not reason:
            raise DeclarationError(f'xfail needs a reason, not {reason!r}: write .xfail("what is wrong").')
        return self._with(known_fault=reason)

    def timeout(self, seconds: float) -> Self:
        """Give this check its own time limit.

        Parameters
        ----------
        seconds : float
            After this long the check is inconclusive. It overrides the limit of the run.
        """
        return self._with(time_limit=require_number("timeout", seconds, above=0))

    def __call__(self, test: Test) -> Test:
        import pytest

        if isinstance(test, Check):
            raise missing_parentheses(type(test))
        target = test.__func__ if isinstance(test, staticmethod | classmethod) else test
        if not (inspect.isroutine(target) or inspect.isclass(target)) or target.__name__ == "<lambda>":
            raise DeclarationError(
                f"{self.id} decorates a test function or class, not {test!r}. "
                "To run it directly, write mc.run(subject, check)."
            )
        # with_args, because a mark called with one callable takes it for the test.
        pytest.mark.modelcheck.with_args(self)(target)
        pytest.mark.usefixtures("_modelcheck_plugin_must_be_enabled")(target)
        return test

    def _with(self, **changes: object) -> Self:
        changed = copy.copy(self)
        changed._set(**changes)
        return changed

    def _set(self, **values: object) -> None:
        """Fill fields of a check that is still being built."""
        for name, value in values.items():
            object.__setattr__(self, name, value)


def missing_parentheses(kind: type) -> DeclarationError:
    name = kind.__name__
    return DeclarationError(f"mc.{name} is used without its parentheses: write mc.{name}(...).")


def _is_test(candidate: object) -> bool:
    """Whether this is a test that the calling line decorates, and not a function that a check takes."""
    if not (inspect.isfunction(candidate) or inspect.isclass(candidate)):
        return False
    if hasattr(candidate, "pytestmark"):
        return True
    # A rival may be called test_statistic. A function being decorated is not yet bound to its name.
    named_as_test = candidate.__name__.lower().startswith("test")
    is_bound = getattr(inspect.getmodule(candidate), candidate.__name__, None) is candidate
    return named_as_test and not is_bound
