"""Sources of features. Each is a function `(rng, n)`, so it can also serve as a `simulate`."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from ...errors import DeclarationError, require_count, require_number, suggest
from ..values import Floats, Indices, as_floats, column_names
from .frames import as_frame
from .knowledge import Cap, Knowledge, knowledge_of, tightest
from .network import Network

Source = Callable[[np.random.Generator, int], Any]

MOST_COLUMNS = 100_000


def as_source(features: Any, name: str = "features") -> Source:
    """Whatever `Simulator(features=...)` accepts, as a function `(rng, n)`."""
    if isinstance(features, Integral) and name == "features":
        return partial(_standard_normal, require_count(name, features, at_most=MOST_COLUMNS))
    if isinstance(features, Mapping) and features:
        return _Columns({column: as_source(each, f"{name}[{column!r}]") for column, each in features.items()})
    if isinstance(features, Network):
        return lambda rng, n: features(_standard_normal(features.layers[0], rng, n))
    if hasattr(features, "rvs"):
        if getattr(features, "shapes", None):
            raise DeclarationError(f"{name} needs its parameters: write {features.name}({features.shapes}).")
        return lambda rng, n: features.rvs(size=n, random_state=rng)
    if hasattr(features, "icdf"):
        return lambda rng, n: features.sample(n, rng=rng)
    if isinstance(features, tuple) and len(features) == 2 and isinstance(features[0], Real):
        low = require_number(f"the low end of {name}", features[0])
        high = require_number(f"the high end of {name}", features[1], above=low)
        return lambda rng, n: rng.uniform(low, high, n)
    if callable(features):
        require_rng_and_n(name, features)
        return features  # type: ignore[no-any-return]
    shown = f"a {type(features).__name__}" if hasattr(features, "shape") else repr(features)
    forms = "a count of columns, a dict of distributions" if name == "features" else "a distribution"
    raise DeclarationError(
        f"{name} cannot be {shown}. Give {forms}, a (low, high) range, "
        "a function (rng, n), or a table inside mc.resample(...) or mc.fixed(...)."
    )


def require_rng_and_n(name: str, function: Callable[..., Any], also: Sequence[str] = ()) -> None:
    """It will `also` get these arguments by name."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):  # a built-in
        return
    try:
        given = signature.bind("rng", "n", **dict.fromkeys(also)).arguments
        valid = given.get("n") != "rng" and given.get("rng") != "n"
    except TypeError:
        valid = False
    if not valid:
        raise DeclarationError(
            f"{name} must take (rng, n), a numpy Generator and a size, but it takes "
            f"({', '.join(signature.parameters)}). Wrap it, as in lambda rng, n: ..."
            + (" Other arguments get the values of their names in truth={...}." if name == "simulate" else "")
        )


class _Columns:
    """A dict of arrays, each from its own source."""

    def __init__(self, sources: Mapping[Any, Source]) -> None:
        self.sources = sources

    def __modelcheck_knowledge__(self) -> Knowledge:
        known = [knowledge_of(source) for source in self.sources.values()]
        cap = tightest(each.cap for each in known)
        is_fixed = any(each.default_n for each in known)
        return Knowledge(default_n=cap.n if cap and is_fixed else None, cap=cap)

    def __call__(self, rng: np.random.Generator, n: int) -> dict[Any, Any]:
        columns = {name: np.asarray(source(rng, n)) for name, source in self.sources.items()}
        lengths = {column.shape[:1] for column in columns.values()}
        if len(lengths) > 1 or () in lengths:
            shapes = ", ".join(f"{name} {column.shape}" for name, column in columns.items())
            raise DeclarationError(
                f"The features must each have a value a row, but for n={n} they are {shapes}."
            )
        return {
            name: column[:, 0] if column.shape[1:] == (1,) else column for name, column in columns.items()
        }


def _standard_normal(columns: int, rng: np.random.Generator, n: int) -> Floats:
    return rng.standard_normal((n, columns))


class correlated:
    """Normal features with a given covariance: a matrix, or a dict of columns if they have names.

    Parameters
    ----------
    covariance : matrix or DataFrame
        Symmetric, with no negative eigenvalue. A DataFrame also names the columns.
    mean : float or sequence
        The mean of every column, or of each.
    names : sequence of str, optional
        A name for each column.

    Examples
    --------
    >>> X = mc.correlated([[1, 0.8], [0.8, 1]])(np.random.default_rng(0), 5000)
    >>> round(float(np.corrcoef(X.T)[0, 1]), 1)
    0.8
    """

    def __init__(self, covariance: Any, *, mean: Any = 0, names: Sequence[str] | None = None) -> None:
        try:
            matrix = as_floats(covariance)
            self.mean = np.broadcast_to(as_floats(mean), matrix.shape[:1])
            variances, axes = np.linalg.eigh(matrix)
            valid = np.allclose(matrix, matrix.T) and variances.min() >= -1e-10 * variances.max()
        except (TypeError, ValueError):
            valid = False
        if not valid:
            raise DeclarationError(
                f"covariance={covariance!r} must be a symmetric matrix with no negative eigenvalue, "
                f"and mean={mean!r} a number or one for each row."
            )
        names = (column_names(covariance) or None) if names is None else names
        if names is not None and not len(set(names)) == len(names) == len(matrix):
            raise DeclarationError(f"names={names!r} must give {len(matrix)} different names, one a column.")
        # The symmetric root, which unlike the eigenvectors does not depend on the LAPACK in use.
        self.root = (axes * np.sqrt(variances.clip(0))) @ axes.T
        self.names = names

    def __call__(self, rng: np.random.Generator, n: int) -> Any:
        matrix = self.mean + _standard_normal(len(self.root), rng, n) @ self.root
        return matrix if self.names is None else dict(zip(self.names, matrix.T, strict=True))


class two_point:
    """A feature that takes one of two values at random, like a price that is sometimes promoted.

    Parameters
    ----------
    usual : scalar
        The value in the other rows.
    other : scalar
        The value in a random `share` of the rows.
    share : float
        The probability of `other`.

    Examples
    --------
    >>> price = mc.two_point(10, 8, share=0.2)(np.random.default_rng(0), 5000)
    >>> round(float(np.mean(price == 8)), 1)
    0.2
    """

    def __init__(self, usual: Any, other: Any, share: float = 0.5) -> None:
        if np.ndim(usual) or np.ndim(other) or usual == other:
            raise DeclarationError(f"two_point takes two different values, not {usual!r} and {other!r}.")
        self.usual, self.other = usual, other
        self.share = require_number("share", share, above=0, below=1, hint="It is a share: 0.2 is 20%.")

    def __call__(self, rng: np.random.Generator, n: int) -> Any:
        return np.where(rng.random(n) < self.share, self.other, self.usual)


class fixed:
    """A real design, kept in order. It sets a study's `n` and `max_n`; a smaller n takes the first rows.

    Parameters
    ----------
    table : DataFrame, Series, array, or dict or tuple of columns
        The features. Each replicate gets a copy, of the same type.

    Examples
    --------
    >>> weeks = mc.fixed({"week": np.arange(156)})
    >>> trend = mc.Simulator(lambda week, slope: slope * week, {"slope": 2}, features=weeks, noise=1)
    >>> mc.Study(trend, lambda X, y: np.polyfit(X["week"], y, 1)[0]).n
    156
    """

    def __init__(self, table: Any) -> None:
        self.table = _as_table(table)
        self._cap = Cap(count_rows(self.table), "the rows of the fixed design")

    def __modelcheck_knowledge__(self) -> Knowledge:
        return Knowledge(default_n=self._cap.n, cap=self._cap)

    def __call__(self, rng: np.random.Generator, n: int) -> Any:
        _require_within(n, self._cap)
        return _take(self.table, np.arange(n), keep_index=True)


class resample:
    """Rows drawn at random from a real table, in its own type.

    Parameters
    ----------
    table : DataFrame, Series, array, or dict or tuple of columns
        The rows to draw from.
    replace : bool
        Whether a row may be drawn twice. If not, the size of the table caps n.
    block : int, optional
        Draw runs of this many neighbouring rows.
    by : str, int or array, optional
        Draw whole groups: a column, or a label for each row. n then counts groups.

    Examples
    --------
    >>> rows = mc.resample(np.arange(100), block=3)(np.random.default_rng(0), 6)
    >>> np.diff(rows.reshape(2, 3)).tolist()
    [[1, 1], [1, 1]]
    """

    def __init__(self, table: Any, replace: bool = True, *, block: int | None = None, by: Any = None) -> None:
        if not isinstance(replace, bool | np.bool_):
            raise DeclarationError(f"replace={replace!r} must be True or False. The study's n sets the size.")
        if block is not None and by is not None:
            raise DeclarationError("resample takes block= or by=, not both. A group keeps its rows in order.")
        self.table = _as_table(table)
        self.replace = replace
        self.rows = count_rows(self.table)
        self.block = 1 if block is None else require_count("block", block, at_most=self.rows)
        self.groups = None if by is None else _groups(self.table, by)
        units = self.rows // self.block * self.block if self.groups is None else len(self.groups.sizes)
        reason = f"the table has no more {'rows' if by is None else 'groups'}, and replace=False"
        self._cap = None if replace else Cap(units, reason)

    def __modelcheck_knowledge__(self) -> Knowledge:
        return Knowledge(cap=self._cap)

    def __call__(self, rng: np.random.Generator, n: int) -> Any:
        _require_within(n, self._cap)
        return _take(self.table, self._rows(rng, n))

    def _rows(self, rng: np.random.Generator, n: int) -> Indices:
        if self.groups is not None:
            order, starts, sizes = self.groups
            chosen = rng.choice(len(sizes), n, replace=self.replace)
            ends = sizes[chosen].cumsum()
            shifts = np.repeat(starts[chosen] + sizes[chosen] - ends, sizes[chosen])
            return np.asarray(order[np.arange(ends[-1]) + shifts])
        blocks = -(-n // self.block)
        if self.replace:
            starts = rng.integers(self.rows - self.block + 1, size=blocks)
        else:
            starts = self.block * rng.choice(self.rows // self.block, blocks, replace=False)
        return starts if self.block == 1 else (starts[:, None] + np.arange(self.block)).ravel()[:n]


class _Groups(NamedTuple):
    """The rows in order of their group, and where each group starts in that order."""

    order: Indices
    starts: Indices
    sizes: Indices


def _require_within(n: int, cap: Cap | None) -> None:
    if cap is not None and n > cap.n:
        raise DeclarationError(
            f"n={n:,} is too large: n is capped at {cap.n:,} ({cap.reason}). Set max_n={cap.n}."
        )


def _as_table(table: Any) -> Any:
    if frame := as_frame(table):
        table = frame.collected()
    elif isinstance(table, Mapping):
        table = {name: np.asarray(column) for name, column in table.items()}
    elif isinstance(table, tuple) and all(as_frame(part) or np.ndim(part) for part in table):
        table = tuple(map(_as_table, table))
    elif not hasattr(table, "shape"):
        table = np.asarray(table)
    parts = table.values() if isinstance(table, dict) else table if isinstance(table, tuple) else [table]
    lengths = {count_rows(part) if getattr(part, "shape", True) else 0 for part in parts}
    if len(lengths) != 1 or 0 in lengths:
        raise DeclarationError(
            "The table must be a DataFrame, an array, or a dict or tuple of equally long columns, with at "
            f"least one row. This one has {' and '.join(map(str, sorted(lengths))) or 0} rows."
        )
    return table


def count_rows(table: Any) -> int:
    if hasattr(table, "shape"):
        return int(table.shape[0])
    if isinstance(table, Mapping):
        return count_rows(next(iter(table.values())))
    return count_rows(table[0]) if isinstance(table, tuple) else len(table)


def _take(table: Any, rows: Indices, keep_index: bool = False) -> Any:
    """Always a copy, which a fit is free to change."""
    if isinstance(table, np.ndarray):
        return table.take(rows, axis=0)
    if isinstance(table, dict):
        return {name: column[rows] for name, column in table.items()}
    if isinstance(table, tuple):
        return tuple(_take(part, rows, keep_index) for part in table)
    if not hasattr(table, "iloc"):
        return frame.taken(rows) if (frame := as_frame(table)) else table[rows]
    taken = table.take(rows)
    if not keep_index:  # repeated labels would break the fit's joins and assignments
        taken.index = range(len(rows))
    return taken


def _groups(table: Any, by: Any) -> _Groups:
    if isinstance(by, str):
        if by not in (names := column_names(table)):
            raise DeclarationError(f"by={by!r} is not a column. {suggest(by, map(str, names))}")
        by = table[by]
    elif isinstance(by, Integral) and isinstance(table, np.ndarray) and table.ndim == 2:
        by = table[:, int(by)]
    labels = np.asarray(by)
    if labels.shape != (count_rows(table),):
        raise DeclarationError(
            f"by= has shape {labels.shape}. Name one column, or give a label for each row."
        )
    codes = np.unique(labels.astype(str) if labels.dtype.kind == "O" else labels, return_inverse=True)[1]
    sizes = np.bincount(codes)
    return _Groups(np.argsort(codes, kind="stable"), sizes.cumsum() - sizes, sizes)
