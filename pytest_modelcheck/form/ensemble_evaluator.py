"""The method of a fitted ensemble, which is known to treat each row by itself and to have no graph.

A call on one row costs about as much as one on hundreds, so finding that out would take longer than a proof.
"""

from contextlib import suppress
from functools import cached_property
from numbers import Integral

import numpy as np

from .box import Box
from .evaluator import Evaluator
from .frontends.base import Evaluate, Frontend, Recipe
from .frontends.plain import PlainFrontend
from .frontends.trees.predictor import predictor_of
from .model import Model
from .outputs import Outcome, outcome_of
from .space import as_is


def is_ensemble_on_a_table(model: Model) -> bool:
    predictor, tables = predictor_of(model.function), list(model.space.tables.values())
    return (
        predictor is not None
        and is_called_plainly(model)
        and [table.key for table in tables] == list(model.declared)
        and predictor.is_row_wise(tables[0].domain.names)
    )


def is_called_plainly(model: Model) -> bool:
    """Whether it gets only its input, since any other argument may change what is predicted."""
    return (
        model.declared == set(list(model.domains)[:1])
        and (model.selection is None or isinstance(model.selection.which, Integral))
        and not model.space.pools
    )


class EnsembleEvaluator(Evaluator):
    """All probes go in one call. If that raises, or another order changes it, they go one by one."""

    _is_batched = False

    def _probe(self, recipe: Recipe, box: Box) -> tuple[Frontend, list[Outcome]]:
        frontend = PlainFrontend(recipe, self.space, box, as_is)
        with suppress(Exception):
            both_ways = frontend.call(self.space.batch_values(np.vstack([self.probes, self.probes[::-1]])))
            if np.allclose(both_ways, both_ways[::-1], rtol=1e-12, atol=0):
                outcomes = [outcome_of(both_ways[row : row + 1]) for row in range(len(self.probes))]
                self._is_batched = True
                return frontend, outcomes
        return super()._probe(recipe, box)

    def _require_deterministic(self, outcomes: list[Outcome]) -> None:
        if not self._is_batched:
            super()._require_deterministic(outcomes)

    @cached_property
    def graph(self) -> None:
        self.why_untraced = "it is a fitted ensemble"
        return None

    @cached_property
    def _batcher(self) -> Evaluate | None:
        return self.frontend.batchers()[0] if self._is_batched else super()._batcher
