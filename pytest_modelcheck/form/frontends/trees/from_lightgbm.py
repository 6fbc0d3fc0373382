"""LightGBM, read from the text in which it saves a model."""

import re
from typing import Any

import numpy as np
from scipy.special import expit

from ...graph.floats import Floats
from . import links
from .ensemble import Ensemble, Output, Tree, Unreadable, set_bits
from .matrices import as_floats, in_float32

# LightGBM takes anything this small for 0.
_ZERO = float(np.float32(1e-35))
# The bits of a split's `decision_type`. The two above them say what counts as missing.
_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_NOTHING_MISSING, _ZERO_MISSING = 0, 1
_LINKS: dict[str, links.Link] = {
    **dict.fromkeys(["poisson", "gamma", "tweedie"], np.exp),
    **dict.fromkeys(["regression", "regression_l1", "huber", "fair", "quantile", "mape"], links.identity),
    **dict.fromkeys(["lambdarank", "rank_xendcg", "custom"], links.identity),
    "cross_entropy": expit,
    "cross_entropy_lambda": lambda x: np.logaddexp(0, x),
}


def read(estimator: Any, method: str, is_sparse: bool) -> Ensemble:
    booster = getattr(estimator, "booster_", estimator)
    if booster is not estimator and estimator.get_params().get("pred_early_stop"):
        raise Unreadable("it skips trees once a prediction seems sure")
    head, _, text = booster.model_to_string().partition("\nTree=")
    text = text.partition("\nend of trees")[0]
    if "\nis_linear=1" in text:
        raise Unreadable("its leaves hold linear models")
    header = dict(line.partition("=")[::2] for line in head.splitlines())
    count = int(header["num_tree_per_iteration"])
    nodes, roots = _nodes(text, count)
    if "average_output" in header:
        nodes.value[:] /= len(roots) // count

    def levels_of(place: int, rank: int, own: list[Any]) -> list[Any]:
        return list(booster.pandas_categorical[rank]) if booster.pandas_categorical else own

    def encode(table: Any) -> Floats:
        matrix = as_floats(table, levels_of)
        if isinstance(table, np.ndarray) and table.dtype != np.float64:
            matrix = in_float32(matrix)
        return np.where(np.abs(matrix) <= _ZERO, 0, matrix)

    outputs = _outputs(estimator, method, header.get("objective", "custom"), count)
    categorical = np.unique(nodes.feature[list(nodes.categories)]).tolist()
    return Ensemble(nodes, roots, np.zeros(count), outputs, encode, categorical_inputs=categorical)


def _outputs(estimator: Any, method: str, objective: str, count: int) -> list[Output]:
    name, *words = objective.split()
    slope = float(dict(word.partition(":")[::2] for word in words).get("sigmoid", 1))
    link = _LINKS.get(name)
    if name in ("binary", "multiclassova"):
        link = lambda x: expit(slope * x)  # noqa: E731
    elif "sqrt" in words:
        link = lambda x: x * np.abs(x)  # noqa: E731
    if hasattr(estimator, "classes_") and name in ("binary", "multiclass"):
        return links.of_classifier(method, estimator.classes_, count, link or expit)
    if name == "multiclass":
        return links.softmax(count)
    if link is None or (hasattr(estimator, "classes_") and (count == 1 or method != "predict_proba")):
        raise Unreadable(f"its objective is {name}")
    return links.each_sum(count, link)


def _nodes(text: str, count: int) -> tuple[Tree, Any]:
    """Each tree's splits, and then its leaves. Every field is parsed for all trees at once, for speed."""

    def lines(name: str) -> list[str]:
        return re.findall(f"\n{name}=(.*)", text)

    def numbers(name: str, dtype: type = int) -> Any:
        return np.fromstring(" ".join(filter(None, lines(name))), dtype, sep=" ")

    leaves = numbers("num_leaves")
    if not len(leaves):
        raise Unreadable("it has no tree")
    sizes = 2 * leaves - 1
    roots = np.cumsum(sizes) - sizes
    tree = np.repeat(np.arange(len(roots)), sizes)
    first_leaf = roots + leaves - 1
    is_split = np.arange(len(tree)) < first_leaf[tree]

    def at_splits(values: Any, at_leaves: int = 0) -> Any:
        filled = np.full(len(tree), at_leaves, values.dtype)
        filled[is_split] = values
        return filled

    def children(name: str) -> Any:
        child = at_splits(numbers(name))  # a leaf is written as the complement of its number
        return np.where(child < 0, first_leaf[tree] + ~child, roots[tree] + child)

    decision, threshold = at_splits(numbers("decision_type")), at_splits(numbers("threshold", float))
    missing, is_categorical = decision >> 2, (decision & _CATEGORICAL) > 0
    # Where nothing was missing in training, a gap is read as 0. At a split by category it always goes right.
    missing_left = np.where(missing == _NOTHING_MISSING, threshold >= 0, (decision & _DEFAULT_LEFT) > 0)
    value = np.zeros((len(tree), count))
    value[~is_split, tree[~is_split] % count] = numbers("leaf_value", float)

    categories = {}
    with_categories = np.flatnonzero(numbers("num_cat"))
    for each, edges, words in zip(
        with_categories, lines("cat_boundaries"), lines("cat_threshold"), strict=True
    ):
        bitsets = np.split(np.array(words.split(), np.uint32), [int(edge) for edge in edges.split()[1:]])
        for node in roots[each] + np.flatnonzero(is_categorical[roots[each] : first_leaf[each]]):
            categories[int(node)] = set_bits(bitsets[int(threshold[node])])

    nodes = Tree(
        at_splits(numbers("split_feature"), -1),
        threshold,
        children("left_child"),
        children("right_child"),
        missing_left & ~is_categorical,
        (missing == _ZERO_MISSING) & ~is_categorical,
        value,
        categories,
    )
    return nodes, roots
