"""What the name of a unit means: to a business user first, then to pint, and else a dimension of its own."""

import math
import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from ...errors import DeclarationError
from .algebra import CALENDAR_TOLERANCE, ONE, TOLERANCE, Atom, Unit


def _table(**spellings: str) -> dict[str, str]:
    return {spelling: name for name, listed in spellings.items() for spelling in listed.split()}


_CURRENCIES = _table(
    USD="usd $ us$ dollar",
    EUR="eur € euro",
    GBP="gbp £ sterling pound_sterling",
    JPY="jpy ¥ yen",
    INR="inr ₹ rupee",
) | {
    code.lower(): code
    for code in re.findall(r"\w+", "AUD BRL CAD CHF CNY CZK DKK HKD KRW MXN NOK NZD PLN SEK SGD ZAR")
}
_SYNONYMS = _table(
    percent="% pct pp ppt percentage percentage_point",
    hour="hr",
    week="wk",
    month="mo mth",
    year="y annum",
    degC="℃ deg_c degree_c degrees_c degrees_celsius centigrade",
    degF="℉ deg_f degree_f degrees_f degrees_fahrenheit",
    kelvin="deg_k degree_k degrees_k degrees_kelvin",
    degree="°",
    kWh="kwh",
    kW="kw",
    kg="kg",
    km="km",
    mmHg="mmhg",
    kPa="kpa",
    psi="psi",
    kcal="Cal kcal",
    oil_barrel="bbl barrel",
    square_foot="sqft",
    tonne="metric_ton",
    revolution="rev",
)
# Each is a multiple of a unit of pint's, or of 1.
_MULTIPLES = {
    **dict.fromkeys(["bp", "basis_point"], (1e-4, "")),
    **dict.fromkeys(["thousand", "mille"], (1e3, "")),
    **dict.fromkeys(["million", "mn"], (1e6, "")),
    **dict.fromkeys(["billion", "bn"], (1e9, "")),
    **dict.fromkeys(["quarter", "qtr"], (0.25, "year")),
    **dict.fromkeys(["trading_day", "business_day"], (1 / 252, "year")),
    "hundred": (100.0, ""),
    "dozen": (12.0, ""),
    "ppb": (1e-9, ""),
    "decade": (10.0, "year"),
    "sqm": (1e-4, "hectare"),
    "Mbps": (1e6, "baud"),
    "Gbps": (1e9, "baud"),
    "kbps": (1e3, "baud"),
    "k": (1e3, ""),
}
_PURE = re.compile(
    r"dimensionless|unitless|none|ratio|fraction|proportion|probability|strain|ph|db[amw]?|decibel|neper"
)
# pint has these as typesetters' points, constants of nature and the like.
_EVERYDAY = re.compile(
    r"count|point|pt|bag|dot|shot|link|section|hand|chain|rod|pole|grade|grad|blob|jig|pond|perch|barn|den|"
    r"league|circle|quad|shake|fifth|ct|pc|pk|cp|cps|fps|rps|pel|px|nit|fur|mil|th|at|are|alpha|gamma|"
    r"lambda|sigma|zeta|[aceuR]|AU|aus"
)
_AMBIGUOUS = {
    "pound": '"GBP" for money or "lb" for weight',
    "bps": '"basis_point" or "bit/s"',
    "kt": '"knot" or "kilotonne"',
}
_TON = '"tonne", "short_ton" or "long_ton"'
# Only these symbols take a prefix, or `units` would be micronits and `MAU` a distance.
_PREFIXED = re.compile(
    r"(?:[fpnuµmcdhkMG]|mc|[KMGT]i)(?:m|g|s|sec|[lL]|mol|M|Wh?|J|N|Pa|VA?|Ah?|Hz|Ω|ohm|[FHCKST]|eV|cal|bar|B|"
    r"bit|Bq|Ci|Gy|Sv|Da|rad|lx|Nm|mHg|mH2O|Btu|BTU)|[TPE](?:Wh?|J|B|Hz|g)|[MG](?:t|yr)|kyr"
)
_OWN_PREFIXED = re.compile(r"([uµmk]?)(IU|U|Eq|Osm)")
_MONEY = re.compile(r"(k|K|M|m|MM|mn|bn|B)?_?(.+?)_?(k|K|M|m|MM|mn|bn|B)?")
_SIZES = {"": 1.0, "k": 1e3, "K": 1e3, "M": 1e6, "m": 1e6, "MM": 1e6, "mn": 1e6, "bn": 1e9, "B": 1e9}
_SMALL_SIZES = {"": 1.0, "u": 1e-6, "µ": 1e-6, "m": 1e-3, "k": 1e3}
_IRREGULAR = {"people": "person", "children": "child", "mice": "mouse", "men": "man", "women": "woman"}
_CALENDAR = re.compile(r"year|month|century|millennium")
# What has to be added to a reading to measure it from absolute zero.
_ORIGINS = {"degree_Celsius": 273.15, "degree_Fahrenheit": 459.67, "degree_Reaumur": 218.52}


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def _singulars(word: str) -> list[str]:
    """The word in lower case, and what it may be the plural of."""
    word = word.lower()
    endings = [("s", ""), ("es", ""), ("ies", "y"), ("ves", "f"), ("ves", "fe")]
    stems = [word.removesuffix(end) + instead for end, instead in endings if word.endswith(end)]
    return [_IRREGULAR.get(word, word), *(stem for stem in stems if len(stem) > 1)]


def _look_up(word: str, table: dict[str, Any]) -> Any:
    """Case is ignored, except in a single letter and in symbols such as mN."""
    is_symbol = len(word) == 1 or re.fullmatch(r"[a-z][A-Z]|M[a-z]", word)
    return next(
        (table[key] for key in [word, *([] if is_symbol else _singulars(word))] if key in table), None
    )


def _pint_name(word: str) -> str | None:
    """pint's full name for a word, unless it only gets there by an odd prefix or plural."""
    stem = word.removesuffix("s") if len(word) > 2 else word
    if _EVERYDAY.fullmatch(word) or _EVERYDAY.fullmatch(stem) or not (word.isidentifier() or "°" in word):
        return None
    for prefix, name, _ in sorted(_registry().parse_unit_name(word)):
        if not prefix or word.startswith(prefix) or _PREFIXED.fullmatch(word) or _PREFIXED.fullmatch(stem):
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
    return dimension, math.log(abs(scale)), CALENDAR_TOLERANCE if _CALENDAR.search(name) else TOLERANCE


class Names:
    """The meanings of the words of one declaration. A word can depend on the others, as `cent` does."""

    def __init__(self, words: Iterable[str]) -> None:
        self._words = list(dict.fromkeys(words))
        self._atoms: dict[str, Atom] = {}
        self.invented: list[str] = []

    def unit(self, word: str, label: str) -> Unit:
        if remedy := _look_up(word, _AMBIGUOUS) or (self._is_unclear_ton(word) and _TON):
            raise DeclarationError(f"In {label}, {word!r} is ambiguous. Write {remedy}.")
        if any(_PURE.fullmatch(form) for form in _singulars(word)):
            return ONE
        if atom := self._money(word) or self._multiple(word) or self._physical(word):
            return Unit.of(atom)
        if (power := re.fullmatch(r"(\D+)([234])", word)) and (atom := self._physical(power[1])):
            return Unit.of(atom, float(power[2]))
        return Unit.of(self._own(word))

    def origin(self, word: str) -> float:
        return _ORIGINS.get(self._full_name(word) or "", 0.0)

    def _atom(
        self,
        key: str,
        name: str,
        dimension: dict[str, float],
        log_scale: float = 0,
        tolerance: float = TOLERANCE,
    ) -> Atom:
        return self._atoms.setdefault(key, Atom(name, dimension, log_scale, tolerance))

    def _is_unclear_ton(self, word: str) -> bool:
        """Which ton is meant only matters beside another unit of mass."""
        if "ton" not in _singulars(word):
            return False
        others = [self._full_name(other) for other in self._words if "ton" not in _singulars(other)]
        return any(name and _measure(name)[0] == {"[mass]": 1} for name in others)

    def _money(self, word: str) -> Atom | None:
        size, code = 1.0, _look_up(word, _CURRENCIES)
        if _look_up(word, {"penny": 1, "pence": 1}):
            size, code = 0.01, "GBP"
        elif "cent" in _singulars(word):
            declared = {_look_up(other, _CURRENCIES) for other in self._words} - {None, "GBP"}
            size, code = 0.01, declared.pop() if len(declared) == 1 else "USD"
        elif code is None and (parts := _MONEY.fullmatch(word)) and not (parts[1] and parts[3]):
            size, code = _SIZES[parts[1] or parts[3] or ""], _look_up(parts[2], _CURRENCIES)
        if code is None:
            return None
        return self._atom(f"{size} {code}", code if size == 1 else word, {code: 1}, math.log(size))

    def _multiple(self, word: str) -> Atom | None:
        if parts := _OWN_PREFIXED.fullmatch(word):
            return self._atom(word, word, {parts[2]: 1}, math.log(_SMALL_SIZES[parts[1]]))
        is_of_money = word in ("M", "B") and any(_look_up(other, _CURRENCIES) for other in self._words)
        if (multiple := (_SIZES[word], "") if is_of_money else _look_up(word, _MULTIPLES)) is None:
            return None
        dimension, log_scale, tolerance = _measure(multiple[1])
        return self._atom(str(multiple), word, dimension, log_scale + math.log(multiple[0]), tolerance)

    def _full_name(self, word: str) -> str | None:
        return _pint_name(_look_up(word, _SYNONYMS) or word)

    def _physical(self, word: str) -> Atom | None:
        if (name := self._full_name(word)) is None:
            return None
        if name in _ORIGINS:
            name, word = f"delta_{name}", f"delta_deg{'Re' if 'Reaumur' in name else name[7]}"
        return self._atom(name, word, *_measure(name))

    def _own(self, word: str) -> Atom:
        declared = {_singulars(other)[0] for other in self._words}
        key = next(
            form for form in reversed(_singulars(word)) if form in declared or form == _singulars(word)[0]
        )
        if f"own {key}" not in self._atoms:
            self.invented.append(word)
        return self._atom(f"own {key}", word, {f"own {key}": 1})


def pint_text(unit: Any) -> str:
    """One of pint's Units as text. What only its own registry defines is written in base units."""
    parts = []
    for name, exponent in (1 * unit).unit_items():
        if name not in _registry():
            root = (1 * type(unit)(name)).to_root_units()
            name = " * ".join([repr(root.magnitude), *(f"{n}**{power}" for n, power in root.unit_items())])
        parts.append(f"({'lb' if name == 'pound' else 'short_ton' if name == 'ton' else name})**{exponent}")
    return " * ".join(parts)
