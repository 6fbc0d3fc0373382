"""What a check showed, as plain data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, overload


class Status(StrEnum):
    """The verdict of a check: `passed`, `failed`, or `inconclusive` when there is too little evidence.

    Only `passed` is green. Each status equals its name as a string.

    Examples
    --------
    >>> (result,) = mc.run(mc.Model(lambda x: 1 / x, x=(0, 1)), mc.finite())
    >>> result.status is mc.Status.failed and result.status == "failed"
    True
    """

    passed = "passed"
    failed = "failed"
    inconclusive = "inconclusive"


@dataclass(frozen=True)
class Series:
    """Points of a picture, with an interval around each where `low` and `high` are given.

    `curve` is a dense line, `points` are estimates, `reference` is what the claim predicts, and `marked`
    singles out a witness.
    """

    label: str
    x: Sequence[float]
    y: Sequence[float]
    style: Literal["curve", "points", "reference", "marked"] = "curve"
    low: Sequence[float] | None = None
    high: Sequence[float] | None = None


@dataclass(frozen=True)
class Band:
    """A range of y across the whole picture. An end may be infinite."""

    label: str
    low: float
    high: float


@dataclass(frozen=True)
class Picture:
    """The plot that explains a result. With `categories`, x counts through those names from 0."""

    x_label: str
    y_label: str
    series: Sequence[Series]
    bands: Sequence[Band] = ()
    x_scale: Literal["linear", "log"] = "linear"
    y_scale: Literal["linear", "log"] = "linear"
    categories: Sequence[str] = ()


@dataclass(frozen=True)
class Table:
    """Rows of text or numbers under named columns."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def __repr__(self) -> str:
        from .report.text import table_text

        return table_text(self)

    def _repr_html_(self) -> str:
        from .report.notebook import table_html

        return table_html(self)


@dataclass(frozen=True)
class Result:
    """The verdict of one check. It is truthy only when green.

    Parameters
    ----------
    status : Status
        What was shown.
    message : str
        The finding on its first line, then the evidence and what to do.
    witness : dict or None
        The arguments that show a failure: of the model, or of `Study.replay`.
    proved : bool
        Whether a pass holds for the whole domain, and not only at the points tried.
    fits : int
        The number of fits behind a check by simulation.
    picture : Picture or None
        The data that `plot` draws.
    table : Table or None
        The evidence, as `columns` and `rows`.
    details : dict
        The check's own numbers.
    check : str
        The check's id.
    known_fault : str or None
        The reason given to `xfail`.
    seconds : float
        How long the check took.
    cached_fits : int
        How many of the fits came from the cache.

    Examples
    --------
    >>> (result,) = mc.run(mc.Model(lambda x: 1 / x, x=(0, 1)), mc.finite())
    >>> bool(result), result.witness
    (False, {'x': 0.0})
    """

    status: Status
    message: str
    witness: Mapping[str, Any] | None = None
    proved: bool = False
    fits: int = 0
    picture: Picture | None = None
    table: Table | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    check: str = ""
    known_fault: str | None = None
    seconds: float = field(default=0.0, compare=False)
    cached_fits: int = field(default=0, compare=False)

    def __bool__(self) -> bool:
        return self.status is (Status.passed if self.known_fault is None else Status.failed)

    def __repr__(self) -> str:
        from .report.text import result_text

        return result_text(self)

    def _repr_html_(self) -> str:
        return Results([self])._repr_html_()

    def plot(self, axes: Any = None) -> Any:
        """Draw the result's picture with matplotlib, and return the axes.

        Parameters
        ----------
        axes : matplotlib.axes.Axes, optional
            Where to draw. By default, in a new figure.
        """
        from .report.plots import plot_result

        return plot_result(self, axes)


class Results(Sequence[Result]):
    """The results of one run, in the order of its checks. It is truthy only when all are green.

    Parameters
    ----------
    results : iterable of Result
        One for each check.

    Examples
    --------
    >>> results = mc.run(mc.Model(lambda x: 1 - x, x=(0, 2)), mc.finite(), mc.nonnegative())
    >>> bool(results), [str(result.status) for result in results]
    (False, ['passed', 'failed'])
    """

    def __init__(self, results: Iterable[Result]) -> None:
        self._results = tuple(results)

    @overload
    def __getitem__(self, index: int) -> Result: ...
    @overload
    def __getitem__(self, index: slice) -> "Results": ...
    def __getitem__(self, index: int | slice) -> "Result | Results":
        return Results(self._results[index]) if isinstance(index, slice) else self._results[index]

    def __len__(self) -> int:
        return len(self._results)

    def __bool__(self) -> bool:
        return len(self) > 0 and all(self._results)

    def __repr__(self) -> str:
        from .report.text import results_text

        return results_text(self)

    def _repr_html_(self) -> str:
        from .report.notebook import results_html

        return results_html(self)

    def plot(self) -> Any:
        """Draw every picture with matplotlib, and return the figure."""
        from .report.plots import plot_results

        return plot_results(self)
