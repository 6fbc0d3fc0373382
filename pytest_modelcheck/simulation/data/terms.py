"""Find by experiment which column each parameter of a model multiplies."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ..values import Floats, Term, Terms, as_floats, column_names

# A model may be linear as it stands, or under the link that it inverts itself.
_SCALES: tuple[Callable[[Floats], Floats], ...] = (lambda y: y, np.log, lambda y: np.log(y / (1 - y)))
_TOLERANCE = 1e-5


def terms_of(X: Any, output: Floats, moved: Sequence[tuple[float, Floats]]) -> Terms:
    """`moved` holds, for each number of the truth, a step in it and the output after that step."""
    names = column_names(X)
    columns = _numeric_columns(X, names, len(output))
    matrix = np.column_stack([*columns.values(), np.ones(len(output))])
    # Comparing one projection first keeps the work linear in the number of columns.
    probe = np.random.default_rng(0).standard_normal(len(output))
    sketch, keys = np.abs(probe @ matrix), list(columns)

    def term(slope: Floats) -> Term | None:
        slopes = slope.reshape(len(slope), -1)
        sizes = np.linalg.norm(slopes, axis=0)
        place = int(sizes.argmax())
        slope, allowed = slopes[:, place], _TOLERANCE * sizes[place]
        if not sizes.sum() - sizes[place] < allowed:
            return None
        near = np.flatnonzero(np.abs(sketch - abs(probe @ slope)) < 10 * allowed)
        for sign in (1.0, -1.0):
            found = [k for k in near if np.linalg.norm(sign * slope - matrix[:, k]) < allowed]
            is_constant = len(keys) in found
            if found and len(found) <= 1 + is_constant:
                return Term(keys[found[0]] if found[0] < len(keys) else None, is_constant, sign, place)
        return None

    each = max(
        (tuple(term((scale(after) - scale(output)) / step) for step, after in moved) for scale in _SCALES),
        key=lambda terms: sum(map(bool, terms)),
    )
    named = any(isinstance(key, str) for key in keys)
    return Terms(each, None if named else len(keys), frozenset(map(str, names)))


def _numeric_columns(X: Any, names: Sequence[Any], rows: int) -> dict[str | int, Floats]:
    columns: dict[str | int, Floats] = {}
    for place, name in enumerate(names):
        with suppress(TypeError, ValueError):
            columns[name if isinstance(name, str) else place] = as_floats(X[name]).reshape(rows)
    if not names:
        with suppress(TypeError, ValueError):
            columns.update(enumerate(as_floats(X).reshape(rows, -1).T))
    return columns
