"""What the name of a unit means: to a business user first, then to pint, and else a dimension of its own."""

import math
import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from ...errors import DeclarationError
from . import vocabulary as known
from .algebra import CALENDAR_TOLERANCE, ONE, TEMPERATURE, TOLERANCE, Atom, Unit
from .syntax import Defined

_OWN_PREFIXED = re.compile(r"([uµmk]?)(IU|U|Eq|Osm)")
_SMALL_SIZES = {"": 1.0, "u": 1e-6, "µ": 1e-6, "m": 1e-3, "k": 1e3}
_SIZED = re.compile("({0})?_?(.+?)_?({0})?".format("|".join(known.MONEY_SIZES)))
_CALENDAR = re.compile(r"year|month|century|millennium")
_TURNS = re.compile(r"^(turn$|revolutions_per)")
_PLURALS = [("s", ""), ("(?<=[sxzho])es", ""), ("ies", "y"), ("ves", "f"), ("ves", "fe")]


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def _singulars(word: str) -> list[str]:
    """The word in lower case, and what it may be the plural of."""
    word = word.lower()
    stems = [re.sub(f"{end}$", instead, word) for end, instead in _PLURALS if re.search(f"{end}$", word)]
    return [known.IRREGULAR.get(word, word), *(stem for stem in stems if len(stem) > 1)]


def _look_up(word: str, table: dict[str, Any]) -> Any:
    """Case is ignored, except in a single letter and in symbols such as mN."""
    is_symbol = len(word) == 1 or re.fullmatch(r"[a-z][A-Z]|[MGP][a-z]|[MG][WB]|[mM]Pa|Mpa|mWh", word)
    return next(
        (table[key] for key in [word, *([] if is_symbol else _singulars(word))] if key in table), None
    )


def _pint_name(word: str) -> str | None:
    """pint's full name for a word, unless it only gets there by an odd prefix or plural."""
    stem = word.removesuffix("s") if len(word) > 2 else word
    if (
        known.EVERYDAY.fullmatch(word)
        or known.EVERYDAY.fullmatch(stem)
        or not (word.isidentifier() or "°" in word)
    ):
        return None
    for prefix, name, _ in sorted(_registry().parse_unit_name(word)):
        if (
            not prefix
            or word.startswith(prefix)
            or known.PREFIXED.fullmatch(word)
            or known.PREFIXED.fullmatch(stem)
        ):
            return str(prefix + name)
    is_word = len(word) > 2 and word != word.lower() and (word.istitle() or len(word) > 3)
    return _pint_name(word.lower()) if is_word else None


@cache
def _measure(name: str) -> tuple[dict[str, float], float, float]:
    """The dimension, log scale and tolerance of one of pint's units."""
    if not name:
        return {}, 0.0, TOLERANCE
    scale, root = _registry().get_root_units(name)
    dimension = {base: float(power) for base, power in root.dimensionality.items()}
    if "bit" in str(root):  # pint counts information as a pure number
        dimension["bit"] = 1.0
    return dimension, math.log(abs(scale)), _tolerance(name)


def _tolerance(name: str) -> float:
    return CALENDAR_TOLERANCE if _CALENDAR.search(name) else TOLERANCE


class Names:
    """The meanings of the words of one declaration. A word can depend on the others, as `cent` does."""

    def __init__(self, words: Iterable[str | Defined]) -> None:
        distinct = list(dict.fromkeys(words))
        self._words = [word for word in distinct if isinstance(word, str)]
        self._defined = [word for word in distinct if isinstance(word, Defined)]
        self._atoms: dict[str, Atom] = {}
        self.invented: list[Atom] = []

    def unit(self, word: str | Defined, label: str) -> Unit:
        if isinstance(word, Defined):
            return Unit.of(self._as_defined(word))
        if remedy := _look_up(word, known.AMBIGUOUS) or self._unclear_here(word):
            raise DeclarationError(f"In {label}, {word!r} is ambiguous. Write {remedy}.")
        if any(known.PURE.fullmatch(form) for form in _singulars(word)):
            return ONE
        if atom := self._money(word) or self._multiple(word) or self._physical(word):
            return Unit.of(atom)
        if (power := re.fullmatch(r"(\D+)([234])", word)) and (atom := self._physical(power[1])):
            return Unit.of(atom, float(power[2]))
        return Unit.of(self._own(word))

    def has(self, name: str) -> bool:
        """Whether a word already read has this full name in pint."""
        return name in self._atoms or any(word.name == name for word in self._defined)

    @property
    def atoms(self) -> list[Atom]:
        """One for each word read so far."""
        return list(self._atoms.values())

    def origin(self, word: str | Defined) -> float:
        if isinstance(word, Defined):
            return word.origin
        is_physical = TEMPERATURE in self.unit(word, word).dimension  # money alone need not load pint
        return known.ORIGINS.get(self._full_name(word) or "", 0.0) if is_physical else 0.0

    def _atom(
        self,
        key: str,
        name: str,
        dimension: dict[str, float],
        log_scale: float = 0,
        tolerance: float = TOLERANCE,
    ) -> Atom:
        return self._atoms.setdefault(key, Atom(name, dimension, log_scale, tolerance))

    def _others(self, word: str) -> list[str]:
        """pint's names for the other words."""
        others = [other for other in self._words if _singulars(word)[-1] not in _singulars(other)]
        return [
            name for other in others if other not in known.ELECTRICAL and (name := self._full_name(other))
        ]

    def _is_beside_electrical(self, word: str) -> bool:
        dimensions = [_measure(name)[0] for name in self._others(word)]
        dimensions += [dict(other.dimension) for other in self._defined]
        return any("[current]" in dimension for dimension in dimensions)

    def _in_si(self, name: str) -> tuple[dict[str, float], float] | None:
        """The dimension and log scale of a Gaussian unit beside SI's, which pint will not convert it to."""
        stem = next((stem for stem in known.GAUSSIAN if name.endswith(stem)), None)
        if stem is None or not self._is_beside_electrical(name):
            return None
        size, si_name = known.GAUSSIAN[stem]
        dimension, log_scale, _ = _measure(si_name)
        return dimension, log_scale + math.log(size) + _measure(name)[1] - _measure(stem)[1]

    def _as_defined(self, word: Defined) -> Atom:
        dimension, log_scale = self._in_si(word.name) or (dict(word.dimension), word.log_scale)
        name = f"delta_{word.name}" if word.origin else word.name
        return self._atom(repr(word), name, dimension, log_scale, _tolerance(name))

    def _unclear_here(self, word: str) -> str | None:
        """The choices, for a word that is ambiguous among these others."""
        if word in known.ELECTRICAL:
            return None if self._is_beside_electrical(word) else known.ELECTRICAL[word]
        # Which ton is meant only matters beside another unit of mass.
        if "ton" in _singulars(word) and any(_measure(n)[0] == {"[mass]": 1} for n in self._others(word)):
            return known.TONS
        return None

    def _money(self, word: str) -> Atom | None:
        size, code = 1.0, _look_up(word, known.CURRENCIES)
        if _look_up(word, {"penny": 1, "pence": 1}):
            size, code = 0.01, "GBP"
        elif "cent" in _singulars(word):
            declared = {_look_up(other, known.CURRENCIES) for other in self._words} - {None, "GBP"}
            size, code = 0.01, declared.pop() if len(declared) == 1 else "USD"
        elif code is None and (parts := _SIZED.fullmatch(word)) and not (parts[1] and parts[3]):
            size, code = (
                known.MONEY_SIZES.get(parts[1] or parts[3], 1.0),
                _look_up(parts[2], known.CURRENCIES),
            )
        if code is None:
            return None
        return self._atom(f"{size} {code}", code if size == 1 else word, {code: 1}, math.log(size))

    def _multiple(self, word: str) -> Atom | None:
        if parts := _OWN_PREFIXED.fullmatch(word):
            return self._atom(word, word, {parts[2]: 1}, math.log(_SMALL_SIZES[parts[1]]))
        is_of_money = word in ("M", "B") and any(_look_up(other, known.CURRENCIES) for other in self._words)
        if (
            multiple := (known.MONEY_SIZES[word], "") if is_of_money else _look_up(word, known.MULTIPLES)
        ) is None:
            return None
        dimension, log_scale, tolerance = _measure(multiple[1])
        return self._atom(str(multiple), word, dimension, log_scale + math.log(multiple[0]), tolerance)

    def _full_name(self, word: str) -> str | None:
        return _pint_name(_look_up(word, known.SYNONYMS) or word)

    def _physical(self, word: str) -> Atom | None:
        if (name := self._full_name(word)) is None:
            return None
        if name in known.ORIGINS:
            name, word = f"delta_{name}", f"delta_deg{'Re' if 'Reaumur' in name else name[7]}"
        dimension, log_scale, tolerance = _measure(name)
        dimension, log_scale = self._in_si(name) or (dimension, log_scale)
        if name.endswith("hertz") and any(_TURNS.search(other) for other in self._others(word)):
            log_scale += math.log(2 * math.pi)  # pint's revolution is 2π, and here a hertz is one a second
        return self._atom(name, word, dimension, log_scale, tolerance)

    def _own(self, word: str) -> Atom:
        declared = {_singulars(other)[0] for other in self._words}
        key = next(
            form for form in reversed(_singulars(word)) if form in declared or form == _singulars(word)[0]
        )
        if f"own {key}" not in self._atoms:
            self.invented.append(self._atom(f"own {key}", word, {f"own {key}": 1}))
        return self._atoms[f"own {key}"]
