"""Name the bare tuple that the `fit` method of a scipy.stats distribution returns."""

import dis
import inspect
from itertools import pairwise
from typing import Any

from ..values import Values
from .inspection import named_in


class FittedDistribution(tuple[float, ...]):
    """That tuple, with the names of its entries."""

    names: list[str]

    def against(self, truth: Values | None) -> Any:
        """A truth under other names, such as mu and sigma, is matched in order if it contradicts none."""
        wanted = truth.names if truth else []
        if len(wanted) == len(self) and not set(wanted) <= set(self.names):
            pairs = zip(wanted, self.names, strict=True)
            if all(name == own or name not in self.names for name, own in pairs):
                return list(self)
        return dict(zip(self.names, self, strict=True))


def with_names(output: Any, names: list[str]) -> Any:
    if type(output) is not tuple or len(output) != len(names):
        return output
    fitted = FittedDistribution(output)
    fitted.names = names
    return fitted


def parameter_names(fit: Any) -> list[str]:
    """For `gamma.fit`, a partial of it, or a function that ends in `return gamma.fit(x, floc=0)`."""
    function = getattr(fit, "func", fit)
    owners: list[Any]
    if inspect.ismethod(function) and function.__name__ == "fit":
        owners = [function.__self__]
    else:
        owners = named_in(function) if _returns_a_fit(function) else []
    found = {id(each): each for each in owners if hasattr(type(each), "fit_loc_scale")}
    if len(found) != 1:
        return []
    (distribution,) = found.values()
    return [*(distribution.shapes or "").replace(",", " ").split(), "loc", "scale"]


def _returns_a_fit(function: Any) -> bool:
    """Whether it mentions `fit`, and hands on the result of a call without taking anything apart."""
    if not (inspect.isfunction(function) and "fit" in function.__code__.co_names):
        return False
    steps = [step.opname for step in dis.get_instructions(function)]
    last = [before for before, step in pairwise(steps) if step == "RETURN_VALUE"]
    return "UNPACK_SEQUENCE" not in steps and all(step.startswith("CALL") for step in last)
