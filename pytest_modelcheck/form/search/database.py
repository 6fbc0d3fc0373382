"""The witnesses of earlier runs, kept in Hypothesis's example database. Only pytest runs use it."""

import ast
from typing import Any

import numpy as np

from ..graph.floats import Floats
from .claim import Claim


class WitnessDatabase:
    """A witness is stored as a Python literal: a list with the value of each column."""

    def __init__(self, claim: Claim, statement: str) -> None:
        self._claim, self._space = claim, claim.context.space
        self._key = f"pytest-modelcheck {claim.context.settings.nodeid} {statement}".encode()
        self._database: Any = None
        if claim.context.settings.nodeid is not None:
            from hypothesis import settings

            self._database = settings().database
            # Hypothesis turns its database off where CI is set, but a cached folder is of most use there.
            if self._database is None and settings.get_current_profile_name() == "ci":
                self._database = settings.get_profile("default").database

    def recall(self) -> Floats | None:
        """An earlier witness that is still in the domain, and still fails."""
        for entry in sorted(self._database.fetch(self._key)) if self._database else ():
            trial = self._read(entry)
            if trial is not None and self._claim.fails(trial):
                return trial
        return None

    def keep(self, trial: Floats) -> None:
        if self._database:
            pools = self._space.pools
            values = [pools[i][int(x)] if i in pools else x for i, x in enumerate(trial.tolist())]
            self._database.save(self._key, repr(values).encode())

    def _read(self, entry: bytes) -> Floats | None:
        box, pools = self._claim.box, self._space.pools
        try:
            values = ast.literal_eval(entry.decode())
            if len(values) != len(box):
                return None
            # Nothing tells whether a strategy that has been edited could still draw an old value.
            trial = np.array([pools[i].index(x) if i in pools else x for i, x in enumerate(values)], float)
        except (ValueError, SyntaxError, TypeError):
            return None
        return trial if box.contains(trial).all() else None
