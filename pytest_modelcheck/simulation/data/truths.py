"""Truths that vary: the ranges and priors inside a declared truth, and the values that they take."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ...domains import ArrayOf, Choice, Range
from ...errors import DeclarationError

# One truth out of the ranges: a label, such as "k" or "beta[0]", and a value for each. It is hashable.
Point = tuple[tuple[str, Any], ...]

# How far inside an open end the nearest truth lies, as a share of the range. A truth that all but touches
# the end, such as an sd of 1e-300, would test rounding and not the estimator.
_INSIDE_OPEN_END = 1e-3


def is_range(value: object) -> bool:
    return isinstance(value, Range | Choice)


def is_prior(value: object) -> bool:
    """A frozen scipy distribution, or one of the kind of `scipy.stats.Normal`."""
    return hasattr(value, "rvs") or hasattr(value, "icdf")


def varying_in(declared: Any) -> dict[str, Any]:
    """Each range and prior by its label, at any depth of dicts and lists."""
    found: dict[str, Any] = {}

    def collect(label: str, law: Any) -> Any:
        _require_usable(label, law)
        found[label] = law
        return law

    _replaced(declared, collect, "")
    return found


def filled(declared: Any, values: Mapping[str, Any]) -> Any:
    """The declaration with these values in place of its ranges and priors. Others stay as they are."""
    return _replaced(declared, lambda label, law: _thawed(values.get(label, law)), "")


def _replaced(declared: Any, replace: Callable[[str, Any], Any], label: str) -> Any:
    if isinstance(declared, float | int | str | np.ndarray):
        return declared
    if isinstance(declared, ArrayOf):
        declared = np.array(declared.elements, dtype=object).reshape(declared.shape).tolist()
    if isinstance(declared, Mapping):
        prefix = f"{label}." if label else ""
        entries = {key: _replaced(entry, replace, f"{prefix}{key}") for key, entry in declared.items()}
        return declared if all(entries[key] is declared[key] for key in entries) else entries
    if type(declared) in (list, tuple):
        return type(declared)(_replaced(item, replace, f"{label}[{k}]") for k, item in enumerate(declared))
    return replace(label, declared) if is_range(declared) or is_prior(declared) else declared


def _require_usable(label: str, law: Any) -> None:
    if isinstance(law, Range) and not math.isfinite(law.high - law.low):
        raise DeclarationError(
            f"The truth of {label!r} ranges over {law}, which has no end to try. Give two finite ends, as in "
            "mc.inside(0.1, 10), or a scipy distribution as a prior."
        )
    if is_prior(law):
        try:
            is_finite = np.isfinite(typical_value(law)).all()
        except (TypeError, ValueError):
            is_finite = False
        if not is_finite:
            raise DeclarationError(
                f"The prior of {label!r} draws no finite number. Give the distribution valid parameters, "
                "as in stats.gamma(3, scale=0.5)."
            )


def value_at(domain: Range | Choice, share: float) -> Any:
    """The value that lies this share of the way through a range. Whole numbers and choices share equally."""
    if isinstance(domain, Choice):
        return domain.values[min(int(share * len(domain.values)), len(domain.values) - 1)]
    if domain.integer:
        return int(min(domain.low + int(share * (domain.high - domain.low + 1)), domain.high))
    if domain.excludes_low:
        share = max(share, _INSIDE_OPEN_END)
    if domain.excludes_high:
        share = min(share, 1 - _INSIDE_OPEN_END)
    return float((1 - share) * domain.low + share * domain.high)


def drawn_value(law: Any, rng: np.random.Generator) -> Any:
    """A draw from a prior, or a uniform one from a range."""
    if is_range(law):
        return value_at(law, rng.random())
    value = np.asarray(law.rvs(random_state=rng) if hasattr(law, "rvs") else law.sample(rng=rng))
    if value.ndim == 2 and len(value) == 1:  # scipy's dirichlet and multinomial give a table of one draw
        return value[0]
    return value if value.ndim else value.item()


def typical_value(law: Any) -> Any:
    """Always the same draw. It shows the shape of a truth, and is no special value such as 0 or 1."""
    return drawn_value(law, np.random.default_rng(0))


def point_of(values: Iterable[tuple[str, Any]]) -> Point:
    return tuple((label, _frozen(value)) for label, value in values)


def _frozen(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


def _thawed(value: Any) -> Any:
    return list(map(_thawed, value)) if type(value) is tuple else value


def as_argument(value: Any) -> Any:
    """A copy of an array, or an array for a list of numbers, so that `-beta` and `2 * beta` work."""
    if isinstance(value, np.ndarray):
        return value.copy()
    if isinstance(value, list):
        try:
            array = np.array(value)
        except ValueError:  # parts of unlike shapes
            return value
        return array if array.size and array.dtype.kind in "biuf" else value
    return value


def point_text(point: Point) -> str:
    """As in "mean = 0.5, sd = 2"."""
    texts = {label: f"{value:.6g}" if isinstance(value, float) else repr(value) for label, value in point}
    return ", ".join(f"{label} = {text}" for label, text in texts.items())
