"""Read whatever a fit returns as a `Fit`. Libraries are recognised by their results, and never required."""

from .components import up_to_of
from .outputs import as_fit
from .predictors import as_matrix, predictions
from .rescaling import as_the_fit_takes_it
from .verification import Misread

__all__ = ["Misread", "as_fit", "as_matrix", "as_the_fit_takes_it", "predictions", "up_to_of"]
