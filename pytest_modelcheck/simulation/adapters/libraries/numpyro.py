"""NumPyro's `MCMC`, after its run."""

from collections.abc import Mapping
from typing import Any

from ....errors import DeclarationError
from ...fit import Fit
from ...values import Values
from ..convergence import from_chains


def read(result: Any, truth: Values | None, level: float) -> Fit | None:
    if not hasattr(result, "get_samples"):
        return None
    if result.last_state is None:
        raise DeclarationError(
            "fit returned an MCMC that has not run. Call its run method, and then return it."
        )
    samples = result.get_samples(group_by_chain=True)
    diverging = result.get_extra_fields(group_by_chain=True).get("diverging")
    return from_chains(samples if isinstance(samples, Mapping) else {"": samples}, truth, diverging)
