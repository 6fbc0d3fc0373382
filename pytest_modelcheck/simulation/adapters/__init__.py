"""Read whatever a fit returns as a `Fit`. Libraries are recognised by their results, and never required."""

from .outputs import as_fit
from .predictors import as_matrix, predictions

__all__ = ["as_fit", "as_matrix", "predictions"]
