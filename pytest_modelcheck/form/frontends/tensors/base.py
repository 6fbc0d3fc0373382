"""What the frontends of tensor libraries share: turning arguments into tensors, and assembling a graph."""

import contextlib
import itertools
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....domains import ArrayOf, Fixed
from ...box import Box, Mask
from ...graph import dtypes
from ...graph.floats import Floats
from ...graph.node import Graph, Node, Site
from ...outputs import rows_of, stacked
from ...rows.layout import TableLayout
from ...space import Leaf, LeafValues, Space
from ..base import Evaluate, Frontend, Recipe
from ..python.audit import Audit
from ..verification import CannotTrace, verify
from .terms import Builder, Terms, TooLarge

# A dtype for each leaf that is passed as a tensor.
DTypes = Mapping[str, str]

# The function is traced once for each combination of its choices.
_MOST_COMBINATIONS = 16
_PACKAGE = str(Path(__file__).parents[3])


@dataclass(frozen=True)
class Convention:
    """One way to pass the arguments.

    Layers take batches of vectors. So `batch_axes` axes of length 1 go before a number, and at most one goes
    before an array.
    """

    dtype: str
    dtypes: DTypes
    batch_axes: int = 0


def conventions(space: Space, box: Box, floats: Sequence[str], integer: str) -> Iterator[Convention]:
    """The ways in which a function may want its arguments, likeliest first.

    Fixed numbers are often settings, such as an axis, so they stay as they are unless that fails.
    """
    kinds = {key: _kind(space, box, leaf) for key, leaf in space.leaves.items() if not leaf.in_table}
    lowest, beyond = dtypes.WRAPS_AT[integer]
    counts = [c for key, kind in kinds.items() if kind == "integer" for c in space.leaves[key].columns]
    fits = (box.true_low[counts] >= lowest).all() and (box.true_high[counts] < beyond).all()
    seen = []
    for batch_axes, dtype in itertools.product(range(3), floats):
        fixed = [{"fixed array": dtype}, {"fixed array": dtype, "fixed float": dtype}]
        fixed += [{**fixed[1], "fixed integer": integer}, {}]
        free = [integer, dtype, ""] if fits else [dtype, integer, ""]
        for for_fixed, for_counts in itertools.product(fixed, free):
            wanted = {"float": dtype, "integer": for_counts, **for_fixed}
            convention = Convention(
                dtype, {k: wanted[x] for k, x in kinds.items() if wanted.get(x)}, batch_axes
            )
            if convention not in seen:
                seen.append(convention)
                yield convention


def _kind(space: Space, box: Box, leaf: Leaf) -> str:
    if isinstance(leaf.domain, Fixed):
        is_floats = isinstance(leaf.domain.value, np.ndarray) and leaf.domain.value.dtype.kind == "f"
        return "fixed array" if is_floats else "other"
    if not space.columns[leaf.columns.start].is_numeric:
        return "other"
    kind = "integer" if space.array(leaf, box.low).dtype.kind == "i" else "float"
    if box.free[leaf.columns].any():
        return kind
    return "fixed array" if isinstance(leaf.domain, ArrayOf) else f"fixed {kind}"


def _matrix_in(space: Space, box: Box) -> TableLayout | None:
    """The model's one table, if it is a numpy matrix whose rows can be taken one by one."""
    if len(space.tables) != 1 or space.runs is not None:
        return None
    (table,) = space.tables.values()
    return table if isinstance(getattr(table.domain.source, "native", None), np.ndarray) else None


class TensorFrontend(Frontend):
    """Passes the arguments by one convention. `inputs` are the tensors that hold columns of a point."""

    # The packages all of whose work on tensors appears in the library's graph.
    trusted: tuple[str, ...] = ()

    def __init__(self, recipe: Recipe, space: Space, box: Box, convention: Convention) -> None:
        super().__init__(recipe, space, box)
        self.convention = convention
        self.rounding = dtypes.EPSILON[convention.dtype]
        self.inputs = {key: dtype for key, dtype in convention.dtypes.items() if space.leaves[key].columns}
        self.float_inputs = [key for key, dtype in self.inputs.items() if dtype == convention.dtype]
        self.differentiable = self.columns_of(self.float_inputs)
        self._matrix = _matrix_in(space, box)
        if self._matrix:
            self.differentiable = [c for c in self._matrix.columns.values() if box.smooth[c]]
        self.doubt = ""
        self._audit: Audit | None = None

    @staticmethod
    @abstractmethod
    def float_dtypes() -> list[str]:
        """The formats that a function may want, beginning with the one that it would meet in use."""

    @staticmethod
    def integer_dtype() -> str:
        return "int64"

    @abstractmethod
    def tensor(self, array: Any, dtype: str) -> Any: ...

    @abstractmethod
    def stack(self, members: list[Any]) -> Any:
        """A vector of these tensors and numbers."""

    @abstractmethod
    def follows(self, point: Floats) -> bool:
        """Whether the library follows the arguments to the output. If not, they were meant as numbers."""

    def lowered(self, point: Floats, inputs: Mapping[str, Terms], builder: Builder) -> list[Node]:
        """The outputs as functions of `inputs`, with the other leaves as they are at `point`."""
        raise CannotTrace(f"it is a {self.library} expression")

    def values_at(self, point: Floats) -> LeafValues:
        return self.converted(self.space.values(self.rounded(point)))

    def converted(self, values: LeafValues) -> LeafValues:
        result = dict(values)
        for key, dtype in self.convention.dtypes.items():
            if isinstance(values[key], float | int | np.ndarray | np.number):
                array = np.asarray(values[key], float)
                axes = min(self.convention.batch_axes, 1) if array.ndim else self.convention.batch_axes
                result[key] = self.tensor(
                    array.reshape((1,) * axes + array.shape), self.holding(array, dtype)
                )
        return result

    def holding(self, array: Floats, dtype: str) -> str:
        """`dtype`, unless it is an integer's and a check has moved the number off it, as a limit does."""
        if dtype in dtypes.EPSILON or (dtypes.rounded(np.rint(array), dtype) == array).all():
            return dtype
        return self.convention.dtype

    def call(self, values: LeafValues) -> Any:
        return self.recipe(self.converted(values), self.prepare)

    def call_at(self, point: Floats) -> Any:
        return self.call(self.space.values(self.rounded(point)))

    def prepare(self, function: Any) -> Any:
        """Vectors and matrices are assembled from their leaves, so they become tensors only here."""
        if self._audit:
            self._audit.read(function)
        if function is np.array:
            return self.stack
        if not (callable(function) and self.space.tables):
            return function
        return lambda *args, **named: function(
            *map(self.from_table, args), **{name: self.from_table(x) for name, x in named.items()}
        )

    def from_table(self, value: Any) -> Any:
        is_matrix = isinstance(value, np.ndarray) and value.ndim == 2 and value.dtype.kind in "fiu"
        return self.tensor(value, self.convention.dtype) if is_matrix else value

    def rounded(self, points: Floats) -> Floats:
        if self.convention.dtype == "float64":
            return points
        is_rounded, least, most = self._reach
        nearest = dtypes.rounded(points, self.convention.dtype)
        is_inside = (self.box.true_low < points) & (points < self.box.true_high)
        return np.where(is_rounded, np.where(is_inside, nearest.clip(least, most), nearest), points)

    @cached_property
    def _reach(self) -> tuple[Mask, Floats, Floats]:
        """The columns that are rounded, and how far: never onto an excluded end, nor to infinity."""
        box = self.box
        least = self._nearest_inside(box.true_low, box.excludes_low)
        most = -self._nearest_inside(-box.true_high, box.excludes_high)
        return (
            np.isin(np.arange(len(box)), [*self.differentiable, *self.columns_of(self.float_inputs)]),
            least,
            most,
        )

    def _nearest_inside(self, low: Floats, is_excluded: Any) -> Floats:
        """The least number of the dtype that a point above `low` may round to."""
        dtype = self.convention.dtype
        step = np.maximum(np.abs(low) * self.rounding, dtypes.SMALLEST_NORMAL[dtype])
        inset = dtypes.rounded(np.where(is_excluded, dtypes.rounded(low, dtype) + step, low), dtype)
        largest = (4 - 2 * self.rounding) / dtypes.SMALLEST_NORMAL[dtype]
        return np.fmax(inset, -largest)  # type: ignore[no-any-return]

    def columns_of(self, keys: Iterable[str]) -> list[int]:
        return [column for key in keys for column in self.space.leaves[key].columns]

    def shape_of(self, key: str) -> tuple[int, ...]:
        domain, axes = self.space.leaves[key].domain, self.convention.batch_axes
        return (1,) * min(axes, 1) + domain.shape if isinstance(domain, ArrayOf) else (1,) * axes

    def arrays(self, points: Floats) -> dict[str, Floats]:
        """Each input at each of the points."""
        leaves = self.space.leaves
        return {k: points[:, leaves[k].columns].reshape(len(points), *self.shape_of(k)) for k in self.inputs}

    def tensors(self, arrays: Mapping[str, Floats]) -> dict[str, Any]:
        return {key: self.tensor(x, self.holding(x, self.inputs[key])) for key, x in arrays.items()}

    def run(self, point: Floats, tensors: Mapping[str, Any]) -> Any:
        """The function on these tensors, with the other leaves as they are at `point`."""
        values = self.space.values(point)
        if self._audit:  # a fixed argument may be a function
            self._audit.read(list(values.values()))
        return self.call({**values, **tensors})

    def settings(self, points: Floats) -> Floats:
        """The numbers that are not passed in tensors."""
        return np.delete(points, self.columns_of(self.inputs), axis=-1)

    def by_setting(self, evaluate: Callable[..., Floats], points: Floats, *more: Floats) -> Floats:
        """`evaluate` on each group of points that differ only in their tensors."""
        settings = self.settings(points)
        if (settings == settings[0]).all():
            return evaluate(points, *more)
        labels = np.unique(settings, axis=0, return_inverse=True)[1].ravel()
        groups = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
        blocks = [evaluate(points[rows], *(x[rows] for x in more)) for rows in groups]
        return stacked(blocks)[np.argsort(np.concatenate(groups))]

    def gradients(self, points: Floats, weights: Floats, batcher: Evaluate | None) -> Floats:
        if (matrix := self._matrix) is None:
            return self.by_setting(partial(self.in_inputs, batcher=batcher), points, weights)
        rows = self.padded(len(points))
        values = self.space.batch_values(points[rows])
        found = self.in_matrix(
            lambda tensor: self.call({**values, matrix.key: tensor}),
            self.tensor(self.space.lookup(matrix.key, values), self.convention.dtype),
            weights[rows],
        )
        table = np.zeros(points.shape)
        for place, name in enumerate(matrix.domain.names):
            if name in matrix.columns:
                table[:, matrix.columns[name]] = found[: len(points), place]
        return table

    @abstractmethod
    def in_inputs(self, points: Floats, weights: Floats, batcher: Evaluate | None) -> Floats:
        """`gradients`, at points that differ only in their tensors."""

    def in_matrix(self, function: Callable[[Any], Any], matrix: Any, weights: Floats) -> Floats:
        """The gradient of the weighted sum of what `function` gives for a matrix."""
        raise NotImplementedError

    def padded(self, count: int) -> NDArray[np.intp]:
        """The rows with which to call the function, for a table of that many."""
        return np.arange(count)

    def of_table(self, points: Floats) -> Floats:
        rows = self.padded(len(points))
        return rows_of(self.call(self.space.batch_values(points[rows])), len(rows))[: len(points)]

    def by_column(self, gradients: Mapping[str, Any], count: int) -> Floats:
        """The gradients in each input, laid out as points are."""
        table = np.zeros((count, len(self.box)))
        for key, gradient in gradients.items():
            table[:, self.space.leaves[key].columns] = np.reshape(gradient, (count, -1))
        return table

    def graph(self, real: Evaluate, probes: Floats, specials: Floats) -> Graph:
        if self.space.pools or self.space.tables:
            raise CannotTrace("an argument is a table, or comes from a Hypothesis strategy")
        formats = {"fixed float": self.convention.dtype, "fixed integer": self.integer_dtype()}
        kinds = {key: _kind(self.space, self.box, leaf) for key, leaf in self.space.leaves.items()}
        fixed = {key: formats[kind] for key, kind in kinds.items() if kind in formats}
        # Units and limits need fixed numbers as inputs too, which the code may not allow.
        if fixed.keys() - self.inputs.keys():
            try:
                return self._verified({**fixed, **self.inputs}, real, probes, specials)
            except CannotTrace:
                pass
        return self._verified(self.inputs, real, probes, specials)

    def _verified(self, inputs: DTypes, real: Evaluate, probes: Floats, specials: Floats) -> Graph:
        builder, self.doubt = Builder(), ""
        terms = {
            key: builder.inputs(np.reshape(self.space.leaves[key].columns, self.shape_of(key)), dtype)
            for key, dtype in inputs.items()
        }
        assumed = frozenset(range(len(self.box))) - set(self.columns_of(inputs))
        # Python can do things that no graph of the library records, such as draw a random number.
        self._audit = audit = Audit(self.trusted)
        try:
            outputs = self._over_choices(sorted(assumed), probes[0], terms, builder)
        except TooLarge:
            self.is_large = True
            raise
        except Exception as error:
            raise CannotTrace(f"{self.library} cannot record it ({type(error).__name__})") from error
        finally:
            self._audit = None
        graph = Graph(outputs, assumed=assumed, doubt=self.doubt or audit.doubt)
        return verify(graph, self.box, real, self.rounded(probes), self.rounded(specials))

    def _over_choices(
        self, columns: list[int], point: Floats, inputs: Mapping[str, Terms], builder: Builder
    ) -> list[Node]:
        """One graph for all values of the columns that the function gets as Python objects."""
        columns = [column for column in columns if self.box.free[column]]
        combinations = Box([self.box.sides[column] for column in columns]).everything(_MOST_COMBINATIONS)
        if combinations is None:
            raise CannotTrace("it needs as a Python number an argument that has many values")
        outputs: list[Node] = []
        for combination in combinations:
            chosen = point.copy()
            chosen[columns] = combination
            nodes = self.lowered(chosen, inputs, builder)
            for column, value in zip(columns, combination, strict=True) if outputs else ():
                choice = builder.inputs(np.array(column), "float64").nodes.item()
                is_chosen = builder.step("selects", choice, builder.number(value, "float64"), dtype="bool")
                nodes = builder.either(is_chosen, nodes, outputs)
            outputs = nodes
        return outputs


def site_among(frames: Iterable[tuple[CodeType, int]], library: ModuleType) -> Site | None:
    """The innermost of these frames that is neither the library's nor ours, below the call that we made."""
    folder = str(Path(library.__path__[0]))
    for code, offset in frames:
        if code.co_filename.startswith(_PACKAGE):
            break
        if not code.co_filename.startswith(folder) and code.co_filename != contextlib.__file__:
            return Site(code, offset)
    return None
