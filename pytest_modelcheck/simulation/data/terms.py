"""Find by experiment which column each parameter of a model multiplies."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations
from typing import Any

import numpy as np

from ..values import Floats, Probe, Term, Terms, as_floats, column_names, link_scales

_TOLERANCE = 1e-5
_MOST_DERIVED_FROM, _MOST_LEVELS = 20, 60
_CONSTANT = Term((), is_constant=True)


def terms_of(X: Any, output: Floats, moved: Sequence[tuple[float, Floats]]) -> Terms:
    """`moved` holds, for each number of the truth, a step in it and the output after that step."""
    columns = _columns(X, len(output))
    known, values = zip(*_candidates(columns, len(output)), strict=True)
    # Comparing one projection first keeps the work linear in the number of columns.
    probe = np.random.default_rng(0).standard_normal(len(output))
    sketch = np.abs([probe @ column for column in values])

    def term(slope: Floats) -> Term | None:
        slopes = slope.reshape(len(slope), -1)
        sizes = np.linalg.norm(slopes, axis=0)
        place = int(sizes.argmax())
        slope, allowed = slopes[:, place], _TOLERANCE * sizes[place]
        if not sizes.sum() - sizes[place] < allowed:
            return None
        near = np.flatnonzero(np.abs(sketch - abs(probe @ slope)) < 10 * allowed)
        for sign in (1.0, -1.0):
            found: list[Term] = [known[k] for k in near if np.linalg.norm(sign * slope - values[k]) < allowed]
            plain = [each for each in found if each.is_plain]
            if found and len(plain) < 2:
                return (plain or found)[0]._replace(is_constant=_CONSTANT in found, sign=sign, output=place)
        return None

    # A model may be linear as it stands, or under a link that it inverts itself.
    each = max(
        (
            tuple(term((scale(after) - scale(output)) / step) for step, after in moved)
            for scale in link_scales()
        ),
        key=lambda terms: sum(map(bool, terms)),
    )
    return Terms(each, tuple(columns))


def probe_of(X: Any, rows: int) -> Probe:
    return Probe(X, dict(_candidates(_columns(X, rows), rows)))


def _columns(X: Any, rows: int) -> dict[str | int, Any]:
    if names := column_names(X):
        return {name if isinstance(name, str) else k: np.asarray(X[name]) for k, name in enumerate(names)}
    matrix = X.toarray() if hasattr(X, "toarray") else np.asarray(X)
    return dict(enumerate(matrix.reshape(rows, -1).T))


def _candidates(columns: dict[str | int, Any], rows: int) -> Iterator[tuple[Term, Floats]]:
    """The columns, and what formulas and pipelines commonly make of them."""
    yield _CONSTANT, np.ones(rows)
    numeric: dict[str | int, Floats] = {}
    for name, column in columns.items():
        with suppress(TypeError, ValueError):
            numeric[name] = as_floats(column).reshape(rows)
            yield Term((name,)), numeric[name]
    if len(columns) > _MOST_DERIVED_FROM:
        return
    for name, column in columns.items():
        if len(levels := np.unique(labels := column.astype(str))) <= _MOST_LEVELS and column.ndim == 1:
            yield from ((Term((name,), str(level)), as_floats(labels == level)) for level in levels)
    for name, column in numeric.items():
        yield from ((Term((name,), str(power)), column**power) for power in (2, 3))
        yield Term((name,), "log"), np.log(column)
    for one, other in combinations(numeric, 2):
        yield Term((one, other)), numeric[one] * numeric[other]
