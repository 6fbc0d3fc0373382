"""Check a match of a library's coefficients with the truth against the fit's own predictions.

A name says little: `C(promo, Sum)[S.0]` mentions promo, and its coefficient is minus half of promo's effect.
Rightly matched, the coefficients times the columns of the truth's terms give the fit's linear predictor.
"""

import re
import warnings
from collections.abc import Callable
from itertools import compress
from typing import Any

import numpy as np

from ...errors import DeclarationError
from ..fit import Fit
from ..values import Floats, Probe, Term, Values, labels_of, link_scales
from .coefficients import Coefficients, Placing, places_of_terms
from .predictors import predictions

# As shares of the linear predictor. The first leaves room for a library that predicts in float32. The
# second is tighter, so that a curve which is only nearly straight is not taken for a line.
_AGREES, _IS_LINEAR = 1e-5, 1e-7
# The words of formulas and of scikit-learn's feature names that change no column.
_SPELLING = {"C", "I", "Q", "T", "np", "numpy", "power"}


class Misread(DeclarationError):
    """The fit's numbers do not mean what they would be compared with. Checks that need no truth can go on.

    `fit` is what was read, if reading it again without a probe would raise again. `labels` are the
    parameters that are affected, if the others are known to be rightly read.
    """

    def __init__(self, message: str, fit: Fit | None = None, labels: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.fit, self.labels = fit, labels


def verify(
    coefficients: Coefficients,
    placing: Placing,
    values: Floats,
    truth: Values,
    predict: Callable[[Any], Any] | None,
) -> None:
    """Raises `Misread`. Where predictions cannot tell, only the usual spellings of a term are believed."""
    if truth.probe is None or truth.terms is None or coefficients.outputs > 1:
        return
    if (probe := truth.probe()) is None or not np.isfinite(values).all():
        return
    labels, names = labels_of(truth.layout), [coefficients.names[k] for k in placing.places]
    estimates = values[placing.places] * placing.signs
    # On arrays, the predictions of such a fit take the columns that it made itself, and not X.
    takes_features = not (coefficients.unnamed and coefficients.own_design)
    implied = None
    affected: tuple[str, ...] = ()
    if predict is not None and takes_features:
        implied = _implied(coefficients, placing, estimates, truth, probe, predict)
    if implied is None:
        terms = zip(truth.terms().each, names, labels, strict=True)
        doubtful = [name != label and not _is_spelt(term, name) for term, name, label in terms]
        if not any(doubtful):
            return
        k = doubtful.index(True)
        finding = f"The fit's coefficient {names[k]!r} may not be the Simulator's parameter {labels[k]!r}."
    elif implied is estimates:
        return
    else:
        gaps = np.abs(implied - estimates) / (np.abs(implied) + np.abs(estimates) + _IS_LINEAR)
        k, affected = int(gaps.argmax()), tuple(compress(labels, gaps > _AGREES))
        finding = (
            f"The fit's coefficient {names[k]!r} is not the Simulator's parameter {labels[k]!r}: it would "
            f"make that {estimates[k]:.4g}, but the fit's own predictions make it {implied[k]:.4g}."
        )
    raise Misread(
        f"{finding} Columns may be centred, scaled or coded otherwise in the fit. Give the truth in the "
        f"fit's terms, as in truth={{{names[k]!r}: ...}}, or check its predictions with mc.learns_teacher().",
        labels=affected,
    )


def _implied(
    coefficients: Coefficients,
    placing: Placing,
    estimates: Floats,
    truth: Values,
    probe: Probe,
    predict: Callable[[Any], Any],
) -> Floats | None:
    """The parameters that the predictions imply: `estimates` itself if they agree, and None if unknown."""
    design = _design(coefficients, placing, truth, probe)
    if design is None:
        return None
    own, others = design
    with warnings.catch_warnings(action="ignore"):
        try:
            predicted = predictions(predict, probe.X)
        except Exception:  # it takes other features than X, or has not seen one of these levels
            return None
        if predicted.shape != (len(own),):
            return None
        predictors = [each for scale in link_scales() if np.isfinite(each := scale(predicted)).all()]
    for predictor in predictors:
        if _norm(_unexplained(predictor - own @ estimates, others)) <= _AGREES * _norm(predictor):
            return estimates
    both = np.hstack([own, others])
    for predictor in predictors if len(both) > both.shape[1] else ():
        if _norm(_unexplained(predictor, both)) <= _IS_LINEAR * _norm(predictor - predictor.mean()):
            return np.asarray(np.linalg.lstsq(both, predictor)[0][: len(estimates)])
    return None


def _design(
    coefficients: Coefficients, placing: Placing, truth: Values, probe: Probe
) -> tuple[Floats, Floats] | None:
    """The columns of the truth's terms, and of the fit's further ones. None if any of them is unknown."""
    assert truth.terms is not None
    terms = truth.terms()
    columns = []
    for term in terms.each:
        if term is None:
            return None
        columns.append(term.sign * probe.columns[Term(term.columns, term.word, is_constant=not term.columns)])
    own = np.column_stack(columns)
    further = set(range(len(coefficients.names))) - set(placing.places.tolist())
    known = places_of_terms(list(probe.columns), terms, coefficients) if further else {}
    if not further <= known.keys():
        return None
    others = [probe.columns[known[k]] for k in sorted(further)]
    # A column that the truth's terms already span, like the dummy of the last level, takes a share of them.
    others = [column for column in others if _norm(_unexplained(column, own)) > _IS_LINEAR * _norm(column)]
    design = own, np.column_stack([np.empty((len(own), 0)), *others])
    return design if all(np.isfinite(part).all() for part in design) else None


def _unexplained(values: Floats, columns: Floats) -> Floats:
    if not columns.size:
        return values
    columns = columns / np.maximum(np.linalg.norm(columns, axis=0), np.finfo(float).tiny)
    return np.asarray(values - columns @ np.linalg.lstsq(columns, values)[0])


def _norm(values: Floats) -> float:
    return float(np.linalg.norm(values))


def _is_spelt(term: Term | None, name: str) -> bool:
    """Whether a name that was matched for mentioning a term's columns says nothing more than the term."""
    columns = [column for column in term.columns if isinstance(column, str)] if term else []
    if term is None or not columns or not all(column in name for column in columns):
        return True  # it was matched by its place
    rest = re.sub(r",\s*Treatment\(.*?\)", "", name)
    for part in sorted([*columns, term.word], key=len, reverse=True):
        rest = rest.replace(part, " ") if part else rest
    # A column of 0 and 1 is its own dummy.
    allowed = _SPELLING | {"1", "1.0", "True"} if term.is_plain else _SPELLING
    return set(re.findall(r"\d[\d.]*|[^\W_]+|[-+/]", rest)) <= allowed
