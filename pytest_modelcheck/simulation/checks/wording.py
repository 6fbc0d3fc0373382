"""Numbers and names as the messages of the checks give them."""

import math

MOST_SHOWN = 8  # parameters in a table or a picture


def listed(names: tuple[str, ...] | list[str]) -> str:
    if len(names) > 4:
        return f"{names[0]}, {names[1]} and {len(names) - 2:,} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def rules_out(count: int) -> str:
    """How little a number of replicates that the user has set can exclude."""
    return f"{count:,} replicates can miss a fault that spoils up to {1 - 0.01 ** (1 / count):.1%} of fits"


def figure(value: float) -> str:
    return f"{value:,.0f}" if 999 < abs(value) < 1e9 else f"{value:.3g}"


def rounded_up(value: float) -> str:
    """To two digits, so that the claim as printed still holds."""
    if not 0 < value < math.inf:
        return f"{value:g}"
    step = 10 ** (math.floor(math.log10(value)) - 1)
    return f"{math.ceil(value / step) * step:.2g}" if value < 100 else f"{math.ceil(value)}"


def looser(argument: str, value: float, at_most: float = 1) -> str:
    """A claim as it would be typed, or "" if it would be too loose to mean anything."""
    return f"{argument}={rounded_up(value)}" if value <= at_most else ""
