"""One form for the trees of every library: flat arrays of nodes, and the outputs made from their sums."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...graph.floats import Floats

Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]


class Unreadable(Exception):
    """The model has trees, but they cannot be read exactly. The text completes "..., as ..."."""


class Tree(NamedTuple):
    """The nodes of one tree, or of many, with the root first. A leaf has the feature -1.

    A value goes left if it is at most the threshold or, at a node in `categories`, if it is one of those.
    A missing value follows `missing_left`, and so does 0 where `zero_is_missing`.
    """

    feature: Any
    threshold: Any
    left: Any
    right: Any
    missing_left: Any
    zero_is_missing: Any
    value: Any  # a row for each node, with a column for each sum
    categories: Mapping[int, Sequence[int]]


@dataclass(frozen=True)
class Output:
    """`link(sums @ weights)`, where the link never falls as any of its arguments rises.

    A class's probability under a softmax has this form: its arguments are that class's lead over each other.
    A link `has_steps` if the least change of a sum may change it by much, as it does a label.
    """

    weights: Floats
    link: Callable[[Floats], Floats]
    has_steps: bool = False


@dataclass(eq=False)
class Ensemble:
    """`encode` turns what the estimator is given into the matrix that the nodes compare.

    `categorical_inputs` are the columns of that input whose order means nothing.
    """

    nodes: Tree
    roots: Indices
    base: Floats
    outputs: Sequence[Output]
    encode: Callable[[Any], Floats]
    dtype: type[np.floating] = np.float64
    categorical_inputs: Sequence[int] = field(default_factory=list)

    @cached_property
    def levels(self) -> list[Indices]:
        """The splits at each depth. A library may keep pruned nodes, which are in none."""
        levels, nodes = [], self.roots
        while len(nodes := nodes[self.nodes.feature[nodes] >= 0]):
            levels.append(nodes)
            nodes = np.concatenate([self.nodes.left[nodes], self.nodes.right[nodes]])
        return levels

    @cached_property
    def splits(self) -> Indices:
        return np.concatenate([self.roots[:0], *self.levels])

    @cached_property
    def is_categorical(self) -> Flags:
        flags = np.zeros(len(self.nodes.feature), bool)
        flags[list(self.nodes.categories)] = True
        return flags

    def tree_of(self, nodes: Indices) -> Indices:
        return np.searchsorted(self.roots, nodes, side="right") - 1

    def extremes(self, values: Floats) -> tuple[Floats, Floats]:
        """For each node, the least and the greatest of `values` among the leaves below it."""
        least, most = values.copy(), values.copy()
        for nodes in reversed(self.levels):
            left, right = self.nodes.left[nodes], self.nodes.right[nodes]
            least[nodes], most[nodes] = (
                np.minimum(least[left], least[right]),
                np.maximum(most[left], most[right]),
            )
        return least, most

    def goes_left(self, nodes: Indices, x: Floats) -> Flags:
        """Whether each value goes left at its node. The two arrays broadcast."""
        is_left = x <= self.nodes.threshold[nodes]
        if self.nodes.categories and (by_level := self.is_categorical[nodes]).any():
            by_level, at, code = np.broadcast_arrays(by_level, nodes, np.nan_to_num(x, nan=-1))
            keys = at[by_level] * _MOST_CODES + np.clip(code[by_level], -1, _MOST_CODES - 2).astype(np.intp)
            is_left[by_level] = np.isin(keys, self._category_keys)
        is_missing = np.isnan(x) | ((x == 0) & self.nodes.zero_is_missing[nodes])
        return np.asarray(np.where(is_missing, self.nodes.missing_left[nodes], is_left))

    @cached_property
    def _category_keys(self) -> Indices:
        categories = self.nodes.categories.items()
        return np.array([node * _MOST_CODES + code for node, codes in categories for code in codes], np.intp)

    def sums(self, features: Floats) -> Floats:
        """For each row of encoded features, the base plus the leaf that it reaches in each tree."""
        reached = np.tile(self.roots, len(features))
        going = np.arange(len(reached))
        while len(going := going[self.nodes.feature[reached[going]] >= 0]):
            nodes = reached[going]
            is_left = self.goes_left(nodes, features[going // len(self.roots), self.nodes.feature[nodes]])
            reached[going] = np.where(is_left, self.nodes.left[nodes], self.nodes.right[nodes])
        leaves = self.nodes.value[reached].reshape(len(features), len(self.roots), -1)
        return np.asarray(self.base + leaves.sum(axis=1))


# Room for the codes of one node, when a node and a code are packed into one number.
_MOST_CODES = 2**32


def joined(trees: Sequence[Tree]) -> tuple[Tree, Indices]:
    """All the nodes in one table, and the place of each tree's root."""
    if not trees:
        raise Unreadable("it has no tree")
    sizes = [len(tree.feature) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    offsets = np.repeat(roots, sizes)

    def column(name: str, dtype: type) -> Any:
        return np.concatenate([getattr(tree, name) for tree in trees], dtype=dtype, casting="unsafe")

    categories = {
        int(root) + node: codes
        for root, tree in zip(roots, trees, strict=True)
        for node, codes in tree.categories.items()
    }
    nodes = Tree(
        column("feature", np.intp),
        column("threshold", float),
        column("left", np.intp) + offsets,
        column("right", np.intp) + offsets,
        column("missing_left", bool),
        column("zero_is_missing", bool),
        column("value", float),
        categories,
    )
    return nodes, roots


def in_one_sum(values: Any, which: int, count: int) -> Floats:
    """The leaves of a tree that adds to only one of `count` sums, as a booster's does to one class."""
    table = np.zeros((len(values), count))
    table[:, which] = values
    return table


def set_bits(words: Any) -> list[int]:
    """The categories in a bitset of 32-bit words."""
    bits = np.unpackbits(np.asarray(words, "<u4").view(np.uint8), bitorder="little")
    return np.flatnonzero(bits).tolist()
