"""The check that floating point keeps a formula's digits."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...errors import require_number
from ...result import Band, Result, Status
from ..context import CheckContext
from ..evaluator import Mode
from ..graph import floats
from ..graph.dtypes import EPSILON
from ..graph.floats import Floats
from ..messages import apart, aside
from ..search.claim import Claim
from ..search.falsify import falsify
from ..search.wording import Breach, Finding, Wording
from .base import FormCheck

# An error is excused if moving the inputs by this share, a thousand roundings, changes the value as much.
_INPUT_ROUNDING = 2.0**-42
# A shorter float has no such room. It is allowed this many epsilons, in the inputs and in the output.
_FEW_ROUNDINGS = 4
_UNDERFLOW = 1e-200
_MOST_MOVED_ALONE = 12
_LEAST_COMPARED = 50
_MOST_UNSCREENED = 16


@dataclass(frozen=True)
class accurate(FormCheck):
    """The code agrees with its formula in exact arithmetic, beyond what rounding the inputs explains.

    It finds cancellation. The function has to be traceable, or the result is inconclusive.

    Parameters
    ----------
    rtol : float, default 1e-6
        The relative error that is allowed.
    atol : float, default 0
        The absolute error that is allowed besides, in the output's units.

    Examples
    --------
    >>> model = mc.Model(lambda x: (1 - np.exp(-x)) / x, x=mc.inside(0, 5))
    >>> print(mc.run(model, mc.accurate())[0].message)
    model loses its digits to rounding: ...
    ...
    """

    rtol: float = 1e-6
    atol: float = 0

    def __post_init__(self) -> None:
        require_number("rtol", self.rtol, at_least=0, below=1)
        require_number("atol", self.atol, at_least=0)

    def judge(self, context: CheckContext) -> Result:
        context.require_free("accurate")
        unknown = f"not shown that {context.model.name} is accurate"
        if context.subject.sound_graph is None:
            graph = context.subject.graph
            reason = graph.doubt if graph else context.subject.why_untraced
            return Result(
                Status.inconclusive,
                f"{unknown}: it cannot be traced, as {reason}\n"
                "exact arithmetic needs the formula: check the part that is one, or use known_value",
            )
        claim = Accuracy(context, self.rtol, self.atol)
        result = falsify(AccuracyWording(claim, self.rtol, self.atol))
        if result.status is Status.passed and not result.proved and claim.compared < _LEAST_COMPARED:
            return Result(
                Status.inconclusive, f"{unknown}: only {claim.compared} exact values could be found"
            )
        return result


class Accuracy(Claim):
    """Exact values are costly, so a batch is first screened by rounding each step differently."""

    def __init__(self, context: CheckContext, rtol: float, atol: float) -> None:
        super().__init__(context)
        assert self.subject.sound_graph is not None
        self._graph = self.subject.sound_graph
        epsilon = max(EPSILON.get(node.dtype, 0) for node in self._graph.nodes)
        self._rtol = rtol + _FEW_ROUNDINGS * epsilon
        self._atol = atol + np.maximum(self.noises[0].underflow(len(self._graph.outputs)), _UNDERFLOW)
        self._input_rounding = max(_INPUT_ROUNDING, _FEW_ROUNDINGS * epsilon)
        # A step that is long beside rounding, from which the effect of a rounding is scaled down.
        self._step = max(1e-6, np.sqrt(epsilon))
        self._exact: dict[bytes, Floats] = {}
        self._inputs = np.flatnonzero(self.box.smooth | ~(self.box.free | self.box.integer))
        self._moves = self._input_moves()

    def _input_moves(self) -> Floats:
        """Relative directions in which the inputs are moved, each both ways."""
        count = len(self._inputs)
        alone = count <= _MOST_MOVED_ALONE
        moves = np.zeros((count if alone else 6, len(self.box)))
        moves[:, self._inputs] = np.eye(count) if alone else self.context.rng.choice([-1, 1], (6, count))
        return np.concatenate([moves, -moves])

    @property
    def compared(self) -> int:
        return sum(bool(np.isfinite(values).any()) for values in self._exact.values())

    def exact(self, point: Floats) -> Floats:
        if (key := point.tobytes()) not in self._exact:
            self._exact[key] = self.subject.values(point[None], "exact")[0]
        return self._exact[key]

    def slack(self, stencil: list[Floats], outputs: list[Floats], mode: Mode) -> tuple[Floats, Any]:
        points, values = stencil[0], outputs[0]
        slack, rows = np.ones(values.shape), np.arange(len(points))
        if mode != "exact" and len(points) > _MOST_UNSCREENED:
            suspicion = self._suspicion(points)
            slack = 1 / (1 + suspicion)
            worst = suspicion.max(axis=1)
            count = max(2, min(len(points) // 100, 20_000 // len(self._graph.nodes)))
            suspects = self.context.rng.permutation(np.flatnonzero(worst > 1))[:count]
            rows = np.concatenate(
                [np.argsort(-worst)[:count], suspects, self.context.rng.choice(rows, count // 2)]
            )
        for row in rows if values.shape[1] == len(self._graph.outputs) else ():
            excess = self._excess(points[row], values[row])
            slack[row] = np.where(excess > 1, -np.log(excess), slack[row])
        return slack, 0

    def _suspicion(self, points: Floats) -> Floats:
        """About how many times the tolerance rounding may cost."""
        rng = self.context.rng
        values = floats.evaluate(self._graph, points)
        noise = np.max(
            [abs(floats.evaluate(self._graph, points, jitter=rng) - values) for _ in range(3)], axis=0
        )
        moved = points * (1 + self._step * (rng.normal(size=len(self._moves)) @ self._moves))
        explained = np.nan_to_num(abs(floats.evaluate(self._graph, moved) - values))
        explained *= self._input_rounding / self._step
        allowed: Floats = self._rtol * abs(values) + self._atol + explained
        return np.asarray(np.nan_to_num(noise / allowed, posinf=1e300))

    def _excess(self, point: Floats, values: Floats) -> Floats:
        """The error of each output, as a multiple of what is allowed."""
        exact = self.exact(point)
        error, allowed = np.abs(values - exact), self._rtol * np.abs(exact) + self._atol
        if (error > allowed).any() and len(self._moves):
            moved = self.subject.values(point * (1 + self._input_rounding * self._moves), "exact")
            allowed = allowed + np.nansum(np.abs(moved - exact), axis=0)
        return np.nan_to_num(error / allowed, posinf=1e300)

    def is_beyond_noise(self, trial: Floats) -> bool:
        return True  # the slack was measured against the exact value


class AccuracyWording(Wording[Accuracy]):
    drawn_as, is_drawn_in_logs = "relative error", True

    def __init__(self, claim: Accuracy, rtol: float, atol: float) -> None:
        within = f"rtol={rtol:g}" + (f" and atol={atol:g}" if atol else "")
        super().__init__(claim, f"{claim.context.model.name} agrees with exact arithmetic to {within}")
        self.bands = [Band("allowed", 0, rtol)]

    def heights(self, points: Floats, mode: Mode) -> Floats:
        subject = self.claim.subject
        return np.maximum(
            np.abs(subject.values(points, mode) / subject.values(points, "exact") - 1), 2.0**-53
        )

    def finding(self, breach: Breach) -> Finding:
        (point,), (value,) = breach.points, breach.values
        exact = self.claim.exact(point)[breach.element]
        shown, true = apart(value, exact)
        error = (
            f"a relative error of {abs(value / exact - 1):.2g}" if exact else f"an error of {abs(value):.2g}"
        )
        evidence = f"it gives {shown}, and exact arithmetic {true}{aside(self.place(point))}"
        headline = f"{self.name(breach)} loses its digits to rounding: {error}"
        return Finding(headline, [evidence], [point], breach.element)

    def remarks(self) -> list[str]:
        compared = self.claim.compared
        return [f"{compared:,} of them were compared exactly, and the rest by rounding each step differently"]
