"""Unit text, parsed by hand into powers of names. Nothing here knows what a name means."""

import re
from dataclasses import dataclass
from typing import NoReturn

from ...errors import DeclarationError
from .vocabulary import LOGARITHMS, REWRITES

LONGEST_TEXT = 200
LARGEST_EXPONENT = 100
_DEEPEST = 10

# A number, an argument's name, or an operator with its two operands.
Formula = float | str | tuple[str, "Formula", "Formula"]


@dataclass(frozen=True)
class Defined:
    """A unit that comes with its meaning. `origin` is what has to be added to measure from absolute zero."""

    name: str
    dimension: tuple[tuple[str, float], ...]
    log_scale: float
    origin: float = 0.0


Term = tuple[str | float | Defined, Formula]

_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺"
_LOWERED = str.maketrans(_RAISED + "−×·⋅μ", "0123456789-+" + "-***µ")
_NUMBER = r"(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_LETTER = r"(?:[^\W\d]|[$£€¥₹°℃℉])"
_NAME = rf"{_LETTER}(?:{_LETTER}|[0-9])*(?:\[[0-9, ]+\])?|[%‰]"
_TOKEN = re.compile(rf"\s*(?:(?P<number>{_NUMBER})|(?P<name>{_NAME})|(?P<sign>\*\*|[-+*/^().]))")
_LOGARITHM = re.compile(rf"({'|'.join(LOGARITHMS)})\s*\((.*)\)", re.DOTALL)
_POWER_BEFORE = {"square": 2.0, "sq": 2.0, "cubic": 3.0, "sqrt": 0.5}
_POWER_AFTER = {"squared": 2.0, "cubed": 3.0}


@dataclass(frozen=True)
class Spelling:
    """A product of `terms`, or `logarithm` times its natural log. `label` says where it was declared."""

    label: str
    terms: tuple[Term, ...] = ()
    logarithm: float = 0.0
    is_unknown: bool = False


def parse(text: str, label: str) -> Spelling:
    if len(text) > LONGEST_TEXT:
        raise DeclarationError(f"{label} has {len(text):,} characters, over the limit of {LONGEST_TEXT}.")
    label, text = f"{label}={text!r}", text.strip()
    for pattern, instead in REWRITES:
        text = re.sub(pattern, instead, text).strip()
    if text.lower() in ("n/a", "na"):
        raise DeclarationError(f'{label} is ambiguous. Write "" for a pure number, or "N/ampere".')
    if text == "?":
        return Spelling(label, is_unknown=True)
    if text in ("", "-"):
        return Spelling(label)
    logarithm = _LOGARITHM.fullmatch(text)
    terms = _Parser(logarithm[2] if logarithm else text, label).whole()
    return Spelling(label, tuple(terms), LOGARITHMS[logarithm[1]] if logarithm else 0.0)


def names_in(formula: Formula) -> list[str]:
    if isinstance(formula, tuple):
        return [*names_in(formula[1]), *names_in(formula[2])]
    return [formula] if isinstance(formula, str) else []


def _raised(terms: list[Term], exponent: Formula) -> list[Term]:
    return [(base, exponent if own == 1 else ("*", own, exponent)) for base, own in terms]


class _Parser:
    def __init__(self, text: str, label: str) -> None:
        self._label = label
        self._depth = 0
        text = re.sub(f"[{_RAISED}]+", r"^\g<0> ", text).translate(_LOWERED).rstrip()
        self._tokens: list[tuple[str, str]] = []
        position = 0
        while position < len(text):
            if (match := _TOKEN.match(text, position)) is None:
                self._refuse(f"{text[position:].lstrip()[0]!r} has no meaning in a unit")
            kind = str(match.lastgroup)
            self._tokens.append(("sign", "/") if match[kind] == "per" else (kind, match[kind]))
            position = match.end()

    def _refuse(self, reason: str) -> NoReturn:
        raise DeclarationError(
            f"{self._label} is not a unit: {reason}. "
            'Write it like "mg/kg", "USD per click" or "m/s**2"; "" is a pure number and "?" is inferred.'
        )

    def _next(self, ahead: int = 0) -> tuple[str, str]:
        return self._tokens[ahead] if ahead < len(self._tokens) else ("end", "")

    def _take(self, *texts: str) -> str:
        return self._tokens.pop(0)[1] if self._next()[1] in texts else ""

    def _unexpected(self) -> NoReturn:
        self._refuse(f"{self._next()[1]!r} is out of place" if self._tokens else "it stops short")

    def _opens(self) -> bool:
        if not self._take("("):
            return False
        self._depth += 1
        if self._depth > _DEEPEST:
            self._refuse(f"its brackets are nested over {_DEEPEST} deep")
        return True

    def _close(self) -> None:
        if not self._take(")"):
            self._unexpected()
        self._depth -= 1

    def whole(self) -> list[Term]:
        terms = self._product()
        if self._tokens:
            self._unexpected()
        return terms

    def _product(self) -> list[Term]:
        terms = [] if self._next()[1] == "/" else self._run()
        while sign := self._take("*", "/"):
            terms += self._run() if sign == "*" else _raised(self._run(), -1.0)
        return terms

    def _run(self) -> list[Term]:
        """Factors side by side stay together, as in `USD per 1000 impressions` and `J/kg K`."""
        terms = self._power()
        while self._take("-", ".") or self._next()[0] == "name" or self._next()[1] == "(":
            terms += self._power()
        return terms

    def _power(self) -> list[Term]:
        is_word = self._next()[1] in _POWER_BEFORE and (self._next(1)[0] == "name" or self._next(1)[1] == "(")
        before = _POWER_BEFORE[self._take(*_POWER_BEFORE)] if is_word else 1.0
        terms = _raised(self._base(), before)
        if word := self._take(*_POWER_AFTER):
            return _raised(terms, _POWER_AFTER[word])
        is_bare = self._next()[1] == "-" and self._next(1)[0] == "number"  # kg m-3
        if not (is_bare or self._take("**", "^")):
            return terms
        terms = _raised(terms, self._signed())
        if self._next()[1] == "/" and self._next(1)[0] == "number" and self._next(2)[0] != "name":
            self._refuse("a fraction in an exponent needs brackets, as in m**(1/2)")
        return terms

    def _base(self) -> list[Term]:
        if self._opens():
            terms = self._product()
            self._close()
            return terms
        base = self._word()
        if isinstance(base, float) and not 1e-100 <= base <= 1e100:
            self._refuse("a factor has to be from 1e-100 to 1e100")
        if base in (*LOGARITHMS, "exp") and self._next()[1] == "(":
            self._refuse('the only function is a logarithm of the whole, as in "log(USD/item)"')
        return [(base, 1.0)]

    def _word(self) -> str | float:
        if self._next()[0] not in ("name", "number"):
            self._unexpected()
        kind, text = self._tokens.pop(0)
        return text if kind == "name" else float(text.replace(",", ""))

    def _signed(self) -> Formula:
        sign = self._take("-", "+")
        value: Formula
        if self._opens():
            value = self._sum()
            self._close()
        else:
            value = self._word()
            while isinstance(value, str) and self._next(1)[0] == "name" and self._take("."):
                value = f"{value}.{self._word()}"
        return ("*", -1.0, value) if sign == "-" else value

    def _sum(self) -> Formula:
        value = self._ratio()
        while sign := self._take("+", "-"):
            value = (sign, value, self._ratio())
        return value

    def _ratio(self) -> Formula:
        value = self._signed()
        while sign := self._take("*", "/"):
            value = (sign, value, self._signed())
        return value
