"""The pandas frame of a table whose columns were declared one by one."""

import math
from collections.abc import Mapping
from typing import Any


def pandas_frame(cells: Mapping[str, Any]) -> Any:
    """A frame with an array of cells for each column. A single value is the same in every row."""
    import pandas

    rows = max(math.prod(getattr(cell, "shape", ())) for cell in cells.values())
    return pandas.DataFrame(
        {name: cell if getattr(cell, "ndim", 0) else [cell] * rows for name, cell in cells.items()}
    )
