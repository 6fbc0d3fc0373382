"""What the user declared, as a reading for each number that goes in and each that comes out."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ...domains import ArrayOf, Fixed
from ...errors import DeclarationError
from ...tables.cells import Times, Truths
from ..context import CheckContext
from ..graph.floats import Floats
from ..messages import listed
from ..outputs import outcome_of
from ..space import Leaf
from .algebra import ONE, ORIGIN, Exponent, Reading, Unit, factor, unknown
from .draws import as_exponent
from .names import Names
from .pint_units import spelling_of
from .syntax import LARGEST_EXPONENT, Defined, Formula, Spelling, names_in, parse

# One spelling for every number, or one for each part: in order, or by name.
Spelled = Spelling | list["Spelled"] | dict[Any, "Spelled"]

_OPERATORS: dict[str, Any] = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": np.divide}


def spell(declared: Any, label: str) -> Spelled:
    if isinstance(declared, str):
        return parse(declared, label)
    if isinstance(declared, Mapping) and declared:
        return {key: spell(part, f"{label}[{key!r}]") for key, part in declared.items()}
    if isinstance(declared, list | tuple) and declared:
        return [spell(part, f"{label}[{index}]") for index, part in enumerate(declared)]
    if hasattr(declared, "dimensionality") and not hasattr(declared, "magnitude"):
        return spelling_of(declared, label)
    raise DeclarationError(
        f'{label}={declared!r} is not a unit. Give text such as "USD/week" or a pint Unit; '
        '"" is a pure number and "?" is inferred.'
    )


def spellings_in(spelled: Spelled) -> Iterator[Spelling]:
    if isinstance(spelled, Spelling):
        yield spelled
    else:
        for part in spelled.values() if isinstance(spelled, dict) else spelled:
            yield from spellings_in(part)


def _is_data(leaf: Leaf) -> bool:
    """Whether this is a fixed list, series or large array of numbers, which has no columns of its own."""
    return isinstance(leaf.domain, Fixed) and _is_numbers(leaf.domain.value)


class Declaration:
    """`columns` has a reading for each column with a unit, and `data` for each fixed collection with one.

    `defaults` are the columns left at a default and given no unit. `unknowns` has each "?" by name.
    With `by_element`, a "?" for an array stands for one unit at each place on its last axis.
    """

    def __init__(
        self,
        context: CheckContext,
        points: Floats,
        output: Spelled,
        arguments: Mapping[str, Spelled],
        constants: Mapping[float, Spelled],
        *,
        by_element: bool = False,
    ) -> None:
        self.context, self.points, self._by_element = context, points, by_element
        spellings = list(spellings_in([*arguments.values(), output, *constants.values()]))
        self.names = Names(base for s in spellings for base, _ in s.terms if isinstance(base, str | Defined))
        self.exponent_columns: set[int] = set()
        self.unknowns: dict[str, Reading] = {}
        self.columns: dict[int, Reading] = {}
        self.data: dict[str, Reading] = {}
        keyed = {context.space.key_of(name, "units"): spelled for name, spelled in arguments.items()}
        for key in sorted(keyed, key=lambda key: ("[" in key, key.count("."))):  # a part overrides its whole
            self._assign(key, keyed[key])
        self.defaults = self._undeclared()
        self.outputs = self._outputs(output)
        self.constants = {
            value: [self._reading(spelling, "") for spelling in spellings_in(spelled)]
            for value, spelled in constants.items()
        }

    def _assign(self, key: str, spelled: Spelled) -> None:
        space = self.context.space
        if key in space.composites:
            members = list(space.composites[key].members)
            for member, part in _matched(spelled, members, key).items():
                self._assign(f"{key}.{member}", part)
        elif key in space.leaves and not space.leaves[key].columns:
            if _is_data(space.leaves[key]):
                if not isinstance(spelled, Spelling):
                    raise DeclarationError(
                        f"{key} takes one unit. For one an element, declare it with mc.array."
                    )
                self.data[key] = self._reading(spelled, space.short_name(key))
        else:
            self._assign_columns(space.columns_of(key, "units"), spelled, space.short_name(key))

    def _assign_columns(self, columns: list[int], spelled: Spelled, name: str) -> None:
        leaf = self.context.space.columns[columns[0]].leaf
        if isinstance(leaf.domain, Times | Truths):
            return
        places = leaf.domain.shape[-1] if isinstance(leaf.domain, ArrayOf) and len(columns) > 1 else 1
        if isinstance(spelled, Spelling) and not (self._by_element and spelled.is_unknown and places > 1):
            self.columns |= dict.fromkeys(columns, self._reading(spelled, name))
            return
        for index, part in _matched(spelled, range(places), name).items():
            reading = self._reading(_single(part, name), f"{name}[{index}]")
            self.columns |= dict.fromkeys(columns[index::places], reading)

    def _undeclared(self) -> dict[int, float]:
        space, model = self.context.space, self.context.model
        defaults, missing = {}, []
        for index, column in enumerate(space.columns):
            if index in self.columns or column.is_hidden or not self._needs_unit(index):
                continue
            pool = space.pools.get(index, ())
            if column.leaf.key.partition(".")[0] not in model.declared:
                defaults[index] = float(self.points[0, index])
            elif column.is_numeric or any(map(_is_numbers, pool)):
                missing.append(space.short_name(column.leaf.key))
        for key, leaf in space.leaves.items():
            if key.partition(".")[0] in model.declared and key not in self.data and _is_data(leaf):
                missing.append(space.short_name(key))
        if missing := list(dict.fromkeys(missing)):
            raise DeclarationError(
                f'units gives no unit for {listed(missing)}. Add one, as in {missing[0]}="USD"; '
                'write "" for a pure number, or "?" to have it inferred.'
            )
        return defaults

    def _needs_unit(self, column: int) -> bool:
        """Dates and truths have none. Of a real table's other columns, those that the model reads do."""
        space, subject = self.context.space, self.context.subject
        if isinstance(space.columns[column].domain, Times | Truths):
            return False
        if not any(column in table.columns.values() for table in space.real_tables):
            return True
        shuffled = self.points.copy()
        shuffled[:, column] = np.roll(shuffled[:, column], 1)
        return not np.array_equal(subject.values(self.points), subject.values(shuffled), equal_nan=True)

    def _outputs(self, spelled: Spelled) -> list[Reading]:
        subject = self.context.subject
        if isinstance(spelled, Spelling):
            return [self._reading(spelled, "the output")] * subject.width
        point = next((p for p in subject.probes if subject.call(p).error is None), None)
        if point is None:
            raise DeclarationError(
                f"{subject.name} raises at every point tried, so its outputs cannot be named."
            )
        return self._parts(spelled, subject.frontend.call(subject.values_at(point)), "output")

    def _parts(self, spelled: Spelled, output: Any, name: str) -> list[Reading]:
        if isinstance(spelled, Spelling):
            return [self._reading(spelled, name)] * outcome_of(output).values.size
        if hasattr(output, "__dataclass_fields__") or hasattr(output, "_fields"):
            fields = getattr(output, "_fields", None) or output.__dataclass_fields__
            output = {field: getattr(output, field) for field in fields}
        if hasattr(output, "columns"):  # a table is read row by row
            row = self._parts(spelled, dict.fromkeys(output.columns, 0.0), name)
            return row * len(output)
        if not hasattr(output, "items"):
            output = dict(enumerate(output if isinstance(output, list | tuple) else np.atleast_1d(output)))
        parts = _matched(spelled, list(output.keys()), name)
        if missing := [str(key) for key, _ in output.items() if key not in parts]:
            raise DeclarationError(
                f'units gives no unit for {listed(missing)} of the output. "?" infers one.'
            )
        return [r for key, part in output.items() for r in self._parts(parts[key], part, f"{name}[{key!r}]")]

    def _reading(self, spelling: Spelling, name: str) -> Reading:
        if spelling.is_unknown:
            return self.unknowns.setdefault(name, unknown(name))
        unit = ONE
        for base, formula in spelling.terms:
            named = self.names.unit(base, spelling.label) if isinstance(base, str | Defined) else factor(base)
            unit *= named ** self._exponent(formula, spelling.label)
        if spelling.logarithm:
            return Reading(ONE, unit ** Exponent(spelling.logarithm))
        # Inside a product, as in W/degC, a degree is a difference.
        if len(spelling.terms) == 1 and isinstance(base, str | Defined) and formula == 1:
            return Reading(unit, Unit.of(ORIGIN, self.names.origin(base)))
        return Reading(unit)

    def _exponent(self, formula: Formula, label: str) -> Exponent:
        exponent = as_exponent(self._value(formula, label))
        is_sound = (
            np.isfinite(exponent.value).any()
            if names_in(formula)
            else abs(exponent.value) <= LARGEST_EXPONENT
        )
        if not is_sound:
            raise DeclarationError(
                f"{label} needs each exponent to be from -{LARGEST_EXPONENT} to {LARGEST_EXPONENT}."
            )
        return exponent

    def _value(self, formula: Formula, label: str) -> Any:
        if isinstance(formula, tuple):
            sign, left, right = formula
            return _OPERATORS[sign](self._value(left, label), self._value(right, label))
        if not isinstance(formula, str):
            return formula
        columns = self.context.space.numeric_columns_of(formula, f"The exponent in {label}")
        if len(columns) > 1:
            raise DeclarationError(
                f"The exponent in {label} names an array. Name one element, as {formula}[0]."
            )
        self.exponent_columns.add(columns[0])
        return self.points[:, columns[0]]


def _is_numbers(value: Any) -> bool:
    try:
        return not callable(value) and np.asarray(value).dtype.kind in "fiu" and np.size(value) > 0
    except (TypeError, ValueError):
        return False


def _single(spelled: Spelled, name: str) -> Spelling:
    if not isinstance(spelled, Spelling):
        raise DeclarationError(
            f"{name} takes one unit, or a flat list with one for each place on its last axis."
        )
    return spelled


def _matched(spelled: Spelled, keys: Sequence[Any], name: str) -> dict[Any, Spelled]:
    """The spelling for each part of something that has these parts."""
    if isinstance(spelled, Spelling):
        return dict.fromkeys(keys, spelled)
    if isinstance(spelled, list):
        if len(spelled) != len(keys):
            raise DeclarationError(f"units gives {name} {len(spelled)} units, but it has {len(keys)} parts.")
        return dict(zip(keys, spelled, strict=True))
    for key in spelled:
        if key not in keys:
            known = listed([str(known) for known in keys])
            raise DeclarationError(f"units names {key!r} in {name}, whose parts are {known}.")
    return spelled
