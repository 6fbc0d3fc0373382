"""emcee's `EnsembleSampler`, after its run."""

from typing import Any

from ....errors import DeclarationError
from ...fit import Fit
from ...values import Values
from ..convergence import from_chains


def read(result: Any, truth: Values | None, level: float) -> Fit | None:
    if not hasattr(result, "get_chain"):
        if hasattr(result, "coords"):
            raise DeclarationError("fit returned the last state of run_mcmc. Return the sampler itself.")
        return None
    if not result.iteration:
        raise DeclarationError("fit returned a sampler that has not run. Call run_mcmc, and then return it.")
    # emcee keeps its burn-in, and does not say how long that was.
    walkers = result.get_chain(discard=result.iteration // 2).swapaxes(0, 1)
    names = getattr(result, "parameter_names", None)
    chains = {name: walkers[..., places] for name, places in names.items()} if names else {"": walkers}
    return from_chains(chains, truth)
