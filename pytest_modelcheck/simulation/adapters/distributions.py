"""Name the bare tuple that the `fit` method of a scipy.stats distribution returns."""

import dis
import inspect
from contextlib import suppress
from itertools import pairwise
from typing import Any

from ..values import Values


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
        owners = _named_in(function) if _returns_a_fit(function) else []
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


def _named_in(function: Any) -> list[Any]:
    """The objects that a function names, also through modules, as in `scipy.stats.gamma`."""
    names = function.__code__.co_names
    found = [function.__globals__[name] for name in names if name in function.__globals__]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not yet assigned
            found.append(cell.cell_contents)
    for _ in range(2):
        modules = [vars(each) for each in found if inspect.ismodule(each)]
        found += [module[name] for module in modules for name in names if name in module]
    return found
