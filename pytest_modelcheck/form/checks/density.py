"""The check that a model is a probability density, or a probability mass function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...domains import Drawn
from ...errors import DeclarationError, require_number
from ...result import Result
from ..context import CheckContext
from ..densities.totals import Totals
from ..densities.verdict import judge_density
from .base import FormCheck, require_name


@dataclass(frozen=True)
class density(FormCheck):
    """For all values of the other arguments, the model is nonnegative and integrates to 1 over `argument`.

    Over `mc.integers` or `mc.one_of` it sums to 1. The total is held to the accuracy of the output's dtype.
    A support that depends on the other arguments may be given with `where`: there is no mass outside it.

    Parameters
    ----------
    argument : str
        The variable. Its domain is what is integrated over, so give the whole support.
    log : bool, default False
        Whether the model returns the logarithm of the density.
    cdf : callable, optional
        A function of the arguments that it names. It has to give the mass at or below `argument`.
    sampler : callable, optional
        Called as ``sampler(rng, n, ...)`` with a numpy Generator, a count, and the other arguments that it
        names. Its `n` draws have to follow the density. A sound sampler fails at most once in 10,000 runs.
    atol : float, default 0
        A further gap that is allowed in the total and in the cdf, for a density that is an approximation.

    Examples
    --------
    >>> model = mc.Model(lambda x, rate: np.exp(-rate * x), x=(0, np.inf), rate=2.0)
    >>> (result,) = mc.run(model, mc.density("x"))
    >>> print(result.message.splitlines()[0])
    model integrates to 0.5 over x, not 1
    """

    argument: str
    log: bool = False
    cdf: Callable[..., Any] | None = None
    sampler: Callable[..., Any] | None = None
    atol: float = 0.0

    def __post_init__(self) -> None:
        require_name("density", self.argument)
        if not isinstance(self.log, bool):
            raise DeclarationError(f"log={self.log!r} must be True or False. A density has one argument.")
        for role, example in (("cdf", "lambda x, rate: ..."), ("sampler", "lambda rng, n, rate: ...")):
            if (function := getattr(self, role)) is not None and not callable(function):
                raise DeclarationError(f"{role}={function!r} must be a function, like {example}")
        require_number("atol", self.atol, at_least=0, below=1)

    def id_parts(self) -> list[object]:
        return [self.argument, *(role for role in ("cdf", "sampler") if getattr(self, role))]

    def varied(self) -> list[str]:
        return [self.argument]

    def judge(self, context: CheckContext) -> Result:
        columns = context.space.columns_of(self.argument, "density")
        context.require_free("density", columns, self.argument)
        if len(columns) > 1 or isinstance(context.space.columns[columns[0]].domain, Drawn):
            raise DeclarationError(
                f"density needs {self.argument} to be one number or choice, with a range, mc.integers or "
                "mc.one_of as its domain. For a joint density, check a marginal or a conditional one."
            )
        if context.subject.width > 1:
            raise DeclarationError(
                f"{context.model.name} returns {context.subject.width} numbers, and a density is one. "
                "Choose it with .of(...)."
            )
        cdf = context.comparable(self.cdf, "cdf") if self.cdf else None
        in_pieces = bool(self.cdf or self.sampler)
        totals = Totals(context, columns[0], is_log=self.log, atol=self.atol, in_pieces=in_pieces)
        return judge_density(totals, cdf, self.sampler, context.trials)
