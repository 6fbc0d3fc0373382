"""`mc.table` and `mc.rows`."""

from collections.abc import Hashable, Mapping, Sequence
from importlib.util import find_spec
from typing import Any

from ..errors import DeclarationError, suggest
from .columns import FROM_THE_ROW, declared_domain, named_domain, observed_domain
from .domain import Table
from .ordering import Ordering
from .sources import source_of
from .sources.base import Source


def table(frame: Any = None, /, **columns: Any) -> Table:
    """A table of any number of rows, each cell within its column's range or levels.

    A check names a column as if it were an argument.

    Parameters
    ----------
    frame : pandas.DataFrame, polars.DataFrame or numpy matrix, optional
        Real rows, such as the training data, from which the search starts. Each column takes its observed
        range or levels, and has gaps if it has them here. The model gets tables of the same library, with
        the same columns and dtypes. The columns of a matrix are called `x0`, `x1` and so on.
    **columns : tuple or domain
        The values that a cell of each column may take, in place of the observed ones. A pair of dates is a
        range. Without `frame`, the model gets a pandas DataFrame of these columns.

    Examples
    --------
    >>> demand = mc.Model(lambda X: 60 / X["price"], X=mc.table(price=(1, 9)))
    >>> bool(mc.run(demand, mc.decreasing("price")))
    True

    Each column varies by itself, so the domain holds rows that the data does not:

    >>> import pandas as pd
    >>> stock = pd.DataFrame({"ordered": [10, 50], "sold": [8, 30]})
    >>> bool(mc.run(mc.Model(lambda X: X.ordered - X.sold, X=mc.table(stock)), mc.nonnegative()))
    False
    """
    if frame is not None:
        source = source_of("mc.table", frame)
        named = _named(source, "mc.table", columns)
        members = {name: named.get(name) or observed_domain(source, name) for name in source.names}
        return Table(None, members, source, Ordering(source), varied=frozenset(named))
    if not columns:
        raise DeclarationError(
            "mc.table() needs a frame, or at least one name, as in mc.table(price=(0, 100))."
        )
    if find_spec("pandas") is None:
        raise DeclarationError("mc.table builds a DataFrame: install pandas, or use mc.fields for a dict.")
    return Table(None, {name: declared_domain(name, declared) for name, declared in columns.items()})


def rows(
    frame: Any,
    /,
    *,
    vary: Mapping[Any, Any] | Sequence[Hashable] | str | None = None,
    time: Hashable | None = None,
    by: Hashable | list[Hashable] | None = None,
) -> Table:
    """Only the real rows of a table. A check such as `decreasing` varies its own column over its range.

    Parameters
    ----------
    frame : pandas.DataFrame, polars.DataFrame or numpy matrix
        The rows. The model gets tables of the same library, with the same columns and dtypes.
    vary : dict, list or str, optional
        Columns to vary in every row: a domain for each by name, or just names, for their observed values.
    time : str, optional
        The column, or level of a pandas index, that orders the rows. With it, rows go in as ordered runs of
        several groups.
    by : str or list of str, optional
        The columns or levels that tell one series from another, such as a product and a store.

    Examples
    --------
    >>> import pandas as pd
    >>> stock = pd.DataFrame({"ordered": [10, 50], "sold": [8, 30]})
    >>> print(mc.run(mc.Model(lambda X: X.ordered - X.sold, X=mc.rows(stock)), mc.nonnegative())[0].message)
    model is never negative
    checked at all 2 real rows
    """
    source = source_of("mc.rows", frame)
    keys = source.with_index([*_labels(by), *([] if time is None else [time])])
    ordering = Ordering(
        keys,
        None if time is None else _column(keys, "time", time),
        [_column(keys, "by", label) for label in _labels(by)],
    )
    ordering.times  # noqa: B018 (a column that cannot be ordered is refused here, at its declaration)
    named = _named(source, "vary", vary) if isinstance(vary, Mapping) else {}
    members = {name: named.get(name, FROM_THE_ROW) for name in source.names}
    domain = Table(None, members, source, ordering, only_rows=True)
    return domain.freed(named or [_column(source, "vary", label) for label in _labels(vary)])


def _labels(given: Any) -> list[Any]:
    return (
        [] if given is None else list(given) if isinstance(given, list | tuple | set | Mapping) else [given]
    )


def _named(source: Source, role: str, declared: Mapping[Any, Any]) -> dict[str, Any]:
    names = {_column(source, role, label): domain for label, domain in declared.items()}
    return {name: named_domain(source, name, domain) for name, domain in names.items()}


def _column(source: Source, role: str, label: object) -> str:
    if str(label) in source.positions:
        return str(label)
    if label in list(getattr(getattr(source.native, "index", None), "names", ())):
        remedy = "It is in the index: pass frame.reset_index()."
    else:
        remedy = suggest(label, source.names)
    raise DeclarationError(f"{role} names {label!r}, which is no column of the table. {remedy}")
