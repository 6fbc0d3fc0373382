"""Compare a graph with the function that it was read from, whichever frontend read it."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..box import Box
from ..graph import floats
from ..graph.floats import Floats
from ..graph.intervals import wrapping_step
from ..graph.node import Graph
from ..outputs import agree
from .base import Evaluate

# The graph and the function may round each step differently: by this many times the measured effect.
_NOISE_MULTIPLE = 100
# Some shakes give no number, as when a probability rises above 1.
_SHAKES = 16


class CannotTrace(BaseException):
    """Not an Exception, so that the user's own handlers cannot swallow it."""


def verify(graph: Graph, box: Box, real: Evaluate, probes: Floats, specials: Floats) -> Graph:
    """The graph, if it agrees with `real` at the ordinary and the special points, or `CannotTrace`.

    Agreement at a few points shows only that a graph is worth steering by. It removes no doubt.
    """
    probed = real(probes)
    if not np.isfinite(probed).any():
        agrees = not np.isfinite(floats.evaluate(graph, probes)).any()
    else:
        agrees = not (
            disagreements(graph, probes, probed, ordinary=True).any()
            or disagreements(graph, specials, real(specials), ordinary=False).any()
        )
    if not agrees:
        raise CannotTrace("its trace does not reproduce it")
    if not graph.doubt and (step := wrapping_step(graph, box.true_low, box.true_high)):
        return replace(graph, doubt=f"its {step.dtype} arithmetic may overflow")
    return graph


def disagreements(graph: Graph, points: Floats, real: Floats, *, ordinary: bool) -> Any:
    """The rows at which the graph is not the function, beyond what rounding explains.

    At special points one of them may break down alone: Python raises where numpy goes on, and code may
    catch that. At `ordinary` points the graph has to be finite wherever the function is.
    """
    traced = floats.evaluate(graph, points)
    if traced.shape != real.shape:
        return np.isfinite(real).any(axis=1)
    differs = ~agree(traced, real, 1e-10, 1e-300) & np.isfinite(real)
    if differs.any():
        rng = np.random.default_rng(0)
        shaken = [floats.evaluate(graph, points, jitter=rng) for _ in range(_SHAKES)]
        noise = np.fmax.reduce(np.abs(shaken - traced))
        differs &= ~(np.abs(traced - real) <= _NOISE_MULTIPLE * noise) & (ordinary | np.isfinite(traced))
    return differs.any(axis=1)
