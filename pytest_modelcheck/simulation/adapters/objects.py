"""The estimates that a fitted object holds: the attributes that the truth names, or else its coefficients."""

from collections.abc import Iterator
from operator import attrgetter
from typing import Any

import numpy as np

from ...errors import DeclarationError, suggest
from ..fit import Fit
from ..values import Values, as_floats
from .coefficients import Coefficients, by_name, place
from .components import in_units_of_the_data, main_attribute
from .pipelines import Linear, inner_estimator, linear_form
from .predictors import is_sklearn, predictor_of
from .verification import Misread, verify

_COEFFICIENTS = ("coef_", "intercept_")


def estimates_of(fitted: Any, truth: Values | None, explicit: bool) -> Any:
    """None if it holds none."""
    linear = linear_form(fitted)
    if truth and truth.names and explicit:
        return {name: _named(fitted, linear, name) for name in truth.names}
    if linear is not None:
        return _for_simulator(fitted, linear, truth) if truth and not explicit else {"coef_": linear.coef}
    if truth and not explicit and _wraps_a_linear_model(fitted):
        raise Misread(_cannot_undo("coef_", fitted), Fit(predict=predictor_of(fitted)))
    if hasattr(params := getattr(fitted, "params", None), "iloc"):  # a Series, as in statsmodels
        return params
    *_, innermost = _layers(fitted)
    if truth and not truth.names and (name := main_attribute(innermost)) and hasattr(innermost, name):
        return {name: _learnt(fitted, name)}
    found = {name: _learnt(fitted, name) for name in truth.names} if truth else {}
    return found if found and all(value is not None for value in found.values()) else None


def _for_simulator(fitted: Any, linear: Linear, truth: Values) -> Any:
    linear = linear.without_bias_column()
    names, table = linear.names, linear.slopes
    if linear.intercept is not None:
        names, table = [*names, "intercept_"], np.concatenate([table, linear.intercept[:, None]], axis=1)
    intercept = None if linear.intercept is None else len(linear.names)
    coefficients = Coefficients(names, intercept, linear.inputs, linear.unnamed, outputs=len(table))
    if placing := place(coefficients, truth):
        if truth.probe:
            verify(coefficients, placing, table.ravel(), truth, predictor_of(fitted))
        return table.ravel()[placing.places] * placing.signs
    return by_name(coefficients, truth, table[0]) if len(table) == 1 else linear.coef


def _named(fitted: Any, linear: Linear | None, name: str) -> Any:
    attribute = name if name.endswith("_") else f"{name}_"
    if linear is not None:
        if name in linear.names and not linear.unnamed:
            return linear.slopes[:, linear.names.index(name)].squeeze()
        if attribute == "coef_":
            return linear.coef
        if attribute == "intercept_" and linear.intercept is not None:
            return linear.intercept.squeeze()
    if linear is None and attribute in _COEFFICIENTS and _wraps_a_linear_model(fitted):
        raise DeclarationError(_cannot_undo(attribute, fitted))
    if (value := _learnt(fitted, name)) is not None:
        return value
    *_, innermost = _layers(fitted)
    known = [key for key in getattr(innermost, "__dict__", ()) if not key.startswith("_")]
    learnt = [key for key in known if key.endswith("_")] or known
    columns = [] if linear is None or linear.unnamed else linear.names
    raise DeclarationError(
        f"The truth names {name!r}, which the fitted {type(innermost).__name__} does not have. "
        f"{suggest(name, [*learnt, *columns])}"
    )


def _wraps_a_linear_model(fitted: Any) -> bool:
    *_, innermost = _layers(fitted)
    return innermost is not fitted and hasattr(innermost, "coef_")


def _cannot_undo(attribute: str, fitted: Any) -> str:
    return (
        f"The {attribute} inside this {type(fitted).__name__} is for transformed data, and cannot be put "
        "back in the data's own units. Check its predictions with mc.learns_teacher(), or return the "
        "numbers that you mean from a function."
    )


def _learnt(fitted: Any, name: str) -> Any:
    """The numbers in an attribute. A setting such as Ridge's `alpha` is no estimate."""
    for layer in _layers(fitted):
        is_setting = is_sklearn(layer) and name in layer.get_params(deep=False)
        for attribute in [f"{name}_"] if is_setting else [f"{name}_", name]:
            try:
                value = as_floats(attrgetter(attribute)(layer))
            except (AttributeError, TypeError):
                continue
            return in_units_of_the_data(fitted, layer, name, value)
    return None


def _layers(fitted: Any) -> Iterator[Any]:
    """A fitted object, and the fitted estimators that it wraps, from the outside in."""
    while fitted is not None:
        yield fitted
        fitted = inner_estimator(fitted)
