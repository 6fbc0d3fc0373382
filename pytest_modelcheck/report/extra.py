"""The optional libraries that plots and pages need."""

from importlib.util import find_spec

from ..errors import DeclarationError


def require_extra(purpose: str, *modules: str) -> None:
    if missing := [name for name in modules if find_spec(name) is None]:
        raise DeclarationError(
            f"{purpose} needs the `report` extra of pytest-modelcheck: pip install {' '.join(missing)}"
        )
