"""Records as JSON, exactly and with no pickle, so that reading a file runs no code."""

import base64
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from ..records import Record

_NUMERIC_KINDS = "biufc"


def encode_records(records: Sequence[Record]) -> dict[str, Any]:
    """By field. One that all the records share, such as the names, is written once.

    Raises `TypeError` for a measurement that is not plain data.
    """
    columns: dict[str, Any] = {}
    for part in fields(Record):
        values = [getattr(record, part.name) for record in records]
        is_shared = all(value is values[0] for value in values)
        columns[part.name] = [_encoded(value) for value in (values[:1] if is_shared else values)]
    return {"count": len(records), "columns": columns}


def decode_records(encoded: dict[str, Any]) -> list[Record]:
    count = encoded["count"]
    columns = {
        name: list(map(_decoded, values)) * (count // len(values))
        for name, values in encoded["columns"].items()
    }
    return [Record(**dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)]


def _encoded(value: Any) -> Any:
    """A plain value as it is, and any other as a list that starts with its kind."""
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in _NUMERIC_KINDS:
        shape = list(value.shape) if isinstance(value, np.ndarray) else None
        return ["array", value.dtype.str, shape, base64.b64encode(value.tobytes()).decode()]
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if type(value) in (tuple, list):
        return [type(value).__name__, *map(_encoded, value)]
    if type(value) is dict:
        return ["dict", *map(_encoded, value.items())]
    raise TypeError(f"a {type(value).__name__} is not plain data")


def _decoded(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    kind, *parts = value
    if kind == "array":
        dtype, shape, text = parts
        array = np.frombuffer(base64.b64decode(text), dtype).copy()
        return array[0] if shape is None else array.reshape(shape)
    return {"tuple": tuple, "list": list, "dict": dict}[kind](map(_decoded, parts))
