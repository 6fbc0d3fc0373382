"""Line the coefficients of a linear model up with the truth, by what each of them multiplies.

Order alone would mislead: a library puts the intercept first and the slopes in the order of its columns, and
the user's model takes them in any order and under any names.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..values import Floats, Indices, Term, Terms, Values, labels_of

MADE_UP = re.compile(r"x\d+")
_INTERCEPT_NAMES = {"intercept", "intercept_", "const", "constant", "bias", "b0", "beta0", "beta_0"}


class Coefficients(NamedTuple):
    """What a library calls each coefficient of one output, and the columns that it was given.

    Names are `made_up` when those columns had none.
    """

    names: Sequence[str]
    intercept: int | None
    inputs: Sequence[str]
    made_up: bool
    outputs: int = 1


class Placing(NamedTuple):
    """For each number of the truth: its place among the coefficients, output after output, and its sign."""

    places: Indices
    signs: Floats


def place(coefficients: Coefficients, truth: Values | None) -> Placing | None:
    """None if the truth is to be matched as it stands, or cannot be matched at all."""
    if truth is None or not truth.names:
        return None
    terms, labels = _terms(truth), labels_of(truth.layout)
    if truth.terms is None and not any(terms.each):
        return None
    index = {name: k for k, name in enumerate(coefficients.names)}
    places = [
        index[label] if label in index else _place_of(term, terms, coefficients, index)
        for label, term in zip(labels, terms.each, strict=True)
    ]
    if None in places and not _fill_in_order(places, coefficients, truth, terms):
        return None
    outputs = np.array([term.output if term else 0 for term in terms.each])
    flat = np.array(places) + outputs * len(index)
    if len(set(flat.tolist())) < len(flat) or outputs.max() >= coefficients.outputs:
        return None
    return Placing(flat, np.array([term.sign if term else 1.0 for term in terms.each]))


def has_intercept(truth: Values) -> bool:
    return any(term and term.is_constant for term in _terms(truth).each)


def _terms(truth: Values) -> Terms:
    """What a `Simulator` knows, or failing that what the names say."""
    labels = labels_of(truth.layout)
    terms = truth.terms() if truth.terms else Terms((None,) * len(labels), None)
    if any(term and term.is_constant for term in terms.each):
        return terms
    by_name = (Term(None, True) if label.lower() in _INTERCEPT_NAMES else None for label in labels)
    return terms._replace(each=tuple(term or named for term, named in zip(terms.each, by_name, strict=True)))


def _place_of(
    term: Term | None, terms: Terms, coefficients: Coefficients, index: dict[str, int]
) -> int | None:
    if term is None:
        return None
    if term.is_constant and coefficients.intercept is not None:
        return coefficients.intercept
    if isinstance(term.column, int):
        same_columns = len(coefficients.inputs) == terms.width
        return index.get(coefficients.inputs[term.column]) if same_columns else None
    if term.column is None or coefficients.made_up:
        return None
    if term.column in index:
        return index[term.column]
    mention = re.compile(rf"(?<!\w){re.escape(term.column)}(?![^\W_])")  # C(promo)[T.1], or promo_1
    found = [k for name, k in index.items() if mention.search(name) and name not in terms.columns]
    return found[0] if len(found) == 1 else None


def _fill_in_order(places: list[int | None], coefficients: Coefficients, truth: Values, terms: Terms) -> bool:
    """Pair what is left on each side, unless both have names that would then be contradicted."""
    left = [k for k, found in enumerate(places) if found is None]
    free = sorted(set(range(len(coefficients.names))) - set(places))
    simulated = truth.terms is not None
    if simulated and (len(free) > len(left) or all(terms.each)):
        free = [k for k in free if k != coefficients.intercept]  # the Simulator's model has none
    if len(free) != len(left) or coefficients.outputs > 1:
        return False
    labels = labels_of(truth.layout)
    if any(MADE_UP.fullmatch(labels[k]) for k in left):
        return False
    if not coefficients.made_up:
        one_block = len({labels[k].partition("[")[0] for k in left}) == 1
        absent = any((term := terms.each[k]) and isinstance(term.column, str) for k in left)
        if absent or not (simulated and one_block):
            return False
    for k, found in zip(left, free, strict=True):
        places[k] = found
    return True
