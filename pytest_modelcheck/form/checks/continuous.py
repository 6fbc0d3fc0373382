"""The check that a model has no jump."""

from dataclasses import KW_ONLY, dataclass, replace

from ...errors import DeclarationError, require_number
from ...result import Result, Status
from ..context import CheckContext
from ..messages import caveats
from ..search.claim import Finite
from ..search.falsify import falsify
from ..search.jump_search import search_for_jump
from ..search.verdict import forgiven
from ..search.wording import Wording, to_within
from .base import FormCheck


@dataclass(frozen=True)
class continuous(FormCheck):
    """The model is finite, and has no jump as its real-valued arguments vary. Kinks are allowed.

    Parameters
    ----------
    atol : float, default 0
        The largest jump to forgive, in the output's units.

    Examples
    --------
    >>> model = mc.Model(lambda pay: 0.2 * pay if pay < 500 else 0.4 * pay, pay=(0, 900))
    >>> print(mc.run(model, mc.continuous())[0].message)
    model jumps by 100 at pay = 500
    ...
    """

    _: KW_ONLY
    atol: float = 0

    def __post_init__(self) -> None:
        require_number("atol", self.atol, at_least=0)

    def judge(self, context: CheckContext) -> Result:
        context.require_free("continuous")
        if not context.box.smooth.any():
            raise DeclarationError(
                "continuous has nothing to vary smoothly. Give an argument a range, like (0, 1)."
            )
        finite = Wording(Finite(context), f"{context.model.name} is finite")
        is_finite = falsify(finite)
        if is_finite.status is not Status.passed:
            return is_finite
        jump, switches, examined = search_for_jump(finite, context.box.smooth, self.atol)
        if jump is not None:
            return jump
        proved = is_finite.proved and switches is not None and not switches.outputs
        if switches is None:
            evidence = "no jump on the lines tried, nor at the numbers written in its code"
        elif switches.outputs:
            evidence = f"no jump at {examined:,} places where a branch or a step of it changes"
        else:
            evidence = "it has no branch or step, and " + (
                "is proved finite" if proved else "no pole was found"
            )
        statement = f"{context.model.name} is continuous{to_within(atol=self.atol)}"
        lines = [statement, evidence, *([] if proved else caveats(context)), *forgiven(finite.claim)]
        return replace(is_finite, message="\n".join(lines), proved=proved)
