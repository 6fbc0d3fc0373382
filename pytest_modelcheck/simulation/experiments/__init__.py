"""Simulation experiments: they measure, and assert nothing."""

from .experiment import Experiment
from .measures import replicates_needed, summarize
from .runs import sweep

__all__ = ["Experiment", "replicates_needed", "summarize", "sweep"]
