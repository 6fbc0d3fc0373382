"""A table as one typical row. It allows only what treats each row by itself, and refuses all else."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import numpy as np

from .proxies import (
    COMPARISONS,
    OPERATORS,
    UNARY_OPERATORS,
    Scalar,
    as_array,
    as_python,
    converted,
    kinds_of,
    node_of,
    where,
)
from .recording import active, is_asked_by_user

MIXES_ROWS = "it does something to a table that may involve several rows"

_ROW_WISE_FUNCTIONS = frozenset(
    {np.where, np.clip, np.round, np.around, np.nan_to_num, np.isclose, np.sinc, np.copy}
    | {np.zeros_like, np.ones_like, np.full_like}
)
# pandas and numpy promote narrower dtypes differently.
_COLUMN_KINDS = (np.float64, np.int64, np.bool_)


def _refuse(*_: Any, **__: Any) -> NoReturn:
    active().refuse(MIXES_ROWS)


class RowStandIn:
    takes_stand_ins = True

    __bool__ = __len__ = __iter__ = __array__ = __float__ = __index__ = __repr__ = __format__ = _refuse

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        if is_asked_by_user(type_test=True):
            _refuse()
        return type(self)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        _refuse()


class Column(RowStandIn):
    """A Series, or its array. `is_shared` where changing it in place may change another column too."""

    def __init__(self, cell: Any, *, is_shared: bool = False) -> None:
        self.cell = cell if isinstance(cell, str) else as_array(cell)[()]
        self.is_shared = is_shared
        if not isinstance(cell, str) and kinds_of(self.cell)[0] not in _COLUMN_KINDS:
            _refuse()

    __getitem__ = __setitem__ = __contains__ = __hash__ = _refuse

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or ufunc.signature or options:
            _refuse()
        return row_wise(ufunc, *inputs)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function is np.select:
            conditions, choices, *rest = args
            cells = ([_cell(x) for x in items] for items in (conditions, choices))
            return row_wise(lambda *default, **named: np.select(*cells, *default, **named), *rest, **options)
        if function is np.interp:
            return row_wise(lambda x: np.interp(x, *args[1:], **options), args[0])
        if function not in _ROW_WISE_FUNCTIONS or (function is np.where and len(args) < 3):
            _refuse()
        return row_wise(function, *args, **options)

    @property
    def values(self) -> "Column":
        return self.to_numpy()

    def to_numpy(self, dtype: Any = None) -> "Column":
        self.is_shared = True
        return self if dtype is None else Column(self.astype(dtype).cell, is_shared=True)

    def copy(self) -> "Column":
        return Column(self.cell)

    def astype(self, dtype: Any) -> "Column":
        return Column(converted(self.cell, np.dtype(dtype).type))

    def rename(self, index: str) -> "Column":
        if not isinstance(index, str):  # anything else relabels the rows
            _refuse()
        self.is_shared = True
        return self

    def pipe(self, func: Any, *args: Any, **options: Any) -> Any:
        return func(self, *args, **options)

    def isna(self) -> "Column":
        return row_wise(np.isnan, self)

    def notna(self) -> "Column":
        return row_wise(np.logical_not, self.isna())

    def abs(self) -> "Column":
        return row_wise(np.absolute, self)

    def round(self, decimals: int = 0) -> "Column":
        return row_wise(np.round, self, decimals)

    def clip(self, lower: Any = None, upper: Any = None) -> "Column":
        # pandas swaps bounds that are out of order, and keeps integers where no bound is met.
        bounds = [_cell(bound) for bound in (lower, upper) if bound is not None]
        if len(bounds) == 2 and (any(isinstance(x, Scalar) for x in bounds) or bounds[0] > bounds[1]):
            _refuse()
        return self._of_same_kind(row_wise(np.clip, self, lower, upper))

    def where(self, cond: Any, other: Any = math.nan) -> "Column":
        return self._of_same_kind(row_wise(where, cond, self, other))

    def mask(self, cond: Any, other: Any = math.nan) -> "Column":
        return self._of_same_kind(row_wise(where, cond, other, self))

    def fillna(self, value: Any) -> "Column":
        return self.mask(np.isnan(self), value) if kinds_of(self.cell)[0] is np.float64 else self.copy()

    def between(self, left: Any, right: Any) -> "Column":
        return row_wise(lambda x, low, high: (x >= low) & (x <= high), self, left, right)

    def isin(self, values: Any) -> "Column":
        found: Any = np.False_
        for value in values:
            found = found | (self.cell == _cell(value))
        return Column(found)

    def map(self, arg: Any) -> "Column":
        if type(arg) is not dict:
            return self.apply(arg)
        if isinstance(self.cell, str):
            cell = arg.get(self.cell, math.nan)
        else:
            cell = math.nan
            for key, value in arg.items():
                cell = where(self.cell == key, value, cell)
        if isinstance(cell, str):
            return Column(cell)
        # The column's dtype is that of all the values, and a gap is a breakdown in any dtype.
        return Column(Scalar(node_of(cell), (as_array(list(arg.values())).dtype.type,)))

    def apply(self, func: Any) -> "Column":
        result = func(self.cell if isinstance(self.cell, str) else as_python(self.cell))
        if not isinstance(result, str) and np.dtype(kinds_of(result)[0]).kind != "f":
            _refuse()  # the other rows decide between integers and floats
        return Column(result)

    def _of_same_kind(self, result: "Column") -> "Column":
        if kinds_of(result.cell) != kinds_of(self.cell):
            _refuse()
        return result


def _cell(value: Any) -> Any:
    if isinstance(value, Column):
        return value.cell
    if isinstance(value, RowStandIn) or np.ndim(value):
        _refuse()
    return value


def row_wise(function: Callable[..., Any], *args: Any, **options: Any) -> Column:
    """The function on the one row. Anything else that it is given has to be the same for every row."""
    cells = [_cell(x) for x in args]
    if function in (np.equal, np.not_equal) and any(isinstance(cell, str) for cell in cells):
        return Column((cells[0] == cells[1]) == (function is np.equal))
    return Column(function(*cells, **{name: _cell(x) for name, x in options.items()}))


def _in_place(ufunc: np.ufunc) -> Callable[..., Column]:
    def method(self: Column, other: Any) -> Column:
        if self.is_shared:
            _refuse()
        self.cell = self._of_same_kind(row_wise(ufunc, self, other)).cell
        return self

    return method


def _operator(ufunc: np.ufunc, *, reflected: bool = False) -> Callable[..., Column]:
    return lambda *operands: row_wise(ufunc, *(reversed(operands) if reflected else operands))


def _method(operator: str) -> Callable[..., Column]:
    """An operator by its name in pandas, as in `price.mul(2)`."""
    return lambda self, other: getattr(self, operator)(other)


for _name, _ufunc in OPERATORS.items():
    setattr(Column, f"__r{_name}__", _operator(_ufunc, reflected=True))
    setattr(Column, f"__i{_name}__", _in_place(_ufunc))
for _name, _ufunc in (OPERATORS | COMPARISONS | UNARY_OPERATORS).items():
    setattr(Column, f"__{_name}__", _operator(_ufunc))
for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", *COMPARISONS):
    setattr(Column, _name, _method(f"__{_name}__"))
for _name, _short in {"subtract": "sub", "multiply": "mul", "div": "truediv", "divide": "truediv"}.items():
    setattr(Column, _name, _method(f"__{_short}__"))


class _Matrix(RowStandIn):
    """The columns of a table side by side, to be weighted."""

    def __init__(self, cells: list[Any]) -> None:
        self._cells = cells

    __eq__ = __ne__ = __hash__ = _refuse

    def __matmul__(self, weights: Any) -> Column:
        if not isinstance(weights, np.ndarray) or weights.ndim != 1:
            _refuse()
        return Column(as_array(self._cells) @ weights)


class Table(RowStandIn):
    """A DataFrame. `reserved` has the attributes of one, which come before the names of its columns."""

    def __init__(self, cells: Mapping[str, Any], reserved: type) -> None:
        columns = {name: Column(_cell(cell), is_shared=True) for name, cell in cells.items()}
        vars(self).update(_columns=columns, _reserved=reserved)

    __setattr__ = __eq__ = __ne__ = __hash__ = _refuse

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return self._columns[key]
        if type(key) is not list or not all(isinstance(name, str) for name in key):
            _refuse()
        return Table({name: self._columns[name] for name in key}, self._reserved)

    def __setitem__(self, name: Any, value: Any) -> None:
        if not isinstance(name, str):
            _refuse()
        self._columns[name] = Column(_cell(value), is_shared=True)

    def __contains__(self, name: Any) -> bool:
        return name in self._columns

    def __getattr__(self, name: str) -> Any:
        if name in self._columns and not hasattr(self._reserved, name):
            return self._columns[name]
        return super().__getattr__(name)

    def copy(self) -> "Table":
        return Table(self._columns, self._reserved)

    def to_numpy(self) -> "_Matrix":
        return _Matrix([column.cell for column in self._columns.values()])

    @property
    def values(self) -> "_Matrix":
        return self.to_numpy()

    def __matmul__(self, weights: Any) -> Column:
        return self.to_numpy().__matmul__(weights)

    def pipe(self, func: Any, *args: Any, **options: Any) -> Any:
        return func(self, *args, **options)

    def assign(self, **columns: Any) -> "Table":
        table = self.copy()
        for name, value in columns.items():
            table[name] = value(table) if callable(value) else value
        return table


def cells_of(output: Any) -> list[Any]:
    """What an output holds for the one row."""
    if isinstance(output, Table):
        return [column.cell for column in output._columns.values()]
    return [output.cell if isinstance(output, Column) else output]
