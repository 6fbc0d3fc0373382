"""Run a function of a model's arguments on stand-ins, to get its graph."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ....domains import ArrayOf, Choice, Fixed
from ....tables.building import pandas_frame
from ...box import Box
from ...graph.node import Graph, Node
from ...outputs import parts_of
from ...space import Leaf, LeafValues, Prepare, Space
from ..base import Recipe
from ..verification import CannotTrace
from .arithmetic import apply
from .audit import KEEPS_STATE, Audit
from .kinds import Kinds, dtype_of, kind_of, widest_first
from .proxies import Scalar, as_array, node_of, objects
from .rebinding import Rebinder
from .recording import Recording, active
from .table import MIXES_ROWS, Table, cells_of


def trace(recipe: Recipe, space: Space, box: Box, example: LeafValues) -> Graph:
    """The graph of `recipe`, or `CannotTrace`. `example` has the leaves as the function really gets them."""
    if space.pools:
        raise CannotTrace("an argument comes from a Hypothesis strategy")
    if space.why_untraceable:
        raise CannotTrace(space.why_untraceable)
    # Fixed numbers are often settings, such as a count of terms, that the code needs as they are.
    fixed = frozenset(np.flatnonzero(~box.free).tolist())
    # A real table of one row allows more than our stand-in does, but says nothing about several rows.
    has_table = any(leaf.in_table for leaf in space.leaves.values())
    *attempts, last = [
        _Attempt(recipe, space, box, example, pinned, in_real_table)
        for in_real_table in ([False, True] if has_table else [False])
        for pinned in ([frozenset[int](), fixed] if fixed else [fixed])
    ]
    for attempt in attempts:
        try:
            return attempt.graph()
        except CannotTrace:
            continue
    return last.graph()


class _Attempt:
    """One way to trace. The `pinned` columns are passed as plain numbers."""

    def __init__(
        self,
        recipe: Recipe,
        space: Space,
        box: Box,
        example: LeafValues,
        pinned: frozenset[int],
        in_real_table: bool,
    ) -> None:
        self._recipe, self._space, self._box, self._example = recipe, space, box, example
        self._pinned, self._in_real_table = pinned, in_real_table
        self._audit = Audit()

    def graph(self) -> Graph:
        graph = Recording(self._box.true_low, self._box.true_high).graph(self._run)
        if not graph.outputs:
            raise CannotTrace("it returns nothing")
        return replace(graph, assumed=graph.assumed | self._pinned, doubt=self._audit.doubt or graph.doubt)

    def _run(self) -> list[Node]:
        rebind = Rebinder()  # afresh, so that no path sees what another one stored

        def prepare(value: Any) -> Any:
            if value is pandas_frame:
                return self._table_maker()
            self._audit.read(value)
            return rebind(value)

        plain = self._space.values(self._box.low)
        values = {key: self._stand_in(leaf, plain[key], prepare) for key, leaf in self._space.leaves.items()}
        try:
            output = self._recipe(values, prepare)
        finally:
            if rebind.copies.has_changed():
                active().doubt(KEEPS_STATE)
            if rebind.leaves_an_original_in(self._audit.data):
                active().doubt("it reaches one object in two ways, of which only one is followed")
        cells = [cell for part in parts_of(output) for cell in cells_of(part)]
        return [node_of(element) for cell in cells for element in objects(cell).flat]

    def _table_maker(self) -> Any:
        if self._in_real_table:
            active().doubt(MIXES_ROWS)
            return pandas_frame
        import pandas

        return partial(Table, reserved=pandas.DataFrame)

    def _stand_in(self, leaf: Leaf, plain: Any, prepare: Prepare) -> Any:
        domain, example = leaf.domain, self._example[leaf.key]
        if isinstance(domain, Fixed) or self._pinned.issuperset(leaf.columns):
            return prepare(plain)
        if isinstance(domain, Choice) and not domain.is_numeric:
            index = _input(leaf.columns.start, (int,))
            *first, last = domain.values
            return prepare(next((v for i, v in enumerate(first) if apply("selects", index, i)), last))
        inputs = [_input(column, _kinds_of_leaf(leaf, example)) for column in leaf.columns]
        if isinstance(domain, ArrayOf) or isinstance(example, np.ndarray):
            return as_array(inputs).reshape(np.shape(example))
        return inputs[0]


def _input(column: int, kinds: Kinds) -> Scalar:
    # Points hold float64, and an integer of any width is one of Python's until it is computed with.
    dtype = "int" if all(np.dtype(kind).kind != "f" for kind in kinds) else "float64"
    return Scalar(active().input(column, "bool" if dtype_of(kinds[0]) == "bool" else dtype), kinds)


def _kinds_of_leaf(leaf: Leaf, example: Any) -> Kinds:
    is_numpy = isinstance(example, np.ndarray | np.generic)
    if isinstance(leaf.domain, Choice):
        kinds = {kind_of(value) for value in leaf.domain.values}
        if leaf.in_table:
            return (np.result_type(*kinds).type,)
        return widest_first(np.dtype(kind).type if is_numpy else kind for kind in kinds)
    return (example.dtype.type if is_numpy else kind_of(example),)
