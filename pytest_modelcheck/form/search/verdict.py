"""The outcome of a search, written up as a result."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...result import Result, Status
from ..context import CheckContext
from ..graph.floats import Floats
from ..messages import aside, breakdown, caveats, reproduce, settings
from ..provers.goals import Proved
from .claim import Claim, Finite
from .extent import Extent, extent
from .slices import slice_through
from .wording import Breach, Finding, Wording


@dataclass(frozen=True)
class Unbroken:
    """A search that found no breach. `example` is one of its points. `reasons` say why it has no proof."""

    trials: int
    example: Floats
    is_exhaustive: bool
    proof: Proved | None
    reasons: Sequence[str]


def too_few_points(wording: Wording[Claim], judged: int) -> Result:
    return Result(
        Status.inconclusive,
        f"not shown that {wording.statement}: only {judged} points could be judged\n"
        "loosen where(...), or see that the expected value is defined on the domain",
    )


def passed(wording: Wording[Claim], search: Unbroken) -> Result:
    claim, context = wording.claim, wording.context
    details: dict[str, object] = {"trials": search.trials}
    details["traced"] = bool(search.trials and context.subject.graph)
    if search.proof:
        lines = [f"proved for the whole domain {search.proof.method}", *wording.remarks()]
    elif search.is_exhaustive:
        count = "the one point" if search.trials == 1 else f"all {search.trials:,} points"
        lines = [f"checked at {count}", *wording.remarks()]
    else:
        lines = [
            f"no breach in {search.trials:,} trials",
            *wording.remarks(),
            *search.reasons,
            *caveats(context),
        ]
    details["forgiven"] = claim.forgiven.amount
    lines += forgiven(claim)
    return Result(
        Status.passed,
        "\n".join(dict.fromkeys([wording.statement, *lines])),
        proved=bool(search.proof) or (search.is_exhaustive and not claim.forgiven.amount),
        picture=slice_through(wording, search.example),
        details=details,
    )


def forgiven(claim: Claim) -> list[str]:
    """The line of a pass that gives the largest breach put down to noise, if there was any."""
    share, amount = claim.forgiven
    return [f"forgiven as noise: a breach of {amount:.2g}, or {share:.1g} of the output"] if amount else []


def breakdown_at(context: CheckContext, point: Floats) -> Finding | None:
    outcome = context.subject.call(point)
    if np.isfinite(outcome.values).all():
        return None
    at = settings(context.space, point, np.flatnonzero(context.box.free))
    element = int(np.isfinite(outcome.values).argmin())
    where = f" in element {element}" if outcome.values.size > 1 else ""
    return Finding(
        f"{context.model.name} {breakdown(outcome)}{where}", [f"at {at}"] if at else [], [point], element
    )


def failed_at(wording: Wording[Claim], trial: Floats, where: Extent | None = None) -> Result:
    """The result for a trial that breaks the claim. Its extent is measured, unless `where` gives it."""
    claim, context = wording.claim, wording.context
    stencil = claim.stencil(trial[None])
    finding = next(filter(None, (breakdown_at(context, points[0]) for points in stencil)), None)
    if finding is None:
        outputs = claim.outputs(stencil, "real")
        slack, size = claim.slack(stencil, outputs, "real")
        element = int(np.nan_to_num(claim.excess(slack, size), nan=np.inf)[0].argmin())
        finding = wording.finding(Breach(stencil, outputs, element))
    elif len(stencil) > 1:  # the fault is at one point, whichever others it was compared with
        claim, trial = Finite(context), finding.points[0]
    where = where or extent(claim, trial)
    lines = [where.text, _cause(claim, trial) if wording.tells_cause else ""]
    return failure(context, finding, lines, wording=wording, where=where)


def _cause(claim: Claim, trial: Floats) -> str:
    """Whether the formula is wrong, or only its evaluation."""
    if any(evaluator.sound_graph is None for evaluator in claim.evaluators):
        if claim.context.space.real_tables:
            return ""
        return next(iter(caveats(claim.context))) if claim.subject.graph is None else ""
    exact = np.concatenate(claim.outputs(claim.stencil(trial[None]), "exact"))
    if np.isinf(exact).any():
        return "the formula's true value is too large for a float"
    if np.isnan(exact).any():
        return "the formula itself has no value there"
    point = claim.stencil(trial[None])[0]
    if any(np.isnan(other.values(point, "exact")).any() for other in claim.evaluators[1:]):
        return ""
    if claim.margins(trial[None], "exact")[0] < 0:
        return "the formula itself is at fault: exact arithmetic agrees"
    shown = aside(f"it gives {exact[-1, 0]:.6g}") if exact.shape[1] == 1 else ""
    return f"the formula is sound in exact arithmetic: only its floating-point evaluation breaks{shown}"


def failure(
    context: CheckContext,
    finding: Finding,
    lines: list[str],
    *,
    wording: Wording[Claim] | None = None,
    where: Extent | None = None,
) -> Result:
    """A finding and further lines as a result, with a picture if there is a `wording` to draw it by."""
    point, drivers = finding.points[-1], where.drivers if where else []
    details: dict[str, object] = {"traced": context.subject.graph is not None}
    if where:
        details |= {"share": where.share, "drivers": [context.space.columns[c].name for c in drivers]}
    axes = [finding.axis, *drivers]
    call = wording.reproduce(finding.points) if wording else reproduce(context, *finding.points)
    return Result(
        Status.failed,
        "\n".join(filter(None, [finding.headline, *finding.evidence, *lines, call])),
        witness=context.witness(point),
        picture=slice_through(wording, point, axes, finding.element, finding.points) if wording else None,
        details=details,
    )
