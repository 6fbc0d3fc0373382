"""Search for a breach of a claim."""

import numpy as np

from ...result import Result
from ..graph import floats
from ..graph.floats import Floats
from .claim import Claim
from .database import WitnessDatabase
from .poles import find_pole
from .sweep import Sweep
from .verdict import Unbroken, failed_at, failure, passed, too_few_points
from .witness import simplify
from .wording import Finding, Wording

# A pass over a continuous domain rests on at least this many different trials.
_LEAST_TRIALS = 100
_CANDIDATES = 12


def falsify(wording: Wording[Claim]) -> Result:
    """The verdict on the claim that `wording` tells: earlier witnesses, then the sweep, then Hypothesis."""
    if hasattr(wording, "wording"):  # until reduces_to has moved
        wording = wording.wording()
    claim = wording.claim
    database = WitnessDatabase(claim, wording.statement)
    if (trial := database.recall()) is not None:
        return failed_at(wording, trial)
    search = _Search(claim)
    found = search.run()
    if isinstance(found, Finding):
        return failure(claim.context, found, [], wording=wording)
    if found is None:
        unbroken = search.summary()
        return passed(wording, unbroken) if unbroken else too_few_points(wording, len(search.judged))
    trial = simplify(claim, found)
    database.keep(trial)
    return failed_at(wording, trial)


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
        """Only the user's own function can break a claim. The fast evaluation only says where to ask it."""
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
        """Trials that fast evaluation passes, but on which a call with Python floats may differ."""
        graph = self.context.subject.graph
        rows = self.rng.permutation(rows)
        if graph is None:
            takes_table = any(leaf.in_table for leaf in self.context.space.leaves.values())
            return rows[: 4 if takes_table else 48]
        spot = rows[: 64 if graph.is_surrogate else 16]
        risky = [rows[floats.hazards(graph, points)] for points in self.claim.stencil(trials[rows])]
        return np.concatenate([spot, self.rng.permutation(np.concatenate(risky))[:200]])

    def summary(self) -> Unbroken | None:
        """What a search without a breach has shown, or None if it judged too few trials."""
        if self.example is None or (len(self.judged) < _LEAST_TRIALS and self.claim.box.smooth.any()):
            return None
        is_exhaustive = self.everything is not None
        return Unbroken(self.tried, self.example, is_exhaustive, is_exhaustive or self.claim.is_proved())
