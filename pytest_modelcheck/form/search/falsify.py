"""Search for a breach of a claim, and report what was found."""

import numpy as np

from ...result import Result, Status
from ..context import CheckContext
from ..graph import floats
from ..graph.floats import Floats
from ..messages import aside, breakdown, caveats, reproduce, settings
from .claim import Claim, Finding
from .database import WitnessDatabase
from .extent import extent
from .poles import find_pole
from .slices import slice_through
from .sweep import Sweep
from .witness import simplify

# A pass over a continuous domain rests on at least this many different trials.
_LEAST_TRIALS = 100
_CANDIDATES = 12


def falsify(claim: Claim) -> Result:
    """Earlier witnesses, then the sweep, then Hypothesis."""
    database = WitnessDatabase(claim)
    if (trial := database.recall()) is not None:
        return _failure(claim, trial)
    search = _Search(claim)
    found = search.run()
    if isinstance(found, Finding):
        return failure(claim.context, found, [], claim=claim)
    if found is None:
        return search.conclusion()
    trial = simplify(claim, found)
    database.keep(trial)
    return _failure(claim, trial)


class _Search:
    def __init__(self, claim: Claim) -> None:
        self.claim, self.context, self.rng = claim, claim.context, claim.context.rng
        self.tried = 0
        self.judged: set[bytes] = set()
        self.everything = None if self.context.space.pools else claim.box.everything(2000)
        self.example: Floats | None = None

    def run(self) -> Floats | Finding | None:
        claim = self.claim
        if self.everything is not None:
            margins = self._margins(self.everything, real=True)
            return next((trial for trial in self.everything[margins < 0] if claim.fails(trial)), None)
        sweep = Sweep(claim)
        for trials in sweep.batches():
            margins = self._margins(trials)
            sweep.note(trials, margins)
            if (trial := self._confirmed(trials, margins)) is not None:
                return trial
        for crossings in sweep.crossings if claim.minds_poles else ():
            if pole := find_pole(self.context, crossings):
                return pole
        from .strategies import hypothesis_search

        return hypothesis_search(claim, claim.extend(self.context.ordinary(16)))

    def _margins(self, trials: Floats, *, real: bool = False) -> Floats:
        margins = self.claim.margins(trials, "real" if real else "fast")
        judged = trials[~np.isnan(margins)]
        self.tried += len(judged)
        if len(self.judged) < _LEAST_TRIALS:
            self.judged.update(trial.tobytes() for trial in judged[: 10 * _LEAST_TRIALS])
        if self.example is None and len(judged):
            self.example = judged[0]
        return margins

    def _confirmed(self, trials: Floats, margins: Floats) -> Floats | None:
        """Only the user's own function can break a claim. The fast readings just say where to ask it."""
        broken = np.flatnonzero(margins < 0)
        for row in self._varied(trials, margins, broken) if len(broken) else ():
            if self.claim.fails(trials[row]):
                return trials[row]  # type: ignore[no-any-return]
        if not self.claim.is_fast:
            return None
        suspects = trials[self._suspects(trials, np.flatnonzero(margins >= 0))]
        surprises = suspects[self.claim.margins(suspects, "real") < 0]
        return next((trial for trial in surprises[:_CANDIDATES] if self.claim.fails(trial)), None)

    def _varied(self, trials: Floats, margins: Floats, broken: np.ndarray) -> list[int]:
        """Breaches of every sort, so that many that turn out to be rounding do not hide a real one."""
        count = _CANDIDATES if self.claim.is_fast else _CANDIDATES // 3
        sizes = np.abs(trials[broken][:, self.claim.box.free])
        extremity = np.abs(np.log10(np.where(sizes == 0, 1, sizes))).max(axis=1, initial=0)
        plainest = broken[np.argsort(extremity, kind="stable")]
        tame = plainest[: max(count, len(plainest) // 4)]
        rows = [*tame[np.argsort(margins[tame], kind="stable")][:1], *plainest[:count]]
        rows += [
            *broken[np.argsort(margins[broken], kind="stable")[:count]],
            *self.rng.permutation(broken)[:count],
        ]
        return list(dict.fromkeys(rows)) + self._one_of_each_regime(trials, plainest)

    def _one_of_each_regime(self, trials: Floats, rows: np.ndarray) -> list[int]:
        if (graph := self.context.subject.graph) is None or len(rows) <= _CANDIDATES:
            return []
        labels = floats.regimes(graph, self.claim.stencil(trials[rows])[-1])
        return list(rows[np.unique(labels, return_index=True)[1]][: 4 * _CANDIDATES])

    def _suspects(self, trials: Floats, rows: np.ndarray) -> np.ndarray:
        """Trials that the fast reading passes, but on which a call with Python floats may differ."""
        graph = self.context.subject.graph
        rows = self.rng.permutation(rows)
        if graph is None:
            takes_table = any(leaf.in_table for leaf in self.context.space.leaves.values())
            return rows[: 4 if takes_table else 48]
        spot = rows[: 64 if graph.is_surrogate else 16]
        risky = [rows[floats.hazards(graph, points)] for points in self.claim.stencil(trials[rows])]
        return np.concatenate([spot, self.rng.permutation(np.concatenate(risky))[:200]])

    def conclusion(self) -> Result:
        claim, context = self.claim, self.context
        is_exhaustive = self.everything is not None
        is_discrete = not claim.box.smooth.any()
        if self.example is None or (len(self.judged) < _LEAST_TRIALS and not is_discrete):
            return Result(
                Status.inconclusive,
                f"not shown that {claim.statement}: only {len(self.judged)} points could be judged\n"
                "loosen where(...), or see that the expected value is defined on the domain",
            )
        proved = is_exhaustive or claim.is_proved()
        if is_exhaustive:
            evidence = (
                "checked at the one point" if self.tried == 1 else f"checked at all {self.tried:,} points"
            )
        else:
            evidence = f"no breach in {self.tried:,} trials, nor in Hypothesis's search"
        lines = (
            ["proved for the whole domain by interval arithmetic"]
            if proved and not is_exhaustive
            else [evidence]
        )
        lines += [*claim.remarks(), *([] if proved else caveats(context))]
        point = claim.stencil(self.example[None])[0][0]
        return Result(
            Status.passed,
            "\n".join([claim.statement, *lines]),
            proved=proved,
            picture=slice_through(claim, point),
            details={"trials": self.tried, "traced": context.subject.graph is not None},
        )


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


def _failure(claim: Claim, trial: Floats) -> Result:
    context, stencil = claim.context, claim.stencil(trial[None])
    finding = next(filter(None, (breakdown_at(context, points[0]) for points in stencil)), None)
    if finding is None:
        outputs = claim.outputs(stencil, "real")
        slack, size = claim.slack(stencil, outputs, "real")
        element = int(np.nan_to_num(slack + claim.forgiven * size, nan=np.inf)[0].argmin())
        finding = claim.finding(stencil, outputs, element)
    where = extent(claim, trial)
    lines = [where.text, _cause(claim, trial)]
    return failure(context, finding, lines, claim=claim, drivers=where.drivers, share=where.share)


def _cause(claim: Claim, trial: Floats) -> str:
    """Whether the formula is wrong, or only its evaluation."""
    if any(evaluator.graph is None for evaluator in claim.evaluators):
        return next(iter(caveats(claim.context))) if claim.subject.graph is None else ""
    exact = np.concatenate(claim.outputs(claim.stencil(trial[None]), "exact"))
    if np.isinf(exact).any():
        return "the formula's true value is too large for a float"
    if np.isnan(exact).any():
        return "the formula itself has no value there"
    if claim.margins(trial[None], "exact")[0] < 0:
        return "the formula itself is at fault: exact arithmetic agrees"
    shown = aside(f"it gives {exact[-1, 0]:.6g}") if exact.shape[1] == 1 else ""
    return f"the formula is sound in exact arithmetic: only its floating-point evaluation breaks{shown}"


def failure(
    context: CheckContext,
    finding: Finding,
    lines: list[str],
    *,
    claim: Claim | None = None,
    drivers: list[int] | None = None,
    share: float | None = None,
) -> Result:
    point = finding.points[-1]
    axes = [finding.axis, *(drivers or ())]
    picture = slice_through(claim, point, axes, finding.element, finding.points) if claim else None
    details = (
        {}
        if share is None
        else {"share": share, "drivers": [context.space.columns[c].name for c in drivers or ()]}
    )
    return Result(
        Status.failed,
        "\n".join(filter(None, [finding.headline, *finding.evidence, *lines, reproduce(context, point)])),
        witness=context.witness(point),
        picture=picture,
        details={**details, "traced": context.subject.graph is not None},
    )
