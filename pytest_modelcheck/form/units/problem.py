"""A graph with the units of its inputs, and what can be known of it before any unit is inferred."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np

from ..graph.node import Graph, Node, in_order
from ..graph.operations import OPERATIONS, numeric, read
from .algebra import Reading
from .declaration import Declaration
from .draws import NodeValues, as_read
from .literals import Literals, fits_any_unit
from .plain_literals import stand_ins_for_zero


class Problem:
    """What stays the same from one attempt to the next. `uses` counts those of each declared constant."""

    def __init__(self, graph: Graph, declaration: Declaration, columns: Mapping[int, Reading]) -> None:
        self.graph, self.declaration = graph, declaration
        self.values = NodeValues(graph, declaration.points, declaration.context)
        self.defaults = {c: value for c, value in declaration.defaults.items() if c not in columns}
        self.numbers: dict[Node, float | None] = read(graph, "units", self._number)
        self.stand_ins = stand_ins_for_zero(graph, self.numbers.get)
        self.columns = self._without_idle_shifts(columns)
        constants = declaration.constants
        self.uses = Counter(
            constant
            for use in (self.written_numbers if constants else [])
            for constant in Literals(constants).constants_in(*use)
        )
        self.plain = Literals(constants, single={c for c, count in self.uses.items() if count == 1})

    @cached_property
    def written_numbers(self) -> list[tuple[float, Node | None, int]]:
        """Each use of a literal that could have a unit: its value, the operation and its place in that."""
        operands = [(arg, node, position) for node in self.numbers for position, arg in enumerate(node.args)]
        return [
            (value, user, position)
            for operand, user, position in [*operands, *((output, None, 0) for output in self.graph.outputs)]
            if not operand.args
            and (value := self.numbers[operand]) is not None
            and not fits_any_unit(value, is_term=False)
        ]

    def _number(self, node: Node, args: list[float | None]) -> float | None:
        """The value of a node that is made of literals alone."""
        if not node.args:
            return node.value if node.op == "constant" else self.defaults.get(int(node.value))
        return None if None in args else float(numeric(node.op)(*map(np.float64, args)))

    def _without_idle_shifts(self, columns: Mapping[int, Reading]) -> dict[int, Reading]:
        """Only an unknown that is added or compared can be an intercept, or a temperature."""
        declared = [
            *columns.values(),
            *self.declaration.outputs,
            *itertools.chain(*self.declaration.constants.values()),
        ]
        has_shifts = any(r.shift.powers and not r.shift.unknowns for r in declared)
        has_shifts = has_shifts or any(node.op == "log" for node in self.numbers)
        terms = [arg for node in self.numbers if has_shifts and takes_terms(node) for arg in node.args]
        signed = in_order(terms, lambda node: node.args if node.op in ("negative", "exp") else ())
        added = {columns.get(int(node.value)) for node in signed if node.op == "input"}
        return {c: r if r in added or not r.shift.unknowns else Reading(r.unit) for c, r in columns.items()}

    @cached_property
    def shared(self) -> set[Node]:
        """The computed values that are used more than once."""
        operands = [arg for node in self.numbers if as_read(node) is node for arg in node.args]
        uses = Counter(map(as_read, [*operands, *self.graph.outputs]))
        return {node for node, count in uses.items() if count > 1 and self.numbers[node] is None}

    @cached_property
    def exponent_columns(self) -> set[int]:
        exponents = [node.args[1] for node in self.numbers if node.op == "power"]
        return self.declaration.exponent_columns | columns_in(exponents)


def columns_in(nodes: Iterable[Node]) -> set[int]:
    return {int(node.value) for node in in_order(nodes) if node.op == "input"}


def takes_terms(node: Node) -> bool:
    return bool(node.args) and (
        node.op in ("add", "subtract", "where") or OPERATIONS[node.op].units in ("match", "compare")
    )
