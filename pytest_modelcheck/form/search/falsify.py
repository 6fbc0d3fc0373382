"""The verdict on a claim: by a proof where one can be had, and else by a search for a breach."""

from collections.abc import Callable, Iterable

import numpy as np

from ...result import Result
from ..context import CheckContext
from ..evaluator import Mode
from ..graph.floats import Floats
from ..provers import intervals, trees
from ..provers.goals import Answer, Counterexamples, Goal, Proved, Unknown
from ..randomness import Draws
from .claim import Claim
from .confirmation import confirmed, first_failing
from .database import WitnessDatabase
from .poles import find_pole
from .row_verdict import verdict_on_rows
from .sweep import Sweep
from .verdict import Unbroken, failed_at, failure, passed, too_few_points
from .witness import simplify
from .wording import Finding, Wording

Prover = Callable[[CheckContext, Goal], Answer]

# These compare their reading with the user's function themselves, so they are asked before any trial.
_SELF_CHECKING: tuple[Prover, ...] = (trees.prove,)
# These read a trace, which never replaces the function: the corners and a small sample come first.
_ON_A_TRACE: tuple[Prover, ...] = (intervals.prove,)

# A pass over a continuous domain rests on at least this many different trials.
_LEAST_TRIALS = 100
# A discrete domain of up to this many points is tried in full: more where calls can be made in batches.
_MOST_ENUMERATED, _MOST_ENUMERATED_FAST = 2000, 20_000


def falsify(wording: Wording[Claim]) -> Result:
    """The verdict on the claim that `wording` tells."""
    claim = wording.claim
    search = _Search(claim)
    search.ask(_SELF_CHECKING)
    if search.proof and search.proof.is_verified:
        return passed(wording, search.summary())
    if (result := verdict_on_rows(wording, search.run)) is not None:
        return result
    database = WitnessDatabase(claim, wording.statement)
    if (trial := database.recall()) is not None:
        return failed_at(wording, trial)
    found = search.run()
    if isinstance(found, Finding):
        return failure(claim.context, found, [], wording=wording)
    if found is not None:
        trial = simplify(claim, found)
        database.keep(trial)
        return failed_at(wording, trial)
    if not search.is_enough:
        return too_few_points(wording, len(search.judged))
    return passed(wording, search.summary())


class _Search:
    def __init__(self, claim: Claim) -> None:
        self.claim, self.context = claim, claim.context
        self.tried = 0
        self.judged: set[bytes] = set()
        self.proof: Proved | None = None
        self._example: Floats | None = None
        self._is_exhaustive = False
        self._candidates: list[Floats] = []
        self._reasons: list[str] = []

    def ask(self, provers: Iterable[Prover]) -> None:
        for prove in provers:
            if self.proof or self.claim.goal is None or self.context.rows_interact:
                return
            match prove(self.context, self.claim.goal):
                case Proved() as proof:
                    self.proof = proof
                case Counterexamples(candidates):
                    self._candidates += map(self.claim.trial_of, candidates)
                case Unknown(reason) if reason:
                    self._reasons.append(reason)

    def run(self) -> Floats | Finding | None:
        """A trial that breaks the claim, or a pole."""
        claim = self.claim
        if (trial := first_failing(claim, self._candidates)) is not None:
            return trial
        if (everything := self._everything()) is not None:
            return self._try_all(*everything)
        sweep = Sweep(claim)
        if (trial := self._try(sweep, sweep.opening(), "batched")) is not None:
            return trial
        self.ask(_ON_A_TRACE)
        if self.proof and not claim.is_vacuous():
            return None
        stages: list[tuple[Iterable[Floats], Mode]] = [
            (sweep.batches(), "fast"),
            (sweep.single_calls(), "real"),
        ]
        # The batches would use up all of a given count of trials.
        for batches, mode in reversed(stages) if self.context.trials else stages:
            if (trial := self._try(sweep, batches, mode)) is not None:
                return trial
        for crossings in sweep.crossings if claim.minds_poles else ():
            if pole := find_pole(claim, crossings):
                return pole
        if not sweep.is_steered:
            return None
        from .strategies import hypothesis_search

        return hypothesis_search(claim, claim.extend(self.context.ordinary(16)))

    def _everything(self) -> tuple[Floats, Mode] | None:
        """Every trial of a small discrete domain, and how to make them."""
        context, box = self.context, self.claim.box
        if context.space.pools or context.rows_interact or box.smooth.any():
            return None
        few = context.trials or _MOST_ENUMERATED
        if not self.claim.takes_table and (trials := box.everything(few)) is not None:
            return trials, "real"
        takes_batches = context.subject.takes_batches and self.claim.takes_table and not context.trials
        trials = box.everything(_MOST_ENUMERATED_FAST if takes_batches else few)
        return None if trials is None else (trials, "batched")

    def _try_all(self, trials: Floats, mode: Mode) -> Floats | None:
        draws = Draws(self.context.model)
        margins = self._margins(trials, mode)
        self._is_exhaustive = not draws.were_made
        if not self._is_exhaustive:
            self._reasons.append("not proved, since it draws random numbers")
        return first_failing(self.claim, trials[margins < 0])

    def _try(self, sweep: Sweep, batches: Iterable[Floats], mode: Mode) -> Floats | None:
        most = self.context.trials
        for batch in batches:
            trials = batch if most is None else batch[: most - self.tried]
            margins = self._margins(trials, mode)
            sweep.note(trials, margins)
            if (trial := confirmed(self.claim, trials, margins)) is not None:
                return trial
            if most is not None and self.tried >= most:
                break
        return None

    def _margins(self, trials: Floats, mode: Mode) -> Floats:
        margins = self.claim.margins(trials, mode)
        judged = trials[~np.isnan(margins)]
        self.tried += len(judged)
        if len(self.judged) < _LEAST_TRIALS:
            self.judged.update(trial.tobytes() for trial in judged[: 10 * _LEAST_TRIALS])
        if self._example is None and len(judged):
            self._example = judged[0]
        return margins

    @property
    def is_enough(self) -> bool:
        """Whether a search without a breach has judged enough trials to pass."""
        if self.proof or not self.claim.box.smooth.any():
            return bool(self.judged)
        return len(self.judged) >= min(_LEAST_TRIALS, (self.context.trials or np.inf) / 2)

    def summary(self) -> Unbroken:
        example = self.context.subject.probes[0]
        if self._example is not None:
            example = self.claim.stencil(self._example[None])[0][0]
        return Unbroken(self.tried, example, self._is_exhaustive, self.proof, self._reasons)
