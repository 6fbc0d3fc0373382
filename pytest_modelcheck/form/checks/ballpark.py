"""The check that guessed coefficients are on the scale of the data, and of the fit."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from ...check import Check, Context
from ...errors import DeclarationError, require_number
from ...result import Picture, Result, Series, Status
from ..context import CheckContext
from ..feature_rows import Rows
from ..graph.floats import Floats
from ..messages import listed
from ..model import Model
from .base import quietly
from .reduces_to import require_assignments

# A response has a sign if its mean is this share of its mean size.
_ONE_SIGNED = 0.8
_MOST_PLOTTED = 300


@dataclass(frozen=True)
class ballpark(Check):
    """With the coefficients in `guess`, the mean size of the output is within `factor` of the response's.

    Parameters
    ----------
    guess : dict
        A rough value for each coefficient, by name.
    features : table, dict or array
        Columns named as the model's arguments, or else the value of the one argument that is left.
    response : array
        The observed output for each row. Rows with NaN are left out.
    fitted : dict, array or fit result, optional
        The fitted coefficients, by name or in the order of `guess`. Each must have the sign of its guess,
        and be within `factor` of it.
    factor : float, default 10
        The largest ratio that counts as the same scale.

    Examples
    --------
    >>> model = mc.Model(lambda price, a: a / price, price=(1, 9), a=(1, 1e5))
    >>> check = mc.ballpark({"a": 10_000}, features={"price": [2.0, 5.0]}, response=[50, 20])
    >>> print(mc.run(model, check)[0].message.splitlines()[0])
    at the guesses, model is 100 times too large
    """

    stage = "pre"
    guess: Mapping[str, Any]
    _: KW_ONLY
    features: Any = field(repr=False)
    response: Any = field(repr=False)
    fitted: Any = None
    factor: float = 10

    def __post_init__(self) -> None:
        guess = dict(self.guess) if hasattr(self.guess, "keys") else self.guess
        self._set(
            guess={
                name: _numbers(f"guess[{name!r}]", x)[()]
                for name, x in require_assignments("guess", guess).items()
            }
        )
        self._set(response=_numbers("response", self.response, may_miss=True).ravel())
        require_number("factor", self.factor, above=1)
        if not np.nansum(np.abs(self.response)):
            raise DeclarationError("response has no number but 0, so it has no scale to compare with.")
        if self.fitted is not None:
            self._set(fitted=self._by_name(getattr(self.fitted, "params", self.fitted)))

    def _by_name(self, fitted: Any) -> dict[str, Floats]:
        sizes = [np.size(x) for x in self.guess.values()]
        if hasattr(fitted, "keys"):
            if missing := [name for name in self.guess if name not in fitted]:
                raise DeclarationError(
                    f"fitted has no value for {listed(missing)}. It has {list(fitted.keys())}."
                )
            fitted = np.concatenate([np.ravel(_numbers("fitted", fitted[name])) for name in self.guess])
        numbers = _numbers("fitted", fitted).ravel()
        if len(numbers) != sum(sizes):
            raise DeclarationError(f"fitted has {len(numbers)} numbers, but guess has {sum(sizes)}.")
        parts = np.split(numbers, np.cumsum(sizes)[:-1])
        return {
            name: part.reshape(np.shape(x)) for (name, x), part in zip(self.guess.items(), parts, strict=True)
        }

    def evaluate(self, subject: Model, context: Context) -> Result:
        with quietly(subject.function):
            rows = Rows(
                CheckContext(subject.with_numbers_freed(), context.settings, rows_interact=False),
                self.features,
                self.guess,
                self.response,
            )
            output, response = rows.predict(self.guess), rows.response
            objection, evidence = self._against_response(subject, output, response)
            far = self._far_from_guesses(rows) if self.fitted and not objection else []
        if rows.left_out:
            evidence += f"\n{rows.left_out:,} more rows are outside the model's where(...)"
        if objection or far:
            lines = [objection, evidence] if objection else far
            remedy = "look for a mistake in the model's form or units, or else in the guess"
            witness = {name: np.asarray(x).tolist() for name, x in self.guess.items()}
            return Result(
                Status.failed, "\n".join([*lines, remedy]), witness, picture=_picture(output, response)
            )
        lines = [f"at the guesses, {subject.name} is on the scale of the response", evidence]
        if self.fitted:
            lines.append(f"each fitted value is within a factor of {self.factor:g} of its guess")
        return Result(Status.passed, "\n".join(lines), picture=_picture(output, response))

    def _against_response(self, model: Model, output: Floats, response: Floats) -> tuple[str, str]:
        start = f"at the guesses, {model.name}"
        if not (finite := np.isfinite(output)).all():
            evidence = f"it has no finite value on {(~finite).sum():,} of {len(output):,} rows"
            return f"{start} breaks down on the features", evidence
        size, wanted = np.abs(output).mean(), np.abs(response).mean()
        evidence = (
            f"its mean size is {size:.4g}, and the response's is {wanted:.4g}, over {len(output):,} rows"
        )
        if not 1 / self.factor <= size / wanted <= self.factor:
            how = "is 0" if not size else f"is {max(size / wanted, wanted / size):.3g} times too "
            return f"{start} {how}{'' if not size else 'large' if size > wanted else 'small'}", evidence
        if abs(response.mean()) > _ONE_SIGNED * wanted and output.mean() * response.mean() < 0:
            evidence = f"its mean is {output.mean():.4g}, and the response's is {response.mean():.4g}"
            return f"{start} has the wrong sign", evidence
        return "", evidence

    def _far_from_guesses(self, rows: Rows) -> list[str]:
        lines = []
        for name, guess in self.guess.items():
            fitted = self.fitted[name]
            ratio = fitted / np.where(guess == 0, np.nan, guess)
            is_far = (ratio < 1 / self.factor) | (ratio > self.factor)
            if np.any(guess == 0):  # no ratio says how far from 0 is far, but the change in the output does
                moved = rows.predict({**self.guess, name: np.where(guess == 0, fitted, guess)[()]})
                change = np.nanmean(np.abs(moved - rows.predict(self.guess)))
                is_far |= (guess == 0) & (fitted != 0) & ~(change <= np.abs(rows.response).mean())
            for index in np.argwhere(is_far)[:8]:
                label = f"{name}[{', '.join(map(str, index))}]" if len(index) else name
                value, guessed = fitted[tuple(index)], np.asarray(guess)[tuple(index)]
                how = "has the wrong sign for" if value * guessed < 0 else "is far from"
                lines.append(f"the fitted {label} = {value:.4g} {how} its guess of {guessed:.4g}")
        return lines


def _numbers(role: str, value: Any, *, may_miss: bool = False) -> Floats:
    try:
        numbers = np.array(value, float)
    except (TypeError, ValueError):
        raise DeclarationError(
            f"{role} must be numbers, not a {type(value).__name__} like this one."
        ) from None
    if not (np.isfinite(numbers) | (may_miss & np.isnan(numbers))).all():
        raise DeclarationError(f"{role} has a value that is not finite.")
    return numbers


def _picture(output: Floats, response: Floats) -> Picture:
    rows = np.flatnonzero(np.isfinite(output))
    rows = rows[:: len(rows) // _MOST_PLOTTED + 1]
    ends = [float(response.min()), float(response.max())]
    series = [
        Series("rows", response[rows].tolist(), output[rows].tolist(), "points"),
        Series("equal", ends, ends, "reference"),
    ]
    return Picture("response", "output at the guesses", series)
