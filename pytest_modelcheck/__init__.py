"""A pytest gate for the form of models and the behaviour of estimators.

pytest imports this package on every run, so the names listed in `__init__.pyi` load on first use.
"""

from functools import cache
from typing import Any


@cache
def _public() -> Any:
    from lazy_loader import attach_stub

    return attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    load, _, names = _public()
    return names if name == "__all__" else load(name)


def __dir__() -> list[str]:
    return list(_public()[2])
