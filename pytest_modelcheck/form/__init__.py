"""Checks of form, made before training."""

from .accuracy import accurate
from .batches import elementwise
from .continuity import continuous
from .dimensions.check import units
from .domains import above, array, below, fields, inside, integers, one_of, table
from .exploration import explore
from .guesses import ballpark
from .identifiability import identifiable
from .limits.check import limit
from .model import Model
from .nested import reduces_to
from .properties import holds, invariant, known_value
from .ranges import between, finite, nonnegative, positive
from .shapes import concave, convex, decreasing, increasing

__all__ = [
    "Model",
    "above",
    "accurate",
    "array",
    "ballpark",
    "below",
    "between",
    "concave",
    "continuous",
    "convex",
    "decreasing",
    "elementwise",
    "explore",
    "fields",
    "finite",
    "holds",
    "identifiable",
    "increasing",
    "inside",
    "integers",
    "invariant",
    "known_value",
    "limit",
    "nonnegative",
    "one_of",
    "positive",
    "reduces_to",
    "table",
    "units",
]
