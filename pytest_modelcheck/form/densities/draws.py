"""Compare the draws of a sampler with the mass that the density has below each of many edges."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
from scipy.special import bdtr, bdtrc

from ...errors import DeclarationError
from ...global_seeds import globals_restored, seed_globals_with
from ..graph.floats import Floats
from ..outputs import NotNumbers, outcome_of
from ..space import LeafValues
from .integrand import Density
from .totals import Total

# The chance that a sound sampler fails, shared equally between the two rounds.
FALSE_ALARM = 1e-4
# A first round finds gross faults at many sets. A second, on fresh draws, looks closely where it was worst.
_FIRST_DRAWS = 2_000
_SECOND_DRAWS, _SECOND_SETS = 200_000, 6
# The second round is cut down to about this much time, but not below that many draws a set.
_SECOND_SECONDS, _FEWEST_SECOND_DRAWS = 2.0, 10_000


class SamplerFails(Exception):
    """The sampler raised at a point of the domain, or drew a value that the argument cannot have."""

    def __init__(self, total: Total, finding: str) -> None:
        self.total, self.finding = total, finding


@dataclass(frozen=True)
class Comparison:
    """`shares` of `count` draws lie at or below each of the total's edges.

    The worst stretch is above the edge `first`, or from the start if that is -1, up to the edge `last`.
    `chance` bounds that of so large a gap on any stretch.
    """

    total: Total
    count: int
    shares: Floats
    first: int
    last: int
    chance: float

    @property
    def distance(self) -> float:
        """The Dvoretzky-Kiefer-Wolfowitz bound on the gap between the two cdfs, at the edges."""
        seen = np.abs(self.shares - self.total.integral.cumulative).max()
        return float(seen + np.sqrt(np.log(2 / FALSE_ALARM) / (2 * self.count)))


class Sampler:
    """`function(rng, n, ...)` names the other arguments that it needs."""

    def __init__(self, density: Density, function: Callable[..., Any]) -> None:
        self._density, self._context, self._function = density, density.context, function
        try:
            signature(function).bind_partial(None, 0)
        except TypeError:
            raise DeclarationError(
                "sampler has to take a generator and a count first, as in lambda rng, n, rate: ..."
            ) from None
        own = self._context.space.columns[density.column].leaf.key
        keys = self._context.named_by(partial(function, None, 0), "sampler")
        self._keys = {name: key for name, key in keys.items() if key and key != own}
        self._has_drawn = False

    def compare(self, totals: Sequence[Total]) -> tuple[list[Comparison], Comparison | None]:
        """All comparisons made, and the one that refutes the sampler, if any."""
        with globals_restored():
            started = time.thread_time()
            first = [self._compared(total, _FIRST_DRAWS) for total in totals]
            each = (time.thread_time() - started) / len(first) / _FIRST_DRAWS
            first.sort(key=lambda comparison: comparison.chance)
            if first[0].chance * len(first) < FALSE_ALARM / 2:
                return first, first[0]
            is_quick = each * _SECOND_DRAWS * _SECOND_SETS < _SECOND_SECONDS
            count = _SECOND_DRAWS if is_quick else _FEWEST_SECOND_DRAWS
            second = [self._compared(earlier.total, count) for earlier in first[:_SECOND_SETS]]
        worst = min(second, key=lambda comparison: comparison.chance)
        return [*first, *second], worst if worst.chance * len(second) < FALSE_ALARM / 2 else None

    def _compared(self, total: Total, count: int) -> Comparison:
        """Exact binomial tests of the share below each edge, and between each two, by Bonferroni's bound."""
        draws, eps = self._draws(total, count)
        integral, places = total.integral, np.arange(len(total.integral.edges))
        below = np.searchsorted(np.sort(draws), integral.edges, side="right")
        slack = total.uncertainty + eps + (0 if self._density.is_discrete else integral.shifts(eps))
        slack = np.broadcast_to(slack, below.shape)
        counts = np.append(below, np.diff(below))
        expected = np.append(integral.cumulative, np.diff(integral.cumulative))
        slack = np.append(slack, slack[1:] + slack[:-1])
        too_few = bdtr(counts, count, np.clip(expected - slack, 0, 1))
        too_many = bdtrc(counts - 1, count, np.clip(expected + slack, 0, 1))
        chances = 2 * len(counts) * np.minimum(too_few, too_many)
        # Of the stretches whose chance underflows to 0, the one with the widest gap is shown.
        worst = int(np.lexsort([-np.abs(counts / count - expected), chances])[0])
        first, last = np.append(0 * places - 1, places[:-1]), np.append(places, places[1:])
        return Comparison(total, count, below / count, first[worst], last[worst], float(chances[worst]))

    def _draws(self, total: Total, count: int) -> tuple[Floats, float]:
        """The draws, and the epsilon of their dtype or of the density's."""
        output = self._output(total, count)
        try:
            outcome = outcome_of(self._as_indices(output))
        except NotNumbers as error:
            raise DeclarationError(f"sampler returns {error}. It has to return an array of draws.") from None
        draws, density = outcome.values, self._density
        if len(draws) != count:
            raise DeclarationError(f"sampler was asked for {count:,} draws, and returned {len(draws):,}.")
        eps = max(outcome.rounding, density.eps)
        if density.is_discrete:
            is_possible = self._context.box.contains(density.points(total.integral.point, draws))
            is_possible = is_possible[:, density.column]
        else:  # a draw may be rounded onto an end, or just past it
            low, high = density.low - eps * abs(density.low), density.high + eps * abs(density.high)
            is_possible = (low <= draws) & (draws <= high)
        if not is_possible.all():
            raise SamplerFails(
                total, f"draws {draws[~is_possible][0]:.6g}, outside the domain of {density.name}"
            )
        return draws, eps

    def _as_indices(self, output: Any) -> Any:
        """A choice among things other than numbers is known by its index."""
        column = self._context.space.columns[self._density.column]
        if column.is_numeric:
            return output
        places = {value: index for index, value in enumerate(getattr(column.domain, "values", ()))}
        return np.array([places.get(value, np.nan) for value in np.ravel(output).tolist()], float)

    def _output(self, total: Total, count: int) -> Any:
        """The arguments are plain numbers, or else the tensors that the model gets."""
        point, seed = total.integral.point, int(self._context.rng.integers(2**32))
        errors = []
        for values in (self._context.space.values(point), self._context.subject.values_at(point)):
            try:
                output = self._call(values, count, seed)
            except Exception as error:
                errors.append(error)
            else:
                self._has_drawn = True
                return output
        finding = f"raises {type(errors[0]).__name__} ({errors[0]})"
        if self._has_drawn:
            raise SamplerFails(total, finding)
        raise DeclarationError(f"sampler {finding}. It is called as sampler(rng, n, ...).") from errors[0]

    def _call(self, values: LeafValues, count: int, seed: int) -> Any:
        seed_globals_with(seed)
        arguments = {name: self._context.space.lookup(key, values) for name, key in self._keys.items()}
        return self._function(np.random.default_rng(seed), count, **arguments)
