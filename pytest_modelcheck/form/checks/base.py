"""What every check of form shares."""

import os
import re
import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from ...check import Check, Context
from ...errors import DeclarationError, require_count, require_number
from ...native_threads import one_thread
from ...result import Result, Status
from ..context import CheckContext
from ..frontends.recognition import evaluation_mode
from ..model import Model, own_name, require_function
from ..rows.runs import RowsInteract
from ..selection import Selection, Which

# A pass over a continuous domain rests on no fewer.
LEAST_TRIALS = 100


@contextmanager
def quietly(function: object = None) -> Iterator[None]:
    """A model is called thousands of times, many of them at extremes: drop its prints and warnings."""
    with (
        open(os.devnull, "w") as nowhere,
        redirect_stdout(nowhere),
        redirect_stderr(nowhere),
        warnings.catch_warnings(action="ignore"),
        np.errstate(all="ignore"),
        one_thread(),
        evaluation_mode(function),
    ):
        yield


@dataclass(frozen=True)
class FormCheck(Check):
    stage = "pre"
    # True of a check that compares tables itself. Its points are single rows, whatever the model does.
    builds_its_own_tables: ClassVar[bool] = False
    assumptions: tuple[Callable[..., Any], ...] = field(default=(), init=False, repr=False)
    selection: Selection | None = field(default=None, init=False, repr=False)
    trial_count: int | None = field(default=None, init=False, repr=False)
    allowed_share: float | None = field(default=None, init=False, repr=False)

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

    def of(self, which: Which) -> Self:
        """Claim this of one output of the model.

        Parameters
        ----------
        which : str, int or callable
            A name is a key, a field or a column of the output. An index is into a tuple, or along an array's
            last axis, which for a table is within each row. A function is called with `output`, and with any
            of the model's arguments that it names.

        Examples
        --------
        >>> sales = mc.Model(lambda price: {"units": 9 - price, "revenue": (9 - price) * price}, price=(1, 8))
        >>> bool(mc.run(sales, mc.decreasing("price").of("units"), mc.concave("price").of("revenue")))
        True
        """
        if self.selection is not None:
            raise DeclarationError(
                '.of is given twice. For a part of a part, write .of(lambda output: output["a"][0]).'
            )
        return self._with(selection=Selection(which))

    def trials(self, count: int) -> Self:
        """Search this many trials, however costly the model's calls are.

        Parameters
        ----------
        count : int
            About how many trials a search makes before it passes. At least 100.

        Examples
        --------
        >>> bool(mc.run(mc.Model(np.cbrt, x=(0, 9)), mc.increasing("x").trials(500)))
        True
        """
        return self._with(trial_count=require_count("trials", count, at_least=LEAST_TRIALS))

    def allowing(self, share: float) -> Self:
        """Let the claim break on this share of the rows of an `mc.rows`.

        Parameters
        ----------
        share : float
            The most that may break, such as 0.01 for one row in a hundred.

        Examples
        --------
        >>> model = mc.Model(lambda X: X[:, 0], X=mc.rows(np.arange(-1.0, 99).reshape(-1, 1)))
        >>> print(mc.run(model, mc.nonnegative().allowing(0.02))[0].message.splitlines()[0])
        model is never negative, except on 1% of the real rows, where 2% is allowed
        """
        hint = "Write 0.01 for 1%."
        return self._with(allowed_share=require_number("allowing", share, at_least=0, below=1, hint=hint))

    def varied(self) -> Sequence[str]:
        """The arguments that this check moves. Under `mc.rows`, such a column leaves its real values."""
        return ()

    @property
    def id(self) -> str:
        if self.selection is None:
            return super().id
        which = self.selection.which
        parts = own_name(which) if callable(which) else [which]
        suffix = "-".join(["of", *map(str, parts)]).encode("ascii", "backslashreplace").decode()
        return super().id + "-" + re.sub(r"[^\w.+-]+", "_", suffix)

    def prepared(self, model: Model) -> Model:
        """The model as this check sees it."""
        model = model.with_freed(self.varied(), type(self).__name__)
        if self.allowed_share is not None and not model.space.only_real_rows:
            raise DeclarationError(
                ".allowing counts real rows, so the model's table has to be an mc.rows(frame). "
                "To leave out a part of another domain, use .where(...)."
            )
        return model.selected(self.selection) if self.selection else model

    def evaluate(self, subject: Model, run: Context) -> Result:
        context = partial(
            CheckContext,
            self.prepared(subject),
            run.settings,
            self.assumptions,
            trials=self.trial_count,
            allowed_share=self.allowed_share,
        )
        with quietly(subject.function):
            try:
                result = self.judge(context(rows_interact=False if self.builds_its_own_tables else None))
            except RowsInteract:
                result = self.judge(context(rows_interact=True))
        if self.allowed_share and result.status is Status.failed and "allowed_share" not in result.details:
            note = ".allowing does not apply: this finding is not about a share of the rows"
            return replace(result, message=f"{result.message}\n{note}")
        return result

    @abstractmethod
    def judge(self, context: CheckContext) -> Result:
        """The verdict on the model in this context."""


def require_name(check: str, name: object) -> str:
    if not isinstance(name, str):
        raise DeclarationError(
            f'{check} takes the name of an argument, as in {check}("price"), not {name!r}.'
        )
    return name
