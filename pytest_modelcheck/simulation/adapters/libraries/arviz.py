"""A posterior in ArviZ's layout, as PyMC returns it: an InferenceData, or xarray's DataTree or Dataset."""

from typing import Any

from ....errors import DeclarationError
from ...fit import Fit
from ...values import Values
from ..convergence import from_chains


def read(result: Any, truth: Values | None, level: float) -> Fit | None:
    posterior = getattr(result, "posterior", result)
    if hasattr(posterior, "to_numpy"):  # one variable
        variables = {str(posterior.name or ""): posterior}
    else:
        variables = dict(getattr(posterior, "data_vars", {}))
    chains = {
        str(name): each for name, variable in variables.items() if (each := _chains(variable)) is not None
    }
    if chains:
        return from_chains(chains, truth, getattr(getattr(result, "sample_stats", None), "diverging", None))
    if hasattr(result, "prior") or hasattr(result, "observed_data"):
        raise DeclarationError(
            f"fit returned a {type(result).__name__} without a posterior. Return the result of sampling, "
            "as of pm.sample()."
        )
    return None


def _chains(variable: Any) -> Any:
    """Shaped (chains, draws, ...), or None if it holds no draws."""
    if {"chain", "draw"} <= set(variable.dims):
        return variable.transpose("chain", "draw", ...).to_numpy()
    # What `az.extract` makes, or the selection of one chain.
    axis = next((name for name in ("sample", "draw") if name in variable.dims), None)
    return None if axis is None else variable.transpose(axis, ...).to_numpy()[None]
