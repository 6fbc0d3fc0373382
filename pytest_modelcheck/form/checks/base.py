"""What every check of form shares."""

import os
import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from ...check import Check, Context
from ...errors import DeclarationError
from ...native_threads import one_thread
from ...result import Result
from ..context import CheckContext
from ..model import Model, require_function


@contextmanager
def quietly() -> Iterator[None]:
    """A model is called thousands of times, many of them at extremes: drop its prints and warnings."""
    with (
        open(os.devnull, "w") as nowhere,
        redirect_stdout(nowhere),
        redirect_stderr(nowhere),
        warnings.catch_warnings(action="ignore"),
        np.errstate(all="ignore"),
        one_thread(),
    ):
        yield


@dataclass(frozen=True)
class FormCheck(Check):
    stage = "pre"
    assumptions: tuple[Callable[..., Any], ...] = field(default=(), init=False, repr=False)

    def where(self, predicate: Callable[..., Any]) -> Self:
        """Claim this only where `predicate` holds. Outside that assumption, breakdown is expected.

        Parameters
        ----------
        predicate : callable
            It is called with the model's arguments that it names, and returns True or False.

        Examples
        --------
        >>> bool(mc.run(mc.Model(np.sqrt, x=(-9, 9)), mc.finite().where(lambda x: x >= 0)))
        True
        """
        return self._with(assumptions=(*self.assumptions, require_function("where", predicate)))

    def evaluate(self, subject: Model, run: Context) -> Result:
        with quietly():
            return self.judge(CheckContext(subject, run.settings, self.assumptions))

    @abstractmethod
    def judge(self, context: CheckContext) -> Result:
        """The verdict on the model in this context."""


def require_name(check: str, name: object) -> str:
    if not isinstance(name, str):
        raise DeclarationError(
            f'{check} takes the name of an argument, as in {check}("price"), not {name!r}.'
        )
    return name
