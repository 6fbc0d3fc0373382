"""scikit-learn's trees, forests and two kinds of gradient boosting.

The boosters have no public way to their base score or, for histograms, their trees. The reading is compared
with `predict` before it is used, so a change in those attributes costs a proof and no more.
"""

from typing import Any

import numpy as np
from scipy.special import expit

from ...graph.floats import Floats
from . import links
from .ensemble import Ensemble, Tree, Unreadable, in_one_sum, joined, set_bits
from .matrices import dense, in_float32


def read_forest(estimator: Any, method: str, is_sparse: bool) -> Ensemble:
    """The mean of some trees, or a single one."""
    trees = [each.tree_ for each in getattr(estimator, "estimators_", [estimator])]
    # The link divides, as scikit-learn does, so that a count of votes stays whole and a tie exact.
    if not hasattr(estimator, "classes_"):
        values = [tree.value[:, :, 0] for tree in trees]
        outputs = links.each_sum(estimator.n_outputs_, lambda total: total / len(trees))
    elif estimator.n_outputs_ > 1 or len(estimator.classes_) < 2:
        raise Unreadable("it has several targets, or only one class")
    else:
        values, count = [tree.value[:, 0] for tree in trees], len(estimator.classes_)
        values = [shares / shares.sum(axis=1, keepdims=True) for shares in values]
        if method == "predict":
            outputs = links.label(estimator.classes_, count)
        else:
            outputs = links.each_sum(count, lambda votes: np.clip(votes / len(trees), 0, 1))
    nodes, roots = joined(list(map(_tree, trees, values)))
    return Ensemble(nodes, roots, np.zeros(nodes.value.shape[1]), outputs, _encode)


def read_boosting(estimator: Any, method: str, is_sparse: bool) -> Ensemble:
    start = estimator.init_
    is_constant = type(start).__name__.startswith("Dummy") and start.strategy not in ("stratified", "uniform")
    if not (is_constant or start == "zero"):
        raise Unreadable("it starts from another model")
    count = estimator.estimators_.shape[1]
    nodes, roots = joined(
        [
            _tree(each.tree_, in_one_sum(estimator.learning_rate * each.tree_.value[:, 0, 0], which, count))
            for (_, which), each in np.ndenumerate(estimator.estimators_)
        ]
    )
    base = estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_)))[0]
    slope = 2 if estimator.loss == "exponential" else 1
    if hasattr(estimator, "classes_"):
        outputs = links.of_classifier(method, estimator.classes_, count, lambda x: expit(slope * x))
    else:
        outputs = links.each_sum(1)
    return Ensemble(nodes, roots, base, outputs, _encode)


def read_histogram_boosting(estimator: Any, method: str, is_sparse: bool) -> Ensemble:
    count = estimator.n_trees_per_iteration_
    nodes, roots = joined(
        [
            _histogram_tree(predictor, which, count)
            for iteration in estimator._predictors
            for which, predictor in enumerate(iteration)
        ]
    )
    if not isinstance(estimator.loss, str):
        raise Unreadable("it has a loss of its own")
    if hasattr(estimator, "classes_"):
        outputs = links.of_classifier(method, estimator.classes_, count)
    else:
        outputs = links.each_sum(1, np.exp if estimator.loss in ("poisson", "gamma") else links.identity)

    def encode(table: Any) -> Floats:
        return np.asarray(estimator._preprocess_X(table, reset=False), float)

    is_categorical = [] if estimator.is_categorical_ is None else estimator.is_categorical_
    base = np.ravel(estimator._baseline_prediction)
    return Ensemble(nodes, roots, base, outputs, encode, np.float64, np.flatnonzero(is_categorical).tolist())


def _encode(table: Any) -> Floats:
    from sklearn.utils import check_array

    return in_float32(dense(check_array(table, accept_sparse=True, ensure_all_finite=False)))


def _tree(tree: Any, value: Floats) -> Tree:
    is_leaf = tree.children_left < 0
    return Tree(
        np.where(is_leaf, -1, tree.feature),
        tree.threshold,
        tree.children_left,
        tree.children_right,
        tree.missing_go_to_left,
        np.zeros(len(is_leaf), bool),
        value,
        {},
    )


def _histogram_tree(predictor: Any, which: int, count: int) -> Tree:
    nodes = predictor.nodes
    by_level = np.flatnonzero(nodes["is_categorical"] & ~nodes["is_leaf"].astype(bool))
    return Tree(
        np.where(nodes["is_leaf"], -1, nodes["feature_idx"]),
        nodes["num_threshold"],
        nodes["left"],
        nodes["right"],
        nodes["missing_go_to_left"],
        np.zeros(len(nodes), bool),
        in_one_sum(nodes["value"], which, count),
        {int(node): set_bits(predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]]) for node in by_level},
    )
