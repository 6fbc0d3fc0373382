"""Checks of a training process, by simulation from a known truth."""

from .data.features import correlated, fixed, resample, two_point
from .data.network import Network
from .data.simulator import Simulator
from .estimator import best_of
from .fit import Fit
from .study import Study

__all__ = ["Fit", "Network", "Simulator", "Study", "best_of", "correlated", "fixed", "resample", "two_point"]
