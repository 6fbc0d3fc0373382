"""Line the coefficients of a linear model up with the truth, by what each of them multiplies.

Order alone would mislead: a library puts the intercept first and the slopes in the order of its columns, and
the user's model takes them in any order and under any names.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..values import Floats, Indices, Layout, Term, Terms, Values, labels_of

_NUMBERED = re.compile(r"x\d+")
_INTERCEPT_NAMES = {"intercept", "intercept_", "const", "constant", "bias", "b0", "beta0", "beta_0"}


class Coefficients(NamedTuple):
    """What a library calls each coefficient of one output, and the columns that it was given.

    They are `unnamed` when those columns had no names, so that the library numbered them.
    With `own_design` the fit may have rearranged them, and the intercept is one of them.
    """

    names: Sequence[str]
    intercept: int | None
    inputs: Sequence[str]
    unnamed: bool
    own_design: bool = False
    outputs: int = 1


def coefficients_named(names: Sequence[str], *, by_user: bool = True) -> Coefficients:
    """Under the names that statsmodels gives, whose x1, x2, ... stand for the columns of an array."""
    others = [name for name in names if name.lower() not in ("const", "intercept")]
    intercept = next((k for k, name in enumerate(names) if name not in others), None)
    numbered = [] if by_user else [name for name in others if _NUMBERED.fullmatch(name)]
    unnamed = not by_user and numbered == others
    return Coefficients(names, intercept, numbered or others, unnamed, own_design=True)


class Placing(NamedTuple):
    """For each number of the truth: its place among the coefficients, output after output, and its sign."""

    places: Indices
    signs: Floats


def place(coefficients: Coefficients, truth: Values | None) -> Placing | None:
    """None if the truth is to be matched by name, or cannot be matched at all."""
    if truth is None or not truth.names:
        return None
    hashable = coefficients._replace(names=tuple(coefficients.names), inputs=tuple(coefficients.inputs))
    return _placing(hashable, truth.layout, truth.terms() if truth.terms else None)


@lru_cache(maxsize=64)
def _placing(coefficients: Coefficients, layout: Layout, simulated: Terms | None) -> Placing | None:
    index, labels = {name: k for k, name in enumerate(coefficients.names)}, labels_of(layout)
    terms = _terms(labels, simulated, index)
    places = [
        index[label] if label in index else _place_of(term, terms, coefficients, index)
        for label, term in zip(labels, terms.each, strict=True)
    ]
    if None in places and not _fill_in_order(places, coefficients, labels, terms, bool(simulated)):
        return None
    outputs = np.array([term.output if term else 0 for term in terms.each])
    flat = np.array(places) + outputs * len(index)
    if len(set(flat.tolist())) < len(flat) or outputs.max() >= coefficients.outputs:
        return None
    signs = np.array([term.sign if term else 1.0 for term in terms.each])
    may_be_negated = coefficients.unnamed and coefficients.own_design and signs.min() < 0
    return None if may_be_negated else Placing(flat, signs)


def places_of_terms(candidates: Sequence[Term], terms: Terms, coefficients: Coefficients) -> dict[int, Term]:
    """The coefficients that the names assign to any of these terms. The first such term wins."""
    index = {name: k for k, name in enumerate(coefficients.names)}
    places = ((_place_of(term, terms, coefficients, index), term) for term in reversed(candidates))
    return {k: term for k, term in places if k is not None}


def by_name(coefficients: Coefficients, truth: Values | None, values: Floats) -> dict[str, Any]:
    """Coefficients that could not be placed, for the matching by name to accept or to explain."""
    entries = dict(zip(coefficients.names, values, strict=True))
    if truth and truth.terms and coefficients.intercept is not None:
        terms = truth.terms().each
        if not coefficients.own_design or (
            any(terms) and not any(term and term.is_constant for term in terms)
        ):
            # It would otherwise make up the count of a vector of slopes, which is matched in order.
            del entries[coefficients.names[coefficients.intercept]]
    return entries


def _terms(labels: Sequence[str], simulated: Terms | None, index: Mapping[str, int]) -> Terms:
    """What a `Simulator` knows, or failing that what the names say. A name that the library uses wins."""
    terms = simulated or Terms((None,) * len(labels))
    has_constant = any(term and term.is_constant for term in terms.each)

    def term_of(label: str, term: Term | None) -> Term | None:
        if label in index:
            return None
        is_intercept = not has_constant and label.lower() in _INTERCEPT_NAMES
        return term or (Term((), is_constant=True) if is_intercept else None)

    return terms._replace(each=tuple(map(term_of, labels, terms.each)))


def _place_of(
    term: Term | None, terms: Terms, coefficients: Coefficients, index: Mapping[str, int]
) -> int | None:
    if term and term.is_constant and coefficients.intercept is not None:
        return coefficients.intercept
    if term is None or not term.columns:
        return None
    if isinstance(first := term.columns[0], int):
        same_columns = term.is_plain and len(coefficients.inputs) == len(terms.columns)
        return index.get(coefficients.inputs[first]) if same_columns else None
    if coefficients.unnamed:
        return None
    if term.is_plain and first in index:
        return index[first]
    # As in C(promo)[T.1], promo_1, np.log(price), price^2 or price:promo.
    found = [
        k
        for name, k in index.items()
        if first in name
        and name not in terms.columns
        and _mentions(name, term.word)
        and {each for each in terms.columns if _mentions(name, str(each))} == set(term.columns)
    ]
    return found[0] if len(found) == 1 else None


def _mentions(name: str, word: str) -> bool:
    return not word or (word in name and bool(re.search(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", name)))


def _fill_in_order(
    places: list[int | None], coefficients: Coefficients, labels: Sequence[str], terms: Terms, simulated: bool
) -> bool:
    """Pair what is left on each side, unless something known about either side speaks against it."""
    left = [k for k, found in enumerate(places) if found is None]
    free = sorted(set(range(len(coefficients.names))) - set(places))
    if simulated and (len(free) > len(left) or any(terms.each) or not coefficients.own_design):
        free = [k for k in free if k != coefficients.intercept]  # none of these parameters is an intercept
    if (
        len(free) != len(left)
        or coefficients.outputs > 1
        or any(_NUMBERED.fullmatch(labels[k]) for k in left)
    ):
        return False
    known = [term for k in left if (term := terms.each[k])]
    if coefficients.unnamed:
        # The fit has dropped the names, and may have stacked the columns in X's order or in the model's.
        order = [terms.columns.index(term.columns[0]) for term in known if term.is_plain]
        if order != sorted(order) and isinstance(terms.columns[0], str):
            return False
    else:
        one_block = len({labels[k].partition("[")[0] for k in left}) == 1
        missed = any(
            term.is_constant or (term.is_plain and isinstance(term.columns[0], str)) for term in known
        )
        is_column = any(terms.each) and any(coefficients.names[k] in terms.columns for k in free)
        if missed or is_column or not (simulated and one_block):
            return False
    for k, found in zip(left, free, strict=True):
        places[k] = found
    return True
