"""Checks of form, made before training."""

from .domains import above, array, below, fields, inside, integers, one_of, table
from .exploration import explore
from .limits.check import limit
from .model import Model
from .nested import reduces_to
from .properties import holds, invariant, known_value
from .ranges import between, finite, nonnegative, positive
from .shapes import concave, convex, decreasing, increasing

__all__ = [n for n in dir() if not n.startswith("_")]
