"""What a source of data knows about the data that it makes. No other module asks for its class."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from ..values import Floats, Probe, Terms


class Teacher(Protocol):
    """The law of y given X, in data that are `(X, y)`."""

    def mean(self, X: Any) -> Floats:
        """The true mean of y for each row of X."""

    def variance(self, mean: Floats) -> Floats | None:
        """The variance of y given its mean, or None if it is unknown."""


class Cap(NamedTuple):
    """The largest n that a source can give, and why."""

    n: int
    reason: str = "the data allow no more"


@dataclass(frozen=True, eq=False, kw_only=True)
class Knowledge:
    """What a source declares by its method `__modelcheck_knowledge__`. None means that it is unknown."""

    truth: Any = None
    default_n: int | None = None
    cap: Cap | None = None
    teacher: Teacher | None = None
    # For a size n: which column each number of the truth multiplies.
    terms: Callable[[int], Terms] | None = None
    # For a size n: the features on which the terms were found.
    probe: Callable[[int], Probe | None] | None = None
    # For X and y: the score divided by the Fisher information, a number for each number of the truth.
    ideal_error: Callable[[Any, Any], Floats] | None = None
    # For a data set, and k values of some parameters by name: k log-likelihoods, up to a constant.
    log_likelihood: Callable[[Any, Mapping[str, Floats]], Floats] | None = None
    # The ranges and priors among its parameters, by label. `truth` holds a typical value of each.
    varying: Mapping[str, Any] = field(default_factory=dict)
    # For values of some of those: the same source with them fixed.
    at: Callable[[Mapping[str, Any]], Any] | None = None
    # For one data set: raises `DeclarationError` if it shows that the source is declared wrongly.
    validate: Callable[[Any], None] | None = None


def knowledge_of(source: Any) -> Knowledge:
    """What a source declares. A plain function may have the attributes `truth`, `default_n` and `max_n`."""
    if declare := getattr(source, "__modelcheck_knowledge__", None):
        declared: Knowledge = declare()
        return declared
    max_n = getattr(source, "max_n", None)
    return Knowledge(
        truth=getattr(source, "truth", None),
        default_n=getattr(source, "default_n", None),
        cap=None if max_n is None else Cap(max_n),
    )


def tightest(caps: Iterable[Cap | None]) -> Cap | None:
    return min(filter(None, caps), default=None)
