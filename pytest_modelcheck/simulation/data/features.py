"""Sources of features. Each is a function `(rng, n)`, so it can also serve as a `simulate`."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np

from ...errors import DeclarationError, require_count, require_number, suggest
from ..values import Floats, Indices, as_floats
from .network import Network

Source = Callable[[np.random.Generator, int], Any]

MOST_COLUMNS = 100_000


def as_source(features: Any, name: str = "features") -> Source:
    """Whatever `Simulator(features=...)` accepts, as a function `(rng, n)`."""
    if isinstance(features, Integral) and name == "features":
        return partial(_standard_normal, require_count(name, features, at_most=MOST_COLUMNS))
    if isinstance(features, Mapping) and features:
        sources = {column: as_source(source, f"{name}[{column!r}]") for column, source in features.items()}
        return lambda rng, n: {column: source(rng, n) for column, source in sources.items()}
    if isinstance(features, Network):
        return lambda rng, n: features(_standard_normal(features.layers[0], rng, n))
    if hasattr(features, "rvs"):
        return lambda rng, n: features.rvs(size=n, random_state=rng)
    if hasattr(features, "icdf"):
        return lambda rng, n: features.sample(n, rng=rng)
    if isinstance(features, tuple) and len(features) == 2 and isinstance(features[0], Real):
        low = require_number(f"the low end of {name}", features[0])
        high = require_number(f"the high end of {name}", features[1], above=low)
        return lambda rng, n: rng.uniform(low, high, n)
    if callable(features):
        return features  # type: ignore[no-any-return]
    shown = f"a {type(features).__name__}" if hasattr(features, "shape") else repr(features)
    raise DeclarationError(
        f"{name} cannot be {shown}. Give a count of columns, a dict of distributions, a (low, high) range, "
        "a function (rng, n), or a table inside mc.resample(...) or mc.fixed(...)."
    )


def _standard_normal(columns: int, rng: np.random.Generator, n: int) -> Floats:
    return rng.standard_normal((n, columns))


class correlated:
    """Normal features with this covariance: a matrix, or a dict of columns if `names` are given."""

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
        if names is not None and len(set(names)) != len(matrix):
            raise DeclarationError(f"names={names!r} must give {len(matrix)} different names, one a column.")
        # The symmetric root, which unlike the eigenvectors does not depend on the LAPACK in use.
        self.root = (axes * np.sqrt(variances.clip(0))) @ axes.T
        self.names = names

    def __call__(self, rng: np.random.Generator, n: int) -> Any:
        matrix = self.mean + _standard_normal(len(self.root), rng, n) @ self.root
        return matrix if self.names is None else dict(zip(self.names, matrix.T, strict=True))


class two_point:
    """A feature that is `other` in a random `share` of the rows and else `usual`, like a promoted price."""

    def __init__(self, usual: Any, other: Any, share: float = 0.5) -> None:
        self.usual, self.other = usual, other
        self.share = require_number("share", share, above=0, below=1, hint="It is a share: 0.2 is 20%.")

    def __call__(self, rng: np.random.Generator, n: int) -> Any:
        return np.where(rng.random(n) < self.share, self.other, self.usual)


class fixed:
    """A real design, kept in order. It sets a study's `n` and `max_n`; a smaller n takes the first rows."""

    def __init__(self, table: Any) -> None:
        self.table = _as_table(table)
        self.default_n = self.max_n = count_rows(self.table)
        self.cap_reason = "the rows of the fixed design"

    def __call__(self, rng: np.random.Generator, n: int) -> Any:
        _require_within(n, self.max_n, self.cap_reason)
        return _take(self.table, np.arange(n))


class resample:
    """Rows drawn from a real table (pandas, polars, numpy or a dict of columns), in the table's own type.

    `block=k` draws runs of k neighbouring rows. `by=` names a column, or gives a label for each row, and
    draws whole groups; n then counts groups. Without replacement the table's size caps n.
    """

    def __init__(self, table: Any, replace: bool = True, *, block: int | None = None, by: Any = None) -> None:
        if not isinstance(replace, bool):
            raise DeclarationError(f"replace={replace!r} must be True or False. The study's n sets the size.")
        if block is not None and by is not None:
            raise DeclarationError("resample takes block= or by=, not both. A group keeps its rows in order.")
        self.table = _as_table(table)
        self.replace = replace
        self.rows = count_rows(self.table)
        self.block = 1 if block is None else require_count("block", block, at_most=self.rows)
        self.groups = None if by is None else _groups(self.table, by)
        units = self.rows // self.block * self.block if self.groups is None else len(self.groups)
        self.max_n = None if replace else units
        self.cap_reason = f"the table has no more {'rows' if by is None else 'groups'}, and replace=False"

    def __call__(self, rng: np.random.Generator, n: int) -> Any:
        _require_within(n, self.max_n, self.cap_reason)
        if self.groups is not None:
            chosen = rng.choice(len(self.groups), n, replace=self.replace)
            return _take(self.table, np.concatenate([self.groups[group] for group in chosen]))
        blocks = -(-n // self.block)
        if self.replace:
            starts = rng.integers(self.rows - self.block + 1, size=blocks)
        else:
            starts = self.block * rng.choice(self.rows // self.block, blocks, replace=False)
        return _take(self.table, (starts[:, None] + np.arange(self.block)).ravel()[:n])


def _require_within(n: int, cap: int | None, reason: str) -> None:
    if cap is not None and n > cap:
        raise DeclarationError(f"n={n:,} is too large: n is capped at {cap:,} ({reason}). Set max_n={cap}.")


def _as_table(table: Any) -> Any:
    if isinstance(table, Mapping):
        table = {name: np.asarray(column) for name, column in table.items()}
        shapes = {column.shape[:1] for column in table.values()}
    else:
        table = table if hasattr(table, "shape") else np.asarray(table)
        shapes = {table.shape[:1]}
    if len(shapes) != 1 or shapes & {(), (0,)}:
        raise DeclarationError(
            "The table must be a DataFrame, an array or a dict of equally long columns, with at least one "
            f"row. This {type(table).__name__} has lengths {sorted(shapes)}."
        )
    return table


def count_rows(table: Any) -> int:
    first = next(iter(table.values())) if isinstance(table, Mapping) else table
    return int(first.shape[0]) if hasattr(first, "shape") else len(first)


def column_names(table: Any) -> list[Any]:
    if isinstance(table, Mapping):
        return list(table)
    if isinstance(table, np.ndarray):
        return list(table.dtype.names or ())
    return list(getattr(table, "columns", ()))


def _take(table: Any, rows: Indices) -> Any:
    """Always a copy, which a fit is free to change."""
    if isinstance(table, Mapping):
        return {name: column[rows] for name, column in table.items()}
    return table.take(rows).reset_index(drop=True) if hasattr(table, "iloc") else table[rows]


def _groups(table: Any, by: Any) -> list[Indices]:
    if isinstance(by, str):
        if by not in (names := column_names(table)):
            raise DeclarationError(f"by={by!r} is not a column. {suggest(by, map(str, names))}")
        by = table[by]
    elif isinstance(by, Integral) and isinstance(table, np.ndarray) and table.ndim == 2:
        by = table[:, int(by)]
    labels = np.asarray(by)
    if labels.shape != (count_rows(table),):
        raise DeclarationError(f"by= has shape {labels.shape}. Name one column, or give a label for each row.")
    codes = np.unique(labels.astype(str) if labels.dtype.kind == "O" else labels, return_inverse=True)[1]
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
