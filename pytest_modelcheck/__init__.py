"""A pytest gate for the form of models and the behaviour of estimators.

pytest imports this package on every run, so the public names load on first use.
"""

from importlib import import_module
from importlib.util import find_spec

_AREAS = (
    "errors",
    "result",
    "check",
    "runner",
    "form",
    "simulation",
    "simulation.data.contamination",
    "simulation.data.effects",
    "simulation.experiments",
)


def __getattr__(name: str) -> object:
    if not name.startswith("_") and find_spec(f"{__name__}.{name}") is None:
        for area in _AREAS:
            if find_spec(f"{__name__}.{area}") is not None:
                module = import_module(f"{__name__}.{area}")
                if name in getattr(module, "__all__", ()):
                    return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
