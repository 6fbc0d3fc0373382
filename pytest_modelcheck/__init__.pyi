# The public names. Type checkers read this file, and so does `__init__.py`.
from .check import Check
from .domains import above, array, below, fields, inside, integers, one_of
from .errors import DeclarationError
from .form.checks.accurate import accurate
from .form.checks.agrees_with import agrees_with
from .form.checks.ballpark import ballpark
from .form.checks.continuous import continuous
from .form.checks.density import density
from .form.checks.differentiable import differentiable
from .form.checks.elasticity import elasticity
from .form.checks.elementwise import elementwise
from .form.checks.explore import explore
from .form.checks.holds import holds
from .form.checks.identifiable import identifiable
from .form.checks.invariant import invariant
from .form.checks.known_value import known_value
from .form.checks.limit import limit
from .form.checks.no_lookahead import no_lookahead
from .form.checks.ranges import between, finite, nonnegative, positive
from .form.checks.reduces_to import reduces_to
from .form.checks.shapes import concave, convex, decreasing, increasing
from .form.checks.units import units
from .form.model import Model
from .result import Result, Results, Status
from .runner import run
from .simulation.adapters.estimator import best_of
from .simulation.checks.calibrated_posterior import calibrated_posterior
from .simulation.checks.calibrated_probabilities import calibrated_probabilities
from .simulation.checks.consistent import consistent
from .simulation.checks.cost import memory, runtime
from .simulation.checks.coverage import coverage
from .simulation.checks.efficient import efficient
from .simulation.checks.false_discovery_rate import false_discovery_rate
from .simulation.checks.false_positive_rate import false_positive_rate
from .simulation.checks.improves_with_data import improves_with_data
from .simulation.checks.learns_teacher import learns_teacher
from .simulation.checks.power import power
from .simulation.checks.recovers import recovers
from .simulation.checks.robust import robust
from .simulation.checks.unbiased import unbiased
from .simulation.checks.variance_rate import variance_rate
from .simulation.data.contamination import (
    Contamination,
    drift,
    heavy_tails,
    miscoded,
    missing,
    misspelt,
    outliers,
    repeated_rows,
    shifted_timestamps,
)
from .simulation.data.effects import level_shift, uplift
from .simulation.data.features import correlated, fixed, resample, two_point
from .simulation.data.network import Network
from .simulation.data.simulator import Simulator
from .simulation.experiments.experiment import Experiment
from .simulation.experiments.measures import replicates_needed, summarize
from .simulation.experiments.sweep import sweep
from .simulation.fit import Fit
from .simulation.study import Study
from .tables.declare import rows, table

__all__ = [
    "Check",
    "Contamination",
    "DeclarationError",
    "Experiment",
    "Fit",
    "Model",
    "Network",
    "Result",
    "Results",
    "Simulator",
    "Status",
    "Study",
    "above",
    "accurate",
    "agrees_with",
    "array",
    "ballpark",
    "below",
    "best_of",
    "between",
    "calibrated_posterior",
    "calibrated_probabilities",
    "concave",
    "consistent",
    "continuous",
    "convex",
    "correlated",
    "coverage",
    "decreasing",
    "density",
    "differentiable",
    "drift",
    "efficient",
    "elasticity",
    "elementwise",
    "explore",
    "false_discovery_rate",
    "false_positive_rate",
    "fields",
    "finite",
    "fixed",
    "heavy_tails",
    "holds",
    "identifiable",
    "improves_with_data",
    "increasing",
    "inside",
    "integers",
    "invariant",
    "known_value",
    "learns_teacher",
    "level_shift",
    "limit",
    "memory",
    "miscoded",
    "missing",
    "misspelt",
    "no_lookahead",
    "nonnegative",
    "one_of",
    "outliers",
    "positive",
    "power",
    "recovers",
    "reduces_to",
    "repeated_rows",
    "replicates_needed",
    "resample",
    "robust",
    "rows",
    "run",
    "runtime",
    "shifted_timestamps",
    "summarize",
    "sweep",
    "table",
    "two_point",
    "unbiased",
    "units",
    "uplift",
    "variance_rate",
]
