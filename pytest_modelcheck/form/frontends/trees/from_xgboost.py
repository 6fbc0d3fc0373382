"""XGBoost, read from the JSON in which it saves a model."""

import json
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import expit, logit

from ...graph.floats import Floats
from . import links
from .ensemble import Ensemble, Output, Tree, Unreadable, in_one_sum, joined
from .matrices import as_floats, in_float32

_PLAIN = ("squarederror", "squaredlogerror", "absoluteerror", "pseudohubererror", "quantileerror")
# Each objective's link, and the inverse that turns its base score into a sum.
_LINKS: dict[str, tuple[links.Link, links.Link]] = {
    **{f"reg:{name}": (links.identity, links.identity) for name in _PLAIN},
    **{f"rank:{name}": (links.identity, links.identity) for name in ("pairwise", "ndcg", "map")},
    **dict.fromkeys(["multi:softprob", "multi:softmax"], (links.identity, links.identity)),
    **dict.fromkeys(["reg:logistic", "binary:logistic"], (expit, logit)),
    **dict.fromkeys(["count:poisson", "reg:gamma", "reg:tweedie"], (np.exp, np.log)),
    **dict.fromkeys(["survival:cox", "survival:aft"], (np.exp, np.log)),
}


def read(estimator: Any, method: str, is_sparse: bool) -> Ensemble:
    booster = estimator.get_booster() if hasattr(estimator, "get_booster") else estimator
    if (missing := getattr(estimator, "missing", None)) is not None and not np.isnan(missing):
        raise Unreadable(f"it takes {missing:g} for a missing value")
    learner = json.loads(booster.save_raw("json"))["learner"]
    objective, boosting = learner["objective"]["name"], learner["gradient_booster"]
    if objective not in _LINKS:
        raise Unreadable(f"its objective is {objective}")
    if boosting["name"] == "gblinear":
        raise Unreadable("its booster is linear")
    model = boosting.get("gbtree", boosting)["model"]
    sizes = learner["learner_model_param"]
    count = max(int(sizes["num_class"]), int(sizes["num_target"]))

    used = len(model["trees"])
    if booster is not estimator and "best_iteration" in learner["attributes"]:  # stopped early
        used = model["iteration_indptr"][int(learner["attributes"]["best_iteration"]) + 1]
    weights = boosting.get("weight_drop") or [1] * used
    parts = zip(model["trees"][:used], model["tree_info"], weights, strict=False)
    nodes, roots = joined([_tree(tree, which, count, weight, is_sparse) for tree, which, weight in parts])

    stored = model.get("cats", {}).get("enc")

    def encode(table: Any) -> Floats:
        return in_float32(
            as_floats(table, lambda place, _, own: _levels(stored[place], own) if stored else own)
        )

    base = _LINKS[objective][1](in_float32(np.ravel(json.loads(sizes["base_score"])))) + np.zeros(count)
    outputs = _outputs(estimator, method, objective, count)
    categorical = np.unique(nodes.feature[list(nodes.categories)]).tolist()
    return Ensemble(nodes, roots, base, outputs, encode, np.float32, categorical)


def _outputs(estimator: Any, method: str, objective: str, count: int) -> list[Output]:
    is_multiclass = objective.startswith("multi:")
    if hasattr(estimator, "classes_"):
        if not (is_multiclass or (objective == "binary:logistic" and count == 1)):
            raise Unreadable(f"it has {count} outputs under the objective {objective}")
        return links.of_classifier(method, estimator.classes_, count)
    if is_multiclass:
        return links.softmax(count) if objective == "multi:softprob" else links.label(range(count), count)
    return links.each_sum(count, _LINKS[objective][0])


def _tree(tree: dict[str, Any], which: int, count: int, weight: float, is_sparse: bool) -> Tree:
    if int(tree["tree_param"]["size_leaf_vector"]) > 1:
        raise Unreadable("its leaves hold several outputs")
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    # A leaf keeps its value where a split keeps its threshold, and a split goes left strictly below that.
    numbers = np.array(tree["split_conditions"], np.float32)
    missing_left = np.array(tree["default_left"], bool)
    places = zip(tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True)
    categories = {node: tree["categories"][start : start + size] for node, start, size in places}
    if categories:  # XGBoost lists those that go right
        swapped = list(categories)
        left[swapped], right[swapped] = right[swapped], left[swapped]
        missing_left[swapped] = ~missing_left[swapped]
    return Tree(
        np.where(left < 0, -1, tree["split_indices"]),
        np.nextafter(numbers, -np.inf),
        left,
        right,
        missing_left,
        np.full(len(left), is_sparse),  # what a sparse matrix leaves out is missing, and not 0
        in_one_sum(np.where(left < 0, numbers, 0) * np.float64(weight), which, count),
        categories,
    )


def _levels(column: dict[str, Any], own: list[Any]) -> list[Any]:
    """The levels of one feature in training, which are stored as numbers or as text packed into bytes."""
    if "offsets" not in column:
        return list(column["values"])
    packed = np.array(column["values"], np.int64).astype(np.uint8).tobytes()
    if packed.isascii():
        return [packed[start:end].decode() for start, end in pairwise(column["offsets"])]
    # XGBoost counts such text in characters and cuts it in bytes, so it can only be recognised whole.
    if len(own) != len(column["offsets"]) - 1 or not "".join(own).encode().startswith(packed):
        raise Unreadable("its levels are not ASCII, and not in the order of training")
    return own
