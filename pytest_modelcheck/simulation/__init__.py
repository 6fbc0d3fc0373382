"""Checks of a training process, by simulation from a known truth."""

from .checks.bias import unbiased
from .checks.consistency import consistent
from .checks.cost import memory, runtime
from .checks.learning import improves_with_data, learns_teacher
from .checks.proportions import coverage, false_positive_rate, power
from .checks.rate import variance_rate
from .checks.ratios import efficient, robust
from .data.features import correlated, fixed, resample, two_point
from .data.network import Network
from .data.simulator import Simulator
from .estimator import best_of
from .fit import Fit
from .study import Study

__all__ = [
    "Fit",
    "Network",
    "Simulator",
    "Study",
    "best_of",
    "consistent",
    "correlated",
    "coverage",
    "efficient",
    "false_positive_rate",
    "fixed",
    "improves_with_data",
    "learns_teacher",
    "memory",
    "power",
    "resample",
    "robust",
    "runtime",
    "two_point",
    "unbiased",
    "variance_rate",
]
