"""The coefficients of a scikit-learn model in the units of the data, whatever was done to those on the way.

After a scaler, `coef_` is per standard deviation of that one sample. Compared with the truth as it stands, it
would fail a sound model, or pass a wrong one.
"""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..values import Floats, as_floats
from .predictors import as_matrix, is_torch_module

_MOST_PROBED = 2000  # columns; a probe is a square matrix
_STEP = 2.0**40  # large, so that subtracting the offset loses no digits of the slopes
_TRUE_INTERCEPTS = ("sklearn.linear_model", "sklearn.svm")
_BIAS = "1"  # the column of ones that PolynomialFeatures adds


class Linear(NamedTuple):
    """`slopes` has a row an output and a column for each of `names`. `inputs` names the data's columns."""

    names: list[str]
    slopes: Floats
    intercept: Floats | None
    inputs: list[str]
    unnamed: bool

    @property
    def coef(self) -> Floats:
        return self.slopes[0] if len(self.slopes) == 1 else self.slopes

    def without_bias_column(self) -> "Linear":
        if _BIAS not in self.names or _BIAS in self.inputs:
            return self
        k = self.names.index(_BIAS)
        return self._replace(
            names=self.names[:k] + self.names[k + 1 :],
            slopes=np.delete(self.slopes, k, axis=1),
            intercept=self.slopes[:, k] + (0 if self.intercept is None else self.intercept),
        )


class _Features(NamedTuple):
    """The columns that reach a step are `named columns @ matrix + offset`."""

    names: list[str]
    matrix: Floats
    offset: Floats

    @classmethod
    def plain(cls, names: Sequence[str]) -> "_Features":
        if len(names) > _MOST_PROBED:
            raise _Opaque
        return cls(list(names), np.eye(len(names)), np.zeros(len(names)))

    def picked(self, columns: Any) -> "_Features":
        matrix = self.matrix[:, columns]
        rows = list(dict.fromkeys(np.nonzero(matrix.T)[1].tolist()))
        return _Features([self.names[row] for row in rows], matrix[rows], self.offset[columns])

    def plain_names(self) -> list[str]:
        if (
            self.offset.any()
            or (np.count_nonzero(self.matrix, axis=0) != 1).any()
            or (self.matrix.sum(0) != 1).any()
        ):
            raise _Opaque
        return [self.names[row] for row in self.matrix.argmax(axis=0)]


class _Opaque(Exception):
    """The features were changed in a way that depends on the sample, and cannot be undone."""


def inner_estimator(fitted: Any) -> Any:
    """The fitted estimator that a pipeline, a search or another wrapper ends in, or None."""
    if hasattr(fitted, "named_steps"):
        return fitted.steps[-1][1]
    if hasattr(fitted, "estimators_"):  # an ensemble, whose `estimator_` is an unfitted template
        return None
    names = ("best_estimator_", "regressor_", "estimator_")
    return next((getattr(fitted, name) for name in names if hasattr(fitted, name)), None)


def linear_form(fitted: Any) -> Linear | None:
    """None unless the model is linear in the data's columns, or in fixed functions of them."""
    if is_torch_module(fitted):
        return _torch_layer(fitted)
    steps, response_steps, model = [], [], fitted
    while not hasattr(model, "coef_"):
        if hasattr(model, "named_steps"):
            steps += [step for _, step in model.steps[:-1]]
        if hasattr(model, "ranking_"):  # RFE selects columns for its own estimator
            steps.append(model)
        if hasattr(model, "regressor_"):
            response_steps.append(model.transformer_)
        if (model := inner_estimator(model)) is None:
            return None
    try:
        slopes = np.atleast_2d(as_floats(model.coef_))
        intercept = _intercept(model, slopes)
        given = getattr(fitted, "feature_names_in_", None)
        width: Any = getattr(fitted, "n_features_in_", slopes.shape[1])
        names = inputs = [f"x{k}" for k in range(width)] if given is None else list(given)
        if steps:
            features = _through(steps, _Features.plain(inputs))
            shift = slopes @ features.offset
            intercept = shift + intercept if intercept is not None else shift if shift.any() else None
            names, slopes = features.names, slopes @ features.matrix.T
        for step in reversed(response_steps):
            slopes, intercept = _in_units_of_y(step, model, slopes, intercept)
    except (_Opaque, TypeError, ValueError):
        return None
    if slopes.shape[1:] != (len(names),):
        names = inputs = [f"x{k}" for k in range(slopes.shape[-1])]
    return Linear(names, slopes, intercept, inputs, unnamed=given is None)


def map_to_model(fitted: Any) -> tuple[Floats, Floats] | None:
    """The matrix and offset that take the data's rows to those of the last step of a pipeline.

    None unless that map can be undone. Any other wrapper hands the rows on as they are.
    """
    steps, model = [], fitted
    while (inner := inner_estimator(model)) is not None:
        steps += [step for _, step in getattr(model, "steps", ())[:-1]]
        model = inner
    given = getattr(fitted, "feature_names_in_", None)
    width = getattr(fitted, "n_features_in_", None) or model.n_features_in_
    inputs = [f"x{k}" for k in range(width)] if given is None else list(given)
    try:
        names, matrix, offset = _through(steps, _Features.plain(inputs))
    except (_Opaque, TypeError, ValueError):
        return None
    if sorted(names) == sorted(inputs):  # and not functions of them, in whose units a truth is then given
        matrix = matrix[[names.index(name) for name in inputs]]
    return (matrix, offset) if matrix.shape[0] == np.linalg.matrix_rank(matrix) == matrix.shape[1] else None


def _intercept(model: Any, slopes: Floats) -> Floats | None:
    if getattr(model, "intercept_", None) is None or not getattr(model, "fit_intercept", True):
        return None
    # Elsewhere `intercept_` may be for centred columns, as in PLS, or leave out a base score, as in XGBoost.
    if not type(model).__module__.startswith(_TRUE_INTERCEPTS) and (at_zero := _own_line(model)) is not None:
        return at_zero
    return np.zeros(len(slopes)) + as_floats(model.intercept_).ravel()


def _own_line(model: Any) -> Floats | None:
    """What a model predicts where every column is 0, if its predictions are a line with slopes `coef_`."""
    slopes = np.atleast_2d(as_floats(model.coef_))
    # Along the slopes, far enough for a link to show, and near enough for float32.
    direction = slopes[0] / max(slopes[0] @ slopes[0], np.finfo(float).tiny)
    try:
        at_zero = _outputs(model, "predict", np.zeros((1, len(direction))))[0]
        points = np.outer([-1, 2], direction) * max(1, np.abs(at_zero).max())
        rises, expected = _outputs(model, "predict", points) - at_zero, points @ slopes.T
    except Exception:  # it does not predict numbers, or not from these
        return None
    return at_zero if np.abs(rises - expected).max() <= 1e-4 * np.abs(expected).max() else None


def _outputs(step: Any, method: str, points: Any) -> Floats:
    """A row for each point."""
    rows = len(points)
    if hasattr(step, "feature_names_in_"):
        points = as_matrix(dict(zip(step.feature_names_in_, points.T, strict=True)))
    with warnings.catch_warnings(action="ignore"):
        return as_floats(getattr(step, method)(points)).reshape(rows, -1)


def _torch_layer(module: Any) -> Linear | None:
    if type(module).__name__ != "Linear":
        return None
    names = [f"x{k}" for k in range(module.in_features)]
    bias = None if module.bias is None else as_floats(module.bias)
    return Linear(names, as_floats(module.weight), bias, names, unnamed=True)


def _in_units_of_y(
    step: Any, model: Any, slopes: Floats, intercept: Floats | None
) -> tuple[Floats, Floats | None]:
    if (affine := _affine(step, len(slopes), "inverse_transform")) is None:
        if _is_fixed(step):  # such as a log, which is the scale that the truth is on
            return slopes, intercept
        raise _Opaque
    matrix, offset = affine
    is_changed = offset.any() or not np.allclose(matrix, np.eye(len(matrix)))
    if is_changed and _own_line(model) is None:  # under a link, scaling y does not scale the coefficients
        raise _Opaque
    return matrix.T @ slopes, offset if intercept is None else offset + intercept @ matrix


def _through(steps: Sequence[Any], features: _Features) -> _Features:
    for step in steps:
        if step is None or isinstance(step, str) or hasattr(step, "fit_resample"):
            continue
        if hasattr(step, "named_steps"):
            features = _through([each for _, each in step.steps], features)
        elif hasattr(step, "transformers_"):
            features = _side_by_side(step, features)
        elif affine := _affine(step, len(features.offset)):
            matrix, offset = affine
            features = _Features(features.names, features.matrix @ matrix, features.offset @ matrix + offset)
        elif _is_fixed(step):
            features = _Features.plain(_names_after(step, features.plain_names()))
        else:
            raise _Opaque
    return features


def _side_by_side(transformer: Any, features: _Features) -> _Features:
    """A ColumnTransformer."""
    known, parts = list(getattr(transformer, "feature_names_in_", ())), []
    for name, step, columns in transformer.transformers_:
        if (out := transformer.output_indices_[name]).stop == out.start:
            continue
        if np.ndim(columns) or isinstance(columns, str):
            columns = [known.index(each) if isinstance(each, str) else each for each in np.ravel(columns)]
        part = _through([step], features.picked(np.ravel(np.arange(len(features.offset))[columns])))
        weight = (transformer.transformer_weights or {}).get(name, 1)
        parts.append(_Features(part.names, weight * part.matrix, weight * part.offset))
    rows = {name: k for k, name in enumerate(dict.fromkeys(name for part in parts for name in part.names))}
    blocks = [np.zeros((len(rows), len(part.offset))) for part in parts]
    for block, part in zip(blocks, parts, strict=True):
        block[[rows[name] for name in part.names]] = part.matrix
    return _Features(list(rows), np.hstack(blocks), np.concatenate([part.offset for part in parts]))


def _is_fixed(step: Any) -> bool:
    """Whether its columns mean the same in every sample: powers, dummies, or the user's own function."""
    own = not type(step).__module__.startswith("sklearn.")
    return own or any(hasattr(step, name) for name in ("powers_", "drop_idx_", "func"))


def _names_after(step: Any, names: list[str]) -> list[str]:
    after = names
    if hasattr(step, "get_feature_names_out"):
        after = list(map(str, step.get_feature_names_out(getattr(step, "feature_names_in_", names))))
    function = getattr(getattr(step, "func", None), "__name__", type(step).__name__)
    return [f"{function}({name})" for name in names] if after == names else after


def _affine(step: Any, width: int, method: str = "transform") -> tuple[Floats, Floats] | None:
    """The step as a matrix and an offset, found by trying it, or None if it is no such map."""
    trials = (
        np.sin(np.arange(1.0, 1 + 6 * width)).reshape(6, width) * np.c_[[1, -1, 1e3, -1e3, _STEP, -_STEP]]
    )
    points = np.vstack([np.zeros(width), _STEP * np.eye(width), trials])
    try:
        images = _outputs(step, method, points)
    except Exception:  # it takes no such numbers, as a log or an encoder does not
        return None
    if not np.isfinite(images).all():
        return None
    offset, matrix = images[0], (images[1:-6] - images[0]) / _STEP
    error, size = (
        np.abs(trials @ matrix + offset - images[-6:]),
        np.abs(trials) @ np.abs(matrix) + np.abs(offset),
    )
    return (matrix, offset) if matrix.any(axis=0).all() and (error <= 1e-6 * size).all() else None
