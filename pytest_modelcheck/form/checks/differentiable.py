"""The check of a gradient."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...errors import DeclarationError, require_number
from ...result import Result, Status
from ..calls import call_text
from ..context import CheckContext
from ..evaluator import Evaluator, Mode
from ..gradients.claims import (
    SMALLEST_JUMP,
    UPSTREAM,
    Columns,
    FiniteSlope,
    GivenGradient,
    Gradient,
    MatchesSlope,
    OwnGradient,
    is_jump,
)
from ..gradients.one_sided import ladder
from ..graph.floats import Floats
from ..messages import apart, breakdown, listed
from ..model import require_function
from ..outputs import broken, library_of, tensor_text
from ..search.claim import Claim, Finite
from ..search.falsify import falsify
from ..search.jump_search import search_for_jump
from ..search.wording import Breach, Finding, Wording
from .base import FormCheck, require_name

# A trial costs some 15 forward passes.
_TRIALS_ON_A_LARGE_NETWORK = 4000
_JACOBIANS = {"torch": "torch.autograd.functional.jacobian({}, {})", "jax": "jax.jacrev({})({})"}
_AT_A_JUMP = "it has no slope there. If the jump is meant, leave out a margin around it with .where(...)"


@dataclass(frozen=True, init=False)
class differentiable(FormCheck):
    """The gradient is finite, and is the model's slope. At a kink, any value between the two slopes is right.

    A jump or a pole along `arguments` fails, since it has no slope there.
    A model in numpy has no gradient of its own. Without `gradient`, the claim is that its slope is finite.

    Parameters
    ----------
    *arguments : str
        The arguments to differentiate in. By default, all that have a range of real numbers.
    gradient : callable, optional
        Takes the model's arguments that it names, and returns one part for each of `arguments`, or one
        matrix with a row for each output. By default it is the gradient of torch, JAX or PyTensor.
    rtol : float, default 1e-3
        The share of the slope by which the gradient may be off.

    Examples
    --------
    >>> decay = mc.Model(lambda t, k: np.exp(-k * t), t=(0, 5), k=(0.1, 2))
    >>> check = mc.differentiable("k", gradient=lambda t, k: t * np.exp(-k * t))
    >>> print(mc.run(decay, check)[0].message)
    the gradient of model in k is not its slope
    ...
    """

    arguments: tuple[str, ...] = ()
    gradient: Callable[..., Any] | None = None
    rtol: float = 1e-3

    def __init__(
        self, *arguments: str, gradient: Callable[..., Any] | None = None, rtol: float = 1e-3
    ) -> None:
        require_number("rtol", rtol, above=0, below=1)
        if len({require_name("differentiable", name) for name in arguments}) < len(arguments):
            raise DeclarationError(f"differentiable names an argument twice: {', '.join(arguments)}.")
        object.__setattr__(self, "arguments", arguments)
        object.__setattr__(
            self, "gradient", None if gradient is None else require_function("gradient", gradient)
        )
        object.__setattr__(self, "rtol", rtol)

    def id_parts(self) -> list[object]:
        return list(self.arguments)

    def varied(self) -> Sequence[str]:
        return self.arguments

    def judge(self, context: CheckContext) -> Result:
        space, is_smooth, name = context.space, context.box.smooth, context.model.name
        names = self.arguments or [
            argument
            for argument in space.domains
            if is_smooth[space.columns_of(argument, "differentiable")].any()
        ]
        groups = [space.columns_of(argument, "differentiable") for argument in names]
        for argument, group in list(zip(names, groups, strict=True)) or [("an argument", [])]:
            if not is_smooth[group].any():
                raise DeclarationError(f"differentiable needs {argument} to have a range of real numbers.")
        columns = [column for group in groups for column in group if is_smooth[column]]
        gradient = self._gradient(context, groups, columns)
        if context.subject.graph is None and context.subject.frontend.is_large:
            context.trials = context.trials or _TRIALS_ON_A_LARGE_NETWORK
        if gradient is None:
            statement = f"{name} has a finite slope in {listed(names)}"
            result = falsify(SlopeWording(FiniteSlope(context, columns), statement))
        else:
            statement = f"the gradient of {name} in {listed(names)} is finite, and is its slope"
            result = falsify(GradientWording(MatchesSlope(context, columns, gradient, self.rtol), statement))
        if result.status is not Status.passed:
            return result
        # At a pole between two floats, every gradient that can be computed is finite and right.
        finite = Wording[Claim](Finite(context), f"{name} is finite")
        if (is_finite := falsify(finite)).status is Status.failed:
            return is_finite
        # So it is on both sides of a jump.
        moving = np.isin(np.arange(len(context.box)), columns)
        jump = search_for_jump(finite, moving, atol=SMALLEST_JUMP * context.subject.typical).failure
        if jump is None:
            return result
        return replace(jump, message=f"{jump.message}\n{_AT_A_JUMP}")

    def _gradient(
        self, context: CheckContext, groups: list[list[int]], columns: list[int]
    ) -> Gradient | None:
        if self.gradient is not None:
            evaluator = context.evaluator("gradient", context.formula(self.gradient, "gradient"))
            return GivenGradient(evaluator, _places(context, evaluator, groups))
        context.subject.insist_on_tensors()
        if not (frontend := context.subject.frontend).library:
            return None
        if not set(frontend.differentiable).issuperset(columns):
            raise DeclarationError(
                f"{frontend.library} cannot differentiate in a data frame, or beside a table. "
                "Declare the argument with mc.array, or give gradient=."
            )
        return OwnGradient(context.subject)


def _places(context: CheckContext, gradient: Evaluator, groups: list[list[int]]) -> Columns:
    """By column and output, where the entry is among the gradient's numbers, or -1 for a zero left out."""
    width, count = context.subject.width, sum(map(len, groups))
    outcomes = map(gradient.call, gradient.probes)
    shapes = next((outcome.shapes for outcome in outcomes if outcome.error is None), None)
    places = np.full((len(context.box), width), -1)
    if shapes is None:  # it raises throughout, which is a finding
        places[:] = 0
        return places
    if len(shapes) != len(groups) and gradient.width == width * count:
        is_matrix = len(shapes) == 1 and (len(shapes[0]) < 2 or shapes[0][-1] == count)
        order = np.arange(gradient.width)
        layout = order.reshape(width, count).T if is_matrix else order.reshape(count, width)
        places[np.concatenate(groups)] = layout
        return places
    start = 0
    for group, shape in zip(groups, shapes, strict=False):
        order = start + np.arange(math.prod(shape))
        if len(order) == width * len(group):
            places[group] = order.reshape(width, len(group)).T
        elif len(order) == width == len(group):  # each output depends on its own element
            places[group, np.arange(width)] = order
        elif len(order) == 1 == len(group):  # the same for every output
            places[group] = start
        else:
            break
        start += len(order)
    if len(shapes) != len(groups) or start != gradient.width:
        raise DeclarationError(
            f"gradient has to return {len(groups)} part(s), one for each argument, with "
            f"{listed([str(width * len(group)) for group in groups])} number(s). "
            f"It returns {listed([str(math.prod(shape)) for shape in shapes])}."
        )
    return places


def _column_of(breach: Breach) -> int:
    return int((breach.points[0] != breach.points[1]).argmax())


class SlopeWording(Wording[FiniteSlope]):
    tells_cause = False

    def finding(self, breach: Breach) -> Finding:
        points, column, element = breach.stencil[0], _column_of(breach), breach.element
        found = ladder(self.claim.subject, points, np.array([column]), "real", is_full=True)
        powers = self.claim.growth(found, points, np.array([column]))[:, 0, element]
        side = int(np.isfinite(powers).argmax())
        argument = self.context.space.columns[column].name
        steps, changes = found.steps[side, :, 0, 0], found.changes[side, :, 0, element]
        rungs = np.flatnonzero(changes)[[2, 0]]
        moves = ", and ".join(f"{steps[rung]:.2g} changes it by {changes[rung]:.3g}" for rung in rungs)
        verb = "jumps" if is_jump(powers[side]) else "has an infinite slope"
        evidence = [f"at {self.place(points[0])}", f"a step of {moves}"]
        return Finding(f"{self.name(breach)} {verb} in {argument}", evidence, [points[0]], element, column)

    def remarks(self) -> list[str]:
        return ["it has no gradient of its own: to check one that you wrote, give gradient="]


class GradientWording(Wording[MatchesSlope]):
    tells_cause = False
    drawn_as = "gradient"

    def __init__(self, claim: MatchesSlope, statement: str) -> None:
        super().__init__(claim, statement)
        self.axis, self._output = int(claim.columns[0]), 0

    def finding(self, breach: Breach) -> Finding:
        point, column, output = breach.points[0], _column_of(breach), breach.element
        self.axis, self._output = column, output
        claimed, slopes, _ = self.claim.at(point, column, output)
        subject = f"the gradient of {self.name(breach)} in {self.context.space.columns[column].name}"
        evidence = [f"at {self.place(point)}, where it gives {breach.values[0]:.6g}"]
        if (error := self.claim.gradient.error_at(point)) is not None:
            return Finding(f"{subject} {breakdown(broken(error))}", evidence, [point], output, column)
        if not np.isfinite(claimed):
            return Finding(f"{subject} is {claimed}", evidence, [point], output, column)
        left, right = (f"{slope + 0.0:.4g}" for slope in slopes)
        is_kink = not math.isclose(*slopes, rel_tol=1e-2)
        slope = f"{left} on the left and {right} on the right" if is_kink else right
        evidence = [
            f"at {self.place(point)}, the gradient is {apart(claimed, slopes[1])[0]} and the slope is {slope}"
        ]
        if isinstance(self.claim.gradient, OwnGradient):
            at_one = OwnGradient(self.claim.subject, 1).along(
                point[None], np.array([column]), np.array([[output]]), "real"
            )
            if not math.isclose(at_one.item(), claimed, rel_tol=1e-3):
                evidence.append(
                    f"that is for {UPSTREAM} times the output, scaled back; for the output itself it is "
                    f"{at_one.item():.4g}, so a backward rule mishandles the gradient that it is given"
                )
        return Finding(f"{subject} is not its slope", evidence, [point], output, column)

    def reproduce(self, points: Sequence[Floats]) -> str:
        """The library's own gradient, where the argument is a tensor. A plain call would not show it."""
        subject, space = self.claim.subject, self.context.space
        values, library = subject.values_at(points[-1]), subject.frontend.library
        key = space.columns[self.axis or 0].leaf.key
        is_tensor = key in space.domains and library in _JACOBIANS and library_of(values[key]) == library
        if not (is_tensor and isinstance(self.claim.gradient, OwnGradient)):
            return super().reproduce(points)
        call = call_text(self.context.model, values | {key: object()})  # which goes by its argument's name
        return f"reproduce: {_JACOBIANS[library].format(f'lambda {key}: {call}', tensor_text(values[key]))}"

    def heights(self, points: Floats, mode: Mode) -> Floats:
        columns, outputs = np.full(len(points), self.axis), np.full((len(points), 1), self._output)
        return self.claim.gradient.along(points, columns, outputs, mode)

    def references(self, points: Floats) -> dict[str, Floats]:
        found = ladder(self.claim.subject, points, np.full(len(points), self.axis), "fast", is_full=False)
        return {"slope": found.slopes.mean(axis=(0, 1))[:, [self._output]]}
