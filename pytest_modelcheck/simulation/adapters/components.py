"""The components of scikit-learn's mixtures, clusterings and decompositions: their labels and units."""

from functools import lru_cache
from typing import Any

import numpy as np

from ...errors import DeclarationError
from ..values import Floats, Layout
from .alignment import Freedom, UpTo
from .pipelines import inner_estimator, map_to_model

_ORDER, _SIGNED, _ROTATION = frozenset({"order"}), frozenset({"order", "sign"}), frozenset({"rotation"})
_SPREADS = ("covariances", "precisions", "precisions_cholesky")
_CENTRES = ("means", "cluster_centers")
# By module: the attributes that have an entry for each component. An array as the truth means the first.
_ATTRIBUTES = {
    "sklearn.mixture": [Freedom(name, _ORDER, 0) for name in ("means", "weights", *_SPREADS)],
    "sklearn.cluster": [Freedom("cluster_centers", _ORDER, 0)],
    "sklearn.decomposition": [
        Freedom("components", _SIGNED, 0),
        Freedom("mixing", _SIGNED, 1),
        Freedom("explained_variance", _ORDER, 0),
        Freedom("explained_variance_ratio", _ORDER, 0),
        Freedom("singular_values", _ORDER, 0),
    ],
}


def up_to_of(fitted: Any, estimated: Layout) -> UpTo:
    """How those of the `estimated` attributes that belong to components may be aligned."""
    if not hasattr(fitted, "get_params"):
        return ()
    while (inner := inner_estimator(fitted)) is not None:
        fitted = inner
    freedoms = {freedom.name: freedom for freedom in _attributes_of(fitted.__class__)}
    if getattr(fitted, "covariance_type", None) == "tied":  # one matrix for all the components
        freedoms = {name: freedom for name, freedom in freedoms.items() if name not in _SPREADS}
    if getattr(fitted, "rotation", "") is None and freedoms:  # FactorAnalysis, unless it has chosen one
        freedoms = {"components": Freedom("components", _ROTATION, 0)}
    found = {name: freedoms.get(name.removesuffix("_")) for name, _ in estimated}
    return tuple(freedom._replace(name=name) for name, freedom in found.items() if freedom)


def main_attribute(fitted: Any) -> str | None:
    """The attribute that holds the components themselves, if it has any."""
    return next((f"{freedom.name}_" for freedom in _attributes_of(fitted.__class__)), None)


def in_units_of_the_data(fitted: Any, model: Any, name: str, value: Floats) -> Floats:
    """An attribute of the `model` inside `fitted`. Behind a scaler, centres are in that one sample's sds."""
    name = name.removesuffix("_")
    if model is fitted or name not in (*_CENTRES, *_SPREADS) or not _attributes_of(model.__class__):
        return value
    if (affine := map_to_model(fitted)) is not None:
        matrix, offset = affine
        inverse = np.linalg.inv(matrix)
        if name in _CENTRES:
            return np.asarray((value - offset) @ inverse)
        if np.array_equal(matrix, np.eye(len(matrix))):
            return value
        if name in ("covariances", "precisions"):
            change = inverse.T if name == "covariances" else matrix
            if model.covariance_type in ("full", "tied"):
                return np.asarray(change @ value @ change.T)
            if model.covariance_type == "diag":
                return np.asarray(value @ change.T**2)
    raise DeclarationError(
        f"The {name}_ inside this {type(fitted).__name__} is for transformed data, and cannot be put back in "
        "the data's own units. Return the numbers that you mean from a function."
    )


@lru_cache(maxsize=64)
def _attributes_of(kind: type) -> list[Freedom]:
    modules = {".".join(base.__module__.split(".")[:2]) for base in kind.__mro__}
    return next((freedoms for module, freedoms in _ATTRIBUTES.items() if module in modules), [])
