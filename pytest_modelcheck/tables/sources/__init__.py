"""The user's own frame or matrix: reading its columns, and building tables like it."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...errors import DeclarationError
from .base import Source
from .matrix import Matrix


def source_of(maker: str, data: Any) -> Source:
    if isinstance(data, np.ndarray):
        return Matrix(np.asarray(data))
    if _is_frame_of("pandas", data):
        from .pandas_frame import PandasFrame

        return PandasFrame(data)
    if _is_frame_of("polars", data):
        from .polars_frame import PolarsFrame

        return PolarsFrame(data)
    conversions = ("collect", "to_frame", "to_pandas", "toarray")
    remedy = next((f" Call its .{method}() first." for method in conversions if hasattr(data, method)), "")
    if isinstance(data, Mapping):
        remedy = " For a dict of domains, write mc.table(**the_dict)."
    raise DeclarationError(
        f"{maker} takes a pandas or polars DataFrame or a numpy matrix, not a {type(data).__name__}.{remedy}"
    )


def _is_frame_of(library: str, data: Any) -> bool:
    return library in sys.modules and isinstance(data, sys.modules[library].DataFrame)
